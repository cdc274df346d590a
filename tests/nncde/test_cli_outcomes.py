"""Each outcome type on the command line, from input file to predictions and reports."""

import io

import numpy as np
import pandas as pd
import pytest

from tests import samples

pytestmark = pytest.mark.filterwarnings("default")


@pytest.fixture
def run_command(cli):
    def run_and_check(command):
        exit_code, stdout, stderr = cli(*command.split())
        assert exit_code == 0, stderr
        return stdout

    return run_and_check


def run_predict(run_command, options):
    return pd.read_csv(io.StringIO(run_command(f"predict m.nncde data.csv {options}")))


def test_competing_risks_incidences_match_the_simulation(run_command, cli):
    X, y = samples.simulate_censored(1000)
    status = np.select([~y["event"], X[:, 1] > 0.5], ["alive", "relapse"], "death")
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "t": y["time"], "s": status}).to_csv("data.csv")
    run_command("fit data.csv --time t --cause s --censored alive -o m.nncde")
    predictions = run_predict(run_command, "--times 1")[
        ["survival_1", "incidence_death_1", "incidence_relapse_1"]
    ]
    np.testing.assert_allclose(predictions.sum(axis=1), 1, atol=1e-5)
    expected = np.mean(-np.expm1(-samples.compute_true_rate(X)) * np.where(X[:, 1] > 0.5, 1, 0))
    assert predictions["incidence_relapse_1"].mean() == pytest.approx(expected, abs=0.02)
    assert "'b'" in run_command("explain m.nncde data.csv --risk-of relapse -o why.html")
    command = "fit data.csv --time t --cause s --censored alive --paper -o p.nncde"
    assert "paper" in cli(*command.split())[2]


def test_interval_censored_survival_matches_the_simulation(run_command):
    X, y = samples.simulate_censored(1000)
    upper = np.where(y["event"], np.ceil(y["time"]), np.nan)
    pd.DataFrame({"a": X[:, 0], "low": np.floor(y["time"]), "high": upper}).to_csv("data.csv")
    run_command("fit data.csv --lower low --upper high -o m.nncde")
    error = run_predict(run_command, "--times 1")["survival_1"] - np.exp(
        -samples.compute_true_rate(X)
    )
    assert error.abs().mean() < 0.05
    stdout = run_command("validate data.csv --lower low --upper high --linear -o v.html -o v.csv")
    assert "is better than one without covariates" in stdout
    assert list(pd.read_csv("v.csv")) == ["model", "metric", "value", "lower", "upper"]


def test_forecast_starts_at_the_end_of_each_history(run_command):
    X, y = samples.simulate_treatment_switch(400)
    pd.DataFrame(y).assign(treated=X[:, 0]).to_csv("data.csv", index=False)
    run_command(
        "fit data.csv --id id --start start --stop stop --event event --forecast -o m.nncde"
    )
    rows = {"id": [1, 1], "start": [0, 1], "stop": [1, 2], "treated": [0, 1]}
    pd.DataFrame(rows).to_csv("data.csv", index=False)
    assert run_predict(run_command, "--within 1")["risk_within_1"].item() == pytest.approx(
        0.632, abs=0.07
    )


def test_evaluate_warns_only_for_training_data(run_command, cli):
    for name, seed in ("data.csv", 0), ("test.csv", 1):
        X, y = samples.simulate_response(100, seed)
        pd.DataFrame({"a": X[:, 0], "y": y}).to_csv(name, index=False)
    run_command("fit data.csv --target y -o m.nncde")
    assert "fitted on these rows" in cli("evaluate", "m.nncde", "data.csv")[2]
    assert "fitted on these rows" not in cli("evaluate", "m.nncde", "test.csv")[2]
