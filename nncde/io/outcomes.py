"""Construction of y from the outcome columns of a table."""

import numpy as np
import pandas as pd

from nncde.data.arrays import (
    competing_risks,
    interval_censored,
    intervals,
    parse_event_indicator,
    survival_outcome,
)
from nncde.data.columns import normalize_label, parse_finite_floats
from nncde.data.visits import build_visit_intervals
from nncde.io.dates import compute_follow_up
from nncde.io.names import find_column
from nncde.io.roles import Roles

_ACTIVE_STATUS = "(active)"


def _build_right_censored(roles: Roles, columns: dict[str, pd.Series]) -> np.ndarray:
    if roles.cause:
        return competing_risks(columns["time"], columns["cause"], roles.parse_censored_values())
    return survival_outcome(columns["time"], columns["event"], roles.parse_event_values())


def _check_events_have_dates(roles: Roles, status: pd.Series, end: pd.Series) -> None:
    """Raise ValueError if a row without an end date has the status of an event that has one."""
    dated_statuses = status[end.notna()].dropna()
    is_undated = end.isna() & status.isin(dated_statuses[roles.find_events(dated_statuses)])
    if is_undated.any():
        line = is_undated.idxmax()
        raise ValueError(
            f"Line {line} has the event {normalize_label(status[line])!r} in {status.name!r}, but "
            f"no date in {end.name!r} ({is_undated.sum():,} in total). Fill in the date, or "
            "correct the status."
        )


def _build_from_dates(roles: Roles, table: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """Build y from dates. A row that is still active at the as-of date is censored."""
    columns = roles.select_columns(table)
    days, ended, _ = compute_follow_up(
        columns["start_date"], columns["end_date"], roles.as_of, roles.date_order
    )
    table = table.loc[days.index]
    y = survival_outcome(days, ended)
    if not roles.status_column:
        return table, y
    status = table[find_column(table, roles.status_column)]
    _check_events_have_dates(roles, status, columns["end_date"][days.index])
    if roles.event:
        y["event"][ended] = parse_event_indicator(status[ended], roles.parse_event_values())
        return table, y
    is_relabelled = ~ended & roles.find_events(status)
    censored = roles.parse_censored_values()
    if is_relabelled.any():
        censored.append(_ACTIVE_STATUS)
    cause = status.astype(object).mask(is_relabelled, _ACTIVE_STATUS)
    return table, competing_risks(days, cause, censored)


def build_outcome(
    roles: Roles, table: pd.DataFrame, features: list[str]
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the rows of `table` aligned with y, and y.

    Without a status column, y contains only the intervals of the covariate paths.
    """
    columns = roles.select_columns(table)
    ids = columns["id"].replace("", None) if roles.id else None
    if roles.visit:
        final_outcome = _build_right_censored(roles, columns) if roles.time else None
        rows, y = build_visit_intervals(ids, columns["visit"], final_outcome)
        table = table.iloc[rows]
        return table.assign(**table[features].groupby(y["id"]).ffill()), y
    if roles.start:
        return table, intervals(
            ids,
            columns["start"],
            columns["stop"],
            columns.get("event"),
            roles.parse_event_values(),
            cause=columns.get("cause"),
            censored=roles.parse_censored_values(),
        )
    if ids is not None:
        _check_unique_ids(ids)
    if roles.start_date:
        return _build_from_dates(roles, table)
    if roles.lower:
        return table, interval_censored(columns["lower"], columns["upper"])
    if roles.target:
        return table, parse_finite_floats(columns["target"])
    return table, _build_right_censored(roles, columns)


def _check_unique_ids(ids: pd.Series) -> None:
    is_repeated = ids.duplicated() & ids.notna()
    if is_repeated.any():
        row = is_repeated.idxmax()
        raise ValueError(
            f"Column {ids.name!r} repeats {normalize_label(ids[row])!r} in row {row}. For one "
            "row per visit, add --visit. For follow-up intervals, use --start and --stop. For "
            f"clustered outcomes, use --group {ids.name} instead of --id."
        )
