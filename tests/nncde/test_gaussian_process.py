"""The Gaussian process on its own, and the absence of training rows from its stored form."""

from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load_file
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal

from nncde import NNCDERegressor, load
from nncde.learners.kernel.basis import Basis
from nncde.learners.kernel.cholesky import compute_cholesky_factor, invert_triangle
from nncde.learners.kernel.covariance import Kernel
from nncde.learners.kernel.learner import GaussianProcesses
from nncde.learners.kernel.regression import KernelFeatures, KernelRegression
from nncde.learners.kernel.transform import select_transform
from nncde.recipes.default_regression import GAUSSIAN_PROCESS, PROJECTED_GAUSSIAN_PROCESS

ROW_COUNT = 200


def fit_process(X, y, learner=GAUSSIAN_PROCESS, **arguments):
    folds = NNCDERegressor(random_state=0)._plan_recipe(X, y, **arguments).folds
    return learner.fit_location_scale(folds), folds


def predict_location(model, folds, X):
    return model.predict_refitted(folds.data.encoder.transform(X, warn=False))[:, 0]


def compute_out_of_fold_errors(model, folds):
    x, y = folds.data.x[folds.episodes.row], folds.clipped_outcomes
    locations = np.array([model.predict(x, fold)[:, 0] for fold in range(folds.count)])
    return y - locations[folds.subject_fold, np.arange(len(y))]


def compute_rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.fixture(scope="module")
def small_problem():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 3)).astype(np.float32)
    y = np.sin(x[:, 0]) + x[:, 1] + 0.1 * rng.normal(size=len(x))
    basis = Basis.fit(x, y, np.ones(len(x)), rng)
    weights, scales = rng.uniform(0.1, 0.5, (2, len(basis.terms)))
    kernel = Kernel(basis, weights, np.eye(3) + 0.2 * rng.normal(size=(3, 3)), scales, 0.7, 0.2)
    return kernel, x, y, rng.uniform(0.05, 0.2, len(x))


def compute_covariance(kernel, left, right):
    left, right = kernel.basis(left), kernel.basis(right)
    distance = cdist(kernel.embed_rows(left), kernel.embed_rows(right))
    smooth = kernel.smooth_variance * (1 + distance + distance**2 / 3)
    linear = left * kernel.linear_scales**2 @ right.T
    return (smooth + kernel.rough_variance) * np.exp(-distance) + linear + 1


@pytest.mark.parametrize(
    "name", ["embedding_weights", "linear_scales", "smooth_variance", "rough_variance", "mixing"]
)
def test_gradient_matches_finite_differences_of_normal_density(small_problem, name):
    kernel, x, y, noise = small_problem
    value, step = getattr(kernel, name), 1e-5
    direction = np.random.default_rng(1).normal(size=np.shape(value))

    def compute_loss(size):
        changed = replace(kernel, **{name: value * np.exp(size * direction)})
        covariance = compute_covariance(changed, x, x) + np.diag(noise)
        return -multivariate_normal.logpdf(y, cov=covariance)

    result = kernel.differentiate_loss(kernel.basis(x), y, noise)
    gradient = result.mixing * value if name == "mixing" else getattr(result, f"log_{name}")
    expected = (compute_loss(step) - compute_loss(-step)) / (2 * step)
    assert np.sum(gradient * direction) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("total_precision", "is_whitened"), [(1e3, False), (1e15, True)])
def test_regression_equals_exact_process_if_rows_are_inducing_points(
    small_problem, total_precision, is_whitened
):
    kernel, x, y, noise = small_problem
    features = KernelFeatures(kernel, kernel.embed_rows(kernel.basis(x)))
    regression = KernelRegression(features, total_precision)
    assert (regression.whitening is not None) == is_whitened
    regression.add_rows(x[:25], y[:25], noise[:25])
    regression.add_rows(x[25:], y[25:], noise[25:])
    new_x = x + np.float32(0.3)
    actual = regression.features.predict_values(new_x, regression.solve_coefficients(2.0))
    dual = np.linalg.solve(compute_covariance(kernel, x, x) + np.diag(2 * noise), y)
    np.testing.assert_allclose(actual, compute_covariance(kernel, new_x, x) @ dual, atol=1e-5)


def test_triangle_inverse_is_correct_for_uneven_blocks():
    values = np.random.default_rng(0).normal(size=(151, 151))
    factor = compute_cholesky_factor(values @ values.T, shift=1.0)
    np.testing.assert_allclose(invert_triangle(factor.copy()), np.linalg.inv(factor), atol=1e-10)


@pytest.mark.parametrize(("function", "exponent"), [(np.exp, 0), (np.square, 0.5), (np.abs, 1)])
def test_transform_recovers_exponent(function, exponent):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (500, 3))
    y = function(2 + x.sum(1) / 3 + 0.02 * rng.normal(size=len(x)))
    transform = select_transform(x, y)
    assert transform.exponent == exponent
    np.testing.assert_allclose(transform.invert_values(transform(y))[0], y)


def test_process_recovers_noise_free_branches():
    rng = np.random.default_rng(0)
    X = np.c_[rng.uniform(-1, 1, (2 * ROW_COUNT, 4)), rng.integers(2, size=2 * ROW_COUNT)]
    y = np.where(X[:, 4] == 1, 3 * X[:, 0] - X[:, 1], 2 * X[:, 2] - 4)
    model, folds = fit_process(X[:ROW_COUNT], y[:ROW_COUNT])
    errors = predict_location(model, folds, X[ROW_COUNT:]) - y[ROW_COUNT:]
    assert np.median(np.abs(errors)) < 0.005 * y.std()


def test_process_recovers_step_and_slope_despite_outliers():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (2 * ROW_COUNT, 3))
    expected = X[:, 0] + np.where(X[:, 1] > 0.3, 2, 0)
    y = rng.normal(expected, 0.1)[:ROW_COUNT]
    y[:4] += 5
    model, folds = fit_process(X[:ROW_COUNT], y)
    errors = predict_location(model, folds, X[ROW_COUNT:]) - expected[ROW_COUNT:]
    assert np.quantile(np.abs(errors), 0.9) < 0.08


def test_projection_improves_function_of_linear_combination():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (ROW_COUNT, 5))
    y = rng.normal(np.sin(2 * X.sum(1)), 0.1)
    plain, projected = (
        compute_rms(compute_out_of_fold_errors(*fit_process(X, y, learner)))
        for learner in (GAUSSIAN_PROCESS, PROJECTED_GAUSSIAN_PROCESS)
    )
    assert projected < 0.7 * plain


def test_process_predicts_weighted_mean():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (2 * ROW_COUNT, 2))
    shift, weight = np.tile([1.0, -1.0], ROW_COUNT), np.tile([1.5, 0.5], ROW_COUNT)
    model, folds = fit_process(X, X[:, 0] + shift, sample_weight=weight)
    assert np.mean(predict_location(model, folds, X) - X[:, 0]) == pytest.approx(0.5, abs=0.1)


def test_out_of_fold_errors_are_not_optimistic_for_many_irrelevant_columns():
    rng = np.random.default_rng(0)
    y = rng.normal(size=60)
    errors = compute_out_of_fold_errors(*fit_process(rng.normal(size=(len(y), 300)), y))
    assert compute_rms(errors) > 0.95 * y.std()


def test_out_of_fold_errors_are_not_optimistic_for_groups():
    rng = np.random.default_rng(0)
    groups = np.arange(ROW_COUNT) // 4
    X = rng.normal(size=(ROW_COUNT, 4))[groups] + 0.01 * rng.normal(size=(ROW_COUNT, 4))
    y = rng.normal(rng.normal(size=ROW_COUNT)[groups], 0.1)
    errors = compute_out_of_fold_errors(*fit_process(X, y, groups=groups))
    assert compute_rms(errors) > 0.9 * y.std()


def simulate_design(name, rng):
    if name == "continuous":
        return rng.normal(size=(ROW_COUNT, 8))
    if name == "binary":
        return rng.integers(2, size=(ROW_COUNT, 24)).astype(float)
    repeated = rng.normal(size=(ROW_COUNT // 10, 8)).repeat(10, axis=0)
    return repeated + {"repeated": 0, "nearly repeated": 0.02}[name] * rng.normal(
        size=(ROW_COUNT, 8)
    )


@pytest.mark.parametrize("design", ["continuous", "binary", "repeated", "nearly repeated"])
def test_inducing_points_do_not_disclose_rows(design):
    rng = np.random.default_rng(0)
    X = simulate_design(design, rng)
    model, folds = fit_process(X, np.tanh(X - X.mean(0)).sum(1) + 0.1 * rng.normal(size=len(X)))
    new_x = folds.data.encoder.transform(simulate_design(design, rng), warn=False)
    for features in model.features:
        kernel, points = features.kernel, features.inducing_points
        rows, new_rows = (kernel.embed_rows(kernel.basis(x)) for x in (folds.data.x, new_x))
        # Unrelated rows show how close to a training row a point comes by chance.
        distances, chance_distances = (
            cdist(values / rows.std(0), rows / rows.std(0)).min(1) for values in (points, new_rows)
        )
        assert np.median(distances) > 0.5 * np.median(chance_distances)
        assert distances.min() > 0.25 * chance_distances.min()
        if design == "binary":
            midpoints = (rows.min(0) + rows.max(0)) / 2
            mismatches = cdist(points > midpoints, rows > midpoints, "hamming").min(1)
            assert np.mean(mismatches == 0) < 0.05


def test_default_omits_process_if_few_rows_are_distinct():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4, 6)).repeat(30, axis=0)
    recipe = NNCDERegressor(random_state=0)._plan_recipe(X, rng.normal(X[:, 0]))
    assert GAUSSIAN_PROCESS not in recipe.learners


def test_model_file_restores_process_and_contains_no_row(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (ROW_COUNT, 5))
    y = rng.normal(np.sin(4 * X[:, 0]) * X[:, 1], 0.02)
    model, path = NNCDERegressor(random_state=0).fit(X, y), tmp_path / "model.nncde"
    model.save(path)
    restored = load(path)
    regressions = [getattr(item, "location_scale", None) for item in restored.ensemble_.models]
    assert any(isinstance(regression, GaussianProcesses) for regression in regressions)
    np.testing.assert_array_equal(restored.predict(X), model.predict(X))
    np.testing.assert_allclose(restored.predict(X[:1]), model.predict(X)[:1], atol=1e-5)

    arrays = load_file(path).values()
    stored_values = np.concatenate([array.ravel().astype(np.float32) for array in arrays])
    # Single values are stored as quantiles of their columns, but no row is complete.
    for table in X, model.encoder_.transform(X):
        assert not np.isin(table.astype(np.float32), stored_values).all(1).any()
    assert np.isin(y.astype(np.float32), stored_values).mean() < 0.2
