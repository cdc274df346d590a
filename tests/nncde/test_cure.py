"""The mixture cure model, and the band of a learner that is selected alone."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from nncde import NNCDESurvival, interval_censored, intervals, load, survival_outcome
from nncde.learners.base import Query
from nncde.learners.cure import CureLearner, can_fit_cure_model

TIMES = np.array([[0.5, 2, 8]])


def compute_true_survival(X):
    susceptible = expit(0.5 - 1.5 * X[:, :1])
    return 1 - susceptible + susceptible * np.exp(-np.exp(0.5 * X[:, 1:]) * TIMES)


def simulate_cure(row_count=2000):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(row_count, 2))
    time = rng.exponential(np.exp(-0.5 * X[:, 1]))
    time[rng.random(row_count) > expit(0.5 - 1.5 * X[:, 0])] = np.inf
    censoring_time = rng.uniform(6, 12, row_count)
    return X, np.minimum(time, censoring_time), time <= censoring_time


def plan_folds(X, y, weight=None):
    return NNCDESurvival(random_state=0)._plan_recipe(X, y, weight).folds


def test_the_plateau_follows_the_covariates(tmp_path):
    X, time, event = simulate_cure()
    NNCDESurvival(random_state=0).fit(X, survival_outcome(time, event)).save(tmp_path / "m.nncde")
    survival = load(tmp_path / "m.nncde").predict_distribution(X[:200]).survival(TIMES[0])
    assert np.sqrt(np.mean((survival - compute_true_survival(X[:200])) ** 2)) < 0.02


@pytest.mark.parametrize("kind", ["weighted", "interval-censored", "time 0", "delayed entry"])
def test_the_cure_model_is_consistent_for_each_kind_of_outcome(kind):
    (X, time, event), rng = simulate_cure(4000), np.random.default_rng(1)
    weight = None
    if kind == "weighted":
        is_sampled = event | (rng.random(len(X)) < 0.5)
        X, y = X[is_sampled], survival_outcome(time, event)[is_sampled]
        weight = np.where(event, 1.1, 2.2)[is_sampled]
    elif kind == "interval-censored":
        lower = np.floor(2 * time) / 2
        y = interval_censored(lower, np.where(event, lower + 0.5, np.inf))
    elif kind == "time 0":
        y = survival_outcome(np.where(time < 0.1, 0, time), event)
    else:
        entry = rng.uniform(-1, 1, len(X)).clip(min=0)
        is_sampled = time > entry
        X, y = (
            X[is_sampled],
            intervals(
                np.flatnonzero(is_sampled), entry[is_sampled], time[is_sampled], event[is_sampled]
            ),
        )
    folds = plan_folds(X, y, weight)
    assert can_fit_cure_model(folds)
    rows = np.arange(200)
    (curves,) = CureLearner().fit(folds).models.predict_components(Query(folds.data.x, rows))
    errors = np.exp(-curves.compute_cumulative_hazard(TIMES)) - compute_true_survival(X[rows])
    assert np.sqrt(np.mean(errors**2)) < 0.02


def simulate_exponential():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 2))
    time = rng.exponential(np.exp(-0.5 * X[:, 0]))
    return X, survival_outcome(np.minimum(time, 2), time < 2)


def test_the_cure_model_is_not_fitted_without_a_plateau():
    assert not can_fit_cure_model(plan_folds(*simulate_exponential()))


def test_a_single_learner_has_a_wider_band_around_the_same_curve():
    X, y = simulate_exponential()
    model = NNCDESurvival(random_state=0).fit(X, y)
    (models,) = model.ensemble_.models
    dispersed = model.predict_distribution(X[:5])
    model.ensemble_ = replace(model.ensemble_, models=(replace(models, member_dispersion=1.0),))
    plain = model.predict_distribution(X[:5])
    np.testing.assert_array_equal(dispersed.survival(1), plain.survival(1))
    widths = [np.diff(distribution.band(1), axis=0) for distribution in (dispersed, plain)]
    np.testing.assert_allclose(widths[0] / widths[1], np.sqrt(2), rtol=0.02)
