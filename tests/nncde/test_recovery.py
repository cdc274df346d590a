"""Known distributions are recovered."""

import numpy as np
import pytest
from scipy import stats
from scipy.stats import kendalltau

from nncde import NNCDERegressor, intervals, load, metrics, survival_outcome
from tests import samples
from tests.samples import RECIPES, make_estimator

POINTS = np.array([[-0.7, 0.3], [0, -0.5], [0.7, 0]])


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("recipe", RECIPES)
def test_exponential_times(recipe, seed):
    distribution = (
        make_estimator("survival", recipe)
        .fit(*samples.simulate_censored(2500, seed))
        .predict_distribution(POINTS)
    )
    times = np.linspace(0, 2, 9)
    assert (
        np.abs(
            distribution.survival(times)
            - np.exp(-np.outer(samples.compute_true_rate(POINTS), times))
        ).max()
        < 0.06
    )


@pytest.mark.parametrize("recipe", RECIPES)
def test_normal_response(recipe):
    distribution = (
        make_estimator("regression", recipe)
        .fit(*samples.simulate_response(2000))
        .predict_distribution(POINTS)
    )
    points, centre = np.linspace(-3, 3, 25), 2 * POINTS[:, :1]
    assert np.abs(distribution.cdf(points) - stats.norm.cdf(points, centre, 0.5)).max() < 0.09
    assert np.abs(distribution.mean() - centre[:, 0]).max() < 0.1


def test_linear_regressor_recovers_skewed_residuals_and_round_trips(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (2000, 2))
    y = 2 * X[:, 0] + rng.gumbel(0, 0.5, 2000)
    model = NNCDERegressor(recipe="linear", random_state=0).fit(X, y)
    points = np.linspace(-3, 3, 25)
    actual = model.predict_distribution(POINTS).cdf(points)
    np.testing.assert_allclose(
        actual, stats.gumbel_r.cdf(points, 2 * POINTS[:, :1], 0.5), atol=0.04
    )
    assert model.validation_loss_ == pytest.approx(stats.gumbel_r.entropy(0, 0.5), abs=0.05)
    model.save(tmp_path / "model.nncde")
    loaded = load(tmp_path / "model.nncde")
    np.testing.assert_array_equal(loaded.predict_distribution(POINTS).cdf(points), actual)


def test_bimodal_response():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, (1500, 1))
    y = rng.choice([-1, 1], 1500) * 3 * x[:, 0] + rng.normal(0, 0.3, 1500)
    distribution = NNCDERegressor(random_state=0).fit(x, y).predict_distribution([[0.8]])
    low, middle, high = distribution.pdf([-2.4, 0, 2.4])[0]
    assert min(low, high) > 0.45
    assert middle < 0.02


def test_the_default_regressor_has_tails_on_both_sides():
    X, y = samples.simulate_response()
    distribution = NNCDERegressor(random_state=0).fit(X, y).predict_distribution(POINTS)
    assert (distribution.pdf([y.min() - 3, y.max() + 3]) > 0).all()


@pytest.mark.parametrize("recipe", RECIPES)
def test_counterfactual_covariate_path(recipe):
    model = make_estimator("survival", recipe).fit(*samples.simulate_treatment_switch(2000))
    path = intervals(["early", "never", "early"], [0, 0, 1], [1, 2, 1.5])
    times = np.array([0.5, 1, 2, 3])
    early, never = model.predict_distribution([[0], [0], [1]], intervals=path).survival(times)
    np.testing.assert_allclose(early[:2], never[:2], rtol=1e-6)
    np.testing.assert_allclose(never, np.exp(-0.2 * times), atol=0.05)
    # The last covariates apply after the path ends at 1.5.
    np.testing.assert_allclose(early[2:], np.exp(-0.2 - (times[2:] - 1)), atol=0.05)


@pytest.mark.parametrize("recipe", RECIPES)
def test_delayed_entry_corrects_truncation_bias(recipe):
    rng = np.random.default_rng(0)
    time, entry = rng.weibull(2, 6000), rng.uniform(-0.3, 1.5, 6000).clip(0)
    time, entry = time[time > entry], entry[time > entry]
    X, event, times = rng.normal(size=(len(time), 1)), np.ones(len(time)), np.array([0.5, 1, 1.5])

    def compute_max_error(y):
        distribution = make_estimator("survival", recipe).fit(X, y).predict_distribution([[0]])
        return np.abs(distribution.survival(times) - np.exp(-(times**2))).max()

    assert compute_max_error(intervals(range(len(time)), entry, time, event)) < 0.05
    assert compute_max_error(survival_outcome(time, event)) > 0.1


@pytest.mark.parametrize("recipe", RECIPES)
def test_sample_weights_give_weighted_survival(recipe):
    rng = np.random.default_rng(0)
    is_high_risk = np.arange(1500) % 2 == 0
    y = survival_outcome(rng.exponential(np.where(is_high_risk, 0.2, 2)), np.ones(1500))
    model = make_estimator("survival", recipe).fit(
        rng.random((1500, 1)), y, np.where(is_high_risk, 9, 1)
    )
    truth = 0.9 * np.exp(-2.5) + 0.1 * np.exp(-0.25)
    assert model.predict_distribution([[0.5]]).survival(0.5).item() == pytest.approx(
        truth, abs=0.05
    )


def test_heavy_ties_agree_with_kaplan_meier():
    rng = np.random.default_rng(0)
    time = rng.geometric(0.5, 2000)
    y = survival_outcome(np.minimum(time, 4), time <= 4)
    X = rng.random((2000, 1))
    times, expected = metrics.estimate_kaplan_meier(y["time"], y["event"])
    actual = (
        make_estimator("survival", "default")
        .fit(X, y)
        .predict_distribution(X)
        .survival(times)
        .mean(0)
    )
    np.testing.assert_allclose(actual, expected, atol=0.015)


def test_integer_response_mean_is_unbiased():
    rng = np.random.default_rng(0)
    X = rng.random((1000, 1))
    y = rng.poisson(1 + X[:, 0])
    assert NNCDERegressor(random_state=0).fit(X, y).predict(X).mean() == pytest.approx(
        y.mean(), abs=0.05
    )


def test_interaction_is_recovered_among_100_covariates():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((3000, 100))
    y = survival_outcome(np.exp(X[:, 0] * X[:, 1] + rng.normal(0, 0.7, 3000)), np.ones(3000))
    oracle = kendalltau(X[2000:, 0] * X[2000:, 1], y["time"][2000:]).statistic / 2 + 0.5
    model = make_estimator("survival", "default").fit(X[:2000], y[:2000])
    assert model.score(X[2000:], y[2000:]) > oracle - 0.03


def test_bands_cover_the_true_curve():
    times, covered = np.linspace(0.2, 2, 5), []
    for seed in range(8):
        X, y = samples.simulate_censored(500, seed)
        distribution = make_estimator("survival", "default").fit(X, y).predict_distribution(X[:50])
        truth, (lower, upper) = (
            np.exp(-np.outer(samples.compute_true_rate(X[:50]), times)),
            distribution.band(times),
        )
        covered.append(np.mean((lower <= truth) & (truth <= upper)))
        assert np.mean(upper - lower) < 0.2
    assert np.mean(covered) > 0.75
