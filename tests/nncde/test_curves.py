"""Conditioned and shifted distributions against closed forms."""

import numpy as np
import pytest

from nncde import Distribution
from nncde.curves.bounded import restrict_to_support
from nncde.curves.piecewise import build_piecewise_exponential
from nncde.curves.sources import InMemorySource
from nncde.data.outcome import Domain
from nncde.data.support import Support

REAL_LINE = Support()
COUNTS = Support(0, np.inf, True, False, True)
MASS_AT_ZERO = Support(0, np.inf, True, False, False)


def make_distribution(knots, rates_by_cause, support=REAL_LINE):
    """Create one piecewise-exponential distribution, whose causes are 0, 1, ..."""
    curves = build_piecewise_exponential(np.array([knots], float), np.log([rates_by_cause]))
    domain = Domain(causes=tuple(range(len(rates_by_cause))))
    return Distribution(
        InMemorySource(restrict_to_support(curves, support), len(knots)), np.arange(1), domain
    )


@pytest.mark.parametrize("support", [REAL_LINE, MASS_AT_ZERO])
@pytest.mark.parametrize("origin", [None, 0.3])
@pytest.mark.parametrize("threshold", [1, 20, 1000])
def test_conditioning_is_accurate_at_a_large_cumulative_hazard(threshold, origin, support):
    # The total rate is 4 throughout. Cause 0 has 1/4 of it until threshold + 0.5, and then 3/4.
    distribution = make_distribution([-0.1, threshold + 0.5], [[1, 3], [3, 1]], support)
    if origin is not None:
        distribution, threshold = distribution.shift_by(origin), threshold + origin
    conditional = distribution.given_survival_to(threshold)
    times = threshold + np.array([-0.5, 0.5, 1])
    expected_incidence = (1 - np.exp(-2)) / 4 + np.array([0, 0.75 * (np.exp(-2) - np.exp(-4))])
    incidences = [conditional.incidence(times, cause) for cause in conditional.causes]
    np.testing.assert_allclose(incidences[0][0], [0, *expected_incidence])
    np.testing.assert_allclose(sum(incidences), conditional.cdf(times))
    np.testing.assert_allclose(conditional.pdf(times)[0], [0, 4 * np.exp(-2), 4 * np.exp(-4)])
    np.testing.assert_array_equal(conditional.pmf(times), 0)


@pytest.mark.parametrize("threshold", [2, 50, 1000])
def test_a_conditioned_geometric_distribution_is_memoryless(threshold):
    conditional = make_distribution([-0.5], [[1]], COUNTS).given_survival_to(threshold)
    values = threshold + np.arange(3)
    expected = -np.expm1(-1) * np.array([[0, 1, np.exp(-1)]])
    np.testing.assert_allclose(conditional.pmf(values), expected)
    np.testing.assert_allclose(conditional.pdf(values), expected)


@pytest.mark.parametrize(
    ("distribution", "atoms"),
    [
        (Distribution.from_samples([[0.2, 0.7, 0.7, 3]]), [0.2, 0.7, 3]),
        (make_distribution([-0.5], [[1]], COUNTS), [0, 1, 2, 3]),
        (make_distribution([-0.5], [[1]], MASS_AT_ZERO), [0]),
    ],
)
def test_shifting_moves_the_point_masses(distribution, atoms):
    origins = np.random.default_rng(0).uniform(0, 10, 50)
    repeated = distribution[np.zeros(len(origins), int)]
    shifted, values = repeated.shift_by(origins), origins[:, None] + atoms
    assert np.all(repeated.pmf(atoms) > 0)
    np.testing.assert_allclose(shifted.pmf(values), repeated.pmf(atoms))
    np.testing.assert_allclose(shifted.cdf(values), repeated.cdf(atoms))
    np.testing.assert_allclose(shifted.pdf(values), repeated.pdf(atoms))
    np.testing.assert_allclose(shifted.shift_by(0.1).pmf(values + 0.1), repeated.pmf(atoms))
    np.testing.assert_array_equal(shifted.pmf(values + 0.01), 0)
    np.testing.assert_allclose(
        shifted.given_survival_to(values[:, 0]).pmf(values),
        repeated.given_survival_to(atoms[0]).pmf(atoms),
    )


def test_an_average_of_shared_and_per_row_knots():
    shared = Distribution.from_survival([1, 2], [[0.5, 0], [0.2, 0]])
    average = Distribution.average([shared, Distribution.from_samples([[0, 3], [1, 1.5]])])
    np.testing.assert_allclose(average.cdf([1, 2]), [[0.5, 0.75], [0.65, 1]])
