"""Scores with each row's influence, from which confidence limits follow."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit


class UndefinedScoreWarning(UserWarning):
    """A score is NaN because it is undefined on the test data."""


def warn_undefined(reason: str) -> float:
    """Emit an `UndefinedScoreWarning` and return NaN."""
    warnings.warn(reason, UndefinedScoreWarning, stacklevel=3)
    return np.nan


class Estimate(NamedTuple):
    """A score, and each row's influence on it.

    The variance is the sum of the squared influence of independent units. It is NaN if unknown.
    """

    value: float
    influence: np.ndarray

    @classmethod
    def from_value(cls, value: float, row_count: int) -> Estimate:
        """Create an estimate without confidence limits."""
        return cls(float(value), np.full(row_count, np.nan))

    def sum_by_unit(
        self, units: np.ndarray, unit_count: int = 0, frequencies: np.ndarray | float = 1
    ) -> Estimate:
        """Sum the influence over the rows of each independent unit.

        A row of frequency f is f independent subjects, each with 1 / f of the row's influence.
        """
        influence = self.influence / np.sqrt(frequencies)
        return Estimate(self.value, np.bincount(units, influence, unit_count))

    def subtract(self, other: Estimate) -> Estimate:
        """Estimate the paired difference from a score on the same rows."""
        return Estimate(self.value - other.value, self.influence - other.influence)

    def compute_limits(self, level: float) -> np.ndarray:
        """Compute confidence limits from Student's t distribution."""
        degrees_of_freedom = max(int(np.count_nonzero(self.influence)) - 1, 1)
        variance = self.influence @ self.influence * (degrees_of_freedom + 1) / degrees_of_freedom
        quantiles = stdtrit(degrees_of_freedom, [(1 - level) / 2, (1 + level) / 2])
        return self.value + quantiles * np.sqrt(variance)

    @property
    def limits(self) -> np.ndarray:
        """The 95% confidence limits."""
        return self.compute_limits(0.95)


def estimate_ratio(numerator: np.ndarray, denominator: np.ndarray, reason: str = "") -> Estimate:
    """Estimate the ratio of two sums over rows. `reason` is the warning for a zero denominator."""
    total = denominator.sum()
    if not total > 0:
        return Estimate.from_value(warn_undefined(reason), len(numerator))
    value = float(numerator.sum() / total)
    return Estimate(value, (numerator - value * denominator) / total)


def estimate_mean(values: np.ndarray, weights: np.ndarray) -> Estimate:
    return estimate_ratio(weights * values, weights, "The mean is undefined: y has no rows.")


def average_estimates(estimates: Sequence[Estimate], weights: np.ndarray | None = None) -> Estimate:
    """Compute the weighted mean of the estimates whose values are finite."""
    values = np.array([estimate.value for estimate in estimates])
    is_finite = np.isfinite(values)
    if not is_finite.any():
        return estimates[0]
    influences = np.array([estimate.influence for estimate in estimates])
    finite_weights = None if weights is None else weights[is_finite]
    return Estimate(
        float(np.average(values[is_finite], weights=finite_weights)),
        np.average(influences[is_finite], axis=0, weights=finite_weights),
    )
