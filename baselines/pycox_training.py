"""The base of the pycox models: the paper's halves, early stopping, and averaging of two fits."""

import copy
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator
from torch import Tensor
from torch.optim.adam import adam

from nncde.distribution import Distribution
from nncde.learners.neural.stopping import EarlyStopping
from nncde.splits import halves

MAX_EPOCHS = 1000
MAX_STALLED_EPOCHS = 10
# By default torchtuples selects any visible GPU, but jobs are timed on one CPU thread.
DEVICE = "cpu"


class _Adam:
    """torch's Adam with its defaults. `torch.optim.Adam` would also import the compiler (2 s)."""

    def __init__(self, parameters: list[Tensor], learning_rate: float) -> None:
        self.parameters, self.learning_rate = parameters, learning_rate
        self.first_moments = [torch.zeros_like(parameter) for parameter in parameters]
        self.second_moments = [torch.zeros_like(parameter) for parameter in parameters]
        self.step_counts = [torch.zeros(()) for _ in parameters]

    def step(self, loss: Tensor) -> None:
        gradients = list(torch.autograd.grad(loss, self.parameters))
        with torch.no_grad():
            adam(
                self.parameters,
                gradients,
                self.first_moments,
                self.second_moments,
                max_exp_avg_sqs=[],
                state_steps=self.step_counts,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.learning_rate,
                weight_decay=0,
                eps=1e-8,
                maximize=False,
            )


class PycoxHalves(BaseEstimator):
    """Two ReLU layers of equal width, as in the paper's network."""

    def __init__(
        self,
        nodes: int = 64,
        learning_rate: float = 0.01,
        batch_size: int = 256,
        dropout: float | None = None,
        random_state: int = 0,
    ) -> None:
        self.nodes = nodes
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.dropout = dropout
        self.random_state = random_state

    def build(self, input_count: int, y: np.ndarray) -> tuple[Any, Any]:
        """Return the pycox model, and the function from (durations, events) to its targets."""
        raise NotImplementedError

    def create_batches(self, model: Any, data: Any) -> Any:
        """Return the iterable of one epoch's training batches."""
        raise NotImplementedError

    def create_validator(self, model: Any, data: Any) -> Callable[[], float]:
        """Return a function that computes the validation loss, without sampling noise."""
        raise NotImplementedError

    def compute_batch_loss(self, model: Any, batch: Any) -> Tensor:
        """Return pycox's loss on one of `create_batches`."""
        return model.compute_metrics(batch, {"loss": model.loss})["loss"]

    def predict_half(self, model: Any, training: Any, X: np.ndarray) -> Distribution:
        """Predict with the `model` that was fitted to the inputs and targets `training`."""
        raise NotImplementedError

    def _train(self, model: Any, training: Any, validation: Any) -> float:
        """Leave `model` at its best epoch, and return that validation loss.

        The steps are those of `model.fit`, whose callbacks and checkpoint files cost more.
        """
        optimizer = _Adam(list(model.net.parameters()), self.learning_rate)
        compute_validation_loss = self.create_validator(model, validation)
        batches = self.create_batches(model, training)
        stopping = EarlyStopping(MAX_STALLED_EPOCHS, MAX_EPOCHS)
        best_state = copy.deepcopy(model.net.state_dict())
        while not stopping.is_finished:
            model.net.train()
            for batch in batches:
                optimizer.step(self.compute_batch_loss(model, batch))
            model.net.eval()
            if stopping.record_loss(compute_validation_loss()):
                best_state = copy.deepcopy(model.net.state_dict())
        model.net.load_state_dict(best_state)
        return stopping.best_loss

    def fit_half(
        self, X: np.ndarray, y: np.ndarray, training_mask: np.ndarray
    ) -> tuple[Any, Any, float]:
        """Train on the rows in `training_mask`, and early-stop on the others."""
        model, encode_targets = self.build(X.shape[1], y[training_mask])
        data = []
        for rows in np.flatnonzero(training_mask), np.flatnonzero(~training_mask):
            rows = rows[np.argsort(y["time"][rows])]
            data.append(
                (X[rows].astype("float32"), encode_targets(y["time"][rows], y["event"][rows]))
            )
        return model, data[0], self._train(model, *data)

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        if not np.isfinite(X).all():
            raise ValueError("X must be finite, but contains NaN or infinity.")
        self.horizon_, self.fits_ = float(y["time"].max()), []
        for index, training_mask in enumerate(halves(y["event"], self.random_state)):
            np.random.seed((self.random_state + index) % 2**32)  # batches and controls
            torch.manual_seed(self.random_state + index)
            self.fits_.append(self.fit_half(X, y, training_mask))
        self.validation_loss_ = float(np.mean([loss for _, _, loss in self.fits_]))
        return self

    def predict_distribution(self, X: np.ndarray) -> Distribution:
        return Distribution.average(
            [self.predict_half(model, training, X) for model, training, _ in self.fits_]
        )
