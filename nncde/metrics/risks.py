"""Predicted risks under the conventions that all metrics of censored times share."""

import numpy as np

from nncde.data.columns import normalize_label
from nncde.data.outcome import Cause
from nncde.data.survival import Survival
from nncde.distribution import Distribution

BEFORE_ORIGIN = -1  # a time that precedes any point mass at time 0


def predict_risk(
    distribution: Distribution, times: np.ndarray, cause: Cause | None = None
) -> np.ndarray:
    """Predict the probability of an event by each time. It is constant outside the follow-up."""
    times = distribution.domain.clip_to_follow_up(times)
    if cause is None:
        return distribution.cdf(times)
    if distribution.causes and normalize_label(cause) not in map(
        normalize_label, distribution.causes
    ):
        return np.zeros_like(distribution.cdf(times))  # the cause did not occur in training
    return distribution.incidence(times, cause)


def condition_on_entry(distribution: Distribution, outcome: Survival) -> Distribution:
    """Condition each row with delayed entry on survival to its entry time."""
    entry_times = outcome.rows.start
    if not entry_times.any():
        return distribution
    clipped_times = np.minimum(entry_times, distribution.horizon)
    return distribution.given_survival_to(np.where(entry_times > 0, clipped_times, BEFORE_ORIGIN))
