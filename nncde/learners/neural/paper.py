"""The paper's network (section 2.3)."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from nncde.hazard.likelihood import CellLikelihood
from nncde.learners.neural.network import (
    GridNetwork,
    Parameters,
    apply_dense_layer,
    compute_dense_gradients,
    initialize_glorot,
)
from nncde.learners.neural.onednn_linear import apply_relu_layer, multiply_stacks
from nncde.persistence.schema import stored


def initialize_relu_layers(
    input_count: int, hidden_units: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Initialise two hidden layers of equal width and one output unit."""
    return (
        initialize_glorot("first", input_count, hidden_units, rng)
        | initialize_glorot("second", hidden_units, hidden_units, rng)
        | initialize_glorot("out", hidden_units, 1, rng)
    )


class OutputPass:
    """A forward pass from the first hidden layer (M, N, nodes) to the `outputs` (M, N)."""

    def __init__(self, parameters: Parameters, first_hidden: Tensor) -> None:
        self.second_weights, self.output_weights = parameters["second"], parameters["out"].mT
        self.first_hidden = first_hidden
        self.second_hidden = apply_relu_layer(
            first_hidden, self.second_weights, parameters["second_bias"]
        )
        outputs = torch.baddbmm(parameters["out_bias"], self.output_weights, self.second_hidden.mT)
        self.outputs = outputs.squeeze(1)

    def backpropagate(self, output_gradient: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Return the gradients of the first layer's preactivations, and of the later parameters.

        This overwrites the activations with their signs, which are ReLU's derivative.
        """
        row_gradient = output_gradient.unsqueeze(1)
        weight_gradient = torch.bmm(row_gradient, self.second_hidden).mT
        # The output weights are factored out, so that they multiply small matrices only.
        unit_gradient = self.second_hidden.sign_().mul_(row_gradient.mT)
        parameter_gradients = [
            multiply_stacks(self.first_hidden.mT, unit_gradient).mul_(self.output_weights),
            unit_gradient.sum(1, keepdim=True).mul_(self.output_weights),
            weight_gradient,
            row_gradient.sum(2, keepdim=True),
        ]
        path_weights = self.second_weights * self.output_weights
        first_gradient = multiply_stacks(unit_gradient, path_weights.mT)
        return first_gradient.mul_(self.first_hidden.sign_()), parameter_gradients


@stored("paper_network", inputs="input_count", nodes="hidden_units")
@dataclass(frozen=True)
class PaperNetwork(GridNetwork):
    """Inputs :math:`(t_{j-1}, t_j, x)`, two ReLU layers of equal width, a linear output."""

    # The network is evaluated on every cell of every row, where float64 would double the time.
    prediction_dtype = torch.float32

    def initialize_parameters(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        layers = initialize_relu_layers(self.input_count + 2, self.hidden_units, rng)
        return layers | {"time": layers["first"][:2], "first": layers["first"][2:]}

    def count_floats_per_row(self, cell_count: int) -> int:
        return cell_count * self.hidden_units

    def _compute_first_layer(self, parameters: Parameters, x: Tensor, time: Tensor) -> Tensor:
        """Return the activations (M, B, Q, nodes). The term of `x` is computed once per row."""
        covariate_term = apply_dense_layer(parameters, "first", x.flatten(1, 2))
        time_term = torch.bmm(time.flatten(1, 2), parameters["time"])
        return (covariate_term.view(*x.shape[:3], -1) + time_term.view(*time.shape[:3], -1)).relu_()

    def compute_log_hazard(self, parameters: Parameters, x: Tensor, time: Tensor) -> Tensor:
        first_hidden = self._compute_first_layer(parameters, x, time)
        outputs = OutputPass(parameters, first_hidden.flatten(1, 2)).outputs
        return outputs.view(first_hidden.shape[:3])

    @torch.inference_mode()
    def compute_gradients(self, parameters: Parameters, *chunk: Tensor) -> list[Tensor]:
        x, time, *terms = chunk
        first_hidden = self._compute_first_layer(parameters, x, time)
        output_pass = OutputPass(parameters, first_hidden.flatten(1, 2))
        likelihood = CellLikelihood(output_pass.outputs.view(first_hidden.shape[:3]), *terms)
        gradient, later_gradients = output_pass.backpropagate(
            likelihood.compute_gradient().flatten(1)
        )
        covariate_gradient, time_gradient = (
            gradient.view(first_hidden.shape).sum_to_size(*inputs.shape[:3], self.hidden_units)
            for inputs in (x, time)
        )
        return [
            *compute_dense_gradients(x.flatten(1, 2), covariate_gradient.flatten(1, 2)),
            *later_gradients,
            torch.bmm(time.flatten(1, 2).mT, time_gradient.flatten(1, 2)),
        ]
