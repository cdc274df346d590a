"""`validate` against known answers."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sksurv.metrics import concordance_index_censored

from nncde import (
    Distribution,
    NNCDERegressor,
    NNCDESurvival,
    competing_risks,
    interval_censored,
    intervals,
    survival_outcome,
    validate,
)
from nncde.data.arrays import parse_outcome
from nncde.metrics.evaluation_data import EvaluationData
from nncde.metrics.registry import get_metric
from nncde.reports.held_out import COMPARATORS, MODEL_NAME, Fold
from nncde.reports.leaks import find_leaks
from nncde.reports.risk_calibration import RiskCalibration
from nncde.reports.scores import compare_models
from tests import samples


def get_score(report, metric, model="nncde"):
    return report.scores.set_index(["model", "metric"]).loc[model, metric]


def build_linear_model():
    return NNCDESurvival(recipe="linear", random_state=0)


def test_harrell_c_interval_has_nominal_coverage():
    """Concordance depends on the ranking only, so the true ranking replaces fitted models."""
    X, y = samples.simulate_censored(5000, seed=1000)
    truth = concordance_index_censored(y["event"], y["time"], X[:, 0])[0]
    is_covered = []
    for seed in range(100):
        X, y = samples.simulate_censored(120, seed)
        distribution = Distribution.from_survival(
            [0.1], np.exp(-samples.compute_true_rate(X))[:, None], horizon=4
        )
        folds = []
        for indices in np.split(np.arange(120), 5):
            predictions = dict.fromkeys([MODEL_NAME, *COMPARATORS], distribution[indices])
            folds.append(
                Fold(EvaluationData.from_y(distribution[indices], y[indices]), indices, predictions)
            )
        (comparison,) = compare_models(folds, [get_metric("harrell_c")], [], 120)
        lower, upper = comparison.estimates[MODEL_NAME].limits
        is_covered.append(lower <= truth <= upper)
    assert 88 <= np.count_nonzero(is_covered) < 100


@pytest.mark.parametrize("kind", ["survival", "regression"])
@pytest.mark.parametrize("is_noise", [False, True])
def test_summary_distinguishes_signal_from_noise(kind, is_noise):
    X, y = samples.SIMULATOR_BY_TASK[kind](300)
    report = validate(samples.make_estimator(kind, "default"), X[:, 1:] if is_noise else X, y)
    relation = "is not clearly better than" if is_noise else "is better than"
    assert report.summary[0].startswith(f"The model {relation} one without covariates")
    assert set(report.scores["model"]) == {"nncde", "linear", "marginal"}
    assert not report.leaks


def test_the_scores_of_a_response_are_those_of_its_true_distribution():
    report = validate(
        NNCDERegressor(recipe="linear", random_state=0), *samples.simulate_response(3000)
    )
    expected_scores = {
        "rmse": 0.5,
        "crps": 0.5 / np.sqrt(np.pi),
        "coverage_90": 0.9,
        "width_90": 1.645,
    }
    for metric, truth in expected_scores.items():
        assert get_score(report, metric)["value"] == pytest.approx(truth, rel=0.04)


def test_an_external_sample_with_twice_the_hazard_shows_risks_that_are_too_low():
    X, y = samples.simulate_censored(3000, seed=1)
    accelerated_y = survival_outcome(y["time"] / 2, y["event"])
    report = validate(
        build_linear_model(), *samples.simulate_censored(3000), at=0.3, test=(X, accelerated_y)
    )
    truth = (
        np.expm1(-0.6 * samples.compute_true_rate(X)).mean()
        / np.expm1(-0.3 * samples.compute_true_rate(X)).mean()
    )
    assert get_score(report, "observed_over_expected_0.3")["value"] == pytest.approx(
        truth, rel=0.08
    )
    assert "too low" in report.summary[-1]


def test_calibration_allows_for_late_entry_with_a_short_follow_up():
    rng = np.random.default_rng(0)
    X, entry = rng.uniform(-1, 1, (4000, 1)), rng.uniform(0, 4, 4000)
    duration = rng.exponential(3 / samples.compute_true_rate(X))
    y = intervals(None, entry, entry + duration.clip(max=1), duration < 1)
    report = validate(build_linear_model(), X, y, at=3)
    result = get_score(report, "observed_over_expected_3")
    assert result["lower"] < 1 < result["upper"] < 1.25
    # Without covariates, only the time since entry tells risks apart.
    assert get_score(report, "auc_3", "marginal")["value"] < 0.75


def test_groups_prevent_leakage_between_folds():
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(40), 6)
    X = rng.normal(size=(40, 5))[group] + rng.normal(0, 0.01, (240, 5))
    y = rng.normal(size=40)[group] + rng.normal(0, 0.05, 240)
    report = validate(NNCDERegressor(random_state=0), X, y, groups=group)
    assert "is not clearly better than" in report.summary[0]


def test_competing_and_interval_outcomes_have_specific_scores():
    X, y = samples.simulate_censored(600)
    is_first_cause = np.random.default_rng(0).random(600) < expit(3 * X[:, 1])
    causes = competing_risks(
        y["time"], np.select([~y["event"], is_first_cause], ["-", "a"], "b"), "-"
    )
    assert (
        get_score(validate(build_linear_model(), X, causes), "incidence_c_index_a")["lower"] > 0.65
    )
    visits = interval_censored(
        np.floor(y["time"]), np.where(y["event"], np.ceil(y["time"]), np.inf)
    )
    assert (
        get_score(validate(build_linear_model(), X, visits), "log_likelihood_minus_marginal")[
            "lower"
        ]
        > 0
    )


def test_the_churn_file_has_one_leak_and_the_rotterdam_file_none(examples):
    churn = pd.read_csv(examples / "wa_churn.csv", index_col=0)
    y = survival_outcome(churn.pop("tenure"), churn.pop("churn"))
    leaks = find_leaks(churn, parse_outcome(y))
    assert list(leaks) == ["total_charges"]
    assert "tracks the length of follow-up" in leaks["total_charges"]
    cancer = pd.read_csv(examples / "rotterdam.csv", index_col=0)
    y = survival_outcome(cancer.pop("dtime"), cancer.pop("death"))
    assert find_leaks(cancer.drop(columns=["pid", "rtime", "recur"]), parse_outcome(y)) == {}


def test_column_that_determines_the_status_is_a_leak():
    X, y = samples.simulate_censored(300)
    table = pd.DataFrame({"dose": X[:, 0], "location": np.where(y["event"], "ward", None)})
    assert list(find_leaks(table, parse_outcome(y))) == ["location"]


def test_a_time_past_the_follow_up_is_an_error():
    with pytest.raises(ValueError, match="can score times from"):
        validate(build_linear_model(), *samples.simulate_censored(100), at=50)


def test_collinear_hazard_ratios_are_nan():
    X, y = samples.simulate_censored(300)
    table = pd.DataFrame({"dose": X[:, 0], "cm": X[:, 1], "inch": X[:, 1] / 2.54})
    ratios = build_linear_model().fit(table, y).hazard_ratios_.set_index("feature")
    assert ratios.loc[["cm", "inch"]].isna().all(axis=None)
    assert ratios.loc["dose", "lower"] < np.e < ratios.loc["dose", "upper"]


@pytest.mark.parametrize("slope", [0.5, 1, 2])
def test_calibration_slope_recovers_log_odds_scale(slope):
    rng, row_count = np.random.default_rng(0), 20_000
    log_odds = rng.normal(size=row_count)
    death = rng.exponential(1 / np.logaddexp(0, log_odds))  # so the risk by time 1 is expit(odds)
    dropout = rng.uniform(0, 3, row_count)
    outcome = parse_outcome(survival_outcome(np.minimum(death, dropout), death <= dropout))
    calibration = RiskCalibration(
        outcome, np.ones(row_count), 1.0, None, expit(log_odds / slope), np.arange(row_count)
    )
    assert calibration.estimate_slope().value == pytest.approx(slope, rel=0.05)
