"""Early stopping, and pruning of learners that are far worse than their peers."""

from dataclasses import dataclass, field

import numpy as np

# From `_MIN_PRUNING_EPOCH` on, a learner is pruned if its gap to the best peer's loss exceeds the
# margin plus the factor times its improvement over the last `_IMPROVEMENT_WINDOW` epochs.
_MIN_PRUNING_EPOCH = 8
_PRUNING_MARGIN = 0.1
_IMPROVEMENT_FACTOR = 2
_IMPROVEMENT_WINDOW = 4

# The tolerance grows with the total improvement since the first epoch, up to a limit.
_TOLERANCE_GROWTH = 2  # per unit of loss
_MAX_COUNTED_IMPROVEMENT = 3

# A network with a larger loss has diverged. Its loss can decrease indefinitely without recovering.
_DIVERGENCE_THRESHOLD = 1e9


@dataclass
class EarlyStopping:
    max_stalled_epochs: int
    max_epochs: int
    tolerance: float = 0.0  # an epoch with a smaller improvement counts as stalled
    # The other learners' `history` lists, which grow during training.
    peer_histories: list[list[float]] = field(default_factory=list)
    history: list[float] = field(default_factory=list)
    best_loss: float = np.inf  # stays infinite if training diverges
    _reference_loss: float = _DIVERGENCE_THRESHOLD
    _stalled_epochs: int = 0

    def record_loss(self, loss: float) -> bool:
        """Append an epoch's validation `loss`, and return whether it is the lowest so far."""
        self.history.append(loss)
        total_improvement = np.clip(self.history[0] - loss, 0, _MAX_COUNTED_IMPROVEMENT)
        tolerance = self.tolerance * (1 + _TOLERANCE_GROWTH * total_improvement)
        if loss < self._reference_loss - tolerance:
            self._reference_loss, self._stalled_epochs = loss, 0
        else:
            self._stalled_epochs += 1
        improved = loss < min(self.best_loss, _DIVERGENCE_THRESHOLD)
        if improved:
            self.best_loss = loss
        return improved

    def _should_prune(self) -> bool:
        epoch_count = len(self.history)
        if epoch_count < _MIN_PRUNING_EPOCH or not self.peer_histories:
            return False
        best_peer_loss = min(min(history[:epoch_count]) for history in self.peer_histories)
        recent_improvement = min(self.history[:-_IMPROVEMENT_WINDOW]) - self.best_loss
        return (
            self.best_loss - best_peer_loss
            > _PRUNING_MARGIN + _IMPROVEMENT_FACTOR * recent_improvement
        )

    @property
    def is_finished(self) -> bool:
        return bool(self.history) and (
            self._should_prune()
            or self._stalled_epochs >= self.max_stalled_epochs
            or len(self.history) >= self.max_epochs
            or bool(np.isnan(self.history[-1]))
        )
