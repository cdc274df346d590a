"""Fitting learners in threads changes no result."""

import threading

import numpy as np
import pytest
import torch

from nncde.learners import base
from nncde.learners.linear import LinearHazardLearner
from nncde.learners.neural.optimizer import StackedAdam
from nncde.learners.threads import map_in_threads
from tests.samples import SIMULATOR_BY_TASK, make_estimator


@pytest.fixture(autouse=True)
def restored_thread_count():
    thread_count = torch.get_num_threads()
    yield
    torch.set_num_threads(thread_count)


def test_map_in_threads_is_concurrent_and_preserves_order():
    barrier = threading.Barrier(2, timeout=60)

    def wait_for_other_thread(item):
        barrier.wait()
        return item

    torch.set_num_threads(2)
    assert map_in_threads(wait_for_other_thread, "abcd", parallel=True) == list("abcd")
    assert torch.get_num_threads() == 2


@pytest.mark.parametrize(
    ("kind", "owner", "method_name"),
    [("survival", LinearHazardLearner, "fit"), ("regression", StackedAdam, "step")],
)
def test_threaded_fit_equals_serial_fit(kind, owner, method_name, monkeypatch):
    thread_ids = set()
    method = getattr(owner, method_name)

    def record_thread(*arguments):
        thread_ids.add(threading.get_ident())
        return method(*arguments)

    monkeypatch.setattr(owner, method_name, record_thread)
    monkeypatch.setattr(base, "_MIN_SUBJECTS_FOR_THREADS", 0)
    X, y = SIMULATOR_BY_TASK[kind](200)
    torch.set_num_threads(1)
    expected = make_estimator(kind, "default", max_epochs=3).fit(X, y).predict(X)
    assert thread_ids == {threading.get_ident()}

    torch.set_num_threads(2)
    model = make_estimator(kind, "default", max_epochs=3).fit(X, y)
    assert thread_ids - {threading.get_ident()}
    torch.set_num_threads(1)
    np.testing.assert_allclose(model.predict(X), expected, rtol=0, atol=1e-9)
