"""Weighted counts of concordant and comparable pairs, in O(n log² n) time."""

from typing import NamedTuple

import numpy as np


class WeightedKeys(NamedTuple):
    """A case is comparable with each control whose key is larger. Weight 0 excludes a row."""

    keys: np.ndarray
    weights: np.ndarray


def _sum_later_weights(
    case_buckets: np.ndarray,
    case_keys: np.ndarray,
    control_buckets: np.ndarray,
    controls: WeightedKeys,
) -> np.ndarray:
    """For each case, sum the weights of the controls in its bucket that have a larger key."""
    stride = max(case_keys.max(), controls.keys.max()) + 2
    positions = control_buckets * stride + controls.keys
    order = np.argsort(positions)
    cumulative_weights = np.r_[0, np.cumsum(controls.weights[order])]
    bounds = [case_buckets * stride + case_keys, (case_buckets + 1) * stride - 1]
    start, stop = np.searchsorted(positions[order], bounds, "right")
    return cumulative_weights[stop] - cumulative_weights[start]


def _count_case_pairs(ranks: np.ndarray, cases: WeightedKeys, controls: WeightedKeys) -> np.ndarray:
    """Return each case's concordant and comparable pair weight, shape (2, n). Keys are integers."""
    counts = np.zeros((2, len(ranks)))
    case_indices, control_indices = np.flatnonzero(cases.weights), np.flatnonzero(controls.weights)
    if not (len(case_indices) and len(control_indices)):
        return counts
    case_ranks, case_keys = ranks[case_indices], cases.keys[case_indices]
    control_ranks = ranks[control_indices]
    controls = WeightedKeys(controls.keys[control_indices], controls.weights[control_indices])
    concordant = _sum_later_weights(case_ranks, case_keys, control_ranks, controls) / 2  # ties
    # A lower rank has the same leading bits as the case's, and then a 0 where the case's has a 1.
    for bit in range(int(ranks.max()).bit_length()):
        prefixes = case_ranks >> bit
        lower_weights = _sum_later_weights(prefixes - 1, case_keys, control_ranks >> bit, controls)
        concordant += np.where(prefixes % 2 == 1, lower_weights, 0)
    comparable = _sum_later_weights(
        np.zeros_like(case_ranks), case_keys, np.zeros_like(control_ranks), controls
    )
    counts[:, case_indices] = cases.weights[case_indices] * [concordant, comparable]
    return counts


def count_pairs(risks: np.ndarray, cases: WeightedKeys, controls: WeightedKeys) -> np.ndarray:
    """Return each row's concordant and comparable pair weight as case or control, shape (2, n)."""
    ranks = np.unique(risks, return_inverse=True)[1]
    key_ranks = np.unique([cases.keys, controls.keys], return_inverse=True)[1]
    case_keys, control_keys = key_ranks.reshape(2, -1)
    case_counts = _count_case_pairs(
        ranks, WeightedKeys(case_keys, cases.weights), WeightedKeys(control_keys, controls.weights)
    )
    # Reversing the order of both the ranks and the keys swaps the roles.
    max_key = 2 * len(ranks)
    control_counts = _count_case_pairs(
        ranks.max() - ranks,
        WeightedKeys(max_key - control_keys, controls.weights),
        WeightedKeys(max_key - case_keys, cases.weights),
    )
    return case_counts + control_counts
