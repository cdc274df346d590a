"""Detection of aggregated tables, such as life tables, and estimation of their counts.

A cell is one combination of covariates and outcome. In a sample of individuals, two rows with equal
covariates are at least as likely to fall in one cell as in two given neighbouring cells. A table
has one row per cell, or a constant number if a column is omitted. Many neighbouring cells with
equal row counts, and few other duplicates, therefore identify a table. Nothing here depends on the
scale of the weights.
"""

import numpy as np
import pandas as pd

from nncde.data.outcome import MIN_SUBJECT_COUNT
from nncde.data.subjects import Subjects

# A sparse sample has at most two pairs of neighbours per duplicate, so its score is negative.
_DUPLICATE_PENALTY = 4
_MIN_SCORE_PER_CELL = 1 / 3
_SUFFICIENT_SCORE = 30
_MIN_SCORE_WITH_DUPLICATES = 10
_MIN_SCORE = MIN_SUBJECT_COUNT / 2
_INTEGER_TOLERANCE = 0.01
_MAX_RECOVERED_TOTAL = 10**6
# The assumed number of subjects in a table whose weights have no common divisor.
_DEFAULT_TOTAL = 2000


def is_aggregated_table(subjects: Subjects) -> bool:
    """Return whether each row stands for all subjects with its covariates and outcome."""
    if subjects.has_time_varying_weights or np.ptp(subjects.weights) == 0:
        return False
    if _is_too_small_for_a_sample(subjects):
        return True
    cells = _tabulate_cells(subjects)
    by_time = cells.sort_values(["pattern", "status", "lower", "upper"])
    by_status = cells.sort_values(["pattern", "lower", "upper", "status"])
    is_status_neighbour = _compare_with_previous(by_status, ["pattern", "lower", "upper"])
    score = max(
        _score_neighbours(by_time, _find_time_neighbours(by_time)),
        _score_neighbours(by_status, is_status_neighbour),
    )
    has_duplicates = len(cells) < len(subjects.weights)
    min_score = _MIN_SCORE_WITH_DUPLICATES if has_duplicates else _MIN_SCORE
    return bool(score >= np.clip(_MIN_SCORE_PER_CELL * len(cells), min_score, _SUFFICIENT_SCORE))


def _is_too_small_for_a_sample(subjects: Subjects) -> bool:
    """Return whether the covariates are coarse, and the rows cannot be fitted as individuals.

    An example is a list of single failures, with one row for all the surviving units.
    """
    weights = subjects.weights
    if np.median(subjects.count_outcomes_in_pattern()) == 1:
        return False
    if len(weights) < MIN_SUBJECT_COUNT:
        return True
    ratios = weights / weights.min()
    effective_size = ratios.sum() ** 2 / np.square(ratios).sum()
    return bool(effective_size < MIN_SUBJECT_COUNT and _is_near_integer(ratios).all())


def _tabulate_cells(subjects: Subjects) -> pd.DataFrame:
    """Return each cell's keys, number of rows and total weight."""
    last = subjects.last_episodes
    rows = pd.DataFrame(
        {
            "pattern": subjects.final_pattern_codes,
            "status": np.where(last.event, last.cause_codes + 1, 0),
            "lower": np.where(last.is_interval_censored, last.stop, last.start),
            "upper": last.upper_times,
            "weight": subjects.weights,
        }
    )
    grouped = rows.groupby(["pattern", "status", "lower", "upper"], as_index=False, sort=False)
    return grouped.agg(row_count=("weight", "size"), weight=("weight", "sum"))


def _compare_with_previous(cells: pd.DataFrame, columns: list[str]) -> np.ndarray:
    """For each cell after the first, return whether it equals the previous one in `columns`."""
    equalities = [cells[name].to_numpy()[1:] == cells[name].to_numpy()[:-1] for name in columns]
    return np.logical_and.reduce(equalities)


def _find_time_neighbours(cells: pd.DataFrame) -> np.ndarray:
    """For each cell after the first, return whether it is one time step after the previous one.

    The steps must be regular, or their ends shared with other cells. Otherwise any two consecutive
    values of a continuous outcome would be neighbours.
    """
    lower, upper = cells["lower"].to_numpy(), cells["upper"].to_numpy()
    times, ranks, cell_counts = np.unique(upper, return_inverse=True, return_counts=True)
    if len(times) == 1:
        return np.zeros(len(cells) - 1, bool)
    step = np.quantile(np.diff(times), 0.5, method="lower")
    is_regular = np.isclose(np.diff(upper), step, atol=0)
    is_shared = cell_counts[ranks] > 1
    is_next_shared_time = (np.diff(ranks) == 1) & is_shared[1:] & is_shared[:-1]
    is_aligned = (lower[1:] == lower[:-1]) | (lower[1:] == upper[:-1])
    is_same_stratum = _compare_with_previous(cells, ["pattern", "status"])
    return is_same_stratum & is_aligned & (is_regular | is_next_shared_time)


def _score_neighbours(cells: pd.DataFrame, is_neighbour: np.ndarray) -> int:
    """Count the neighbours with equal row counts, less a penalty for each other duplicated cell."""
    is_balanced = is_neighbour & _compare_with_previous(cells, ["row_count"])
    # The person-period rows of one individual are also neighbours, but have equal weights.
    if _compare_with_previous(cells, ["weight"])[is_balanced].all():
        return 0
    is_in_balanced_pair = np.r_[is_balanced, False] | np.r_[False, is_balanced]
    is_unexplained = (cells["row_count"].to_numpy() > 1) & ~is_in_balanced_pair
    return int(is_balanced.sum() - _DUPLICATE_PENALTY * is_unexplained.sum())


def _is_near_integer(values: np.ndarray) -> np.ndarray:
    return np.abs(values - np.round(values)) < _INTEGER_TOLERANCE


def estimate_counts(weights: np.ndarray) -> np.ndarray:
    """Rescale the weights of a table's rows to counts.

    The counts are the smallest integers in proportion to `weights`. If there are none, the smallest
    count is at least 1, and the total at least `_DEFAULT_TOTAL`.
    """
    ratios = weights / weights.min()
    # A few round counts, such as 100 and 300, have a large common divisor by chance.
    if len(weights) >= MIN_SUBJECT_COUNT:
        multipliers = np.arange(1, _MAX_RECOVERED_TOTAL // ratios.sum() + 1)
        is_solution = _is_near_integer(np.outer(multipliers, ratios)).all(axis=1)
        if is_solution.any():
            return np.round(multipliers[is_solution][0] * ratios)
    return ratios * max(1, _DEFAULT_TOTAL / ratios.sum())
