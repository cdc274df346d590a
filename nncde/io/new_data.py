"""Parsing of new data with the column names and category levels of a fitted model."""

from collections.abc import Sequence

import pandas as pd

from nncde.data.columns import normalize_label
from nncde.data.covariates import Category
from nncde.data.encoding import Encoder
from nncde.io.cells import Notation, parse_cells
from nncde.io.names import CONSTANT_COLUMN, find_column
from nncde.io.reading import Table
from nncde.io.roles import Roles, parse_number_or_text
from nncde.io.spellings import normalize_spelling


def _normalize_level(value: object) -> str:
    return normalize_spelling(parse_number_or_text(str(value)))


def _match_levels(values: Sequence[object], levels: Sequence[str]) -> dict[object, str]:
    """Map each value to its training level, such as 'YES' to 'Yes', if the match is unique."""
    levels_by_key: dict[str, list[str]] = {}
    for level in levels:
        levels_by_key.setdefault(_normalize_level(level), []).append(level)
    level_by_value = {}
    for value in values:
        matches = levels_by_key.get(_normalize_level(value), [])
        level_by_value[value] = matches[0] if len(matches) == 1 else normalize_label(value)
    return level_by_value


def parse_new_data(
    encoder: Encoder, table: Table, roles: Roles, notation: Notation
) -> pd.DataFrame:
    """Return all columns of `table`, with the features parsed and named as `encoder` expects."""
    if not encoder.has_feature_names:
        raise ValueError("This model was fitted on an array without column names. Use a DataFrame.")
    cells = table.cells
    if CONSTANT_COLUMN in encoder.names:
        cells = cells.assign(**{CONSTANT_COLUMN: 0.0})
    cells = cells.rename(columns={find_column(cells, name): name for name in encoder.names})
    levels = {
        column_encoder.name: column_encoder.levels
        for column_encoder in encoder.columns
        if isinstance(column_encoder, Category)
    }
    date_columns = {find_column(cells, name): () for name in roles.date_columns}
    used_columns = [
        *encoder.names,
        *(find_column(cells, name) for name in roles.parsed_columns),
        *date_columns,
    ]
    parsed = parse_cells(
        cells[list(dict.fromkeys(used_columns))], levels | date_columns, notation, table.separator
    )
    for name, training_levels in levels.items():
        level_by_value = _match_levels(parsed[name].cat.categories, training_levels)
        parsed[name] = parsed[name].astype(object).map(level_by_value)
    return pd.concat([parsed, cells.drop(columns=list(parsed))], axis=1)
