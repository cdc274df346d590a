"""The recommended method: several learners on five folds, weighted by held-out likelihood.

docs/method.md lists the data on which these hyperparameters were tuned.
"""

from dataclasses import replace

from nncde.data.training import TrainingData
from nncde.learners.folds import Folds, Settings
from nncde.pooling.extrapolation.ranges import TrainingRanges
from nncde.recipes.default_regression import build_regression_recipe
from nncde.recipes.default_survival import build_survival_recipe
from nncde.recipes.recipe import Recipe

FOLD_COUNT = 5


def build_default_recipe(data: TrainingData, seed: int, settings: Settings) -> Recipe:
    folds = Folds(data.aggregate_duplicates(), FOLD_COUNT, seed, settings)
    if folds.data.outcome.domain.is_time:
        recipe = build_survival_recipe(folds)
    else:
        recipe = build_regression_recipe(folds)
    return replace(recipe, ranges=TrainingRanges.from_data(data))
