"""Poisson regression, from scikit-learn: correctly specified for the Poisson simulation."""

from typing import Self

import numpy as np
from scipy import stats
from sklearn.base import BaseEstimator
from sklearn.linear_model import PoissonRegressor

from nncde.distribution import Distribution

_TAIL_PROBABILITY = 1e-9  # of the counts beyond the tabulated range


class Poisson(BaseEstimator):
    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.model_ = PoissonRegressor(alpha=0, solver="newton-cholesky").fit(X.astype(float), y)
        return self

    def predict_distribution(self, X: np.ndarray) -> Distribution:
        mean = self.model_.predict(X)
        counts = np.arange(stats.poisson.isf(_TAIL_PROBABILITY, mean.max()) + 1)
        survival = stats.poisson.sf(counts, mean[:, None])
        survival[:, -1] = 0
        return Distribution.from_survival(counts, survival)
