"""Extremely randomised trees: their mean is the location, and their spread is the scale."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from nncde.learners.folds import Folds, RandomStream
from nncde.learners.location_scale.base import LocationScaleModel, ResidualMixtureLearner
from nncde.learners.location_scale.bins import Bins, get_binned_data
from nncde.persistence.schema import stored

TREE_COUNT = 20  # per fold
_MAX_ROWS, _MAX_COLUMNS = 8000, 50  # per tree, and per split
# A leaf of one row would store its response, and the paths to such leaves would give its bins.
_MIN_LEAF_SIZE = 3
# This fraction of the mean spread is added to each scale, because a few trees can agree by chance.
_MIN_RELATIVE_SPREAD = 0.3


@stored("forest", cut="threshold")
@dataclass(frozen=True)
class Forest:
    """The concatenated nodes of all trees. `left` is negative at a leaf."""

    roots: np.ndarray
    left: np.ndarray
    right: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    value: np.ndarray

    @classmethod
    def fit(
        cls, binned: np.ndarray, y: np.ndarray, weight: np.ndarray, rng: np.random.Generator
    ) -> Self:
        trees, x = [], binned.astype(np.float32)
        # Reseeding is much faster than the construction of a generator for each tree.
        random_state = np.random.RandomState()
        for seed in rng.integers(2**31, size=TREE_COUNT):
            random_state.seed(seed)
            rows = rng.permutation(len(y))[:_MAX_ROWS]
            tree = ExtraTreeRegressor(
                max_features=min(x.shape[1], _MAX_COLUMNS),
                min_samples_leaf=_MIN_LEAF_SIZE,
                random_state=random_state,
            )
            with config_context(assume_finite=True, skip_parameter_validation=True):
                trees.append(tree.fit(x[rows], y[rows], weight[rows], check_input=False).tree_)
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum(sizes) - sizes
        left, right, column, threshold, value = (
            np.concatenate([getattr(tree, name).ravel() for tree in trees])
            for name in ("children_left", "children_right", "feature", "threshold", "value")
        )
        root = np.repeat(roots, sizes)
        left, right = (
            np.where(children < 0, -1, children + root).astype(np.int32)
            for children in (left, right)
        )
        return cls(
            roots,
            left,
            right,
            column.astype(np.int16),
            threshold.clip(0).astype(np.uint8),
            value.astype(np.float32),
        )

    def predict_trees(self, binned: np.ndarray) -> np.ndarray:
        """Return each tree's prediction, as (trees, rows)."""
        node = np.repeat(self.roots, len(binned))
        offset = np.tile(binned.shape[1] * np.arange(len(binned)), len(self.roots))
        active = np.flatnonzero(self.left.take(node) >= 0)
        while len(active):
            parent = node.take(active)
            goes_right = binned.take(
                offset.take(active) + self.column.take(parent)
            ) > self.threshold.take(parent)
            child = np.where(goes_right, self.right.take(parent), self.left.take(parent))
            node[active] = child
            active = active[self.left.take(child) >= 0]
        return self.value.take(node).reshape(len(self.roots), -1)


@stored("forest_guide", unit="response_scale", least="min_spread")
@dataclass(frozen=True)
class ForestModel(LocationScaleModel):
    bins: tuple[Bins, ...]
    forests: tuple[Forest, ...]  # predict (y - centre) / response_scale
    centre: float
    response_scale: float
    min_spread: float

    def predict(self, x: np.ndarray, fold: int) -> np.ndarray:
        predictions = self.forests[fold].predict_trees(self.bins[fold](x)).astype(float)
        location = self.centre + self.response_scale * predictions.mean(0)
        scale = self.response_scale * (predictions.std(0) + self.min_spread)
        return np.c_[location, np.log(scale)]


class ForestLearner(ResidualMixtureLearner):
    def fit_location_scale(self, folds: Folds) -> ForestModel:
        data, rng = get_binned_data(folds), folds.create_rng(RandomStream.FOREST)
        training_masks = [data.fold != fold for fold in range(folds.count)]
        forests = tuple(
            Forest.fit(binned[mask], data.y[mask], data.weight[mask], rng)
            for binned, mask in zip(data.binned, training_masks, strict=True)
        )
        mean_spread = forests[0].predict_trees(data.binned[0, ~training_masks[0]]).std(0).mean()
        min_spread = _MIN_RELATIVE_SPREAD * float(mean_spread or 1)
        return ForestModel(data.bins, forests, data.centre, data.response_scale, min_spread)
