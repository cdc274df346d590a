"""Grids on the time axis. The log-hazard is constant on each cell of a grid."""

from dataclasses import dataclass, replace

import numpy as np

from nncde.data.episodes import Episodes, count_times_until
from nncde.data.spikes import Spikes

# As a fraction of the time range. Narrower cells are floating-point artefacts.
_MIN_RELATIVE_CELL_WIDTH = 1e-9
_QUANTILE_KNOTS_PER_UNIFORM_KNOT = 4


@dataclass(frozen=True)
class Grid:
    """Cells ``(knots[j], knots[j + 1]]``, with their time inputs and baseline hazards."""

    knots: np.ndarray
    inputs: np.ndarray  # (cells, time inputs)
    baseline: np.ndarray  # (causes, cells): the hazard at a log-ratio of 0
    spike_cells: tuple[int, ...] = ()  # the cells that each represent one heavily tied time

    @property
    def cell_periods(self) -> np.ndarray:
        """For each cell, k if it is the k-th spike, counting from 1, and otherwise 0."""
        periods = np.zeros(len(self.knots) - 1, int)
        periods[list(self.spike_cells)] = np.arange(1, len(self.spike_cells) + 1)
        return periods

    def build_linear_basis(self) -> np.ndarray:
        """Return the time inputs, followed by an indicator column for each spike."""
        indicators = np.eye(len(self.inputs), dtype=self.inputs.dtype)[:, list(self.spike_cells)]
        return np.c_[self.inputs, indicators]

    def find_cells(self, times: np.ndarray) -> np.ndarray:
        """Return each time's cell index. Times outside the grid map to its first or last cell."""
        return np.searchsorted(self.knots[1:-1], times)


def compute_observed_knots(episodes: Episodes) -> np.ndarray:
    """Return the paper's knots: the origin, then the distinct observed times."""
    knots = np.unique(np.r_[episodes.start.min(), episodes.stop[episodes.last_indices]])
    if len(knots) < 2:
        raise ValueError("Too few distinct outcome values to split the data into two halves.")
    return knots


def build_paper_grid(knots: np.ndarray, training_knots: np.ndarray, rate: float) -> Grid:
    """Build a grid whose time inputs are the cell endpoints, standardised on `training_knots`.

    The constant baseline `rate` only changes the unit of time, and so the loss by a constant, but
    it saves the hundreds of epochs that the output bias would need to converge.
    """
    ends = (np.c_[knots[:-1], knots[1:]] - training_knots.mean()) / training_knots.std()
    return Grid(knots, ends.astype(np.float32), np.full((1, len(ends)), rate))


def snap_to_knots(episodes: Episodes, knots: np.ndarray) -> Episodes:
    """Round times down to `knots`, as equation 3 does.

    A cell then counts in full for the episode that contains its right endpoint.
    """
    # The first knot is not searched, so that an earlier time rounds up to it.
    start_indices, stop_indices = count_times_until(knots[1:], episodes.start, episodes.stop)
    is_retained = stop_indices > start_indices
    is_retained[episodes.last_indices] = True
    indices = np.flatnonzero(is_retained)
    return replace(
        episodes.take(indices),
        start=knots[start_indices[indices]],
        stop=knots[stop_indices[indices]],
    )


def compute_quantile_knots(episodes: Episodes, edges: np.ndarray, cell_count: int) -> np.ndarray:
    """Compute knots at event-time quantiles, denser in the tails, plus uniform knots.

    Each knot is rounded up to the next value in `edges`.
    """
    origin, event_times = episodes.start.min(), episodes.upper_times[episodes.event]
    end = edges[min(np.searchsorted(edges, episodes.upper_times.max()), len(edges) - 1)]
    end = min(end, 2 * episodes.upper_times.max() - origin)  # `edges` may contain an outlier
    levels = (1 - np.cos(np.linspace(0, np.pi, cell_count + 1)[1:-1])) / 2
    uniform_count = cell_count // _QUANTILE_KNOTS_PER_UNIFORM_KNOT
    uniform_knots = np.linspace(origin, end, uniform_count + 2)[1:-1]
    candidates = np.r_[np.quantile(event_times, levels), uniform_knots]
    min_width = _MIN_RELATIVE_CELL_WIDTH * (end - origin)
    interior_knots = edges[np.searchsorted(edges, candidates - min_width).clip(max=len(edges) - 1)]
    # A point mass at the lowest edge gets a separate cell.
    interior_knots = np.unique(np.r_[edges[0], interior_knots])
    interior_knots = interior_knots[
        (interior_knots > origin + min_width) & (interior_knots < end - min_width)
    ]
    return np.r_[origin, interior_knots[np.diff(interior_knots, prepend=-np.inf) > min_width], end]


def insert_spike_cells(knots: np.ndarray, spikes: Spikes) -> tuple[np.ndarray, tuple[int, ...]]:
    """Return knots under which each spike's interval is one cell, and those cells' indices."""
    is_within_spike = (spikes.start[:, None] < knots) & (knots < spikes.stop[:, None])
    knots = np.unique(np.r_[knots[~is_within_spike.any(0)], spikes.start, spikes.stop])
    return knots, tuple(knots.searchsorted(spikes.start).tolist())


def build_cosine_basis(cell_count: int, term_count: int) -> np.ndarray:
    """Return a cosine basis (cells, terms) of the cell ranks, damped by frequency."""
    position, frequency = (np.arange(cell_count) + 0.5) / cell_count, np.arange(term_count)
    basis = np.cos(np.pi * np.outer(position, frequency)) / np.maximum(frequency, 1)
    return basis.astype(np.float32)
