"""NGBoost of Duan et al. (2020), with a normal response and early stopping."""

from typing import Self

import numpy as np
from ngboost import NGBRegressor
from scipy.special import ndtri
from sklearn.base import BaseEstimator
from sklearn.tree import DecisionTreeRegressor

from nncde import metrics
from nncde.data.splits import assign_folds
from nncde.distribution import Distribution

MAX_ROUNDS = 2000
EARLY_STOPPING_ROUNDS = 20
_FOLD_COUNT = 5  # one fold is the validation split
_NORMAL_QUANTILES = ndtri((np.arange(200) + 0.5) / 200)


class NGBoost(BaseEstimator):
    def __init__(self, depth: int = 3, learning_rate: float = 0.01, random_state: int = 0) -> None:
        self.depth = depth
        self.learning_rate = learning_rate
        self.random_state = random_state

    def _build_booster(self, rounds: int) -> NGBRegressor:
        return NGBRegressor(
            Base=DecisionTreeRegressor(max_depth=self.depth, random_state=self.random_state),
            n_estimators=rounds,
            learning_rate=self.learning_rate,
            random_state=self.random_state,
            verbose=False,
        )

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Select the number of rounds on a 20% validation split."""
        is_validation = assign_folds(np.ones(len(y)), _FOLD_COUNT, self.random_state) == 0
        self.model_ = self._build_booster(MAX_ROUNDS)
        self.model_.fit(
            X[~is_validation],
            y[~is_validation],
            X[is_validation],
            y[is_validation],
            early_stopping_rounds=EARLY_STOPPING_ROUNDS,
        )
        self.rounds_: int = self.model_.best_val_loss_itr + 1
        self.validation_loss_ = metrics.crps(
            self.predict_distribution(X[is_validation]), y[is_validation]
        )
        return self

    def refit(self, X: np.ndarray, y: np.ndarray) -> None:
        self.model_ = self._build_booster(self.rounds_).fit(X, y)

    def predict_distribution(self, X: np.ndarray) -> Distribution:
        normal = self.model_.pred_dist(X, max_iter=self.rounds_)
        return Distribution.from_samples(
            normal.loc[:, None] + normal.scale[:, None] * _NORMAL_QUANTILES
        )
