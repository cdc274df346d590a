"""Linear regression with one residual distribution for all rows, fitted without a network."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from nncde.curves.mixtures import LogisticMixture
from nncde.data.censored_response import CensoredResponse
from nncde.learners.base import Fit, FoldModels, History, Learner, Query
from nncde.learners.design import MAX_SUBJECTS, FeatureConfig
from nncde.learners.folds import Folds, RandomStream
from nncde.learners.location_scale.base import predict_out_of_fold_rows, select_location_scale
from nncde.learners.location_scale.ridge import RidgeModel, fit_ridge
from nncde.learners.location_scale.tobit import fit_tobit
from nncde.learners.neural.mixture import (
    COMPONENT_COUNT,
    Components,
    MixtureLikelihood,
    build_initial_shape,
)
from nncde.learners.neural.mixture_learners import build_loss_columns, compute_log_jacobian
from nncde.persistence.schema import stored

_PENALTY = 1e-7  # only keeps the coefficients of collinear columns finite
# A normal prior around the initial shape. Without it, a component can collapse onto one residual.
_SHAPE_PRIOR_SD = 0.5
_OPTIMIZER_OPTIONS = {"maxiter": 100, "ftol": 1e-6}


@stored("linear_regressions")
@dataclass(frozen=True)
class LinearRegressions(FoldModels):
    regression: RidgeModel
    # (3, components): the weights, locations and scales of the standardised residual's mixture.
    residual_mixture: np.ndarray
    folds: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.folds)

    def select_fold(self, fold: int) -> Self:
        return replace(self, folds=(fold,))

    @property
    def floats_per_row(self) -> int:
        return self.residual_mixture.size

    def predict_members(self, query: Query) -> Sequence[LogisticMixture]:
        x = query.x[query.subjects]
        weights, locations, scales = np.repeat(self.residual_mixture[:, None], len(x), axis=1)
        members = []
        for fold in self.folds:
            location, log_scale = np.hsplit(self.regression.predict(x, fold), 2)
            scale = np.exp(log_scale)
            members.append(LogisticMixture(weights, location + scale * locations, scale * scales))
        return members

    def predict_mixtures(self, query: Query) -> Sequence[LogisticMixture]:
        return self.predict_members(query)


def _split_shape(shape: Tensor) -> Components:
    """Return the log-weights, locations and log-scales, each (1, components, 1)."""
    logits, locations, log_scales = shape.view(3, 1, -1, 1)
    return logits.log_softmax(1), locations, log_scales


def _fit_shape(columns: list[Tensor]) -> Tensor:
    """Return the maximum a posteriori mixture shape for the loss arguments `columns`."""
    prior_mean = build_initial_shape(COMPONENT_COUNT).double()

    def compute_objective(values: np.ndarray) -> tuple[float, np.ndarray]:
        shape = torch.tensor(values)
        likelihood = MixtureLikelihood(_split_shape(shape), *columns)
        z_scores = (shape - prior_mean) / _SHAPE_PRIOR_SD
        loss = likelihood.compute_loss() + z_scores @ z_scores / 2
        gradient = torch.cat(likelihood.compute_gradients(), dim=1).sum((0, 2))
        return loss.item(), (gradient + z_scores / _SHAPE_PRIOR_SD).numpy()

    result = minimize(
        compute_objective,
        prior_mean.numpy(),
        method="L-BFGS-B",
        jac=True,
        options=_OPTIMIZER_OPTIONS,
    )
    return torch.from_numpy(result.x)


def fit_residual_mixture(name: str, regression: RidgeModel, folds: Folds) -> Fit:
    """Complete `regression` with one logistic mixture for its out-of-fold residuals."""
    location, scale = select_location_scale(predict_out_of_fold_rows(regression, folds), folds)
    columns = [
        torch.tensor(column[None])
        for column in build_loss_columns(folds, np.array([location, scale]))
    ]
    sample = folds.create_rng(RandomStream.SUBSAMPLE).permutation(len(location))[:MAX_SUBJECTS]
    components = _split_shape(_fit_shape([column[:, sample] for column in columns]))
    validation = np.flatnonzero(folds.is_validated)
    validation_columns = [column[:, validation] for column in columns]
    total_loss = MixtureLikelihood(components, *validation_columns).compute_loss()
    loss = total_loss.item() / len(validation) + compute_log_jacobian(folds, scale)
    log_weights, locations, log_scales = (values.numpy().ravel() for values in components)
    mixture = np.array([np.exp(log_weights), locations, np.exp(log_scales)])
    models = LinearRegressions(regression, mixture, tuple(range(folds.count)))
    return Fit(models, History(name, [loss]), loss, is_simple=True)


class LeastSquaresLearner(Learner):
    """Least squares, or Tobit if censored, and a logistic mixture for out-of-fold residuals."""

    name = "linear"

    def fit(self, folds: Folds) -> Fit:
        feature_config = FeatureConfig(clipped=False)
        if isinstance(folds.response, CensoredResponse):
            regression = fit_tobit(folds, feature_config)
        else:
            regression = fit_ridge(folds, feature_config, np.array([_PENALTY]))
        return fit_residual_mixture(self.name, regression, folds)
