"""Fits with weights, duplicate rows, many columns and extreme values."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sklearn
import torch
from sklearn.inspection import partial_dependence
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from nncde import (
    Distribution,
    NNCDERegressor,
    NNCDESurvival,
    SubjectKFold,
    metrics,
    survival_outcome,
)
from nncde.learners.base import Fit, History, Learner
from nncde.pooling import stacking
from tests import samples
from tests.samples import SIMULATOR_BY_TASK, make_estimator


def build_life_table(size):
    """Return 12 months of event counts for two plans with monthly hazards of 2% and 10%."""
    rows = []
    for plan, rate in ("a", 0.02), ("b", 0.1):
        at_risk_counts = size * (1 - rate) ** np.arange(13)
        rows += [(plan, month + 1, 1, round(rate * at_risk_counts[month])) for month in range(12)]
        rows.append((plan, 12, 0, round(at_risk_counts[12])))
    return pd.DataFrame(rows, columns=["plan", "month", "left", "n"])


def predict_twelve_month_survival(table, weight=None):
    y = survival_outcome(table["month"], table["left"])
    model = NNCDESurvival(random_state=0).fit(table[["plan"]], y, weight)
    return model.predict_distribution(pd.DataFrame({"plan": ["a", "b"]})).survival(12)[:, 0]


@pytest.mark.parametrize("size", [1000, 1_000_000])
def test_life_table_recovers_the_true_survival(size):
    table = build_life_table(size)
    actual = predict_twelve_month_survival(table, table["n"])
    np.testing.assert_allclose(actual, [0.98**12, 0.9**12], atol=0.01)


def test_frequency_weight_equals_repeated_rows():
    table = build_life_table(300)
    expanded = table.loc[table.index.repeat(table["n"])]
    np.testing.assert_allclose(
        predict_twelve_month_survival(table, table["n"]),
        predict_twelve_month_survival(expanded),
        atol=1e-6,
    )


def test_non_integer_weights_are_importance_weights():
    X, y = samples.simulate_response(3000)
    noise = y - 2 * X[:, 0]
    # Tilting a normal density by exp(noise) moves its mean by its variance.
    model = make_estimator("regression", "default").fit(X, y, np.exp(noise))
    assert np.mean(model.predict(X) - 2 * X[:, 0]) == pytest.approx(0.25, abs=0.04)


def test_coverage_is_nominal_on_a_bootstrap_resample():
    rng, coverages = np.random.default_rng(0), []
    for _ in range(3):
        X = rng.normal(size=(2300, 5))
        y, rows = rng.normal(X[:, 0]), rng.integers(0, 300, 300)
        distribution = (
            make_estimator("regression", "default")
            .fit(X[rows], y[rows])
            .predict_distribution(X[300:])
        )
        coverages.append(metrics.coverage(distribution, y[300:]))
    assert np.mean(coverages) == pytest.approx(0.9, abs=0.035)


def test_high_dimensional_fit_is_no_worse_than_the_marginal_model():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 5000))
    y = rng.normal(X[:, 0])
    crps = [
        metrics.crps(model.fit(X[:100], y[:100]).predict_distribution(X[100:]), y[100:])
        for model in (
            NNCDERegressor(recipe=recipe, random_state=0) for recipe in ("default", "marginal")
        )
    ]
    assert crps[0] < 1.01 * crps[1]


class DivergingLearner(Learner):
    name = "diverging"

    def fit(self, folds):
        return Fit(None, History(self.name, [np.nan]), np.inf)


@pytest.mark.parametrize("kind", SIMULATOR_BY_TASK)
def test_diverged_learner_gets_zero_ensemble_weight(kind):
    reference = make_estimator(kind, "default")

    class EstimatorWithDivergingLearner(type(reference)):
        def _build_recipe(self, *arguments):
            recipe = super()._build_recipe(*arguments)
            return replace(recipe, learners=[*recipe.learners, DivergingLearner()])

    X, y = SIMULATOR_BY_TASK[kind](100)
    model = EstimatorWithDivergingLearner(random_state=0).fit(X, y)
    assert {history.name: history.share for history in model.history_}["diverging"] == 0
    np.testing.assert_array_equal(model.predict(X), reference.fit(X, y).predict(X))


def test_failed_weight_optimization_selects_the_best_learner():
    def compute_loss(weights):
        nan_term = torch.where(weights.max() < 0.9, torch.nan, 0)
        return weights @ torch.tensor([5.0, 1, 3]).double() + nan_term * weights.sum()

    assert stacking.optimize_ensemble_weights(compute_loss, torch.zeros(3).double())[1] > 0.99


def test_outlier_time_does_not_distort_the_survival_curves():
    X, y = samples.simulate_censored(1000)
    y[0] = (False, 1e12)
    survival = (
        make_estimator("survival", "default").fit(X, y).predict_distribution(X).survival(1)[:, 0]
    )
    assert np.abs(survival - np.exp(-samples.compute_true_rate(X))).mean() < 0.04


def test_dominant_weight_error_names_the_row():
    X, y = samples.simulate_censored(200)
    with pytest.raises(ValueError, match="Row 7, with its duplicates, has the weight 1e"):
        make_estimator("survival", "default").fit(X, y, np.where(np.arange(200) == 7, 1e6, 1))


def test_averaging_step_and_smooth_distributions_raises():
    X, y = samples.simulate_response(50)
    smooth = make_estimator("regression", "default").fit(X, y).predict_distribution(X[:1])
    with pytest.raises(ValueError, match="step"):
        Distribution.average([Distribution.from_samples([[0, 1]]), smooth])


def test_given_survival_to_copies_its_argument():
    distribution, given_times = Distribution.from_survival([1, 2], [[0.5, 0.25]]), np.array([1.0])
    conditional = distribution.given_survival_to(given_times)
    given_times[0] = 0
    assert conditional.survival(2) == pytest.approx(0.5)


def test_folds_that_split_subjects_emit_a_warning():
    X, y = samples.simulate_treatment_switch(200)
    model = NNCDESurvival(recipe="linear", random_state=0)
    with pytest.warns(UserWarning, match="SubjectKFold"):
        cross_val_score(model, X, y, cv=KFold(2, shuffle=True, random_state=0))
    assert np.isfinite(cross_val_score(model, X, y, cv=SubjectKFold(2), error_score="raise")).all()


@pytest.mark.parametrize("kind", SIMULATOR_BY_TASK)
def test_pipeline_supports_metadata_routing_and_partial_dependence(kind):
    X, y = SIMULATOR_BY_TASK[kind](300)
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        pipeline = make_pipeline(
            scaler, make_estimator(kind, "default").set_fit_request(sample_weight=True)
        )
        assert pipeline.fit(X, y, sample_weight=np.ones(300)).score(X, y) > 0.55
    dependence = partial_dependence(pipeline, X, [0], grid_resolution=4)["average"][0]
    assert (np.diff(dependence) > 0).all()
