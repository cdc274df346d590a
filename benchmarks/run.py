"""Run the workloads one at a time, each in a fresh process on one thread, and print the tables."""

import json
import multiprocessing
import os
import resource
import subprocess
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tabulate import tabulate

Measurements = dict[str, float]
Row = tuple[str, Measurements]

_ROOT = Path(__file__).parents[1]
_LAST_RELEASE = "c15b652"
_LIBRARIES = "OMP", "OPENBLAS", "MKL", "NUMBA"


def _run_workload(name: str, *arguments: Any) -> Measurements:
    warnings.simplefilter("ignore")
    workload = getattr(import_module("benchmarks.workloads"), name)
    measurements = dict(workload(*arguments))
    peak = max(
        resource.getrusage(process_kind).ru_maxrss
        for process_kind in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    return measurements | {"peak_mb": peak / (2**20 if sys.platform == "darwin" else 2**10)}


def measure_workload(name: str, *arguments: Any) -> Measurements:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_run_workload, name, *arguments).result()


def _add_time_ratios(baseline: Row, others: list[Row], *phases: str) -> Iterator[Row]:
    """Yield each row with the ratio of its time in `phases` to that of `baseline`."""
    for name, measurements in [baseline, *others]:
        ratio = sum(measurements[phase] for phase in phases) / sum(
            baseline[1][phase] for phase in phases
        )
        yield name, measurements | {"ratio": ratio}


def benchmark_peers() -> Iterator[Row]:
    peers_by_dataset = {
        "support": ["pycox", "cox_time", "rsf"],
        "flchain": ["pycox", "cox_time", "rsf"],
        "survival:300:5": ["pycox", "cox_time", "rsf"],
        "setup2_n5000_c0.5": ["ngboost"],
        "regression:5000:10": ["ngboost"],
    }
    for data, peer_methods in peers_by_dataset.items():
        rows = [
            (f"{data}, {method}", measure_workload("time_fit_and_predict", method, data))
            for method in ["nncde", *peer_methods]
        ]
        yield from _add_time_ratios(rows[0], rows[1:], "fit", "predict")


def benchmark_sizes() -> Iterator[Row]:
    for data in (
        "regression:300:5",
        "survival:10000:5",
        "survival:10000:200",
        "regression:10000:200",
    ):
        yield data, measure_workload("time_fit_and_predict", "nncde", data)
    for kind in "survival", "regression":
        rows = [
            (f"{kind}, {row_count:,} rows", measure_workload("time_all_rows", kind, row_count))
            for row_count in (10**5, 10**6)
        ]
        yield from _add_time_ratios(rows[0], rows[1:], "fit", "predict")


def benchmark_integration() -> Iterator[Row]:
    rows = [
        (
            f"METABRIC, {integration_mode}",
            measure_workload("time_paper_fit", integration_mode, "metabric"),
        )
        for integration_mode in ("sampled", "exact")
    ]
    yield from _add_time_ratios(rows[0], rows[1:], "fit")
    counts = {"sampled": 20, "exact": 1}
    rows = [
        (
            f"n = 5000, {integration_mode}",
            measure_workload(
                "time_epochs", "paper", integration_mode, "setup1_n5000_c0.5", epoch_count
            ),
        )
        for integration_mode, epoch_count in counts.items()
    ]
    yield from _add_time_ratios(rows[0], rows[1:], "epoch")


def benchmark_paths() -> Iterator[Row]:
    for recipe in "paper", "default":
        rows = [
            (
                f"{recipe}, {data}",
                measure_workload(
                    "time_epochs", recipe, "sampled", data, 4 if recipe == "default" else 20
                ),
            )
            for data in ("fixed", "paths1_n3000")
        ]
        yield from _add_time_ratios(rows[0], rows[1:], "epoch")


def benchmark_grid() -> Iterator[Row]:
    yield from _add_time_ratios(
        ("stacked", measure_workload("time_grid_search", True)),
        [("sequential", measure_workload("time_grid_search", False))],
        "fit",
    )
    yield "one large matrix product", measure_workload("measure_matmul_gflops")


def benchmark_scoring() -> Iterator[Row]:
    rows = [
        (tool, measure_workload("time_scoring", tool, 20_000)) for tool in ("nncde", "EvalSurv")
    ]
    yield from _add_time_ratios(rows[0], rows[1:], "scoring")


def benchmark_cli() -> Iterator[Row]:
    for row_count in 300, 30_000:
        yield f"{row_count:,} rows", measure_workload("time_cli", row_count)


def benchmark_methods() -> Iterator[Row]:
    for kind, recipe, row_count in product(
        ("survival", "regression"), ("default", "paper"), (1, 5000)
    ):
        measurements = measure_workload("time_distribution_methods", kind, recipe, row_count)
        yield f"{kind}, {recipe}, {row_count:,} rows", measurements


def benchmark_convergence() -> Iterator[Row]:
    data = "setup1_n5000_c0.5"
    for integration_mode, seed in ("sampled", 0), ("sampled", 1), ("sampled", 2), ("exact", 0):
        yield (
            f"n = 5000, {integration_mode}, seed {seed}",
            measure_workload("time_paper_fit", integration_mode, data, seed),
        )


def benchmark_devices() -> Iterator[Row]:
    paper = {"recipe": "paper"}
    for name, data, parameters in (
        ("default", "survival:5000:10", {}),
        ("default", "survival:10000:200", {}),
        ("default", "survival:100000:10", {}),
        ("default", "regression:5000:10", {}),
        ("paper", "survival:5000:10", paper),
        ("paper, 256 nodes", "survival:5000:10", paper | {"nodes": 256}),
        ("paper, exact", "survival:1500:10", paper | {"integration": "exact"}),
    ):
        rows = [
            (f"{name}, {data}, {device}", measure_workload("time_device", device, data, parameters))
            for device in ("cuda", "cpu")
        ]
        yield from _add_time_ratios(rows[0], rows[1:], "fit", "predict")


def _measure_source_tree(
    source_directory: Path, thread_count: int, *workload: object
) -> Measurements:
    """Run `public_api.py` against the package in `source_directory`."""
    limits = {f"{library}_NUM_THREADS": str(thread_count) for library in _LIBRARIES}
    command = [sys.executable, "-P", str(_ROOT / "benchmarks/public_api.py"), json.dumps(workload)]
    environment = os.environ | limits | {"PYTHONPATH": str(source_directory)}
    return json.loads(subprocess.check_output(command, env=environment))


def benchmark_release() -> Iterator[Row]:
    """Compare the working tree with `_LAST_RELEASE`."""
    with TemporaryDirectory() as directory:
        archive = subprocess.check_output(["git", "archive", _LAST_RELEASE, "nncde"], cwd=_ROOT)
        subprocess.run(["tar", "-x", "-C", directory], input=archive, check=True)
        for workload in (
            ("regression", "smooth", 400, 10),
            ("regression", "kinked", 400, 10),
            ("regression", "smooth", 5000, 10),
            ("regression", "kinked", 5000, 10),
            ("regression", "smooth", 200, 3000),
            ("survival", "smooth", 200, 3000),
            ("survival", "smooth", 5000, 10),
        ):
            current, released = (
                _measure_source_tree(code, 1, *workload) for code in (_ROOT, Path(directory))
            )
            speedups = {
                f"{key} gain": released[key] / current[key]
                for key in ("fit", "quantiles", "samples")
            }
            yield ", ".join(map(str, workload)), current | speedups


def benchmark_threads() -> Iterator[Row]:
    for kind in "regression", "survival":
        rows = [
            (
                f"{kind}, {thread_count} thread(s)",
                _measure_source_tree(_ROOT, thread_count, kind, "smooth", 20_000, 10),
            )
            for thread_count in (2, 1)
        ]
        yield from _add_time_ratios(rows[0], rows[1:], "fit")


def benchmark_outcomes() -> Iterator[Row]:
    for row_count in 5000, 10**6:
        rows = [
            (
                f"{row_count:,} rows, {cause_count} cause(s)",
                measure_workload("time_competing_risks", row_count, cause_count),
            )
            for cause_count in (1, 3)
        ]
        yield from _add_time_ratios(rows[0], rows[1:], "fit")
    yield "forecaster, a million rows", measure_workload("time_forecaster", 10**6)


def benchmark_reports() -> Iterator[Row]:
    for kind in "survival", "regression":
        rows = [
            (f"{kind}, {row_count:,} rows", measure_workload("time_reports", kind, row_count))
            for row_count in (10**4, 10**5)
        ]
        yield from _add_time_ratios(rows[0], rows[1:], "validate", "explain")


def main() -> None:
    from workflow.engine.storage.provenance import describe_hardware

    for library in _LIBRARIES:
        os.environ[f"{library}_NUM_THREADS"] = "1"
    defaults = (
        benchmark_peers,
        benchmark_sizes,
        benchmark_integration,
        benchmark_paths,
        benchmark_grid,
        benchmark_scoring,
        benchmark_cli,
        benchmark_methods,
        benchmark_outcomes,
        benchmark_reports,
        benchmark_threads,
    )
    optional = benchmark_release, benchmark_convergence, benchmark_devices
    default_sections = {
        function.__name__.removeprefix("benchmark_"): function for function in defaults
    }
    sections = default_sections | {
        function.__name__.removeprefix("benchmark_"): function for function in optional
    }
    print(f"{describe_hardware()}; one thread; times in seconds.")
    for name in sys.argv[1:] or default_sections:
        rows = [{"work": workload} | measurements for workload, measurements in sections[name]()]
        print(f"\n### {name}\n\n{tabulate(rows, 'keys', 'github', floatfmt='.4g')}", flush=True)


if __name__ == "__main__":
    main()
