"""Reading of the formats whose columns have types: Parquet, Stata, SPSS and SAS."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import pyreadstat

from nncde.data.columns import normalize_label

_PARQUET_SUFFIXES = ".parquet", ".pq"
_READSTAT_READERS: dict[str, Callable[..., tuple[Any, Any]]] = {
    ".dta": pyreadstat.read_dta,
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".sas7bdat": pyreadstat.read_sas7bdat,
    ".xpt": pyreadstat.read_xport,
}
TYPED_SUFFIXES = *_PARQUET_SUFFIXES, *_READSTAT_READERS


def _apply_value_labels(column: pd.Series, label_by_value: dict[Any, str]) -> pd.Series:
    """Replace values with their labels, as text: a number may have one label, such as "unknown"."""
    return column.map(
        lambda value: normalize_label(label_by_value.get(value, value)), na_action="ignore"
    ).astype("string")


def _read_labelled_file(path: Path, encoding: str | None) -> pd.DataFrame:
    suffix = path.suffix.casefold()
    is_stata = suffix == ".dta"
    cells, metadata = _READSTAT_READERS[suffix](path, encoding=encoding, metadataonly=is_stata)
    if is_stata:
        # pandas converts all of Stata's date formats, and pyreadstat only a few.
        cells = pd.read_stata(path, convert_categoricals=False)
    for name, label_by_value in metadata.variable_value_labels.items():
        cells[name] = _apply_value_labels(cells[name], label_by_value)
    return cells


def read_typed_file(path: Path, encoding: str | None) -> pd.DataFrame:
    """Read a file with one of `TYPED_SUFFIXES`. The rows are numbered from 1."""
    if path.suffix.casefold() in _PARQUET_SUFFIXES:
        cells = pd.read_parquet(path)
    else:
        cells = _read_labelled_file(path, encoding)
    cells = cells.reset_index(drop=not any(cells.index.names)).rename(columns=str)
    return cells.set_axis(cells.index + 1)
