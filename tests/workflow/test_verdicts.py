"""The verdicts on the paper's conclusions and printed values, on constructed results."""

import json

import numpy as np
import pandas as pd
import pytest

from nncde import NNCDERegressor, metrics
from workflow.engine.config.loading import load_config
from workflow.engine.config.profiles import get_builtin_reference_directory
from workflow.engine.storage.results import COLUMNS, Results, write_result_table
from workflow.suite.paper import cells, doc_tables
from workflow.suite.paper.comparisons import (
    Comparison,
    Relation,
    evaluate_comparison,
    judge_comparisons,
)
from workflow.suite.paper.conclusions import build_star_comparisons
from workflow.suite.paper.printed import PrintedValue, load_printed_values
from workflow.suite.paper.report import render_report
from workflow.suite.paper.scope import EVENT95_METRICS
from workflow.suite.simulations.catalogue import create_simulation

FOLD_EFFECTS = np.array([-0.1, 0.2, 0.0, -0.2, 0.1])  # common to both methods
PAIRED_NOISE = np.array([0.002, -0.001, 0.001, -0.003, 0.001])


def write_results(directory, scores):
    """Write the results of a run with `scores`, keyed by data set, method and metric."""
    datasets, methods, _ = (sorted(set(names)) for names in zip(*scores, strict=True))
    rows = [
        ("real", dataset, method, split, metric, value, 0, 1.0, False)
        for (dataset, method, metric), values in scores.items()
        for split, value in enumerate(values)
    ]
    for name, columns in COLUMNS.items():
        write_result_table(
            pd.DataFrame(rows if name == "metrics" else [], columns=columns), directory, name
        )
    config = load_config({"profile": "paper", "only_datasets": datasets, "only_methods": methods})
    provenance = {"config": config, "core_hours": 0, "wall_hours": 0, "hardware": ""}
    (directory / "provenance.json").write_text(json.dumps(provenance))
    return Results(directory)


def build_qsar_scores(shift, metric="mse", method="nncde_paper", baseline="l2"):
    baseline_scores = 0.8 + FOLD_EFFECTS
    return {
        ("qsar", baseline, metric): baseline_scores,
        ("qsar", method, metric): baseline_scores + shift + PAIRED_NOISE,
    }


@pytest.mark.parametrize(
    ("metric", "relation", "shift", "expected"),
    [
        ("mse", Relation.BETTER, -0.02, "reproduced"),
        ("mse", Relation.BETTER, 0.02, "reversed"),
        ("mse", Relation.BETTER, 0, "inconclusive"),
        # Significant only if the overlap of the training sets is ignored.
        ("mse", Relation.BETTER, -0.003, "inconclusive"),
        ("r2", Relation.BETTER, 0.02, "reproduced"),
        ("r2", Relation.BETTER, -0.02, "reversed"),
        ("mse", Relation.WORSE, 0.02, "reproduced"),
        ("mse", Relation.WORSE, -0.02, "reversed"),
        ("mse", Relation.SIMILAR, 0.02, "reproduced"),
        ("mse", Relation.SIMILAR, 0.04, "inconclusive"),
        ("mse", Relation.SIMILAR, -0.06, "reversed"),
    ],
)
def test_paired_verdict_follows_the_planted_difference(tmp_path, metric, relation, shift, expected):
    results = write_results(tmp_path, build_qsar_scores(shift, metric))
    result = evaluate_comparison(results, Comparison("qsar", metric, "l2", relation))
    assert result.verdict == expected


def test_identical_methods_are_inconclusive(tmp_path):
    scores = {("qsar", method, "mse"): 0.8 + FOLD_EFFECTS for method in ("l2", "nncde_paper")}
    results = write_results(tmp_path, scores)
    assert judge_comparisons(results, [Comparison("qsar", "mse", "l2")]) == "inconclusive"


def test_a_conclusion_is_not_reproduced_until_all_of_its_comparisons_ran(tmp_path):
    results = write_results(tmp_path, build_qsar_scores(-0.02))
    mse, r2 = (Comparison("qsar", metric, "l2") for metric in ("mse", "r2"))
    verdicts = [judge_comparisons(results, subset) for subset in ([mse], [mse, r2], [r2])]
    assert verdicts == ["reproduced", "inconclusive", "not run"]


@pytest.mark.parametrize(
    ("variant_shift", "effect"), [(-0.02, "restores"), (0, "does not restore")]
)
def test_the_report_opens_with_a_reversal_and_its_variant(tmp_path, variant_shift, effect):
    scores = build_qsar_scores(0.02)
    for metric, sign in ("mse", 1), ("median_se", 1), ("r2", -1):
        shift = sign * variant_shift
        scores |= build_qsar_scores(shift, metric, "nncde_paper_untuned", "l2_restarts")
    opening = render_report(write_results(tmp_path, scores)).partition("##")[0]
    assert "**Reversed** claims for the paper's method: better than L2 on QSAR" in opening
    assert f') {effect} "better than L2 on QSAR' in opening


@pytest.mark.parametrize("has_paper_mean", [False, True])
def test_the_report_discloses_scores_of_the_library_mean(tmp_path, has_paper_mean):
    scores = build_qsar_scores(0)
    if has_paper_mean:
        scores["qsar", "nncde_paper", "mse_builtin"] = 0.9 + FOLD_EFFECTS
    report = render_report(write_results(tmp_path, scores))
    assert ("with the library's mean" in report) is not has_paper_mean


@pytest.mark.parametrize("has_event95", [False, True])
def test_quoted_scores_are_judged_only_under_the_shorter_horizon(tmp_path, has_event95):
    scores = {}
    for (dataset, method, metric), printed in load_printed_values().items():
        if dataset == "support" and metric in EVENT95_METRICS:
            is_quoted = method != "nncde_paper"
            scores[dataset, method, metric] = 0.5 if is_quoted else printed.value
            if has_event95:
                scores[dataset, method, EVENT95_METRICS[metric]] = (
                    printed.value if is_quoted else 0.5
                )
    results = write_results(tmp_path, {key: value + PAIRED_NOISE for key, value in scores.items()})
    table4 = cells.judge_cells(results, ["support"])
    assert table4["support", "nncde_paper", "ibs"].verdict == "reproduced"
    assert table4["support", "cox_cc", "ibs"].verdict == (
        "reproduced" if has_event95 else "not run"
    )
    expected = "4 are matched" if has_event95 else "lack the scores at that horizon"
    assert expected in render_report(results)
    assert ("0.213 / -0.615" in doc_tables.BLOCKS["horizons"](results)) is has_event95


@pytest.mark.parametrize(
    ("dataset", "metric", "expected"),
    [
        ("support", "c_index", ["worse", "worse"]),
        ("metabric", "c_index", ["better", "worse"]),
        ("support", "ibll", ["better", "better"]),
        ("flchain", "ibs", ["worse", "better"]),  # printed as equal to Cox-Time's, with one star
    ],
)
def test_stars_claim_the_printed_order(dataset, metric, expected):
    assert [item.relation for item in build_star_comparisons(dataset, metric)] == expected


@pytest.mark.parametrize(
    ("metric", "mean", "marginal_score", "expected"),
    [
        ("mse", 0.894, 2, "reproduced"),
        ("mse", 0.894, 0.89, "uninformative"),
        ("mse", 0.896, 0.89, "not reproduced"),
        ("mse", 0.84, np.nan, "better"),
        ("c_index", 0.84, 0.5, "not reproduced"),
        ("coverage_90", 0.9, 0.9, "better"),
        ("coverage_90", 0.95, 0.9, "not reproduced"),
    ],
)
def test_verdict_on_a_printed_value(metric, mean, marginal_score, expected):
    assert cells.judge_value(metric, PrintedValue("0.87*"), mean, 0.025, marginal_score) == expected


@pytest.mark.parametrize("scenario", ["setup1_n1000_c1", "setup2_n1000_c0.5"])
def test_a_fit_on_shuffled_covariates_does_not_reproduce_table_3(scenario):
    reference = Results(get_builtin_reference_directory("paper"))
    generator, rng = create_simulation(scenario), np.random.default_rng(0)
    X, y = generator.draw(rng)
    model = NNCDERegressor.paper(random_state=0).fit(rng.permutation(X), y)
    test = generator.draw_subjects(500, rng)
    scores = metrics.scores(model.predict_distribution(test.X), test.y)
    for metric in "mse", "median_se":
        key = scenario, "nncde_paper", metric
        tolerance = cells.compute_tolerance(reference, key)
        verdict = cells.judge_value(metric, load_printed_values()[key], scores[metric], tolerance)
        assert verdict == "not reproduced"
