"""The held-out log-likelihood of censored outcomes."""

import numpy as np

from nncde.data.censored_response import CensoredResponse
from nncde.data.survival import Survival
from nncde.distribution import Distribution
from nncde.metrics.estimates import Estimate, estimate_mean, estimate_ratio
from nncde.metrics.evaluation_data import EvaluationData
from nncde.metrics.risks import BEFORE_ORIGIN, predict_risk

_MIN_PROBABILITY = 1e-12  # keeps the score finite if an outcome has predicted probability 0
_MAX_CUMULATIVE_HAZARD = 1e4  # replaces infinity, so that differences are defined
_RELATIVE_TIME_STEP = 1e-7  # the ratios of the cause-specific hazards are constant over this step
_TINY = np.finfo(float).tiny


def _compute_log_cause_probabilities(distribution: Distribution, outcome: Survival) -> np.ndarray:
    """Compute the log-probability of each row's cause, given an event at its time."""
    times = outcome.rows.stop
    bounds = np.c_[np.where(times > 0, times * (1 - _RELATIVE_TIME_STEP), BEFORE_ORIGIN), times]
    total_increments = np.diff(predict_risk(distribution, bounds))[:, 0].clip(_TINY)
    probabilities = np.ones(len(distribution))
    for cause in outcome.causes:
        increments = np.diff(predict_risk(distribution, bounds, cause))[:, 0]
        probabilities = np.where(
            outcome.get_event_mask(cause), increments / total_increments, probabilities
        )
    return np.log(probabilities.clip(_MIN_PROBABILITY, 1))


def compute_row_log_likelihoods(distribution: Distribution, outcome: Survival) -> np.ndarray:
    """Compute each row's log-likelihood, with follow-up censored at the model's horizon."""
    rows = outcome.rows
    # Subjects that enter at time 0 are at risk of a point mass there.
    entry_times = np.where(rows.start > 0, rows.start, BEFORE_ORIGIN)
    event_free_times = np.where(rows.event & (rows.stop == 0), BEFORE_ORIGIN, rows.stop)
    times = distribution.domain.clip_to_follow_up(
        np.c_[entry_times, event_free_times, rows.upper_times]
    )
    cumulative_hazards = distribution.cumulative_hazard(times).clip(max=_MAX_CUMULATIVE_HAZARD)
    entry_hazard, exit_hazard, upper_hazard = cumulative_hazards.T
    interval_probabilities = -np.expm1(exit_hazard - upper_hazard)
    has_mass = rows.is_interval_censored | ((rows.stop == 0) & (interval_probabilities > 0))
    hazards = distribution.hazard(times[:, 2:])[:, 0].clip(_TINY)
    event_terms = np.log(np.where(has_mass, interval_probabilities.clip(_MIN_PROBABILITY), hazards))
    if outcome.causes:
        event_terms += _compute_log_cause_probabilities(distribution, outcome)
    is_event_in_range = rows.event & (rows.upper_times == times[:, 2])
    return entry_hazard - exit_hazard + np.where(is_event_in_range, event_terms, 0)


def compute_censored_log_likelihoods(
    distribution: Distribution, outcome: CensoredResponse
) -> np.ndarray:
    """Compute the log-probability of each interval, or the log-density of an exact value."""
    lower, upper = outcome.limits
    survival = distribution.survival(np.c_[lower, upper])
    # An interval that starts at the lower bound includes the point mass there.
    survival[lower <= distribution.domain.support.lower, 0] = 1
    likelihoods = (survival[:, 0] - survival[:, 1]).clip(_MIN_PROBABILITY)
    is_exact = lower == upper
    exact_distribution, values = distribution[is_exact], lower[is_exact, None]
    masses, densities = exact_distribution.pmf(values), exact_distribution.pdf(values)
    likelihoods[is_exact] = np.where(masses > 0, masses, densities.clip(_TINY))[:, 0]
    return np.log(likelihoods)


def estimate_log_likelihood(distribution: Distribution, data: EvaluationData) -> Estimate:
    """Estimate the log-likelihood per subject, from one distribution per row."""
    if isinstance(data.outcome, CensoredResponse):
        log_likelihoods = compute_censored_log_likelihoods(distribution, data.outcome)
        return estimate_mean(log_likelihoods, data.weights)
    episodes = data.survival.episodes
    last_rows = episodes.row[episodes.last_indices]
    subject_weights = np.zeros(len(episodes))
    subject_weights[last_rows] = data.weights[last_rows]
    log_likelihoods = compute_row_log_likelihoods(distribution, data.survival)
    return estimate_ratio(data.weights * log_likelihoods, subject_weights)
