"""One survival model for each cause, with the other causes censored, combined into incidences."""

import pkgutil
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from baselines.causes import encode_causes, select_curve_times
from nncde.data.arrays import survival_outcome
from nncde.distribution import Distribution


class CauseSpecific(BaseEstimator):
    """`model` is the dotted path of a method for survival data."""

    def __init__(self, model: str = "baselines.cox_linear.CoxLinear", random_state: int = 0):
        self.model = model
        self.random_state = random_state

    def _build_model(self) -> Any:
        model = pkgutil.resolve_name(self.model)()
        if "random_state" in model.get_params():
            model.set_params(random_state=self.random_state)
        return model

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.causes_, cause_codes = encode_causes(y)
        self.times_, self.horizon_ = select_curve_times(y), float(y["time"].max())
        self.models_ = [
            self._build_model().fit(X, survival_outcome(y["time"], cause_codes == index + 1))
            for index in range(len(self.causes_))
        ]
        return self

    def predict_distribution(self, X: np.ndarray) -> Distribution:
        cumulative = [
            model.predict_distribution(X).cumulative_hazard(self.times_) for model in self.models_
        ]
        hazard_increments = np.diff(cumulative, prepend=0)
        total_increments = hazard_increments.sum(0)
        event_probabilities = -np.diff(np.exp(-total_increments.cumsum(1)), prepend=1)
        cause_fractions = np.divide(
            hazard_increments,
            total_increments,
            out=np.zeros_like(hazard_increments),
            where=total_increments > 0,
        )
        curves = dict(
            zip(self.causes_, (cause_fractions * event_probabilities).cumsum(2), strict=True)
        )
        return Distribution.from_incidence(self.times_, curves, self.horizon_)
