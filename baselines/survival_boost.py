"""SurvivalBoost of Alberge et al. (2025), from hazardous. It needs the extra `survival-boost`."""

from typing import Self

import hazardous
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from baselines.causes import encode_causes, select_curve_times
from nncde.distribution import Distribution


class SurvivalBoost(BaseEstimator):
    def __init__(self, rounds: int = 100, leaves: int = 31, random_state: int = 0) -> None:
        self.rounds = rounds
        self.leaves = leaves
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.causes_, cause_codes = encode_causes(y)
        self.times_, self.horizon_ = select_curve_times(y), float(y["time"].max())
        self.model_ = hazardous.SurvivalBoost(
            n_iter=self.rounds,
            max_leaf_nodes=self.leaves,
            show_progressbar=False,
            random_state=self.random_state,
        ).fit(X, pd.DataFrame({"event": cause_codes, "duration": y["time"]}))
        return self

    def predict_distribution(self, X: np.ndarray) -> Distribution:
        raw_incidences = self.model_.predict_cumulative_incidence(X, self.times_)[:, 1:]
        # The curves may be non-monotone. Sorting never increases the distance to a monotone one.
        incidences = np.sort(raw_incidences, axis=2)
        incidences /= np.maximum(incidences[:, :, -1:].sum(1, keepdims=True), 1)
        curves = dict(zip(self.causes_, incidences.swapaxes(0, 1), strict=True))
        return Distribution.from_incidence(self.times_, curves, self.horizon_)
