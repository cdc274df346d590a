"""Screened products of covariates."""

from functools import cache

import numpy as np
import pytest
from sksurv.linear_model import CoxPHSurvivalAnalysis

from nncde import (
    NNCDEForecaster,
    NNCDESurvival,
    competing_risks,
    interval_censored,
    intervals,
    survival_outcome,
)
from nncde.learners.interactions import get_interaction_offset
from nncde.learners.screening import RegressionFit, compute_critical_values, select_products

DRUG, MARKER = 6, 7
LOG_HAZARD_RATIO = -0.9


def simulate_subgroup(log_hazard_ratio=LOG_HAZARD_RATIO, row_count=3000, seed=0):
    """Simulate a trial whose drug works only in the 30% of subjects with the marker."""
    rng = np.random.default_rng(seed)
    X = np.c_[rng.normal(size=(row_count, 6)), rng.random((row_count, 2)) < [0.5, 0.3]]
    log_ratio = 0.5 * X[:, 0] + 0.25 * X[:, 1] + log_hazard_ratio * X[:, DRUG] * X[:, MARKER]
    time, censoring_time = rng.exponential(7 / np.exp(log_ratio)), rng.uniform(5, 8, row_count)
    return X, np.minimum(time, censoring_time), time <= censoring_time


@cache
def estimate_cox_drug_effects():
    """Return the drug's log hazard ratios with and without the marker, given the right product."""
    X, time, event = simulate_subgroup()
    design = np.c_[X, X[:, DRUG] * X[:, MARKER]]
    coefficients = CoxPHSurvivalAnalysis().fit(design, survival_outcome(time, event)).coef_
    return coefficients[DRUG] + coefficients[-1], coefficients[DRUG]


def assert_drug_effects(predict_cumulative_hazard, X):
    """Compare the mean log hazard ratios of the drug with those of the Cox model."""
    log_ratios = []
    for marker in 1, 0:
        treated, untreated = (
            predict_cumulative_hazard(np.c_[X[:200, :DRUG], np.tile([drug, marker], (200, 1))])
            for drug in (1, 0)
        )
        log_ratios.append(np.log(treated / untreated).mean())
    np.testing.assert_allclose(log_ratios, estimate_cox_drug_effects(), atol=0.12)


def split_episodes(X, time, event):
    """Split each subject's time in half, with a new value of an irrelevant covariate."""
    subject = np.repeat(np.arange(len(time)), 2)
    X = X[subject]
    X[:, 2] = np.random.default_rng(1).normal(size=len(X))
    start, stop = np.outer(time, [0, 0.5]).ravel(), np.outer(time, [0.5, 1]).ravel()
    return X, intervals(subject, start, stop, np.outer(event, [False, True]).ravel())


@pytest.mark.parametrize("kind", ["right_censored", "weighted", "start_stop", "interval"])
def test_subgroup_effect_is_recovered(kind):
    X, time, event = simulate_subgroup()
    y, arguments = survival_outcome(time, event), {}
    if kind == "weighted":
        weight = np.random.default_rng(1).uniform(0.5, 2, len(X))
        arguments = {"sample_weight": weight, "groups": np.arange(len(X)) % 100}
    elif kind == "start_stop":
        X, y = split_episodes(X, time, event)
    elif kind == "interval":
        y = interval_censored(
            np.where(event, np.floor(time), time), np.where(event, np.ceil(time), np.inf)
        )
    model = NNCDESurvival(random_state=0).fit(X, y, **arguments)
    assert_drug_effects(lambda rows: model.predict_distribution(rows).cumulative_hazard(5), X)


def test_subgroup_effect_is_specific_to_its_cause():
    X, time, event = simulate_subgroup()
    other_time = np.random.default_rng(1).exponential(20, len(time))
    cause = np.select([other_time < time, event], [2, 1])
    y = competing_risks(np.minimum(time, other_time), cause)
    model = NNCDESurvival(random_state=0).fit(X, y)
    assert_drug_effects(lambda rows: model.predict_distribution(rows).incidence(0.5, 1), X)
    offset = model.ensemble_.models[-1].interactions
    assert not offset.coefficients[:, :, 1].any()


def test_forecaster_recovers_a_subgroup_effect():
    X, time, event = simulate_subgroup()
    y = intervals(np.arange(len(X)), np.zeros(len(X)), time, event)
    forecaster = NNCDEForecaster(random_state=0).fit(X, y)
    history = intervals(np.arange(200), np.zeros(200), np.ones(200))
    assert_drug_effects(
        lambda rows: forecaster.predict_distribution(rows, history).cumulative_hazard(5), X
    )


def screen_folds(X, y, **arguments):
    return get_interaction_offset(
        NNCDESurvival(random_state=0)._plan_recipe(X, y, **arguments).folds
    )


def count_folds_with_products(offset):
    return 0 if offset is None else np.count_nonzero(offset.coefficients.any((1, 2, 3)))


@pytest.mark.parametrize("kind", ["additive", "curved", "weighted", "clustered"])
def test_products_are_rarely_selected_without_an_interaction(kind):
    fold_count = 0
    for seed in range(6):
        rng, arguments = np.random.default_rng([seed, 1]), {}
        X, time, event = simulate_subgroup(0, 600, seed)
        if kind == "curved":
            X[:, 1] = 0.8 * X[:, 0] + 0.6 * X[:, 1]
            time = time * np.exp(-0.4 * X[:, 0] ** 2)
        elif kind == "weighted":
            arguments = {"sample_weight": rng.lognormal(0, 1, len(X))}
        elif kind == "clustered":
            subject = np.repeat(np.arange(len(X)), 4)
            X = X[subject] + rng.normal(0, 0.01, (len(subject), X.shape[1]))
            time, event, arguments = time[subject], event[subject], {"groups": subject}
        offset = screen_folds(X, survival_outcome(time, event), **arguments)
        fold_count += count_folds_with_products(offset)
    assert fold_count <= 6  # of 30; at most 3 are expected


def test_a_fold_is_screened_without_its_validation_subjects():
    X, time, event = simulate_subgroup(row_count=1500)
    folds = NNCDESurvival(random_state=0)._plan_recipe(X, survival_outcome(time, event)).folds
    is_validated = folds.subject_fold == 0
    # The interaction is extreme in fold 0, and absent elsewhere.
    x, rng = folds.data.x, np.random.default_rng(0)
    x[:, [DRUG, MARKER]] = rng.choice([-1, 1], (len(x), 2))
    x[is_validated, DRUG] = (x[:, MARKER] * np.where(event, 1, -1))[is_validated]
    has_products = get_interaction_offset(folds).coefficients.any((1, 2, 3))
    assert has_products.tolist() == [False, True, True, True, True]


def test_screening_selects_the_product_in_a_normal_response():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(500, 6))
    response = factors[:, 0] + 0.3 * factors[:, 1] * factors[:, 4] + rng.normal(size=500)

    def fit_least_squares(design):
        coefficients = np.linalg.lstsq(design, response)[0]
        residuals = response - design @ coefficients
        precision = np.full(500, 1 / residuals.var())
        return RegressionFit(coefficients, residuals * precision, precision)

    critical_values = compute_critical_values(np.triu(np.ones((6, 6), bool), 1))
    design = np.c_[np.ones(500), factors]
    selection = select_products(design, factors, critical_values, fit_least_squares, np.arange(500))
    assert selection.pairs == [(1, 4)]
    assert selection.coefficients[-1] == pytest.approx(0.3, abs=0.1)
