"""Splits by subject, for early stopping and for cross-validation."""

from typing import Any

import numpy as np
import pandas as pd

from nncde.data.outcome import Outcome


def assign_folds(strata: np.ndarray, fold_count: int, seed: Any) -> np.ndarray:
    """Return a random fold per subject, assigned round-robin in descending order of `strata`."""
    order = np.random.default_rng(seed).permutation(len(strata))
    order = order[np.argsort(-strata[order].astype(int), kind="stable")]
    folds = np.empty(len(strata), int)
    folds[order] = np.arange(len(strata)) % fold_count
    return folds


def limit_fold_count(requested_count: int, groups: np.ndarray | None) -> int:
    """Return `requested_count`, limited to the number of groups."""
    if groups is None:
        return requested_count
    group_count = len(pd.unique(groups))
    if group_count < 2:
        raise ValueError("All rows are in one group, so none can be held out.")
    return min(requested_count, group_count)


def assign_subject_folds(
    outcome: Outcome, fold_count: int, seed: Any, groups: np.ndarray | None = None
) -> np.ndarray:
    """Return a stratified fold per subject. `groups` has one label per row; no group is split."""
    if groups is None:
        return assign_folds(outcome.strata, fold_count, seed)
    episodes = outcome.episodes
    group_codes = pd.factorize(groups[episodes.row])[0]
    if (episodes.has_predecessor() & (group_codes != np.roll(group_codes, 1))).any():
        raise ValueError("The rows of one subject must all be in one group.")
    group_codes = group_codes[episodes.last_indices]
    group_sizes = np.bincount(group_codes)
    if len(group_sizes) < fold_count:
        raise ValueError(
            f"There are {len(group_sizes)} group(s), and {fold_count} folds need at least as many."
        )
    group_strata = np.zeros(len(group_sizes), int)
    np.maximum.at(group_strata, group_codes, outcome.strata)
    # Within a stratum, assign the largest groups first, which balances the fold sizes.
    sort_keys = group_strata * (group_sizes.max() + 1) + group_sizes
    return assign_folds(sort_keys, fold_count, seed)[group_codes]


def list_held_out_rows(
    outcome: Outcome, fold_count: int, seed: Any, groups: np.ndarray | None = None
) -> list[np.ndarray]:
    """Return the sorted row indices of each fold."""
    folds = assign_subject_folds(outcome, fold_count, seed, groups)[outcome.episodes.subject]
    return [np.sort(outcome.episodes.row[folds == fold]) for fold in range(fold_count)]
