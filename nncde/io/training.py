"""Reading of X and y from a training file."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from nncde.data.arrays import find_negative_limits
from nncde.data.columns import format_values, parse_finite_floats
from nncde.data.exposure import parse_exposure
from nncde.io.cells import Notation, parse_cells
from nncde.io.identifiers import find_repeating_identifier, is_identifier
from nncde.io.missing_outcomes import require_outcomes
from nncde.io.names import CONSTANT_COLUMN, find_column, find_columns
from nncde.io.outcomes import build_outcome
from nncde.io.reading import find_blank_rows, read_table
from nncde.io.roles import Roles
from nncde.io.spellings import merge_spellings
from nncde.io.totals import check_no_total_rows


@dataclass(frozen=True)
class Selection:
    """The user's selection of features and rows. Each string is a comma-separated list."""

    features: Sequence[str] = ()
    exclude: Sequence[str] = ()
    categorical: Sequence[str] = ()
    drop_missing_outcomes: bool = False


@dataclass(frozen=True)
class FileData:
    """X and y from a file, with the information needed to describe how they were read."""

    X: pd.DataFrame
    y: np.ndarray
    roles: Roles
    table: pd.DataFrame  # all columns, aligned with y
    identifiers: list[str] = field(default_factory=list)  # excluded identifier columns
    missing_outcome_count: int = 0  # rows dropped for a missing outcome
    late_row_count: int = 0  # visits after follow-up ends, or starts after the as-of date

    @property
    def has_covariates(self) -> bool:
        return CONSTANT_COLUMN not in self.X

    @property
    def weight(self) -> np.ndarray | None:
        if not self.roles.weight:
            return None
        return parse_finite_floats(self.table[find_column(self.table, self.roles.weight)])

    @property
    def exposure(self) -> np.ndarray | None:
        if not self.roles.exposure:
            return None
        column = self.table[find_column(self.table, self.roles.exposure)]
        return parse_exposure(column, len(column))

    @property
    def groups(self) -> np.ndarray | None:
        """An integer group code per row. A row with a missing group gets a unique code."""
        if not self.roles.group:
            return None
        column = self.table[find_column(self.table, self.roles.group)]
        codes = pd.factorize(column.replace("", None))[0]
        unused_codes = len(codes) + np.arange(len(codes))
        return np.where(codes < 0, unused_codes, codes)


def _select_features(
    cells: pd.DataFrame, roles: Roles, selection: Selection
) -> tuple[list[str], list[str]]:
    """Return the names of the feature columns and of the excluded identifier columns."""
    outcome_columns = [
        find_column(cells, name) for role, name in roles.column_by_role.items() if role != "group"
    ]
    unavailable = outcome_columns + find_columns(cells, selection.exclude)
    if selection.features:
        features = find_columns(cells, selection.features)
        if conflicts := [name for name in features if name in unavailable]:
            raise ValueError(
                f"{format_values(conflicts)} cannot be both a feature and an outcome or excluded "
                "column."
            )
        unused = [name for name in cells if name not in {*unavailable, *features}]
        return features, [name for name in unused if is_identifier(cells[name])]
    if roles.group:
        unavailable.append(find_column(cells, roles.group))
    candidates = [name for name in cells if name not in unavailable]
    categorical = find_columns(cells, selection.categorical)
    identifiers = [
        name for name in candidates if name not in categorical and is_identifier(cells[name])
    ]
    return [name for name in candidates if name not in identifiers], identifiers


def read_training_data(
    path: Path, roles: Roles, selection: Selection, notation: Notation
) -> FileData:
    """Read a training file.

    By default, the features are all non-identifier columns without a role.
    """
    roles.check()
    listed_features = [name for text in selection.features for name in text.split(",")]
    cells, separator = read_table(
        path, [*roles.column_by_role.values(), *listed_features], notation
    )
    cells = cells[~find_blank_rows(cells)]
    features, identifiers = _select_features(cells, roles, selection)
    if not (roles.id or roles.group):
        roles = replace(roles, group=find_repeating_identifier(cells[identifiers]))
    # The decimal mark applies to the entire file, so features and outcome are parsed together.
    date_columns = [find_column(cells, name) for name in roles.date_columns]
    used_columns = [
        *features,
        *(find_column(cells, name) for name in roles.parsed_columns),
        *date_columns,
    ]
    categories = [name for name in find_columns(cells, selection.categorical) if name in features]
    categories += date_columns
    parsed = parse_cells(
        cells[list(dict.fromkeys(used_columns))], dict.fromkeys(categories, ()), notation, separator
    )
    check_no_total_rows(cells, parsed)
    for name in parsed[features].select_dtypes(exclude="number"):
        parsed[name] = merge_spellings(parsed[name])
    table = pd.concat([parsed, cells.drop(columns=list(parsed))], axis=1)
    if not features:
        table[CONSTANT_COLUMN], features = 0.0, [CONSTANT_COLUMN]
    complete_rows = require_outcomes(table, roles, selection.drop_missing_outcomes)
    rows, y = build_outcome(roles, complete_rows, features)
    if roles.lower and find_negative_limits(y).any():
        roles = replace(roles, censored_response=True)
    return FileData(
        rows[features],
        y,
        roles,
        rows,
        identifiers,
        missing_outcome_count=len(table) - len(complete_rows),
        late_row_count=len(complete_rows) - len(rows),
    )
