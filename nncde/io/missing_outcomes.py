"""Handling of the rows whose outcome is missing."""

import numpy as np
import pandas as pd
from scipy.stats import fisher_exact

from nncde.data.columns import check_no_missing, format_values
from nncde.io.names import find_column
from nncde.io.roles import Roles

# Times are missing informatively if the missing fractions of events and of censored rows differ by
# this much, and Fisher's exact test rejects their equality at this level.
_MIN_FRACTION_DIFFERENCE = 0.1
_SIGNIFICANCE_LEVEL = 1e-3


def _check_blank_statuses(roles: Roles, status: pd.Series) -> None:
    """Raise ValueError if a blank status appears to be the code for censoring or for the event."""
    is_event = roles.find_events(status.dropna())
    if not status.hasnans or (is_event.any() and not is_event.all()):
        return
    absent_class = "censored" if is_event.any() else "an event"
    raise ValueError(
        f"Column {status.name!r} is blank in {status.isna().sum():,} row(s), such as row "
        f"{status.isna().idxmax()}, and no other row is {absent_class}. If a blank means "
        f"{absent_class}, write a value for it: dropping those rows would bias the model."
    )


def _check_blank_times(time: pd.Series, is_event: np.ndarray) -> None:
    """Raise ValueError if the missingness of `time` depends on the status."""
    is_blank = time.isna().to_numpy()
    if not is_blank.any() or is_event.all() or not is_event.any():
        return
    if np.array_equal(is_blank, ~is_event):
        description = f"exactly the {is_blank.sum():,} censored rows"
    elif np.array_equal(is_blank, is_event):
        description = f"exactly the {is_blank.sum():,} rows with an event"
    else:
        censored_fraction, event_fraction = is_blank[~is_event].mean(), is_blank[is_event].mean()
        if abs(censored_fraction - event_fraction) < _MIN_FRACTION_DIFFERENCE:
            return
        if fisher_exact(pd.crosstab(is_blank, is_event)).pvalue > _SIGNIFICANCE_LEVEL:
            return
        description = (
            f"{censored_fraction:.0%} of the censored rows and {event_fraction:.0%} of the rows "
            "with an event"
        )
    raise ValueError(
        f"Column {time.name!r} is blank in {description}, such as row {time.isna().idxmax()}. "
        "Dropping them would bias the model. Use one column that has the time of the event or, "
        "for a censored row, of the last follow-up."
    )


def _check_missing_at_random(table: pd.DataFrame, roles: Roles, names: list[str]) -> None:
    """Raise ValueError if dropping the rows with a blank in `names` would select on the status."""
    if not roles.status_column or roles.start_date:
        return
    status = table[find_column(table, roles.status_column)]
    _check_blank_statuses(roles, status)
    is_event = roles.find_events(status.dropna())
    for name in names:
        _check_blank_times(table.loc[status.notna(), name], is_event)


def require_outcomes(table: pd.DataFrame, roles: Roles, drop_missing: bool) -> pd.DataFrame:
    """Drop the rows with a missing outcome if `drop_missing` is true; otherwise raise for them.

    Missingness that depends on the status raises ValueError in either case.
    """
    if drop_missing and roles.lower and roles.upper:
        bound_columns = [find_column(table, roles.lower), find_column(table, roles.upper)]
        return table.dropna(subset=bound_columns, how="all")
    required_names = [find_column(table, name) for name in roles.required_columns]
    incomplete_names = [name for name in required_names if table[name].hasnans]
    if not incomplete_names:
        return table
    _check_missing_at_random(table, roles, incomplete_names)
    if not drop_missing:
        name = incomplete_names[0]
        try:
            check_no_missing(table[name])
        except ValueError as error:
            message = f"{error} If their outcome is unknown, --drop-missing-outcomes drops them."
            if roles.status_column and name == find_column(table, roles.status_column):
                statuses = format_values(roles.list_statuses(table))
                message += f" The column's other values are {statuses}."
            raise ValueError(message) from None
    return table.dropna(subset=incomplete_names)
