"""The recipe for a response with interior point masses: a hurdle model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nncde.data.outcome import MIN_SUBJECT_COUNT
from nncde.data.response import Response
from nncde.data.support import Support
from nncde.learners.base import Fit, RuntimeOptions
from nncde.learners.folds import Folds
from nncde.pooling.hurdle import HurdleEnsemble
from nncde.recipes.recipe import FitResult, Recipe, fit_recipes

_INDICATOR_SUPPORT = Support(0.0, 1.0, lower_mass=True, upper_mass=True, is_integer=True)


@dataclass(frozen=True)
class HurdleRecipe(Recipe):
    """`learners` are fitted to the subjects that are not at an interior point mass."""

    classifier_recipes: Sequence[Recipe] = field(kw_only=True)

    def build_ensemble(self, fits: Sequence[Fit]) -> FitResult:
        result = super().build_ensemble(fits)
        recipes = [replace(recipe, ranges=self.ranges) for recipe in self.classifier_recipes]
        classifier_results = fit_recipes(recipes, RuntimeOptions())
        classifiers = tuple(classifier.ensemble for classifier in classifier_results)
        ensemble = HurdleEnsemble(**vars(result.ensemble), classifiers=classifiers)
        return result._replace(ensemble=ensemble)


def _build_subset_folds(
    folds: Folds, subject_mask: np.ndarray, values: np.ndarray, support: Support
) -> Folds:
    """Split the subjects in `subject_mask` anew, with `values` as every subject's response."""
    data, values = folds.data, values[subject_mask]
    rows = data.outcome.episodes.row[subject_mask]
    outcome = replace(Response.from_y(values), support=support)
    subset = replace(data.select_rows(rows, np.arange(len(rows))), outcome=outcome)
    return Folds(subset, folds.count, folds.seed, folds.settings)


def _can_be_split(folds: Folds, subject_mask: np.ndarray) -> bool:
    """Return whether the subjects in `subject_mask` suffice for folds of their own."""
    data = folds.data
    rows = data.outcome.episodes.row[subject_mask]
    has_several_groups = data.groups is None or len(np.unique(data.groups[rows])) > 1
    return len(rows) >= MIN_SUBJECT_COUNT and has_several_groups


def build_hurdle_recipe(
    folds: Folds,
    build_recipe: Callable[[Folds], Recipe],
    build_classifier_recipe: Callable[[Folds], Recipe],
) -> Recipe:
    """Build a classifier for each interior point mass, and `build_recipe` for the other values."""
    values, support = folds.data.outcome.episodes.stop, folds.response.support
    if not support.interior_masses:
        return build_recipe(folds)
    base_support = replace(support, interior_masses=())
    is_remaining = np.ones(len(values), bool)
    if not _can_be_split(folds, ~np.isin(values, support.interior_masses)):
        return build_recipe(_build_subset_folds(folds, is_remaining, values, base_support))
    classifier_recipes = []
    for location in support.interior_masses:
        indicator = np.where(values == location, 1.0, 0)
        classifier_folds = _build_subset_folds(folds, is_remaining, indicator, _INDICATOR_SUPPORT)
        classifier_recipes.append(build_classifier_recipe(classifier_folds))
        is_remaining &= values != location
    recipe = build_recipe(_build_subset_folds(folds, is_remaining, values, base_support))
    recipe = replace(recipe, domain=folds.response.domain)
    return HurdleRecipe(**vars(recipe), classifier_recipes=classifier_recipes)
