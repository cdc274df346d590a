"""The interface of the adjustments, and the rows that they are estimated for."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nncde.curves.bands import JACKKNIFE_FACTOR
from nncde.curves.base import Curves
from nncde.curves.sources import WeightedMembers
from nncde.data.support import Support
from nncde.learners.base import Query
from nncde.pooling.extrapolation.ranges import Exceedance
from nncde.pooling.extrapolation.trends import ANCHOR_POSITIONS, build_anchor_rows, estimate_trend


class Extrapolation(ABC):
    """The adjustment of the subjects of one query. It does not change those inside the range."""

    @abstractmethod
    def adjust_curves(self, curves: Curves, error: float = 0.0) -> Curves:
        """Apply the trend, plus `error` standard deviations, to `curves` at the boundary."""

    def adjust_members(self, members: Sequence[Curves], weights: np.ndarray) -> WeightedMembers:
        """Split each member in two, so that the jackknife variance includes the trend's."""
        errors = -1 / JACKKNIFE_FACTOR, 1 / JACKKNIFE_FACTOR
        adjusted = [self.adjust_curves(member, error) for error in errors for member in members]
        return adjusted, np.tile(weights / len(errors), len(errors))


@dataclass(frozen=True)
class OutsideRows:
    """The rows of `query.x` that are outside the training ranges."""

    query: Query
    mask: np.ndarray
    exceedance: Exceedance

    def build_anchor_query(self) -> Query:
        """Build the query of each outside row's anchors, ordered by anchor and then by row."""
        anchor_rows = build_anchor_rows(self.exceedance)
        return Query(anchor_rows, np.arange(len(anchor_rows)), None, self.query.device)

    def scatter_values(self, values: np.ndarray, fill_value: float = 0.0) -> np.ndarray:
        """Expand `values` of the outside rows to all rows, with `fill_value` for the others."""
        expanded = np.full((len(self.mask), values.shape[1]), fill_value)
        expanded[self.mask] = values
        return expanded

    def estimate_log_trend(self, log_values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Continue log-hazards or log-rates (folds, anchors * rows, causes) linearly.

        Return the shift of every row of the query, and its standard deviation.
        """
        fold_count, _, cause_count = log_values.shape
        fold_values = log_values.reshape(fold_count, len(ANCHOR_POSITIONS), -1, cause_count)
        trend = estimate_trend(fold_values, self.exceedance, scale=1.0, support=Support())
        return self.scatter_values(trend.shift), self.scatter_values(trend.sd)
