"""A verdict on each printed value of Tables 3 to 5, and on each curve of Figures 2 to 5."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from workflow.engine.scoring.metrics import describe_metric
from workflow.engine.storage.results import Results
from workflow.suite.paper.figures import compute_panel_truth
from workflow.suite.paper.limitations import LIBRARY_MEAN_MARK, uses_library_mean
from workflow.suite.paper.printed import CellKey, PrintedValue, load_printed_values
from workflow.suite.paper.scope import COX_NETWORKS, EVENT95_METRICS
from workflow.suite.paper.verdicts import Verdict
from workflow.suite.simulations.catalogue import FIGURE_SCENARIOS, create_simulation

STANDARD_ERROR_COUNT = 2
MAX_BIAS = 0.05
# Quoted scores come from other folds and other networks, whose variance is not published.
QUOTED_TOLERANCES = {"ibs": 0.005, "ibll": 0.01}
_MARGINAL_DRAW_COUNT = 50
_MARGINAL_METHODS = ["kaplan_meier", "marginal"]
# Each figure's baseline, and whether the paper says that it follows the true curves.
_FIGURE_BASELINES = {
    2: ("cox_linear", True),
    3: ("cox_linear", False),
    4: ("l2", True),
    5: ("l2", False),
}


class Cell(NamedTuple):
    """One row of the report, formatted."""

    subject: str
    printed: str
    rerun: str = ""
    verdict: Verdict = Verdict.NOT_RUN
    tolerance: str = ""
    marginal_score: str = ""


def is_quoted_integral(key: CellKey) -> bool:
    """Return whether the cell is an IBS or IBLL that the paper quotes from Kvamme et al."""
    _, method, metric = key
    return method in COX_NETWORKS and metric in EVENT95_METRICS


def compute_tolerance(results: Results, key: CellKey) -> float:
    """Return the maximum distance between the rerun mean and a printed value that it reproduces."""
    dataset, _, metric = key
    if is_quoted_integral(key):
        return QUOTED_TOLERANCES[metric]
    rerun_error = results.get_values(*key).sem()
    # The authors scored one test set. The oracle's standard deviation over test sets is its error.
    printed_error = results.get_values(dataset, "oracle", metric).std()
    standard_error = np.hypot(*np.nan_to_num([rerun_error, printed_error]))
    return STANDARD_ERROR_COUNT * standard_error + load_printed_values()[key].rounding_error


def judge_value(
    metric: str,
    printed: PrintedValue,
    mean: float,
    tolerance: float,
    marginal_score: float = np.nan,
) -> Verdict:
    """Compare `mean` with `printed`. `marginal_score` is that of a predictor without covariates."""
    if abs(mean - printed.value) <= tolerance:
        if abs(marginal_score - printed.value) <= tolerance:
            return Verdict.UNINFORMATIVE
        return Verdict.REPRODUCED
    to_loss = describe_metric(metric).convert_to_loss
    return Verdict.BETTER if to_loss(mean) < to_loss(printed.value) else Verdict.NOT_REPRODUCED


@cache
def _simulate_marginal_scores(scenario: str) -> dict[str, float]:
    """Score the marginal distribution of the response. Its coverage is nominal by definition."""
    rng = np.random.default_rng(0)
    y = np.concatenate(
        [create_simulation(scenario).draw(rng)[1] for _ in range(_MARGINAL_DRAW_COUNT)]
    )
    squared_errors = (y - y.mean()) ** 2
    return {
        "mse": squared_errors.mean(),
        "median_se": np.median(squared_errors),
        "coverage_90": 0.9,
        "coverage_95": 0.95,
    }


def _get_marginal_score(results: Results, dataset: str, metric: str) -> float:
    """Return the score of a predictor without covariates, or NaN if none ran."""
    if dataset not in results.config["datasets"]:
        return _simulate_marginal_scores(dataset)[metric]
    for method in _MARGINAL_METHODS:
        if len(values := results.get_values(dataset, method, metric)):
            return values.mean()
    return np.nan


def _judge_cell(results: Results, key: CellKey) -> Cell:
    dataset, method, metric = key
    printed = load_printed_values()[key]
    if is_quoted_integral(key):
        metric = EVENT95_METRICS[metric]
    names = results.get_title(dataset), results.get_title(method), describe_metric(metric).title
    values = results.get_values(dataset, method, metric)
    if values.empty:
        return Cell(", ".join(names), printed.digits)
    rerun = f"{values.mean():.3f} ± {values.sem():.3f} ({len(values)})"
    oracle = results.get_values(dataset, "oracle", metric)
    if len(oracle) and not metric.startswith("coverage"):
        excess = (values - oracle).dropna()
        rerun += f"; over the oracle {excess.mean():+.3f} ± {excess.sem():.3f}"
    if uses_library_mean(results, *key):
        rerun += f" {LIBRARY_MEAN_MARK}"
    tolerance = compute_tolerance(results, key)
    marginal_score = _get_marginal_score(results, dataset, metric)
    return Cell(
        ", ".join(names),
        printed.digits,
        rerun,
        judge_value(metric, printed, values.mean(), tolerance, marginal_score),
        f"±{tolerance:.3f}",
        "" if np.isnan(marginal_score) else f"{marginal_score:.3f}",
    )


def judge_cells(results: Results, datasets: list[str]) -> dict[CellKey, Cell]:
    """Judge the printed values of `datasets` whose methods the run is configured for."""
    methods = results.list_methods(datasets)
    return {
        key: _judge_cell(results, key)
        for key in load_printed_values()
        if key[0] in datasets and key[1] in methods
    }


def judge_figures(results: Results) -> Iterator[Cell]:
    for number, scenario in FIGURE_SCENARIOS.items():
        truth = compute_panel_truth(scenario).values
        # Weighting by the true mass keeps the flat ends of a curve from diluting its bias.
        mass = np.abs(np.gradient(truth, axis=1))
        for method, follows_truth in ("nncde_paper", True), _FIGURE_BASELINES[number]:
            if method not in results.list_methods([scenario]):
                continue
            subject = f"Figure {number}, {results.get_title(method)}"
            cell = Cell(subject, "follows the truth" if follows_truth else "is biased")
            if (curves := results.get_curves(scenario, method, "panel")) is not None:
                errors = np.abs(curves.mean(0) - truth)
                bias = float(np.average(errors, axis=1, weights=mass).mean())
                agrees = (bias <= MAX_BIAS) == follows_truth
                cell = cell._replace(
                    rerun=f"bias {bias:.3f} ({len(curves)})",
                    verdict=Verdict.REPRODUCED if agrees else Verdict.NOT_REPRODUCED,
                )
            yield cell
