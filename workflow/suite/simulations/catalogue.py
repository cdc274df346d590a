"""Simulation scenarios, by their data set name in the results."""

import re
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from nncde.distribution import Distribution
from workflow.engine.config.settings import derive_seed
from workflow.engine.data.problem import Sample, SimulatedProblem
from workflow.suite.simulations import harder, outcomes, section_3_1, section_3_2, supports
from workflow.suite.simulations.against_truth import TRUTH_METRICS, tabulate_true_curves
from workflow.suite.simulations.base import Simulation

FIGURE_SCENARIOS = {
    2: "paths1_n3000",
    3: "paths2_n3000",
    4: "setup1_n5000_c0.5",
    5: "setup2_n5000_c0.5",
}
_ADDITIONAL_SIMULATIONS = harder.SIMULATIONS | supports.SIMULATIONS | outcomes.SIMULATIONS
_PANEL_COUNT = 9
_PANEL_SEED = 0


def create_simulation(name: str) -> Simulation:
    """Build ``setup1_n1000_c0.5`` (section 3.2), ``paths1_n3000`` (3.1) or ``two_modes_n3000``."""
    if match := re.fullmatch(r"setup([12])_n(\d+)_c([\d.]+)", name):
        setup, n, c = match.groups()
        return section_3_2.Section32(int(n), partial(section_3_2.build_truth, int(setup), float(c)))
    if match := re.fullmatch(r"paths([12])_n(\d+)", name):
        return section_3_1.Section31(int(match[2]), int(match[1]))
    if (match := re.fullmatch(r"(\w+)_n(\d+)", name)) and match[1] in _ADDITIONAL_SIMULATIONS:
        return _ADDITIONAL_SIMULATIONS[match[1]](int(match[2]))
    raise ValueError(f"Unknown simulation scenario {name!r}.")


@dataclass(frozen=True)
class Replications(SimulatedProblem):
    """The data depend on neither the method nor the run's seed, so comparisons are paired."""

    scenario: str

    @property
    def task(self) -> str:
        return create_simulation(self.scenario).task

    def _create_rng(self, purpose: str, replication: int) -> np.random.Generator:
        return np.random.default_rng(derive_seed(purpose, self.scenario, replication))

    def get_training_sample(self, split: int) -> Sample:
        return Sample(*create_simulation(self.scenario).draw(self._create_rng("training", split)))

    def get_test_sample(self, split: int) -> Sample:
        generator = create_simulation(self.scenario)
        return generator.draw_subjects(generator.test_size, self._create_rng("test", split))

    @cached_property
    def _panels(self) -> Sample:
        return create_simulation(self.scenario).draw_subjects(
            _PANEL_COUNT, np.random.default_rng(_PANEL_SEED)
        )

    def get_panel_sample(self) -> Sample | None:
        return self._panels if self.scenario in FIGURE_SCENARIOS.values() else None

    def compute_truth_metric(self, name: str, distribution: Distribution, sample: Sample) -> float:
        return TRUTH_METRICS[name](distribution, sample.truth)

    def compute_panel_curves(self, distribution: Distribution) -> np.ndarray:
        points = np.minimum(tabulate_true_curves(self._panels.truth).points, distribution.horizon)
        if self.task == "regression":
            return distribution.cdf(points)
        return distribution.survival(points)
