"""The basis functions of the covariates, of which the kernel's inputs are weighted sums."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from nncde.learners.design import compute_principal_directions, compute_z_statistics
from nncde.learners.features import Features
from nncde.persistence.schema import stored

_BIN_RANGE, _TOTAL_BIN_COUNT = (3, 8), 240  # for one input, and for all inputs together
_MAX_COLUMNS = 150  # selected by correlation with the response
_MAX_STEP_COUNT, _MIN_LEAF_SIZE = 8, 10
# Columns are replaced by principal components if this many explain this fraction of the variance.
_LEADING_COMPONENT_COUNT, _MIN_EXPLAINED_VARIANCE = 3, 0.9
_MIN_PROJECTED_COLUMNS, _MAX_COMPONENT_COUNT, _RETAINED_COLUMN_COUNT = 20, 24, 16


class Term(IntEnum):
    """The kinds of basis function."""

    LINEAR = 0
    PIECEWISE_LINEAR = 1
    STEP = 2


def _compute_projection(x: np.ndarray) -> np.ndarray | None:
    """Return a map to whitened components and some of the columns, if `x` has nearly low rank."""
    column_count = x.shape[1]
    if column_count < _MIN_PROJECTED_COLUMNS:
        return None
    centred = x - x.mean(0, dtype=float)
    directions, deviations = compute_principal_directions(centred, _MAX_COMPONENT_COUNT)
    leading_variance = np.square(deviations[:_LEADING_COMPONENT_COUNT]).sum()
    if leading_variance <= _MIN_EXPLAINED_VARIANCE * centred.var(0).sum():
        return None
    retained = np.linspace(0, column_count - 1, _RETAINED_COLUMN_COUNT).astype(int)
    return np.c_[directions / deviations, np.eye(column_count)[:, retained]]


def _find_steps(inputs: np.ndarray, y: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the columns and thresholds of a regression tree's best splits on continuous inputs."""
    model = DecisionTreeRegressor(
        max_leaf_nodes=_MAX_STEP_COUNT + 1, min_samples_leaf=_MIN_LEAF_SIZE, random_state=0
    )
    tree = model.fit(inputs, y, weight).tree_
    nodes = [
        node
        for node, column in enumerate(tree.feature)
        if column >= 0 and len(np.unique(inputs[:, column])) > max(_BIN_RANGE)
    ]
    return tree.feature[nodes], tree.threshold[nodes]


def _select_inputs(x: np.ndarray, columns: np.ndarray, projection: np.ndarray | None) -> np.ndarray:
    if projection is None:
        return x[:, columns]
    return (x[:, columns] @ projection).astype(np.float32)


@stored("kernel_basis")
@dataclass(frozen=True)
class Basis:
    """For each input: its z-score, its piecewise-linear encoding, and any step functions."""

    columns: np.ndarray
    projection: np.ndarray | None  # maps `columns` of x to the inputs
    features: Features
    step_inputs: np.ndarray
    step_thresholds: np.ndarray

    @classmethod
    def fit(
        cls, x: np.ndarray, y: np.ndarray, weight: np.ndarray, rng: np.random.Generator
    ) -> Self:
        relevance = np.abs(compute_z_statistics(x, y))
        columns = np.sort(np.argsort(-relevance)[:_MAX_COLUMNS])
        projection = _compute_projection(x[:, columns])
        inputs = _select_inputs(x, columns, projection)
        bin_count = int(np.clip(_TOTAL_BIN_COUNT // inputs.shape[1], *_BIN_RANGE))
        features = Features.fit(inputs, bin_count, 1.0, rng)
        return cls(columns, projection, features, *_find_steps(inputs, y, weight))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        inputs = _select_inputs(x, self.columns, self.projection)
        steps = np.where(inputs[:, self.step_inputs] > self.step_thresholds, 0.5, -0.5)
        return np.concatenate([self.features(inputs), steps], axis=1, dtype=float)

    @property
    def input_count(self) -> int:
        return len(self.features.centre)

    @cached_property
    def input_indices(self) -> np.ndarray:
        """The input of each basis function."""
        return np.r_[self.features.group_indices, self.step_inputs]

    @cached_property
    def terms(self) -> np.ndarray:
        """The `Term` of each basis function."""
        counts = self.input_count, len(self.features.column), len(self.step_inputs)
        return np.repeat(list(Term), counts)

    def build_summation(self, weights: np.ndarray) -> np.ndarray:
        """Return the matrix that sums each input's basis functions with `weights`."""
        matrix = np.zeros((len(weights), self.input_count))
        matrix[np.arange(len(weights)), self.input_indices] = weights
        return matrix
