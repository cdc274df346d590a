"""`nncde promote`, `check` and `tables` on a user's study."""

import re
import sys
from pathlib import Path

import pytest

from tests.workflow.in_process import ADAPTER, read_fit_sizes, run_in_process, write_shrinkage
from workflow.engine.checks.consistency import find_stale_files
from workflow.engine.config.files import read_overrides
from workflow.engine.config.loading import load_config
from workflow.engine.references import (
    check_run,
    open_reference,
    promote_run,
    rebuild_reference_outputs,
)

BLOCK = "<!-- generated: main -->\n<!-- end -->\n"


@pytest.fixture(autouse=True)
def _skip_figures(monkeypatch):
    monkeypatch.setattr("workflow.engine.reporting.study.Study.draw_figures", lambda *_: {})


@pytest.fixture
def promoted(study):
    """A promoted study with a random, a tuned and a deterministic method."""
    Path("peer.py").write_text(ADAPTER.replace("from constants import SHRINKAGE", "SHRINKAGE = 1"))
    Path("README.md").write_text(f"Before\n{BLOCK}After\n```\n{BLOCK}```\n")
    study["datasets"]["toy"]["folds"] = 5
    study["methods"] = {
        "mine": {"class": "adapter.Ridge", "params": {"bootstrap": True}},
        "tuned": {"class": "peer.Ridge", "space": {"alpha": {"loguniform": [0.1, 30]}}},
        "fixed": {"class": "peer.Ridge"},
    }
    study |= {"seeds": [0, 1, 2], "tuning": {"trials": 2}, "documents": ["README.md"]}
    run_in_process(study)
    promote_run(study, run_in_process)
    return study


def list_stale_files(overrides):
    config = load_config(overrides)
    return find_stale_files(config, open_reference(config))


def test_twenty_reruns_with_other_seeds_pass_and_shrunk_predictions_fail(
    promoted, monkeypatch, capsys
):
    for first_seed in range(3, 63, 3):
        seeds = list(range(first_seed, first_seed + 3))
        assert check_run(promoted | {"seeds": seeds}, run_in_process) == []
    assert "2 of 3 means moved" in capsys.readouterr().out
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    write_shrinkage(0.7)
    (problem,) = check_run(promoted, run_in_process)
    assert problem.startswith("toy mine mse moved by +")
    assert "tolerance" in problem
    summary = Path("summary.md").read_text()
    assert ("failed" in summary, problem in summary) == (True, True)


def test_check_refits_what_resume_would_copy_and_fails_on_a_missing_method(promoted):
    read_fit_sizes()
    overrides = promoted | {"resume": True, "output": "new", "only_methods": ["mine", "fixed"]}
    assert check_run(overrides, run_in_process) == ["toy tuned mse is missing or NaN"]
    assert len(read_fit_sizes()) == 2 * 15


def test_an_edited_number_fails_and_tables_restores_it(promoted):
    text = Path("README.md").read_text()
    assert (text.count("| mine"), text.endswith(f"After\n```\n{BLOCK}```\n")) == (1, True)
    assert list_stale_files(promoted) == []
    for path in map(Path, ["README.md", "reference/tables/macros.tex"]):
        path.write_text(re.sub(r"0\.(\d{3})", r"1.\1", path.read_text(), count=1))
    assert list_stale_files(promoted) == [
        "reference/tables/macros.tex does not follow from the metrics",
        "README.md does not match the reference",
    ]
    rebuild_reference_outputs(load_config(promoted))
    assert (Path("README.md").read_text(), list_stale_files(promoted)) == (text, [])

    promoted["tables"] = {"main": {"caption": "New"}, "ablation": {"methods": ["mine", "fixed"]}}
    promoted["methods"]["mine"]["title"] = "Ours"
    read_fit_sizes()
    rebuild_reference_outputs(load_config(promoted))
    assert all(part in Path("README.md").read_text() for part in ("New", "| Ours"))
    assert (Path("reference/tables/ablation.tex").exists(), read_fit_sizes()) == (True, [])

    for block, message in {
        BLOCK.replace("main", "mian"): "no table is called 'mian'",
        f"<!-- generated: main -->\nMy text\n{BLOCK}": "has no <!-- end -->",
    }.items():
        Path("README.md").write_text(block)
        with pytest.raises(ValueError, match=message):
            rebuild_reference_outputs(load_config(promoted))
        assert Path("README.md").read_text() == block


def test_a_single_seed_is_promoted_with_tolerances_from_two_more(study):
    study["methods"]["ridge"]["params"] = {"bootstrap": True}
    run_in_process(study)
    promote_run(study, run_in_process)
    assert len(read_fit_sizes()) == 9
    assert set(open_reference(load_config(study)).costs["seed"]) == {0}
    assert check_run(study | {"seed": 7}, run_in_process) == []


def test_promote_refuses_an_absent_outdated_or_incomplete_run(study):
    with pytest.raises(ValueError, match="no finished run"):
        promote_run(study, run_in_process)
    run_in_process(study)
    write_shrinkage(0.5)
    with pytest.raises(ValueError, match="have changed since the run"):
        promote_run(study, run_in_process)
    study["methods"]["failing"] = {"class": "adapter.Ridge", "params": {"alpha": "text"}}
    run_in_process(study)
    with pytest.raises(ValueError, match="incomplete"):
        promote_run(study, run_in_process)
    assert not Path("reference").exists()


def test_promote_overwrites_neither_a_users_files_nor_a_builtin_reference(study):
    Path("reference/figures").mkdir(parents=True)
    with pytest.raises(ValueError, match="is not empty"):
        promote_run(study, run_in_process)
    with pytest.raises(ValueError, match="built-in reference is read-only"):
        promote_run({"profile": "quick"}, run_in_process)


def test_init_overwrites_nothing(cli, monkeypatch):
    monkeypatch.setattr("sys.path", [*sys.path])
    monkeypatch.setenv("PYTHONPATH", "")
    assert cli("init", "new")[0] == 0
    assert Path("new/.github/workflows/check.yml").exists()
    assert load_config(read_overrides(Path("new/study.yaml")))["reference_method"] == "mine"
    Path("new/mine.py").write_text("edited")
    status, _, errors = cli("init", "new")
    assert (status, "already exist" in errors, Path("new/mine.py").read_text()) == (
        1,
        True,
        "edited",
    )
