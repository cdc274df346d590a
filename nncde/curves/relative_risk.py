"""The curves of a Cox model whose relative risk is a network of the covariates and the time."""

from dataclasses import dataclass

import numpy as np

from nncde.curves.base import Curves
from nncde.curves.piecewise import StepCurves
from nncde.curves.sources import CurveSource
from nncde.persistence.schema import stored


@stored("risk_network")
@dataclass(frozen=True)
class RiskNetwork:
    """Two ReLU layers and a linear output, at a fixed sequence of times."""

    time_terms: np.ndarray  # (times, units): the first layer's bias and time input
    first_weights: np.ndarray  # (covariates, units)
    second_weights: np.ndarray  # (units, units)
    second_bias: np.ndarray
    output_weights: np.ndarray

    def compute_risks(self, row: np.ndarray, time_count: int | None = None) -> np.ndarray:
        """Return the relative risks of one `row` of covariates at the first `time_count` times."""
        first_layer = self.time_terms[:time_count] + row @ self.first_weights
        second_layer = np.maximum(first_layer, 0, out=first_layer) @ self.second_weights
        second_layer += self.second_bias
        log_risks = np.maximum(second_layer, 0, out=second_layer) @ self.output_weights
        return np.exp(log_risks, dtype=float)


@stored("relative_risk_curves")
@dataclass(frozen=True)
class RelativeRiskCurves(CurveSource):
    """Storing the network takes a small fraction of the space of its table of curves."""

    times: np.ndarray
    baseline_hazards: np.ndarray  # the increments at `times`
    network: RiskNetwork
    x: np.ndarray

    @property
    def floats_per_row(self) -> int:
        return len(self.times) + 1

    def compute_curves(self, rows: np.ndarray) -> Curves:
        hazards = np.zeros((len(rows), self.floats_per_row))
        for index, row in enumerate(self.x[rows]):
            hazards[index, 1:] = self.baseline_hazards * self.network.compute_risks(row)
        return StepCurves(self.times[None], hazards.cumsum(1))
