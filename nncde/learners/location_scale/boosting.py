"""Gradient boosting of small trees on binned columns, for all folds at once.

LightGBM and scikit-learn's histogram boosting load a second OpenMP runtime, which can crash
with torch's on macOS. These trees are also plain arrays, which a model file can store.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from nncde.persistence.schema import stored

LEARNING_RATE = 0.15
MAX_ROUNDS, _MAX_STALLED_ROUNDS = 600, 12
_TOLERANCE = 1e-3  # a round with a smaller relative improvement counts as stalled
_ROW_FRACTION, _COLUMN_FRACTION = 0.6, 0.6
_MAX_ROWS, _MAX_COLUMNS = 8192, 64  # per tree
_LEAF_PRIOR = 3.0  # pseudo-observations of residual 0 in each leaf
_NODES_PER_BLOCK = 2**16

# Maps predictions (folds, n) to each row's loss and negative gradient.
Objective = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def _find_leaves(
    binned: np.ndarray, offsets: np.ndarray, column: np.ndarray, threshold: np.ndarray
) -> np.ndarray:
    """Return flat leaf indices in complete trees (T, nodes) for rows at `offsets` (T or 1, n)."""
    tree_count, split_count = column.shape
    tree_index = np.arange(tree_count)[:, None]
    roots = split_count * tree_index
    node = np.zeros((tree_count, offsets.shape[1]), np.intp)
    for _ in range(split_count.bit_length()):
        index = roots + node
        goes_right = binned.take(offsets + column.take(index)) > threshold.take(index)
        child_offset = goes_right.astype(np.uint8)
        node = 2 * node + 1 + child_offset
    return node - split_count + (split_count + 1) * tree_index


@stored("trees", cut="threshold")
@dataclass(frozen=True)
class Trees:
    """Complete binary trees, as arrays (folds, rounds, nodes) in breadth-first order."""

    column: np.ndarray
    threshold: np.ndarray  # a row goes to the right child if its bin is larger
    value: np.ndarray  # of the leaves

    def predict(self, binned: np.ndarray, fold: int) -> np.ndarray:
        column, predictions = self.column[fold].astype(np.intp), np.zeros(len(binned))
        block_size = max(_NODES_PER_BLOCK // max(len(column), 1), 1)
        for start in range(0, len(binned), block_size):
            block = binned[start : start + block_size]
            offsets = block.shape[1] * np.arange(len(block))[None]
            leaves = _find_leaves(block, offsets, column, self.threshold[fold])
            predictions[start : start + block_size] = self.value[fold].take(leaves).sum(0)
        return predictions


def _compute_gains(child_sums: np.ndarray) -> np.ndarray:
    """Return the decrease in squared error, overwriting the sums of residuals and of weights."""
    gains, weights = child_sums
    gains *= gains
    weights += _LEAF_PRIOR
    gains /= weights
    return gains


def _choose_splits(
    binned: np.ndarray, bin_counts: np.ndarray, residual: np.ndarray, weight: np.ndarray, depth: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the split columns and thresholds of one tree per fold of (folds, rows, columns)."""
    fold_count, row_count, column_count = binned.shape
    # The histograms of a node's columns are concatenated. Each sums to the node's total, so after
    # subtracting that total at each column start, one cumulative sum gives all left-child sums.
    column_starts = np.cumsum(bin_counts) - bin_counts
    bin_column = np.repeat(np.arange(column_count), bin_counts)
    flat_bins = binned + column_starts
    statistics = [np.repeat(values.ravel(), column_count) for values in (residual * weight, weight)]
    row_offsets = column_count * np.arange(fold_count * row_count).reshape(fold_count, row_count)
    node = np.repeat(np.arange(fold_count)[:, None], row_count, axis=1)
    columns, thresholds = np.empty((2, fold_count, 2**depth - 1), np.intp)
    for level in range(depth):
        node_count = fold_count * 2**level
        index = (flat_bins + (node * len(bin_column))[..., None]).ravel()
        histograms = np.empty((len(statistics), node_count, len(bin_column)), np.float32)
        for histogram, statistic in zip(histograms, statistics, strict=True):
            histogram.ravel()[:] = np.bincount(index, statistic, histogram.size)
        totals = histograms[..., : bin_counts[0]].sum(2, keepdims=True)
        histograms[..., column_starts[1:]] -= totals
        # torch's cumulative sum is faster than NumPy's, and accumulates in double precision.
        torch.from_numpy(histograms).cumsum_(2)
        best_bin = (_compute_gains(totals - histograms) + _compute_gains(histograms)).argmax(1)
        column = bin_column[best_bin]
        goes_right = flat_bins.take(row_offsets + column.take(node)) > best_bin.take(node)
        child_offset = goes_right.astype(np.uint8)
        node = 2 * node + child_offset
        level_nodes = slice(2**level - 1, 2 ** (level + 1) - 1)
        columns[:, level_nodes] = column.reshape(fold_count, -1)
        thresholds[:, level_nodes] = best_bin.reshape(fold_count, -1)
    return columns, thresholds - column_starts[columns]


def fit_boosted_trees(
    binned: np.ndarray,
    objective: Objective,
    weight: np.ndarray,
    fold: np.ndarray,
    rng: np.random.Generator,
    depth: int,
) -> Trees:
    """Fit trees to `binned` (folds, n, columns), with early stopping on the out-of-fold loss."""
    fold_count, row_count, column_count = binned.shape
    bin_counts = binned.max((0, 1)).astype(int) + 1
    fold_index = np.arange(fold_count)[:, None]
    training_rows = [np.flatnonzero(fold != index) for index in range(fold_count)]
    sample_size = min(int(_ROW_FRACTION * min(map(len, training_rows))) + 1, _MAX_ROWS)
    sampled_column_count = min(int(np.ceil(_COLUMN_FRACTION * column_count)), _MAX_COLUMNS)
    training_weight = np.where(fold == fold_index, 0, weight)
    offsets = column_count * (row_count * fold_index + np.arange(row_count))
    trees: list[tuple[np.ndarray, ...]] = []
    predicted = np.zeros((fold_count, row_count))
    losses: list[float] = []
    stalled_rounds, reference_loss = 0, np.inf
    while True:
        loss, negative_gradient = objective(predicted)
        losses.append(weight @ loss[fold, np.arange(row_count)])
        stalled_rounds += 1
        if losses[-1] < reference_loss * (1 - _TOLERANCE):
            reference_loss, stalled_rounds = losses[-1], 0
        if stalled_rounds >= _MAX_STALLED_ROUNDS or len(trees) == MAX_ROUNDS:
            break
        sample = np.array(
            [rng.choice(rows, sample_size, replace=False, shuffle=False) for rows in training_rows]
        )
        sampled_columns = rng.permutation(column_count)[:sampled_column_count]
        sampled_bins = binned.reshape(-1, column_count).take(
            row_count * fold_index + sample, axis=0
        )[..., sampled_columns]
        column, threshold = _choose_splits(
            np.ascontiguousarray(sampled_bins),
            bin_counts[sampled_columns],
            negative_gradient[fold_index, sample],
            weight[sample],
            depth,
        )
        column, threshold = sampled_columns[column], threshold.astype(np.uint8)
        # Leaf values use all training rows, which reduces their variance.
        leaves = _find_leaves(binned, offsets, column, threshold)
        leaf_count = fold_count * 2**depth
        leaf_sums = np.bincount(
            leaves.ravel(), (training_weight * negative_gradient).ravel(), leaf_count
        )
        leaf_weights = np.bincount(leaves.ravel(), training_weight.ravel(), leaf_count)
        value = (LEARNING_RATE * leaf_sums / (leaf_weights + _LEAF_PRIOR)).astype(np.float32)
        predicted += value.take(leaves)
        trees.append((column.astype(np.int32), threshold, value.reshape(fold_count, -1)))
    best_round_count = int(np.argmin(losses))
    return Trees(
        *(np.stack(arrays, axis=1)[:, :best_round_count] for arrays in zip(*trees, strict=True))
    )
