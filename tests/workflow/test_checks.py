"""The checks of the project's own references fail when they should."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from tests.workflow.in_process import fit_and_score
from workflow.engine.checks.consistency import find_stale_files
from workflow.engine.checks.documents import render_stale_documents
from workflow.engine.checks.regression import compare_means, list_problems
from workflow.engine.checks.tolerances import read_tolerances
from workflow.engine.config.files import ROOT
from workflow.engine.config.loading import load_config
from workflow.engine.config.profiles import get_builtin_reference_directory
from workflow.engine.config.selection import get_fit_settings
from workflow.engine.data.loading import load_dataset
from workflow.engine.fitting.candidates import list_candidates
from workflow.engine.storage.results import Results

QUICK = Results(get_builtin_reference_directory("quick"))
NO_DOCUMENTS = load_config({"reference": "reference"})


def find_problems(metrics, reference_metrics):
    return list_problems(
        compare_means(metrics, reference_metrics, read_tolerances(QUICK.directory))
    )


def copy_reference(profile, directory):
    return Results(shutil.copytree(get_builtin_reference_directory(profile), directory / profile))


def replace_once(path, old, new):
    path.write_text(path.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_another_seed_passes_and_shuffled_covariates_fail(paper_data, is_shuffled):
    config = load_config({"seed": 99})
    data = load_dataset(config["datasets"]["metabric"])
    if is_shuffled:
        data = replace(data, X=data.X.sample(frac=1, random_state=0))
    metrics, _ = fit_and_score(get_fit_settings(config, "metabric", "nncde_paper"), data, range(5))
    metrics = metrics.assign(dataset="metabric", method="nncde_paper", train_fraction=1.0)
    reference = QUICK.read_table("metrics").merge(metrics.drop(columns="value"))
    assert len(reference) == 15
    assert len(find_problems(metrics, reference)) == (3 if is_shuffled else 0)


def test_a_missing_or_nan_value_fails():
    reference = QUICK.read_table("metrics")
    assert find_problems(reference, reference) == []
    for metrics in reference[1:], reference.assign(value=np.r_[np.nan, reference["value"][1:]]):
        (problem,) = find_problems(metrics, reference)
        assert problem.endswith("is missing or NaN")


def test_an_edited_metric_or_table_fails(tmp_path):
    reference = copy_reference("quick", tmp_path)
    replace_once(reference.directory / "metrics.csv", "0,c_index,0.6", "0,c_index,0.7")
    (reference.directory / "tables/table5.md").write_text("edited")
    problems = " ".join(find_stale_files(NO_DOCUMENTS, reference))
    assert all(name in problems for name in ("metrics.csv", "table4.csv", "table5.md"))
    assert "table3" not in problems


def test_an_edited_page_of_ranks_fails(tmp_path):
    reference = copy_reference("wide", tmp_path)
    replace_once(reference.directory / "ranks.html", "<td>0.1", "<td>0.2")
    expected = ["wide/ranks.html does not follow from the metrics"]
    assert find_stale_files(NO_DOCUMENTS, reference) == expected


def test_an_edited_readme_fails(tmp_path):
    paths = [shutil.copy(ROOT / "README.md", tmp_path / name) for name in ("same.md", "edited.md")]
    replace_once(paths[1], "| 0.6", "| 0.7")
    config = NO_DOCUMENTS | {"documents": paths}
    reference = Results(get_builtin_reference_directory("paper"))
    assert list(render_stale_documents(config, reference, {})) == [paths[1]]


@pytest.mark.parametrize("profile", ["paper", "quick", "wide"])
def test_the_reference_searched_the_grids_that_it_records(profile):
    reference = Results(get_builtin_reference_directory(profile))
    candidates = reference.read_table("candidates").groupby(["dataset", "method", "split"])
    assert len(candidates)
    for (dataset, method, split), params in candidates["params"]:
        expected = list_candidates(get_fit_settings(reference.config, dataset, method), split)
        assert list(map(json.loads, params)) == expected, (dataset, method)
