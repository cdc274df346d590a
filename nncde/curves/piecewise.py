"""Curves that are tabulated at knots: piecewise-exponential and step functions."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import exprel

from nncde.curves.base import Curves
from nncde.persistence.schema import stored

_INVERSION_RTOL = 1e-12  # a step within this relative tolerance of the target attains it


def _search_rows(edges: np.ndarray, values: np.ndarray, side: Any) -> np.ndarray:
    """Apply `np.searchsorted` row by row, broadcasting an argument that has one row."""
    if len(edges) == 1:
        return np.searchsorted(edges[0], values, side)
    values = np.broadcast_to(values, (len(edges), values.shape[1]))
    pairs = zip(edges, values, strict=True)
    return np.array([row_edges.searchsorted(row_values, side) for row_edges, row_values in pairs])


def _gather_columns(table: np.ndarray, index: np.ndarray) -> np.ndarray:
    """Return ``table[i, index[i, j]]``, broadcasting an argument that has one row."""
    if len(index) == 1:
        return table.take(index[0], axis=1)
    return table[0][index] if len(table) == 1 else np.take_along_axis(table, index, axis=1)


def _take_knots(knots: np.ndarray, rows: Any) -> np.ndarray:
    return knots if len(knots) == 1 else knots[rows]


@dataclass(frozen=True)
class PiecewiseExponential(Curves):
    """A constant hazard rate between consecutive knots. The last rate extends to infinity."""

    knots: np.ndarray  # (1 or n, L)
    rates: np.ndarray  # (n, L)

    @cached_property
    def _knot_cumulative_hazard(self) -> np.ndarray:
        cumulative_hazard = np.zeros_like(self.rates)
        np.cumsum(self.rates[:, :-1] * np.diff(self.knots), axis=1, out=cumulative_hazard[:, 1:])
        return cumulative_hazard

    def take_rows(self, rows: Any) -> Self:
        subset = replace(self, knots=_take_knots(self.knots, rows), rates=self.rates[rows])
        subset.__dict__["_knot_cumulative_hazard"] = self._knot_cumulative_hazard[rows]
        return subset

    def compute_cumulative_hazard(self, times: np.ndarray) -> np.ndarray:
        segment = _search_rows(self.knots[:, 1:], times, "left")
        cumulative_hazard = _gather_columns(self.rates, segment)
        cumulative_hazard *= np.maximum(times - _gather_columns(self.knots, segment), 0)
        cumulative_hazard += _gather_columns(self._knot_cumulative_hazard, segment)
        return cumulative_hazard

    def compute_hazard(self, times: np.ndarray) -> np.ndarray:
        segment = _search_rows(self.knots[:, 1:], times, "left")
        return np.where(times >= self.knots[:, :1], _gather_columns(self.rates, segment), 0)

    def invert_cumulative_hazard(self, cumulative_hazard: np.ndarray) -> np.ndarray:
        segment = _search_rows(self._knot_cumulative_hazard[:, 1:], cumulative_hazard, "left")
        remainder = cumulative_hazard - _gather_columns(self._knot_cumulative_hazard, segment)
        rate = _gather_columns(self.rates, segment)
        return _gather_columns(self.knots, segment) + remainder / rate

    def compute_incidence(self, times: np.ndarray, cause: int) -> np.ndarray:
        return -np.expm1(-self.compute_cumulative_hazard(times))

    def compute_conditional_incidence(
        self, times: np.ndarray, cause: int, threshold: np.ndarray
    ) -> np.ndarray:
        # A difference of incidences cancels to 0 once S(threshold) is below machine precision,
        # so the hazard is integrated from `threshold` instead.
        truncated = replace(self, knots=np.maximum(self.knots, threshold))
        return truncated.compute_incidence(times, cause)

    def get_lower_bound(self) -> np.ndarray:
        return self.knots[:, :1]

    def integrate_survival(self, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        edges = np.clip(np.c_[self.knots, np.full(len(self.knots), np.inf)], start, stop)
        widths = np.diff(edges)
        increments = self.rates * widths
        cumulative_hazard = np.zeros_like(increments)
        np.cumsum(increments[:, :-1], axis=1, out=cumulative_hazard[:, 1:])
        is_unbounded = np.isinf(widths)
        bounded_integrals = np.where(is_unbounded, 0, widths) * exprel(-increments)
        integrals = np.where(is_unbounded, 1 / self.rates, bounded_integrals)
        length_before_knots = edges[:, :1] - start
        return (np.exp(-cumulative_hazard) * integrals).sum(1, keepdims=True) + length_before_knots


@dataclass(frozen=True)
class CompetingPiecewiseExponential(PiecewiseExponential):
    """Piecewise-exponential curves in which `rates` is the sum of the cause-specific hazards."""

    cause_fractions: np.ndarray  # (n, causes, L): each cause's fraction of `rates`

    def take_rows(self, rows: Any) -> Self:
        knots = _take_knots(self.knots, rows)
        return type(self)(knots, self.rates[rows], self.cause_fractions[rows])

    def compute_incidence(self, times: np.ndarray, cause: int) -> np.ndarray:
        fractions = self.cause_fractions[:, cause]
        knot_survival = np.exp(-self._knot_cumulative_hazard)
        knot_incidence = np.zeros_like(fractions)
        np.cumsum(fractions[:, :-1] * -np.diff(knot_survival), axis=1, out=knot_incidence[:, 1:])
        segment = _search_rows(self.knots[:, 1:], times, "left")
        survival_drop = _gather_columns(knot_survival, segment) - np.exp(
            -self.compute_cumulative_hazard(times)
        )
        increment = _gather_columns(fractions, segment) * survival_drop
        return _gather_columns(knot_incidence, segment) + increment


def build_piecewise_exponential(knots: np.ndarray, log_hazards: np.ndarray) -> PiecewiseExponential:
    """Build curves from `log_hazards` of shape (n, causes, L), which apply from each knot on."""
    rates = np.exp(log_hazards)
    if rates.shape[1] == 1:
        return PiecewiseExponential(knots, rates[:, 0])
    total_rates = rates.sum(1, keepdims=True)
    return CompetingPiecewiseExponential(knots, total_rates[:, 0], rates / total_rates)


@stored("step_curves", levels="cumulative_hazards")
@dataclass(frozen=True)
class StepCurves(Curves):
    """Discrete distributions on the knots, as in equation 7 or a Kaplan-Meier estimate."""

    knots: np.ndarray  # (1 or n, L)
    cumulative_hazards: np.ndarray  # (n, L + 1): 0 before the first knot, then H at each knot

    @classmethod
    def from_survival(cls, knots: np.ndarray, survival: np.ndarray) -> Self:
        log_survival = np.zeros((len(survival), survival.shape[1] + 1))
        with np.errstate(divide="ignore"):
            np.log(survival, out=log_survival[:, 1:], dtype=float)
        return cls(np.atleast_2d(knots), np.abs(log_survival, out=log_survival))

    @classmethod
    def from_sorted_samples(cls, samples: np.ndarray) -> Self:
        """Build the empirical distribution of each row of `samples`."""
        row_count, sample_count = samples.shape
        survival = np.linspace(1, 0, sample_count + 1)[1:]
        shared_row = cls.from_survival(samples, survival[None]).cumulative_hazards
        return cls(samples, np.broadcast_to(shared_row, (row_count, sample_count + 1)))

    def take_rows(self, rows: Any) -> Self:
        return type(self)(_take_knots(self.knots, rows), self.cumulative_hazards[rows])

    def compute_cumulative_hazard(self, times: np.ndarray) -> np.ndarray:
        return _gather_columns(self.cumulative_hazards, _search_rows(self.knots, times, "right"))

    def compute_hazard(self, times: np.ndarray) -> np.ndarray:
        """Use the histogram that spreads each knot's mass over the interval that ends at it."""
        knot_count = self.knots.shape[1]
        next_index = _search_rows(self.knots, times, "right")
        is_interior = (next_index > 0) & (next_index < knot_count)
        next_index = np.minimum(next_index, knot_count - 1)
        current_value = _gather_columns(self.cumulative_hazards, next_index)
        next_value = _gather_columns(self.cumulative_hazards, next_index + 1)
        previous_knot = _gather_columns(self.knots, np.maximum(next_index - 1, 0))
        width = _gather_columns(self.knots, next_index) - previous_knot
        with np.errstate(invalid="ignore", divide="ignore"):
            discrete_hazard = -np.expm1(current_value - next_value)
            return np.where(is_interior, np.nan_to_num(discrete_hazard / width), 0)

    def compute_left_limit(self, times: np.ndarray) -> np.ndarray:
        return _gather_columns(self.cumulative_hazards, _search_rows(self.knots, times, "left"))

    def snap_to_atoms(self, times: np.ndarray, tolerance: np.ndarray) -> np.ndarray:
        index = _search_rows(self.knots, times - tolerance, "left")
        knots = _gather_columns(self.knots, np.minimum(index, self.knots.shape[1] - 1))
        return np.where(np.abs(knots - times) <= tolerance, knots, times)

    def invert_cumulative_hazard(self, cumulative_hazard: np.ndarray) -> np.ndarray:
        knots = np.c_[self.knots, np.full(len(self.knots), np.inf)]
        target = cumulative_hazard * (1 - _INVERSION_RTOL)
        index = _search_rows(self.cumulative_hazards[:, 1:], target, "left")
        shape = len(self.cumulative_hazards), index.shape[1]
        return np.broadcast_to(_gather_columns(knots, index), shape)

    def get_lower_bound(self) -> np.ndarray:
        return np.nextafter(self.knots[:, :1], -np.inf)

    def integrate_survival(self, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        infinity = np.full(len(self.knots), np.inf)
        widths = np.diff(np.clip(np.c_[-infinity, self.knots, infinity], start, stop))
        with np.errstate(invalid="ignore"):
            survival = np.exp(
                np.minimum(self.compute_cumulative_hazard(start) - self.cumulative_hazards, 0)
            )
            return np.where(survival == 0, 0, survival * widths).sum(1, keepdims=True)


@dataclass(frozen=True)
class CompletedStepCurves(StepCurves):
    """The curves of equation 7, with their remaining mass assigned to the largest response."""

    tail_moments: np.ndarray  # (n, 1): that mass times that response

    def take_rows(self, rows: Any) -> Self:
        return type(self)(self.knots, self.cumulative_hazards[rows], self.tail_moments[rows])

    def get_tail_moments(self) -> np.ndarray:
        return self.tail_moments


@stored("competing_step_curves", levels="cumulative_hazards")
@dataclass(frozen=True)
class CompetingStepCurves(StepCurves):
    incidences: np.ndarray  # (n, causes, L + 1), indexed like `cumulative_hazards`

    def take_rows(self, rows: Any) -> Self:
        knots = _take_knots(self.knots, rows)
        return type(self)(knots, self.cumulative_hazards[rows], self.incidences[rows])

    def compute_incidence(self, times: np.ndarray, cause: int) -> np.ndarray:
        return _gather_columns(self.incidences[:, cause], _search_rows(self.knots, times, "right"))
