"""Section 3.1: censored times with two covariates that change over time."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nncde.data.arrays import intervals
from workflow.engine.data.problem import Sample
from workflow.suite.simulations.base import Simulation, TrueCurves
from workflow.suite.simulations.section_3_2 import draw_truncated_poisson

TAU = 100.0
_STEP_COUNT = 10_000
FINE_GRID = np.linspace(0, TAU, _STEP_COUNT + 1)
# Most subjects exit early, so a path is extended only if its subject is still at risk.
_TRIAL_STEP_COUNTS = 2_800, 5_600, _STEP_COUNT
# Test paths use steps of 0.1, which gives the same curves at a tenth of the cost.
_PATH_EDGES = FINE_GRID[::10]
_POINTS = np.linspace(0, TAU, 201)


@dataclass(frozen=True)
class Subjects:
    """The random numbers that determine each subject's covariate paths."""

    alpha: np.ndarray
    switch_time: np.ndarray
    fixed: np.ndarray

    @classmethod
    def draw(cls, n: int, rng: np.random.Generator) -> Self:
        fixed = np.c_[rng.random(n) < 0.6, draw_truncated_poisson(n, rng), rng.beta(2, 5, n)]
        return cls(rng.random((n, 5)), rng.uniform(0, TAU, n), fixed)

    def compute_covariates(self, i: int, times: np.ndarray, basis: np.ndarray) -> np.ndarray:
        # Column-major order vectorises the operations on each covariate.
        x = np.empty((len(times), 5), np.float32, order="F")
        x[:, 0], x[:, 1] = basis @ self.alpha[i], times > self.switch_time[i]
        x[:, 2:] = self.fixed[i].astype(x.dtype)
        return x


def _compute_fourier_basis(times: np.ndarray) -> np.ndarray:
    angle = 2 * np.pi * times / TAU
    return np.c_[
        np.ones(len(times)), np.sin(angle), np.cos(angle), np.sin(2 * angle), np.cos(2 * angle)
    ]


_FINE_BASIS = _compute_fourier_basis(FINE_GRID[1:])
# The hazard of Beta(8, 1) at t / tau, without a factor 1 / tau, as printed. It is infinite at tau.
_SCALED_TIME = np.minimum(FINE_GRID[1:] / TAU, 1 - 1e-12)
_BASELINE_HAZARD = 8 * _SCALED_TIME**7 / (1 - _SCALED_TIME**8)


@dataclass(frozen=True)
class Section31(Simulation):
    """Setup 1 is a Cox model; Setup 2 has a square and an interaction."""

    n: int
    setup: int
    task = "time_varying"
    test_size = 100

    def _compute_fine_path(
        self, subjects: Subjects, i: int, step_count: int = _STEP_COUNT
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return subject `i`'s covariates and cumulative hazard on the first `step_count` steps."""
        x = subjects.compute_covariates(i, FINE_GRID[1 : step_count + 1], _FINE_BASIS[:step_count])
        x1, x2, x3, x4, x5 = x.T
        risk = x1 + x2 + x3 + x4 + x5 if self.setup == 1 else x1**2 + x2 + x3 * x4 + x5
        return x, np.cumsum(_BASELINE_HAZARD[:step_count] * np.exp(2 * risk)) * FINE_GRID[1]

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        subjects = Subjects.draw(self.n, rng)
        threshold, censoring = rng.exponential(1, self.n), rng.exponential(100, self.n)
        paths, observed_times, events = [], np.empty(self.n), np.empty(self.n, bool)
        for i in range(self.n):
            for step_count in _TRIAL_STEP_COUNTS:
                x, cumulative = self._compute_fine_path(subjects, i, step_count)
                if cumulative[-1] > threshold[i] or censoring[i] < FINE_GRID[step_count]:
                    break
            failure = FINE_GRID[max(int(np.searchsorted(cumulative, threshold[i], "right")), 1)]
            observed_times[i], events[i] = min(failure, censoring[i]), failure <= censoring[i]
            # The copy frees the steps after the exit, whose memory the next subject reuses.
            paths.append(x[: np.searchsorted(FINE_GRID, observed_times[i])].copy(order="F"))
        row_counts = np.array([len(path) for path in paths])
        subject = np.repeat(np.arange(self.n, dtype=np.int32), row_counts)
        last_indices = np.cumsum(row_counts) - 1
        start = np.concatenate([FINE_GRID[:count] for count in row_counts])
        stop = np.concatenate([FINE_GRID[1 : count + 1] for count in row_counts])
        event = np.zeros(len(subject), bool)
        stop[last_indices], event[last_indices] = observed_times, events
        return np.concatenate(paths), intervals(subject, start, stop, event)

    def _compute_true_survival(self, subjects: Subjects) -> np.ndarray:
        cumulative = (
            self._compute_fine_path(subjects, i)[1] for i in range(len(subjects.switch_time))
        )
        return np.exp([-np.interp(_POINTS, FINE_GRID, np.r_[0, hazard]) for hazard in cumulative])

    def draw_subjects(self, n: int, rng: np.random.Generator) -> Sample:
        subjects, midpoints = Subjects.draw(n, rng), (_PATH_EDGES[1:] + _PATH_EDGES[:-1]) / 2
        basis = _compute_fourier_basis(midpoints)
        x = np.concatenate([subjects.compute_covariates(i, midpoints, basis) for i in range(n)])
        path = intervals(
            np.repeat(np.arange(n), len(midpoints)),
            np.tile(_PATH_EDGES[:-1], n),
            np.tile(_PATH_EDGES[1:], n),
        )
        return Sample(
            x, path=path, truth=TrueCurves(_POINTS, self._compute_true_survival(subjects))
        )
