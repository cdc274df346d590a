"""The interfaces of a simulation and of its true distributions."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workflow.engine.data.problem import Sample

MAX_ABS_QUANTILE = 1e4
_BISECTION_COUNT = 45


def invert_cdf(
    compute_cdf: Callable[[np.ndarray], np.ndarray],
    levels: np.ndarray,
    row_count: int,
    lower_bound: float = -MAX_ABS_QUANTILE,
) -> np.ndarray:
    """Find each row's quantiles by bisection, at `levels` of shape (1 or rows, K)."""
    high = np.full((row_count, levels.shape[1]), MAX_ABS_QUANTILE)
    low = np.full_like(high, lower_bound)
    for _ in range(_BISECTION_COUNT):
        middle = (low + high) / 2
        is_below = compute_cdf(middle) < levels
        low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
    return high


class Simulation(ABC):
    """Draws training data, and test subjects with their true distributions."""

    n: int
    task: str
    test_size = 500

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Draw X and y for training."""
        sample = self.draw_subjects(self.n, rng)
        return sample.X, sample.y

    @abstractmethod
    def draw_subjects(self, n: int, rng: np.random.Generator) -> Sample:
        """Draw `n` subjects with their true distributions."""


class TrueCurves(NamedTuple):
    """Each subject's survival curve, or a response's CDF, evaluated at `points`."""

    points: np.ndarray
    values: np.ndarray


class TrueIncidences(NamedTuple):
    """The incidences (causes, subjects, points) of causes numbered from 1."""

    points: np.ndarray
    values: np.ndarray


class Truth(ABC):
    """The true conditional distribution of each row."""

    @abstractmethod
    def select_rows(self, rows: slice) -> Truth: ...

    @abstractmethod
    def compute_cdf(self, y: np.ndarray) -> np.ndarray:
        """Evaluate the CDF at `y`, of shape (rows, points)."""

    @abstractmethod
    def compute_mean(self) -> np.ndarray:
        """Return E[y | x] for each row."""

    @abstractmethod
    def sample(self, rng: np.random.Generator) -> np.ndarray:
        """Draw one response for each row."""

    def compute_quantiles(self, levels: list[float]) -> np.ndarray:
        return invert_cdf(self.compute_cdf, np.array([levels]), len(self.compute_mean()))


@dataclass(frozen=True)
class Uncensored(Simulation):
    """A simulation of a real response."""

    n: int
    build_truth: Callable[[np.ndarray], Truth]
    task = "regression"

    @abstractmethod
    def draw_covariates(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Draw n rows of X."""

    def draw_subjects(self, n: int, rng: np.random.Generator) -> Sample:
        x = self.draw_covariates(n, rng)
        truth = self.build_truth(x)
        return Sample(x, truth.sample(rng), truth=truth)
