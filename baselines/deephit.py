"""DeepHit of Lee et al. (2018), from pycox, with its curves interpolated between the cuts."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torchtuples as tt
from pycox import models

from baselines.pycox_training import DEVICE, PycoxHalves
from nncde import metrics
from nncde.distribution import Distribution

_POINTS_PER_INTERVAL = 25


class DeepHit(PycoxHalves):
    """`alpha` is the likelihood's weight in the loss; the ranking loss has weight 1 - `alpha`.

    Time is cut at `cuts` even steps, and at as many quantiles.
    """

    def __init__(
        self,
        nodes: int = 64,
        learning_rate: float = 0.01,
        batch_size: int = 256,
        dropout: float | None = 0.1,
        alpha: float = 0.2,
        cuts: int = 5,
        random_state: int = 0,
    ) -> None:
        super().__init__(nodes, learning_rate, batch_size, dropout, random_state)
        self.alpha = alpha
        self.cuts = cuts

    def fit_half(
        self, X: np.ndarray, y: np.ndarray, training_mask: np.ndarray
    ) -> tuple[Any, Any, float]:
        """Candidates differ in their loss function, so they are compared by their IBS."""
        model, training, _ = super().fit_half(X, y, training_mask)
        distribution = self.predict_half(model, training, X[~training_mask])
        return model, training, metrics.ibs(distribution, y[~training_mask])

    def compute_cut_times(self, time: np.ndarray, event: np.ndarray) -> np.ndarray:
        # Even cuts alone cannot rank early deaths; quantiles alone leave late intervals so wide
        # that rounding the censored times biases the curves.
        levels = np.linspace(0, 1, self.cuts)
        return np.unique(np.r_[levels * time.max(), np.quantile(time[event], levels)])

    def build(self, input_count: int, y: np.ndarray) -> tuple[Any, Any]:
        cuts = models.DeepHitSingle.label_transform(self.compute_cut_times(y["time"], y["event"]))
        net = tt.practical.MLPVanilla(
            input_count, [self.nodes] * 2, cuts.out_features, False, self.dropout
        )
        model = models.DeepHitSingle(net, device=DEVICE, alpha=self.alpha, duration_index=cuts.cuts)
        return model, lambda time, event: cuts.transform(time, event.astype("float32"))

    def create_batches(self, model: Any, data: Any) -> Any:
        return model.make_dataloader(data, self.batch_size, True)

    def create_validator(self, model: Any, data: Any) -> Callable[[], float]:
        # Shuffled once, since the ranking loss compares only rows within a batch.
        validation_batches = list(self.create_batches(model, data))
        return lambda: model.score_in_batches_dataloader(validation_batches)["loss"]

    def predict_half(self, model: Any, training: Any, X: np.ndarray) -> Distribution:
        table = model.interpolate(_POINTS_PER_INTERVAL).predict_surv_df(X.astype("float32"))
        return Distribution.from_survival(table.index, table.to_numpy().T, self.horizon_)
