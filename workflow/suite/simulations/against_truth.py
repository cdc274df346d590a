"""Scores that need the true distribution."""

from collections.abc import Callable

import numpy as np

from nncde import metrics
from nncde.distribution import Distribution
from workflow.suite.simulations.base import TrueCurves, TrueIncidences, Truth

_BREAKS = [1e-4, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1 - 1e-4]
_CURVE_POINTS = 61
_BAND_RANGE = 0.05, 0.95  # a band is judged where the true curve lies between these


def true_curves(truth: Truth | TrueCurves) -> TrueCurves:
    """For a response, tabulate the CDF over a range of at least 2 around its mass."""
    if isinstance(truth, TrueCurves):
        return truth
    low, high = truth.quantiles([0.002, 0.998]).T
    margin = np.maximum(1 - (high - low) / 2, 0)
    points = np.linspace(low - margin, high + margin, _CURVE_POINTS, axis=1)
    return TrueCurves(points, truth.cdf(points))


def curve_error(d: Distribution, truth: Truth | TrueCurves | TrueIncidences) -> float:
    """The integral of (estimate - truth)², averaged over the subjects and any causes."""
    if isinstance(truth, Truth):
        breaks = truth.quantiles(_BREAKS)

        def true_cdf(rows: slice, points: np.ndarray) -> np.ndarray:
            return truth.of_rows(rows).cdf(points)

        return metrics.compute_cdf_error(d, true_cdf, breaks)
    # No method gives a curve past the last follow-up, which is the same for all of them.
    seen = truth.points <= d.horizon
    points = truth.points[seen]
    if isinstance(truth, TrueIncidences):
        estimate = np.array([d.incidence(points, at + 1) for at in range(len(truth.values))])
    else:
        estimate = d.survival(points)
    return float(np.trapezoid((estimate - truth.values[..., seen]) ** 2, points).mean())


def _band(d: Distribution, truth: Truth | TrueCurves) -> tuple[np.ndarray, ...]:
    """Give the 90% band's lower limits, the true survival, and the upper limits."""
    points, values = true_curves(truth)
    survival = values if d.domain.is_time else 1 - values
    judged = (_BAND_RANGE[0] < survival) & (survival < _BAND_RANGE[1]) & (points <= d.horizon)
    lower, upper = d.extrapolated().band(points)
    return lower[judged], survival[judged], upper[judged]


def band_coverage(d: Distribution, truth: Truth | TrueCurves) -> float:
    lower, survival, upper = _band(d, truth)
    return float(np.mean((lower <= survival) & (survival <= upper)))


def band_width(d: Distribution, truth: Truth | TrueCurves) -> float:
    lower, _, upper = _band(d, truth)
    return float(np.mean(upper - lower))


TRUTH_METRICS: dict[str, Callable[[Distribution, Truth | TrueCurves], float]] = {
    "cdf_error": curve_error,
    "band_coverage": band_coverage,
    "band_width": band_width,
}
