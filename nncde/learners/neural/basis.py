"""The default hazard network: one forward pass gives the log-hazard at all times."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from nncde.hazard.likelihood import CellLikelihood
from nncde.learners.folds import TIME_BASIS_COUNT
from nncde.learners.neural.network import GridNetwork, Parameters
from nncde.learners.neural.trunk import TRUNK_FIELD_BY_ENTRY, Trunk, TrunkPass
from nncde.persistence.schema import stored

# Adam's step size is about equal for all weights. This multiplier lets the shared baseline change
# by the tens of units that strong effects require.
_BASELINE_LR_MULTIPLIER = 10.0


def _has_shared_cells(x: Tensor, time: Tensor) -> bool:
    """Return whether each sample has one row of `x`, and all samples have the same cells."""
    return time.shape[1] == 1 and x.shape[2] == 1


@stored(
    "basis_network",
    inputs="input_count",
    nodes="hidden_units",
    **TRUNK_FIELD_BY_ENTRY,
    causes="cause_count",
)
@dataclass(frozen=True)
class BasisNetwork(Trunk, GridNetwork):
    r""":math:`h(t, x) = h_0(t) + \sum_k f_k(x) b_k(t)`, for each cause.

    The first basis function is constant, and alone would give proportional hazards. The causes
    share the hidden layers, so a rare cause borrows strength from the others.
    """

    cause_count: int = 1

    def initialize_parameters(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        return super().initialize_parameters(rng) | {
            "baseline": np.zeros((self.cause_count, TIME_BASIS_COUNT))
        }

    def count_floats_per_row(self, cell_count: int) -> int:
        return max(cell_count * self.cause_count, 2 * self.hidden_units, self.input_count)

    def compute_log_hazard(self, parameters: Parameters, x: Tensor, time: Tensor) -> Tensor:
        coefficients = self.compute_outputs(parameters, x.flatten(1, 2))
        return self._combine_basis(parameters, coefficients, x, time)

    def _combine_basis(
        self, parameters: Parameters, coefficients: Tensor, x: Tensor, time: Tensor
    ) -> Tensor:
        """Map the trunk's outputs for `x` to the log-hazard (M, B, causes * Q)."""
        coefficients = coefficients.reshape(*x.shape[:3], self.cause_count, -1)
        # The shared baseline is one more set of coefficients, on all the basis functions.
        baseline = torch.bmm(
            parameters["baseline"] * _BASELINE_LR_MULTIPLIER, time.flatten(1, 2).mT
        )
        baseline = baseline.unflatten(2, time.shape[1:3]).transpose(1, 2)
        basis = time[..., : coefficients.shape[4]]
        if _has_shared_cells(x, time):
            covariate_term = torch.bmm(coefficients.flatten(1, 3), basis.squeeze(1).mT)
            return covariate_term.view(*x.shape[:2], -1).add_(baseline.flatten(2))
        covariate_term = (coefficients * basis.unsqueeze(3)).sum(4).transpose(2, 3)
        return (covariate_term + baseline).flatten(2)

    def compute_gradients(self, parameters: Parameters, *chunk: Tensor) -> list[Tensor]:
        x, time, *terms = chunk
        if not _has_shared_cells(x, time):
            return super().compute_gradients(parameters, *chunk)
        return self._backpropagate_shared_cells(parameters, x, time, terms)

    @torch.inference_mode()
    def _backpropagate_shared_cells(
        self, parameters: Parameters, x: Tensor, time: Tensor, terms: list[Tensor]
    ) -> list[Tensor]:
        trunk_pass = TrunkPass(parameters, x.squeeze(2))
        log_hazard = self._combine_basis(parameters, trunk_pass.compute_outputs().mT, x, time)
        gradient = CellLikelihood(log_hazard, *terms).compute_gradient()
        gradient, basis = gradient.unflatten(2, (self.cause_count, -1)), time.squeeze(1)
        baseline_gradient = torch.bmm(gradient.sum(1), basis).mul_(_BASELINE_LR_MULTIPLIER)
        covariate_basis = basis[:, None, :, : self.output_count // self.cause_count]
        output_gradient = (covariate_basis.mT @ gradient.permute(0, 2, 3, 1)).flatten(1, 2)
        return [*trunk_pass.backpropagate(output_gradient), baseline_gradient]
