"""The paper's L2 method: a mean from the same network, plus the training residuals."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator
from torch import Tensor

from nncde.distribution import Distribution
from nncde.learners.folds import Settings
from nncde.learners.neural.batches import RowBatches
from nncde.learners.neural.half_learner import build_paper_training_config
from nncde.learners.neural.loop import FoldNetwork, Training, train_networks
from nncde.learners.neural.network import (
    Network,
    Parameters,
    apply_dense_layer,
    compute_dense_gradients,
)
from nncde.learners.neural.paper import OutputPass, initialize_relu_layers
from nncde.splits import halves


class _MeanNetwork(Network):
    def initialize_parameters(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        return initialize_relu_layers(self.input_count, self.hidden_units, rng)

    def _run_forward_pass(self, p: Parameters, x: Tensor) -> OutputPass:
        return OutputPass(p, apply_dense_layer(p, "first", x).relu_())

    def predict_mean(self, p: Parameters, x: Tensor) -> Tensor:
        return self._run_forward_pass(p, x).outputs

    @torch.inference_mode()
    def compute_gradients(self, p: Parameters, *chunk: Tensor) -> list[Tensor]:
        x, y = chunk
        output_pass = self._run_forward_pass(p, x)
        first_gradient, later_gradients = output_pass.backpropagate(2 * (output_pass.outputs - y))
        return [*compute_dense_gradients(x, first_gradient), *later_gradients]

    def compute_loss(self, p: Parameters, *chunk: Tensor) -> Tensor:
        x, y = chunk
        return (self.predict_mean(p, x) - y).square().sum(1)


class L2(BaseEstimator):
    """Two networks, each trained on one half of the rows and validated on the other.

    `swap_halves=False` trains only the first. `restart` selects other initial weights and batches
    on the same halves.
    """

    def __init__(
        self,
        nodes: int = 64,
        learning_rate: float = 1e-3,
        batch_size: int = 100,
        swap_halves: bool = True,
        restart: int = 0,
        random_state: int = 0,
    ) -> None:
        self.nodes = nodes
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.swap_halves = swap_halves
        self.restart = restart
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.fit_many([(self, X, y)])
        return self

    @staticmethod
    def fit_many(jobs: Sequence[tuple[L2, Any, Any]]) -> None:
        train_networks([half for model, X, y in jobs for half in model._build_trainings(X, y)])
        for model, X, y in jobs:
            model.validation_loss_ = float(
                np.mean([half.stopping.best_loss for half in model.halves_])
            )
            model.residuals_ = [
                y[rows] - model._predict_mean(half, X[rows])
                for half, rows in zip(model.halves_, model.half_indices_, strict=True)
            ]

    def _build_trainings(self, X: np.ndarray, y: np.ndarray) -> list[Training]:
        self.centre_, self.scale_ = y.mean(), y.std()
        self.half_indices_ = [
            np.flatnonzero(mask) for mask in halves(np.ones(len(y), bool), self.random_state)
        ]
        y_standardized, x = (y - self.centre_) / self.scale_, X.astype(np.float32)
        half_batches = [RowBatches(x, rows, y_standardized[rows]) for rows in self.half_indices_]
        settings = Settings(learning_rate=self.learning_rate, batch_size=self.batch_size)
        network = _MeanNetwork(X.shape[1], self.nodes)
        generators = np.random.default_rng(self.random_state).spawn(2 * (self.restart + 1))[-2:]
        if not self.swap_halves:
            generators, self.half_indices_ = generators[:1], self.half_indices_[:1]
        self.halves_ = [
            Training(
                network,
                *build_paper_training_config(len(y), settings),
                [FoldNetwork(half_batches[index], half_batches[1 - index], rng)],
            )
            for index, rng in enumerate(generators)
        ]
        return self.halves_

    def _predict_mean(self, half: Training, X: np.ndarray) -> np.ndarray:
        network = _MeanNetwork(X.shape[1], self.nodes)
        parameters = network.unpack_weights(torch.tensor(half.weights, dtype=torch.float64))
        y_standardized = network.predict_mean(
            parameters, torch.tensor(X[None], dtype=torch.float64)
        )
        return self.centre_ + self.scale_ * y_standardized[0].numpy()

    def predict_distribution(self, X: np.ndarray) -> Distribution:
        # The residuals are centred, so that the distribution's mean is the network's.
        return Distribution.average(
            [
                Distribution.from_residuals(
                    self._predict_mean(half, X), residuals - residuals.mean()
                )
                for half, residuals in zip(self.halves_, self.residuals_, strict=True)
            ]
        )
