"""The steps of the workflow in the test's own process, and a study of trivial methods."""

import sys
from pathlib import Path

import pandas as pd

from tests import samples
from workflow.engine.config.loading import load_config
from workflow.engine.config.settings import ScoreSettings
from workflow.engine.execution.collecting import collect_results
from workflow.engine.execution.planning import write_plan
from workflow.engine.execution.supervisor import record_failure
from workflow.engine.execution.tasks import Run
from workflow.engine.execution.worker import MethodError, Worker
from workflow.engine.fitting.protocol import fit_method
from workflow.engine.scoring.scores import compute_scores

ADAPTER = '''
import numpy as np
from sklearn.base import BaseEstimator

from constants import SHRINKAGE
from nncde import Distribution


class Ridge(BaseEstimator):
    """Ridge regression, on a bootstrap sample if `bootstrap`, plus `shift`."""

    def __init__(self, alpha=1.0, shift=0.0, bootstrap=False, random_state=0):
        self.alpha, self.shift = alpha, shift
        self.bootstrap, self.random_state = bootstrap, random_state

    def fit(self, X, y):
        with open("fits.log", "a") as log:
            print(len(y), file=log)
        if self.bootstrap:
            rows = np.random.default_rng(self.random_state).integers(len(y), size=len(y))
            X, y = X[rows], y[rows]
        self.slopes_ = np.linalg.solve(X.T @ X + self.alpha * np.eye(X.shape[1]), X.T @ y)
        self.residuals_ = y - X @ self.slopes_
        return self

    def predict_distribution(self, X):
        means = X @ self.slopes_ * SHRINKAGE + self.shift
        return Distribution.from_residuals(means, self.residuals_)
'''


def write_data(seed=0, path="data.csv"):
    X, y = samples.simulate_response(90, seed)
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y}).to_csv(path, index=False)


def write_shrinkage(factor):
    Path("constants.py").write_text(f"SHRINKAGE = {factor:.2f}\n")


def write_study():
    """Write the files of a study to the working directory, and return its overrides."""
    write_data()
    write_shrinkage(1)
    Path("adapter.py").write_text(ADAPTER)
    return {
        "profile": "study",
        "datasets": {"toy": {"task": "regression", "path": "data.csv", "target": "y", "folds": 3}},
        "metrics": {"regression": ["mse"]},
        "methods": {"ridge": {"class": "adapter.Ridge"}},
    }


def read_fit_sizes():
    """Return the row counts of the fits since the last call."""
    path = Path("fits.log")
    sizes = list(map(int, path.read_text().split())) if path.exists() else []
    path.unlink(missing_ok=True)
    return sizes


def unload_local_modules():
    for path in Path.cwd().iterdir():
        for name in list(sys.modules):
            if name.partition(".")[0] == path.stem and name not in sys.stdlib_module_names:
                del sys.modules[name]


def run_in_process(overrides):
    """Plan, fit and collect, as Snakemake's jobs do in new processes."""
    unload_local_modules()
    config = load_config(overrides)
    run = Run(Path(config["output"]))
    write_plan(config, run)
    for job in run.list_jobs():
        failures = []
        for task in run.read_job(job):
            try:
                Worker(run).run_task(task)
            except MethodError as error:
                failures.append(record_failure(task, "failed", str(error), "log"))
        run.write_failures(job, failures)
    return collect_results(run)


def fit_and_score(settings, problem, splits):
    """Return the rows of metrics and the fitted models, without writing files."""
    models = fit_method(settings, {split: problem.get_training_sample(split) for split in splits})
    rows = []
    for split, model in models.items():
        distribution = model.predict(problem.get_test_sample(split))
        scores = compute_scores(distribution, problem, split, ScoreSettings())
        rows += [{"split": split, "metric": name, "value": scores[name]} for name in scores]
    return pd.DataFrame(rows), list(models.values())
