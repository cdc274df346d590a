"""`nncde promote --merge` replaces a part of a reference."""

from pathlib import Path

import pandas as pd
import pytest

from tests.workflow.in_process import run_in_process, write_data, write_shrinkage
from workflow.engine.checks.consistency import find_stale_files
from workflow.engine.config.loading import load_config
from workflow.engine.references import merge_run, open_reference, promote_run


@pytest.fixture
def partial(study, monkeypatch):
    """The overrides that rerun one method on one data set of a promoted study with two of each."""
    monkeypatch.setattr("workflow.engine.reporting.study.Study.draw_figures", lambda *_: {})
    study["datasets"]["other"] = dict(study["datasets"]["toy"])
    study["methods"]["peer"] = {"class": "adapter.Ridge", "params": {"alpha": 5}}
    run_in_process(study)
    promote_run(study, run_in_process, keeps_tolerances=True)
    return study | {"only_methods": ["ridge"], "only_datasets": ["toy"]}


def test_retained_rows_keep_their_scores_and_recorded_settings(partial):
    before = open_reference(load_config(partial)).read_table("metrics")
    write_shrinkage(0.5)
    partial["methods"]["peer"] |= {"params": {"alpha": 9}, "not_in": ["new"]}
    partial["datasets"]["new"] = partial["datasets"]["toy"] | {"folds": 2}
    partial["datasets"]["other"]["folds"] = 4
    partial["only_datasets"].append("new")
    run = run_in_process(partial)
    merge_run(partial)
    config = load_config(partial)
    reference = open_reference(config)
    metrics = reference.read_table("metrics")
    retained = before.query("dataset == 'other' or method == 'peer'").assign(copied=True)
    for is_copied, expected in (True, retained), (False, run.read_table("metrics")):
        rows = metrics[metrics["copied"] == is_copied]
        pd.testing.assert_frame_equal(rows.reset_index(drop=True), expected.reset_index(drop=True))
    assert reference.config["methods"]["peer"]["params"] == {"alpha": 5}
    assert reference.config["datasets"]["other"]["folds"] == 3
    assert find_stale_files(config, reference) == []
    report = Path(reference.directory, "report.md").read_text(encoding="utf-8")
    assert "9 of 14 fits were copied" in report
    assert "incomplete" not in report


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda study: study["methods"]["ridge"].update(params={"alpha": 2}), "ridge on other"),
        (lambda study: study.update(seeds=[7]), "ridge on toy"),
        (lambda study: study["datasets"]["toy"].update(folds=2), "splits of toy"),
        (lambda study: write_data(seed=1), "splits of toy"),
    ],
)
def test_a_merge_that_would_misdescribe_a_result_is_refused(partial, change, message):
    provenance = open_reference(load_config(partial)).provenance
    change(partial)
    run_in_process(partial)
    with pytest.raises(ValueError, match=f"Cannot merge.*{message}"):
        merge_run(partial)
    assert open_reference(load_config(partial)).provenance == provenance
