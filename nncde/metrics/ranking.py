"""Discrimination of one risk score per subject: Harrell's C, Uno's C and the AUC."""

import numpy as np

from nncde.data.columns import convert_to_floats
from nncde.data.episodes import Episodes
from nncde.data.outcome import Cause
from nncde.distribution import Distribution
from nncde.metrics.brier import EventStatus
from nncde.metrics.conditional_pairs import count_conditional_pairs
from nncde.metrics.default_times import get_evaluation_time, get_truncation_time
from nncde.metrics.estimates import Estimate, average_estimates, estimate_ratio, warn_undefined
from nncde.metrics.evaluation_data import EvaluationData
from nncde.metrics.nonparametric import CensoringSurvival, compute_ipcw
from nncde.metrics.pairs import WeightedKeys, count_pairs
from nncde.metrics.risks import condition_on_entry, predict_risk

_NO_PAIRS = "Concordance is undefined: y has no comparable pairs."
_PAIR_COUNT_DECIMALS = 9  # removes the rounding error of subtracting counts


def _estimate_concordance(pair_counts: np.ndarray) -> Estimate:
    concordant, comparable = pair_counts.round(_PAIR_COUNT_DECIMALS)
    value, influence = estimate_ratio(concordant, comparable, _NO_PAIRS)
    return Estimate(value, 2 * influence)  # each pair is counted in both of its rows


def _count_at_risk_pairs(
    risks: np.ndarray, rows: Episodes, weights: np.ndarray, case_factors: np.ndarray
) -> np.ndarray:
    """Pair each case with the rows at risk at its time, including those censored at that time."""
    cases = WeightedKeys(rows.upper_times, case_factors * weights)
    survives_stop = ~rows.event | rows.is_interval_censored
    control_times = np.where(survives_stop, np.nextafter(rows.stop, np.inf), rows.stop)
    pair_counts = count_pairs(risks, cases, WeightedKeys(control_times, weights))
    if rows.start.any():
        late_entries = WeightedKeys(
            np.nextafter(rows.start, np.inf), np.where(rows.start > 0, weights, 0)
        )
        pair_counts -= count_pairs(risks, cases, late_entries)
    return pair_counts


def _predict_time_lost(distribution: Distribution, rows: Episodes) -> np.ndarray:
    """Predict the risk score: the restricted mean time lost before the horizon."""
    horizon = distribution.horizon if np.isfinite(distribution.horizon) else rows.upper_times.max()
    return horizon - distribution.restricted_mean(horizon)


def estimate_harrell_c(distribution: Distribution, data: EvaluationData) -> Estimate:
    rows = data.survival.rows
    risks, case_factors = _predict_time_lost(distribution, rows), np.where(rows.event, 1.0, 0)
    return _estimate_concordance(_count_at_risk_pairs(risks, rows, data.weights, case_factors))


def _estimate_ipcw_concordance(
    risks: np.ndarray, data: EvaluationData, censoring: CensoringSurvival, cause: Cause | None
) -> Estimate:
    """With a `cause`, an earlier event of another cause is also a control (Wolbers, 2014)."""
    outcome = data.right_censored
    rows, has_cause = outcome.rows, outcome.get_event_mask(cause)
    is_case, is_competing = (
        has_cause & (rows.stop < get_truncation_time(data)),
        rows.event & ~has_cause,
    )
    if data.censoring is not None:
        return _estimate_concordance(
            count_conditional_pairs(
                risks, rows, data.weights, data.censoring, is_case, is_competing
            )
        )
    ipcw = compute_ipcw(censoring.evaluate(rows.stop - rows.start))
    case_ipcw = np.where(is_case, ipcw, 0)
    pair_counts = _count_at_risk_pairs(risks, rows, data.weights, case_ipcw**2)
    if cause is not None:
        competing_weights = np.where(is_competing, ipcw * data.weights, 0)
        pair_counts += count_pairs(
            risks,
            WeightedKeys(-rows.stop, case_ipcw * data.weights),
            WeightedKeys(np.nextafter(-rows.stop, np.inf), competing_weights),
        )
    return _estimate_concordance(pair_counts)


def estimate_uno_c(distribution: Distribution, data: EvaluationData) -> Estimate:
    risks = _predict_time_lost(distribution, data.survival.rows)
    return _estimate_ipcw_concordance(risks, data, CensoringSurvival.from_data(data), None)


def estimate_incidence_c_index(distribution: Distribution, data: EvaluationData) -> Estimate:
    outcome, truncation_time = data.survival, get_truncation_time(data)
    causes = outcome.causes if data.cause is None else [data.cause]
    censoring = CensoringSurvival.from_outcome(outcome, data.weights)
    estimates = []
    for cause in causes:
        if (outcome.rows.stop[outcome.get_event_mask(cause)] < truncation_time).any():
            risks = predict_risk(distribution, np.array([truncation_time]), cause)[:, 0]
            estimates.append(_estimate_ipcw_concordance(risks, data, censoring, cause))
    if not estimates:
        return Estimate.from_value(warn_undefined(_NO_PAIRS), len(distribution))
    return average_estimates(estimates)


def _compute_auc_weights(data: EvaluationData, time: float) -> np.ndarray:
    """Return each row's weight at `time`. Kaplan-Meier weights follow scikit-survival for ties."""
    if data.censoring is not None:
        return EventStatus.from_data(data, time).compute_status(slice(None))[1][:, 0]
    rows, censoring = data.survival.rows, CensoringSurvival.from_data(data)
    is_eligible, has_exited = rows.start < time, rows.stop <= time
    if rows.start.any():
        # Subjects that entered too early to be followed to the time could only be cases.
        is_eligible &= censoring.evaluate_left_limit(time - rows.start) > 0
    durations = np.minimum(rows.stop, time) - rows.start
    is_status_known = rows.event | ~has_exited
    if time == rows.stop.max():
        # At the end of the study, the subjects that are censored then are the only controls.
        is_status_known |= rows.stop == time
        ipcw = compute_ipcw(censoring.evaluate_left_limit(durations))
    else:
        ipcw = compute_ipcw(censoring.evaluate(durations))
    return np.where(is_eligible & is_status_known, ipcw * data.weights, 0)


def estimate_auc(distribution: Distribution, data: EvaluationData) -> Estimate:
    """The controls are the subjects without an event of ``data.cause`` by the time."""
    outcome = data.right_censored
    rows = outcome.rows
    if not rows.event.any():
        return Estimate.from_value(warn_undefined(_NO_PAIRS), len(rows))
    time = get_evaluation_time(data)
    distribution = condition_on_entry(distribution, outcome)
    risks = predict_risk(distribution, np.array([time]), data.cause)[:, 0]
    weights = _compute_auc_weights(data, time)
    is_case = (rows.stop <= time) & outcome.get_event_mask(data.cause)
    cases = WeightedKeys(np.zeros(len(rows)), np.where(is_case, weights, 0))
    controls = WeightedKeys(np.ones(len(rows)), np.where(is_case, 0, weights))
    return _estimate_concordance(count_pairs(risks, cases, controls))


def _parse_optional_time(time: float | None) -> float | None:
    return None if time is None else float(convert_to_floats(time))


def harrell_c(d: Distribution, y: np.ndarray) -> float:
    """Compute Harrell's concordance of the restricted mean time lost before the horizon.

    Start/stop rows are supported. Interval-censored rows are comparable if they do not overlap.

    Parameters
    ----------
    d : Distribution
        One prediction per row of `y`.
    y : structured array of shape (n,)
        The censored test outcomes.

    Returns
    -------
    float
        The score; higher is better.

    Examples
    --------
    >>> from nncde import survival_outcome
    >>> d = Distribution.from_survival([1], [[0.2], [0.9], [0.6]], horizon=3)
    >>> round(harrell_c(d, survival_outcome([1, 2, 3], [1, 1, 0])), 2)
    0.67
    """
    return estimate_harrell_c(d, EvaluationData.from_y(d, y)).value


def uno_c(
    d: Distribution, y: np.ndarray, training: np.ndarray | None = None, until: float | None = None
) -> float:
    """Compute Uno's concordance, which is weighted for censoring.

    Parameters
    ----------
    d : Distribution
        One prediction per row of `y`.
    y : structured array of shape (n,)
        The censored test outcomes.
    training : structured array, optional
        The outcomes from which the censoring distribution is estimated. By default, `y`.
    until : float, optional
        Only events before this time are cases. By default, the 90th percentile of the times.

    Returns
    -------
    float
        The score; higher is better.
    """
    data = EvaluationData.from_y(d, y, training_y=training, time=_parse_optional_time(until))
    return estimate_uno_c(d, data).value


def auc(
    d: Distribution,
    y: np.ndarray,
    training: np.ndarray | None = None,
    time: float | None = None,
    cause: Cause | None = None,
) -> float:
    """Compute the cumulative/dynamic AUC of the predicted risk by a time.

    Parameters
    ----------
    d : Distribution
        One prediction per row of `y`.
    y : structured array of shape (n,)
        The censored test outcomes.
    training : structured array, optional
        The outcomes from which the censoring distribution is estimated. By default, `y`.
    time : float, optional
        The evaluation time. By default, the median event time.
    cause : int, float or str, optional
        The cause whose events are the cases. By default, any event is a case.

    Returns
    -------
    float
        The score; higher is better.
    """
    data = EvaluationData.from_y(
        d, y, training_y=training, cause=cause, time=_parse_optional_time(time)
    )
    return estimate_auc(d, data).value


def incidence_c_index(
    d: Distribution, y: np.ndarray, cause: Cause | None = None, until: float | None = None
) -> float:
    """Compute the weighted concordance of a cause's incidence (Wolbers et al., 2014).

    Parameters
    ----------
    d : Distribution
        One prediction per row of `y`.
    y : structured array of shape (n,)
        The censored test outcomes.
    cause : int, float or str, optional
        The cause to score. By default, the result is the mean over the causes that have an event
        before `until`.
    until : float, optional
        The time of the incidence. By default, the 90th percentile of the times.

    Returns
    -------
    float
        The score; higher is better.
    """
    data = EvaluationData.from_y(d, y, cause=cause, time=_parse_optional_time(until))
    return estimate_incidence_c_index(d, data).value
