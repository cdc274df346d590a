"""Plots of predictions and of training. Each draws on `ax`, or on a new figure."""

from os import PathLike
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from nncde import metrics
from nncde.curves.drawing import (
    GRID_POINT_COUNT,
    add_legend,
    cdfs,
    plot_incidences,
    prepare_axes,
    survival_curves,
)
from nncde.data.arrays import parse_outcome, parse_survival_outcome
from nncde.data.outcome import list_event_types
from nncde.data.survival import Survival
from nncde.distribution import Distribution
from nncde.metrics.calibration import count_events
from nncde.persistence.files import write_atomically

__all__ = ["calibration", "cdfs", "history", "plot_incidences", "save_plot", "survival_curves"]

_DOTS_PER_INCH = 130


def _plot_incidence_calibration(distribution: Distribution, y: np.ndarray, ax: Axes | None) -> Axes:
    ax = prepare_axes(ax, xlabel="Time", ylabel="Mean incidence (dashed: Aalen-Johansen)")
    times, lines = np.linspace(0, distribution.horizon, GRID_POINT_COUNT), []
    incidences_by_cause = metrics.incidence_calibration(distribution, y, times)
    for predicted, observed in incidences_by_cause.values():
        lines += ax.plot(times, predicted)
        ax.plot(times, observed, "--", color=lines[-1].get_color(), drawstyle="steps-post")
    add_legend(ax, lines, incidences_by_cause, len(lines))
    return ax


def _plot_event_counts(distribution: Distribution, outcome: Survival, ax: Axes | None) -> Axes:
    ax = prepare_axes(ax, xlabel="Time", ylabel="Expected events (dashed: observed)")
    end_time = min(outcome.rows.stop.max(), distribution.horizon)
    times, lines = np.linspace(0, end_time, GRID_POINT_COUNT), []
    for cause in list_event_types(distribution.causes):
        expected, observed = count_events(distribution, outcome, times, cause)
        lines += ax.plot(times, expected)
        ax.plot(times, observed, "--", color=lines[-1].get_color(), drawstyle="steps-post")
    if distribution.causes:
        add_legend(ax, lines, distribution.causes, len(lines))
    return ax


def calibration(d: Distribution, y: np.ndarray, bins: int = 10, ax: Axes | None = None) -> Axes:
    """Plot the D-calibration histogram of censored times, or the PIT histogram of a response.

    A calibrated model has a uniform histogram. For competing risks, the plot compares each
    cause's mean predicted incidence with the Aalen-Johansen estimate. For several start/stop rows
    per subject, with one prediction per row, it compares the expected and observed event counts.

    Parameters
    ----------
    d : Distribution
        The predictions.
    y : ndarray
        The observed outcomes.
    bins : int, default=10
        The number of histogram bins.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes.
    """
    if not parse_outcome(y, d.domain.is_time).episodes.is_one_per_subject:
        return _plot_event_counts(d, parse_survival_outcome(y), ax)
    if d.causes:
        return _plot_incidence_calibration(d, y, ax)
    proportions = metrics.compute_calibration_histogram(d, y, bins)
    ax = prepare_axes(ax, xlabel="Predicted CDF at the outcome", ylabel="Proportion of subjects")
    ax.bar(np.arange(bins) / bins, proportions, 1 / bins, align="edge", edgecolor="white")
    ax.axhline(1 / bins, color="black", linestyle="--", linewidth=1)
    return ax


def history(model: Any, ax: Axes | None = None) -> Axes:
    """Plot each learner's validation loss by epoch, with a marker at its minimum.

    Parameters
    ----------
    model : estimator
        A fitted NNCDE estimator.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes.
    """
    ax = prepare_axes(ax, xlabel="Epoch", ylabel="Validation loss")
    for losses in model.history_:
        epochs, best_index = np.arange(len(losses)) + 1, int(np.nanargmin(losses))
        ax.plot(epochs, losses, "o-", markevery=[best_index], label=losses.name)
    ax.legend(frameon=False)
    return ax


def save_plot(ax: Axes, path: str | PathLike[str]) -> None:
    """Write the figure of `ax` to a file, and close the figure.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes of the plot.
    path : str or path-like
        The output file. Its extension selects the format, which is PNG if there is none.
    """
    figure: Any = ax.figure
    with write_atomically(path) as temporary_path:
        file_format = temporary_path.suffix.removeprefix(".") or "png"
        figure.savefig(temporary_path, dpi=_DOTS_PER_INCH, format=file_format)
    plt.close(figure)
