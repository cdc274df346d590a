"""The definition of a recipe, and the function that fits recipes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress, islice
from typing import NamedTuple

import numpy as np

from nncde.data.outcome import Domain
from nncde.learners.base import Fit, History, Learner, RuntimeOptions, fit_learners
from nncde.learners.folds import Folds
from nncde.learners.threads import limit_blas_threads
from nncde.pooling.ensemble import Ensemble, average_over_causes
from nncde.pooling.extrapolation.ranges import TrainingRanges
from nncde.pooling.rules import Pooling

_LARGE_BLOCK_BYTES = 30 * 2**20  # bytes; glibc adapts its mmap threshold up to 32 MiB


class FitResult(NamedTuple):
    ensemble: Ensemble
    history: list[History]
    validation_loss: float


@dataclass(frozen=True)
class Recipe:
    folds: Folds
    learners: Sequence[Learner]
    compute_weights: Callable[[Sequence[Fit], Folds], np.ndarray]
    pooling: Pooling
    domain: Domain
    # Selects further learners, given the fits of `learners`.
    select_second_stage: Callable[[Sequence[Fit]], Sequence[Learner]] | None = None
    # Reduces the learners' validation losses to one value.
    aggregate_losses: Callable[[list[float]], float] = min
    # If set, the ensemble continues its trends outside these ranges.
    ranges: TrainingRanges | None = None

    def build_ensemble(self, fits: Sequence[Fit]) -> FitResult:
        weights = self.compute_weights(fits, self.folds)
        learner_weights = average_over_causes(weights)
        is_retained = learner_weights > 0
        models = tuple(compress([fit.models for fit in fits], is_retained))
        for fit, weight in zip(fits, learner_weights, strict=True):
            fit.history.share = float(weight)
        loss = float(self.aggregate_losses([fit.loss for fit in fits]))
        ensemble = Ensemble(models, weights[is_retained], self.pooling, self.domain, self.ranges)
        return FitResult(ensemble, [fit.history for fit in fits], loss)


def _fit_stage(
    recipes: Sequence[Recipe], learners: Sequence[Sequence[Learner]], runtime: RuntimeOptions
) -> list[list[Fit]]:
    jobs = [
        (learner, recipe.folds)
        for recipe, recipe_learners in zip(recipes, learners, strict=True)
        for learner in recipe_learners
    ]
    fits = iter(fit_learners(jobs, runtime))
    return [list(islice(fits, len(recipe_learners))) for recipe_learners in learners]


def fit_recipes(recipes: Sequence[Recipe], runtime: RuntimeOptions) -> list[FitResult]:
    """Fit the learners of all recipes together, so that networks of one shape share a stack."""
    # Freeing one large untouched block raises glibc's mmap and trim thresholds. Otherwise each
    # layer's memory is returned to the system, and page faults take a sixth of a survival fit.
    np.empty(_LARGE_BLOCK_BYTES, np.uint8)
    with limit_blas_threads():
        first_stage = _fit_stage(recipes, [recipe.learners for recipe in recipes], runtime)
        selected = [
            recipe.select_second_stage(fits) if recipe.select_second_stage else ()
            for recipe, fits in zip(recipes, first_stage, strict=True)
        ]
        second_stage = _fit_stage(recipes, selected, runtime)
        return [
            recipe.build_ensemble(first_fits + second_fits)
            for recipe, first_fits, second_fits in zip(
                recipes, first_stage, second_stage, strict=True
            )
        ]
