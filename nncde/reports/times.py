"""The default evaluation time and landmark of a report, and validation of the user's times."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nncde.data.columns import convert_to_floats
from nncde.data.outcome import Outcome
from nncde.reports.held_out import MODEL_NAME, Fold, pool_outcomes

_ROUNDING_QUANTILES = 0.35, 0.65  # of the event times; rounding the median must stay between them
_MAX_LANDMARK_QUANTILE = 0.25  # of the event times


def _round_within(time: float, lower: float, upper: float) -> float:
    """Round `time` to two significant digits, unless the result is outside [lower, upper]."""
    rounded_time = float(f"{time:.2g}")
    return rounded_time if lower <= rounded_time <= upper else float(time)


def choose_default_time(outcome: Outcome) -> float:
    """Return the rounded median event time."""
    event_times = outcome.episodes.upper_times[outcome.episodes.event]
    return _round_within(
        float(np.median(event_times)), *np.quantile(event_times, _ROUNDING_QUANTILES)
    )


def choose_default_landmark(outcome: Outcome) -> float:
    """Return the median time of a covariate change, but at most the first quartile of events."""
    episodes = outcome.episodes
    median_change_time = np.median(episodes.start[episodes.has_predecessor()])
    max_landmark = np.quantile(episodes.stop[episodes.event], _MAX_LANDMARK_QUANTILE)
    return _round_within(min(median_change_time, max_landmark), 0, np.inf)


def resolve_times(requested_times: Any, folds: Sequence[Fold], landmark: float) -> list[float]:
    """Return the evaluation times. Each must follow an event, and lie in every fold's follow-up.

    That includes the follow-up of the model's training data.
    """
    outcome = pool_outcomes(folds)
    rows = outcome.rows
    if not rows.event.any():
        raise ValueError("The test rows contain no event.")
    max_time = min(
        min(fold.data.outcome.rows.stop.max(), fold.predictions[MODEL_NAME].horizon)
        for fold in folds
    )
    if requested_times is None:
        return [min(choose_default_time(outcome), max_time)]
    times = np.unique(convert_to_floats(requested_times))
    min_time = max(rows.stop[rows.event].min(), landmark)
    if not (len(times) and np.all((min_time <= times) & (times <= max_time))):
        raise ValueError(
            f"These data can score times from {min_time:g}, the first event, to {max_time:g}, "
            f"got at={times.tolist()}."
        )
    return times.tolist()
