"""The Aalen-Johansen estimator: the baseline without covariates for competing risks."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sksurv.nonparametric import cumulative_incidence_competing_risks

from baselines.causes import encode_causes
from nncde.distribution import Distribution


class AalenJohansen(BaseEstimator):
    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.causes_, cause_codes = encode_causes(y)
        self.times_, incidences = cumulative_incidence_competing_risks(cause_codes, y["time"])
        self.incidences_ = incidences[1:]  # row 0 is the all-cause incidence
        return self

    def predict_distribution(self, X: np.ndarray) -> Distribution:
        curves = dict(zip(self.causes_, self.incidences_, strict=True))
        marginal = Distribution.from_incidence(self.times_, curves, self.times_[-1])
        return marginal[np.zeros(len(X), int)]
