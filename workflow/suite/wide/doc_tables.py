"""The generated blocks of the README and the docs that describe the wide profile."""

from collections.abc import Callable

import numpy as np
from scipy.stats import gmean

from workflow.engine.config.loading import load_config
from workflow.engine.reporting.ranking.ranking import Ranking
from workflow.engine.reporting.ranking.tables import format_score
from workflow.engine.reporting.text import format_markdown_table
from workflow.engine.storage.results import Results
from workflow.suite.wide import report
from workflow.suite.wide.agreement import describe_agreements
from workflow.suite.wide.rankings import compute_rankings
from workflow.suite.wide.scoringbench_report import format_ratios

_TREE_PEERS = ["qrf", "boosted_location_scale"]
_OUTLIER_COUNT = 3  # the lowest CRPS ratios, without which the summary is repeated


def _get_rankings(results: Results, *names: str) -> list[Ranking]:
    rankings = {ranking.name: ranking for ranking in compute_rankings(results)}
    return [rankings[name] for name in names]


def _format_burk_ranks(results: Results) -> str:
    rankings = report.get_burk_rankings(results)
    first, rows = rankings[0], []
    for method in report.select_methods(rankings):
        ranks = [report.format_rank(ranking, method) for ranking in rankings]
        seconds = f"{first.seconds[method]:.2f}" if method in first.run_scores else ""
        rows.append([first.get_title(method), *ranks, seconds])
    header = [f"By {ranking.metric.title}, of {len(ranking.ranks)}" for ranking in rankings]
    table = format_markdown_table(rows, ["Mean rank", *header, "Seconds"])
    fold_count = sum(
        len(results.get_values(dataset, "nncde", first.metric.name)) for dataset in first.datasets
    )
    caption = (
        f"Mean ranks on the {len(first.datasets)} data sets and {fold_count} folds of Burk et al. "
        "(2024), with their best published learners by each score. Seconds are the geometric "
        "mean over the data sets of the time to fit one fold."
    )
    return f"{caption}\n\n{table}\n\n{report.describe_covariates(results)}"


def _format_rank_among_quoted(results: Results) -> str:
    parts = [
        f"{ranking.compute_rank_among_quoted('nncde'):.2f} of {ranking.quoted_scores.shape[1] + 1} "
        f"by {ranking.metric.title}"
        for ranking in report.get_burk_rankings(results)
    ]
    return f"Beside the published learners alone, the default ranks {', and '.join(parts)}."


def _format_burk_failures(results: Results) -> str:
    return report.format_failures(report.get_burk_rankings(results))


def _format_uci(results: Results) -> str:
    rankings, rows = _get_rankings(results, "uci_nll", "uci_rmse"), []
    for dataset in rankings[0].datasets:
        row = [rankings[0].get_title(dataset)]
        for ranking in rankings:
            best_published = ranking.quoted_scores.loc[dataset].min()
            row += [format_score(ranking.run_scores.loc[dataset, "nncde"]), f"{best_published:.2f}"]
        rows.append(row)
    return format_markdown_table(rows, ["Data", "NLL", "Best published", "RMSE", "Best published"])


def _format_crps(results: Results) -> str:
    methods, rows, ratios = ["nncde", *_TREE_PEERS], [], {}
    for ranking in _get_rankings(results, "uci_crps", "tables_crps"):
        for dataset, scores in ranking.run_scores[methods].iterrows():
            name = ranking.get_title(str(dataset))
            ratios[name] = scores["nncde"] / scores[_TREE_PEERS].min()
            rows.append([name, *map(format_score, scores), f"{ratios[name]:.2f}"])
    header = ["Data", *(results.get_title(method) for method in methods), "Ratio"]
    names = sorted(ratios, key=ratios.__getitem__)
    ascending = [ratios[name] for name in names]
    remaining = ascending[_OUTLIER_COUNT:]
    return (
        f"{format_markdown_table(rows, header)}\n\n"
        f"The ratios have a geometric mean of {gmean(ascending):.2f} and a median of "
        f"{np.median(ascending):.2f}. Without the lowest {_OUTLIER_COUNT} "
        f"({', '.join(names[:_OUTLIER_COUNT])}), these are {gmean(remaining):.2f} and "
        f"{np.median(remaining):.2f}."
    )


def _format_peer_settings(results: Results) -> str:
    """State where the tree peers' recorded settings differ from the wide profile's."""
    configured_methods, lines = load_config({"profile": "wide"})["methods"], []
    for method in _TREE_PEERS:
        recorded, configured = (
            methods[method].get("params", {}) | methods[method].get("grid", {})
            for methods in (results.config["methods"], configured_methods)
        )
        lines += [
            f"- {results.get_title(method)}: `{name}` is {value} in the profile, but was "
            f"{recorded.get(name, 'unset')} for these scores."
            for name, value in configured.items()
            if recorded.get(name) != value
        ]
    return "\n".join(lines) or "Both peers ran with the settings in `config/methods.yaml`."


def _format_competing(results: Results) -> str:
    rankings = _get_rankings(results, "competing_incidence_ibs", "competing_incidence_c_index")
    rows = [
        [
            rankings[0].get_title(method),
            *(report.format_rank(ranking, method) for ranking in rankings),
        ]
        for method in rankings[0].ranks.index
    ]
    return format_markdown_table(rows, ["Mean rank", "By IBS", "By C-index"])


def _format_cost(results: Results) -> str:
    costs = results.read_table("costs")
    text = f"The committed run took {costs['total_seconds'].sum() / 60:.0f} processor minutes."
    if not costs["copied"].any():
        return text
    refitted = [
        f"{results.get_title(str(method))} on {', '.join(f'`{name}`' for name in names.unique())}"
        for method, names in costs[~costs["copied"]].groupby("method")["experiment"]
    ]
    return (
        f"{text} That includes {costs['copied'].sum():,} of {len(costs):,} fits that were copied "
        "from an earlier run, with that run's code and speed. "
        f"The latest run fitted: {'; '.join(refitted) or 'nothing'}."
    )


BLOCKS: dict[str, Callable[[Results], str]] = {
    "burk": _format_burk_ranks,
    "burk_alone": _format_rank_among_quoted,
    "burk_failures": _format_burk_failures,
    "burk_agreement": describe_agreements,
    "uci": _format_uci,
    "crps": _format_crps,
    "peer_settings": _format_peer_settings,
    "scoringbench": format_ratios,
    "competing": _format_competing,
    "wide_cost": _format_cost,
}
