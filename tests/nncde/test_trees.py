"""The tree ensembles on their own, without the other learners that would mask their faults."""

import numpy as np
import pytest

from nncde import NNCDERegressor
from nncde.learners.location_scale.boosting import fit_boosted_trees
from nncde.learners.location_scale.forest import Forest
from nncde.recipes.default_regression import TREES

ROW_COUNT = 600


def simulate_bins(seed):
    """Return three binned columns, and a step function with an interaction of the first two."""
    binned = np.random.default_rng(seed).integers(0, 8, (ROW_COUNT, 3)).astype(np.uint8)
    first_step = np.where(binned[:, 0] > 3, 2.0, -1.0)
    return binned, np.where(binned[:, 1] > 1, first_step, 0.5)


def predict_by_boosting(binned, y, weight, test_binned):
    def compute_objective(predicted):
        return (y - predicted) ** 2, y - predicted

    fold, rng = np.arange(len(y)) // 2 % 2, np.random.default_rng(0)
    trees = fit_boosted_trees(np.array([binned, binned]), compute_objective, weight, fold, rng, 3)
    return trees.predict(test_binned, fold=1)


def predict_by_forest(binned, y, weight, test_binned):
    forest = Forest.fit(binned, y, weight, np.random.default_rng(0))
    return forest.predict_trees(test_binned).mean(0)


@pytest.mark.parametrize("predict", [predict_by_boosting, predict_by_forest])
def test_trees_recover_step_function(predict):
    binned, y = simulate_bins(0)
    test_binned, expected = simulate_bins(1)
    actual = predict(binned, y, np.ones(ROW_COUNT), test_binned)
    assert np.abs(actual - expected).mean() < 0.05


@pytest.mark.parametrize("predict", [predict_by_boosting, predict_by_forest])
def test_trees_predict_weighted_mean(predict):
    binned, y = simulate_bins(0)
    # Each row occurs with weight 3 at y + 1 and with weight 1 at y - 1.
    shift, weight = np.tile([1, -1], ROW_COUNT), np.tile([3.0, 1.0], ROW_COUNT)
    actual = predict(binned.repeat(2, axis=0), y.repeat(2) + shift, weight, binned)
    assert np.mean(actual - y) == pytest.approx(0.5, abs=0.1)


def test_forest_stores_no_single_response():
    binned, _ = simulate_bins(0)
    y = np.random.default_rng(0).normal(size=ROW_COUNT)
    forest = Forest.fit(binned, y, np.ones(ROW_COUNT), np.random.default_rng(0))
    assert np.isin(y.astype(np.float32), forest.value).mean() < 0.01


@pytest.mark.parametrize("learner", TREES, ids=lambda learner: learner.name)
def test_tree_learners_recover_location_and_scale(learner):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (1500, 2))
    location, is_noisy = np.where(X[:, 0] > 0, 110, 100), X[:, 1] > 0
    y = rng.normal(location, np.where(is_noisy, 2, 0.5))
    folds = NNCDERegressor(random_state=0)._plan_recipe(X, y).folds
    model = learner.fit_location_scale(folds)
    predicted_location, log_scale = model.predict(folds.data.x, fold=0).T
    is_test = folds.get_validation_mask(0)
    assert np.abs(predicted_location - location)[is_test].mean() < 0.7
    log_ratio = log_scale[is_test & is_noisy].mean() - log_scale[is_test & ~is_noisy].mean()
    assert 2 < np.exp(log_ratio) < 6  # the true ratio is 4
