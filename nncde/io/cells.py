"""Type inference for text cells. Ambiguous notation raises an error."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nncde.data.text import AMOUNT_PATTERN, DATE_PATTERN

# "None" is excluded because it is a common category. In a numeric column it raises an error.
_MISSING_MARKERS = {"", ".", "na", "n/a", "nan", "null", "#n/a", "<na>"}
_THOUSANDS_SEPARATORS = {".": ",", ",": "."}
_STRING_DTYPE = "string[pyarrow]"


@dataclass(frozen=True)
class Notation:
    """The user's parsing options: decimal mark, missing-value markers, sheet and encoding."""

    decimal: str | None = None
    missing: Sequence[str] = ()
    sheet: str | None = None
    encoding: str | None = None


def _is_text(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.StringDtype) or column.dtype == object


def _collapse_whitespace(column: pd.Series) -> pd.Series:
    """Collapse whitespace, so that a double or no-break space does not create a new category."""
    return column.str.replace(r"[\s\p{Z}]+", " ", regex=True)


def _build_number_pattern(decimal_mark: str) -> str:
    """Return a regex for a number with this decimal mark and optional thousands separators."""
    separator = rf"[{_THOUSANDS_SEPARATORS[decimal_mark]}' \x{{a0}}\x{{202f}}]"
    integer_part = rf"(\d*|[1-9]\d{{0,2}}({separator}\d{{3}})+)"
    return rf"[-+]?{integer_part}([{decimal_mark}]\d+)?([eE][-+]?\d+)?"


def _infer_decimal_mark(columns: list[pd.Series], separator: str | None) -> str:
    """Infer the decimal mark from the numbers that are valid with only one of the two marks."""
    requires_comma = False
    ambiguous_cell = typed_cell = None
    for column in columns:
        valid_with_point = column.str.fullmatch(_build_number_pattern("."), na=False)
        valid_with_comma = column.str.fullmatch(_build_number_pattern(","), na=False)
        if (valid_with_point & ~valid_with_comma).any():
            return "."
        if (valid_with_comma & ~valid_with_point).any():
            requires_comma = True
        valid_with_both = column[valid_with_point & valid_with_comma]
        is_ambiguous = valid_with_both.str.contains(",", regex=False)
        has_point = valid_with_both.str.contains(".", regex=False)
        # In a comma-separated file, a point is a decimal mark. It is ambiguous in a file with
        # semicolons, and with other separators if the column mixes values like 999 and 1.137.
        if separator == ";" or (separator not in (",", None) and not has_point.all()):
            is_ambiguous |= has_point
        if ambiguous_cell is None and is_ambiguous.any():
            row = is_ambiguous.idxmax()
            ambiguous_cell = f"Column {column.name!r} has {column[row]!r} in row {row}"
        if separator is None and has_point.any():
            row = has_point.idxmax()
            typed_cell = f"Column {column.name!r} has {column[row]!r} in row {row}"
    if requires_comma and typed_cell:
        # A workbook's numeric cells have a point, whatever the decimal mark of its text cells.
        ambiguous_cell = typed_cell
    elif requires_comma:
        return ","
    if ambiguous_cell:
        raise ValueError(
            f"{ambiguous_cell}, which may have a decimal mark or a thousands separator. Specify "
            "the decimal mark with --decimal , or --decimal ."
        )
    return "."


def _parse_column(column: pd.Series, decimal_mark: str) -> pd.Series:
    """Return floats if every cell is numeric. Otherwise return text, which the encoder checks."""
    if decimal_mark == ".":
        try:
            return pd.Series(
                column.astype("double[pyarrow]").to_numpy(float, na_value=np.nan), column.index
            )
        except ValueError:
            pass  # At least one cell is not a plain number.
    codes, unique_cells = pd.factorize(column)
    cells = pd.Series(unique_cells, dtype=_STRING_DTYPE)
    signed = cells.str.replace("−", "-")
    has_leading_digit = signed.str.contains(r"^[-+]?[.,]?\d")
    is_numeric = has_leading_digit & signed.str.fullmatch(_build_number_pattern(decimal_mark))
    without_separators = signed.str.replace(rf"[^-+\deE{decimal_mark}]", "", regex=True)
    normalized = without_separators.str.replace(decimal_mark, ".")
    if is_numeric.all():
        values = np.r_[normalized.astype("double[pyarrow]").to_numpy(float), np.nan]
        return pd.Series(values[codes], column.index)
    # A missing cell has the code -1, which selects the appended last element.
    is_text_cell = np.r_[~is_numeric.to_numpy(bool), False][codes]
    _check_no_formatted_values(column[is_text_cell], column.count())
    mixed_cells = _collapse_whitespace(cells).mask(is_numeric, normalized)
    values = np.r_[mixed_cells.to_numpy(object), np.array([None])]
    return pd.Series(values[codes], column.index, object)


def _check_no_formatted_values(text: pd.Series, non_missing_count: int) -> None:
    """Raise ValueError if at least half of a column is amounts, dates or numbers.

    `text` holds its non-numeric cells. With few distinct values, such a column would otherwise be
    treated as categorical.
    """
    formatted = text[_collapse_whitespace(text).str.fullmatch(f"({AMOUNT_PATTERN}|{DATE_PATTERN})")]
    numeric_count = non_missing_count - len(text)
    if len(formatted) and len(formatted) + numeric_count >= non_missing_count / 2:
        cell = formatted.iloc[0]
        kind = "a date" if re.fullmatch(DATE_PATTERN, cell) else "a formatted number"
        raise ValueError(
            f"Column {text.name!r} has {cell!r} in row {formatted.index[0]}, which is {kind}. "
            "Write plain numbers with one decimal mark, or exclude the column (--exclude). If its "
            "values are category labels, use --categorical."
        )


def parse_cells(
    table: pd.DataFrame,
    categories: Mapping[str, Collection[str]],
    notation: Notation,
    separator: str | None,
) -> pd.DataFrame:
    """Replace missing-value markers with NaN, and convert numeric text columns to floats.

    The columns in `categories` become categorical, and their listed levels are never markers.
    """
    markers = _MISSING_MARKERS | {token.strip().lower() for token in notation.missing}
    numeric_markers = pd.to_numeric(
        pd.Series(notation.missing, dtype=object), errors="coerce"
    ).dropna()
    columns = dict(table.items())
    inferred_names = []
    for name, column in table.items():
        if _is_text(column):
            text, levels = column.astype(_STRING_DTYPE).str.strip(), categories.get(name, ())
            column_markers = markers - {level.lower() for level in levels}
            columns[name] = text.mask(text.str.lower().isin(column_markers))
            if name in categories:
                columns[name] = _collapse_whitespace(columns[name])
            else:
                inferred_names.append(name)
    decimal_mark = notation.decimal or _infer_decimal_mark(
        [columns[name] for name in inferred_names], separator
    )
    columns |= {name: _parse_column(columns[name], decimal_mark) for name in inferred_names}
    if len(numeric_markers):
        columns = {
            name: column.mask(column.isin(numeric_markers)) for name, column in columns.items()
        }
    columns |= {name: columns[name].astype("category") for name in categories}
    return pd.DataFrame(columns, copy=False)
