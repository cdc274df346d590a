"""The data of a report, its cross-validation splits, and refitting on them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from nncde.data.arrays import parse_outcome, parse_response
from nncde.data.duplicates import aggregate_duplicate_subjects, find_duplicate_groups
from nncde.data.encoding import Encoder, convert_to_frame
from nncde.data.exposure import ExposureResponse
from nncde.data.outcome import Outcome
from nncde.data.splits import limit_fold_count, list_held_out_rows
from nncde.data.survival import StartStop
from nncde.data.training import encode_groups, validate_weights
from nncde.data.weights import resolve_weight_type
from nncde.estimators.base import Estimator
from nncde.estimators.regressor import NNCDERegressor

FOLD_COUNT = 5


@dataclass(frozen=True)
class Sample:
    X: pd.DataFrame
    outcome: Outcome
    weights: np.ndarray
    groups: np.ndarray | None
    weight_type: str | None = None  # "frequency", "sampling", or None without weights

    @classmethod
    def from_arrays(
        cls,
        model: Estimator,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> Self:
        """Validate the arguments of ``model.fit``, and drop the rows of weight 0.

        The weight type is resolved on all rows, so that it is equal in all folds.
        """
        frame, outcome = (
            convert_to_frame(X),
            parse_outcome(y, not isinstance(model, NNCDERegressor)),
        )
        if exposure is not None:
            if outcome.domain.is_time:
                raise ValueError("exposure applies to a count response, but y is a censored time.")
            outcome = ExposureResponse.from_totals(parse_response(outcome), exposure)
        if len(frame) != len(outcome.y):
            raise ValueError(f"X has {len(frame)} rows, but y has {len(outcome.y)}.")
        weights = validate_weights(sample_weight, len(frame))
        sample = cls(frame, outcome, weights, encode_groups(groups, len(frame)))
        if not weights.all():
            sample = sample.take(np.flatnonzero(weights))
        weight_type = resolve_weight_type(
            model.weight_type, sample.X, sample.outcome, sample.weights, sample.groups
        )
        return replace(sample, weight_type=weight_type)

    @property
    def y(self) -> np.ndarray:
        return self.outcome.y

    def take(self, indices: np.ndarray) -> Self:
        groups = None if self.groups is None else self.groups[indices]
        return replace(
            self,
            X=self.X.iloc[indices],
            outcome=self.outcome.select_rows(indices),
            weights=self.weights[indices],
            groups=groups,
        )

    @property
    def exposure(self) -> np.ndarray | None:
        return self.outcome.rows.exposure

    @property
    def frequencies(self) -> np.ndarray:
        """The number of independent subjects that each row represents."""
        if self.weight_type == "frequency" and self.groups is None:
            return np.maximum(self.weights, 1)
        return np.ones(len(self.weights))

    @cached_property
    def units(self) -> np.ndarray:
        """Each row's independent unit: its group if there are groups, otherwise its subject."""
        if self.groups is not None:
            return pd.factorize(self.groups)[0]
        return self.outcome.rows.subject

    def encode(self, model: Estimator) -> tuple[np.ndarray, Outcome]:
        """Return the features and the outcome of the learners; a forecaster's are by landmark."""
        x, y = model.encode_rows(self.X, self.y)
        return x, self.outcome if y is self.y else parse_outcome(y)

    def format_summary(self) -> str:
        if (self.weights == 1).all():
            return self.outcome.format_summary()
        weight_name = "weights" if self.weight_type is None else f"{self.weight_type} weights"
        return (
            f"{self.outcome.format_summary()}; the {weight_name} sum to {self.weights.sum():,.6g}"
        )

    def prepare_for_splitting(self) -> Self:
        """Aggregate duplicate rows and expand frequency weights, as `fit` does for its folds."""
        x = Encoder.fit(self.X, self.outcome).encode_patterns(self.X)
        if not isinstance(self.outcome, StartStop):
            episodes, weights = aggregate_duplicate_subjects(
                x, self.outcome.episodes, self.weights, self.groups, self.weight_type
            )
            return replace(self, weights=weights).take(episodes.row)
        if self.groups is not None:
            return self
        # Rows with a subject id cannot be repeated, so duplicate subjects form groups instead.
        return replace(self, groups=find_duplicate_groups(x, self.outcome.episodes))

    def split(self, seed: int | None) -> Iterator[tuple[Self, np.ndarray]]:
        """Yield each fold's training sample and the indices of its test rows."""
        self.outcome.check_sample_size()
        fold_count = limit_fold_count(FOLD_COUNT, self.groups)
        for test_indices in list_held_out_rows(self.outcome, fold_count, seed, self.groups):
            yield self.take(np.delete(np.arange(len(self.y)), test_indices)), test_indices


def get_final_estimator(model: Any) -> Estimator:
    estimator = model[-1] if isinstance(model, Pipeline) else model
    if not isinstance(estimator, Estimator):
        raise TypeError(
            "model must be an NNCDE estimator or a Pipeline that ends in one, got "
            f"{type(estimator).__name__}."
        )
    return estimator


def fit_clone(model: Any, sample: Sample, **parameters: Any) -> Any:
    """Fit a clone of an estimator, or of a pipeline that ends in one, with changed `parameters`."""
    cloned_model, X = clone(model), sample.X
    if isinstance(cloned_model, Pipeline) and len(cloned_model) > 1:
        X = cloned_model[:-1].fit_transform(X, sample.y)
    estimator = get_final_estimator(cloned_model).set_params(verbose=False, **parameters)
    if sample.weight_type is not None:
        estimator.set_params(weight_type=sample.weight_type)
    estimator.computes_hazard_ratios = False
    options = {} if sample.exposure is None else {"exposure": sample.exposure}
    estimator.fit(X, sample.y, sample.weights, sample.groups, **options)
    return cloned_model
