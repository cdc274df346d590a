"""Averages of ensemble members that have the same representation as the members."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from nncde.curves.mixtures import LogisticMixture
from nncde.curves.piecewise import StepCurves
from nncde.data.support import Support

_LOGISTIC_VARIANCE = np.pi**2 / 3
# Ratio of between-member to within-member variance at which the shrinkage factor is 0.5.
_HALF_SHRINKAGE_VARIANCE_RATIO = 0.05
_VARIANCE_EPSILON = 1e-200


def average_step_curves(members: Sequence[StepCurves]) -> StepCurves:
    """Average the survival functions of `members` on the union of their knots."""
    if all(len(member.knots) == 1 for member in members):
        knots = np.unique(np.concatenate([member.knots[0] for member in members]))[None]
    else:
        row_count = len(members[0].cumulative_hazards)
        row_knots = [
            np.broadcast_to(member.knots, (row_count, member.knots.shape[1])) for member in members
        ]
        knots = np.sort(np.concatenate(row_knots, axis=1))
    survival = sum(np.exp(-member.compute_cumulative_hazard(knots)) for member in members) / len(
        members
    )
    return StepCurves.from_survival(knots, np.asarray(survival))


def _compute_clipped_moments(
    location: np.ndarray, scale: np.ndarray, support: Support
) -> tuple[np.ndarray, np.ndarray]:
    """Return each component's mean and approximate scale after clipping at the point masses.

    The distance of a component beyond a point mass is not identified, so it must not contribute.
    """
    mean, interior_probability = location, np.ones_like(location)
    for bound, has_mass, sign in (
        (support.lower, support.lower_mass, 1),
        (support.upper, support.upper_mass, -1),
    ):
        if has_mass:
            exterior_log_odds = sign * (bound - location) / scale
            mean = mean + sign * scale * np.logaddexp(0, exterior_log_odds)
            interior_probability = interior_probability * expit(-exterior_log_odds)
    return mean, scale * interior_probability


def average_aligned_mixtures(
    members: Sequence[LogisticMixture],
    weights: np.ndarray,
    support: Support,
    outlier_variance_ratio: float,
) -> LogisticMixture:
    """Average mixtures after shrinking them towards their common mean and reducing their scale.

    On nearly noise-free data the between-member variance is comparable to the within-member
    variance. The mean is then more accurate than any member's, but a plain mixture is
    overdispersed. The shrinkage vanishes with that ratio, which preserves separate modes.
    """
    component_weights = np.array([member.component_weights for member in members])
    location = np.array([member.location for member in members])
    scale = np.array([member.scale for member in members])
    weights = weights[:, None, None]
    clipped_location, clipped_scale = _compute_clipped_moments(location, scale, support)
    means = (component_weights * clipped_location).sum(2, keepdims=True)
    variances = (clipped_location - means) ** 2 + _LOGISTIC_VARIANCE * clipped_scale**2
    if np.isfinite(outlier_variance_ratio):
        # Per row, down-weight a member with an outlying second moment about the median mean.
        member_variances = (component_weights * variances).sum(2, keepdims=True)
        second_moment = member_variances + (means - np.median(means, 0)) ** 2 + _VARIANCE_EPSILON
        threshold = outlier_variance_ratio * np.median(second_moment, 0)
        weights = weights * np.minimum(threshold / second_moment, 1)
        weights = weights / weights.sum(0)
    offsets = (weights * means).sum(0) - means
    within_variance = (weights * component_weights * variances).sum((0, 2))[:, None]
    within_variance += _VARIANCE_EPSILON
    between_variance = (weights * offsets**2).sum(0)
    shrinkage = between_variance / (
        between_variance + _HALF_SHRINKAGE_VARIANCE_RATIO * within_variance
    )
    excess_variance = 2 * shrinkage**2 * np.minimum(between_variance, within_variance)
    scale_factor = np.sqrt(within_variance / (within_variance + excess_variance))
    location = means + shrinkage * offsets + scale_factor * (location - means)
    return LogisticMixture(
        np.concatenate(component_weights * weights, axis=1),
        np.concatenate(location, axis=1),
        np.concatenate(scale_factor * scale, axis=1),
    )
