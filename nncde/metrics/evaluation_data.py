"""The validated inputs of a metric."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nncde.data.arrays import parse_outcome, parse_survival_outcome
from nncde.data.outcome import Cause, Outcome
from nncde.data.response import Response
from nncde.data.survival import Survival
from nncde.data.training import validate_weights
from nncde.distribution import Distribution
from nncde.metrics.conditional_censoring import ConditionalCensoring


@dataclass(frozen=True)
class EvaluationData:
    """A test outcome, its row weights, and the optional arguments of a metric."""

    outcome: Outcome
    weights: np.ndarray
    training_outcome: Outcome | None = None
    cause: Cause | None = None
    time: float | None = None  # the evaluation or truncation time; None selects the default
    # `validate` sets the next two. Without them, each metric has its published definition.
    # If set, integrals end at the 90th percentile of the times, or here if this is earlier.
    max_time: float | None = None
    censoring: ConditionalCensoring | None = None  # replaces the Kaplan-Meier censoring weights

    @classmethod
    def from_y(
        cls,
        distribution: Distribution,
        y: Any,
        weights: ArrayLike | None = None,
        *,
        training_y: Any = None,
        cause: Cause | None = None,
        time: float | None = None,
    ) -> Self:
        """Parse the arguments of a public function. `y` and `training_y` may be outcomes."""
        outcome = parse_outcome(y, distribution.domain.is_time)
        row_count = len(outcome.episodes)
        if len(distribution) != row_count:
            raise ValueError(f"There are {len(distribution)} predictions for {row_count} outcomes.")
        training_outcome = None if training_y is None else parse_outcome(training_y)
        return cls(outcome, validate_weights(weights, row_count), training_outcome, cause, time)

    @property
    def has_equal_weights(self) -> bool:
        return len(np.unique(self.weights)) <= 1

    @property
    def survival(self) -> Survival:
        """`outcome`, which must be a censored time."""
        return parse_survival_outcome(self.outcome)

    @property
    def right_censored(self) -> Survival:
        """`outcome`, which must have one exact or right-censored time per subject."""
        self.survival.check_right_censored()
        return self.survival

    @property
    def responses(self) -> np.ndarray:
        """The values of `outcome`, which must be an uncensored response."""
        if not isinstance(self.outcome, Response):
            raise ValueError(
                f"This score needs an uncensored y, but y has the task {self.outcome.task!r}."
            )
        return self.outcome.values
