"""Comparing the means of a run with those of the reference."""

import os

import numpy as np
import pandas as pd
from tabulate import tabulate

from nncde.io.writing import escape_markdown
from workflow.engine.checks.tolerances import GROUP_COLUMNS, STANDARD_DEVIATION_COUNT
from workflow.engine.config.selection import FULL_FRACTION
from workflow.engine.reporting.text import format_markdown_table

_MIN_REPORTED_RATIO = 0.001  # of a change to its tolerance
_REPORTED_ROW_COUNT = 15
_HEADER = ["Data", "Method", "Metric", "Reference", "Now", "Change", "Tolerance"]


def _average_seeds(metrics: pd.DataFrame) -> pd.DataFrame:
    values = metrics.groupby([*GROUP_COLUMNS, "split"])["value"]
    return pd.DataFrame({"mean": values.mean(skipna=False), "seeds": values.size()})


def compare_means(
    metrics: pd.DataFrame, reference_metrics: pd.DataFrame, tolerances: pd.DataFrame
) -> pd.DataFrame:
    """Return each mean of the reference with `now`, `tolerance`, and the `ratio` of change to it.

    The two may have different seeds. Splits on which the reference is not finite are left out.
    """
    reference = _average_seeds(reference_metrics)
    current = _average_seeds(metrics).add_suffix("_now")
    splits = reference[np.isfinite(reference["mean"])].join(current)
    splits["inverse_seeds"] = 1 / splits["seeds"] + 1 / splits["seeds_now"]
    groups = splits.groupby(GROUP_COLUMNS)
    table = pd.DataFrame(
        {
            "reference": groups["mean"].mean(),
            "now": groups["mean_now"].mean(skipna=False),
            "variance_factor": groups["inverse_seeds"].mean() / groups.size(),
        }
    )
    table = table.reset_index().merge(tolerances, "left", GROUP_COLUMNS)
    standard_error = table.pop("sd") * np.sqrt(table.pop("variance_factor"))
    table["tolerance"] = STANDARD_DEVIATION_COUNT * standard_error
    table["change"] = table["now"] - table["reference"]
    table["ratio"] = table["change"].abs() / table["tolerance"]
    return table.sort_values("ratio", ascending=False)


def _format_metric(row: dict) -> str:
    if row["train_fraction"] == FULL_FRACTION:
        return row["metric"]
    return f"{row['metric']} at train_fraction {row['train_fraction']:g}"


def list_problems(comparison: pd.DataFrame) -> list[str]:
    if comparison.empty:
        return ["the reference has no score to compare"]
    problems = []
    for row in comparison[~(comparison["ratio"] <= 1)].to_dict("records"):
        if np.isnan(row["now"]):
            cause = "is missing or NaN"
        elif np.isnan(row["tolerance"]):
            cause = "has no measured tolerance"
        else:
            cause = (
                f"moved by {row['change']:+.3g}, from {row['reference']:.5g} to {row['now']:.5g} "
                f"(tolerance {row['tolerance']:.2g})"
            )
        problems.append(f"{row['dataset']} {row['method']} {_format_metric(row)} {cause}")
    return problems


def report_comparison(comparison: pd.DataFrame) -> list[str]:
    """Print the largest changes, add them to GitHub's step summary, and return the problems."""
    problems = list_problems(comparison)
    changed = comparison[comparison["ratio"] > _MIN_REPORTED_RATIO]
    heading = f"{len(changed)} of {len(comparison)} means moved."
    rows = [
        [
            row["dataset"],
            row["method"],
            _format_metric(row),
            *(f"{row[column]:.5g}" for column in ("reference", "now")),
            f"{row['change']:+.2g}",
            f"{row['tolerance']:.2g}",
        ]
        for row in changed.head(_REPORTED_ROW_COUNT).to_dict("records")
    ]
    print(heading)
    parts = [f"## Check against the reference: {'failed' if problems else 'passed'}", heading]
    if rows:
        print(tabulate(rows, _HEADER, disable_numparse=True))
        parts.append(format_markdown_table(rows, _HEADER))
    parts.append("\n".join(f"- {escape_markdown(problem)}" for problem in problems))
    if path := os.getenv("GITHUB_STEP_SUMMARY"):
        with open(path, "a", encoding="utf-8") as file:
            file.write("\n\n".join(parts) + "\n")
    return problems
