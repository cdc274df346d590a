"""Point masses inside a response's range, discrete levels, and the detection of both."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from nncde import NNCDERegressor, load, metrics
from nncde.data.support import Support

X_TEST = np.array([[-1.0], [0], [1]])


def sample_changes(rng, x):
    return np.where(rng.random(len(x)) < expit(0.4 + x), 0, rng.normal(x))


def sample_hours(rng, x):
    mass = rng.choice([35, 40, np.nan], len(x), p=[0.15, 0.35, 0.5])
    return np.where(np.isnan(mass), np.round(rng.normal(38 + 3 * x, 5)), mass)


def sample_stars(rng, x):
    return (np.round(2 * rng.normal(3 + x)) / 2).clip(1, 5)


SAMPLERS = {"changes": sample_changes, "hours": sample_hours, "stars": sample_stars}


def sample_data(kind, row_count, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=row_count)
    return x[:, None], SAMPLERS[kind](rng, x)


def infer_support(y):
    return Support.from_responses(y, np.ones(len(y)), None, None)


@pytest.fixture(scope="module")
def models():
    return {kind: NNCDERegressor(random_state=0).fit(*sample_data(kind, 1500)) for kind in SAMPLERS}


def test_an_interior_mass_follows_the_covariates(models):
    distribution, mass = models["changes"].predict_distribution(X_TEST), expit(0.4 + X_TEST)
    assert models["changes"].support_.describe() == "continuous, with a point mass at 0"
    np.testing.assert_allclose(distribution.pmf(0), mass, atol=0.04)
    points = np.array([-1, -1e-9, 0, 1])
    expected_cdf = (1 - mass) * stats.norm.cdf(points, X_TEST) + np.where(points >= 0, mass, 0)
    np.testing.assert_allclose(distribution.cdf(points), expected_cdf, atol=0.04)
    np.testing.assert_allclose(distribution.mean(), ((1 - mass) * X_TEST)[:, 0], atol=0.08)
    lower, upper = distribution.band(-1e-9)
    assert ((upper - lower > 0.005) & (upper - lower < 0.2)).all()


def test_several_masses_among_integers_have_their_probabilities(models):
    assert models["hours"].support_.interior_masses == (35, 40)
    hours = np.arange(20, 60)
    rounded_pmf = np.diff(stats.norm.cdf(np.arange(19.5, 60), 38 + 3 * X_TEST, 5))
    expected_pmf = 0.5 * rounded_pmf + np.select([hours == 35, hours == 40], [0.15, 0.35])
    pmf = models["hours"].predict_distribution(X_TEST).pmf(hours)
    np.testing.assert_allclose(pmf, expected_pmf, atol=0.04)


def test_a_rating_in_half_steps_is_discrete(models):
    levels = np.arange(1, 5.5, 0.5)
    expected_cdf = stats.norm.cdf(np.r_[-np.inf, levels[:-1] + 0.25, np.inf], 3 + X_TEST)
    distribution = models["stars"].predict_distribution(X_TEST)
    # The tolerance is two standard errors of the proportion of 5 stars near x = 1.
    np.testing.assert_allclose(distribution.pmf(levels), np.diff(expected_cdf), atol=0.05)
    np.testing.assert_array_equal(distribution.cdf([0.99, 5]), [[0, 1]] * 3)


@pytest.mark.parametrize("kind", SAMPLERS)
def test_quantiles_means_and_scores_agree_with_the_cdf(models, kind):
    distribution, levels = models[kind].predict_distribution(X_TEST), (np.arange(2000) + 0.5) / 2000
    quantiles = distribution.quantile(levels)
    cdf = distribution.cdf(quantiles)
    assert (cdf >= levels - 1e-5).all()
    assert (cdf - distribution.pmf(quantiles) <= levels + 1e-5).all()
    np.testing.assert_allclose(distribution.mean(), quantiles.mean(1), atol=0.01)
    threshold = distribution.quantile(0.2)
    conditional = distribution.given_survival_to(threshold)
    np.testing.assert_allclose(conditional.mean(), conditional.quantile(levels).mean(1), atol=0.01)
    # The CRPS is twice the mean pinball loss over all levels.
    responses = quantiles[:, 1700]
    residuals = responses[:, None] - quantiles
    pinball = np.maximum(levels * residuals, (levels - 1) * residuals).mean()
    assert metrics.crps(distribution, responses) == pytest.approx(2 * pinball, rel=0.01)
    repeated = distribution[np.arange(1500) % 3]
    pit = metrics.pit(repeated, repeated.sample(1, random_state=0)[:, 0], random_state=1)
    assert stats.kstest(pit, "uniform").pvalue > 0.01


def test_the_nll_is_close_to_that_of_the_true_distribution(models):
    X, y = sample_data("changes", 1000, seed=1)
    mass = expit(0.4 + X[:, 0])
    true_nll = -np.log(np.where(y == 0, mass, (1 - mass) * stats.norm.pdf(y, X[:, 0]))).mean()
    nll = metrics.nll(models["changes"].predict_distribution(X), y)
    assert nll == pytest.approx(true_nll, abs=0.02)


@pytest.mark.parametrize("kind", ["changes", "stars"])
def test_saved_models_and_predictions_keep_the_masses(models, kind, tmp_path):
    distribution = models[kind].predict_distribution(X_TEST)
    models[kind].save(tmp_path / "model.nncde")
    distribution[1:].save(tmp_path / "prediction.nncde")
    expected = distribution.pmf([0, 5])
    loaded = load(tmp_path / "model.nncde").predict_distribution(X_TEST)
    np.testing.assert_allclose(loaded.pmf([0, 5]), expected)
    np.testing.assert_allclose(load(tmp_path / "prediction.nncde").pmf([0, 5]), expected[1:])


@pytest.mark.parametrize("recipe", ["linear", "marginal"])
def test_a_mass_is_estimated_with_weights_and_groups(recipe):
    X, y = sample_data("changes", 600)
    weight = np.where(y == 0, 0.5, 2.5)
    model = NNCDERegressor(random_state=0, recipe=recipe).fit(X, y, weight, np.arange(600) // 3)
    mean_mass = np.average(model.predict_distribution(X).pmf(0)[:, 0], weights=weight)
    assert mean_mass == pytest.approx(np.average(y == 0, weights=weight), abs=0.02)


def test_a_mass_with_too_few_other_values_still_fits():
    y = np.r_[np.zeros(60), -1.5, 0.7, 2.2]
    model = NNCDERegressor(random_state=0, recipe="marginal").fit(np.arange(63.0)[:, None], y)
    assert abs(model.predict_distribution([[0]]).median()[0]) < 0.5


@pytest.mark.parametrize("step", [1, 0.5, 0.1])
def test_a_chance_tie_is_neither_a_bound_nor_a_point_mass(step):
    for seed in range(200):
        y = step * np.round(np.random.default_rng(seed).normal(20, 2, 50) / step)
        assert infer_support(y) == Support(lower=0, lower_mass=step == 1, is_integer=step == 1)


def test_the_mode_of_rounded_values_is_not_a_point_mass():
    for scale in 0.7, 2, 10:
        y = np.round(np.random.default_rng(0).normal(20, scale, 5000))
        assert not infer_support(y).jump_locations
        assert not infer_support(y / 2).jump_locations
