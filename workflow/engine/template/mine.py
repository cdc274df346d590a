"""The method under study. Replace it with yours."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import PoissonRegressor

from nncde import Distribution


class Model(BaseEstimator):
    """A constant hazard that is log-linear in the covariates, with the ridge penalty `alpha`.

    `__init__` only stores its parameters. If one is called `random_state`, the study sets it.
    """

    def __init__(self, alpha: float = 0.01) -> None:
        self.alpha = alpha

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """`X` is standardized and has no missing values. `y` has the fields event and time."""
        self.times_ = np.linspace(0, y["time"].max(), 100)
        self.time_scale_ = y["time"].mean()
        exposure = y["time"] / self.time_scale_ + 1e-6
        self.regression_ = PoissonRegressor(alpha=self.alpha, max_iter=1000)
        self.regression_.fit(X.astype(float), y["event"] / exposure, sample_weight=exposure)
        return self

    def predict_distribution(self, X: np.ndarray) -> Distribution:
        hazard = self.regression_.predict(X.astype(float)) / self.time_scale_
        survival = np.exp(-np.outer(hazard, self.times_))
        return Distribution.from_survival(self.times_, survival, horizon=self.times_[-1])
