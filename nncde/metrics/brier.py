"""Scores of the predicted event status at given times, weighted for censoring."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import simpson

from nncde.data.columns import convert_to_floats
from nncde.data.outcome import Cause
from nncde.data.survival import Survival
from nncde.distribution import Distribution
from nncde.metrics.burk import estimate_isbs
from nncde.metrics.conditional_censoring import ConditionalCensoring
from nncde.metrics.default_times import get_evaluation_time, get_integration_limit
from nncde.metrics.estimates import Estimate, average_estimates, warn_undefined
from nncde.metrics.evaluation_data import EvaluationData
from nncde.metrics.nonparametric import CensoringSurvival, compute_ipcw
from nncde.metrics.risks import condition_on_entry, predict_risk

_GRID_SIZE = 100
_MIN_PROBABILITY = 1e-7  # as in pycox; it keeps the log-probability finite
_ROW_BATCH_SIZE = 8192
_EVENT_TIME_QUANTILE = 0.95
_NOT_INTEGRABLE = "An integrated score is undefined: y needs an event and two distinct times."

# Maps the probabilities that were predicted for the observed statuses to scores.
type ScoringRule = Callable[[np.ndarray], np.ndarray]


def _compute_squared_error(probabilities: np.ndarray) -> np.ndarray:
    return (1 - probabilities) ** 2


def _compute_log_probability(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities.clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY))


@dataclass(frozen=True)
class EventStatus:
    """Each subject's event status at `times`, with inverse probability of censoring weights.

    With `pycox_ties`, the status of a subject that is censored exactly at a time is unknown then.
    Without `censoring`, the weights are those of the Kaplan-Meier estimate on `outcome`.
    """

    outcome: Survival
    weights: np.ndarray
    times: np.ndarray
    cause: Cause | None = None
    pycox_ties: bool = False
    censoring: ConditionalCensoring | None = None

    @classmethod
    def from_data(cls, data: EvaluationData, time: float) -> Self:
        """Create the status of ``data.cause`` at one `time`."""
        times = np.array([time])
        return cls(data.survival, data.weights, times, data.cause, censoring=data.censoring)

    @cached_property
    def _kaplan_meier(self) -> CensoringSurvival:
        self.outcome.check_right_censored()
        return CensoringSurvival.from_outcome(
            self.outcome, self.weights, events_first=not self.pycox_ties
        )

    def compute_status(self, index: slice) -> tuple[np.ndarray, np.ndarray]:
        """Return the event status and the weights of the rows `index`, each (rows, times)."""
        rows = self.outcome.rows
        censoring = (
            self._kaplan_meier if self.censoring is None else self.censoring.take_rows(index)
        )
        entry_times, exit_times = rows.start[index, None], rows.stop[index, None]
        event, has_delayed_entry = rows.event[index, None], rows.start.any()
        durations = self.times - entry_times if has_delayed_entry else self.times
        is_event_free = exit_times > self.times
        exit_probability = censoring.evaluate_left_limit(exit_times - entry_times)
        if self.pycox_ties:
            time_probability = self._kaplan_meier.evaluate(durations)
            exit_probability = np.where(
                exit_times == 0, self._kaplan_meier.evaluate(np.zeros(1)), exit_probability
            )
        else:
            is_event_free |= ~event & (exit_times == self.times)
            time_probability = censoring.evaluate_left_limit(durations)
        event_free_ipcw = np.where(durations >= 0, compute_ipcw(time_probability), 0)
        event_ipcw = np.where(event, compute_ipcw(exit_probability), 0)
        ipcw = np.where(is_event_free, event_free_ipcw, event_ipcw)
        if has_delayed_entry or self.censoring is not None:
            # Among subjects that cannot be followed to a time, only the events would be known.
            ipcw = np.where(time_probability > 0, ipcw, 0)
        has_event = self.outcome.get_event_mask(self.cause)[index, None] & ~is_event_free
        return has_event, ipcw * self.weights[index, None]

    @cached_property
    def weight_totals(self) -> np.ndarray:
        """The sum of the weights at each time; NaN where no row has weight."""
        totals = np.zeros(len(self.times))
        for offset in range(0, len(self.weights), _ROW_BATCH_SIZE):
            _, weights = self.compute_status(slice(offset, offset + _ROW_BATCH_SIZE))
            totals += weights.sum(0)
        return np.where(totals > 0, totals, np.nan)

    def _iterate_scores(
        self, distribution: Distribution, rule: ScoringRule
    ) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Yield blocks of rows, their scores, and weights that sum to 1 over all rows."""
        for index, block in condition_on_entry(distribution, self.outcome).iterate_blocks(
            len(self.times)
        ):
            has_event, weights = self.compute_status(index)
            risks = predict_risk(block, self.times, self.cause)
            yield index, rule(np.where(has_event, risks, 1 - risks)), weights / self.weight_totals

    def compute_scores(self, distribution: Distribution, rule: ScoringRule) -> np.ndarray:
        """Compute the mean score at each time; NaN where follow-up ends in censoring before it."""
        means = np.zeros(len(self.times))
        for _, scores, weights in self._iterate_scores(distribution, rule):
            means += (weights * scores).sum(0)
        means[self.find_unidentified_times()] = np.nan
        return means

    def find_unidentified_times(self) -> np.ndarray:
        """Return a mask of the times after a censored last follow-up, and warn if there are any."""
        rows = self.outcome.rows
        last_time = rows.stop.max()
        is_unidentified = (self.times > last_time) & ~rows.event[rows.stop == last_time].all()
        if is_unidentified.any():
            warn_undefined(f"The score is undefined after y's last follow-up ({last_time:g}).")
        return is_unidentified

    def estimate_mean_score(
        self, distribution: Distribution, rule: ScoringRule, time_weights: np.ndarray
    ) -> Estimate:
        """Estimate the score averaged over the times with `time_weights`."""
        row_scores, row_weights = np.zeros((2, len(distribution)))
        for index, scores, weights in self._iterate_scores(distribution, rule):
            row_scores[index] = (weights * scores) @ time_weights
            row_weights[index] = weights @ time_weights
        value = float(row_scores.sum())
        return Estimate(value, row_scores - value * row_weights)


def _compute_time_scores(
    distribution: Distribution,
    y: np.ndarray,
    times: ArrayLike,
    cause: Cause | None,
    rule: ScoringRule,
) -> np.ndarray:
    data = EvaluationData.from_y(distribution, y)
    status = EventStatus(
        data.survival, data.weights, np.atleast_1d(convert_to_floats(times)), cause
    )
    return status.compute_scores(distribution, rule)


def estimate_brier_score(distribution: Distribution, data: EvaluationData) -> Estimate:
    """Estimate `brier_score` at ``data.time``."""
    status = EventStatus.from_data(data, get_evaluation_time(data))
    if status.find_unidentified_times().any():
        return Estimate.from_value(np.nan, len(distribution))
    return status.estimate_mean_score(distribution, _compute_squared_error, np.ones(1))


def _is_integrable(outcome: Survival) -> bool:
    return bool(np.ptp(outcome.rows.stop) > 0 and outcome.rows.event.any())


def _integrate_score(
    distribution: Distribution,
    data: EvaluationData,
    rule: ScoringRule,
    get_end_time: Callable[[EvaluationData], float],
    cause: Cause | None = None,
) -> Estimate:
    """Average a score by Simpson's rule, from the first exit time to ``get_end_time(data)``."""
    outcome = data.survival
    if not _is_integrable(outcome):
        return Estimate.from_value(warn_undefined(_NOT_INTEGRABLE), len(distribution))
    times = np.linspace(outcome.rows.stop.min(), get_end_time(data), _GRID_SIZE)
    time_weights = simpson(np.eye(_GRID_SIZE)) / (_GRID_SIZE - 1)
    pycox_ties = cause is None and data.max_time is None
    status = EventStatus(outcome, data.weights, times, cause, pycox_ties, data.censoring)
    if data.max_time is not None:
        # With delayed entry, there can be times at which no subject is scored, or none was fitted.
        is_scored = np.isfinite(status.weight_totals)
        is_scored &= times == distribution.domain.clip_to_follow_up(times)
        if not is_scored.any():
            return Estimate.from_value(warn_undefined(_NOT_INTEGRABLE), len(distribution))
        status = replace(status, times=times[is_scored])
        time_weights = time_weights[is_scored] / time_weights[is_scored].sum()
    return status.estimate_mean_score(distribution, rule, time_weights)


def _get_last_time(data: EvaluationData) -> float:
    if data.max_time is not None:
        return get_integration_limit(data)
    return float(data.survival.rows.stop.max())


def _get_event_time_quantile(data: EvaluationData) -> float:
    rows = data.survival.rows
    return float(np.quantile(rows.stop[rows.event], _EVENT_TIME_QUANTILE))


def estimate_ibs(distribution: Distribution, data: EvaluationData) -> Estimate:
    return _integrate_score(distribution, data, _compute_squared_error, _get_last_time)


def estimate_ibll(distribution: Distribution, data: EvaluationData) -> Estimate:
    return _integrate_score(distribution, data, _compute_log_probability, _get_last_time)


def estimate_ibs_event95(distribution: Distribution, data: EvaluationData) -> Estimate:
    return _integrate_score(distribution, data, _compute_squared_error, _get_event_time_quantile)


def estimate_ibll_event95(distribution: Distribution, data: EvaluationData) -> Estimate:
    return _integrate_score(distribution, data, _compute_log_probability, _get_event_time_quantile)


def estimate_incidence_ibs(distribution: Distribution, data: EvaluationData) -> Estimate:
    causes = data.survival.causes if data.cause is None else [data.cause]
    if not causes:
        reason = "The incidence IBS is undefined: y has no event with a cause."
        return Estimate.from_value(warn_undefined(reason), len(distribution))
    return average_estimates(
        [
            _integrate_score(
                distribution, data, _compute_squared_error, get_integration_limit, cause
            )
            for cause in causes
        ]
    )


def brier_score(
    d: Distribution, y: np.ndarray, times: ArrayLike, cause: Cause | None = None
) -> np.ndarray:
    """Compute the squared error of S(t), or of a cause's incidence, weighted for censoring.

    Parameters
    ----------
    d : Distribution
        One prediction per row of `y`.
    y : structured array of shape (n,)
        The censored test outcomes.
    times : float or array-like of shape (T,)
        The evaluation times.
    cause : int, float or str, optional
        The cause whose incidence is scored. By default, any event counts.

    Returns
    -------
    ndarray of shape (T,)
        The score at each time; lower is better.

    Examples
    --------
    >>> from nncde import survival_outcome
    >>> d = Distribution.from_survival([1], [[0.2], [0.6]])
    >>> brier_score(d, survival_outcome([1, 3], [1, 0]), [2])
    array([0.1])
    """
    return _compute_time_scores(d, y, times, cause, _compute_squared_error)


def binomial_log_likelihood(d: Distribution, y: np.ndarray, times: ArrayLike) -> np.ndarray:
    """Compute the mean log-probability of the event status, weighted as in `brier_score`.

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
    ndarray of shape (T,)
        The score at each time; higher is better.
    """
    return _compute_time_scores(d, y, times, None, _compute_log_probability)


def ibs(d: Distribution, y: np.ndarray) -> float:
    """Average the Brier score over the range of the test times, with pycox's rule for ties.

    Parameters
    ----------
    d : Distribution
        One prediction per row of `y`.
    y : structured array of shape (n,)
        The censored test outcomes.

    Returns
    -------
    float
        The score; lower is better.
    """
    return estimate_ibs(d, EvaluationData.from_y(d, y)).value


def ibll(d: Distribution, y: np.ndarray) -> float:
    """Average the binomial log-likelihood over the same times as `ibs`.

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
    """
    return estimate_ibll(d, EvaluationData.from_y(d, y)).value


def ibs_event95(d: Distribution, y: np.ndarray) -> float:
    """Compute `ibs` up to the 95th percentile of the test event times.

    Parameters
    ----------
    d : Distribution
        One prediction per row of `y`.
    y : structured array of shape (n,)
        The censored test outcomes.

    Returns
    -------
    float
        The score; lower is better.
    """
    return estimate_ibs_event95(d, EvaluationData.from_y(d, y)).value


def ibll_event95(d: Distribution, y: np.ndarray) -> float:
    """Compute `ibll` up to the 95th percentile of the test event times.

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
    """
    return estimate_ibll_event95(d, EvaluationData.from_y(d, y)).value


def incidence_ibs(d: Distribution, y: np.ndarray, cause: Cause | None = None) -> float:
    """Average a cause's Brier score up to the 90th percentile of the test times.

    Parameters
    ----------
    d : Distribution
        One prediction per row of `y`.
    y : structured array of shape (n,)
        The censored test outcomes.
    cause : int, float or str, optional
        The cause to score. By default, the result is the mean over the causes in `y`.

    Returns
    -------
    float
        The score; lower is better.
    """
    return estimate_incidence_ibs(d, EvaluationData.from_y(d, y, cause=cause)).value


def isbs(d: Distribution, y: np.ndarray, training: np.ndarray | None = None) -> float:
    """Compute the integrated Brier score by the rule of Burk et al. (2024).

    The integral runs over the distinct test times until 80% of the rows have exited.

    Parameters
    ----------
    d : Distribution
        One prediction per row of `y`.
    y : structured array of shape (n,)
        The censored test outcomes.
    training : structured array, optional
        The outcomes from which the censoring distribution is estimated. By default, `y`.

    Returns
    -------
    float
        The score; lower is better.
    """
    return estimate_isbs(d, EvaluationData.from_y(d, y, training_y=training)).value
