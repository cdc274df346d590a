"""Detection of heaping: integers of which some are reported as the nearest multiple of a width."""

from typing import NamedTuple

import numpy as np

_MAX_WIDTH = 100
_MAX_HEAP_COUNT = 200  # each costs one integral in a mean
_RANGE_LEVELS = 0.001, 0.999  # values outside these quantiles are not heaped
# A multiple is tested if its window has this many values. It is a peak if its count exceeds both
# neighbours' by the ratio, and by the z-score.
_MIN_WINDOW_COUNT = 30
_MIN_PEAK_RATIO, _MIN_PEAK_Z_SCORE = 1.5, 2.0
_MIN_PEAK_COUNT, _MIN_PEAK_FRACTION = 3, 0.7  # among the tested multiples
_PRIOR_COUNT = 50  # shrinks each window's rounding probability towards the median
_MAX_PROBABILITY = 0.99


class Heaping(NamedTuple):
    """A value within half of `width` of one of `locations` may be rounded to it."""

    width: int
    locations: np.ndarray  # consecutive multiples of `width`
    probabilities: np.ndarray  # of rounding, for each location
    median_probability: float

    def deflate_counts(self, values: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Remove the typical effect of heaping from the `counts` of distinct `values`."""
        exact_fraction = compute_exact_fraction(self.median_probability, self.width)
        return np.where(np.isin(values, self.locations), exact_fraction * counts, counts)


def compute_exact_fraction(probability: np.ndarray | float, width: int) -> np.ndarray | float:
    """Return the fraction of the values at a heap that were not rounded."""
    return (1 - probability) / (1 - probability + probability * width)


def _estimate_heaping(
    values: np.ndarray, counts: np.ndarray, locations: np.ndarray, width: int
) -> Heaping | None:
    """Return the heaping at `locations`, or None unless most of them are peaks."""
    cumulative_counts = np.r_[0, np.cumsum(counts)]

    def count_within(centres: np.ndarray, half_width: float) -> np.ndarray:
        """Count the values around `centres`, with half weight for those on an edge."""
        edges = [centres - half_width, centres + half_width]
        below = cumulative_counts[values.searchsorted(edges, "left")]
        up_to = cumulative_counts[values.searchsorted(edges, "right")]
        return np.diff((below + up_to) / 2, axis=0)[0]

    window_counts, heap_counts = count_within(locations, width / 2), count_within(locations, 0.5)
    neighbour_counts = np.maximum(
        count_within(locations - 1, 0.5), count_within(locations + 1, 0.5)
    )
    is_tested = window_counts >= _MIN_WINDOW_COUNT
    standard_errors = np.sqrt(heap_counts + neighbour_counts)
    is_peak = is_tested & (heap_counts > _MIN_PEAK_RATIO * neighbour_counts)
    is_peak &= heap_counts - neighbour_counts > _MIN_PEAK_Z_SCORE * standard_errors
    if is_peak.sum() < max(_MIN_PEAK_COUNT, _MIN_PEAK_FRACTION * is_tested.sum()):
        return None
    rounded_counts = (width * heap_counts - window_counts) / (width - 1)
    fractions = rounded_counts[is_tested] / window_counts[is_tested]
    median = float(np.median(fractions).clip(0, _MAX_PROBABILITY))
    probabilities = (rounded_counts + _PRIOR_COUNT * median) / (window_counts + _PRIOR_COUNT)
    return Heaping(width, locations, probabilities.clip(0, _MAX_PROBABILITY), median)


def find_heaping(
    values: np.ndarray, counts: np.ndarray, lower: float, upper: float
) -> Heaping | None:
    """Find the smallest width at whose multiples the distinct integers `values` are heaped.

    The windows lie strictly between the bounds `lower` and `upper`.
    """
    if np.gcd.reduce(values.astype(int)) > 1:
        return None  # all values are rounded, which their ties already express
    first, last = np.quantile(values, _RANGE_LEVELS, weights=counts, method="inverted_cdf")
    for width in range(2, _MAX_WIDTH + 1):
        if last - first > _MAX_HEAP_COUNT * width:
            continue
        locations = width * np.arange(np.ceil(first / width), last // width + 1)
        locations = locations[(lower < locations - width / 2) & (locations + width / 2 < upper)]
        if heaping := _estimate_heaping(values, counts, locations, width):
            return heaping
    return None
