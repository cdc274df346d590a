"""State shared by the learners of one fit: the data, the folds and each fold's time grid."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np

from nncde.data.episodes import Episodes
from nncde.data.response import RealOutcome
from nncde.data.splits import assign_subject_folds, limit_fold_count
from nncde.data.survival import Survival
from nncde.data.training import TrainingData
from nncde.hazard.grids import Grid, build_cosine_basis, compute_quantile_knots, insert_spike_cells
from nncde.hazard.marginal import estimate_fold_marginal_hazards
from nncde.hazard.quadrature import AllCells, Cells, Quadrature, SampledCells

TIME_BASIS_COUNT = 16
MAX_VALIDATION_SUBJECTS = 8000  # per fold; more would not change model selection


class RandomStream(IntEnum):
    """Keys of the independent random streams. Changing a value changes seeded predictions."""

    VALIDATION = 0
    FEATURES = 1
    NETWORK = 2
    SUBSAMPLE = 3
    BINNING = 5
    FOREST = 6
    BOOSTING = 7
    KERNEL = 8


@dataclass(frozen=True)
class Settings:
    """Hyperparameters set by the user. None selects the learner's default."""

    nodes: int | None = None
    learning_rate: float | None = None
    batch_size: int | None = None
    max_epochs: int | None = None


class Folds:
    """Model k trains on the subjects outside fold k, and is validated on those inside."""

    def __init__(self, data: TrainingData, count: int, seed: int, settings: Settings) -> None:
        data.outcome.check_sample_size()
        self.data = data.normalize_weights()
        self.count = limit_fold_count(count, data.groups)
        self.seed = seed
        self.subject_fold = assign_subject_folds(data.outcome, self.count, seed, data.groups)
        episodes = data.outcome.episodes
        if len(np.unique(self.subject_fold[episodes.subject[episodes.event]])) < 2:
            raise ValueError("All events are in one group, so no fit can be validated.")
        self.settings = settings
        self._cache: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, Lock] = {}

    def create_rng(self, *keys: int) -> np.random.Generator:
        """Create the random generator for `keys`. Different keys give independent streams."""
        return np.random.default_rng([self.seed, 1, *keys])

    def get_or_compute[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Return the value cached under `key`, calling `compute` on first use. Thread-safe."""
        with self._locks.setdefault(key, Lock()):
            if key not in self._cache:
                self._cache[key] = compute()
        return self._cache[key]

    @cached_property
    def episodes(self) -> Episodes:
        """The episodes that the likelihood sums over."""
        return self.data.outcome.build_likelihood_episodes()

    @cached_property
    def marginal_episodes(self) -> Episodes:
        """`episodes`, merged where only the covariates change, for estimates without covariates."""
        return self.episodes.merge_adjacent(self.data.weight)

    @cached_property
    def is_validated(self) -> np.ndarray:
        """A mask of the subjects used for validation, subsampled if the folds are large."""
        subject_count = len(self.subject_fold)
        return (
            self.create_rng(RandomStream.VALIDATION).random(subject_count)
            < MAX_VALIDATION_SUBJECTS * self.count / subject_count
        )

    @property
    def cause_count(self) -> int:
        return len(self.data.outcome.domain.causes) or 1

    @cached_property
    def event_count(self) -> int:
        return int(self.data.outcome.episodes.event.sum())

    @property
    def response(self) -> RealOutcome:
        """The outcome, for learners that support only regression."""
        assert isinstance(self.data.outcome, RealOutcome)
        return self.data.outcome

    @cached_property
    def clipped_outcomes(self) -> np.ndarray:
        """Each subject's outcome as one number, with outliers clipped."""
        return self.response.clip_outliers(self.episodes)

    def get_training_mask(self, fold: int) -> np.ndarray:
        """Return the mask of the training subjects of `fold`."""
        return self.subject_fold != fold

    def get_validation_mask(self, fold: int) -> np.ndarray:
        """Return the mask of the validation subjects of `fold`."""
        return self.is_validated & (self.subject_fold == fold)

    @cached_property
    def validation_episodes(self) -> list[Episodes]:
        """The last episodes of each fold's validation subjects."""
        exits = self.episodes.take(self.episodes.last_indices)
        return [exits.select_subjects(self.get_validation_mask(fold)) for fold in range(self.count)]

    @cached_property
    def grids(self) -> list[Grid]:
        """One grid per fold: common knots, and the marginal hazard of its training subjects."""
        outcome = self.data.outcome
        knots = compute_quantile_knots(
            self.marginal_episodes,
            outcome.candidate_knots,
            outcome.choose_cell_count(self.event_count),
        )
        spike_cells: tuple[int, ...] = ()
        if isinstance(outcome, Survival):
            knots, spike_cells = insert_spike_cells(knots, outcome.spikes)
        hazards = estimate_fold_marginal_hazards(
            knots,
            self.marginal_episodes,
            self.data.weight,
            self.subject_fold,
            self.cause_count,
            spike_cells,
        )
        return [
            Grid(knots, build_cosine_basis(len(knots) - 1, TIME_BASIS_COUNT), hazard, spike_cells)
            for hazard in hazards
        ]

    @property
    def baselines(self) -> np.ndarray:
        return np.array([grid.baseline for grid in self.grids])

    def get_quadratures(self, fold: int) -> tuple[Quadrature, Quadrature]:
        """Return the quadrature rules of the training and validation subjects of `fold`."""
        quadrature_class = AllCells if self.episodes.is_one_per_subject else SampledCells
        arguments = self.episodes, self.data.weight, self.grids[fold]
        return self.get_or_compute(
            ("quadratures", fold),
            lambda: (
                quadrature_class(*arguments, self.get_training_mask(fold)),
                quadrature_class(*arguments, self.get_validation_mask(fold)),
            ),
        )

    @cached_property
    def validation_cells(self) -> list[Cells]:
        quadratures = [self.get_quadratures(fold)[1] for fold in range(self.count)]
        return [
            next(quadrature.draw(np.arange(quadrature.size), None)) for quadrature in quadratures
        ]

    @cached_property
    def baseline_loss(self) -> float:
        """The constant that converts a mean cell loss to a negative log-likelihood per subject."""
        total = 0.0
        for grid, episodes in zip(self.grids, self.validation_episodes, strict=True):
            exact_events = episodes.select_episodes(episodes.event & ~episodes.is_interval_censored)
            rates = grid.baseline[exact_events.cause_codes, grid.find_cells(exact_events.stop)]
            total -= np.log(rates) @ self.data.weight[exact_events.row]
        return float(total / sum(episodes.subject_count for episodes in self.validation_episodes))
