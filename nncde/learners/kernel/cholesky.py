"""Cholesky factors and their inverses. Column-major matrices are fastest, as LAPACK uses them."""

import numpy as np
from scipy.linalg import blas, lapack

_RELATIVE_JITTERS = 1e-12, 1e-10, 1e-8, 1e-6, 1e-4, 1e-2
_MAX_UNSPLIT_SIZE = 48


def compute_cholesky_factor(matrix: np.ndarray, shift: np.ndarray | float = 0.0) -> np.ndarray:
    """Factorise the lower triangle of `matrix`, with `shift` added to its diagonal.

    The diagonal is inflated by the smallest jitter that admits a factor.
    """
    diagonal = matrix.diagonal() + shift
    for jitter in _RELATIVE_JITTERS:
        inflated = matrix.copy(order="F")
        np.fill_diagonal(inflated, diagonal * (1 + jitter))
        factor, status = lapack.dpotrf(inflated, lower=True, overwrite_a=True)
        if status == 0:
            return factor
    raise np.linalg.LinAlgError(f"The matrix is not positive definite with jitter={jitter}.")


def invert_triangle(triangle: np.ndarray) -> np.ndarray:
    """Invert a lower triangular matrix in place, by blocks, which is faster than dtrtri alone."""
    if len(triangle) <= _MAX_UNSPLIT_SIZE:
        triangle[:], _ = lapack.dtrtri(triangle, lower=True)
        return triangle
    half = len(triangle) // 2
    top, bottom = invert_triangle(triangle[:half, :half]), invert_triangle(triangle[half:, half:])
    corner = blas.dtrmm(-1.0, bottom, triangle[half:, :half], lower=True)
    triangle[half:, :half] = blas.dtrmm(1.0, top, corner, side=1, lower=True, overwrite_b=True)
    return triangle
