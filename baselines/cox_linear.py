"""The linear Cox model, from scikit-survival."""

import warnings
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.linear_model.coxph import BreslowEstimator

from baselines.cox_time_varying import CoxTimeVarying
from nncde.data.arrays import intervals
from nncde.distribution import Distribution

# A standard normal prior on each coefficient: one-hot columns are collinear, and the indicator of
# a single row has no finite maximum-likelihood estimate.
_RIDGE = 1.0


def _fit_coefficients(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    try:
        with warnings.catch_warnings(action="error", category=RuntimeWarning):
            return CoxPHSurvivalAnalysis(alpha=_RIDGE).fit(X, y).coef_
    except RuntimeWarning:
        # Its Newton steps overflow on rare levels. A trust region reaches the same optimum.
        rows = intervals(None, np.zeros(len(y)), y["time"] + 1, y["event"])
        return CoxTimeVarying(_RIDGE).fit(X, rows).coef_


class CoxLinear(BaseEstimator):
    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        X = X.astype(float)
        self.coef_ = _fit_coefficients(X, y)
        self.breslow_ = BreslowEstimator().fit(X @ self.coef_, y["event"], y["time"])
        return self

    def predict_distribution(self, X: np.ndarray) -> Distribution:
        baseline, risk = self.breslow_.cum_baseline_hazard_, np.exp(X.astype(float) @ self.coef_)
        return Distribution.from_proportional_hazards(baseline.x, baseline.y, risk, baseline.x[-1])
