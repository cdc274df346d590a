"""Detection of spikes: times at which far more events tie than the nearby hazard explains."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import bdtrc

from nncde.data.episodes import Episodes

MIN_SPIKE_EVENT_COUNT = 5
_MAX_SPIKE_COUNT = 32  # each adds up to two grid cells, so only the most significant are kept
_SIGNIFICANCE_LEVEL = 0.01  # for all distinct times together
_MIN_HAZARD_RATIO = 1.5  # of a spike to the background on each side
_WINDOW_SIZE = 10  # the distinct times on each side that estimate the background
# The first and last times have one side only, where a long window mistakes a trend for a spike.
_BOUNDARY_WINDOW_SIZE = 2
_MAX_PASS_COUNT = 3
# The recording resolution near a time is this quantile of the gaps between distinct times.
_RESOLUTION_QUANTILE = 0.1
# A longer gap, as a multiple of the resolution, is a period without events and not a rounding
# interval. The margin allows for months of unequal length.
_MAX_GAP_RATIO = 1.5
_RELATIVE_TIME_TOLERANCE = 1e-8  # closer times, relative to their range, count as tied


class Spikes(NamedTuple):
    """The disjoint, increasing intervals ``(start, stop]`` that represent the tied times `stop`."""

    start: np.ndarray
    stop: np.ndarray


NO_SPIKES = Spikes(np.zeros(0), np.zeros(0))


def _compute_widths(gaps: np.ndarray, indices: np.ndarray, quantile: float) -> np.ndarray:
    """Return the gaps at `indices`, with long ones reduced to `quantile` of the nearby gaps."""
    padded_gaps = np.pad(gaps, _WINDOW_SIZE, mode="symmetric")
    windows = sliding_window_view(padded_gaps, 2 * _WINDOW_SIZE + 1)[indices]
    resolution = np.quantile(windows, quantile, axis=1, method="lower")
    return np.where(gaps[indices] > _MAX_GAP_RATIO * resolution, resolution, gaps[indices])


def _sum_sides(values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Sum `values` over the windows before and after each of `indices`, as (2, len(indices))."""
    is_boundary = (indices == 0) | (indices == len(values) - 1)
    size = np.where(is_boundary, _BOUNDARY_WINDOW_SIZE, _WINDOW_SIZE)
    sums = np.r_[0, np.cumsum(values)]
    before = sums[indices] - sums[np.maximum(indices - size, 0)]
    after = sums[np.minimum(indices + 1 + size, len(values))] - sums[indices + 1]
    return np.array([before, after])


def _compute_p_values(
    tie_counts: np.ndarray,
    tie_exposure: np.ndarray,
    side_counts: np.ndarray,
    side_exposure: np.ndarray,
) -> np.ndarray:
    """Test each tie's rate against each side's by the exact binomial test; return the larger p."""
    total_counts = tie_counts + np.ceil(side_counts).astype(int)
    p_values = bdtrc(tie_counts - 1, total_counts, tie_exposure / (tie_exposure + side_exposure))
    is_large = tie_counts * side_exposure >= _MIN_HAZARD_RATIO * side_counts * tie_exposure
    side_p_values = np.where(side_exposure > 0, np.where(is_large, p_values, 1), 0)
    return np.where(side_exposure.any(0), side_p_values.max(0), 1)


def find_spikes(episodes: Episodes, observed_times: np.ndarray) -> Spikes:
    """Find the spikes among the increasing `observed_times`, the first of which is the origin.

    Each gets an interval as short as the resolution of the nearby times. An interval-censored
    event counts towards a spike only if its limits lie within that interval.
    """
    tolerance = _RELATIVE_TIME_TOLERANCE * np.ptp(observed_times)
    edges = observed_times[np.diff(observed_times, append=np.inf) > tolerance]
    times, gaps = edges[1:], np.diff(edges)
    events = episodes.take(np.flatnonzero(episodes.event & (episodes.upper_times > edges[0])))
    ranks = times.searchsorted(events.upper_times)
    event_counts = np.bincount(ranks, minlength=len(times))
    indices = np.flatnonzero(event_counts >= MIN_SPIKE_EVENT_COUNT)
    if not len(indices):
        return NO_SPIKES

    widths = _compute_widths(gaps, indices, _RESOLUTION_QUANTILE)
    starts = edges[:-1].copy()
    starts[indices] = np.where(widths < gaps[indices], times[indices] - widths, starts[indices])
    is_tied = events.stop >= starts[ranks] - tolerance
    tie_counts = np.bincount(ranks[is_tied], minlength=len(times))[indices]
    exited_counts = np.sort(episodes.upper_times).searchsorted(edges[:-1], "right")
    at_risk_counts = np.maximum(np.sort(episodes.start).searchsorted(times) - exited_counts, 1)
    # The median gap is conservative where the resolution varies.
    tie_exposure = at_risk_counts[indices] * _compute_widths(gaps, indices, 0.5)
    side_exposure = _sum_sides(at_risk_counts * gaps, indices)

    background_counts = event_counts.astype(float)
    for _ in range(_MAX_PASS_COUNT):
        side_counts = _sum_sides(background_counts, indices)
        p_values = _compute_p_values(tie_counts, tie_exposure, side_counts, side_exposure)
        # Any time could have had a large tie by chance, so all count as tests.
        is_significant = p_values < _SIGNIFICANCE_LEVEL / len(times)
        selected = np.flatnonzero(is_significant & (tie_counts >= MIN_SPIKE_EVENT_COUNT))
        # A spike would mask a smaller one nearby, so the next pass uses its expected count.
        background_rates = side_counts.sum(0)[selected] / side_exposure.sum(0)[selected]
        background_counts[indices[selected]] = background_rates * tie_exposure[selected]
    most_significant = selected[np.argsort(p_values[selected], kind="stable")[:_MAX_SPIKE_COUNT]]
    spike_indices = np.sort(indices[most_significant])
    return Spikes(starts[spike_indices], times[spike_indices])
