"""The hyperparameter candidates of a grid or random search."""

from typing import Any

import numpy as np
from scipy import stats
from sklearn.model_selection import ParameterGrid, ParameterSampler

from workflow.engine.config.settings import FitSettings


def _build_distribution(dimension: list[Any] | dict[str, list[float]]) -> Any:
    if isinstance(dimension, list):
        return dimension
    ((kind, (low, high)),) = dimension.items()
    if kind == "loguniform":
        return stats.loguniform(low, high)
    if kind == "uniform":
        return stats.uniform(low, high - low)
    return list(range(int(low), int(high) + 1))


def count_candidates(settings: FitSettings) -> int:
    """Return the number of candidates. A finite space may have fewer than `trial_count`."""
    if not settings.space:
        return len(ParameterGrid(settings.grid))
    return len(_build_sampler(settings, seed=0))


def _build_sampler(settings: FitSettings, seed: int) -> ParameterSampler:
    distributions = {name: _build_distribution(value) for name, value in settings.space.items()}
    trial_count = settings.trial_count
    if all(isinstance(values, list) for values in distributions.values()):
        trial_count = min(trial_count, len(ParameterGrid(distributions)))
    return ParameterSampler(distributions, trial_count, random_state=seed)


def list_candidates(settings: FitSettings, split: int) -> list[dict[str, Any]]:
    """List the candidates. Each split and seed draws its own, so seeds include search noise."""
    if not settings.space:
        return list(ParameterGrid(settings.grid))
    return [
        {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in candidate.items()
        }
        for candidate in _build_sampler(settings, settings.derive_split_seed(split))
    ]
