import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.integrate import simpson

import baselines  # noqa: F401  # keeps pycox from writing into site-packages
from nncde import Distribution, intervals, metrics, survival_outcome
from nncde.metrics import UndefinedScoreWarning
from tests import samples


@pytest.mark.parametrize("digits", [0, 1, 9], ids=["heavy ties", "ties", "untied"])
def test_scores_match_pycox(digits, monkeypatch):
    from pycox.evaluation import EvalSurv

    monkeypatch.setattr("nncde.distribution._BLOCK_FLOATS", 5000)
    X, y = samples.simulate_censored(700)
    y = survival_outcome(y["time"].round(digits), y["event"])
    knots = np.linspace(0, 3, 31)
    survival = np.exp(
        -(np.outer(samples.compute_true_rate(X.round(1)), knots) ** np.exp(X[:, 1:].round()))
    )
    distribution = Distribution.from_survival(knots, survival, horizon=3)
    oracle = EvalSurv(
        pd.DataFrame(survival.T, knots), y["time"].copy(), y["event"].astype(int), "km"
    )
    grid = np.linspace(y["time"].min(), y["time"].max(), 100)
    expected = {
        "c_index": oracle.concordance_td("adj_antolini"),
        "ibs": simpson(oracle.brier_score(grid), x=grid) / np.ptp(grid),
        "ibll": -simpson(oracle.nbll(grid), x=grid) / np.ptp(grid),
    }
    assert metrics.survival_scores(distribution, y) == pytest.approx(expected, abs=1e-9)


def build_normal_distribution(means, scale=1):
    return Distribution.from_samples(
        stats.norm.ppf((np.arange(4000) + 0.5) / 4000, np.c_[means], scale)
    )


@pytest.mark.parametrize("z", [0, 1.3, -30])
def test_crps_matches_the_closed_form(z):
    expected = z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5
    assert metrics.crps(build_normal_distribution([5], 0.01), [5 + 0.01 * z]) == pytest.approx(
        0.01 * expected, rel=5e-3
    )


def test_regression_scores_match_reference_values():
    scores = metrics.regression_scores(build_normal_distribution([0, 0, 0, 0]), [1, -1.8, 0, 3])
    del scores["crps"]
    expected = {"mse": 3.31, "median_se": 2.12, "r2": 1 - 3.31 / 3.0075}
    assert scores == pytest.approx(expected | {"coverage_90": 0.5, "coverage_95": 0.75})


def test_d_calibration_is_flat_for_the_truth_only():
    X, y = samples.simulate_censored(4000)
    knots = np.linspace(0, 4, 801)
    calibrated, miscalibrated = (
        metrics.d_calibration(Distribution.from_survival(knots, np.exp(-np.outer(rates, knots))), y)
        for rates in (samples.compute_true_rate(X), 2 * samples.compute_true_rate(X))
    )
    assert np.abs(calibrated - 0.1).max() < 0.02 < 0.1 < np.abs(miscalibrated - 0.1).max()


@pytest.fixture(scope="module")
def model():
    return samples.make_estimator("survival", "default").fit(
        *samples.simulate_treatment_switch(1500)
    )


def test_log_likelihood_is_near_that_of_the_truth(model):
    X, y = samples.simulate_treatment_switch(500, seed=1)
    rate = np.where(X[:, 0], 1, 0.2)
    truth = (y["event"] * np.log(rate) - rate * (y["stop"] - y["start"])).sum() / 500
    assert metrics.log_likelihood(model, X, y) == pytest.approx(truth, abs=0.04)


def test_landmark_scores_ignore_later_values(model):
    X, y = samples.simulate_treatment_switch(500, seed=1)
    scores = metrics.landmark_scores(model, X, y, 2, 1)
    later, earlier = (
        np.where(mask[:, None], 1 - X, X) for mask in (y["start"] > 2, y["start"] <= 2)
    )
    assert metrics.landmark_scores(model, later, y, 2, 1) == scores
    assert metrics.landmark_scores(model, earlier, y, 2, 1)["c_index"] < 0.5 < scores["c_index"]


def test_landmark_brier_matches_its_definition(model):
    y = intervals([1, 1, 2, 3, 4], [0, 1.5, 0, 0, 1.2], [1.5, 2, 3, 0.5, 4], [0, 1, 0, 1, 1])
    survival = model.predict_distribution([[0], [1]]).given_survival_to(1).survival(3)[:, 0]
    scores = metrics.landmark_scores(model, [[0], [1], [1], [0], [0]], y, 1, 2)
    assert scores["at_risk"] == 2
    assert scores["brier"] == pytest.approx((survival[0] ** 2 + (1 - survival[1]) ** 2) / 2)


def test_late_times_and_no_pairs(model):
    distribution = model.predict_distribution([[1], [0], [0]])
    scores = metrics.survival_scores(distribution, survival_outcome([1, 50, 90], [1, 1, 0]))
    assert np.isfinite(list(scores.values())).all()
    with pytest.warns(UndefinedScoreWarning, match="no comparable pairs"):
        assert np.isnan(metrics.c_index(distribution, survival_outcome([1, 2, 3], [0, 0, 1])))
    with pytest.warns(UndefinedScoreWarning, match="no events"):
        assert np.isnan(metrics.c_index(distribution, survival_outcome([1, 2, 3], [0, 0, 0])))


def test_scores_allow_for_delayed_entry():
    rng = np.random.default_rng(0)
    rate, entry = np.exp(rng.normal(size=4000)), rng.uniform(0, 2, 4000)
    # The exponential distribution is memoryless, so this is the residual time after entry.
    residual_time, follow_up = rng.exponential(1 / rate), rng.uniform(0, 4, 4000)
    exit_time, event = entry + np.minimum(residual_time, follow_up), residual_time <= follow_up
    y, knots = intervals(None, entry, exit_time, event), np.linspace(0, 6, 1201)
    distribution = Distribution.from_survival(knots, np.exp(-np.outer(rate, knots)))

    is_comparable = event[:, None] & (entry < exit_time[:, None]) & (exit_time > exit_time[:, None])
    assert metrics.c_index(distribution, y) == pytest.approx(
        (rate[:, None] > rate)[is_comparable].mean(), abs=1e-3
    )
    survival = np.exp(-rate * (1.5 - entry))[entry < 1.5]
    assert metrics.brier_score(distribution, y, 1.5) == pytest.approx(
        np.mean(survival * (1 - survival)), abs=0.01
    )
    np.testing.assert_allclose(metrics.d_calibration(distribution, y), 0.1, atol=0.015)
