"""Times at which many events tie: their sharpness, and their dependence on the covariates."""

import numpy as np
import pytest

from nncde import (
    NNCDEForecaster,
    NNCDESurvival,
    competing_risks,
    interval_censored,
    intervals,
    load,
    survival_outcome,
)
from nncde.data.arrays import parse_survival_outcome

SPIKE_TIME, BACKGROUND_HAZARD = 30, 0.004
PLANS = np.array([[0], [1]])


def simulate_spike(spike_risks, row_count=2000, seed=0, is_rounded=True):
    """Simulate a constant hazard, and a risk at `SPIKE_TIME` of `spike_risks[plan]`."""
    rng = np.random.default_rng(seed)
    plan = rng.integers(0, 2, row_count)
    time = rng.exponential(1 / BACKGROUND_HAZARD, row_count)
    censoring_time = rng.uniform(40, 200, row_count)
    if is_rounded:
        time, censoring_time = np.ceil(time), np.ceil(censoring_time)
    is_spike = (time >= SPIKE_TIME) & (rng.random(row_count) < np.take(spike_risks, plan))
    time[is_spike] = SPIKE_TIME
    return plan[:, None], np.minimum(time, censoring_time), time <= censoring_time, is_spike


def assert_daily_risks(distribution, spike_risks, atol=0.045):
    """Check the risks on the day of the spike, and in the five days on each side of it."""
    spike_risk = distribution.given_survival_to(SPIKE_TIME - 1).cdf(SPIKE_TIME)[:, 0]
    np.testing.assert_allclose(spike_risk, spike_risks, atol=atol)
    for start in SPIKE_TIME - 6, SPIKE_TIME:
        risk = distribution.given_survival_to(start).cdf(start + 5)
        np.testing.assert_allclose(risk, 5 * BACKGROUND_HAZARD, atol=0.012)


@pytest.mark.parametrize("is_rounded", [True, False])
@pytest.mark.parametrize("recipe", ["default", "linear", "marginal"])
def test_survival_around_a_spike_matches_the_empirical_survival(recipe, is_rounded):
    X, time, event, _ = simulate_spike([0.6, 0.6], is_rounded=is_rounded)
    model = NNCDESurvival(recipe=recipe, random_state=0).fit(X, survival_outcome(time, event))
    times = np.array([25, 29, 30, 35])  # before any censoring
    survival = model.predict_distribution(X).survival(times).mean(0)
    np.testing.assert_allclose(survival, (time[:, None] > times).mean(0), atol=0.01)


def test_spike_size_follows_the_covariates_and_is_saved(tmp_path):
    X, time, event, _ = simulate_spike([0.05, 0.6])
    model = NNCDESurvival(random_state=0).fit(X, survival_outcome(time, event))
    distribution = model.predict_distribution(PLANS)
    assert_daily_risks(distribution, [0.05, 0.6])
    model.save(tmp_path / "model.nncde")
    loaded = load(tmp_path / "model.nncde").predict_distribution(PLANS[1:])
    np.testing.assert_allclose(loaded.cdf([29, 30]), distribution[1].cdf([29, 30]), rtol=1e-5)


def test_spike_size_follows_weights_with_groups():
    X, time, event, is_spike = simulate_spike([0.1, 0.35], 5000)
    sampling_probability = np.where(is_spike, 0.9, 0.4)
    rows = np.flatnonzero(np.random.default_rng(1).random(len(X)) < sampling_probability)
    y, weight = survival_outcome(time, event)[rows], 1 / sampling_probability[rows]
    model = NNCDESurvival(random_state=0).fit(X[rows], y, weight, groups=rows % 50)
    assert_daily_risks(model.predict_distribution(PLANS), [0.1, 0.35])


def test_spike_belongs_to_its_cause():
    X, time, event, is_spike = simulate_spike([0.05, 0.6])
    cause = np.select([is_spike, event], [1, 2])
    model = NNCDESurvival(random_state=0).fit(X, competing_risks(time, cause))
    distribution = model.predict_distribution(PLANS).given_survival_to(SPIKE_TIME - 1)
    np.testing.assert_allclose(distribution.incidence(30, 1)[:, 0], [0.05, 0.6], atol=0.045)
    assert (distribution.incidence(30, 2) < 0.015).all()


def test_spike_follows_the_covariates_in_force_on_a_path():
    X, time, event, _ = simulate_spike([0.05, 0.6])
    switches = np.flatnonzero(time > 10)  # these subjects had a random plan until time 10
    start = np.r_[np.where(time > 10, 10, 0), np.zeros(len(switches))]
    stop = np.r_[time, np.full(len(switches), 10)]
    X = np.r_[X, np.random.default_rng(1).integers(0, 2, (len(switches), 1))]
    event = np.r_[event, np.zeros(len(switches), bool)]
    y = intervals(np.r_[np.arange(len(time)), switches], start, stop, event)
    model = NNCDESurvival(random_state=0).fit(X, y)
    path = intervals([0, 0, 1, 1], [0, 10, 0, 10], [10, 50, 10, 50])
    assert_daily_risks(model.predict_distribution([[1], [0], [0], [1]], path), [0.05, 0.6])


def test_spike_is_resolved_among_wide_censoring_intervals():
    X, time, event, is_spike = simulate_spike([0.05, 0.6])
    rng = np.random.default_rng(1)
    widths = np.where(is_spike, 1, rng.integers(1, 8, len(time)))
    lower = np.maximum(time - 1 - rng.integers(0, widths), 0)
    y = interval_censored(np.where(event, lower, time), np.where(event, lower + widths, np.inf))
    model = NNCDESurvival(random_state=0).fit(X, y)
    assert_daily_risks(model.predict_distribution(PLANS), [0.05, 0.6])


def test_forecast_resolves_a_spike_after_the_landmark():
    X, time, event, _ = simulate_spike([0.05, 0.6])
    y = intervals(np.arange(len(time)), np.zeros(len(time)), time, event)
    forecaster = NNCDEForecaster(random_state=0).fit(X, y)
    forecasts = forecaster.predict_distribution(PLANS, intervals([0, 1], [0, 0], [5, 5]))
    assert_daily_risks(forecasts, [0.05, 0.6])


def test_all_events_may_lie_in_one_spike():
    event = np.arange(200) < 120
    y = survival_outcome(np.where(event, SPIKE_TIME, np.arange(200) - 80), event)
    X = np.random.default_rng(0).normal(size=(200, 1))
    survival = NNCDESurvival(random_state=0).fit(X, y).predict_distribution(X).survival([29, 30])
    np.testing.assert_allclose(survival.mean(0), [1, 0.4], atol=0.015)


def test_recurring_spikes_are_found_despite_an_outlying_time():
    rng = np.random.default_rng(0)
    months = np.arange(1, 41)
    has_event = rng.random((3000, 40)) < np.where(months % 12 == 0, 0.15, 0.02)
    time = np.where(has_event.any(1), has_event.argmax(1) + 1, 40)
    outcome = parse_survival_outcome(survival_outcome([*time, 1e12], [*has_event.any(1), True]))
    np.testing.assert_array_equal(outcome.spikes, [[11, 23, 35], [12, 24, 36]])


@pytest.mark.parametrize("shape", [0.9, 1, 3])
@pytest.mark.parametrize("scale", [3, 30, 300])
def test_rounded_smooth_times_have_no_spikes(shape, scale):
    time = np.ceil(scale * np.random.default_rng(0).weibull(shape, 5000))
    outcome = parse_survival_outcome(survival_outcome(time, np.ones(len(time))))
    assert len(outcome.spikes.stop) == 0


def test_spikes_do_not_depend_on_how_rows_are_split():
    # After the split, each subject has 50 rows between the spike and the previous event.
    steps = np.r_[1:101, [150] * 20, 151:250]
    subject = np.repeat(np.arange(len(steps)), steps)
    stop = np.concatenate([np.arange(1, count + 1) for count in steps])
    single_rows = parse_survival_outcome(survival_outcome(steps, np.ones(len(steps))))
    split_rows = parse_survival_outcome(intervals(subject, stop - 1, stop, stop == steps[subject]))
    assert list(split_rows.spikes.stop) == list(single_rows.spikes.stop) == [150]


def test_chance_ties_on_a_fine_grid_are_not_spikes():
    rng = np.random.default_rng(0)
    samples = [rng.integers(1, 2500, 2400) for _ in range(100)]
    outcomes = [parse_survival_outcome(survival_outcome(times, times > 0)) for times in samples]
    assert sum(len(outcome.spikes.stop) for outcome in outcomes) <= 2
