"""What the peers for competing risks share."""

import numpy as np

from nncde.data.arrays import parse_survival_outcome
from nncde.data.outcome import Cause

_CURVE_POINTS = 200


def numbered(y: np.ndarray) -> tuple[tuple[Cause, ...], np.ndarray]:
    """Give the causes, and for each row its cause's number from 1, or 0 if it is censored."""
    outcome = parse_survival_outcome(y)
    return outcome.causes, np.where(y["event"], outcome.episodes.cause_codes + 1, 0)


def curve_times(y: np.ndarray) -> np.ndarray:
    """Evenly ranked event times, at which to tabulate the incidences."""
    levels = np.linspace(0, 1, _CURVE_POINTS)
    return np.unique(np.quantile(y["time"][y["event"]], levels, method="lower"))
