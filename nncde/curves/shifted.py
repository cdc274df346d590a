"""The distribution of origin + T, which converts a residual time to the original time scale."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nncde.curves.base import Curves
from nncde.curves.sources import CurveSource, WeightedMembers
from nncde.persistence.schema import stored

_ROUNDING_RTOL = 2 * np.finfo(float).eps  # bounds the error of one addition and one subtraction


@dataclass(frozen=True)
class ShiftedCurves(Curves):
    unshifted: Curves
    origin: np.ndarray  # (n, 1)

    def take_rows(self, rows: Any) -> Self:
        return type(self)(self.unshifted.take_rows(rows), self.origin[rows])

    def _subtract_origin(self, times: np.ndarray) -> np.ndarray:
        """Subtract `origin`, such that ``origin + atom`` maps to the atom despite rounding."""
        magnitude = np.abs(np.where(np.isfinite(times), times, 0)) + np.abs(self.origin)
        return self.unshifted.snap_to_atoms(times - self.origin, _ROUNDING_RTOL * magnitude)

    def snap_to_atoms(self, times: np.ndarray, tolerance: np.ndarray) -> np.ndarray:
        return self.origin + self.unshifted.snap_to_atoms(times - self.origin, tolerance)

    def compute_left_limit(self, times: np.ndarray) -> np.ndarray:
        return self.unshifted.compute_left_limit(self._subtract_origin(times))

    def compute_density(self, times: np.ndarray) -> np.ndarray:
        return self.unshifted.compute_density(self._subtract_origin(times))

    def compute_scaled_density(self, times: np.ndarray, hazard_offset: np.ndarray) -> np.ndarray:
        return self.unshifted.compute_scaled_density(self._subtract_origin(times), hazard_offset)

    def compute_cumulative_hazard(self, times: np.ndarray) -> np.ndarray:
        return self.unshifted.compute_cumulative_hazard(self._subtract_origin(times))

    def compute_hazard(self, times: np.ndarray) -> np.ndarray:
        return self.unshifted.compute_hazard(self._subtract_origin(times))

    def compute_incidence(self, times: np.ndarray, cause: int) -> np.ndarray:
        return self.unshifted.compute_incidence(self._subtract_origin(times), cause)

    def compute_conditional_incidence(
        self, times: np.ndarray, cause: int, threshold: np.ndarray
    ) -> np.ndarray:
        return self.unshifted.compute_conditional_incidence(
            self._subtract_origin(times), cause, self._subtract_origin(threshold)
        )

    def invert_cumulative_hazard(self, cumulative_hazard: np.ndarray) -> np.ndarray:
        return self.origin + self.unshifted.invert_cumulative_hazard(cumulative_hazard)

    def get_lower_bound(self) -> np.ndarray:
        return self.origin + self.unshifted.get_lower_bound()

    def integrate_survival(self, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        return self.unshifted.integrate_survival(
            self._subtract_origin(start), self._subtract_origin(stop)
        )


@stored("delayed", remaining="source")
@dataclass(frozen=True)
class ShiftedSource(CurveSource):
    """The `rows` of `source`, each shifted by its `origin`."""

    source: CurveSource
    rows: np.ndarray
    origin: np.ndarray

    @property
    def floats_per_row(self) -> int:
        return self.source.floats_per_row

    def compute_curves(self, rows: np.ndarray) -> Curves:
        return ShiftedCurves(self.source.compute_curves(self.rows[rows]), self.origin[rows, None])

    def compute_members(self, rows: np.ndarray) -> WeightedMembers | None:
        unshifted_members = self.source.compute_members(self.rows[rows])
        if unshifted_members is None:
            return None
        member_curves, weights = unshifted_members
        return [ShiftedCurves(curves, self.origin[rows, None]) for curves in member_curves], weights
