"""The metrics and curves of one fit's predictions."""

import pkgutil

import numpy as np

from nncde.data.arrays import parse_outcome
from nncde.distribution import Distribution
from nncde.metrics import compute_calibration_histogram, evaluate
from workflow.engine.config.settings import ScoreSettings
from workflow.engine.data.problem import Problem, SimulatedProblem
from workflow.engine.scoring.metrics import BUILTIN_SUFFIX, DEFAULT_TRUTH_METRIC, TRUTH_METRICS

_EXAMPLE_ROW_COUNT = 4  # test rows of the first split whose CDFs are recorded
_EXAMPLE_POINT_COUNT = 201


def compute_scores(
    distribution: Distribution, problem: Problem, split: int, settings: ScoreSettings
) -> dict[str, float]:
    """Compute the metrics in `settings` on the test sample of `split`."""
    test = problem.get_test_sample(split)
    training_outcome = None
    if not isinstance(problem, SimulatedProblem):
        training_outcome = problem.get_training_sample(split).y
    scores, metrics = {}, list(settings.metrics)
    if not metrics:
        if test.y is not None:
            scores = evaluate(distribution, test.y, training_outcome=training_outcome)
        if isinstance(problem, SimulatedProblem):
            metrics.append(DEFAULT_TRUTH_METRIC)
    for metric in [*metrics, *settings.extra_metrics]:
        if not isinstance(metric, str):
            scores[metric["name"]] = pkgutil.resolve_name(metric["function"])(distribution, test.y)
        elif metric in TRUTH_METRICS:
            assert isinstance(problem, SimulatedProblem)
            scores[metric] = problem.compute_truth_metric(metric, distribution, test)
        else:
            scores |= evaluate(
                distribution, test.y, names=[metric], training_outcome=training_outcome
            )
    for name, function in settings.metric_overrides.items():
        if name in scores:
            scores[name + BUILTIN_SUFFIX] = scores[name]
            scores[name] = pkgutil.resolve_name(function)(distribution, test.y)
    return {name: float(value) for name, value in scores.items()}


def compute_curves(
    distribution: Distribution, problem: Problem, split: int
) -> dict[str, np.ndarray]:
    """Compute the calibration histogram and, for a response's first split, example CDFs."""
    y = problem.get_test_sample(split).y
    curves = {"calibration": compute_calibration_histogram(distribution, y)[None]}
    if split == 0 and parse_outcome(y).task == "regression":
        training_y = problem.get_training_sample(split).y
        examples = distribution[:_EXAMPLE_ROW_COUNT]
        points = np.linspace(training_y.min(), training_y.max(), _EXAMPLE_POINT_COUNT)
        marks = np.c_[examples.mean(), examples.median(), y[: len(examples)]]
        curves |= {"points": points[None], "cdf": examples.cdf(points), "marks": marks}
    return curves
