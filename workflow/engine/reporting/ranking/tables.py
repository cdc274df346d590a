"""The tables of mean ranks, and of the scores behind them."""

from typing import Any

import numpy as np

from workflow.engine.config.selection import get_fit_settings
from workflow.engine.fitting.candidates import count_candidates
from workflow.engine.reporting.ranking.ranking import Ranking
from workflow.engine.reporting.statistics import compare_to_reference, compute_friedman_p
from workflow.engine.reporting.table import Table, format_p_value

_SIGNIFICANT_DIGITS = 4
_COMPARISON_HEADER = ["Wins", "Ties", "Losses", "p"]


def _describe_tuning(ranking: Ranking, method: str) -> str:
    if method not in ranking.run_scores:
        return ""
    count = count_candidates(get_fit_settings(ranking.results.config, ranking.datasets[0], method))
    return f"{count} candidates" if count > 1 else "no"


def _describe_ranks(ranking: Ranking, reference: str) -> str:
    text = (
        f"Wins, ties and losses are against {ranking.get_title(reference)}; p is from Wilcoxon's "
        "signed-rank test, with Holm's correction. Seconds are processor time to fit one split, "
        "as a geometric mean."
    )
    if np.isfinite(p := compute_friedman_p(ranking.losses)):
        text += f" Friedman's test of all methods gives p {format_p_value(p)}."
    if unranked := ranking.run_scores.columns.difference(ranking.losses.columns).tolist():
        names = ", ".join(map(ranking.get_title, unranked))
        text += f" Not ranked, since a score is missing on some data set: {names}."
    if ranking.publication and not ranking.quoted_scores.empty:
        text += " Alone is a method's mean rank if it alone joins the quoted ones. "
        text += ranking.publication.note
    return text


def build_rank_table(ranking: Ranking) -> Table:
    reference = ranking.results.get_reference_method(ranking.datasets)
    if reference is None or reference not in ranking.losses:
        reference = next(iter(ranking.losses))
    comparisons = compare_to_reference(ranking.losses, reference)
    has_quoted_scores = not ranking.quoted_scores.empty
    run_header = ["Seconds", "Alone"] if has_quoted_scores else ["Seconds"]
    header = ["Method", "Tuned", "Mean rank", *_COMPARISON_HEADER, *run_header]
    caption = f"{ranking.heading}: mean ranks, best first. {_describe_ranks(ranking, reference)}"
    table = Table(caption, header, label_count=2, groups=[[]])
    for method in ranking.ranks.index:
        numbers: dict[str, Any] = {"method": method, "mean_rank": ranking.ranks[method]}
        texts = {"Mean rank": f"{ranking.ranks[method]:.2f}"}
        if method != reference:
            numbers |= comparisons.loc[method].to_dict()
            texts |= {name: f"{numbers[name.lower()]:.0f}" for name in _COMPARISON_HEADER}
            texts["p"] = format_p_value(numbers["p"])
        if method in ranking.run_scores:
            numbers["seconds"] = ranking.seconds[method]
            if has_quoted_scores:
                numbers["alone"] = ranking.compute_rank_among_quoted(method)
            texts |= {name: f"{numbers[name.lower()]:.2f}" for name in run_header}
            for name, text in texts.items():
                statistic = name.lower().removeprefix("mean ")
                table.macros[f"{statistic}/ranks_{ranking.name}/{method}"] = text
        labels = [ranking.get_marked_title(method), _describe_tuning(ranking, method)]
        table.groups[0].append([*labels, *(texts.get(name, "") for name in header[len(labels) :])])
        table.numbers.append(numbers)
    return table


def format_score(value: float) -> str:
    if np.isnan(value):
        return ""
    return np.format_float_positional(value, _SIGNIFICANT_DIGITS, fractional=False, trim="-")


def build_score_table(ranking: Ranking) -> Table:
    methods = list(dict.fromkeys([*ranking.ranks.index, *ranking.run_scores]))
    scores = ranking.scores[methods]
    rows = [
        [ranking.get_title(name), *map(format_score, scores.loc[name])] for name in scores.index
    ]
    return Table(
        f"{ranking.heading}: the mean over the splits, with the methods in order of mean rank.",
        ["Data", *map(ranking.get_marked_title, methods)],
        label_count=1,
        groups=[rows],
        numbers=[{"dataset": name} | scores.loc[name].to_dict() for name in scores.index],
    )
