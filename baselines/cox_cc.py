"""Cox-MLP(CC) of Kvamme et al. (2019), from pycox."""

from typing import Any

import numpy as np
import torchtuples as tt
from pycox import models

from baselines.case_control import CaseControl
from baselines.pycox_training import DEVICE
from nncde.distribution import Distribution


class CoxCC(CaseControl):
    with_time = False

    def build(self, input_count: int, y: np.ndarray) -> tuple[Any, Any]:
        net = tt.practical.MLPVanilla(
            input_count, [self.nodes] * 2, 1, False, self.dropout, output_bias=False
        )
        return models.CoxCC(net, device=DEVICE), lambda time, event: (time, event.astype("float32"))

    def predict_half(self, model: Any, training: Any, X: np.ndarray) -> Distribution:
        hazards = model.compute_baseline_hazards(*training)
        hazards = hazards[hazards > 0]
        log_risk = model.predict(X.astype("float32"))[:, 0].astype(float)
        return Distribution.from_proportional_hazards(
            hazards.index, hazards.cumsum(), np.exp(log_risk), self.horizon_
        )
