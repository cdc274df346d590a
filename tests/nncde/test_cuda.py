"""GPU results match CPU results. These tests are skipped if CUDA is unavailable."""

import numpy as np
import pandas as pd
import pytest
import torch

from nncde import load
from tests import samples
from tests.samples import RECIPES, SIMULATOR_BY_TASK, TASK_RECIPE_PAIRS, make_estimator

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
TIMES = np.linspace(0.1, 2, 5)


def predict_cdf(model, X, **path):
    return model.predict_distribution(X, **path).cdf(TIMES)


def assert_fits_agree(kind, recipe, X, y, path=None, **parameters):
    """Both fits use NumPy's random numbers, so they differ only by rounding."""
    cpu = make_estimator(kind, recipe, max_epochs=3, **parameters).fit(X, y)
    initial_allocations = torch.cuda.memory_stats().get("allocation.all.allocated", 0)
    gpu = make_estimator(kind, recipe, max_epochs=3, device="cuda", **parameters).fit(X, y)
    assert torch.cuda.memory_stats()["allocation.all.allocated"] > initial_allocations + 100
    np.testing.assert_allclose(gpu.history_, cpu.history_, atol=1e-3)
    np.testing.assert_allclose(
        predict_cdf(gpu, X, **path or {}), predict_cdf(cpu, X, **path or {}), atol=2e-3
    )


@pytest.mark.parametrize(("kind", "recipe"), TASK_RECIPE_PAIRS)
def test_gpu_fit_matches_cpu(kind, recipe):
    assert_fits_agree(kind, recipe, *SIMULATOR_BY_TASK[kind]())


@pytest.mark.parametrize("recipe", RECIPES)
def test_gpu_fit_matches_cpu_with_time_varying_covariates(recipe):
    X, y = samples.simulate_treatment_switch()
    assert_fits_agree("survival", recipe, X, y, {"intervals": y})


def test_gpu_fit_matches_cpu_with_exact_integration():
    assert_fits_agree(
        "survival", "paper", *samples.simulate_censored(), integration="exact", nodes=128
    )


@pytest.mark.parametrize(("kind", "recipe"), TASK_RECIPE_PAIRS)
def test_seeded_gpu_fit_is_reproducible(kind, recipe):
    X, y = SIMULATOR_BY_TASK[kind]()
    first, second = (make_estimator(kind, recipe, device="cuda").fit(X, y) for _ in range(2))
    # The order of scatter-adds on a GPU is nondeterministic, so the last digits may differ.
    np.testing.assert_allclose(predict_cdf(first, X), predict_cdf(second, X), atol=1e-6)


@pytest.mark.parametrize(("kind", "recipe"), TASK_RECIPE_PAIRS)
def test_saved_gpu_model_loads_on_cpu(kind, recipe, tmp_path):
    X, y = SIMULATOR_BY_TASK[kind]()
    model = make_estimator(kind, recipe, max_epochs=3, device="cuda").fit(X, y)
    model.save(tmp_path / "model.nncde")
    loaded = load(tmp_path / "model.nncde")
    assert loaded.device == "cpu"
    np.testing.assert_allclose(predict_cdf(loaded, X), predict_cdf(model, X), atol=1e-5)


def test_cli_fits_and_predicts_on_gpu(cli):
    X, y = samples.simulate_response()
    pd.DataFrame(X, columns=["a", "b"]).assign(y=y).to_csv("data.csv", index=False)
    assert cli("fit", "data.csv", "--target", "y", "-o", "m", "--device", "cuda")[0] == 0
    assert cli("predict", "m", "data.csv", "-o", "out.csv", "--device", "cuda")[0] == 0
    assert np.abs(pd.read_csv("out.csv")["mean"] - 2 * X[:, 0]).mean() < 0.15
