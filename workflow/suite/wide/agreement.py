"""Our folds, covariates and scores must reproduce Burk et al.'s results for simple models."""

from dataclasses import dataclass, replace

import pandas as pd

from workflow.engine.scoring.metrics import describe_metric
from workflow.engine.storage.results import Results
from workflow.suite.wide.published import BURK, has_burk_preprocessing


@dataclass(frozen=True)
class Agreement:
    method: str
    learner: str  # their name for `method`
    metric: str
    tolerance: float
    max_mismatch_count: int = 0
    dataset: str | None = None  # by default, all

    def compute_differences(self, results: Results) -> pd.Series:
        """Return the absolute difference from the published mean score, by data set."""
        published = BURK.load_scores(self.metric)[self.learner]
        if self.dataset:
            published = published[[self.dataset]]
        means = [
            results.get_values(name, self.method, self.metric).mean() for name in published.index
        ]
        return (published - means).abs()


def _select_agreements(results: Results) -> list[Agreement]:
    """Their Cox model has no ridge penalty and handles ties by Efron's method, so a few differ."""
    kaplan_meier = Agreement("kaplan_meier", "KM", "isbs", 0.0001)
    cox = Agreement("cox_linear", "CPH", "isbs", 0.002, max_mismatch_count=2)
    if not has_burk_preprocessing(results.config):
        # Cox then has other covariates than theirs, on hdfail above all.
        return [kaplan_meier, replace(cox, max_mismatch_count=4)]
    hdfail = Agreement("cox_linear", "CPH", "harrell_c", 0.01, dataset="burk_hdfail")
    return [kaplan_meier, cox, hdfail]


def describe_agreements(results: Results) -> str:
    """Return one Markdown list item for each agreement that is checked."""
    lines = []
    for agreement in _select_agreements(results):
        differences = agreement.compute_differences(results)
        method, metric = (
            results.get_title(agreement.method),
            describe_metric(agreement.metric).title,
        )
        if agreement.dataset:
            dataset = results.get_title(agreement.dataset)
            extent = f"differs from theirs by {differences.item():.4f} on `{dataset}`"
        else:
            match_count = (differences <= agreement.tolerance).sum()
            extent = (
                f"is within {agreement.tolerance} of theirs on {match_count} of "
                f"{len(differences)} data sets"
            )
        lines.append(f"- The {metric} of {method} {extent}.")
    return "\n".join(lines)


def find_disagreements(results: Results) -> list[str]:
    problems = []
    for agreement in _select_agreements(results):
        is_match = agreement.compute_differences(results) <= agreement.tolerance
        mismatches = is_match.index[~is_match]
        if len(mismatches) > agreement.max_mismatch_count:
            problems.append(
                f"{agreement.method} misses the published "
                f"{describe_metric(agreement.metric).title} on {', '.join(mismatches)}"
            )
    return problems
