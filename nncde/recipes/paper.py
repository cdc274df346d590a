"""The published method: two networks, each trained on one half and validated on the other."""

from dataclasses import replace
from functools import partial
from statistics import fmean

import numpy as np

from nncde.data.support import Support
from nncde.data.training import TrainingData
from nncde.learners.folds import Folds, Settings
from nncde.learners.neural.half_learner import HalfLearner, set_response_origin
from nncde.pooling.rules import CurvePooling, Pooling, StepPooling
from nncde.pooling.stacking import compute_equal_weights
from nncde.recipes.recipe import Recipe


def _build_step_pooling(folds: Folds, lower_bound: float | None) -> StepPooling:
    if lower_bound is not None:
        return StepPooling((0.0, 0.0))
    # Equation 7 gives a half's smallest response the mass 1 / n.
    return StepPooling(tuple(-np.log1p(-1 / np.bincount(folds.subject_fold))))


def build_paper_recipe(
    data: TrainingData, seed: int, settings: Settings, exact: bool, lower_bound: float | None
) -> Recipe:
    if not data.outcome.is_supported_by_paper:
        raise ValueError(
            "The paper's method covers neither competing risks nor interval censoring."
        )
    if lower_bound == -np.inf:
        lower_bound = None
    folds = Folds(data, 2, seed, settings)
    pooling: Pooling
    if data.outcome.domain.is_time:
        pooling, set_origin = CurvePooling(), None
    else:
        pooling = _build_step_pooling(folds, lower_bound)
        set_origin = partial(set_response_origin, lower_bound=lower_bound)
    learners = [
        HalfLearner(name, half, exact, set_origin)
        for half, name in enumerate(["first half", "second half"])
    ]
    domain = replace(data.outcome.domain, support=Support(), earliest_entry=-np.inf)
    return Recipe(folds, learners, compute_equal_weights, pooling, domain, aggregate_losses=fmean)
