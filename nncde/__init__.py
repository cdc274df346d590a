"""Conditional distributions from a neural log-hazard, after Hu and Nan (2023)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nncde.data.arrays import competing_risks, interval_censored, intervals, survival_outcome
    from nncde.data.visits import visits_to_intervals
    from nncde.distribution import Distribution
    from nncde.estimators import NNCDEForecaster, NNCDERegressor, NNCDESurvival, load
    from nncde.reports.explanation import explain
    from nncde.reports.validation import validate
    from nncde.splits import SubjectKFold

__version__ = "0.3.0"
__all__ = [
    "Distribution",
    "NNCDEForecaster",
    "NNCDERegressor",
    "NNCDESurvival",
    "SubjectKFold",
    "competing_risks",
    "explain",
    "interval_censored",
    "intervals",
    "load",
    "survival_outcome",
    "validate",
    "visits_to_intervals",
]

# Imported on first use: torch takes seconds to load, and `nncde --help` needs none of it.
_MODULE_BY_NAME = {
    "Distribution": "distribution",
    "NNCDEForecaster": "estimators",
    "NNCDERegressor": "estimators",
    "NNCDESurvival": "estimators",
    "SubjectKFold": "splits",
    "competing_risks": "data.arrays",
    "explain": "reports.explanation",
    "interval_censored": "data.arrays",
    "intervals": "data.arrays",
    "load": "estimators",
    "survival_outcome": "data.arrays",
    "validate": "reports.validation",
    "visits_to_intervals": "data.visits",
}


def __getattr__(name: str) -> Any:
    if name in _MODULE_BY_NAME:
        return getattr(import_module(f"nncde.{_MODULE_BY_NAME[name]}"), name)
    if name in ("metrics", "plots"):
        return import_module(f"nncde.{name}")
    raise AttributeError(f"module 'nncde' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
