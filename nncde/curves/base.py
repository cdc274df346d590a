"""The interface of all curve representations.

Times and cumulative hazards are arrays of shape (n, T), or (1, T) if all rows share them.
A column is an array of shape (n, 1) or (1, 1).
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np


class Curves(ABC):
    """One distribution per row, defined by its cumulative hazard H = -log S."""

    is_latent: ClassVar[bool] = True  # whether it has yet to be restricted to a response's support

    @abstractmethod
    def take_rows(self, rows: Any) -> Self:
        """Return the curves at the index `rows`."""

    @abstractmethod
    def compute_cumulative_hazard(self, times: np.ndarray) -> np.ndarray:
        """Return H(t)."""

    @abstractmethod
    def compute_hazard(self, times: np.ndarray) -> np.ndarray:
        """Return dH/dt."""

    @abstractmethod
    def invert_cumulative_hazard(self, cumulative_hazard: np.ndarray) -> np.ndarray:
        """Return the smallest t with H(t) >= `cumulative_hazard`, or infinity if there is none."""

    @abstractmethod
    def get_lower_bound(self) -> np.ndarray:
        """Return a column of times below which there is no probability mass."""

    @abstractmethod
    def integrate_survival(self, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        """Integrate S(t) / S(start) between the columns `start` and `stop`."""

    def compute_density(self, times: np.ndarray) -> np.ndarray:
        return self.compute_hazard(times) * np.exp(-self.compute_cumulative_hazard(times))

    def compute_point_mass(self, values: np.ndarray) -> np.ndarray:
        """Return P(T = value)."""
        return np.exp(-self.compute_left_limit(values)) - np.exp(
            -self.compute_cumulative_hazard(values)
        )

    def compute_left_limit(self, times: np.ndarray) -> np.ndarray:
        """Return H(t-), which is below H(t) where there is a point mass."""
        return self.compute_cumulative_hazard(times)

    def snap_to_atoms(self, times: np.ndarray, tolerance: np.ndarray) -> np.ndarray:
        """Replace each time that is within `tolerance` of a point mass by that location."""
        return times

    def compute_scaled_density(self, times: np.ndarray, hazard_offset: np.ndarray) -> np.ndarray:
        """Return the density times exp(hazard_offset), without underflow of the density.

        It is valid at the times at which H has reached the column `hazard_offset`.
        """
        log_survival = np.minimum(hazard_offset - self.compute_cumulative_hazard(times), 0)
        return self.compute_hazard(times) * np.exp(log_survival)

    def compute_incidence(self, times: np.ndarray, cause: int) -> np.ndarray:
        """Return the cumulative incidence of the cause with index `cause`."""
        raise ValueError("This distribution has no causes.")

    def compute_conditional_incidence(
        self, times: np.ndarray, cause: int, threshold: np.ndarray
    ) -> np.ndarray:
        """Return P(T <= t, cause | T > threshold), for times above the column `threshold`."""
        increment = self.compute_incidence(times, cause) - self.compute_incidence(threshold, cause)
        return increment / np.maximum(
            np.exp(-self.compute_cumulative_hazard(threshold)), np.finfo(float).tiny
        )

    def get_tail_moments(self) -> np.ndarray:
        """Return, as a column, the part of the mean from mass that equation 7 leaves unassigned."""
        return np.zeros((1, 1))

    def compute_restricted_mean(self, stop: np.ndarray) -> np.ndarray:
        """Return E[min(T, stop)] as a column."""
        start = np.minimum(self.get_lower_bound(), stop)
        return start + self.integrate_survival(start, stop)
