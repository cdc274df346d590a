"""The default method for censored times."""

from collections.abc import Sequence
from dataclasses import replace

from nncde.learners.base import Fit, Learner
from nncde.learners.cure import CureLearner, can_fit_cure_model
from nncde.learners.design import FeatureConfig
from nncde.learners.folds import Folds
from nncde.learners.linear import LinearHazardLearner, MarginalLearner
from nncde.learners.neural.fold_learners import HazardLearner
from nncde.learners.parametric import SINGLE_LEARNER_DISPERSION, ParametricHazards
from nncde.pooling.rules import LogHazardPooling
from nncde.pooling.stacking import compute_log_hazard_weights
from nncde.recipes.dimensions import MIN_COLUMNS_FOR_SPARSITY, is_wide
from nncde.recipes.hazard_recipe import HazardRecipe
from nncde.recipes.recipe import FitResult, Recipe

_MIN_EVENTS_FOR_SPARSITY = 500

LINEAR_HAZARD = LinearHazardLearner("linear", uses_interactions=True)
ADDITIVE_HAZARD = LinearHazardLearner(
    "sparse additive",
    FeatureConfig(bins=4, basis_scale=2),
    adaptive_penalty_exponent=2,
    uses_interactions=True,
)
SMOOTH_HAZARD = HazardLearner(
    "hazard network",
    seed_key=0x8B07F834,
    nodes=64,
    weight_decay=1,
    basis_count=4,
    max_stalled_epochs=5,
)
PIECEWISE_LINEAR_HAZARD = HazardLearner(
    "piecewise-linear hazard network",
    seed_key=0x327FDDCF,
    feature_config=FeatureConfig(bins=8),
    noise=0.1,
    init_scale=0.2,
    lasso=0.15,
    learning_rate=0.005,
)
# The range of effective lasso penalties is narrow, so two values are fitted.
SPARSE_HAZARDS = (
    replace(SMOOTH_HAZARD, name="sparse hazard network", seed_key=0xE7EC986C, lasso=9),
    replace(SMOOTH_HAZARD, name="very sparse hazard network", seed_key=0xBB4C36C6, lasso=13.5),
)


def select_survival_learners(folds: Folds) -> list[Learner]:
    learners = [MarginalLearner(), LINEAR_HAZARD, ADDITIVE_HAZARD]
    if is_wide(folds):
        return learners
    learners += [SMOOTH_HAZARD, PIECEWISE_LINEAR_HAZARD]
    if can_fit_cure_model(folds):
        learners.append(CureLearner())
    if (
        folds.data.x.shape[1] >= MIN_COLUMNS_FOR_SPARSITY
        and folds.event_count >= _MIN_EVENTS_FOR_SPARSITY
    ):
        learners += SPARSE_HAZARDS
    return learners


class _DefaultHazardRecipe(HazardRecipe):
    def build_ensemble(self, fits: Sequence[Fit]) -> FitResult:
        """Widen the band of a single learner. Several learners' disagreement widens theirs."""
        result = super().build_ensemble(fits)
        match result.ensemble.models:
            case (ParametricHazards() as models,):
                dispersed = replace(models, member_dispersion=SINGLE_LEARNER_DISPERSION)
                return result._replace(ensemble=replace(result.ensemble, models=(dispersed,)))
        return result


def build_survival_recipe(folds: Folds) -> Recipe:
    learners, domain = select_survival_learners(folds), folds.data.outcome.domain
    return _DefaultHazardRecipe(
        folds, learners, compute_log_hazard_weights, LogHazardPooling(), domain
    )
