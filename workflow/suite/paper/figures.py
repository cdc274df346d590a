"""Figures 2 to 6, drawn from the stored curves."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from workflow.engine.reporting.figures import get_figure_title, label_figure
from workflow.engine.storage.results import Results
from workflow.suite.simulations.against_truth import tabulate_true_curves
from workflow.suite.simulations.base import TrueCurves
from workflow.suite.simulations.catalogue import FIGURE_SCENARIOS, Replications

_TITLES = {
    2: "Survival curves where the Cox model holds",
    3: "Survival curves where the Cox model is wrong",
    4: "Distribution functions in Setup 1, c = 0.5",
    5: "Distribution functions in Setup 2, c = 0.5",
}
_SURVIVAL_FIGURES = (2, 3)
_PAPER_STYLE = {"color": "tab:orange", "linestyle": "-."}
_BASELINE_STYLE = {"color": "tab:green", "linestyle": "--"}
_DEFAULT_STYLE = {"color": "tab:blue", "linestyle": (0, (4, 2)), "linewidth": 1.2}
_STYLES: dict[str, Any] = {
    "cox_linear": _BASELINE_STYLE,
    "l2": _BASELINE_STYLE,
    "nncde_paper": _PAPER_STYLE,
    "nncde": _DEFAULT_STYLE,
}


def compute_panel_truth(scenario: str) -> TrueCurves:
    """Return the true curves of a figure's nine subjects, with one row of points for each."""
    panels = Replications(scenario).get_panel_sample()
    assert panels is not None
    points, values = tabulate_true_curves(panels.truth)
    return TrueCurves(np.broadcast_to(points, values.shape), values)


def _draw_nine_panels(results: Results, number: int) -> Figure:
    scenario = FIGURE_SCENARIOS[number]
    points, truth = compute_panel_truth(scenario)
    figure = Figure((9, 8), layout="constrained")
    axes = figure.subplots(3, 3, sharey=True).ravel()
    for ax, x, curve in zip(axes, points, truth, strict=True):
        ax.plot(x, curve, color="black", label="Truth")
    for method, style in _STYLES.items():
        if (curves := results.get_curves(scenario, method, "panel")) is None:
            continue
        name = f"{get_figure_title(results, method)}, mean of {len(curves)}"
        band = np.quantile(curves, [0.05, 0.95], axis=0)
        for index, ax in enumerate(axes):
            ax.plot(points[index], curves[:, index].mean(0), label=name, **style)
            if method == "nncde_paper":
                lines = ax.plot(
                    points[index], band[:, index].T, ":", color=style["color"], linewidth=1
                )
                lines[0].set_label("Its 90% band")
    labels = ("t", "S(t)") if number in _SURVIVAL_FIGURES else ("y", "F(y)")
    return label_figure(figure, f"Figure {number}. {_TITLES[number]}", *labels)


def _draw_figure6(results: Results) -> Figure:
    figure = Figure((8, 6.5), layout="constrained")
    axes = figure.subplots(2, 2, sharex=True, sharey=True).ravel()
    for method in "nncde_paper", "nncde":
        points, cdf, marks = (
            results.get_curves("qsar", method, kind) for kind in ("points", "cdf", "marks")
        )
        if points is None or cdf is None or marks is None:
            continue
        for ax, curve, (mean, median, observed) in zip(axes, cdf[0], marks[0], strict=True):
            style = _STYLES[method] | {"linestyle": "-"}
            ax.plot(points[0, 0], curve, label=get_figure_title(results, method), **style)
            if method == "nncde_paper":
                ax.axvline(mean, color="tab:red", linestyle="--", label="Its mean")
                ax.axvline(median, color="tab:green", linestyle=":", label="Its median")
                ax.axvline(observed, color="black", linewidth=1, label="Observed")
    return label_figure(
        figure,
        "Figure 6. Four held-out chemicals of the QSAR data",
        "LC50",
        "F(y)",
        legend_column_count=5,
    )


def draw_figures(results: Results) -> dict[str, Figure]:
    numbers = [
        number
        for number, scenario in FIGURE_SCENARIOS.items()
        if scenario in results.list_datasets()
    ]
    panels = {f"figure{number}": _draw_nine_panels(results, number) for number in numbers}
    return panels | {"figure6": _draw_figure6(results)}
