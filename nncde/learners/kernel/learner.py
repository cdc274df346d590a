"""A Gaussian process for a response's location, with a mixture network for its residuals."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from nncde.learners.design import compute_robust_scale, compute_z_statistics
from nncde.learners.folds import Folds, RandomStream
from nncde.learners.kernel.basis import Basis
from nncde.learners.kernel.hyperparameters import KernelEstimate, estimate_kernel
from nncde.learners.kernel.inducing import (
    MIN_CLUSTER_SIZE,
    draw_inducing_points,
    select_dissimilar_rows,
)
from nncde.learners.kernel.regression import KernelFeatures, KernelRegression
from nncde.learners.kernel.transform import ResponseTransform, select_transform
from nncde.learners.location_scale.base import LocationScaleModel, ResidualMixtureLearner
from nncde.persistence.schema import stored

_MAX_SUBJECTS = 12_000
_MAX_KERNEL_SUBJECTS = 3000  # for the basis and the hyperparameters
_MAX_INDUCING_COUNT, _INDUCING_POINTS_PER_ROW = 1000, 1.25
# Validation rescales the noise, because a batch cannot resolve what all rows do.
_NOISE_FACTORS = 0.3, 1.0, 3.0
_MIN_SCALE = 1e-9
_MAX_SHAPE_COLUMNS, _MIN_SHAPE_Z_STATISTIC = 12, 3.0


@stored("gaussian_processes")
@dataclass(frozen=True)
class GaussianProcesses(LocationScaleModel):
    """One kernel for each fold, estimated from that fold's training subjects."""

    features: tuple[KernelFeatures, ...]
    fold_coefficients: tuple[np.ndarray, ...]  # fitted to the fold's training subjects
    refitted_coefficients: tuple[np.ndarray, ...]  # fitted to all subjects
    transform: ResponseTransform
    scale: float  # of the transformed response's out-of-fold residuals
    shape_columns: np.ndarray  # the columns of x on which the residuals' distribution can depend

    def _convert_values(self, x: np.ndarray, values: np.ndarray) -> np.ndarray:
        location, log_slope = self.transform.invert_values(values)
        return np.c_[location, log_slope + np.log(self.scale), x[:, self.shape_columns]]

    def predict(self, x: np.ndarray, fold: int) -> np.ndarray:
        values = self.features[fold].predict_values(x, self.fold_coefficients[fold])
        return self._convert_values(x, values)

    def predict_refitted(self, x: np.ndarray) -> np.ndarray:
        pairs = zip(self.features, self.refitted_coefficients, strict=True)
        values = [features.predict_values(x, coefficients) for features, coefficients in pairs]
        return self._convert_values(x, np.mean(values, axis=0))


class _Sample(NamedTuple):
    """Subjects in random order."""

    x: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    fold: np.ndarray

    def select_rows(self, rows: np.ndarray | slice) -> _Sample:
        return _Sample(*(values[rows] for values in self))

    def find_kernel_rows(self, fold: int) -> np.ndarray:
        return np.flatnonzero(self.fold != fold)[:_MAX_KERNEL_SUBJECTS]


def _draw_sample(folds: Folds, rng: np.random.Generator) -> _Sample:
    """Draw at most `_MAX_SUBJECTS` subjects, such that no fold is empty."""
    fold_subjects = [
        rng.permutation(np.flatnonzero(folds.subject_fold == fold))[: _MAX_SUBJECTS // folds.count]
        for fold in range(folds.count)
    ]
    subjects = rng.permutation(np.concatenate(fold_subjects))
    rows = folds.episodes.row[subjects]
    y, subject_fold = folds.clipped_outcomes[subjects], folds.subject_fold[subjects]
    return _Sample(folds.data.x[rows], y, folds.data.weight[rows], subject_fold)


class _FoldFit(NamedTuple):
    regression: KernelRegression  # with the rows of all folds
    coefficients: np.ndarray  # (features, noise factors)
    residuals: np.ndarray  # (validation subjects, noise factors)


def _fit_fold(
    sample: _Sample,
    fold: int,
    estimate: KernelEstimate,
    mean_outlier_variances: np.ndarray,
    dissimilar_x: np.ndarray,
    rng: np.random.Generator,
) -> _FoldFit:
    kernel = estimate.kernel
    count = min(int(_INDUCING_POINTS_PER_ROW * len(sample.y)), _MAX_INDUCING_COUNT)
    points = draw_inducing_points(kernel.embed_rows(kernel.basis(dissimilar_x)), count, rng)
    features = KernelFeatures(kernel, points)
    is_validation = sample.fold == fold
    training, validation = sample.select_rows(~is_validation), sample.select_rows(is_validation)
    training_noise = estimate.noise_variance / training.weight
    training_noise[:_MAX_KERNEL_SUBJECTS] += estimate.outlier_variances
    validation_noise = estimate.noise_variance / validation.weight
    validation_noise += mean_outlier_variances[is_validation]
    regression = KernelRegression(features, sample.weight.sum() / estimate.noise_variance)
    regression.add_rows(training.x, training.y, training_noise)
    coefficients = np.column_stack([*map(regression.solve_coefficients, _NOISE_FACTORS)])
    residuals = np.empty((len(validation.y), len(_NOISE_FACTORS)))
    for rows, block in features.iterate_blocks(validation.x):
        residuals[rows] = validation.y[rows, None] - block @ coefficients
        regression.add_block(block, validation.y[rows], validation_noise[rows])
    return _FoldFit(regression, coefficients, residuals)


def _average_outlier_variances(sample: _Sample, estimates: list[KernelEstimate]) -> np.ndarray:
    """Average each subject's outlier variance over the folds in which it is a training subject."""
    total = np.zeros(len(sample.y))
    for fold, estimate in enumerate(estimates):
        total[sample.find_kernel_rows(fold)] += estimate.outlier_variances
    return total / (len(estimates) - 1)


def _estimate_kernels(
    sample: _Sample, fold_count: int, has_mixing: bool, rng: np.random.Generator
) -> tuple[ResponseTransform, list[KernelEstimate]]:
    subsets = [sample.select_rows(sample.find_kernel_rows(fold)) for fold in range(fold_count)]
    first = subsets[0]
    identity = ResponseTransform.from_exponent(sample.y, 1.0)
    first_basis = Basis.fit(first.x, identity(first.y), first.weight, rng)
    transform = select_transform(first_basis(sample.x[:_MAX_KERNEL_SUBJECTS]), sample.y)
    estimates = []
    for x, y, weight, _ in subsets:
        values = transform(y)
        basis = Basis.fit(x, values, weight, rng)
        estimates.append(estimate_kernel(basis, x, values, weight, has_mixing, rng))
    return transform, estimates


def _select_shape_columns(x: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Return the columns that are most associated with the size of the residuals."""
    ranks = rankdata(np.abs(residuals))
    linear, quadratic = (compute_z_statistics(values, ranks) for values in (x, np.abs(x)))
    statistics = np.maximum(np.abs(linear), np.abs(quadratic))
    columns = np.argsort(-statistics)[:_MAX_SHAPE_COLUMNS]
    return columns[statistics[columns] > _MIN_SHAPE_Z_STATISTIC]


def _get_dissimilar_x(folds: Folds) -> np.ndarray:
    x, rng = folds.data.x, folds.create_rng(RandomStream.KERNEL)
    return folds.get_or_compute("dissimilar rows", lambda: x[select_dissimilar_rows(x, rng)])


def has_enough_dissimilar_rows(folds: Folds) -> bool:
    """Return whether inducing points can be drawn without disclosing a row."""
    return len(_get_dissimilar_x(folds)) >= 2 * MIN_CLUSTER_SIZE


@dataclass(frozen=True)
class GaussianProcessLearner(ResidualMixtureLearner):
    has_mixing: bool = False  # whether the kernel learns linear combinations of its inputs

    def fit_location_scale(self, folds: Folds) -> GaussianProcesses:
        rng = folds.create_rng(RandomStream.KERNEL, self.seed_key)
        sample = _draw_sample(folds, rng)
        transform, estimates = _estimate_kernels(sample, folds.count, self.has_mixing, rng)
        sample = sample._replace(y=transform(sample.y))
        outlier_variances = _average_outlier_variances(sample, estimates)
        fits = [
            _fit_fold(sample, fold, estimate, outlier_variances, _get_dissimilar_x(folds), rng)
            for fold, estimate in enumerate(estimates)
        ]
        residuals = np.concatenate([fit.residuals for fit in fits])
        fold_order = np.argsort(sample.fold, kind="stable")
        best = int(np.argmin(sample.weight[fold_order] @ np.abs(residuals)))
        return GaussianProcesses(
            tuple(fit.regression.features for fit in fits),
            tuple(fit.coefficients[:, best] for fit in fits),
            tuple(fit.regression.solve_coefficients(_NOISE_FACTORS[best]) for fit in fits),
            transform,
            max(compute_robust_scale(residuals[:, best]), _MIN_SCALE),
            _select_shape_columns(sample.x[fold_order], residuals[:, best]),
        )
