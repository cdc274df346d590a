"""A response with an exposure, compared with the distributions that generated it."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from nncde import NNCDERegressor, interval_censored, load, metrics
from nncde.curves.negative_binomial import NegativeBinomial

X_TEST = np.array([[-1.0], [0], [1]])


def compute_rate(X):
    return 0.8 * np.exp(0.5 * X[:, 0])


def sample_design(row_count, seed=0):
    rng = np.random.default_rng(seed)
    return rng, rng.normal(size=(row_count, 1)), rng.uniform(0.05, 2, row_count)


def fit_regressor(X, y, exposure, recipe="linear", **arguments):
    return NNCDERegressor(random_state=0, recipe=recipe).fit(X, y, exposure=exposure, **arguments)


@pytest.fixture(scope="module")
def poisson_model():
    rng, X, exposure = sample_design(3000)
    return fit_regressor(X, rng.poisson(compute_rate(X) * exposure), exposure, "default")


@pytest.mark.parametrize("exposure", [0.001, 0.05, 2, 10])
def test_counts_have_the_poisson_distribution_at_any_exposure(poisson_model, exposure):
    rate, counts = poisson_model.predict(X_TEST, exposure=1), np.arange(40)
    np.testing.assert_allclose(rate, compute_rate(X_TEST), rtol=0.08)
    distribution = poisson_model.predict_distribution(X_TEST, exposure=exposure)
    np.testing.assert_allclose(distribution.mean(), exposure * rate, rtol=1e-12)
    expected_pmf = stats.poisson.pmf(counts, exposure * compute_rate(X_TEST)[:, None])
    np.testing.assert_allclose(distribution.pmf(counts), expected_pmf, atol=0.03)


def test_the_interval_at_a_huge_exposure_allows_for_the_error_of_the_rate(poisson_model):
    lower, upper = poisson_model.predict_distribution(X_TEST, exposure=1e7).interval(0.9)
    assert ((upper / lower - 1 > 0.01) & (upper / lower - 1 < 0.3)).all()


@pytest.mark.parametrize(("clustering", "heterogeneity"), [(2, 0), (0, 0.5)])
def test_overdispersion_scales_with_exposure_as_its_cause_implies(clustering, heterogeneity):
    def build_true_distribution(mean):
        overdispersion = clustering + heterogeneity * mean
        return stats.nbinom(mean / overdispersion, 1 / (1 + overdispersion))

    rng, X, exposure = sample_design(3000)
    y = build_true_distribution(compute_rate(X) * exposure).rvs(random_state=rng)
    model, counts = fit_regressor(X, y, exposure), np.arange(60)
    for test_exposure in 0.1, 15:
        true_distribution = build_true_distribution(compute_rate(X_TEST)[:, None] * test_exposure)
        cdf = model.predict_distribution(X_TEST, test_exposure).cdf(counts)
        np.testing.assert_allclose(cdf, true_distribution.cdf(counts), atol=0.07)


def test_a_nonlinear_rate_is_recovered_from_large_overdispersed_counts():
    rng, X, _ = sample_design(1000)
    population = rng.lognormal(12, 1, len(X))
    y = rng.poisson(0.01 * (1 + X[:, 0] ** 2) * population * rng.gamma(25, 1 / 25, len(X)))
    model = fit_regressor(X, y, population, "default")
    np.testing.assert_allclose(model.predict(X_TEST, 1), [0.02, 0.01, 0.02], rtol=0.08)
    coverage = metrics.coverage(model.predict_distribution(X, population), y, 0.9)
    assert coverage == pytest.approx(0.9, abs=0.04)


def test_rows_that_differ_only_in_exposure_are_not_duplicates():
    exposure = np.tile([1.0, 9], 100)
    X = np.repeat(np.arange(100.0), 2)[:, None]
    y = np.repeat(np.tile([1, 3], 50), 2)
    rate = fit_regressor(X, y, exposure, "marginal").predict(X[:1], 1)
    np.testing.assert_allclose(rate, y.sum() / exposure.sum(), rtol=0.01)


def test_weights_and_groups_apply_to_the_rate():
    rng, X, exposure = sample_design(600)
    y, weight = (
        rng.poisson(compute_rate(X) * exposure),
        np.select([X[:, 0] > 0.5, X[:, 0] > -1], [5, 1], 0),
    )
    model = fit_regressor(
        X, y, exposure, "marginal", sample_weight=weight, groups=np.arange(len(X)) // 3
    )
    np.testing.assert_allclose(model.predict(X[:1], 1), weight @ y / (weight @ exposure), rtol=0.01)


def test_the_unit_of_exposure_changes_nothing():
    rng, X, days = sample_design(300)
    y = rng.poisson(compute_rate(X) * days)
    by_duration = fit_regressor(X, y, pd.Series(pd.to_timedelta(days, "D")))
    np.testing.assert_allclose(
        by_duration.predict(X_TEST, pd.Timedelta(days=2)),
        fit_regressor(X, y, 24 * days).predict(X_TEST, 48),
        rtol=1e-4,
    )


def test_saved_models_and_predictions_keep_the_exposure(poisson_model, tmp_path):
    exposure = np.array([0.1, 1, 30])
    distribution = poisson_model.predict_distribution(X_TEST, exposure)
    poisson_model.save(tmp_path / "model.nncde")
    distribution[[2, 0]].save(tmp_path / "prediction.nncde")
    model, prediction = load(tmp_path / "model.nncde"), load(tmp_path / "prediction.nncde")
    np.testing.assert_allclose(model.predict(X_TEST, exposure), distribution.mean())
    np.testing.assert_allclose(prediction.band([0, 30]), distribution[[2, 0]].band([0, 30]))
    with pytest.raises(ValueError, match="fitted with exposure"):
        model.predict(X_TEST)


def test_score_uses_the_exposure(poisson_model):
    rng, X, exposure = sample_design(200, seed=1)
    y = rng.poisson(compute_rate(X) * exposure)
    expected = metrics.r2(poisson_model.predict_distribution(X, exposure), y)
    assert poisson_model.score(X, y, exposure=exposure) == pytest.approx(expected)


def test_negative_binomial_curves_match_sums_over_the_pmf():
    curves, counts = (
        NegativeBinomial(np.array([[0.2], [9]]), np.array([[0], [2.0]])),
        np.arange(200),
    )
    pmf = np.array([stats.poisson.pmf(counts, 0.2), stats.nbinom.pmf(counts, 4.5, 1 / 3)])
    np.testing.assert_allclose(curves.compute_point_mass(counts[None]), pmf, atol=1e-4)
    for stop in -1.5, 2.5, np.inf:
        restricted_mean = curves.compute_restricted_mean(np.array([[stop]]))[:, 0]
        np.testing.assert_allclose(restricted_mean, pmf @ np.minimum(counts, stop), atol=1e-4)
    integral = curves.integrate_survival(np.array([[0.5]]), np.array([[np.inf]]))[:, 0]
    np.testing.assert_allclose(integral, pmf[:, 1:] @ counts[1:] / pmf[:, 1:].sum(1) - 0.5, 1e-3)
    steps = curves.compute_cumulative_hazard(counts[None, :3])
    np.testing.assert_array_equal(curves.invert_cumulative_hazard(steps), [[0, 1, 2]] * 2)


def test_invalid_uses_of_exposure_are_errors():
    rng, X, exposure = sample_design(40)
    y = rng.poisson(exposure)
    for message, arguments in {
        "must be positive": (y, np.r_[0, exposure[1:]]),
        "missing value": (y, np.r_[np.nan, exposure[1:]]),
        r"shape \(40,\)": (y, exposure[1:]),
        "negative": (y - 1, exposure),
        "censored": (interval_censored(y, y + 1), exposure),
        "does not support exposure": (y, exposure, "paper"),
    }.items():
        with pytest.raises(ValueError, match=message):
            fit_regressor(X, *arguments)
    with pytest.raises(ValueError, match="upper_bound=9"):
        NNCDERegressor(upper_bound=9).fit(X, y, exposure=exposure)
    with pytest.raises(ValueError, match="fitted without one"):
        fit_regressor(X, y, None, "marginal").predict(X, exposure)
