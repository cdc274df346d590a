"""The fits that a configuration requests, and their settings."""

import csv
import pkgutil
from collections.abc import Iterator, Sequence
from typing import Any

from workflow.engine.config.files import Config
from workflow.engine.config.profiles import get_profile
from workflow.engine.config.settings import FitSettings

DEFAULT_FOLD_COUNT = 5
DEFAULT_EXPERIMENT = "real"
FULL_FRACTION = 1.0
TASKS = "survival", "time_varying", "regression", "competing", "interval", "forecast"


def get_title(config: Config, name: str) -> str:
    """Return the label of a method or data set in tables."""
    entry = config["methods"].get(name) or config["datasets"].get(name) or {}
    return entry.get("title", name)


def list_scenarios(config: Config) -> list[str]:
    return [name for group in config["simulations"].values() for name in group["cells"]]


def is_simulated(config: Config, dataset: str) -> bool:
    return dataset not in config["datasets"]


def get_task(config: Config, dataset: str) -> str:
    if is_simulated(config, dataset):
        return pkgutil.resolve_name(get_profile(config).simulation_class)(dataset).task
    return config["datasets"][dataset]["task"]


def get_experiment(config: Config, dataset: str) -> str:
    if is_simulated(config, dataset):
        groups = config["simulations"].items()
        return next(name for name, group in groups if dataset in group["cells"])
    return config["datasets"][dataset].get("experiment", DEFAULT_EXPERIMENT)


def is_listed(config: Config, dataset: str, names: Sequence[str]) -> bool:
    """Return whether `names` contains `dataset` or its experiment."""
    return dataset in names or get_experiment(config, dataset) in names


def list_selected_datasets(config: Config) -> list[str]:
    """List the data sets and simulation scenarios to run."""
    names = list(dict.fromkeys([*config["datasets"], *list_scenarios(config)]))
    if "only_datasets" in config:
        return [name for name in names if is_listed(config, name, config["only_datasets"])]
    return [name for name in names if not is_listed(config, name, config["skip"])]


def list_selected_methods(config: Config) -> list[str]:
    if "only_methods" in config:
        return [name for name in config["methods"] if name in config["only_methods"]]
    return [name for name in config["methods"] if name not in config["skip"]]


def list_seeds(config: Config) -> list[int]:
    return config.get("seeds", [config["seed"]])


def list_train_fractions(config: Config) -> list[float]:
    """List the fractions in rising order. The tables need `FULL_FRACTION`, so it is always run."""
    return sorted({*map(float, config.get("train_fractions", ())), FULL_FRACTION})


def count_splits(entry: Config) -> int:
    if "splits" in entry:
        with open(entry["splits"], encoding="utf-8-sig") as file:
            rows = csv.DictReader(file)
            if not {"split", "row"} <= set(rows.fieldnames or ()):
                raise ValueError(f"{entry['splits']} must have the columns split,row.")
            return len({row["split"] for row in rows})
    if "test" in entry:
        return 1
    if entry.keys() & {"folds", "repeats"}:
        return entry.get("folds", DEFAULT_FOLD_COUNT) * entry.get("repeats", 1)
    return entry.get("own_splits", DEFAULT_FOLD_COUNT)


def count_replications(config: Config, dataset: str, method: str) -> int:
    count = config["simulations"][get_experiment(config, dataset)]["replications"]
    return min(count, config["methods"][method].get("replications", count))


def list_configured_pairs(config: Config) -> Iterator[tuple[str, str]]:
    """Yield each selected data set with each selected method that applies to it."""
    for dataset in list_selected_datasets(config):
        task = get_task(config, dataset)
        for method in list_selected_methods(config):
            entry = config["methods"][method]
            if task not in entry["tasks"] or is_listed(config, dataset, entry.get("not_in", ())):
                continue
            if "only_in" in entry and not is_listed(config, dataset, entry["only_in"]):
                continue
            if is_simulated(config, dataset) and entry.get("simulations") is False:
                continue
            yield dataset, method


def get_fit_settings(config: Config, dataset: str, method: str) -> FitSettings:
    """Return the settings for the first seed and all training rows."""
    entry = config["methods"][method]
    params, grid, space = (entry.get(key, {}) for key in ("params", "grid", "space"))
    if is_simulated(config, dataset) and isinstance(entry.get("simulations"), dict):
        params, grid, space = params | entry["simulations"], {}, {}
    estimator: Any = entry["class"]
    return FitSettings(
        dataset=dataset,
        estimator=estimator if isinstance(estimator, str) else estimator[get_task(config, dataset)],
        params=params,
        grid=grid,
        space=space,
        trial_count=config["tuning"]["trials"] if space else 0,
        search_params=entry.get("search", {}),
        is_encoded=entry.get("encoded", True),
        preprocessing=config["datasets"].get(dataset, {}).get("preprocessing"),
        seed=list_seeds(config)[0],
    )


def get_configured_metrics(config: Config, dataset: str) -> list[str | Config]:
    """Return the metrics that `config` names for `dataset`; empty for its task's defaults."""
    if is_simulated(config, dataset):
        return config["simulations"][get_experiment(config, dataset)].get("metrics", [])
    entry = config["datasets"][dataset]
    return config.get("metrics", {}).get(entry["task"]) or entry.get("metrics", [])


def is_in_calibration_figure(config: Config, dataset: str) -> bool:
    if is_simulated(config, dataset) or get_task(config, dataset) not in ("survival", "regression"):
        return False
    experiments = get_profile(config).calibration_experiments
    return experiments is None or get_experiment(config, dataset) in experiments
