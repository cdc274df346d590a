"""``report.md``: the verdicts on the paper's conclusions, then on its printed values."""

from collections.abc import Collection
from dataclasses import replace
from itertools import product
from pathlib import Path

import jinja2

from workflow.engine.reporting.summary import render_run_summary
from workflow.engine.reporting.text import format_markdown_table
from workflow.engine.scoring.metrics import describe_metric, list_comparison_metrics
from workflow.engine.storage.results import Results
from workflow.suite.paper import cells, summary
from workflow.suite.paper.comparisons import (
    SIMILARITY_MARGIN,
    Comparison,
    evaluate_comparison,
    judge_comparisons,
)
from workflow.suite.paper.conclusions import build_star_comparisons, select_conclusions
from workflow.suite.paper.limitations import LIBRARY_MEAN_MARK, uses_library_mean
from workflow.suite.paper.printed import load_printed_values
from workflow.suite.paper.scope import COX_NETWORKS, EVENT95_METRICS, SURVIVAL_METRICS
from workflow.suite.paper.verdicts import Verdict

_CELL_HEADERS = {
    "subject": "Claim",
    "printed": "Printed",
    "rerun": "Ours",
    "tolerance": "Allowance",
    "marginal_score": "Without covariates",
    "verdict": "Verdict",
}


def _format_table(rows: list[list[str]], header: list[str]) -> str:
    return format_markdown_table(rows, header) if rows else ""


def _format_cells(judged_cells: Collection[cells.Cell]) -> str:
    fields = [name for name in _CELL_HEADERS if any(getattr(cell, name) for cell in judged_cells)]
    rows = [[getattr(cell, name) for name in fields] for cell in judged_cells]
    return _format_table(rows, [_CELL_HEADERS[name] for name in fields])


def _format_conclusions(results: Results) -> str:
    rows = [
        [
            conclusion.section,
            summary.format_statement(results, conclusion),
            judge_comparisons(results, conclusion.comparisons),
            summary.count_comparison_verdicts(results, conclusion.comparisons),
        ]
        for conclusion in select_conclusions(results)
    ]
    return _format_table(rows, ["Section", "The paper's claim", "Verdict", "Comparisons"])


def format_comparisons(results: Results, comparisons: list[Comparison]) -> str:
    """Tabulate the paired test of each comparison that ran."""
    rows = []
    for comparison in comparisons:
        result = evaluate_comparison(results, comparison)
        if result.verdict is Verdict.NOT_RUN:
            continue
        baseline = results.get_title(comparison.baseline_dataset or comparison.baseline)
        if comparison.baseline_metric:
            baseline += f", {describe_metric(comparison.baseline_metric).title}"
        interval = result.format_interval()
        if uses_library_mean(results, comparison.dataset, comparison.method, comparison.metric):
            interval += f" {LIBRARY_MEAN_MARK}"
        rows.append(
            [
                results.get_title(comparison.dataset),
                describe_metric(comparison.metric).title,
                baseline,
                comparison.relation,
                interval,
                f"{result.win_count} of {result.split_count}",
                result.verdict,
            ]
        )
    header = ["Data", "Measure", "Against", "Claim", "Loss difference", "Wins", "Verdict"]
    return _format_table(rows, header)


def _format_stars(results: Results) -> str:
    """Compare Table 4's three methods by each score, under each horizon in turn."""
    methods, rows = [*COX_NETWORKS, "nncde_paper"], []
    for dataset, metric in product(results.list_datasets("real", "survival"), SURVIVAL_METRICS):
        printed = load_printed_values().get((dataset, "nncde_paper", metric))
        if printed is None:
            continue
        scored_metrics = [metric]
        if metric in EVENT95_METRICS:
            scored_metrics.append(EVENT95_METRICS[metric])
        for scored_metric in scored_metrics:
            scores = [results.get_values(dataset, method, scored_metric) for method in methods]
            if any(values.empty for values in scores):
                continue
            comparisons = [
                replace(comparison, metric=scored_metric)
                for comparison in build_star_comparisons(dataset, metric)
            ]
            rows.append(
                [
                    results.get_title(dataset),
                    describe_metric(scored_metric).title,
                    *(f"{values.mean():.3f}" for values in scores),
                    *(evaluate_comparison(results, item).format_interval() for item in comparisons),
                    f"beats {printed.star_count} of 2",
                    judge_comparisons(results, comparisons),
                ]
            )
    header = ["Data", "Measure", "a", "b", "c", "Loss, c − a", "Loss, c − b", "Printed", "Verdict"]
    return _format_table(rows, header)


def _format_log_time(results: Results) -> str:
    """Tabulate Cox-Time with and without log time, on the data sets where both ran."""
    methods, rows = ["cox_time", "cox_time_log", "nncde_paper"], []
    for dataset in results.list_datasets("real", "survival"):
        for metric in list_comparison_metrics(results.config, dataset):
            scores = [results.get_values(dataset, method, metric.name) for method in methods]
            if all(len(values) for values in scores):
                means = [f"{values.mean():.3f}" for values in scores]
                rows.append([results.get_title(dataset), metric.title, *means])
    header = ["Data", "Measure", *(results.get_title(method) for method in methods)]
    return _format_table(rows, header)


def render_report(results: Results) -> str | None:
    """Return the report as Markdown, or None if the run covers none of the paper's claims."""
    datasets_by_table = {
        "table3": results.list_datasets("table3"),
        "table4": results.list_datasets("real", "survival"),
        "table5": results.list_datasets("real", "regression"),
    }
    tables = {
        name: _format_cells(cells.judge_cells(results, datasets).values())
        for name, datasets in datasets_by_table.items()
    }
    tables["figures"] = _format_cells(list(cells.judge_figures(results)))
    if not any(tables.values()):
        return None
    conclusions = select_conclusions(results)
    comparisons = [item for conclusion in conclusions for item in conclusion.comparisons]
    variants = [conclusion.variant for conclusion in conclusions if conclusion.variant]
    variant_comparisons = [item for variant in variants for item in variant.comparisons]
    template = Path(__file__).with_name("report.md.jinja").read_text(encoding="utf-8")
    return jinja2.Template(template, trim_blocks=True, keep_trailing_newline=True).render(
        tables,
        profile=results.config["profile"],
        summary=summary.summarize_results(results),
        run=render_run_summary(results),
        conclusions=_format_conclusions(results),
        comparisons=format_comparisons(results, comparisons),
        variants=format_comparisons(results, variant_comparisons),
        stars=_format_stars(results),
        log_time=_format_log_time(results),
        margin=f"{SIMILARITY_MARGIN:.0%}",
        standard_error_count=cells.STANDARD_ERROR_COUNT,
        quoted_tolerances=cells.QUOTED_TOLERANCES,
        max_bias=cells.MAX_BIAS,
    )
