"""A test of whether new values lie outside a training range by more than chance explains."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nncde.persistence.schema import stored

# A margin is a multiple of the width of the training sample's tail. In an exponential tail of 20
# values, about 1 in 1,500 of the new values that exceed the maximum also exceed the margin.
_MARGIN_FACTOR = 3
_MIN_TAIL_COUNT = 20
_TAIL_FRACTION = 0.025
_SIGNIFICANCE_BEYOND_MARGIN = 0.01
# Values within the margin are reported only if there are too many. The fraction allows for a
# subject with many equal rows, and the significance level for a table with many columns.
_MIN_OUTSIDE_FRACTION = 0.1
_SIGNIFICANCE_WITHIN_MARGIN = 1e-6


@stored("range_check")
@dataclass(frozen=True)
class RangeCheck:
    margins: tuple[float, float]  # below the minimum, and above the maximum
    sample_size: int

    @classmethod
    def from_sample(cls, sample: np.ndarray) -> Self:
        values = np.sort(sample)
        tail_count = min(max(_MIN_TAIL_COUNT, int(_TAIL_FRACTION * len(values))), len(values))
        lower_width = float(values[tail_count - 1]) - float(values[0])
        upper_width = float(values[-1]) - float(values[-tail_count])
        return cls((_MARGIN_FACTOR * lower_width, _MARGIN_FACTOR * upper_width), len(values))

    def _compute_p_value(self, values: np.ndarray, low: float, high: float) -> float:
        """Return the probability that as many exchangeable values exceed one end of the sample."""
        count = max(np.count_nonzero(values < low), np.count_nonzero(values > high))
        # The `count` most extreme values of the pooled sample must all be new ones.
        new_counts = len(values) - np.arange(count)
        return float(np.prod(new_counts / (new_counts + self.sample_size)))

    def is_exceeded(self, values: np.ndarray, low: float, high: float) -> bool:
        """Return whether `values` lie too far or too often outside the range `low` to `high`."""
        margin_limits = low - self.margins[0], high + self.margins[1]
        if self._compute_p_value(values, *margin_limits) < _SIGNIFICANCE_BEYOND_MARGIN:
            return True
        return bool(
            np.mean((values < low) | (values > high)) > _MIN_OUTSIDE_FRACTION
            and self._compute_p_value(values, low, high) < _SIGNIFICANCE_WITHIN_MARGIN
        )
