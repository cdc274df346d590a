"""The validation that needs imports. It runs before any fit."""

import importlib.util
import pkgutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from workflow.engine.config.files import Config, read_builtin_config
from workflow.engine.config.selection import get_task, list_configured_pairs
from workflow.engine.config.validation import ConfigError, check_input_files
from workflow.engine.execution.tasks import Task
from workflow.engine.fitting.adapter import MethodAdapter
from workflow.engine.scoring.metrics import check_metrics, list_metric_entries
from workflow.engine.storage.sources import SourceIndex, get_module_name

_PARAMETER_KEYS = "params", "grid", "space", "search", "simulations"


def _list_classes(entry: Config) -> list[str]:
    return [entry["class"]] if isinstance(entry["class"], str) else list(entry["class"].values())


def _list_parameters(entry: Config) -> list[tuple[str, str]]:
    """List the names of a method's parameters, each with the key under which it appears."""
    keys = [key for key in _PARAMETER_KEYS if isinstance(entry.get(key), dict)]
    return [(key, name) for key in keys for name in entry[key]]


def _list_function_paths(config: Config) -> Iterator[tuple[str, str]]:
    for key, _, metrics in list_metric_entries(config):
        yield from ((key, metric["function"]) for metric in metrics if not isinstance(metric, str))
    for name, entry in config["methods"].items():
        for path in entry.get("metric_overrides", {}).values():
            yield f"methods.{name}.metric_overrides", path
    for name, entry in config["datasets"].items():
        for key in entry.keys() & {"loader", "preprocessing"}:
            yield f"datasets.{name}.{key}", entry[key]


def _check_module(index: SourceIndex, key: str, dotted_path: str) -> None:
    module = get_module_name(dotted_path)
    if index.find_module(module) is None:
        raise ConfigError(key, f"Cannot find the module {module!r} in {Path.cwd()} or on the path.")
    for file in index.find_dependencies(module).files.values():
        if file.is_user_code and file.path.suffix == ".py":
            # Python trusts cached bytecode if the source has the same size and time, in seconds.
            Path(importlib.util.cache_from_source(str(file.path))).unlink(missing_ok=True)


def _import_name(key: str, dotted_path: str) -> Any:
    try:
        return pkgutil.resolve_name(dotted_path)
    except (ImportError, AttributeError) as error:
        raise ConfigError(key, f"cannot import {dotted_path}: {error}") from error


def check_references(config: Config, index: SourceIndex) -> None:
    """Check that the files, scenarios, metrics and modules that `config` names exist."""
    check_input_files(config)
    for name, group in config["simulations"].items():
        for scenario in group["cells"]:
            try:
                get_task(config, scenario)
            except ValueError as error:
                raise ConfigError(f"simulations.{name}.cells", str(error)) from None
    check_metrics(config)
    for key, path in _list_function_paths(config):
        _check_module(index, key, path)
        _import_name(key, path)
    methods = {method for _, method in list_configured_pairs(config)}
    if not methods:
        raise ConfigError("methods", "no selected method applies to a selected data set.")
    for name in sorted(methods):
        for path in _list_classes(config["methods"][name]):
            _check_module(index, f"methods.{name}.class", path)


def _is_builtin(name: str, entry: Config, builtin_methods: Config, spaces: Config) -> bool:
    if name not in builtin_methods or entry["class"] != builtin_methods[name]["class"]:
        return False
    builtin_parameters = _list_parameters(builtin_methods[name] | {"space": spaces.get(name)})
    known_names = {parameter for _, parameter in builtin_parameters}
    return all(parameter in known_names for _, parameter in _list_parameters(entry))


def check_classes(config: Config, tasks: list[Task]) -> None:
    """Import the classes of `tasks`, and check their hooks and the names of their parameters.

    Unmodified built-in methods are skipped, since importing torch takes seconds.
    """
    builtin_methods, spaces = (
        read_builtin_config("methods")["methods"],
        read_builtin_config("spaces"),
    )
    for name, path in dict.fromkeys((task.method, task.settings.estimator) for task in tasks):
        entry = config["methods"][name]
        if _is_builtin(name, entry, builtin_methods, spaces):
            continue
        estimator_class = _import_name(f"methods.{name}.class", path)
        adapter = MethodAdapter.from_path(path)
        if missing_hooks := adapter.list_missing_hooks():
            raise ConfigError(
                f"methods.{name}.class",
                f"{path} lacks {', '.join(missing_hooks)}; it must be a scikit-learn estimator.",
            )
        for key, parameter in _list_parameters(entry):
            if not adapter.accepts_parameter(parameter):
                problem = f"{estimator_class.__name__} has no parameter {parameter!r}."
                raise ConfigError(f"methods.{name}.{key}.{parameter}", problem)
