"""The distribution of ``offset + factor * T``, for a continuous T."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nncde.curves.base import Curves


@dataclass(frozen=True)
class AffineCurves(Curves):
    original: Curves
    offset: np.ndarray  # (n, 1)
    factor: np.ndarray  # (n, 1), positive

    def take_rows(self, rows: Any) -> Self:
        return type(self)(self.original.take_rows(rows), self.offset[rows], self.factor[rows])

    def _transform(self, original_times: np.ndarray) -> np.ndarray:
        return self.offset + self.factor * original_times

    def _invert_transform(self, times: np.ndarray) -> np.ndarray:
        return (times - self.offset) / self.factor

    def compute_cumulative_hazard(self, times: np.ndarray) -> np.ndarray:
        return self.original.compute_cumulative_hazard(self._invert_transform(times))

    def compute_hazard(self, times: np.ndarray) -> np.ndarray:
        return self.original.compute_hazard(self._invert_transform(times)) / self.factor

    def compute_density(self, times: np.ndarray) -> np.ndarray:
        return self.original.compute_density(self._invert_transform(times)) / self.factor

    def invert_cumulative_hazard(self, cumulative_hazard: np.ndarray) -> np.ndarray:
        return self._transform(self.original.invert_cumulative_hazard(cumulative_hazard))

    def get_lower_bound(self) -> np.ndarray:
        return self._transform(self.original.get_lower_bound())

    def integrate_survival(self, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        return self.factor * self.original.integrate_survival(
            self._invert_transform(start), self._invert_transform(stop)
        )
