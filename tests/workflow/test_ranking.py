"""Ranks across data sets, and the wide profile's data and published scores."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest

from tests import browser
from tests.workflow.loopback import serve_files
from workflow.engine.config.loading import load_config
from workflow.engine.config.profiles import get_builtin_reference_directory
from workflow.engine.config.selection import count_splits, get_fit_settings
from workflow.engine.config.settings import ScoreSettings
from workflow.engine.data.download import list_remote_files, load_sources
from workflow.engine.data.loading import load_dataset
from workflow.engine.fitting.protocol import fit_method
from workflow.engine.reporting import statistics
from workflow.engine.reporting.ranking.figures import find_cliques
from workflow.engine.reporting.ranking.page import render_page
from workflow.engine.scoring.scores import compute_scores
from workflow.engine.storage.results import Results
from workflow.suite.wide.agreement import find_disagreements
from workflow.suite.wide.published import BURK
from workflow.suite.wide.rankings import compute_rankings

CONFIG = load_config({"profile": "wide"})
WIDE = Results(get_builtin_reference_directory("wide"))


def copy_with_metrics(directory, metrics):
    directory = shutil.copytree(WIDE.directory, directory / "wide")
    metrics.to_csv(directory / "metrics.csv", index=False)
    return Results(directory)


def test_ranks_and_tests_on_a_table_with_a_clear_order():
    losses = pd.DataFrame({"c": 3.0, "a": 1.0, "b": 2.0}, range(8))
    losses = losses.mul(10.0 ** np.arange(8), axis=0)
    assert statistics.compute_mean_ranks(losses).to_dict() == {"a": 1, "b": 2, "c": 3}
    # A chi-square of 16 on 2 degrees of freedom.
    assert statistics.compute_friedman_p(losses) == pytest.approx(np.exp(-8))
    comparisons = statistics.compare_to_reference(losses, "b")
    assert comparisons[["wins", "ties", "losses"]].to_numpy().tolist() == [[0, 0, 8], [8, 0, 0]]
    assert comparisons["p"].tolist() == pytest.approx([2 * 2 / 2**8] * 2)


def test_the_critical_difference_is_that_of_demsars_example():
    losses = pd.DataFrame(np.eye(14, 4))
    assert statistics.compute_critical_difference(losses) == pytest.approx(1.25, 0.01)


def test_holms_correction_skips_untested_comparisons():
    adjusted = statistics.adjust_p_values(pd.Series([0.04, 0.01, np.nan, 0.03, 0.6]))
    assert adjusted.tolist() == pytest.approx([0.09, 0.04, np.nan, 0.09, 0.6], nan_ok=True)


def test_cliques_are_the_maximal_ranges_within_the_critical_difference():
    assert find_cliques(np.array([1, 1.5, 2.2, 2.4, 5]), 1) == [(0, 1), (1, 3)]


def test_a_method_without_a_score_on_some_data_set_is_not_ranked(tmp_path):
    metrics = WIDE.read_table("metrics").query("dataset != 'burk_lung' or method != 'cox_linear'")
    complete = compute_rankings(WIDE)[0]
    partial = compute_rankings(copy_with_metrics(tmp_path, metrics))[0]
    assert set(complete.ranks.index) - set(partial.ranks.index) == {"cox_linear"}


def test_only_a_changed_score_disagrees_with_the_published_one(tmp_path):
    assert find_disagreements(WIDE) == []
    metrics = WIDE.read_table("metrics")
    metrics.loc[metrics["dataset"] == "burk_ova", "value"] += 0.0002
    assert find_disagreements(copy_with_metrics(tmp_path, metrics)) == [
        "kaplan_meier misses the published ISBS on burk_ova"
    ]


def test_every_entry_names_its_files():
    for name, entry in CONFIG["datasets"].items():
        expected_count = {"burk": 2, "uci": 3 + count_splits(entry)}.get(entry["experiment"], 1)
        assert len(list_remote_files(entry)) == expected_count, name
    burk = [entry for entry in CONFIG["datasets"].values() if entry["experiment"] == "burk"]
    assert (len(burk), sum(map(count_splits, burk))) == (34, 750)


def test_kaplan_meier_on_downloaded_folds_gives_the_published_score(
    local_copy, tmp_path, monkeypatch
):
    entry = CONFIG["datasets"]["burk_veteran"]
    files = {f"/{file.name}": local_copy(file).read_bytes() for file in list_remote_files(entry)}
    monkeypatch.delenv("NNCDE_DATA_DIR", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path)
    with serve_files(files) as address:
        monkeypatch.setitem(load_sources()["burk"], "url", f"{address}/burk")
        data = load_dataset(entry)
    settings, scores = get_fit_settings(CONFIG, "burk_veteran", "kaplan_meier"), []
    samples = {split: data.get_training_sample(split) for split in range(30)}
    for split, model in fit_method(settings, samples).items():
        distribution = model.predict(data.get_test_sample(split))
        scores.append(compute_scores(distribution, data, split, ScoreSettings(["isbs"]))["isbs"])
    expected = BURK.load_scores("isbs").loc["burk_veteran", "KM"]
    assert np.mean(scores) == pytest.approx(expected, abs=1e-5)


SORT_AND_FILTER = """<script>
const section = document.querySelector("section"), input = section.querySelector("input");
section.querySelectorAll("th")[2].click();
section.querySelectorAll("th")[2].click();
input.value = "COX";
input.dispatchEvent(new Event("input"));
const visibleRows = [...section.querySelector("tbody").rows].filter(row => !row.hidden);
document.title = visibleRows.map(row => row.cells[0].textContent).join("|");
</script>"""


def test_the_page_sorts_and_filters(tmp_path):
    ranking, path = compute_rankings(WIDE)[0], tmp_path / "ranks.html"
    path.write_text(render_page([ranking]) + SORT_AND_FILTER, encoding="utf-8")
    titles = re.search("<title>(.*?)</title>", browser.render_page(path))[1].split("|")
    descending_titles = map(ranking.get_marked_title, ranking.ranks.index[::-1])
    assert titles == [title for title in descending_titles if "cox" in title.lower()]
