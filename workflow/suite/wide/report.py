"""The part of the wide report that qualifies the comparison with Burk et al.'s learners."""

from dataclasses import replace

from workflow.engine.reporting.ranking.ranking import Ranking
from workflow.engine.reporting.text import format_markdown_table
from workflow.engine.storage.results import Results
from workflow.suite.wide.published import BURK, has_burk_preprocessing, load_burk_failures
from workflow.suite.wide.rankings import compute_rankings

MIN_FAILED_FRACTION = 0.5  # of one learner's folds, from which a data set is excluded
_TOP_QUOTED_COUNT = 4  # by each measure
_COX_MODEL = "CPH (quoted)"


def get_burk_rankings(results: Results) -> list[Ranking]:
    """Return the rankings on Burk et al.'s data sets by a measure that they published."""
    return [
        ranking
        for ranking in compute_rankings(results)
        if ranking.publication is BURK and not ranking.quoted_scores.empty
    ]


def select_methods(rankings: list[Ranking]) -> list[str]:
    """Return the run's methods, the Cox model, and the best quoted learners by each measure."""
    selected = {_COX_MODEL}
    for ranking in rankings:
        quoted_ranks = ranking.ranks.drop(ranking.run_scores.columns, errors="ignore")
        selected |= {*ranking.run_scores, *quoted_ranks.index[:_TOP_QUOTED_COUNT]}
    ordered = dict.fromkeys(method for ranking in rankings for method in ranking.ranks.index)
    return [method for method in ordered if method in selected]


def format_rank(ranking: Ranking, method: str) -> str:
    return f"{ranking.ranks[method]:.1f}" if method in ranking.ranks else ""


def describe_covariates(results: Results) -> str:
    """State whether the recorded configuration has Burk et al.'s preprocessing."""
    if has_burk_preprocessing(results.config):
        return "Every method had Burk et al.'s factors, with rare levels merged as they merge them."
    return (
        "**Not like for like:** in these results our methods had neither Burk et al.'s factors "
        "nor their merging of rare levels."
    )


def format_failures(rankings: list[Ranking]) -> str:
    """Count the quoted learners' failed folds, and rank without the data sets most affected."""
    lines, header, columns = [], ["Mean rank"], []
    for ranking in rankings:
        failures = load_burk_failures(ranking.metric.name)
        failures = failures[failures["dataset"].isin(ranking.datasets)]
        failed_fraction = failures["failed_folds"] / failures["folds"]
        excluded = sorted(set(failures.loc[failed_fraction >= MIN_FAILED_FRACTION, "dataset"]))
        lines.append(
            f"- {ranking.metric.title}: {len(failures)} published scores include failed folds, "
            f"and {(failed_fraction == 1).sum()} consist of them. Some learner failed at least "
            f"{MIN_FAILED_FRACTION:.0%} of its folds on {len(excluded)} data sets: "
            f"{', '.join(f'`{ranking.get_title(name)}`' for name in excluded) or 'none'}."
        )
        columns.append(ranking)
        header.append(f"{ranking.metric.title}, all {len(ranking.datasets)}")
        if remaining := [name for name in ranking.datasets if name not in excluded]:
            columns.append(replace(ranking, datasets=remaining))
            header.append(f"The other {len(remaining)}")
    rows = [
        [rankings[0].get_title(method), *(format_rank(column, method) for column in columns)]
        for method in select_methods(rankings)
    ]
    return "\n".join([*lines, "", format_markdown_table(rows, header)])


def render_burk_section(results: Results) -> str:
    """Return the section as Markdown; empty if the run ranks no method among their learners."""
    rankings = get_burk_rankings(results)
    if not rankings:
        return ""
    return (
        f"## The comparison with Burk et al.\n\n{describe_covariates(results)}\n"
        "They scored a fold on which a learner failed or timed out as Kaplan-Meier.\n\n"
        f"{format_failures(rankings)}\n"
    )
