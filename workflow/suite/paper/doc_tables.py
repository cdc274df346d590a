"""The generated blocks of the README and the docs that describe the paper's experiments."""

from collections.abc import Callable
from itertools import product

import pandas as pd
from tabulate import tabulate

from nncde.io.writing import escape_markdown
from workflow.engine.reporting.statistics import compute_paired_difference
from workflow.engine.scoring.metrics import BUILTIN_SUFFIX, describe_metric
from workflow.engine.storage.results import Results
from workflow.suite.paper import cells, scope, summary
from workflow.suite.paper.comparisons import Comparison, evaluate_comparison, judge_comparisons
from workflow.suite.paper.conclusions import select_conclusions
from workflow.suite.paper.limitations import lacks_event95_scores, uses_library_mean
from workflow.suite.paper.printed import count_stars, load_printed_values

_NNCDE_METHODS = ["nncde", "nncde_paper"]


def _format_table(rows: list[list[str]], header: list[str]) -> str:
    return tabulate(rows, header, "github", disable_numparse=True)


def _format_claims(results: Results) -> str:
    rows = []
    for conclusion in select_conclusions(results):
        statement = summary.format_statement(results, conclusion)
        verdict = judge_comparisons(results, conclusion.comparisons)
        counts = summary.count_comparison_verdicts(results, conclusion.comparisons)
        rows.append([statement[0].upper() + statement[1:], verdict.capitalize(), counts])
    table = _format_table(rows, ["The paper's claim for its method", "Verdict", "Comparisons"])
    findings = "\n".join(f"- {line}" for line in summary.summarize_printed_values(results))
    return f"{table}\n\n{findings}"


def _format_table4(results: Results) -> str:
    methods, rows = [*scope.COX_NETWORKS, "nncde_paper", "nncde"], []
    for dataset, metric in product(
        results.list_datasets("real", "survival"), scope.SURVIVAL_METRICS
    ):
        label = results.get_title(dataset) if metric == scope.SURVIVAL_METRICS[0] else ""
        row = [label, describe_metric(metric).title]
        for method in methods:
            key = dataset, method, metric
            text = f"{results.get_values(*key).mean():.3f}"
            if method in _NNCDE_METHODS:
                text += "*" * (count_stars(results, *key) or 0)
            if printed := load_printed_values().get(key):
                text += f" ({printed.text})"
            row.append(escape_markdown(text))
        rows.append(row)
    return _format_table(rows, ["", "", *(results.get_title(method) for method in methods)])


def _format_horizons(results: Results) -> str:
    """Tabulate the printed IBS and IBLL beside the rerun under both horizons."""
    if lacks_event95_scores(results):
        return f"The {results.config['profile']} reference has no scores at the shorter horizon."
    rows = []
    datasets = results.list_datasets("real", "survival")
    for dataset, method in product(datasets, [*scope.COX_NETWORKS, "nncde_paper"]):
        printed = [load_printed_values()[dataset, method, name] for name in scope.EVENT95_METRICS]
        row = [results.get_title(dataset), results.get_title(method)]
        row.append(" / ".join(value.digits for value in printed))
        for metrics in scope.EVENT95_METRICS.keys(), scope.EVENT95_METRICS.values():
            means = [results.get_values(dataset, method, metric).mean() for metric in metrics]
            row.append(" / ".join(f"{mean:.3f}" for mean in means))
        rows.append(row)
    header = ["IBS / IBLL", "Method", "Printed", "To the last time", "To 95% of events"]
    tolerances = " and ".join(map(str, cells.QUOTED_TOLERANCES.values()))
    description = f"{summary.describe_horizons(results)} The tolerances are {tolerances}."
    return f"{_format_table(rows, header)}\n\n{description}"


def _format_means(results: Results) -> str:
    """Tabulate the paired MSE difference from L2 under the paper's sum and the library's mean."""
    rows = []
    for dataset in [*results.list_datasets("table3"), *results.list_datasets("real", "regression")]:
        if uses_library_mean(results, dataset, "nncde_paper", "mse"):
            continue
        result = evaluate_comparison(results, Comparison(dataset, "mse", "l2"))
        difference, half_width, _ = compute_paired_difference(
            results.get_values(dataset, "l2", "mse"),
            results.get_values(dataset, "nncde_paper", "mse" + BUILTIN_SUFFIX),
            results.get_test_train_ratio(dataset),
        )
        library_result = result._replace(loss_difference=difference, half_width=half_width)
        intervals = result.format_interval(), library_result.format_interval()
        rows.append([results.get_title(dataset), str(result.split_count), *intervals])
    if not rows:
        return f"The {results.config['profile']} reference has no scores of the paper's sum."
    return _format_table(rows, ["MSE minus L2's", "Splits", "The paper's sum", "`mean()`"])


def _format_best_peers(results: Results, dataset_metrics: list[tuple[str, str]]) -> str:
    """Compare with the best peer, on the splits that all methods have a score for."""
    rows = []
    for dataset, metric in dataset_metrics:
        scores = pd.DataFrame(
            {
                method: values
                for method in results.list_methods([dataset])
                if method not in scope.VARIANTS
                and len(values := results.get_values(dataset, method, metric))
            }
        ).dropna()
        means = scores.mean()
        peer = str(
            means.drop(_NNCDE_METHODS, errors="ignore")
            .map(describe_metric(metric).convert_to_loss)
            .idxmin()
        )
        texts = [f"{means[name]:.4f}" if name in means else "" for name in (*_NNCDE_METHODS, peer)]
        labels = results.get_title(dataset), describe_metric(metric).title
        rows.append([*labels, str(len(scores)), *texts, results.get_title(peer)])
    method_titles = [results.get_title(method) for method in _NNCDE_METHODS]
    return _format_table(rows, ["Data", "Measure", "Splits", *method_titles, "Best peer", ""])


def _format_real(results: Results) -> str:
    metrics_by_task = {"survival": ["c_index", "ibs"], "regression": ["mse", "crps"]}
    dataset_metrics = [
        pair
        for task, metrics in metrics_by_task.items()
        for pair in product(results.list_datasets("real", task), metrics)
    ]
    return _format_best_peers(results, dataset_metrics)


def _format_simulated(results: Results) -> str:
    excluded = {*results.config["datasets"], *results.list_datasets("outcomes")}
    scenarios = [name for name in results.list_datasets() if name not in excluded]
    return _format_best_peers(results, [(scenario, "cdf_error") for scenario in scenarios])


def _format_outcomes(results: Results) -> str:
    seconds = results.fit_seconds
    rows = []
    for scenario in results.list_datasets("outcomes"):
        errors = {
            method: results.get_values(scenario, method, "cdf_error")
            for method in results.list_methods([scenario])
        }
        for index, method in enumerate(sorted(errors, key=lambda name: errors[name].mean())):
            values = errors[method]
            texts = str(len(values)), f"{values.mean():.4f}", f"{seconds[scenario, method]:.1f}"
            rows.append(["" if index else scenario, results.get_title(method), *texts])
    return _format_table(rows, ["Data", "Method", "Replications", "Curve error", "Seconds"])


def _format_cost(results: Results) -> str:
    minutes = (
        results.read_table("costs").groupby(["method", "experiment"])["total_seconds"].sum() / 60
    )
    table = minutes.unstack()[["real", *results.config["simulations"]]].rename(
        lambda method: results.get_title(method)
    )
    paper_minutes = table.loc[[results.get_title(method) for method in scope.METHODS]]
    total_minutes = table.sum()
    table.loc["The paper's own"] = paper_minutes[scope.EXPERIMENTS].sum()
    table.loc["All"] = total_minutes
    texts = table.assign(all=table.sum(axis=1)).map("{:.1f}".format).replace("nan", "")
    return tabulate(texts.rename_axis(""), "keys", "github", disable_numparse=True)


BLOCKS: dict[str, Callable[[Results], str]] = {
    "claims": _format_claims,
    "horizons": _format_horizons,
    "table4": _format_table4,
    "means": _format_means,
    "real": _format_real,
    "simulated": _format_simulated,
    "outcomes": _format_outcomes,
    "cost": _format_cost,
}
