"""The evaluation layer, through which estimators, reports, commands and studies compute scores."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nncde.data.columns import convert_to_floats, format_column_name, normalize_label
from nncde.data.outcome import Cause, Outcome, list_event_types
from nncde.distribution import Distribution
from nncde.metrics.estimates import Estimate, warn_undefined
from nncde.metrics.evaluation_data import EvaluationData
from nncde.metrics.registry import METRICS, Metric, get_metric, list_default_metrics


def format_title(title: str, cause: Cause | None, time: float | None) -> str:
    """Append the time and the cause, if any, to a metric's title."""
    if time is not None:
        title += f" at {time:g}"
    if cause is not None:
        title += f", {normalize_label(cause)}"
    return title


@dataclass(frozen=True)
class ScoreRequest:
    """One result to compute: a metric, optionally for one cause and at one time."""

    metric: Metric
    cause: Cause | None = None
    time: float | None = None

    @property
    def name(self) -> str:
        """The key of the result, such as ``auc_relapse_365``."""
        return format_column_name(self.metric.name, self.cause, self.time)

    @property
    def title(self) -> str:
        return format_title(self.metric.title, self.cause, self.time)

    def estimate(self, distribution: Distribution, data: EvaluationData) -> Estimate:
        """Compute the score and, if the metric provides it, each row's influence."""
        metric = self.metric
        if metric.estimate is not None:
            return metric.estimate(distribution, replace(data, cause=self.cause, time=self.time))
        if not data.has_equal_weights:
            value = warn_undefined(
                f"The metric {metric.name!r} has no estimate function, so it cannot apply weights."
            )
        elif metric.uses_training_outcome:
            training_y = None if data.training_outcome is None else data.training_outcome.y
            value = metric.compute(distribution, data.outcome.y, training_y)
        else:
            value = metric.compute(distribution, data.outcome.y)
        return Estimate.from_value(value, len(distribution))


def select_metrics(
    outcome: Outcome, list_metrics: Callable[[str], list[Metric]] = list_default_metrics
) -> list[Metric]:
    """List, without duplicates, the metrics that `list_metrics` gives for the outcome's tasks."""
    metrics = {
        metric.name: metric for task in outcome.scoring_tasks for metric in list_metrics(task)
    }
    return list(metrics.values())


def is_applicable(metric: Metric, outcome: Outcome) -> bool:
    return any(task in metric.tasks for task in outcome.scoring_tasks)


def build_requests(
    metrics: Sequence[Metric], causes: Sequence[Cause], times: Sequence[float], by_cause: bool
) -> list[ScoreRequest]:
    """Expand metrics over `times` and `causes`. A score at a time is always cause-specific."""
    timed_metrics = [metric for metric in metrics if times and metric.is_time_specific]
    requests = []
    for metric in metrics:
        if metric not in timed_metrics:
            requests.append(ScoreRequest(metric))
            if by_cause and metric.is_cause_specific:
                requests += [ScoreRequest(metric, cause) for cause in causes]
    for metric in timed_metrics:
        for cause in list_event_types(causes if metric.is_cause_specific else ()):
            requests += [ScoreRequest(metric, cause, time) for time in times]
    return requests


def _resolve_metrics(
    outcome: Outcome, names: Iterable[str] | None, has_times: bool
) -> list[Metric]:
    if names is None:
        metrics = select_metrics(outcome)
        if has_times:
            metrics += [
                metric
                for metric in METRICS.values()
                if metric.is_time_specific
                and is_applicable(metric, outcome)
                and metric not in metrics
            ]
    else:
        metrics = [get_metric(name) for name in names]
    for metric in metrics:
        if not is_applicable(metric, outcome):
            raise ValueError(
                f"The metric {metric.name!r} supports the tasks {list(metric.tasks)}, but y has "
                f"the task {outcome.task!r}."
            )
    if has_times and not any(metric.is_time_specific for metric in metrics):
        raise ValueError(
            "times requires exact or right-censored times, and a metric such as 'auc' or 'brier'."
        )
    return metrics


def evaluate(
    distribution: Distribution,
    outcome: Any,
    weights: ArrayLike | None = None,
    times: ArrayLike | None = None,
    *,
    names: Iterable[str] | None = None,
    training_outcome: Any = None,
    by_cause: bool = False,
) -> dict[str, float]:
    """Score predictions for an outcome of any kind.

    Parameters
    ----------
    distribution : Distribution
        One prediction per row of `outcome`.
    outcome : array-like of shape (n,) or Outcome
        The test `y`.
    weights : array-like of shape (n,), optional
        Non-negative row weights. Rows of weight 0 are dropped. Default evaluation times and
        integration limits are unweighted quantiles of the remaining rows.
    times : float or array-like, optional
        The times for the time-specific metrics, with keys such as ``auc_365`` and
        ``brier_relapse_365``. These metrics are then added to the defaults.
    names : list of str, optional
        The metrics to compute. By default, the default metrics of the outcome's task.
    training_outcome : array-like or Outcome, optional
        The training `y`, for the metrics that estimate the censoring distribution from it.
    by_cause : bool, default False
        Whether to add each cause's score, with keys such as ``incidence_ibs_relapse``.

    Returns
    -------
    dict of str to float
        The scores by name. An undefined score is NaN, with an `UndefinedScoreWarning`.

    Examples
    --------
    >>> evaluate(Distribution.from_samples([[0, 2], [1, 5]]), [1, 1], [3, 1], names=["mse"])
    {'mse': 1.0}
    """
    data = EvaluationData.from_y(distribution, outcome, weights, training_y=training_outcome)
    if not data.weights.all():
        indices = np.flatnonzero(data.weights)
        distribution = distribution[indices]
        data = replace(
            data, outcome=data.outcome.select_rows(indices), weights=data.weights[indices]
        )
    time_list = [] if times is None else np.unique(convert_to_floats(times)).tolist()
    metrics = _resolve_metrics(data.outcome, names, has_times=bool(time_list))
    requests = build_requests(metrics, data.outcome.domain.causes, time_list, by_cause)
    return {request.name: request.estimate(distribution, data).value for request in requests}


def scores(
    d: Distribution, y: Any, names: Iterable[str] | None = None, training: Any = None
) -> dict[str, float]:
    """Compute the default metrics of an outcome of any kind, as `evaluate` does without weights.

    Parameters
    ----------
    d : Distribution
        One prediction per row of `y`.
    y : array-like of shape (n,)
        The test outcomes.
    names : list of str, optional
        The metrics to compute instead of the defaults.
    training : structured array, optional
        The outcomes from which the censoring distribution is estimated. By default, `y`.

    Returns
    -------
    dict of str to float
        The scores by name.
    """
    return evaluate(d, y, names=names, training_outcome=training)


def survival_scores(d: Distribution, y: np.ndarray) -> dict[str, float]:
    """Compute the three scores of the paper's Table 4.

    Parameters
    ----------
    d : Distribution
        One prediction per row of `y`.
    y : structured array of shape (n,)
        The censored test outcomes.

    Returns
    -------
    dict of str to float
        ``c_index``, ``ibs`` and ``ibll``.
    """
    return evaluate(d, y, names=["c_index", "ibs", "ibll"])


def regression_scores(d: Distribution, y: Any) -> dict[str, float]:
    """Compute the scores of the paper's Tables 3 and 5, and the CRPS.

    Parameters
    ----------
    d : Distribution
        One prediction per row of `y`.
    y : array-like of shape (n,)
        The test responses.

    Returns
    -------
    dict of str to float
        ``mse``, ``median_se``, ``r2``, ``crps``, ``coverage_90`` and ``coverage_95``.
    """
    return evaluate(d, y)
