"""Each method's CRPS on ScoringBench, as a ratio to TabICLv2's."""

from scipy.stats import gmean

from workflow.engine.reporting.ranking.ranking import QUOTED_SUFFIX, Ranking
from workflow.engine.reporting.text import format_markdown_table
from workflow.engine.scoring.metrics import describe_metric
from workflow.engine.storage.results import Results
from workflow.suite.wide.published import SCORINGBENCH

_BASELINE = f"TabICLv2{QUOTED_SUFFIX}"
_HEADER = ["Method", "Geometric mean", "Median", "Mean rank", "Seconds"]


def _list_run_datasets(results: Results) -> list[str]:
    datasets = results.list_datasets(SCORINGBENCH.experiment)
    return [name for name in datasets if name not in results.missing_datasets]


def _describe_absent_methods(ranking: Ranking) -> str:
    if ranking.run_scores.columns.empty:
        return "**No run on ScoringBench is recorded in these results,** so every row is quoted."
    unranked = ranking.run_scores.columns.difference(ranking.losses.columns)
    if unranked.empty:
        return ""
    return (
        f"Omitted for lack of a CRPS on some table: {', '.join(map(ranking.get_title, unranked))}."
    )


def format_ratios(results: Results) -> str:
    """Return the table as Markdown. Without a run, it has the quoted methods on all tables."""
    published_seconds = SCORINGBENCH.load_scores("fit_seconds").add_suffix(QUOTED_SUFFIX)
    datasets = _list_run_datasets(results) or list(published_seconds.index)
    ranking = Ranking(
        results, describe_metric("crps"), datasets, SCORINGBENCH.experiment, SCORINGBENCH
    )
    seconds = published_seconds.loc[datasets].join(results.fit_seconds.unstack()).median()
    rows = []
    for method in ranking.ranks.index:
        ratios = ranking.scores[method] / ranking.scores[_BASELINE]
        rows.append(
            [
                ranking.get_title(method),
                f"{gmean(ratios):.3f}",
                f"{ratios.median():.3f}",
                f"{ranking.ranks[method]:.2f}",
                f"{seconds[method]:,.2f}",
            ]
        )
    caption = (
        f"CRPS over TabICLv2's on {len(datasets)} of ScoringBench's tables, each averaged over its "
        f"folds. Ranks are among these {len(rows)} methods. Seconds are the median over the tables "
        "of the time to fit one fold."
    )
    parts = caption, format_markdown_table(rows, _HEADER), _describe_absent_methods(ranking)
    return "\n\n".join(filter(None, parts))


def render_scoringbench_section(results: Results) -> str:
    """Return the section as Markdown; empty if `results` was not meant to have these tables."""
    is_complete_profile = (
        results.config["profile"] == "wide" and "only_datasets" not in results.config
    )
    if not (is_complete_profile or _list_run_datasets(results)):
        return ""
    return f"## ScoringBench\n\n{format_ratios(results)}\n\n{SCORINGBENCH.note}\n"
