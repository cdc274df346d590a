"""The like-for-like comparison with Burk et al.'s learners."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from tests import samples
from workflow.engine.config.loading import load_config
from workflow.engine.config.profiles import get_builtin_reference_directory
from workflow.engine.config.selection import get_fit_settings
from workflow.engine.data.dataset import Dataset
from workflow.engine.data.problem import Sample
from workflow.engine.fitting.protocol import fit_method
from workflow.engine.storage.results import Results, write_result_table
from workflow.suite.wide import report
from workflow.suite.wide.agreement import find_disagreements
from workflow.suite.wide.datasets import load_burk
from workflow.suite.wide.preprocessing import RareLevelMerger

CONFIG = load_config({"profile": "wide"})


def build_frame(**level_counts):
    levels = np.repeat(list(level_counts), list(level_counts.values()))
    return pd.DataFrame({"site": pd.Categorical(levels)})


def count_merged_levels(X):
    counts = RareLevelMerger().fit(X).transform(X)["site"].value_counts()
    return counts[counts > 0].to_dict()


def copy_reference(directory, has_preprocessing):
    """Copy the wide reference, recording the profile's data sets with or without preprocessing."""
    directory = shutil.copytree(get_builtin_reference_directory("wide"), directory / "wide")
    provenance = Results(directory).provenance
    provenance["config"]["datasets"] = load_config({"profile": "wide"})["datasets"]
    if not has_preprocessing:
        del provenance["config"]["datasets"]["burk_hdfail"]["preprocessing"]
    (directory / "provenance.json").write_text(json.dumps(provenance))
    return Results(directory)


def test_rare_levels_join_the_least_frequent_of_the_top_five():
    X = build_frame(a=1, b=70, c=20, d=4, e=3, f=2, g=2)
    assert count_merged_levels(X) == {"b": 70, "c": 20, "d": 4, "e": 3, "f": 5}


def test_a_level_with_a_prevalence_of_five_percent_is_retained():
    X = build_frame(a=30, b=20, c=20, d=10, e=11, f=5, g=4)
    assert count_merged_levels(X) == {"a": 30, "b": 20, "c": 20, "d": 10, "e": 11, "f": 9}


def test_five_levels_are_never_merged():
    assert count_merged_levels(build_frame(a=96, b=1, c=1, d=1, e=1)).keys() == set("abcde")


def test_test_rows_are_merged_by_the_training_frequencies():
    X = build_frame(a=60, b=50, c=40, d=30, e=16, f=4)
    settings = get_fit_settings(CONFIG, "burk_lung", "cox_linear")
    fitted = fit_method(settings, {0: Sample(X, samples.simulate_censored(200)[1])})[0]
    test_X = X.iloc[[0, 190, *[199] * 20]]
    survival_a, survival_e, survival_f = fitted.predict(Sample(test_X)).survival([0.5])[:3, 0]
    assert survival_f == survival_e != survival_a


def test_a_numeric_factor_is_categorical_in_the_prepared_data(tmp_path):
    files = [tmp_path / "data.csv", tmp_path / "folds.csv"]
    files[0].write_text("time,status,inst,age\n1,1,10,50\n2,0,2,60\n3,1,10,70\n")
    files[1].write_text("set,iteration,row_id\ntest,1,2\n")
    dataset = load_burk(CONFIG["datasets"]["burk_lung"], files)
    dataset.write(tmp_path, "lung")
    X = Dataset.read(tmp_path, "lung").X
    assert list(X.select_dtypes("category")) == ["inst"]
    assert list(X["inst"].cat.categories) == ["2", "10"]


@pytest.mark.parametrize("has_preprocessing", [False, True])
def test_the_report_discloses_failed_folds_and_missing_preprocessing(tmp_path, has_preprocessing):
    results = copy_reference(tmp_path, has_preprocessing)
    section = report.render_burk_section(results)
    assert ("Not like for like" in section) is not has_preprocessing
    assert "of its folds on 8 data sets" in section
    assert "The other 26" in section


def test_the_concordance_of_cox_without_merged_levels_disagrees_on_hdfail(tmp_path):
    results = copy_reference(tmp_path, has_preprocessing=True)
    metrics = results.read_table("metrics")
    rows = metrics.query("dataset == 'burk_hdfail' and metric == 'harrell_c'").index
    metrics.loc[rows, "value"] = 0.87
    write_result_table(metrics, results.directory, "metrics")
    expected = "cox_linear misses the published Harrell's C on burk_hdfail"
    assert expected in find_disagreements(results)
