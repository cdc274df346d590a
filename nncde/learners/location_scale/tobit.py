"""Linear regression of a censored response, by maximum likelihood with normal errors."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_ndtr
from scipy.stats import norm

from nncde.learners.design import (
    Design,
    FeatureConfig,
    compute_robust_scale,
    get_feature_rows,
    sample_training_subjects,
)
from nncde.learners.folds import Folds
from nncde.learners.location_scale.ridge import RidgeModel

# In standardised units: the substitute for an infinite limit, and the width of an exact value.
_MAX_ABS_LIMIT, _MIN_INTERVAL_WIDTH = 1e3, 1e-6
_LOG_SCALE_RANGE = -8, 5
_PENALTY = 0.01  # only keeps the coefficients of collinear and separating columns finite


def _compute_log_probability(lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Return log(Phi(upper) - Phi(lower)), reflected into the tail in which it is accurate."""
    log_lower, log_upper = log_ndtr(np.where(lower > 0, [-upper, -lower], [lower, upper]))
    return np.asarray(log_upper + np.log(-np.expm1(log_lower - log_upper)))


def _maximise_likelihood(
    matrix: np.ndarray, lower: np.ndarray, upper: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """Return the coefficients of `matrix`, followed by the log-scale of the errors."""

    def compute_objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients, scale = parameters[:-1], np.exp(parameters[-1])
        z_scores = (np.array([lower, upper]) - matrix @ coefficients) / scale
        log_probability = _compute_log_probability(*z_scores)
        density_ratios = np.exp(norm.logpdf(z_scores) - log_probability)
        location_gradient = weight * np.diff(density_ratios, axis=0)[0] / scale
        scale_gradient = weight @ np.diff(z_scores * density_ratios, axis=0)[0]
        loss = _PENALTY * coefficients @ coefficients / 2 - weight @ log_probability
        gradient = np.r_[location_gradient @ matrix + _PENALTY * coefficients, scale_gradient]
        return loss / len(weight), gradient / len(weight)

    bounds = [(None, None)] * matrix.shape[1] + [_LOG_SCALE_RANGE]
    initial = np.zeros(len(bounds))
    return minimize(compute_objective, initial, method="L-BFGS-B", jac=True, bounds=bounds).x


def fit_tobit(folds: Folds, feature_config: FeatureConfig) -> RidgeModel:
    """Fit each fold's regression. Least squares on midpoints would attenuate the slopes."""
    feature_table, rows = get_feature_rows(folds, feature_config), folds.episodes.row
    centre, scale = np.median(folds.clipped_outcomes), compute_robust_scale(folds.clipped_outcomes)
    lower, upper = (np.array(folds.response.interval_bounds) - centre) / scale
    lower = lower.clip(-_MAX_ABS_LIMIT - 1, _MAX_ABS_LIMIT)
    upper = np.maximum(upper.clip(-_MAX_ABS_LIMIT, _MAX_ABS_LIMIT + 1), lower + _MIN_INTERVAL_WIDTH)
    slopes, intercepts, log_scales = [], [], []
    for fold in range(folds.count):
        design = Design.from_fold(folds, fold, feature_table, adaptive_penalty_exponent=0)
        subjects = sample_training_subjects(folds, fold)
        matrix = np.c_[design(feature_table[rows[subjects]]), np.ones(len(subjects))]
        parameters = _maximise_likelihood(
            matrix, lower[subjects], upper[subjects], folds.data.weight[rows[subjects]]
        )
        slopes.append(design.compute_slopes(parameters[:-2]))
        intercepts.append(parameters[-2])
        log_scales.append(parameters[-1])
    return RidgeModel(
        feature_table.features,
        scale * np.array(slopes),
        centre + scale * np.array(intercepts),
        float(scale * np.exp(np.mean(log_scales))),
    )
