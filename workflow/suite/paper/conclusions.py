"""The comparative claims in the paper's text, and those that Table 4's stars make."""

from dataclasses import dataclass, replace
from itertools import product

from workflow.engine.scoring.metrics import describe_metric
from workflow.engine.storage.results import Results
from workflow.suite.paper.comparisons import Comparison, Relation
from workflow.suite.paper.printed import load_printed_values
from workflow.suite.paper.scope import (
    COX_NETWORKS,
    EVENT95_METRICS,
    MEAN_METRICS,
    SURVIVAL_METRICS,
)

_NOISE_SCALES = ["0.5", "1"]


@dataclass(frozen=True)
class Variant:
    """A conclusion's comparisons, under a protocol that the authors used instead of the text's."""

    description: str
    comparisons: list[Comparison]


@dataclass(frozen=True)
class Conclusion:
    section: str
    statement: str
    comparisons: list[Comparison]
    variant: Variant | None = None


def _compare_with_l2(setup: int, metric: str, relation: Relation) -> list[Comparison]:
    return [
        Comparison(f"setup{setup}_n{n}_c{c}", metric, "l2", relation)
        for n, c in product([1000, 5000], _NOISE_SCALES)
    ]


def _compare_sample_sizes() -> list[Comparison]:
    return [
        Comparison(
            f"setup{setup}_n5000_c{c}",
            metric,
            "nncde_paper",
            baseline_dataset=f"setup{setup}_n1000_c{c}",
        )
        for setup, c, metric in product([1, 2], _NOISE_SCALES, ["coverage_90", "coverage_95"])
    ]


def _compare_with_cox_networks(
    dataset: str, metrics: list[str], relation: Relation = Relation.BETTER
) -> list[Comparison]:
    return [
        Comparison(dataset, metric, baseline, relation)
        for metric, baseline in product(metrics, COX_NETWORKS)
    ]


def _build_setup2_conclusion(statement: str, metric: str) -> Conclusion:
    single = Comparison("setup2_n1000_c1", metric, "l2_single", method="nncde_paper_single")
    variant = Variant("one network for each method, at n = 1000 and c = 1", [single])
    return Conclusion("3.2", statement, _compare_with_l2(2, metric, Relation.BETTER), variant)


def _build_integrated_score_conclusion(statement: str, dataset: str) -> Conclusion:
    comparisons = _compare_with_cox_networks(dataset, list(EVENT95_METRICS))
    mixed_horizons = [
        replace(comparison, baseline_metric=EVENT95_METRICS[comparison.metric])
        for comparison in comparisons
    ]
    variant = Variant("the shorter horizon for the Cox networks only", mixed_horizons)
    return Conclusion("4.1", statement, comparisons, variant)


CONCLUSIONS = [
    Conclusion(
        "3.1",
        "better curves than a misspecified Cox model",
        [Comparison("paths2_n3000", "cdf_error", "cox_linear")],
    ),
    Conclusion(
        "3.2",
        "better curves than L2 in Setup 2",
        [Comparison("setup2_n5000_c0.5", "cdf_error", "l2")],
    ),
    Conclusion(
        "3.2", "an MSE similar to L2's in Setup 1", _compare_with_l2(1, "mse", Relation.SIMILAR)
    ),
    Conclusion(
        "3.2",
        "a lower median squared error than L2 in Setup 1",
        _compare_with_l2(1, "median_se", Relation.BETTER),
    ),
    _build_setup2_conclusion("a lower MSE than L2 in Setup 2", "mse"),
    _build_setup2_conclusion("a lower median squared error than L2 in Setup 2", "median_se"),
    Conclusion("3.2", "better coverage at the larger sample size", _compare_sample_sizes()),
    _build_integrated_score_conclusion("the best IBS and IBLL on SUPPORT", "support"),
    _build_integrated_score_conclusion("the best IBS and IBLL on METABRIC", "metabric"),
    Conclusion(
        "4.1", "the best C-index on Rot.&GBSG", _compare_with_cox_networks("gbsg", ["c_index"])
    ),
    Conclusion(
        "4.1",
        "comparable scores elsewhere in Table 4",
        [
            *_compare_with_cox_networks("support", ["c_index"], Relation.SIMILAR),
            *_compare_with_cox_networks("metabric", ["c_index"], Relation.SIMILAR),
            *_compare_with_cox_networks("gbsg", ["ibs", "ibll"], Relation.SIMILAR),
            *_compare_with_cox_networks("flchain", SURVIVAL_METRICS, Relation.SIMILAR),
        ],
    ),
    Conclusion(
        "4.2",
        "better than L2 on QSAR by all three criteria",
        [Comparison("qsar", metric, "l2") for metric in MEAN_METRICS],
        Variant(
            "one setting and a lower bound of 0, against the best of five L2 fits",
            [
                Comparison("qsar", metric, "l2_restarts", method="nncde_paper_untuned")
                for metric in MEAN_METRICS
            ],
        ),
    ),
]


def select_conclusions(results: Results) -> list[Conclusion]:
    """Return the conclusions with at least one comparison that the run is configured for."""
    return [
        conclusion
        for conclusion in CONCLUSIONS
        if any(
            {comparison.method, comparison.baseline}
            <= set(results.list_methods([comparison.dataset]))
            for comparison in conclusion.comparisons
        )
    ]


def build_star_comparisons(dataset: str, metric: str) -> list[Comparison]:
    """Claim the printed order of the paper's method and each Cox network."""
    printed, to_loss = load_printed_values(), describe_metric(metric).convert_to_loss
    method_value = printed[dataset, "nncde_paper", metric]
    # The stars also resolve values that are equal as printed: the worst baseline is beaten first.
    worst_first = sorted(
        COX_NETWORKS, key=lambda name: to_loss(printed[dataset, name, metric].value), reverse=True
    )
    beaten = worst_first[: method_value.star_count]
    return [
        Comparison(dataset, metric, name, Relation.BETTER if name in beaten else Relation.WORSE)
        for name in COX_NETWORKS
    ]
