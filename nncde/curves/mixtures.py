"""Mixtures of continuous distributions, whose quantiles need numerical root finding."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from nncde.curves.base import Curves
from nncde.curves.roots import find_roots

_MAX_ABS_LOG_ODDS = 300  # the squared odds do not overflow
_NEGLIGIBLE_TAIL_SCALES = 40  # a logistic has a mass below 1e-17 beyond this many scales
_CPU_CACHE_FLOATS = 2**15


@dataclass(frozen=True)
class LogisticMixture(Curves):
    """A mixture of logistic distributions. Each array has shape (n, components)."""

    component_weights: np.ndarray
    location: np.ndarray
    scale: np.ndarray

    tolerance = 2e-4

    def take_rows(self, rows: Any) -> Self:
        return type(self)(self.component_weights[rows], self.location[rows], self.scale[rows])

    def _compute_probabilities(self, times: np.ndarray, with_density: bool) -> np.ndarray:
        """Stack F, S and optionally the density. F and S are each accurate in their own tail."""
        row_count, component_count = self.component_weights.shape
        times, inverse_scale = np.broadcast_to(times, (row_count, times.shape[1])), 1 / self.scale
        result = np.empty((3 if with_density else 2, *times.shape, 1))
        block_size = max(_CPU_CACHE_FLOATS // (component_count * max(times.shape[1], 1)), 1)
        for first_row in range(0, row_count, block_size):
            rows = slice(first_row, first_row + block_size)
            odds = times[rows, :, None] - self.location[rows, None]
            odds *= inverse_scale[rows, None]
            np.exp(np.clip(odds, -_MAX_ABS_LOG_ODDS, _MAX_ABS_LOG_ODDS, out=odds), out=odds)
            survival = odds + 1
            np.reciprocal(survival, out=survival)
            cdf, weights = (
                np.multiply(odds, survival, out=odds),
                self.component_weights[rows, :, None],
            )
            result[0, rows], result[1, rows] = cdf @ weights, survival @ weights
            if with_density:
                standard_density = np.multiply(cdf, survival, out=cdf)
                result[2, rows] = standard_density @ (weights * inverse_scale[rows, :, None])
        return result[..., 0]

    def compute_cumulative_hazard(self, times: np.ndarray) -> np.ndarray:
        cdf, survival = self._compute_probabilities(times, with_density=False)
        return np.log1p(cdf / survival)

    def compute_hazard(self, times: np.ndarray) -> np.ndarray:
        _, survival, density = self._compute_probabilities(times, with_density=True)
        return density / survival

    def compute_density(self, times: np.ndarray) -> np.ndarray:
        _, _, density = self._compute_probabilities(times, with_density=True)
        return density

    def compute_log_odds(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cdf, survival, density = self._compute_probabilities(times, with_density=True)
        return np.log(cdf / survival), density / (cdf * survival)

    def bracket_roots(self, log_odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        component_roots = self.location[:, None] + self.scale[:, None] * log_odds[:, :, None]
        return component_roots.min(2), component_roots.max(2)

    def invert_cumulative_hazard(self, cumulative_hazard: np.ndarray) -> np.ndarray:
        return find_roots(self, cumulative_hazard)

    def get_lower_bound(self) -> np.ndarray:
        return (self.location - _NEGLIGIBLE_TAIL_SCALES * self.scale).min(1, keepdims=True)

    def _integrate_component_tails(self, start: np.ndarray) -> np.ndarray | float:
        """Integrate each component's survival function from `start` to infinity."""
        if np.isposinf(start).all():
            return 0.0
        log_odds = (self.location - start) / self.scale
        return self.scale * (np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds))))

    def integrate_survival(self, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        integrals = self._integrate_component_tails(start) - self._integrate_component_tails(stop)
        return (self.component_weights * integrals).sum(1, keepdims=True) * np.exp(
            self.compute_cumulative_hazard(start)
        )


@dataclass(frozen=True)
class CurveMixture(Curves):
    """A mixture of arbitrary continuous distributions, with the same weights in every row."""

    components: Sequence[Curves]
    weights: np.ndarray

    tolerance = 1e-9  # a component's density may be discontinuous

    def take_rows(self, rows: Any) -> Self:
        components = [component.take_rows(rows) for component in self.components]
        return type(self)(components, self.weights)

    def _stack_cumulative_hazards(self, times: np.ndarray) -> np.ndarray:
        return np.array(
            [component.compute_cumulative_hazard(times) for component in self.components]
        )

    def _mix_cumulative_hazards(self, cumulative_hazards: np.ndarray) -> np.ndarray:
        minimum = cumulative_hazards.min(0)
        relative_survival_minus_one = np.expm1(minimum - cumulative_hazards)
        return minimum - np.log1p(np.tensordot(self.weights, relative_survival_minus_one, 1))

    def _compute_posterior_weights(self, cumulative_hazards: np.ndarray) -> np.ndarray:
        """Return the components' weights conditional on survival."""
        return softmax(np.log(self.weights)[:, None, None] - cumulative_hazards, axis=0)

    def _mix_hazards(self, times: np.ndarray, cumulative_hazards: np.ndarray) -> np.ndarray:
        hazards = [component.compute_hazard(times) for component in self.components]
        return (self._compute_posterior_weights(cumulative_hazards) * hazards).sum(0)

    def compute_cumulative_hazard(self, times: np.ndarray) -> np.ndarray:
        return self._mix_cumulative_hazards(self._stack_cumulative_hazards(times))

    def compute_hazard(self, times: np.ndarray) -> np.ndarray:
        return self._mix_hazards(times, self._stack_cumulative_hazards(times))

    def compute_log_odds(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        component_values = self._stack_cumulative_hazards(times)
        cumulative_hazard = self._mix_cumulative_hazards(component_values)
        cumulative_hazard = np.maximum(cumulative_hazard, np.finfo(float).tiny)
        cdf = -np.expm1(-cumulative_hazard)
        with np.errstate(over="ignore"):
            return cumulative_hazard + np.log(cdf), self._mix_hazards(times, component_values) / cdf

    def bracket_roots(self, log_odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        bounds: list[np.ndarray] = []
        for component in self.components:
            if isinstance(component, LogisticMixture):
                bounds += component.bracket_roots(log_odds)
            else:
                bounds.append(component.invert_cumulative_hazard(np.logaddexp(0, log_odds)))
        return np.min(bounds, axis=0), np.max(bounds, axis=0)

    def invert_cumulative_hazard(self, cumulative_hazard: np.ndarray) -> np.ndarray:
        return find_roots(self, cumulative_hazard)

    def get_lower_bound(self) -> np.ndarray:
        bounds = [component.get_lower_bound() for component in self.components]
        return np.min(np.broadcast_arrays(*bounds), axis=0)

    def integrate_survival(self, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        weights = self._compute_posterior_weights(self._stack_cumulative_hazards(start))
        integrals = [component.integrate_survival(start, stop) for component in self.components]
        return (weights * integrals).sum(0)
