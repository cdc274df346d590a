"""Quantiles of continuous curves: interpolation of the log-odds, then safeguarded Newton steps."""

from typing import Any, Protocol

import numpy as np

_MAX_ABS_LOG_ODDS = 280
_COARSE_GRID_SIZE, _FINE_GRID_SIZE = 7, 25
_PURE_NEWTON_ITERATIONS = 8  # after these, every second iteration is a bisection
_MAX_ITERATIONS = 200
_MAX_SLOPE_RATIO = 3  # endpoint slopes up to this multiple of the secant keep a cubic monotone
_COMPACTION_FRACTION = 0.5  # converged roots are dropped once they exceed this fraction


class InvertibleCurves(Protocol):
    @property
    def tolerance(self) -> float:
        """The log-odds residual below which one more Newton step is accurate enough."""

    def take_rows(self, rows: Any) -> InvertibleCurves: ...

    def compute_log_odds(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return log(F / S) and its derivative."""

    def bracket_roots(self, log_odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Bound the inverse by the minimum and maximum of the components' inverses."""


def _interpolate_roots(
    curves: InvertibleCurves, grid: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a cubic Hermite estimate of each root, and the two `grid` points that bracket it."""
    values, slopes = curves.compute_log_odds(grid)
    # A reduction over the first axis of a contiguous array is faster than over a short last axis.
    inner_values = np.ascontiguousarray(values.T[1:-1])
    flat_index = np.count_nonzero(inner_values[..., None] < target, axis=0)
    flat_index += grid.shape[1] * np.arange(len(grid))[:, None]
    low, high = grid.take(flat_index), grid.take(flat_index + 1)
    low_value, high_value = values.take(flat_index), values.take(flat_index + 1)
    with np.errstate(all="ignore"):
        fraction = np.clip((target - low_value) / (high_value - low_value), 0, 1)
        secant = (high_value - low_value) / (high - low)
        low_excess = np.minimum(secant / slopes.take(flat_index), _MAX_SLOPE_RATIO) - 1
        high_excess = np.minimum(secant / slopes.take(flat_index + 1), _MAX_SLOPE_RATIO) - 1
        correction = low_excess * (1 - fraction) - high_excess * fraction
        fraction += fraction * (1 - fraction) * correction
    return low + (high - low) * np.nan_to_num(fraction, nan=0.5), low, high


def _refine_roots(
    curves: InvertibleCurves,
    target: np.ndarray,
    estimate: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> np.ndarray:
    """Solve log-odds = `target` from `estimate`, within the bracket [`low`, `high`]."""
    roots = estimate.copy()
    flat_index, active_curves = np.arange(roots.size).reshape(roots.shape), curves
    for iteration in range(_MAX_ITERATIONS):
        value, slope = active_curves.compute_log_odds(estimate)
        low = np.where(value < target, estimate, low)
        high = np.where(value < target, high, estimate)
        with np.errstate(all="ignore"):
            newton_estimate, midpoint = estimate + (target - value) / slope, (low + high) / 2
        accept_newton = (low <= newton_estimate) & (newton_estimate <= high)
        is_converged = accept_newton & (np.abs(target - value) < curves.tolerance)
        is_converged |= (midpoint <= low) | (midpoint >= high)
        if iteration >= _PURE_NEWTON_ITERATIONS and iteration % 2 == 0:
            accept_newton &= is_converged
        estimate = np.where(accept_newton, newton_estimate, midpoint)
        roots.flat[flat_index] = estimate
        if is_converged.all():
            break
        # Compaction copies a row's curve for each unconverged root, so it needs few of them.
        if is_converged.mean() > _COMPACTION_FRACTION:
            flat_index, target, estimate, low, high = (
                array[~is_converged][:, None] for array in (flat_index, target, estimate, low, high)
            )
            active_curves = curves.take_rows(flat_index[:, 0] // roots.shape[1])
    return roots


def find_roots(curves: InvertibleCurves, cumulative_hazard: np.ndarray) -> np.ndarray:
    """Return the times (n, K) at which `curves` attain `cumulative_hazard` (1 or n, K)."""
    with np.errstate(divide="ignore"):
        target = cumulative_hazard + np.log(-np.expm1(-cumulative_hazard))
    target = target.clip(-_MAX_ABS_LOG_ODDS, _MAX_ABS_LOG_ODDS)
    target_range = np.c_[target.min(1), target.max(1)]
    low, high = curves.bracket_roots(target_range)
    endpoints = np.c_[low[:, 0], high[:, 1]]
    row_count = len(endpoints)
    target = np.broadcast_to(target, (row_count, target.shape[1]))
    grid = np.linspace(endpoints[:, 0], endpoints[:, 1], _COARSE_GRID_SIZE, axis=1)
    if target.shape[1] > _COARSE_GRID_SIZE:
        for grid_size in _COARSE_GRID_SIZE, _FINE_GRID_SIZE:
            log_odds = np.linspace(target_range[:, 0], target_range[:, 1], grid_size, axis=1)
            log_odds = np.broadcast_to(log_odds, (row_count, grid_size))
            estimates, _, _ = _interpolate_roots(curves, grid, log_odds)
            grid = np.sort(np.c_[endpoints, estimates], axis=1)
    return _refine_roots(curves, target, *_interpolate_roots(curves, grid, target))
