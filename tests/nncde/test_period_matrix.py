import numpy as np
import pytest

from nncde.learners.period_matrix import PeriodMatrix
from nncde.learners.screening import (
    RegressionFit,
    compute_critical_values,
    select_products,
)


def expand_rows(values, periods):
    return (values[:, None] * periods).reshape(-1, values.shape[1])


@pytest.mark.parametrize("period_count", [1, 3])
def test_operations_match_the_expanded_matrix(period_count):
    rng = np.random.default_rng(0)
    periods = np.c_[np.eye(period_count), np.ones((period_count, 2)), rng.random(period_count)]
    matrix = PeriodMatrix.from_values(rng.normal(size=(20, periods.shape[1])), periods)
    expanded = expand_rows(matrix.values, periods)
    weights, coefficients = (rng.normal(size=size) for size in expanded.shape)
    np.testing.assert_allclose(
        matrix.combine_columns(coefficients).ravel(), expanded @ coefficients
    )
    np.testing.assert_allclose(matrix.sum_rows(weights), weights @ expanded)
    np.testing.assert_allclose(
        matrix.compute_gram_matrix(weights), (expanded.T * weights) @ expanded
    )


def test_screening_by_period_matches_screening_of_the_expanded_rows():
    rng, sample_count = np.random.default_rng(0), 400
    # Four covariates, and the indicators of three periods.
    values = np.c_[rng.normal(size=(sample_count, 4)), np.ones((sample_count, 3))]
    periods = np.c_[np.ones((3, 4)), np.eye(3)]
    rows = expand_rows(values, periods)
    response = rows[:, 0] * rows[:, 1] + rows[:, 2] * rows[:, 5] + rng.normal(size=len(rows))
    critical_values = compute_critical_values(np.triu(np.ones((7, 7), bool), 1))

    def fit_rows(design):
        coefficients = np.linalg.lstsq(design, response)[0]
        return RegressionFit(coefficients, response - design @ coefficients, np.ones(len(design)))

    def fit_samples(design, design_periods=periods):
        fit = fit_rows(expand_rows(design, design_periods))
        derivatives = (array.reshape(sample_count, -1) for array in (fit.scores, fit.information))
        return RegressionFit(fit.coefficients, *derivatives, design_periods)

    clusters = np.arange(sample_count)
    expected = select_products(rows, rows, critical_values, fit_rows, clusters.repeat(3))
    actual = select_products(values, values, critical_values, fit_samples, clusters, None, periods)
    assert actual.pairs == expected.pairs
    assert sorted(actual.pairs) == [(0, 1), (2, 5)]
    np.testing.assert_allclose(actual.coefficients, expected.coefficients)
