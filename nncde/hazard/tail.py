"""The constant hazard after the last follow-up: an average over the last cells of the grid."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import xlogy

from nncde.data.episodes import Episodes
from nncde.hazard.grids import Grid
from nncde.hazard.marginal import sum_observed
from nncde.persistence.schema import stored

_TARGET_EVENT_COUNT = 60  # gives the log-hazard a standard error of 0.13
_MAX_EVENT_FRACTION = 0.5  # keeps the window in the later part of a small sample
_MAX_DEVIANCE = 9.0  # three standard errors
_MIN_RECURRING_SPIKE_COUNT = 2


@stored("hazard_tail")
@dataclass(frozen=True)
class Tail:
    """After `start`, each cause's hazard is the weighted mean of its hazards in the cells."""

    start: float
    cell_weights: np.ndarray  # (causes, cells); each row sums to 1

    def average_cells(self, log_hazards: np.ndarray) -> np.ndarray:
        """Reduce log-hazards (..., causes, cells) to those of the tail, (..., causes, 1)."""
        cells = np.flatnonzero(self.cell_weights.any(0))
        hazards = np.exp(log_hazards[..., cells]) * self.cell_weights[:, cells]
        return np.log(hazards.sum(-1, keepdims=True))


def _count_window_cells(events: np.ndarray, exposure: np.ndarray) -> int:
    """Count the leading cells that reach the target event count, or precede a change of rate."""
    target_count = min(_TARGET_EVENT_COUNT, _MAX_EVENT_FRACTION * events.sum())
    events, exposure = np.cumsum(events), np.cumsum(exposure)
    for index in range(1, len(events)):
        if events[index - 1] >= target_count > 0:
            return index
        # The Poisson deviance of each shorter window, at the rate of the extended window.
        observed, expected = events[:index], exposure[:index] * events[index] / exposure[index]
        deviance = 2 * (xlogy(observed, observed) - xlogy(observed, expected) - observed + expected)
        if deviance.max() > _MAX_DEVIANCE:
            return index
    return len(events)


def estimate_tail(grid: Grid, episodes: Episodes, weight: np.ndarray, start: float) -> Tail:
    """Choose each cause's window of last cells, and weight its cells by their time at risk.

    The last cell alone has only a few events. Spikes in the window count only if they recur.
    """
    exit_weights = weight[episodes.row[episodes.last_indices]]
    effective_weight = weight * exit_weights.sum() / np.square(exit_weights).sum()
    midpoints = replace(episodes, stop=episodes.midpoint_times, upper=None)
    events, exposure = sum_observed(grid.knots, midpoints, effective_weight, len(grid.baseline))
    background_exposure = exposure.copy()
    background_exposure[list(grid.spike_cells)] = 0
    latest_cells = np.flatnonzero(background_exposure)[::-1]
    if not len(latest_cells):
        return Tail(start, np.tile(exposure / exposure.sum(), (len(events), 1)))
    positive_spike_count = sum(grid.knots[cell] >= 0 for cell in grid.spike_cells)
    has_recurring_spikes = positive_spike_count >= _MIN_RECURRING_SPIKE_COUNT
    cell_weights = np.zeros_like(events)
    for cause, cause_events in enumerate(events):
        cell_count = _count_window_cells(cause_events[latest_cells], exposure[latest_cells])
        window = slice(latest_cells[cell_count - 1], None)
        cell_weights[cause, window] = (exposure if has_recurring_spikes else background_exposure)[
            window
        ]
    return Tail(start, cell_weights / cell_weights.sum(1, keepdims=True))
