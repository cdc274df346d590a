"""The registry entries of the built-in metrics.

Results follow this order, and a task's first default metric is the `score` of `NNCDESurvival`.
"""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from nncde.data.outcome import SURVIVAL_TASKS
from nncde.distribution import Distribution
from nncde.metrics import antolini, brier, burk, calibration, likelihood, ranking, regression
from nncde.metrics.estimates import Estimate
from nncde.metrics.evaluation_data import EvaluationData
from nncde.metrics.registry import Direction, Metric, register_metric

_SURVIVAL = ("survival",)
_COMPETING = ("competing",)
_REGRESSION = ("regression",)
_RIGHT_CENSORED = ("survival", "competing")
_LIKELIHOOD_TASKS = ("time_varying", "competing_time_varying", "interval", "censored_regression")


def _register(
    name: str,
    title: str,
    direction: Direction,
    tasks: Collection[str],
    estimate: Callable[[Distribution, EvaluationData], Estimate],
    **properties: Any,
) -> None:
    """Register a metric whose `compute` is the unweighted value of `estimate`."""

    def compute(distribution: Distribution, y: Any, training_y: Any = None) -> float:
        data = EvaluationData.from_y(distribution, y, training_y=training_y)
        return estimate(distribution, data).value

    properties = {"default_tasks": (), "validation_tasks": ()} | properties
    register_metric(Metric(name, title, direction, tasks, compute, estimate=estimate, **properties))


def _register_survival_metrics() -> None:
    _register(
        "log_likelihood",
        "Log-likelihood",
        "higher",
        (*SURVIVAL_TASKS, "censored_regression"),
        likelihood.estimate_log_likelihood,
        default_tasks=_LIKELIHOOD_TASKS,
        validation_tasks=_LIKELIHOOD_TASKS,
        loss_tasks=_LIKELIHOOD_TASKS,
    )
    _register(
        "c_index",
        "C-index",
        "higher",
        _RIGHT_CENSORED,
        antolini.estimate_c_index,
        default_tasks=_SURVIVAL,
        is_bounded=True,
    )
    _register(
        "harrell_c",
        "Harrell's C",
        "higher",
        SURVIVAL_TASKS,
        ranking.estimate_harrell_c,
        validation_tasks=("survival", "interval"),
        is_bounded=True,
    )
    _register(
        "uno_c",
        "Uno's C",
        "higher",
        _RIGHT_CENSORED,
        ranking.estimate_uno_c,
        validation_tasks=_SURVIVAL,
        is_bounded=True,
        uses_training_outcome=True,
    )
    _register(
        "ibs",
        "IBS",
        "lower",
        _RIGHT_CENSORED,
        brier.estimate_ibs,
        default_tasks=_SURVIVAL,
        validation_tasks=_SURVIVAL,
        loss_tasks=_SURVIVAL,
        is_bounded=True,
    )
    _register(
        "ibll", "IBLL", "higher", _RIGHT_CENSORED, brier.estimate_ibll, default_tasks=_SURVIVAL
    )
    _register(
        "ibs_event95",
        "IBS to 95% of events",
        "lower",
        _RIGHT_CENSORED,
        brier.estimate_ibs_event95,
        is_bounded=True,
    )
    _register(
        "ibll_event95",
        "IBLL to 95% of events",
        "higher",
        _RIGHT_CENSORED,
        brier.estimate_ibll_event95,
    )
    _register(
        "isbs", "ISBS", "lower", _RIGHT_CENSORED, burk.estimate_isbs, uses_training_outcome=True
    )
    _register(
        "d_calibration",
        "D-calibration",
        "lower",
        _SURVIVAL,
        calibration.estimate_d_calibration,
        is_bounded=True,
    )
    _register(
        "incidence_c_index",
        "Incidence C-index",
        "higher",
        _COMPETING,
        ranking.estimate_incidence_c_index,
        default_tasks=_COMPETING,
        validation_tasks=_COMPETING,
        is_bounded=True,
        is_cause_specific=True,
    )
    _register(
        "incidence_ibs",
        "Incidence IBS",
        "lower",
        _COMPETING,
        brier.estimate_incidence_ibs,
        default_tasks=_COMPETING,
        validation_tasks=_COMPETING,
        loss_tasks=_COMPETING,
        is_bounded=True,
        is_cause_specific=True,
    )
    _register(
        "auc",
        "AUC",
        "higher",
        _RIGHT_CENSORED,
        ranking.estimate_auc,
        validation_tasks=_RIGHT_CENSORED,
        is_bounded=True,
        uses_training_outcome=True,
        is_cause_specific=True,
        is_time_specific=True,
    )
    _register(
        "brier",
        "Brier score",
        "lower",
        _RIGHT_CENSORED,
        brier.estimate_brier_score,
        validation_tasks=_RIGHT_CENSORED,
        is_bounded=True,
        is_cause_specific=True,
        is_time_specific=True,
    )


def _register_regression_metrics() -> None:
    _register(
        "mse",
        "Mean squared error",
        "lower",
        _REGRESSION,
        regression.estimate_mse,
        default_tasks=_REGRESSION,
    )
    _register(
        "median_se",
        "Median squared error",
        "lower",
        _REGRESSION,
        regression.estimate_median_squared_error,
        default_tasks=_REGRESSION,
    )
    _register("r2", "R²", "higher", _REGRESSION, regression.estimate_r2, default_tasks=_REGRESSION)
    _register(
        "crps",
        "CRPS",
        "lower",
        _REGRESSION,
        regression.estimate_crps,
        default_tasks=_REGRESSION,
        validation_tasks=_REGRESSION,
        loss_tasks=_REGRESSION,
    )
    _register(
        "rmse", "RMSE", "lower", _REGRESSION, regression.estimate_rmse, validation_tasks=_REGRESSION
    )
    _register("nll", "NLL", "lower", _REGRESSION, regression.estimate_nll)
    _register(
        "coverage_90",
        "90% coverage",
        0.9,
        _REGRESSION,
        partial(regression.estimate_coverage, level=0.9),
        default_tasks=_REGRESSION,
        validation_tasks=_REGRESSION,
        is_bounded=True,
    )
    _register(
        "coverage_95",
        "95% coverage",
        0.95,
        _REGRESSION,
        partial(regression.estimate_coverage, level=0.95),
        default_tasks=_REGRESSION,
        is_bounded=True,
    )
    _register(
        "width_90",
        "Width of the 90% interval",
        "lower",
        _REGRESSION,
        partial(regression.estimate_interval_width, level=0.9),
        validation_tasks=_REGRESSION,
    )


def register_builtin_metrics() -> None:
    """Fill the registry. `nncde.metrics` calls this once, on import."""
    _register_survival_metrics()
    _register_regression_metrics()
