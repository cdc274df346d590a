"""Creating a study's reference, and checking a rerun against it."""

import shutil
from collections.abc import Callable
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from workflow.engine.checks.consistency import find_edited_results
from workflow.engine.checks.documents import update_documents
from workflow.engine.checks.regression import compare_means, report_comparison
from workflow.engine.checks.tolerances import (
    MIN_SEED_COUNT,
    TOLERANCE_FILE,
    read_tolerances,
    write_tolerances,
)
from workflow.engine.config.files import ROOT, Config
from workflow.engine.config.loading import load_config
from workflow.engine.config.profiles import get_reference_directory
from workflow.engine.config.selection import list_seeds
from workflow.engine.config.validation import ConfigError
from workflow.engine.execution.collecting import compute_plan_key
from workflow.engine.execution.planning import build_plan
from workflow.engine.execution.runner import lock_output_directory
from workflow.engine.merging import merge_results
from workflow.engine.reporting.outputs import write_outputs
from workflow.engine.scoring.metrics import check_metrics
from workflow.engine.storage.results import FILES, PROVENANCE_FILE, Results

# Runs the workflow for some overrides, and raises if it fails.
Runner = Callable[[Config], None]


def open_reference(config: Config) -> Results:
    """Open the reference. A user's own is presented with the titles and tables in `config`."""
    check_metrics(config)
    reference = Results(get_reference_directory(config), config if "reference" in config else None)
    if not reference.exists():
        raise ValueError(f"{reference.directory} holds no reference. `nncde promote` writes it.")
    return reference


def _check_reference_is_writable(config: Config, allows_subset: bool = False) -> None:
    directory = get_reference_directory(config)
    if "reference" not in config:
        if Path.cwd().resolve() != ROOT.resolve():
            raise ConfigError("reference", "name a directory; the built-in reference is read-only.")
        if config.keys() & {"only_methods", "only_datasets"} and not allows_subset:
            problem = (
                "name a directory; this run covers only part of the built-in reference. "
                "`nncde promote --merge` replaces that part."
            )
            raise ConfigError("reference", problem)
    if not Results(directory).exists() and any(directory.glob("[!.]*")):
        raise ConfigError("reference", f"{directory} is not empty, and holds no reference.")


def rebuild_reference_outputs(config: Config) -> None:
    """Rewrite the reference's tables, figures and report, and the blocks in the documents."""
    _check_reference_is_writable(config)
    _write_reference_outputs(config)


def _write_reference_outputs(config: Config) -> None:
    reference = open_reference(config)
    update_documents(config, reference, write_outputs(reference))
    print(f"Wrote the tables, figures and report.md in {reference.directory}")


def _open_finished_run(config: Config) -> Results:
    results = Results(Path(config["output"]))
    if not results.exists():
        raise ValueError(f"{results.directory} holds no finished run. `nncde reproduce` makes it.")
    if results.missing_datasets or results.failures:
        raise ValueError(f"The run is incomplete; {results.directory / 'report.md'} says why.")
    if problems := find_edited_results(results):
        raise ValueError(f"{problems[0]}. Run `nncde reproduce` again.")
    with lock_output_directory(results.directory):
        plan_key = compute_plan_key(build_plan(config))
    if results.provenance.get("plan_key") != plan_key:
        raise ValueError(
            f"The data, settings or code have changed since the run in {results.directory}. "
            "Run `nncde reproduce` again."
        )
    return results


def _read_metrics_over_seeds(overrides: Config, results: Results, run: Runner) -> pd.DataFrame:
    """Return the run's metrics, with further seeds if it has too few to estimate their spread."""
    metrics, seeds = results.read_table("metrics"), list_seeds(results.config)
    costs = results.read_table("costs")
    methods = sorted(set(costs.loc[~costs["copied"], "method"]))
    if len(seeds) >= MIN_SEED_COUNT or not methods:
        return metrics
    unused_seeds = (seed for seed in count() if seed not in seeds)
    extra_seeds = list(islice(unused_seeds, MIN_SEED_COUNT - len(seeds)))
    print(f"Fitting the seeds {extra_seeds}, since tolerances need {MIN_SEED_COUNT} seeds.")
    directory = results.directory / "tolerances"
    run(overrides | {"seeds": extra_seeds, "only_methods": methods, "output": str(directory)})
    return pd.concat([metrics, Results(directory).read_table("metrics")])


def _copy_result_files(source_directory: Path, directory: Path) -> None:
    for name in [*FILES.values(), PROVENANCE_FILE]:
        shutil.copy(source_directory / name, directory)


def merge_run(overrides: Config) -> None:
    """Replace the reference's rows that the finished run has, and retain all others."""
    config = load_config(overrides)
    _check_reference_is_writable(config, allows_subset=True)
    results, reference = _open_finished_run(config), open_reference(config)
    if problems := find_edited_results(reference):
        raise ValueError(f"Cannot merge: {problems[0]}.")
    with TemporaryDirectory() as directory:
        merge_results(results, reference, Path(directory))
        _copy_result_files(Path(directory), reference.directory)
    _write_reference_outputs(config)


def promote_run(overrides: Config, run: Runner, keeps_tolerances: bool = False) -> None:
    """Make the finished run the reference."""
    config = load_config(overrides)
    _check_reference_is_writable(config)
    results, directory = _open_finished_run(config), get_reference_directory(config)
    metrics = None if keeps_tolerances else _read_metrics_over_seeds(overrides, results, run)
    directory.mkdir(parents=True, exist_ok=True)
    _copy_result_files(results.directory, directory)
    if metrics is not None:
        write_tolerances(metrics, directory)
    rebuild_reference_outputs(config)


def check_run(overrides: Config, run: Runner) -> list[str]:
    """Rerun the study, and return the means that are outside their tolerance of the reference."""
    config = load_config(overrides)
    reference = open_reference(config)
    if not (reference.directory / TOLERANCE_FILE).exists():
        raise ValueError(
            f"{reference.directory} has no {TOLERANCE_FILE}. `nncde promote` writes it."
        )
    reference_metrics = reference.read_table("metrics")
    reference_metrics = reference_metrics[~reference_metrics["copied"]]
    # With `resume`, a result would otherwise be compared with its own copy.
    refit = sorted(set(reference_metrics["method"]) & config["methods"].keys())
    run(overrides | {"refit": refit, "require_data": True})
    results = Results(Path(config["output"]))
    metrics = results.read_table("metrics")
    for method in sorted(set(metrics["method"]) - set(reference.read_table("metrics")["method"])):
        print(f"Not checked, since the reference lacks it: {method}")
    for failure in results.failures:
        print("{method} {outcome} on {dataset}. {reason}".format(**failure))
    comparison = compare_means(metrics, reference_metrics, read_tolerances(reference.directory))
    return find_edited_results(reference) + report_comparison(comparison)
