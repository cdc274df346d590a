"""The plan of a run, and the files through which its processes communicate."""

import os
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from workflow.engine.config.files import Config
from workflow.engine.config.settings import FitSettings, ScoreSettings
from workflow.engine.storage.store import FitKeys, read_json, write_json

RUN_ID_VARIABLE = "NNCDE_RUN_ID"


@dataclass(frozen=True)
class Task:
    """Some splits of one method on one data set, for one seed and training fraction."""

    experiment: str
    method: str
    simulation_class: str | None  # None for a real data set
    settings: FitSettings
    scoring: ScoreSettings
    score_key: str
    fits: list[FitKeys]
    timeout: float  # seconds for each split
    is_required: bool
    source_hashes: dict[str, str]  # by path, of the files that are part of the keys

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        nested: dict[str, Any] = {
            "settings": FitSettings(**values["settings"]),
            "scoring": ScoreSettings(**values["scoring"]),
            "fits": [FitKeys(**keys) for keys in values["fits"]],
        }
        return cls(**values | nested)

    def get_coordinates(self, split: int) -> dict[str, Any]:
        """Return the columns that identify a fit in the result files."""
        return {
            "experiment": self.experiment,
            "dataset": self.settings.dataset,
            "method": self.method,
            "split": split,
            "seed": self.settings.seed,
            "train_fraction": self.settings.train_fraction,
        }


@dataclass
class Plan:
    config: Config
    missing_datasets: dict[str, str]  # the reason, by name
    datasets: dict[str, dict[str, Any]] = field(default_factory=dict)  # counts and hash, by name
    tasks: list[Task] = field(default_factory=list)  # including those that are in the store
    copies: dict[str, list[dict[str, Any]]] = field(default_factory=dict)  # by reference directory
    code: dict[str, Any] = field(default_factory=dict)  # hashes and versions, for provenance.json

    def write(self, path: Path) -> None:
        write_json(asdict(self), path)

    @classmethod
    def read(cls, path: Path) -> Self:
        values = read_json(path)
        return cls(**values | {"tasks": [Task.from_dict(task) for task in values["tasks"]]})


@dataclass(frozen=True)
class Run:
    """One invocation of the workflow.

    Its files are in a new directory, so Snakemake plans every run, and only the content keys decide
    what is fitted. Modification times have no effect.
    """

    output_directory: Path
    run_id: str = field(default_factory=lambda: str(time.time_ns()))

    @classmethod
    def from_environment(cls, output_directory: str | Path) -> Self:
        """Join the run of the parent process, or start one that child processes will join."""
        run_id = os.environ.setdefault(RUN_ID_VARIABLE, str(time.time_ns()))
        return cls(Path(output_directory), run_id)

    @property
    def start_time(self) -> float:
        return int(self.run_id) / 1e9

    @property
    def directory(self) -> Path:
        return self.output_directory / "jobs" / self.run_id

    @property
    def plan_path(self) -> Path:
        return self.directory / "plan.json"

    @property
    def pending_directory(self) -> Path:
        """One file of tasks for each job."""
        return self.directory / "pending"

    @property
    def finished_directory(self) -> Path:
        """One file of failures for each finished job."""
        return self.directory / "finished"

    @property
    def progress_directory(self) -> Path:
        """One file for each job, with its counts of completed and total fits."""
        return self.directory / "progress"

    @property
    def error_directory(self) -> Path:
        """One file for each job that stopped the run, with its message and log."""
        return self.directory / "errors"

    @property
    def summary_path(self) -> Path:
        """The text that `nncde reproduce` prints at the end."""
        return self.directory / "summary.txt"

    def write_job(self, job: str, tasks: list[Task]) -> None:
        write_json([asdict(task) for task in tasks], self.pending_directory / f"{job}.json")
        self.write_progress(job, 0, tasks)

    def read_job(self, job: str) -> list[Task]:
        return [Task.from_dict(task) for task in read_json(self.pending_directory / f"{job}.json")]

    def list_jobs(self) -> list[str]:
        return sorted(path.stem for path in self.pending_directory.glob("*.json"))

    def write_progress(self, job: str, completed_task_count: int, tasks: list[Task]) -> None:
        counts = [len(task.fits) for task in tasks]
        progress = {"completed": sum(counts[:completed_task_count]), "total": sum(counts)}
        write_json(progress, self.progress_directory / f"{job}.json")

    def read_progress(self) -> tuple[int, int]:
        """Return the counts of completed and total fits."""
        jobs = [read_json(path) for path in self.progress_directory.glob("*.json")]
        return sum(job["completed"] for job in jobs), sum(job["total"] for job in jobs)

    def write_failures(self, job: str, failures: list[dict[str, Any]]) -> None:
        write_json(failures, self.finished_directory / f"{job}.json")

    def read_failures(self) -> list[dict[str, Any]]:
        paths = [self.finished_directory / f"{job}.json" for job in self.list_jobs()]
        return [failure for path in paths for failure in read_json(path)]
