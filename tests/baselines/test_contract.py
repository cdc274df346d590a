"""One contract for every configured method."""

from dataclasses import replace

import numpy as np
import pytest

from nncde import intervals
from tests import samples
from workflow.engine.config.loading import load_config
from workflow.engine.config.selection import get_fit_settings
from workflow.engine.data.problem import Sample
from workflow.engine.fitting.adapter import MethodAdapter
from workflow.engine.fitting.protocol import fit_method

CONFIG = load_config({"profile": "paper"})
DATASETS = {"survival": "metabric", "regression": "qsar", "time_varying": "paths1_n3000"}
CASES = [
    (name, task)
    for name, entry in CONFIG["methods"].items()
    for task in entry["tasks"]
    if task in DATASETS
]
TIMES = np.linspace(-3, 2, 51)


@pytest.mark.parametrize(("method", "task"), CASES)
def test_predictions_are_valid_deterministic_and_use_covariates(method, task):
    settings = replace(get_fit_settings(CONFIG, DATASETS[task], method), grid={})
    X, y = (samples.SIMULATOR_BY_TASK | {"time_varying": samples.simulate_treatment_switch})[task](
        250
    )
    if method == "poisson":
        y = np.round(y).clip(0)
    if "lower_bound" in settings.params:
        settings = replace(settings, params=settings.params | {"lower_bound": y.min() - 0.1})
    test_X = (
        np.array([[0.0], [1], [0.5]])
        if task == "time_varying"
        else np.array([[-0.9, 0], [0.9, 0], [0, 0]])
    )
    path = intervals([0, 1, 2], [0] * 3, [1] * 3) if task == "time_varying" else None
    fitted, refitted = (fit_method(settings, {0: Sample(X, y)})[0] for _ in range(2))
    curves = fitted.predict(Sample(test_X, path=path)).cdf(TIMES)

    assert curves.shape == (3, len(TIMES))
    assert np.all((curves >= 0) & (curves <= 1))
    assert np.all(np.diff(curves) >= 0)
    np.testing.assert_array_equal(refitted.predict(Sample(test_X, path=path)).cdf(TIMES), curves)
    reversed_curves = fitted.predict(Sample(test_X[::-1], path=path)).cdf(TIMES)
    np.testing.assert_allclose(reversed_curves[::-1], curves, atol=1e-5)
    if method not in ("kaplan_meier", "marginal"):
        # The first covariate raises the hazard, or the response.
        difference = (curves[1] - curves[0])[TIMES > 0].mean()
        assert (-difference if task == "regression" else difference) > 0.1


@pytest.mark.parametrize("method", ["cox_cc", "cox_time", "deephit"])
def test_pycox_uses_the_cpu_when_a_gpu_is_available(method, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    settings = get_fit_settings(CONFIG, "metabric", method)
    model = MethodAdapter.from_path(settings.estimator).build_model(settings.params, seed=0)
    network = model.build(2, samples.simulate_censored(50)[1])[0].net
    assert {weights.device.type for weights in network.parameters()} == {"cpu"}
