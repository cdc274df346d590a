"""Quadrature rules: the points and weights at which a batch's hazard is evaluated."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy.special import roots_jacobi
from torch import Tensor

from nncde.data.episodes import Episodes
from nncde.hazard.grids import Grid

Subset = np.ndarray | slice
ALL_SUBJECTS = slice(None)

# Samples drawn at once: enough to amortise NumPy's overhead, few enough to fit in the CPU cache.
BLOCK_SIZE = 4096
DEFAULT_POINT_COUNT = 4  # sampled for each subject


class Cells(NamedTuple):
    """Q quadrature points for each of B samples, and the likelihood terms at those points."""

    rows: np.ndarray  # (B, 1 or Q): the row of x that applies
    cell: np.ndarray  # (1 or B, Q)
    # Arguments of `compute_cell_loss`. Each is (B, causes * Q), except the weight (B, 1).
    terms: tuple[np.ndarray, ...]

    def scale_hazard(self, ratios: np.ndarray) -> Self:
        """Multiply the baseline hazard at each point by `ratios`, of shape (B, causes * Q)."""
        exposure, event = self.terms[:2]
        windows = [window * ratios for window in self.terms[3:]]
        return self._replace(terms=(exposure * ratios, event, *self.terms[2:3], *windows))


class Quadrature(ABC):
    """A rule for the subjects that `subset` selects. All folds share one copy of `episodes`."""

    point_count = 1  # evaluations of x for each subject
    one_sample_per_subject = True

    def __init__(
        self, episodes: Episodes, weight: np.ndarray, grid: Grid, subset: Subset = ALL_SUBJECTS
    ) -> None:
        self.episodes, self.weight, self.grid = episodes, weight, grid
        self.first_episodes, self.last_episodes = (
            episodes.first_indices[subset],
            episodes.last_indices[subset],
        )
        self.size = len(self.last_episodes)
        self.exit_cell = grid.find_cells(episodes.upper_times[self.last_episodes])
        self.exit_cause = episodes.cause_codes[self.last_episodes]
        event_weight = np.where(
            episodes.event[self.last_episodes], weight[episodes.row[self.last_episodes]], 0
        )
        is_interval_censored = episodes.is_interval_censored[self.last_episodes]
        self.exit_event = np.where(is_interval_censored, 0, event_weight)
        self.interval_weight = np.where(is_interval_censored, event_weight, 0)

    def _assemble_terms(
        self,
        subjects: np.ndarray,
        exit_point: np.ndarray | int,
        exposure: np.ndarray,
        window: np.ndarray | None,
    ) -> tuple[np.ndarray, ...]:
        """Assemble the likelihood terms from arrays (B, causes, Q), with events at `exit_point`."""
        sample, cause = np.arange(len(subjects)), self.exit_cause[subjects]
        event = np.zeros_like(exposure)
        event[sample, cause, exit_point] = self.exit_event[subjects]
        terms = [exposure, event]
        if window is not None:
            terms += [self.interval_weight[subjects].astype(np.float32), window]
            if exposure.shape[1] > 1:
                terms.append(np.zeros_like(window))
                terms[-1][sample, cause] = window[sample, cause]
        return tuple(term.reshape(len(subjects), -1) for term in terms)

    @property
    @abstractmethod
    def layout(self) -> Hashable:
        """A key that is equal for rules with equal array shapes, whose networks can be stacked."""

    @abstractmethod
    def draw(self, subjects: np.ndarray, rng: np.random.Generator | None) -> Iterator[Cells]:
        """Yield the points of `subjects`. If `rng` is None, the points are deterministic."""


class AllCells(Quadrature):
    """An exact rule over all cells of a coarse grid, for subjects with one episode."""

    @property
    def layout(self) -> Hashable:
        return type(self), self.grid.baseline.shape, self.episodes.upper is None

    @cached_property
    def _baseline_summary(self) -> tuple[np.ndarray, Tensor]:
        """The all-cause baseline cumulative hazard at the knots, and the cause proportions."""
        total = self.grid.baseline.sum(0)
        knot_hazard = np.r_[0, np.cumsum(np.diff(self.grid.knots) * total)].astype(np.float32)
        return knot_hazard, torch.tensor(self.grid.baseline / total, dtype=torch.float32)

    def _integrate_baseline(self, start: np.ndarray, stop: np.ndarray) -> Tensor:
        """Integrate the baseline hazard from `start` to `stop`, as (B, causes, cells)."""
        knot_hazard, cause_proportions = self._baseline_summary
        endpoint_hazard = np.interp([start, stop], self.grid.knots, knot_hazard).astype(np.float32)
        # torch broadcasts columns over short rows several times faster than NumPy.
        low, high = torch.from_numpy(endpoint_hazard[..., None])
        cell_hazard = torch.from_numpy(knot_hazard).clamp(low, high).diff().unsqueeze(1)
        return cell_hazard if len(cause_proportions) == 1 else cell_hazard * cause_proportions

    def draw(self, subjects: np.ndarray, rng: np.random.Generator | None) -> Iterator[Cells]:
        episodes, last = self.episodes, self.last_episodes[subjects]
        rows, stop, window = episodes.row[last], episodes.stop[last], None
        weight = torch.from_numpy(self.weight[rows, None, None].astype(np.float32))
        exposure = self._integrate_baseline(episodes.start[last], stop).mul_(weight).numpy()
        if episodes.upper is not None:
            window = self._integrate_baseline(stop, episodes.upper[last]).numpy()
            # An interval may be too short for single precision.
            window[np.arange(len(last)), :, self.exit_cell[subjects]] += np.finfo(np.float32).eps
        terms = self._assemble_terms(subjects, self.exit_cell[subjects], exposure, window)
        yield Cells(rows[:, None], np.arange(exposure.shape[2])[None], terms)


class SampledCells(Quadrature):
    """An unbiased sample of each subject's cells, plus the cell of its exit time.

    Points are sampled on the subject's cumulative time at risk, so the cost of a step does not
    depend on its number of rows or cells. A censoring interval must lie within one cell, as the
    rounding interval of a tied time does. A spike is too narrow to sample, so it has a fixed point.
    """

    fixed_point_count = 8  # used when `rng` is None

    def __init__(
        self,
        episodes: Episodes,
        weight: np.ndarray,
        grid: Grid,
        subset: Subset = ALL_SUBJECTS,
        sampled_point_count: int = DEFAULT_POINT_COUNT,
    ) -> None:
        super().__init__(episodes, weight, grid, subset)
        self.time_at_risk = np.add.reduceat(episodes.stop - episodes.start, episodes.first_indices)[
            subset
        ]
        self.sampled_point_count = sampled_point_count
        self.point_count = sampled_point_count + len(grid.spike_cells) + 1
        self.spike_rows = np.empty((self.size, len(grid.spike_cells)), int)
        self.spike_exposure = np.empty(self.spike_rows.shape)
        for index, cell in enumerate(grid.spike_cells):
            lower, upper = grid.knots[cell : cell + 2]
            # Few of a long path's episodes reach the cell, so only those are evaluated.
            indices = np.flatnonzero((episodes.start < upper) & (episodes.stop > lower))
            nearby = episodes.take(indices)
            overlap = np.minimum(nearby.stop, upper) - np.maximum(nearby.start, lower)
            exposure = np.bincount(
                nearby.subject, overlap * weight[nearby.row], episodes.subject_count
            )
            # The covariates are those of the subject's last episode within the cell.
            last_overlapping = episodes.first_indices.copy()
            np.maximum.at(last_overlapping, nearby.subject[overlap > 0], indices[overlap > 0])
            self.spike_rows[:, index] = episodes.row[last_overlapping[subset]]
            self.spike_exposure[:, index] = exposure[subset]

    @property
    def layout(self) -> Hashable:
        return (
            type(self),
            self.point_count,
            self.episodes.is_one_per_subject,
            self.episodes.upper is None,
        )

    def _draw_nodes(
        self, subject_count: int, rng: np.random.Generator | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return nodes u in [0, 1] and their weights, for an integral with respect to u²."""
        stratum_count = self.sampled_point_count if rng else self.fixed_point_count
        jitter = rng.random((subject_count, stratum_count)) if rng else 0.5
        nodes = (np.arange(stratum_count) + jitter) / stratum_count
        return nodes, 2 * nodes / stratum_count

    def draw(self, subjects: np.ndarray, rng: np.random.Generator | None) -> Iterator[Cells]:
        episodes, last = self.episodes, self.last_episodes[subjects, None]
        nodes, node_weights = self._draw_nodes(len(subjects), rng)
        # A concentrated distribution has most of its hazard just before the exit time. Squaring
        # the nodes concentrates the points there.
        time_at_risk = self.time_at_risk[subjects, None]
        time_before_exit, length = time_at_risk * nodes**2, time_at_risk * node_weights
        if episodes.is_one_per_subject:
            rows, times = episodes.row[last], episodes.stop[last] - time_before_exit
        else:
            position = episodes.cumulative_durations[last] - time_before_exit
            episode = np.searchsorted(episodes.cumulative_durations, position).clip(
                self.first_episodes[subjects, None], last
            )
            times = episodes.stop[episode] - (episodes.cumulative_durations[episode] - position)
            rows = np.c_[episodes.row[episode], self.spike_rows[subjects], episodes.row[last]]
        sampled_cells = self.grid.find_cells(times)
        spike_cells = np.tile(np.array(self.grid.spike_cells, int), (len(subjects), 1))
        cell = np.c_[sampled_cells, spike_cells, self.exit_cell[subjects]]
        lengths = length * self.weight[rows[:, : length.shape[1]]]
        if self.grid.spike_cells:
            is_spike = self.grid.cell_periods[sampled_cells] > 0
            lengths = np.c_[np.where(is_spike, 0, lengths), self.spike_exposure[subjects]]
        baseline = self.grid.baseline.T[cell].swapaxes(1, 2)
        exposure, window = np.zeros(baseline.shape, np.float32), None
        exposure[..., :-1] = lengths[:, None] * baseline[..., :-1]
        if episodes.upper is not None:
            window = np.zeros_like(exposure)
            window[..., -1] = (episodes.upper[last] - episodes.stop[last]) * baseline[..., -1]
        yield Cells(rows, cell, self._assemble_terms(subjects, -1, exposure, window))


class GaussCells(SampledCells):
    """A Gauss-Jacobi rule, for validation with constant covariates, where the hazard is smooth.

    It has one point more than the sample, and about the mean error of 8 equally spaced points.
    """

    def _draw_nodes(
        self, subject_count: int, rng: np.random.Generator | None
    ) -> tuple[np.ndarray, np.ndarray]:
        roots, weights = roots_jacobi(self.sampled_point_count + 1, alpha=0, beta=1)
        return (roots + 1) / 2, weights / weights.sum()


class ExpandedTable(Quadrature):
    """The paper's Tables 1 and 2, in blocks of rows. Episodes must be snapped to the knots."""

    one_sample_per_subject = False

    @property
    def layout(self) -> Hashable:
        return id(self)

    def draw(self, subjects: np.ndarray, rng: np.random.Generator | None) -> Iterator[Cells]:
        episodes, grid = self.episodes, self.grid
        episode_counts = self.last_episodes[subjects] - self.first_episodes[subjects] + 1
        episode = np.repeat(
            self.last_episodes[subjects] + 1 - np.cumsum(episode_counts), episode_counts
        )
        episode += np.arange(len(episode))
        start, stop = episodes.start[episode], episodes.stop[episode]
        last_cell = grid.find_cells(stop)
        # A zero-length episode still has one table row, for an event at the origin.
        has_duration = stop > start
        table_ends = np.cumsum(
            np.where(has_duration, last_cell + 1 - np.searchsorted(grid.knots, start), 1)
        )
        widths = np.diff(grid.knots) * grid.baseline[0]
        for block_start in range(0, table_ends[-1], BLOCK_SIZE):
            table_row = np.arange(block_start, min(block_start + BLOCK_SIZE, table_ends[-1]))
            episode_index = np.searchsorted(table_ends, table_row, side="right")
            cell = last_cell[episode_index] - (table_ends[episode_index] - 1 - table_row)
            rows = episodes.row[episode[episode_index]]
            exposure = np.where(has_duration[episode_index], widths[cell] * self.weight[rows], 0)
            ends_in_event = episodes.event[episode[episode_index]] & (
                cell == last_cell[episode_index]
            )
            event = np.where(ends_in_event, self.weight[rows], 0)
            terms = exposure[:, None].astype(np.float32), event[:, None].astype(np.float32)
            yield Cells(rows[:, None], cell[:, None], terms)
