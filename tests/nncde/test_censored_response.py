"""A censored response on the real line, compared with the normal model that generated it."""

import numpy as np
import pytest
from scipy import stats

from nncde import NNCDERegressor, NNCDESurvival, interval_censored, load, metrics, survival_outcome

X_TEST = np.array([[-1.0], [0], [1]])
LEVELS = np.array([0.25, 0.5, 0.75])

CENSORING_SCHEMES = {
    "intervals": lambda rng, y: (np.where(y < -1, np.nan, np.floor(y)), np.ceil(y).clip(-1)),
    "detection limit": lambda rng, y: (np.where(y < -0.5, -np.inf, y), y.clip(-0.5)),
    "top-coded and rounded": lambda rng, y: (
        y.round(1).clip(max=1),
        np.where(y < 1, y.round(1), np.inf),
    ),
    "current status": lambda rng, y: censor_at_threshold(y, rng.normal(0, 1.5, len(y))),
}


def censor_at_threshold(y, threshold):
    return np.where(y > threshold, threshold, -np.inf), np.where(y > threshold, np.inf, threshold)


def sample_data(scheme, row_count, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=row_count)
    return x[:, None], interval_censored(*CENSORING_SCHEMES[scheme](rng, rng.normal(x)))


@pytest.mark.parametrize("recipe", ["default", "linear"])
@pytest.mark.parametrize("scheme", CENSORING_SCHEMES)
def test_the_uncensored_distribution_is_recovered(scheme, recipe):
    model = NNCDERegressor(random_state=0, recipe=recipe).fit(*sample_data(scheme, 1500))
    quantiles = model.predict_distribution(X_TEST).quantile(LEVELS)
    np.testing.assert_allclose(quantiles, stats.norm.ppf(LEVELS, X_TEST), atol=0.25)
    assert model.support_.describe() == "continuous"


@pytest.mark.parametrize("shift", [0, 10])
def test_the_score_is_the_log_likelihood_whatever_the_sign_of_the_limits(shift, tmp_path):
    X, y = sample_data("detection limit", 300)
    y = interval_censored(y["lower"] + shift, y["upper"] + shift)
    NNCDERegressor(random_state=0, recipe="linear").fit(X, y).save(tmp_path / "model.nncde")
    model = load(tmp_path / "model.nncde")
    distribution, upper = model.predict_distribution(X), y["upper"][:, None]
    is_exact, weight = y["lower"] == y["upper"], np.arange(len(y)) % 3
    log_likelihoods = np.log(
        np.where(is_exact, distribution.pdf(upper)[:, 0], distribution.cdf(upper)[:, 0])
    )
    assert metrics.scores(distribution, y) == {
        "log_likelihood": pytest.approx(log_likelihoods.mean())
    }
    assert model.score(X, y, weight) == pytest.approx(np.average(log_likelihoods, weights=weight))
    assert model.was_fitted_on(X, y)
    with pytest.raises(ValueError, match="needs an uncensored y"):
        metrics.crps(distribution, y)


def test_a_table_of_intervals_with_frequencies_gives_their_proportions():
    y = interval_censored([-np.inf, -1, 0, 2], [-1, 0, 2, np.inf])
    model = NNCDERegressor(random_state=0, recipe="marginal")
    model.fit(np.zeros((4, 1)), y, sample_weight=[100, 400, 300, 200])
    cdf = model.predict_distribution([[0]]).cdf([-1, 0, 2])
    np.testing.assert_allclose(cdf, [[0.1, 0.5, 0.8]], atol=0.02)


def test_non_negative_limits_imply_a_bound_at_zero():
    rng = np.random.default_rng(0)
    X, values = rng.normal(size=(400, 1)), rng.normal(0.5, 1, 400).clip(0)
    y = interval_censored(values.clip(max=2), np.where(values < 2, values, np.inf))
    model = NNCDERegressor(random_state=0, recipe="linear").fit(X, y, groups=np.arange(400) // 4)
    pmf = model.predict_distribution([[0]]).pmf(0)
    np.testing.assert_allclose(pmf, stats.norm.cdf(-0.5), atol=0.05)
    with pytest.raises(ValueError, match="outside lower_bound=1"):
        NNCDERegressor(lower_bound=1).fit(X, y)


def test_survival_takes_minus_infinity_as_left_censoring():
    rng = np.random.default_rng(0)
    X, lower = rng.normal(size=(100, 1)), np.floor(rng.exponential(2, 100))
    curves = [
        NNCDESurvival(random_state=0, recipe="marginal")
        .fit(X, interval_censored(np.where(lower == 0, left_limit, lower), lower + 1))
        .predict_distribution(X[:1])
        .survival([1, 2])
        for left_limit in (0, -np.inf, np.nan)
    ]
    np.testing.assert_array_equal(curves, [curves[0]] * 3)


def test_invalid_censored_outcomes_are_errors():
    X, y = sample_data("intervals", 50)
    with pytest.raises(ValueError, match=r"negative time.*NNCDERegressor"):
        NNCDESurvival().fit(X, y)
    with pytest.raises(ValueError, match="interval censoring"):
        NNCDERegressor.paper().fit(X, y)
    with pytest.raises(ValueError, match="NNCDESurvival fits"):
        NNCDERegressor().fit(X, survival_outcome(np.ones(50), np.ones(50)))
    with pytest.raises(ValueError, match="does not identify the scale"):
        NNCDERegressor().fit(X, interval_censored(*censor_at_threshold(X[:, 0], 0)))
    with pytest.raises(ValueError, match="both limits are missing or infinite"):
        interval_censored([-np.inf], [np.inf])
