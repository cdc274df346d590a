"""Midpoint imputation for interval-censored times, with the default recipe."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from nncde.data.arrays import survival_outcome
from nncde.distribution import Distribution
from nncde.estimators import NNCDESurvival


class Midpoints(BaseEstimator):
    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        event = np.isfinite(y["upper"])
        time = np.where(event, (y["lower"] + y["upper"]) / 2, y["lower"])
        model = NNCDESurvival(random_state=self.random_state)
        self.model_ = model.fit(X, survival_outcome(time, event))
        return self

    def predict_distribution(self, X: np.ndarray) -> Distribution:
        # Midpoints end before the last visit, up to which every method is scored.
        return self.model_.predict_distribution(X).extrapolated()
