"""Simulations that violate a location-scale shape or proportional hazards. Not in the paper."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import stats

from nncde.data.arrays import survival_outcome
from workflow.engine.data.problem import Sample
from workflow.suite.simulations.base import Simulation, TrueCurves, Truth, Uncensored

Components = list[tuple[Any, Any]]  # weight, SciPy distribution with column parameters


@dataclass(frozen=True)
class TwoComponentMixture(Truth):
    """A mixture of at most two components, which depend on the first three covariates."""

    build_components: Callable[[np.ndarray, np.ndarray, np.ndarray], Components]
    x: np.ndarray

    @cached_property
    def components(self) -> Components:
        return self.build_components(*self.x.T[:3, :, None])

    def select_rows(self, rows: slice) -> Truth:
        return TwoComponentMixture(self.build_components, self.x[rows])

    def compute_cdf(self, y: np.ndarray) -> np.ndarray:
        return np.sum(
            [probability * component.cdf(y) for probability, component in self.components], axis=0
        )

    def compute_mean(self) -> np.ndarray:
        return np.sum(
            [probability * component.mean() for probability, component in self.components], axis=0
        )[:, 0]

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        draws = [component.rvs(random_state=rng) for _, component in self.components]
        return np.where(rng.random(draws[0].shape) < self.components[0][0], draws[0], draws[-1])[
            :, 0
        ]


def _build_two_modes(x1: np.ndarray, x2: np.ndarray, x3: np.ndarray) -> Components:
    probability = 0.5 + 0.35 * x3
    upper, lower = stats.norm(2 + np.sin(2 * x1) + x2, 0.3), stats.norm(-1.5 + x1 * x2 - x1, 0.4)
    return [(probability, upper), (1 - probability, lower)]


def _build_changing_skew(x1: np.ndarray, x2: np.ndarray, x3: np.ndarray) -> Components:
    return [(1, stats.pearson3(1.8 * x1, loc=2 * x2 + x3**2, scale=1))]


def _build_heavy_tails(x1: np.ndarray, x2: np.ndarray, x3: np.ndarray) -> Components:
    return [(1, stats.t(2.5, loc=2 * np.sin(2 * x1) + x2 * x3, scale=0.5 + 0.25 * x2))]


def _build_irrelevant(x1: np.ndarray, x2: np.ndarray, x3: np.ndarray) -> Components:
    return [(1, stats.norm(2 * x1**2 + np.sin(3 * x2) + x1 * x3, 0.5 + 0.25 * x3))]


@dataclass(frozen=True)
class UniformCovariates(Uncensored):
    """Covariates uniform on [-1, 1], of which the first three affect the response."""

    column_count: int = 5

    def draw_covariates(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return rng.uniform(-1, 1, (n, self.column_count))


@dataclass(frozen=True)
class _Weibull(Simulation):
    """Weibull times whose shape depends on x1, so that hazards cross. Follow-up ends at 10."""

    n: int
    rounded: bool  # up to an integer, which leaves ten distinct times
    task = "survival"

    @property
    def _points(self) -> np.ndarray:
        return np.arange(0, 9.01, 1 if self.rounded else 0.1)

    def draw_subjects(self, n: int, rng: np.random.Generator) -> Sample:
        x = rng.uniform(-1, 1, (n, 5))
        x1, x2, x3 = x.T[:3, :, None]
        shape = np.exp(0.3 + (0.3 if self.rounded else 0.9) * x1)
        distribution = stats.weibull_min(shape, scale=4 * np.exp(0.6 * x2 - 0.6 * x3**2))
        time, censoring_time = (
            distribution.rvs(random_state=rng)[:, 0],
            np.minimum(rng.exponential(15, n), 10),
        )
        if self.rounded:
            time, censoring_time = np.ceil(time), np.ceil(censoring_time)
        y = survival_outcome(np.minimum(time, censoring_time), time <= censoring_time)
        return Sample(x, y, truth=TrueCurves(self._points, distribution.sf(self._points)))


SIMULATIONS: dict[str, Callable[[int], Simulation]] = {
    "two_modes": partial(
        UniformCovariates, build_truth=partial(TwoComponentMixture, _build_two_modes)
    ),
    "changing_skew": partial(
        UniformCovariates, build_truth=partial(TwoComponentMixture, _build_changing_skew)
    ),
    "heavy_tails": partial(
        UniformCovariates, build_truth=partial(TwoComponentMixture, _build_heavy_tails)
    ),
    "irrelevant": partial(
        UniformCovariates,
        build_truth=partial(TwoComponentMixture, _build_irrelevant),
        column_count=53,
    ),
    "crossing_hazards": partial(_Weibull, rounded=False),
    "heavy_ties": partial(_Weibull, rounded=True),
}
