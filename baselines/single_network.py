"""The paper's method without swapping the halves, as the authors' code runs it for Table 3."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from nncde.distribution import Distribution
from nncde.estimators import NNCDERegressor
from nncde.pooling.rules import StepPooling


class SingleNetwork(BaseEstimator):
    """The first of the two networks of `NNCDERegressor.paper()`."""

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.fit_many([(self, X, y)])
        return self

    @staticmethod
    def fit_many(jobs: Sequence[tuple[SingleNetwork, Any, Any]]) -> None:
        regressors = [NNCDERegressor.paper(random_state=model.random_state) for model, _, _ in jobs]
        NNCDERegressor.fit_many(
            [(regressor, X, y) for regressor, (_, X, y) in zip(regressors, jobs, strict=True)]
        )
        for regressor, (model, _, _) in zip(regressors, jobs, strict=True):
            model._select_first_network(regressor)

    def _select_first_network(self, regressor: NNCDERegressor) -> None:
        ensemble = regressor.ensemble_
        assert isinstance(ensemble.pooling, StepPooling)
        regressor.ensemble_ = replace(
            ensemble,
            models=ensemble.models[:1],
            weights=np.ones(1),
            pooling=StepPooling(ensemble.pooling.first_steps[:1]),
        )
        self.regressor_ = regressor

    def predict_distribution(self, X: np.ndarray) -> Distribution:
        return self.regressor_.predict_distribution(X)
