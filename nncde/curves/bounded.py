"""A continuous latent distribution, restricted to bounds and optionally rounded to integers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from nncde.curves.base import Curves
from nncde.curves.heaped import HeapedCurves
from nncde.curves.piecewise import StepCurves
from nncde.data.support import Support

# Probability outside a bound becomes the bound's point mass, or is truncated if it has none.
# These limits on the cumulative hazard apply to a prediction that lies almost entirely outside
# the support, which then retains a point mass at the bound.
_MAX_TRUNCATED_HAZARD = 5.0
_MIN_INTERIOR_HAZARD = 0.01
_SUMMED_INTEGER_COUNT = 32  # around the mean; elsewhere the integral approximates the sum
_ROUNDING_TOLERANCE = 1e-9


def restrict_to_support(latent: Curves, support: Support) -> Curves:
    """Restrict `latent` to `support`, unless that is the whole real line."""
    if support == Support() or not latent.is_latent:
        return latent
    if support.levels:
        inner_values = latent.compute_cumulative_hazard(support.level_cutpoints[None])
        cumulative_hazards = np.pad(inner_values, [(0, 0), (1, 1)], constant_values=(0, np.inf))
        return StepCurves(np.array([support.levels]), cumulative_hazards)
    if support.is_integer and support.heaps:
        locations, probabilities = np.array([support.heaps, support.heap_probabilities])
        latent = HeapedCurves(latent, locations, probabilities, support.heap_width)
    return BoundedCurves(latent, support)


def _compute_log_cdf(cumulative_hazard: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(-np.expm1(-cumulative_hazard))


@dataclass(frozen=True)
class BoundedCurves(Curves):
    latent: Curves
    support: Support

    @cached_property
    def _truncation_limits(self) -> tuple[np.ndarray, np.ndarray]:
        """The latent cumulative hazards at which the distribution is truncated."""
        support, low, high = self.support, np.zeros((1, 1)), np.full((1, 1), np.inf)
        if np.isfinite(support.lower) and not support.lower_mass:
            low = self.latent.compute_cumulative_hazard(np.full((1, 1), support.lower))
            low = np.minimum(low, _MAX_TRUNCATED_HAZARD)
        if np.isfinite(support.upper) and not support.upper_mass:
            high = self.latent.compute_cumulative_hazard(np.full((1, 1), support.upper))
        return low, np.maximum(high, low + _MIN_INTERIOR_HAZARD)

    def take_rows(self, rows: Any) -> Self:
        return type(self)(self.latent.take_rows(rows), self.support)

    def _compute_truncated_hazard(self, times: np.ndarray) -> np.ndarray:
        """Return the cumulative hazard of the truncated, unrounded latent variable."""
        low, high = self._truncation_limits
        latent = np.clip(self.latent.compute_cumulative_hazard(times), low, high)
        if np.isinf(high).all():
            return latent - low
        return latent - low - _compute_log_cdf(high - latent) + _compute_log_cdf(high - low)

    def compute_cumulative_hazard(self, times: np.ndarray) -> np.ndarray:
        support = self.support
        latent_times = np.floor(times) + 0.5 if support.is_integer else times
        interior = self._compute_truncated_hazard(latent_times)
        interior = np.where(times >= support.upper, np.inf, interior)
        return np.where(times < support.lower, 0, interior)

    def compute_left_limit(self, times: np.ndarray) -> np.ndarray:
        support = self.support
        if support.is_integer:
            return self.compute_cumulative_hazard(np.ceil(times) - 1)
        interior = np.where(times > support.upper, np.inf, self._compute_truncated_hazard(times))
        return np.where(times <= support.lower, 0, interior)

    def snap_to_atoms(self, times: np.ndarray, tolerance: np.ndarray) -> np.ndarray:
        atoms = (
            [np.round(times)]
            if self.support.is_integer
            else [self.support.lower, *self.support.interior_masses, self.support.upper]
        )
        for atom in atoms:
            times = np.where((times - tolerance <= atom) & (atom <= times + tolerance), atom, times)
        return times

    def compute_scaled_density(self, times: np.ndarray, hazard_offset: np.ndarray) -> np.ndarray:
        if not self.support.is_integer:
            return super().compute_scaled_density(times, hazard_offset)
        integers = np.round(times)
        log_left_survival = np.minimum(hazard_offset - self.compute_left_limit(integers), 0)
        log_survival = np.minimum(hazard_offset - self.compute_cumulative_hazard(integers), 0)
        return np.exp(log_left_survival) - np.exp(log_survival)

    def compute_density(self, times: np.ndarray) -> np.ndarray:
        """For an integer support, return the probability of the nearest integer."""
        if self.support.is_integer:
            return self.compute_point_mass(np.round(times))
        low, high = self._truncation_limits
        in_support = (self.support.lower <= times) & (times <= self.support.upper)
        return np.where(in_support, self.latent.compute_density(times), 0) / (
            np.exp(-low) - np.exp(-high)
        )

    def compute_hazard(self, times: np.ndarray) -> np.ndarray:
        """For an integer support, return the discrete hazard at the nearest integer."""
        if not self.support.is_integer and np.isinf(self.support.upper):
            return np.where(times < self.support.lower, 0, self.latent.compute_hazard(times))
        survival = np.exp(
            -self.compute_cumulative_hazard(
                np.round(times) - 1 if self.support.is_integer else times
            )
        )
        hazard = np.zeros_like(survival)
        return np.divide(self.compute_density(times), survival, out=hazard, where=survival > 0)

    def compute_incidence(self, times: np.ndarray, cause: int) -> np.ndarray:
        return np.where(times < self.support.lower, 0, self.latent.compute_incidence(times, cause))

    def compute_conditional_incidence(
        self, times: np.ndarray, cause: int, threshold: np.ndarray
    ) -> np.ndarray:
        # The latent mass below the support belongs to the bound, so it is not conditioned away.
        latent_threshold = np.where(threshold < self.support.lower, -np.inf, threshold)
        incidence = self.latent.compute_conditional_incidence(times, cause, latent_threshold)
        return np.where(times < self.support.lower, 0, incidence)

    def invert_cumulative_hazard(self, cumulative_hazard: np.ndarray) -> np.ndarray:
        low, high = self._truncation_limits
        target = cumulative_hazard + low
        if np.isfinite(high).any():
            target = -np.logaddexp(-high, _compute_log_cdf(high - low) - target)
        times = self.latent.invert_cumulative_hazard(target)
        if self.support.is_integer:
            times = np.ceil(times - 0.5 - _ROUNDING_TOLERANCE) + 0.0  # converts -0.0 to 0.0
        return np.clip(times, self.support.lower, self.support.upper)

    def get_lower_bound(self) -> np.ndarray:
        bound = np.clip(self.latent.get_lower_bound() - 1, self.support.lower, self.support.upper)
        return np.nextafter(bound, -np.inf)

    def _integrate_unrounded_survival(
        self, start: np.ndarray, stop: np.ndarray, hazard_offset: np.ndarray
    ) -> np.ndarray:
        """Integrate S(t) exp(hazard_offset), where S is the survival function before rounding."""
        (low, high), support = self._truncation_limits, self.support
        length_below_support = (
            np.minimum(stop, support.lower) - np.minimum(start, support.lower)
            if np.isfinite(support.lower)
            else 0
        )
        start = np.clip(start, support.lower, support.upper)
        stop = np.clip(stop, support.lower, support.upper)
        start_survival = np.exp(hazard_offset + low - self.latent.compute_cumulative_hazard(start))
        integral = self.latent.integrate_survival(start, stop) * start_survival
        if np.isfinite(high).any():
            truncated_tail = (stop - start) * np.exp(hazard_offset + low - high)
            integral = (integral - truncated_tail) / -np.expm1(low - high)
        return length_below_support + integral

    def integrate_survival(self, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        hazard_offset = self.compute_cumulative_hazard(start)
        is_past_support = np.isinf(hazard_offset)
        hazard_offset = np.where(is_past_support, 0, hazard_offset)
        integral = self._integrate_unrounded_survival(start, stop, hazard_offset)
        if self.support.is_integer:
            first_edge = np.floor(start + integral) - _SUMMED_INTEGER_COUNT // 2
            edges = np.maximum(first_edge, np.floor(start)) + np.arange(_SUMMED_INTEGER_COUNT + 1)
            clipped_edges = np.clip(edges, start, stop)
            survival = np.exp(
                np.minimum(hazard_offset - self.compute_cumulative_hazard(edges[:, :-1]), 0)
            )
            exact_sum = (survival * np.diff(clipped_edges)).sum(1, keepdims=True)
            integral += exact_sum - self._integrate_unrounded_survival(
                clipped_edges[:, :1], clipped_edges[:, -1:], hazard_offset
            )
        return np.where(is_past_support, 0, integral)
