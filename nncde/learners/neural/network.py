"""The network interface, and dense layers for stacks of networks."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from nncde.hazard.likelihood import compute_cell_loss

Parameters = dict[str, Tensor]


@dataclass(frozen=True)
class Network(ABC):
    """An architecture without its weights. Equal networks can be trained in one stack.

    Every tensor's first axis runs over the members of the stack.
    """

    input_count: int
    hidden_units: int

    # Double precision makes a row's prediction independent of the other rows in its batch.
    prediction_dtype: ClassVar[torch.dtype] = torch.float64

    @abstractmethod
    def initialize_parameters(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Sample the initial parameters of one member."""

    @abstractmethod
    def compute_loss(self, parameters: Parameters, *chunk: Tensor) -> Tensor:
        """Sum the loss over a chunk, for each member."""

    def compute_gradients(self, parameters: Parameters, *chunk: Tensor) -> list[Tensor]:
        """Return the gradient of `compute_loss` for each parameter, in the order of `shapes`.

        Autograd's overhead dominates a small network's step, so a network may override this.
        """
        leaves = {name: tensor.detach().requires_grad_() for name, tensor in parameters.items()}
        with torch.enable_grad():
            loss = self.compute_loss(leaves, *chunk).sum()
        return list(torch.autograd.grad(loss, list(leaves.values())))

    def apply_regularisation(self, parameters: Parameters, learning_rate: Tensor) -> None:
        """Regularise the weights in place after a step."""
        return None

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {
            name: array.shape
            for name, array in self.initialize_parameters(np.random.default_rng(0)).items()
        }

    def unpack_weights(self, weights: Tensor) -> Parameters:
        """Return named views of the flat `weights` (members, parameters)."""
        parts = weights.split([math.prod(shape) for shape in self.shapes.values()], dim=1)
        return {
            name: part.unflatten(1, shape)
            for (name, shape), part in zip(self.shapes.items(), parts, strict=True)
        }


class GridNetwork(Network):
    """A network that gives the log-hazard on the cells of a grid."""

    @abstractmethod
    def compute_log_hazard(self, parameters: Parameters, x: Tensor, time: Tensor) -> Tensor:
        """Map x (M, B, 1 or Q, P) and time (M, 1 or B, Q, T) to (M, B, causes * Q)."""

    @abstractmethod
    def count_floats_per_row(self, cell_count: int) -> int:
        """Return the size of the largest layer when one row is evaluated on `cell_count` cells."""

    def compute_loss(self, parameters: Parameters, *chunk: Tensor) -> Tensor:
        x, time, *terms = chunk
        return compute_cell_loss(self.compute_log_hazard(parameters, x, time), *terms)


def apply_dense_layer(parameters: Parameters, name: str, values: Tensor) -> Tensor:
    """Apply the affine layer `name` to values (M, N, inputs)."""
    return torch.baddbmm(parameters[f"{name}_bias"], values, parameters[name])


def compute_dense_gradients(values: Tensor, output_gradient: Tensor) -> list[Tensor]:
    """Return the gradients of the weights and biases of `apply_dense_layer`."""
    return [torch.bmm(values.mT, output_gradient), output_gradient.sum(1, keepdim=True)]


def initialize_glorot(
    name: str, input_count: int, output_count: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Initialise a layer as Keras does: Glorot-uniform weights and zero biases."""
    limit = math.sqrt(6 / (input_count + output_count))
    return {
        name: rng.uniform(-limit, limit, (input_count, output_count)),
        f"{name}_bias": np.zeros((1, output_count)),
    }
