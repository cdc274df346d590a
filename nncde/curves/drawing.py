"""Matplotlib plots of a distribution's curves.

`Distribution.plot` calls this module, so it depends on a protocol and not on that class.
"""

from collections.abc import Iterable
from typing import Any, Protocol, Self

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from nncde.data.outcome import Cause, Domain

MAX_CURVE_COUNT = 8
GRID_POINT_COUNT = 200
_FIGURE_SIZE = 7, 4.5
_MARGIN_FRACTION = 0.03
_TIME_AXIS_QUANTILE = 0.9  # sets the time axis if the horizon is infinite
_RESPONSE_AXIS_TAIL = 0.002  # the probability omitted on each side of the response axis
_INTERVAL_BAR_TOP, _INTERVAL_BAR_SPACING = -0.04, 0.03


class PlottableDistribution(Protocol):
    """The subset of `nncde.Distribution` that the plots read."""

    @property
    def domain(self) -> Domain: ...
    @property
    def has_band(self) -> bool: ...
    def __len__(self) -> int: ...
    def __getitem__(self, index: Any) -> Self: ...
    def survival(self, times: ArrayLike) -> np.ndarray: ...
    def cdf(self, times: ArrayLike) -> np.ndarray: ...
    def incidence(self, times: ArrayLike, cause: Cause) -> np.ndarray: ...
    def quantile(self, level: ArrayLike) -> np.ndarray: ...
    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]: ...
    def band(self, times: ArrayLike, level: float) -> tuple[np.ndarray, np.ndarray]: ...


def prepare_axes(ax: Axes | None, **properties: Any) -> Axes:
    """Set `properties` on `ax`, or on the axes of a new figure if `ax` is None."""
    ax = ax or plt.subplots(figsize=_FIGURE_SIZE, layout="constrained")[1]
    ax.set(**properties)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def add_legend(
    ax: Axes, handles: list[Any], labels: Iterable[Any] | None, total_count: int
) -> None:
    """Label `handles`, and state in the title if they are fewer than `total_count`."""
    names = [str(name) for name in (range(len(handles)) if labels is None else labels)]
    title = f"first {len(handles)} of {total_count:,}" if total_count > len(handles) else None
    # Matplotlib hides labels that start with _ and parses $, so the texts are set afterwards.
    legend = ax.legend(handles, ["-"] * len(handles), title=title, frameon=False)
    for text, name in zip(legend.get_texts(), names, strict=False):
        text.set(text=name, parse_math=False)


def _make_time_grid(distribution: PlottableDistribution) -> np.ndarray:
    stop = distribution.domain.horizon
    if np.isinf(stop):
        stop = float(np.median(distribution.quantile(_TIME_AXIS_QUANTILE)))
    return np.linspace(max(distribution.domain.earliest_entry, 0), stop, GRID_POINT_COUNT)


def _make_response_grid(distribution: PlottableDistribution) -> np.ndarray:
    low = distribution.quantile(_RESPONSE_AXIS_TAIL).min()
    high = distribution.quantile(1 - _RESPONSE_AXIS_TAIL).max()
    margin = _MARGIN_FRACTION * ((high - low) or 1)
    grid = np.linspace(low - margin, high + margin, GRID_POINT_COUNT)
    support = distribution.domain.support
    if not support.has_point_masses:
        return grid
    # A grid point on each side of a discontinuity draws it as a vertical line.
    jumps = np.r_[low, high, support.jump_locations, np.round(grid) if support.is_integer else []]
    return np.unique(np.r_[grid, jumps, np.nextafter(jumps, -np.inf)])


def plot_incidences(
    d: PlottableDistribution,
    times: ArrayLike | None = None,
    labels: Iterable[Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the stacked cumulative incidences of the first subject.

    Parameters
    ----------
    d : Distribution
        Predictions with competing causes.
    times : array-like of shape (T,), optional
        The evaluation times. By default, a uniform grid up to the horizon.
    labels : iterable, optional
        The subjects' names. The first is the title.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes. The area above the stack is the event-free survival.
    """
    first_subject, causes = d[:1], d.domain.causes
    times = _make_time_grid(first_subject) if times is None else np.asarray(times)
    ax = prepare_axes(ax, xlabel="Time", ylabel="Cumulative incidence", ylim=(0, 1))
    incidences = [first_subject.incidence(times, cause)[0] for cause in causes]
    add_legend(ax, ax.stackplot(times, incidences, alpha=0.8), causes, len(causes))
    if labels is not None:
        ax.set_title(str(next(iter(labels))), parse_math=False)
    return ax


def survival_curves(
    d: PlottableDistribution,
    times: ArrayLike | None = None,
    labels: Iterable[Any] | None = None,
    level: float | None = 0.9,
    ax: Axes | None = None,
) -> Axes:
    """Plot the first eight survival curves, with confidence bands if `d` has them.

    Parameters
    ----------
    d : Distribution
        The predictions.
    times : array-like of shape (T,), optional
        The evaluation times. By default, a uniform grid up to the horizon.
    labels : iterable, optional
        The legend label of each curve. By default, the row indices.
    level : float or None, default=0.9
        The confidence level of the bands. None omits them.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes.
    """
    subset = d[:MAX_CURVE_COUNT]
    if times is None:
        times = _make_time_grid(subset)
    ax = prepare_axes(ax, xlabel="Time", ylabel="Survival probability", ylim=(0, 1.02))
    lines = ax.plot(times, subset.survival(times).T)
    if level and d.has_band:
        for line, lower, upper in zip(lines, *subset.band(times, level), strict=True):
            ax.fill_between(times, lower, upper, color=line.get_color(), alpha=0.15, linewidth=0)
    add_legend(ax, lines, labels, len(d))
    return ax


def cdfs(
    d: PlottableDistribution,
    times: ArrayLike | None = None,
    labels: Iterable[Any] | None = None,
    level: float | None = 0.9,
    ax: Axes | None = None,
) -> Axes:
    """Plot the first eight CDFs, with a bar for each prediction interval and median.

    Parameters
    ----------
    d : Distribution
        The predictions.
    times : array-like of shape (T,), optional
        The response values to evaluate. By default, a grid that spans the distributions.
    labels : iterable, optional
        The legend label of each curve. By default, the row indices.
    level : float or None, default=0.9
        The coverage of the prediction intervals. None omits them.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes.
    """
    subset = d[:MAX_CURVE_COUNT]
    if times is None:
        times = _make_response_grid(subset)
    ax = prepare_axes(
        ax, xlabel="Response", ylabel="Cumulative probability", yticks=np.linspace(0, 1, 6)
    )
    lines = ax.plot(times, subset.cdf(times).T)
    if level:
        lower, upper = subset.interval(level)
        bars = np.column_stack([lower, subset.quantile(0.5), upper])
        for i, (line, bar) in enumerate(zip(lines, bars, strict=True)):
            heights = np.full(len(bar), _INTERVAL_BAR_TOP - _INTERVAL_BAR_SPACING * i)
            ax.plot(bar, heights, "o-", color=line.get_color(), markevery=[1], markersize=4)
    add_legend(ax, lines, labels, len(d))
    return ax
