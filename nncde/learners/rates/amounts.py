"""The distribution of a total amount around its mean, and the estimation of its parameters."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from nncde.curves.compound import CompoundGamma
from nncde.persistence.schema import stored

# A normal prior on the transformed parameters. Without zeros, the data do not identify them all.
_PRIOR_MEANS, _PRIOR_SDS = np.array([0.0, 0, 0, -5]), np.array([4.0, 2, 2, 3])
_LOSS_TOLERANCE = 0.01


@stored("amount_dispersion")
@dataclass(frozen=True)
class AmountDispersion:
    """An event's mean amount is ``severity * (rate / reference_rate) ** severity_exponent``."""

    reference_rate: float
    severity: float
    severity_exponent: float
    severity_squared_cv: float
    heterogeneity: float

    def build_curves(
        self, rate: np.ndarray, exposure: np.ndarray, log_rate_variance: np.ndarray | float = 0.0
    ) -> CompoundGamma:
        """Build one distribution per row. `log_rate_variance` is the rate's estimation error."""
        severity = self.severity * (rate / self.reference_rate) ** self.severity_exponent
        heterogeneity = np.broadcast_to(self.heterogeneity + log_rate_variance, len(rate))
        return CompoundGamma(
            (rate * exposure)[:, None],
            severity[:, None],
            heterogeneity[:, None],
            self.severity_squared_cv,
        )

    def compute_variance_ratio(self, rate: np.ndarray, exposure: np.ndarray) -> np.ndarray:
        """Return the variance divided by the mean."""
        curves = self.build_curves(rate, exposure)
        ratio = curves.severity * (1 + self.severity_squared_cv) + self.heterogeneity * curves.mean
        return ratio[:, 0]


def fit_amount_dispersion(
    y: np.ndarray, rate: np.ndarray, exposure: np.ndarray, weight: np.ndarray
) -> AmountDispersion:
    """Maximise the posterior density, given each row's out-of-fold `rate`."""
    reference_rate = float(weight @ y / (weight @ exposure))
    moment_severity = weight @ (y - rate * exposure) ** 2 / (weight @ y)

    def build_dispersion(parameters: np.ndarray) -> AmountDispersion:
        log_severity, exponent_logit, log_squared_cv, log_heterogeneity = parameters
        return AmountDispersion(
            reference_rate,
            float(moment_severity * np.exp(log_severity)),
            float(expit(exponent_logit)),
            float(np.exp(log_squared_cv)),
            float(np.exp(log_heterogeneity)),
        )

    def compute_loss(parameters: np.ndarray) -> float:
        curves = build_dispersion(parameters).build_curves(rate, exposure)
        penalty = np.sum(((parameters - _PRIOR_MEANS) / _PRIOR_SDS) ** 2) / 2
        return float(penalty - weight @ curves.compute_log_likelihood(y[:, None])[:, 0])

    simplex = _PRIOR_MEANS - np.eye(len(_PRIOR_MEANS) + 1, len(_PRIOR_MEANS))
    options = {"initial_simplex": simplex, "xatol": np.inf, "fatol": _LOSS_TOLERANCE}
    return build_dispersion(
        minimize(compute_loss, _PRIOR_MEANS, method="Nelder-Mead", options=options).x
    )
