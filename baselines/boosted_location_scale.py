"""Boosted trees for the mean and for the scale, with the out-of-fold residuals as the shape."""

from typing import Self

import lightgbm
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from baselines.boosting import FOLD_COUNT, FoldEnsemble, drop_column_names
from nncde.data.splits import assign_folds
from nncde.distribution import Distribution

_QUANTILE_LEVELS = (np.arange(200) + 0.5) / 200
_SCALE_LEAF_COUNT = 8
_RESIDUAL_OFFSET = 1e-3  # the gamma loss requires a positive target


class BoostedLocationScale(BaseEstimator):
    def __init__(self, leaves: int = 31, leaf_rows: int = 5, random_state: int = 0) -> None:
        self.leaves = leaves
        self.leaf_rows = leaf_rows
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        X, fold = drop_column_names(X), assign_folds(np.ones(len(y)), FOLD_COUNT, self.random_state)
        self.mean_ = FoldEnsemble(
            lightgbm.Dataset(X, y),
            fold,
            objective="l2",
            num_leaves=self.leaves,
            min_data_in_leaf=self.leaf_rows,
            feature_fraction=0.7,
            seed=self.random_state,
        )
        self.validation_loss_ = self.mean_.loss
        return self

    def refit(self, X: pd.DataFrame, y: np.ndarray) -> None:
        """Fit the scale model, which only the selected candidate needs."""
        X = drop_column_names(X)
        residuals = y - self.mean_.predict_out_of_fold(X)
        abs_residuals = np.abs(residuals) / np.abs(residuals).mean() + _RESIDUAL_OFFSET
        self.log_scale_ = FoldEnsemble(
            lightgbm.Dataset(X, abs_residuals),
            self.mean_.fold,
            objective="gamma",
            num_leaves=_SCALE_LEAF_COUNT,
            seed=self.random_state,
        )
        self.residual_quantiles_ = np.quantile(
            residuals / np.exp(self.log_scale_.predict_out_of_fold(X)), _QUANTILE_LEVELS
        )

    def predict_distribution(self, X: pd.DataFrame) -> Distribution:
        X = drop_column_names(X)
        scale = np.exp(self.log_scale_.predict(X))
        return Distribution.from_residuals(self.mean_.predict(X), self.residual_quantiles_, scale)
