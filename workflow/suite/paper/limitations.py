"""What a set of results lacks for the comparison with the paper, from its recorded metrics."""

from workflow.engine.scoring.metrics import BUILTIN_SUFFIX
from workflow.engine.storage.results import Results
from workflow.suite.paper.scope import COX_NETWORKS, EVENT95_METRICS, MEAN_METRICS

LIBRARY_MEAN_MARK = "†"


def uses_library_mean(results: Results, dataset: str, method: str, metric: str) -> bool:
    """Return whether an error of the paper's method is of `mean()` instead of the paper's sum.

    A fit that is scored with the sum also records the built-in value of the metric.
    """
    if method != "nncde_paper" or metric not in MEAN_METRICS:
        return False
    override_count = len(results.get_values(dataset, method, metric + BUILTIN_SUFFIX))
    return override_count < len(results.get_values(dataset, method, metric))


def describe_library_mean(results: Results, datasets: list[str]) -> str:
    """Name the `datasets` that are not scored with the paper's sum; empty if there are none."""
    names = [name for name in datasets if uses_library_mean(results, name, "nncde_paper", "mse")]
    if not names:
        return ""
    return (
        f"On {', '.join(results.get_title(name) for name in names)}, these results score the "
        "paper's method with the library's mean, not with the sum in section 3.2."
    )


def lacks_event95_scores(results: Results) -> bool:
    """Return whether a Cox network has an IBS on some data set, but no `ibs_event95`."""
    return any(
        len(results.get_values(dataset, method, EVENT95_METRICS["ibs"]))
        < len(results.get_values(dataset, method, "ibs"))
        for dataset in results.list_datasets("real", "survival")
        for method in COX_NETWORKS
    )
