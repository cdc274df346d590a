"""Any estimator with scikit-survival's interface, as a method of the benchmark."""

from typing import Any, Self

import numpy as np

from baselines.cox_linear import CoxLinear
from nncde.distribution import Distribution

_MAX_TABLE_SIZE = 2**22  # above it, curves are tabulated at a regular subset of event times


class ScikitSurvival:
    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        if y.dtype.names != ("event", "time"):
            raise TypeError(f"{type(self.estimator).__name__} needs a method predict_distribution.")
        X = np.asarray(X, float)
        self.estimator.fit(X, y)
        self.event_times_, self.horizon_ = np.unique(y["time"][y["event"]]), y["time"].max()
        self.link_: CoxLinear | None = None
        try:
            self.estimator.predict_survival_function(X[:1])
        except AttributeError, ValueError:
            # Only a risk score is available, as for SVMs: fit a Cox model to that score.
            self.scale_ = self.estimator.predict(X).std() or 1.0
            self.link_ = CoxLinear().fit(self._predict_risk_score(X), y)
        return self

    def _predict_risk_score(self, X: np.ndarray) -> np.ndarray:
        return self.estimator.predict(X)[:, None] / self.scale_

    def predict_distribution(self, X: np.ndarray) -> Distribution:
        X = np.asarray(X, float)
        if self.link_:
            return self.link_.predict_distribution(self._predict_risk_score(X))
        stride = len(X) * len(self.event_times_) // _MAX_TABLE_SIZE + 1
        times = self.event_times_[::-stride][::-1]
        survival = [curve(times) for curve in self.estimator.predict_survival_function(X)]
        return Distribution.from_survival(times, survival, self.horizon_)
