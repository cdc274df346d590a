"""The paper's learner: a network trained on one half of the data and validated on the other."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from nncde.data.episodes import Episodes
from nncde.hazard.grids import Grid, build_paper_grid, compute_observed_knots, snap_to_knots
from nncde.hazard.quadrature import (
    DEFAULT_POINT_COUNT,
    ExpandedTable,
    GaussCells,
    Quadrature,
    SampledCells,
)
from nncde.learners.base import FoldModels
from nncde.learners.folds import Folds, Settings
from nncde.learners.neural.batches import CellBatches
from nncde.learners.neural.learner import NeuralLearner
from nncde.learners.neural.loop import FoldNetwork, OptimizerConfig, Training
from nncde.learners.neural.models import GridNetworks
from nncde.learners.neural.paper import PaperNetwork
from nncde.learners.neural.stopping import EarlyStopping

NODES, LEARNING_RATE, BATCH_SIZE = 64, 1e-3, 100
MAX_STALLED_EPOCHS = 10
MAX_EPOCHS = 1000
# A survival time's hazard is less concentrated than a response's, so it needs fewer points.
_TIME_POINT_COUNT = 3


def build_paper_training_config(
    subject_count: int, settings: Settings
) -> tuple[OptimizerConfig, EarlyStopping]:
    """Configure plain Adam with one pass over a half per epoch, and early stopping."""
    learning_rate, batch_size = (
        settings.learning_rate or LEARNING_RATE,
        settings.batch_size or BATCH_SIZE,
    )
    stopping = EarlyStopping(MAX_STALLED_EPOCHS, settings.max_epochs or MAX_EPOCHS)
    return OptimizerConfig(learning_rate, batch_size, (subject_count + 1) // 2), stopping


@dataclass(frozen=True)
class HalfLearner(NeuralLearner):
    """Equation 3, or for an uncensored response equation 6."""

    name: str
    half: int
    exact: bool
    set_origin: Callable[[Episodes], Episodes] | None = None  # applied to each half

    prunable = False

    def _select_half(self, folds: Folds, half: int) -> tuple[Episodes, np.ndarray]:
        """Return the episodes and the knots of `half`."""
        episodes = folds.data.outcome.episodes.select_subjects(folds.subject_fold == half)
        if self.set_origin is not None:
            episodes = self.set_origin(episodes)
        return episodes, compute_observed_knots(episodes)

    def _build_batches(
        self, folds: Folds, half: int, training_knots: np.ndarray, rate: float
    ) -> CellBatches:
        # Each half is evaluated on its own observed times, as in the authors' code.
        episodes, knots = folds.get_or_compute(
            ("half", half), lambda: self._select_half(folds, half)
        )
        snapped = folds.get_or_compute(("snapped", half), lambda: snap_to_knots(episodes, knots))
        grid, weight = build_paper_grid(knots, training_knots, rate), folds.data.weight
        quadrature: Quadrature
        if self.exact:
            quadrature = ExpandedTable(snapped, weight, grid)
        elif episodes.is_one_per_subject:
            rule = SampledCells if half == self.half else GaussCells
            is_time = folds.data.outcome.domain.is_time
            point_count = _TIME_POINT_COUNT if is_time else DEFAULT_POINT_COUNT
            quadrature = rule(snapped, weight, grid, sampled_point_count=point_count)
        else:
            quadrature = SampledCells(snapped, weight, grid)
        return CellBatches(folds.data.x, quadrature)

    def build_training(self, folds: Folds) -> Training:
        episodes, knots = folds.get_or_compute(
            ("half", self.half), lambda: self._select_half(folds, self.half)
        )
        rate = max(episodes.event.sum(), 1) / (episodes.stop - episodes.start).sum()
        training_batches, validation_batches = (
            self._build_batches(folds, half, knots, rate) for half in (self.half, 1 - self.half)
        )
        return Training(
            PaperNetwork(folds.data.x.shape[1], folds.settings.nodes or NODES),
            *build_paper_training_config(len(folds.subject_fold), folds.settings),
            [FoldNetwork(training_batches, validation_batches, folds.create_rng(self.half))],
        )

    def build_models(self, folds: Folds, training: Training) -> FoldModels:
        batches, network = training.folds[0].training, training.network
        assert isinstance(batches, CellBatches)
        assert isinstance(network, PaperNetwork)
        grid: Grid = batches.quadrature.grid
        baselines = grid.baseline[None]
        return GridNetworks(grid.knots, baselines, network, training.weights, None, grid.inputs)


def set_response_origin(episodes: Episodes, lower_bound: float | None) -> Episodes:
    """Start `episodes` at `lower_bound` (Remark 1), or else at the smallest response.

    The smallest response has a fixed probability mass, so it does not count as an event.
    """
    if lower_bound is not None:
        return replace(episodes, start=np.full(len(episodes), lower_bound, float))
    smallest = episodes.stop.min()
    return replace(episodes, start=np.full(len(episodes), smallest), event=episodes.stop > smallest)
