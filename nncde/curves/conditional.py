"""Curves conditional on the outcome exceeding a threshold."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from nncde.curves.base import Curves


@dataclass(frozen=True)
class ConditionalCurves(Curves):
    unconditional: Curves
    threshold: np.ndarray  # (n, 1)

    @cached_property
    def _hazard_offset(self) -> np.ndarray:
        """H(threshold), capped so that a threshold past the support gives S = 0 and not NaN."""
        return np.minimum(
            self.unconditional.compute_cumulative_hazard(self.threshold), np.finfo(float).max
        )

    def take_rows(self, rows: Any) -> Self:
        return type(self)(self.unconditional.take_rows(rows), self.threshold[rows])

    def compute_cumulative_hazard(self, times: np.ndarray) -> np.ndarray:
        return np.maximum(
            self.unconditional.compute_cumulative_hazard(times) - self._hazard_offset, 0
        )

    def compute_hazard(self, times: np.ndarray) -> np.ndarray:
        return np.where(times > self.threshold, self.unconditional.compute_hazard(times), 0)

    def compute_left_limit(self, times: np.ndarray) -> np.ndarray:
        left_limit = np.maximum(
            self.unconditional.compute_left_limit(times) - self._hazard_offset, 0
        )
        return np.where(times > self.threshold, left_limit, self.compute_cumulative_hazard(times))

    def compute_density(self, times: np.ndarray) -> np.ndarray:
        density = self.unconditional.compute_scaled_density(times, self._hazard_offset)
        return np.where(times > self.threshold, density, 0)

    def compute_incidence(self, times: np.ndarray, cause: int) -> np.ndarray:
        incidence = self.unconditional.compute_conditional_incidence(times, cause, self.threshold)
        return np.where(times > self.threshold, incidence, 0)

    def invert_cumulative_hazard(self, cumulative_hazard: np.ndarray) -> np.ndarray:
        return self.unconditional.invert_cumulative_hazard(cumulative_hazard + self._hazard_offset)

    def get_lower_bound(self) -> np.ndarray:
        return np.maximum(self.unconditional.get_lower_bound(), self.threshold)

    def integrate_survival(self, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        return self.unconditional.integrate_survival(start, stop)
