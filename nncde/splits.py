"""Splitters for cross-validation."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from nncde.data.arrays import parse_outcome
from nncde.data.splits import assign_folds, list_held_out_rows


def halves(event: np.ndarray, seed: Any) -> tuple[np.ndarray, np.ndarray]:
    """Split subjects 1:1, stratified by event, as the paper's recipe does.

    Parameters
    ----------
    event : array of bool
        The event indicator of each subject.
    seed : int
        The random seed. Methods that use the same seed get the same split.

    Returns
    -------
    first, second : ndarray of bool
        Complementary masks over the subjects.

    Examples
    --------
    >>> first, second = halves(np.array([True, True, False, False]), seed=0)
    >>> int(first[:2].sum()), int(second[:2].sum())
    (1, 1)
    """
    first = assign_folds(np.asarray(event), 2, seed) == 0
    return first, ~first


class SubjectKFold(BaseCrossValidator):
    """Cross-validation that reads the subjects from `y` and keeps each one's rows together.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds.
    random_state : int or None, default=0
        The seed of the fold assignment.

    Examples
    --------
    >>> from nncde import intervals
    >>> y = intervals(["a", "a", "b", "b"], [0, 1, 0, 1], [1, 2, 1, 2], [0, 1, 0, 1])
    >>> sorted(test.tolist() for _, test in SubjectKFold(2).split(y, y))
    [[0, 1], [2, 3]]
    """

    def __init__(self, n_splits: int = 5, random_state: int | None = 0) -> None:
        self.n_splits = n_splits
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds.

        Parameters
        ----------
        X, y, groups : object
            Ignored. They are part of scikit-learn's splitter interface.

        Returns
        -------
        int
            `n_splits`.
        """
        return self.n_splits

    def _iter_test_indices(
        self, X: Any = None, y: Any = None, groups: Any = None
    ) -> Iterator[np.ndarray]:
        groups = None if groups is None else np.asarray(groups)
        yield from list_held_out_rows(parse_outcome(y), self.n_splits, self.random_state, groups)
