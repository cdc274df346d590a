"""Boosted trees for a response's location, and for the scale of its residuals."""

from dataclasses import dataclass

import numpy as np

from nncde.learners.folds import Folds, RandomStream
from nncde.learners.location_scale.base import LocationScaleModel, ResidualMixtureLearner
from nncde.learners.location_scale.bins import Bins, get_binned_data
from nncde.learners.location_scale.boosting import Trees, fit_boosted_trees
from nncde.persistence.schema import stored

_CENTRE_DEPTH, _SCALE_DEPTH = 6, 3
_HUBER_THRESHOLD = 3.0  # gradients are clipped at this multiple of the mean absolute residual
_MIN_RELATIVE_RESIDUAL = 0.02  # keeps the scale of a perfectly fitted row positive


@stored("tree_guide", unit="response_scale")
@dataclass(frozen=True)
class BoostedTreesModel(LocationScaleModel):
    bins: tuple[Bins, ...]
    centre_trees: Trees  # predict (y - centre) / response_scale
    scale_trees: Trees  # predict the log of the absolute residual divided by `scale`
    centre: float
    response_scale: float
    scale: float

    def predict(self, x: np.ndarray, fold: int) -> np.ndarray:
        binned = self.bins[fold](x)
        centre = self.centre + self.response_scale * self.centre_trees.predict(binned, fold)
        return np.c_[centre, np.log(self.scale) + self.scale_trees.predict(binned, fold)]


class BoostedTreesLearner(ResidualMixtureLearner):
    def fit_location_scale(self, folds: Folds) -> BoostedTreesModel:
        bins, binned, y, weight, subject_fold, centre, response_scale = get_binned_data(folds)
        rng = folds.create_rng(RandomStream.BOOSTING)

        def compute_huber_objective(predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            residual = y - predicted
            absolute_residual = np.abs(residual)
            limit = _HUBER_THRESHOLD * absolute_residual[subject_fold, np.arange(len(y))].mean()
            return absolute_residual, residual.clip(-limit, limit)

        centre_trees = fit_boosted_trees(
            binned, compute_huber_objective, weight, subject_fold, rng, _CENTRE_DEPTH
        )
        errors = np.empty(len(y))
        for fold in range(folds.count):
            mask = subject_fold == fold
            errors[mask] = np.abs(y[mask] - centre_trees.predict(binned[fold, mask], fold))
        mean_error = float(errors.mean()) or 1.0
        relative_errors = errors / mean_error + _MIN_RELATIVE_RESIDUAL

        def compute_laplace_objective(log_scale: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            ratio = relative_errors * np.exp(-log_scale)
            return ratio - np.log(ratio), np.minimum(ratio - 1, _HUBER_THRESHOLD)

        scale_trees = fit_boosted_trees(
            binned, compute_laplace_objective, weight, subject_fold, rng, _SCALE_DEPTH
        )
        return BoostedTreesModel(
            bins, centre_trees, scale_trees, centre, response_scale, response_scale * mean_error
        )
