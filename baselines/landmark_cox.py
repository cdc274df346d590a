"""A landmark Cox model (van Houwelingen, 2007), on the forecaster's landmarks and features."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from baselines.cox_time_varying import CoxTimeVarying
from nncde.data.arrays import intervals, parse_start_stop_episodes
from nncde.data.encoding import Encoder, convert_to_frame
from nncde.data.landmarks import (
    build_history_features,
    build_residual_outcome,
    find_time_varying_columns,
)
from nncde.distribution import Distribution


class LandmarkCox(BaseEstimator):
    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        frame, episodes = convert_to_frame(X), parse_start_stop_episodes(y)
        every, self.changing_ = np.arange(len(y)), find_time_varying_columns(frame, episodes)
        features = build_history_features(frame, episodes, self.changing_, every)
        self.encoder_ = Encoder.fit(features)
        left = build_residual_outcome(y, episodes, every)
        rows = intervals(every, np.zeros(len(y)), left["time"], left["event"])
        self.cox_ = CoxTimeVarying().fit(self.encoder_.transform(features, warn=False), rows)
        return self

    def predict_distribution(self, X: np.ndarray, intervals: np.ndarray) -> Distribution:
        episodes = parse_start_stop_episodes(intervals)
        lasts = episodes.last_indices
        features = build_history_features(convert_to_frame(X), episodes, self.changing_, lasts)
        d = self.cox_.predict_distribution(self.encoder_.transform(features, warn=False))
        return d.shift_by(episodes.start[lasts]).given_survival_to(episodes.stop[lasts])
