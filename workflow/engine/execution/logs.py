"""Sending a job's output to its log, and its error to the process that started the run."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

from workflow.engine.execution.tasks import Run
from workflow.engine.storage.store import write_json


def format_error(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


@contextmanager
def log_job(run: Run, log_path: str) -> Iterator[None]:
    """Redirect output to `log_path`, and record any exception in `run.error_directory`."""
    Path(log_path).write_bytes(b"")
    # The mode is append, since a fitting job's worker process writes to the same file.
    with open(log_path, "a", encoding="utf-8") as log, redirect_stdout(log), redirect_stderr(log):
        try:
            yield
        except Exception as error:
            traceback.print_exc()
            is_user_error = isinstance(error, ValueError | OSError)
            message = str(error) if is_user_error else format_error(error)
            path = run.error_directory / f"{Path(log_path).stem}.json"
            write_json({"message": message, "log": log_path}, path)
            raise SystemExit(f"{message}\nThe job's log is {log_path}") from error
