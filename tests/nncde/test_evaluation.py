"""The metric registry and `evaluate`."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import simpson

from nncde import Distribution, NNCDERegressor, intervals, metrics, validate
from nncde.data.arrays import parse_outcome
from nncde.metrics.registry import METRICS, get_metric
from tests import samples


def build_survival_example(row_count=80):
    X, y = samples.simulate_censored(row_count)
    knots = np.linspace(0.01, 4, 50)
    return Distribution.from_survival(
        knots, np.exp(-np.outer(samples.compute_true_rate(X), knots))
    ), y


@pytest.fixture
def registered_metric():
    def compute_mae(distribution, y):
        return np.abs(distribution.median() - y).mean()

    metrics.register_metric(metrics.Metric("mae", "MAE", "lower", ["regression"], compute_mae))
    yield
    del METRICS["mae"]


@pytest.mark.usefixtures("registered_metric")
def test_registered_metric_is_in_evaluate_validate_and_the_command(cli):
    (X, y), (test_X, test_y) = samples.simulate_response(60), samples.simulate_response(40, seed=1)
    X, test_X = pd.DataFrame(X, columns=["a", "b"]), pd.DataFrame(test_X, columns=["a", "b"])
    model = NNCDERegressor(recipe="marginal", random_state=0).fit(X, y)
    distribution = model.predict_distribution(test_X)
    expected = pytest.approx(np.abs(distribution.median() - test_y).mean(), rel=1e-5)
    assert metrics.evaluate(distribution, test_y)["mae"] == expected
    table = validate(model, X, y, test=(test_X, test_y)).scores.set_index(["model", "metric"])
    assert table.loc[("nncde", "mae"), "value"] == expected
    assert np.isnan(table.loc[("nncde", "mae"), "lower"])
    model.save("model.nncde")
    test_X.assign(y=test_y).to_csv("test.csv", index=False)
    status, output, errors = cli("evaluate", "model.nncde", "test.csv", "--target", "y")
    assert status == 0, errors
    assert float(dict(line.split(",") for line in output.split())["mae"]) == expected
    with pytest.warns(metrics.UndefinedScoreWarning, match="cannot apply weights"):
        assert np.isnan(metrics.evaluate(distribution, test_y, np.arange(40))["mae"])


def test_invalid_requests_raise():
    with pytest.raises(ValueError, match="Unknown metric 'ibz'.*ibs"):
        get_metric("ibz")
    with pytest.raises(ValueError, match="y has the task 'survival'"):
        metrics.evaluate(*build_survival_example(), names=["crps"])


def test_integer_weights_equal_repeated_rows():
    weights = np.arange(80) % 3
    indices = np.repeat(np.arange(80), weights)
    distribution, y = build_survival_example()
    options = {"times": [0.5], "names": ["harrell_c", "ibs", "ibll", "auc", "brier"]}
    expected = metrics.evaluate(distribution[indices], y[indices], **options)
    assert metrics.evaluate(distribution, y, weights, **options) == pytest.approx(expected)
    X, y = samples.simulate_response(80)
    distribution = Distribution.from_residuals(2 * X[:, 0], np.linspace(-1, 1, 20))
    expected = metrics.evaluate(distribution[indices], y[indices])
    assert metrics.evaluate(distribution, y, weights) == pytest.approx(expected)


def test_weighted_c_index_matches_a_sum_over_pairs():
    (distribution, y), weights = build_survival_example(300), np.linspace(0.1, 3, 300)
    hazards = distribution.cumulative_hazard(y["time"]).T  # (case, control)
    case_hazards = np.diag(hazards)[:, None]
    concordance = np.select([hazards < case_hazards, hazards == case_hazards], [1, 0.5])
    is_comparable = y["event"][:, None] & (y["time"][:, None] < y["time"])
    expected = np.average(
        concordance[is_comparable], weights=np.outer(weights, weights)[is_comparable]
    )
    assert metrics.evaluate(distribution, y, weights)["c_index"] == pytest.approx(expected)


def test_event95_scores_and_d_calibration_match_their_definitions():
    distribution, y = build_survival_example()
    knots, censoring = metrics.estimate_kaplan_meier(y["time"], ~y["event"])
    censoring = np.r_[1, censoring]
    grid = np.linspace(y["time"].min(), np.quantile(y["time"][y["event"]], 0.95), 100)
    errors, log_probabilities = [], []
    for time in grid:
        terms = []
        for (event, exit_time), survival in zip(y, distribution.survival(time)[:, 0], strict=True):
            if exit_time > time:
                terms.append((survival, 1 / censoring[knots.searchsorted(time, "right")]))
            elif event:
                terms.append((1 - survival, 1 / censoring[knots.searchsorted(exit_time)]))
        probabilities, weights = np.transpose(terms)
        errors.append(np.average((1 - probabilities) ** 2, weights=weights))
        log_probabilities.append(
            np.average(np.log(probabilities.clip(1e-7, 1 - 1e-7)), weights=weights)
        )
    expected = {
        "ibs_event95": simpson(errors, x=grid) / np.ptp(grid),
        "ibll_event95": simpson(log_probabilities, x=grid) / np.ptp(grid),
        "d_calibration": np.sum((metrics.d_calibration(distribution, y) - 0.1) ** 2),
    }
    assert metrics.evaluate(distribution, y, names=expected) == pytest.approx(expected)


def test_row_selection_regroups_subjects():
    y = intervals(["a", "b", "a", "c"], [0, 0, 1, 0], [1, 5, 2, 3], [0, 1, 1, 0])
    outcome = parse_outcome(y).select_rows(np.array([2, 3, 0]))
    assert outcome.y.tolist() == y[[2, 3, 0]].tolist()
    assert outcome.episodes.subject.tolist() == [0, 0, 1]
    assert outcome.episodes.row.tolist() == [2, 0, 1]
    assert outcome.rows.stop.tolist() == [2, 3, 1]
