"""The baseline recipes: an unpenalised linear model, and the model without covariates."""

from nncde.data.training import TrainingData
from nncde.learners.design import FeatureConfig
from nncde.learners.folds import Folds, Settings
from nncde.learners.linear import LinearHazardLearner, MarginalLearner
from nncde.learners.location_scale.least_squares import LeastSquaresLearner
from nncde.pooling.rules import CurvePooling, LogHazardPooling
from nncde.pooling.stacking import compute_equal_weights
from nncde.recipes.default import FOLD_COUNT
from nncde.recipes.hazard_recipe import HazardRecipe
from nncde.recipes.hurdle import build_hurdle_recipe
from nncde.recipes.rates import build_baseline_rate_recipe
from nncde.recipes.recipe import Recipe

_UNCLIPPED = FeatureConfig(clipped=False)
# The penalty only keeps the coefficients of collinear columns and event-free levels finite.
_COX = LinearHazardLearner("linear", _UNCLIPPED, penalty=0.05)
_LEAST_SQUARES = LeastSquaresLearner()


def build_baseline_recipe(
    data: TrainingData, seed: int, settings: Settings, linear: bool
) -> Recipe:
    folds = Folds(data.aggregate_duplicates(), FOLD_COUNT, seed, settings)
    domain = folds.data.outcome.domain
    if domain.has_exposure:
        return build_baseline_rate_recipe(folds, linear)
    if domain.is_time:
        learner = _COX if linear else MarginalLearner()
        return HazardRecipe(folds, [learner], compute_equal_weights, LogHazardPooling(), domain)
    build_recipe = _build_least_squares_recipe if linear else _build_marginal_recipe
    return build_hurdle_recipe(folds, build_recipe, build_recipe)


def _build_least_squares_recipe(folds: Folds) -> Recipe:
    domain = folds.data.outcome.domain
    return Recipe(
        folds, [_LEAST_SQUARES], compute_equal_weights, CurvePooling(domain.support), domain
    )


def _build_marginal_recipe(folds: Folds) -> Recipe:
    domain = folds.data.outcome.domain
    return Recipe(folds, [MarginalLearner()], compute_equal_weights, LogHazardPooling(), domain)
