"""Confidence bands from the variance between an ensemble's members."""

import numpy as np
from scipy.special import ndtri

# The jackknife factor for five folds, sqrt(5 - 1). The members' training sets overlap, so their
# variance underestimates that of fits to independent samples.
JACKKNIFE_FACTOR = 2.0
_CUMULATIVE_HAZARD_RANGE = 1e-12, 1e12  # outside it, survival is within 1e-12 of 1 or 0
_MAX_LOG_HALF_WIDTH = 50


def compute_jackknife_half_width(
    member_values: np.ndarray, weights: np.ndarray, level: float
) -> np.ndarray:
    """Return the half-width of a confidence interval. Axis 0 of `member_values` is the member."""
    mean = np.tensordot(weights, member_values, 1)
    variance = np.tensordot(weights, (member_values - mean) ** 2, 1)
    return ndtri((1 + level) / 2) * JACKKNIFE_FACTOR * np.sqrt(variance)


def compute_jackknife_band(
    estimate: np.ndarray, member_values: np.ndarray, weights: np.ndarray, level: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return confidence limits for the cumulative hazard `estimate`, symmetric on the log scale.

    `member_values` holds each member's cumulative hazard along axis 0.
    """
    log_values = np.log(member_values.clip(*_CUMULATIVE_HAZARD_RANGE))
    log_half_width = compute_jackknife_half_width(log_values, weights, level)
    factor = np.exp(np.minimum(log_half_width, _MAX_LOG_HALF_WIDTH))
    return estimate / factor, estimate * factor
