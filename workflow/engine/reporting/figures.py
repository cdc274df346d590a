"""The styling that all figures share, and the calibration figure."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from workflow.engine.config.selection import get_task, is_in_calibration_figure
from workflow.engine.storage.results import Results

_COLOR_COUNT = 10  # in matplotlib's cycle
MAX_PANEL_COLUMN_COUNT = 3


def escape_math(text: str) -> str:
    """Keep matplotlib from parsing a user's text as mathematics."""
    return text.replace("$", r"\$")


def get_figure_title(results: Results, name: str) -> str:
    return escape_math(results.get_title(name))


def get_line_style(index: int) -> dict[str, Any]:
    return {"color": f"C{index}", "linestyle": "-" if index < _COLOR_COUNT else "--"}


def label_figure(
    figure: Figure, heading: str, x_label: str, y_label: str, legend_column_count: int = 3
) -> Figure:
    """Add the heading, the labels of the outer axes, and one legend for all panels."""
    handle_by_label: dict[Any, Any] = {}
    for ax in figure.axes:
        ax.spines[["top", "right"]].set_visible(False)
        handles, labels = ax.get_legend_handles_labels()
        handle_by_label |= dict(zip(labels, handles, strict=True))
        subplot: Any = ax.get_subplotspec()
        if subplot.is_last_row():
            ax.set_xlabel(x_label)
        if y_label and subplot.is_first_col():
            ax.set_ylabel(y_label)
    if heading:
        figure.suptitle(heading)
    if handle_by_label:
        location: Any = "outside lower center"
        figure.legend(
            handle_by_label.values(),
            handle_by_label,
            loc=location,
            ncols=legend_column_count,
            frameon=False,
        )
    return figure


def save_figure(figure: Figure, stem: Path) -> None:
    figure.savefig(f"{stem}.png", dpi=100)
    figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})


def draw_calibration(results: Results) -> Figure:
    datasets = [
        name
        for name in results.list_available_datasets()
        if is_in_calibration_figure(results.config, name)
    ]
    column_count = int(np.clip(len(datasets), 1, MAX_PANEL_COLUMN_COUNT))
    row_count = math.ceil(len(datasets) / column_count)
    figure = Figure((4 + 2 * column_count, 3 * row_count + 1.2), layout="constrained")
    for number, dataset in enumerate(datasets, 1):
        ax = figure.add_subplot(row_count, column_count, number)
        kind = "PIT" if get_task(results.config, dataset) == "regression" else "D-calibration"
        ax.set_title(f"{get_figure_title(results, dataset)}, {kind}", fontsize=10)
        for index, method in enumerate(results.list_methods(datasets)):
            if (histograms := results.get_curves(dataset, method, "calibration")) is not None:
                cumulative = np.r_[0, histograms.mean(0)[0].cumsum()]
                levels = np.linspace(0, 1, len(cumulative))
                label = escape_math(results.get_marked_title(method, datasets))
                ax.plot(levels, cumulative - levels, label=label, **get_line_style(index))
                ax.axhline(0, color="black", linewidth=0.5)
    return label_figure(
        figure,
        "Calibration on test folds: 0 is perfect",
        "Predicted level",
        "Observed proportion minus level",
        column_count + 1,
    )
