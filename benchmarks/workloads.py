"""The benchmark workloads. Each returns its seconds by phase, and any scores."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import ParameterGrid

from nncde import (
    Distribution,
    NNCDEForecaster,
    NNCDERegressor,
    NNCDESurvival,
    competing_risks,
    explain,
    intervals,
    metrics,
    survival_outcome,
    validate,
)
from nncde.data.encoding import Encoder
from nncde.data.splits import assign_folds
from workflow.engine.config.loading import load_config
from workflow.engine.data.loading import load_dataset
from workflow.suite.simulations.catalogue import create_simulation

Measurements = dict[str, float]
TIME_COUNT = 100
_METHOD_TRAINING_ROWS = 2000


class PhaseTimer(dict[str, float]):
    @contextmanager
    def time_phase(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self[name] = time.perf_counter() - start


def simulate_data(kind: str, row_count: int, covariate_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Simulate log-normal times with a non-smooth term and an interaction.

    Only the lasso penalties of the sparse networks were tuned on such data.
    """
    rng = np.random.default_rng(row_count)
    x = rng.standard_normal((row_count, covariate_count), np.float32)
    log_time = np.abs(x[:, 0]) + np.where(x[:, 2] > 0, x[:, 1], 0) + rng.normal(0, 0.7, row_count)
    if kind == "regression":
        return x, log_time
    failure, censoring_time = np.exp(log_time), rng.exponential(10, row_count)
    return x, survival_outcome(np.minimum(failure, censoring_time), failure <= censoring_time)


def _load_split(data: str) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the training and test X and y of a data set's first fold, or of a simulation.

    `data` is a data set, a scenario, or ``kind:row_count:covariate_count``.
    """
    if ":" in data:
        kind, row_count, covariate_count = data.split(":")
        x, y = simulate_data(kind, int(row_count) + 2000, int(covariate_count))
        return x[2000:], y[2000:], x[:2000], y[:2000]
    if "_n" in data:
        scenario, rng = create_simulation(data), np.random.default_rng(0)
        (x, y), (test_x, test_y) = scenario.draw(rng), scenario.draw(rng)
        return x, y, test_x[:500], test_y[:500]
    dataset = load_dataset(load_config({})["datasets"][data])
    training, test = dataset.get_training_sample(0), dataset.get_test_sample(0)
    encode = Encoder.fit(training.X).transform
    return encode(training.X), training.y, encode(test.X), test.y


def _get_fit_function(method: str, censored: bool) -> Callable[[np.ndarray, np.ndarray], Any]:
    """Return a function that fits `method` once, without grid search or a second half."""
    if method == "nncde":
        return (NNCDESurvival if censored else NNCDERegressor)(random_state=0).fit
    from sksurv.ensemble import RandomSurvivalForest

    from baselines.cox_time import CoxTime
    from baselines.ngboost import NGBoost
    from baselines.scikit_survival import ScikitSurvival
    from benchmarks.stock_pycox import StockCoxTime

    def fit_cox_time(x: np.ndarray, y: np.ndarray) -> CoxTime:
        model = CoxTime()
        model.fits_ = [model.fit_half(x, y, assign_folds(y["event"], 5, 0) > 0)]
        model.horizon_ = y["time"].max()
        return model

    def fit_ngboost(x: np.ndarray, y: np.ndarray) -> NGBoost:
        model = NGBoost(learning_rate=0.01)
        model.rounds_ = 500  # NGBoost's own default, as is the rate
        model.refit(x, y)
        return model

    forest = ScikitSurvival(RandomSurvivalForest(min_samples_leaf=15, random_state=0))
    fitters: dict[str, Callable[[np.ndarray, np.ndarray], Any]] = {
        "pycox": StockCoxTime().fit,
        "cox_time": fit_cox_time,
        "rsf": forest.fit,
        "ngboost": fit_ngboost,
    }
    return fitters[method]


def time_fit_and_predict(method: str, data: str) -> Measurements:
    x, y, test_x, test_y = _load_split(data)
    censored, measurements = y.dtype.names is not None, PhaseTimer()
    fit, outcome = _get_fit_function(method, censored), y["time"] if censored else y
    fit(x[:60], y[:60])  # Warm-up, to exclude imports and first-call costs.
    with measurements.time_phase("fit"):
        model = fit(x, y)
    with measurements.time_phase("predict"):
        distribution = model.predict_distribution(test_x)
        distribution.cdf(np.linspace(outcome.min(), outcome.max(), TIME_COUNT))
    with measurements.time_phase("scoring"):
        scores = metrics.scores(distribution, test_y)
    return measurements | {
        name: scores[name] for name in ("c_index", "ibs", "crps") if name in scores
    }


def time_all_rows(kind: str, row_count: int) -> Measurements:
    """Fit `row_count` rows, then predict the CDF of each at `TIME_COUNT` times."""
    (x, y), measurements = simulate_data(kind, row_count, 10), PhaseTimer()
    with measurements.time_phase("fit"):
        model = _get_fit_function("nncde", kind == "survival")(x, y)
    with measurements.time_phase("predict"):
        model.predict_distribution(x).cdf(np.linspace(0, 5, TIME_COUNT))
    return measurements


def time_epochs(recipe: str, integration: str, data: str, epoch_count: int) -> Measurements:
    """Time epochs alone. ``fixed`` is section 3.1 with each subject's last covariates only."""
    from nncde.learners.neural.learner import NeuralLearner
    from nncde.learners.neural.loop import train_networks

    x, y = create_simulation("paths1_n3000" if data == "fixed" else data).draw(
        np.random.default_rng(0)
    )
    if data == "fixed":
        last = np.r_[y["id"][1:] != y["id"][:-1], True]
        x, y = (
            x[last],
            intervals(
                y["id"][last], np.zeros_like(y["start"][last]), y["stop"][last], y["event"][last]
            ),
        )
    kind: Any = NNCDESurvival if y.dtype.names else NNCDERegressor
    model = kind(recipe=recipe, integration=integration, max_epochs=epoch_count, random_state=0)
    measurements = PhaseTimer()
    with measurements.time_phase("prepare"):
        plan = model._plan_recipe(x, y)
        networks = [item for item in plan.learners if isinstance(item, NeuralLearner)]
        trainings = [learner.build_training(plan.folds) for learner in networks]
    with measurements.time_phase("epoch"):
        train_networks(trainings)
    measurements["epoch"] /= max(len(item.stopping.history) for item in trainings)
    return measurements


def time_paper_fit(integration: str, data: str, seed: int = 0) -> Measurements:
    x, y, test_x, test_y = _load_split(data)
    kind: Any = NNCDESurvival if y.dtype.names else NNCDERegressor
    measurements = PhaseTimer()
    with measurements.time_phase("fit"):
        model = kind.paper(integration=integration, random_state=seed).fit(x, y)
    distribution = model.predict_distribution(test_x)
    scores = metrics.scores(distribution, test_y)
    return measurements | {
        name: scores[name] for name in ("c_index", "ibs", "crps") if name in scores
    }


def time_device(device: str, data: str, parameters: dict[str, Any]) -> Measurements:
    x, y, test_x, test_y = _load_split(data)
    censored, measurements = y.dtype.names is not None, PhaseTimer()
    model = (NNCDESurvival if censored else NNCDERegressor)(
        device=device, random_state=0, **parameters
    )
    model.fit(x[:60], y[:60]).predict(x[:60])  # starts the device
    with measurements.time_phase("fit"):
        model.fit(x, y)
    with measurements.time_phase("predict"):
        distribution = model.predict_distribution(test_x)
        distribution.cdf(np.linspace(0, 5, TIME_COUNT))
    return measurements | {
        "score": (metrics.ibs if censored else metrics.crps)(distribution, test_y)
    }


def time_grid_search(stacked: bool) -> Measurements:
    """Time the 36 candidates on QSAR's first fold."""
    x, y, _, _ = _load_split("qsar")
    candidates = ParameterGrid(load_config({"profile": "paper"})["methods"]["nncde_paper"]["grid"])
    jobs, measurements = (
        [(NNCDERegressor.paper(random_state=0, **candidate), x, y) for candidate in candidates],
        PhaseTimer(),
    )
    with measurements.time_phase("fit"):
        for group in [jobs] if stacked else [[job] for job in jobs]:
            NNCDERegressor.fit_many(group)
    losses = [model.validation_loss_ for model, _, _ in jobs]
    # Counts the second layer's products only: 5 points forward and backward (3 products), and 6
    # points forward for validation, at 2 FLOPs per multiply-add.
    flops_per_weight = 2 * (5 * 3 + 6)
    flop_count = sum(
        flops_per_weight * (model.nodes or 0) ** 2 * len(y) / 2 * sum(map(len, model.history_))
        for model, _, _ in jobs
    )
    chosen = {"choice": int(np.argmin(losses)), "loss": min(losses)}
    return measurements | chosen | {"gflops": flop_count / measurements["fit"] / 1e9}


def measure_matmul_gflops() -> Measurements:
    import torch

    from nncde.learners.neural.onednn_linear import apply_relu_layer

    matrix, measurements = torch.randn(1, 1024, 1024), PhaseTimer()
    apply_relu_layer(matrix, matrix, matrix[:, :1])
    with measurements.time_phase("seconds"):
        for _ in range(20):
            apply_relu_layer(matrix, matrix, matrix[:, :1])
    return {"gflops": 20 * 2 * 1024**3 / measurements["seconds"] / 1e9}


def time_scoring(tool: str, row_count: int) -> Measurements:
    """C-index, IBS and IBLL for step curves on 500 times, from the same table of curves."""
    from scipy.integrate import simpson

    import baselines  # noqa: F401  # keeps pycox from writing into site-packages

    x, y = simulate_data("survival", row_count, 3)
    knots = np.r_[0, np.quantile(y["time"], np.linspace(0, 1, 499))]
    survival, measurements = (
        np.exp(-np.outer(np.exp(-np.abs(x[:, 0]) - x[:, 1] / 2), knots)),
        PhaseTimer(),
    )

    def compute_scores(curves: np.ndarray, y: np.ndarray) -> Measurements:
        if tool == "nncde":
            return metrics.survival_scores(Distribution.from_survival(knots, curves), y)
        from pycox.evaluation import EvalSurv

        evaluator = EvalSurv(
            pd.DataFrame(curves.T, knots), y["time"].copy(), y["event"].astype(int), "km"
        )
        times = np.linspace(y["time"].min(), y["time"].max(), 100)
        areas = simpson([evaluator.brier_score(times), -evaluator.nbll(times)], x=times) / np.ptp(
            times
        )
        return {"c_index": evaluator.concordance_td(), "ibs": areas[0], "ibll": areas[1]}

    compute_scores(survival[:50], y[:50])  # pycox compiles at its first call
    with measurements.time_phase("scoring"):
        scores = compute_scores(survival, y)
    return measurements | scores


def time_competing_risks(row_count: int, cause_count: int) -> Measurements:
    """Time a fit in which the events are distributed over `cause_count` causes."""
    (x, y), measurements = simulate_data("survival", row_count, 10), PhaseTimer()
    cause = np.argmax(
        x[:, 3 : 3 + cause_count] + np.random.default_rng(0).gumbel(size=(row_count, cause_count)),
        axis=1,
    )
    y = competing_risks(y["time"], np.where(y["event"], cause + 1, 0))
    NNCDESurvival().fit(x[:60], y[:60])
    with measurements.time_phase("fit"):
        NNCDESurvival(random_state=0).fit(x, y)
    return measurements


def time_forecaster(row_count: int) -> Measurements:
    rows_per_subject = 6.5
    x, y = create_simulation(f"drift_n{int(row_count / rows_per_subject)}").draw(
        np.random.default_rng(0)
    )
    measurements = PhaseTimer(rows=len(y))
    with measurements.time_phase("fit"):
        NNCDEForecaster(random_state=0).fit(x, y)
    return measurements


def time_reports(kind: str, row_count: int) -> Measurements:
    """Time `validate` and `explain`, including their HTML pages."""
    (x, y), measurements = simulate_data(kind, row_count, 20), PhaseTimer()
    model = (NNCDESurvival if kind == "survival" else NNCDERegressor)(random_state=0).fit(x, y)
    with TemporaryDirectory() as directory:
        for report in validate, explain:
            with measurements.time_phase(report.__name__):
                report(model, x, y).save(Path(directory, "page.html"))
    return measurements


def time_distribution_methods(kind: str, recipe: str, row_count: int) -> Measurements:
    """Time each method on a new `Distribution` of `row_count` rows, so that no cache is shared."""
    x, y = simulate_data(kind, _METHOD_TRAINING_ROWS + row_count, 10)
    estimator_class: Any = NNCDESurvival if kind == "survival" else NNCDERegressor
    model = estimator_class(recipe=recipe, random_state=0)
    model.fit(x[row_count:], y[row_count:])
    times, levels = np.linspace(0, 5, TIME_COUNT), np.linspace(0.01, 0.99, TIME_COUNT)
    arguments_by_method: dict[str, list[Any]] = {
        "cdf": [times],
        "pdf": [times],
        "hazard": [times],
        "band": [times],
        "quantile": [levels],
        "sample": [TIME_COUNT],
        "mean": [],
        "restricted_mean": [times[-1]],
    }
    measurements = PhaseTimer()
    for name, arguments in arguments_by_method.items():
        with measurements.time_phase(name):
            getattr(model.predict_distribution(x[:row_count]).extrapolated(), name)(*arguments)
    return measurements


def time_cli(row_count: int) -> Measurements:
    """Time complete commands, including interpreter start-up, imports and CSV I/O."""
    (x, y), measurements = simulate_data("survival", row_count, 10), PhaseTimer()
    commands = {
        "help": "--help",
        "fit": "fit data.csv --time time --event event -o model.nncde",
        "predict": "predict model.nncde data.csv --times 1,2,3 -o out.csv",
        "evaluate": "evaluate model.nncde data.csv",
        "explain": "explain model.nncde data.csv -o why.html",
        "validate": "validate data.csv --time time --event event -o report.html",
    }
    with TemporaryDirectory() as directory:
        pd.DataFrame(x).add_prefix("x").join(pd.DataFrame(y)).to_csv(
            Path(directory, "data.csv"), index=False
        )
        for phase, arguments in commands.items():
            command = [sys.executable, "-m", "nncde", *arguments.split()]
            with measurements.time_phase(phase):
                subprocess.run(command, cwd=directory, check=True, capture_output=True)
    return measurements
