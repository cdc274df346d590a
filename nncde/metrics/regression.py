"""Scores for an uncensored response."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from nncde.distribution import Distribution
from nncde.metrics.estimates import Estimate, estimate_mean, warn_undefined
from nncde.metrics.evaluation_data import EvaluationData

# The predicted quantiles at these levels bound the quadrature panels, which resolves steep CDFs.
_PANEL_LEVELS = expit(np.array([-9, -6, -4, -2.5, -1.5, -0.7, 0, 0.7, 1.5, 2.5, 4, 6, 9]))
_POINTS_PER_PANEL = 8

TrueCdf = Callable[[slice, np.ndarray], np.ndarray]


def _compute_squared_errors(distribution: Distribution, data: EvaluationData) -> np.ndarray:
    return (data.responses - distribution.mean()) ** 2


def estimate_mse(distribution: Distribution, data: EvaluationData) -> Estimate:
    return estimate_mean(_compute_squared_errors(distribution, data), data.weights)


def estimate_rmse(distribution: Distribution, data: EvaluationData) -> Estimate:
    """Apply the delta method to the MSE."""
    value, influence = estimate_mse(distribution, data)
    if value == 0:
        return Estimate(value, influence)
    return Estimate(value**0.5, influence / (2 * value**0.5))


def estimate_median_squared_error(distribution: Distribution, data: EvaluationData) -> Estimate:
    """Estimate `median_squared_error`, without confidence limits."""
    errors = _compute_squared_errors(distribution, data)
    if data.has_equal_weights:
        return Estimate.from_value(float(np.median(errors)), len(errors))
    lower_median = np.quantile(errors, 0.5, weights=data.weights, method="inverted_cdf")
    upper_median = -np.quantile(-errors, 0.5, weights=data.weights, method="inverted_cdf")
    return Estimate.from_value((lower_median + upper_median) / 2, len(errors))


def estimate_r2(distribution: Distribution, data: EvaluationData) -> Estimate:
    """Estimate `r2`, without confidence limits."""
    deviations = data.responses - np.average(data.responses, weights=data.weights)
    variance = np.average(deviations**2, weights=data.weights)
    if variance == 0:
        value = warn_undefined("R² is undefined: y is constant.")
    else:
        value = 1 - estimate_mse(distribution, data).value / variance
    return Estimate.from_value(value, len(distribution))


def estimate_nll(distribution: Distribution, data: EvaluationData) -> Estimate:
    responses = data.responses[:, None]
    likelihoods = distribution.pdf(responses)
    if distribution.domain.support.has_point_masses:
        masses = distribution.pmf(responses)
        likelihoods = np.where(masses > 0, masses, likelihoods)
    if not likelihoods.all():
        reason = "The NLL is undefined: a response has a predicted density of 0."
        return Estimate.from_value(warn_undefined(reason), len(responses))
    return estimate_mean(-np.log(likelihoods[:, 0]), data.weights)


def compute_cdf_limits(
    distribution: Distribution, responses: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return F(y-) and F(y) for each response. They differ at a point mass of the support."""
    upper = distribution.cdf(responses[:, None])[:, 0]
    if not distribution.domain.support.has_point_masses:
        return upper, upper
    return upper - distribution.pmf(responses[:, None])[:, 0], upper


def compute_fraction_below(lower: np.ndarray, upper: np.ndarray, level: float) -> np.ndarray:
    """Compute the fraction of each interval ``[lower, upper]`` that is at most `level`."""
    fractions = np.where(upper <= level, 1.0, 0)  # for intervals of width 0
    np.divide(level - lower, upper - lower, out=fractions, where=upper > lower)
    return fractions.clip(0, 1)


def estimate_coverage(distribution: Distribution, data: EvaluationData, level: float) -> Estimate:
    if distribution.domain.support.has_point_masses:
        lower, upper = compute_cdf_limits(distribution, data.responses)
        below_upper_level = compute_fraction_below(lower, upper, (1 + level) / 2)
        below_lower_level = compute_fraction_below(lower, upper, (1 - level) / 2)
        return estimate_mean(below_upper_level - below_lower_level, data.weights)
    lower, upper = distribution.interval(level)
    is_covered = (lower <= data.responses) & (data.responses <= upper)
    return estimate_mean(is_covered.astype(float), data.weights)


def estimate_interval_width(
    distribution: Distribution, data: EvaluationData, level: float
) -> Estimate:
    lower, upper = distribution.interval(level)
    return estimate_mean(upper - lower, data.weights)


def _integrate_cdf_errors(
    distribution: Distribution, true_cdf: TrueCdf, breakpoints: np.ndarray
) -> np.ndarray:
    """Integrate each row's squared CDF error by the midpoint rule."""
    errors, fractions = np.empty(len(distribution)), np.linspace(0, 1, _POINTS_PER_PANEL + 1)
    jumps = np.tile(distribution.domain.support.jump_locations, (len(distribution), 1))
    breakpoints = np.c_[breakpoints, jumps]
    point_count = (len(_PANEL_LEVELS) + breakpoints.shape[1]) * _POINTS_PER_PANEL
    for index, block in distribution.iterate_blocks(point_count):
        edges = np.sort(np.c_[block.quantile(_PANEL_LEVELS), breakpoints[index]], axis=1)[..., None]
        knots = edges[:, :-1] + np.diff(edges, axis=1) * fractions
        if distribution.domain.support.is_integer:
            # The CDF is constant between integers, so integer knots make the sum exact.
            knots[..., 1:-1] = knots[..., 1:-1].round().clip(edges[:, :-1], edges[:, 1:])
        widths = np.diff(knots).reshape(len(block), -1)
        midpoints = knots[..., :-1].reshape(widths.shape) + widths / 2
        errors[index] = ((block.cdf(midpoints) - true_cdf(index, midpoints)) ** 2 * widths).sum(1)
    return errors


def compute_row_crps(distribution: Distribution, responses: np.ndarray) -> np.ndarray:
    def evaluate_step_cdf(index: slice, points: np.ndarray) -> np.ndarray:
        return np.where(points >= responses[index, None], 1.0, 0)

    return _integrate_cdf_errors(distribution, evaluate_step_cdf, responses[:, None])


def estimate_crps(distribution: Distribution, data: EvaluationData) -> Estimate:
    return estimate_mean(compute_row_crps(distribution, data.responses), data.weights)


def mse(d: Distribution, y: ArrayLike) -> float:
    """Compute the mean squared error of the conditional mean.

    Parameters
    ----------
    d : Distribution
        One prediction per row of `y`.
    y : array-like of shape (n,)
        The test responses.

    Returns
    -------
    float
        The score; lower is better.
    """
    return estimate_mse(d, EvaluationData.from_y(d, y)).value


def rmse(d: Distribution, y: ArrayLike) -> float:
    """Compute the square root of `mse`.

    Parameters
    ----------
    d : Distribution
        One prediction per row of `y`.
    y : array-like of shape (n,)
        The test responses.

    Returns
    -------
    float
        The score; lower is better.
    """
    return estimate_rmse(d, EvaluationData.from_y(d, y)).value


def median_squared_error(d: Distribution, y: ArrayLike) -> float:
    """Compute the median squared error of the conditional mean.

    Parameters
    ----------
    d : Distribution
        One prediction per row of `y`.
    y : array-like of shape (n,)
        The test responses.

    Returns
    -------
    float
        The score; lower is better.
    """
    return estimate_median_squared_error(d, EvaluationData.from_y(d, y)).value


def r2(d: Distribution, y: ArrayLike) -> float:
    """Compute one minus the MSE divided by the variance of the test responses.

    Parameters
    ----------
    d : Distribution
        One prediction per row of `y`.
    y : array-like of shape (n,)
        The test responses.

    Returns
    -------
    float
        The score; higher is better.
    """
    return estimate_r2(d, EvaluationData.from_y(d, y)).value


def nll(d: Distribution, y: ArrayLike) -> float:
    """Compute the mean negative log-density, or negative log-probability at a point mass.

    Parameters
    ----------
    d : Distribution
        One prediction per row of `y`.
    y : array-like of shape (n,)
        The test responses.

    Returns
    -------
    float
        The score; lower is better.
    """
    return estimate_nll(d, EvaluationData.from_y(d, y)).value


def coverage(d: Distribution, y: ArrayLike, level: float = 0.9) -> float:
    """Compute the proportion of responses inside the central prediction interval.

    A point mass at a bound of the interval counts fractionally, so that the true distribution
    has the expected score `level`.

    Parameters
    ----------
    d : Distribution
        One prediction per row of `y`.
    y : array-like of shape (n,)
        The test responses.
    level : float, default 0.9
        The nominal coverage.

    Returns
    -------
    float
        The observed coverage.
    """
    return estimate_coverage(d, EvaluationData.from_y(d, y), level).value


def pit(d: Distribution, y: ArrayLike, random_state: Any = 0) -> np.ndarray:
    """Compute the probability integral transform: each predicted CDF at its response.

    Parameters
    ----------
    d : Distribution
        One prediction per row of `y`.
    y : array-like of shape (n,)
        The test responses.
    random_state : int, Generator or None, default 0
        At a point mass, the value is drawn uniformly from the jump of the CDF with this seed.

    Returns
    -------
    ndarray of shape (n,)
        Uniform on [0, 1] if the predictions are calibrated.
    """
    lower, upper = compute_cdf_limits(d, EvaluationData.from_y(d, y).responses)
    return lower + (upper - lower) * np.random.default_rng(random_state).random(len(d))


def compute_cdf_error(
    distribution: Distribution, true_cdf: TrueCdf, breakpoints: np.ndarray
) -> float:
    """Integrate the squared difference between the predicted and the true CDF.

    Parameters
    ----------
    distribution : Distribution
        The predictions.
    true_cdf : callable
        ``true_cdf(index, points)`` evaluates the true CDFs of the rows in the slice `index`.
    breakpoints : ndarray of shape (n, K)
        Points that span the range in which each true CDF increases.

    Returns
    -------
    float
        The mean of the integrals over the rows.
    """
    return float(_integrate_cdf_errors(distribution, true_cdf, breakpoints).mean())


def crps(d: Distribution, y: ArrayLike) -> float:
    """Compute the continuous ranked probability score, in the units of `y`.

    Parameters
    ----------
    d : Distribution
        One prediction per row of `y`.
    y : array-like of shape (n,)
        The test responses.

    Returns
    -------
    float
        The score; lower is better.

    Examples
    --------
    >>> round(crps(Distribution.from_samples([[0, 2]]), [1]), 3)
    0.5
    """
    return estimate_crps(d, EvaluationData.from_y(d, y)).value
