"""The analytic gradient of the mixture network, against autograd."""

import numpy as np
import pytest
import torch

from nncde.learners.neural.mixture import OUTPUT_COUNT, MixtureNetwork
from nncde.learners.neural.network import Network

MEMBER_COUNT, ROW_COUNT = 3, 40


@pytest.mark.parametrize("has_intervals", [False, True])
@pytest.mark.parametrize("max_abs_location", [np.inf, 1.5])
def test_gradients_match_autograd(has_intervals, max_abs_location):
    rng = np.random.default_rng(0)
    network = MixtureNetwork(
        2, 4, OUTPUT_COUNT, (0, 1), 1, 0, 0, shape_gain=0.5, max_abs_location=max_abs_location
    )
    parameters = {
        name: torch.tensor(rng.normal(0, 0.4, (MEMBER_COUNT, *shape)))
        for name, shape in network.shapes.items()
    }
    x = torch.tensor(rng.normal(size=(MEMBER_COUNT, ROW_COUNT, 2)))
    weight, y, width = torch.tensor(rng.uniform(0.1, 2, (3, MEMBER_COUNT, ROW_COUNT)))
    # The narrow intervals stand for exact values, and the wide ones for censored values.
    width[:, :5], width[:, -5:] = 1e-8, 1e5
    chunk = (x, weight, y, y + width, width) if has_intervals else (x, weight, y)
    expected = Network.compute_gradients(network, parameters, *chunk)
    torch.testing.assert_close(network.compute_gradients(parameters, *chunk), expected)
