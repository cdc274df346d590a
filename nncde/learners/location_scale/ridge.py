"""Ridge regression for a response's location, with a constant scale."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from nncde.learners.design import (
    Design,
    FeatureConfig,
    compute_robust_scale,
    get_feature_rows,
    sample_training_subjects,
)
from nncde.learners.features import Features
from nncde.learners.folds import Folds
from nncde.learners.location_scale.base import LocationScaleModel, ResidualMixtureLearner
from nncde.persistence.schema import stored

_PENALTIES = np.geomspace(1e-7, 30, 20)  # multiplied by the feature count
_MIN_VARIANCE = 1e-300


@stored("ridge_guide")
@dataclass(frozen=True)
class RidgeModel(LocationScaleModel):
    features: Features
    slopes: np.ndarray  # (folds, features)
    intercepts: np.ndarray
    scale: float

    def predict(self, x: np.ndarray, fold: int) -> np.ndarray:
        centre = self.features(x) @ self.slopes[fold] + self.intercepts[fold]
        return np.c_[centre, np.full(len(x), np.log(self.scale))]


def fit_ridge(
    folds: Folds,
    feature_config: FeatureConfig,
    penalties: np.ndarray,
    adaptive_penalty_exponent: float = 0.0,
) -> RidgeModel:
    """Fit each of `penalties`, and average the coefficients by validation likelihood."""
    feature_table = get_feature_rows(folds, feature_config)
    rows, y = folds.episodes.row, folds.clipped_outcomes
    scaled_penalties = len(feature_table.features) * penalties[:, None]
    slopes, intercepts, fold_residuals = [], [], []
    for fold in range(folds.count):
        design = Design.from_fold(folds, fold, feature_table, adaptive_penalty_exponent)
        subjects = sample_training_subjects(folds, fold)
        matrix, weight = design(feature_table[rows[subjects]]), folds.data.weight[rows[subjects]]
        column_means, y_mean = np.average(matrix, 0, weight), np.average(y[subjects], 0, weight)
        weighted = (matrix - column_means).T * weight
        variances, directions = np.linalg.eigh(weighted @ (matrix - column_means))
        covariances = directions.T @ weighted @ (y[subjects] - y_mean)
        coefficients = (covariances / (variances.clip(0) + scaled_penalties)) @ directions.T
        slopes.append(design.compute_slopes(coefficients))
        intercepts.append(y_mean - coefficients @ column_means)
        validation = folds.get_validation_mask(fold)
        linear_predictor = feature_table[rows[validation]] @ slopes[-1].T
        fold_residuals.append(y[validation, None] - linear_predictor - intercepts[-1])
    residuals = np.concatenate(fold_residuals)
    posterior = softmax(-len(residuals) / 2 * np.log(np.mean(residuals**2, 0) + _MIN_VARIANCE))
    return RidgeModel(
        feature_table.features,
        posterior @ np.array(slopes),
        np.array(intercepts) @ posterior,
        compute_robust_scale(residuals @ posterior),
    )


@dataclass(frozen=True)
class RidgeLearner(ResidualMixtureLearner):
    adaptive_penalty_exponent: float = 0.0  # see `LinearHazardLearner`

    def fit_location_scale(self, folds: Folds) -> RidgeModel:
        return fit_ridge(folds, self.feature_config, _PENALTIES, self.adaptive_penalty_exponent)
