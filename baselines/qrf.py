"""The quantile regression forest of Meinshausen (2006), from quantile-forest."""

from typing import Self

import numpy as np
from quantile_forest import ExtraTreesQuantileRegressor, RandomForestQuantileRegressor
from sklearn.base import BaseEstimator

from nncde.distribution import Distribution

_QUANTILE_LEVELS = (np.arange(200) + 0.5) / 200


class QuantileForest(BaseEstimator):
    """`extra` grows extremely randomised trees (Geurts et al., 2006).

    A leaf stores a random sample of at most `leaf_cap_factor * leaf` rows. quantile-forest pads
    every node to its largest leaf, so without a cap tied rows make memory grow without bound.
    """

    def __init__(
        self,
        trees: int = 300,
        leaf: int = 5,
        features: float = 1.0,
        extra: bool = False,
        leaf_cap_factor: int = 4,
        random_state: int = 0,
    ) -> None:
        self.trees = trees
        self.leaf = leaf
        self.features = features
        self.extra = extra
        self.leaf_cap_factor = leaf_cap_factor
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        # Meinshausen's estimator uses each leaf's distribution, and weights the leaves equally.
        forest_class = ExtraTreesQuantileRegressor if self.extra else RandomForestQuantileRegressor
        self.model_ = forest_class(
            self.trees,
            min_samples_leaf=self.leaf,
            max_features=self.features,
            max_samples_leaf=self.leaf_cap_factor * self.leaf,
            random_state=self.random_state,
        ).fit(X, y)
        return self

    def predict_distribution(self, X: np.ndarray) -> Distribution:
        quantiles = self.model_.predict(X, list(_QUANTILE_LEVELS), weighted_leaves=True)
        return Distribution.from_samples(quantiles.reshape(len(X), -1))
