"""Point masses, integer responses and bounds, compared with closed forms."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit
from sklearn.model_selection import KFold

from nncde import NNCDERegressor, NNCDESurvival, load, metrics, survival_outcome

X_TEST = np.array([[-1.0], [0], [1]])


def fit_regressor(X, y, **parameters):
    return NNCDERegressor(random_state=0, **parameters).fit(X, y)


def sample_payments(rng, x):
    return np.where(rng.random(len(x)) < expit(x - 0.8), rng.lognormal(4 + 0.3 * x), 0)


RESPONSE_SAMPLERS = {
    "normal": lambda rng, x: rng.normal(x),
    "payments": sample_payments,
    "counts": lambda rng, x: rng.poisson(np.exp(x / 2)),
    "large counts": lambda rng, x: rng.negative_binomial(2, 1 / (1 + 40 * np.exp(x))),
    "signed integers": lambda rng, x: np.round(rng.normal(3 * x, 4)),
    "ratings": lambda rng, x: np.round(rng.normal(3 + x)).clip(1, 5),
    "binary": lambda rng, x: rng.binomial(1, expit(x)),
    "exponential": lambda rng, x: rng.exponential(np.exp(x)),
    "lognormal": lambda rng, x: rng.lognormal(x),
    "proportions": lambda rng, x: rng.normal(0.5 + 0.2 * x, 0.3).clip(0, 1),
    "capped": lambda rng, x: np.minimum(rng.normal(x), 0.5),
}


def sample_data(kind, row_count, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=row_count)
    return x[:, None], RESPONSE_SAMPLERS[kind](rng, x)


def test_zero_probability_depends_on_the_covariates(tmp_path):
    fit_regressor(*sample_data("payments", 4000)).save(tmp_path / "model.nncde")
    distribution = load(tmp_path / "model.nncde").predict_distribution(X_TEST)
    np.testing.assert_allclose(distribution.cdf(0), expit(0.8 - X_TEST), atol=0.03)
    np.testing.assert_allclose(distribution.pmf(0), distribution.cdf(0))
    assert not distribution.pmf([-1, 50.5]).any()
    assert not distribution.quantile(0.05).any()
    true_mean = expit(X_TEST - 0.8) * np.exp(4.5 + 0.3 * X_TEST)
    # The tolerance is two standard errors at x = -1.
    np.testing.assert_allclose(distribution.mean(), true_mean[:, 0], rtol=0.25)
    lower, upper = distribution.band([-1, 0])
    assert (lower[:, 0] == 1).all()
    assert (lower[:, 1] < distribution.survival(0)[:, 0]).all()
    assert (upper[:, 1] > distribution.survival(0)[:, 0]).all()


def test_count_pmf_matches_the_poisson_pmf():
    distribution, counts = (
        fit_regressor(*sample_data("counts", 3000)).predict_distribution(X_TEST),
        np.arange(8),
    )
    np.testing.assert_allclose(
        distribution.pmf(counts), stats.poisson.pmf(counts, np.exp(X_TEST / 2)), atol=0.03
    )
    assert not distribution.pmf([-1, 0.5]).any()


def test_binary_pmf_matches_the_true_probability():
    distribution = fit_regressor(*sample_data("binary", 3000)).predict_distribution(X_TEST)
    np.testing.assert_allclose(
        distribution.pmf([0, 1]), np.c_[expit(-X_TEST), expit(X_TEST)], atol=0.03
    )


def test_proportions_have_a_point_mass_at_each_bound():
    distribution = fit_regressor(*sample_data("proportions", 3000)).predict_distribution(X_TEST)
    latent_distribution = stats.norm(0.5 + 0.2 * X_TEST, 0.3)
    np.testing.assert_allclose(
        distribution.pmf([0, 1]),
        np.c_[latent_distribution.cdf(0), latent_distribution.sf(1)],
        atol=0.025,
    )


@pytest.mark.parametrize(
    ("kind", "expected_description"),
    [
        ("normal", "continuous"),
        ("payments", "continuous, at least 0 (a point mass)"),
        ("counts", "integers, at least 0"),
        ("signed integers", "integers"),
        ("ratings", "integers, at least 1, at most 5"),
        ("lognormal", "continuous, at least 0"),
        ("capped", "continuous, at most 0.5 (a point mass)"),
    ],
)
def test_support_is_inferred_from_the_data(kind, expected_description):
    assert (
        fit_regressor(*sample_data(kind, 400), recipe="marginal").support_.describe()
        == expected_description
    )


def test_explicit_bounds_override_the_inferred_bounds():
    X, y = sample_data("exponential", 300)
    assert fit_regressor(X, y).predict_distribution(X).quantile(1e-4).min() >= 0
    assert fit_regressor(X, y, lower_bound=-np.inf).predict_distribution(X).quantile(1e-4).min() < 0
    assert (
        fit_regressor(X, y, upper_bound=y.max() + 1).predict_distribution(X).cdf(y.max() + 1).min()
        == 1
    )
    with pytest.raises(ValueError, match="outside lower_bound=1"):
        fit_regressor(X, y, lower_bound=1)


@pytest.mark.parametrize("kind", RESPONSE_SAMPLERS)
@settings(max_examples=2)
@given(seed=st.integers(0, 999), row_count=st.integers(30, 300))
def test_quantiles_samples_pmf_and_mean_agree_with_the_cdf(kind, seed, row_count):
    X, y = sample_data(kind, row_count, seed)
    model = fit_regressor(X, y, max_epochs=10)
    distribution, support = model.predict_distribution(X_TEST), model.support_
    levels = (np.arange(4000) + 0.5) / 4000
    quantiles, draws = distribution.quantile(levels), distribution.sample(4000, random_state=0)
    for values in quantiles, draws:
        assert support.lower <= values.min() <= values.max() <= support.upper
        assert not support.is_integer or (values == values.round()).all()
    points = np.unique(np.r_[np.linspace(y.min() - 2, y.max() + 2, 200), y])
    cdf = distribution.cdf(points)
    assert 0 <= cdf.min() <= cdf.max() <= 1
    assert np.diff(cdf).min() >= -1e-12
    assert not cdf[:, points < support.lower].any()
    assert (cdf[:, points >= support.upper] == 1).all()
    assert (distribution.cdf(quantiles) >= levels - 1e-5).all()
    assert (distribution.cdf(quantiles) - distribution.pmf(quantiles) <= levels + 1e-5).all()
    np.testing.assert_allclose(
        distribution.pmf(points), cdf - distribution.cdf(points - 1e-10), atol=1e-6
    )
    np.testing.assert_allclose((draws[..., None] <= points).mean(1), cdf, atol=0.035)
    assert (np.abs(distribution.mean() - quantiles.mean(1)) <= 0.03 * quantiles.std(1) + 1e-3).all()


@pytest.mark.parametrize("kind", ["payments", "counts", "proportions"])
def test_scores_are_correct_with_point_masses(kind):
    model, (X, y) = fit_regressor(*sample_data(kind, 500)), sample_data(kind, 4000, seed=1)
    distribution = model.predict_distribution(X)
    model_draws = distribution.sample(1, random_state=0)[:, 0]
    assert metrics.coverage(distribution, model_draws, 0.9) == pytest.approx(0.9, abs=0.015)
    assert (
        stats.kstest(metrics.pit(distribution, model_draws, random_state=1), "uniform").pvalue
        > 0.01
    )
    np.testing.assert_allclose(
        metrics.compute_calibration_histogram(distribution, model_draws), 0.1, atol=0.015
    )
    # The CRPS is twice the mean pinball loss over all levels.
    levels = (np.arange(4000) + 0.5) / 4000
    residuals = y[:100, None] - distribution[:100].quantile(levels)
    pinball = np.maximum(levels * residuals, (levels - 1) * residuals).mean()
    assert metrics.crps(distribution[:100], y[:100]) == pytest.approx(2 * pinball, rel=0.01)


@pytest.mark.parametrize(("file", "target"), [("MedExp", "med"), ("NMES1988", "hospital")])
def test_zero_fraction_matches_real_data(file, target, examples):
    X = pd.read_csv(examples / f"{file}.csv", index_col=0)
    y, zero_probabilities = X.pop(target), []
    for training, test in KFold(2, shuffle=True, random_state=0).split(X):
        distribution = fit_regressor(X.iloc[training], y.iloc[training]).predict_distribution(
            X.iloc[test]
        )
        zero_probabilities += list(distribution.cdf(0))
        values = np.c_[
            distribution.quantile([0.001, 0.5, 0.999]), distribution.sample(10, random_state=0)
        ]
        assert values.min() == 0
        assert target == "med" or (values == values.round()).all()
    assert np.mean(zero_probabilities) == pytest.approx(np.mean(y == 0), abs=0.02)


def test_times_in_completed_years_have_a_point_mass_at_zero():
    rng = np.random.default_rng(0)
    X, years = rng.normal(size=(5000, 2)), np.floor(rng.exponential(3, 5000))
    y = survival_outcome(years, np.ones(5000))
    distribution = NNCDESurvival(random_state=0).fit(X, y).predict_distribution(X)
    assert distribution.survival(0).mean() == pytest.approx(np.exp(-1 / 3), abs=0.015)
    assert distribution.given_survival_to(0).survival(1).mean() == pytest.approx(
        np.exp(-1 / 3), abs=0.02
    )
    np.testing.assert_allclose(distribution.pmf(0), distribution.cdf(0))
    assert not distribution.quantile(0.1).any()
