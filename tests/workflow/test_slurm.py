import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.workflow.small_run import read_metrics, run_command, write_example
from workflow.engine.config.files import ROOT


@pytest.mark.slurm
def test_slurm_gives_the_local_read_metrics(tmp_path):
    assert shutil.which("slurmctld"), (
        "Install Debian's slurm-wlm, munge and iproute2, and run as root."
    )
    snakemake = [
        sys.executable,
        "-m",
        "snakemake",
        "-s",
        ROOT / "Snakefile",
        "--configfile",
        "my.yaml",
    ]
    for name in "local", "cluster":
        (tmp_path / name).mkdir()
        write_example(tmp_path / name, only_methods=["nncde", "exponential"])
    run_command([*snakemake, "--cores", "2"], tmp_path / "local")
    # The test cluster has no accounting, so its queue is polled instead.
    options = ["--profile", ROOT / "workflow/profiles/slurm", "--slurm-status-command", "squeue"]
    options += [
        "--slurm-init-seconds-before-status-checks",
        "2",
        "--seconds-between-status-checks",
        "2",
    ]
    cluster = ["unshare", "--net", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"]
    cluster += ["bash", Path(__file__).with_name("one_node_slurm.sh")]
    log = run_command([*cluster, *snakemake, *options], tmp_path / "cluster", timeout=1200)
    assert log.count("has been submitted with SLURM jobid") >= 3
    pd.testing.assert_frame_equal(
        read_metrics(tmp_path / "cluster"), read_metrics(tmp_path / "local")
    )
