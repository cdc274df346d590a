"""The options of the baselines for an uncensored response."""

import numpy as np
import pytest

from baselines.l2 import L2
from baselines.qrf import QuantileForest
from nncde import metrics


def test_tied_rows_do_not_enlarge_the_quantile_forests_leaf_table():
    rng = np.random.default_rng(0)
    X = np.r_[np.zeros((300, 1)), rng.uniform(1, 2, (100, 1))]
    y = rng.normal(size=400)
    forest = QuantileForest(trees=100, leaf=1, extra=True).fit(X, y)
    assert np.asarray(forest.model_.forest_.y_train_leaves).shape[-1] == 4
    # Each tree samples the tied rows independently, so their distribution is preserved.
    normal_crps = 1 / np.sqrt(np.pi)
    crps = metrics.crps(forest.predict_distribution(X[:300]), y[:300])
    assert crps == pytest.approx(normal_crps, rel=0.1)


def test_l2_variants_keep_the_halves():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 2))
    y = X[:, 0] + rng.normal(size=60)
    default, restarted, single = (
        L2(nodes=8, learning_rate=0.05, **options).fit(X, y)
        for options in ({}, {"restart": 1}, {"swap_halves": False})
    )
    np.testing.assert_array_equal(restarted.half_indices_, default.half_indices_)
    assert restarted.validation_loss_ != default.validation_loss_
    (residuals,) = single.residuals_
    np.testing.assert_allclose(residuals, default.residuals_[0], atol=1e-3)
