"""The figures of an explanation."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from nncde.data.columns import normalize_label
from nncde.reports.page import Section, format_number
from nncde.reports.svg import PANEL_SIZE, render_svg, truncate_label

MAX_FEATURE_COUNT = 21  # a multiple of the three panels per row
_MAX_BAR_COUNT = 8
_ROW_HEIGHT = 0.22  # inches
_VERTICAL_MARGIN = 0.8  # inches
_MAX_DISCRETE_LEVELS = 6  # a numeric column with more levels is drawn as a curve


def _draw_importance(ax: Axes, table: pd.DataFrame, loss_title: str) -> None:
    positions = -np.arange(len(table))
    ax.axvline(0, color="grey", linewidth=1)
    ax.hlines(positions, table["lower"], table["upper"], linewidth=1)
    ax.plot(table["value"], positions, "o", markersize=4)
    ax.set_yticks(positions, [truncate_label(name) for name in table["feature"]])
    ax.set(xlabel=f"Increase in {loss_title}", ylim=(-len(table) + 0.5, 0.5))


def build_importance_section(table: pd.DataFrame, loss_title: str) -> Section:
    top_features = table[:MAX_FEATURE_COUNT]
    note = "The increase in held-out loss when one column is shuffled, with 95% intervals."
    if len(table) > MAX_FEATURE_COUNT:
        note += f" These are the first {MAX_FEATURE_COUNT} of {len(table):,} columns."
    size = 2 * PANEL_SIZE[0], _VERTICAL_MARGIN + _ROW_HEIGHT * len(top_features)
    return Section(
        "Importance", note, [render_svg(_draw_importance, top_features, loss_title, size=size)]
    )


def _draw_effect(ax: Axes, name: str, effect: pd.DataFrame, y_limits: tuple[float, float]) -> None:
    levels, values, lower, upper = (effect[column] for column in effect)
    is_numeric = levels.dtype.kind == "f"
    if is_numeric and len(levels) > _MAX_DISCRETE_LEVELS:
        ax.fill_between(levels, lower, upper, alpha=0.2, linewidth=0)
        ax.plot(levels, values)
    else:
        positions = np.arange(len(levels))
        ax.vlines(positions, lower, upper, linewidth=1)
        ax.plot(positions, values, "o", markersize=4)
        if is_numeric:
            ax.set_xticks(positions, [format_number(level) for level in levels])
        else:
            tick_labels = [truncate_label(normalize_label(level)) for level in levels]
            ax.set_xticks(positions, tick_labels, rotation=25, ha="right")
        ax.set_xlim(-0.5, len(levels) - 0.5)
    ax.set_title(truncate_label(name))
    ax.update_datalim([(0, limit) for limit in y_limits], updatex=False)
    ax.autoscale_view()


def build_effect_section(effects: dict[str, pd.DataFrame], target_title: str) -> Section:
    bands = pd.concat([effect[["lower", "upper"]] for effect in effects.values()])
    y_limits = bands["lower"].min(), bands["upper"].max()
    note = (
        f"The predicted {target_title}, averaged over the rows, as one column is set to each value "
        "and the others are fixed. Bands are approximate 90% intervals, too narrow where the model "
        "shrinks a strong effect. All panels have the same scale."
    )
    figures = [render_svg(_draw_effect, name, effect, y_limits) for name, effect in effects.items()]
    return Section("Effects", note, figures)


def _format_feature_value(row: pd.Series, name: str) -> str:
    if name not in row:
        return name
    value: Any = row[name]
    if pd.isna(value):
        return f"{name} missing"
    return (
        f"{name} = {format_number(value) if isinstance(value, float) else normalize_label(value)}"
    )


def _draw_shapley_values(
    ax: Axes, shapley_values: pd.Series, row: pd.Series, mean_prediction: float
) -> None:
    largest = shapley_values[shapley_values.abs().nlargest(_MAX_BAR_COUNT).index]
    tick_labels = [truncate_label(_format_feature_value(row, str(name))) for name in largest.index]
    values = list(largest)
    if len(shapley_values) > _MAX_BAR_COUNT:
        tick_labels.append("all others")
        values.append(shapley_values.sum() - largest.sum())
    positions = -np.arange(len(values))
    ax.barh(positions, values, color=np.where(np.array(values) > 0, "tab:orange", "tab:blue"))
    ax.axvline(0, color="grey", linewidth=1)
    ax.set_yticks(positions, tick_labels)
    ax.set_ylim(-_MAX_BAR_COUNT - 0.6, 0.6)
    ax.locator_params("x", nbins=4)
    prediction = mean_prediction + shapley_values.sum()
    ax.set_title(f"Row {truncate_label(normalize_label(row.name))}: {format_number(prediction)}")


def build_shapley_section(
    shapley_values: pd.DataFrame, rows: pd.DataFrame, mean_prediction: float, target_title: str
) -> Section:
    note = (
        f"How each column moves one row's predicted {target_title} from the average, "
        f"{format_number(mean_prediction)}. The bars sum to the difference."
    )
    rows = rows.astype(object)
    figures = [
        render_svg(
            _draw_shapley_values, shapley_values.iloc[index], rows.iloc[index], mean_prediction
        )
        for index in range(len(rows))
    ]
    return Section("Reasons for single rows", note, figures)
