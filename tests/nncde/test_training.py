import numpy as np
import pytest
import torch
from scipy import stats

from baselines.l2 import _MeanNetwork
from nncde import NNCDESurvival
from nncde.hazard.likelihood import compute_cell_loss
from nncde.learners.neural.basis import BasisNetwork
from nncde.learners.neural.mixture import OUTPUT_COUNT, MixtureNetwork
from nncde.learners.neural.network import Network
from nncde.learners.neural.optimizer import StackedAdam
from nncde.learners.neural.paper import PaperNetwork
from nncde.learners.neural.stopping import EarlyStopping
from tests import samples


def test_stacked_adam_matches_torch_adam():
    network, rng = PaperNetwork(2, 4), np.random.default_rng(0)
    stack = StackedAdam(network, (0.9, 0.999), None, 0, "cpu")
    stack.add_member(rng, 0.01)
    weights = torch.tensor(stack.copy_weights(0)[None], requires_grad=True)
    oracle = torch.optim.Adam([weights], 0.01)
    x, time = rng.uniform(-1, 1, (1, 50, 1, 2)), rng.uniform(-1, 1, (1, 50, 3, 2))
    exposure, event = rng.random((2, 1, 50, 3))
    chunk = [torch.tensor(array, dtype=torch.float32) for array in (x, time, exposure, event)]
    for step in range(1, 21):
        # Keras's definition of epsilon
        oracle.param_groups[0]["eps"] = 1e-7 / np.sqrt(1 - 0.999**step)
        stack.step([chunk], 50)
        oracle.zero_grad()
        (network.compute_loss(network.unpack_weights(weights), *chunk) / 50).backward()
        oracle.step()
    np.testing.assert_allclose(stack.copy_weights(0), weights.detach()[0], atol=1e-5)


def test_cell_loss_gradient_matches_autograd():
    torch.manual_seed(0)
    log_hazard = torch.randn(2, 30, 8, requires_grad=True)
    exposure, event, factor = torch.rand(2, 30, 8), torch.rand(2, 30, 8), torch.tensor([1.0, -2])
    actual = compute_cell_loss(log_hazard, exposure, event) @ factor
    expected = (log_hazard.exp() * exposure - event * log_hazard).sum((1, 2)) @ factor
    torch.testing.assert_close(actual, expected)
    gradients = [torch.autograd.grad(loss, log_hazard) for loss in (actual, expected)]
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("uses_onednn", [False, hasattr(torch.ops.mkldnn, "_linear_pointwise")])
@pytest.mark.parametrize(
    ("network", "chunk_shapes"),
    [
        (PaperNetwork(3, 128), [(9, 1, 3), (9, 4, 2), (9, 4), (9, 4)]),
        (PaperNetwork(3, 128), [(9, 4, 3), (9, 4, 2), (9, 4), (9, 4)]),
        (PaperNetwork(3, 128), [(9, 1, 3), (1, 4, 2), (9, 4), (9, 4)]),
        (_MeanNetwork(3, 128), [(9, 3), (9,)]),
    ],
    ids=["constant covariates", "path", "shared cells", "L2"],
)
def test_relu_gradients_match_autograd(network, chunk_shapes, uses_onednn, monkeypatch):
    monkeypatch.setattr("nncde.learners.neural.onednn_linear._HAS_KERNEL", uses_onednn)
    torch.manual_seed(0)
    parameters = {name: torch.randn(2, *shape) / 10 for name, shape in network.shapes.items()}
    chunk = [torch.rand(2, *shape) for shape in chunk_shapes]
    expected = Network.compute_gradients(
        network,
        {name: tensor.double() for name, tensor in parameters.items()},
        *(tensor.double() for tensor in chunk),
    )
    actual = network.compute_gradients(parameters, *chunk)
    torch.testing.assert_close(actual, expected, check_dtype=False, atol=1e-4, rtol=1e-4)


def test_diverged_training_stops_despite_decreasing_loss():
    stopping = EarlyStopping(max_stalled_epochs=10, max_epochs=1000)
    while not stopping.is_finished:
        stopping.record_loss(1e25 * 0.99 ** len(stopping.history))
    assert (len(stopping.history), stopping.best_loss) == (10, np.inf)


@pytest.mark.parametrize(
    ("start", "improvement", "epochs"),
    [(1.5, 0.001, 8), (1.05, 0.001, 30), (1.5, 0.04, 30)],
    ids=["large gap", "small gap", "fast improvement"],
)
def test_pruning_requires_large_gap_and_slow_improvement(start, improvement, epochs):
    stopping = EarlyStopping(max_stalled_epochs=3, max_epochs=30, peer_histories=[[1.0]])
    while not stopping.is_finished:
        stopping.record_loss(start - improvement * len(stopping.history))
    assert len(stopping.history) == epochs


def test_group_lasso_soft_thresholds_each_covariate():
    network = BasisNetwork(
        3, 1, 1, group_indices=(0, 1, 1), init_scale=1, lasso=0.5, weight_decay=0
    )
    first = torch.tensor([[[1e4, 0], [3, 0], [0, 4]]])
    parameters = {"first": first, "second": torch.ones(1, 1, 1), "out": torch.ones(1, 1, 1)}
    network.apply_regularisation(parameters, torch.tensor([[2.0]]))
    # Soft thresholding: the weak group's norm of 5 falls by lasso times learning rate.
    torch.testing.assert_close(first[0, 1:], torch.tensor([[2.4, 0], [0, 3.2]]))
    assert first[0, 0, 0] > 1e4 - 0.05
    network.apply_regularisation(parameters, torch.tensor([[10.0]]))
    assert not first[0, 1:].any()


def test_mixture_loss_matches_scipy_logistic_density():
    rng = np.random.default_rng(0)
    network = MixtureNetwork(
        2, 4, OUTPUT_COUNT, (0, 1), init_scale=1, lasso=0, weight_decay=0, shape_gain=0.5
    )
    parameters = {
        name: torch.tensor(rng.normal(0, 0.4, (1, *shape)))
        for name, shape in network.shapes.items()
    }
    x, y, weight = (torch.tensor(rng.random(shape)) for shape in [(1, 9, 2), (1, 9), (1, 9)])
    log_weight, centre, log_scale = (
        part[0].numpy() for part in network.compute_components(parameters, x)
    )
    density = (np.exp(log_weight) * stats.logistic.pdf(y, centre, np.exp(log_scale))).sum(0)
    expected = -np.log(density) @ weight[0].numpy()
    assert network.compute_loss(parameters, x, weight, y).item() == pytest.approx(expected)


def test_fit_is_independent_of_other_stack_members():
    X, y = samples.simulate_censored(200)
    models = [
        NNCDESurvival.paper(learning_rate=rate, random_state=0) for rate in (1e6, 0.03, 0.003)
    ]
    NNCDESurvival.fit_many([(model, X, y) for model in models])
    single_model = NNCDESurvival.paper(learning_rate=0.003, random_state=0).fit(X, y)
    assert models[0].validation_loss_ > single_model.validation_loss_
    np.testing.assert_allclose(models[2].predict(X), single_model.predict(X), atol=2e-3)


def test_paper_recipe_stops_after_ten_stalled_epochs_and_restores_best_weights():
    X, y = samples.simulate_censored(200)
    model = NNCDESurvival.paper(learning_rate=0.01, random_state=0).fit(X, y)
    assert [len(history) - 1 - np.argmin(history) for history in model.history_] == [10, 10]
    best = int(np.argmin(model.history_[0])) + 1
    truncated = NNCDESurvival.paper(learning_rate=0.01, max_epochs=best, random_state=0).fit(X, y)
    restored_weights, truncated_weights = (
        fitted.ensemble_.models[0].weights for fitted in (model, truncated)
    )
    np.testing.assert_allclose(restored_weights, truncated_weights, atol=1e-5)


def test_divergence_raises_value_error():
    with pytest.raises(ValueError, match="diverged"):
        NNCDESurvival.paper(learning_rate=1e30, random_state=0).fit(*samples.simulate_censored(100))
