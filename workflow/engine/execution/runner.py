"""Running Snakemake for a user: a progress bar, then the tables or the cause of a failure."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from workflow.engine.config.files import ROOT, Config
from workflow.engine.config.loading import load_config
from workflow.engine.execution.processes import kill_process_tree
from workflow.engine.execution.tasks import RUN_ID_VARIABLE, Run
from workflow.engine.storage.store import read_json, write_json

_POLL_SECONDS = 0.5
_CANCEL_TIMEOUT = 10  # seconds for Snakemake to cancel the jobs on a cluster
_LOG_LINE_COUNT = 15
_DRY_RUN_OPTIONS = {"-n", "--dry-run", "--dryrun"}


@contextmanager
def lock_output_directory(directory: Path) -> Iterator[None]:
    directory.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(directory / ".lock", blocking=False):
            yield
    except filelock.Timeout:
        raise ValueError(f"Another run is writing to {directory}.") from None


def _raise_exit(signal_number: int, frame: Any) -> None:
    raise SystemExit(128 + signal_number)


@contextmanager
def _exit_on_termination() -> Iterator[None]:
    """Turn SIGTERM and SIGHUP into `SystemExit`, so that `finally` blocks run."""
    signals = signal.SIGTERM, signal.SIGHUP
    # A signal that is ignored, as under nohup, stays ignored.
    numbers = [number for number in signals if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, _raise_exit)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _build_command(config_path: Path, core_count: int) -> list[str]:
    command = [sys.executable, "-P", "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile")]
    command += ["--configfile", str(config_path), "--cores", str(core_count)]
    # Snakemake's lock would outlive a killed run, and block the run that resumes it.
    return [*command, "--scheduler", "greedy", "--rerun-incomplete", "--quiet=reason", "--nolock"]


def _show_progress(process: subprocess.Popen, run: Run) -> None:
    columns = "Fits", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True)) as progress:
        bar = progress.add_task("", total=None)
        while process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
            if run.plan_path.exists():
                completed, total = run.read_progress()
                progress.update(bar, completed=completed, total=total)


def _run_snakemake(command: list[str], run: Run, log_path: Path) -> int:
    environment = os.environ | {RUN_ID_VARIABLE: run.run_id}
    with (
        _exit_on_termination(),
        log_path.open("wb") as log,
        subprocess.Popen(command, stderr=log, env=environment) as process,
    ):
        try:
            _show_progress(process, run)
        finally:
            if process.returncode is None:
                # After SIGINT, Snakemake cancels any jobs that it has submitted to a cluster.
                kill_process_tree(process, interrupt_timeout=_CANCEL_TIMEOUT)
    return process.returncode


def _print_errors(run: Run, log_path: Path) -> None:
    errors = [read_json(path) for path in sorted(run.error_directory.glob("*.json"))]
    lines = [f"{error['message']}\nThe job's log is {error['log']}" for error in errors]
    if not errors:
        lines = log_path.read_text(encoding="utf-8", errors="replace").splitlines()
    print(*lines[-_LOG_LINE_COUNT:], sep="\n", file=sys.stderr)
    print(f"The run failed. Snakemake's log is {log_path}", file=sys.stderr)


def run_study(
    overrides: Config,
    core_count: int | None = None,
    snakemake_options: Sequence[str] = (),
    prints_summary: bool = True,
) -> int:
    """Run the workflow in the working directory, and return its exit status."""
    run = Run(Path(load_config(overrides)["output"]))
    core_count = core_count or os.process_cpu_count() or 1
    config_path = run.directory / "config.json"
    command = [*_build_command(config_path, core_count), *snakemake_options]
    log_path = run.output_directory / "logs" / "snakemake.log"
    with lock_output_directory(run.output_directory):
        write_json({"jobs_per_method": core_count} | overrides, config_path)
        if _DRY_RUN_OPTIONS & set(snakemake_options):
            return subprocess.run(command).returncode
        log_path.parent.mkdir(exist_ok=True)
        if status := _run_snakemake(command, run, log_path):
            _print_errors(run, log_path)
            return status
    # An option such as --until stops the workflow before the summary.
    if prints_summary and run.summary_path.exists():
        print(run.summary_path.read_text(encoding="utf-8"))
    return 0
