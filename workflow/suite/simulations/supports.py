"""Responses with bounds, point masses or integer values. Not in the paper."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import stats
from scipy.special import expit

from workflow.suite.simulations.base import Simulation
from workflow.suite.simulations.harder import Components, TwoComponentMixture, UniformCovariates


def _build_zero_inflated(x1: np.ndarray, x2: np.ndarray, x3: np.ndarray) -> Components:
    probability = expit(0.3 - 1.5 * x1 + x2 * x3)
    amount = stats.gamma(2, scale=20 * np.exp(0.8 * x2 + 0.5 * np.sin(2 * x1)))
    return [(1 - probability, amount), (probability, stats.bernoulli(0 * x1))]


def _build_overdispersed(x1: np.ndarray, x2: np.ndarray, x3: np.ndarray) -> Components:
    mean, size = np.exp(0.8 + 0.8 * x1 + 0.6 * np.sin(2 * x2) - 0.6 * x3**2), 2
    return [(1, stats.nbinom(size, size / (size + mean)))]


def _build_poisson(x1: np.ndarray, x2: np.ndarray, x3: np.ndarray) -> Components:
    return [(1, stats.poisson(np.exp(0.7 + 0.8 * x1 - 0.5 * x2 + 0.3 * x3)))]


def _build_proportions(x1: np.ndarray, x2: np.ndarray, x3: np.ndarray) -> Components:
    mean, precision, interior_probability = expit(1.2 * x1 + x2 * x3), 5, expit(1.5 + x2)
    endpoints = stats.bernoulli(mean)
    return [
        (interior_probability, stats.beta(precision * mean, precision * (1 - mean))),
        (1 - interior_probability, endpoints),
    ]


SIMULATIONS: dict[str, Callable[[int], Simulation]] = {
    "zero_inflated": partial(
        UniformCovariates, build_truth=partial(TwoComponentMixture, _build_zero_inflated)
    ),
    "overdispersed": partial(
        UniformCovariates, build_truth=partial(TwoComponentMixture, _build_overdispersed)
    ),
    "poisson": partial(UniformCovariates, build_truth=partial(TwoComponentMixture, _build_poisson)),
    "shares": partial(
        UniformCovariates, build_truth=partial(TwoComponentMixture, _build_proportions)
    ),
}
