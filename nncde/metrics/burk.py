"""The integrated Brier score of Burk et al. (2024), which sums over all distinct test times."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.polynomial.chebyshev import chebpts2, chebvander

from nncde.distribution import Distribution
from nncde.metrics.estimates import Estimate, warn_undefined
from nncde.metrics.evaluation_data import EvaluationData
from nncde.metrics.nonparametric import CensoringSurvival
from nncde.metrics.risks import predict_risk

_EXIT_FRACTION = 0.8
_ZERO_REPLACEMENT = 0.001  # for a censoring survival probability of 0
# The times are split into panels. Where a block of rows has no exit in a panel, its sums of squared
# errors are interpolated from Chebyshev nodes, provided that the two highest coefficients vanish.
_PANEL_SIZE = 64
_NODES = chebpts2(7)
_VALUES_TO_COEFFICIENTS = np.linalg.inv(chebvander(_NODES, len(_NODES) - 1)).T
_RELATIVE_TOLERANCE = 1e-12  # of the coefficients, relative to the block's total weight


@dataclass(frozen=True)
class _Panels:
    """Consecutive runs of `_PANEL_SIZE` times. The last is padded with its last time."""

    times: np.ndarray  # (panels, _PANEL_SIZE)
    nodes: np.ndarray  # (panels, nodes)
    polynomials: np.ndarray  # (panels, _PANEL_SIZE, nodes): the Chebyshev basis at `times`

    @classmethod
    def from_times(cls, times: np.ndarray) -> Self:
        padded = np.pad(times, (0, -len(times) % _PANEL_SIZE), "edge").reshape(-1, _PANEL_SIZE)
        first, width = padded[:, :1], np.ptp(padded, axis=1, keepdims=True)
        fractions = np.divide(padded - first, width, out=np.zeros(padded.shape), where=width > 0)
        nodes = first + width * (_NODES + 1) / 2
        nodes[:, -1] = padded[:, -1]  # rounding must not move it across a step of a curve
        return cls(padded, nodes, chebvander(2 * fractions - 1, len(_NODES) - 1))


def _sum_errors(
    block: Distribution, times: np.ndarray, weights: np.ndarray, has_exited: bool
) -> np.ndarray:
    """Sum the weighted squared errors of rows that have all exited, or are all event-free."""
    if not has_exited:
        return (weights @ predict_risk(block, times.ravel()) ** 2).reshape(times.shape)
    indices = np.flatnonzero(weights)
    survival = 1 - predict_risk(block[indices], times.ravel())
    return (weights[indices] @ survival**2).reshape(times.shape)


def _interpolate_error_sums(
    block: Distribution, panels: _Panels, index: slice, weights: np.ndarray, has_exited: bool
) -> np.ndarray:
    """Compute `_sum_errors` on the panels `index`, directly where the curves are not smooth."""
    node_sums = _sum_errors(block, panels.nodes[index], weights, has_exited)
    coefficients = node_sums @ _VALUES_TO_COEFFICIENTS
    sums = np.einsum("ptk,pk->pt", panels.polynomials[index], coefficients)
    is_rough = np.abs(coefficients[:, -2:]).max(1) > _RELATIVE_TOLERANCE * weights.sum()
    sums[is_rough] = _sum_errors(block, panels.times[index][is_rough], weights, has_exited)
    return sums


def estimate_isbs(distribution: Distribution, data: EvaluationData) -> Estimate:
    """Estimate `isbs`, without confidence limits."""
    rows = data.right_censored.rows
    if not (np.ptp(rows.stop) > 0 and rows.event.any()):
        reason = "The ISBS is undefined: y needs an event and two distinct times."
        return Estimate.from_value(warn_undefined(reason), len(rows))
    order = np.argsort(rows.stop, kind="stable")
    distribution, rows, weights = distribution[order], rows.take(order), data.weights[order]
    censoring = CensoringSurvival.from_data(data, events_first=False)
    times = np.unique(rows.stop)
    exited_fractions = np.searchsorted(rows.stop, times) / len(rows)
    times = times[: np.searchsorted(exited_fractions, _EXIT_FRACTION, "right") + 1]

    def compute_finite_ipcw(times: np.ndarray) -> np.ndarray:
        probabilities = censoring.evaluate(times)
        return 1 / np.where(probabilities > 0, probabilities, _ZERO_REPLACEMENT)

    event_weights = weights * np.where(rows.event, compute_finite_ipcw(rows.stop), 0)
    panels = _Panels.from_times(times)
    event_free_sums, event_sums = np.zeros((2, *panels.times.shape))
    for index, block in distribution.iterate_blocks(panels.nodes.size):
        exit_times = rows.stop[index]
        start = np.searchsorted(panels.times[:, -1], exit_times[0])
        stop = np.searchsorted(panels.times[:, 0], exit_times[-1])
        before, after = slice(start), slice(max(start, stop), None)
        event_free_sums[before] += _interpolate_error_sums(
            block, panels, before, weights[index], has_exited=False
        )
        event_sums[after] += _interpolate_error_sums(
            block, panels, after, event_weights[index], has_exited=True
        )
        for panel in range(start, stop):
            risks = predict_risk(block, panels.times[panel])
            is_event_free = exit_times[:, None] > panels.times[panel]
            event_free_sums[panel] += weights[index] @ np.where(is_event_free, risks**2, 0)
            event_sums[panel] += event_weights[index] @ np.where(is_event_free, 0, (1 - risks) ** 2)
    totals = event_free_sums * compute_finite_ipcw(panels.times) + event_sums
    value = np.trapezoid(totals.ravel()[: len(times)], times) / np.ptp(times) / weights.sum()
    return Estimate.from_value(value, len(rows))
