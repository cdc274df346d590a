"""Weight types, exposures and censored responses on the command line."""

import io

import numpy as np
import pandas as pd
import pytest

from nncde import NNCDERegressor, NNCDESurvival, load

pytestmark = pytest.mark.filterwarnings("default")


def predict_table(cli, *options):
    exit_code, stdout, stderr = cli("predict", "m", "new.csv", *options)
    assert exit_code == 0, stderr
    return pd.read_csv(io.StringIO(stdout))


@pytest.mark.parametrize(
    ("weight_type", "expected_text"),
    [("frequency", "are counts of subjects"), ("sampling", "are sampling weights")],
)
def test_weight_type_reaches_the_model(cli, weight_type, expected_text):
    table = pd.DataFrame({"t": np.arange(20) % 10 + 1, "e": [0] * 10 + [1] * 10, "w": 7})
    table.to_csv("data.csv", index=False)
    command = f"fit data.csv --time t --event e --weight-type {weight_type} -o m".split()
    assert "--weight-type requires --weight" in cli(*command)[2]
    assert expected_text in cli(*command, "--weight", "w")[1]
    assert load("m").weight_type_ == weight_type


def test_predicted_count_is_proportional_to_the_exposure(cli):
    rng = np.random.default_rng(0)
    x, years = rng.integers(0, 2, 2000), rng.uniform(0.05, 2, 2000)
    table = pd.DataFrame({"x": x, "years": years, "claims": rng.poisson((1 + x) * years)})
    table.to_csv("data.csv", index=False)
    command = "fit data.csv --target claims --exposure years --linear -o m"
    stdout = cli(*command.split())[1]
    assert "Features: x\n" in stdout
    pd.DataFrame({"x": [0, 1], "Years": [0.05, 2], "term": 3}).to_csv("new.csv", index=False)
    np.testing.assert_allclose(predict_table(cli)["mean"], [0.05, 4], rtol=0.08)
    rates = predict_table(cli, "--exposure", 1)["mean"]
    np.testing.assert_allclose(rates, [1, 2], rtol=0.08)
    np.testing.assert_allclose(predict_table(cli, "--exposure", "term")["mean"], 3 * rates, 1e-3)
    table[["x"]].to_csv("new.csv", index=False)
    assert "--exposure 1 for the rate" in cli("predict", "m", "new.csv")[2]


def write_intervals(shift, row_count):
    """Write Normal(x + shift, 1) in unit intervals, left-censored at shift - 1."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=row_count)
    upper = np.maximum(np.ceil(rng.normal(x)), -1)
    lower = np.where(upper > -1, upper - 1, -np.inf)
    pd.DataFrame({"x": x, "lo": lower + shift, "hi": upper + shift}).to_csv("data.csv", index=False)


@pytest.mark.parametrize(("shift", "options"), [(0, []), (5, ["--censored-response"])])
def test_censored_response_recovers_the_normal_distribution(cli, shift, options):
    write_intervals(shift, 1000)
    cli("fit", "data.csv", "--lower", "lo", "--upper", "hi", "-o", "m", *options)
    assert isinstance(load("m"), NNCDERegressor)
    pd.DataFrame({"x": [0, 1]}).to_csv("new.csv", index=False)
    cdf = predict_table(cli, "--times", shift)[f"cdf_{shift}"]
    np.testing.assert_allclose(cdf, [0.5, 0.159], atol=0.05)


def test_negative_infinity_is_left_censoring_of_a_time(cli):
    write_intervals(2, 100)
    command = "fit", "data.csv", "--lower", "lo", "--upper", "hi", "--linear", "-o", "m"
    assert cli(*command)[0] == 0
    model = load("m")
    assert isinstance(model, NNCDESurvival)
    pd.read_csv("data.csv").replace(-np.inf, 0).to_csv("data.csv", index=False)
    cli(*command)
    assert model.predict([[1]]) == pytest.approx(load("m").predict([[1]]))
