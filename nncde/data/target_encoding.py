"""Target encoding of a category with many levels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from nncde.data.columns import normalize_label
from nncde.data.covariates import Category, list_levels
from nncde.persistence.schema import stored

_PRIOR_ROW_COUNT = 10  # a level with this many rows has its mean shrunk by half


@stored("scored_category")
@dataclass(frozen=True)
class TargetEncodedCategory(Category):
    """Target encoder for a category with many levels: its mean residual, shrunk towards 0."""

    scores: np.ndarray

    @classmethod
    def from_residuals(cls, column: pd.Series, residuals: np.ndarray, weight: np.ndarray) -> Self:
        encoder = cls(
            normalize_label(column.name),
            False,
            np.zeros(0),
            np.ones(0),
            list_levels(column),
            np.ones(0),
        )
        return encoder.refit_scores(column, residuals, weight)._fit_scaling(column)

    def refit_scores(self, column: pd.Series, residuals: np.ndarray, weight: np.ndarray) -> Self:
        """Return a copy with `scores` estimated from these rows, and the same scaling.

        The rows are independent observations, so the scale of `weight` is irrelevant.
        """
        codes = self._compute_level_codes(column)
        is_known = codes >= 0
        weight = weight / weight.mean()
        centred = residuals - np.average(residuals, weights=weight)
        residual_sums, weight_sums, squared_weight_sums = (
            np.bincount(codes[is_known], values[is_known], len(self.levels))
            for values in (weight * centred, weight, weight**2)
        )
        # The prior's rows have this weight, so the shrinkage follows Kish's effective sample size.
        prior_weights = np.divide(
            squared_weight_sums, weight_sums, out=np.ones(len(self.levels)), where=weight_sums > 0
        )
        scores = residual_sums / (weight_sums + _PRIOR_ROW_COUNT * prior_weights)
        return replace(self, scores=scores)

    def encode_levels(self, column: pd.Series) -> np.ndarray:
        """Return a code per cell that identifies its level, which its score does not."""
        return self._compute_level_codes(column)

    def _iterate_unscaled(self, column: pd.Series) -> Iterator[np.ndarray]:
        yield np.r_[self.scores, np.nan][self._compute_level_codes(column)]

    def describe(self) -> str:
        return f"{len(self.levels):,} categories, target-encoded"
