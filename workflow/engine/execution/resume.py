"""Copying results from a reference, where it fitted the same settings to the same data."""

import json
import pkgutil
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from workflow.engine.config.files import Config
from workflow.engine.config.profiles import get_builtin_reference_directory, get_reference_directory
from workflow.engine.config.selection import get_fit_settings
from workflow.engine.config.settings import FitSettings
from workflow.engine.data.dataset import Dataset
from workflow.engine.execution.tasks import Plan
from workflow.engine.fitting.candidates import list_candidates
from workflow.engine.scoring.metrics import BUILTIN_SUFFIX, get_score_settings
from workflow.engine.storage.hashing import compute_key
from workflow.engine.storage.results import FIT_COLUMNS, Results
from workflow.engine.storage.store import FitKeys

# The keys of a data set's entry that change neither its rows nor its splits. `sha256` pins `url`.
_DESCRIPTIVE_KEYS = {"title", "experiment", "metrics", "extra_metrics", "preprocessing", "url"}
_LOCAL_FILE_KEYS = {"path", "splits", "test"}
_HASHED_FILE_KEYS = {"path", "test"}  # `content_sha256` covers these files
_BUILTIN_LOADER_PREFIX = "workflow."


def _get_source_entry(entry: Config) -> Config:
    """Return the keys that determine the data, without the name of a built-in loader."""
    source = {key: value for key, value in entry.items() if key not in _DESCRIPTIVE_KEYS}
    if source.get("loader", "").startswith(_BUILTIN_LOADER_PREFIX):
        del source["loader"]
    return source


def has_same_data(
    reference: Results, config: Config, descriptions: dict[str, Any], dataset: str
) -> bool:
    """Return whether `config` is known to give `dataset` the rows and splits of `reference`."""
    entry = config["datasets"].get(dataset)
    recorded_entry = reference.config["datasets"].get(dataset)
    if entry is None or recorded_entry is None:
        return entry is recorded_entry  # a scenario's name determines its data
    counts = reference.provenance.get("data", {}).get(dataset, {})
    hashed_keys = _HASHED_FILE_KEYS if "content_sha256" in counts else set()
    if entry.keys() & (_LOCAL_FILE_KEYS - hashed_keys):
        return False
    has_same_counts = counts.items() <= descriptions[dataset].items()
    return has_same_counts and _get_source_entry(entry) == _get_source_entry(recorded_entry)


class Reference:
    """The fits that a reference holds."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self._is_inert_by_dataset: dict[str, list[bool]] = {}

    @cached_property
    def _resume_keys(self) -> dict[Any, Any]:
        return self.results.read_table("costs").set_index(FIT_COLUMNS)["resume_key"].to_dict()

    @cached_property
    def _candidates(self) -> dict[Any, list[str]]:
        table = self.results.read_table("candidates")
        return table.groupby(FIT_COLUMNS)["params"].agg(list).to_dict()

    def _is_preprocessing_inert(self, plan: Plan, settings: FitSettings, split: int) -> bool:
        """Return whether the preprocessing, fitted on `split`, leaves all rows unchanged."""
        if settings.dataset not in self._is_inert_by_dataset:
            data = Dataset.read(Path(plan.config["output"]), settings.dataset)
            transformer_class = pkgutil.resolve_name(str(settings.preprocessing))
            samples = map(data.get_training_sample, range(len(data.test_indices or ())))
            self._is_inert_by_dataset[settings.dataset] = [
                data.X.equals(transformer_class().fit(sample.X, sample.y).transform(data.X))
                for sample in samples
            ]
        return self._is_inert_by_dataset[settings.dataset][split]

    def contains(self, plan: Plan, method: str, settings: FitSettings, keys: FitKeys) -> bool:
        fit = settings.dataset, method, keys.split, settings.seed, settings.train_fraction
        if fit not in self._resume_keys:
            return False
        if pd.notna(self._resume_keys[fit]):
            return self._resume_keys[fit] == keys.resume_key
        # Release 0.2.0 wrote no keys, so its recorded configuration is compared instead.
        recorded = get_fit_settings(self.results.config, settings.dataset, method)
        recorded = replace(recorded, seed=settings.seed)
        if settings.preprocessing and not recorded.preprocessing:
            if not self._is_preprocessing_inert(plan, settings, keys.split):
                return False
            recorded = replace(recorded, preprocessing=settings.preprocessing)
        if recorded != settings:
            return False
        # A resumed run of that release recorded its own grid for the fits that it copied.
        recorded_candidates = list(map(json.loads, self._candidates.get(fit, ["{}"])))
        has_same_candidates = recorded_candidates == list_candidates(settings, keys.split)
        return has_same_candidates and has_same_data(
            self.results, plan.config, plan.datasets, settings.dataset
        )


def list_references(config: Config) -> list[Reference]:
    """List the references from which `resume` copies: the study's own, then the profile's."""
    if not config["resume"]:
        return []
    directories = (
        get_reference_directory(config),
        get_builtin_reference_directory(config["profile"]),
    )
    candidates = map(Results, dict.fromkeys(directories))
    return [Reference(results) for results in candidates if results.exists()]


def _identify_metric(
    config: Config, function_keys: dict[str, str], dataset: str, method: str, name: str
) -> tuple[str, str] | None:
    """Return the dotted path and code key of the function behind `name`; None for the registry."""
    settings = get_score_settings(config, dataset, method)
    metrics = [*settings.metrics, *settings.extra_metrics]
    paths = {entry["name"]: entry["function"] for entry in metrics if not isinstance(entry, str)}
    path = (paths | settings.metric_overrides).get(name.removesuffix(BUILTIN_SUFFIX))
    return (path, function_keys.get(path, compute_key({}))) if path else None


def _drop_redefined_metrics(table: pd.DataFrame, plan: Plan, reference: Results) -> pd.DataFrame:
    columns = ["dataset", "method", "metric"]
    recorded_keys = reference.provenance.get("metric_functions", {})
    unchanged = [
        group
        for group in table[columns].drop_duplicates().itertuples(index=False, name=None)
        if _identify_metric(plan.config, plan.code["metric_functions"], *group)
        == _identify_metric(reference.config, recorded_keys, *group)
    ]
    return table[table.set_index(columns).index.isin(unchanged)]


def copy_rows(
    plan: Plan, reference: Results, fits: Iterable[dict[str, Any]], name: str
) -> pd.DataFrame:
    """Return the rows of the reference's table `name` that belong to `fits`."""
    table = reference.read_table(name).drop(columns=["experiment", "resume_key"], errors="ignore")
    table = table.merge(pd.DataFrame(fits), on=FIT_COLUMNS).assign(copied=True)
    return _drop_redefined_metrics(table, plan, reference) if name == "metrics" else table
