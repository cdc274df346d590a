"""Validation and parsing of a single column. Errors name the column and the row."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

_BOOLEAN_LITERALS = {"true": 1, "false": 0}
_MAX_LEVELS_FOR_HINT = 12  # up to this many distinct values, an error suggests --categorical


def normalize_label(value: Any) -> str:
    """Convert `value` to an NFC-normalized string, so that 1, 1.0 and " 1" are one category."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return unicodedata.normalize("NFC", str(value).strip())


def format_column_name(*parts: Any) -> str:
    """Join `parts` into a name such as ``incidence_relapse_365``, skipping None."""
    return "_".join(normalize_label(part) for part in parts if part is not None)


def format_values(values: Sequence[Any], max_count: int = 8) -> str:
    """Format the first `max_count` values for a message, and count the remainder."""
    text = ", ".join(repr(value) for value in values[:max_count])
    if len(values) > max_count:
        text += f" and {len(values) - max_count} more"
    return text


def convert_to_series(values: Any, name: str, copy: bool | None = None) -> pd.Series:
    """Convert `values` to a Series. An existing index and name are preserved.

    With ``copy=False``, the result may share the memory of an array.
    """
    column = pd.Series(values, copy=copy)
    return column.rename(name) if column.name is None else column


def check_no_missing(column: pd.Series) -> None:
    """Raise ValueError if `column` has a missing value."""
    is_missing = column.isna().to_numpy()
    if is_missing.any():
        raise ValueError(
            f"Column {column.name!r} has a missing value (NaN) in row "
            f"{column.index[np.argmax(is_missing)]} ({is_missing.sum()} in total). "
            "Fill or remove those rows."
        )


def _format_parse_hint(column: pd.Series, cell: str, feature: bool) -> str:
    """Return the part of an error message that says how to correct the non-numeric `cell`."""
    if any(character.isdigit() for character in cell) and not cell.startswith("#"):
        hint = " Write it as a plain number."
    else:
        hint = f" If it marks a missing value, pass --missing {cell!r} (in Python, use NaN)."
    if feature and column.nunique() <= _MAX_LEVELS_FOR_HINT:
        hint += " If the column is categorical, use --categorical or dtype 'category'."
    return hint


def parse_floats(column: pd.Series, is_feature: bool = False, dtype: type = float) -> np.ndarray:
    """Parse `column` as floats of type `dtype`, with NaN for missing cells.

    Text and infinity raise ValueError. If `is_feature` is true, the message may suggest declaring
    the column categorical.
    """
    if column.dtype.kind in "mM":
        raise ValueError(
            f"Column {column.name!r} contains dates or durations. Convert it to numbers, or "
            "exclude it (--exclude)."
        )
    if column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported (column {column.name!r}).")
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        values = column.to_numpy(dtype)
        if not np.isinf(values).any():
            return values
    parsed = column
    if column.dtype.kind not in "biuf":
        parsed = pd.to_numeric(column.astype(object), errors="coerce").astype(float)
        is_text = parsed.isna().to_numpy()
        lowercase = column[is_text].astype(str).str.lower()
        parsed[is_text] = lowercase.map(_BOOLEAN_LITERALS).to_numpy(float)
    values = parsed.to_numpy(dtype=dtype, na_value=np.nan)
    is_invalid = ~np.isfinite(values) & column.notna().to_numpy()
    if is_invalid.any():
        row_index = int(np.argmax(is_invalid))
        cell = normalize_label(column.iloc[row_index])
        raise ValueError(
            f"Column {column.name!r} has {cell!r} in row {column.index[row_index]}, "
            f"which is not a finite number.{_format_parse_hint(column, cell, is_feature)}"
        )
    return values


def parse_finite_floats(column: pd.Series) -> np.ndarray:
    """Parse `column` as floats. Missing values, text and infinity raise ValueError."""
    check_no_missing(column)
    return parse_floats(column)


def convert_to_days(column: pd.Series) -> pd.Series:
    """Convert a timedelta column to days. Return any other column unchanged."""
    column = column.infer_objects()
    return column / np.timedelta64(1, "D") if column.dtype.kind == "m" else column


def convert_to_floats(values: Any) -> np.ndarray:
    """Convert an array of any shape to floats. Timedeltas are converted to days."""
    array = np.asarray(values)
    if array.dtype.kind == "M":
        raise ValueError("Expected times since the start of follow-up, not dates.")
    if array.dtype.kind in "mO":
        array = convert_to_days(pd.Series(array.ravel())).to_numpy().reshape(array.shape)
    return np.asarray(array, float)


def parse_nonnegative_times(column: pd.Series) -> np.ndarray:
    """Parse `column` as finite times >= 0. Timedeltas are converted to days."""
    times = parse_finite_floats(convert_to_days(column))
    if (times < 0).any():
        row_index = int(np.argmax(times < 0))
        raise ValueError(
            f"Column {column.name!r} has the negative time {times[row_index]:g} in row "
            f"{column.index[row_index]}."
        )
    return times
