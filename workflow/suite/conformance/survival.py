"""Conformance scenarios with a censored time."""

import numpy as np
from scipy.special import expit

from workflow.suite.conformance import designs
from workflow.suite.conformance.scenario import Cdf, Covariates, Design, Effect, Scenario

_FOLLOW_UP = 10.0
_WEIBULL = {"intercept": -2.3, "x1": 0.4, "x2": 0.0, "log_shape": 0.0}
_TRIAL_END, _CHANGE_POINT, _SEASON_LENGTH = 3.0, 2.0, 4.0
_RENEWAL_MONTH, _MONTHLY_FOLLOW_UP = 12, 20.0


def _compute_weibull_hazard(theta: dict[str, float], x: Covariates, t: np.ndarray) -> np.ndarray:
    """Return the cumulative hazard without the effect of `z`."""
    return np.exp(designs.compute_linear_predictor(theta, x)) * t ** np.exp(theta["log_shape"])


def _build_proportional_hazards(effect: Effect) -> Cdf:
    def compute_cdf(theta: dict[str, float], x: Covariates, t: np.ndarray) -> np.ndarray:
        return -np.expm1(-_compute_weibull_hazard(theta, x, t) * np.exp(effect(theta, x)))

    return compute_cdf


def _compute_cure_cdf(theta: dict[str, float], x: Covariates, t: np.ndarray) -> np.ndarray:
    susceptible = expit(theta["susceptible"] + theta["z"] * x["z"])
    return susceptible * -np.expm1(-_compute_weibull_hazard(theta, x, t))


def _compute_trial_end_cdf(theta: dict[str, float], x: Covariates, t: np.ndarray) -> np.ndarray:
    jump = np.where(t >= _TRIAL_END, np.exp(theta["jump"] + theta["z"] * x["z"]), 0)
    return -np.expm1(-_compute_weibull_hazard(theta, x, t) - jump)


def _compute_renewal_cdf(theta: dict[str, float], x: Covariates, t: np.ndarray) -> np.ndarray:
    """Integer months. Annual plans (z = 1) have a low hazard, except in the renewal month."""
    monthly = _compute_weibull_hazard(theta, x, np.floor(t)) * np.exp(theta["z"] * x["z"])
    jump = np.where(t >= _RENEWAL_MONTH, x["z"] * np.exp(theta["jump"]), 0)
    return -np.expm1(-monthly - jump)


def _compute_waning_cdf(theta: dict[str, float], x: Covariates, t: np.ndarray) -> np.ndarray:
    early = _compute_weibull_hazard(theta, x, np.minimum(t, _CHANGE_POINT))
    late = _compute_weibull_hazard(theta, x, t) - early
    return -np.expm1(-early * np.exp(theta["z"] * x["z"]) - late * np.exp(theta["late"] * x["z"]))


def _compute_periodic_cdf(theta: dict[str, float], x: Covariates, t: np.ndarray) -> np.ndarray:
    frequency = 2 * np.pi / _SEASON_LENGTH
    warped = t + np.tanh(theta["amplitude"]) * np.sin(frequency * t) / frequency
    return -np.expm1(-_compute_weibull_hazard(theta, x, warped) * np.exp(theta["z"] * x["z"]))


def _build_scenario(
    family: Cdf, design: Design, test_design: Design | None = None, **parameters: float
) -> Scenario:
    return Scenario(family, _WEIBULL | parameters, design, test_design, _FOLLOW_UP)


_LINEAR = _build_proportional_hazards(designs.compute_linear_effect)

SCENARIOS = {
    "trial_end": _build_scenario(
        _compute_trial_end_cdf, designs.draw_two_group_design, jump=-0.3, z=-1
    ),
    "renewal": Scenario(
        _compute_renewal_cdf,
        _WEIBULL | {"intercept": -2.7, "z": -1.5, "jump": -1.2},
        designs.draw_two_group_design,
        follow_up=_MONTHLY_FOLLOW_UP,
        discrete_time=True,
    ),
    "cured_fraction": _build_scenario(
        _compute_cure_cdf, designs.draw_two_group_design, intercept=-0.5, susceptible=0.8, z=-1.5
    ),
    "waning_effect": _build_scenario(
        _compute_waning_cdf, designs.draw_two_group_design, z=-1.5, late=0
    ),
    "periodic_hazard": _build_scenario(
        _compute_periodic_cdf, designs.draw_two_group_design, amplitude=1.2, z=0.5
    ),
    "hazard_subgroup": _build_scenario(
        _build_proportional_hazards(designs.compute_subgroup_effect),
        designs.draw_subgroup_design,
        z=0,
        marker=0.3,
        product=-0.9,
    ),
    "hazard_product": _build_scenario(
        _build_proportional_hazards(designs.compute_product_effect),
        designs.draw_normal_design,
        z=0.2,
        product=0.4,
    ),
    "hazard_threshold": _build_scenario(
        _build_proportional_hazards(designs.compute_threshold_effect),
        designs.draw_normal_design,
        z=1,
    ),
    "hazard_u_shape": _build_scenario(
        _build_proportional_hazards(designs.compute_quadratic_effect),
        designs.draw_normal_design,
        z=0,
        square=0.3,
    ),
    "hazard_rare_group": _build_scenario(_LINEAR, designs.draw_rare_group_design, z=2),
    "hazard_trend": _build_scenario(
        _LINEAR, designs.build_year_design(0, 8), designs.build_year_design(8, 10), z=0.12
    ),
}
