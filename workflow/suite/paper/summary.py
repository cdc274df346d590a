"""The opening lines of the report: what reproduces, what does not, and why."""

from collections import Counter
from collections.abc import Iterable, Iterator

from workflow.engine.storage.results import Results
from workflow.suite.paper import cells
from workflow.suite.paper.comparisons import Comparison, evaluate_comparison, judge_comparisons
from workflow.suite.paper.conclusions import Conclusion, select_conclusions
from workflow.suite.paper.limitations import (
    LIBRARY_MEAN_MARK,
    describe_library_mean,
    lacks_event95_scores,
    uses_library_mean,
)
from workflow.suite.paper.verdicts import Verdict


def format_counts(verdicts: Iterable[Verdict]) -> str:
    counts = Counter(verdicts)
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])


def count_comparison_verdicts(results: Results, comparisons: list[Comparison]) -> str:
    return format_counts(evaluate_comparison(results, item).verdict for item in comparisons)


def format_statement(results: Results, conclusion: Conclusion) -> str:
    """Return the conclusion's statement, marked if it is judged with the library's mean."""
    if any(
        uses_library_mean(results, comparison.dataset, comparison.method, comparison.metric)
        for comparison in conclusion.comparisons
    ):
        return conclusion.statement + LIBRARY_MEAN_MARK
    return conclusion.statement


def summarize_conclusions(results: Results) -> Iterator[str]:
    """Yield one line for each verdict, listing the conclusions that it applies to."""
    statements: dict[Verdict, list[str]] = {verdict: [] for verdict in Verdict}
    for conclusion in select_conclusions(results):
        verdict = judge_comparisons(results, conclusion.comparisons)
        statement = format_statement(results, conclusion)
        verdicts = [evaluate_comparison(results, item).verdict for item in conclusion.comparisons]
        if len(set(verdicts)) > 1:
            statement += f" ({format_counts(verdicts)})"
        statements[verdict].append(statement)
    for verdict, texts in statements.items():
        if texts:
            yield f"**{verdict.capitalize()}** claims for the paper's method: {'; '.join(texts)}."


def _summarize_variants(results: Results) -> Iterator[str]:
    """Yield one line for each conclusion that fails and whose variant ran."""
    for conclusion in select_conclusions(results):
        variant = conclusion.variant
        if not variant or judge_comparisons(results, conclusion.comparisons) is Verdict.REPRODUCED:
            continue
        verdict = judge_comparisons(results, variant.comparisons)
        if verdict is Verdict.NOT_RUN:
            continue
        effect = "restores" if verdict is Verdict.REPRODUCED else "does not restore"
        yield (
            f'The authors\' variant ({variant.description}) {effect} "{conclusion.statement}": '
            f"it is then {verdict}."
        )


def describe_horizons(results: Results) -> str:
    """State how many quoted IBS and IBLL values match at the shorter horizon."""
    if lacks_event95_scores(results):
        return (
            "Table 4 most likely integrates the quoted baselines' IBS and IBLL to a shorter "
            "horizon than the method's. These results lack the scores at that horizon, so those "
            "cells are not judged."
        )
    table4 = cells.judge_cells(results, results.list_datasets("real", "survival"))
    verdicts = [cell.verdict for key, cell in table4.items() if cells.is_quoted_integral(key)]
    verdicts = [verdict for verdict in verdicts if verdict is not Verdict.NOT_RUN]
    if not verdicts:
        return ""
    match_count = verdicts.count(Verdict.REPRODUCED) + verdicts.count(Verdict.UNINFORMATIVE)
    return (
        f"Of the {len(verdicts)} IBS and IBLL values that Table 4 quotes for its baselines, "
        f"{match_count} are matched when the integral ends at the 95th percentile of the event "
        "times. The paper integrates its own method's to the last test time."
    )


def summarize_printed_values(results: Results) -> list[str]:
    """Return Markdown lines that compare the printed tables and figures with the rerun."""
    lines = [describe_horizons(results)]
    table_cells = cells.judge_cells(results, results.list_datasets())
    if counts := format_counts(cell.verdict for cell in table_cells.values()):
        lines.append(f"The printed values of Tables 3-5: {counts}.")
    figure_cells = list(cells.judge_figures(results))
    if counts := format_counts(cell.verdict for cell in figure_cells):
        failures = [cell.subject for cell in figure_cells if cell.verdict is Verdict.NOT_REPRODUCED]
        details = f" ({'; '.join(failures)})" if failures else ""
        lines.append(f"The curves of Figures 2-5: {counts}{details}.")
    printed_datasets = list(dict.fromkeys(dataset for dataset, _, _ in table_cells))
    if description := describe_library_mean(results, printed_datasets):
        lines.append(f"{LIBRARY_MEAN_MARK} {description}")
    return [line for line in lines if line]


def summarize_results(results: Results) -> list[str]:
    """Return the opening lines, as Markdown."""
    conclusions = [*summarize_conclusions(results), *_summarize_variants(results)]
    return conclusions + summarize_printed_values(results)
