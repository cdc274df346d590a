"""Learners that fit a mixture network to a response."""

from dataclasses import dataclass

import numpy as np

from nncde.learners.base import FoldModels
from nncde.learners.design import compute_robust_scale
from nncde.learners.folds import Folds
from nncde.learners.neural.batches import Batches, Inputs, RowBatches
from nncde.learners.neural.fold_learners import FoldLearner
from nncde.learners.neural.loop import Training
from nncde.learners.neural.mixture import OUTPUT_COUNT, MixtureNetwork
from nncde.learners.neural.models import MixtureNetworks

# In standardised units: the substitute for an infinite bound, and the width of an exact value.
_MAX_ABS_BOUND, _MIN_INTERVAL_WIDTH = 1e5, 1e-8
_LOCATION_LIMIT_FACTOR = 2  # multiplies the largest absolute standardised response


def build_loss_columns(folds: Folds, standardisation: np.ndarray) -> list[np.ndarray]:
    """Return the data arguments of `MixtureLikelihood`, with one entry per subject."""
    centre, scale = standardisation
    weight = folds.data.weight[folds.episodes.row]
    is_exact = np.equal(*folds.response.interval_bounds)
    lower, upper = (
        np.clip((bound - centre) / scale, -_MAX_ABS_BOUND, _MAX_ABS_BOUND)
        for bound in folds.response.interval_bounds
    )
    if is_exact.all():
        return [weight, lower]
    return [weight, lower, upper, np.maximum(upper - lower, _MIN_INTERVAL_WIDTH)]


def compute_log_jacobian(folds: Folds, scale: np.ndarray) -> float:
    """Return the constant that converts the mean standardised loss to the response's unit."""
    is_exact = np.equal(*folds.response.interval_bounds)
    weight = folds.data.weight[folds.episodes.row]
    # Only densities have a unit. If there are intervals, exact values are narrow intervals too.
    log_unit = np.log(scale if is_exact.all() else scale * _MIN_INTERVAL_WIDTH)
    return float(np.mean(np.where(is_exact, weight * log_unit, 0)[folds.is_validated]))


@dataclass(frozen=True)
class MixtureLearner(FoldLearner):
    shape_gain: float = 0.3  # scales the dependence of the mixture's shape on x

    def build_network(self, folds: Folds) -> MixtureNetwork:
        centre, scale = self.get_standardisation(folds)
        max_abs_response = np.abs((folds.clipped_outcomes - centre) / scale).max()
        return MixtureNetwork(
            output_count=OUTPUT_COUNT,
            shape_gain=self.shape_gain,
            max_abs_location=_LOCATION_LIMIT_FACTOR * float(max_abs_response + 1),
            **self.build_trunk_arguments(folds),
        )

    def get_standardisation(self, folds: Folds) -> np.ndarray:
        """Return the centre and scale that standardise the response: (2, 1) or (2, subjects)."""
        y = folds.clipped_outcomes
        return folds.get_or_compute(
            "standardisation", lambda: np.array([[np.median(y)], [compute_robust_scale(y)]])
        )

    def build_batches(
        self, folds: Folds, fold: int, training_inputs: Inputs, validation_inputs: Inputs
    ) -> list[Batches]:
        columns = folds.get_or_compute(
            (self, "columns"), lambda: build_loss_columns(folds, self.get_standardisation(folds))
        )
        subsets = [
            (training_inputs, folds.get_training_mask(fold)),
            (validation_inputs, folds.get_validation_mask(fold)),
        ]
        return [
            RowBatches(inputs, folds.episodes.row[mask], *(column[mask] for column in columns))
            for inputs, mask in subsets
        ]

    def compute_loss_offset(self, folds: Folds) -> float:
        _, scale = self.get_standardisation(folds)
        return compute_log_jacobian(folds, scale)

    def _build_mixture_networks(
        self, folds: Folds, training: Training, centre: float, scale: float
    ) -> MixtureNetworks:
        assert isinstance(training.network, MixtureNetwork)
        features = self.get_input_rows(folds).features
        return MixtureNetworks(training.network, training.weights, features, centre, scale)

    def build_models(self, folds: Folds, training: Training) -> FoldModels:
        return self._build_mixture_networks(folds, training, *self.get_standardisation(folds)[:, 0])
