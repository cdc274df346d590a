"""Rankings and weighted scores against scikit-survival, lifelines and plain loops."""

import lifelines
import numpy as np
import pandas as pd
import pytest
from sksurv import metrics as oracle
from sksurv.nonparametric import cumulative_incidence_competing_risks

from nncde import Distribution, NNCDESurvival, competing_risks, metrics, survival_outcome
from nncde.metrics import UndefinedScoreWarning
from tests import samples

KNOTS = np.linspace(0.05, 4, 80)
parametrize_ties = pytest.mark.parametrize("digits", [1, 9], ids=["ties", "untied"])


def build_predictions(digits, row_count=400, seed=0):
    X, y = samples.simulate_censored(row_count, seed)
    y = survival_outcome(y["time"].round(digits) + 0.1, y["event"])
    rate = samples.compute_true_rate(X.round(digits))
    return Distribution.from_survival(KNOTS, np.exp(-np.outer(rate, KNOTS)), horizon=4.2), y, rate


@parametrize_ties
def test_rankings_match_scikit_survival(digits):
    (distribution, y, rate), training = (
        build_predictions(digits),
        build_predictions(digits, 2000, seed=1)[1],
    )
    harrell = oracle.concordance_index_censored(y["event"], y["time"], rate)[0]
    assert metrics.harrell_c(distribution, y) == pytest.approx(harrell, abs=1e-9)
    uno = oracle.concordance_index_ipcw(training, y, rate, tau=2)[0]
    assert metrics.uno_c(distribution, y, training, until=2) == pytest.approx(uno, abs=1e-9)
    auc = oracle.cumulative_dynamic_auc(training, y, rate, 1.0)[0][0]
    assert metrics.auc(distribution, y, training, time=1.0) == pytest.approx(auc, abs=1e-9)


def test_the_brier_score_matches_scikit_survival_without_ties():
    distribution, y, _ = build_predictions(9)
    expected = oracle.brier_score(y, y, distribution.survival([0.5, 1, 2]), [0.5, 1, 2])[1]
    np.testing.assert_allclose(
        metrics.brier_score(distribution, y, [0.5, 1, 2]), expected, atol=1e-9
    )


def test_the_brier_score_of_kaplan_meier_is_its_variance_under_ties():
    y = build_predictions(0)[1]
    times, survival = metrics.estimate_kaplan_meier(y["time"], y["event"])
    distribution = Distribution.from_survival(times, np.tile(survival, (len(y), 1)))
    np.testing.assert_allclose(
        metrics.brier_score(distribution, y, times), survival * (1 - survival)
    )


def test_the_brier_score_at_the_end_of_a_study(examples):
    rossi = pd.read_csv(examples / "Rossi.csv")
    y, survival = survival_outcome(rossi["week"], rossi["arrest"]), 1 - rossi["arrest"].mean()
    distribution = Distribution.from_survival([52], np.full((len(y), 1), survival))
    assert metrics.brier_score(distribution, y, 52) == pytest.approx(survival * (1 - survival))
    with pytest.warns(UndefinedScoreWarning, match=r"last follow-up \(52\)"):
        assert np.isnan(metrics.brier_score(distribution, y, 53))


def test_d_calibration_of_the_truth_is_flat_on_discrete_times():
    rng = np.random.default_rng(0)
    event_probability, months = rng.uniform(0.1, 0.5, 8000), np.arange(1, 13)
    time = rng.geometric(event_probability)
    distribution = Distribution.from_survival(
        months, (1 - event_probability[:, None]) ** months, horizon=12
    )
    proportions = metrics.d_calibration(
        distribution, survival_outcome(time.clip(max=12), time <= 12)
    )
    np.testing.assert_allclose(proportions, 0.1, atol=0.01)


@parametrize_ties
def test_isbs_follows_its_definition(digits):
    (distribution, y, _), training = (
        build_predictions(digits, 60),
        build_predictions(digits, 200, seed=1)[1],
    )
    uncensored = lifelines.KaplanMeierFitter().fit(training["time"], ~training["event"]).predict
    times, errors = [], []
    for evaluation_time in np.unique(y["time"]):
        total = 0
        for (event, time), survival in zip(
            y, distribution.survival(evaluation_time)[:, 0], strict=True
        ):
            if time > evaluation_time:
                total += (1 - survival) ** 2 / uncensored(evaluation_time)
            elif event:
                total += survival**2 / uncensored(time)
        times.append(evaluation_time)
        errors.append(total / len(y))
        if np.mean(y["time"] < evaluation_time) > 0.8:
            break
    assert metrics.isbs(distribution, y, training) == pytest.approx(
        np.trapezoid(errors, times) / np.ptp(times)
    )


def build_competing_example():
    rng = np.random.default_rng(0)
    rates = np.exp(rng.normal(size=(300, 2)))
    latent_times = np.c_[rng.uniform(0, 2, 300), rng.exponential(1 / rates)]
    total = rates.sum(1, keepdims=True)
    incidence = {k + 1: rates[:, [k]] / total * -np.expm1(-total * KNOTS) for k in range(2)}
    return (
        Distribution.from_incidence(KNOTS, incidence),
        latent_times.min(1),
        latent_times.argmin(1),
    )


def test_scores_of_a_cause_match_those_that_hazardous_gives():
    distribution, time, cause = build_competing_example()
    y = competing_risks(time, cause)
    # From hazardous 0.2.0: brier_score_incidence and concordance_index_incidence.
    brier = metrics.brier_score(distribution, y, [0.25, 0.75], 1)
    np.testing.assert_allclose(brier, [0.13544285, 0.15819033], atol=1e-8)
    assert metrics.incidence_c_index(distribution, y, 1, until=KNOTS[14]) == pytest.approx(
        0.75625408
    )


def test_calibration_of_causes_is_against_aalen_johansen():
    distribution, time, cause = build_competing_example()
    time = time.round(1)
    times, expected = cumulative_incidence_competing_risks(cause, time)
    for cause_label, (_, observed) in metrics.incidence_calibration(
        distribution, competing_risks(time, cause), times
    ).items():
        np.testing.assert_allclose(observed, expected[cause_label])


@pytest.mark.parametrize(
    ("file", "time", "event", "columns"),
    [
        ("Rossi", "week", "arrest", ["fin", "age", "race", "wexp", "mar", "paro", "prio"]),
        ("gbsg", "rfstime", "status", ["age", "meno", "size", "grade", "nodes", "pgr", "hormon"]),
        ("rotterdam", "dtime", "death", ["age", "size", "grade", "nodes", "er", "chemo"]),
    ],
)
def test_hazard_ratios_match_lifelines(file, time, event, columns, examples):
    table = pd.read_csv(examples / f"{file}.csv")
    model = NNCDESurvival(recipe="linear", random_state=0)
    result = model.fit(table[columns], survival_outcome(table[time], table[event])).hazard_ratios_
    design = [pd.get_dummies(table[[name]], drop_first=True) for name in columns]
    cox = lifelines.CoxPHFitter().fit(
        pd.concat([*design, table[[time, event]]], axis=1), time, event
    )
    expected = cox.summary[["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%"]]
    np.testing.assert_allclose(result[["hazard_ratio", "lower", "upper"]], expected, rtol=0.02)
