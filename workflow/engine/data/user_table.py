"""The loader for a user's file, which is read as ``nncde fit`` reads it."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nncde.data.text import is_category
from nncde.io.cells import Notation
from nncde.io.description import describe_training_data
from nncde.io.roles import Roles
from nncde.io.training import FileData, Selection, read_training_data
from workflow.engine.config.files import Config
from workflow.engine.data.dataset import Dataset

# The reader expects lists of strings here, but YAML may give a single value of any type.
_LIST_KEYS = "event_value", "censored", "missing"


def _build_options(options_class: type, entry: Config) -> Any:
    names = [field.name for field in fields(options_class)]
    values = {name: entry[name] for name in names if name in entry}
    for key in values.keys() & _LIST_KEYS:
        items = values[key] if isinstance(values[key], list) else [values[key]]
        values[key] = list(map(str, items))
    return options_class(**values)


def _read_file(entry: Config, path: Path) -> FileData:
    options = [_build_options(cls, entry) for cls in (Roles, Selection, Notation)]
    data = read_training_data(path, *options)
    print(f"{path}: {describe_training_data(data)}")
    if entry["task"] == "interval":
        # Methods expect times. The reader marks left censoring with -inf.
        data.y["lower"][np.isneginf(data.y["lower"])] = 0
    return data


def infer_categories(X: pd.DataFrame) -> pd.DataFrame:
    """Infer the categorical columns from all rows, so that every fold has the same dtypes."""
    X = X.astype({name: "category" for name, column in X.items() if is_category(column)})
    return X.astype(dict.fromkeys(X.select_dtypes("object"), float))


def load_user_table(entry: Config, paths: list[Path]) -> Dataset:
    data = _read_file(entry, paths[0])
    if "test" not in entry:
        return Dataset(infer_categories(data.X), data.y, groups=data.groups)
    test = _read_file(entry | {"features": list(data.X)}, Path(entry["test"]))
    X, y = pd.concat([data.X, test.X.set_axis(data.X.columns, axis=1)]), np.r_[data.y, test.y]
    X = X.astype(dict.fromkeys(data.X.select_dtypes("category"), "category"))
    groups = None if data.groups is None else np.r_[data.groups, np.full(len(test.y), -1)]
    return Dataset(infer_categories(X), y, [np.arange(len(data.y), len(y))], groups)
