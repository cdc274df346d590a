import numpy as np
import pytest
from scipy import stats

from baselines.cox_time_varying import CoxTimeVarying
from nncde.data.arrays import parse_outcome
from workflow.engine.config.loading import load_config
from workflow.engine.config.selection import get_task
from workflow.suite.simulations.against_truth import compute_curve_error
from workflow.suite.simulations.catalogue import Replications, create_simulation

CONFIG = load_config({"profile": "paper"})
SCENARIOS = [scenario for group in CONFIG["simulations"].values() for scenario in group["cells"]]


@pytest.mark.parametrize(
    "name", [scenario for scenario in SCENARIOS if get_task(CONFIG, scenario) == "regression"]
)
def test_draws_follow_the_closed_form(name):
    scenario, rng = create_simulation(name), np.random.default_rng(0)
    x = scenario.draw_covariates(40_000, rng)
    truth = scenario.build_truth(x)
    y = truth.sample(rng)
    # At a point mass, the level is drawn from within the jump.
    left_limit, cdf = truth.compute_cdf(np.c_[np.nextafter(y, -np.inf), y]).T
    assert (
        stats.kstest(left_limit + rng.random(len(y)) * (cdf - left_limit), "uniform").pvalue > 0.001
    )
    assert stats.ttest_1samp(y - truth.compute_mean(), 0).pvalue > 0.001


def test_the_planned_task_is_that_of_each_simulations_outcome():
    for scenario in SCENARIOS:
        outcome = parse_outcome(Replications(scenario).get_training_sample(0).y)
        assert get_task(CONFIG, scenario).replace("forecast", "time_varying") == outcome.task


@pytest.mark.parametrize(
    ("name", "expected"), [("setup1_n400000_c0.5", 0.425), ("setup2_n400000_c0.5", 1.42)]
)
def test_oracle_mse_matches_its_known_value(name, expected):
    scenario = create_simulation(name)
    x, y = scenario.draw(np.random.default_rng(0))
    assert np.mean((y - scenario.build_truth(x).compute_mean()) ** 2) == pytest.approx(
        expected, rel=0.04
    )


@pytest.mark.parametrize("setup", [1, 2])
def test_section_3_1_cox_model_holds_only_in_setup_1(setup):
    scenario, rng = create_simulation(f"paths{setup}_n1000"), np.random.default_rng(0)
    X, y = scenario.draw(rng)
    assert 1 - y["event"].sum() / 1000 == pytest.approx(0.2, abs=0.04)
    cox = CoxTimeVarying().fit(X, y)
    test = scenario.draw_subjects(100, rng)
    error = compute_curve_error(cox.predict_distribution(test.X, test.path), test.truth)
    if setup == 1:
        assert np.all(np.abs(cox.coef_ - 2) < [0.25, 0.3, 0.3, 0.2, 0.6])
        assert error < 0.06
    else:
        assert error > 0.5
