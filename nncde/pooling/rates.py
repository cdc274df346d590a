"""The ensemble weights and the pooling rule for the learners of a rate."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
import torch
from torch import Tensor

from nncde.curves.base import Curves
from nncde.learners.base import Fit, FoldModels, Query
from nncde.learners.folds import Folds
from nncde.learners.rates.base import RateModels
from nncde.learners.rates.dispersion import Dispersion
from nncde.learners.rates.log_linear import get_working_data
from nncde.persistence.schema import stored
from nncde.pooling.rules import Pooling
from nncde.pooling.stacking import (
    find_converged_indices,
    optimize_log_linear_weights,
    scatter_weights,
)


def _check_rate_models(models: FoldModels) -> RateModels:
    assert isinstance(models, RateModels)
    return models


def compute_rate_weights(fits: Sequence[Fit], folds: Folds) -> np.ndarray:
    """Compute the weights for `RatePooling`, which minimise the out-of-fold deviance."""
    indices, data, mask = find_converged_indices(fits), get_working_data(folds), folds.is_validated
    converged = [fits[index] for index in indices]
    predictions = [
        _check_rate_models(fit.models).predict_out_of_fold_log_ratios(folds) for fit in converged
    ]
    log_ratios = torch.tensor(np.array(predictions)[:, mask])
    observed = torch.tensor((data.weight * data.y)[mask])
    expected = torch.tensor((data.weight * data.baseline_means)[mask])

    def compute_loss(weights: Tensor) -> Tensor:
        log_ratio = weights @ log_ratios
        return expected @ log_ratio.expm1() - observed @ log_ratio

    weights = optimize_log_linear_weights(compute_loss, converged, folds.event_count)
    return scatter_weights(weights, indices, len(fits))


@stored("rate_pooling")
@dataclass(frozen=True)
class RatePooling(Pooling):
    """A weighted average of the log-rates, and of the dispersion parameters."""

    def combine(self, models: Sequence[FoldModels], weights: np.ndarray, query: Query) -> Curves:
        rate_models = [_check_rate_models(fold_models) for fold_models in models]
        log_ratios = np.tensordot(
            weights, [fold_models.predict_log_ratios(query) for fold_models in rate_models], 1
        )
        rate = rate_models[0].overall_rate * np.exp(log_ratios.mean(0))
        parameters = weights @ [astuple(fold_models.dispersion) for fold_models in rate_models]
        # At a large exposure the rate's estimation error dominates the Poisson variance.
        jackknife_variance = (len(log_ratios) - 1) * log_ratios.var(0)
        return Dispersion(*parameters).build_curves(rate, query.get_exposure(), jackknife_variance)
