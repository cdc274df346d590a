"""Properties that every estimator's distributions must have."""

import pickle
import tracemalloc
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import cumulative_trapezoid

from nncde import Distribution
from nncde.distribution import BeyondFollowUpWarning
from tests.samples import RECIPES, SIMULATOR_BY_TASK, TASK_RECIPE_PAIRS, make_estimator

parametrize_estimators = pytest.mark.parametrize("task_and_recipe", TASK_RECIPE_PAIRS, ids="-".join)
given_seed = given(seed=st.integers(0, 10**6))


@cache
def fit_model(task_and_recipe):
    return make_estimator(*task_and_recipe).fit(*SIMULATOR_BY_TASK[task_and_recipe[0]]())


def predict_random_rows(task_and_recipe, seed, scale=0.6):
    X = np.random.default_rng(seed).normal(0, scale, (6, 2))
    return X, fit_model(task_and_recipe).predict_distribution(X).extrapolated()


@parametrize_estimators
@given(seed=st.integers(0, 10**6), scale=st.sampled_from([1, 1000]))
def test_curves_are_monotone_and_within_bounds(task_and_recipe, seed, scale):
    distribution, times = (
        predict_random_rows(task_and_recipe, seed, scale)[1],
        np.linspace(-6, 6, 300),
    )
    survival = distribution.survival(times)
    assert np.all((survival >= 0) & (survival <= 1))
    assert np.all(np.diff(survival) <= 1e-12)
    np.testing.assert_allclose(survival + distribution.cdf(times), 1)
    assert np.isfinite(distribution.pdf(times)).all()


@parametrize_estimators
@given_seed
def test_quantile_inverts_the_cdf(task_and_recipe, seed):
    distribution, levels = (
        predict_random_rows(task_and_recipe, seed)[1],
        np.array([0.001, 0.1, 0.5, 0.9, 0.99]),
    )
    quantiles = distribution.quantile(levels)
    assert np.all(distribution.cdf(quantiles + 1e-6) >= levels - 1e-7)
    assert np.all(distribution.cdf(quantiles - 1e-6) <= levels + 1e-7)


@parametrize_estimators
@given_seed
def test_the_density_integrates_to_the_cdf(task_and_recipe, seed):
    distribution = predict_random_rows(task_and_recipe, seed)[1]
    knots = np.array([0, 0.5, 2])
    if task_and_recipe == (
        "regression",
        "paper",
    ):  # Equation 7 equals its histogram's CDF at the knots.
        knots = np.sort(SIMULATOR_BY_TASK["regression"]()[1])[[20, 150, 280]]
    times = np.unique(np.r_[np.linspace(knots[0], knots[-1], 20_000), knots])
    integral = cumulative_trapezoid(distribution.pdf(times), times, initial=0)[
        :, np.searchsorted(times, knots)
    ]
    np.testing.assert_allclose(
        integral, distribution.cdf(knots) - distribution.cdf(knots[0]), atol=0.01
    )


@parametrize_estimators
@pytest.mark.parametrize("start", [None, 0.4])
def test_means_are_integrals_of_the_curve(task_and_recipe, start):
    distribution = predict_random_rows(task_and_recipe, 0)[1]
    distribution = distribution if start is None else distribution.given_survival_to(start)
    times = np.linspace(-30, 70, 400_001)
    integral = times[0] + cumulative_trapezoid(distribution.survival(times), times, initial=0)
    np.testing.assert_allclose(
        distribution.restricted_mean(1), integral[:, np.searchsorted(times, 1)], atol=2e-3
    )
    np.testing.assert_allclose(distribution.restricted_mean(70), integral[:, -1], atol=2e-3)
    assert np.all(distribution.mean() >= distribution.restricted_mean(70) - 1e-9)


@parametrize_estimators
@given_seed
def test_a_row_does_not_depend_on_the_others(task_and_recipe, seed):
    X, distribution = predict_random_rows(task_and_recipe, seed)
    single_row = fit_model(task_and_recipe).predict_distribution(X[[4]])
    np.testing.assert_allclose(single_row.cdf([0.2, 1]), distribution[4].cdf([0.2, 1]), atol=1e-6)


@parametrize_estimators
def test_samples_follow_the_cdf(task_and_recipe):
    distribution = predict_random_rows(task_and_recipe, 0)[1][:2]
    draws = distribution.sample(2000, random_state=0)
    np.testing.assert_allclose(
        np.mean(draws <= 0.5, axis=1), distribution.cdf(0.5)[:, 0], atol=0.04
    )
    np.testing.assert_array_equal(draws, distribution.sample(2000, random_state=0))


@parametrize_estimators
def test_curves_computed_in_blocks_are_the_same(task_and_recipe, monkeypatch):
    X, expected = predict_random_rows(task_and_recipe, 0)
    monkeypatch.setattr("nncde.distribution._BLOCK_FLOATS", 1)
    monkeypatch.setattr("nncde.distribution._MAX_CACHED_FLOATS", 1)
    lazy = pickle.loads(
        pickle.dumps(fit_model(task_and_recipe).predict_distribution(X).extrapolated())
    )
    np.testing.assert_allclose(lazy[::-2].median(), expected.median()[::-2], atol=1e-5)
    np.testing.assert_allclose(
        lazy[2:].band([0.5]), np.array(expected.band([0.5]))[:, 2:], atol=1e-5
    )


@pytest.mark.parametrize("recipe", RECIPES)
def test_conditioning_preserves_the_time_origin(recipe):
    distribution, thresholds = (
        predict_random_rows(("survival", recipe), 0)[1],
        np.linspace(0.1, 1, 6),
    )
    conditional = distribution.given_survival_to(thresholds)
    np.testing.assert_allclose(
        conditional.survival(1.5),
        distribution.survival(1.5) / distribution.survival(thresholds[:, None]),
    )
    np.testing.assert_array_equal(conditional.survival(0.1), 1)
    np.testing.assert_allclose(conditional.cdf(conditional.median()[:, None]), 0.5)
    np.testing.assert_allclose(
        conditional[3].survival(1.5), distribution[3].given_survival_to(thresholds[3]).survival(1.5)
    )


@pytest.mark.parametrize("recipe", RECIPES)
def test_results_beyond_the_horizon_are_nan(recipe):
    X, y = SIMULATOR_BY_TASK["survival"]()
    y["event"] &= y["time"] <= 0.3
    y["time"] = np.minimum(y["time"], 0.3)
    distribution = make_estimator("survival", recipe).fit(X, y).predict_distribution([[-0.8, 0]])
    assert 0.5 < distribution.survival(0.3).item() < 1
    for compute_result in (
        lambda: distribution.survival(0.31),
        distribution.median,
        distribution.mean,
        lambda: distribution.restricted_mean(1),
    ):
        with pytest.warns(BeyondFollowUpWarning, match="restricted_mean"):
            assert np.isnan(compute_result()).all()
    assert 0.2 < distribution.restricted_mean(0.3).item() < 0.3
    assert distribution.extrapolated().median().item() > 0.3


def test_peak_memory_is_bounded_by_blocks():
    X = np.zeros((150_000, 2))
    tracemalloc.start()
    fit_model(("survival", "default")).predict_distribution(X).survival([1.0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6  # All the rows' curves at once would take over 100 MB.


def test_an_oversized_result_raises():
    distribution = predict_random_rows(("survival", "default"), 0)[1][np.zeros(100_000, int)]
    with pytest.raises(ValueError, match="limit of 500,000,000"):
        distribution.survival(np.zeros(10_000))


def test_step_curves_match_closed_forms():
    distribution = Distribution.from_samples([[3, 1, 2, 6]])
    np.testing.assert_allclose(distribution.cdf([0.9, 1, 2.5, 6]), [[0, 0.25, 0.5, 1]])
    assert (distribution.mean().item(), distribution.median().item()) == (pytest.approx(3), 2)
    average = Distribution.average([distribution, Distribution.from_samples([[0, 10]])])
    assert average.mean().item() == pytest.approx(4)


@pytest.mark.parametrize("survival", [[[0.5, 0.7]], [[1.2, 0.3]], [[np.nan, 0.3]], [[0.5]]])
def test_invalid_survival_values_raise(survival):
    with pytest.raises(ValueError, match="survival"):
        Distribution.from_survival([1, 2], survival)
