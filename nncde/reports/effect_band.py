"""The residual correction of a partial dependence curve, for its confidence band.

A fitted model shrinks effects, so a band around its own curve can miss the truth. The residuals of
the rows near a level measure that bias, and their sampling error is that of the corrected value.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nncde.metrics.estimates import Estimate

# The fraction of the rows in a local regression is this factor times n ** (-1 / 5).
_SPAN_FACTOR = 1.5


class Residuals(NamedTuple):
    """Each row's score and information for a common shift of the predictions.

    The shift is estimated by the sum of the scores over the sum of the information.
    """

    scores: np.ndarray
    information: np.ndarray


@dataclass(frozen=True)
class LocalRegression:
    """Estimates of the shift that the residuals indicate at a level of a feature."""

    residuals: Residuals
    weights: np.ndarray

    def _fit_intercept(self, kernel: np.ndarray, design: np.ndarray) -> Estimate:
        scores, information = self.residuals
        weighted_design = design.T * kernel * self.weights
        inverse = np.linalg.pinv((weighted_design * information) @ design)
        influence = inverse[0] @ weighted_design * scores
        # The scores are not centered, so a level with few rows gets a variance of at least the
        # order of its squared shift.
        return Estimate(float(influence.sum()), influence)

    def estimate_at_level(self, has_level: np.ndarray) -> Estimate:
        """Estimate the shift from the rows in the mask `has_level`."""
        return self._fit_intercept(has_level, np.ones((len(has_level), 1)))

    def estimate_near_level(self, values: np.ndarray, level: float) -> Estimate:
        """Fit a line to the nearest rows, in the ranks of `values`, which may contain NaN."""
        is_present = ~np.isnan(values)
        ordered = np.sort(values[is_present])
        ranks = (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / 2
        offsets = (ranks - ranks[values == level][0]) / len(ordered)
        span = min(_SPAN_FACTOR * len(ordered) ** (-1 / 5), 1)
        radius = max(np.quantile(np.abs(offsets[is_present]), span), 1 / len(ordered))
        kernel = np.where(is_present, np.maximum(1 - (offsets / radius) ** 2, 0), 0)
        return self._fit_intercept(kernel, np.c_[np.ones(len(values)), offsets])
