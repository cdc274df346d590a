"""The interpretation of sample weights, and copies of rows."""

import numpy as np
import pandas as pd
import pytest

from nncde import (
    NNCDERegressor,
    NNCDESurvival,
    interval_censored,
    intervals,
    load,
    metrics,
    survival_outcome,
)
from nncde.data.arrays import parse_outcome
from nncde.data.training import TrainingData
from nncde.data.weights import resolve_weight_type
from tests.samples import simulate_censored

MONTHLY_HAZARDS = np.array([0.3, 0.15])
MONTHLY_DROPOUT = 0.1
ARMS = pd.DataFrame({"arm": [0, 1]})


def build_life_table(size=100_000, times=range(1, 9)):
    """Return the expected counts of events and dropouts in two arms, rounded to integers."""
    rows = []
    for arm, hazard in enumerate(MONTHLY_HAZARDS):
        at_risk = size
        for time in times:
            events = at_risk * hazard
            dropouts = (at_risk - events) * MONTHLY_DROPOUT
            at_risk -= events + dropouts
            if time == times[-1]:
                dropouts += at_risk
            rows += [(arm, time, 1, round(events)), (arm, time, 0, round(dropouts))]
    return pd.DataFrame(rows, columns=["arm", "time", "event", "count"])


def get_table_arguments(table):
    return table[["arm"]], survival_outcome(table["time"], table["event"]), table["count"]


def infer_weight_type(X, y, weight):
    return resolve_weight_type("auto", X, parse_outcome(y), np.asarray(weight, float))


def prepare_subjects(X, y, weight=None, weight_type="auto"):
    return TrainingData.prepare(
        X, parse_outcome(y), weight, None, weight_type
    ).aggregate_duplicates()


TABLES = {
    "regular": build_life_table(),
    "irregular": build_life_table(times=[1, 3, 7, 14, 30, 90]),
    "one_arm": build_life_table().query("arm == 0"),
    "deaths_only": build_life_table(times=range(1, 13)).query("arm == 0 and event == 1"),
    "one_time": build_life_table(times=[1]),
    "omitted_column": pd.concat([build_life_table(), build_life_table(5000)]),
    "doses": pd.DataFrame(
        [(dose, 1, event, 50 + dose) for dose in range(8) for event in (0, 1)][:-1],
        columns=["arm", "time", "event", "count"],
    ).assign(count=lambda table: table["count"] + 7 * table["event"]),
    "failures_and_survivors": pd.DataFrame(
        {
            "arm": 0,
            "time": [*np.random.default_rng(0).uniform(0, 1000, 30), 1000],
            "event": [1] * 30 + [0],
            "count": [1] * 30 + [900],
        }
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_counts_in_a_table_are_frequencies(name):
    assert infer_weight_type(*get_table_arguments(TABLES[name])) == "frequency"


def test_counts_in_a_table_of_intervals_are_frequencies():
    table = build_life_table()
    X, _, count = get_table_arguments(table)
    is_event, time = table["event"] == 1, table["time"]
    y = interval_censored(time.where(~is_event, time - 1), time.where(is_event, np.inf))
    assert infer_weight_type(X, y, count) == "frequency"
    assert infer_weight_type(X, intervals(None, time - 1, time, is_event), count) == "frequency"


@pytest.mark.parametrize("row_count", [40, 500])
@pytest.mark.parametrize("level_count", [1, 2, 50, 10**6])
def test_integer_weights_in_a_survey_are_sampling_weights(row_count, level_count):
    rng = np.random.default_rng(0)
    for time_count in 1, 4, 30, 1000, 10**6:
        X = rng.integers(level_count, size=(row_count, 1))
        y = survival_outcome(
            1 + rng.integers(time_count, size=row_count), rng.random(row_count) < 0.7
        )
        for weight in rng.integers(500, 3000, row_count), rng.integers(1, 4, row_count):
            assert infer_weight_type(X, y, weight) == "sampling"


def test_person_period_rows_without_ids_are_not_a_table():
    rng, person, start = np.random.default_rng(0), *np.divmod(np.arange(300), 6)
    y = intervals(None, start, start + 1, start == 5)
    X, weight = rng.normal(size=(50, 1))[person], rng.integers(500, 3000, 50)[person]
    assert infer_weight_type(X, y, weight) == "sampling"


def test_life_table_of_rounded_fractions_recovers_the_true_survival():
    X, y, count = get_table_arguments(build_life_table())
    model = NNCDESurvival(random_state=0).fit(X, y, (count / count.sum()).round(4))
    expected = (1 - MONTHLY_HAZARDS[:, None]) ** [2, 4, 8]
    actual = model.predict_distribution(ARMS).survival([2, 4, 8])
    np.testing.assert_allclose(actual, expected, atol=0.015)


@pytest.mark.parametrize("weight_type", ["auto", "frequency", "sampling"])
def test_proportions_are_converted_to_the_original_counts(weight_type):
    X, y, count = get_table_arguments(build_life_table(1000))
    data = prepare_subjects(X, y, count / count.sum(), weight_type)
    np.testing.assert_array_equal(np.bincount(data.outcome.episodes.row), count)


def test_explicit_weight_type_overrides_the_inference():
    rng = np.random.default_rng(0)
    X, y, weight = np.zeros((50, 1)), rng.normal(size=50), rng.integers(1, 9, 50)
    assert len(prepare_subjects(X, y, weight).outcome.episodes) == 50
    assert len(prepare_subjects(X, y, weight, "frequency").outcome.episodes) == weight.sum()


@pytest.mark.parametrize("scale", [1e-3, 1000, 1000.5])
def test_scale_of_sampling_weights_creates_no_bound(scale):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 1)), rng.poisson(3, 300)
    support = prepare_subjects(X, y, scale * rng.integers(1, 4, 300)).outcome.support
    assert (support.lower, support.upper) == (0, np.inf)


def test_copies_create_no_bound_but_frequencies_do():
    rng = np.random.default_rng(0)
    rows = np.repeat(np.arange(300), 6)
    X, y = rng.normal(size=(300, 1)), rng.poisson(3, 300)
    assert prepare_subjects(X[rows], y[rows]).outcome.support.upper == np.inf
    ratings = prepare_subjects(np.zeros((5, 1)), np.arange(1, 6), [30, 50, 200, 400, 300])
    assert (ratings.outcome.support.lower, ratings.outcome.support.upper) == (1, 5)


def test_target_encoding_of_a_table_recovers_the_levels_effects():
    rng, level = np.random.default_rng(0), np.arange(5600) % 350
    time = rng.geometric(np.where(level % 2 == 0, 0.23, 0.61))
    rows = pd.DataFrame({"region": level.astype(str), "time": time.clip(max=2), "event": time <= 2})
    table = rows.assign(region="r" + rows["region"]).value_counts().reset_index()
    model = NNCDESurvival(recipe="linear", random_state=0).fit(
        table[["region"]], survival_outcome(table["time"], table["event"]), table["count"]
    )
    regions = pd.DataFrame({"region": [f"r{index}" for index in range(350)]})
    survival = model.predict_distribution(regions).survival(2)[:, 0]
    assert [survival[::2].mean(), survival[1::2].mean()] == pytest.approx([0.59, 0.15], abs=0.06)


def test_target_encoding_uses_sampling_weights():
    level, is_heavy = np.divmod(np.arange(700), 2)
    X = pd.DataFrame({"level": np.char.add("level ", level.astype(str))})
    # Unweighted, every level has one high and one low response.
    y = np.where(level % 2 == is_heavy, 1, -1) * (1 + level / 1000)
    encoder = prepare_subjects(X, y, np.where(is_heavy, 9.5, 1), "sampling").encoder
    assert np.corrcoef(encoder.transform(X)[1::2, 0], y[1::2])[0, 1] > 0.8


@pytest.mark.parametrize("numeric_column_count", [0, 1])
@pytest.mark.parametrize("resampling", ["triplicates", "bootstrap"])
def test_copies_do_not_leak_through_target_encoding(resampling, numeric_column_count):
    rng, row_count = np.random.default_rng(0), 1500
    X = pd.DataFrame({"level": np.char.add("level ", (np.arange(2 * row_count) % 700).astype(str))})
    if numeric_column_count:
        X["noise"] = rng.normal(size=len(X))
    y, rows = rng.normal(size=len(X)), np.repeat(np.arange(row_count), 3)
    if resampling == "bootstrap":
        rows = np.r_[np.arange(row_count), rng.integers(row_count, size=row_count)]
    model = NNCDERegressor(recipe="linear", random_state=0).fit(X.iloc[rows], y[rows])
    X_test, y_test = X[row_count:], y[row_count:]
    assert model.score(X_test, y_test) > -0.02
    assert metrics.coverage(model.predict_distribution(X_test), y_test) == pytest.approx(
        0.9, abs=0.03
    )


def test_weight_type_is_validated_and_saved(tmp_path):
    X, y = simulate_censored(60)
    with pytest.raises(ValueError, match="weight_type must be one of .* got 'counts'"):
        NNCDESurvival(weight_type="counts").fit(X, y)
    assert NNCDESurvival(recipe="marginal").fit(X, y).weight_type_ is None
    model = NNCDESurvival(recipe="marginal", weight_type="frequency").fit(X, y, np.arange(60) % 3)
    model.save(tmp_path / "model.nncde")
    loaded = load(tmp_path / "model.nncde")
    assert (loaded.weight_type, loaded.weight_type_) == ("frequency", "frequency")
