"""`resume` copies a reference's result only if its data, split, settings and seed match."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from tests.workflow.in_process import read_fit_sizes, run_in_process, write_data, write_shrinkage
from workflow.engine.config.files import ROOT
from workflow.engine.config.loading import load_config
from workflow.engine.data.download import list_remote_files
from workflow.engine.execution.planning import build_plan
from workflow.engine.reporting.outputs import build_tables, format_terminal_summary
from workflow.engine.storage.results import Results

# Written without content keys.
OLD_RUN = ROOT / "tests/data/v1-results"
SCENARIO = "setup1_n1000_c1"


@pytest.fixture
def reference_without_keys(tmp_path):
    """The quick reference as release 0.2.0 would have written it."""
    directory = tmp_path / "reference_without_keys"
    shutil.copytree(ROOT / "results/reference/quick", directory)
    costs = pd.read_csv(directory / "costs.csv")
    costs.drop(columns="resume_key").to_csv(directory / "costs.csv", index=False)
    return str(directory)


def count_planned_fits(overrides):
    """Return the counts of copied and of other fits."""
    plan = build_plan(load_config(overrides))
    return sum(map(len, plan.copies.values())), sum(len(task.fits) for task in plan.tasks)


@pytest.mark.parametrize(
    ("overrides", "expected_counts"),
    [
        ({}, (2, 0)),
        ({"simulations": {"table3": {"replications": 5}}}, (2, 3)),
        ({"seed": 1}, (0, 2)),
        ({"seeds": [1, 0], "train_fractions": [0.5]}, (2, 6)),
        ({"methods": {"l2": {"simulations": {"nodes": 8}}}}, (0, 2)),
        ({"refit": ["l2"]}, (0, 2)),
    ],
)
def test_a_reference_without_keys_is_matched_by_its_settings(
    study, reference_without_keys, overrides, expected_counts
):
    base = {"resume": True, "only_datasets": [SCENARIO], "only_methods": ["l2"]}
    base["reference"] = reference_without_keys
    assert count_planned_fits(base | overrides) == expected_counts


@pytest.mark.parametrize(
    ("overrides", "expected_counts"),
    [
        ({}, (5, 0)),
        ({"datasets": {"flchain": {"title": "Other"}}}, (5, 0)),
        ({"datasets": {"flchain": {"folds": 3}}}, (0, 3)),
        ({"datasets": {"flchain": {"folds": 5}}}, (0, 5)),
        ({"methods": {"cox_time": {"grid": {"nodes": [8]}}}}, (0, 5)),
    ],
)
def test_other_folds_or_another_grid_are_refitted(study, overrides, expected_counts):
    base = {"profile": "paper", "resume": True, "only_datasets": ["flchain"]}
    assert count_planned_fits(base | {"only_methods": ["cox_time"]} | overrides) == expected_counts


class Identity:
    def fit(self, X, y):
        return self

    def transform(self, X):
        return X


class Negation(Identity):
    def transform(self, X):
        return X.assign(age=-X["age"])


@pytest.mark.parametrize(("name", "expected_counts"), [("Identity", (5, 0)), ("Negation", (0, 5))])
def test_new_preprocessing_is_refitted_if_it_changes_a_value(
    study, reference_without_keys, name, expected_counts
):
    overrides = {"resume": True, "only_datasets": ["flchain"], "only_methods": ["cox_linear"]}
    overrides["reference"] = reference_without_keys  # with keys, any new preprocessing is refitted
    overrides["datasets"] = {"flchain": {"preprocessing": f"{__name__}.{name}"}}
    assert count_planned_fits(overrides) == expected_counts


def test_a_new_method_is_the_only_one_that_is_fitted_on_the_wide_profile(study, local_copy):
    overrides = {"profile": "wide", "resume": True, "only_datasets": ["burk_veteran"]}
    for file in list_remote_files(load_config(overrides)["datasets"]["burk_veteran"]):
        local_copy(file)
    plan = build_plan(load_config(overrides | {"methods": study["methods"]}))
    assert {task.method for task in plan.tasks} == {"ridge"}
    assert {row["method"] for rows in plan.copies.values() for row in rows} >= {
        "nncde",
        "cox_linear",
    }


def test_copied_rows_are_marked_and_only_the_listed_methods_are_copied(study):
    overrides = {"resume": True, "only_datasets": [SCENARIO], "only_methods": ["l2", "ridge"]}
    overrides |= {"methods": study["methods"], "reference": str(OLD_RUN)}
    results = run_in_process(overrides)
    metrics = results.read_table("metrics")
    assert metrics.groupby("method")["copied"].all().to_dict() == {
        "l2": True,
        "oracle": False,
        "ridge": False,
    }
    pd.testing.assert_series_equal(
        results.get_values(SCENARIO, "l2", "mse"),
        Results(OLD_RUN).get_values(SCENARIO, "l2", "mse"),
    )
    tables = build_tables(results)
    assert {row[2] for row in tables["curve_error"].rows} == {"L2†", "ridge"}
    assert all("† Copied" in tables[name].note for name in ("curve_error", "table3"))
    assert "2 of 4 fits were copied" in format_terminal_summary(results, tables, {})


@pytest.fixture
def resumed(study):
    """The overrides of a run that resumes from the study's own reference."""
    Path("custom.py").write_text("def score(d, y):\n    return 1\n")
    custom = {"name": "custom", "function": "custom.score", "better": "lower"}
    study["metrics"]["regression"].append(custom)
    shutil.move(run_in_process(study).directory, "reference")
    read_fit_sizes()
    return study | {"resume": True}


@pytest.mark.parametrize("change", [lambda: write_data(seed=1), lambda: write_shrinkage(0.5)])
def test_a_reference_with_keys_is_not_copied_after_a_change_of_data_or_code(resumed, change):
    assert count_planned_fits(resumed) == (3, 0)
    change()
    assert count_planned_fits(resumed) == (0, 3)


def test_a_metric_that_the_reference_lacks_is_reported_with_its_remedy(resumed):
    Path("custom.py").write_text("def score(d, y):\n    return 2\n")
    resumed["metrics"]["regression"].append("r2")
    results = run_in_process(resumed)
    assert (set(results.read_table("metrics")["metric"]), read_fit_sizes()) == ({"mse"}, [])
    summary = format_terminal_summary(results, {}, {})
    assert all(f"has no {name}" in summary for name in ("custom", "r2"))
    assert "refit: [ridge]" in summary
    results = run_in_process(resumed | {"refit": ["ridge"]})
    assert results.get_values("toy", "ridge", "custom").tolist() == [2, 2, 2]
    assert count_planned_fits(resumed) == (0, 3)  # the store now has them
