"""Calibration: the distribution of the predicted CDF at the outcome, and mean incidences."""

from functools import singledispatch
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nncde.data.arrays import parse_survival_outcome
from nncde.data.censored_response import CensoredResponse
from nncde.data.columns import convert_to_floats
from nncde.data.outcome import Cause, Outcome
from nncde.data.response import Response
from nncde.data.survival import Survival
from nncde.distribution import Distribution
from nncde.metrics.estimates import Estimate
from nncde.metrics.evaluation_data import EvaluationData
from nncde.metrics.nonparametric import estimate_aalen_johansen
from nncde.metrics.regression import compute_cdf_limits, compute_fraction_below
from nncde.metrics.risks import BEFORE_ORIGIN, condition_on_entry, predict_risk

DEFAULT_BIN_COUNT = 10
_MAX_CUMULATIVE_HAZARD = 30  # a larger one has a survival probability that rounds to 0


@singledispatch
def compute_pit_bounds(
    outcome: Outcome, distribution: Distribution
) -> tuple[np.ndarray, np.ndarray]:
    """Return the range of values of the predicted CDF that is compatible with each outcome."""
    raise NotImplementedError(f"The PIT is not implemented for the task {outcome.task!r}.")


@compute_pit_bounds.register
def _compute_response_pit_bounds(
    outcome: Response, distribution: Distribution
) -> tuple[np.ndarray, np.ndarray]:
    return compute_cdf_limits(distribution, outcome.values)


@compute_pit_bounds.register
def _compute_censored_response_pit_bounds(
    outcome: CensoredResponse, distribution: Distribution
) -> tuple[np.ndarray, np.ndarray]:
    lower_limits, upper_limits = outcome.limits
    lower, upper = distribution.cdf(np.c_[lower_limits, upper_limits]).T
    is_exact = lower_limits == upper_limits
    lower[is_exact] = compute_cdf_limits(distribution[is_exact], lower_limits[is_exact])[0]
    # An interval that starts at the lower bound includes the point mass there.
    return np.where(lower_limits <= distribution.domain.support.lower, 0, lower), upper


@compute_pit_bounds.register
def _compute_survival_pit_bounds(
    outcome: Survival, distribution: Distribution
) -> tuple[np.ndarray, np.ndarray]:
    if not outcome.episodes.is_one_per_subject:
        raise ValueError("D-calibration needs one row for each subject.")
    distribution, rows = condition_on_entry(distribution, outcome), outcome.rows
    is_exact = rows.event & ~rows.is_interval_censored
    times, ranks = np.unique(rows.stop, return_inverse=True)
    is_tied = is_exact & (np.bincount(ranks[is_exact], minlength=len(times))[ranks] > 1)
    lower_times = np.select(
        [is_tied, is_exact, rows.event & (rows.stop == 0)],
        [np.r_[BEFORE_ORIGIN, times][ranks], np.nextafter(rows.stop, -np.inf), BEFORE_ORIGIN],
        rows.stop,
    )
    lower, upper = predict_risk(distribution, np.c_[lower_times, rows.upper_times]).T
    return lower, np.where(rows.event & (rows.upper_times <= distribution.horizon), upper, 1)


def compute_calibration_histogram(
    d: Distribution, y: Any, bins: int = DEFAULT_BIN_COUNT, weight: np.ndarray | None = None
) -> np.ndarray:
    """Compute `d_calibration` for a censored time, or the histogram of the PIT for a response.

    Parameters
    ----------
    d : Distribution
        One prediction per row of `y`.
    y : array-like of shape (n,)
        The test outcomes.
    bins : int, default 10
        The number of equal-width bins on [0, 1].
    weight : array-like of shape (n,), optional
        The row weights.

    Returns
    -------
    ndarray of shape (bins,)
        The proportion in each bin; uniform if the predictions are calibrated.
    """
    data = EvaluationData.from_y(d, y, weight)
    lower, upper = compute_pit_bounds(data.outcome, d)
    cumulative_proportions = [
        np.average(compute_fraction_below(lower, upper, edge), weights=data.weights)
        for edge in np.linspace(0, 1, bins + 1)[1:-1]
    ]
    return np.diff(np.r_[0, cumulative_proportions, 1])


def d_calibration(
    d: Distribution, y: np.ndarray, bins: int = DEFAULT_BIN_COUNT, weight: np.ndarray | None = None
) -> np.ndarray:
    """Compute the histogram of each subject's predicted CDF at its event time.

    A subject is spread uniformly over the CDF values that are compatible with its outcome: for a
    censored one those after its time, and for a tied event those since the previous observed time.

    Parameters
    ----------
    d : Distribution
        One prediction per row of `y`.
    y : structured array of shape (n,)
        The censored test outcomes.
    bins : int, default 10
        The number of equal-width bins on [0, 1].
    weight : array-like of shape (n,), optional
        The row weights.

    Returns
    -------
    ndarray of shape (bins,)
        The proportion in each bin; uniform if the predictions are calibrated.
    """
    return compute_calibration_histogram(d, parse_survival_outcome(y), bins, weight)


def estimate_d_calibration(distribution: Distribution, data: EvaluationData) -> Estimate:
    """Sum the squared deviations of the ten proportions of `d_calibration` from 0.1."""
    proportions = compute_calibration_histogram(distribution, data.survival, weight=data.weights)
    deviations = proportions - 1 / DEFAULT_BIN_COUNT
    return Estimate.from_value(deviations @ deviations, len(distribution))


def count_events(
    distribution: Distribution, outcome: Survival, times: np.ndarray, cause: Cause | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the expected and the observed number of events by each of the ascending `times`.

    The expectation is the cause-specific hazard, integrated over the time at risk of all rows.
    """
    rows = EvaluationData.from_y(distribution, outcome).survival.rows
    increments = np.zeros(len(times))
    entry_times = np.where(rows.start > 0, rows.start, BEFORE_ORIGIN)
    for index, block in condition_on_entry(distribution, outcome).iterate_blocks(len(times)):
        grid = np.r_[BEFORE_ORIGIN, times].clip(entry_times[index, None], rows.stop[index, None])
        grid = distribution.domain.clip_to_follow_up(grid)
        hazards = np.diff(block.cumulative_hazard(grid).clip(max=_MAX_CUMULATIVE_HAZARD))
        if cause is not None:
            risks = np.diff(predict_risk(block, grid)).clip(np.finfo(float).tiny)
            hazards *= (np.diff(predict_risk(block, grid, cause)) / risks).clip(0, 1)
        increments += hazards.sum(0)
    event_times = np.sort(rows.stop[outcome.get_event_mask(cause)])
    return np.cumsum(increments), np.searchsorted(event_times, times, "right")


def incidence_calibration(
    d: Distribution, y: np.ndarray, times: ArrayLike
) -> dict[Cause, tuple[np.ndarray, np.ndarray]]:
    """Compare each cause's mean predicted incidence with the Aalen-Johansen estimate.

    Parameters
    ----------
    d : Distribution
        One prediction per row of `y`.
    y : structured array of shape (n,)
        The censored test outcomes.
    times : float or array-like of shape (T,)
        The evaluation times.

    Returns
    -------
    dict
        For each cause, the predicted and the observed incidence, each of shape (T,).
    """
    data, grid = EvaluationData.from_y(d, y), np.atleast_1d(convert_to_floats(times))
    outcome, curves = data.right_censored, {}
    for cause in outcome.causes:
        total = np.zeros(len(grid))
        for _, block in d.iterate_blocks(len(grid)):
            total += predict_risk(block, grid, cause).sum(0)
        curves[cause] = total / len(d), estimate_aalen_johansen(outcome, data.weights, grid, cause)
    return curves
