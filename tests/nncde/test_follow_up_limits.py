"""Predictions after the last follow-up, and before the earliest delayed entry."""

from dataclasses import replace

import numpy as np
import pytest

from nncde import (
    NNCDEForecaster,
    NNCDESurvival,
    competing_risks,
    interval_censored,
    intervals,
    load,
    metrics,
    survival_outcome,
    validate,
)
from nncde.distribution import BeyondFollowUpWarning
from tests import samples

EARLIEST_ENTRY = 50


def build_constant_hazard_outcome(kind, seed, row_count=1500):
    """Simulate an outcome whose all-cause hazard is 1."""
    rng = np.random.default_rng(seed)
    event_time, censoring_time = rng.exponential(1, row_count), rng.uniform(0, 4, row_count)
    time, event = np.minimum(event_time, censoring_time), event_time <= censoring_time
    if kind == "competing":
        return competing_risks(time, np.where(event, rng.integers(1, 3, row_count), 0))
    if kind == "interval":
        last_visit, visit = np.floor(5 * censoring_time), np.floor(5 * event_time)
        upper = np.where(visit < last_visit, visit + 1, np.inf)
        return interval_censored(np.minimum(visit, last_visit) / 5, upper / 5)
    return survival_outcome(time, event)


@pytest.mark.parametrize("kind", ["right_censored", "competing", "interval"])
def test_extrapolated_hazard_is_near_a_constant_hazard(kind):
    X, hazards = np.random.default_rng(0).normal(size=(1500, 1)), []
    for seed in range(20):
        model = NNCDESurvival(recipe="marginal", random_state=0)
        model.fit(X, build_constant_hazard_outcome(kind, seed))
        hazards.append(model.predict_distribution(X[:1]).extrapolated().hazard(100))
    lower, upper = np.quantile(hazards, [0.05, 0.95])
    assert 0.7 < lower < upper < 1.4


def test_tail_follows_the_covariates_and_leaves_the_follow_up_unchanged(tmp_path):
    X, y = samples.simulate_censored(1500)
    model = NNCDESurvival(random_state=0).fit(X, y)
    model.save(tmp_path / "model.nncde")
    distribution = load(tmp_path / "model.nncde").predict_distribution(X).extrapolated()
    ratios = distribution.hazard(100)[:, 0] / samples.compute_true_rate(X)
    assert 0.7 < ratios.min() < ratios.max() < 1.4

    models = tuple(replace(fold_models, tail=None) for fold_models in model.ensemble_.models)
    model.ensemble_ = replace(model.ensemble_, models=models)
    times = np.linspace(0, model.horizon_, 20)
    expected = model.predict_distribution(X)
    np.testing.assert_allclose(distribution.survival(times), expected.survival(times), rtol=1e-12)
    np.testing.assert_allclose(distribution.hazard(times), expected.hazard(times), rtol=1e-12)


def test_tail_of_a_path_follows_covariates_that_change_after_the_horizon():
    X, y = samples.simulate_treatment_switch(1500)
    model = NNCDESurvival(recipe="linear", random_state=0).fit(X, y)
    path = intervals([0, 0], [0, 10], [10, 20])
    hazards = model.predict_distribution([[0], [1]], path).extrapolated().hazard([8, 15])
    np.testing.assert_allclose(hazards[0], [samples.UNTREATED_HAZARD, 1], rtol=0.3)


def test_tail_stays_low_after_a_plateau():
    rng = np.random.default_rng(0)
    event_time = np.where(rng.random(1000) < 0.5, rng.uniform(0, 2, 1000), np.inf)
    censoring_time = rng.uniform(2, 10, 1000)
    y = survival_outcome(np.minimum(event_time, censoring_time), np.isfinite(event_time))
    model = NNCDESurvival(recipe="marginal", random_state=0).fit(rng.normal(size=(1000, 1)), y)
    assert model.predict_distribution([[0]]).extrapolated().hazard(100) < 0.005


def simulate_delayed_entry(row_count=300):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (row_count, 1))
    entry = np.r_[EARLIEST_ENTRY, rng.uniform(52, 70, row_count - 1)]
    duration = rng.exponential(10 / np.exp(X[:, 0]))
    return X, intervals(np.arange(row_count), entry, entry + duration.clip(max=20), duration < 20)


@pytest.fixture(scope="module")
def delayed_entry_model():
    return NNCDESurvival(recipe="linear", random_state=0).fit(*simulate_delayed_entry())


@pytest.mark.parametrize("method", ["survival", "cdf", "hazard", "restricted_mean", "band"])
def test_values_before_the_earliest_entry_are_nan(delayed_entry_model, method, tmp_path):
    delayed_entry_model.predict_distribution([[0]]).save(tmp_path / "prediction.nncde")
    evaluate = getattr(load(tmp_path / "prediction.nncde"), method)
    with pytest.warns(BeyondFollowUpWarning, match=r"earliest delayed entry \(50\)"):
        assert np.isnan(evaluate(40)).all()
    assert np.isfinite(evaluate(60)).all()


def test_conditioning_and_later_paths_define_earlier_values(delayed_entry_model):
    distribution = delayed_entry_model.predict_distribution([[0]])
    expected = [[1, 1, distribution.survival(70)[0, 0] / distribution.survival(60)[0, 0]]]
    np.testing.assert_allclose(distribution.given_survival_to(60).survival([40, 55, 70]), expected)
    paths = delayed_entry_model.predict_distribution(
        [[0], [0]], intervals([0, 1], [60, 0], [80, 80])
    )
    np.testing.assert_allclose(paths[0].survival([40, 55, 70]), expected, rtol=1e-6)
    with pytest.warns(BeyondFollowUpWarning, match="earliest delayed entry"):
        assert np.isnan(paths.survival(40)[:, 0]).tolist() == [False, True]


def test_follow_up_before_the_earliest_entry_is_not_scored(delayed_entry_model):
    X, y = simulate_delayed_entry()
    start, stop = y["start"] - 15, y["stop"] - 15
    earlier = intervals(y["id"], start, stop, y["event"])
    distribution = delayed_entry_model.predict_distribution(X)
    names = ["log_likelihood", "c_index", "auc", "brier"]
    scores = metrics.evaluate(distribution, earlier, times=[45, 55], names=names)
    assert np.isfinite(list(scores.values())).all()
    is_observed = stop > EARLIEST_ENTRY
    truncated = earlier[is_observed]
    truncated["start"] = truncated["start"].clip(EARLIEST_ENTRY)
    expected = delayed_entry_model.score(X[is_observed], truncated) * is_observed.mean()
    assert scores["log_likelihood"] == pytest.approx(expected)


def test_validation_and_step_functions_work_with_delayed_entry(delayed_entry_model):
    X, y = simulate_delayed_entry()
    assert np.isfinite(validate(delayed_entry_model, X, y).scores["value"]).all()
    assert np.isfinite(delayed_entry_model.predict_survival_function(X, return_array=True)).all()


def test_forecast_before_the_earliest_entry_is_nan():
    forecaster = NNCDEForecaster(recipe="linear", random_state=0).fit(*simulate_delayed_entry())
    forecasts = forecaster.predict_distribution([[0], [0]], intervals([0, 1], [30, 55], [35, 60]))
    with pytest.warns(BeyondFollowUpWarning, match="earliest delayed entry"):
        np.testing.assert_array_equal(forecasts.survival(40), [[np.nan], [1]])
