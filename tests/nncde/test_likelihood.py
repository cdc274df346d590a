"""The losses against the paper's equations, written out as loops."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from nncde import NNCDERegressor, NNCDESurvival, intervals, survival_outcome
from nncde.data.arrays import parse_survival_outcome
from nncde.hazard.grids import build_paper_grid, snap_to_knots
from nncde.hazard.quadrature import AllCells, ExpandedTable, GaussCells, SampledCells
from nncde.learners.neural.batches import CellBatches
from nncde.learners.neural.paper import PaperNetwork
from nncde.splits import halves
from tests import samples

NETWORK = PaperNetwork(2, 8)
WEIGHTS = np.concatenate(
    [array.ravel() for array in NETWORK.initialize_parameters(np.random.default_rng(1)).values()]
)
KNOTS = np.array([0, 0.3, 0.5, 1.1, 1.5, 2, 2.7, 3])
GRID = build_paper_grid(KNOTS, KNOTS, 0.7)


def compute_loss_and_gradient(batches, rng=None, repeats=1):
    weights = torch.tensor(WEIGHTS[None], requires_grad=True)
    chunks = batches.draw(np.tile(np.arange(batches.size), repeats), rng)
    chunk = [np.concatenate(arrays) for arrays in zip(*chunks, strict=True)]
    tensors = [torch.tensor(array[None], dtype=torch.float64) for array in chunk]
    loss = NETWORK.compute_loss(NETWORK.unpack_weights(weights), *tensors)[0] / repeats
    return loss.item(), torch.autograd.grad(loss, weights)[0][0].numpy()


def compute_log_hazard(grid, j, x):
    """Evaluate the network on cell `j` with NumPy, in the data's unit of time."""
    parameters = {
        name: tensor[0].numpy()
        for name, tensor in NETWORK.unpack_weights(torch.tensor(WEIGHTS[None])).items()
    }
    first = np.maximum(
        grid.inputs[j - 1] @ parameters["time"]
        + x @ parameters["first"]
        + parameters["first_bias"],
        0,
    )
    second = np.maximum(first @ parameters["second"] + parameters["second_bias"], 0)
    return (second @ parameters["out"] + parameters["out_bias"]).item() + math.log(
        grid.baseline[0, 0]
    )


def build_first_half_batches(cls, X, y, **parameters):
    recipe = cls.paper(random_state=0, nodes=8, **parameters)._plan_recipe(X, y)
    return recipe.learners[0].build_training(recipe.folds).folds[0].training, recipe.folds.data.x


def compute_full_loss(batches, events):
    """Return the loss plus the constant from the baseline rate, which the library omits."""
    return compute_loss_and_gradient(batches)[0] - events * math.log(
        batches.quadrature.grid.baseline[0, 0]
    )


@pytest.mark.parametrize("digits", [1, 9], ids=["tied", "untied"])
def test_exact_loss_is_equation_3(digits):
    X, y = samples.simulate_censored(40)
    y = survival_outcome(y["time"].round(digits) + 0.1, y["event"])
    batches, x = build_first_half_batches(NNCDESurvival, X, y, integration="exact")
    training = np.flatnonzero(halves(y["event"], 0)[0])
    knots, expected = [0, *sorted(set(y["time"][training]))], 0
    for i in training:
        for j in range(1, len(knots)):
            if knots[j] <= y["time"][i]:
                log_hazard = compute_log_hazard(batches.quadrature.grid, j, x[i])
                expected += math.exp(log_hazard) * (knots[j] - knots[j - 1])
                if y["event"][i] and knots[j] == y["time"][i]:
                    expected -= log_hazard
    assert compute_full_loss(batches, y["event"][training].sum()) == pytest.approx(
        expected, rel=1e-6
    )


def test_exact_loss_is_equation_3_with_time_varying_covariates():
    X, y = samples.simulate_treatment_switch(30)
    X = np.c_[X, y["start"]]
    batches, x = build_first_half_batches(NNCDESurvival, X, y, integration="exact")
    exits = y[np.r_[y["id"][1:] != y["id"][:-1], True]]
    training = exits[halves(exits["event"], 0)[0]]
    knots, expected = [0, *sorted(set(training["stop"]))], 0
    for subject in training:
        for j in range(1, len(knots)):
            if knots[j] <= subject["stop"]:
                (row,) = x[
                    (y["id"] == subject["id"]) & (y["start"] < knots[j]) & (knots[j] <= y["stop"])
                ]
                log_hazard = compute_log_hazard(batches.quadrature.grid, j, row)
                expected += math.exp(log_hazard) * (knots[j] - knots[j - 1])
                if subject["event"] and knots[j] == subject["stop"]:
                    expected -= log_hazard
    assert compute_full_loss(batches, training["event"].sum()) == pytest.approx(expected, rel=1e-6)


def test_exact_loss_is_equation_6():
    X, y = samples.simulate_response(40)
    batches, x = build_first_half_batches(NNCDERegressor, X, y, integration="exact")
    training = np.flatnonzero(halves(np.ones(40, bool), 0)[0])
    knots, expected = sorted(y[training]), 0
    for i in training:
        for j in range(1, len(knots)):
            if knots[j] <= y[i]:
                log_hazard = compute_log_hazard(batches.quadrature.grid, j, x[i])
                expected += math.exp(log_hazard) * (knots[j] - knots[j - 1])
                if knots[j] == y[i]:
                    expected -= log_hazard
    assert compute_full_loss(batches, len(training) - 1) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("kind", ["survival", "regression", "paths"])
def test_sampled_loss_and_gradient_are_unbiased(kind):
    X, y = (samples.SIMULATOR_BY_TASK | {"paths": samples.simulate_treatment_switch})[kind](30)
    X = np.c_[X, X][:, :2]
    cls = NNCDERegressor if kind == "regression" else NNCDESurvival
    exact = np.hstack(
        compute_loss_and_gradient(build_first_half_batches(cls, X, y, integration="exact")[0])
    )
    batches, rng = build_first_half_batches(cls, X, y)[0], np.random.default_rng(0)
    draws = np.array([np.hstack(compute_loss_and_gradient(batches, rng, 200)) for _ in range(30)])
    error = draws.std(0) / math.sqrt(len(draws))
    assert 0 < error[0] < 0.002 * abs(exact[0])
    assert np.all(np.abs(draws.mean(0) - exact) <= 5 * error + 1e-5)


def compute_exact_loss(x, y, weight=None):
    weight = np.ones(len(x)) if weight is None else weight
    return compute_loss_and_gradient(
        CellBatches(
            x, ExpandedTable(snap_to_knots(parse_survival_outcome(y).episodes, KNOTS), weight, GRID)
        )
    )[0]


def simulate_episodes(rng, subject_count=8):
    """Simulate two rows per subject, with delayed entry and a gap."""
    ends = np.sort(rng.uniform(0, 3, (subject_count, 4)), axis=1).reshape(-1, 2)
    event = np.c_[np.zeros(subject_count), rng.random(subject_count) < 0.6].ravel()
    return rng.normal(size=(2 * subject_count, 2)), intervals(
        np.repeat(range(subject_count), 2), *ends.T, event
    )


@given(st.integers(0, 10**6))
def test_loss_is_invariant_to_splitting_and_reordering_rows(seed):
    rng = np.random.default_rng(seed)
    x, y = simulate_episodes(rng)
    left, right = y.copy(), y.copy()
    left["stop"] = right["start"] = rng.uniform(y["start"], y["stop"])
    left["event"] = False
    order = rng.permutation(2 * len(y))
    split_rows = np.r_[x, x][order], np.concatenate([left, right])[order]
    assert compute_exact_loss(*split_rows) == pytest.approx(compute_exact_loss(x, y), rel=1e-6)


def test_exposure_is_zero_before_entry_and_in_gaps():
    x = np.ones((2, 2))
    y = intervals([1, 1], [0.5, 2], [1.1, 2.7], [0, 0])
    cells = sum(
        math.exp(compute_log_hazard(GRID, j, x[0])) * (KNOTS[j] - KNOTS[j - 1]) for j in (3, 6)
    )
    assert compute_exact_loss(x, y) == pytest.approx(cells, rel=1e-6)
    sampled = CellBatches(x, SampledCells(parse_survival_outcome(y).episodes, np.ones(2), GRID))
    sampled.quadrature.sampled_point_count = 1000
    assert compute_loss_and_gradient(sampled)[0] == pytest.approx(cells, rel=1e-3)


@pytest.mark.parametrize("quadrature_class", [ExpandedTable, AllCells, SampledCells])
def test_weights_are_repeated_rows(quadrature_class):
    x = np.random.default_rng(0).normal(size=(3, 2))
    y = survival_outcome([1.1, 2, 2.7], [1, 1, 0])

    def compute_loss(rows, weight):
        episodes = parse_survival_outcome(y[rows]).episodes
        return compute_loss_and_gradient(
            CellBatches(x[rows], quadrature_class(episodes, np.array(weight, float), GRID))
        )[0]

    assert compute_loss([0, 1, 2], [2, 0, 1]) == pytest.approx(
        compute_loss([0, 0, 2], [1, 1, 1]), rel=1e-6
    )


def test_gauss_rule_integrates_a_smooth_hazard():
    knots, exit_times = np.linspace(0, 2, 20_001), np.array([0.3, 2])
    episodes = parse_survival_outcome(survival_outcome(exit_times, [1, 0])).episodes
    rule = GaussCells(episodes, np.ones(2), build_paper_grid(knots, knots, 1.0))
    (cells,) = rule.draw(np.arange(2), None)
    integrals = (np.exp(knots[cells.cell]) * cells.terms[0]).sum(1)
    np.testing.assert_allclose(integrals, np.expm1(exit_times), rtol=1e-3)


def test_all_cells_integrates_partial_cells():
    x, y = np.ones((1, 2)), intervals([1], [0.4], [1.2], [0])
    length_by_cell = {2: 0.1, 3: 0.6, 4: 0.1}
    expected = sum(
        math.exp(compute_log_hazard(GRID, j, x[0])) * length for j, length in length_by_cell.items()
    )
    batches = CellBatches(x, AllCells(parse_survival_outcome(y).episodes, np.ones(1), GRID))
    assert compute_loss_and_gradient(batches)[0] == pytest.approx(expected, rel=1e-5)
