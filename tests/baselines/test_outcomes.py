"""Baselines for competing risks, interval censoring and forecasts, against oracles."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter, WeibullAFTFitter

from baselines.cause_specific import CauseSpecific
from baselines.turnbull import Turnbull
from baselines.weibull import Weibull
from nncde import competing_risks, interval_censored
from tests import samples
from workflow.engine.config.loading import load_config
from workflow.engine.config.selection import get_fit_settings, list_configured_pairs
from workflow.engine.data.problem import Sample
from workflow.engine.fitting.protocol import fit_method
from workflow.suite.simulations.against_truth import compute_curve_error
from workflow.suite.simulations.catalogue import create_simulation

CONFIG = load_config({"profile": "paper", "only_datasets": ["outcomes"]})
MARGINAL_METHODS = "aalen_johansen", "turnbull"


def draw_visits(n):
    X, y = samples.simulate_censored(n)
    upper = np.where(y["event"], np.ceil(3 * y["time"]) / 3, np.inf)
    lower = np.floor(3 * y["time"]) / 3
    # Every third row misses a visit, so that intervals overlap.
    lower[::3] = (lower[::3] - 1 / 3).clip(0).round(9)
    return X, interval_censored(lower.round(9), upper.round(9))


def test_weibull_matches_lifelines():
    X, y = draw_visits(400)
    table = pd.DataFrame(X).add_prefix("x").assign(lower=y["lower"] + 1e-9, upper=y["upper"])
    oracle = WeibullAFTFitter().fit_interval_censoring(table, "lower", "upper")
    expected = oracle.predict_survival_function(table[:5], [0.5, 1, 2]).T
    actual = Weibull().fit(X, y).predict_distribution(X[:5]).survival([0.5, 1, 2])
    np.testing.assert_allclose(actual, expected, atol=0.004)


def test_turnbull_matches_lifelines():
    X, y = draw_visits(150)
    oracle = KaplanMeierFitter().fit_interval_censoring(y["lower"] + 1e-6, y["upper"], tol=1e-9)
    times = [0.34, 0.67, 1.001, 2.001]
    expected = oracle.survival_function_.asof(times).mean(axis=1)
    actual = Turnbull().fit(X, y).predict_distribution(X[:1]).survival(times)[0]
    np.testing.assert_allclose(actual, expected, atol=0.01)


def test_cause_specific_cox_recovers_constant_hazards():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (3000, 1))
    rates = np.exp([X[:, 0], -X[:, 0]])
    times = rng.exponential(1 / rates)
    y = competing_risks(times.min(0), np.array(["a", "b"])[times.argmin(0)], [])
    truth = rates[0] / rates.sum(0) * -np.expm1(-0.5 * rates.sum(0))
    actual = CauseSpecific().fit(X, y).predict_distribution(X).incidence(0.5, "a")[:, 0]
    assert np.abs(actual - truth).mean() < 0.02


@pytest.mark.parametrize(("scenario", "method"), [fit[:2] for fit in list_configured_pairs(CONFIG)])
def test_only_methods_with_covariates_beat_the_marginal_curve(scenario, method):
    settings = replace(get_fit_settings(CONFIG, scenario, method), grid={})
    generator, rng = (
        create_simulation(scenario.partition("_n")[0] + "_n800"),
        np.random.default_rng(0),
    )
    test = generator.draw_subjects(200, rng)
    fitted = fit_method(settings, {0: Sample(*generator.draw(rng))})[0]
    points, values = test.truth
    marginal_error = np.trapezoid(values.var(axis=-2), points).mean()
    error_ratio = compute_curve_error(fitted.predict(test), test.truth) / marginal_error
    if method in MARGINAL_METHODS:
        assert 1 <= error_ratio < 1.25
    else:
        assert error_ratio < 0.9
