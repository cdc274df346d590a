"""The covariance function of the Gaussian process, and the gradient of its marginal likelihood.

It is the sum of a Matérn 5/2 kernel, a Matérn 1/2 kernel and a linear kernel on the basis
functions. The Matérn kernels share one embedding, in which their length scale is 1.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from scipy.linalg import blas, lapack

from nncde.learners.kernel.basis import Basis
from nncde.learners.kernel.cholesky import compute_cholesky_factor, invert_triangle
from nncde.persistence.schema import stored

_MAX_DISTANCE = 60.0  # the kernels are negligible here, and subnormal floats are slow
_MIN_SQUARED_DISTANCE = 1e-14  # the gradient divides by the distance
_CPU_CACHE_FLOATS = 2**15


def _augment_points(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return two matrices whose product has the squared distances between the rows."""
    left_norms, right_norms = np.vecdot(left, left), np.vecdot(right, right)
    return (
        np.column_stack([left, left_norms, np.ones(len(left))]),
        np.vstack([-2 * right.T, np.ones(len(right)), right_norms]),
    )


def _convert_to_distances(squared: np.ndarray) -> np.ndarray:
    """Clip the squared distances and take their square root, in place."""
    return np.sqrt(squared.clip(_MIN_SQUARED_DISTANCE, _MAX_DISTANCE**2, out=squared), out=squared)


def compute_distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the Euclidean distance of each row of `left` to each row of `right`, clipped."""
    return _convert_to_distances(np.matmul(*_augment_points(left, right)))


def _compute_decay(distance: np.ndarray) -> np.ndarray:
    """Return exp(-distance). Without AVX-512, torch's exp2 is three times as fast as np.exp."""
    return torch.from_numpy(distance * -np.log2(np.e)).exp2_().numpy()


@stored("kernel")
@dataclass(frozen=True)
class Kernel:
    basis: Basis
    embedding_weights: np.ndarray  # of the basis functions, in their input's coordinate
    mixing: np.ndarray | None  # (inputs, inputs): a linear map of those coordinates
    linear_scales: np.ndarray  # the prior standard deviations of the basis functions' slopes
    smooth_variance: float  # of the Matérn 5/2 kernel
    rough_variance: float  # of the Matérn 1/2 kernel

    @cached_property
    def _summation(self) -> np.ndarray:
        return self.basis.build_summation(self.embedding_weights)

    def embed_rows(self, basis_values: np.ndarray) -> np.ndarray:
        coordinates = basis_values @ self._summation
        return coordinates if self.mixing is None else coordinates @ self.mixing

    def compute_matern(
        self, left: np.ndarray, right: np.ndarray, out: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the sum of the Matérn kernels between two sets of embedded points."""
        covariance = np.empty((len(left), len(right))) if out is None else out
        block_size = max(_CPU_CACHE_FLOATS // len(right), 1)
        left_factor, right_factor = _augment_points(left, right)
        for start in range(0, len(left), block_size):
            rows = slice(start, start + block_size)
            distance = _convert_to_distances(left_factor[rows] @ right_factor)
            polynomial = self._compute_polynomial(distance)
            np.multiply(polynomial, _compute_decay(distance), out=covariance[rows])
        return covariance

    def _compute_polynomial(self, distance: np.ndarray) -> np.ndarray:
        """Return the factor of exp(-distance) in the sum of the Matérn kernels."""
        polynomial = distance * (self.smooth_variance / 3)
        polynomial += self.smooth_variance
        polynomial *= distance
        polynomial += self.smooth_variance + self.rough_variance
        return polynomial

    def differentiate_loss(
        self, basis_values: np.ndarray, y: np.ndarray, noise_variances: np.ndarray
    ) -> LossGradient:
        """Differentiate the negative log marginal likelihood of `y`."""
        coordinates = basis_values @ self._summation
        points = coordinates if self.mixing is None else coordinates @ self.mixing
        # The matrices are column-major, as in BLAS, and only their lower triangles are used.
        linear = np.multiply(basis_values, self.linear_scales, order="F")
        distance = compute_distances(points, points).T
        polynomial, decay = self._compute_polynomial(distance), _compute_decay(distance)
        covariance = blas.dsyrk(1.0, linear, 1.0, polynomial * decay, lower=True, overwrite_c=True)
        covariance += 1  # the prior variance of the intercept
        precision, log_determinant = _invert_covariance(covariance, noise_variances)
        dual = blas.dsymv(1.0, precision, y, lower=True)
        precision_diagonal = precision.diagonal().copy()

        # The gradient with respect to the lower triangle of the covariance matrix, and 0 above it.
        sensitivity = blas.dsyr(-1.0, dual, a=precision, lower=True, overwrite_a=True)
        noise_gradient = sensitivity.diagonal() / 2
        np.fill_diagonal(sensitivity, noise_gradient)
        linear_gradient = blas.dtrmm(2.0, sensitivity, linear, lower=True)
        polynomial_gradient = np.multiply(sensitivity, decay, out=sensitivity)
        matern_gradient = np.vdot(polynomial_gradient.T, polynomial.T)
        rough_gradient = self.rough_variance * polynomial_gradient.sum()

        # Minus the loss's derivative in each distance, divided by the distance.
        slope = np.divide(self.rough_variance, distance, out=polynomial)
        distance += 1
        distance *= self.smooth_variance / 3
        slope += distance
        slope *= polynomial_gradient
        sums = blas.dsymm(1.0, slope, np.column_stack([points, np.ones(len(y))]), lower=True)
        point_gradient = sums[:, :-1] - sums[:, -1:] * points
        coordinate_gradient = (
            point_gradient if self.mixing is None else point_gradient @ self.mixing.T
        )
        summation_gradient = basis_values.T @ coordinate_gradient
        return LossGradient(
            loss=(y @ dual + log_determinant) / 2,
            log_embedding_weights=np.vecdot(summation_gradient, self._summation),
            mixing=coordinates.T @ point_gradient,
            log_linear_scales=np.vecdot(linear_gradient.T, linear.T),
            log_smooth_variance=matern_gradient - rough_gradient,
            log_rough_variance=rough_gradient,
            noise_variances=noise_gradient,
            residuals=dual / precision_diagonal,
            residual_variances=1 / precision_diagonal,
        )


class LossGradient(NamedTuple):
    """The loss, its gradient in the named quantities, and the leave-one-out residuals."""

    loss: float
    log_embedding_weights: np.ndarray
    mixing: np.ndarray
    log_linear_scales: np.ndarray
    log_smooth_variance: float
    log_rough_variance: float
    noise_variances: np.ndarray
    residuals: np.ndarray
    residual_variances: np.ndarray


def _invert_covariance(
    covariance: np.ndarray, noise_variances: np.ndarray
) -> tuple[np.ndarray, float]:
    """Add the noise, and return the lower triangle of the inverse and the log-determinant."""
    factor = compute_cholesky_factor(covariance, noise_variances)
    log_determinant = 2 * np.log(factor.diagonal()).sum()
    inverse, _ = lapack.dlauum(invert_triangle(factor), lower=True, overwrite_c=True)
    return inverse, log_determinant
