"""The Kaplan-Meier and Aalen-Johansen estimators, and inverse probability of censoring weights."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nncde.data.arrays import parse_survival_outcome
from nncde.data.outcome import Cause
from nncde.data.survival import Survival
from nncde.metrics.evaluation_data import EvaluationData


def estimate_kaplan_meier(time: np.ndarray, event: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compute the Kaplan-Meier estimate of the survival function.

    Parameters
    ----------
    time : ndarray of shape (n,)
        The event or censoring times.
    event : ndarray of bool, shape (n,)
        The event indicator.

    Returns
    -------
    times : ndarray
        The distinct times, in ascending order.
    survival : ndarray
        The estimate at each of them.

    Examples
    --------
    >>> estimate_kaplan_meier(np.array([1, 2, 3, 4]), np.array([True, False, True, False]))[1]
    array([0.75 , 0.75 , 0.375, 0.375])
    """
    times, ranks, counts = np.unique(time, return_inverse=True, return_counts=True)
    at_risk_counts = np.cumsum(counts[::-1])[::-1]
    return times, np.cumprod(1 - np.bincount(ranks, event) / at_risk_counts)


def estimate_aalen_johansen(
    outcome: Survival, weights: np.ndarray, times: np.ndarray, cause: Cause | None
) -> np.ndarray:
    """Estimate the incidence of `cause` at `times`; for None, one minus Kaplan-Meier."""
    rows = outcome.rows
    exit_times, exit_ranks = np.unique(rows.stop, return_inverse=True)
    entry_ranks = np.where(rows.start > 0, np.searchsorted(exit_times, rows.start, "right"), 0)
    entering_weights = np.bincount(entry_ranks, weights, len(exit_times) + 1)
    exiting_weights = np.r_[0, np.bincount(exit_ranks, weights)]
    at_risk = np.cumsum(entering_weights - exiting_weights)[:-1].clip(np.finfo(float).tiny)
    total_hazard, cause_hazard = (
        np.bincount(exit_ranks, np.where(mask, weights, 0)) / at_risk
        for mask in (rows.event, outcome.get_event_mask(cause))
    )
    previous_survival = np.r_[1, np.cumprod(1 - total_hazard)[:-1]]
    incidence = np.r_[0, np.cumsum(previous_survival * cause_hazard)]
    return incidence[np.searchsorted(exit_times, times, "right")]


@dataclass(frozen=True)
class CensoringSurvival:
    """The Kaplan-Meier estimate G of the censoring distribution, by time since entry."""

    times: np.ndarray
    probabilities: np.ndarray  # before the first time, and then from each time on

    @classmethod
    def from_outcome(
        cls, outcome: Survival, weights: np.ndarray, events_first: bool = True
    ) -> Self:
        """With `events_first`, an event is not at risk of censoring at the same time."""
        rows = outcome.rows
        times, ranks = np.unique(rows.stop - rows.start, return_inverse=True)
        exiting = np.bincount(ranks, weights)
        censored = np.bincount(ranks, np.where(rows.event, 0, weights))
        at_risk = np.cumsum(exiting[::-1])[::-1]
        if events_first:
            at_risk = at_risk - exiting + censored
        hazard = np.divide(censored, at_risk, out=np.zeros(len(times)), where=censored > 0)
        return cls(times, np.r_[1, np.cumprod(1 - hazard.clip(max=1))])

    @classmethod
    def from_data(cls, data: EvaluationData, events_first: bool = True) -> Self:
        """Estimate G from the training outcome if there is one, otherwise from the test outcome."""
        if data.training_outcome is None:
            return cls.from_outcome(data.survival, data.weights, events_first)
        outcome = parse_survival_outcome(data.training_outcome)
        return cls.from_outcome(outcome, np.ones(len(outcome.rows)), events_first)

    def evaluate(self, times: np.ndarray) -> np.ndarray:
        """Evaluate G(t)."""
        return self.probabilities[np.searchsorted(self.times, times, "right")]

    def evaluate_left_limit(self, times: np.ndarray) -> np.ndarray:
        """Evaluate G(t-)."""
        return self.probabilities[np.searchsorted(self.times, times)]


def compute_ipcw(probabilities: np.ndarray) -> np.ndarray:
    """Invert probabilities of being uncensored. The weight is 0 where the probability is 0."""
    zeros = np.zeros(np.shape(probabilities))
    return np.divide(1, probabilities, out=zeros, where=probabilities > 0)
