"""Out-of-sample predictions of the model and its comparators."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from nncde.data.arrays import parse_survival_outcome
from nncde.data.covariates import UnusualValuesWarning
from nncde.data.survival import Survival
from nncde.distribution import Distribution
from nncde.estimators.base import Estimator
from nncde.metrics.conditional_censoring import ConditionalCensoring
from nncde.metrics.evaluation_data import EvaluationData
from nncde.metrics.landmark import apply_pipeline, build_landmark_outcome, predict_rows
from nncde.reports.progress import track_progress
from nncde.reports.sample import FOLD_COUNT, Sample, fit_clone, get_final_estimator

MODEL_NAME = "nncde"
COMPARATORS = "linear", "marginal"


@dataclass(frozen=True)
class Fold:
    """The test rows of one fold."""

    data: EvaluationData
    units: np.ndarray
    predictions: dict[str, Distribution]  # by model name
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)  # the final estimator's input
    frequencies: np.ndarray | None = None  # as in `Sample`; None means 1 in each row

    def get_frequencies(self) -> np.ndarray:
        return np.ones(len(self.units)) if self.frequencies is None else self.frequencies

    def select_at_landmark(self, landmark: float) -> Self:
        """Select the subjects at risk at `landmark`, with the predictions made at that time."""
        indices, outcome = build_landmark_outcome(self.data.survival, landmark, np.inf)
        if not len(indices):
            raise ValueError(f"Too few subjects are at risk at the landmark {landmark:g}.")
        predictions = {
            name: distribution[indices].given_survival_to(landmark).cache_curves()
            for name, distribution in self.predictions.items()
        }
        data = replace(self.data, outcome=outcome, weights=self.data.weights[indices])
        return replace(
            self,
            data=data,
            units=self.units[indices],
            predictions=predictions,
            covariates=self.covariates.iloc[indices],
            frequencies=self.get_frequencies()[indices],
        )


def pool_outcomes(folds: Sequence[Fold]) -> Survival:
    """Concatenate the censored outcomes of `folds`."""
    return parse_survival_outcome(np.concatenate([fold.data.outcome.y for fold in folds]))


def pool_censoring(folds: Sequence[Fold]) -> ConditionalCensoring | None:
    """Concatenate the rows of the censoring model that `folds` share, if there is one."""
    parts = [fold.data.censoring for fold in folds if fold.data.censoring is not None]
    if not parts:
        return None
    return replace(
        parts[0],
        model_indices=np.concatenate([part.model_indices for part in parts]),
        relative_risks=np.concatenate([part.relative_risks for part in parts]),
    )


def _predict_fold(fitted_model: Any, training: Sample, test: Sample, indices: np.ndarray) -> Fold:
    models = {MODEL_NAME: fitted_model}
    for recipe in COMPARATORS:
        if get_final_estimator(fitted_model).recipe == recipe:
            models[recipe] = fitted_model
        else:
            models[recipe] = fit_clone(fitted_model, training, recipe=recipe, integration="sampled")
    rows = test.take(indices)
    predictions = {
        name: predict_rows(model, rows.X, rows.y, rows.exposure) for name, model in models.items()
    }
    horizon = min(distribution.horizon for distribution in predictions.values())
    estimator, frame = apply_pipeline(fitted_model, rows.X)
    encoder = estimator.encoder_
    return Fold(
        EvaluationData(rows.outcome, rows.weights, max_time=horizon),
        test.units[indices],
        predictions,
        encoder.select_columns(frame).set_axis(encoder.names, axis=1),
        rows.frequencies,
    )


def predict_cross_validated(
    model: Any, sample: Sample, seed: int | None, verbose: bool
) -> list[Fold]:
    # A rare category is expected to be absent from some fold's training rows.
    with warnings.catch_warnings(action="ignore", category=UnusualValuesWarning):
        splits = track_progress(sample.split(seed), FOLD_COUNT, "Cross-validating", verbose)
        return [
            _predict_fold(fit_clone(model, training), training, sample, test_indices)
            for training, test_indices in splits
        ]


def predict_external(model: Any, training: Sample, test: Sample) -> list[Fold]:
    """Predict `test` as one fold. `model` is refitted unless it was fitted on `training`."""
    is_fitted = isinstance(model, Estimator) and hasattr(model, "ensemble_")
    if not (is_fitted and model.was_fitted_on(training.X, training.y)):
        model = fit_clone(model, training)
    return [_predict_fold(model, training, test, np.arange(len(test.y)))]
