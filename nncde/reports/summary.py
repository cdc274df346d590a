"""The scores of a validation as sentences and as a formatted table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from nncde.data.columns import format_column_name, normalize_label
from nncde.data.outcome import Cause, Outcome, list_event_types
from nncde.metrics.registry import Metric, get_loss_metric
from nncde.reports.held_out import COMPARATORS, MODEL_NAME
from nncde.reports.page import Section, format_estimate, format_number
from nncde.reports.scores import format_difference_name

_RANDOM_CONCORDANCE = 0.5
_LEAK_CONCORDANCE = 0.95  # a higher concordance is rare without leakage
_NOMINAL_COVERAGE = 0.9
_COVERAGE_TOLERANCE = 0.02
_CONCORDANCE_LABELS = {"harrell_c": "Harrell's C", "incidence_c_index": "the causes' mean C"}
_TABLE_NOTE = (
    "In brackets are 95% confidence intervals. Higher is better for a concordance (C), the AUC and "
    "the log-likelihood; lower for the Brier score, IBS, CRPS and RMSE. Observed over expected and "
    "the slope should be 1, and the coverage 0.9."
)


class _Score(NamedTuple):
    value: float
    lower: float
    upper: float

    def __str__(self) -> str:
        return format_estimate(*self)


type _ScoreIndex = dict[tuple[str, str], _Score]  # by model name and metric name


def _index_scores(table: pd.DataFrame) -> _ScoreIndex:
    return {(model, metric): _Score(*values) for model, metric, *values in table.to_numpy()}


def _describe_comparison(scores: _ScoreIndex, metric: Metric, comparator: str) -> str:
    difference = scores[MODEL_NAME, format_difference_name(metric.name, comparator)]
    loss_limits = [metric.convert_to_loss(limit) for limit in (difference.lower, difference.upper)]
    is_better, is_worse = max(loss_limits) < 0, min(loss_limits) > 0
    model_value = format_number(scores[MODEL_NAME, metric.name].value)
    comparator_value = format_number(scores[comparator, metric.name].value)
    if comparator == "marginal":
        relation = "is better than" if is_better else "is not clearly better than"
        conclusion = f"The model {relation} one without covariates"
    elif model_value == comparator_value:
        conclusion = "It is practically as good as a linear model"
    elif is_better or is_worse:
        conclusion = f"It is {'better' if is_better else 'worse'} than a linear model"
    else:
        conclusion = "It does not clearly differ from a linear model"
    title = metric.title if metric.title.isupper() else metric.title[0].lower() + metric.title[1:]
    return (
        f"{conclusion}: its {title} is {model_value} against {comparator_value}, a difference of "
        f"{difference}."
    )


def _describe_concordance(score: _Score, title: str) -> str:
    if not score.lower > _RANDOM_CONCORDANCE:
        return f"Its ranking of subjects is not clearly better than chance: {title} is {score}."
    sentence = f"It orders {score.value:.0%} of pairs of subjects correctly: {title} is {score}."
    if score.lower > _LEAK_CONCORDANCE:
        sentence += " That is rare: check for leaks."
    return sentence


def _describe_calibration(ratio: _Score, time: float, cause: Cause | None) -> str:
    subject = "risks" if cause is None else f"risks of {normalize_label(cause)!r}"
    if ratio.lower > 1:
        conclusion = "too low"
    elif ratio.upper < 1:
        conclusion = "too high"
    else:
        conclusion = "right"
    return (
        f"Its {subject} by time {time:g} are {conclusion} on average: observed/expected is {ratio}."
    )


def _describe_coverage(coverage: _Score) -> str:
    if (
        coverage.lower - _COVERAGE_TOLERANCE
        <= _NOMINAL_COVERAGE
        <= coverage.upper + _COVERAGE_TOLERANCE
    ):
        conclusion = "right"
    elif coverage.value < _NOMINAL_COVERAGE:
        conclusion = "too narrow"
    else:
        conclusion = "too wide"
    return f"Its 90% intervals are {conclusion}: they hold {coverage.value:.1%} of the responses."


def format_summary(
    table: pd.DataFrame,
    outcome: Outcome,
    times: Sequence[float],
    landmark: float | None,
    leaks: dict[str, str],
    follow_up_notes: Sequence[str],
) -> list[str]:
    """Describe the leaks, the loss against each comparator, discrimination and calibration."""
    scores, loss_metric = _index_scores(table), get_loss_metric(outcome.task)
    lines = [f"{name!r} looks like a leak. {reason}" for name, reason in leaks.items()]
    if leaks:
        lines.append("Unless that is known when a prediction is made, these scores are too good.")
    for comparator in reversed(COMPARATORS):
        lines.append(_describe_comparison(scores, loss_metric, comparator))
    if landmark is not None:
        lines.append(f"The other scores are for predictions made at time {landmark:g}.")
    for name, title in _CONCORDANCE_LABELS.items():
        if (MODEL_NAME, name) in scores:
            lines.append(_describe_concordance(scores[MODEL_NAME, name], title))
    lines += follow_up_notes
    if times:
        for cause in list_event_types(outcome.domain.causes):
            ratio = scores[
                MODEL_NAME, format_column_name("observed_over_expected", cause, times[-1])
            ]
            if ratio.value > 0:
                lines.append(_describe_calibration(ratio, times[-1], cause))
    if (MODEL_NAME, "coverage_90") in scores:
        lines.append(_describe_coverage(scores[MODEL_NAME, "coverage_90"]))
    return lines


def build_score_section(table: pd.DataFrame, title_by_name: dict[str, str]) -> Section:
    scores, rows = _index_scores(table), []
    for name, title in title_by_name.items():
        if np.isfinite(scores[MODEL_NAME, name].value):
            keys = [(model_name, name) for model_name in (MODEL_NAME, *COMPARATORS)]
            keys += [
                (MODEL_NAME, format_difference_name(name, comparator)) for comparator in COMPARATORS
            ]
            rows.append([title, *(str(scores.get(key, "")) for key in keys)])
    headers = ["Score", "Model", "Linear", "No covariates", "Model − linear", "Model − none"]
    return Section("Scores", _TABLE_NOTE, table=pd.DataFrame(rows, columns=headers))
