"""The metric registry: the only definition of each metric's name, title and properties."""

from collections.abc import Callable, Collection
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import TYPE_CHECKING, Literal

from nncde.data.outcome import TASKS

if TYPE_CHECKING:
    from nncde.distribution import Distribution
    from nncde.metrics.estimates import Estimate
    from nncde.metrics.evaluation_data import EvaluationData

type Direction = Literal["lower", "higher"] | float


def convert_to_loss(value: float, direction: Direction) -> float:
    """Transform a score with the given `direction` so that lower is better."""
    if direction == "lower":
        return value
    if direction == "higher":
        return -value
    return abs(value - direction)


@dataclass(frozen=True)
class Metric:
    """A scalar score of predicted distributions.

    Parameters
    ----------
    name : str
        The key in results.
    title : str
        The label in tables and figures.
    direction : {"lower", "higher"} or float
        Which values are better, or the ideal value.
    tasks : collection of str
        The tasks for which the metric is defined, from "survival", "time_varying", "competing",
        "competing_time_varying", "interval", "regression" and "censored_regression".
    compute : callable
        ``compute(distribution, y)`` returns the score as a float.
    estimate : callable, optional
        ``estimate(distribution, data)`` returns the weighted score and each row's influence on it.
        Without it, the metric has no confidence limits, and is NaN under unequal weights.
    default_tasks : collection of str, optional
        The tasks for which `evaluate` computes the metric by default. None means `tasks`.
    validation_tasks : collection of str, optional
        The tasks for which `nncde.validate` reports the metric. None means `tasks`.
    loss_tasks : collection of str
        The tasks for which this is the proper score that compares candidate models.
    is_bounded : bool
        Whether the score lies in [0, 1], whatever the unit of the outcome.
    uses_training_outcome : bool
        Whether `compute` takes the training `y`, or None, as its third argument.
    is_cause_specific : bool
        Whether `estimate` reads ``data.cause``.
    is_time_specific : bool
        Whether `estimate` reads ``data.time``.
    """

    name: str
    title: str
    direction: Direction
    tasks: Collection[str]
    compute: Callable[..., float]
    _: KW_ONLY
    estimate: Callable[[Distribution, EvaluationData], Estimate] | None = None
    default_tasks: Collection[str] | None = None
    validation_tasks: Collection[str] | None = None
    loss_tasks: Collection[str] = ()
    is_bounded: bool = False
    uses_training_outcome: bool = False
    is_cause_specific: bool = False
    is_time_specific: bool = False

    def __post_init__(self) -> None:
        if self.direction not in ("lower", "higher") and not isinstance(self.direction, Real):
            raise ValueError(
                f"direction must be 'lower', 'higher' or a number, got {self.direction!r}."
            )
        if not set(self.tasks) <= set(TASKS):
            raise ValueError(f"tasks must be a list of names from {TASKS}, got {self.tasks!r}.")
        if self.estimate is None and (self.is_cause_specific or self.is_time_specific):
            raise ValueError("is_cause_specific and is_time_specific require estimate.")

    def convert_to_loss(self, value: float) -> float:
        """Transform a score so that lower is better.

        Parameters
        ----------
        value : float
            A value of this metric.

        Returns
        -------
        float
            `value`, its negative, or its distance from the ideal value.
        """
        return convert_to_loss(value, self.direction)


METRICS: dict[str, Metric] = {}


def register_metric(metric: Metric) -> None:
    """Add a metric to `evaluate`, `nncde.validate` and the commands of this process.

    Parameters
    ----------
    metric : Metric
        Its name must differ from those of the registered metrics.
    """
    if METRICS.setdefault(metric.name, metric) != metric:
        raise ValueError(f"Another metric named {metric.name!r} is already registered.")


def get_metric(name: str) -> Metric:
    """Return the registered metric with this `name`."""
    if name not in METRICS:
        raise ValueError(f"Unknown metric {name!r}. The metrics are {', '.join(METRICS)}.")
    return METRICS[name]


def list_default_metrics(task: str) -> list[Metric]:
    """List the default metrics of `task`, in order of registration."""
    return [
        metric
        for metric in METRICS.values()
        if task in (metric.tasks if metric.default_tasks is None else metric.default_tasks)
    ]


def list_validation_metrics(task: str) -> list[Metric]:
    """List the metrics that `nncde.validate` reports for `task`, in order of registration."""
    return [
        metric
        for metric in METRICS.values()
        if task in (metric.tasks if metric.validation_tasks is None else metric.validation_tasks)
    ]


def get_loss_metric(task: str) -> Metric:
    """Return the proper score that compares candidate models for `task`."""
    for metric in METRICS.values():
        if task in metric.loss_tasks:
            return metric
    raise ValueError(f"task must be one of {TASKS}, got {task!r}.")
