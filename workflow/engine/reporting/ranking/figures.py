"""A critical-difference diagram, and mean rank against fitting time."""

from collections.abc import Callable
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from workflow.engine.reporting.ranking.ranking import Ranking
from workflow.engine.reporting.statistics import SIGNIFICANCE_LEVEL, compute_critical_difference

DrawFunction = Callable[[Axes, Ranking], None]
_MARKERS = "osD^v"
_WIDTH, _ROW_HEIGHT, _MARGIN_HEIGHT, _TIME_HEIGHT = 7.0, 0.24, 1.3, 3.0  # inches
_BAR_SPACING = 1 / 60  # as a fraction of the rank axis
_MAX_TICK_COUNT = 14
_TIME_MARGIN_FACTOR = 4


def find_cliques(ranks: np.ndarray, critical_difference: float) -> list[tuple[int, int]]:
    """Return the first and last index of each maximal range of indistinguishable `ranks`."""
    last_indices = np.searchsorted(ranks, ranks + critical_difference, "right") - 1
    is_maximal = (np.diff(last_indices, prepend=-1) > 0) & (last_indices > np.arange(len(ranks)))
    return [(int(first), int(last_indices[first])) for first in np.flatnonzero(is_maximal)]


def draw_critical_differences(ax: Axes, ranking: Ranking) -> None:
    methods, ranks = ranking.ranks.index, ranking.ranks.to_numpy()
    difference, positions = compute_critical_difference(ranking.losses), np.arange(len(ranks))
    colors = ["C0" if method in ranking.run_scores else "0.55" for method in methods]
    ax.hlines(positions, 1, ranks, colors, linewidth=0.6)
    ax.scatter(ranks, positions, color=colors, zorder=3, clip_on=False)
    for number, (first, last) in enumerate(find_cliques(ranks, difference), start=1):
        x = len(ranks) * (1 + number * _BAR_SPACING)
        ax.plot([x, x], [first, last], color="black", linewidth=2)
    ax.axvline(ranks[0] + difference, color="black", linestyle=":", linewidth=1)
    ax.set_yticks(positions, map(ranking.get_marked_title, methods), parse_math=False)
    ax.set_xticks(np.arange(1, len(ranks) + 1, 1 + len(ranks) // _MAX_TICK_COUNT))
    ax.set_xlim(left=1)
    ax.set_ylim(len(ranks) - 0.5, -0.5)
    ax.set_title(ranking.heading, parse_math=False, fontsize=10)
    ax.set_xlabel(
        f"Mean rank. Bars join methods within the critical difference, {difference:.2f}\n"
        f"(Nemenyi, at {SIGNIFICANCE_LEVEL:g}). The dotted line lies that far behind the best."
    )


def draw_rank_against_time(ax: Axes, ranking: Ranking) -> None:
    methods = ranking.ranks.index.intersection(ranking.run_scores.columns)
    seconds = ranking.seconds[methods]
    handles = [
        ax.plot(seconds[method], ranking.ranks[method], marker)[0]
        for method, marker in zip(methods, cycle(_MARKERS), strict=False)
    ]
    labels = map(ranking.get_marked_title, methods)
    legend = ax.legend(handles, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    ax.set(xscale="log", xlabel="Seconds to fit one split", ylabel="Mean rank")
    ax.set_xlim(seconds.min() / _TIME_MARGIN_FACTOR, seconds.max() * _TIME_MARGIN_FACTOR)
    ax.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
    ax.invert_yaxis()
    ax.set_title(ranking.heading, parse_math=False, fontsize=10)


def list_drawings(ranking: Ranking) -> list[tuple[str, DrawFunction, tuple[float, float]]]:
    """List the name, drawing function and size of each figure."""
    height = _MARGIN_HEIGHT + _ROW_HEIGHT * len(ranking.ranks)
    ranks = f"ranks_{ranking.name}", draw_critical_differences, (_WIDTH, height)
    if ranking.ranks.index.intersection(ranking.run_scores.columns).empty:
        return [ranks]  # only quoted methods are ranked, and they have no times
    return [ranks, (f"time_{ranking.name}", draw_rank_against_time, (_WIDTH, _TIME_HEIGHT))]


def draw_ranking_figures(rankings: list[Ranking]) -> dict[str, Figure]:
    figures = {}
    for ranking in rankings:
        for name, draw, size in list_drawings(ranking):
            figures[name] = Figure(size, layout="constrained")
            ax = figures[name].subplots()
            ax.spines[["top", "right"]].set_visible(False)
            draw(ax, ranking)
    return figures
