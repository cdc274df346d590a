"""Resolution of the column names that a user specifies."""

from collections.abc import Iterable

import pandas as pd

from nncde.data.columns import format_values, normalize_label

# The estimators require one column, so a table without covariates gets this constant one.
CONSTANT_COLUMN = "(constant)"
_MAX_LISTED_COLUMNS = 12


def normalize_name(name: object) -> str:
    """Normalize the letter case, whitespace and Unicode composition of `name` for comparison."""
    return " ".join(normalize_label(name).split()).casefold()


def find_column(table: pd.DataFrame, name: str) -> str:
    """Return the column of `table` that equals `name`, exactly or else after normalization."""
    if name in table:
        return name
    matches = [column for column in table if normalize_name(column) == normalize_name(name)]
    if not matches:
        available = format_values(list(table), _MAX_LISTED_COLUMNS)
        raise ValueError(f"There is no column {name!r}. The file has {available}.")
    if len(matches) > 1:
        raise ValueError(f"The name {name!r} matches several columns: {format_values(matches)}.")
    return matches[0]


def find_columns(table: pd.DataFrame, name_lists: Iterable[str]) -> list[str]:
    """Resolve comma-separated names. A name may contain commas: the longest match is used."""
    column_keys = set(map(normalize_name, table))
    columns = []
    for name_list in name_lists:
        tokens = name_list.split(",")
        while tokens:
            token_count = len(tokens)
            while (
                token_count > 1
                and normalize_name(",".join(tokens[:token_count])) not in column_keys
            ):
                token_count -= 1
            name = ",".join(tokens[:token_count]).strip()
            tokens = tokens[token_count:]
            if name:
                columns.append(find_column(table, name))
    return list(dict.fromkeys(columns))
