"""`validate` under censoring that depends on the covariates, and with other follow-up."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sksurv.metrics import brier_score, concordance_index_ipcw, cumulative_dynamic_auc

from nncde import (
    Distribution,
    NNCDESurvival,
    competing_risks,
    interval_censored,
    intervals,
    metrics,
    survival_outcome,
    validate,
)
from nncde.data.arrays import parse_outcome
from nncde.metrics.conditional_censoring import ConditionalCensoring
from nncde.metrics.nonparametric import CensoringSurvival
from tests import samples


def build_linear_model(**parameters):
    return NNCDESurvival(recipe="linear", random_state=0, **parameters)


def get_scores(report):
    return report.scores.query("model == 'nncde'").set_index("metric")


def simulate_registry(row_count, seed=0):
    """The registry closes in year 10, and the risk falls with the year of entry."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"year": rng.uniform(0, 10, row_count), "z": rng.normal(size=row_count)})
    event_time = rng.exponential(1 / (0.25 * np.exp(0.7 * X["z"] - 0.2 * X["year"])))
    follow_up = 10 - X["year"]
    return X, survival_outcome(np.minimum(event_time, follow_up), event_time <= follow_up)


def test_registry_with_one_closing_date_is_calibrated(tmp_path):
    report = validate(
        build_linear_model(), *simulate_registry(2000), at=8, test=simulate_registry(4000, seed=1)
    )
    for name in "slope_8", "observed_over_expected_8":
        assert get_scores(report).loc[name, "lower"] < 1 < get_scores(report).loc[name, "upper"]
    (note,) = [sentence for sentence in report.summary if "can be followed" in sentence]
    assert float(note.partition("%")[0].split()[-1]) == pytest.approx(20, abs=3)
    report.save(tmp_path / "page.html")
    assert "proportional hazards model" in (tmp_path / "page.html").read_text(encoding="utf-8")


def build_outcome(kind, time, event, is_first_cause):
    if kind == "competing":
        censored = "-" if not event.all() else ()
        return competing_risks(time, np.select([~event, is_first_cause], ["-", "a"], "b"), censored)
    if kind == "delayed_entry":
        entry = np.linspace(0, 0.2, len(time))
        return intervals(None, entry, entry + time, event)
    return survival_outcome(time, event)


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("survival", ["auc_1", "brier_1", "slope_1", "observed_over_expected_1"]),
        ("competing", ["auc_a_1", "brier_a_1", "slope_a_1", "observed_over_expected_a_1"]),
        ("delayed_entry", ["auc_1", "brier_1", "slope_1", "observed_over_expected_1"]),
    ],
)
def test_scores_under_dependent_censoring_match_uncensored_scores(kind, names):
    rng, row_count = np.random.default_rng(0), 5000
    X = rng.uniform(-1, 1, (row_count, 2))
    event_time = rng.exponential(np.exp(-1.5 * X[:, 0]))
    censoring_time = rng.exponential(2 * np.exp(-1.7 * X[:, 0]))
    is_first_cause = rng.random(row_count) < expit(1 + X[:, 1])
    y = build_outcome(
        kind, np.minimum(event_time, censoring_time), event_time <= censoring_time, is_first_cause
    )
    uncensored_y = build_outcome(kind, event_time, np.ones(row_count, bool), is_first_cause)
    model = build_linear_model().fit(X[:1500], y[:1500])
    scores, expected = (
        get_scores(validate(model, X[:1500], y[:1500], at=1, test=(X[1500:], outcome[1500:])))
        for outcome in (y, uncensored_y)
    )
    for name in names:
        assert scores.loc[name, "lower"] < expected.loc[name, "value"] < scores.loc[name, "upper"]


def test_independent_censoring_matches_scikit_survival():
    X, y = samples.simulate_censored(500)
    test_X, test_y = samples.simulate_censored(500, seed=1)
    model = build_linear_model().fit(X, y)
    report = validate(model, X, y, at=1, test=(test_X, test_y))
    assert report.facts["Censoring weights"].startswith("Kaplan-Meier")
    survival = model.predict_distribution(test_X).survival(1)[:, 0]
    limit = np.quantile(test_y["time"], 0.9)
    expected = {
        "auc_1": cumulative_dynamic_auc(test_y, test_y, 1 - survival, 1)[1],
        "brier_1": brier_score(test_y, test_y, survival, 1)[1][0],
        "uno_c": concordance_index_ipcw(test_y, test_y, 1 - survival, limit)[0],
    }
    assert get_scores(report)["value"][list(expected)].to_dict() == pytest.approx(expected)


def test_conditional_weights_with_equal_risks_are_kaplan_meier_weights():
    _, y = samples.simulate_censored(200)
    outcome = parse_outcome(survival_outcome(np.ceil(4 * y["time"]), y["event"]))
    weights, times = np.random.default_rng(0).uniform(1, 3, 200), np.arange(10.0)
    censoring = ConditionalCensoring.from_log_risks(
        outcome.rows, weights, np.zeros((1, 200)), np.zeros(200, int)
    )
    expected = CensoringSurvival.from_outcome(outcome, weights).evaluate_left_limit(times)
    np.testing.assert_allclose(censoring.evaluate_left_limit(times)[0], expected)


def test_uno_c_under_dependent_censoring_matches_uncensored_concordance():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (6000, 1))
    event_time = rng.exponential(np.exp(-1.5 * X[:, 0]))
    censoring_time = rng.exponential(2 * np.exp(-1.7 * X[:, 0])).clip(max=1)
    y = survival_outcome(np.minimum(event_time, censoring_time), event_time <= censoring_time)
    model = build_linear_model().fit(X[:1000], y[:1000])
    score = get_scores(validate(model, X[:1000], y[:1000], test=(X, y))).loc["uno_c"]
    uncensored_y = survival_outcome(event_time, np.ones(len(X), bool))
    expected = metrics.uno_c(model.predict_distribution(X), uncensored_y, until=1)
    assert score["lower"] < expected < score["upper"]


def simulate_lognormal(row_count, follow_up, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, 1))
    time = np.exp(X[:, 0] + rng.normal(size=row_count))
    return X, survival_outcome(time.clip(max=follow_up), time < follow_up)


@pytest.mark.parametrize("training_follow_up", [1000, 1])
def test_ibs_ends_at_the_90th_percentile_within_the_models_follow_up(training_follow_up):
    X, y = simulate_lognormal(600, training_follow_up, seed=0)
    test_X, test_y = simulate_lognormal(600, 1000, seed=1)
    model = build_linear_model().fit(X, y)
    report = validate(model, X, y, test=(test_X, test_y))
    end_time = min(np.quantile(test_y["time"], 0.9), model.horizon_)
    times = np.linspace(test_y["time"].min(), end_time, 1000)
    errors = model.predict_distribution(test_X).survival(times) - (test_y["time"][:, None] > times)
    assert get_scores(report).loc["ibs", "value"] == pytest.approx(np.mean(errors**2), rel=0.01)
    assert report.summary[0].startswith("The model is better than")
    assert report.at[0] <= model.horizon_


def test_time_past_the_models_follow_up_is_an_error():
    test = simulate_lognormal(100, 1000, seed=1)
    with pytest.raises(ValueError, match="can score times from .* to 1,"):
        validate(build_linear_model(), *simulate_lognormal(100, 1, seed=0), at=2, test=test)


def test_event_before_the_earliest_training_entry_is_not_scored():
    X, y = samples.simulate_censored(120)
    y = intervals(None, 1 + y["time"] / 9, 1 + y["time"], y["event"])
    model = build_linear_model().fit(X, y)
    test_y = intervals(None, np.r_[0.1, y["start"]], np.r_[0.2, y["stop"]], np.r_[True, y["event"]])
    report = validate(model, X, y, test=(np.r_[X[:1], X], test_y))
    expected = metrics.log_likelihood(model, X, y)
    assert get_scores(report).loc["log_likelihood", "value"] == pytest.approx(expected, rel=0.02)
    assert np.isfinite(get_scores(report)["value"]).all()


def test_landmark_scores_reject_interval_censored_times():
    X, y = samples.simulate_censored(100)
    y = interval_censored(np.floor(y["time"]), np.where(y["event"], np.ceil(y["time"]), np.inf))
    with pytest.raises(ValueError, match="interval-censored"):
        metrics.landmark_scores(build_linear_model().fit(X, y), X, y, 0.5, 1)


@pytest.mark.parametrize("is_step", [False, True])
def test_isbs_equals_the_sum_over_all_rows_and_times(is_step):
    X, y = samples.simulate_censored(3000)
    distribution = build_linear_model().fit(X[:60], y[:60]).predict_distribution(X).extrapolated()
    if is_step:
        knots = np.sort(y["time"][:10])
        distribution = Distribution.from_survival(knots, distribution.survival(knots))
    times = np.sort(y["time"])[:2402]
    censoring = CensoringSurvival.from_outcome(parse_outcome(y), np.ones(len(y)), False)
    event_ipcw = y["event"] / censoring.evaluate(y["time"]).clip(0.001)
    survival = distribution.survival(times)
    errors = np.where(
        y["time"][:, None] > times,
        (1 - survival) ** 2 / censoring.evaluate(times),
        survival**2 * event_ipcw[:, None],
    )
    expected = np.trapezoid(errors.mean(0), times) / np.ptp(times)
    assert metrics.isbs(distribution, y) == pytest.approx(expected, rel=1e-11)
