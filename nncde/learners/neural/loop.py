"""The training loop: Adam with early stopping, for many small networks at once."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from nncde.learners.neural.batches import Batches, Chunk
from nncde.learners.neural.network import Network
from nncde.learners.neural.optimizer import StackedAdam
from nncde.learners.neural.stopping import EarlyStopping
from nncde.learners.threads import map_in_threads

# Floats in one layer of a stack. Above this, cache misses outweigh the gain from stacking.
_MAX_STACK_FLOATS = 2**19
_VALIDATION_FLOATS = _MAX_STACK_FLOATS // 4
_VALIDATION_BATCH_RANGE = 64, 4096

Progress = Callable[[int, int, float], None]  # trainings finished, epoch, best validation loss


@dataclass(frozen=True)
class OptimizerConfig:
    """The settings of Adam, and the sizes of batches and epochs."""

    learning_rate: float
    batch_size: int
    epoch_size: int  # subjects between validations
    ema_decay: float = 0.0  # decay of the moving average of the weights, per step
    max_gradient_norm: float | None = None
    betas: tuple[float, float] = (0.9, 0.999)
    lr_decay_factor: float = 1.0  # applied after each epoch without improvement


@dataclass
class FoldNetwork:
    """One network's data and random stream, and its best weights once trained."""

    training: Batches
    validation: Batches
    rng: np.random.Generator
    weights: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))
    cached_chunks: list[list[Tensor]] = field(default_factory=list)

    def iterate_epoch(self, config: OptimizerConfig) -> Iterator[Iterable[Chunk]]:
        """Yield shuffled batches, in several passes if `epoch_size` exceeds the subject count."""
        subject_count = self.training.size
        passes = [
            self.rng.choice(
                subject_count, min(subject_count, config.epoch_size - start), replace=False
            )
            for start in range(0, config.epoch_size, subject_count)
        ]
        return self.training.iterate_batches(np.concatenate(passes), config.batch_size, self.rng)

    def get_validation_chunks(self, nodes: int, device: str) -> Iterable[list[Tensor]]:
        """Return the validation tensors. They are cached, except for the full expanded table."""
        if self.cached_chunks:
            return self.cached_chunks
        batches = self.validation
        batch_size = int(
            np.clip(_VALIDATION_FLOATS // (nodes * batches.point_count), *_VALIDATION_BATCH_RANGE)
        )
        steps = batches.iterate_batches(np.arange(batches.size), batch_size, None)
        chunks = (_stack_chunks([chunk], device) for step in steps for chunk in step)
        if not batches.one_sample_per_subject:
            return chunks
        self.cached_chunks = list(chunks)
        return self.cached_chunks


@dataclass
class Training:
    """The networks of one learner. They stop together, on their pooled validation loss."""

    network: Network
    optimizer_config: OptimizerConfig
    stopping: EarlyStopping
    folds: list[FoldNetwork]
    loss_offset: float = 0.0  # makes the validation losses of different learners comparable

    @property
    def weights(self) -> np.ndarray:
        return np.array([fold.weights for fold in self.folds])


def train_networks(
    trainings: Sequence[Training],
    device: str = "cpu",
    progress: Progress | None = None,
    threaded: bool = False,
) -> None:
    """Train all networks, stacking those of equal shape. Results do not depend on stacking."""
    groups: dict[Hashable, list[Training]] = defaultdict(list)
    for training in trainings:
        layouts = frozenset(fold.training.layout for fold in training.folds)
        groups[
            training.network, replace(training.optimizer_config, learning_rate=0), layouts
        ].append(training)
    # The stacks advance one epoch at a time, so that pruning compares equal epochs.
    stacks, epoch = [_Stack(group, device) for group in groups.values()], 0
    while stacks := [stack for stack in stacks if stack.admit_pending_jobs()]:
        map_in_threads(_Stack.run_epoch, stacks, threaded)
        epoch += 1
        if progress:
            finished = [training for training in trainings if training.stopping.is_finished]
            progress(
                len(finished), epoch, min(training.stopping.best_loss for training in trainings)
            )


def _stack_chunks(chunks: Sequence[Chunk], device: str) -> list[Tensor]:
    return [torch.from_numpy(np.stack(arrays)).to(device) for arrays in zip(*chunks, strict=True)]


class _Stack:
    """Networks of equal shape. Finished trainings are replaced by pending ones."""

    def __init__(self, trainings: list[Training], device: str) -> None:
        first = trainings[0]
        config = first.optimizer_config
        if first.stopping.peer_histories:
            # Pruning compares equal epochs, so all peers must start together.
            self.capacity = len(trainings)
        else:
            point_count = len(first.folds) * config.batch_size * first.folds[0].training.point_count
            self.capacity = max(_MAX_STACK_FLOATS // (point_count * first.network.hidden_units), 1)
        self.adam = StackedAdam(
            first.network, config.betas, config.max_gradient_norm, config.ema_decay, device
        )
        self.optimizer_config, self.device = config, device
        self.pending = trainings
        self.active: list[Training] = []

    def admit_pending_jobs(self) -> bool:
        """Replace finished trainings with pending ones, and return whether any is active."""
        self.adam.retain_members(
            [not training.stopping.is_finished for training in self.active for _ in training.folds]
        )
        self.active = [training for training in self.active if not training.stopping.is_finished]
        while self.pending and len(self.active) < self.capacity:
            entering = self.pending.pop(0)
            self.active.append(entering)
            for fold in entering.folds:
                self.adam.add_member(fold.rng, entering.optimizer_config.learning_rate)
        return bool(self.active)

    def run_epoch(self) -> None:
        folds = [fold for training in self.active for fold in training.folds]
        for step in zip(
            *(fold.iterate_epoch(self.optimizer_config) for fold in folds), strict=True
        ):
            chunks = (
                _stack_chunks(member_chunks, self.device)
                for member_chunks in zip(*step, strict=True)
            )
            self.adam.step(chunks, self.optimizer_config.batch_size)
        _validate_epoch(self.active, self.adam, self.device)


def _validate_epoch(trainings: list[Training], adam: StackedAdam, device: str) -> None:
    first_member = 0
    for training in trainings:
        members = list(enumerate(training.folds, first_member))
        first_member += len(members)
        total_loss = sum(
            adam.compute_loss(
                member, fold.get_validation_chunks(training.network.hidden_units, device)
            )
            for member, fold in members
        )
        subject_count = sum(fold.validation.size for fold in training.folds)
        improved = training.stopping.record_loss(total_loss / subject_count + training.loss_offset)
        for member, fold in members:
            if improved or not len(fold.weights):
                fold.weights = adam.copy_weights(member)
            if not improved:
                adam.learning_rate[member] *= training.optimizer_config.lr_decay_factor
