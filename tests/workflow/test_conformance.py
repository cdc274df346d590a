"""The conformance scenarios follow their stated truth, and the informed model recovers it."""

import numpy as np
import pytest

from nncde import Distribution
from workflow.engine.config.loading import load_config
from workflow.engine.config.selection import list_scenarios
from workflow.suite.conformance.catalogue import SCENARIOS, ConformanceProblem
from workflow.suite.conformance.informed import InformedModel


def test_the_profile_lists_every_scenario():
    assert sorted(list_scenarios(load_config({"profile": "conformance"}))) == sorted(SCENARIOS)


def test_draws_have_the_stated_point_mass():
    sample = ConformanceProblem("interior_mass").get_training_sample(0)
    expected = 1 / (1 + np.exp(-sample.X["z"]))
    for rows in sample.X["z"] > 0, sample.X["z"] < 0:
        assert np.mean(sample.y[rows] == 0) == pytest.approx(expected[rows].mean(), abs=0.04)


@pytest.mark.parametrize("name", ["renewal", "cured_fraction", "heaped_values", "ceiling"])
def test_the_informed_model_recovers_the_true_curves(name):
    problem = ConformanceProblem(name)
    training, test = problem.get_training_sample(0), problem.get_test_sample(0)
    model = InformedModel().fit(training.X, training.y)
    error = problem.compute_truth_metric("cdf_error", model.predict_distribution(test.X), test)
    assert np.sqrt(error) < 0.025
    assert model.parameters_["x2"] != 0  # the search left its starting value


def test_the_error_is_the_mean_squared_difference_of_probabilities():
    problem = ConformanceProblem("hazard_threshold")
    test = problem.get_test_sample(0)
    points, survival = test.truth
    error = problem.compute_truth_metric(
        "cdf_error", Distribution.from_survival(points, 0.9 * survival), test
    )
    assert error == pytest.approx(np.mean((0.1 * survival) ** 2))
