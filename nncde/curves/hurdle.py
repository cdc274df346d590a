"""Point masses at fixed values, combined with a base distribution for all other values."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from nncde.curves.base import Curves

_TINY = np.finfo(float).tiny
_MIN_BASE_PROBABILITY = 1e-9
_INVERSION_RTOL = 1e-12  # a jump within this relative tolerance of the target attains it


@dataclass(frozen=True)
class HurdleCurves(Curves):
    """Has `probabilities` at `locations`, and is proportional to `base` at every other value."""

    base: Curves
    locations: np.ndarray  # (K,), increasing
    probabilities: np.ndarray  # (n, K)
    is_integer: bool

    def take_rows(self, rows: Any) -> Self:
        base, probabilities = self.base.take_rows(rows), self.probabilities[rows]
        return type(self)(base, self.locations, probabilities, self.is_integer)

    @cached_property
    def _mixture_weights(self) -> tuple[np.ndarray, np.ndarray]:
        """The weight of `base` as a column, and the mass that is added at each location.

        An integer `base` has its own masses at `locations`, which the added masses cancel.
        """
        base_masses = self.base.compute_point_mass(self.locations[None])
        remainder, base_remainder = (
            np.maximum(1 - masses.sum(1, keepdims=True), _MIN_BASE_PROBABILITY)
            for masses in (self.probabilities, base_masses)
        )
        base_weight = remainder / base_remainder
        return base_weight, self.probabilities - base_weight * base_masses

    def _get_tail_masses(self, indices: np.ndarray) -> np.ndarray:
        """Return the sum of the added masses from each of the location `indices` on."""
        _, masses = self._mixture_weights
        tail_masses = np.pad(np.cumsum(masses[:, ::-1], axis=1)[:, ::-1], [(0, 0), (0, 1)])
        return np.take_along_axis(tail_masses, indices, axis=1)

    def _add_tail_masses(self, base_hazard: np.ndarray, indices: np.ndarray) -> np.ndarray:
        """Return the cumulative hazard at times that are followed by ``locations[index:]``."""
        base_weight, _ = self._mixture_weights
        tail_masses = self._get_tail_masses(indices)
        total = base_weight + self._get_tail_masses(np.zeros((1, 1), int))
        survival = np.maximum(base_weight * np.exp(-base_hazard) + tail_masses, _TINY)
        # After the last location, the logarithmic form does not underflow.
        is_last = indices == len(self.locations)
        log_survival = np.where(is_last, np.log(base_weight) - base_hazard, np.log(survival))
        return np.asarray(np.maximum(np.log(total) - log_survival, 0))

    def compute_cumulative_hazard(self, times: np.ndarray) -> np.ndarray:
        indices = self.locations.searchsorted(times, "right")
        return self._add_tail_masses(self.base.compute_cumulative_hazard(times), indices)

    def compute_left_limit(self, times: np.ndarray) -> np.ndarray:
        indices = self.locations.searchsorted(times, "left")
        return self._add_tail_masses(self.base.compute_left_limit(times), indices)

    def compute_density(self, times: np.ndarray) -> np.ndarray:
        """For an integer support, return the probability of the nearest integer."""
        if self.is_integer:
            return self.compute_point_mass(np.round(times))
        base_weight, _ = self._mixture_weights
        return base_weight * self.base.compute_density(times)

    def compute_scaled_density(self, times: np.ndarray, hazard_offset: np.ndarray) -> np.ndarray:
        return self.compute_density(times) / np.maximum(np.exp(-hazard_offset), _TINY)

    def compute_hazard(self, times: np.ndarray) -> np.ndarray:
        """For an integer support, return the discrete hazard at the nearest integer."""
        risk_set_times = np.round(times) - 1 if self.is_integer else times
        return self.compute_scaled_density(times, self.compute_cumulative_hazard(risk_set_times))

    def snap_to_atoms(self, times: np.ndarray, tolerance: np.ndarray) -> np.ndarray:
        return self.base.snap_to_atoms(times, tolerance)

    def invert_cumulative_hazard(self, cumulative_hazard: np.ndarray) -> np.ndarray:
        base_weight, _ = self._mixture_weights
        target = cumulative_hazard * (1 - _INVERSION_RTOL)
        jump_hazards = self.compute_cumulative_hazard(self.locations[None])
        indices = np.count_nonzero(jump_hazards[:, None] < target[..., None], axis=2)
        base_survival = (np.exp(-cumulative_hazard) - self._get_tail_masses(indices)) / base_weight
        base_hazard = np.maximum(-np.log(np.maximum(base_survival, _TINY)), _TINY)
        edges = np.r_[-np.inf, self.locations, np.inf]
        base_times = self.base.invert_cumulative_hazard(base_hazard)
        return np.clip(base_times, edges[indices], edges[indices + 1])

    def get_lower_bound(self) -> np.ndarray:
        return np.minimum(self.base.get_lower_bound(), np.nextafter(self.locations[0], -np.inf))

    def integrate_survival(self, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        base_weight, masses = self._mixture_weights
        base_survival = base_weight * np.exp(-self.base.compute_cumulative_hazard(start))
        integral = base_survival * self.base.integrate_survival(start, stop)
        integral += (masses * (np.clip(self.locations, start, stop) - start)).sum(1, keepdims=True)
        return integral / np.maximum(np.exp(-self.compute_cumulative_hazard(start)), _TINY)
