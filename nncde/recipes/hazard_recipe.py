"""A recipe that pools log-hazards, and extrapolates them past the last follow-up."""

from collections.abc import Sequence
from dataclasses import replace

from nncde.hazard.tail import estimate_tail
from nncde.learners.base import Fit
from nncde.recipes.recipe import FitResult, Recipe


class HazardRecipe(Recipe):
    def build_ensemble(self, fits: Sequence[Fit]) -> FitResult:
        result, folds = super().build_ensemble(fits), self.folds
        tail = estimate_tail(folds.grids[0], folds.episodes, folds.data.weight, self.domain.horizon)
        models = tuple(
            replace(fold_models.get_hazard_models(), tail=tail)
            for fold_models in result.ensemble.models
        )
        return result._replace(ensemble=replace(result.ensemble, models=models))
