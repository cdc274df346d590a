"""The hidden layers that the default networks share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import silu

from nncde.learners.neural.network import Network, Parameters, initialize_glorot

# The lasso penalty is halved for a covariate whose weight norm is this fraction of the largest.
_HALF_PENALTY_NORM_RATIO = 0.2
_EPSILON = 1e-9
_PARAMETER_NAMES = "first", "first_bias", "second", "second_bias", "out", "out_bias"
_backpropagate_silu = torch.ops.aten.silu_backward.default

# The file entries of the fields of `Trunk` that are stored under another name.
TRUNK_FIELD_BY_ENTRY = {
    "outputs": "output_count",
    "owners": "group_indices",
    "first_scale": "init_scale",
    "decay": "weight_decay",
}


def _apply_layer(parameters: Parameters, name: str, inputs: Tensor) -> Tensor:
    """Apply the affine layer `name` to `inputs` (M, units, N)."""
    return torch.bmm(parameters[name].mT, inputs).add_(parameters[f"{name}_bias"].mT)


def _compute_layer_gradients(inputs: Tensor, output_gradient: Tensor) -> list[Tensor]:
    """Return the gradients of an affine layer's weights and biases."""
    return [torch.bmm(inputs, output_gradient.mT), output_gradient.sum(2).unsqueeze(1)]


class TrunkPass:
    """A forward pass of `Trunk` that keeps its activations for an analytic backward pass.

    Activations have shape (M, units, N). The gate's halves are then contiguous, and the products
    of the narrow output layer are vectorised over the rows.
    """

    def __init__(self, parameters: Parameters, x: Tensor) -> None:
        self.parameters, self.inputs = parameters, x.mT
        self.value, self.gate = _apply_layer(parameters, "first", self.inputs).chunk(2, dim=1)
        self.activated_value = silu(self.value)
        self.first_layer = self.activated_value * self.gate
        self.second_input = _apply_layer(parameters, "second", self.first_layer)
        self.second_layer = silu(self.second_input).add_(self.first_layer)

    def compute_outputs(self) -> Tensor:
        """Return the outputs (M, outputs, N)."""
        return _apply_layer(self.parameters, "out", self.second_layer)

    def backpropagate(self, output_gradient: Tensor) -> list[Tensor]:
        """Map the outputs' gradient (M, outputs, N) to those of the trunk's parameters."""
        layer_gradient = torch.bmm(self.parameters["out"], output_gradient)
        second_gradient = _backpropagate_silu(layer_gradient, self.second_input)
        # The first layer also reaches the output through the residual connection.
        layer_gradient.baddbmm_(self.parameters["second"], second_gradient)
        value_gradient = _backpropagate_silu(layer_gradient * self.gate, self.value)
        gate_gradient = layer_gradient.mul_(self.activated_value)
        first_gradient = torch.cat([value_gradient, gate_gradient], dim=1)
        return [
            *_compute_layer_gradients(self.inputs, first_gradient),
            *_compute_layer_gradients(self.first_layer, second_gradient),
            *_compute_layer_gradients(self.second_layer, output_gradient),
        ]


class _TrunkFunction(torch.autograd.Function):
    """`TrunkPass` as one autograd node. It has no gradient for the features."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, *tensors: Tensor) -> Tensor:
        ctx.trunk_pass = TrunkPass(dict(zip(_PARAMETER_NAMES, tensors, strict=True)), x)
        return ctx.trunk_pass.compute_outputs()

    @staticmethod
    def backward(ctx: Any, output_gradient: Tensor) -> tuple[Tensor | None, ...]:
        return None, *ctx.trunk_pass.backpropagate(output_gradient.contiguous())


@dataclass(frozen=True)
class Trunk(Network):
    """A gated layer, a residual SiLU layer, and an output layer that is initially 0.

    The gate multiplies two projections, so it represents squares and interactions with few units,
    and extrapolates them smoothly.
    """

    output_count: int
    group_indices: tuple[int, ...]  # the covariate index of each input
    init_scale: float  # of the first layer; small values start near a linear model
    lasso: float
    weight_decay: float

    def initialize_parameters(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        first_layer = initialize_glorot("first", self.input_count, 2 * self.hidden_units, rng)
        first_layer["first"] *= self.init_scale
        first_layer["first_bias"][:, self.hidden_units :] = 1
        output_layer = {
            "out": np.zeros((self.hidden_units, self.output_count)),
            "out_bias": np.zeros((1, self.output_count)),
        }
        return (
            first_layer
            | initialize_glorot("second", self.hidden_units, self.hidden_units, rng)
            | output_layer
        )

    def compute_outputs(self, parameters: Parameters, x: Tensor) -> Tensor:
        """Map features (M, N, inputs) to (M, N, outputs)."""
        return _TrunkFunction.apply(x, *(parameters[name] for name in _PARAMETER_NAMES)).mT

    @cached_property
    def _group_index_tensor(self) -> Tensor:
        return torch.tensor(self.group_indices)

    @cached_property
    def _has_shared_groups(self) -> bool:
        return len(set(self.group_indices)) < self.input_count

    def apply_regularisation(self, parameters: Parameters, learning_rate: Tensor) -> None:
        """Apply the proximal step of a group lasso by covariate, and weight decay."""
        first_layer = parameters["first"]
        norms = torch.linalg.vector_norm(first_layer, dim=2, keepdim=True)
        if self._has_shared_groups:
            group_indices = self._group_index_tensor.to(first_layer.device)
            squares = torch.zeros_like(norms).index_add_(1, group_indices, norms.square_())
            norms = squares.sqrt_().index_select(1, group_indices)
        # A Python scalar as an operand costs torch a conversion, which `alpha` and `value` avoid.
        ones, learning_rate = torch.ones_like(norms), learning_rate.unsqueeze(2)
        ratios = norms.add_(ones, alpha=_EPSILON) / norms.amax(1, keepdim=True)
        divisor = torch.addcmul(ones, ratios, ratios, value=_HALF_PENALTY_NORM_RATIO**-2)
        lasso_factor = torch.addcdiv(ones, learning_rate, divisor.mul_(norms), value=-self.lasso)
        first_layer.mul_(lasso_factor.relu_())
        decay_factor = torch.rsub(learning_rate, 1, alpha=self.weight_decay).relu_()
        parameters["second"].mul_(decay_factor)
        parameters["out"].mul_(decay_factor)
