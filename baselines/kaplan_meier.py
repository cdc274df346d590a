"""The Kaplan-Meier estimator: the baseline without covariates for right-censored times."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sksurv.nonparametric import kaplan_meier_estimator

from nncde.distribution import Distribution


class KaplanMeier(BaseEstimator):
    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.times_, self.survival_ = kaplan_meier_estimator(y["event"], y["time"])
        return self

    def predict_distribution(self, X: np.ndarray) -> Distribution:
        marginal = Distribution.from_survival(self.times_, self.survival_, self.times_[-1])
        return marginal[np.zeros(len(X), int)]
