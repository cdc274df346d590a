"""Forward selection of products of two factors by score tests, for any generalised linear model."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from nncde.learners.period_matrix import PeriodMatrix

SIGNIFICANCE_LEVEL = 0.05  # of each family of candidates
MAX_PRODUCT_COUNT = 12
_SHORTLIST_SIZE = 12  # candidates per step that get the exact test
# A product that retains less of its variance after projection on the design is collinear with it.
_MIN_VARIANCE_FRACTION = 1e-4
_RIDGE = 1e-8  # relative to the total information; makes collinear designs solvable
_TINY = 1e-300


class RegressionFit(NamedTuple):
    """A fit, with the derivatives of each row's log-likelihood in its linear predictor.

    For a hazard these are the martingale residual and the expected event count. For a normal
    response they are the residual over the variance, and the inverse variance. With `periods`, each
    row of the design stands for one row per period, and the derivatives are (rows, periods).
    """

    coefficients: np.ndarray
    scores: np.ndarray  # the first derivatives
    information: np.ndarray  # minus the second derivatives
    periods: np.ndarray | None = None  # of the design, as in `PeriodMatrix`


class Selection(NamedTuple):
    pairs: list[tuple[int, int]]  # the factor indices of each selected product
    null_coefficients: np.ndarray  # of the design alone
    coefficients: np.ndarray  # of the design, followed by those of the products


def compute_critical_value(test_count: int) -> float:
    """Return the two-sided Bonferroni threshold on |z| for a family of `test_count` tests."""
    return float(-ndtri(SIGNIFICANCE_LEVEL / 2 / max(test_count, 1)))


def compute_critical_values(is_candidate: np.ndarray) -> np.ndarray:
    """Return the family's threshold where `is_candidate`, and infinity elsewhere."""
    critical_value = compute_critical_value(int(np.count_nonzero(is_candidate)))
    return np.where(is_candidate, critical_value, np.inf)


def _add_ridge(information_matrix: np.ndarray, fit: RegressionFit) -> np.ndarray:
    return information_matrix + _RIDGE * fit.information.sum() * np.eye(len(information_matrix))


def find_redundant_columns(
    design: np.ndarray, fit: RegressionFit, is_candidate: np.ndarray
) -> np.ndarray:
    """Return a mask of the candidate columns that backward elimination by Wald tests removes."""
    critical_value = compute_critical_value(int(np.count_nonzero(is_candidate)))
    matrix = PeriodMatrix.from_values(design, fit.periods)
    covariance = np.linalg.inv(_add_ridge(matrix.compute_gram_matrix(fit.information), fit))
    coefficients, is_redundant = fit.coefficients, np.zeros(design.shape[1], bool)
    while len(indices := np.flatnonzero(is_candidate & ~is_redundant)):
        chi_squares = coefficients[indices] ** 2 / covariance.diagonal()[indices]
        if chi_squares.min() > critical_value**2:
            break
        # Condition the normal approximation on the weakest coefficient being 0.
        weakest = indices[np.argmin(chi_squares)]
        slopes = covariance[weakest] / covariance[weakest, weakest]
        coefficients = coefficients - slopes * coefficients[weakest]
        covariance = covariance - np.outer(slopes, covariance[weakest])
        is_redundant[weakest] = True
    return is_redundant


def _approximate_statistics(factors: PeriodMatrix, fit: RegressionFit) -> np.ndarray:
    """Return |z| for all pairs of factors, which is exact if the factors are independent."""
    means, is_varying = (
        factors.sum_rows(fit.information) / fit.information.sum(),
        factors.is_varying,
    )
    centred = PeriodMatrix(
        factors.values - np.where(is_varying, 0, means),
        factors.periods - np.where(is_varying, means, 0),
    )
    variances = centred.multiply_entries(centred).compute_gram_matrix(fit.information)
    return np.abs(centred.compute_gram_matrix(fit.scores)) / np.sqrt(variances + _TINY)


def compute_score_statistics(
    products: PeriodMatrix, design: np.ndarray, fit: RegressionFit, clusters: np.ndarray
) -> np.ndarray:
    """Return |z| of the efficient score test of each column of `products`, given `design`."""
    matrix = PeriodMatrix.from_values(design, fit.periods).append_columns(products)
    information, size = matrix.compute_gram_matrix(fit.information), design.shape[1]
    projection = np.linalg.solve(
        _add_ridge(information[:size, :size], fit), information[:size, size:]
    )
    # Each row combines the columns of `matrix` to a product's residual from the design.
    contrasts = np.c_[-projection.T, np.eye(projection.shape[1])]
    row_scores = contrasts @ matrix.sum_periods(fit.scores).T
    cluster_scores = np.array([np.bincount(clusters, scores) for scores in row_scores])
    model_variances = np.sum(contrasts @ information * contrasts, axis=1)
    # The sandwich variance allows for weights, clusters and leverage points. The model's variance
    # is the larger one where events are too few to estimate it.
    variances = np.maximum(model_variances, cluster_scores.shape[1] * cluster_scores.var(1))
    is_estimable = model_variances > _MIN_VARIANCE_FRACTION * information.diagonal()[size:]
    return np.where(is_estimable, np.abs(cluster_scores.sum(1)) / np.sqrt(variances + _TINY), 0)


def select_products(
    design: np.ndarray,
    factors: np.ndarray,
    critical_values: np.ndarray,
    fit_model: Callable[..., RegressionFit],
    clusters: np.ndarray,
    null_fit: RegressionFit | None = None,
    factor_periods: np.ndarray | None = None,
) -> Selection:
    """Add the most significant product of two `factors` to `design`, until none is significant.

    `design` holds the main effects and intercepts. `critical_values[i, j]` is the threshold on |z|
    for the product of the factors i and j, or infinity to exclude it. `fit_model` fits a design
    matrix, and `clusters` numbers the independent units of the rows consecutively from 0.
    `null_fit` is the fit of `design`, if it is already known.

    If the fits have periods, `factor_periods` has those of `factors`, and `fit_model` receives the
    design's as a second argument. A factor that depends on the period must have the values 1.
    """
    pairs: list[tuple[int, int]] = []
    null_fit = fit = null_fit or fit_model(design)
    factor_matrix = PeriodMatrix.from_values(factors, factor_periods)
    matrix = PeriodMatrix.from_values(design, fit.periods)
    while len(pairs) < MAX_PRODUCT_COUNT:
        approximate_ratios = _approximate_statistics(factor_matrix, fit) / critical_values
        shortlist = np.argsort(-approximate_ratios, axis=None, kind="stable")[:_SHORTLIST_SIZE]
        left, right = np.unravel_index(shortlist, critical_values.shape)
        products = factor_matrix.select_columns(left).multiply_entries(
            factor_matrix.select_columns(right)
        )
        statistics = compute_score_statistics(products, matrix.values, fit, clusters)
        ratios = statistics / critical_values[left, right]
        best = int(np.argmax(ratios))
        if not ratios[best] > 1:
            break
        pairs.append((int(left[best]), int(right[best])))
        matrix = matrix.append_columns(products.select_columns([best]))
        if fit.periods is None:
            fit = fit_model(matrix.values)
        else:
            fit = fit_model(matrix.values, matrix.periods)
    return Selection(pairs, null_fit.coefficients, fit.coefficients)
