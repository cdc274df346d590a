"""The interface that fitting and scoring need of a real or simulated data set."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from nncde.distribution import Distribution


@dataclass(frozen=True)
class Sample:
    X: Any
    y: Any = None  # None for subjects that are only compared with `truth`
    groups: np.ndarray | None = None
    path: np.ndarray | None = None  # the intervals along which to predict
    truth: Any = None  # the true distributions, in a simulation

    def select_rows(self, mask: np.ndarray) -> Sample:
        """Return the rows of a training sample where the boolean `mask` is true."""
        groups = None if self.groups is None else self.groups[mask]
        return Sample(self.X[mask], self.y[mask], groups)


class Problem(ABC):
    @abstractmethod
    def get_training_sample(self, split: int) -> Sample: ...

    @abstractmethod
    def get_test_sample(self, split: int) -> Sample: ...

    def get_panel_sample(self) -> Sample | None:
        """Return the fixed subjects whose curves a figure shows, if there is such a figure."""
        return None


class SimulatedProblem(Problem):
    """A problem whose samples have `truth`. Its constructor takes the name of a scenario."""

    @property
    @abstractmethod
    def task(self) -> str: ...

    @abstractmethod
    def compute_truth_metric(self, name: str, distribution: Distribution, sample: Sample) -> float:
        """Compute one of `workflow.engine.scoring.metrics.TRUTH_METRICS`."""

    @abstractmethod
    def compute_panel_curves(self, distribution: Distribution) -> np.ndarray:
        """Evaluate the predictions for the panel sample, as an array (subjects, points)."""
