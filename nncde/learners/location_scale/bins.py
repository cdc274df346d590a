"""Binned inputs for the trees, with one column per categorical covariate."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nncde.learners.design import compute_robust_scale, compute_z_statistics
from nncde.learners.folds import Folds, RandomStream
from nncde.persistence.schema import stored

_MAX_SUBJECTS = 50_000
_MAX_COLUMNS = 200  # selected by correlation with the response
_ROWS_PER_BIN, _BIN_RANGE = 16, (16, 255)
_LEVEL_PSEUDO_COUNT = 5  # shrinks the target encoding of rare levels
_EPSILON = 1e-12


@stored("bins", firsts="group_starts")
@dataclass(frozen=True)
class Bins:
    """The binning of x. A category's indicator columns are summed into its target encoding."""

    columns: np.ndarray
    weights: np.ndarray
    group_starts: np.ndarray  # index in `columns` of each covariate's first column
    edges: np.ndarray  # (covariates, bins - 1)

    @classmethod
    def fit(cls, x: np.ndarray, y: np.ndarray, column_slices: list[slice]) -> Bins:
        weights, is_group_start = np.ones(x.shape[1], np.float32), np.ones(x.shape[1], bool)
        for column_slice in column_slices:
            if column_slice.stop - column_slice.start > 2:
                indicators = x[:, column_slice] > 0
                means = (y - y.mean()) @ indicators / (indicators.sum(0) + _LEVEL_PSEUDO_COUNT)
                weights[column_slice] = means / (np.ptp(x[:, column_slice], axis=0) + _EPSILON)
                is_group_start[column_slice.start + 1 : column_slice.stop] = False
        group_indices = np.cumsum(is_group_start) - 1
        sums = np.add.reduceat(x * weights, np.flatnonzero(is_group_start), axis=1)
        selected_groups = np.sort(np.argsort(-np.abs(compute_z_statistics(sums, y)))[:_MAX_COLUMNS])
        columns = np.flatnonzero(np.isin(group_indices, selected_groups))
        edges = np.array([_compute_edges(values) for values in sums.T[selected_groups]])
        return cls(columns, weights[columns], np.flatnonzero(is_group_start[columns]), edges)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        sums = np.add.reduceat(x[:, self.columns] * self.weights, self.group_starts, axis=1)
        binned = np.empty(sums.shape, np.uint8)
        for index, edges in enumerate(self.edges):
            binned[:, index] = edges.searchsorted(sums[:, index])
        return binned


def _compute_edges(values: np.ndarray) -> np.ndarray:
    """Return bin edges at midpoints of distinct values, thinned to quantiles if necessary."""
    distinct = np.unique(values).astype(float)
    bin_count = int(np.clip(len(values) // _ROWS_PER_BIN, *_BIN_RANGE))
    midpoints = np.r_[(distinct[1:] + distinct[:-1]) / 2, np.inf]
    if len(distinct) > bin_count:
        quantiles = np.quantile(values, np.arange(1, bin_count) / bin_count, method="lower")
        midpoints = np.unique(midpoints[np.searchsorted(distinct, quantiles)])
    return np.r_[midpoints, np.full(bin_count, np.inf)][: bin_count - 1]


class BinnedData(NamedTuple):
    bins: tuple[Bins, ...]  # fitted to each fold's training subjects
    binned: np.ndarray  # (folds, subjects, columns)
    y: np.ndarray  # (response - centre) / response_scale
    weight: np.ndarray
    fold: np.ndarray
    centre: float
    response_scale: float


def get_binned_data(folds: Folds) -> BinnedData:
    """Return the binned subjects, subsampled to `_MAX_SUBJECTS`."""

    def bin_subjects() -> BinnedData:
        rng = folds.create_rng(RandomStream.BINNING)
        subjects = np.sort(rng.permutation(len(folds.subject_fold))[:_MAX_SUBJECTS])
        rows, subject_fold = folds.episodes.row[subjects], folds.subject_fold[subjects]
        x, y = folds.data.x[rows], folds.clipped_outcomes[subjects]
        centre, scale = float(y.mean()), compute_robust_scale(y)
        y = (y - centre) / scale
        training_masks = [subject_fold != fold for fold in range(folds.count)]
        bins = tuple(
            Bins.fit(x[mask], y[mask], folds.data.encoder.column_slices) for mask in training_masks
        )
        binned = np.array([fold_bins(x) for fold_bins in bins])
        return BinnedData(bins, binned, y, folds.data.weight[rows], subject_fold, centre, scale)

    return folds.get_or_compute("binned", bin_subjects)
