"""The extrapolation of a response."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from nncde.curves.affine import AffineCurves
from nncde.curves.base import Curves
from nncde.data.support import Support
from nncde.learners.base import FoldModels
from nncde.pooling.extrapolation.base import Extrapolation, OutsideRows
from nncde.pooling.extrapolation.trends import ANCHOR_POSITIONS, estimate_trend
from nncde.pooling.rules import Pooling

# A response's location and scale are the mean and the normalised spread of these quantiles.
_QUANTILE_LEVELS = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
_STANDARD_NORMAL_SPREAD = ndtri(_QUANTILE_LEVELS).std()
_MAX_RELATIVE_SHIFT = 0.95  # as a fraction of the distance to a bound without a point mass
_MIN_SCALE = 1e-150  # its square does not underflow


@dataclass(frozen=True)
class ResponseExtrapolation(Extrapolation):
    """Shifts and widens a response's latent distribution. Each array has shape (n, 1)."""

    location: np.ndarray  # at the boundary
    shift: np.ndarray
    sd: np.ndarray  # of `shift`
    scale_factor: np.ndarray

    @classmethod
    def estimate(
        cls,
        models: Sequence[FoldModels],
        weights: np.ndarray,
        pooling: Pooling,
        support: Support,
        outside: OutsideRows,
    ) -> Self:
        query, exceedance = outside.build_anchor_query(), outside.exceedance
        fold_quantiles = []
        for fold in range(len(models[0])):
            curves = pooling.combine([model.select_fold(fold) for model in models], weights, query)
            fold_quantiles.append(
                curves.invert_cumulative_hazard(-np.log1p(-_QUANTILE_LEVELS)[None])
            )
        quantiles = np.reshape(
            fold_quantiles, (len(fold_quantiles), len(ANCHOR_POSITIONS), -1, len(_QUANTILE_LEVELS))
        )
        locations = quantiles.mean(-1, keepdims=True)
        scales = quantiles.std(-1, keepdims=True) / _STANDARD_NORMAL_SPREAD
        location = locations[:, -1].mean(0)
        scale = np.maximum(scales[:, -1].mean(0), _MIN_SCALE)
        trend = estimate_trend(locations, exceedance, scale, support)
        damping = _compute_damping(trend.shift, location, support)
        shift, sd = damping * trend.shift, damping * trend.sd
        # The scale decreases only as far as the location approaches a bound exponentially.
        scale_shift = estimate_trend(scales, exceedance, scale, Support(lower=0.0)).shift
        new_scale = np.maximum(scale + scale_shift, scale * np.minimum(trend.growth, 1))
        scale_factor = np.hypot(new_scale, sd) / scale
        location, shift, sd = map(outside.scatter_values, (location, shift, sd))
        return cls(location, shift, sd, outside.scatter_values(scale_factor, 1.0))

    def adjust_curves(self, curves: Curves, error: float = 0.0) -> Curves:
        shift = self.shift + error * self.sd
        offset = shift + self.location * (1 - self.scale_factor)
        return AffineCurves(curves, offset, self.scale_factor)


def _compute_damping(shift: np.ndarray, location: np.ndarray, support: Support) -> np.ndarray:
    """Return the factor of `shift` that keeps `location` inside the bounds without a point mass."""
    lower = -np.inf if support.lower_mass else support.lower
    upper = np.inf if support.upper_mass else support.upper
    margin = np.maximum(np.where(shift < 0, location - lower, upper - location), _MIN_SCALE)
    relative_shift = np.maximum(np.abs(shift) / margin, _MIN_SCALE)
    limited = _MAX_RELATIVE_SHIFT * np.tanh(relative_shift / _MAX_RELATIVE_SHIFT)
    return limited / relative_shift
