"""Tables 3, 4 and 5, in the paper's shapes."""

from itertools import groupby

from workflow.engine.config.profiles import get_profile
from workflow.engine.config.selection import get_configured_metrics
from workflow.engine.reporting.table import Table, format_count_range
from workflow.engine.scoring.metrics import describe_metric
from workflow.engine.storage.results import COPIED_MARK, Results
from workflow.suite.paper.limitations import describe_library_mean
from workflow.suite.paper.printed import count_stars, load_printed_values
from workflow.suite.paper.scope import MEAN_METRICS, SURVIVAL_METRICS

_VALUE_FORMAT = "mean ± standard error"
_ADDED_METHODS_NOTE = "Methods marked + are not in the paper."
_LETTERS = {"cox_cc": "a", "cox_time": "b", "nncde_paper": "c"}


def _format_method_title(results: Results, method: str) -> str:
    if method == "oracle":
        return "Oracle"
    in_paper = any(key[1] == method for key in load_printed_values())
    return results.get_title(method) + ("" if in_paper else " +")


def _select_methods(results: Results, datasets: list[str]) -> list[str]:
    entries = results.config["methods"]
    return [name for name in results.list_methods(datasets) if entries[name].get("tables", True)]


def _select_datasets(results: Results, experiment: str, task: str) -> list[str]:
    """Return the data sets with the default metrics and a tabulated method."""
    return [
        name
        for name in results.list_datasets(experiment, task)
        if _select_methods(results, [name]) and not get_configured_metrics(results.config, name)
    ]


def _format_notes(results: Results, datasets: list[str]) -> str:
    notes = _ADDED_METHODS_NOTE + get_profile(results.config).caption_note
    return f"{notes} {describe_library_mean(results, datasets)}".rstrip()


def _add_cell(
    table: Table, results: Results, key: tuple[str, str, str], star_count: int | None
) -> str:
    dataset, method, _ = key
    mark = "*" * (star_count or 0) + (COPIED_MARK if results.is_copied(method, [dataset]) else "")
    text, printed = table.add_mean(results, key, 3, mark), load_printed_values().get(key)
    table.numbers[-1] |= {
        "stars": star_count,
        "printed": printed and printed.value,
        "printed_stars": printed and printed.star_count,
    }
    return text


def _add_cell_with_printed_value(table: Table, results: Results, key: tuple[str, str, str]) -> str:
    printed = load_printed_values().get(key)
    return _add_cell(table, results, key, None) + (f" ({printed.text})" if printed else "")


def _build_table3(results: Results) -> Table:
    names = _select_datasets(results, "table3", "regression")
    scenarios = [name.split("_") for name in names]
    columns = list(dict.fromkeys((n, c) for _, n, c in scenarios))
    table = Table(
        f"Table 3. Uncensored simulations: {_VALUE_FORMAT} (printed value). The oracle is the true "
        f"distribution on the same test points. {_format_notes(results, names)}",
        ["Setup", "Measure", "Method", "Replications", *(f"c = {c[1:]}" for _, c in columns)],
        label_count=4,
        spans=[(f"n = {n[1:]}", len(list(group))) for n, group in groupby(n for n, _ in columns)],
    )
    for setup in dict.fromkeys(setup for setup, _, _ in scenarios):
        for metric in "mse", "median_se", "coverage_90", "coverage_95":
            rows: list[list[str]] = []
            for method in [*_select_methods(results, names), "oracle"]:
                if method == "l2" and metric.startswith("coverage"):
                    continue
                keys = [(f"{setup}_{n}_{c}", method, metric) for n, c in columns]
                labels = ["", ""] if rows else [setup[-1], describe_metric(metric).title]
                count = format_count_range([len(results.get_values(*key)) for key in keys])
                values = [
                    _add_cell_with_printed_value(table, results, key) if key[0] in names else ""
                    for key in keys
                ]
                rows.append([*labels, _format_method_title(results, method), count, *values])
            table.groups.append(rows)
    return table


def _build_table4(results: Results) -> Table:
    datasets, metrics = _select_datasets(results, "real", "survival"), SURVIVAL_METRICS
    methods, legend = _select_methods(results, datasets), ""
    header = [_format_method_title(results, method) for method in methods]
    if _LETTERS.keys() <= set(methods):
        header = [
            _LETTERS.get(method) or _format_method_title(results, method) for method in methods
        ]
        legend = (
            "a: Cox-MLP(CC); b: Cox-Time; c: the paper's method. **: better than both a and b; "
            "*: than one. The printed a and b were quoted from Kvamme et al. (2019), "
            "and their IBS and IBLL most likely end at an earlier time than the other scores. "
        )
    table = Table(
        f"Table 4. Censored data, cross-validation: {_VALUE_FORMAT}. {legend}{_ADDED_METHODS_NOTE}"
        + get_profile(results.config).caption_note,
        ["Data", "Source", *header * len(metrics)],
        label_count=2,
        spans=[(describe_metric(metric).title, len(methods)) for metric in metrics],
    )
    for dataset in datasets:
        keys = [(dataset, method, metric) for metric in metrics for method in methods]
        star_counts = [
            None if key[1].startswith("cox_") else count_stars(results, *key) for key in keys
        ]
        rerun_texts = [
            _add_cell(table, results, key, count)
            for key, count in zip(keys, star_counts, strict=True)
        ]
        printed_texts = [
            printed.text if (printed := load_printed_values().get(key)) else "" for key in keys
        ]
        # Standard errors get a separate row, so that twelve columns fit on a page.
        means, _, errors = zip(*(text.partition(" ± ") for text in rerun_texts), strict=True)
        rows = [[results.get_title(dataset), "rerun", *means]]
        if any(errors):
            rows.append(["", "±", *errors])
        if any(printed_texts):
            rows.append(["", "printed", *printed_texts])
        table.groups.append(rows)
    return table


def _build_table5(results: Results) -> Table:
    datasets = _select_datasets(results, "real", "regression")
    methods = _select_methods(results, datasets)
    table = Table(
        f"Table 5. Uncensored data, cross-validation: {_VALUE_FORMAT} (printed value). "
        + _format_notes(results, datasets),
        ["Data", "Measure", *(_format_method_title(results, method) for method in methods)],
        label_count=2,
    )
    for dataset in datasets:
        rows: list[list[str]] = []
        for metric in MEAN_METRICS:
            values = [
                _add_cell_with_printed_value(table, results, (dataset, method, metric))
                for method in methods
            ]
            labels = "" if rows else results.get_title(dataset)
            rows.append([labels, describe_metric(metric).title, *values])
        table.groups.append(rows)
    return table


def build_tables(results: Results) -> dict[str, Table]:
    return {
        "table3": _build_table3(results),
        "table4": _build_table4(results),
        "table5": _build_table5(results),
    }
