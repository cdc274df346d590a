"""The conformance scenarios by name, and their samples."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nncde.data.arrays import survival_outcome
from nncde.distribution import Distribution
from workflow.engine.config.settings import derive_seed
from workflow.engine.data.problem import Sample, SimulatedProblem
from workflow.suite.conformance import regression, survival
from workflow.suite.conformance.scenario import Scenario
from workflow.suite.simulations.against_truth import TRUTH_METRICS
from workflow.suite.simulations.base import TrueCurves

SCENARIOS = survival.SCENARIOS | regression.SCENARIOS
# The key of `DataFrame.attrs` that tells the informed model which family to fit.
SCENARIO_ATTRIBUTE = "scenario"
TRAINING_ROW_COUNT, TEST_ROW_COUNT = 2000, 500
_POINT_COUNT = 40
_RESPONSE_RANGE_LEVELS = [0.002, 0.998]
_CENSORING_RANGE_FACTOR = 2.5  # censoring is uniform up to this multiple of the follow-up


def draw_outcome(scenario: Scenario, X: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    values = scenario.compute_quantiles(X, rng.random((len(X), 1)))[:, 0]
    if scenario.follow_up is None:
        return values
    censoring = rng.uniform(0, _CENSORING_RANGE_FACTOR * scenario.follow_up, len(X))
    if scenario.discrete_time:
        censoring = np.ceil(censoring)
    censoring = np.minimum(censoring, scenario.follow_up)
    return survival_outcome(np.minimum(values, censoring), values <= censoring)


@dataclass(frozen=True)
class ConformanceProblem(SimulatedProblem):
    """The data depend on neither the method nor the run's seed, so comparisons are paired."""

    name: str

    @property
    def scenario(self) -> Scenario:
        if self.name not in SCENARIOS:
            raise ValueError(f"Unknown conformance scenario {self.name!r}.")
        return SCENARIOS[self.name]

    @property
    def task(self) -> str:
        return "regression" if self.scenario.follow_up is None else "survival"

    def get_training_sample(self, split: int) -> Sample:
        rng = np.random.default_rng(derive_seed("training", self.name, split))
        X = pd.DataFrame(self.scenario.design(TRAINING_ROW_COUNT, rng))
        X.attrs[SCENARIO_ATTRIBUTE] = self.name
        return Sample(X, draw_outcome(self.scenario, X, rng))

    def get_test_sample(self, split: int) -> Sample:
        scenario, rng = self.scenario, np.random.default_rng(derive_seed("test", self.name, split))
        X = pd.DataFrame((scenario.test_design or scenario.design)(TEST_ROW_COUNT, rng))
        y = draw_outcome(scenario, X, rng)
        if scenario.follow_up is None:
            low, high = np.quantile(y, _RESPONSE_RANGE_LEVELS)
            points = np.linspace(low, high, _POINT_COUNT)
        elif scenario.discrete_time:
            points = np.arange(1, scenario.follow_up + 1)
        else:
            points = np.linspace(0, scenario.follow_up, _POINT_COUNT + 1)[1:]
        true_survival = 1 - scenario.compute_cdf(X, points[None])
        return Sample(X, y, truth=TrueCurves(points, true_survival))

    def compute_truth_metric(self, name: str, distribution: Distribution, sample: Sample) -> float:
        """Here `cdf_error` is a mean over the points, so that its root is in probability units."""
        if name == "cdf_error":
            points, true_survival = sample.truth
            return float(np.mean((distribution.survival(points) - true_survival) ** 2))
        if not distribution.has_band or self.task == "regression":
            return np.nan
        return TRUTH_METRICS[name](distribution, sample.truth)

    def compute_panel_curves(self, distribution: Distribution) -> np.ndarray:
        raise NotImplementedError("Conformance scenarios have no panel sample.")
