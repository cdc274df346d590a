"""The Weibull regression model for interval-censored times, by maximum likelihood."""

from typing import Self

import numpy as np
from scipy.optimize import minimize
from sklearn.base import BaseEstimator

from nncde.distribution import Distribution

_CURVE_POINT_COUNT = 1000
_TINY = np.finfo(float).tiny


class Weibull(BaseEstimator):
    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.horizon_ = float(np.where(np.isfinite(y["upper"]), y["upper"], y["lower"]).max())
        lower, upper = y["lower"] / self.horizon_, y["upper"] / self.horizon_

        def compute_loss(parameters: np.ndarray) -> float:
            shape, risk = np.exp(parameters[0]), np.exp(parameters[1] + X @ parameters[2:])
            lower_cumulative_hazard = risk * lower**shape
            hazard = shape * lower_cumulative_hazard / lower.clip(_TINY)
            likelihood = np.where(
                lower == upper, hazard, -np.expm1(lower_cumulative_hazard - risk * upper**shape)
            )
            return np.mean(lower_cumulative_hazard - np.log(likelihood.clip(_TINY)))

        self.parameters_ = minimize(compute_loss, np.zeros(X.shape[1] + 2), method="L-BFGS-B").x
        return self

    def predict_distribution(self, X: np.ndarray) -> Distribution:
        log_shape, intercept, *coefficients = self.parameters_
        times = np.linspace(0, 1, _CURVE_POINT_COUNT)
        return Distribution.from_proportional_hazards(
            times * self.horizon_,
            times ** np.exp(log_shape),
            np.exp(intercept + X @ coefficients),
            self.horizon_,
        )
