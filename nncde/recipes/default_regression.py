"""The default method for a response."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from nncde.data.censored_response import CensoredResponse
from nncde.learners.base import Fit, Learner
from nncde.learners.counts import MAX_COUNT, CountLearner
from nncde.learners.design import MAX_DIMENSIONS, FeatureConfig, is_collinear
from nncde.learners.folds import Folds
from nncde.learners.kernel.learner import GaussianProcessLearner, has_enough_dissimilar_rows
from nncde.learners.linear import MarginalLearner
from nncde.learners.location_scale.boosted_trees import BoostedTreesLearner
from nncde.learners.location_scale.forest import ForestLearner
from nncde.learners.location_scale.least_squares import LeastSquaresLearner
from nncde.learners.location_scale.ridge import RidgeLearner
from nncde.learners.location_scale.screened import select_screened_learners
from nncde.learners.neural.mixture_learners import MixtureLearner
from nncde.pooling.rules import CurvePooling
from nncde.pooling.screened import compute_screened_weights
from nncde.recipes.dimensions import MIN_COLUMNS_FOR_SPARSITY, is_wide
from nncde.recipes.hurdle import build_hurdle_recipe
from nncde.recipes.rates import build_default_rate_recipe
from nncde.recipes.recipe import Recipe

# In log-likelihood per subject.
_MAX_LOSS_GAP_FOR_TREES, _MIN_LOSS_GAP_FOR_PROJECTION = 0.03, 0.1
_MAX_CENSORED_FRACTION = 0.5  # for the trees and the Gaussian processes
_MIN_SUBJECTS_FOR_PROJECTION, _MAX_COLUMNS_FOR_PROJECTION = 600, 40

SMOOTH_MIXTURE = MixtureLearner(
    "mixture network",
    seed_key=0xEC616B9C,
    noise=0.01,
    shape_gain=0.02,
    max_stalled_epochs=5,
    tolerance=2e-3,
)
PIECEWISE_LINEAR_MIXTURE = MixtureLearner(
    "piecewise-linear mixture network",
    seed_key=0x55194E67,
    feature_config=FeatureConfig(bins=16),
    noise=0.1,
    init_scale=1,
    lasso=1,
    max_stalled_epochs=3,
    tolerance=2e-3,
)
SPARSE_MIXTURE = replace(
    SMOOTH_MIXTURE, name="sparse mixture network", seed_key=0x808A0BC4, lasso=7
)
WHITENED_MIXTURE = replace(
    SMOOTH_MIXTURE,
    name="whitened mixture network",
    seed_key=0xFCBFFFA0,
    feature_config=FeatureConfig(whitened=True),
)
RIDGE = RidgeLearner("ridge", seed_key=0x5BA4F770, adaptive_penalty_exponent=2)
TREES = (
    BoostedTreesLearner("boosted trees", seed_key=0xFAA04FFA),
    ForestLearner("extra trees", seed_key=0xA85D53B4),
)
GAUSSIAN_PROCESS = GaussianProcessLearner("Gaussian process", seed_key=0x3C9A51D7)
PROJECTED_GAUSSIAN_PROCESS = GaussianProcessLearner(
    "projected Gaussian process", seed_key=0x71E4B20D, has_mixing=True
)


def select_regression_learners(folds: Folds) -> list[Learner]:
    learners: list[Learner] = [MarginalLearner()]
    response, column_count = folds.response, folds.data.x.shape[1]
    is_count = response.support.is_integer and response.support.lower == 0
    if (
        is_count
        and 1 < response.episodes.stop.max() <= MAX_COUNT
        and column_count <= MAX_DIMENSIONS
    ):
        learners.append(CountLearner())
    if is_wide(folds):
        return [*learners, RIDGE, WHITENED_MIXTURE]
    learners += [SMOOTH_MIXTURE, PIECEWISE_LINEAR_MIXTURE]
    learners += select_screened_learners(folds)
    if isinstance(response, CensoredResponse) and column_count < MIN_COLUMNS_FOR_SPARSITY:
        learners.append(LeastSquaresLearner())
    if is_collinear(folds):
        learners.append(WHITENED_MIXTURE)
    if column_count >= MIN_COLUMNS_FOR_SPARSITY:
        learners.append(RIDGE)
    return learners


def select_second_stage_learners(folds: Folds, fits: Sequence[Fit]) -> Sequence[Learner]:
    """Return the learners that the first stage's validation losses show to be worth their cost.

    Trees are useful if the piecewise-linear mixture is about as good as the other networks. If it
    is not, the signal is smooth. A network that is then far better than the Gaussian process
    indicates a function of linear combinations, which the projected process can learn.
    """
    losses = {fit.history.name: fit.loss for fit in fits}
    process_loss = losses.pop(GAUSSIAN_PROCESS.name, -np.inf)
    best_loss = min(losses.values())
    if losses.get(PIECEWISE_LINEAR_MIXTURE.name, best_loss) < best_loss + _MAX_LOSS_GAP_FOR_TREES:
        return TREES
    can_estimate_projection = (
        len(folds.subject_fold) >= _MIN_SUBJECTS_FOR_PROJECTION
        and folds.data.x.shape[1] <= _MAX_COLUMNS_FOR_PROJECTION
    )
    if can_estimate_projection and best_loss + _MIN_LOSS_GAP_FOR_PROJECTION < process_loss:
        return [PROJECTED_GAUSSIAN_PROCESS]
    return ()


def build_regression_recipe(folds: Folds) -> Recipe:
    if folds.data.outcome.domain.has_exposure:
        return build_default_rate_recipe(folds)
    return build_hurdle_recipe(folds, _build_response_recipe, _build_classifier_recipe)


def _build_response_recipe(folds: Folds) -> Recipe:
    has_process = not _is_heavily_censored(folds) and has_enough_dissimilar_rows(folds)
    return _build_stacked_recipe(folds, has_process)


def _build_classifier_recipe(folds: Folds) -> Recipe:
    """Add a linear model, which halves the networks' error if the log-odds are near linear."""
    recipe = _build_stacked_recipe(folds, has_process=False)
    if folds.data.x.shape[1] >= MIN_COLUMNS_FOR_SPARSITY:
        return recipe
    return replace(recipe, learners=[*recipe.learners, LeastSquaresLearner()])


def _is_heavily_censored(folds: Folds) -> bool:
    """Whether so many values are imputed that a regression on them would be attenuated."""
    response = folds.response
    if not isinstance(response, CensoredResponse):
        return False
    return bool(np.isinf(response.limits).any(0).mean() > _MAX_CENSORED_FRACTION)


def _build_stacked_recipe(folds: Folds, has_process: bool) -> Recipe:
    domain = folds.data.outcome.domain
    pooling = CurvePooling(domain.support)
    learners = select_regression_learners(folds)
    # The process selects the relevant covariates better than the sparse network does.
    if has_process:
        learners.append(GAUSSIAN_PROCESS)
    elif folds.data.x.shape[1] >= MIN_COLUMNS_FOR_SPARSITY and not is_wide(folds):
        learners.append(SPARSE_MIXTURE)
    select_second_stage = partial(select_second_stage_learners, folds)
    return Recipe(
        folds,
        learners,
        compute_screened_weights,
        pooling,
        domain,
        select_second_stage=None if _is_heavily_censored(folds) else select_second_stage,
    )
