"""Scores against the fraction of training rows, as a table and as figures."""

import math
from collections import defaultdict

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from workflow.engine.config.selection import list_train_fractions
from workflow.engine.reporting import figures
from workflow.engine.reporting.comparisons import add_summary, describe_spread, format_metric_title
from workflow.engine.reporting.table import Table
from workflow.engine.scoring.metrics import MetricDescription, list_reported_metrics
from workflow.engine.storage.results import Results

_PANEL_SIZE = 2.6, 2.1  # inches
_MIN_FIGURE_WIDTH = 4.5
_LEGEND_HEIGHT = 0.7


def group_datasets_by_metric(results: Results) -> dict[MetricDescription, list[str]]:
    datasets_by_metric = defaultdict(list)
    for dataset in results.list_available_datasets():
        for metric in list_reported_metrics(results.config, dataset):
            datasets_by_metric[metric].append(dataset)
    return datasets_by_metric


def build_learning_curve_table(results: Results) -> Table:
    """Build the table, which has no rows without `train_fractions`."""
    fractions, datasets = list_train_fractions(results.config), results.list_available_datasets()
    header = ["Data", "", "Method", *(f"{100 * fraction:g}%" for fraction in fractions)]
    table = Table("Scores by the fraction of training rows.", header, label_count=3)
    if len(fractions) == 1:
        return table
    table.note = describe_spread(results, datasets)
    for dataset in datasets:
        for metric in list_reported_metrics(results.config, dataset):
            rows: list[list[str]] = []
            for method in results.list_methods([dataset]):
                labels = [results.get_title(dataset), format_metric_title(metric)]
                row = [*(["", ""] if rows else labels), results.get_marked_title(method, [dataset])]
                for fraction in fractions:
                    row.append(
                        add_summary(table, results, (dataset, method, metric.name), fraction)
                    )
                    table.numbers[-1]["train_fraction"] = fraction
                rows.append(row)
            table.groups.append(rows)
    return table


def _draw_metric(results: Results, metric: MetricDescription, datasets: list[str]) -> Figure:
    fractions = list_train_fractions(results.config)
    column_count = min(len(datasets), figures.MAX_PANEL_COLUMN_COUNT)
    row_count = math.ceil(len(datasets) / column_count)
    width = max(_PANEL_SIZE[0] * column_count, _MIN_FIGURE_WIDTH)
    figure = Figure((width, _PANEL_SIZE[1] * row_count + _LEGEND_HEIGHT), layout="constrained")
    for number, dataset in enumerate(datasets, 1):
        ax = figure.add_subplot(row_count, column_count, number)
        ax.set_title(figures.get_figure_title(results, dataset), fontsize=10)
        ax.set_xticks(fractions)
        ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        for index, method in enumerate(results.list_methods(datasets)):
            means = [
                results.get_fit_values(dataset, method, metric.name, fraction).mean(skipna=False)
                for fraction in fractions
            ]
            if np.isfinite(means).any():
                label = figures.escape_math(results.get_marked_title(method, datasets))
                style = figures.get_line_style(index)
                ax.plot(fractions, means, marker="o", markersize=3, label=label, **style)
    y_label = figures.escape_math(metric.title)
    return figures.label_figure(figure, "", "Training rows", y_label, max(column_count, 2))


def draw_learning_curves(results: Results) -> dict[str, Figure]:
    if len(list_train_fractions(results.config)) == 1:
        return {}
    return {
        f"learning_curve_{metric.name}": _draw_metric(results, metric, datasets)
        for metric, datasets in group_datasets_by_metric(results).items()
    }
