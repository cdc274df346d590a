"""Identification of subjects with equal covariates and equal outcomes, by hashing."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from nncde.data.episodes import Episodes

_FLOATS_PER_BLOCK = 2**20


def hash_rows(table: np.ndarray) -> np.ndarray:
    """Return a uint64 hash of each row of `table`."""
    rng = np.random.default_rng(0)
    odd_multipliers = rng.integers(2**63, size=table.shape[1], dtype=np.uint64) | 1
    hashes = []
    for block in np.array_split(table, table.size // _FLOATS_PER_BLOCK + 1):
        # Adding 0.0 converts -0.0 to 0.0, which has a different bit pattern.
        cell_hashes = pd.util.hash_array((block + 0.0).ravel()).reshape(block.shape)
        hashes.append(cell_hashes @ odd_multipliers)
    return np.concatenate(hashes)


def _hash_episodes(
    x: np.ndarray, episodes: Episodes, groups: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the hash of each episode's group and covariates, and that of its outcome."""
    covariate_hashes = hash_rows(x.take(episodes.row, axis=0))
    if groups is not None:
        covariate_hashes += pd.util.hash_array(groups[episodes.row])
    times = np.c_[episodes.start, episodes.stop, episodes.upper_times]
    if episodes.exposure is not None:
        times = np.c_[times, episodes.exposure]
    return covariate_hashes, hash_rows(np.c_[times, episodes.event, episodes.cause_codes])


@dataclass(frozen=True)
class Subjects:
    """One element per subject. Codes are consecutive integers, in order of first appearance."""

    last_episodes: Episodes
    weights: np.ndarray
    pattern_codes: np.ndarray  # of the group and the covariates at entry
    final_pattern_codes: np.ndarray  # of the pattern and the covariates at exit
    outcome_codes: np.ndarray
    codes: np.ndarray  # of the group and all episodes; equal for duplicates
    has_time_varying_weights: bool

    @classmethod
    def from_episodes(
        cls, x: np.ndarray, episodes: Episodes, weight: np.ndarray, groups: np.ndarray | None
    ) -> Self:
        first, last_episodes = episodes.first_indices, episodes.take(episodes.last_indices)
        exit_hashes, outcome_hashes = _hash_episodes(x, last_episodes, groups)
        entry_hashes, subject_hashes = exit_hashes, exit_hashes + outcome_hashes
        if not episodes.is_one_per_subject:
            entry_hashes, _ = _hash_episodes(x, episodes.take(first), groups)
            # Subjects with different last episodes are distinct, whatever their other episodes.
            is_candidate = pd.Index(subject_hashes).duplicated(keep=False)
            if is_candidate.any():
                candidates = episodes.select_subjects(is_candidate)
                episode_hashes = pd.util.hash_array(np.add(*_hash_episodes(x, candidates, groups)))
                subject_hashes[is_candidate] = np.add.reduceat(
                    episode_hashes, candidates.first_indices
                )
        weights = weight[last_episodes.row]
        return cls(
            last_episodes,
            weights,
            pd.factorize(entry_hashes)[0],
            pd.factorize(pd.util.hash_array(entry_hashes) + exit_hashes)[0],
            pd.factorize(outcome_hashes)[0],
            pd.factorize(subject_hashes)[0],
            bool(np.ptp(weight) > 0 and (weight[episodes.row] != weights[episodes.subject]).any()),
        )

    @property
    def distinct_indices(self) -> np.ndarray:
        """The index of the first subject with each code."""
        return np.unique(self.codes, return_index=True)[1]

    def count_outcomes_in_pattern(self) -> np.ndarray:
        """For each distinct subject, count the distinct subjects with its covariate pattern."""
        pattern_codes = self.pattern_codes[self.distinct_indices]
        return np.bincount(pattern_codes)[pattern_codes]
