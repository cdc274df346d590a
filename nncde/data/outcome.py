"""The interface that all kinds of outcome implement."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from nncde.data.episodes import Episodes, count_times_until
from nncde.data.support import Support
from nncde.persistence.schema import stored

MIN_SUBJECT_COUNT = 10
MIN_EVENT_COUNT = 2
# A value beyond this multiple of the central range is censored at that limit, so that one outlier
# cannot stretch the grid.
OUTLIER_RANGE_FACTOR = 50
_NEIGHBOR_QUANTILE = 0.1

SURVIVAL_TASKS = "survival", "time_varying", "competing", "competing_time_varying", "interval"
TASKS = (*SURVIVAL_TASKS, "regression", "censored_regression")

Cause = int | float | str


def list_event_types(causes: Sequence[Cause]) -> Sequence[Cause | None]:
    """Return `causes`, or ``(None,)`` for the single event type of an outcome without causes."""
    return causes if causes else (None,)


@stored("domain")
@dataclass(frozen=True)
class Domain:
    """The properties of the training outcome that a predicted distribution needs."""

    horizon: float = np.inf  # the last follow-up time; the distribution is unidentified beyond it
    is_time: bool = True
    support: Support = field(default_factory=Support)
    causes: tuple[Cause, ...] = ()
    has_exposure: bool = False  # whether the mean is proportional to an exposure
    # Finite if every subject had delayed entry; the distribution is unidentified before it.
    earliest_entry: float = -np.inf

    def clip_to_follow_up(self, times: np.ndarray) -> np.ndarray:
        """Clip `times` to the period in which the training subjects were observed."""
        return np.clip(times, self.earliest_entry, self.horizon)


@dataclass(frozen=True)
class Outcome(ABC):
    """A validated `y`. Each kind of outcome is a subclass, which `as_outcome` selects."""

    episodes: Episodes
    # The array that was parsed, for code that takes arrays: estimators and users' metrics.
    y: np.ndarray = field(kw_only=True, repr=False)

    task: ClassVar[str]  # the key by which metrics and benchmark methods declare support
    is_supported_by_paper: ClassVar[bool] = True  # whether the published method supports this kind

    @property
    def scoring_tasks(self) -> tuple[str, ...]:
        """The tasks whose metrics apply to this outcome."""
        return (self.task,)

    @property
    @abstractmethod
    def domain(self) -> Domain: ...

    @abstractmethod
    def build_likelihood_episodes(self) -> Episodes:
        """Build the episodes of the grid likelihood, in which tied values count as rounded."""

    @abstractmethod
    def format_summary(self) -> str:
        """Format one line of counts for the user."""

    @abstractmethod
    def choose_cell_count(self, event_count: int) -> int:
        """Choose the number of grid cells that `event_count` events can resolve."""

    @property
    @abstractmethod
    def candidate_knots(self) -> np.ndarray:
        """The values at which a grid knot splits no rounding interval."""

    def apply_weights(self, weights: np.ndarray) -> Self:
        """Return a copy with the properties that depend on the row weights set."""
        return self

    @cached_property
    def rows(self) -> Episodes:
        """The episodes in the order of the rows of `y`, instead of by subject."""
        return self.episodes.take(np.argsort(self.episodes.row))

    def select_rows(self, index: np.ndarray) -> Self:
        """Select rows of `y` by a boolean mask or by indices. The kind and the causes are kept."""
        rows = self.rows.take(index)
        rows = replace(rows, row=np.arange(len(rows)))
        return replace(self, episodes=self._group_by_subject(rows), y=self.y[index])

    def _group_by_subject(self, rows: Episodes) -> Episodes:
        """Assign subjects to selected rows. By default each row is a subject, even if repeated."""
        return replace(rows, subject=rows.row)

    @cached_property
    def residuals(self) -> np.ndarray:
        """Each row's martingale residual under the Nelson-Aalen estimate without covariates."""
        episodes, stop = self.episodes, self.episodes.midpoint_times
        times, event_counts = np.unique(stop[episodes.event], return_counts=True)
        start_counts, stop_counts = count_times_until(times, episodes.start, stop)
        # A subject that starts at the origin is at risk of an event at the origin.
        start_counts[episodes.start == episodes.start.min()] = 0
        entry_counts, exit_counts = (
            np.bincount(counts, minlength=len(times))[: len(times)]
            for counts in (start_counts, stop_counts)
        )
        cumulative_hazard = np.r_[
            0, np.cumsum(event_counts / np.cumsum(entry_counts - exit_counts))
        ]
        residuals = cumulative_hazard[start_counts] - cumulative_hazard[stop_counts]
        residuals[episodes.event] += 1
        return np.bincount(episodes.row, residuals)

    @cached_property
    def residuals_by_cause(self) -> list[np.ndarray]:
        """The residuals of each cause, since opposite effects on two causes cancel in the sum."""
        episodes, cause_count = self.episodes, len(self.domain.causes)
        if cause_count < 2:
            return [self.residuals]
        masks = [episodes.event & (episodes.cause_codes == code) for code in range(cause_count)]
        return [replace(self, episodes=replace(episodes, event=mask)).residuals for mask in masks]

    @property
    def strata(self) -> np.ndarray:
        """Each subject's stratum for fold assignment: 0 if censored, else 1 plus its cause code."""
        exits = self.episodes.take(self.episodes.last_indices)
        return np.where(exits.event, exits.cause_codes + 1, 0)

    def check_sample_size(self) -> None:
        """Raise a ValueError if there are too few subjects, events or distinct values to fit."""
        episodes = self.episodes
        if episodes.subject_count < MIN_SUBJECT_COUNT:
            raise ValueError(
                f"Too few rows to split for early stopping: {episodes.subject_count} sample(s) or "
                f"subjects, where at least {MIN_SUBJECT_COUNT} are required."
            )
        event_count = np.count_nonzero(episodes.event)
        if event_count < MIN_EVENT_COUNT:
            raise ValueError(
                f"y contains {event_count or 'no'} event(s), and at least {MIN_EVENT_COUNT} are "
                "required. Check the coding of the event column."
            )
        if episodes.upper_times.max() == episodes.start.min():
            raise ValueError(
                f"Every outcome is {episodes.stop[0]:g}. Fitting requires distinct values of y."
            )


def compute_point_mass_width(mass_count: int, distances: np.ndarray) -> float:
    """Compute the width of the grid cell for a point mass of `mass_count` events.

    `distances` are those of the other events above the mass. Any width gives the same likelihood.
    This one gives the cell the hazard of its neighbors, so smoothing across cells adds no bias.
    """
    if not len(distances):
        return 1.0
    radius = np.quantile(distances, _NEIGHBOR_QUANTILE, method="higher")
    return float(mass_count * radius / np.count_nonzero(distances <= radius))
