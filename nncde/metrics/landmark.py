"""Scores of a model on start/stop rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from nncde.data.arrays import build_right_censored_y, parse_survival_outcome
from nncde.data.columns import convert_to_floats
from nncde.data.encoding import convert_to_frame
from nncde.data.outcome import Cause
from nncde.data.survival import Survival
from nncde.distribution import Distribution
from nncde.metrics.antolini import estimate_c_index
from nncde.metrics.brier import estimate_brier_score
from nncde.metrics.estimates import warn_undefined
from nncde.metrics.evaluation import evaluate
from nncde.metrics.evaluation_data import EvaluationData
from nncde.metrics.ranking import estimate_incidence_c_index


def apply_pipeline(model: Any, X: Any) -> tuple[Any, Any]:
    """Return the final estimator of `model`, and `X` after any earlier steps of a pipeline."""
    frame = convert_to_frame(X)
    if not hasattr(model, "steps"):
        return model, frame
    return model[-1], model[:-1].transform(frame) if len(model) > 1 else frame


def predict_rows(
    model: Any, X: Any, y: np.ndarray, exposure: np.ndarray | None = None
) -> Distribution:
    """Predict one distribution per row: a forecast, or that of the row's covariates held fixed."""
    if len(X) != len(y):
        raise ValueError(f"X has {len(X)} rows, but y has {len(y)}.")
    model, frame = apply_pipeline(model, X)
    if hasattr(model, "forecast_rows"):
        return model.forecast_rows(frame, y)
    if exposure is not None:
        return model.predict_distribution(frame, exposure=exposure)
    return model.predict_distribution(frame)


def log_likelihood(model: Any, X: Any, y: np.ndarray) -> float:
    """Compute the paper's equation 2 on held-out data, divided by the number of subjects.

    Follow-up is censored at the model's horizon. The value depends on the unit of time, so it
    compares models on the same data only.

    Parameters
    ----------
    model : estimator
        A fitted survival model or forecaster, or a pipeline that ends in one.
    X : array-like or DataFrame of shape (n, p)
        The test covariates.
    y : structured array of shape (n,)
        The censored test outcomes.

    Returns
    -------
    float
        The score; higher is better.
    """
    return evaluate(predict_rows(model, X, y), y, names=["log_likelihood"])["log_likelihood"]


def build_landmark_outcome(
    outcome: Survival, landmark: float, window: float
) -> tuple[np.ndarray, Survival]:
    """Return the rows that contain `landmark`, and their subjects' outcomes within `window`."""
    episodes, end_time = outcome.episodes, landmark + window
    if episodes.is_interval_censored.any():
        raise ValueError(
            "Landmark scores require exact or right-censored times, but y has interval-censored "
            "times. Use log_likelihood."
        )
    # The covariates of a row that starts at the landmark are known at the landmark.
    current_indices = np.flatnonzero((episodes.start <= landmark) & (landmark < episodes.stop))
    exits = episodes.take(episodes.find_contiguous_end_indices()[current_indices])
    # A subject that is censored exactly at the end of the window is event-free throughout it.
    survives_window = (exits.stop > end_time) | ((exits.stop == end_time) & ~exits.event)
    times = np.where(survives_window, np.nextafter(end_time, np.inf), exits.stop)
    event = exits.event & ~survives_window
    landmark_outcome = parse_survival_outcome(
        build_right_censored_y(outcome.y[exits.row], times, event)
    )
    # Causes without an event in the window are kept, so that all folds have the same causes.
    landmark_episodes = replace(
        landmark_outcome.episodes, cause=np.where(event, exits.cause_codes, 0)
    )
    return episodes.row[current_indices], replace(
        landmark_outcome, episodes=landmark_episodes, causes=outcome.causes
    )


def landmark_scores(
    model: Any, X: Any, y: np.ndarray, landmark: float, window: float, cause: Cause | None = None
) -> dict[str, float]:
    """Score predictions made at `landmark` for the following `window` of time.

    The subjects are those under observation at the landmark. A forecaster uses their histories up
    to then; any other model holds their covariates fixed from then. No later measurement is used.
    A gap in follow-up after the landmark is censoring.

    Parameters
    ----------
    model : estimator
        A fitted survival model or forecaster, or a pipeline that ends in one.
    X : array-like or DataFrame of shape (n, p)
        The test covariates.
    y : structured array of shape (n,)
        The censored test outcomes.
    landmark : float
        The time of prediction.
    window : float
        The length of the scored period.
    cause : int, float or str, optional
        The cause whose incidence is scored. By default, any event counts.

    Returns
    -------
    dict of str to float
        ``brier`` at the end of the window, ``c_index`` within it, and the count ``at_risk``.
    """
    landmark, window = convert_to_floats([landmark, window])
    if landmark < 0 or window <= 0:
        raise ValueError(
            f"landmark must not be negative and window must be positive, got {landmark:g} and "
            f"{window:g}."
        )
    distribution, end_time = predict_rows(model, X, y), landmark + window
    row_indices, outcome = build_landmark_outcome(parse_survival_outcome(y), landmark, window)
    undefined_scores = {"brier": np.nan, "c_index": np.nan, "at_risk": len(row_indices)}
    if not len(row_indices):
        warn_undefined(f"No subject is at risk at the landmark {landmark:g}.")
        return undefined_scores
    if end_time > distribution.horizon:
        warn_undefined(
            f"The window ends at {end_time:g}, past the last follow-up ({distribution.horizon:g})."
        )
        return undefined_scores
    distribution = distribution[row_indices].given_survival_to(landmark)
    data = EvaluationData.from_y(distribution, outcome, cause=cause, time=end_time)
    if cause is None:
        concordance = estimate_c_index(distribution, data)
    else:
        # The truncation time is exclusive, and an event at the end of the window is a case.
        truncated_data = replace(data, time=float(np.nextafter(end_time, np.inf)))
        concordance = estimate_incidence_c_index(distribution, truncated_data)
    return {
        "brier": estimate_brier_score(distribution, data).value,
        "c_index": concordance.value,
        "at_risk": len(row_indices),
    }
