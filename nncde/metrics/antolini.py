"""The time-dependent concordance of the paper's Table 4, as pycox's `EvalSurv` computes it."""

import numpy as np

from nncde.data.episodes import Episodes
from nncde.distribution import Distribution
from nncde.metrics.estimates import Estimate, warn_undefined
from nncde.metrics.evaluation_data import EvaluationData

_CASE_BATCH_SIZE = 128
# The pair count is quadratic in the row count. Above this, evenly spaced events are subsampled.
MAX_PAIR_COUNT = 2_000_000_000


def _predict_cumulative_hazard(distribution: Distribution, times: np.ndarray) -> np.ndarray:
    return distribution.cumulative_hazard(distribution.domain.clip_to_follow_up(times))


def _sum_pairs(mask: np.ndarray, control_weights: np.ndarray, case_weights: np.ndarray) -> float:
    """Sum the weight products of the (control, case) pairs in `mask`."""
    if (control_weights == 1).all() and (case_weights == 1).all():
        return float(np.count_nonzero(mask))  # several times faster than the product
    return float(control_weights @ mask @ case_weights)


def _score_overlapping_pairs(
    controls: Episodes, cases: Episodes, control_hazards: np.ndarray, case_hazards: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each (control, case) pair's concordant count and comparable count."""
    is_prediction_tied = control_hazards == case_hazards
    concordance = np.select([is_prediction_tied, control_hazards < case_hazards], [0.5, 1])
    has_entered = controls.start[:, None] < np.where(cases.stop > 0, cases.stop, np.inf)
    is_later = has_entered & (controls.stop[:, None] > cases.stop)
    is_time_tied = has_entered & (controls.stop[:, None] == cases.stop)
    is_tied_censoring = is_time_tied & ~controls.event[:, None]
    is_tied_event = is_time_tied & controls.event[:, None] & (controls.row[:, None] != cases.row)
    # pycox counts a tie with a censored row twice, and expects equal predictions for tied events.
    pair_counts = np.select([is_later, is_tied_censoring, is_tied_event], [1, 2, 1])
    concordance = np.where(is_tied_event, np.where(is_prediction_tied, 1, 0.5), concordance)
    return pair_counts * concordance, pair_counts


def estimate_c_index(distribution: Distribution, data: EvaluationData) -> Estimate:
    """Estimate `c_index`, without confidence limits."""
    rows = data.right_censored.rows
    order = np.argsort(rows.stop, kind="stable")
    distribution, rows, weights = distribution[order], rows.take(order), data.weights[order]
    case_indices = np.flatnonzero(rows.event)
    if not len(case_indices):
        reason = "The C-index is undefined: y has no events."
        return Estimate.from_value(warn_undefined(reason), len(rows))
    case_indices = case_indices[:: len(case_indices) * len(rows) // MAX_PAIR_COUNT + 1]
    case_times = rows.stop[case_indices]
    all_case_hazards = _predict_cumulative_hazard(distribution[case_indices], case_times[:, None])[
        :, 0
    ]
    has_delayed_entry = rows.start.any()
    concordant = comparable = 0.0
    for block_slice, block in distribution.iterate_blocks():
        controls, control_weights = rows.take(block_slice), weights[block_slice]
        case_count = np.searchsorted(case_times, controls.stop[-1], "right")
        for offset in range(0, case_count, _CASE_BATCH_SIZE):
            batch = slice(offset, offset + _CASE_BATCH_SIZE)
            cases, case_weights = rows.take(case_indices[batch]), weights[case_indices[batch]]
            case_hazards = all_case_hazards[batch]
            control_hazards = _predict_cumulative_hazard(block, cases.stop)
            # Controls from `split` on are at risk after all these cases: every pair is comparable.
            split = int(np.searchsorted(controls.stop, cases.stop[-1], "right"))
            if has_delayed_entry:
                split = len(controls)
            later_hazards, later_weights = control_hazards[split:], control_weights[split:]
            concordant += _sum_pairs(later_hazards < case_hazards, later_weights, case_weights)
            concordant += _sum_pairs(later_hazards == case_hazards, later_weights, case_weights) / 2
            comparable += later_weights.sum() * case_weights.sum()
            if split:
                scores, counts = _score_overlapping_pairs(
                    controls.take(slice(split)), cases, control_hazards[:split], case_hazards
                )
                concordant += control_weights[:split] @ scores @ case_weights
                comparable += control_weights[:split] @ counts @ case_weights
    if not comparable:
        reason = "The C-index is undefined: y has no comparable pairs."
        return Estimate.from_value(warn_undefined(reason), len(rows))
    return Estimate.from_value(concordant / comparable, len(rows))


def c_index(d: Distribution, y: np.ndarray) -> float:
    """Compute Antolini's time-dependent concordance, with ties as in pycox's ``adj_antolini``.

    With delayed entry, an event is compared only with subjects that entered before it.

    Parameters
    ----------
    d : Distribution
        One prediction per row of `y`.
    y : structured array of shape (n,)
        The censored test outcomes.

    Returns
    -------
    float
        In [0, 1]; higher is better.
    """
    return estimate_c_index(d, EvaluationData.from_y(d, y)).value
