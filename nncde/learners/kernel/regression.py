"""Gaussian process regression on the kernel's values at inducing points (subset of regressors)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, cho_solve

from nncde.learners.kernel.cholesky import compute_cholesky_factor, invert_triangle
from nncde.learners.kernel.covariance import Kernel, compute_distances
from nncde.persistence.schema import stored

_BLOCK_SIZE = 1024  # rows
# Of the normal equations without whitening, relative to the prior precision. The predictions then
# change by about this fraction of the residuals' standard deviation.
_MAX_ROUNDING_ERROR = 1e-5


@stored("kernel_features")
@dataclass(frozen=True)
class KernelFeatures:
    """The Matérn kernels at each inducing point, the scaled basis functions, and a constant."""

    kernel: Kernel
    inducing_points: np.ndarray  # in the kernel's embedding

    def __len__(self) -> int:
        return len(self.inducing_points) + len(self.kernel.linear_scales) + 1

    def iterate_blocks(self, x: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield slices of the rows of `x`, with their features."""
        kernel, inducing_points = self.kernel, self.inducing_points.astype(float)
        for start in range(0, len(x), _BLOCK_SIZE):
            rows = slice(start, start + _BLOCK_SIZE)
            values = kernel.basis(x[rows])
            block = np.empty((len(values), len(self)))
            matern, linear, constant = np.hsplit(block, [len(inducing_points), -1])
            kernel.compute_matern(kernel.embed_rows(values), inducing_points, out=matern)
            np.multiply(values, kernel.linear_scales, out=linear)
            constant.fill(1)
            yield rows, block

    def predict_values(self, x: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """Multiply the features of `x` by `coefficients`, a vector or a matrix."""
        predictions = np.empty((len(x), *coefficients.shape[1:]))
        for rows, features in self.iterate_blocks(x):
            predictions[rows] = features @ coefficients
        return predictions


def _estimate_rounding_error(kernel: Kernel, points: np.ndarray, total_precision: float) -> float:
    """Return the rounding error of a Gram entry, over the prior precision's least eigenvalue."""
    max_entry = (kernel.smooth_variance + kernel.rough_variance) ** 2 * total_precision
    distances = compute_distances(points, points)
    np.fill_diagonal(distances, np.inf)
    # The Matérn 1/2 kernel is linear near 0, so the closest pair determines that eigenvalue.
    min_eigenvalue = kernel.rough_variance * distances.min()
    return float(np.finfo(float).eps * max_entry / min_eigenvalue)


class KernelRegression:
    """Ridge regression on the features, with the Gaussian process's prior on their coefficients.

    For a nearly noise-free response, the normal equations lose too many digits unless the features
    are whitened by that prior. Whitening doubles the cost of a row, so it is otherwise omitted.
    `total_precision` bounds the sum of the inverse noise variances of all rows that are added.
    """

    def __init__(self, features: KernelFeatures, total_precision: float) -> None:
        self.features = features
        kernel, points = features.kernel, features.inducing_points.astype(float)
        # The matrices are column-major, as in BLAS, and only their lower triangles are used.
        self.prior_precision = np.eye(len(features), order="F")
        kernel.compute_matern(points, points, self.prior_precision.T[: len(points), : len(points)])
        self.whitening: np.ndarray | None = None
        if _estimate_rounding_error(kernel, points, total_precision) > _MAX_ROUNDING_ERROR:
            self.whitening = invert_triangle(compute_cholesky_factor(self.prior_precision))
            self.prior_precision = np.eye(len(features), order="F")
        self.gram, self.moments = np.zeros_like(self.prior_precision), np.zeros(len(features))

    def add_block(self, block: np.ndarray, y: np.ndarray, noise_variances: np.ndarray) -> None:
        """Add rows to the normal equations, given their features. This overwrites `block`."""
        scale = noise_variances**-0.5
        block *= scale[:, None]
        columns = block.T
        if self.whitening is not None:
            columns = blas.dtrmm(1.0, self.whitening, columns, lower=True, overwrite_b=True)
        self.gram = blas.dsyrk(1.0, columns, 1.0, self.gram, lower=True, overwrite_c=True)
        self.moments += columns @ (scale * y)

    def add_rows(self, x: np.ndarray, y: np.ndarray, noise_variances: np.ndarray) -> None:
        """Add rows to the normal equations."""
        for rows, block in self.features.iterate_blocks(x):
            self.add_block(block, y[rows], noise_variances[rows])

    def solve_coefficients(self, noise_factor: float) -> np.ndarray:
        """Return the posterior mean, with all noise variances multiplied by `noise_factor`."""
        precision = noise_factor * self.prior_precision
        precision += self.gram
        factor = compute_cholesky_factor(precision)
        coefficients = cho_solve((factor, True), self.moments, check_finite=False)
        return coefficients if self.whitening is None else coefficients @ self.whitening
