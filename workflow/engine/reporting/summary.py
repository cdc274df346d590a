"""What a run cost, what it copied, and what it lacks."""

from collections import defaultdict
from dataclasses import replace

from nncde.io.writing import escape_markdown
from workflow.engine.config import selection
from workflow.engine.reporting.table import Table
from workflow.engine.reporting.text import format_markdown_table
from workflow.engine.scoring.metrics import list_reported_metrics
from workflow.engine.storage.results import COPIED_MARK, Results

_MIN_PRINTED_HOURS = 0.05  # a shorter time is printed in seconds
_SECONDS_PER_HOUR = 3600


def _list_reference_hardware(results: Results) -> str:
    return "; ".join(dict.fromkeys(copy["hardware"] for copy in results.provenance["copied"]))


def add_copy_note(table: Table, results: Results) -> Table:
    """Explain `COPIED_MARK` below `table`, if it appears there."""
    cells = [*table.header, *(cell for row in table.rows for cell in row)]
    if not (results.provenance.get("copied") and any(COPIED_MARK in cell for cell in cells)):
        return table
    note = (
        f"{COPIED_MARK} Copied from a reference, not refitted. Its seconds were measured in "
        f"another run ({_list_reference_hardware(results)})."
    )
    return replace(table, note=f"{table.note} {note}".strip())


def describe_copies(results: Results) -> list[str]:
    """Return sentences on the fits that `resume` copied, and on the metrics that they lack."""
    if not results.provenance.get("copied"):
        return []
    costs = results.read_table("costs")
    copied_methods = sorted(set(costs.loc[costs["copied"], "method"]))
    sentences = [
        f"{costs['copied'].sum()} of {len(costs)} fits were copied from a reference, and are "
        f"marked {COPIED_MARK}: {', '.join(copied_methods)}. Their seconds were measured in "
        f"another run ({_list_reference_hardware(results)})."
    ]
    methods_by_metric = defaultdict(set)
    for dataset, method in sorted(results.pairs):
        if results.is_copied(method, [dataset]):
            split_count = len(results.costs.query("dataset == @dataset and method == @method"))
            for metric in list_reported_metrics(results.config, dataset):
                if len(results.get_fit_values(dataset, method, metric.name)) < split_count:
                    methods_by_metric[metric.name].add(method)
    for name, methods in methods_by_metric.items():
        sentences.append(
            f"The reference has no {name}, and no predictions to score. To compute it, set "
            f"refit: [{', '.join(sorted(methods))}]."
        )
    return sentences


def _count_expected_fits(results: Results, dataset: str, method: str) -> int:
    config = results.config
    if selection.is_simulated(config, dataset):
        split_count = selection.count_replications(config, dataset, method)
    elif dataset in results.provenance.get("data", {}):
        split_count = results.provenance["data"][dataset]["splits"]
    else:
        split_count = selection.count_splits(config["datasets"][dataset])
    return (
        split_count
        * len(selection.list_seeds(config))
        * len(selection.list_train_fractions(config))
    )


def _list_incomplete_fits(results: Results) -> list[tuple[str, ...]]:
    fit_counts = results.read_table("costs").groupby(["dataset", "method"]).size()
    failures = {(failure["dataset"], failure["method"]): failure for failure in results.failures}
    datasets_by_problem = defaultdict(list)
    for dataset, method in selection.list_configured_pairs(results.config):
        count = fit_counts.get((dataset, method), 0)
        expected_count = _count_expected_fits(results, dataset, method)
        if count < expected_count:
            failure = failures.get((dataset, method))
            reason = f"{failure['outcome']}: {failure['reason']}" if failure else "no data"
            datasets_by_problem[method, f"{count} of {expected_count}", reason].append(dataset)
    return [(*problem, ", ".join(datasets)) for problem, datasets in datasets_by_problem.items()]


def _format_hours(hours: float, unit_prefix: str = "") -> str:
    if hours < _MIN_PRINTED_HOURS:
        return f"{hours * _SECONDS_PER_HOUR:.0f} {unit_prefix}seconds"
    return f"{hours:.2f} {unit_prefix}hours"


def render_run_summary(results: Results) -> str:
    """Return the summary as Markdown."""
    provenance = results.provenance
    text = (
        f"The jobs took {_format_hours(provenance['core_hours'], 'core-')} on "
        f"{provenance['hardware']}.\nThe wall time was {_format_hours(provenance['wall_hours'])}, "
        "which includes any waiting for a busy machine.\n"
    )
    for sentence in describe_copies(results):
        text += f"\n{escape_markdown(sentence)}\n"
    if rows := _list_incomplete_fits(results):
        table = format_markdown_table(rows, ["Method", "Splits run", "Why", "Data"])
        text += f"\n**This run is incomplete.** These fits are not all done:\n\n{table}\n"
    return text
