"""Censored times: right-censored, start/stop rows, competing risks and interval-censored."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nncde.data.columns import normalize_label
from nncde.data.episodes import Episodes
from nncde.data.outcome import (
    OUTLIER_RANGE_FACTOR,
    Cause,
    Domain,
    Outcome,
    compute_point_mass_width,
)
from nncde.data.spikes import MIN_SPIKE_EVENT_COUNT, Spikes, find_spikes
from nncde.data.support import Support

_MAX_CELL_COUNT = 64
_SMALL_SAMPLE_CELL_COUNT = 40
_CENTRAL_RANGE_QUANTILE = 0.95
# An event at the midpoint of an interval with cumulative hazard H has that interval's likelihood,
# up to H² / 12 in the gradient. Below this mean of H², the cheaper midpoints replace the intervals.
_MAX_MIDPOINT_SQUARED_HAZARD = 0.012


def _extend_before_time_zero(episodes: Episodes) -> Episodes:
    """Assign events at time 0 to an interval before 0, and start the follow-up there."""
    is_zero_event = episodes.event & (episodes.upper_times == 0)
    if not is_zero_event.any():
        return episodes
    positive_event_times = episodes.upper_times[episodes.event & ~is_zero_event]
    origin = -compute_point_mass_width(int(is_zero_event.sum()), positive_event_times)
    start = np.where(episodes.start == 0, origin, episodes.start)
    stop = np.where(is_zero_event, origin, episodes.stop)
    return replace(episodes, start=start, stop=stop, upper=episodes.upper_times)


def _censor_outlying_times(episodes: Episodes) -> Episodes:
    """Censor follow-up at `OUTLIER_RANGE_FACTOR` times the central range of the exit times."""
    exit_times = np.unique(episodes.upper_times[episodes.last_indices])
    limit = OUTLIER_RANGE_FACTOR * np.quantile(exit_times, _CENTRAL_RANGE_QUANTILE, method="lower")
    if not 0 < limit < exit_times[-1]:
        return episodes
    stop = episodes.stop.clip(episodes.start, np.maximum(limit, episodes.start))
    event = episodes.event & (episodes.upper_times <= limit)
    upper = None if episodes.upper is None else np.where(event, episodes.upper, stop)
    return replace(episodes, stop=stop, event=event, upper=upper)


@dataclass(frozen=True)
class Survival(Outcome):
    """One row per subject, followed from time 0."""

    causes: tuple[Cause, ...] = ()

    task = "survival"

    @cached_property
    def domain(self) -> Domain:
        episodes, support = self.episodes, Support()
        if (episodes.event & (episodes.upper_times == 0)).any():
            support = Support(lower=0.0, lower_mass=True)
        horizon, entry = float(episodes.upper_times.max()), float(episodes.start.min())
        earliest_entry = entry if entry > 0 else -np.inf
        return Domain(horizon, True, support, self.causes, earliest_entry=earliest_entry)

    @property
    def candidate_knots(self) -> np.ndarray:
        episodes = self.episodes
        return np.unique(np.r_[episodes.start.min(), episodes.stop[episodes.last_indices]])

    @cached_property
    def spikes(self) -> Spikes:
        """The intervals of the likelihood episodes that hold heavily tied events."""
        # Without merging, a subject would be at risk once for each row between two times.
        episodes = _censor_outlying_times(self.episodes.merge_adjacent())
        knots = self.candidate_knots
        spikes = find_spikes(episodes, knots[knots <= episodes.upper_times.max()])
        if np.count_nonzero(episodes.event & (episodes.upper_times == 0)) < MIN_SPIKE_EVENT_COUNT:
            return spikes
        origin = _extend_before_time_zero(episodes).start.min()
        return Spikes(np.r_[origin, spikes.start], np.r_[0, spikes.stop])

    def _assign_spike_intervals(self, episodes: Episodes) -> Episodes:
        """Treat each event within a spike's interval as censored to that interval."""
        stop, upper_times = episodes.stop.copy(), episodes.upper_times
        for spike_start, spike_stop in zip(*self.spikes, strict=True):
            is_tied = episodes.event & (spike_start < upper_times) & (upper_times <= spike_stop)
            stop[is_tied] = np.maximum(spike_start, episodes.start[is_tied])
        return replace(episodes, stop=stop, upper=upper_times)

    def choose_cell_count(self, event_count: int) -> int:
        max_count = _MAX_CELL_COUNT
        if self.episodes.is_one_per_subject:
            # Every cell is then evaluated, and censored data need many events to gain from more.
            max_count = np.clip(event_count**0.5 / 2, _SMALL_SAMPLE_CELL_COUNT, _MAX_CELL_COUNT)
        return int(min(2 * event_count**0.5, max_count))

    def build_likelihood_episodes(self) -> Episodes:
        """Treat each tied event as interval-censored since the previous observed time.

        Ties imply rounded times. Treated as exact, they would at best give the Nelson-Aalen
        survival curve, which lies well above the Kaplan-Meier curve under heavy ties.
        """
        episodes = _extend_before_time_zero(_censor_outlying_times(self.episodes))
        event_indices, upper_times = np.flatnonzero(episodes.event), episodes.upper_times
        knots = self.candidate_knots
        ranks = np.searchsorted(knots, upper_times[event_indices])
        tie_counts = np.bincount(ranks)[ranks]
        is_tied = (tie_counts > 1) & (ranks > 0)
        tied_indices = event_indices[is_tied]
        stop = episodes.stop.copy()
        stop[tied_indices] = np.maximum(knots[ranks[is_tied] - 1], episodes.start[tied_indices])
        rounded = replace(episodes, stop=stop, upper=upper_times)
        if len(self.spikes.stop):
            return self._assign_spike_intervals(rounded)
        exit_times = np.sort(upper_times[episodes.last_indices])
        at_risk_counts = len(exit_times) - exit_times.searchsorted(upper_times[event_indices])
        tie_hazards = np.where(tie_counts > 1, tie_counts / at_risk_counts, 0)
        if np.mean(tie_hazards**2) > _MAX_MIDPOINT_SQUARED_HAZARD:
            return rounded
        return replace(episodes, stop=rounded.midpoint_times, upper=None)

    def format_summary(self) -> str:
        subject_count, event_count = self.episodes.subject_count, self.episodes.event.sum()
        return (
            f"{len(self.episodes):,} rows, {subject_count:,} subjects: {event_count:,} events, "
            f"{subject_count - event_count:,} censored"
        )

    def get_event_mask(self, cause: Cause | None) -> np.ndarray:
        """Return a mask of the rows with an event of `cause`, or with any event if it is None."""
        if cause is None:
            return self.rows.event
        cause_labels = [normalize_label(known_cause) for known_cause in self.causes]
        if normalize_label(cause) not in cause_labels:
            return np.zeros(len(self.rows), bool)
        return self.rows.event & (
            self.rows.cause_codes == cause_labels.index(normalize_label(cause))
        )

    def check_right_censored(self) -> None:
        """Raise a ValueError unless each subject has one exact or right-censored time."""
        if not self.episodes.is_one_per_subject or self.episodes.is_interval_censored.any():
            raise ValueError(
                "This score needs one exact or right-censored time for each subject. Use "
                "log_likelihood, or landmark_scores for start/stop rows."
            )


class StartStop(Survival):
    """Any number of rows ``(start, stop]`` per subject."""

    task = "time_varying"

    @property
    def scoring_tasks(self) -> tuple[str, ...]:
        if not self.episodes.is_one_per_subject:
            return (self.task,)
        # With one row per subject this is delayed entry, which the right-censored metrics allow.
        return self.task, CompetingRisks.task if self.causes else Survival.task

    def _group_by_subject(self, rows: Episodes) -> Episodes:
        return rows.take(np.lexsort((rows.start, rows.subject))).renumber_subjects()


class CompetingRisks(Survival):
    """Each event has one of several mutually exclusive causes."""

    task = "competing"
    is_supported_by_paper = False


class CompetingStartStop(StartStop, CompetingRisks):
    """Start/stop rows with competing risks."""

    task = "competing_time_varying"


class IntervalCensored(Survival):
    """Each event lies in ``(stop, upper]``."""

    task = "interval"
    is_supported_by_paper = False

    @property
    def candidate_knots(self) -> np.ndarray:
        return np.unique(np.r_[0, self.episodes.stop, self.episodes.upper_times])

    def choose_cell_count(self, event_count: int) -> int:
        """Follow the cube-root convergence rate of estimators for interval-censored data."""
        return int(min(2 * event_count ** (1 / 3), _SMALL_SAMPLE_CELL_COUNT))

    def build_likelihood_episodes(self) -> Episodes:
        episodes = _extend_before_time_zero(_censor_outlying_times(self.episodes))
        # A left-censored event may have occurred at time 0.
        is_left_censored = episodes.event & (episodes.stop == 0)
        stop = np.where(is_left_censored, episodes.start, episodes.stop)
        if not len(self.spikes.stop):
            return replace(episodes, stop=stop)
        spike_limits = self._assign_spike_intervals(episodes).stop
        return replace(episodes, stop=np.minimum(stop, spike_limits))

    def format_summary(self) -> str:
        episodes = self.episodes
        is_exact = episodes.event & (episodes.stop == episodes.upper_times)
        is_left_censored = episodes.event & ~is_exact & (episodes.stop == 0)
        is_bounded = episodes.event & ~is_exact & ~is_left_censored
        return (
            f"{len(episodes):,} rows: {is_exact.sum():,} exact, "
            f"{is_left_censored.sum():,} left-censored, {is_bounded.sum():,} within an interval, "
            f"{(~episodes.event).sum():,} right-censored"
        )
