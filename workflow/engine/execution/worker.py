"""Fitting and scoring a task. `supervisor` runs this module as a process."""

import json
import os
import pkgutil
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import batched
from multiprocessing.connection import Connection
from pathlib import Path

import nncde
from nncde.distribution import Distribution
from nncde.persistence import container
from workflow.engine.data.dataset import Dataset
from workflow.engine.data.problem import Problem, SimulatedProblem
from workflow.engine.execution.logs import format_error
from workflow.engine.execution.tasks import Run, Task
from workflow.engine.fitting.adapter import MethodAdapter
from workflow.engine.fitting.protocol import FittedModel, fit_method
from workflow.engine.scoring.scores import compute_curves, compute_scores
from workflow.engine.storage.hashing import hash_file
from workflow.engine.storage.provenance import get_commit
from workflow.engine.storage.store import (
    FIT_FILE,
    PANEL_FILE,
    PREDICTION_FILE,
    FitKeys,
    Store,
    get_scores_path,
    read_json,
    write_json,
)

_REPLICATION_BATCH_SIZE = 10  # for one call of `fit_many`
_MIN_IMPORT_TIMEOUT = 300  # seconds
_CURVE_DECIMALS = 4


class MethodError(Exception):
    """A method raised an exception while it was imported, fitted or asked for predictions."""


def _get_processor_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


@dataclass
class Worker:
    run: Run
    set_timeout: Callable[[float | None], None] = lambda seconds: None
    # The processor time that is already attributed to a fit. The rest includes imports.
    attributed_seconds: float = 0.0

    @property
    def _store(self) -> Store:
        return Store(self.run.output_directory)

    def _take_unattributed_seconds(self) -> float:
        previous, self.attributed_seconds = self.attributed_seconds, _get_processor_seconds()
        return round(self.attributed_seconds - previous, 3)

    @contextmanager
    def _call_method(self, timeout: float) -> Iterator[None]:
        self.set_timeout(timeout)
        try:
            yield
        except Exception as error:
            raise MethodError(format_error(error)) from error
        finally:
            self.set_timeout(None)

    def _store_fit(self, problem: Problem, keys: FitKeys, model: FittedModel, costs: dict) -> None:
        directory = self._store.get_directory(
            keys.inner_split_key if model.used_inner_split else keys.key
        )
        directory.mkdir(parents=True, exist_ok=True)
        test = problem.get_test_sample(keys.split)
        start = _get_processor_seconds()
        distribution = model.predict(test)
        predict_seconds = round(_get_processor_seconds() - start, 3)
        distribution.save(directory / PREDICTION_FILE)
        if panels := problem.get_panel_sample():
            model.predict(panels).save(directory / PANEL_FILE)
        costs = costs | {
            "predict_seconds": predict_seconds,
            "total_seconds": self._take_unattributed_seconds(),
            "ended": round(time.time()),
            "commit": get_commit(),
        }
        record = {
            "costs": costs,
            "candidates": [row | {"params": json.dumps(row["params"])} for row in model.candidates],
            "run_start_time": self.run.start_time,
            "imports_estimators": "nncde.estimators" in sys.modules,
        }
        write_json(record, directory / FIT_FILE)

    def _fit_batch(self, task: Task, problem: Problem, batch: tuple[FitKeys, ...]) -> None:
        began = round(time.time())
        samples = {keys.split: problem.get_training_sample(keys.split) for keys in batch}
        with self._call_method(task.timeout * len(batch)):
            start = _get_processor_seconds()
            models = fit_method(task.settings, samples)
            fit_seconds = round((_get_processor_seconds() - start) / len(batch), 3)
            for keys in batch:
                costs = {"fit_seconds": fit_seconds, "began": began}
                self._store_fit(problem, keys, models.pop(keys.split), costs)

    def _fit_missing(self, task: Task, problem: Problem) -> None:
        missing = [keys for keys in task.fits if not self._store.find_fit(keys)]
        if not missing:
            return
        with self._call_method(max(task.timeout, _MIN_IMPORT_TIMEOUT)):
            adapter = MethodAdapter.from_path(task.settings.estimator)
        _check_sources(task)
        batch_size = 1
        # One replication with time-varying covariates already fills the memory of a job.
        is_small = isinstance(problem, SimulatedProblem) and problem.task != "time_varying"
        if adapter.supports_fit_many and is_small:
            batch_size = _REPLICATION_BATCH_SIZE
        for batch in batched(missing, batch_size, strict=False):
            self._fit_batch(task, problem, batch)

    def _score_fit(self, task: Task, problem: Problem, keys: FitKeys) -> None:
        directory = self._store.find_fit(keys)
        assert directory is not None
        imports_estimators = read_json(directory / FIT_FILE)["imports_estimators"]
        start = _get_processor_seconds()
        distribution = _load_distribution(directory / PREDICTION_FILE, imports_estimators)
        metrics = compute_scores(distribution, problem, keys.split, task.scoring)
        curves = {}
        if isinstance(problem, SimulatedProblem) and problem.get_panel_sample():
            panels = _load_distribution(directory / PANEL_FILE, imports_estimators)
            curves = {"panel": problem.compute_panel_curves(panels)}
        elif task.scoring.records_curves:
            curves = compute_curves(distribution, problem, keys.split)
        record = {
            "metrics": metrics,
            "curves": {kind: rows.round(_CURVE_DECIMALS).tolist() for kind, rows in curves.items()},
            "score_seconds": round(_get_processor_seconds() - start, 3),
            "total_seconds": self._take_unattributed_seconds(),
        }
        write_json(record, get_scores_path(directory, task.score_key))

    def run_task(self, task: Task) -> None:
        """Add the task's fits and scores to the store. Raise `MethodError` if the method fails."""
        dataset = task.settings.dataset
        if task.simulation_class:
            problem = pkgutil.resolve_name(task.simulation_class)(dataset)
        else:
            problem = Dataset.read(self.run.output_directory, dataset)
        self._fit_missing(task, problem)
        _check_sources(task)
        for keys in task.fits:
            self._score_fit(task, problem, keys)


def _check_sources(task: Task) -> None:
    """Refuse to store results under the key of code that has been edited since the plan."""
    for path, sha256 in task.source_hashes.items():
        if hash_file(Path(path)) != sha256:
            raise ValueError(f"{path} was edited during the run. Run the study again.")


def _load_distribution(path: Path, imports_estimators: bool) -> Distribution:
    # `nncde.load` imports torch, which only the predictions of NNCDE's estimators need.
    return nncde.load(path) if imports_estimators else container.read_content(path)["distribution"]


def _exit_with_supervisor() -> None:
    """Block until the supervisor's end of stdin closes, then kill this process group."""
    os.read(sys.stdin.fileno(), 1)
    os.killpg(0, signal.SIGKILL)


def main(output_directory: str, run_id: str, job: str, first_task: str, descriptor: str) -> None:
    """Run the tasks of `job` from index `first_task`, and report over the pipe `descriptor`."""
    threading.Thread(target=_exit_with_supervisor, daemon=True).start()
    connection = Connection(int(descriptor), readable=False)
    run = Run(Path(output_directory), run_id)
    worker = Worker(run, lambda seconds: connection.send(("timeout", seconds)))
    for task in run.read_job(job)[int(first_task) :]:
        print(
            f"{task.method} on {task.settings.dataset}, splits {[fit.split for fit in task.fits]}"
        )
        try:
            worker.run_task(task)
        except Exception as error:
            traceback.print_exc()
            if isinstance(error, MethodError):
                connection.send(("failed", str(error)))
            else:
                connection.send(("error", format_error(error)))
        else:
            connection.send(("completed", None))


if __name__ == "__main__":
    main(*sys.argv[1:])
