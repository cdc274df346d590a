"""Cox-Time of Kvamme et al. (2019), from pycox."""

from typing import Any

import numpy as np
import torch
from pycox import models
from pycox.models.cox_time import MLPVanillaCoxTime

from baselines.case_control import CaseControl
from baselines.pycox_training import DEVICE
from nncde.curves.relative_risk import RelativeRiskCurves, RiskNetwork
from nncde.data.outcome import Domain
from nncde.distribution import Distribution


class CoxTime(CaseControl):
    with_time = True

    def __init__(
        self,
        nodes: int = 64,
        learning_rate: float = 0.01,
        batch_size: int = 256,
        dropout: float | None = None,
        log_time: bool = False,
        random_state: int = 0,
    ) -> None:
        super().__init__(nodes, learning_rate, batch_size, dropout, random_state)
        self.log_time = log_time

    def build(self, input_count: int, y: np.ndarray) -> tuple[Any, Any]:
        scaler = models.CoxTime.label_transform(log_duration=self.log_time)
        scaler.fit(y["time"], y["event"])
        net = MLPVanillaCoxTime(input_count, [self.nodes] * 2, False, self.dropout)
        return models.CoxTime(net, device=DEVICE, labtrans=scaler), scaler.transform

    def predict_half(self, model: Any, training: Any, X: np.ndarray) -> Distribution:
        """Compute the curves of pycox's `predict_surv_df`, which builds a data loader per time."""
        training_x, (durations, events) = training
        times, event_counts = np.unique(durations[events != 0], return_counts=True)
        network, risk_sums = _export_network(model.net, times), np.zeros(len(times))
        for row, count in zip(training_x, times.searchsorted(durations, "right"), strict=True):
            risk_sums[:count] += network.compute_risks(row, count)
        original_times = model.labtrans.map_scaled_to_orig(times).astype(float)
        hazards = event_counts / risk_sums
        curves = RelativeRiskCurves(original_times, hazards, network, X.astype("float32"))
        return Distribution(curves, np.arange(len(X)), Domain(self.horizon_))


def _export_network(net: torch.nn.Module, times: np.ndarray) -> RiskNetwork:
    """Copy the weights of pycox's network, whose last input is the scaled time."""
    first, first_bias, second, second_bias, output = (
        parameter.detach().numpy().T.copy() for parameter in net.parameters()
    )
    time_terms = np.outer(times, first[-1]) + first_bias
    return RiskNetwork(time_terms, first[:-1], second, second_bias, output[:, 0])
