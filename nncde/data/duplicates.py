"""Merging of duplicate subjects, and expansion of frequencies into subjects.

Subjects with equal covariates and equal outcomes are duplicates. They are merged into one subject
with their total weight, because a duplicate in the validation fold would reward memorization.
A covariate pattern with several distinct outcomes is a population, as in a life table. Its equal
subjects are independent observations, which are distributed over the folds.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nncde.data.episodes import Episodes
from nncde.data.outcome import MIN_SUBJECT_COUNT
from nncde.data.subjects import Subjects
from nncde.data.weights import count_individuals

# A larger population is represented by this many subjects, with weights above 1.
_MAX_POPULATION_SIZE = 20_000
# If at least this fraction of distinct subjects is in a population, all are treated as such.
_MIN_POPULATION_FRACTION = 0.5
# Copies within populations are detected if they affect this fraction of at least this many cases.
_MIN_COPY_FRACTION, _MIN_CASE_COUNT = 0.25, 20
_MAX_EXPECTED_TIE_COUNT = 0.1  # a tie that is less likely than this can be a copy
_MAX_COPY_COUNT = 10  # a larger count is a point mass, such as the end of a cohort's follow-up
_ROUNDING_UNIT = 5  # published counts are often rounded to a multiple of it
_MAX_COUNT = 2**53  # the largest range in which floats represent all integers


class Aggregation(NamedTuple):
    """Independent subjects. Repeats of a subject refer to the same rows of X."""

    episodes: Episodes
    weight: np.ndarray  # one per row of X
    effective_counts: np.ndarray  # per row of X: the independent observations behind each repeat


def _find_population_members(subjects: Subjects) -> np.ndarray:
    """Return a mask of the distinct subjects whose covariate pattern has several outcomes."""
    has_several_outcomes = subjects.count_outcomes_in_pattern() > 1
    # If most patterns repeat, the covariates are coarse, so equal subjects are expected by chance
    # and are not duplicates, even in a pattern with a single outcome.
    if (
        has_several_outcomes.mean() >= _MIN_POPULATION_FRACTION
        or len(has_several_outcomes) < MIN_SUBJECT_COUNT
    ):
        return np.ones(len(has_several_outcomes), bool)
    return has_several_outcomes


def _compute_replication_factor(counts: np.ndarray) -> int:
    """Return k if every row evidently occurs k times, and otherwise 1."""
    if len(counts) < _MIN_CASE_COUNT:
        return 1
    divisor = int(np.gcd.reduce(counts))
    is_rounding = divisor % _ROUNDING_UNIT == 0 and np.mean(counts == divisor) < _MIN_COPY_FRACTION
    return 1 if is_rounding else divisor


def _find_improbable_ties(subjects: Subjects, counts: np.ndarray) -> np.ndarray:
    """Return a mask of the distinct subjects whose repeats are copies, as in a bootstrap sample.

    Outcomes then tie far more often within covariate patterns than between them.
    """
    indices = subjects.distinct_indices
    outcome_codes = subjects.outcome_codes[indices]
    tie_probabilities = (np.bincount(outcome_codes)[outcome_codes] - 1) / len(indices)
    expected_tie_counts = tie_probabilities * subjects.count_outcomes_in_pattern()
    is_improbable = (expected_tie_counts < _MAX_EXPECTED_TIE_COUNT) & (counts <= _MAX_COPY_COUNT)
    # Censoring times tie by design, so only events are evidence.
    is_evidence = is_improbable & subjects.last_episodes.event[indices]
    pattern_count = len(np.unique(subjects.pattern_codes[indices[is_evidence]]))
    if pattern_count >= _MIN_CASE_COUNT and np.mean(counts[is_evidence] > 1) >= _MIN_COPY_FRACTION:
        return is_improbable
    return np.zeros(len(indices), bool)


def _count_independent_observations(subjects: Subjects, weight_type: str | None) -> np.ndarray:
    """Return the effective count of each distinct subject, which is 1 if its repeats are copies."""
    totals = np.bincount(subjects.codes, count_individuals(subjects, weight_type))
    counts = np.round(totals).clip(1, _MAX_COUNT).astype(np.int64)
    counts //= _compute_replication_factor(counts)
    is_independent = _find_population_members(subjects) & ~_find_improbable_ties(subjects, counts)
    return np.where(is_independent, counts, 1)


def find_duplicate_groups(x: np.ndarray, episodes: Episodes) -> np.ndarray | None:
    """Return a group label per row that is equal for copies, or None if there are none."""
    subjects = Subjects.from_episodes(x, episodes, np.ones(len(x)), None)
    is_copy = (_count_independent_observations(subjects, None) == 1)[subjects.codes]
    labels = np.where(is_copy, subjects.distinct_indices[subjects.codes], np.arange(len(is_copy)))
    if len(np.unique(labels)) == len(labels):
        return None
    return labels[episodes.subject[np.argsort(episodes.row)]]


def _repeat_subjects(episodes: Episodes, repeat_counts: np.ndarray) -> Episodes:
    """Repeat subject i `repeat_counts[i]` times. The repeats refer to the same rows of X."""
    source_subjects = np.repeat(np.arange(episodes.subject_count), repeat_counts)
    episode_counts = (episodes.last_indices - episodes.first_indices + 1)[source_subjects]
    # Each repeat's offset from its episodes' output indices to their source indices.
    offsets = episodes.last_indices[source_subjects] + 1 - np.cumsum(episode_counts)
    source_indices = np.arange(episode_counts.sum()) + np.repeat(offsets, episode_counts)
    new_subjects = np.repeat(np.arange(len(source_subjects)), episode_counts)
    return replace(episodes.take(source_indices), subject=new_subjects)


def aggregate_subjects(
    x: np.ndarray,
    episodes: Episodes,
    weight: np.ndarray,
    groups: np.ndarray | None,
    weight_type: str | None,
) -> Aggregation:
    """Merge copies and expand populations. `x` comes from `Encoder.encode_patterns`."""
    subjects = Subjects.from_episodes(x, episodes, weight, groups)
    effective_counts = np.ones(len(weight))
    if subjects.has_time_varying_weights:
        return Aggregation(episodes, weight, effective_counts)
    counts = _count_independent_observations(subjects, weight_type)
    population_size = counts[_find_population_members(subjects)].sum(dtype=float)
    count_per_member = max(population_size / max(_MAX_POPULATION_SIZE, len(subjects.codes)), 1)
    member_counts = np.ceil(counts / count_per_member).astype(int)
    if np.any(counts != member_counts):
        effective_counts[episodes.row] = (counts / member_counts)[subjects.codes][episodes.subject]
    repeat_counts = np.zeros(len(subjects.codes), int)
    repeat_counts[subjects.distinct_indices] = member_counts
    if np.all(repeat_counts == 1):
        return Aggregation(episodes, weight, effective_counts)
    member_weights = np.bincount(subjects.codes, subjects.weights) / member_counts
    weight = weight.copy()
    weight[episodes.row] = member_weights[subjects.codes][episodes.subject]
    return Aggregation(_repeat_subjects(episodes, repeat_counts), weight, effective_counts)


def aggregate_duplicate_subjects(
    x: np.ndarray,
    episodes: Episodes,
    weight: np.ndarray,
    groups: np.ndarray | None,
    weight_type: str | None = "auto",
) -> tuple[Episodes, np.ndarray]:
    """Return the episodes and the row weights of `aggregate_subjects`."""
    return aggregate_subjects(x, episodes, weight, groups, weight_type)[:2]
