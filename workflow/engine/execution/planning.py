"""The first step of a run: prepare the data, compute the keys, and assign missing fits to jobs."""

import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from itertools import groupby, product
from pathlib import Path

from workflow.engine.config import selection
from workflow.engine.config.files import Config
from workflow.engine.config.profiles import get_profile
from workflow.engine.data.download import fetch_datasets, list_remote_files
from workflow.engine.data.loading import describe_dataset, load_dataset
from workflow.engine.execution import keys
from workflow.engine.execution.preflight import check_classes, check_references
from workflow.engine.execution.resume import Reference, list_references
from workflow.engine.execution.tasks import Plan, Run, Task
from workflow.engine.scoring.metrics import get_score_settings
from workflow.engine.storage.hashing import compute_key
from workflow.engine.storage.sources import SourceIndex, get_module_name
from workflow.engine.storage.store import Store


def _prepare_dataset(plan: Plan, name: str) -> keys.DataKeys:
    """Load a data set anew, so that its key follows its content and not a modification time."""
    output_directory = Path(plan.config["output"])
    log_path = output_directory / "logs" / "prepare" / f"{name}.log"
    log_path.parent.mkdir(parents=True, exist_ok=True)
    with log_path.open("w", encoding="utf-8") as log, redirect_stdout(log):
        try:
            data = load_dataset(plan.config["datasets"][name])
        except ValueError as error:
            raise ValueError(f"Cannot load $.datasets.{name}. {error}") from error
    data.write(output_directory, name)
    content_hash = data.compute_content_hash()
    plan.datasets[name] = describe_dataset(data) | {"content_sha256": content_hash}
    split_keys = [compute_key(indices.tolist()) for indices in data.test_indices or ()]
    for split, indices in enumerate(data.training_indices or ()):
        split_keys[split] = compute_key(split_keys[split], indices.tolist())
    return keys.DataKeys(content_hash, split_keys)


def _prepare_data(plan: Plan, index: SourceIndex, name: str) -> keys.DataKeys:
    if selection.is_simulated(plan.config, name):
        module = get_module_name(get_profile(plan.config).simulation_class)
        return keys.DataKeys(name, code=index.find_dependencies(module).compute_key())
    return _prepare_dataset(plan, name)


def _build_tasks(
    config: Config, index: SourceIndex, data: keys.DataKeys, dataset: str, method: str
) -> Iterator[Task]:
    """Yield a task with all splits for each seed and training fraction."""
    entry, is_simulated = config["methods"][method], data.splits is None
    if data.splits is None:
        split_count = selection.count_replications(config, dataset, method)
    else:
        split_count = len(data.splits)
    base_settings = selection.get_fit_settings(config, dataset, method)
    scoring = get_score_settings(config, dataset, method)
    code = keys.find_method_code(index, base_settings), keys.find_scoring_code(index, scoring)
    source_hashes = {str(file.path): file.sha256 for part in code for file in part.files.values()}
    variants = product(selection.list_seeds(config), selection.list_train_fractions(config))
    for seed, fraction in variants:
        settings = replace(base_settings, seed=seed, train_fraction=fraction)
        yield Task(
            experiment=selection.get_experiment(config, dataset),
            method=method,
            simulation_class=get_profile(config).simulation_class if is_simulated else None,
            settings=settings,
            scoring=scoring,
            score_key=keys.compute_score_key(index, scoring),
            fits=keys.compute_fit_keys(index, settings, data, split_count),
            timeout=entry.get("timeout", config["timeout"]),
            is_required=entry.get("required", False) or method == config.get("reference_method"),
            source_hashes=source_hashes,
        )


def _assign_fits(plan: Plan, task: Task, references: list[Reference]) -> None:
    """Add each fit of `task` to `plan.copies` if only a reference has it, or to `plan.tasks`."""
    if task.method in plan.config.get("refit", ()):
        references = []
    store, fits = Store(Path(plan.config["output"])), []
    for fit in task.fits:
        # A stored fit is preferred to a copy, since it has predictions.
        for reference in [] if store.find_fit(fit) else references:
            if reference.contains(plan, task.method, task.settings, fit):
                row = task.get_coordinates(fit.split) | {"resume_key": fit.resume_key}
                plan.copies.setdefault(str(reference.results.directory), []).append(row)
                break
        else:
            fits.append(fit)
    if task.simulation_class:
        size = plan.config["replications_per_job"]
    else:
        size = plan.config["methods"][task.method].get(
            "folds_per_job", plan.config["folds_per_job"]
        )
    for _, group in groupby(fits, lambda fit: fit.split // size):
        plan.tasks.append(replace(task, fits=list(group)))


def _record_code(plan: Plan, index: SourceIndex, task: Task) -> None:
    method_code = keys.find_method_code(index, task.settings)
    plan.code["method_code"][task.method] |= {task.settings.estimator: method_code.compute_key()}
    for code in method_code, keys.find_scoring_code(index, task.scoring):
        plan.code["user_code_sha256"] |= code.user_hashes
        plan.code["versions"] |= code.versions
    for path in task.scoring.list_function_paths():
        plan.code["metric_functions"][path] = keys.compute_function_key(index, path)


def build_plan(config: Config) -> Plan:
    """Validate `config`, write the prepared data, and compute the keys of all requested fits."""
    index = SourceIndex()
    check_references(config, index)
    pairs = list(selection.list_configured_pairs(config))
    datasets = list(dict.fromkeys(dataset for dataset, _ in pairs))
    files = {name: list_remote_files(config["datasets"].get(name, {})) for name in datasets}
    plan = Plan(config, fetch_datasets(files, config["require_data"]))
    plan.code = {name: {} for name in ("versions", "user_code_sha256", "metric_functions")}
    plan.code["method_code"] = {method: {} for _, method in pairs}
    references = list_references(config)
    data_keys = {
        name: _prepare_data(plan, index, name)
        for name in datasets
        if name not in plan.missing_datasets
    }
    for dataset, method in pairs:
        if dataset in data_keys:
            for task in _build_tasks(config, index, data_keys[dataset], dataset, method):
                _record_code(plan, index, task)
                _assign_fits(plan, task, references)
    return plan


def list_pending_tasks(plan: Plan) -> list[Task]:
    """List the tasks, reduced to the fits that the store lacks or has not scored."""
    store, tasks = Store(Path(plan.config["output"])), []
    for task in plan.tasks:
        fits = [fit for fit in task.fits if not store.find_scores(fit, task.score_key)]
        if fits:
            tasks.append(replace(task, fits=fits))
    return tasks


def group_into_jobs(config: Config, tasks: list[Task]) -> dict[str, list[Task]]:
    """Distribute each method's tasks over at most `jobs_per_method` jobs.

    A job imports its method once. Methods never share a job, since LightGBM and torch cannot share
    a process on macOS.
    """
    tasks_by_method = defaultdict(list)
    for task in tasks:
        tasks_by_method[task.method].append(task)
    jobs = {}
    for method, method_tasks in tasks_by_method.items():
        task_count, entry = len(method_tasks), config["methods"][method]
        max_job_count = entry.get("jobs_per_method", config.get("jobs_per_method", task_count))
        job_count = min(task_count, max_job_count)
        for number in range(job_count):
            jobs[f"{method}-{number}"] = method_tasks[number::job_count]
    return jobs


def write_plan(config: Config, run: Run) -> None:
    """Write the plan and the jobs of `run`, and delete those of earlier runs."""
    for directory in run.directory.parent.glob("[0-9]*"):
        if directory != run.directory and directory.name.isdigit():
            shutil.rmtree(directory)
    plan = build_plan(config)
    tasks = list_pending_tasks(plan)
    check_classes(config, tasks)
    for job, job_tasks in group_into_jobs(config, tasks).items():
        run.write_job(job, job_tasks)
    plan.write(run.plan_path)
