"""Boosted trees for the log-hazard: Poisson regression with one row per subject and interval."""

from typing import Self

import lightgbm
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sksurv.nonparametric import nelson_aalen_estimator

from baselines.boosting import FOLD_COUNT, FoldEnsemble, drop_column_names
from nncde.data.splits import assign_folds
from nncde.distribution import Distribution

INTERVAL_COUNT = 12
_CURVE_POINT_COUNT = 200


class BoostedHazard(BaseEstimator):
    def __init__(self, leaves: int = 8, random_state: int = 0) -> None:
        self.leaves = leaves
        self.random_state = random_state

    def _build_table(
        self, X: pd.DataFrame, subject: np.ndarray, interval: np.ndarray
    ) -> pd.DataFrame:
        return drop_column_names(X.iloc[subject]).assign(interval=interval)

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        # On the Nelson-Aalen time scale the marginal hazard is 1, so the trees fit a log-ratio.
        self.times_, self.marginal_cumulative_hazard_ = nelson_aalen_estimator(
            y["event"], y["time"]
        )
        transformed_time = self.marginal_cumulative_hazard_[np.searchsorted(self.times_, y["time"])]
        levels = np.linspace(0, 1, INTERVAL_COUNT + 1)[1:]
        self.edges_ = np.unique(np.r_[0, np.quantile(transformed_time[y["event"]], levels)])
        exposure = np.diff(np.minimum(transformed_time[:, None], self.edges_))
        subject, interval = np.nonzero(exposure)
        event = y["event"][subject] & (transformed_time[subject] <= self.edges_[interval + 1])
        offset = np.log(exposure[subject, interval])
        self.trees_ = FoldEnsemble(
            lightgbm.Dataset(self._build_table(X, subject, interval), event, init_score=offset),
            assign_folds(y["event"], FOLD_COUNT, self.random_state)[subject],
            objective="poisson",
            poisson_max_delta_step=0.1,
            num_leaves=self.leaves,
            extra_trees=True,
            lambda_l2=1,
            seed=self.random_state,
        )
        self.validation_loss_ = self.trees_.loss
        return self

    def predict_distribution(self, X: pd.DataFrame) -> Distribution:
        interval_count = len(self.edges_) - 1
        subject, interval = np.divmod(np.arange(len(X) * interval_count), interval_count)
        log_rates = self.trees_.predict(self._build_table(X, subject, interval))
        rates = np.exp(log_rates).reshape(len(X), interval_count)
        jump_indices = np.flatnonzero(np.diff(self.marginal_cumulative_hazard_, prepend=0))
        ranks = np.unique(np.linspace(0, len(jump_indices) - 1, _CURVE_POINT_COUNT).astype(int))
        indices = jump_indices[ranks]
        exposure = np.diff(np.minimum(self.marginal_cumulative_hazard_[indices, None], self.edges_))
        survival = np.exp(-rates @ exposure.T)
        return Distribution.from_survival(self.times_[indices], survival, self.times_[-1])
