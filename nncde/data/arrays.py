"""Construction of the `y` arrays that scikit-learn can slice, and their parsing into outcomes."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nncde.data.censored_response import CensoredResponse
from nncde.data.columns import (
    check_no_missing,
    convert_to_days,
    convert_to_series,
    format_values,
    normalize_label,
    parse_floats,
    parse_nonnegative_times,
)
from nncde.data.episodes import Episodes
from nncde.data.outcome import Cause, Outcome
from nncde.data.response import RealOutcome, Response
from nncde.data.survival import (
    CompetingRisks,
    CompetingStartStop,
    IntervalCensored,
    StartStop,
    Survival,
)

_START_STOP_FIELDS = "id", "start", "stop", "event"
_LIMIT_FIELDS = "lower", "upper"
_ADJACENCY_RELATIVE_TOLERANCE = 1e-12
_BOOLEAN_BY_LABEL = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


def parse_event_indicator(
    values: ArrayLike, event_value: Any = None, name: str = "event"
) -> np.ndarray:
    """Convert `values` to a boolean event indicator.

    `event_value` is required unless the values are 0/1, true/false or yes/no.
    """
    column = convert_to_series(values, name)
    if event_value is not None:
        return _match_values(column, event_value, "event value")
    if column.dtype == bool:
        return column.to_numpy(copy=True)
    codes, labels = _factorize_labels(column)
    keys = [text.casefold() for text in labels]
    if not set(keys) <= _BOOLEAN_BY_LABEL.keys():
        raise ValueError(
            f"Column {column.name!r} holds the values {format_values(sorted(set(labels)))}. "
            "Specify which of them means the event with --event-value (event_value= in Python)."
        )
    return np.array([_BOOLEAN_BY_LABEL[key] for key in keys], dtype=bool)[codes]


def _factorize_labels(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Return each cell's code and each code's normalized label. Missing cells are an error."""
    check_no_missing(column)
    codes, distinct_values = pd.factorize(column)
    return codes, [normalize_label(value) for value in distinct_values]


def _match_values(column: pd.Series, values: Any, description: str) -> np.ndarray:
    """Return a mask of the cells that equal one of `values`, each of which must occur."""
    codes, labels = _factorize_labels(column)
    keys = [text.casefold() for text in labels]
    requested = [normalize_label(value) for value in np.atleast_1d(np.array(values, object))]
    absent = [value for value in requested if value.casefold() not in keys]
    # A small test set may have a single status, which need not be a requested value.
    if absent and (len(keys) > 1 or len(absent) < len(requested)):
        raise ValueError(
            f"No row of the column {column.name!r} holds the {description} "
            f"{format_values(absent)}. Its values are {format_values(sorted(set(labels)))}."
        )
    return np.isin(keys, [value.casefold() for value in requested])[codes]


def _build_cause_fields(cause: ArrayLike, censored: Any) -> dict[str, np.ndarray]:
    column = convert_to_series(cause, "cause")
    event = ~_match_values(column, censored, "censored value")
    if column.dtype.kind not in "iuf":
        column = column.astype(object).map(normalize_label)
    return {"event": event, "cause": column.to_numpy()}


def _parse_times(values: ArrayLike, name: str) -> np.ndarray:
    return parse_nonnegative_times(convert_to_series(values, name))


def _build_structured_array(**fields: np.ndarray) -> np.ndarray:
    lengths = {name: len(values) for name, values in fields.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"The columns differ in length: {lengths}.")
    dtype = [(name, values.dtype) for name, values in fields.items()]
    array = np.empty(max(lengths.values()), dtype)
    for name, values in fields.items():
        array[name] = values
    return array


def survival_outcome(time: ArrayLike, event: ArrayLike, event_value: Any = None) -> np.ndarray:
    """Build scikit-survival's structured ``(event, time)`` array, with one row per subject.

    Parameters
    ----------
    time : array-like of shape (n,)
        The time from 0 to the event or to censoring. Timedeltas are converted to days.
    event : array-like of shape (n,)
        0/1, true/false or yes/no. Any other coding requires `event_value`.
    event_value : scalar or list, optional
        The values of `event` that mean the event. All others mean censoring.

    Returns
    -------
    structured array of shape (n,)
        With the fields ``event`` and ``time``.

    Examples
    --------
    >>> survival_outcome([5, 8], ["dead", "alive"], event_value="dead").tolist()
    [(True, 5.0), (False, 8.0)]
    """
    return _build_structured_array(
        event=parse_event_indicator(event, event_value), time=_parse_times(time, "time")
    )


def competing_risks(time: ArrayLike, cause: ArrayLike, censored: Any = 0) -> np.ndarray:
    """Build the outcome for events of several causes, of which only the first is observed.

    Parameters
    ----------
    time : array-like of shape (n,)
        The time from 0 to the first event or to censoring.
    cause : array-like of shape (n,)
        Each row's cause, as a number or a string.
    censored : scalar or list, default 0
        The values of `cause` that mean censoring. Pass ``[]`` if no row is censored.

    Returns
    -------
    structured array of shape (n,)
        With the fields ``event``, ``time`` and ``cause``.

    Examples
    --------
    >>> competing_risks([5, 8], ["relapse", "alive"], censored="alive").tolist()
    [(True, 5.0, 'relapse'), (False, 8.0, 'alive')]
    """
    fields = _build_cause_fields(cause, censored)
    return _build_structured_array(
        event=fields["event"], time=_parse_times(time, "time"), cause=fields["cause"]
    )


def _parse_limits(column: pd.Series, unbounded: float) -> np.ndarray:
    """Parse the limits of intervals. A missing cell means `unbounded`, the allowed infinity."""
    is_unbounded = pd.to_numeric(column, errors="coerce") == unbounded
    limits = parse_floats(column.mask(is_unbounded))
    return np.where(np.isnan(limits), unbounded, limits)


def interval_censored(lower: ArrayLike, upper: ArrayLike) -> np.ndarray:
    """Build the outcome for times or responses that are only known to lie in ``(lower, upper]``.

    `NNCDESurvival` fits it as a time, which must not be negative. `NNCDERegressor` fits it as a
    response on the real line.

    Parameters
    ----------
    lower : array-like of shape (n,)
        The lower limit, such as the last observation time without the event. It is missing or
        -inf if the value is left-censored; for a time, 0 means the same.
    upper : array-like of shape (n,)
        The upper limit, such as the first observation time with the event. It equals `lower` if
        the value is exact, and is missing or inf if the value is right-censored.

    Returns
    -------
    structured array of shape (n,)
        With the fields ``lower`` and ``upper``.

    Examples
    --------
    >>> interval_censored([2, np.nan, 6], [4, -1, np.nan]).tolist()
    [(2.0, 4.0), (-inf, -1.0), (6.0, inf)]
    """
    lower_column = convert_to_days(convert_to_series(lower, "lower"))
    upper_column = convert_to_days(convert_to_series(upper, "upper"))
    y = _build_structured_array(
        lower=_parse_limits(lower_column, -np.inf), upper=_parse_limits(upper_column, np.inf)
    )
    invalid_masks = {
        "its upper limit is below its lower limit": y["upper"] < y["lower"],
        "both limits are missing or infinite": np.isinf(y["lower"]) & np.isinf(y["upper"]),
    }
    for message, is_invalid in invalid_masks.items():
        if is_invalid.any():
            raise ValueError(f"Row {lower_column.index[np.argmax(is_invalid)]}: {message}.")
    return y


def find_negative_limits(y: np.ndarray) -> np.ndarray:
    """Return a mask of the rows of an `interval_censored` array that have a finite limit < 0."""
    return np.where(np.isfinite(y["lower"]), y["lower"], y["upper"]) < 0


def intervals(
    id: ArrayLike | None,
    start: ArrayLike,
    stop: ArrayLike,
    event: ArrayLike | None = None,
    event_value: Any = None,
    *,
    cause: ArrayLike | None = None,
    censored: Any = 0,
) -> np.ndarray:
    """Build the outcome for time-varying covariates: one ``(start, stop]`` per row of X.

    Rows may be in any order. A first start above 0 is delayed entry, and a subject is not at
    risk between rows. Omit `event` to describe a covariate path for prediction.

    Parameters
    ----------
    id : array-like of shape (n,) or None
        Each row's subject. With None, each row is a subject.
    start, stop : array-like of shape (n,)
        The bounds of each row's interval.
    event : array-like of shape (n,), optional
        Whether the row ends in the event, coded as in `survival_outcome`.
    event_value : scalar or list, optional
        The values of `event` that mean the event.
    cause : array-like of shape (n,), optional
        Instead of `event`, each row's cause as in `competing_risks`. All rows but a subject's
        last are censored.
    censored : scalar or list, default 0
        The values of `cause` that mean censoring.

    Returns
    -------
    structured array of shape (n,)
        With the fields ``id``, ``start``, ``stop`` and ``event``, and ``cause`` if it is given.

    Examples
    --------
    >>> intervals([7, 7], start=[0, 30], stop=[30, 45], event=[0, 1]).tolist()
    [(7, 0.0, 30.0, False), (7, 30.0, 45.0, True)]
    """
    # The structured array copies the columns.
    start_column = convert_to_series(start, "start", copy=False)
    ids = convert_to_series(start_column.index.to_numpy() if id is None else id, "id", copy=False)
    if id is None and not ids.is_unique:
        ids = pd.Series(np.arange(len(ids)))
    check_no_missing(ids)
    if cause is not None and event is not None:
        raise ValueError("Pass either event or cause, not both.")
    if cause is not None:
        status_fields = _build_cause_fields(cause, censored)
    elif event is not None:
        status_fields = {"event": parse_event_indicator(event, event_value)}
    else:
        status_fields = {"event": np.zeros(len(ids), bool)}
    y = _build_structured_array(
        id=ids.to_numpy(),
        start=parse_nonnegative_times(start_column),
        stop=parse_nonnegative_times(convert_to_series(stop, "stop", copy=False)),
        **status_fields,
    )
    parse_start_stop_episodes(y)  # validates the rows
    return y


def _get_field_names(y: Any) -> tuple[str, ...]:
    return getattr(getattr(y, "dtype", None), "names", None) or ()


def _number_subjects(ids: np.ndarray) -> np.ndarray:
    """Return a code for each of `ids`, in order of first appearance."""
    if ids.dtype.kind not in "iu" or not len(ids):
        return pd.factorize(ids)[0]
    # A subject's rows are usually consecutive, so only the first of each run is hashed.
    run_starts = np.flatnonzero(np.r_[True, ids[1:] != ids[:-1]])
    return np.repeat(pd.factorize(ids[run_starts])[0], np.diff(run_starts, append=len(ids)))


def _sort_start_stop_rows(y: np.ndarray) -> Episodes:
    """Copy the rows of `y` to episodes, sorted by subject and start."""
    subjects, start = _number_subjects(y["id"]), y["start"].copy()
    rows = Episodes(subjects, start, y["stop"].copy(), y["event"].copy(), np.arange(len(y)))
    is_later = rows.has_predecessor()[1:] & (start[1:] >= start[:-1])
    # Sorting millions of rows takes seconds, and the input is usually sorted already.
    if np.all(is_later | (subjects[1:] > subjects[:-1])):
        return rows
    return rows.take(np.lexsort((start, subjects)))


def parse_start_stop_episodes(y: np.ndarray) -> Episodes:
    """Validate start/stop rows, and sort them by subject and time."""
    if _get_field_names(y)[: len(_START_STOP_FIELDS)] != _START_STOP_FIELDS:
        raise ValueError("Expected start/stop rows built with nncde.intervals(id, start, stop).")
    episodes = _sort_start_stop_rows(y)
    start, stop, is_continuation = episodes.start, episodes.stop, episodes.has_predecessor()[1:]
    # Times that differ by rounding error, such as 1.3000000000000003 and 1.3, are adjacent.
    indices = np.flatnonzero(is_continuation & (start[1:] != stop[:-1])) + 1
    previous_stop = stop[indices - 1]
    tolerance = _ADJACENCY_RELATIVE_TOLERANCE * previous_stop
    is_adjacent = np.abs(start[indices] - previous_stop) <= tolerance
    start[indices[is_adjacent]] = previous_stop[is_adjacent]
    invalid_indices = {
        "does not end after it starts": np.flatnonzero(stop <= start),
        "overlaps the row before it": indices[start[indices] < previous_stop],
        "comes after the subject's event; recurrent events are not supported, so keep the rows "
        "up to the first event": np.flatnonzero(is_continuation & episodes.event[:-1]) + 1,
    }
    for message, indices in invalid_indices.items():
        if len(indices):
            row = y[episodes.row[indices[0]]]
            raise ValueError(
                f"Subject {normalize_label(row['id'])}: the row "
                f"({row['start']:g}, {row['stop']:g}] {message}."
            )
    return episodes


def parse_path_episodes(path: np.ndarray) -> Episodes:
    """Convert a covariate path for prediction to episodes. A gap between rows is an error."""
    episodes = parse_start_stop_episodes(path)
    has_gap = episodes.has_predecessor() & ~episodes.has_adjacent_predecessor()
    if has_gap.any():
        index = int(np.argmax(has_gap))
        raise ValueError(
            f"Subject {normalize_label(path['id'][episodes.row[index]])}: the path has a gap from "
            f"{episodes.stop[index - 1]:g} to {episodes.start[index]:g}. Prediction requires "
            "covariates at all times."
        )
    return episodes


def _parse_right_censored_episodes(y: np.ndarray) -> Episodes:
    """Parse the first two fields, which are the event and the time in either order."""
    event_field, time_field = _get_field_names(y)[:2]
    if y[time_field].dtype.kind == "b" or (event_field, time_field) == ("time", "event"):
        event_field, time_field = time_field, event_field
    event = parse_event_indicator(y[event_field], name=event_field)
    return Episodes.from_single_episodes(
        np.zeros(len(y)), _parse_times(y[time_field], time_field), event
    )


def _parse_interval_censored_episodes(y: np.ndarray) -> Episodes:
    y = interval_censored(y["lower"], y["upper"])
    if (is_negative := find_negative_limits(y)).any():
        index = int(np.argmax(is_negative))
        raise ValueError(
            f"y has a negative time in the interval ({y['lower'][index]:g}, {y['upper'][index]:g}] "
            f"at index {index}. Use NNCDERegressor for a censored response that can be negative."
        )
    lower, event = np.maximum(y["lower"], 0), np.isfinite(y["upper"])
    episodes = Episodes.from_single_episodes(np.zeros(len(y)), lower, event)
    return replace(episodes, upper=np.where(event, y["upper"], lower))


def _normalize_cause(value: Any) -> Cause:
    if isinstance(value, str):
        return value
    return int(value) if float(value).is_integer() else float(value)


def _encode_causes(episodes: Episodes, y: np.ndarray) -> tuple[Episodes, tuple[Cause, ...]]:
    """Return `episodes` with cause codes, and the sorted causes that the codes index."""
    event_codes, causes = pd.factorize(y["cause"][episodes.row[episodes.event]], sort=True)
    codes = np.zeros(len(episodes), int)
    codes[episodes.event] = event_codes
    return replace(episodes, cause=codes), tuple(map(_normalize_cause, causes))


def parse_survival_outcome(y: Any) -> Survival:
    """Parse a censored outcome of any kind. An already parsed one is returned unchanged."""
    if isinstance(y, Survival):
        return y
    fields = _get_field_names(y)
    if fields == _START_STOP_FIELDS:
        return StartStop(parse_start_stop_episodes(y), y=y)
    if fields == (*_START_STOP_FIELDS, "cause"):
        return CompetingStartStop(*_encode_causes(parse_start_stop_episodes(y), y), y=y)
    if fields == ("event", "time", "cause"):
        return CompetingRisks(*_encode_causes(_parse_right_censored_episodes(y), y), y=y)
    if fields == _LIMIT_FIELDS:
        return IntervalCensored(_parse_interval_censored_episodes(y), y=y)
    if len(fields) == 2:
        return Survival(_parse_right_censored_episodes(y), y=y)
    raise ValueError(
        "y must be a structured (event, time) array: build it with "
        "nncde.survival_outcome(time, event), or nncde.intervals(id, start, stop, event)."
    )


def parse_response(
    y: Any, lower_bound: float | None = None, upper_bound: float | None = None
) -> RealOutcome:
    """Parse a response, censored or not. An already parsed one is returned unchanged."""
    if isinstance(y, RealOutcome):
        return y
    fields = _get_field_names(y)
    if fields == _LIMIT_FIELDS:
        limits = interval_censored(y["lower"], y["upper"])
        return CensoredResponse.from_limits(limits, lower_bound, upper_bound)
    if fields:
        raise ValueError(
            f"y has the fields {fields} of a censored time, which NNCDESurvival fits. For a "
            "censored response, build y with nncde.interval_censored(lower, upper)."
        )
    return Response.from_y(y, lower_bound, upper_bound)


def parse_outcome(y: Any, is_time: bool | None = None) -> Outcome:
    """Parse an outcome of any kind. An already parsed one is returned unchanged.

    `is_time` says whether an `interval_censored` array holds times or responses. By default it
    holds times, unless a limit is negative.
    """
    if isinstance(y, Outcome):
        return y
    fields = _get_field_names(y)
    if fields != _LIMIT_FIELDS:
        is_time = bool(fields)
    elif is_time is None:
        is_time = not find_negative_limits(y).any()
    return parse_survival_outcome(y) if is_time else parse_response(y)


def copy_causes(source: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return `y` with the ``cause`` field of `source`, if that has one."""
    if "cause" not in _get_field_names(source):
        return y
    fields = {name: y[name] for name in _get_field_names(y)}
    return _build_structured_array(**fields, cause=source["cause"])


def build_right_censored_y(y: np.ndarray, time: np.ndarray, event: np.ndarray) -> np.ndarray:
    """Build a right-censored array from `time` and `event`, with any causes of `y`."""
    return copy_causes(y, _build_structured_array(event=event, time=time))
