"""The elastic-net Cox model from scikit-survival, with its penalty cross-validated."""

import warnings
from contextlib import suppress
from typing import Any, Self

import numpy as np
from scipy.special import logsumexp
from sklearn.base import BaseEstimator
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.linear_model.coxph import BreslowEstimator

from nncde.data.splits import assign_folds
from nncde.distribution import Distribution

FOLD_COUNT = 5
PENALTY_COUNT = 20


def _compute_partial_likelihood(risk: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return Breslow's partial log-likelihood for each column of log-risks."""
    order = np.argsort(y["time"])
    risk, time, event = risk[order] - logsumexp(risk, 0), y["time"][order], y["event"][order]
    at_risk = np.logaddexp.accumulate(risk[::-1])[::-1][np.searchsorted(time, time)]
    return (risk - at_risk)[event].sum(0)


class CoxElasticNet(BaseEstimator):
    """`mixing` is the L1 fraction of the penalty."""

    def __init__(self, mixing: float = 0.5, random_state: int = 0) -> None:
        self.mixing = mixing
        self.random_state = random_state

    def _fit_path(
        self, X: np.ndarray, y: np.ndarray, **path_options: Any
    ) -> CoxnetSurvivalAnalysis:
        with warnings.catch_warnings(action="ignore"):  # raised if all coefficients are 0
            return CoxnetSurvivalAnalysis(l1_ratio=self.mixing, **path_options).fit(X, y)

    def _fit_coefficients(self, X: np.ndarray, y: np.ndarray, alphas: np.ndarray) -> np.ndarray:
        """Return one column per penalty. If the smallest diverge, repeat the last finite one."""
        for count in range(len(alphas), 0, -2):
            with suppress(ArithmeticError):
                coefficients = self._fit_path(X, y, alphas=alphas[:count]).coef_
                return np.pad(
                    coefficients, [(0, 0), (0, len(alphas) - coefficients.shape[1])], "edge"
                )
        return np.zeros((X.shape[1], len(alphas)))

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        X, fold = X.astype(float), assign_folds(y["event"], FOLD_COUNT, self.random_state)
        max_alpha = self._fit_path(X, y, n_alphas=2, alpha_min_ratio=0.9).alphas_[0]
        # glmnet's range of penalties
        alphas = max_alpha * np.geomspace(1, 0.01 if X.shape[1] > len(X) else 1e-4, PENALTY_COUNT)
        cv_likelihood = np.zeros(PENALTY_COUNT)
        for fold_index in range(FOLD_COUNT):
            is_training = fold != fold_index
            risk = X @ self._fit_coefficients(X[is_training], y[is_training], alphas)
            # Verweij and van Houwelingen's (1993) contribution of the held-out rows.
            cv_likelihood += _compute_partial_likelihood(risk, y)
            cv_likelihood -= _compute_partial_likelihood(risk[is_training], y[is_training])
        self.coef_ = self._fit_coefficients(X, y, alphas[: cv_likelihood.argmax() + 1])[:, -1]
        self.validation_loss_ = -cv_likelihood.max() / len(y)
        self.breslow_ = BreslowEstimator().fit(X @ self.coef_, y["event"], y["time"])
        return self

    def predict_distribution(self, X: np.ndarray) -> Distribution:
        baseline = self.breslow_.cum_baseline_hazard_
        risk = np.exp(X @ self.coef_)
        return Distribution.from_proportional_hazards(baseline.x, baseline.y, risk, baseline.x[-1])
