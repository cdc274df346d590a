"""Competing risks, interval censoring, and a covariate that drifts. Not in the paper."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats
from scipy.integrate import cumulative_trapezoid

from nncde.data.arrays import competing_risks, interval_censored, intervals
from workflow.engine.data.problem import Sample
from workflow.suite.simulations.base import Simulation, TrueCurves, TrueIncidences

_MAX_FOLLOW_UP = 10
_POINTS = np.linspace(0, 8, 81)
_SHAPES = np.array([0.8, 1.5, 2.5])[:, None, None]
_MEAN_VISIT_INTERVAL = 3  # about the median event time
_LANDMARK = 3


@dataclass(frozen=True)
class _CompetingCauses(Simulation):
    """Three Weibull causes, and censoring that depends on a covariate."""

    n: int
    task = "competing"

    def draw_subjects(self, n: int, rng: np.random.Generator) -> Sample:
        x = rng.uniform(-1, 1, (n, 6))
        x1, x2, x3, x4 = x.T[:4, :, None]
        scale = 8 * np.exp(
            [0.8 * x1 - x2**2 + 0.6, 0.7 * np.sin(3 * x2) + 0.3 * x4, 0.9 * x1 * x3 - 0.2]
        )
        latent_times = (scale * rng.exponential(size=scale.shape) ** (1 / _SHAPES))[:, :, 0]
        censoring_time = np.minimum(rng.exponential(15 * np.exp(0.7 * x[:, 3])), _MAX_FOLLOW_UP)
        cause = np.where(latent_times.min(0) <= censoring_time, latent_times.argmin(0) + 1, 0)
        # Each incidence is the integral of the survival curve over its cumulative hazard.
        cumulative = (_POINTS / scale) ** _SHAPES
        survival = np.broadcast_to(np.exp(-cumulative.sum(0)), cumulative.shape)
        truth = TrueIncidences(_POINTS, cumulative_trapezoid(survival, cumulative, initial=0))
        return Sample(
            x, competing_risks(np.minimum(latent_times.min(0), censoring_time), cause), truth=truth
        )


@dataclass(frozen=True)
class _IntervalCensoredVisits(Simulation):
    """Weibull times with crossing hazards, observed only at irregular visits."""

    n: int
    task = "interval"

    def draw_subjects(self, n: int, rng: np.random.Generator) -> Sample:
        x = rng.uniform(-1, 1, (n, 5))
        x1, x2, x3 = x.T[:3, :, None]
        distribution = stats.weibull_min(
            np.exp(0.5 + 0.5 * x1), scale=4.5 * np.exp(0.6 * x2 - 0.6 * x3**2)
        )
        time = distribution.rvs(random_state=rng)
        visits = rng.uniform(0, 2 * _MEAN_VISIT_INTERVAL, (n, 4)).cumsum(1)
        lower = np.where(visits < time, visits, 0).max(1)
        upper = np.where(visits >= time, visits, np.inf).min(1)
        truth = TrueCurves(_POINTS, distribution.sf(_POINTS))
        return Sample(x, interval_censored(lower, upper), truth=truth)


@dataclass(frozen=True)
class _DriftingMarker(Simulation):
    """A marker that rises at a subject-specific rate, measured once per unit of time."""

    n: int
    task = "forecast"

    def _draw_paths(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return the covariates (n, units, 2), and the hazard within each unit of time."""
        level, rate, fixed = rng.normal(0, 1, n), rng.uniform(0, 0.8, n), rng.uniform(-1, 1, n)
        marker = level[:, None] + rate[:, None] * np.arange(_MAX_FOLLOW_UP)
        hazard = 0.02 * np.exp(0.3 * marker.clip(0, 4) ** 2 + 0.5 * fixed[:, None])
        return np.stack(np.broadcast_arrays(marker, fixed[:, None]), axis=2), hazard

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        x, hazard = self._draw_paths(self.n, rng)
        waiting_time = rng.exponential(1 / hazard)
        has_event = waiting_time < 1
        has_earlier_event = np.c_[
            np.zeros(self.n, bool), np.logical_or.accumulate(has_event, 1)[:, :-1]
        ]
        subject, start = np.nonzero(~has_earlier_event)
        stop = start + waiting_time[subject, start].clip(max=1)
        return x[subject, start], intervals(subject, start, stop, has_event[subject, start])

    def draw_subjects(self, n: int, rng: np.random.Generator) -> Sample:
        """Draw histories up to the landmark, with true curves conditional on survival to it."""
        x, hazard = self._draw_paths(n, rng)
        subject, start = np.divmod(np.arange(n * _LANDMARK), _LANDMARK)
        points = _POINTS[_POINTS >= _LANDMARK]
        exposure = (points - np.arange(_LANDMARK, _MAX_FOLLOW_UP)[:, None]).clip(0, 1)
        truth = TrueCurves(points, np.exp(-hazard[:, _LANDMARK:] @ exposure))
        return Sample(x[subject, start], path=intervals(subject, start, start + 1), truth=truth)


SIMULATIONS: dict[str, Callable[[int], Simulation]] = {
    "causes": _CompetingCauses,
    "visits": _IntervalCensoredVisits,
    "drift": _DriftingMarker,
}
