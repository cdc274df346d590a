"""The roles of the non-feature columns of a table: outcome, id, group and weight."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from nncde.data.arrays import parse_event_indicator
from nncde.data.columns import normalize_label
from nncde.io.names import find_column, normalize_name

_TIME_ROLE_SETS = [{"time"}, {"start", "stop"}, {"id", "visit", "time"}, {"start_date", "end_date"}]
_OUTCOME_ROLE_SETS = [
    *(time_roles | {status} for time_roles in _TIME_ROLE_SETS for status in ("event", "cause")),
    {"start_date", "end_date"},
    {"lower", "upper"},
    {"target"},
    {"target", "exposure"},
]
_OPTIONAL_ROLES = {"id", "weight", "group"}
_TEXT_ROLES = {"id", "group", "start_date", "end_date"}
_NON_COLUMN_FIELDS = {"as_of", "date_order"}
_REQUIRED_ROLE_BY_OPTION = {
    "event_value": "event",
    "censored": "cause",
    "as_of": "start_date",
    "censored_response": "lower",
    "exposure": "target",
}


@dataclass(frozen=True)
class Roles:
    """The column name for each role, and the options for parsing those columns.

    The field names are config keys and are stored in model metadata.
    """

    time: str | None = None
    event: str | None = None
    event_value: Sequence[str] = ()
    cause: str | None = None
    censored: Sequence[str] | None = None
    id: str | None = None
    start: str | None = None
    stop: str | None = None
    visit: str | None = None
    lower: str | None = None
    upper: str | None = None
    start_date: str | None = None
    end_date: str | None = None
    as_of: str | None = None
    date_order: str | None = None
    target: str | None = None
    censored_response: bool = False  # whether `lower` and `upper` limit a response, not a time
    exposure: str | None = None
    group: str | None = None
    weight: str | None = None
    given: str | None = None  # the survival time on which a prediction is conditioned

    @property
    def column_by_role(self) -> dict[str, str]:
        """The column name of each role that is set."""
        return {
            role: name
            for role, name in vars(self).items()
            if isinstance(name, str) and role not in _NON_COLUMN_FIELDS
        }

    @property
    def parsed_columns(self) -> list[str]:
        """The columns that are parsed as numbers where possible."""
        return [name for role, name in self.column_by_role.items() if role not in _TEXT_ROLES]

    @property
    def date_columns(self) -> list[str]:
        return [name for name in (self.start_date, self.end_date) if name]

    @property
    def required_columns(self) -> list[str]:
        """The columns in which a missing cell means a missing outcome."""
        if self.start_date:
            return [self.start_date]
        nullable_roles = _OPTIONAL_ROLES | {"lower", "upper"}
        return [name for role, name in self.column_by_role.items() if role not in nullable_roles]

    @property
    def has_paths(self) -> bool:
        return bool(self.start or self.visit)

    @property
    def is_time(self) -> bool:
        return not (self.target or self.censored_response)

    @property
    def status_column(self) -> str | None:
        return self.event or self.cause

    def select_columns(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        return {role: table[find_column(table, name)] for role, name in self.column_by_role.items()}

    def parse_event_values(self) -> list[float | str] | None:
        return [parse_number_or_text(value) for value in self.event_value] or None

    def parse_censored_values(self) -> list[float | str]:
        if self.censored is None:
            return [] if self.start_date else [0]
        return [parse_number_or_text(value) for value in self.censored if value]

    def find_events(self, status: pd.Series) -> np.ndarray:
        """Return a mask of the statuses that denote an event. A listed value need not occur."""
        listed_values = self.parse_censored_values() if self.cause else self.parse_event_values()
        if listed_values is None:
            return parse_event_indicator(status)
        codes, statuses = pd.factorize(status, use_na_sentinel=False)
        listed_keys = set(map(normalize_name, listed_values))
        is_listed = np.array([normalize_name(value) in listed_keys for value in statuses], bool)
        return ~is_listed[codes] if self.cause else is_listed[codes]

    def list_statuses(self, table: pd.DataFrame) -> list[str]:
        """Return the sorted distinct values of the event or cause column."""
        if not self.status_column:
            return []
        return sorted(
            set(
                map(
                    normalize_label, table[find_column(table, self.status_column)].dropna().unique()
                )
            )
        )

    def describe(self) -> str:
        parts = []
        for role, value in vars(self).items():
            if value is True:
                parts.append(role.replace("_", " "))
            elif value:
                text = value if isinstance(value, str) else ", ".join(value)
                parts.append(f"{role.replace('_', ' ')}: {text}")
        return "; ".join(parts)

    def check(self) -> None:
        """Raise ValueError unless the roles define exactly one outcome."""
        specified_roles = set(self.column_by_role)
        for option, role in _REQUIRED_ROLE_BY_OPTION.items():
            if getattr(self, option) and role not in specified_roles:
                raise ValueError(f"--{option} requires --{role}.".replace("_", "-"))
        if not any(
            role_set <= specified_roles <= role_set | _OPTIONAL_ROLES
            for role_set in _OUTCOME_ROLE_SETS
        ):
            raise ValueError(
                "Specify the outcome with --time and --event; with --start, --stop and --event; "
                "with --id, --visit, --time and --event; with --start-date and --end-date; with "
                "--lower and --upper; or with --target. --cause may replace --event."
            )
        names = [
            normalize_name(name) for role, name in self.column_by_role.items() if role != "group"
        ]
        if len(set(names)) < len(names):
            raise ValueError("One column is assigned to two roles.")

    def apply_overrides(self, overrides: dict[str, Any]) -> Self:
        """Apply `overrides`, and unset the previous roles that do not belong to the new outcome."""
        merged = replace(self, **overrides)
        overridden_roles = set(merged.column_by_role) & set(overrides)
        role_sets = [
            role_set
            for role_set in _OUTCOME_ROLE_SETS
            if overridden_roles - _OPTIONAL_ROLES <= role_set <= set(merged.column_by_role)
        ]
        retained_roles = overridden_roles | max(role_sets, key=len, default=set())
        if retained_roles & {"start", "visit"}:
            retained_roles.add("id")
        resets: dict[str, Any] = dict.fromkeys(set(merged.column_by_role) - retained_roles)
        for option, role in _REQUIRED_ROLE_BY_OPTION.items():
            if role not in retained_roles and option not in overrides:
                resets[option] = getattr(Roles, option)
        return replace(merged, **resets)


def parse_number_or_text(value: str) -> float | str:
    """Parse `value` as a float, or return it unchanged if it is not numeric."""
    try:
        return float(value)
    except ValueError:
        return value
