"""Integer responses of which some are rounded to a multiple."""

import numpy as np
import pytest
from scipy import stats

from nncde import NNCDERegressor, load
from nncde.curves.heaped import HeapedCurves
from nncde.curves.mixtures import LogisticMixture
from nncde.data.support import Support

INTEGERS = np.arange(-20, 120)


def round_randomly(rng, latent, width, probability=0.5):
    is_heaped = rng.random(len(latent)) < probability
    return np.where(is_heaped, width * np.round(latent / width), np.round(latent))


def infer_support(y):
    return Support.from_responses(y, np.ones(len(y)), None, None)


@pytest.mark.parametrize("width", [2, 5, 7, 10])
def test_the_width_and_the_probability_of_heaping_are_estimated(width):
    rng = np.random.default_rng(0)
    support = infer_support(round_randomly(rng, rng.normal(100, 15, 3000), width))
    assert (support.heap_width, support.interior_masses) == (width, ())
    assert np.median(support.heap_probabilities) == pytest.approx(0.5, abs=0.05)
    assert support.describe().endswith(f"heaped at multiples of {width}")


@pytest.mark.parametrize("mean", [0.5, 5, 40, 1000])
def test_counts_are_not_heaped(mean):
    for seed in range(10):
        assert not infer_support(np.random.default_rng(seed).poisson(mean, 1000)).heaps


def test_a_point_mass_is_found_among_heaps():
    rng = np.random.default_rng(0)
    hours = round_randomly(rng, rng.normal(38, 10, 3000), 5, probability=0.3)
    support = infer_support(np.where(rng.random(3000) < 0.4, 40, hours))
    assert (support.heap_width, support.interior_masses) == (5, (40,))


@pytest.mark.parametrize("recipe", ["default", "linear"])
def test_heaped_predictions_follow_the_covariates(recipe, tmp_path):
    rng = np.random.default_rng(0)
    X, X_test = rng.normal(size=(1500, 1)), np.array([[-1.0], [1]])
    y = round_randomly(rng, rng.normal(40 + 4 * X[:, 0], 5), 5)
    NNCDERegressor(recipe=recipe, random_state=0).fit(X, y).save(tmp_path / "model.nncde")
    distribution = load(tmp_path / "model.nncde").predict_distribution(X_test)
    latent = stats.norm(np.polyval(np.polyfit(X[:, 0], y, 1), X_test), 5)
    expected = (latent.cdf(INTEGERS + 0.5) + latent.cdf(5 * (INTEGERS // 5 + 0.5))) / 2
    np.testing.assert_allclose(distribution.cdf(INTEGERS), expected, atol=0.03)
    np.testing.assert_allclose(
        distribution.mean(), distribution.pmf(INTEGERS) @ INTEGERS, atol=0.01
    )
    levels = np.linspace(0.01, 0.99, 50)
    indices = [np.searchsorted(row, levels) for row in distribution.cdf(INTEGERS)]
    np.testing.assert_array_equal(distribution.quantile(levels), INTEGERS[indices])


def test_the_marginal_recipe_reproduces_heaped_frequencies():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2000, 1)), round_randomly(rng, rng.normal(50, 12, 2000), 10)
    distribution = NNCDERegressor(recipe="marginal").fit(X, y).predict_distribution(X[:1])
    expected = np.mean(y[:, None] <= INTEGERS, axis=0)
    np.testing.assert_allclose(distribution.cdf(INTEGERS)[0], expected, atol=0.015)


@pytest.mark.parametrize(("start", "stop"), [(-30, np.inf), (4, 11), (5.5, 7), (21, 30)])
def test_heaped_curves_integrate_like_a_simulation(start, stop):
    rng = np.random.default_rng(0)
    latent = LogisticMixture(np.ones((1, 1)), np.full((1, 1), 11.0), np.full((1, 1), 4.0))
    curves = HeapedCurves(latent, np.array([5.0, 10, 15]), np.array([0.9, 0.2, 0.6]), 5)
    values = rng.logistic(11, 4, 400_000)
    nearest = 5 * np.round(values / 5)
    probabilities = np.select([nearest == 5, nearest == 10, nearest == 15], [0.9, 0.2, 0.6])
    values = np.where(rng.random(len(values)) < probabilities, nearest, values)
    integral = curves.integrate_survival(np.array([[start]]), np.array([[stop]]))
    expected = np.minimum(values[values > start], stop).mean() - start
    assert integral.item() == pytest.approx(expected, abs=0.04)
