"""The default recipe's networks. Each trains on all folds but one, and is validated on that one."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from nncde.hazard.quadrature import AllCells, Cells, Quadrature
from nncde.learners.base import FoldModels
from nncde.learners.design import (
    DEFAULT_FEATURE_CONFIG,
    MAX_SUBJECTS,
    FeatureConfig,
    get_feature_rows,
)
from nncde.learners.features import FeatureRows, NoisyFeatureRows
from nncde.learners.folds import Folds, RandomStream
from nncde.learners.interactions import get_interaction_offset, get_offset_training_cells
from nncde.learners.neural.basis import BasisNetwork
from nncde.learners.neural.batches import Batches, CellBatches, Chunk, Inputs
from nncde.learners.neural.learner import NeuralLearner
from nncde.learners.neural.loop import FoldNetwork, OptimizerConfig, Training
from nncde.learners.neural.models import GridNetworks
from nncde.learners.neural.network import GridNetwork, Network
from nncde.learners.neural.stopping import EarlyStopping

MAX_EPOCHS = 200
_LARGE_EVENT_COUNT, _LARGE_DATA_HIDDEN_UNITS = 20_000, 64
_REFERENCE_EVENT_COUNT, _MAX_PENALTY_SCALE = 1000, 4
_FULL_LASSO_COVARIATE_COUNT = 50  # covariate count at which the lasso reaches full strength
# Adam's step size is about equal for all weights, so a unit's change grows with its input count.
# Above this count the learning rate is reduced.
_REFERENCE_INPUT_COUNT = 100
_STEPS_PER_EPOCH, _DEFAULT_STEPS_PER_EPOCH = (16, 64), 32
_BATCH_RANGE, _MIN_BATCH_SIZE = (128, 512), 16
_LASSO_DIMENSION_EXPONENT = 0.75


@dataclass(frozen=True)
class FoldLearner(NeuralLearner):
    """Feature, network and optimiser settings. Penalties are stated for 1000 events."""

    name: str
    seed_key: int  # selects the random stream; changing it changes seeded predictions
    feature_config: FeatureConfig = DEFAULT_FEATURE_CONFIG
    nodes: int = 32
    noise: float = 0.0  # standard deviation of the input noise during training
    init_scale: float = 0.1
    lasso: float = 3.0
    weight_decay: float = 0.3
    learning_rate: float = 0.015
    lr_decay_factor: float = 0.8
    max_stalled_epochs: int = 4
    tolerance: float = 3e-4

    prunable = True

    @abstractmethod
    def build_network(self, folds: Folds) -> Network: ...

    @abstractmethod
    def build_batches(
        self, folds: Folds, fold: int, training_inputs: Inputs, validation_inputs: Inputs
    ) -> list[Batches]:
        """Return the training batches and the validation batches of `fold`."""

    @abstractmethod
    def compute_loss_offset(self, folds: Folds) -> float:
        """Return the constant that converts the mean loss to a negative log-likelihood."""

    def get_input_rows(self, folds: Folds) -> FeatureRows:
        return get_feature_rows(folds, self.feature_config)

    def compute_penalty_scale(self, folds: Folds) -> float:
        """Return the penalty multiplier, which decreases like the estimates' standard error."""
        return min((_REFERENCE_EVENT_COUNT / folds.event_count) ** 0.5, _MAX_PENALTY_SCALE)

    def build_trunk_arguments(self, folds: Folds) -> dict[str, Any]:
        features, nodes = self.get_input_rows(folds).features, self.nodes
        if folds.event_count > _LARGE_EVENT_COUNT:
            nodes = max(nodes, _LARGE_DATA_HIDDEN_UNITS)
        # With more covariates, spurious associations are more likely, so the lasso is stronger.
        covariate_count = len(features.centre)
        dimension_factor = (
            min(covariate_count / _FULL_LASSO_COVARIATE_COUNT, 1) ** _LASSO_DIMENSION_EXPONENT
        )
        dimension_factor *= (len(features) / covariate_count) ** 0.5
        return {
            "input_count": len(features),
            "hidden_units": folds.settings.nodes or nodes,
            "group_indices": features.group_indices,
            "init_scale": self.init_scale,
            "lasso": self.lasso * self.compute_penalty_scale(folds) * dimension_factor,
            "weight_decay": self.weight_decay * self.compute_penalty_scale(folds),
        }

    def build_optimizer_config(self, folds: Folds) -> OptimizerConfig:
        """Choose batch and epoch sizes such that validation runs every 16 to 64 steps."""
        subject_count, input_count = (
            len(folds.subject_fold),
            len(self.get_input_rows(folds).features),
        )
        default_batch_size = min(
            np.clip(subject_count / _DEFAULT_STEPS_PER_EPOCH, *_BATCH_RANGE),
            max(subject_count / folds.count, _MIN_BATCH_SIZE),
        )
        batch_size = folds.settings.batch_size or int(default_batch_size)
        training_count = (1 - 1 / folds.count) * subject_count
        step_count = int(np.clip(np.ceil(training_count / batch_size), *_STEPS_PER_EPOCH))
        default_rate = self.learning_rate * min(_REFERENCE_INPUT_COUNT / input_count, 1) ** 0.5
        return OptimizerConfig(
            learning_rate=folds.settings.learning_rate or default_rate,
            batch_size=batch_size,
            epoch_size=batch_size * step_count,
            ema_decay=0.98,
            max_gradient_norm=2.0,
            betas=(0.9, 0.99),
            lr_decay_factor=self.lr_decay_factor,
        )

    def build_training(self, folds: Folds) -> Training:
        rows, networks = self.get_input_rows(folds), []
        for fold in range(folds.count):
            rng = folds.create_rng(RandomStream.NETWORK, self.seed_key, fold)
            training_inputs = NoisyFeatureRows(rows, self.noise, rng) if self.noise else rows
            training, validation = self.build_batches(folds, fold, training_inputs, rows)
            networks.append(FoldNetwork(training, validation, rng))
        max_epochs = folds.settings.max_epochs or MAX_EPOCHS
        return Training(
            self.build_network(folds),
            self.build_optimizer_config(folds),
            EarlyStopping(self.max_stalled_epochs, max_epochs, self.tolerance),
            networks,
            self.compute_loss_offset(folds),
        )


class _OffsetBatches(CellBatches):
    """Batches whose likelihood terms include an offset of the log-hazard."""

    def __init__(
        self, x: Inputs, quadrature: Quadrature, apply_offset: Callable[[Cells], Cells]
    ) -> None:
        super().__init__(x, quadrature)
        self.apply_offset = apply_offset

    def draw(self, subjects: np.ndarray, rng: np.random.Generator | None) -> Iterator[Chunk]:
        for rows, cell, terms in map(self.apply_offset, self.quadrature.draw(subjects, rng)):
            yield self.x[rows], self.quadrature.grid.inputs.take(cell, axis=0), *terms


class _CachedBatches(CellBatches):
    """Batches of an exact rule, whose likelihood terms are equal in all epochs."""

    def __init__(self, x: Inputs, quadrature: AllCells, cells: Cells) -> None:
        """`cells` has all the subjects of `quadrature`, in order."""
        super().__init__(x, quadrature)
        self.cells, self.time = cells, quadrature.grid.inputs.take(cells.cell, axis=0)

    def draw(self, subjects: np.ndarray, rng: np.random.Generator | None) -> Iterator[Chunk]:
        terms = [term.take(subjects, axis=0) for term in self.cells.terms]
        yield self.x[self.cells.rows[subjects]], self.time, *terms


@dataclass(frozen=True)
class HazardLearner(FoldLearner):
    """A log-hazard on the folds' grid, with the screened interactions as its offset."""

    basis_count: int = 6  # time basis functions whose coefficients depend on x

    def build_network(self, folds: Folds) -> Network:
        return BasisNetwork(
            output_count=self.basis_count * folds.cause_count,
            cause_count=folds.cause_count,
            **self.build_trunk_arguments(folds),
        )

    def build_batches(
        self, folds: Folds, fold: int, training_inputs: Inputs, validation_inputs: Inputs
    ) -> list[Batches]:
        training, validation = folds.get_quadratures(fold)
        offset = get_interaction_offset(folds)

        def build_uncached_batches(inputs: Inputs, quadrature: Quadrature) -> Batches:
            if offset is None:
                return CellBatches(inputs, quadrature)
            apply_offset = partial(offset.apply_to_cells, folds.data.x, fold=fold)
            return _OffsetBatches(inputs, quadrature, apply_offset)

        validation_batches = build_uncached_batches(validation_inputs, validation)
        if isinstance(training, AllCells) and training.size <= MAX_SUBJECTS:
            cells = get_offset_training_cells(folds, fold)
            return [_CachedBatches(training_inputs, training, cells), validation_batches]
        return [build_uncached_batches(training_inputs, training), validation_batches]

    def compute_loss_offset(self, folds: Folds) -> float:
        offset = get_interaction_offset(folds)
        if offset is None:
            return folds.baseline_loss
        # The batches apply the offset to the time at risk, but not to exactly observed events.
        event_term = 0.0
        for fold, cells in enumerate(folds.validation_cells):
            ratios = offset.predict_hazard_ratios_at(folds.data.x, cells, fold)
            event_term += float(np.sum(cells.terms[1] * np.log(ratios), dtype=float))
        return folds.baseline_loss - event_term / int(folds.is_validated.sum())

    def build_models(self, folds: Folds, training: Training) -> FoldModels:
        assert isinstance(training.network, GridNetwork)
        grid, baselines = folds.grids[0], folds.baselines
        features = self.get_input_rows(folds).features
        return GridNetworks(
            grid.knots,
            baselines,
            training.network,
            training.weights,
            features,
            grid.inputs,
            interactions=get_interaction_offset(folds),
        )
