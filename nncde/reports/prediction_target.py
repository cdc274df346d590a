"""The scalar that an explanation is about, and prediction from encoded rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nncde.data.arrays import parse_survival_outcome
from nncde.data.columns import convert_to_floats, normalize_label
from nncde.data.outcome import Cause, Domain, Outcome
from nncde.data.response import Response
from nncde.distribution import Distribution
from nncde.estimators.base import Estimator
from nncde.estimators.forecaster import NNCDEForecaster
from nncde.metrics.calibration import compute_pit_bounds
from nncde.metrics.regression import compute_fraction_below
from nncde.metrics.risks import BEFORE_ORIGIN, condition_on_entry, predict_risk
from nncde.reports.effect_band import Residuals
from nncde.reports.times import choose_default_time

_MEDIAN_LEVEL = 0.5
_QUANTILE_STEP_FRACTION = 0.5  # of the tail probability, for the slope of the quantile function


@dataclass(frozen=True)
class RiskTarget:
    """The probability of an event by `time`."""

    time: float
    cause: Cause | None
    is_forecast: bool  # whether `time` counts from each row's start

    bounds = 0.0, 1.0

    def __call__(self, distribution: Distribution) -> np.ndarray:
        return predict_risk(distribution, np.array([self.time]), self.cause)[:, 0]

    def compute_residuals(self, distribution: Distribution, outcome: Outcome) -> Residuals:
        """Compute the residuals for a shift of the log-odds of the risk.

        A row's score is the risk given its observed outcome, minus the risk at its start. This
        needs no censoring weights, and applies to every kind of censored time.
        """
        survival = parse_survival_outcome(outcome)
        rows = survival.rows
        distribution = condition_on_entry(distribution, survival)
        prior = self(distribution)
        exit_times = np.where(rows.event & (rows.stop == 0), BEFORE_ORIGIN, rows.stop)
        survivors = distribution.given_survival_to(np.minimum(exit_times, self.time))
        posterior = np.where(survival.get_event_mask(self.cause) & (rows.stop <= self.time), 1.0, 0)
        posterior = np.where(rows.event, posterior, self(survivors))
        spans_time = rows.event & (rows.stop <= self.time) & (self.time < rows.upper_times)
        if spans_time.any():
            interval_risks = predict_risk(survivors, rows.upper_times[:, None])[:, 0]
            np.divide(
                self(survivors),
                interval_risks,
                out=posterior,
                where=spans_time & (interval_risks > 0),
            )
        return Residuals(posterior - prior, prior * (1 - prior) - posterior * (1 - posterior))

    def compute_shift_derivative(self, predictions: np.ndarray) -> np.ndarray:
        """Differentiate the predictions with respect to the shift of `compute_residuals`."""
        return predictions * (1 - predictions)

    def __str__(self) -> str:
        subject = "risk" if self.cause is None else f"risk of {normalize_label(self.cause)!r}"
        preposition = "within the next" if self.is_forecast else "by time"
        return f"{subject} {preposition} {self.time:g}"


@dataclass(frozen=True)
class ResponseTarget:
    """A quantile of the response, or its mean if `quantile` is None."""

    quantile: float | None
    bounds: tuple[float, float]
    is_rate: bool = False  # whether the mean is for an exposure of 1

    def __call__(self, distribution: Distribution) -> np.ndarray:
        if self.quantile is None:
            return distribution.mean()
        return distribution.quantile(self.quantile)

    def compute_residuals(self, distribution: Distribution, outcome: Outcome) -> Residuals:
        """Compute each row's influence on the mean or the quantile, in the units of `y`."""
        information = np.ones(len(distribution))
        if self.quantile is None and isinstance(outcome, Response):
            exposure = outcome.rows.exposure
            scores = outcome.values - distribution.mean()
            return Residuals(scores, information if exposure is None else exposure)
        # The mean of a censored response is assumed to shift as its median does.
        level = _MEDIAN_LEVEL if self.quantile is None else self.quantile
        step = _QUANTILE_STEP_FRACTION * min(level, 1 - level)
        lower, upper = distribution.quantile([level - step, level + step]).T
        is_below = compute_fraction_below(*compute_pit_bounds(outcome, distribution), level)
        if not isinstance(outcome, Response):
            information -= is_below * (1 - is_below) / (level * (1 - level))
        return Residuals((level - is_below) * (upper - lower) / (2 * step), information)

    def compute_shift_derivative(self, predictions: np.ndarray) -> np.ndarray:
        """Differentiate the predictions with respect to the shift of `compute_residuals`."""
        return np.ones(predictions.shape)

    def __str__(self) -> str:
        if self.quantile is None:
            return "rate" if self.is_rate else "mean"
        return "median" if self.quantile == _MEDIAN_LEVEL else f"{self.quantile:g} quantile"


type PredictionTarget = RiskTarget | ResponseTarget


def build_response_target(domain: Domain, quantile: float | None) -> ResponseTarget:
    if domain.has_exposure and quantile is not None:
        raise ValueError(f"A model with an exposure is explained by its rate, got {quantile=}.")
    # With point masses the median may be equal in all rows, so the default is then the mean.
    if quantile is None and not domain.support.has_point_masses:
        quantile = _MEDIAN_LEVEL
    return ResponseTarget(
        quantile, (domain.support.lower, domain.support.upper), domain.has_exposure
    )


def build_risk_target(
    model: Estimator, y: np.ndarray, time: Any, cause: Cause | None
) -> RiskTarget:
    """The defaults are the median event time and the most frequent cause in `y`."""
    domain, outcome = model.ensemble_.domain, parse_survival_outcome(y)
    time = (
        min(choose_default_time(outcome), domain.horizon)
        if time is None
        else float(convert_to_floats(time))
    )
    if not 0 <= time <= domain.horizon:
        raise ValueError(f"at must be a time from 0 to {domain.horizon:g}, got {time:g}.")
    if cause is not None and normalize_label(cause) not in map(normalize_label, domain.causes):
        raise ValueError(f"There is no cause {cause!r}. The causes are {list(domain.causes)}.")
    if cause is None and domain.causes:
        event_counts = [np.count_nonzero(outcome.get_event_mask(name)) for name in domain.causes]
        cause = domain.causes[np.argmax(event_counts)]
    return RiskTarget(time, cause, is_forecast=isinstance(model, NNCDEForecaster))


def predict_encoded(
    model: Estimator, x: np.ndarray, exposure: np.ndarray | None = None
) -> Distribution:
    """Predict from encoded rows. For a model that needs an exposure, the default is 1."""
    if exposure is None and model.ensemble_.domain.has_exposure:
        exposure = np.ones(len(x))
    return model.ensemble_.predict_distribution(x, None, model.device, exposure)
