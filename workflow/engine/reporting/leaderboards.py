"""The leaderboards: every method on every data set, with its difference from the reference."""

import numpy as np

from workflow.engine.config.profiles import get_profile
from workflow.engine.config.selection import is_simulated
from workflow.engine.reporting.statistics import compute_paired_difference
from workflow.engine.reporting.table import Table, format_p_value
from workflow.engine.scoring.metrics import MetricDescription, list_reported_metrics
from workflow.engine.storage.results import Results

_DIGITS = 4
_LARGE_SCORE = 1000  # from this magnitude, one decimal is shown, so that the table fits a page


def _sort_methods(results: Results, dataset: str, metric: MetricDescription) -> list[str]:
    def compute_loss(method: str) -> float:
        mean = results.get_values(dataset, method, metric.name).mean()
        return np.inf if np.isnan(mean) else metric.convert_to_loss(mean)

    return sorted(results.list_methods([dataset]), key=compute_loss)


def _add_scores(
    table: Table, results: Results, key: tuple[str, str, str], reference: str | None
) -> list[str]:
    dataset, method, metric = key
    values = results.get_values(*key)
    digits = 1 if abs(values.mean()) >= _LARGE_SCORE else _DIGITS
    cells = [str(len(values)), table.add_mean(results, key, digits)]
    if reference:
        difference, half_width, p = compute_paired_difference(
            results.get_values(dataset, reference, metric),
            values,
            results.get_test_train_ratio(dataset),
        )
        table.numbers[-1] |= {"difference": difference, "interval": half_width, "p": p}
        text = f"{difference:+.{digits}f} ± {half_width:.{digits}f}"
        cells += ["", ""] if np.isnan(p) else [text, format_p_value(p)]
    seconds = results.fit_seconds.get((dataset, method), np.nan)
    table.numbers[-1]["seconds"] = seconds
    return [*cells, "" if np.isnan(seconds) else f"{seconds:.1f}"]


def _build_leaderboard(results: Results, caption: str, datasets: list[str]) -> Table:
    reference = results.get_reference_method(datasets)
    header = ["Data", "Measure", "Method", "Splits", "Score"]
    caption += ": mean ± standard error, best first. "
    if reference:
        header += ["Difference", "p"]
        caption += (
            f"The difference is from {results.get_title(reference)} on the same splits, ± its "
            "95% interval. "
        )
    caption += "Seconds are processor time to fit one split, with any grid search."
    caption += get_profile(results.config).caption_note
    table = Table(caption, [*header, "Seconds"], label_count=3)
    for dataset in datasets:
        for metric in list_reported_metrics(results.config, dataset):
            rows: list[list[str]] = []
            for method in _sort_methods(results, dataset, metric):
                labels = ["", ""] if rows else [results.get_title(dataset), metric.title]
                labels.append(results.get_marked_title(method, [dataset]))
                key = dataset, method, metric.name
                rows.append(labels + _add_scores(table, results, key, reference))
            table.groups.append(rows)
    return table


def build_leaderboards(results: Results) -> dict[str, Table]:
    datasets = results.list_available_datasets()
    simulated = [name for name in datasets if is_simulated(results.config, name)]
    real = [name for name in datasets if name not in simulated]
    return {
        "leaderboard": _build_leaderboard(
            results, "Real data, allowing for overlapping folds", real
        ),
        "curve_error": _build_leaderboard(
            results, "Simulations, against the true curves", simulated
        ),
    }
