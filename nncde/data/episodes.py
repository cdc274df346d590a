"""The counting-process representation that all kinds of outcome share."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from nncde.persistence.schema import stored

# Below this fraction of candidates, gathering them is faster than comparing all episodes.
_MAX_SPARSE_FRACTION = 0.2


def count_times_until(
    times: np.ndarray, start: np.ndarray, stop: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Count the sorted `times` that are at most each `start`, and those at most each `stop`."""
    stop_counts = times.searchsorted(stop, "right")
    # A row usually starts where the previous one stops, which saves half of the binary searches.
    start_counts = np.roll(stop_counts, 1)
    indices = np.flatnonzero(np.r_[True, start[1:] != stop[:-1]][: len(start)])
    start_counts[indices] = times.searchsorted(start[indices], "right")
    return start_counts, stop_counts


@stored("episodes")
@dataclass(frozen=True)
class Episodes:
    """At-risk periods ``(start, stop]``, sorted by subject and then by time.

    Right-censored data have one episode per subject, which starts at 0. An uncensored response is
    one episode that starts at a lower bound and always ends in an event.
    """

    subject: np.ndarray  # consecutive integers from 0
    start: np.ndarray
    stop: np.ndarray
    event: np.ndarray
    row: np.ndarray  # the index into X and the weights that applies during the episode
    upper: np.ndarray | None = None  # if above `stop`, the event lies in (stop, upper]
    cause: np.ndarray | None = None  # an event's index into the causes; 0 without an event
    exposure: np.ndarray | None = None  # for a response whose mean is proportional to it

    @classmethod
    def from_single_episodes(cls, start: np.ndarray, stop: np.ndarray, event: np.ndarray) -> Self:
        """Create one episode per subject."""
        indices = np.arange(len(stop))
        return cls(indices, start, stop, event, indices)

    def __len__(self) -> int:
        return len(self.subject)

    @property
    def subject_count(self) -> int:
        return int(self.subject[-1]) + 1 if len(self) else 0

    def has_predecessor(self) -> np.ndarray:
        """Return a mask of the episodes that are not their subject's first."""
        return np.r_[False, self.subject[1:] == self.subject[:-1]][: len(self)]

    def has_adjacent_predecessor(self) -> np.ndarray:
        """Return a mask of the episodes that start where their subject's previous one stops."""
        is_adjacent = self.has_predecessor()
        is_adjacent[1:] &= self.start[1:] == self.stop[:-1]
        return is_adjacent

    @cached_property
    def first_indices(self) -> np.ndarray:
        """The index of each subject's first episode."""
        return np.flatnonzero(~self.has_predecessor())

    @cached_property
    def last_indices(self) -> np.ndarray:
        """The index of each subject's last episode."""
        return np.r_[self.first_indices[1:], len(self)] - 1

    @property
    def is_one_per_subject(self) -> bool:
        return len(self) == self.subject_count

    def find_contiguous_end_indices(self) -> np.ndarray:
        """For each episode, find the index of the last episode in its run of adjacent episodes."""
        is_run_start = ~self.has_adjacent_predecessor()
        run_end_indices = np.flatnonzero(np.r_[is_run_start[1:], True])
        return run_end_indices[np.cumsum(is_run_start) - 1]

    @cached_property
    def cumulative_durations(self) -> np.ndarray:
        """The cumulative sum of the episodes' durations."""
        return np.cumsum(self.stop - self.start)

    @property
    def upper_times(self) -> np.ndarray:
        """`upper` for an interval-censored event, otherwise `stop`."""
        return self.stop if self.upper is None else self.upper

    @property
    def midpoint_times(self) -> np.ndarray:
        """The midpoint of the interval for an interval-censored event, otherwise `stop`."""
        return self.stop if self.upper is None else (self.stop + self.upper) / 2

    @property
    def is_interval_censored(self) -> np.ndarray:
        return self.upper_times > self.stop

    @property
    def cause_codes(self) -> np.ndarray:
        return np.zeros(len(self), np.int32) if self.cause is None else self.cause

    def take(self, index: np.ndarray | slice) -> Self:
        """Index every column, without renumbering the subjects."""
        columns = (getattr(self, field.name) for field in fields(self))
        selected: list[Any] = [None if column is None else column[index] for column in columns]
        return type(self)(*selected)

    def renumber_subjects(self) -> Self:
        """Number the subjects consecutively from 0."""
        episode_counts = np.diff(self.first_indices, append=len(self))
        return replace(self, subject=np.repeat(np.arange(len(episode_counts)), episode_counts))

    def select_episodes(self, mask: np.ndarray) -> Self:
        """Select episodes by a boolean mask, and renumber the subjects."""
        # Integer indexing is faster than boolean indexing when it is repeated for each column.
        return self.take(np.flatnonzero(mask)).renumber_subjects()

    def select_subjects(self, subject_mask: np.ndarray) -> Self:
        """Select subjects by a boolean mask with one element per subject."""
        return self.select_episodes(subject_mask[self.subject])

    def merge_adjacent(self, *arrays: np.ndarray) -> Self:
        """Merge adjacent episodes whose rows of `arrays` are equal.

        A fit is then invariant to splitting an episode without changing its covariates.
        """
        is_mergeable = self.has_adjacent_predecessor()
        for array in arrays:
            for column in array.reshape(len(array), -1).T:
                candidate_count = np.count_nonzero(is_mergeable)
                if candidate_count > _MAX_SPARSE_FRACTION * len(self):
                    episode_values = column[self.row]
                    is_mergeable[1:] &= episode_values[1:] == episode_values[:-1]
                elif candidate_count:
                    indices = np.flatnonzero(is_mergeable)
                    is_mergeable[indices] = (
                        column[self.row[indices]] == column[self.row[indices - 1]]
                    )
                else:
                    return self
        if not is_mergeable.any():
            return self
        is_run_start = ~is_mergeable
        # Every subject keeps an episode, so the subjects' numbers stay consecutive.
        run_ends = self.take(np.r_[is_run_start[1:], True])
        return replace(run_ends, start=self.start[is_run_start], row=self.row[is_run_start])
