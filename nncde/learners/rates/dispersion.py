"""The distribution of a total around its mean, and the estimation of its parameters."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from nncde.curves.negative_binomial import NegativeBinomial
from nncde.persistence.schema import stored

_LOSS_TOLERANCE = 0.01
_PARAMETER_PENALTY = 2.0  # the log-likelihood gain that each dispersion parameter requires
_MIN_INITIAL_VALUE = 0.01
_MIN_LOG_LIKELIHOOD = -1e4  # keeps the objective finite for an outlier
# Each candidate model, as a mask of its free parameters: clustering, then heterogeneity.
_FREE_PARAMETER_MASKS = np.array([[True, False], [False, True], [True, True]])


@stored("count_dispersion")
@dataclass(frozen=True)
class Dispersion:
    """A count has the variance ``mean * (1 + clustering) + heterogeneity * mean**2``.

    Events that arrive in batches cause clustering, which averages out over a long exposure.
    Unexplained differences between the rows' rates cause heterogeneity, which does not.
    """

    clustering: float = 0.0
    heterogeneity: float = 0.0

    def compute_variance_ratio(self, mean: np.ndarray) -> np.ndarray:
        """Return the variance divided by the mean."""
        return 1 + self.clustering + self.heterogeneity * mean

    def build_curves(
        self, rate: np.ndarray, exposure: np.ndarray, log_rate_variance: np.ndarray | float = 0.0
    ) -> NegativeBinomial:
        """Build one distribution per row. `log_rate_variance` is the rate's estimation error."""
        mean = rate * exposure
        overdispersion = self.clustering + (self.heterogeneity + log_rate_variance) * mean
        return NegativeBinomial(mean[:, None], overdispersion[:, None])


def fit_dispersion(
    y: np.ndarray, rate: np.ndarray, exposure: np.ndarray, weight: np.ndarray
) -> Dispersion:
    """Maximise the penalised likelihood, given each row's out-of-fold `rate`."""
    mean = rate * exposure
    variance_ratio = np.average((y - mean) ** 2, weights=weight) / np.average(mean, weights=weight)
    initial_clustering = max(variance_ratio - 1, _MIN_INITIAL_VALUE)
    initial_log_values = np.log([initial_clustering, initial_clustering / mean.mean()])

    def build_dispersion(log_values: np.ndarray, is_free: np.ndarray) -> Dispersion:
        return Dispersion(*np.where(is_free, np.exp(log_values), 0).tolist())

    def compute_loss(log_values: np.ndarray, is_free: np.ndarray) -> float:
        curves = build_dispersion(log_values, is_free).build_curves(rate, exposure)
        log_likelihoods = curves.compute_log_likelihood(y[:, None])[:, 0].clip(_MIN_LOG_LIKELIHOOD)
        return float(_PARAMETER_PENALTY * np.count_nonzero(is_free) - weight @ log_likelihoods)

    simplex = initial_log_values + np.eye(3, 2)
    options = {"initial_simplex": simplex, "xatol": np.inf, "fatol": _LOSS_TOLERANCE}
    losses = {Dispersion(): compute_loss(initial_log_values, np.zeros(2, bool))}
    for is_free in _FREE_PARAMETER_MASKS:
        result = minimize(
            compute_loss, initial_log_values, (is_free,), method="Nelder-Mead", options=options
        )
        losses[build_dispersion(result.x, is_free)] = result.fun
    return min(losses, key=losses.__getitem__)
