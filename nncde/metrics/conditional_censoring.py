"""The censoring distribution given the covariates, under proportional hazards."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nncde.data.episodes import Episodes

# A subject whose probability of follow-up to a time is lower is not scored at that time. The rule
# depends on the covariates only, so it biases nothing, and it bounds the weights by 20.
MIN_FOLLOW_UP_PROBABILITY = 0.05
_MAX_ABS_LOG_RISK = 300  # sums of the relative risks stay finite


def _estimate_baseline(
    ranks: np.ndarray, event: np.ndarray, weights: np.ndarray, relative_risks: np.ndarray
) -> np.ndarray:
    """Estimate the baseline cumulative hazard of censoring, after a leading 0.

    This is the product-limit form of Kalbfleisch and Prentice, with the mean relative risk for
    tied rows. For equal risks it is Kaplan-Meier, in which events precede tied censoring.
    """
    exiting_risk = np.bincount(ranks, weights * relative_risks)
    censored_weight = np.bincount(ranks, np.where(event, 0, weights))
    censored_risk = np.bincount(ranks, np.where(event, 0, weights * relative_risks))
    later_risk = np.r_[np.cumsum(exiting_risk[::-1])[::-1][1:], 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        increments = np.log1p(censored_risk / later_risk) * censored_weight / censored_risk
    return np.r_[0, np.cumsum(np.where(censored_weight > 0, increments, 0))]


@dataclass(frozen=True)
class ConditionalCensoring:
    """G(t | x) of each row, by time since entry, from the model that was not fitted on the row."""

    times: np.ndarray
    baselines: np.ndarray  # (models, times + 1): the cumulative hazard before and from each time
    model_indices: np.ndarray  # (n,)
    relative_risks: np.ndarray  # (n,)

    @classmethod
    def from_log_risks(
        cls, rows: Episodes, weights: np.ndarray, log_risks: np.ndarray, model_indices: np.ndarray
    ) -> Self:
        """Estimate a baseline for each model's `log_risks`, of shape (models, n)."""
        times, ranks = np.unique(rows.stop - rows.start, return_inverse=True)
        centered = log_risks - np.median(log_risks, axis=1, keepdims=True)
        risks = np.exp(centered.clip(-_MAX_ABS_LOG_RISK, _MAX_ABS_LOG_RISK))
        baselines = [_estimate_baseline(ranks, rows.event, weights, values) for values in risks]
        held_out_risks = risks[model_indices, np.arange(len(rows))]
        return cls(times, np.array(baselines), model_indices, held_out_risks)

    def take_rows(self, index: np.ndarray | slice) -> Self:
        return replace(
            self, model_indices=self.model_indices[index], relative_risks=self.relative_risks[index]
        )

    def evaluate_left_limit(self, times: np.ndarray) -> np.ndarray:
        """Evaluate G(t- | x) at `times` (T,) or (n, T). Below the minimum probability it is 0."""
        hazards = self.baselines[self.model_indices[:, None], np.searchsorted(self.times, times)]
        with np.errstate(over="ignore"):
            probabilities = np.exp(-hazards * self.relative_risks[:, None])
        return np.where(probabilities >= MIN_FOLLOW_UP_PROBABILITY, probabilities, 0)
