"""A fitting job: it runs a worker process, and replaces the worker after a crash or timeout."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

from workflow.engine.execution.processes import kill_process_tree
from workflow.engine.execution.tasks import Run, Task

_POLL_SECONDS = 0.5
_WORKER_MODULE = "workflow.engine.execution.worker"


class JobError(ValueError):
    """A required method failed, or predictions could not be scored."""


@contextmanager
def _start_worker(
    run: Run, job: str, first_task: int, log_path: str
) -> Iterator[tuple[subprocess.Popen, Connection]]:
    receiver, sender = Pipe(duplex=False)
    arguments = run.output_directory, run.run_id, job, first_task, sender.fileno()
    # -P keeps a directory named `workflow` in the working directory from shadowing ours.
    command = [sys.executable, "-P", "-u", "-m", _WORKER_MODULE, *map(str, arguments)]
    with (
        receiver,
        sender,
        open(log_path, "ab") as log,
        subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            pass_fds=[sender.fileno()],
            start_new_session=True,
        ) as process,
    ):
        try:
            yield process, receiver
        finally:
            kill_process_tree(process)
            # The worker's process group also holds the children that its crash has orphaned.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


def _iterate_outcomes(
    run: Run, job: str, first_task: int, log_path: str
) -> Generator[tuple[str, str]]:
    """Yield each task's outcome and reason. The iteration ends after a crash or timeout."""
    with _start_worker(run, job, first_task, log_path) as (process, receiver):
        timeout, start = None, time.monotonic()
        while True:
            has_exited = process.poll() is not None
            if receiver.poll(0 if has_exited else _POLL_SECONDS):
                kind, value = receiver.recv()
                if kind == "timeout":
                    timeout, start = value, time.monotonic()
                else:
                    yield kind, value
            elif has_exited:
                yield "failed", f"The process ended with status {process.returncode}."
                return
            elif timeout is not None and time.monotonic() - start > timeout:
                yield "timed out", f"No result within {timeout:g} s."
                return


def record_failure(task: Task, outcome: str, reason: str, log_path: str) -> dict[str, Any]:
    """Return the entry of provenance.json for a failed task, or raise if the run must stop."""
    dataset = task.settings.dataset
    if outcome == "error":
        raise JobError(f"The job of {task.method} on {dataset} stopped. {reason}")
    if task.is_required:
        raise JobError(f"{task.method} {outcome} on {dataset}. {reason}")
    details = {"outcome": outcome, "reason": reason, "log": log_path}
    return task.get_coordinates(task.fits[0].split) | details


def run_job(run: Run, job: str, log_path: str) -> None:
    """Run the tasks of `job`. Failures never enter the store, so the next run retries them."""
    tasks, failures, task_index = run.read_job(job), [], 0
    while task_index < len(tasks):
        with closing(_iterate_outcomes(run, job, task_index, log_path)) as outcomes:
            for outcome, reason in outcomes:
                if outcome != "completed":
                    failures.append(record_failure(tasks[task_index], outcome, reason, log_path))
                task_index += 1
                run.write_progress(job, task_index, tasks)
                if task_index == len(tasks):
                    break
    run.write_failures(job, failures)
