"""The tables of data sets and of run times."""

import numpy as np

from workflow.engine.config.selection import get_experiment, get_task
from workflow.engine.reporting.table import Table
from workflow.engine.storage.results import Results

_COUNT_NAMES = "rows", "covariates", "events", "splits"


def build_dataset_table(results: Results, datasets: list[str], shows_experiment: bool) -> Table:
    labels = ["Experiment", "Data"] if shows_experiment else ["Data"]
    header = [*labels, *map(str.capitalize, _COUNT_NAMES)]
    table, rows = Table("The data sets.", header, label_count=len(labels)), []
    for dataset in datasets:
        counts = {name: results.provenance["data"][dataset][name] for name in _COUNT_NAMES}
        if get_task(results.config, dataset) == "regression":
            counts["events"] = None
        texts = {name: f"{count:,}" for name, count in counts.items() if count is not None}
        row = [get_experiment(results.config, dataset)] if shows_experiment else []
        rows.append([*row, results.get_title(dataset), *(texts.get(name, "") for name in counts)])
        table.numbers.append({"dataset": dataset} | counts)
        table.macros |= {f"{name}/{dataset}": text for name, text in texts.items()}
    table.groups = [rows] if rows else []
    return table


def build_time_table(results: Results) -> Table:
    datasets = results.list_available_datasets()
    table = Table(
        "Processor seconds to fit one split, including any hyperparameter search.",
        ["Method", *map(results.get_title, datasets)],
        label_count=1,
        note=f"Measured on one thread of: {results.provenance['hardware']}.",
    )
    rows = []
    for method in results.list_methods(datasets):
        rows.append([results.get_marked_title(method, datasets)])
        for dataset in datasets:
            seconds = results.fit_seconds.get((dataset, method), np.nan)
            table.numbers.append({"dataset": dataset, "method": method, "seconds": seconds})
            rows[-1].append("" if np.isnan(seconds) else f"{seconds:.2f}")
            if rows[-1][-1]:
                table.macros[f"seconds/{dataset}/{method}"] = rows[-1][-1]
    table.groups = [rows] if rows else []
    return table
