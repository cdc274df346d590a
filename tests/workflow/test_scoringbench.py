"""ScoringBench's folds, its quoted scores, and a method that joins them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.workflow.in_process import read_fit_sizes, run_in_process
from workflow.engine.config.loading import load_config
from workflow.engine.config.selection import list_configured_pairs
from workflow.engine.data.dataset import Dataset
from workflow.engine.data.download import list_remote_files
from workflow.engine.data.loading import describe_dataset, load_dataset
from workflow.engine.reporting.bibliography import render_bibliography
from workflow.engine.reporting.outputs import build_tables
from workflow.engine.reporting.ranking.figures import draw_ranking_figures
from workflow.engine.storage.results import Results, write_result_table
from workflow.suite.wide.published import SCORINGBENCH
from workflow.suite.wide.rankings import compute_rankings
from workflow.suite.wide.scoringbench_report import format_ratios, render_scoringbench_section

CONFIG = load_config({"profile": "wide", "only_datasets": ["scoringbench"]})
# The variances are from ScoringBench's published results.
SIZES = pd.read_csv(Path(__file__).with_name("scoringbench_sizes.csv"), index_col="dataset")
NAMES = [f"scoringbench_{name}" for name in SIZES.index]


def parse_rows(markdown):
    """Return the cells of a Markdown table, by the first cell of each row."""
    lines = [line.strip("|").split("|") for line in markdown.splitlines() if line.startswith("| ")]
    return {cells[0].strip(): [cell.strip() for cell in cells[1:]] for cells in lines[1:]}


def load_local_dataset(local_copy, name):
    entry = CONFIG["datasets"][f"scoringbench_{name}"]
    (file,) = list_remote_files(entry)
    local_copy(file)
    return load_dataset(entry)


def test_only_the_default_runs_on_the_tables_with_quoted_scores():
    assert list(list_configured_pairs(CONFIG)) == [(name, "nncde") for name in NAMES]
    for metric in "crps", "rmse", "fit_seconds":
        assert SCORINGBENCH.load_scores(metric).loc[NAMES].dropna().shape == (40, 10)


@pytest.mark.parametrize("name", SIZES.index)
def test_the_first_test_fold_has_the_published_variance(local_copy, name):
    data, expected = load_local_dataset(local_copy, name), SIZES.loc[name]
    assert data.X.shape == (expected["rows"], expected["columns"])
    variance = data.get_test_sample(0).y.var()
    assert variance == pytest.approx(expected["fold0_test_variance"], rel=1e-6)


def test_nominal_arff_columns_are_categories(local_copy):
    X = load_local_dataset(local_copy, "abalone").X
    assert list(X.select_dtypes("category")) == ["Sex"]
    assert list(X["Sex"].cat.categories) == ["F", "I", "M"]


@pytest.fixture
def large_entry(tmp_path):
    """The entry of a table of 4,000 rows, whose target is the row's index."""
    path = tmp_path / "table.tsv"
    table = pd.DataFrame({"x": np.arange(4000) % 7, "constant": 1, "target": np.arange(4000)})
    table.to_csv(path, sep="\t", index=False)
    return CONFIG["datasets"]["scoringbench_1027_ESL"] | {"path": str(path)}


def test_subsampled_training_rows_survive_the_prepared_files(large_entry, tmp_path):
    data = load_dataset(large_entry)
    data.write(tmp_path, "large")
    stored = Dataset.read(tmp_path, "large")
    assert list(stored.X) == ["x"]
    assert describe_dataset(stored)["test_share"] == 0.2
    for split in range(5):
        training, test = stored.get_training_sample(split).y, stored.get_test_sample(split).y
        np.testing.assert_array_equal(training, data.training_indices[split])
        assert (len(training), len(test), len({*training, *test})) == (2400, 600, 3000)
    replace(data, training_indices=None).write(tmp_path, "large")
    assert len(Dataset.read(tmp_path, "large").get_training_sample(0).y) == 3400


def test_other_folds_replace_the_subsampled_training_rows(large_entry):
    data = load_dataset(large_entry | {"folds": 2})
    assert sorted([*data.get_training_sample(0).y, *data.get_test_sample(0).y]) == [*range(4000)]


def test_a_run_without_these_tables_has_only_quoted_rows(study):
    results = run_in_process(study)
    text = format_ratios(results)
    rows = parse_rows(text)
    assert len(rows) == 10
    assert rows["TabICLv2 (quoted)"][:2] == ["1.000", "1.000"]
    assert rows["RealMLP, tuned (quoted)"][:2] == ["1.007", "1.013"]
    assert "No run on ScoringBench is recorded" in text
    assert render_scoringbench_section(results) == ""


def test_a_users_method_joins_the_quoted_methods(study, local_copy):
    names = [f"scoringbench_{name}" for name in ("1027_ESL", "547_no2", "sensory", "quake")]
    names.append("scoringbench_529_pollen")  # its folds are subsampled
    for name in names:
        local_copy(*list_remote_files(CONFIG["datasets"][name]))
    overrides = {"profile": "wide", "resume": True, "only_datasets": names}
    results = run_in_process(overrides | {"methods": study["methods"], "only_methods": ["ridge"]})
    assert max(read_fit_sizes()) == 2400
    section = render_scoringbench_section(results)
    scores = [results.get_values(name, "ridge", "crps").mean() for name in names]
    ratios = scores / SCORINGBENCH.load_scores("crps").loc[names, "TabICLv2"]
    expected = [f"{ratios.prod() ** (1 / len(names)):.3f}", f"{ratios.median():.3f}"]
    assert parse_rows(section)["ridge"][:2] == expected
    assert "No run" not in section
    tables = build_tables(results)
    assert [len(tables[f"ranks_scoringbench_{name}"].rows) for name in ("crps", "rmse")] == [11, 11]
    assert "@misc{scoringbench" in render_bibliography(results)

    # A method that lacks one table leaves only quoted methods in the ranks.
    metrics = results.read_table("metrics")
    write_result_table(metrics[metrics["dataset"] != names[0]], results.directory, "metrics")
    incomplete = Results(results.directory)
    assert "lack of a CRPS on some table: ridge" in format_ratios(incomplete)
    assert list(draw_ranking_figures(compute_rankings(incomplete)[:1])) == [
        "ranks_scoringbench_crps"
    ]
