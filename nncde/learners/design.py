"""Design matrices of the linear learners: scaled and optionally projected features by fold."""

from copy import copy
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from nncde.hazard.quadrature import Cells, SampledCells
from nncde.learners.features import FeatureRows, Features, winsorise
from nncde.learners.folds import Folds, RandomStream

MAX_SUBJECTS = 20_000  # a larger sample has a negligible effect on a linear fit
MAX_DIMENSIONS = 200
POINTS_PER_PATH = 16
# Added to each feature's squared z-statistic (expectation 1 under the null) to scale its prior.
_PRIOR_SCALE_OFFSET = 0.5
# Threshold on a principal component's standard deviation, for standardised columns.
_COLLINEARITY_THRESHOLD = 0.15
_ROWS_PER_COMPONENT, _MIN_COMPONENTS, _MAX_COMPONENTS = 8, 2, 48
_EPSILON = 1e-12
_MIN_RELATIVE_VARIANCE = 1e-12  # relative to the largest variance


class FeatureConfig(NamedTuple):
    """How a learner encodes the covariates as features."""

    bins: int = 0  # of each covariate's piecewise-linear encoding
    basis_scale: float = 1.0
    whitened: bool = False
    clipped: bool = True


DEFAULT_FEATURE_CONFIG = FeatureConfig()


def get_feature_rows(
    folds: Folds, feature_config: FeatureConfig = DEFAULT_FEATURE_CONFIG
) -> FeatureRows:
    def build_rows() -> FeatureRows:
        x = folds.data.x
        projection = _compute_whitening(folds) if feature_config.whitened else None
        features = Features.fit(
            x,
            feature_config.bins,
            feature_config.basis_scale,
            folds.create_rng(RandomStream.FEATURES),
            projection,
        )
        return FeatureRows(x, replace(features, clipped=feature_config.clipped))

    return folds.get_or_compute(feature_config, build_rows)


def _get_principal_components(folds: Folds) -> tuple[np.ndarray, np.ndarray]:
    x = folds.data.x
    sample = x[:: len(x) // MAX_SUBJECTS + 1]
    max_count = int(np.clip(len(x) / _ROWS_PER_COMPONENT, _MIN_COMPONENTS, _MAX_COMPONENTS))
    return folds.get_or_compute(
        "components", lambda: compute_principal_directions(sample.astype(float), max_count)
    )


def _compute_whitening(folds: Folds) -> np.ndarray:
    """Return the whitening projection, which makes low-variance directions learnable."""
    directions, deviations = _get_principal_components(folds)
    return directions / deviations


def is_collinear(folds: Folds) -> bool:
    _, deviations = _get_principal_components(folds)
    return bool(np.count_nonzero(deviations < _COLLINEARITY_THRESHOLD) > 1)


def sample_training_subjects(folds: Folds, fold: int) -> np.ndarray:
    """Return the indices of a fold's training subjects, subsampled to `MAX_SUBJECTS`."""
    subjects = np.flatnonzero(folds.get_training_mask(fold))
    if len(subjects) > MAX_SUBJECTS:
        return folds.create_rng(RandomStream.SUBSAMPLE, fold).choice(
            subjects, MAX_SUBJECTS, replace=False
        )
    return subjects


def sample_training_cells(folds: Folds, fold: int, max_count: int = MAX_SUBJECTS) -> Cells:
    """Return the quadrature points of a fold's training subjects, at most `max_count` of them."""
    quadrature = copy(folds.get_quadratures(fold)[0])
    if isinstance(quadrature, SampledCells):
        quadrature.fixed_point_count = POINTS_PER_PATH
    subjects = np.arange(quadrature.size)
    if quadrature.size > max_count:
        subjects = folds.create_rng(RandomStream.SUBSAMPLE, fold).choice(
            quadrature.size, max_count, replace=False
        )
    return next(quadrature.draw(subjects, None))


def compute_robust_scale(values: np.ndarray) -> float:
    """Return the winsorised standard deviation of `values`, with a positive fallback."""
    return float(winsorise(values).std() or values.std() or 1)


def compute_z_statistics(matrix: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Return each column's z-statistic for its correlation with `residuals`."""
    centred = residuals - residuals.mean()
    return centred @ matrix / (matrix.std(0) * np.linalg.norm(centred) + _EPSILON)


@dataclass(frozen=True)
class Design:
    """A linear map from features to the columns of a design matrix."""

    scale: np.ndarray
    directions: np.ndarray | None  # (features, size)

    @classmethod
    def from_fold(
        cls, folds: Folds, fold: int, features: FeatureRows, adaptive_penalty_exponent: float
    ) -> Self:
        episodes = folds.episodes
        episode_counts = episodes.last_indices - episodes.first_indices + 1
        rows = episodes.row[np.repeat(folds.get_training_mask(fold), episode_counts)]
        rows = rows[:: len(rows) // MAX_SUBJECTS + 1]
        matrix, scale = features[rows], np.ones(len(features.features), np.float32)
        if adaptive_penalty_exponent:
            z_statistics = [
                compute_z_statistics(matrix, residuals[rows])
                for residuals in folds.data.outcome.residuals_by_cause
            ]
            prior_scale = (_PRIOR_SCALE_OFFSET + np.mean(np.square(z_statistics), axis=0)) ** (
                adaptive_penalty_exponent / 2
            )
            scale = (prior_scale / np.sqrt(np.mean(prior_scale**2))).astype(np.float32)
        if matrix.shape[1] <= min(len(matrix), MAX_DIMENSIONS):
            return cls(scale, None)
        return cls(scale, compute_principal_directions(matrix * scale, MAX_DIMENSIONS)[0])

    @property
    def size(self) -> int:
        return len(self.scale) if self.directions is None else self.directions.shape[1]

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        scaled = matrix * self.scale
        return (scaled if self.directions is None else scaled @ self.directions).astype(float)

    def compute_slopes(self, coefficients: np.ndarray) -> np.ndarray:
        """Convert design coefficients, along the last axis, to slopes of the features."""
        if self.directions is not None:
            coefficients = coefficients @ self.directions.T
        return coefficients * self.scale


def compute_principal_directions(
    matrix: np.ndarray, max_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the leading directions as columns, and the root mean square along each."""
    is_wide = matrix.shape[1] > len(matrix)
    variances, vectors = np.linalg.eigh(matrix @ matrix.T if is_wide else matrix.T @ matrix)
    min_variance = max(np.finfo(matrix.dtype).eps, _MIN_RELATIVE_VARIANCE) * variances[-1]
    leading = np.flatnonzero(variances > min_variance)[::-1][:max_count]
    singular_values, vectors = np.sqrt(variances[leading]), vectors[:, leading]
    return (matrix.T @ vectors / singular_values if is_wide else vectors), singular_values / len(
        matrix
    ) ** 0.5
