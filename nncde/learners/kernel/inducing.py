"""Inducing points that do not disclose training rows.

The points are stored in the model file. They are random draws from normal distributions, each of
which has the moments of a cluster of at least `MIN_CLUSTER_SIZE` mutually dissimilar rows.
"""

import numpy as np

from nncde.learners.kernel.covariance import compute_distances

MIN_CLUSTER_SIZE = 8
_MAX_CANDIDATE_COUNT = 2500
# Rows are similar if the root mean square difference of their z-scores is below this.
_MIN_DIFFERENCE = 0.1
# This fraction of each coordinate's variance is independent noise. Without it, the draws would
# identify the affine hull of the cluster's rows.
_INDEPENDENT_FRACTION = 0.4
_POWER_ITERATION_COUNT = 3


def select_dissimilar_rows(z_scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the indices of a random subset of the rows, in which no two are similar."""
    candidates = rng.permutation(len(z_scores))[:_MAX_CANDIDATE_COUNT]
    points = z_scores[candidates].astype(float) / np.sqrt(z_scores.shape[1])
    is_similar = compute_distances(points, points) < _MIN_DIFFERENCE
    is_selected = np.ones(len(candidates), bool)
    for index in range(len(candidates)):
        if is_selected[index]:
            is_selected[index + 1 :] &= ~is_similar[index, index + 1 :]
    return candidates[is_selected]


def _split_into_clusters(points: np.ndarray) -> list[np.ndarray]:
    """Bisect `points` recursively along their principal direction, minimising the variance."""
    clusters, pending = [], [points]
    while pending:
        cluster = pending.pop()
        size = len(cluster)
        if size < 2 * MIN_CLUSTER_SIZE:
            clusters.append(cluster)
            continue
        centred = cluster - cluster.mean(0)
        scores = centred @ centred[np.square(centred).sum(1).argmax()]
        for _ in range(_POWER_ITERATION_COUNT):
            scores = centred @ (scores @ centred) / (np.abs(scores).max() or 1)
        order = np.argsort(scores)
        left_sizes = np.arange(MIN_CLUSTER_SIZE, size - MIN_CLUSTER_SIZE + 1)
        gains = np.cumsum(scores[order])[left_sizes - 1] ** 2 / (left_sizes * (size - left_sizes))
        left_size = left_sizes[gains.argmax()]
        pending += [cluster[order[:left_size]], cluster[order[left_size:]]]
    return clusters


def draw_inducing_points(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw `count` points from a normal mixture that is fitted to dissimilar rows' `points`."""
    clusters = _split_into_clusters(points)
    stops = np.cumsum([len(cluster) for cluster in clusters]) * count // len(points)
    draws = []
    for cluster, draw_count in zip(clusters, np.diff(stops, prepend=0), strict=True):
        mean = cluster.mean(0)
        deviations = (cluster - mean) / np.sqrt(len(cluster))
        correlated = rng.standard_normal((draw_count, len(cluster))) @ deviations
        independent = rng.standard_normal(correlated.shape) * np.linalg.norm(deviations, axis=0)
        draws.append(
            mean
            + np.sqrt(1 - _INDEPENDENT_FRACTION) * correlated
            + np.sqrt(_INDEPENDENT_FRACTION) * independent
        )
    return np.concatenate(draws).astype(np.float32)
