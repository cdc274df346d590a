"""Screened steps, and the screened linear models of a response."""

import numpy as np
import pytest
from scipy import optimize, stats

from nncde import NNCDERegressor, NNCDESurvival, competing_risks, intervals, load, survival_outcome
from nncde.learners.location_scale.logistic_errors import LogisticLikelihood
from nncde.learners.screening import RegressionFit
from nncde.learners.steps import select_steps

CUT_POINT = 0.5
X_ACROSS_STEP = np.array([[CUT_POINT - 0.15, 0], [CUT_POINT + 0.15, 0]])


def select_least_squares_steps(x, y):
    def fit_least_squares(design):
        coefficients = np.linalg.lstsq(design, y)[0]
        residuals = y - design @ coefficients
        precision = np.full(len(y), 1 / residuals.var())
        return RegressionFit(coefficients, residuals * precision, precision)

    design = np.c_[x, x**2, np.ones(len(x))]
    design_columns = np.array([0, 1, 0, 1, -1])
    return select_steps(design, design_columns, x, fit_least_squares, np.arange(len(x)))


def test_a_step_is_located_and_replaces_the_smooth_terms():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 2))
    y = x[:, 0] + np.where(x[:, 1] > CUT_POINT, 2, 0) + rng.normal(size=1000)
    (step,), design, fit = select_least_squares_steps(x, y)
    assert step.column == 1
    assert [step.lower, step.upper] == pytest.approx([CUT_POINT, CUT_POINT], abs=0.03)
    assert design.any(0).tolist() == [True, False, True, False, True, True]
    assert fit.coefficients[-1] == pytest.approx(2, abs=0.15)


@pytest.mark.parametrize("effect", [np.zeros_like, np.sin, np.exp, np.abs, np.tanh])
def test_steps_are_rarely_selected_for_a_smooth_effect(effect):
    sample_count = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(1000, 2))
        if select_least_squares_steps(x, effect(x[:, 0]) + rng.normal(size=1000)).steps:
            sample_count += 1
    assert sample_count <= 3  # of 20; a sigmoid is the hardest to tell from a step


@pytest.mark.parametrize("kind", ["censored", "weighted", "competing", "start/stop"])
def test_a_step_in_the_hazard_has_its_size(kind, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 2))
    time = rng.exponential(np.where(X[:, 0] > CUT_POINT, np.exp(-1.5), 1))
    censoring_time = rng.uniform(1, 4, len(X))
    time, event = np.minimum(time, censoring_time), time <= censoring_time
    y, weight = survival_outcome(time, event), None
    if kind == "weighted":
        weight = rng.uniform(0.5, 1.5, len(X))
    elif kind == "competing":
        y = competing_risks(time, np.where(event, rng.integers(1, 3, len(X)), 0))
    elif kind == "start/stop":
        X, subject = np.r_[X, X], np.tile(np.arange(len(X)), 2)
        start, stop = np.r_[0 * time, time / 2], np.r_[time / 2, time]
        y = intervals(subject, start, stop, np.r_[np.zeros_like(event), event])
    model = NNCDESurvival(random_state=0).fit(X, y, weight)
    hazards = model.predict_distribution(X_ACROSS_STEP).cumulative_hazard(0.3)
    assert np.diff(np.log(hazards.ravel())) == pytest.approx(1.5, abs=0.25)
    model.save(tmp_path / "model.nncde")
    restored = load(tmp_path / "model.nncde").predict_distribution(X_ACROSS_STEP)
    np.testing.assert_array_equal(restored.cumulative_hazard(0.3), hazards)


def test_a_step_in_a_response_has_its_size_below_a_ceiling(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 2))
    is_above = X[:, 0] > CUT_POINT
    latent = np.where(is_above, 2, 0) + X[:, 1] + rng.normal(size=1000)
    NNCDERegressor(random_state=0).fit(X, np.minimum(latent, 2.5)).save(tmp_path / "model.nncde")
    distribution = load(tmp_path / "model.nncde").predict_distribution(X_ACROSS_STEP)
    expected = np.linalg.lstsq(np.c_[~is_above, is_above, X[:, 1]], latent)[0][:2]
    np.testing.assert_allclose(distribution.quantile(0.5).ravel(), expected, atol=0.1)


def test_an_interaction_in_a_response_is_not_shrunk():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=(2000, 4)), rng.random((2000, 2)) < [0.5, 0.3]]
    y = 0.5 * X[:, 0] + 0.57 * X[:, 4] * X[:, 5] + rng.normal(size=2000)
    model = NNCDERegressor(random_state=0).fit(X, y, rng.uniform(0.8, 1.2, 2000))
    treated, untreated = (
        model.predict(np.c_[np.zeros((2, 4)), [drug, drug], [1, 0]]) for drug in (1, 0)
    )
    coefficients = np.linalg.lstsq(np.c_[np.ones(2000), X, X[:, 4] * X[:, 5]], y)[0]
    expected = [coefficients[5] + coefficients[-1], coefficients[5]]
    np.testing.assert_allclose(treated - untreated, expected, atol=0.05)


def test_multiplicative_effects_scale_every_quantile():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 2))
    model = NNCDERegressor(random_state=0).fit(X, rng.lognormal(X[:, 0], 0.5))
    levels, X_test = [0.1, 0.5, 0.9], np.array([[-2.0, 0], [2, 0]])
    expected = np.exp(stats.norm.ppf(levels, X_test[:, :1], 0.5))
    quantiles = model.predict_distribution(X_test).quantile(levels)
    np.testing.assert_allclose(quantiles, expected, rtol=0.1)


def test_logistic_errors_maximise_the_likelihood_of_exact_rounded_and_censored_values():
    rng = np.random.default_rng(0)
    design, weight = np.c_[np.ones(300), rng.normal(size=300)], rng.uniform(0.5, 1.5, 300)
    y = rng.logistic(design @ [0.2, 0.7], 0.4)
    is_exact = np.arange(300) < 100
    lower = np.where(is_exact, y, np.minimum(np.floor(y), 1))
    upper = np.where(is_exact, y, np.where(y > 1, np.inf, np.ceil(y)))

    def compute_loss(parameters):
        error = stats.logistic(design @ parameters[:2], parameters[2])
        return -weight @ np.log(np.where(is_exact, error.pdf(y), error.sf(lower) - error.sf(upper)))

    expected = optimize.minimize(compute_loss, [0.2, 0.7, 0.4], method="Nelder-Mead").x
    fit = LogisticLikelihood(lower, upper, weight).fit(design)
    np.testing.assert_allclose([*fit.coefficients, fit.scale], expected, atol=1e-3)
    np.testing.assert_allclose(fit.scores @ design, 0, atol=0.05)


def test_a_misspecified_screened_regression_gets_no_weight():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (800, 2))
    model = NNCDERegressor(random_state=0).fit(X, rng.normal(8 * X[:, 0] * np.sign(X[:, 1])))
    assert {history.name: history.share for history in model.history_}["screened linear"] == 0
