"""Batches and validation for pycox's two case-control models.

The sampling is that of pycox's own loader, done once per epoch instead of once per case.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from baselines.pycox_training import PycoxHalves

VALIDATION_CONTROL_COUNT = 10


class CaseControlBatches:
    """The events of rows sorted by time, each with controls drawn from its risk set."""

    def __init__(self, data: Any, batch_size: int, with_time: bool) -> None:
        x, (time, event) = data
        self.x, self.time = x, time.astype("float32")[:, None]
        self.cases = np.flatnonzero(event)
        self.first_at_risk = np.searchsorted(time, time)
        self.batch_size, self.with_time = batch_size, with_time

    def draw_controls(self, cases: np.ndarray) -> np.ndarray:
        return np.random.randint(self.first_at_risk[cases], len(self.x))

    def build_inputs(self, rows: np.ndarray, cases: np.ndarray) -> tuple[Tensor, ...]:
        """Return the network's arguments for `rows`, at the times of `cases`."""
        x = torch.from_numpy(self.x[rows])
        return (x, torch.from_numpy(self.time[cases])) if self.with_time else (x,)

    def __iter__(self) -> Iterator[tuple[Tensor, ...]]:
        """Yield the inputs of each batch's cases, followed by those of their controls."""
        order = np.random.permutation(self.cases)
        pairs = np.array([order, self.draw_controls(order)])
        for start in range(0, len(order), self.batch_size):
            rows = pairs[:, start : start + self.batch_size]
            yield self.build_inputs(rows.ravel(), np.tile(rows[0], 2))


class CaseControl(PycoxHalves):
    with_time: bool

    def create_batches(self, model: Any, data: Any) -> CaseControlBatches:
        return CaseControlBatches(data, self.batch_size, self.with_time)

    def compute_batch_loss(self, model: Any, batch: tuple[Tensor, ...]) -> Tensor:
        return model.loss(*model.net(*batch).chunk(2))

    def create_validator(self, model: Any, data: Any) -> Callable[[], float]:
        """Draw the controls once, because resampling noise can select the wrong candidate."""
        validation = self.create_batches(model, data)
        rows = [
            validation.cases,
            *(validation.draw_controls(validation.cases) for _ in range(VALIDATION_CONTROL_COUNT)),
        ]
        inputs = [validation.build_inputs(indices, validation.cases) for indices in rows]

        @torch.no_grad()
        def compute_loss() -> float:
            if self.with_time:
                risks = [model.net(*batch) for batch in inputs]
            else:
                risks = list(model.net(torch.from_numpy(validation.x))[np.array(rows)])
            return float(model.loss(risks[0], risks[1:]))

        return compute_loss
