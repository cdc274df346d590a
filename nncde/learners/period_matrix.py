"""A design matrix with a row for each sample in each period, stored without repeating samples."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class PeriodMatrix:
    """The entry of sample i in period p and column j is ``values[i, j] * periods[p, j]``.

    Most columns are equal in all periods, so a product costs about as much as for one period.
    The methods' `weights` have one entry per row, as (samples, periods) or flattened.
    """

    values: np.ndarray  # (samples, columns)
    periods: np.ndarray  # (periods, columns)

    @classmethod
    def from_values(cls, values: np.ndarray, periods: np.ndarray | None = None) -> Self:
        """Create a matrix, with a single period if `periods` is None."""
        if periods is None:
            periods = np.ones((1, values.shape[1]))
        # Column-major order vectorises the elementwise operations over the samples.
        return cls(np.asfortranarray(values), periods)

    @property
    def is_varying(self) -> np.ndarray:
        """A mask of the columns that depend on the period."""
        return (self.periods != 1).any(0)

    def append_columns(self, other: Self) -> Self:
        return type(self)(
            np.hstack([self.values, other.values]), np.hstack([self.periods, other.periods])
        )

    def select_columns(self, indices: np.ndarray | list[int]) -> Self:
        return type(self)(self.values[:, indices], self.periods[:, indices])

    def multiply_entries(self, other: Self) -> Self:
        return type(self)(self.values * other.values, self.periods * other.periods)

    def combine_columns(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the matrix times `coefficients`, as (samples, periods)."""
        return self.values @ (self.periods * coefficients).T

    def sum_rows(self, weights: np.ndarray) -> np.ndarray:
        """Return the weighted sum of each column."""
        weights = weights.reshape(len(self.values), -1)
        return np.sum((weights.T @ self.values) * self.periods, axis=0)

    def sum_periods(self, weights: np.ndarray) -> np.ndarray:
        """Return the weighted sum of each sample's rows, as (samples, columns)."""
        weights = weights.reshape(len(self.values), -1)
        if len(self.periods) == 1 and not self.is_varying.any():
            return self.values * weights
        sums = (self.periods.T @ weights.T).T
        sums *= self.values
        return sums

    def compute_gram_matrix(self, weights: np.ndarray) -> np.ndarray:
        """Return the weighted inner product of each pair of columns."""
        weights, is_varying = weights.reshape(len(self.values), -1), self.is_varying
        # This is correct for the pairs in which the second column does not depend on the period.
        gram_matrix = self.sum_periods(weights).T @ self.values
        if not is_varying.any():
            return gram_matrix
        gram_matrix[:, is_varying] = gram_matrix[is_varying].T
        gram_matrix[np.ix_(is_varying, is_varying)] = 0
        for multipliers, period_weights in zip(self.periods, weights.T, strict=True):
            indices = np.flatnonzero(is_varying & (multipliers != 0))
            columns = self.values[:, indices] * multipliers[indices]
            gram_matrix[np.ix_(indices, indices)] += (columns.T * period_weights) @ columns
        return gram_matrix
