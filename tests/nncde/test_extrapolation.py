"""Predictions outside the training range of a covariate, against simulated truths."""

import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import nncde
from nncde import NNCDERegressor, NNCDESurvival, survival_outcome
from nncde.data.covariates import UnusualValuesWarning
from nncde.data.encoding import Encoder

ROW_COUNT = 800
# Each draws a response from `day`, which is in [0, 1] in training, and the normal `size`.
RESPONSES = {
    "linear": lambda day, size, rng: rng.normal(100 + 20 * day + 3 * size, 2),
    "none": lambda day, size, rng: rng.normal(size, 1),
    "plateau": lambda day, size, rng: rng.normal(10 * np.minimum(day, 0.7) + size, 1),
    "interaction": lambda day, size, rng: rng.normal(8 * day * np.sign(size), 1),
    "exponential": lambda day, size, rng: rng.lognormal(2 * day + 0.2 * size, 0.2),
    "counts": lambda day, size, rng: rng.poisson(np.exp(0.5 + 1.5 * day + 0.2 * size)),
    "proportion": lambda day, size, rng: expit(rng.normal(2.5 * day - 1 + 0.3 * size, 0.3)),
}
LOG_HAZARDS = {
    "linear": lambda day, size: 2 * day - 1.5 + 0.5 * size,
    "none": lambda day, size: 0.5 * size,
    "plateau": lambda day, size: 3 * np.minimum(day, 0.5) - 1 + 0.5 * size,
}


def draw_covariates(rng, day=None, row_count=ROW_COUNT):
    days = rng.random(row_count) if day is None else np.full(row_count, day)
    return pd.DataFrame({"day": days, "size": rng.normal(size=row_count)})


def draw_response(name, X, rng):
    return RESPONSES[name](X["day"].to_numpy(), X["size"].to_numpy(), rng)


@cache
def fit_regressor(name):
    rng = np.random.default_rng(0)
    X = draw_covariates(rng)
    return NNCDERegressor(random_state=0).fit(X, draw_response(name, X, rng))


@cache
def fit_survival(name):
    rng = np.random.default_rng(0)
    X = draw_covariates(rng, row_count=1500)
    time = rng.exponential(np.exp(-LOG_HAZARDS[name](X["day"], X["size"])))
    censoring = rng.uniform(0, 3, len(X))
    y = survival_outcome(np.minimum(time, censoring), time < censoring)
    return NNCDESurvival(random_state=0).fit(X, y)


def build_rows(*days):
    return pd.DataFrame({"day": days, "size": 0.0})


def compute_coverage(distribution, y):
    lower, upper = distribution.interval(0.9)
    return np.mean((lower <= y) & (y <= upper))


@pytest.mark.parametrize("name", RESPONSES)
def test_a_response_follows_its_trend_and_intervals_cover(name):
    rng = np.random.default_rng(1)
    X = draw_covariates(rng, day=1.5, row_count=400)
    distribution = fit_regressor(name).predict_distribution(X)
    samples = np.array([draw_response(name, X, rng) for _ in range(50)])
    error = np.median(np.abs(distribution.mean() - samples.mean(0)))
    assert error < 0.7 * samples.std(0).mean()
    assert 0.85 < compute_coverage(distribution, samples) < 0.99


def test_a_trend_continues_below_the_range():
    assert fit_regressor("linear").predict(build_rows(-0.5, -1)) == pytest.approx([90, 80], abs=1.5)


@pytest.mark.parametrize("name", ["linear", "none", "plateau"])
def test_intervals_widen_with_the_distance(name):
    lower, upper = fit_regressor(name).predict_distribution(build_rows(1, 1.3, 2, 3)).interval(0.9)
    widths = upper - lower
    assert (np.diff(widths) > 0).all()
    assert 1.1 * widths[0] < widths[-1] < 3 * widths[0]


@pytest.mark.parametrize("name", ["linear", "counts", "proportion"])
def test_extrapolated_summaries_agree_with_each_other(name):
    distribution = fit_regressor(name).predict_distribution(build_rows(1.4, 0.5, -0.3))
    quantiles = distribution.quantile((np.arange(2000) + 0.5) / 2000)
    assert distribution.mean() == pytest.approx(quantiles.mean(1), rel=5e-3)
    if name != "counts":
        median, step = distribution.median()[:, None], 1e-5
        assert distribution.cdf(median) == pytest.approx(0.5, abs=1e-6)
        slope = (distribution.cdf(median + step) - distribution.cdf(median - step)) / (2 * step)
        assert distribution.pdf(median) == pytest.approx(slope, rel=1e-4)
        assert distribution.hazard(median) == pytest.approx(2 * slope, rel=1e-4)


@pytest.mark.parametrize("name", LOG_HAZARDS)
def test_a_log_hazard_follows_its_trend_and_the_band_widens(name):
    X, time = build_rows(1, 1.5, 2), 0.2
    distribution = fit_survival(name).predict_distribution(X)
    expected = LOG_HAZARDS[name](X["day"], X["size"]).to_numpy() + np.log(time)
    log_cumulative_hazard = np.log(distribution.cumulative_hazard([time]))[:, 0]
    assert log_cumulative_hazard == pytest.approx(expected, abs=0.5)
    upper, lower = np.log(-np.log(distribution.band([time])))[..., 0]
    assert ((lower < expected) & (expected < upper))[1:].all()
    widths = upper - lower
    assert widths[0] < widths[1] < widths[2]
    assert widths[2] > 1.5 * widths[0]


def test_each_cause_follows_its_own_trend():
    rng = np.random.default_rng(0)
    X = draw_covariates(rng, row_count=2000)
    times = rng.exponential(np.exp(np.c_[1 - 2 * X["day"], np.zeros(len(X))]))
    y = nncde.competing_risks(
        times.min(1).clip(max=2), np.where(times.min(1) < 2, times.argmin(1) + 1, 0)
    )
    distribution = NNCDESurvival(random_state=0).fit(X, y).predict_distribution(build_rows(2))
    incidences = np.r_[distribution.incidence([0.1], 1), distribution.incidence([0.1], 2)][:, 0]
    assert incidences.sum() == pytest.approx(distribution.cdf([0.1]).item())
    assert np.log(incidences[0] / incidences[1]) == pytest.approx(3, abs=0.5)


def test_each_episode_of_a_path_is_extrapolated_separately():
    model, X = fit_survival("linear"), build_rows(0.5, 2, -1, 1.5)
    path = nncde.intervals([1, 1, 1, 2], [0, 0.3, 0.6, 0], [0.3, 0.6, 1, 1])
    hazards = model.predict_distribution(X, path).hazard([0.1, 0.4, 0.8])
    row_hazards = model.predict_distribution(X).hazard([0.1, 0.4, 0.8])
    assert hazards[0] == pytest.approx(np.diag(row_hazards), rel=1e-4)
    assert hazards[1] == pytest.approx(row_hazards[3], rel=1e-4)
    assert np.log(row_hazards[1] / row_hazards[2]) == pytest.approx(6, abs=1)


@pytest.mark.parametrize(
    ("fit", "name", "value"),
    [(fit_regressor, "linear", 118), (fit_regressor, "counts", 6), (fit_survival, "linear", 0.5)],
)
def test_rows_inside_are_unchanged_and_the_boundary_is_continuous(fit, name, value):
    model = fit(name)
    ensemble, maximum = model.ensemble_, model.encoder_.columns[0].range[1]
    x = model.encoder_.transform(build_rows(0.2, maximum, maximum + 1e-5, 2))
    adjusted, unadjusted = (
        candidate.predict_distribution(x, None, "cpu")
        for candidate in (ensemble, replace(ensemble, ranges=None))
    )
    assert np.array_equal(adjusted.cdf([value])[:2], unadjusted.cdf([value])[:2])
    band, unadjusted_band = np.array([adjusted.band([value]), unadjusted.band([value])])
    assert band[:, :2] == pytest.approx(unadjusted_band[:, :2], abs=1e-12)
    assert adjusted.cdf([value])[2] == pytest.approx(adjusted.cdf([value])[1], abs=1e-3)
    assert band[:, 2] == pytest.approx(band[:, 1], abs=1e-3)


def test_an_outlier_of_a_heavy_tailed_covariate_predicts_like_the_maximum():
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(ROW_COUNT, 1))
    model = NNCDERegressor(random_state=0).fit(X, rng.normal(3 * np.log1p(X[:, 0]), 1))
    distribution = model.predict_distribution(X.max() * np.array([[1], [50], [1e9]]))
    assert distribution.mean() == pytest.approx(distribution.mean()[0], abs=0.5)
    lower, upper = distribution.interval(0.9)
    widths = upper - lower
    assert (widths[1:] > widths[0]).all()
    assert (widths < 3 * widths[0]).all()


def test_a_trend_continues_with_weights_groups_and_missing_values():
    rng = np.random.default_rng(0)
    X = draw_covariates(rng)
    y = draw_response("linear", X, rng)
    X.loc[:40, "day"] = np.nan
    model = NNCDERegressor(random_state=0)
    model.fit(X, y, sample_weight=rng.uniform(0.5, 2, len(X)), groups=np.arange(len(X)) // 8)
    assert model.predict(build_rows(2)).item() == pytest.approx(140, abs=3)


def test_a_rate_follows_its_trend_at_any_exposure():
    rng = np.random.default_rng(0)
    X, exposure = draw_covariates(rng), rng.uniform(0.5, 4, ROW_COUNT)
    counts = rng.poisson(exposure * np.exp(1.5 * X["day"]))
    model = NNCDERegressor(random_state=0).fit(X, counts, exposure=exposure)
    exposures = np.array([1, 1, 10])
    distribution = model.predict_distribution(build_rows(1, 2, 2), exposure=exposures)
    expected = exposures * np.exp([1.5, 3, 3])
    assert distribution.mean() == pytest.approx(expected, rel=0.15)
    assert compute_coverage(distribution[2], rng.poisson(expected[2], 1000)) > 0.9


def test_a_point_mass_and_the_other_values_follow_their_trends():
    rng = np.random.default_rng(0)
    X = draw_covariates(rng, row_count=1500)
    is_at_mass = rng.random(len(X)) < expit(1 - 2.5 * X["day"])
    y = np.where(is_at_mass, 0, rng.normal(6 * X["day"] - 3))
    distribution = NNCDERegressor(random_state=0).fit(X, y).predict_distribution(build_rows(2))
    assert distribution.pmf([0]).item() == pytest.approx(expit(-4), abs=0.04)
    assert distribution.median().item() == pytest.approx(9, abs=1)
    lower, upper = distribution.band([9])
    assert lower.item() < 0.5 < upper.item()


def test_a_censored_response_follows_its_trend():
    rng = np.random.default_rng(0)
    X = draw_covariates(rng)
    lower = np.floor(rng.normal(10 * X["day"] - 5))
    model = NNCDERegressor(random_state=0).fit(X, nncde.interval_censored(lower, lower + 1))
    assert model.predict(build_rows(2)).item() == pytest.approx(15, abs=1)


@pytest.mark.parametrize("fit", [fit_regressor, fit_survival])
def test_saved_models_and_single_rows_extrapolate_alike(fit, tmp_path):
    model, X = fit("linear"), build_rows(0.5, 1.5, -0.5)
    distribution = model.predict_distribution(X).extrapolated()
    model.save(tmp_path / "model")
    distribution[1].save(tmp_path / "distribution")
    single_row = nncde.load(tmp_path / "model").predict_distribution(X[1:2]).extrapolated()
    for loaded in single_row, nncde.load(tmp_path / "distribution"):
        assert loaded.median() == pytest.approx(distribution.median()[1], rel=1e-4)


@pytest.mark.parametrize(
    ("training", "new"),
    [
        (np.arange(800) % 11 + 2010, [2021]),
        (np.arange(800) % 11 + 2010, [2009] * 20 + [2015] * 100),
        (np.arange(1095), np.arange(1095, 1125)),
        (np.arange(1095), [1275]),
    ],
)
def test_a_shift_out_of_the_range_warns(training, new):
    encoder = Encoder.fit(pd.DataFrame({"day": training}))
    with pytest.warns(UnusualValuesWarning, match="'day' has .* outside its training range"):
        encoder.transform(pd.DataFrame({"day": new}))


@pytest.mark.parametrize("distribution_name", ["uniform", "normal", "poisson"])
@pytest.mark.parametrize("training_count", [60, 300, 900])
def test_a_random_split_does_not_warn(distribution_name, training_count):
    X = getattr(np.random.default_rng(0), distribution_name)(size=(1000, 50))
    training, new = X[:training_count], X[training_count:]
    assert (new > training.max(0)).any()
    with warnings.catch_warnings(record=True, action="always") as caught:
        Encoder.fit(training).transform(new)
    # A count of twice the training maximum occurs by chance, and is reported as far outside.
    assert not [warning for warning in caught if "far outside" not in str(warning.message)]
