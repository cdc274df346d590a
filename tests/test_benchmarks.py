"""The workloads of `make bench` still run. Their times are not asserted."""

import pytest

from benchmarks import workloads


@pytest.mark.parametrize("method", ["pycox", "cox_time", "rsf"])
def test_peer_workload_ranks_better_than_chance(method):
    assert workloads.time_fit_and_predict(method, "survival:150:3")["c_index"] > 0.55


def test_epoch_workload_reports_its_phases():
    phases = workloads.time_epochs("paper", "sampled", "setup1_n100_c1", 1)
    assert phases.keys() == {"prepare", "epoch"}
