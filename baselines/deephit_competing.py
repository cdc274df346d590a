"""DeepHit for competing risks, from pycox: one softmax over the causes and the cuts."""

from typing import Any, Self

import numpy as np
import pandas as pd
import torch
import torchtuples as tt
from pycox import models
from pycox.preprocessing.label_transforms import LabTransDiscreteTime
from scipy.interpolate import make_interp_spline

from baselines.causes import encode_causes, select_curve_times
from baselines.deephit import DeepHit
from baselines.pycox_training import DEVICE, PycoxHalves
from nncde import metrics
from nncde.data.arrays import competing_risks
from nncde.distribution import Distribution


class DeepHitCompeting(DeepHit):
    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.causes_, cause_codes = encode_causes(y)
        self.times_ = select_curve_times(y)
        encoded_outcome = pd.DataFrame({"event": cause_codes, "time": y["time"]}).to_records(
            index=False
        )
        return super().fit(X, encoded_outcome)

    def fit_half(
        self, X: np.ndarray, y: np.ndarray, training_mask: np.ndarray
    ) -> tuple[Any, Any, float]:
        model, training, _ = PycoxHalves.fit_half(self, X, y, training_mask)
        distribution = self._build_distribution(
            self._predict_incidences(model, X[~training_mask]), range(1, len(self.causes_) + 1)
        )
        validation_outcome = competing_risks(
            y["time"][~training_mask],
            y["event"][~training_mask],
            [] if y["event"][~training_mask].all() else 0,
        )
        return model, training, metrics.incidence_ibs(distribution, validation_outcome)

    def build(self, input_count: int, y: np.ndarray) -> tuple[Any, Any]:
        cuts = LabTransDiscreteTime(self.compute_cut_times(y["time"], y["event"] > 0))
        shape = len(self.causes_), cuts.out_features
        body = tt.practical.MLPVanilla(
            input_count, [self.nodes] * 2, int(np.prod(shape)), False, self.dropout
        )
        net = torch.nn.Sequential(body, torch.nn.Unflatten(1, shape))
        model = models.DeepHit(net, device=DEVICE, alpha=self.alpha, duration_index=cuts.cuts)

        def encode_targets(
            time: np.ndarray, cause_codes: np.ndarray
        ) -> tuple[np.ndarray, np.ndarray]:
            index, is_event = cuts.transform(time, (cause_codes > 0).astype("float32"))
            return index, np.where(is_event, cause_codes, 0).astype("int64")

        return model, encode_targets

    def _predict_incidences(self, model: Any, X: np.ndarray) -> np.ndarray:
        """Return incidences of shape (causes, rows, times), interpolated between the cuts."""
        cut_incidences = model.predict_cif(X.astype("float32")).transpose(0, 2, 1).astype(float)
        cuts = model.duration_index
        return make_interp_spline(cuts, cut_incidences, k=1, axis=2)(self.times_.clip(max=cuts[-1]))

    def _build_distribution(self, incidences: np.ndarray, causes: Any) -> Distribution:
        curves = dict(zip(causes, incidences, strict=True))
        return Distribution.from_incidence(self.times_, curves, self.horizon_)

    def predict_distribution(self, X: np.ndarray) -> Distribution:
        half_incidences = [self._predict_incidences(model, X) for model, _, _ in self.fits_]
        return self._build_distribution(np.mean(half_incidences, axis=0), self.causes_)
