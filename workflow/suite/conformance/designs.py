"""Covariate designs. Each has two standard normal columns, of which `x2` has no effect."""

import numpy as np

from workflow.suite.conformance.scenario import Covariates, Design

_RARE_PROPORTION = 0.03
_MONTH_COUNT = 12


def draw_normal_design(n: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    return {name: rng.normal(size=n) for name in ("x1", "x2", "z")}


def draw_two_group_design(n: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    return draw_normal_design(n, rng) | {"z": rng.integers(2, size=n)}


def draw_rare_group_design(n: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    return draw_normal_design(n, rng) | {"z": rng.binomial(1, _RARE_PROPORTION, n)}


def draw_subgroup_design(n: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    return draw_two_group_design(n, rng) | {"marker": rng.binomial(1, 0.3, n)}


def draw_month_design(n: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    return draw_normal_design(n, rng) | {"z": rng.integers(_MONTH_COUNT, size=n)}


def build_year_design(first_year: float, last_year: float) -> Design:
    def draw_year_design(n: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        return draw_normal_design(n, rng) | {"z": rng.uniform(first_year, last_year, n)}

    return draw_year_design


def compute_linear_predictor(theta: dict[str, float], x: Covariates) -> np.ndarray:
    """The terms that every informed model has: an intercept, and slopes for `x1` and `x2`."""
    return theta["intercept"] + theta["x1"] * x["x1"] + theta["x2"] * x["x2"]


# Effects of `z`, each with the parameters that it reads.


def compute_linear_effect(theta: dict[str, float], x: Covariates) -> np.ndarray:
    return theta["z"] * x["z"]


def compute_threshold_effect(theta: dict[str, float], x: Covariates) -> np.ndarray:
    return np.where(x["z"] > 0.5, theta["z"], 0)


def compute_quadratic_effect(theta: dict[str, float], x: Covariates) -> np.ndarray:
    return theta["z"] * x["z"] + theta["square"] * x["z"] ** 2


def compute_seasonal_effect(theta: dict[str, float], x: Covariates) -> np.ndarray:
    angle = 2 * np.pi * x["z"] / _MONTH_COUNT
    return theta["sine"] * np.sin(angle) + theta["cosine"] * np.cos(angle)


def compute_product_effect(theta: dict[str, float], x: Covariates) -> np.ndarray:
    return (theta["z"] + theta["product"] * x["x1"]) * x["z"]


def compute_subgroup_effect(theta: dict[str, float], x: Covariates) -> np.ndarray:
    return theta["marker"] * x["marker"] + (theta["z"] + theta["product"] * x["marker"]) * x["z"]
