"""Continuation of a predicted quantity from its values at anchors inside the training range.

Positions and distances are in the windows of `TrainingRanges`, with 0 at the boundary.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import exprel

from nncde.curves.bands import JACKKNIFE_FACTOR
from nncde.data.support import Support
from nncde.pooling.extrapolation.ranges import Exceedance

ANCHOR_POSITIONS = np.linspace(-1, 0, 7)
_INNER_HALF, _OUTER_HALF, _FULL_WINDOW = slice(0, 4), slice(3, 7), slice(0, 7)
_OUTER_CENTRE = ANCHOR_POSITIONS[_OUTER_HALF].mean()
_HALF_SEPARATION = _OUTER_CENTRE - ANCHOR_POSITIONS[_INNER_HALF].mean()
# The slope is limited to this multiple of the full window's. A cycle, such as a season, can have
# a large slope in one half.
_MAX_SLOPE_RATIO = 1.5
_MAX_GROWTH_RATE = 1.5  # per window, on the log scale
# The deviation of the boundary's value from the trend decays over this distance.
_DEVIATION_DECAY_DISTANCE = 0.1
# Prior standard deviations of a change of slope beyond the boundary: as a fraction of the slope,
# and as a multiple of the quantity's `scale` per window.
_RELATIVE_SLOPE_SD = 0.05
_ABSOLUTE_SLOPE_SD = 0.15
_EPSILON = 1e-150  # neither its square nor a quotient by it leaves the range of floats


class Trend(NamedTuple):
    """The change of a quantity from the boundary to a row."""

    shift: np.ndarray
    sd: np.ndarray  # the standard deviation of `shift`
    growth: np.ndarray  # the factor by which the slope has changed; 1 for a linear trend


def build_anchor_rows(exceedance: Exceedance) -> np.ndarray:
    """Return the covariates at each anchor position, as (anchors * rows, columns)."""
    boundary = exceedance.boundary
    anchors = boundary + ANCHOR_POSITIONS[:, None, None] * exceedance.direction
    return np.concatenate(anchors).astype(boundary.dtype)


def _compute_slope_contrast(anchors: slice) -> np.ndarray:
    """Return the weights of the anchors' values in the least-squares slope over `anchors`."""
    contrast = np.zeros(len(ANCHOR_POSITIONS))
    contrast[anchors] = ANCHOR_POSITIONS[anchors] - ANCHOR_POSITIONS[anchors].mean()
    return contrast / (contrast @ contrast)


def _compute_roughness(values: np.ndarray) -> np.ndarray:
    """Return the residual variance of a quadratic fit to `values` (anchors, rows, quantities)."""
    design = np.vander(ANCHOR_POSITIONS, 3)
    residuals = values - np.tensordot(design @ np.linalg.pinv(design), values, 1)
    return (residuals**2).sum(0) / (design.shape[0] - design.shape[1])


def _estimate_contrast(
    contrast: np.ndarray, fold_values: np.ndarray, roughness: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return a contrast of the anchors' values, and its variance from the folds and `roughness`."""
    fold_estimates = np.tensordot(contrast, fold_values, (0, 1))
    variance = JACKKNIFE_FACTOR**2 * fold_estimates.var(0) + roughness * (contrast @ contrast)
    return fold_estimates.mean(0), variance


def _shrink_estimate(estimate: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Apply positive-part James-Stein shrinkage, which gives 0 within one standard error of 0."""
    squared = np.maximum(estimate**2, _EPSILON)
    return estimate * (1 - np.minimum(variance, squared) / squared)


def _estimate_growth_rate(
    inner_slope: np.ndarray, outer_slope: np.ndarray, outer_mean: np.ndarray, support: Support
) -> np.ndarray:
    """Return the growth rate of the slope if the trend is exponential, and otherwise 0.

    In an exponential trend, the slope and the distance from a bound have the same growth rate. The
    result decreases linearly as the two rates differ.
    """
    sign = np.sign(outer_slope)
    inner_log, outer_log = np.log(np.maximum([sign * inner_slope, sign * outer_slope], _EPSILON))
    slope_rate = (outer_log - inner_log) / _HALF_SEPARATION
    lower_rate = outer_slope / np.maximum(outer_mean - support.lower, _EPSILON)
    upper_rate = -outer_slope / np.maximum(support.upper - outer_mean, _EPSILON)
    distance_rate = np.where(sign * slope_rate > 0, lower_rate, upper_rate)
    magnitude = np.abs(distance_rate) - np.abs(slope_rate - distance_rate)
    return np.sign(slope_rate) * magnitude.clip(0, _MAX_GROWTH_RATE)


def estimate_trend(
    fold_values: np.ndarray,
    exceedance: Exceedance,
    scale: np.ndarray | float,
    support: Support,
) -> Trend:
    """Continue `fold_values` (folds, anchors, rows, quantities) to the rows of `exceedance`.

    The result has shape (rows, quantities), and is 0 at the boundary. The trend is linear, unless
    the distance of the values from a bound of `support` is exponential.
    """
    values = fold_values.mean(0)
    roughness = _compute_roughness(values)
    inner, outer, full = map(_compute_slope_contrast, (_INNER_HALF, _OUTER_HALF, _FULL_WINDOW))
    inner_slope, outer_slope = np.tensordot([inner, outer], values, 1)
    full_slope, slope_variance = _estimate_contrast(full, fold_values, roughness)
    # The outer half's slope replaces the full window's as far as they differ significantly.
    slope = full_slope + _shrink_estimate(*_estimate_contrast(outer - full, fold_values, roughness))
    slope_limit = _MAX_SLOPE_RATIO * full_slope
    slope = slope.clip(np.minimum(slope_limit, 0), np.maximum(slope_limit, 0))
    slope = _shrink_estimate(slope, slope_variance)

    outer_mean, trend_distance = values[_OUTER_HALF].mean(0), exceedance.trend_distance[:, None]
    significant_change = _shrink_estimate(
        *_estimate_contrast(outer - inner, fold_values, roughness)
    )
    rate = _estimate_growth_rate(outer_slope - significant_change, outer_slope, outer_mean, support)

    # The change from the boundary per unit of `slope`, which applies at the outer half's centre.
    def integrate_growth(position: np.ndarray | float) -> np.ndarray:
        return np.exp(-rate * _OUTER_CENTRE) * position * exprel(rate * position)

    # Trees and winsorised encodings are too flat at the boundary, so the trend does not start at
    # the boundary's value but converges to the outer half's line.
    deviation = values[-1] - (outer_mean - slope * integrate_growth(_OUTER_CENTRE))
    decay = -np.expm1(-trend_distance / _DEVIATION_DECAY_DISTANCE)
    shift = slope * integrate_growth(trend_distance) - deviation * decay

    # A slope that has decreased towards the boundary can decrease by at most its remainder.
    expected_outer_slope = inner_slope * np.exp(rate * _HALF_SEPARATION)
    slope_change = np.minimum(np.abs(outer_slope - expected_outer_slope), np.abs(outer_slope))
    future_slope_variance = (
        slope_variance
        + slope_change**2
        + (_RELATIVE_SLOPE_SD * slope) ** 2
        + (_ABSOLUTE_SLOPE_SD * scale) ** 2
    )
    # Past the trend's end, at most one more window counts, so an outlier's prediction is usable.
    remaining_distance = exceedance.distance[:, None] - trend_distance
    distance = integrate_growth(trend_distance) + np.tanh(remaining_distance)
    variance = future_slope_variance * distance**2 + (roughness + deviation**2) * decay**2
    return Trend(shift, np.sqrt(variance), np.exp(rate * trend_distance))
