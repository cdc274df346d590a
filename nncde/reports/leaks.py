"""Detection of target leakage in single columns."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from nncde.data.columns import normalize_label, parse_floats
from nncde.data.outcome import Outcome
from nncde.data.response import RealOutcome
from nncde.data.text import is_category

_MIN_ROW_COUNT = 10
_BIN_COUNT = 32
_RANDOM_AUC = 0.5
# Valid covariates stay well below these. A strong one predicts the event, but not the censoring.
_FOLLOW_UP_CORRELATION_THRESHOLD = 0.8
_OUTCOME_CORRELATION_THRESHOLD = 0.998
_STATUS_AUC_THRESHOLD = 0.995


def _compute_rank_correlation(values: np.ndarray, targets: np.ndarray) -> float:
    """Compute Spearman's correlation, or 0 for too few rows or a constant variable."""
    is_present = ~np.isnan(values)
    ranks = pd.DataFrame(np.c_[values[is_present], targets[is_present]]).rank().to_numpy()
    if len(ranks) < _MIN_ROW_COUNT or not np.ptp(ranks, axis=0).all():
        return 0.0
    return float(np.corrcoef(ranks.T)[0, 1])


def _compute_status_auc(values: np.ndarray, levels: np.ndarray, event: np.ndarray) -> float:
    """Compute the larger AUC for `event`: of `values`, or of its level's out-of-fold event rate."""
    if min(np.count_nonzero(event), np.count_nonzero(~event)) < _MIN_ROW_COUNT:
        return _RANDOM_AUC
    folds = np.arange(len(event)) % 2
    event_rates = pd.Series(event).groupby([levels, folds]).mean()
    other_fold_index = pd.MultiIndex.from_arrays([levels, 1 - folds])
    level_auc = roc_auc_score(event, event_rates.reindex(other_fold_index).fillna(event.mean()))
    if np.isnan(values).any():
        return float(level_auc)
    value_auc = roc_auc_score(event, values)
    return float(max(level_auc, value_auc, 1 - value_auc))


def _describe_leak(column: pd.Series, outcome: Outcome) -> str | None:
    """Return the evidence that `column` is a leak, or None."""
    episodes = outcome.episodes
    column, event = column.iloc[episodes.row], episodes.event
    if is_category(column):
        values, levels = np.full(len(column), np.nan), pd.factorize(column)[0]
    else:
        values = parse_floats(column, is_feature=True)
        levels = np.ceil(_BIN_COUNT * pd.Series(values).rank(pct=True).fillna(-1).to_numpy())
    if (auc := _compute_status_auc(values, levels, event)) >= _STATUS_AUC_THRESHOLD:
        return f"On its own it determines the event status (AUC {auc:.3f})."
    if not episodes.is_one_per_subject:  # a valid time-varying covariate may increase with time
        return None
    if isinstance(outcome, RealOutcome):
        durations = outcome.latent_values
    else:
        durations = episodes.midpoint_times - episodes.start
    event_correlation = _compute_rank_correlation(values[event], durations[event])
    censored_correlation = _compute_rank_correlation(values[~event], durations[~event])
    min_correlation = min(abs(event_correlation), abs(censored_correlation))
    has_same_sign = event_correlation * censored_correlation > 0
    if has_same_sign and min_correlation >= _FOLLOW_UP_CORRELATION_THRESHOLD:
        return (
            "It tracks the length of follow-up, among those with the event (rank correlation "
            f"{event_correlation:.2f}) and among the censored ({censored_correlation:.2f}). So it "
            "was probably measured at the end."
        )
    if abs(event_correlation) >= _OUTCOME_CORRELATION_THRESHOLD:
        return f"It is nearly the outcome itself (rank correlation {event_correlation:.3f})."
    return None


def find_leaks(X: pd.DataFrame, outcome: Outcome) -> dict[str, str]:
    """Return the evidence for each column that is a suspected leak."""
    descriptions = {
        normalize_label(name): _describe_leak(column, outcome) for name, column in X.items()
    }
    return {name: description for name, description in descriptions.items() if description}
