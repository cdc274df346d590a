"""The settings of one method on one data set."""

import zlib
from dataclasses import dataclass, field
from typing import Any


def derive_seed(*coordinates: object) -> int:
    """Hash `coordinates` into a seed, so that no seed depends on how fits are grouped into jobs."""
    return zlib.crc32(repr(coordinates).encode()) >> 1


@dataclass(frozen=True)
class FitSettings:
    """Every setting that a fit depends on."""

    dataset: str
    estimator: str  # dotted path of the class
    params: dict[str, Any] = field(default_factory=dict)
    grid: dict[str, list[Any]] = field(default_factory=dict)
    space: dict[str, Any] = field(default_factory=dict)
    trial_count: int = 0  # candidates drawn from `space`
    search_params: dict[str, Any] = field(default_factory=dict)  # overrides on the inner split
    is_encoded: bool = True
    preprocessing: str | None = None  # dotted path of a transformer class
    seed: int = 0
    train_fraction: float = 1.0

    def derive_split_seed(self, split: int) -> int:
        # The method is omitted, so that all networks get the same validation split.
        return derive_seed("fit", self.seed, self.dataset, split)


@dataclass(frozen=True)
class ScoreSettings:
    """Every setting that a fit's scores depend on, besides its predictions."""

    metrics: list[Any] = field(default_factory=list)  # empty for the task's default metrics
    extra_metrics: list[Any] = field(default_factory=list)
    metric_overrides: dict[str, str] = field(default_factory=dict)
    records_curves: bool = False

    def list_function_paths(self) -> list[str]:
        """List the dotted paths of the metrics that are not in the registry."""
        metrics = [*self.metrics, *self.extra_metrics]
        paths = [metric["function"] for metric in metrics if not isinstance(metric, str)]
        return [*paths, *self.metric_overrides.values()]
