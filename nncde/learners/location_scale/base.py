"""The base class of the location-scale learners, and their fitted models."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nncde.curves.mixtures import LogisticMixture
from nncde.learners.base import FoldModels, Query
from nncde.learners.features import FeatureRows, Features
from nncde.learners.folds import Folds, RandomStream
from nncde.learners.neural.loop import Training
from nncde.learners.neural.mixture import MixtureNetwork
from nncde.learners.neural.mixture_learners import MixtureLearner
from nncde.learners.neural.models import MixtureNetworks
from nncde.persistence.schema import stored

# With a common limit, the residual networks of several learners are equal and train as one stack.
_MIN_LOCATION_LIMIT = 64.0


class LocationScaleModel(ABC):
    """The stored regression parameters of a `ResidualMixtures`, for all folds."""

    @abstractmethod
    def predict(self, x: np.ndarray, fold: int) -> np.ndarray:
        """Return the location and the log-scale, as columns, from the model of `fold`.

        Any further columns are additional inputs of the residuals' network.
        """

    def predict_refitted(self, x: np.ndarray) -> np.ndarray | None:
        """Return the columns of `predict` from a fit to all subjects, if the model has one."""
        return None


def predict_out_of_fold_rows(model: LocationScaleModel, folds: Folds) -> np.ndarray:
    """Return the columns of `model.predict` for each row of x, from the model of its fold."""
    predictions = np.zeros((len(folds.data.x), model.predict(folds.data.x[:1], 0).size))
    for fold in range(folds.count):
        rows = folds.episodes.row[folds.subject_fold == fold]
        predictions[rows] = model.predict(folds.data.x[rows], fold)
    return predictions


def select_location_scale(row_predictions: np.ndarray, folds: Folds) -> np.ndarray:
    """Return the location and the scale of each subject, as (2, subjects)."""
    location, log_scale = row_predictions[folds.episodes.row, :2].T
    return np.array([location, np.exp(log_scale)])


@stored("guided_mixtures", guide="location_scale")
@dataclass(frozen=True)
class ResidualMixtures(FoldModels):
    """Logistic mixtures of the standardised residual, shifted and scaled by a regression."""

    location_scale: LocationScaleModel
    networks: MixtureNetworks  # their inputs are the predictions of `location_scale`
    folds: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.folds)

    def select_fold(self, fold: int) -> Self:
        return replace(self, folds=(fold,))

    @property
    def floats_per_row(self) -> int:
        return self.networks.floats_per_row

    def _build_mixture(self, predictions: np.ndarray, fold: int, device: str) -> LogisticMixture:
        residual_query = Query(predictions, np.arange(len(predictions)), device=device)
        (residual,) = self.networks.select_fold(fold).predict_members(residual_query)
        location, scale = predictions[:, :1], np.exp(predictions[:, 1:2])
        centre = location + scale * residual.location
        return LogisticMixture(residual.component_weights, centre, scale * residual.scale)

    def predict_members(self, query: Query) -> Sequence[LogisticMixture]:
        x = query.x[query.subjects]
        return [
            self._build_mixture(self.location_scale.predict(x, fold), fold, query.device)
            for fold in self.folds
        ]

    def predict_mixtures(self, query: Query) -> Sequence[LogisticMixture]:
        # A selected fold's prediction must not depend on that fold's subjects.
        if len(self.folds) < len(self.networks):
            return self.predict_members(query)
        refitted = self.location_scale.predict_refitted(query.x[query.subjects])
        if refitted is None:
            return self.predict_members(query)
        return [self._build_mixture(refitted, fold, query.device) for fold in self.folds]


@dataclass(frozen=True)
class ResidualMixtureLearner(MixtureLearner):
    """A location-scale regression, and a small mixture network for its out-of-fold residuals."""

    nodes: int = 8
    shape_gain: float = 0.1
    learning_rate: float = 0.02
    max_stalled_epochs: int = 2
    tolerance: float = 3e-3

    @abstractmethod
    def fit_location_scale(self, folds: Folds) -> LocationScaleModel:
        """Fit the regression on the training subjects of each fold."""

    def build_network(self, folds: Folds) -> MixtureNetwork:
        network = super().build_network(folds)
        return replace(network, max_abs_location=max(network.max_abs_location, _MIN_LOCATION_LIMIT))

    def _get_location_scale(self, folds: Folds) -> LocationScaleModel:
        return folds.get_or_compute((self, "model"), lambda: self.fit_location_scale(folds))

    def _get_out_of_fold_predictions(self, folds: Folds) -> np.ndarray:
        model = self._get_location_scale(folds)
        return folds.get_or_compute(
            (self, "predictions"), lambda: predict_out_of_fold_rows(model, folds)
        )

    def get_input_rows(self, folds: Folds) -> FeatureRows:
        def build_rows() -> FeatureRows:
            predictions = self._get_out_of_fold_predictions(folds)
            rng = folds.create_rng(RandomStream.FEATURES)
            features = Features.fit(predictions, bins=0, basis_scale=1.0, rng=rng)
            return FeatureRows(predictions, features)

        return folds.get_or_compute((self, "features"), build_rows)

    def get_standardisation(self, folds: Folds) -> np.ndarray:
        return select_location_scale(self._get_out_of_fold_predictions(folds), folds)

    def build_models(self, folds: Folds, training: Training) -> FoldModels:
        networks = self._build_mixture_networks(folds, training, centre=0.0, scale=1.0)
        return ResidualMixtures(
            self._get_location_scale(folds), networks, tuple(range(folds.count))
        )
