"""The location of the project's files, and reading YAML."""

from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).parents[3]
Config = dict[str, Any]


def read_yaml(path: Path) -> Config:
    return yaml.safe_load(path.read_text(encoding="utf-8-sig"))


@cache
def _parse_builtin_config(name: str) -> Config:
    return read_yaml(ROOT / "config" / f"{name}.yaml")


def read_builtin_config(name: str) -> Config:
    return deepcopy(_parse_builtin_config(name))


def read_overrides(path: Path | None) -> Config:
    """Read a user's configuration file. None gives no overrides."""
    if path is None:
        return {}
    try:
        overrides = read_yaml(path) or {}
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(overrides, dict):
        raise ValueError(f"{path} must hold 'key: value' settings.")
    return overrides
