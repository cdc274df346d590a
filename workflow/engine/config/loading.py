"""Merging a user's overrides into a profile."""

from collections.abc import Iterable
from typing import Any

from workflow.engine.config.files import Config, read_builtin_config
from workflow.engine.config.profiles import load_profiles
from workflow.engine.config.selection import DEFAULT_EXPERIMENT, TASKS, list_scenarios
from workflow.engine.config.validation import ConfigError, check_config, check_schema

DEFAULT_PROFILE = "quick"
DEFAULT_TRIAL_COUNT = 20
_USER_FILE_KEYS = {"path", "time", "event", "target", "features"}
# These keys describe an entry's role in its own profile, and do not apply in a user's study.
_PROFILE_KEYS = {"metrics", "extra_metrics", "metric_overrides", "required", "tables"}
_PROFILE_KEYS |= {"only_in", "not_in", "replications"}


def _merge_values(base: Any, override: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(override, dict)):
        return override
    return base | {key: _merge_values(base.get(key), value) for key, value in override.items()}


def _merge_layers(names: Iterable[str]) -> Config:
    config: Config = {"datasets": {}, "methods": {}}
    for name in names:
        config = _merge_values(config, read_builtin_config(name))
    return config


def _list_mentioned_names(overrides: Config, section: str) -> list[str]:
    """List the names in `overrides` that refer to "methods" or "datasets", in order."""
    names = [*overrides.get(f"only_{section}", ()), *overrides.get(section, ())]
    for table in overrides.get("tables", {}).values():
        names += table.get(section, ())
    if section == "methods" and "reference_method" in overrides:
        names.append(overrides["reference_method"])
    return names


def _select_entries(catalogue: Config, overrides: Config, section: str) -> Config:
    """Take the entries that `overrides` names from `catalogue`, in the order of naming."""
    entries: Config = {}
    for name in _list_mentioned_names(overrides, section):
        if name in overrides.get(section, ()):
            entries[name] = {}
            if "class" in overrides[section][name]:
                continue
        for key, entry in catalogue[section].items():
            is_experiment = section == "datasets" and name == entry.get(
                "experiment", DEFAULT_EXPERIMENT
            )
            if key == name or is_experiment:
                entries[key] = {
                    field: value for field, value in entry.items() if field not in _PROFILE_KEYS
                }
    return entries


def _check_dataset_names(config: Config, overrides: Config, builtin_names: set[str]) -> None:
    # Merged with a built-in entry, a user's file would get its rows or its published scores.
    for name, entry in overrides.get("datasets", {}).items():
        is_builtin = name in builtin_names and _USER_FILE_KEYS & entry.keys()
        if is_builtin or name in list_scenarios(config):
            raise ConfigError(
                f"datasets.{name}", "a built-in data set has that name. Rename yours."
            )


def _complete_methods(config: Config, overrides: Config) -> None:
    """Set the default `tasks`, and replace built-in grids by spaces if there is a random search."""
    user_entries = overrides.get("methods", {})
    if any("space" in entry for entry in user_entries.values()):
        config.setdefault("tuning", {"trials": DEFAULT_TRIAL_COUNT})
    spaces = read_builtin_config("spaces") if "tuning" in config else {}
    for name, entry in config["methods"].items():
        entry, user_entry = dict(entry), user_entries.get(name, {})
        if "class" in entry:
            entry.setdefault(
                "tasks", list(TASKS if isinstance(entry["class"], str) else entry["class"])
            )
        if name in spaces and not user_entry.keys() & {"class", "grid", "space"}:
            fixed_params = user_entry.get("params", {})
            entry["space"] = {
                key: dimension for key, dimension in spaces[name].items() if key not in fixed_params
            }
        if "space" in entry and "grid" not in user_entry:
            entry.pop("grid", None)
        config["methods"][name] = entry


def load_config(overrides: Config) -> Config:
    """Merge `overrides` into their profile, and validate. Mappings merge, and lists replace."""
    check_schema(overrides, check_required=False)
    name = overrides.get("profile", DEFAULT_PROFILE)
    if name not in load_profiles():
        raise ConfigError("profile", f"{name!r} is not one of {list(load_profiles())}.")
    profile = load_profiles()[name]
    base = {"profile": name, "output": f"results/runs/{name}"} | _merge_layers(profile.layers)
    catalogue = _merge_layers(profile.catalogue)
    builtin_names = {*base["datasets"], *catalogue["datasets"]}
    if profile.catalogue:
        for section in "datasets", "methods":
            base[section] = _select_entries(catalogue, overrides, section)
        user_methods = [
            key for key, entry in overrides.get("methods", {}).items() if "class" in entry
        ]
        if user_methods:
            base["reference_method"] = user_methods[0]
    config = _merge_values(base, overrides)
    _complete_methods(config, overrides)
    check_config(config, catalogue)
    _check_dataset_names(config, overrides, builtin_names)
    return config
