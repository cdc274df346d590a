"""The tables under the key `tables`: chosen methods, data sets and metrics, with paired tests."""

from collections import defaultdict

import numpy as np
import pandas as pd

from workflow.engine.config.files import Config
from workflow.engine.config.selection import FULL_FRACTION, is_listed, list_seeds
from workflow.engine.reporting.statistics import (
    SIGNIFICANCE_LEVEL,
    adjust_p_values,
    compute_paired_difference,
)
from workflow.engine.reporting.table import (
    Bold,
    Table,
    describe_absence,
    format_count_range,
    format_p_value,
)
from workflow.engine.scoring.metrics import (
    MetricDescription,
    list_reported_metrics,
    list_table_metrics,
)
from workflow.engine.storage.results import Results

SIGNIFICANCE_MARK = "*"
_SIGNIFICANT_DIGITS = 3
_MAX_DECIMALS = 6
_DIRECTION_MARKS: dict[str | float, str] = {"higher": " ↑", "lower": " ↓"}

Key = tuple[str, str, str]  # data set, method and metric


def choose_digits(results: Results, dataset: str, metric: str) -> int:
    """Return the decimals of `metric` on `dataset`, which are the same in all tables and macros."""
    if "digits" in results.config:
        return results.config["digits"]
    methods = results.list_methods([dataset])
    means = [results.get_values(dataset, method, metric).mean() for method in methods]
    magnitudes = [abs(mean) for mean in means if np.isfinite(mean) and mean]
    if not magnitudes:
        return _SIGNIFICANT_DIGITS
    exponent = int(np.floor(np.log10(np.median(magnitudes))))
    if exponent < 0:  # most metrics get three decimals; a small one keeps two significant digits
        return int(np.clip(1 - exponent, _SIGNIFICANT_DIGITS, _MAX_DECIMALS))
    return max(_SIGNIFICANT_DIGITS - 1 - exponent, 0)


def add_summary(table: Table, results: Results, key: Key, fraction: float = FULL_FRACTION) -> str:
    """Add the mean and standard deviation over splits and seeds, and return them as text."""
    dataset, method, metric = key
    values = results.get_fit_values(*key, fraction)
    mean, deviation = values.mean(skipna=False), values.std(skipna=False)
    table.numbers.append(
        {"dataset": dataset, "method": method, "metric": metric}
        | {"value": mean, "sd": deviation, "fits": len(values)}
    )
    if values.empty:
        return describe_absence(results, dataset, method, fraction)
    if np.isnan(mean):
        return "undefined"
    digits, texts = choose_digits(results, dataset, metric), []
    macro_key = "/".join(key) + ("" if fraction == FULL_FRACTION else f"/{fraction}")
    for statistic, value in {"mean": mean, "sd": deviation}.items():
        if not np.isnan(value):
            texts.append(f"{value:z.{digits}f}")
            table.macros[f"{statistic}/{macro_key}"] = texts[-1]
    return " ± ".join(texts)


def build_summary_table(results: Results) -> Table:
    """Return a table without cells, whose macros include the means that no named table shows."""
    table = Table("", [], label_count=0)
    for dataset in results.list_available_datasets():
        for metric in list_reported_metrics(results.config, dataset):
            for method in results.list_methods([dataset]):
                add_summary(table, results, (dataset, method, metric.name))
    return table


def format_metric_title(metric: MetricDescription) -> str:
    return metric.title + _DIRECTION_MARKS.get(metric.direction, "")


def describe_spread(results: Results, datasets: list[str]) -> str:
    costs = results.costs[results.costs["dataset"].isin(datasets)]
    split_counts = costs.groupby(["dataset", "method"])["split"].nunique().tolist()
    seed_count = len(list_seeds(results.config))
    seeds = f" and {seed_count} seeds" if seed_count > 1 else ""
    splits = "1 split" if set(split_counts) == {1} else f"{format_count_range(split_counts)} splits"
    return f"Mean ± standard deviation over {splits}{seeds}."


def _select_datasets(results: Results, entry: Config) -> list[str]:
    available = results.list_available_datasets()
    names = [
        dataset
        for name in entry.get("datasets", available)
        for dataset in available
        if is_listed(results.config, dataset, [name])
    ]
    return [
        name for name in dict.fromkeys(names) if list_table_metrics(results.config, entry, name)
    ]


def _test_differences(results: Results, keys: list[Key], reference: str) -> pd.DataFrame:
    """Test each cell against `reference`, and correct for the number of these tests."""
    rows = {}
    for dataset, method, metric in keys:
        if method != reference:
            rows[dataset, method, metric] = compute_paired_difference(
                results.get_values(dataset, reference, metric),
                results.get_values(dataset, method, metric),
                results.get_test_train_ratio(dataset),
            )
    tests = pd.DataFrame(rows.values(), list(rows), ["difference", "half_width", "p_unadjusted"])
    return tests.assign(p=adjust_p_values(tests["p_unadjusted"].astype(float)))


def _find_best_methods(
    results: Results, dataset: str, methods: list[str], metric: MetricDescription
) -> list[str]:
    """Return the methods with the best mean, as rounded in the table."""
    digits, losses = choose_digits(results, dataset, metric.name), {}
    for method in methods:
        mean = results.get_fit_values(dataset, method, metric.name).mean(skipna=False)
        if not np.isnan(mean):
            losses[method] = metric.convert_to_loss(float(f"{mean:.{digits}f}"))
    return [method for method, loss in losses.items() if loss == min(losses.values())]


def _add_test(table: Table, results: Results, name: str, key: Key, test: dict[str, float]) -> str:
    """Add a cell's test to the numbers and macros of the table `name`, and return its mark."""
    table.numbers[-1] |= {column: test[column] for column in ("difference", "p_unadjusted", "p")}
    macro_key = "/".join([name, *key])
    if not np.isnan(test["difference"]):
        digits = choose_digits(results, key[0], key[2])
        table.macros[f"difference/{macro_key}"] = f"{test['difference']:z.{digits}f}"
    if not np.isnan(test["p"]):
        table.macros[f"p/{macro_key}"] = format_p_value(test["p"])
    return SIGNIFICANCE_MARK if test["p"] < SIGNIFICANCE_LEVEL else ""


def build_comparison_table(results: Results, name: str, entry: Config) -> Table:
    """Build a table with a column for each data set, and a group of rows for each metric."""
    datasets = _select_datasets(results, entry)
    methods = entry.get("methods") or results.list_methods(datasets)
    header = ["", "Method", *map(results.get_title, datasets)]
    caption, label = entry.get("caption", "Results."), entry.get("label", f"tab:{name}")
    table = Table(caption, header, label_count=2, label=label)
    if not datasets:
        return table
    datasets_by_metric = defaultdict(list)
    for dataset in datasets:
        for metric in list_table_metrics(results.config, entry, dataset):
            datasets_by_metric[metric].append(dataset)
    reference = entry.get("reference_method", results.get_reference_method(datasets))
    if reference is None or reference not in methods:
        reference = methods[0]
    keys = [
        (dataset, method, metric.name)
        for metric, metric_datasets in datasets_by_metric.items()
        for dataset in metric_datasets
        for method in methods
    ]
    tests = _test_differences(results, keys, reference)
    test_by_key = tests.to_dict("index")
    for metric, metric_datasets in datasets_by_metric.items():
        rows = [["", results.get_marked_title(method, metric_datasets)] for method in methods]
        rows[0][0] = format_metric_title(metric)
        for dataset in datasets:
            best_methods = _find_best_methods(results, dataset, methods, metric)
            for row, method in zip(rows, methods, strict=True):
                if dataset not in metric_datasets:
                    row.append("")
                    continue
                key = dataset, method, metric.name
                text = add_summary(table, results, key)
                table.numbers[-1]["best"] = method in best_methods
                if key in test_by_key:
                    text += _add_test(table, results, name, key, test_by_key[key])
                row.append(Bold(text) if method in best_methods else text)
        table.groups.append(rows)
    table.note = f"{describe_spread(results, datasets)} The best mean is in bold."
    if test_count := tests["p"].count():
        table.note += (
            f" {SIGNIFICANCE_MARK} Differs from {results.get_title(reference)} at the "
            f"{SIGNIFICANCE_LEVEL:.0%} level, by a paired t-test over the splits with Nadeau and "
            "Bengio's correction for overlapping training sets and Holm's correction for "
            f"{test_count} comparison{'s' if test_count > 1 else ''}."
        )
    return table
