"""A paired test of one comparative claim: that a method is better than, or similar to, another."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np
import pandas as pd

from workflow.engine.reporting.statistics import compute_paired_difference
from workflow.engine.scoring.metrics import describe_metric
from workflow.engine.storage.results import Results
from workflow.suite.paper.verdicts import Verdict

SIMILARITY_MARGIN = 0.05  # as a fraction of the baseline's mean score


class Relation(StrEnum):
    BETTER = "better"
    SIMILAR = "similar"
    WORSE = "worse"


@dataclass(frozen=True)
class Comparison:
    """The claim that `method` has `relation` to `baseline`."""

    dataset: str
    metric: str
    baseline: str
    relation: Relation = Relation.BETTER
    method: str = "nncde_paper"
    baseline_dataset: str | None = None  # by default `dataset`
    baseline_metric: str | None = None  # by default `metric`


class PairedResult(NamedTuple):
    verdict: Verdict
    loss_difference: float = np.nan  # negative if the method is better than the baseline
    half_width: float = np.nan  # of the 95% confidence interval
    win_count: int = 0
    split_count: int = 0

    def format_interval(self) -> str:
        if not self.split_count:
            return ""
        return f"{self.loss_difference:+.4f} ± {self.half_width:.4f}".removesuffix(" ± nan")


def _judge_interval(relation: Relation, lower: float, upper: float, margin: float) -> Verdict:
    """Judge a confidence interval of the loss difference. NaN limits are inconclusive."""
    match relation:
        case Relation.BETTER:
            is_supported, is_contradicted = upper < 0, lower > 0
        case Relation.WORSE:
            is_supported, is_contradicted = lower > 0, upper < 0
        case Relation.SIMILAR:
            is_supported = -margin < lower and upper < margin
            is_contradicted = lower > margin or upper < -margin
    if is_supported:
        return Verdict.REPRODUCED
    return Verdict.REVERSED if is_contradicted else Verdict.INCONCLUSIVE


def evaluate_comparison(results: Results, comparison: Comparison) -> PairedResult:
    """Test `comparison` on the splits that both methods have a score for."""
    dataset, metric = comparison.dataset, comparison.metric
    baseline_scores = results.get_values(
        comparison.baseline_dataset or dataset,
        comparison.baseline,
        comparison.baseline_metric or metric,
    )
    method_scores = results.get_values(dataset, comparison.method, metric)
    scores = pd.DataFrame({"method": method_scores, "baseline": baseline_scores}).dropna()
    if scores.empty:
        return PairedResult(Verdict.NOT_RUN)
    losses = scores.map(describe_metric(metric).convert_to_loss)
    difference, half_width, _ = compute_paired_difference(
        losses["baseline"], losses["method"], results.get_test_train_ratio(dataset)
    )
    margin = SIMILARITY_MARGIN * abs(scores["baseline"].mean())
    verdict = _judge_interval(
        comparison.relation, difference - half_width, difference + half_width, margin
    )
    win_count = int((losses["method"] < losses["baseline"]).sum())
    return PairedResult(verdict, difference, half_width, win_count, len(losses))


def judge_comparisons(results: Results, comparisons: Iterable[Comparison]) -> Verdict:
    """Judge the claim that all `comparisons` hold: one reversal refutes it."""
    verdicts = {evaluate_comparison(results, comparison).verdict for comparison in comparisons}
    if Verdict.REVERSED in verdicts:
        return Verdict.REVERSED
    return verdicts.pop() if len(verdicts) == 1 else Verdict.INCONCLUSIVE
