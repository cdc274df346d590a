"""The training ranges of the numeric covariates, and the position of new rows outside them.

A window is the interval from a column's median distinct value to its minimum or maximum. Distances
are measured in windows, so they do not depend on a column's unit or on its opposite tail.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from nncde.data.covariates import Number
from nncde.data.training import TrainingData
from nncde.persistence.schema import stored

# A trend continues for a distance proportional to the fraction of rows in the window's outer half.
# That is 3 windows for a uniform column such as a date, and nearly 0 beyond a heavy tail.
_MAX_TREND_DISTANCE = 3.0
_UNIFORM_OUTER_FRACTION = 0.25


class Exceedance(NamedTuple):
    """The position of rows outside the training ranges."""

    boundary: np.ndarray  # (n, columns): the rows, clipped to the ranges
    direction: np.ndarray  # (n, columns): the outward step that corresponds to a distance of 1
    trend_distance: np.ndarray  # (n,): the distance over which a trend continues
    distance: np.ndarray  # (n,): the distance from `boundary`; at least `trend_distance`


class _ColumnSummary(NamedTuple):
    """Each field has the lower end of the column's range first."""

    limits: np.ndarray
    windows: np.ndarray
    outer_fractions: list[float]  # of the weight, in each window's outer half


def _summarise_column(column: np.ndarray, weight: np.ndarray) -> _ColumnSummary:
    values = np.ascontiguousarray(column)
    distinct_values = np.unique(values)
    limits, middle_index = distinct_values[[0, -1]], len(distinct_values) // 2
    # Of two middle values, the farther one is used, so that no window is empty.
    windows = np.abs(distinct_values[[middle_index, -1 - middle_index]] - limits)
    outer_fractions = [
        weight.sum(where=np.abs(values - limit) <= window / 2)
        for limit, window in zip(limits, windows, strict=True)
    ]
    return _ColumnSummary(limits, windows, outer_fractions)


@stored("training_ranges")
@dataclass(frozen=True)
class TrainingRanges:
    """Arrays of shape (2, len(columns)) have the lower end first, in encoded units."""

    columns: np.ndarray  # indices of the encoded columns
    limits: np.ndarray
    windows: np.ndarray
    max_trend_distances: np.ndarray

    @classmethod
    def from_data(cls, data: TrainingData) -> Self:
        encoder = data.encoder
        columns = [
            column_slice.start
            for covariate, column_slice in zip(encoder.columns, encoder.column_slices, strict=True)
            if isinstance(covariate, Number) and covariate.scale[0] > 0
        ]
        # A row counts once for each episode that refers to it.
        rows = data.outcome.episodes.row
        weight = data.weight * np.bincount(rows, minlength=len(data.x))
        weight /= weight.sum()
        summaries = {column: _summarise_column(data.x[:, column], weight) for column in columns}
        columns = [
            column
            for column in columns
            if summaries[column].limits[0] < summaries[column].limits[1]
        ]
        limits = np.empty((2, len(columns)), data.x.dtype)
        windows, outer_fractions = np.empty((2, *limits.shape))
        for index, column in enumerate(columns):
            limits[:, index], windows[:, index], outer_fractions[:, index] = summaries[column]
        relative_fractions = np.minimum(outer_fractions / _UNIFORM_OUTER_FRACTION, 1)
        return cls(
            np.array(columns, int), limits, windows, _MAX_TREND_DISTANCE * relative_fractions
        )

    def find_outside_rows(self, x: np.ndarray) -> np.ndarray:
        """Return a mask of the rows of `x` that are outside the range of any column."""
        values, (low, high) = x[:, self.columns], self.limits
        return ((values < low) | (values > high)).any(1)

    def clip_rows(self, x: np.ndarray) -> np.ndarray:
        clipped = x.copy()
        clipped[:, self.columns] = x[:, self.columns].clip(*self.limits)
        return clipped

    def measure_exceedance(self, x: np.ndarray) -> Exceedance:
        """Locate the rows of `x`, all of which must be outside the ranges.

        One direction serves all of a row's columns, so the cost does not grow with their number,
        and columns that leave their ranges together, such as a year and a date, move together.
        """
        boundary = self.clip_rows(x)
        excess = x[:, self.columns].astype(float) - boundary[:, self.columns]
        is_below = excess < 0
        windows = np.where(is_below, *self.windows)
        distances = np.abs(excess) / windows
        trend_distances = np.minimum(distances, np.where(is_below, *self.max_trend_distances))
        trend_distance = trend_distances.max(1)
        direction = np.zeros(x.shape)
        direction[:, self.columns] = (
            np.sign(excess) * windows * trend_distances / trend_distance[:, None]
        )
        return Exceedance(boundary, direction, trend_distance, distances.max(1))
