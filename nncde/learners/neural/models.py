"""Trained networks, one for each fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from nncde.curves.mixtures import LogisticMixture
from nncde.learners.base import FoldModels, Query
from nncde.learners.features import Features
from nncde.learners.hazard import HazardModels
from nncde.learners.neural.mixture import MixtureNetwork
from nncde.learners.neural.network import GridNetwork, Network, Parameters
from nncde.persistence.schema import stored

_MAX_LAYER_FLOATS = 2**18


def _to_tensor(values: np.ndarray, network: Network, device: str) -> Tensor:
    return torch.tensor(values, dtype=network.prediction_dtype, device=device)


@stored("grid_networks")
@dataclass(frozen=True)
class GridNetworks(HazardModels):
    network: GridNetwork
    weights: np.ndarray  # (folds, parameters)
    features: Features | None
    time_inputs: np.ndarray

    def select_fold(self, fold: int) -> Self:
        return replace(super().select_fold(fold), weights=self.weights[[fold]])

    def predict_log_ratios(self, x: np.ndarray, cell: np.ndarray | None, device: str) -> np.ndarray:
        network = self.network
        cell_count = len(self.time_inputs) if cell is None else 1
        parameters = network.unpack_weights(_to_tensor(self.weights, network, device))
        log_ratios = np.empty((len(self), len(x), self.baselines.shape[1], cell_count))
        block_size = max(
            _MAX_LAYER_FLOATS // (network.count_floats_per_row(cell_count) * len(self)), 1
        )
        for start in range(0, len(x), block_size):
            rows = slice(start, start + block_size)
            covariates = x[rows, None] if self.features is None else self.features(x[rows, None])
            time = self.time_inputs[None] if cell is None else self.time_inputs[cell[rows], None]
            inputs = [
                _to_tensor(array, network, device).expand(len(self), *array.shape)
                for array in (covariates, time)
            ]
            log_ratios[:, rows] = (
                network.compute_log_hazard(parameters, *inputs)
                .unflatten(2, (-1, cell_count))
                .cpu()
                .numpy()
            )
        return log_ratios


@dataclass(frozen=True)
class RowNetworks[NetworkType: Network](FoldModels):
    """Networks whose only inputs are a row's features."""

    network: NetworkType
    weights: np.ndarray  # (folds, parameters)
    features: Features

    def __len__(self) -> int:
        return len(self.weights)

    def select_fold(self, fold: int) -> Self:
        return replace(self, weights=self.weights[[fold]])

    @property
    def floats_per_row(self) -> int:
        return self.network.hidden_units

    def build_arguments(self, x: np.ndarray, device: str) -> tuple[Parameters, Tensor]:
        """Return the parameters of all folds, and the features of `x` as (folds, rows, inputs)."""
        parameters = self.network.unpack_weights(_to_tensor(self.weights, self.network, device))
        inputs = _to_tensor(self.features(x), self.network, device)
        return parameters, inputs.expand(len(self), *inputs.shape)


@stored("mixture_networks")
@dataclass(frozen=True)
class MixtureNetworks(RowNetworks[MixtureNetwork]):
    """Networks that predict logistic mixtures for ``(y - centre) / scale``."""

    centre: float
    scale: float

    def predict_members(self, query: Query) -> Sequence[LogisticMixture]:
        arguments = self.build_arguments(query.x[query.subjects], query.device)
        components = self.network.compute_components(*arguments)
        log_weight, centre, log_scale = (component.mT.cpu().numpy() for component in components)
        centre, scale = self.centre + self.scale * centre, self.scale * np.exp(log_scale)
        return list(map(LogisticMixture, np.exp(log_weight), centre, scale, strict=True))

    def predict_mixtures(self, query: Query) -> Sequence[LogisticMixture]:
        return self.predict_members(query)
