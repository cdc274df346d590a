"""The interpretation of sample weights: as frequencies, or as sampling weights."""

from typing import Any

import numpy as np

from nncde.data.encoding import Encoder
from nncde.data.outcome import Outcome
from nncde.data.subjects import Subjects
from nncde.data.tables import estimate_counts, is_aggregated_table

WEIGHT_TYPES = "auto", "frequency", "sampling"


def resolve_weight_type(
    weight_type: str, X: Any, outcome: Outcome, weight: np.ndarray, groups: np.ndarray | None = None
) -> str | None:
    """Return "frequency" or "sampling", or None if `weight_type` is "auto" and all weights are 1.

    `weight` is positive and `groups` holds integer codes, one per row of `X`.
    """
    if weight_type != "auto":
        return weight_type
    if (weight == 1).all():
        return None
    patterns = Encoder.fit(X, outcome).encode_patterns(X)
    return _infer_weight_type(Subjects.from_episodes(patterns, outcome.episodes, weight, groups))


def _infer_weight_type(subjects: Subjects) -> str:
    """Select "frequency" only for integers in a table, since "sampling" claims less precision."""
    is_integer = (subjects.weights == np.round(subjects.weights)).all()
    return "frequency" if is_integer and is_aggregated_table(subjects) else "sampling"


def count_individuals(subjects: Subjects, weight_type: str | None) -> np.ndarray:
    """Return the number of observed individuals that each subject stands for."""
    weights = subjects.weights
    if weight_type == "auto":
        weight_type = _infer_weight_type(subjects)
    if weight_type == "frequency":
        # A mean below 1 indicates relative frequencies.
        return weights if weights.mean() >= 1 else estimate_counts(weights)
    if weight_type == "sampling" and is_aggregated_table(subjects):
        return estimate_counts(weights)
    return np.ones(len(weights))
