"""The model of a statistician who knows a scenario's structure, but not its parameter values."""

from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from sklearn.base import BaseEstimator

from nncde.distribution import Distribution
from workflow.suite.conformance.catalogue import SCENARIO_ATTRIBUTE, SCENARIOS

# The probability of this interval around a value is its point mass, or proportional to its density.
_HALF_WIDTH = 1e-4
_MIN_PROBABILITY = 1e-300
_TIME_STEP_COUNT, _QUANTILE_COUNT = 400, 200


class InformedModel(BaseEstimator):
    """Maximum likelihood in the scenario's true parametric family."""

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        scenario = self.scenario_ = SCENARIOS[X.attrs[SCENARIO_ATTRIBUTE]]
        if scenario.follow_up is None:
            limits, is_observed = y[:, None] + [-_HALF_WIDTH, _HALF_WIDTH], np.ones(len(y), bool)
        else:
            limits = np.maximum(y["time"][:, None] + [-_HALF_WIDTH, _HALF_WIDTH], 0)
            is_observed = y["event"]

        def name_parameters(values: np.ndarray) -> dict[str, float]:
            return dict(zip(scenario.parameters, values.tolist(), strict=True))

        def compute_loss(values: np.ndarray) -> float:
            below, above = scenario.compute_cdf(X, limits, name_parameters(values)).T
            probability = np.where(is_observed, above - below, 1 - above)
            return float(-np.log(np.maximum(probability, _MIN_PROBABILITY)).mean())

        # The true values only start the search, so that it finds the consistent root.
        start = np.array(list(scenario.parameters.values()), float)
        self.parameters_ = name_parameters(minimize(compute_loss, start, jac="3-point").x)
        return self

    def predict_distribution(self, X: pd.DataFrame) -> Distribution:
        scenario = self.scenario_
        if scenario.follow_up is None:
            levels = (np.arange(_QUANTILE_COUNT) + 0.5) / _QUANTILE_COUNT
            quantiles = scenario.compute_quantiles(X, levels[None], self.parameters_)
            return Distribution.from_samples(quantiles)
        times = np.arange(1, _TIME_STEP_COUNT + 1) * scenario.follow_up / _TIME_STEP_COUNT
        survival = 1 - scenario.compute_cdf(X, times[None], self.parameters_)
        return Distribution.from_survival(times, survival, scenario.follow_up)
