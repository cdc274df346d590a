"""Merging a run of some methods or data sets into a reference."""

from pathlib import Path
from typing import Any

import pandas as pd

from workflow.engine.config import selection
from workflow.engine.config.files import Config
from workflow.engine.execution.collecting import concatenate_tables, describe_copy
from workflow.engine.execution.resume import has_same_data
from workflow.engine.scoring.metrics import get_score_settings
from workflow.engine.storage.hashing import hash_file
from workflow.engine.storage.results import FILES, PROVENANCE_FILE, Results, write_result_table
from workflow.engine.storage.store import write_json

_PAIR_COLUMNS = ["dataset", "method"]
_SCOPE_KEYS = "only_in", "not_in"
# The sections of provenance.json that map a data set or a function to its description.
_PROVENANCE_MAPPINGS = "data", "prepared_data_sha256", "metric_functions"


def _list_pairs(table: pd.DataFrame) -> list[tuple[str, str]]:
    return list(table[_PAIR_COLUMNS].drop_duplicates().itertuples(index=False, name=None))


def _merge_configs(recorded: Config, run: Results) -> Config:
    """Replace the entries of the methods and data sets in `run`, and retain all others."""
    datasets = run.list_datasets()
    methods = run.list_methods(datasets)
    experiments = {selection.get_experiment(run.config, name) for name in datasets}
    config = dict(recorded)
    names_by_section = {"datasets": datasets, "methods": methods, "simulations": experiments}
    for section, names in names_by_section.items():
        entries = {name: entry for name, entry in run.config[section].items() if name in names}
        config[section] = recorded[section] | entries
    # Otherwise a retained method would count as missing on a new data set that excludes it.
    for name in config["methods"].keys() & run.config["methods"].keys():
        entry = run.config["methods"][name]
        scope = {key: entry[key] for key in _SCOPE_KEYS if key in entry}
        config["methods"][name] = config["methods"][name] | scope
    for key, names in ("only_datasets", datasets), ("only_methods", methods):
        if key in recorded:
            config[key] = list(dict.fromkeys([*recorded[key], *names]))
    return config


def _get_settings(config: Config, dataset: str, method: str) -> list[Any]:
    return [
        selection.get_fit_settings(config, dataset, method),
        get_score_settings(config, dataset, method),
        selection.list_seeds(config),
        selection.list_train_fractions(config),
    ]


def _check_settings(config: Config, origin: Results, pairs: list[tuple[str, str]]) -> None:
    """Check that the merged `config` describes how `origin` fitted and scored `pairs`."""
    for dataset, method in pairs:
        if _get_settings(config, dataset, method) != _get_settings(origin.config, dataset, method):
            raise ValueError(
                f"Cannot merge: the run and the reference have different settings for {method} "
                f"on {dataset}. Rerun everything that the change affects."
            )


def _check_shared_inputs(run: Results, reference: Results, datasets: set[str]) -> None:
    """Check that `run` has the data of the retained `datasets`, and the same metric functions."""
    for dataset in sorted(datasets & run.provenance["data"].keys()):
        if not has_same_data(reference, run.config, run.provenance["data"], dataset):
            raise ValueError(
                f"Cannot merge: the rows or splits of {dataset} may differ from the reference's. "
                "Rerun all methods on it."
            )
    for path, key in reference.provenance.get("metric_functions", {}).items():
        if run.provenance["metric_functions"].get(path, key) != key:
            raise ValueError(f"Cannot merge: {path} has changed since the reference was scored.")


def _merge_provenance(
    run: Results, reference: Results, retained_costs: pd.DataFrame
) -> dict[str, Any]:
    provenance = {key: value for key, value in run.provenance.items() if key != "plan_key"}
    for key in _PROVENANCE_MAPPINGS:
        provenance[key] = reference.provenance.get(key, {}) | run.provenance[key]
    provenance["commits"] = sorted({*run.provenance["commits"], *retained_costs["commit"]})
    provenance["copied"] = [*run.provenance["copied"], *reference.provenance.get("copied", ())]
    if len(new_copies := retained_costs[~retained_costs["copied"]]):
        provenance["copied"].append(describe_copy(reference, new_copies))
    return provenance


def merge_results(run: Results, reference: Results, directory: Path) -> None:
    """Write the result files of `run` to `directory`, with the other rows of `reference`.

    A retained row is marked as copied, and the recorded configuration keeps its settings.
    """
    run_pairs, retained = _list_pairs(run.read_table("metrics")), {}
    for name in FILES:
        table = reference.read_table(name)
        retained[name] = table[~table.set_index(_PAIR_COLUMNS).index.isin(run_pairs)]
    config, retained_pairs = _merge_configs(reference.config, run), _list_pairs(retained["costs"])
    _check_settings(config, run, _list_pairs(run.costs))
    _check_settings(config, reference, retained_pairs)
    _check_shared_inputs(run, reference, {dataset for dataset, _ in retained_pairs})
    provenance = _merge_provenance(run, reference, retained["costs"]) | {"config": config}
    for name, table in retained.items():
        parts = [run.read_table(name), table.assign(copied=True)]
        write_result_table(concatenate_tables(parts), directory, name)
    provenance["results_sha256"] = {name: hash_file(directory / name) for name in FILES.values()}
    write_json(provenance, directory / PROVENANCE_FILE, indent=1)
