"""Each model's scores, and the differences between the models, with confidence intervals.

A score is computed within each fold, as in the benchmark, and the folds are averaged. Its variance
comes from each independent unit's influence on it, so no model is refitted for it.
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nncde.data.columns import format_column_name
from nncde.data.outcome import Cause, list_event_types
from nncde.metrics.estimates import Estimate, UndefinedScoreWarning, average_estimates
from nncde.metrics.evaluation import build_requests, format_title
from nncde.metrics.registry import Metric
from nncde.reports.held_out import COMPARATORS, MODEL_NAME, Fold
from nncde.reports.risk_calibration import RiskCalibration


@dataclass(frozen=True)
class Comparison:
    """One score of the model and of its comparators."""

    name: str
    title: str
    estimates: dict[str, Estimate]  # by model name; the influence is by independent unit
    is_bounded: bool = False


def _compare_within_folds(
    folds: Sequence[Fold], metrics: Sequence[Metric], times: Sequence[float], unit_count: int
) -> Iterator[Comparison]:
    fold_weights = np.array([fold.data.weights.sum() for fold in folds])
    causes = folds[0].data.outcome.domain.causes
    for request in build_requests(metrics, causes, times, by_cause=True):
        estimates = {}
        for model_name in MODEL_NAME, *COMPARATORS:
            fold_estimates = [
                request.estimate(fold.predictions[model_name], fold.data).sum_by_unit(
                    fold.units, unit_count, fold.get_frequencies()
                )
                for fold in folds
            ]
            estimates[model_name] = average_estimates(fold_estimates, fold_weights)
        yield Comparison(request.name, request.title, estimates, request.metric.is_bounded)


def _compare_calibration(
    folds: Sequence[Fold], time: float, cause: Cause | None, unit_count: int
) -> Iterator[Comparison]:
    ratios, slopes = {}, {}
    for model_name in MODEL_NAME, *COMPARATORS:
        calibration = RiskCalibration.from_folds(folds, model_name, time, cause)
        ratio = calibration.estimate_observed_over_expected()
        ratios[model_name] = calibration.sum_by_unit(ratio, unit_count)
        if model_name != "marginal":  # a model without covariates has no slope
            slopes[model_name] = calibration.sum_by_unit(calibration.estimate_slope(), unit_count)
    for name, title, estimates in (
        ("observed_over_expected", "Observed over expected", ratios),
        ("slope", "Calibration slope", slopes),
    ):
        yield Comparison(
            format_column_name(name, cause, time), format_title(title, cause, time), estimates
        )


def compare_models(
    folds: Sequence[Fold], metrics: Sequence[Metric], times: Sequence[float], unit_count: int
) -> list[Comparison]:
    """Score all models. A fold in which a score is undefined is omitted from its average."""
    with warnings.catch_warnings(action="ignore", category=UndefinedScoreWarning):
        comparisons = list(_compare_within_folds(folds, metrics, times, unit_count))
        for cause in list_event_types(folds[0].data.outcome.domain.causes):
            for time in times:
                comparisons += _compare_calibration(folds, time, cause, unit_count)
    return comparisons


def format_difference_name(metric_name: str, comparator: str) -> str:
    return f"{metric_name}_minus_{comparator}"


def build_score_table(comparisons: Sequence[Comparison]) -> pd.DataFrame:
    """Build `Validation.scores`: each model's scores, and then the differences."""
    rows = []
    for model_name in MODEL_NAME, *COMPARATORS:
        for comparison in comparisons:
            if (estimate := comparison.estimates.get(model_name)) is not None:
                limits = estimate.limits.clip(0, 1) if comparison.is_bounded else estimate.limits
                rows.append((model_name, comparison.name, estimate.value, *limits))
    for comparator in COMPARATORS:
        for comparison in comparisons:
            if (estimate := comparison.estimates.get(comparator)) is not None:
                difference = comparison.estimates[MODEL_NAME].subtract(estimate)
                name = format_difference_name(comparison.name, comparator)
                rows.append((MODEL_NAME, name, difference.value, *difference.limits))
    return pd.DataFrame(rows, columns=["model", "metric", "value", "lower", "upper"])
