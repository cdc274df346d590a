"""Turnbull's (1976) estimator: the baseline without covariates for interval-censored times."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from nncde.distribution import Distribution

_MAX_ITERATIONS = 5000
_TOLERANCE = 1e-7  # on the largest change of a probability mass


class Turnbull(BaseEstimator):
    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Iterate the self-consistency equations, with the masses at the upper limits."""
        times = np.unique(np.r_[y["upper"], np.inf])
        last_index = np.searchsorted(times, y["upper"])
        first_index = np.minimum(np.searchsorted(times, y["lower"], "right"), last_index)
        mass = np.full(len(times), 1 / len(times))
        for _ in range(_MAX_ITERATIONS):
            cumulative_mass = np.r_[0, mass.cumsum()]
            weight = 1 / (cumulative_mass[last_index + 1] - cumulative_mass[first_index]) / len(y)
            entry_weights, exit_weights = (
                np.bincount(indices, weight, len(cumulative_mass))
                for indices in (first_index, last_index + 1)
            )
            previous_mass, mass = mass, mass * np.cumsum(entry_weights - exit_weights)[:-1].clip(0)
            if np.abs(mass - previous_mass).max() < _TOLERANCE:
                break
        self.times_, self.survival_ = times[:-1], 1 - mass.cumsum()[:-1]
        self.horizon_ = max(self.times_[-1], y["lower"].max())
        return self

    def predict_distribution(self, X: np.ndarray) -> Distribution:
        marginal = Distribution.from_survival(self.times_, self.survival_, self.horizon_)
        return marginal[np.zeros(len(X), int)]
