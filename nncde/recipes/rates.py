"""The recipes for a response with an exposure."""

from dataclasses import replace

from nncde.learners.base import Learner
from nncde.learners.design import FeatureConfig
from nncde.learners.folds import Folds
from nncde.learners.rates.log_linear import ConstantRateLearner, LogLinearRateLearner
from nncde.learners.rates.network import RateLearner
from nncde.pooling.rates import RatePooling, compute_rate_weights
from nncde.recipes.dimensions import MIN_COLUMNS_FOR_SPARSITY, is_wide
from nncde.recipes.recipe import Recipe

# The prior only keeps the coefficients of collinear columns and event-free levels finite.
_UNPENALISED_RATE = LogLinearRateLearner("linear", FeatureConfig(clipped=False), (100.0,))
_LINEAR_RATE = LogLinearRateLearner("linear")
_ADDITIVE_RATE = LogLinearRateLearner("additive", FeatureConfig(bins=4, basis_scale=2))
# A count is the sum of a constant hazard's events, so these are the hazard networks' settings.
_SMOOTH_RATE = RateLearner(
    "rate network", seed_key=0x3D1C7A52, nodes=64, weight_decay=1, max_stalled_epochs=5
)
_PIECEWISE_LINEAR_RATE = RateLearner(
    "piecewise-linear rate network",
    seed_key=0x91B64E0D,
    feature_config=FeatureConfig(bins=8),
    noise=0.1,
    init_scale=0.2,
    lasso=0.15,
    learning_rate=0.005,
)
_SPARSE_RATE = replace(_SMOOTH_RATE, name="sparse rate network", seed_key=0x6F28C3B9, lasso=9)


def _build_recipe(folds: Folds, learners: list[Learner]) -> Recipe:
    return Recipe(folds, learners, compute_rate_weights, RatePooling(), folds.data.outcome.domain)


def build_default_rate_recipe(folds: Folds) -> Recipe:
    learners = [ConstantRateLearner(), _LINEAR_RATE, _ADDITIVE_RATE]
    if not is_wide(folds):
        learners += [_SMOOTH_RATE, _PIECEWISE_LINEAR_RATE]
        if folds.data.x.shape[1] >= MIN_COLUMNS_FOR_SPARSITY:
            learners.append(_SPARSE_RATE)
    return _build_recipe(folds, learners)


def build_baseline_rate_recipe(folds: Folds, linear: bool) -> Recipe:
    return _build_recipe(folds, [_UNPENALISED_RATE if linear else ConstantRateLearner()])
