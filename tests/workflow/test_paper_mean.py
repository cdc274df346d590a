"""Tables 3 and 5 score the paper's method with the sum in section 3.2."""

import numpy as np
import pytest

from nncde import load
from nncde.learners.base import Query
from workflow.engine.config.loading import load_config
from workflow.engine.config.selection import get_fit_settings
from workflow.engine.fitting.protocol import fit_method
from workflow.engine.scoring.metrics import get_score_settings
from workflow.engine.scoring.scores import compute_scores
from workflow.suite.simulations.catalogue import Replications

SCENARIO = "setup2_n60_c1"
CONFIG = load_config({"simulations": {"table3": {"cells": [SCENARIO]}}})


def compute_mean_by_loop(knots, cumulative_hazard, half_size):
    """Evaluate equation 7 at each training response, and sum t (F(t) - F(previous t))."""
    mean, previous_cdf = 0.0, 0.0
    for t, hazard in zip(knots, cumulative_hazard, strict=True):
        cdf = 1 - (half_size - 1) / half_size * np.exp(-hazard)
        mean += t * (cdf - previous_cdf)
        previous_cdf = cdf
    return mean


@pytest.mark.parametrize(
    ("method", "network_count"), [("nncde_paper", 2), ("nncde_paper_single", 1)]
)
def test_recorded_errors_equal_a_loop_over_the_papers_formula(method, network_count, tmp_path):
    problem = Replications(SCENARIO)
    training, test = problem.get_training_sample(0), problem.get_test_sample(0)
    fitted = fit_method(get_fit_settings(CONFIG, SCENARIO, method), {0: training})[0]
    fitted.predict(test).save(tmp_path / "prediction.nncde")
    distribution = load(tmp_path / "prediction.nncde")
    scores = compute_scores(distribution, problem, 0, get_score_settings(CONFIG, SCENARIO, method))

    regressor = getattr(fitted.model, "regressor_", fitted.model)
    x = regressor.encoder_.transform(
        fitted.features.encoder.transform(test.X, warn=False), warn=False
    )
    query = Query(x, np.arange(len(x)), None, "cpu")
    network_means = []
    for network in regressor.ensemble_.models:
        assert np.isin(network.knots, training.y).all()
        hazards = network.predict_components(query)[0].compute_cumulative_hazard(
            network.knots[None]
        )
        network_means.append([compute_mean_by_loop(network.knots, row, 30) for row in hazards])
    assert len(network_means) == network_count
    squared_errors = (test.y - np.mean(network_means, axis=0)) ** 2

    assert scores["mse"] == pytest.approx(squared_errors.mean(), rel=1e-5)
    assert scores["median_se"] == pytest.approx(np.median(squared_errors), rel=1e-4)
    assert scores["r2"] == pytest.approx(1 - squared_errors.mean() / test.y.var(), rel=1e-4)
    assert scores["mse_builtin"] == pytest.approx(np.mean((test.y - distribution.mean()) ** 2))
    assert scores["mse_builtin"] != pytest.approx(scores["mse"], rel=1e-3)
