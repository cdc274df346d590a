"""The errors in Tables 3 and 5, with the conditional mean computed by the sum in section 3.2."""

import numpy as np

from nncde.distribution import Distribution


def _compute_squared_errors(distribution: Distribution, y: np.ndarray) -> np.ndarray:
    return (y - distribution.compute_paper_mean()) ** 2


def compute_mse(distribution: Distribution, y: np.ndarray) -> float:
    return float(np.mean(_compute_squared_errors(distribution, y)))


def compute_median_squared_error(distribution: Distribution, y: np.ndarray) -> float:
    return float(np.median(_compute_squared_errors(distribution, y)))


def compute_r2(distribution: Distribution, y: np.ndarray) -> float:
    """Return 1 - MSE / variance of `y`, or NaN if `y` is constant."""
    variance = float(np.var(y))
    return 1 - compute_mse(distribution, y) / variance if variance else np.nan
