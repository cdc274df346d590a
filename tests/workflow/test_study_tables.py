"""The tables of a study, in LaTeX, Markdown and CSV."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.workflow.in_process import run_in_process
from tests.workflow.small_run import run_command
from workflow.engine.config.loading import load_config
from workflow.engine.reporting.comparisons import build_comparison_table
from workflow.engine.reporting.latex import render_latex, render_latex_floats
from workflow.engine.reporting.outputs import write_outputs
from workflow.engine.reporting.statistics import compute_paired_difference
from workflow.engine.reporting.table import Bold, Table
from workflow.engine.reporting.text import render_markdown
from workflow.engine.storage.results import COLUMNS, Results, write_result_table

BASELINE = np.array([0.20, 0.30, 0.25, 0.15, 0.10])
NOISE = np.array([-2, -1, 0, 1, 2]) / 1000
SPECIAL_TEXT = r"50% \input{x} & $a_b$ #1 <b> | *β*"


def write_scores(directory, shifts):
    """Write IBS values that exceed `BASELINE` by each method's shift, for two equal seeds."""
    fits = [
        {"experiment": "real", "dataset": "metabric", "method": method, "split": split}
        | {"seed": seed, "train_fraction": 1, "copied": False, "metric": "ibs", "value": value}
        for method, shift in shifts.items()
        for split, value in enumerate(BASELINE + (shift + NOISE if shift else 0))
        for seed in (0, 1)
    ]
    for name in "metrics", "costs":
        write_result_table(pd.DataFrame(fits).reindex(columns=COLUMNS[name]), directory, name)
    methods = {name: {"class": "mine.Model"} for name in shifts}
    config = load_config(
        {"profile": "study", "only_datasets": ["metabric"], "methods": methods, "seeds": [0, 1]}
    )
    (directory / "provenance.json").write_text(json.dumps({"config": config, "missing_data": []}))
    return Results(directory)


def test_overlapping_folds_widen_the_interval():
    baseline, values = pd.Series(np.zeros(5)), pd.Series([1, 2, 3, 4, 5.0])
    half_width = 2.7764 * np.sqrt(2.5 / 5)
    independent, overlapping = (compute_paired_difference(baseline, values, r) for r in (0, 1 / 4))
    assert independent[:2] == pytest.approx((3, half_width), abs=1e-3)
    assert overlapping.half_width == pytest.approx(1.5 * half_width, abs=1e-3)


def test_marks_allow_for_overlap_for_seeds_and_for_the_comparisons_shown(tmp_path):
    results = write_scores(tmp_path, {"mine": 0, "near": 0.0033, "tie": 0.0001, "far": 0.05})

    def build_table(*methods):
        return build_comparison_table(results, "main", {"methods": methods, "metrics": ["ibs"]})

    # Five folds, not ten fits; the variance factor is 1/5 + 1/4.
    expected_p = 2 * stats.t.sf(0.0033 / (NOISE.std(ddof=1) * np.sqrt(1 / 5 + 1 / 4)), 4)
    pair = build_table("mine", "near")
    assert pair.numbers[1]["p"] == pytest.approx(expected_p, rel=1e-4)
    assert pair.rows[1][2].endswith("*")
    table = build_table("mine", "near", "tie", "far")
    assert table.numbers[1]["p"] == pytest.approx(2 * expected_p, rel=1e-4)
    cells = [row[2] for row in table.rows]
    assert cells[0] == f"0.200 ± {np.tile(BASELINE, 2).std(ddof=1):.3f}"
    assert [cell.endswith("*") for cell in cells] == [False, False, False, True]
    assert [isinstance(cell, Bold) for cell in cells] == [True, False, True, False]
    assert "3 comparisons" in table.note
    assert render_latex_floats(table).count(r"\rlap{*}") == 1


@pytest.mark.parametrize(("method_count", "widths"), [(9, [9]), (10, [5, 5]), (22, [8, 7, 7])])
def test_latex_splits_a_table_that_is_too_wide_and_loses_no_cell(method_count, widths):
    names = [f"m{index}" for index in range(method_count)]
    scores = [str(100 + index) for index in range(method_count)]
    text = render_latex(Table("Scores.", ["Data", *names], 1, [[["lung", *scores]]]))
    lines = [line.removesuffix(r" \\").split(" & ") for line in text.splitlines() if "&" in line]
    headers, rows = lines[::2], lines[1::2]
    assert [len(row) - 1 for row in rows] == widths
    assert {row[0] for row in rows} == {"lung"}
    assert [cell for header in headers for cell in header[1:]] == names
    assert [cell for row in rows for cell in row[1:]] == scores


def test_a_large_table_becomes_floats_with_one_label_and_every_cell():
    rows = [[f"m{i}", *(f"cell {i:02}/{j:02}" for j in range(20))] for i in range(50)]
    text = render_latex_floats(
        Table("Scores.", ["", *map(str, range(20))], 1, [rows], label="tab:a")
    )
    assert (text.count(r"\begin{table*}"), text.count(r"\label{tab:a}")) == (4, 1)
    assert sorted(re.findall(r"cell \S+", text)) == [cell for row in rows for cell in row[1:]]


def test_a_users_text_stays_text_in_markdown():
    text = render_markdown(Table("# <i>", ["a|b"], 1, [[[Bold("[x](y)*")]]]))
    assert all(part in text for part in (r"\# \<i\>", r"a\|b", r"**\[x\](y)\***"))


@pytest.fixture
def outputs(study):
    """The output directory of a study with special characters, a peer and a built-in data set."""
    study["methods"]["ridge"]["title"] = study["datasets"]["toy"]["title"] = SPECIAL_TEXT
    study["methods"]["shifted_2"] = {"class": "adapter.Ridge", "params": {"shift": 1}}
    for entry in study["methods"].values():
        entry["tasks"] = ["regression"]
    study |= {"train_fractions": [0.5], "metrics": {"regression": ["mse"], "survival": ["ibs"]}}
    study["tables"] = {
        "main": {"datasets": ["toy"], "metrics": ["r2"], "caption": SPECIAL_TEXT, "label": "tab:m"},
        "peers": {"methods": ["cox_linear", "kaplan_meier"], "datasets": ["veterans"]},
    }
    results = run_in_process(study)
    write_outputs(results)
    return results.directory


def test_a_study_writes_its_tables_macros_and_bibliography(outputs):
    stems = {"main", "peers", "datasets", "times", "learning_curves", "leaderboard"}
    stems |= {"ranks_mse", "ranks_r2", "ranks_ibs"}
    expected_names = {f"{stem}.{suffix}" for stem in stems for suffix in ("tex", "md", "csv")}
    texts = {path.name: path.read_text(encoding="utf-8") for path in outputs.glob("tables/*")}
    assert texts.keys() == expected_names | {"macros.tex", "references.bib"}
    assert (outputs / "figures/learning_curve_mse.pdf").exists()
    all_text = "".join(texts.values()) + (outputs / "report.md").read_text(encoding="utf-8")
    assert not re.search(r"\bHu\b|\bNan\b|the paper", all_text)

    metrics = pd.read_csv(outputs / "metrics.csv").query("method == 'shifted_2' and metric == 'r2'")
    means = metrics.groupby("train_fraction")["value"].mean()
    assert pd.read_csv(outputs / "tables/main.csv")["value"][1] == pytest.approx(means[1])
    macros = dict(re.findall(r"csname result/(\S+)\\endcsname\{(.*)\}", texts["macros.tex"]))
    assert float(macros["mean/toy/shifted_2/r2"]) == pytest.approx(means[1], abs=0.0005)
    assert float(macros["mean/toy/shifted_2/r2/0.5"]) == pytest.approx(means[0.5], abs=0.0005)
    assert (macros["rows/veterans"], macros["rank/ranks_mse/shifted_2"]) == ("137", "2.00")
    cited_keys = set(re.findall(r"@\w+\{(\w+)", texts["references.bib"]))
    assert {"cox1972", "kaplan1958", "kalbfleisch2002"} <= cited_keys
    assert "kvamme2019" not in cited_keys
    if shutil.which("pdflatex"):
        compile_two_column_article(outputs)


def compile_two_column_article(outputs):
    inputs = [rf"\input{{tables/{path.stem}}}" for path in sorted(outputs.glob("tables/*.tex"))]
    (outputs / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}"
        + "\n".join([*inputs, r"\result{toy/shifted_2/r2} \result[p]{main/toy/shifted_2/r2}"])
        + r"\end{document}"
    )
    log = run_command(["pdflatex", "-halt-on-error", "paper"], outputs, errors="replace")
    assert "Overfull" not in log
