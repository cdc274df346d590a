"""Follow-up time in days, from start dates, end dates and an as-of date."""

from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from nncde.data.columns import check_no_missing

# The time of day and its UTC offset, or the fraction of a date stored as the number 20261231.0.
_TIME_PATTERN = (
    r"(^|T|[ ,:]+)\d{1,2}(:\d\d)+([.,]\d+)?( ?[aApP]\.?[mM]\.?)?"
    r"( ?[A-Z]{1,5})?( ?[-+]\d[\d:]*)?|\.0$"
)
_YEAR_LAST_PATTERN = r"^\D*(\d{1,2})[./ -] ?(\d{1,2})[./ -] ?(\d{4}|\d{2})(?!\d)"
_YEAR_FIRST_MONTH_PATTERN = r"^\d{4}[./-](\d{1,2})[./-]"
_FULL_DATE_PATTERN = r"\d{8}|\d\D+\d"  # rejects a bare year or a number of days
_MONTHS_PER_YEAR = 12
_YEARS_PER_CENTURY = 100
_MIN_YEAR = 1000  # pandas gives the year 1 to a date that has none
_MAX_FUTURE_END_YEARS = 20  # a scheduled end, such as a contract's, can be this far ahead


def _describe_first_cell(column: pd.Series, mask: pd.Series) -> str:
    """Describe the first cell of `column` where `mask` is true, for an error message."""
    line = mask.idxmax()
    return f"Column {column.name!r} has {column[line]!r} in line {line}"


def _is_day_first(columns: list[pd.Series]) -> bool:
    """Infer the order of day and month from the dates that are valid in only one order."""
    day_first_cell = month_first_cell = ambiguous_cell = None
    for column in columns:
        parts = column.str.extract(_YEAR_LAST_PATTERN)
        first, second = parts[0].astype(float), parts[1].astype(float)
        if (first > _MONTHS_PER_YEAR).any():
            day_first_cell = _describe_first_cell(column, first > _MONTHS_PER_YEAR)
        if (second > _MONTHS_PER_YEAR).any():
            month_first_cell = _describe_first_cell(column, second > _MONTHS_PER_YEAR)
        depends_on_order = first.notna() & (first != second)
        if ambiguous_cell is None and depends_on_order.any():
            ambiguous_cell = _describe_first_cell(column, depends_on_order)
    if day_first_cell and month_first_cell:
        raise ValueError(
            f"{day_first_cell}, with the day first. {month_first_cell}, with the month first."
        )
    if ambiguous_cell and not (day_first_cell or month_first_cell):
        raise ValueError(
            f"{ambiguous_cell}, which may have the day or the month first. Specify --date-order "
            "dmy or --date-order mdy."
        )
    return day_first_cell is not None


def _parse_calendar_date(text: str) -> date | None:
    """Return the day as written, whatever the UTC offset, or None if `text` is not a date."""
    try:
        return pd.Timestamp(text).date()
    except ValueError, OverflowError:
        return None


def _parse_distinct_dates(cells: pd.Series, day_first: bool, max_year: int) -> pd.Series:
    """Parse `cells`. A two-digit year becomes the latest such year up to `max_year`."""
    parts = cells.str.extract(_YEAR_LAST_PATTERN)
    day, month = (parts[0], parts[1]) if day_first else (parts[1], parts[0])
    # In ISO format, the parser cannot swap the day and the month. The century is corrected below.
    year = parts[2].where(parts[2].str.len() > 2, "20" + parts[2])
    unambiguous = (year + "-" + month.str.zfill(2) + "-" + day.str.zfill(2)).fillna(cells)
    dates = unambiguous.astype(object).map(_parse_calendar_date).astype("datetime64[s]")
    is_invalid = ~((dates.dt.year >= _MIN_YEAR) & cells.str.contains(_FULL_DATE_PATTERN))
    # The parser would read 2026-13-01 as 13 January.
    months = unambiguous.str.extract(_YEAR_FIRST_MONTH_PATTERN, expand=False).astype(float)
    is_invalid |= months > _MONTHS_PER_YEAR
    if is_invalid.any():
        raise ValueError(
            f"{_describe_first_cell(cells, is_invalid)}, which is not a date. Write it as "
            "2026-12-31 or, if it marks a missing value, pass it to --missing."
        )
    has_century = parts[2].fillna(cells).str.contains(r"\d{4}")
    century_counts = ((max_year - dates.dt.year) // _YEARS_PER_CENTURY).mask(has_century, 0)
    for count in set(century_counts) - {0}:
        dates[century_counts == count] += pd.DateOffset(years=count * _YEARS_PER_CENTURY)
    return dates


def _parse_date_column(text: pd.Series, day_first: bool, max_year: int) -> pd.Series:
    cells = text.dropna().drop_duplicates()
    dates = _parse_distinct_dates(cells, day_first, max_year)
    return dates.set_axis(cells).reindex(text).set_axis(text.index)


def _parse_start_and_end(
    start: pd.Series, end: pd.Series, order: str | None, current_year: int
) -> tuple[pd.Series, pd.Series]:
    """Parse both columns in one `order` ("dmy", "mdy", or None to infer it)."""
    # Without the time of day, few cells are distinct, and only those are parsed.
    texts = [
        column.astype("string[pyarrow]").str.replace(_TIME_PATTERN, "", regex=True).str.strip()
        for column in (start, end)
    ]
    if order:
        day_first = order == "dmy"
    else:
        day_first = _is_day_first([text.drop_duplicates() for text in texts])
    start_dates, end_dates = (
        _parse_date_column(text, day_first, current_year + 1) for text in texts
    )
    precedes_start = end_dates < start_dates
    end_dates[precedes_start] = _parse_date_column(
        texts[1][precedes_start], day_first, current_year + _MAX_FUTURE_END_YEARS
    )
    return start_dates, end_dates


class FollowUp(NamedTuple):
    """Duration and end indicator of the rows that started on or before the as-of date."""

    days: pd.Series
    ended: pd.Series
    ends_on_as_of_date: pd.Series


def _parse_as_of_date(text: str) -> pd.Timestamp:
    try:
        return pd.to_datetime(text, format="%Y-%m-%d")
    except ValueError:
        raise ValueError(
            f"--as-of must have the format YYYY-MM-DD, such as 2026-12-31, got {text}."
        ) from None


def compute_follow_up(
    start: pd.Series, end: pd.Series | None, as_of: str | None, order: str | None
) -> FollowUp:
    """Compute each row's follow-up.

    A missing `end`, or one after `as_of`, is censored at `as_of`.
    """
    check_no_missing(start)
    end = pd.Series(None, start.index, object) if end is None else end
    current_year = date.today().year
    if as_of is not None:
        current_year = max(current_year, _parse_as_of_date(as_of).year)
    start_dates, end_dates = _parse_start_and_end(start, end, order, current_year)
    if (end_dates < start_dates).any():
        line = (end_dates < start_dates).idxmax()
        raise ValueError(
            f"Line {line} ends on {end_dates[line]:%d %b %Y}, before its start, "
            f"{start_dates[line]:%d %b %Y}."
        )
    # Databases mark an open row with a date such as 9999-12-31.
    is_open = end_dates.isna() | (end_dates.dt.year > current_year + _MAX_FUTURE_END_YEARS)
    if as_of is None and is_open.any():
        raise ValueError(
            f"Line {is_open.idxmax()} has no end date, or one in the distant future. Specify the "
            "date at which it is censored with --as-of."
        )
    as_of_date = end_dates.max() if as_of is None else _parse_as_of_date(as_of)
    started = start_dates <= as_of_date
    ended = end_dates <= as_of_date
    if not started.any():
        raise ValueError(f"No row had started by the as-of date, {as_of}.")
    days = (end_dates.where(ended, as_of_date) - start_dates) / np.timedelta64(1, "D")
    return FollowUp(days[started], ended[started], (end_dates == as_of_date)[started])
