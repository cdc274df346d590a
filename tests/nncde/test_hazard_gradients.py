"""The analytic gradients of the hazard learners, against autograd on the plain formulas."""

import numpy as np
import pytest
import torch
from torch.nn.functional import silu

from nncde.hazard.likelihood import CellLikelihood, compute_cell_loss
from nncde.learners.folds import TIME_BASIS_COUNT
from nncde.learners.neural.basis import BasisNetwork
from nncde.learners.neural.network import Network

MEMBER_COUNT, SAMPLE_COUNT, POINT_COUNT, INPUT_COUNT, BASIS_COUNT = 2, 7, 5, 3, 4
BASELINE_MULTIPLIER = 10


def draw_terms(rng, column_count, term_count):
    exposure, event, window, fraction = rng.random((4, MEMBER_COUNT, SAMPLE_COUNT, column_count))
    weight = rng.random((MEMBER_COUNT, SAMPLE_COUNT, 1))
    terms = exposure, event, weight, window / column_count, window * fraction / column_count
    return [torch.tensor(term) for term in terms[:term_count]]


def compute_reference_loss(log_hazard, exposure, event, weight=None, window=None, cause=None):
    hazard = log_hazard.exp()
    loss = (hazard * exposure - event * log_hazard).sum(2, keepdim=True)
    if window is not None:
        integral = (hazard * window).sum(2, keepdim=True)
        loss = loss - weight * torch.log(1 - torch.exp(-integral))
    if cause is not None:
        loss = loss - weight * torch.log((hazard * cause).sum(2, keepdim=True) / integral)
    return loss.sum((1, 2))


def compute_reference_log_hazard(parameters, x, time, cause_count):
    def apply_layer(name, values):
        return values @ parameters[name][:, None] + parameters[f"{name}_bias"][:, None]

    value, gate = apply_layer("first", x).chunk(2, dim=3)
    hidden = silu(value) * gate
    outputs = apply_layer("out", silu(apply_layer("second", hidden)) + hidden)
    coefficients = outputs.unflatten(3, (cause_count, BASIS_COUNT))
    covariate_term = (coefficients * time[..., None, :BASIS_COUNT]).sum(4)
    baseline = time @ parameters["baseline"][:, None].mT * BASELINE_MULTIPLIER
    return (covariate_term + baseline).mT.flatten(2)


@pytest.mark.parametrize("term_count", [2, 4, 5], ids=["exact", "interval", "competing interval"])
def test_cell_loss_and_gradient_match_autograd(term_count):
    rng = np.random.default_rng(0)
    terms = draw_terms(rng, POINT_COUNT, term_count)
    log_hazard = torch.tensor(rng.normal(size=terms[0].shape), requires_grad=True)
    losses = [loss(log_hazard, *terms) for loss in (compute_cell_loss, compute_reference_loss)]
    torch.testing.assert_close(*losses)
    factor = torch.tensor([1.0, -2]).double()
    torch.testing.assert_close(*(torch.autograd.grad(loss @ factor, log_hazard) for loss in losses))


@pytest.mark.parametrize("term_count", [2, 4], ids=["exact", "interval"])
def test_cell_information_is_the_curvature_of_a_shift(term_count):
    rng = np.random.default_rng(0)
    terms = draw_terms(rng, POINT_COUNT, term_count)
    log_hazard = torch.tensor(rng.normal(size=terms[0].shape))
    shift = torch.zeros_like(log_hazard[..., :1], requires_grad=True)
    loss = compute_reference_loss(log_hazard + shift, *terms).sum()
    (slope,) = torch.autograd.grad(loss, shift, create_graph=True)
    (curvature,) = torch.autograd.grad(slope.sum(), shift)
    information = CellLikelihood(log_hazard, *terms).compute_information()
    torch.testing.assert_close(information.sum(2, keepdim=True), curvature)


@pytest.mark.parametrize("cause_count", [1, 3])
@pytest.mark.parametrize(
    ("rows_per_sample", "time_count"),
    [(1, 1), (1, SAMPLE_COUNT), (POINT_COUNT, SAMPLE_COUNT)],
    ids=["shared cells", "sampled cells", "covariate paths"],
)
def test_basis_network_gradients_match_autograd(cause_count, rows_per_sample, time_count):
    rng = np.random.default_rng(0)
    network = BasisNetwork(
        INPUT_COUNT, 6, BASIS_COUNT * cause_count, (0, 1, 2), 1, 0, 0, cause_count
    )
    parameters = {
        name: torch.tensor(rng.normal(0, 0.3, (MEMBER_COUNT, *shape)), requires_grad=True)
        for name, shape in network.shapes.items()
    }
    x = torch.tensor(rng.normal(size=(MEMBER_COUNT, SAMPLE_COUNT, rows_per_sample, INPUT_COUNT)))
    time_shape = MEMBER_COUNT, time_count, POINT_COUNT, TIME_BASIS_COUNT
    time = torch.tensor(rng.normal(0, 0.1, time_shape))
    terms = draw_terms(rng, cause_count * POINT_COUNT, 5)
    log_hazard = compute_reference_log_hazard(parameters, x, time, cause_count)
    torch.testing.assert_close(network.compute_log_hazard(parameters, x, time), log_hazard)
    loss = compute_reference_loss(log_hazard, *terms).sum()
    expected = torch.autograd.grad(loss, list(parameters.values()))
    # The base class's method differentiates the trunk and the loss as autograd nodes.
    for compute_gradients in BasisNetwork.compute_gradients, Network.compute_gradients:
        actual = compute_gradients(network, parameters, x, time, *terms)
        torch.testing.assert_close(actual, expected)
