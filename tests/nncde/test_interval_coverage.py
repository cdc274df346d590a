"""The intervals of hazard ratios, scores and effects, with groups and weights."""

import numpy as np
import pandas as pd
import pytest

from nncde import (
    NNCDERegressor,
    NNCDESurvival,
    competing_risks,
    explain,
    interval_censored,
    intervals,
    plots,
    survival_outcome,
    validate,
)
from nncde.data.arrays import parse_outcome
from nncde.data.training import TrainingData
from nncde.learners.hazard_ratios import estimate_hazard_ratios
from nncde.metrics.landmark import predict_rows
from tests import samples


def compute_ratios(X, y, weights=None, groups=None):
    return estimate_hazard_ratios(TrainingData.prepare(X, parse_outcome(y), weights, groups))


def simulate_noise(rng, row_count, column_count, frailty=0):
    time = np.ceil(5 * rng.exponential(np.exp(frailty), row_count)) / 5
    return rng.normal(size=(row_count, column_count)), survival_outcome(time.clip(max=2), time < 2)


def test_hazard_ratio_limits_cover_with_five_groups():
    rng, groups, is_covered = np.random.default_rng(0), np.arange(200) % 5, []
    for _ in range(25):
        X, y = simulate_noise(rng, 200, 8, rng.normal(0, 0.5, 5)[groups])
        X[:, 0] += rng.normal(size=5)[groups]
        ratios = compute_ratios(X, y, groups=groups)
        is_covered += list((ratios["lower"] < 1) & (ratios["upper"] > 1))
        assert ((ratios["p"] > 0.05) == is_covered[-8:]).all()
    assert 0.92 <= np.mean(is_covered) < 1


def test_hazard_ratio_limits_cover_with_integer_sampling_weights():
    rng, is_covered = np.random.default_rng(0), []
    for _ in range(25):
        X, y = simulate_noise(rng, 300, 8)
        weights = rng.integers(500, 3000, 300)
        ratios = compute_ratios(X, y, weights)
        is_covered += list((ratios["lower"] < 1) & (ratios["upper"] > 1))
    assert 0.9 <= np.mean(is_covered) <= 0.99
    pd.testing.assert_frame_equal(compute_ratios(X, y, weights / 1000.5), ratios, rtol=1e-4)


def test_frequency_weights_give_the_intervals_of_expanded_rows():
    """The table has more subjects than `validate` expands, so its rows keep weights above 1."""
    rng = np.random.default_rng(0)
    arm = rng.integers(0, 2, 500)
    y = np.round(rng.normal(arm), 1)
    model = NNCDERegressor(recipe="linear", weight_type="frequency", random_state=0)
    weights = np.full(500, 400)
    report = validate(model, arm[:100, None], y[:100], test=(arm[:, None], y, weights))
    rmse = report.scores.set_index(["model", "metric"]).loc["nncde", "rmse"]
    errors = (y - model.fit(arm[:100, None], y[:100]).predict(arm[:, None])) ** 2
    standard_error = errors.std() / np.sqrt(weights.sum()) / (2 * rmse["value"])
    assert rmse["upper"] - rmse["value"] == pytest.approx(1.96 * standard_error, rel=0.05)


def test_score_intervals_do_not_depend_on_the_scale_of_sampling_weights():
    X, y = samples.simulate_censored(200)
    weights = np.random.default_rng(0).integers(500, 3000, 200)
    model = NNCDESurvival(recipe="linear", random_state=0)
    integer_scores, scaled_scores = (
        validate(model, X, y, sample_weight=values).scores for values in (weights, weights / 1000.5)
    )
    pd.testing.assert_frame_equal(integer_scores, scaled_scores, atol=1e-3)


def test_effect_band_of_a_randomised_treatment_has_the_width_of_its_arms_mean():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(800, 4))).assign(arm=rng.choice(["new", "old"], 800))
    time = rng.exponential(np.where(X["arm"] == "new", 2, 1))
    y = survival_outcome(time.clip(max=2), time < 2)
    model = NNCDESurvival(random_state=0).fit(X, y)
    effect = explain(model, X[1:401], y[1:401], at=1).effect("arm")
    risks = -np.expm1([-0.5, -1])
    expected_widths = 2 * 1.645 * np.sqrt(risks * (1 - risks) / 200)
    np.testing.assert_allclose(effect["upper"] - effect["lower"], expected_widths, rtol=0.25)


@pytest.mark.parametrize("kind", ["response", "survival", "competing", "interval"])
def test_effect_band_contains_a_u_shape_that_the_model_omits(kind):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (1500, 1))
    time = rng.exponential(np.exp(-0.6 * X[:, 0] ** 2))
    y = {
        "response": rng.normal(0.6 * X[:, 0] ** 2),
        "survival": survival_outcome(time.clip(max=2), time < 2),
        "competing": competing_risks(
            time.clip(max=2), np.where(time < 2, rng.integers(1, 3, len(X)), 0)
        ),
        "interval": interval_censored(np.floor(time / 0.4) * 0.4, np.ceil(time / 0.4) * 0.4),
    }[kind]
    estimator = NNCDERegressor if kind == "response" else NNCDESurvival
    model = estimator(recipe="linear", random_state=0).fit(X[:500], y[:500])
    effect = explain(model, X[500:], y[500:], at=None if kind == "response" else 0.5).effect(0)
    truth = 0.6 * effect["level"] ** 2
    if kind != "response":
        truth = -np.expm1(-0.5 * np.exp(truth)) / (2 if kind == "competing" else 1)
    # The band is pointwise, and in one sample a miss extends over several adjacent levels.
    assert np.mean((effect["lower"] <= truth) & (truth <= effect["upper"])) >= 0.7
    assert np.mean(effect["upper"] - effect["lower"]) < 1.5 * np.ptp(truth)


@pytest.mark.parametrize("has_causes", [False, True])
def test_calibration_plot_of_start_stop_rows_compares_event_counts(has_causes):
    X, y = samples.simulate_treatment_switch(300)
    if has_causes:
        cause = np.where(y["event"], np.random.default_rng(0).integers(1, 3, len(y)), 0)
        y = intervals(y["id"], y["start"], y["stop"], cause=cause)
    model = NNCDESurvival(recipe="linear", random_state=0).fit(X, y)
    lines = plots.calibration(predict_rows(model, X, y), y).lines
    totals = np.array([line.get_ydata()[-1] for line in lines]).reshape(-1, 2)
    assert totals[:, 1].sum() == parse_outcome(y).rows.event.sum()
    np.testing.assert_allclose(totals[:, 0], totals[:, 1], rtol=0.05)
