"""`validate`, `explain` and ``nncde evaluate`` for exposures, censored responses and visits."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from nncde import NNCDERegressor, explain, interval_censored, validate
from tests import samples


def simulate_claims(row_count, seed=0):
    rng = np.random.default_rng(seed)
    X, exposure = rng.integers(0, 2, (row_count, 1)), rng.uniform(0.1, 4, row_count)
    return X, rng.poisson(exposure * (1 + X[:, 0])), exposure


@pytest.mark.parametrize("is_external", [False, True])
def test_validate_applies_the_exposure(is_external, tmp_path):
    X, y, exposure = simulate_claims(1000)
    test_X, test_y, test_exposure = simulate_claims(1000, seed=1)
    test = (test_X, test_y, None, None, test_exposure) if is_external else None
    model = NNCDERegressor(recipe="linear", random_state=0)
    report = validate(model, X, y, test=test, exposure=exposure)
    rmse = report.scores.set_index(["model", "metric"]).loc[("nncde", "rmse"), "value"]
    assert rmse == pytest.approx(np.sqrt(y.mean()), rel=0.08)  # the Poisson variance is the mean
    report.save(tmp_path / "page.html")
    with pytest.raises(ValueError, match="both samples"):
        validate(model, X, y, test=(test_X, test_y), exposure=exposure)


def test_explain_gives_the_rate_for_an_exposure(tmp_path):
    X, y, exposure = simulate_claims(1000)
    model = NNCDERegressor(recipe="linear", random_state=0).fit(X, y, exposure=exposure)
    explanation = explain(model, X, y, exposure=exposure)
    effect = explanation.effect(0)
    np.testing.assert_allclose(effect["value"], [1, 2], rtol=0.08)
    expected_widths = 2 * 1.645 * np.sqrt(np.array([1, 2]) / (exposure.sum() / 2))
    np.testing.assert_allclose(effect["upper"] - effect["lower"], expected_widths, rtol=0.25)
    assert "predicted rate" in explanation.summary[1]
    explanation.save(tmp_path / "page.html")
    with pytest.raises(ValueError, match="exposure is required"):
        explain(model, X, y)


@pytest.mark.parametrize("offset", [0, 10])
def test_reports_of_a_censored_response(offset, tmp_path):
    X, y = samples.simulate_response(500)
    lower, upper = np.floor(y), np.where(y > 1, np.inf, np.ceil(y))
    limits = interval_censored(np.minimum(lower, 1) + offset, upper + offset)
    expected = np.log(
        np.diff(norm.cdf([np.minimum(lower, 1), upper], 2 * X[:, 0], 0.5), axis=0)
    ).mean()
    model = NNCDERegressor(recipe="linear", random_state=0).fit(X, limits)
    report = validate(model, X, limits)
    assert report.scores.loc[0, "value"] == pytest.approx(expected, abs=0.03)
    assert not report.leaks
    report.save(tmp_path / "page.html")
    effect = explain(model, X, limits).effect(0)
    np.testing.assert_allclose(effect["value"], 2 * effect["level"] + offset, atol=0.2)
    assert (effect["upper"] - effect["lower"]).between(0.05, 0.8).all()


@pytest.mark.filterwarnings("default")
def test_evaluate_plots_a_file_of_visits(cli, tmp_path):
    rng = np.random.default_rng(0)
    subjects = pd.DataFrame({"t": rng.uniform(0.5, 4, 100).round(2), "c": rng.integers(0, 3, 100)})
    visits = subjects.rename_axis("id").reset_index().merge(pd.DataFrame({"v": range(4)}), "cross")
    visits = visits.query("v < t").assign(x=lambda table: rng.normal(size=len(table)))
    data_path, model_path = tmp_path / "visits.csv", tmp_path / "model.nncde"
    visits.to_csv(data_path, index=False)
    roles = ["--id", "id", "--visit", "v", "--time", "t", "--cause", "c"]
    cli("fit", data_path, *roles, "--linear", "-o", model_path)
    exit_code, stdout, _ = cli("evaluate", model_path, data_path, "--plot", tmp_path / "plot.png")
    assert exit_code == 0
    assert pd.read_csv(io.StringIO(stdout))["metric"].tolist() == ["log_likelihood"]
    assert (tmp_path / "plot.png").stat().st_size > 0
