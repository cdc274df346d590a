"""The figures of a validation."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from nncde.data.columns import normalize_label
from nncde.data.outcome import Cause, list_event_types
from nncde.data.response import Response
from nncde.data.survival import Survival
from nncde.metrics.brier import EventStatus
from nncde.metrics.calibration import compute_calibration_histogram
from nncde.metrics.conditional_censoring import ConditionalCensoring
from nncde.metrics.estimates import UndefinedScoreWarning
from nncde.metrics.nonparametric import estimate_aalen_johansen
from nncde.metrics.risks import condition_on_entry, predict_risk
from nncde.reports.held_out import MODEL_NAME, Fold
from nncde.reports.page import Section
from nncde.reports.risk_calibration import RiskCalibration
from nncde.reports.svg import render_svg, truncate_label

_MIN_BIN_COUNT = 3
_BIN_COUNT = 10
_EVENTS_PER_BIN = 20
_RISK_GROUP_COUNT = 4
_CURVE_POINT_COUNT = 80
_CURVE_END_QUANTILE = 0.95
_MAX_SCATTER_POINTS = 600
_AXIS_PADDING_FACTOR = 1.05
_REFERENCE_LINE_STYLE: Any = {"color": "grey", "linestyle": ":", "linewidth": 1}


def _prefix_cause(title: str, cause: Cause | None) -> str:
    return title if cause is None else f"{truncate_label(normalize_label(cause))}: {title}"


def _draw_calibration(ax: Axes, calibration: RiskCalibration) -> None:
    outcome = calibration.outcome
    is_case = outcome.get_event_mask(calibration.cause) & (outcome.rows.stop <= calibration.time)
    bin_count = np.clip(np.count_nonzero(is_case) // _EVENTS_PER_BIN, _MIN_BIN_COUNT, _BIN_COUNT)
    points = []
    for indices in calibration.group_by_risk(int(bin_count)):
        group = calibration.take(indices)
        with warnings.catch_warnings(action="ignore", category=UndefinedScoreWarning):
            estimate = group.sum_by_unit(group.estimate_observed_risk())
        mean_risk = np.average(group.predicted_risks, weights=group.weights)
        points.append([mean_risk, estimate.value, *estimate.limits.clip(0, 1)])
    predicted, observed, lower, upper = np.reshape(points, (-1, 4)).T
    axis_limit = min(_AXIS_PADDING_FACTOR * np.nanmax(points), 1) if points else 1
    ax.plot([0, axis_limit], [0, axis_limit], **_REFERENCE_LINE_STYLE)
    ax.vlines(predicted, lower, upper, linewidth=1)
    ax.plot(predicted, observed, "o", markersize=4)
    title = _prefix_cause(f"by time {calibration.time:g}", calibration.cause)
    ax.set(xlabel="Predicted risk", ylabel="Observed risk", title=title)


def _predict_risks_since_entry(
    folds: Sequence[Fold], durations: np.ndarray, cause: Cause | None
) -> np.ndarray:
    risks = []
    for fold in folds:
        outcome = fold.data.survival
        entry_times = outcome.rows.start
        times = entry_times[:, None] + durations if entry_times.any() else durations
        distribution = condition_on_entry(fold.predictions[MODEL_NAME], outcome)
        risks.append(predict_risk(distribution, times, cause))
    return np.concatenate(risks)


def _estimate_weighted_risks(
    outcome: Survival,
    weights: np.ndarray,
    times: np.ndarray,
    cause: Cause | None,
    censoring: ConditionalCensoring,
) -> np.ndarray:
    """Estimate the risk at the `times` to which all rows can be followed; NaN at later ones."""
    status = EventStatus(outcome, weights, times, cause, censoring=censoring)
    has_event, ipcw = status.compute_status(slice(None))
    is_identified = censoring.evaluate_left_limit(times).all(0) & ipcw.any(0)
    risks = np.full(len(times), np.nan)
    return np.divide((ipcw * has_event).sum(0), ipcw.sum(0), out=risks, where=is_identified)


def _draw_risk_groups(ax: Axes, folds: Sequence[Fold], calibration: RiskCalibration) -> None:
    episodes, cause = calibration.outcome.episodes, calibration.cause
    # The time axis is the time since entry.
    shifted = replace(episodes, start=np.zeros(len(episodes)), stop=episodes.stop - episodes.start)
    outcome = replace(calibration.outcome, episodes=shifted)
    times = np.linspace(0, np.quantile(shifted.stop, _CURVE_END_QUANTILE), _CURVE_POINT_COUNT)
    risks = _predict_risks_since_entry(folds, times, cause)
    for indices in calibration.group_by_risk(_RISK_GROUP_COUNT):
        group_outcome, weights = outcome.select_rows(indices), calibration.weights[indices]
        predicted = np.average(risks[indices], axis=0, weights=weights)
        if calibration.censoring is None:
            observed = estimate_aalen_johansen(group_outcome, weights, times, cause)
        else:
            censoring = calibration.censoring.take_rows(indices)
            observed = _estimate_weighted_risks(group_outcome, weights, times, cause, censoring)
        observed[times > group_outcome.rows.stop.max()] = np.nan
        if cause is None:
            predicted, observed = 1 - predicted, 1 - observed
        (line,) = ax.plot(times, predicted)
        ax.step(times, observed, "--", where="post", color=line.get_color(), linewidth=1)
    ax.set(
        xlabel="Time since entry" if episodes.start.any() else "Time",
        ylabel="Survival" if cause is None else "Cumulative incidence",
        title=_prefix_cause("four groups of predicted risk", cause),
    )


def _draw_pit_histogram(ax: Axes, folds: Sequence[Fold]) -> None:
    histograms = [
        compute_calibration_histogram(
            fold.predictions[MODEL_NAME], fold.data.outcome, _BIN_COUNT, fold.data.weights
        )
        for fold in folds
    ]
    fold_weights = [fold.data.weights.sum() for fold in folds]
    proportions, width = np.average(histograms, axis=0, weights=fold_weights), 1 / _BIN_COUNT
    ax.bar(np.arange(_BIN_COUNT) * width, proportions, width, align="edge", edgecolor="white")
    ax.axhline(width, color="black", linestyle=":", linewidth=1)
    ax.set(xlabel="Predicted CDF at the outcome", ylabel="Proportion of rows")


def _draw_responses(ax: Axes, folds: Sequence[Fold]) -> None:
    points = []
    for fold in folds:
        responses = fold.data.responses
        step = len(responses) * len(folds) // _MAX_SCATTER_POINTS + 1
        points.append(np.c_[fold.predictions[MODEL_NAME][::step].mean(), responses[::step]])
    predicted, observed = np.concatenate(points).T
    ax.plot(predicted, observed, ".", alpha=0.4, markersize=4)
    ax.axline((predicted[0], predicted[0]), slope=1, **_REFERENCE_LINE_STYLE)
    ax.set(xlabel="Predicted mean", ylabel="Response")


def _build_pit_section(folds: Sequence[Fold]) -> Section:
    figures = [render_svg(_draw_pit_histogram, folds)]
    if isinstance(folds[0].data.outcome, Response):
        figures.append(render_svg(_draw_responses, folds))
    note = (
        "The histogram shows where each outcome fell in its own predicted distribution (the "
        "PIT). Flat is calibrated. A U shape means too much confidence, and a hump too little."
    )
    return Section("Calibration", note, figures)


def build_sections(folds: Sequence[Fold], times: Sequence[float]) -> list[Section]:
    """Build the calibration figures at `times`, or the PIT histogram if there are none."""
    if not times:
        return [_build_pit_section(folds)]
    causes = folds[0].data.outcome.domain.causes
    calibration_figures, risk_group_figures = [], []
    for cause in list_event_types(causes):
        calibrations = [
            RiskCalibration.from_folds(folds, MODEL_NAME, time, cause) for time in times
        ]
        calibration_figures += [
            render_svg(_draw_calibration, calibration) for calibration in calibrations
        ]
        risk_group_figures.append(render_svg(_draw_risk_groups, folds, calibrations[-1]))
    estimator_name = "Aalen-Johansen" if causes else "Kaplan-Meier"
    if folds[0].data.censoring is not None:
        estimator_name = "censoring-weighted"
    return [
        Section(
            "Calibration",
            "Subjects are grouped by predicted risk. A calibrated model's points lie on the dotted "
            "line, within their 95% intervals.",
            calibration_figures,
        ),
        Section(
            "Curves by risk group",
            f"Solid lines are mean predictions, and dashed ones {estimator_name} estimates. "
            "Well-separated groups show that the model discriminates between subjects.",
            risk_group_figures,
        ),
    ]
