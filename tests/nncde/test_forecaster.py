"""Forecasts from a history, where the covariates drift."""

import numpy as np
import pandas as pd
import pytest

from nncde import (
    NNCDEForecaster,
    NNCDESurvival,
    SubjectKFold,
    intervals,
    load,
    metrics,
    survival_outcome,
    visits_to_intervals,
)


def simulate_wear(unit_count, seed=0):
    """Simulate noisy measurements of wear, which increases linearly until failure at 1."""
    rng = np.random.default_rng(seed)
    lifetimes = rng.integers(12, 37, unit_count)
    unit = np.repeat(np.arange(unit_count), lifetimes)
    step = np.concatenate([np.arange(lifetime) for lifetime in lifetimes])
    X = pd.DataFrame({"wear": rng.normal((step + 1) / lifetimes[unit], 0.03), "site": "a"})
    return X, intervals(unit, step, step + 1, step + 1 == lifetimes[unit]), lifetimes


@pytest.fixture(scope="module")
def model():
    return NNCDEForecaster(random_state=0).fit(*simulate_wear(200)[:2])


def test_a_forecast_accounts_for_covariate_drift(model, tmp_path):
    X, y, lifetimes = simulate_wear(300, seed=1)
    model.save(tmp_path / "model.nncde")
    in_history = (y["start"] <= 15) & (lifetimes[y["id"]] > 16)
    distribution = load(tmp_path / "model.nncde").predict_distribution(X[in_history], y[in_history])
    assert not distribution.cdf(16).any()
    assert distribution.cdf(23).mean() == pytest.approx(
        np.mean(lifetimes[lifetimes > 16] <= 23), abs=0.04
    )
    assert metrics.landmark_scores(model, X, y, 15, 8)["brier"] < 0.05


def test_a_later_row_changes_no_earlier_forecast(model):
    X, y, _ = simulate_wear(20, seed=1)
    is_early, changed = y["start"] <= 8, X.copy()
    changed.loc[~is_early, "wear"] = 0.5
    first, second = (model.forecast_rows(frame, y).cdf([15, 25]) for frame in (X, changed))
    np.testing.assert_allclose(first[is_early], second[is_early], rtol=1e-12)
    assert np.abs(first - second).max() > 0.5
    truncated = model.forecast_rows(X[is_early], y[is_early]).cdf([15, 25])
    np.testing.assert_allclose(truncated, first[is_early], atol=1e-6)


def test_the_order_of_the_rows_does_not_matter(model):
    X, y, _ = simulate_wear(5, seed=1)
    order = np.random.default_rng(0).permutation(len(y))
    shuffled = model.forecast_rows(X.iloc[order, ::-1], y[order]).cdf(30)
    np.testing.assert_allclose(shuffled, model.forecast_rows(X, y).cdf(30)[order], atol=1e-6)


def test_a_subjects_landmarks_share_a_fold():
    X, y, _ = simulate_wear(30)
    folds = NNCDEForecaster(random_state=0)._plan_recipe(X, y).folds
    assert pd.Series(folds.subject_fold).groupby(y["id"]).nunique().eq(1).all()


def test_causes_are_forecast():
    X, y, lifetimes = simulate_wear(200)
    cause = np.where(y["event"], np.where(lifetimes[y["id"]] < 24, "crack", "rust"), "none")
    y = intervals(y["id"], y["start"], y["stop"], cause=cause, censored="none")
    in_history = (y["start"] <= 10) & np.isin(y["id"], [lifetimes.argmin(), lifetimes.argmax()])
    distribution = (
        NNCDEForecaster(random_state=0).fit(X, y).predict_distribution(X[in_history], y[in_history])
    )
    is_crack = lifetimes[pd.unique(y["id"][in_history])] < 24
    np.testing.assert_allclose(distribution.incidence(36, "crack")[:, 0], is_crack, atol=0.1)


def test_the_forecast_outperforms_constant_covariates_on_pbcseq(examples):
    table = pd.read_csv(examples / "pbcseq.csv", index_col=0)
    table["died"] = table.pop("status") == 2
    X, y = visits_to_intervals(table, id="id", visit="day", time="futime", event="died")
    brier = {NNCDEForecaster: [], NNCDESurvival: []}
    for training, test in SubjectKFold(3).split(X, y):
        for estimator_class, fold_scores in brier.items():
            model = estimator_class(random_state=0).fit(X.iloc[training], y[training])
            for landmark in 365, 730, 1460:
                scores = metrics.landmark_scores(model, X.iloc[test], y[test], landmark, 1825)
                fold_scores.append(scores["brier"])
    assert np.mean(brier[NNCDEForecaster]) < np.mean(brier[NNCDESurvival])


@pytest.mark.parametrize("y", [np.arange(20), survival_outcome(np.arange(20), np.ones(20))])
def test_an_outcome_without_start_stop_rows_raises(y):
    with pytest.raises(ValueError, match="nncde.intervals"):
        NNCDEForecaster().fit(np.zeros((20, 1)), y)
