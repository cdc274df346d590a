"""Concordant and comparable pairs under censoring weights that depend on the covariates.

A pair's weight is the inverse probability that both subjects are followed to the case's time
(Gerds et al., 2013). It is not a product of one factor per row, so pairs are enumerated.
"""

import numpy as np

from nncde.data.episodes import Episodes
from nncde.metrics.conditional_censoring import ConditionalCensoring
from nncde.metrics.nonparametric import compute_ipcw

# Pairs are formed within blocks of this many rows, which takes linear time. Relative to all pairs,
# the variance increases by a fraction of the order of 1 / _BLOCK_SIZE.
_BLOCK_SIZE = 256


def _compute_pair_weights(
    rows: Episodes, censoring: ConditionalCensoring, is_case: np.ndarray, is_competing: np.ndarray
) -> np.ndarray:
    """Return the censoring weight of each pair, shape (rows, cases); 0 if it is not comparable."""
    entry_times, exit_times = rows.start[:, None], rows.stop[:, None]
    case_times = rows.stop[is_case]
    exit_ipcw = compute_ipcw(censoring.evaluate_left_limit(exit_times - entry_times))
    durations = case_times - entry_times if rows.start.any() else case_times
    at_risk_ipcw = compute_ipcw(censoring.evaluate_left_limit(durations))
    has_entered = (entry_times < case_times) | (entry_times == 0)
    is_at_risk = (exit_times > case_times) | ((exit_times == case_times) & ~rows.event[:, None])
    is_competing_control = is_competing[:, None] & (at_risk_ipcw > 0)
    control_ipcw = np.select(
        [~has_entered, is_at_risk, is_competing_control], [0, at_risk_ipcw, exit_ipcw]
    )
    return control_ipcw * exit_ipcw[is_case, 0]


def count_conditional_pairs(
    risks: np.ndarray,
    rows: Episodes,
    weights: np.ndarray,
    censoring: ConditionalCensoring,
    is_case: np.ndarray,
    is_competing: np.ndarray,
) -> np.ndarray:
    """Return each row's concordant and comparable pair weight as case or control, shape (2, n)."""
    counts = np.zeros((2, len(rows)))
    order = np.random.default_rng(0).permutation(len(rows))
    for indices in np.array_split(order, len(rows) // _BLOCK_SIZE + 1):
        case_indices = indices[is_case[indices]]
        comparable = np.outer(weights[indices], weights[case_indices]) * _compute_pair_weights(
            rows.take(indices),
            censoring.take_rows(indices),
            is_case[indices],
            is_competing[indices],
        )
        concordance = (np.sign(risks[case_indices] - risks[indices, None]) + 1) / 2
        for row_counts, pairs in zip(counts, [comparable * concordance, comparable], strict=True):
            row_counts[indices] += pairs.sum(1)
            row_counts[case_indices] += pairs.sum(0)
    return counts
