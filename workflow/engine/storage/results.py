"""A directory of result files: the output of a run, or a reference."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workflow.engine.config.files import Config
from workflow.engine.config.selection import (
    DEFAULT_FOLD_COUNT,
    FULL_FRACTION,
    get_experiment,
    get_task,
    get_title,
    is_simulated,
    list_configured_pairs,
    list_selected_datasets,
)
from workflow.engine.storage.store import read_json

FIT_COLUMNS = ["dataset", "method", "split", "seed", "train_fraction"]
_LEADING = ["experiment", "dataset", "method", "split"]
_TRAILING = ["seed", "train_fraction", "copied"]
_COSTS = ["fit_seconds", "predict_seconds", "total_seconds", "began", "ended", "commit"]
COLUMNS = {
    "metrics": [*_LEADING, "metric", "value", *_TRAILING],
    "candidates": [*_LEADING, "params", "validation_loss", "chosen", *_TRAILING],
    "costs": [*_LEADING, *_COSTS, *_TRAILING, "score_seconds", "resume_key"],
    "curves": [*_LEADING, "kind", "panel", "values", *_TRAILING],
}
FILES = {name: f"{name}.parquet" if name == "curves" else f"{name}.csv" for name in COLUMNS}
PROVENANCE_FILE = "provenance.json"
COPIED_MARK = "†"
_DEFAULT_REFERENCE_METHOD = "nncde"
# Changing these keys needs new tables, but no new results.
_PRESENTATION_KEYS = "tables", "reference_method", "digits"


def write_result_table(table: pd.DataFrame, directory: Path, name: str) -> None:
    order = ["experiment", *FIT_COLUMNS]
    table = table[COLUMNS[name]].sort_values(order, kind="stable", ignore_index=True)
    if name == "curves":
        table.to_parquet(directory / FILES[name], compression="zstd")
    else:
        table.to_csv(directory / FILES[name], index=False, float_format="%.8g", lineterminator="\n")


def _apply_presentation(config: Config, presentation: Config) -> Config:
    config = {key: value for key, value in config.items() if key not in _PRESENTATION_KEYS}
    config |= {key: presentation[key] for key in _PRESENTATION_KEYS if key in presentation}
    for section in "methods", "datasets":
        config[section] = dict(config[section])
        for name in config[section].keys() & presentation[section].keys():
            title = presentation[section][name].get("title", name)
            config[section][name] = config[section][name] | {"title": title}
    return config


@dataclass(frozen=True)
class Results:
    directory: Path
    presentation: Config | None = None  # its titles and tables replace the recorded ones

    def exists(self) -> bool:
        return (self.directory / PROVENANCE_FILE).exists()

    @cached_property
    def provenance(self) -> dict[str, Any]:
        return read_json(self.directory / PROVENANCE_FILE)

    @cached_property
    def config(self) -> Config:
        config = self.provenance["config"]
        return _apply_presentation(config, self.presentation) if self.presentation else config

    @property
    def missing_datasets(self) -> list[str]:
        """The data sets that could not be downloaded."""
        return self.provenance["missing_data"]

    @property
    def failures(self) -> list[dict[str, Any]]:
        return self.provenance.get("failures", [])

    def read_table(self, name: str) -> pd.DataFrame:
        """Read a table, with defaults for the columns that earlier releases did not write."""
        path = self.directory / FILES[name]
        if name == "curves":
            table = pd.read_parquet(path)
        else:
            dtypes = dict.fromkeys(["experiment", "dataset", "method", "commit", "resume_key"], str)
            table = pd.read_csv(path, dtype=dtypes, keep_default_na=False, na_values=[""])
        defaults = {"seed": self.config["seed"], "train_fraction": FULL_FRACTION, "copied": False}
        for column in COLUMNS[name]:
            if column not in table:
                table[column] = defaults.get(column, np.nan)
        return table.astype({"train_fraction": float, "copied": bool})

    @cached_property
    def costs(self) -> pd.DataFrame:
        """The rows of costs.csv for fits on all training rows."""
        table = self.read_table("costs")
        return table[table["train_fraction"] == FULL_FRACTION]

    @cached_property
    def fit_seconds(self) -> pd.Series:
        """The mean processor time of one fit, by data set and method."""
        return self.costs.groupby(["dataset", "method"])["fit_seconds"].mean()

    @cached_property
    def _values(self) -> dict[Any, pd.Series]:
        table = self.read_table("metrics").set_index(["split", "seed"])
        groups = table.groupby(["dataset", "method", "metric", "train_fraction"])
        return dict(list(groups["value"]))

    def get_fit_values(
        self, dataset: str, method: str, metric: str, train_fraction: float = FULL_FRACTION
    ) -> pd.Series:
        """Return a metric by split and seed. It is empty if the method failed on any split."""
        key = dataset, method, metric, train_fraction
        if key not in self._values or self.get_failure(dataset, method, train_fraction):
            return pd.Series(dtype=float)
        return self._values[key]

    def get_values(self, dataset: str, method: str, metric: str) -> pd.Series:
        """Return a metric by split, as the mean over seeds."""
        values = self.get_fit_values(dataset, method, metric)
        return values if values.empty else values.groupby("split").mean(skipna=False)

    @cached_property
    def _curves(self) -> dict[Any, pd.DataFrame]:
        return dict(list(self.read_table("curves").groupby(["dataset", "method", "kind"])))

    def get_curves(self, dataset: str, method: str, kind: str) -> np.ndarray | None:
        """Return the curves of the first seed, as an array (splits, panels, points)."""
        rows = self._curves.get((dataset, method, kind))
        if rows is None:
            return None
        values = np.stack(list(rows.sort_values(["split", "panel"])["values"]))
        return values.reshape(rows["split"].nunique(), -1, values.shape[1])

    def get_failure(
        self, dataset: str, method: str, train_fraction: float = FULL_FRACTION
    ) -> dict[str, Any] | None:
        """Return the `outcome`, `reason` and `log` of a method that failed on any split."""
        for failure in self.failures:
            fraction = failure.get("train_fraction", FULL_FRACTION)
            if (failure["dataset"], failure["method"], fraction) == (
                dataset,
                method,
                train_fraction,
            ):
                return failure
        return None

    @cached_property
    def pairs(self) -> set[tuple[str, str]]:
        """The data sets and methods that were requested, or have results."""
        return set(list_configured_pairs(self.config)) | {key[:2] for key in self._values}

    @cached_property
    def _copied_pairs(self) -> set[tuple[str, str]]:
        rows = self.costs[self.costs["copied"]]
        return set(zip(rows["dataset"], rows["method"], strict=True))

    def is_copied(self, method: str, datasets: Collection[str]) -> bool:
        """Return whether `resume` copied a fit of `method` on any of `datasets`."""
        return any((dataset, method) in self._copied_pairs for dataset in datasets)

    def get_title(self, name: str) -> str:
        return get_title(self.config, name)

    def get_marked_title(self, method: str, datasets: Collection[str]) -> str:
        """Return the title of `method`, with `COPIED_MARK` if it has copied fits on `datasets`."""
        return self.get_title(method) + (COPIED_MARK if self.is_copied(method, datasets) else "")

    def list_methods(self, datasets: Collection[str]) -> list[str]:
        methods = {method for dataset, method in self.pairs if dataset in datasets}
        return [name for name in self.config["methods"] if name in methods]

    def list_datasets(self, experiment: str | None = None, task: str | None = None) -> list[str]:
        """List the requested data sets and simulation scenarios."""
        datasets = {dataset for dataset, _ in self.pairs}
        return [
            name
            for name in list_selected_datasets(self.config)
            if name in datasets
            and experiment in (None, get_experiment(self.config, name))
            and task in (None, get_task(self.config, name))
        ]

    def list_available_datasets(self) -> list[str]:
        return [name for name in self.list_datasets() if name not in self.missing_datasets]

    def get_reference_method(self, datasets: Collection[str]) -> str | None:
        """Return the method against which the others are tested; None if there is no other."""
        methods = self.list_methods(datasets)
        if len(methods) < 2:
            return None
        name = self.config.get("reference_method", _DEFAULT_REFERENCE_METHOD)
        return name if name in methods else methods[-1]

    def get_test_train_ratio(self, dataset: str) -> float:
        """Return test rows over training rows; 0 for independent replications of a simulation."""
        if is_simulated(self.config, dataset):
            return 0.0
        description = self.provenance.get("data", {}).get(dataset, {})
        test_fraction = description.get("test_share", 1 / DEFAULT_FOLD_COUNT)
        return test_fraction / (1 - test_fraction)
