"""Conformance scenarios with an uncensored response."""

import numpy as np
from scipy.special import expit, ndtr, pdtr

from workflow.suite.conformance import designs
from workflow.suite.conformance.scenario import Cdf, Covariates, Design, Effect, Scenario

_NORMAL = {"intercept": 0.0, "x1": 0.5, "x2": 0.0, "log_scale": 0.0}
_HEAP_WIDTH = 5
_CEILING = 1.0
_TINY = 1e-300  # keeps the logarithm of a non-positive amount finite


def _build_normal_family(effect: Effect) -> Cdf:
    def compute_cdf(theta: dict[str, float], x: Covariates, y: np.ndarray) -> np.ndarray:
        mean = designs.compute_linear_predictor(theta, x) + effect(theta, x)
        return ndtr((y - mean) / np.exp(theta["log_scale"]))

    return compute_cdf


_LINEAR = _build_normal_family(designs.compute_linear_effect)


def _compute_heaped_cdf(theta: dict[str, float], x: Covariates, y: np.ndarray) -> np.ndarray:
    """Some values are rounded to a multiple of `_HEAP_WIDTH`, and the others to an integer."""
    heaped = _LINEAR(theta, x, _HEAP_WIDTH * (np.floor(y / _HEAP_WIDTH) + 0.5))
    proportion = expit(theta["heaping"])
    return proportion * heaped + (1 - proportion) * _LINEAR(theta, x, np.floor(y) + 0.5)


def _compute_unchanged_cdf(theta: dict[str, float], x: Covariates, y: np.ndarray) -> np.ndarray:
    """A change is exactly 0 with a probability that depends on `z`."""
    mass = expit(theta["mass"] + theta["mass_slope"] * x["z"])
    return np.where(y >= 0, mass, 0) + (1 - mass) * _LINEAR(theta, x, y)


def _compute_ceiling_cdf(theta: dict[str, float], x: Covariates, y: np.ndarray) -> np.ndarray:
    return np.where(y >= _CEILING, 1, _LINEAR(theta, x, y))


def _compute_lognormal_cdf(theta: dict[str, float], x: Covariates, y: np.ndarray) -> np.ndarray:
    return _LINEAR(theta, x, np.log(np.maximum(y, _TINY)))


def _compute_poisson_cdf(theta: dict[str, float], x: Covariates, y: np.ndarray) -> np.ndarray:
    log_mean = designs.compute_linear_predictor(theta, x) + theta["z"] * x["z"]
    return np.where(y >= 0, pdtr(np.floor(np.maximum(y, 0)), np.exp(log_mean)), 0)


def _build_scenario(
    family: Cdf, design: Design, test_design: Design | None = None, **parameters: float
) -> Scenario:
    return Scenario(family, _NORMAL | parameters, design, test_design)


SCENARIOS = {
    "response_trend": _build_scenario(
        _LINEAR, designs.build_year_design(0, 8), designs.build_year_design(8, 10), z=1
    ),
    "response_threshold": _build_scenario(
        _build_normal_family(designs.compute_threshold_effect), designs.draw_normal_design, z=2
    ),
    "response_rare_group": _build_scenario(_LINEAR, designs.draw_rare_group_design, z=4),
    "response_seasonal": _build_scenario(
        _build_normal_family(designs.compute_seasonal_effect),
        designs.draw_month_design,
        sine=1.5,
        cosine=0.5,
    ),
    "response_subgroup": _build_scenario(
        _build_normal_family(designs.compute_subgroup_effect),
        designs.draw_subgroup_design,
        z=0,
        marker=0.3,
        product=0.8,
    ),
    "heaped_values": _build_scenario(
        _compute_heaped_cdf,
        designs.draw_two_group_design,
        intercept=40,
        x1=3,
        z=4,
        log_scale=1.5,
        heaping=0,
    ),
    "interior_mass": _build_scenario(
        _compute_unchanged_cdf, designs.draw_normal_design, z=0, mass=0, mass_slope=1
    ),
    "ceiling": _build_scenario(_compute_ceiling_cdf, designs.draw_two_group_design, z=0.7),
    "lognormal_amount": _build_scenario(
        _compute_lognormal_cdf, designs.draw_two_group_design, z=0.5, log_scale=-0.5
    ),
    "rare_counts": Scenario(
        _compute_poisson_cdf,
        {"intercept": -1.5, "x1": 0.5, "x2": 0.0, "z": 0.7},
        designs.draw_two_group_design,
    ),
}
