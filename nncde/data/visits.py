"""Conversion of a table with one row per visit to start/stop rows."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from nncde.data.arrays import competing_risks, copy_causes, intervals, survival_outcome
from nncde.data.columns import (
    check_no_missing,
    convert_to_days,
    format_values,
    normalize_label,
    parse_finite_floats,
)


def visits_to_intervals(
    visits: pd.DataFrame,
    *,
    id: str,
    visit: str,
    time: str,
    event: str | None = None,
    event_value: Any = None,
    cause: str | None = None,
    censored: Any = 0,
) -> tuple[pd.DataFrame, np.ndarray]:
    """Convert a table of visits, with each subject's outcome repeated on all its rows.

    A visit's values apply until the next visit or the end of follow-up. Missing cells are filled
    forward within a subject, never backward. A subject enters the risk set at its first visit.
    Visits at or after the end of follow-up are dropped, because they do not precede the outcome.

    Parameters
    ----------
    visits : DataFrame
        One row per visit.
    id : str
        The column of subject identifiers.
    visit : str
        The column of visit times.
    time : str
        The column of times at which follow-up ends.
    event : str, optional
        The column of event indicators. Exactly one of `event` and `cause` is required.
    event_value : scalar or list, optional
        The values of `event` that denote an event, as in `survival_outcome`.
    cause : str, optional
        The column of competing causes.
    censored : scalar or list, default=0
        The values of `cause` that denote censoring.

    Returns
    -------
    X : DataFrame
        The remaining columns, with one row per interval.
    y : structured array
        The start/stop outcome, in the format that `intervals` returns.

    Examples
    --------
    >>> visits = pd.DataFrame({"id": 1, "day": [0, 10], "end": 30, "dead": 1, "lab": [5, 9]})
    >>> X, y = visits_to_intervals(visits, id="id", visit="day", time="end", event="dead")
    >>> y.tolist()
    [(1, 0.0, 10.0, False), (1, 10.0, 30.0, True)]
    """
    if (event is None) == (cause is None):
        raise ValueError("Exactly one of event and cause must be specified.")
    outcome_columns = [id, visit, time, event or cause]
    if missing_columns := [name for name in outcome_columns if name not in visits]:
        raise ValueError(f"The data lack the column(s) {format_values(missing_columns)}.")
    if cause is None:
        outcome = survival_outcome(visits[time], visits[event], event_value)
    else:
        outcome = competing_risks(visits[time], visits[cause], censored)
    rows, y = build_visit_intervals(visits[id], visits[visit], outcome)
    return visits.iloc[rows].drop(columns=outcome_columns).groupby(y["id"]).ffill(), y


def _encode_statuses(outcome: np.ndarray) -> np.ndarray:
    """Return 0 for a censored row, and a positive code for each cause."""
    if "cause" not in (outcome.dtype.names or ()):
        return np.where(outcome["event"], 1, 0)
    cause_codes = pd.factorize(outcome["cause"])[0]
    return np.where(outcome["event"], cause_codes + 1, 0)


def _check_visits(rows: pd.DataFrame, ids: pd.Series, visit_name: Hashable) -> None:
    """Raise ValueError, naming the subject, if its visits are inconsistent."""
    by_subject = rows.groupby("subject")
    first_outcome = by_subject[["end", "event"]].transform("first")
    has_other_outcome = (rows[["end", "event"]] != first_outcome).any(axis=1)
    starts_after_end = by_subject["start"].transform("min") >= rows["end"]
    mask_by_problem = {
        "its end of follow-up or its outcome differs between its rows": has_other_outcome,
        f"two visits have the same {visit_name!r}": rows.duplicated(["subject", "start"]),
        "no visit comes before the end of its follow-up": starts_after_end,
    }
    for problem, mask in mask_by_problem.items():
        if mask.any():
            raise ValueError(f"Subject {normalize_label(ids.iloc[mask.idxmax()])}: {problem}.")


def build_visit_intervals(
    ids: Any, visit: pd.Series, outcome: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the visits before the end of follow-up, and their intervals.

    Both are sorted by subject and time. `outcome` repeats the subject's final outcome for each
    visit. If it is None, each subject is censored immediately after its last visit.
    """
    check_no_missing(ids)
    rows = pd.DataFrame(
        {"subject": pd.factorize(ids)[0], "start": parse_finite_floats(convert_to_days(visit))}
    )
    if outcome is None:
        last_visit = rows.groupby("subject")["start"].transform("max")
        rows = rows.assign(end=np.nextafter(last_visit, np.inf), event=0)
    else:
        rows = rows.assign(end=outcome["time"], event=_encode_statuses(outcome))
    rows = rows.sort_values(["subject", "start"])
    _check_visits(rows, ids, visit.name)

    rows = rows[rows["start"] < rows["end"]]
    next_start = rows.groupby("subject")["start"].shift(-1)
    stop = next_start.fillna(rows["end"])
    ends_in_event = (rows["event"] > 0) & next_start.isna()
    indices = rows.index.to_numpy()
    y = intervals(ids.iloc[indices], rows["start"], stop, ends_in_event)
    if outcome is not None:
        y = copy_causes(outcome[indices], y)
    return indices, y
