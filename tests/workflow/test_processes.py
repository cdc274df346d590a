"""Worker processes and Snakemake itself. Everything else is tested in one process."""

import hashlib
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import h5py
import numpy as np
import psutil
import pytest
import yaml

from tests import samples
from tests.workflow.in_process import read_fit_sizes, run_in_process
from tests.workflow.loopback import serve_files
from tests.workflow.small_run import read_metrics, run_command, write_example
from workflow.engine.config.files import ROOT
from workflow.engine.config.loading import load_config
from workflow.engine.execution.collecting import collect_results
from workflow.engine.execution.planning import write_plan
from workflow.engine.execution.supervisor import JobError, run_job
from workflow.engine.execution.tasks import Run
from workflow.engine.reporting.outputs import build_tables, format_terminal_summary

REPRODUCE = [sys.executable, "-m", "nncde", "reproduce", "--config", "my.yaml", "--cores", "1"]
WAIT_TIMEOUT = 300
FAULTY_ADAPTER = '''
import os, subprocess, sys, time
from pathlib import Path
from adapter import Ridge

class Faulty(Ridge):
    """Executes the next line of faults.txt, if there is one."""

    def fit(self, X, y):
        fault, _, rest = Path("faults.txt").read_text().partition("\\n")
        Path("faults.txt").write_text(rest)
        exec(fault)
        return super().fit(X, y)

def hang():
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    Path("child.tmp").write_text(str(child.pid))
    Path("child.tmp").rename("child.pid")
    time.sleep(600)
'''


def configure_faults(study, *faults, **entry):
    Path("faulty.py").write_text(FAULTY_ADAPTER)
    Path("faults.txt").write_text("\n".join(faults))
    return study | {"methods": study["methods"] | {"faulty": {"class": "faulty.Faulty"} | entry}}


def wait_until(condition):
    deadline = time.monotonic() + WAIT_TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def test_a_peer_that_raises_crashes_or_hangs_is_reported_and_retried(study, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(ROOT), os.getcwd()]))
    faults = "raise MemoryError", "os.kill(os.getpid(), 9)", "hang()"
    study["datasets"]["toy"]["folds"] = 4
    run_in_process(study)
    overrides = configure_faults(study, *faults, folds_per_job=1, timeout=3) | {
        "jobs_per_method": 1
    }
    run = Run(Path("results/runs/study"))
    write_plan(load_config(overrides), run)
    run_job(run, "faulty-0", "job.log")
    results = collect_results(run)
    tables = build_tables(results)
    summary = format_terminal_summary(results, tables, {})
    assert "faulty failed on toy. MemoryError" in summary
    assert "faulty failed on toy. The process ended with status -9." in summary
    assert "faulty timed out on toy. No result within 3 s." in summary
    assert [row[2] for row in tables["main"].rows][1:] == ["failed"]
    assert (run.read_progress(), "Traceback" in Path("job.log").read_text()) == ((4, 4), True)
    wait_until(lambda: has_ended(int(Path("child.pid").read_text())))

    read_fit_sizes()
    assert run_in_process(overrides).failures == []
    assert len(read_fit_sizes()) == 3


@pytest.mark.parametrize(
    ("entry", "overrides"), [({"required": True}, {}), ({}, {"reference_method": "faulty"})]
)
def test_the_failure_of_a_required_or_reference_method_stops_the_run(study, entry, overrides):
    with pytest.raises(JobError, match="faulty failed on toy. ZeroDivisionError"):
        run_in_process(configure_faults(study, "1 / 0", **entry) | overrides)


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_no_process_and_resumes(study, signal_number):
    overrides = configure_faults(study, "", "hang()") | {"only_methods": ["faulty"]}
    Path("my.yaml").write_text(yaml.safe_dump(overrides))
    with subprocess.Popen(REPRODUCE, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: Path("child.pid").exists() or process.poll() is not None)
        descendants = psutil.Process(process.pid).children(recursive=True)
        if signal_number == signal.SIGKILL:  # as when the machine loses power
            for descendant in descendants:
                descendant.kill()
        process.send_signal(signal_number)
    wait_until(lambda: all(has_ended(descendant.pid) for descendant in descendants))
    assert int(Path("child.pid").read_text()) in [descendant.pid for descendant in descendants]
    assert len(read_fit_sizes()) == 1
    if signal_number == signal.SIGKILL:
        assert "Mean squared error" in run_command(REPRODUCE, ".")
        assert len(read_fit_sizes()) == 2


def test_a_failed_job_shows_its_cause_and_its_log(tmp_path):
    write_example(tmp_path)
    (tmp_path / "trial.csv").write_text("a,b\n1,2\n")
    output = run_command(REPRODUCE, tmp_path, expected_status=1)
    assert re.search(r"\$.datasets.trial. There is no column 'time'", output)
    assert "Traceback" in (tmp_path / re.search(r"The job's log is (.*)", output)[1]).read_text()
    assert output.count("\n") < 8


def write_simulated_files(directory):
    """Write files in the formats of the paper's, and return them by data set."""
    X, y = samples.simulate_censored(200)
    with h5py.File(directory / "survival.h5", "w") as file:
        for part, rows in {"train": slice(150), "test": slice(150, None)}.items():
            for name, values in {"x": X, "t": y["time"], "e": y["event"].astype(int)}.items():
                file[f"{part}/{name}"] = values[rows]
    X, y = samples.simulate_response(200)
    np.savetxt(directory / "qsar.csv", np.c_[X, X**2, X**3, y], delimiter=";")
    return dict.fromkeys(["support", "metabric"], directory / "survival.h5") | {
        "qsar": directory / "qsar.csv"
    }


def serve_datasets(paths):
    """Return a server of each data set's file under its pinned URL path, and those paths."""
    entries = load_config({})["datasets"]
    url_paths = {name: urlsplit(entries[name]["url"]).path for name in paths}
    return serve_files({url_paths[name]: paths[name].read_bytes() for name in paths}), url_paths


def test_downloads_and_a_users_method_reach_the_papers_tables_with_nothing_set(tmp_path):
    paths = write_simulated_files(tmp_path)
    server, url_paths = serve_datasets(paths)
    environment = {name: os.environ[name] for name in os.environ if not name.startswith("NNCDE_")}
    environment |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path), "no_proxy": "127.0.0.1"}
    config = write_example(tmp_path)
    with server as address, socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))  # it does not listen, so the download is refused
        missing_url = f"http://127.0.0.1:{unused_socket.getsockname()[1]}/absent.h5"
        datasets = config["datasets"] | {"gbsg": {"url": missing_url}}
        for name, path in paths.items():
            sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
            datasets[name] = {"url": address + url_paths[name], "sha256": sha256}
        methods = ["exponential", "l2"]
        write_example(tmp_path, datasets=datasets, only_datasets=[*datasets], only_methods=methods)
        output = run_command(REPRODUCE, tmp_path, env=environment)

    assert re.findall("Not run: .*? Get \\S+", output) == [
        f"Not run: gbsg. The download failed. Get {missing_url}"
    ]
    assert max(map(len, output.partition("Tables, figures")[0].splitlines())) <= 120
    assert re.search(r"Rot.&GBSG .*not run", output)
    assert re.search(r"QSAR +Mean squared error +0\.\d+", output)
    scores = read_metrics(tmp_path).groupby(["dataset", "metric"])["value"].mean()
    assert min(scores[name, "c_index"] for name in ("trial", "support", "metabric")) > 0.6
    assert scores["qsar", "r2"] > 0.6
    for name in "table4.md", "table4.tex", "leaderboard.md":
        text = (tmp_path / "results/runs/quick/tables" / name).read_text(encoding="utf-8")
        expected_parts = "Exponential", "My trial", f"{scores['trial', 'c_index']:.3f}"[:4]
        assert all(part in text for part in expected_parts)


def test_the_real_files_go_from_a_server_to_a_table(paper_data, study, monkeypatch):
    monkeypatch.delenv("NNCDE_DATA_DIR", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.os_cache", lambda name: Path("cache"))
    server, url_paths = serve_datasets(paper_data)
    with server as address:
        datasets = {name: {"url": address + path} for name, path in url_paths.items()}
        methods = study["methods"]["ridge"] | {"tasks": ["regression"]}
        overrides = {
            "datasets": datasets,
            "only_datasets": [*datasets],
            "methods": {"ridge": methods},
        }
        overrides |= {"only_methods": ["cox_linear", "ridge"], "metrics": {"survival": ["c_index"]}}
        results = run_in_process(overrides)
    assert results.missing_datasets == []
    c_index = results.get_values("metabric", "cox_linear", "c_index").mean()
    assert c_index == pytest.approx(0.63, abs=0.02)
    assert {path.stem for path in Path("cache").rglob("*.*")} == {
        p.stem for p in paper_data.values()
    }
    assert build_tables(results).keys() == {"table5", "leaderboard"}
