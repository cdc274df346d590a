"""Thresholds on the number of covariates, by which the default selects its learners."""

from nncde.learners.folds import Folds

MIN_COLUMNS_FOR_SPARSITY = 20
_WIDE_COLUMN_COUNT = 500


def is_wide(folds: Folds) -> bool:
    """Whether there are so many columns, and more than subjects, that the networks only overfit."""
    return folds.data.x.shape[1] > max(_WIDE_COLUMN_COUNT, len(folds.subject_fold))
