"""Shapley values, estimated by sampling one feature permutation per background row."""

from collections.abc import Callable, Sequence

import numpy as np

BACKGROUND_ROW_COUNT = 200


def select_representative_rows(
    predictions: np.ndarray, weights: np.ndarray, row_count: int
) -> np.ndarray:
    """Select row indices at even quantiles of `predictions`, which nearly preserves their mean."""
    order = np.argsort(predictions, kind="stable")
    cumulative_weights = (np.arange(row_count) + 0.5) / row_count * weights.sum()
    return order[np.searchsorted(np.cumsum(weights[order]), cumulative_weights)]


def estimate_shapley_values(
    predict: Callable[[np.ndarray], np.ndarray],
    row: np.ndarray,
    background: np.ndarray,
    feature_columns: Sequence[np.ndarray],
    mean_prediction: float,
) -> np.ndarray:
    """Replace each background row's features by those of `row` in random order, and average.

    `feature_columns` holds each feature's column indices. The values sum to the prediction for
    `row` minus `mean_prediction`.
    """
    feature_count = len(feature_columns)
    identity_permutations = np.tile(np.arange(feature_count), (len(background), 1))
    feature_steps = np.random.default_rng(0).permuted(identity_permutations, axis=1)
    column_steps = np.empty(background.shape, int)
    for feature_index, column_indices in enumerate(feature_columns):
        column_steps[:, column_indices] = feature_steps[:, [feature_index]]
    is_replaced = column_steps[:, None] < np.arange(feature_count + 1)[:, None]
    inputs = np.where(is_replaced, row, background[:, None])
    predictions = predict(inputs.reshape(-1, len(row))).reshape(len(background), -1)
    values = np.take_along_axis(np.diff(predictions), feature_steps, axis=1).mean(0)
    # The background's mean differs slightly from the data's. Allocate that in proportion to size.
    background_offset = predictions[:, 0].mean() - mean_prediction
    magnitudes = np.abs(values) if values.any() else np.ones(feature_count)
    return values + background_offset * magnitudes / magnitudes.sum()
