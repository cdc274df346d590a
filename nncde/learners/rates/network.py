"""A network for the log-rate, trained on the weighted Poisson deviance."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from nncde.learners.base import FoldModels
from nncde.learners.folds import Folds
from nncde.learners.neural.batches import Batches, Inputs, RowBatches
from nncde.learners.neural.fold_learners import FoldLearner
from nncde.learners.neural.loop import Training
from nncde.learners.neural.models import RowNetworks
from nncde.learners.neural.network import Network, Parameters
from nncde.learners.neural.trunk import Trunk
from nncde.learners.rates.base import MAX_ABS_LOG_RATIO, RateModels
from nncde.learners.rates.dispersion import Dispersion
from nncde.learners.rates.log_linear import get_working_data
from nncde.persistence.schema import stored


@stored("rate_network")
@dataclass(frozen=True)
class RateNetwork(Trunk):
    """The single output is the log of the rate divided by the overall rate."""

    def compute_loss(self, parameters: Parameters, *chunk: Tensor) -> Tensor:
        """Sum the change in half the deviance from a log-ratio of 0."""
        x, observed, expected = chunk
        log_ratio = self.compute_outputs(parameters, x)[..., 0].clamp(max=MAX_ABS_LOG_RATIO)
        return (expected * log_ratio.expm1() - observed * log_ratio).sum(1)


@stored("rate_networks")
@dataclass(frozen=True)
class RateNetworks(RowNetworks[RateNetwork], RateModels):
    def predict_unclipped_log_ratios(self, x: np.ndarray, device: str) -> np.ndarray:
        outputs = self.network.compute_outputs(*self.build_arguments(x, device))
        return outputs[..., 0].cpu().numpy()


@dataclass(frozen=True)
class RateLearner(FoldLearner):
    def build_network(self, folds: Folds) -> Network:
        return RateNetwork(output_count=1, **self.build_trunk_arguments(folds))

    def build_batches(
        self, folds: Folds, fold: int, training_inputs: Inputs, validation_inputs: Inputs
    ) -> list[Batches]:
        data = get_working_data(folds)
        observed, expected = data.weight * data.y, data.weight * data.baseline_means
        return [
            RowBatches(inputs, folds.episodes.row[mask], observed[mask], expected[mask])
            for inputs, mask in (
                (training_inputs, folds.get_training_mask(fold)),
                (validation_inputs, folds.get_validation_mask(fold)),
            )
        ]

    def compute_loss_offset(self, folds: Folds) -> float:
        losses = get_working_data(folds).compute_losses(np.zeros(1))
        return float(losses[folds.is_validated].mean())

    def build_models(self, folds: Folds, training: Training) -> FoldModels:
        assert isinstance(training.network, RateNetwork)
        models = RateNetworks(
            get_working_data(folds).overall_rate,
            Dispersion(),
            training.network,
            training.weights,
            self.get_input_rows(folds).features,
        )
        return models.fit_dispersion(folds)
