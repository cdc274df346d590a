"""The coverage of confidence limits: ``python -m benchmarks.interval_coverage [PART ...]``.

The parts are ``scores``, ``hazard_ratios`` and ``effects``.
"""

import argparse
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from nncde import Distribution, NNCDESurvival, survival_outcome
from nncde.data.arrays import parse_outcome
from nncde.data.training import TrainingData
from nncde.learners.hazard_ratios import estimate_hazard_ratios
from nncde.metrics.evaluation_data import EvaluationData
from nncde.metrics.registry import get_metric
from nncde.reports.censoring import assign_censoring, fit_censoring_model
from nncde.reports.explanation import Explanation
from nncde.reports.held_out import COMPARATORS, MODEL_NAME, Fold
from nncde.reports.prediction_target import build_risk_target
from nncde.reports.sample import Sample
from nncde.reports.scores import compare_models

_ROW_COUNT = 600
_POPULATION_SIZE = 100_000
_TIME = 0.5  # of the scores and the effects
_MAX_TIME = 1.0  # the integrals end here, before the 90th percentile of any sample
_KNOTS = np.linspace(0, _MAX_TIME, 101)
_GROUP_COUNT = 5

# A design's name, the quantity, whether its interval contains the truth, and the interval's width.
type Result = tuple[str, str, float, float]


def _build_folds(x: np.ndarray, y: np.ndarray, fold_count: int) -> list[Fold]:
    """Predict the true curves, so that no model is fitted."""
    distribution = Distribution.from_proportional_hazards(
        _KNOTS, _KNOTS, np.exp(x[:, 0]), _MAX_TIME
    )
    return [
        Fold(
            EvaluationData(parse_outcome(y[indices]), np.ones(len(indices)), max_time=_MAX_TIME),
            indices,
            dict.fromkeys([MODEL_NAME, *COMPARATORS], distribution[indices]),
            pd.DataFrame(x[indices]),
        )
        for indices in np.array_split(np.arange(len(y)), fold_count)
    ]


def measure_scores(simulation_count: int) -> Iterator[Result]:
    """The truth is the score of a large uncensored sample."""
    metrics = [get_metric(name) for name in ("uno_c", "ibs", "auc", "brier")]
    rng = np.random.default_rng(0)
    x = rng.uniform(-1.5, 1.5, (_POPULATION_SIZE, 1))
    y = survival_outcome(rng.exponential(np.exp(-x[:, 0])), np.ones(len(x), bool))
    comparisons = compare_models(_build_folds(x, y, 1), metrics, [_TIME], len(y))
    truths = [comparison.estimates[MODEL_NAME].value for comparison in comparisons]
    for design, slope in ("independent censoring", 0), ("dependent censoring", 1):
        for seed in range(simulation_count):
            x = rng.uniform(-1.5, 1.5, (_ROW_COUNT, 3))
            event_time = rng.exponential(np.exp(-x[:, 0]))
            censoring_time = rng.exponential(2 * np.exp(-slope * x[:, 0]))
            y = survival_outcome(
                np.minimum(event_time, censoring_time), event_time <= censoring_time
            )
            folds = _build_folds(x, y, 5)
            censoring = fit_censoring_model(folds, [], seed)
            yield design, "(uses covariates)", censoring is not None, np.nan
            if censoring is not None:
                folds = assign_censoring(folds, censoring)
            comparisons = compare_models(folds, metrics, [_TIME], len(y))
            for comparison, truth in zip(comparisons, truths, strict=True):
                lower, upper = comparison.estimates[MODEL_NAME].limits
                yield design, comparison.name, lower <= truth <= upper, upper - lower


def measure_hazard_ratios(simulation_count: int) -> Iterator[Result]:
    """Every true ratio is 1, so a frailty does not change it."""
    rng, groups = np.random.default_rng(0), np.arange(_ROW_COUNT) % _GROUP_COUNT
    for design, frailty_sd in ("5 groups", 0.5), ("5 equal groups", 0), ("sampling weights", 0):
        for _ in range(simulation_count):
            X = pd.DataFrame({"within groups": rng.normal(size=_ROW_COUNT)})
            X["partly between groups"] = rng.normal(rng.normal(size=_GROUP_COUNT)[groups])
            time = rng.exponential(np.exp(rng.normal(0, frailty_sd, _GROUP_COUNT)[groups]))
            outcome = parse_outcome(survival_outcome(time.clip(max=2), time < 2))
            if design == "sampling weights":
                data = TrainingData.prepare(X, outcome, np.ceil(rng.lognormal(7, 1, _ROW_COUNT)))
            else:
                data = TrainingData.prepare(X, outcome, groups=groups)
            for name, _, lower, upper, _ in estimate_hazard_ratios(data).to_numpy():
                yield design, name, lower <= 1 <= upper, np.log(upper / lower)


def _compute_rate(X: pd.DataFrame) -> np.ndarray:
    return np.exp(1.5 * X["U shape"] ** 2 - 0.6 * X["treatment"] + 0.6 * X["line"]).to_numpy()


def measure_effects(simulation_count: int) -> Iterator[Result]:
    """This part fits the default model, and is the slowest."""
    for seed in range(simulation_count):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.uniform(-1, 1, (_ROW_COUNT, 3)), columns=["line", "U shape", "noise"])
        X["treatment"] = rng.integers(0, 2, _ROW_COUNT)
        event_time, censoring_time = (
            rng.exponential(1 / _compute_rate(X)),
            rng.uniform(0, 4, len(X)),
        )
        y = survival_outcome(np.minimum(event_time, censoring_time), event_time <= censoring_time)
        model = NNCDESurvival(random_state=seed).fit(X, y)
        quantity = build_risk_target(model, y, _TIME, None)
        # The importance is omitted, since it would refit the model five times.
        explanation = Explanation(model, Sample.from_arrays(model, X, y), quantity, pd.DataFrame())
        for name in X:
            for level, _, lower, upper in explanation.effect(name).to_numpy():
                truth = -np.expm1(-_TIME * _compute_rate(X.assign(**{name: level}))).mean()
                yield "effect", name, lower <= truth <= upper, upper - lower


_PARTS: dict[str, Callable[[int], Iterator[Result]]] = {
    "scores": measure_scores,
    "hazard_ratios": measure_hazard_ratios,
    "effects": measure_effects,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=list(_PARTS))
    parser.add_argument("--simulations", type=int, default=200)
    arguments = parser.parse_args()
    for part in arguments.parts or _PARTS:
        results = _PARTS[part](arguments.simulations)
        table = pd.DataFrame(results, columns=["design", "quantity", "coverage", "width"])
        print(table.groupby(["design", "quantity"], sort=False).mean().round(3), flush=True)


if __name__ == "__main__":
    main()
