"""The last step of a run: from the store and the references to the result files."""

import platform
import shutil
import time
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

import nncde
from workflow.engine.config.selection import FULL_FRACTION, list_configured_pairs, list_seeds
from workflow.engine.data.dataset import get_table_path
from workflow.engine.execution.resume import copy_rows
from workflow.engine.execution.tasks import Plan, Run, Task
from workflow.engine.reporting.outputs import format_terminal_summary, write_outputs
from workflow.engine.reporting.study import load_study
from workflow.engine.scoring.metrics import get_score_settings
from workflow.engine.storage.hashing import compute_key, hash_file
from workflow.engine.storage.provenance import describe_hardware
from workflow.engine.storage.results import (
    COLUMNS,
    FILES,
    PROVENANCE_FILE,
    Results,
    write_result_table,
)
from workflow.engine.storage.sources import get_version
from workflow.engine.storage.store import (
    FIT_FILE,
    PREDICTION_FILE,
    FitKeys,
    Store,
    read_json,
    write_json,
)

_SECONDS_PER_HOUR = 3600
_HOUR_DECIMALS = 4
_LOCAL_KEYS = "output", "jobs_per_method"  # they affect no result

Rows = dict[str, list[dict[str, Any]]]


def _is_main_variant(plan: Plan, task: Task) -> bool:
    is_first_seed = task.settings.seed == list_seeds(plan.config)[0]
    return is_first_seed and task.settings.train_fraction == FULL_FRACTION


def _link_prediction(plan: Plan, task: Task, split: int, fit_directory: Path) -> None:
    name = str(split)
    if task.settings.seed != list_seeds(plan.config)[0]:
        name += f".seed{task.settings.seed}"
    if task.settings.train_fraction != FULL_FRACTION:
        name += f".fraction{task.settings.train_fraction}"
    directory = Path(plan.config["output"], "predictions", task.settings.dataset, task.method)
    directory.mkdir(parents=True, exist_ok=True)
    (directory / f"{name}.nncde").hardlink_to(fit_directory / PREDICTION_FILE)


def _add_fit_rows(rows: Rows, plan: Plan, task: Task, keys: FitKeys, scores_path: Path) -> None:
    fit, scores = read_json(scores_path.with_name(FIT_FILE)), read_json(scores_path)
    coordinates = task.get_coordinates(keys.split) | {"copied": False}
    for metric, value in scores["metrics"].items():
        rows["metrics"].append(coordinates | {"metric": metric, "value": value})
    rows["candidates"] += [coordinates | candidate for candidate in fit["candidates"]]
    costs = fit["costs"] | {
        "total_seconds": fit["costs"]["total_seconds"] + scores["total_seconds"],
        "score_seconds": scores["score_seconds"],
        "resume_key": keys.resume_key,
        "run_start_time": fit["run_start_time"],
    }
    rows["costs"].append(coordinates | costs)
    if _is_main_variant(plan, task):
        for kind, panels in scores["curves"].items():
            for panel, values in enumerate(panels):
                rows["curves"].append(
                    coordinates | {"kind": kind, "panel": panel, "values": values}
                )


def _read_store(plan: Plan, run: Run) -> Rows:
    """Read the rows of the planned fits, and link their predictions under predictions/."""
    rows: Rows = defaultdict(list)
    shutil.rmtree(run.output_directory / "predictions", ignore_errors=True)
    for task in plan.tasks:
        for keys in task.fits:
            if scores_path := Store(run.output_directory).find_scores(keys, task.score_key):
                _add_fit_rows(rows, plan, task, keys, scores_path)
                _link_prediction(plan, task, keys.split, scores_path.parent)
    return rows


def concatenate_tables(tables: list[pd.DataFrame]) -> pd.DataFrame:
    # An empty table would change the dtypes of the others.
    return pd.concat([table for table in tables if len(table)] or tables[:1])


def _compute_wall_hours(costs: list[dict[str, Any]], run: Run) -> float:
    """Add up this run, and each earlier run up to its last fit that is still in use."""
    end_by_start = {run.start_time: time.time()}
    for row in costs:
        start = row["run_start_time"]
        end_by_start[start] = max(end_by_start.get(start, start), row["ended"])
    seconds = sum(end - start for start, end in end_by_start.items())
    return round(seconds / _SECONDS_PER_HOUR, _HOUR_DECIMALS)


def _sum_core_hours(costs: pd.DataFrame) -> float:
    return round(float(costs["total_seconds"].sum()) / _SECONDS_PER_HOUR, _HOUR_DECIMALS)


def describe_copy(reference: Results, costs: pd.DataFrame) -> dict[str, Any]:
    """Describe, for provenance.json, the fits of `reference` whose rows are `costs`."""
    return {
        "reference": reference.directory.name,
        "fits": len(costs),
        "hardware": reference.provenance["hardware"],
        "versions": reference.provenance["versions"],
        "core_hours": _sum_core_hours(costs),
    }


def _describe_copies(plan: Plan) -> list[dict[str, Any]]:
    descriptions = []
    for directory, fits in plan.copies.items():
        reference = Results(Path(directory))
        descriptions.append(describe_copy(reference, copy_rows(plan, reference, fits, "costs")))
    return descriptions


def compute_plan_key(plan: Plan) -> str:
    """Hash the data, settings and user code of all fits and metrics in `plan`."""
    fits = [(task.method, keys.resume_key) for task in plan.tasks for keys in task.fits]
    fits += [(row["method"], row["resume_key"]) for rows in plan.copies.values() for row in rows]
    pairs = list_configured_pairs(plan.config)
    scoring = {"/".join(pair): asdict(get_score_settings(plan.config, *pair)) for pair in pairs}
    return compute_key(sorted(fits), scoring, plan.code["metric_functions"])


def _write_provenance(plan: Plan, run: Run, rows: Rows, commits: list[str]) -> None:
    directory = run.output_directory
    versions = {"python": platform.python_version(), "nncde": nncde.__version__}
    versions |= dict(sorted(plan.code["versions"].items())) | {
        "snakemake": get_version("snakemake")
    }
    provenance = plan.code | {
        "versions": versions,
        "commits": commits,
        "hardware": describe_hardware(),
        "wall_hours": _compute_wall_hours(rows["costs"], run),
        "core_hours": _sum_core_hours(pd.DataFrame(rows["costs"], columns=["total_seconds"])),
        "copied": _describe_copies(plan),
        "prepared_data_sha256": {
            name: hash_file(get_table_path(directory, name)) for name in plan.datasets
        },
        "data": plan.datasets,
        "missing_data": sorted(plan.missing_datasets),
        "failures": run.read_failures(),
        "plan_key": compute_plan_key(plan),
        "results_sha256": {name: hash_file(directory / name) for name in FILES.values()},
        "config": {key: value for key, value in plan.config.items() if key not in _LOCAL_KEYS},
    }
    write_json(provenance, directory / PROVENANCE_FILE, indent=1)


def collect_results(run: Run) -> Results:
    """Write the result files of `run`."""
    plan = Plan.read(run.plan_path)
    rows, tables = _read_store(plan, run), {}
    for name, columns in COLUMNS.items():
        parts = [pd.DataFrame(rows[name], columns=columns)]
        for directory, fits in plan.copies.items():
            parts.append(copy_rows(plan, Results(Path(directory)), fits, name))
        tables[name] = concatenate_tables(parts)
    derived_rows = load_study(plan.config).derive_metric_rows(tables["metrics"])
    tables["metrics"] = concatenate_tables([tables["metrics"], derived_rows])
    for name, table in tables.items():
        write_result_table(table, run.output_directory, name)
    _write_provenance(plan, run, rows, sorted(set(tables["costs"]["commit"])))
    return Results(run.output_directory)


def write_report(run: Run) -> None:
    """Write the result files, the tables, figures and report, and the summary for the terminal."""
    results = collect_results(run)
    tables = write_outputs(results)
    summary = format_terminal_summary(results, tables, read_json(run.plan_path)["missing_datasets"])
    run.summary_path.write_text(summary, encoding="utf-8")
