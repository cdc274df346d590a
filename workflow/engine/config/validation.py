"""Validation of a configuration that needs neither data nor imports of the methods."""

import difflib
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path

import jsonschema

from workflow.engine.config.files import ROOT, Config, read_yaml
from workflow.engine.config.selection import (
    DEFAULT_EXPERIMENT,
    list_scenarios,
    list_selected_datasets,
)

_FILE_KEYS = "path", "test", "splits"


class ConfigError(ValueError):
    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"Bad configuration at $.{key}".removesuffix(".") + f": {problem}")


def check_names(key: str, names: Iterable[str], known_names: Collection[str]) -> None:
    """Raise a `ConfigError` for `key` unless all `names` are in `known_names`."""
    for name in names:
        if name not in known_names:
            matches = difflib.get_close_matches(name, list(known_names), n=1)
            suggestion = f" Did you mean {matches[0]!r}?" if matches else ""
            raise ConfigError(key, f"nothing is called {name!r}.{suggestion}")


@cache
def _load_validator() -> jsonschema.Draft202012Validator:
    return jsonschema.Draft202012Validator(read_yaml(ROOT / "workflow/schemas/config.schema.yaml"))


def check_schema(config: Config, check_required: bool = True) -> None:
    """Validate against the JSON schema. Overrides alone need `check_required=False`."""
    errors = [
        error
        for error in _load_validator().iter_errors(config)
        if check_required or error.validator not in ("required", "dependentRequired", "anyOf")
    ]
    if error := jsonschema.exceptions.best_match(errors):
        problem = error.message
        if error.validator == "not":
            number = float(str(error.instance))
            decimal = f"{number:.15f}".rstrip("0").removesuffix(".")
            problem = f"YAML reads {error.instance} as text; write it as {decimal}"
        raise ConfigError(error.json_path.removeprefix("$").removeprefix("."), problem)


def _check_selection(config: Config, catalogue: Config) -> None:
    methods = {*config["methods"], *catalogue["methods"]}
    entries = catalogue["datasets"] | config["datasets"]
    datasets = {*entries, *list_scenarios(config), *config["simulations"]}
    datasets |= {entry.get("experiment", DEFAULT_EXPERIMENT) for entry in entries.values()}
    check_names("skip", config["skip"], methods | datasets)
    check_names("only_datasets", config.get("only_datasets", ()), datasets)
    for key in "only_methods", "refit":
        check_names(key, config.get(key, ()), methods)
    if "reference_method" in config:
        check_names("reference_method", [config["reference_method"]], methods)
    for name, table in config.get("tables", {}).items():
        if name == "macros":
            raise ConfigError("tables.macros", "macros.tex is reserved; rename the table.")
        check_names(f"tables.{name}.methods", table.get("methods", ()), methods)
        check_names(f"tables.{name}.datasets", table.get("datasets", ()), datasets)
        if "reference_method" in table:
            key = f"tables.{name}.reference_method"
            check_names(key, [table["reference_method"]], table.get("methods", methods))


def _check_method(name: str, entry: Config) -> None:
    if isinstance(entry["class"], dict):
        for task in entry["tasks"]:
            if task not in entry["class"]:
                raise ConfigError(f"methods.{name}.class", f"no class for the task {task!r}.")
    if entry.get("space") and entry.get("grid"):
        raise ConfigError(f"methods.{name}.space", "give either space or grid, not both.")
    for parameter, dimension in entry.get("space", {}).items():
        if isinstance(dimension, dict):
            ((low, high),) = dimension.values()
            if low >= high:
                key = f"methods.{name}.space.{parameter}"
                raise ConfigError(key, f"the lower limit {low} must be below the upper, {high}.")


def _check_directories(config: Config) -> None:
    """Both directories have subdirectories that are deleted and rewritten."""
    paths = {key: Path(config[key]).resolve() for key in ("output", "reference") if key in config}
    if "reference" in paths:
        if Path.cwd().is_relative_to(paths["reference"]):
            raise ConfigError("reference", "name a subdirectory, not the working directory.")
        if paths["reference"] == paths["output"]:
            raise ConfigError("reference", "it must differ from output.")


def check_config(config: Config, catalogue: Config) -> None:
    """Validate a merged configuration. Names in `catalogue` are known, too."""
    check_schema(config)
    _check_selection(config, catalogue)
    _check_directories(config)
    for name, entry in config["methods"].items():
        _check_method(name, entry)


def check_input_files(config: Config) -> None:
    for path in config.get("documents", ()):
        if not Path(path).is_file():
            raise ConfigError("documents", f"{path} does not exist.")
    for name in list_selected_datasets(config):
        entry = config["datasets"].get(name, {})
        for key in _FILE_KEYS:
            if key in entry and not Path(entry[key]).is_file():
                raise ConfigError(f"datasets.{name}.{key}", f"{entry[key]} does not exist.")
