"""Calibration of the predicted risk at one time. The folds are pooled, to have enough events."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, logit

from nncde.data.outcome import Cause
from nncde.data.survival import Survival
from nncde.metrics.brier import EventStatus
from nncde.metrics.conditional_censoring import ConditionalCensoring
from nncde.metrics.estimates import Estimate, estimate_ratio
from nncde.metrics.risks import condition_on_entry, predict_risk
from nncde.reports.held_out import Fold, pool_censoring, pool_outcomes

_MIN_RISK = 1e-6
_MIN_LOG_ODDS_STD = 0.01  # below this, the slope is not identified


def _fit_logistic_regression(
    design: np.ndarray, status: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Fit without a penalty, an option whose spelling differs in scikit-learn 1.9 and 1.10."""
    weights = weights / weights.sum()

    def compute_loss_and_gradient(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = design @ coefficients
        loss = weights @ (np.logaddexp(0, log_odds) - status * log_odds)
        return loss, (weights * (expit(log_odds) - status)) @ design

    return minimize(compute_loss_and_gradient, np.zeros(design.shape[1]), jac=True).x


@dataclass(frozen=True)
class RiskCalibration:
    outcome: Survival
    weights: np.ndarray
    time: float
    cause: Cause | None
    predicted_risks: np.ndarray
    units: np.ndarray
    censoring: ConditionalCensoring | None = None
    frequencies: np.ndarray | None = None

    @classmethod
    def from_folds(
        cls, folds: Sequence[Fold], model_name: str, time: float, cause: Cause | None
    ) -> Self:
        risks = []
        for fold in folds:
            distribution = condition_on_entry(fold.predictions[model_name], fold.data.survival)
            risks.append(predict_risk(distribution, np.array([time]), cause)[:, 0])
        weights = np.concatenate([fold.data.weights for fold in folds])
        units = np.concatenate([fold.units for fold in folds])
        return cls(
            pool_outcomes(folds),
            weights,
            time,
            cause,
            np.concatenate(risks),
            units,
            pool_censoring(folds),
            np.concatenate([fold.get_frequencies() for fold in folds]),
        )

    def take(self, indices: np.ndarray) -> Self:
        return type(self)(
            self.outcome.select_rows(indices),
            self.weights[indices],
            self.time,
            self.cause,
            self.predicted_risks[indices],
            self.units[indices],
            None if self.censoring is None else self.censoring.take_rows(indices),
            None if self.frequencies is None else self.frequencies[indices],
        )

    def sum_by_unit(self, estimate: Estimate, unit_count: int = 0) -> Estimate:
        frequencies = 1 if self.frequencies is None else self.frequencies
        return estimate.sum_by_unit(self.units, unit_count, frequencies)

    def group_by_risk(self, group_count: int) -> list[np.ndarray]:
        """Split the row indices into quantile groups of ascending risk. Ties share a group.

        Rows are excluded if they enter after `time`, or cannot be followed until then.
        """
        rows = self.outcome.rows
        durations = self.time - rows.start
        is_scored = (durations >= 0) & (durations <= np.max(rows.stop - rows.start))
        if self.censoring is not None:
            is_scored &= self.censoring.evaluate_left_limit(durations[:, None])[:, 0] > 0
        indices = np.flatnonzero(is_scored)
        percentiles = pd.Series(self.predicted_risks[indices]).rank(pct=True).to_numpy()
        groups = np.ceil(group_count * percentiles)
        return [indices[groups == group] for group in np.unique(groups)]

    @cached_property
    def _status_and_weights(self) -> tuple[np.ndarray, np.ndarray]:
        """1.0 for an event by `time` and otherwise 0.0, and the weights that correct censoring."""
        status = EventStatus(
            self.outcome, self.weights, np.array([self.time]), self.cause, censoring=self.censoring
        )
        has_event, weights = status.compute_status(slice(None))
        return has_event[:, 0].astype(float), weights[:, 0]

    def estimate_observed_risk(self) -> Estimate:
        """With Kaplan-Meier weights, this is the Kaplan-Meier or Aalen-Johansen estimate."""
        status, weights = self._status_and_weights
        return estimate_ratio(weights * status, weights, f"No follow-up reaches {self.time:g}.")

    def estimate_observed_over_expected(self) -> Estimate:
        """Both sums use the censoring weights, so that they refer to the same subjects."""
        status, weights = self._status_and_weights
        return estimate_ratio(
            weights * status, weights * self.predicted_risks, "All predicted risks are 0."
        )

    def estimate_slope(self) -> Estimate:
        """Regress the status on the predicted log-odds. Above 1, the risks vary too little."""
        status, weights = self._status_and_weights
        log_odds = logit(self.predicted_risks.clip(_MIN_RISK, 1 - _MIN_RISK))
        if log_odds.std() < _MIN_LOG_ODDS_STD or len(np.unique(status[weights > 0])) < 2:
            return Estimate.from_value(np.nan, len(log_odds))
        design = np.c_[log_odds, np.ones(len(log_odds))]
        coefficients = _fit_logistic_regression(design, status, weights)
        fitted_risks = expit(design @ coefficients)
        information = (design.T * weights * fitted_risks * (1 - fitted_risks)) @ design
        influence = design @ np.linalg.pinv(information)[0] * weights * (status - fitted_risks)
        return Estimate(float(coefficients[0]), influence)
