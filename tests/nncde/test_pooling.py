"""Ensemble weights, pooling and marginal hazards against known values, and a custom learner."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch
from scipy.optimize import approx_fprime

from nncde import NNCDESurvival, load
from nncde.curves.averaging import average_aligned_mixtures
from nncde.curves.mixtures import LogisticMixture
from nncde.data.episodes import Episodes
from nncde.data.support import Support
from nncde.hazard.marginal import estimate_fold_marginal_hazards
from nncde.learners.base import Fit, History, Learner
from nncde.learners.hazard import HazardModels
from nncde.persistence.schema import stored
from nncde.pooling.stacking import (
    DensityScores,
    compute_log_hazard_weights,
    optimize_ensemble_weights,
)
from nncde.recipes.default_survival import SMOOTH_HAZARD
from tests import samples


@stored("test_slope")
@dataclass(frozen=True)
class Slope(HazardModels):
    """A log-hazard that is proportional to the first covariate."""

    slope: float

    def predict_log_ratios(self, x, cell, device):
        cells = self.baselines.shape[2] if cell is None else 1
        return np.broadcast_to(self.slope * x[:, :1, None], (len(self), len(x), 1, cells))


def build_slope_models(folds, factor=1):
    """The covariate was uniform on [-1, 1] before it was standardised."""
    return Slope(folds.grids[0].knots, folds.baselines, factor / 3**0.5)


class TrueSlope(Learner):
    name = "true slope"

    def fit(self, folds):
        models = build_slope_models(folds)
        models = replace(models, baselines=np.ones_like(models.baselines))
        return Fit(models, History(self.name, [0.0]), 0.0)


class WithTrueSlope(NNCDESurvival):
    def _build_recipe(self, *arguments):
        recipe = super()._build_recipe(*arguments)
        return replace(recipe, learners=[SMOOTH_HAZARD, TrueSlope()])


def test_custom_learner_fits_pools_saves_and_loads(tmp_path):
    X, y = samples.simulate_censored(2000)
    model = WithTrueSlope(random_state=0, max_epochs=1, learning_rate=1e-4).fit(X, y)
    assert [history.name for history in model.history_] == ["hazard network", "true slope"]
    assert model.ensemble_.weights[-1] > 0.8
    model.save(tmp_path / "model.nncde")
    survival = load(tmp_path / "model.nncde").predict_distribution(X).survival(1)
    np.testing.assert_array_equal(survival, model.predict_distribution(X).survival(1))
    np.testing.assert_allclose(survival[:, 0], np.exp(-samples.compute_true_rate(X)), atol=0.06)


def test_weights_of_disjoint_densities_equal_posterior_proportions():
    counts, prior = torch.tensor([[60.0, 30, 0], [4, 4, 2]], dtype=torch.float64)
    weights = optimize_ensemble_weights(lambda weights: -counts @ weights.log(), prior)
    np.testing.assert_allclose(weights, [0.64, 0.34, 0.02], atol=1e-3)


def test_log_hazard_weights_recover_true_combination():
    folds = NNCDESurvival(random_state=0)._plan_recipe(*samples.simulate_censored(8000)).folds
    models = [build_slope_models(folds, factor) for factor in (0, 4)]
    models = [replace(model, baselines=np.ones_like(model.baselines)) for model in models]
    fits = [Fit(model, History(), 0.0) for model in models]
    np.testing.assert_allclose(compute_log_hazard_weights(fits, folds), [0.75, 0.25], atol=0.015)


def build_logistic(centre):
    return LogisticMixture(*np.array([1.0, centre, 1])[:, None, None])


def test_alignment_preserves_close_members_and_merges_distant_ones():
    times = np.linspace(-5, 5, 11)[None]
    close = average_aligned_mixtures(
        [build_logistic(-0.01), build_logistic(0.01)], np.array([0.5, 0.5]), Support(), 4
    )
    np.testing.assert_allclose(
        close.compute_cumulative_hazard(times),
        build_logistic(0).compute_cumulative_hazard(times),
        atol=1e-4,
    )
    distant = average_aligned_mixtures(
        [build_logistic(-100), build_logistic(300)], np.array([0.75, 0.25]), Support(), np.inf
    )
    np.testing.assert_allclose(distant.location, 0, atol=0.01)
    np.testing.assert_allclose(distant.scale, 3**-0.5, atol=1e-4)


def test_fold_marginal_hazard_equals_training_events_over_exposure():
    # A weight of a million per subject makes the smoothing across cells negligible.
    start, stop = np.array([[0, 0.5, 0, 0, 0.0], [0.5, 1.5, 2, 0.25, 1.25]])
    episodes = Episodes.from_single_episodes(start, stop, np.array([1, 1, 0, 1, 1], bool))
    fold = np.array([0, 0, 0, 1, 1])
    hazards = estimate_fold_marginal_hazards(
        np.array([0, 1, 2.0]), episodes, np.full(5, 1e6), fold, 1
    )
    np.testing.assert_allclose(hazards[0][0], [1 / 1.25, 1 / 0.25], rtol=1e-3)
    np.testing.assert_allclose(hazards[1][0], [1 / 2, 1 / 1.5], rtol=1e-3)


@pytest.mark.parametrize("method", ["differentiate_log_loss", "differentiate_combined_loss"])
def test_density_score_gradient_matches_finite_differences(method):
    rng = np.random.default_rng(0)
    scores = DensityScores(rng.random((3, 20)), rng.normal(size=(3, 20, 12)), rng.random(20))
    objective, weights = getattr(scores, method), np.array([0.2, 0.3, 0.5])
    expected = approx_fprime(weights, lambda values: objective(values)[0])
    np.testing.assert_allclose(objective(weights)[1], expected, rtol=1e-4)
