"""Invariance of predictions to the representation of the training data."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from nncde import (
    NNCDEForecaster,
    NNCDERegressor,
    NNCDESurvival,
    competing_risks,
    interval_censored,
    intervals,
    survival_outcome,
)
from nncde.data.encoding import MAX_ONE_HOT_LEVELS
from tests.samples import SIMULATOR_BY_TASK, make_estimator

LEVEL_COUNT = MAX_ONE_HOT_LEVELS + 10
FOLLOW_UP_END = 6
QUERY_TIMES = np.array([1.0, 2, 4])
TEST_ROW_COUNT = 40
# Every kind of outcome and every encoding occurs with the linear recipe, which is quick.
CASES = [
    ("survival", "target", "linear"),
    ("survival", "one_hot", "marginal"),
    ("survival", "missing", "default"),
    ("competing", "one_hot", "linear"),
    ("interval", "missing", "linear"),
    ("start_stop", "numeric", "linear"),
    ("forecast", "numeric", "linear"),
    ("response", "target", "linear"),
    ("response", "one_hot", "default"),
    ("counts", "numeric", "linear"),
]
parametrize_cases = pytest.mark.parametrize(("kind", "encoding", "recipe"), CASES)


@cache
def simulate_individuals(encoding):
    """Simulate a coarse covariate, times in whole months, and two causes."""
    rng = np.random.default_rng(0)
    level_count, row_count = (LEVEL_COUNT, 8 * LEVEL_COUNT) if encoding == "target" else (4, 600)
    level = np.arange(row_count) % level_count
    time = rng.geometric(0.15 + 0.4 * level / level_count)
    x = {
        "numeric": level,
        "missing": np.where(level == 1, np.nan, level),
        "one_hot": np.char.add("level ", level.astype(str)),
        "target": np.char.add("level ", level.astype(str)),
    }[encoding]
    cause = np.where(time <= FOLLOW_UP_END, rng.integers(1, 3, row_count), 0)
    return pd.DataFrame({"x": x, "time": time.clip(max=FOLLOW_UP_END), "cause": cause})


def tabulate_rows(rows):
    return rows.groupby(list(rows), dropna=False, as_index=False, sort=False).size()


@dataclass(frozen=True)
class Case:
    kind: str
    encoding: str
    recipe: str
    time_unit: float = 1.0
    covariate_unit: float = 1.0

    def get_individuals(self):
        rows = simulate_individuals(self.encoding)
        if self.kind == "competing":
            return rows
        has_censoring = self.kind not in ("response", "counts")
        return rows.assign(cause=rows["cause"].clip(upper=1) if has_censoring else 1)

    def build_covariates(self, rows):
        X = rows[["x"]].reset_index(drop=True)
        if self.encoding in ("numeric", "missing"):
            return self.covariate_unit * (X + 10)
        return X

    def build_arguments(self, rows, weight):
        """Return X, y and the weights, with one row per month for start/stop outcomes."""
        X, month, cause = self.build_covariates(rows), rows["time"].to_numpy(), rows["cause"].array
        time, event = month * self.time_unit, np.asarray(cause) > 0
        match self.kind:
            case "survival":
                return X, survival_outcome(time, event), weight
            case "competing":
                return X, competing_risks(time, cause), weight
            case "interval":
                lower = np.where(event, month - 1, month) * self.time_unit
                return X, interval_censored(lower, np.where(event, time, np.inf)), weight
            case "response":
                return X, (month - 0.3) * self.time_unit, weight
            case "counts":
                return X, month, weight
        subject = np.repeat(np.arange(len(rows)), month)
        step = np.concatenate([np.arange(count) for count in month])
        is_event = event[subject] & (step + 1 == month[subject])
        y = intervals(subject, step * self.time_unit, (step + 1) * self.time_unit, is_event)
        return X.iloc[subject], y, None if weight is None else np.asarray(weight)[subject]

    def fit_predict(self, rows, weight=None):
        """Return the resolved weight type, and the CDF of some rows at the query times."""
        cls = {"forecast": NNCDEForecaster, "response": NNCDERegressor, "counts": NNCDERegressor}
        model = cls.get(self.kind, NNCDESurvival)(recipe=self.recipe, max_epochs=3, random_state=0)
        model.fit(*self.build_arguments(rows, weight))
        X = self.build_covariates(self.get_individuals()[:TEST_ROW_COUNT])
        if self.kind == "forecast":
            history = intervals(range(len(X)), np.zeros(len(X)), np.full(len(X), self.time_unit))
            distribution = model.forecast_rows(X, history)
        else:
            distribution = model.predict_distribution(X)
        return model.weight_type_, distribution.cdf(QUERY_TIMES * self.time_unit)


@cache
def fit_predict_table(case):
    table = tabulate_rows(case.get_individuals())
    return case.fit_predict(table, table["size"])


@parametrize_cases
def test_frequencies_equal_expanded_rows(kind, encoding, recipe):
    case = Case(kind, encoding, recipe)
    weight_type, actual = fit_predict_table(case)
    assert weight_type == "frequency"
    # The covariates are standardized over rows, which changes the penalties slightly.
    np.testing.assert_allclose(actual, case.fit_predict(case.get_individuals())[1], atol=0.01)


@parametrize_cases
def test_table_of_fractions_equals_table_of_counts(kind, encoding, recipe):
    case = Case(kind, encoding, recipe)
    table = tabulate_rows(case.get_individuals())
    weight_type, actual = case.fit_predict(table, table["size"] / table["size"].sum())
    assert weight_type == "sampling"
    np.testing.assert_allclose(actual, fit_predict_table(case)[1], atol=1e-3)


@parametrize_cases
def test_scale_of_sampling_weights_is_irrelevant(kind, encoding, recipe):
    case = Case(kind, encoding, recipe)
    rows = case.get_individuals()
    weight = np.random.default_rng(1).integers(500, 3000, len(rows))
    weight_type, expected = case.fit_predict(rows, weight)
    assert weight_type == "sampling"
    np.testing.assert_allclose(case.fit_predict(rows, weight / 1e6)[1], expected, atol=1e-3)


@parametrize_cases
def test_repeating_every_row_changes_nothing(kind, encoding, recipe):
    case = Case(kind, encoding, recipe)
    rows = case.get_individuals()[:: 3 if encoding == "target" else 7]
    actual = case.fit_predict(rows.loc[rows.index.repeat(3)])[1]
    np.testing.assert_allclose(actual, case.fit_predict(rows)[1], atol=0.01)


@parametrize_cases
def test_row_order_changes_only_the_folds(kind, encoding, recipe):
    case = Case(kind, encoding, recipe)
    table = tabulate_rows(case.get_individuals()).sample(frac=1, random_state=0)
    actual = case.fit_predict(table, table["size"])[1]
    assert np.abs(actual - fit_predict_table(case)[1]).mean() < 0.015


@parametrize_cases
def test_units_of_covariates_and_outcome_are_irrelevant(kind, encoding, recipe):
    case = Case(kind, encoding, recipe)
    time_unit = 1.0 if kind == "counts" else 0.037
    actual = fit_predict_table(replace(case, time_unit=time_unit, covariate_unit=1e6))
    assert actual[0] == "frequency"
    np.testing.assert_allclose(actual[1], fit_predict_table(case)[1], atol=2e-3)


@pytest.mark.parametrize("task", SIMULATOR_BY_TASK)
def test_frequencies_of_individuals_equal_expanded_rows_and_sampling_weights(task):
    X, y = SIMULATOR_BY_TASK[task](200)
    weight = np.random.default_rng(1).integers(1, 5, 200)
    rows = np.repeat(np.arange(200), weight)

    def fit_predict(weight_type, *arguments):
        model = make_estimator(task, "default", weight_type=weight_type, max_epochs=3)
        return model.fit(*arguments).predict_distribution(X).cdf(1)

    expected = fit_predict("frequency", X, y, weight)
    np.testing.assert_allclose(fit_predict("sampling", X, y, 1000.5 * weight), expected, atol=1e-3)
    assert np.abs(fit_predict("auto", X[rows], y[rows]) - expected).mean() < 0.01
