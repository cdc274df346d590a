"""The ridge-penalised proportional hazards model, and the model without covariates."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from nncde.hazard.newton import LinearLikelihood
from nncde.hazard.quadrature import Cells
from nncde.learners.base import Fit, Learner
from nncde.learners.design import (
    DEFAULT_FEATURE_CONFIG,
    Design,
    FeatureConfig,
    get_feature_rows,
    sample_training_cells,
)
from nncde.learners.features import Features
from nncde.learners.folds import Folds
from nncde.learners.hazard import HazardModels, evaluate_hazard_models
from nncde.learners.interactions import get_interaction_offset, get_offset_training_cells
from nncde.learners.parametric import ParametricHazards
from nncde.persistence.schema import stored

# Penalties are parameterised by the prior variance of the log-hazard. Validation folds with few
# events select it poorly, so it has a log-normal hyperprior that is typical of real data.
_VARIANCES = 0.03 * 3.0 ** np.arange(12)
_MEDIAN_VARIANCE, _LOG_VARIANCE_SD = 1.5, 0.8
# The search stops when the last two penalties improve the log-likelihood by less than the minimum.
_MIN_PATH_LENGTH, _MIN_IMPROVEMENT = 4, 0.5
# The roughness penalty is divided by the prior variance, because stronger effects move the
# baseline further from the marginal hazard.
_BASELINE_PENALTY, _ROUGHNESS_PENALTY = 0.02, 2.0


@stored("marginal_hazards")
@dataclass(frozen=True)
class MarginalHazards(HazardModels):
    uses_covariates = False

    def predict_log_ratios(self, x: np.ndarray, cell: np.ndarray | None, device: str) -> np.ndarray:
        fold_count, cause_count, cell_count = self.baselines.shape
        return np.zeros((fold_count, len(x), cause_count, cell_count if cell is None else 1))


class MarginalLearner(Learner):
    name = "marginal"

    def fit(self, folds: Folds) -> Fit:
        return evaluate_hazard_models(
            self.name, MarginalHazards(folds.grids[0].knots, folds.baselines), folds
        )


@stored("linear_hazards")
@dataclass(frozen=True)
class LinearHazards(ParametricHazards):
    features: Features
    slopes: np.ndarray  # (folds, causes, features)
    offsets: np.ndarray  # (folds, causes, cells): the log-ratio where all features are 0

    def select_fold(self, fold: int) -> Self:
        return replace(
            super().select_fold(fold), slopes=self.slopes[[fold]], offsets=self.offsets[[fold]]
        )

    def predict_log_ratios(self, x: np.ndarray, cell: np.ndarray | None, device: str) -> np.ndarray:
        linear_predictor = (self.features(x) @ self.slopes.swapaxes(1, 2))[..., None]
        if cell is None:
            return linear_predictor + self.offsets[:, None]
        return linear_predictor + self.offsets[:, :, cell].swapaxes(1, 2)[..., None]


@dataclass(frozen=True)
class LinearHazardLearner(Learner):
    """Fits along a path of decreasing ridge penalties, averaged by validation likelihood."""

    name: str
    feature_config: FeatureConfig = DEFAULT_FEATURE_CONFIG
    # If positive, features that are marginally associated with the outcome are penalised less.
    adaptive_penalty_exponent: float = 0.0
    penalty: float | None = None  # if set, replaces the penalty search
    uses_interactions: bool = False  # whether the screened interactions are its offset

    def fit(self, folds: Folds) -> Fit:
        rows, grid = get_feature_rows(folds, self.feature_config), folds.grids[0]
        basis = grid.build_linear_basis()
        offset = get_interaction_offset(folds) if self.uses_interactions else None
        feature_count = len(rows.features)
        designs = [
            Design.from_fold(folds, fold, rows, self.adaptive_penalty_exponent)
            for fold in range(folds.count)
        ]

        def build_likelihood(fold: int, cells: Cells) -> LinearLikelihood:
            return LinearLikelihood(
                designs[fold](rows[cells.rows.ravel()]), cells, basis, folds.cause_count
            )

        get_cells = sample_training_cells if offset is None else get_offset_training_cells
        training = [build_likelihood(fold, get_cells(folds, fold)) for fold in range(folds.count)]
        validation = [
            build_likelihood(
                fold, cells if offset is None else offset.apply_to_cells(folds.data.x, cells, fold)
            )
            for fold, cells in enumerate(folds.validation_cells)
        ]
        variances = _VARIANCES if self.penalty is None else np.array([feature_count / self.penalty])
        frequencies = np.r_[np.arange(grid.inputs.shape[1]), np.zeros(len(grid.spike_cells))]
        path: list[list[np.ndarray]] = []
        losses: list[float] = []
        for variance in variances:
            baseline_penalty = _BASELINE_PENALTY + _ROUGHNESS_PENALTY * frequencies**2 / variance
            fold_coefficients, loss = [], 0.0
            for fold, design in enumerate(designs):
                slope_penalty = np.full(design.size, feature_count / variance)
                coefficients = training[fold].minimise(np.r_[slope_penalty, baseline_penalty])
                fold_coefficients.append(coefficients)
                loss += validation[fold].compute_loss(coefficients)
            path.append(fold_coefficients)
            losses.append(loss)
            if (
                len(losses) >= _MIN_PATH_LENGTH
                and min(losses[-2:]) > min(losses[:-2]) - _MIN_IMPROVEMENT
            ):
                break
        prior_z_scores = np.log(variances[: len(path)] / _MEDIAN_VARIANCE) / _LOG_VARIANCE_SD
        posterior = softmax(-np.array(losses) - prior_z_scores**2 / 2)
        slopes, offsets = [], []
        for fold, design in enumerate(designs):
            mean = np.tensordot(posterior, [step[fold] for step in path], 1)
            slopes.append(design.compute_slopes(mean[:, : design.size]))
            offsets.append(mean[:, design.size :] @ basis.T)
        models = LinearHazards(
            grid.knots,
            folds.baselines,
            rows.features,
            np.array(slopes),
            np.array(offsets),
            interactions=offset,
        )
        return evaluate_hazard_models(self.name, models, folds)
