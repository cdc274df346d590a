"""The base class of real responses, and the uncensored response."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.utils import column_or_1d

from nncde.data.columns import convert_to_series, parse_finite_floats
from nncde.data.episodes import Episodes
from nncde.data.outcome import OUTLIER_RANGE_FACTOR, Domain, Outcome, compute_point_mass_width
from nncde.data.support import Support

_LOWER_TAIL_GAP_COUNT = 5  # gaps between the smallest values that set the grid's lower margin
_MAX_CELL_COUNT = 64
_CENTRAL_RANGE_QUANTILES = 0.05, 0.95


@dataclass(frozen=True)
class RealOutcome(Outcome):
    """A real response, which the learners model as a continuous latent variable."""

    user_bounds: tuple[float | None, float | None] = (None, None)
    support: Support = field(default_factory=Support)

    @property
    @abstractmethod
    def interval_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The limits of each latent value, which are equal if it is exact."""

    @property
    @abstractmethod
    def latent_values(self) -> np.ndarray:
        """One finite latent value per subject, for learners that cannot use an interval."""

    @abstractmethod
    def _compute_grid_origin(self) -> float: ...

    @property
    def domain(self) -> Domain:
        return Domain(is_time=False, support=self.support)

    @cached_property
    def residuals(self) -> np.ndarray:
        """The normal scores of the ranks, which are robust to outliers."""
        scores = np.zeros(self.episodes.row.max() + 1)
        ranks = pd.Series(self.latent_values).rank()
        scores[self.episodes.row] = ndtri(ranks / (len(ranks) + 1))
        return scores

    def build_likelihood_episodes(self) -> Episodes:
        lower, upper = self.interval_bounds
        origin, event = self._compute_grid_origin(), np.isfinite(upper)
        stop = np.maximum(lower, origin)
        upper = np.where(event, upper, stop)
        episodes = replace(self.episodes, start=np.full(len(lower), origin), stop=stop, event=event)
        return replace(episodes, upper=upper) if (upper > stop).any() else episodes

    @property
    def candidate_knots(self) -> np.ndarray:
        bounds = np.unique(self.interval_bounds)
        return bounds[np.isfinite(bounds)]


@dataclass(frozen=True)
class Response(RealOutcome):
    """One episode per row, which starts at the smallest value and ends in an event."""

    task = "regression"
    loss_name = "crps"

    @classmethod
    def from_y(cls, y: Any, lower: float | None = None, upper: float | None = None) -> Self:
        """Validate `y`. `lower` and `upper` are the user's bounds of the support."""
        column = y if hasattr(y, "name") else column_or_1d(y, warn=True)
        values = parse_finite_floats(convert_to_series(column, "y"))
        start = np.full(len(values), values.min(initial=np.inf))
        episodes = Episodes.from_single_episodes(start, values, np.ones(len(values), bool))
        return cls(episodes, (lower, upper), y=values)

    @property
    def values(self) -> np.ndarray:
        return self.episodes.stop

    @property
    def latent_values(self) -> np.ndarray:
        return self.values

    @property
    def score_names(self) -> tuple[str, ...]:
        return "mse", "median_se", "r2", "crps", "coverage_90", "coverage_95"

    def apply_weights(self, weights: np.ndarray) -> Self:
        support = Support.from_responses(self.values, weights[self.episodes.row], *self.user_bounds)
        return replace(self, support=support)

    @cached_property
    def interval_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The bounds of each value's censoring or rounding interval; equal for an exact value."""
        lower, upper = self.support.compute_latent_intervals(self.values)
        distinct_values = np.unique(self.values)
        central_range = np.quantile(distinct_values, _CENTRAL_RANGE_QUANTILES, method="nearest")
        if len(distinct_values) > 2:
            central_range = central_range.clip(distinct_values[1], distinct_values[-2])
        margin = OUTLIER_RANGE_FACTOR * (np.ptp(central_range) or np.inf)
        min_value, max_value = central_range[0] - margin, central_range[1] + margin
        return (
            np.where(upper < min_value, -np.inf, np.minimum(lower, max_value)),
            np.where(lower > max_value, np.inf, np.maximum(upper, min_value)),
        )

    def _compute_grid_origin(self) -> float:
        lower, upper = self.interval_bounds
        is_left_censored = np.isneginf(lower)
        if is_left_censored.any():
            bound = upper[is_left_censored].max()
            distances = np.minimum(upper, self.values)[~is_left_censored] - bound
            mass_count = int(is_left_censored.sum())
            return float(bound - compute_point_mass_width(mass_count, distances[distances > 0]))
        smallest_values = np.unique(lower)[: _LOWER_TAIL_GAP_COUNT + 1]
        mean_gap = np.ptp(smallest_values) / _LOWER_TAIL_GAP_COUNT
        return float(smallest_values[0] - mean_gap)

    def choose_cell_count(self, event_count: int) -> int:
        return int(min(2 * event_count**0.5, _MAX_CELL_COUNT))

    def format_summary(self) -> str:
        minimum, maximum = self.values.min(), self.values.max()
        return f"{len(self.values):,} rows, with responses from {minimum:,.7g} to {maximum:,.7g}"
