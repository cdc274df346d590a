"""No result is stale, and no fit is repeated."""

import copy
import os
import random
import shutil
from pathlib import Path

import pandas as pd
import pytest

from nncde import load
from nncde.metrics import registry
from tests.workflow.in_process import read_fit_sizes, run_in_process, write_data, write_shrinkage
from workflow.engine.config.files import ROOT
from workflow.engine.config.loading import load_config
from workflow.engine.execution.planning import build_plan, group_into_jobs
from workflow.engine.execution.tasks import Run
from workflow.engine.execution.worker import Worker
from workflow.engine.reporting.outputs import build_tables
from workflow.engine.storage.sources import SourceIndex
from workflow.engine.storage.store import Store


def configure_ridge(study, **entry):
    return study | {"methods": {"ridge": study["methods"]["ridge"] | entry}}


def compute_mse(overrides):
    return run_in_process(overrides).get_values("toy", "ridge", "mse").mean()


def simulate_edit(monkeypatch, name):
    """Make a file of the project appear edited to `SourceIndex`."""
    assert (ROOT / name).exists()
    read_bytes = Path.read_bytes
    monkeypatch.setattr(
        Path, "read_bytes", lambda path: read_bytes(path) + (b"#" if path == ROOT / name else b"")
    )


def test_returning_to_a_setting_gives_its_results_without_a_fit(study):
    first = compute_mse(study)
    assert compute_mse(configure_ridge(study, params={"shift": 100})) > 9000
    assert len(read_fit_sizes()) == 6
    assert compute_mse(study) == first < 1
    assert read_fit_sizes() == []
    assert abs(load("results/runs/study/predictions/toy/ridge/0.nncde").mean()).max() < 5


def test_the_content_of_a_data_file_counts_and_its_time_does_not(study):
    first = compute_mse(study)
    read_fit_sizes()
    os.utime("data.csv")
    assert (compute_mse(study), read_fit_sizes()) == (first, [])
    write_data(seed=1)
    os.utime("data.csv", (0, 0))
    assert compute_mse(study) != first


def test_a_file_that_a_parameter_names_is_part_of_the_key(study):
    overrides = configure_ridge(study, params={"bootstrap": "weights.bin"})
    for content in "first", "second":
        Path("weights.bin").write_text(content)
        run_in_process(overrides)
        assert len(read_fit_sizes()) == 3


def write_metric(power):
    Path("custom.py").write_text(
        f"def score(d, y):\n    return (abs(d.mean() - y) ** {power}).mean()\n"
    )


def read_predicted_means(results):
    paths = results.directory.glob("predictions/*/*/*")
    return {path.name: load(path).mean().tolist() for path in paths}


def apply_random_change(overrides, rng):
    method, dataset = overrides["methods"]["ridge"], overrides["datasets"]["toy"]
    custom = {"name": "custom", "function": "custom.score", "better": "lower"}
    changes = [
        lambda: write_data(seed=rng.randrange(2)),
        lambda: write_shrinkage(rng.choice([0.5, 1])),
        lambda: write_metric(rng.choice([1, 3])),
        lambda: dataset.update(folds=rng.choice([2, 3])),
        lambda: dataset.update(exclude=rng.choice([[], ["b"]])),
        lambda: method.update(params={"bootstrap": True, "shift": rng.choice([0, 1])}),
        lambda: method.update(space={"alpha": {"loguniform": [0.1, rng.choice([10, 100])]}}),
        lambda: method.update(encoded=True, folds_per_job=rng.choice([1, 2])),
        lambda: overrides.update(tuning={"trials": rng.choice([1, 2])}),
        lambda: overrides.update(seeds=rng.choice([[0], [1], [1, 0]])),
        lambda: overrides.update(train_fractions=rng.choice([[1], [0.5, 1]])),
        lambda: overrides.update(metrics={"regression": rng.choice([[custom], ["r2", custom]])}),
    ]
    for change in rng.sample(changes, 2):
        change()
    for path in "data.csv", "constants.py", "custom.py":
        os.utime(path, (1, 1))  # neither the keys nor Python's bytecode may rely on the time


@pytest.mark.parametrize("seed", range(2))
def test_after_random_changes_the_results_equal_those_of_a_fresh_run(study, seed):
    rng, overrides = random.Random(seed), copy.deepcopy(study) | {"tuning": {"trials": 2}}
    write_metric(1)
    for step in range(6):
        apply_random_change(overrides, rng)
        results = run_in_process(overrides)
        shutil.rmtree("__pycache__", ignore_errors=True)
        expected = run_in_process(overrides | {"output": f"fresh{step}"})
        for name in "metrics", "candidates", "curves":
            pd.testing.assert_frame_equal(results.read_table(name), expected.read_table(name))
        assert read_predicted_means(results) == read_predicted_means(expected)


def test_a_new_metric_refits_nothing(study):
    run_in_process(study)
    read_fit_sizes()
    write_metric(2)
    custom = {"name": "custom", "title": "My score", "function": "custom.score", "better": "lower"}
    results = run_in_process(study | {"metrics": {"regression": ["mse", custom]}})
    assert read_fit_sizes() == []
    assert set(results.read_table("metrics")["metric"]) == {"mse", "custom"}
    mse, score = (results.get_values("toy", "ridge", name) for name in ("mse", "custom"))
    assert score.tolist() == pytest.approx(mse.tolist())
    assert "My score ↓" in [row[0] for row in build_tables(results)["main"].rows]


def test_a_metric_that_is_only_in_the_registry_reaches_the_tables(study, monkeypatch):
    def compute_mean(distribution, y):
        return distribution.mean().mean()

    metric = registry.Metric("level", "Mean prediction", "higher", ["regression"], compute_mean)
    monkeypatch.setitem(registry.METRICS, metric.name, metric)
    methods = study["methods"] | {"shifted": {"class": "adapter.Ridge", "params": {"shift": 5}}}
    results = run_in_process(study | {"methods": methods, "metrics": {"regression": ["level"]}})
    table = build_tables(results)["main"]
    assert table.rows[0][0] == "Mean prediction ↑"
    ridge, shifted = table.numbers
    assert shifted["value"] - ridge["value"] == pytest.approx(5)
    assert (ridge["best"], shifted["best"]) == (False, True)


def test_editing_a_metric_refits_only_the_methods_whose_candidates_it_selected(study, monkeypatch):
    study["methods"]["tuned"] = {"class": "adapter.Ridge", "grid": {"alpha": [1, 10]}}
    results = run_in_process(study)
    simulate_edit(monkeypatch, "nncde/metrics/regression.py")
    store, tasks = Store(results.directory), build_plan(load_config(study)).tasks
    assert {task.method for task in tasks if not store.find_fit(task.fits[0])} == {"tuned"}
    assert not any(store.find_scores(task.fits[0], task.score_key) for task in tasks)


@pytest.mark.parametrize(
    ("name", "refitted_methods", "is_rescored"),
    [
        ("workflow/engine/reporting/figures.py", set(), False),
        ("nncde/plots.py", set(), False),
        ("nncde/cli/app.py", set(), False),
        ("nncde/metrics/brier.py", set(), True),
        ("nncde/hazard/likelihood.py", {"nncde"}, False),
        ("nncde/learners/neural/optimizer.py", {"nncde"}, False),
        ("baselines/scikit_survival.py", {"rsf", "kaplan_meier"}, False),
        ("workflow/engine/fitting/protocol.py", {"nncde", "rsf", "kaplan_meier"}, False),
    ],
)
def test_an_edit_changes_only_the_keys_that_depend_on_it(
    study, monkeypatch, name, refitted_methods, is_rescored
):
    methods = ["nncde", "rsf", "kaplan_meier"]
    config = load_config(
        {"profile": "study", "only_datasets": ["veterans"], "only_methods": methods}
    )
    tasks = build_plan(config).tasks
    simulate_edit(monkeypatch, name)
    pairs = list(zip(tasks, build_plan(config).tasks, strict=True))
    assert {
        old.method for old, new in pairs if old.fits[0].key != new.fits[0].key
    } == refitted_methods
    assert {old.score_key != new.score_key for old, new in pairs} == {is_rescored}


def test_an_adapter_depends_on_its_helpers_and_on_the_versions_of_its_packages(study):
    files = {
        "mine/__init__.py": "",
        "mine/model.py": "from .helper import a\ndef fit():\n    from . import late",
        "mine/helper.py": "import beside\nWRAPPED = 'constants.SHRINKAGE'",
        "mine/late.py": "import lightgbm",
        "mine/unused.py": "",
        "beside.py": "import json",
    }
    Path("mine").mkdir()
    for name, text in files.items():
        Path(name).write_text(text)
    code = SourceIndex().find_dependencies("mine.model")
    expected = {"mine", "mine.model", "mine.helper", "mine.late", "beside", "constants"}
    assert code.files.keys() == code.user_hashes.keys() == expected
    assert list(code.versions) == ["lightgbm"]


def test_code_that_is_edited_after_the_plan_stores_nothing(study):
    config = load_config(study)
    (task,) = build_plan(config).tasks
    write_shrinkage(0.5)
    with pytest.raises(ValueError, match="constants.py was edited during the run"):
        Worker(Run(Path(config["output"]))).run_task(task)
    assert read_fit_sizes() == []


def test_jobs_hold_one_method_and_every_fit_once(study):
    study["methods"]["other"] = {"class": "adapter.Ridge", "folds_per_job": 1}
    config = load_config(study | {"seeds": [0, 1]})
    tasks = build_plan(config).tasks
    assert len(group_into_jobs(config, tasks)) == 2 + 6
    jobs = group_into_jobs(config | {"jobs_per_method": 2}, tasks)
    fit_counts = {job: sum(len(task.fits) for task in jobs[job]) for job in jobs}
    assert fit_counts == {"ridge-0": 3, "ridge-1": 3, "other-0": 3, "other-1": 3}


def test_provenance_records_the_adapter_and_the_whole_wall_time(study):
    Path("constants.py").write_text("import time\ntime.sleep(0.5)\nSHRINKAGE = 1\n")
    results = run_in_process(study)
    provenance = results.provenance
    assert provenance["user_code_sha256"].keys() == {"adapter", "constants"}
    assert {"numpy", "scikit-learn", "snakemake"} <= provenance["versions"].keys()
    assert provenance["wall_hours"] * 3600 > 0.3  # the import, which is part of no fit
    assert results.costs[["fit_seconds", "predict_seconds", "score_seconds"]].notna().all().all()


@pytest.mark.parametrize(("entry", "expected"), [({}, 2), ({"jobs_per_method": 1}, 1)])
def test_a_method_overrides_the_number_of_jobs(study, entry, expected):
    study["methods"]["ridge"] |= entry
    config = load_config(study | {"folds_per_job": 1, "jobs_per_method": 2})
    assert len(group_into_jobs(config, build_plan(config).tasks)) == expected
