"""A real response that is only known to lie between two limits."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from nncde.data.episodes import Episodes
from nncde.data.response import RealOutcome
from nncde.data.support import Support

_MAX_CELL_COUNT = 40
_WINSORISING_QUANTILES = 0.01, 0.99


@dataclass(frozen=True)
class CensoredResponse(RealOutcome):
    """Each response lies in ``(stop, upper]``, or above `stop` if its row has no event."""

    task = "censored_regression"
    loss_name = "log_likelihood"
    is_supported_by_paper = False

    @classmethod
    def from_limits(
        cls, y: np.ndarray, lower_bound: float | None = None, upper_bound: float | None = None
    ) -> Self:
        """Convert a validated array from `interval_censored`, with the user's bounds."""
        event = np.isfinite(y["upper"])
        episodes = Episodes.from_single_episodes(np.full(len(y), -np.inf), y["lower"], event)
        episodes = replace(episodes, upper=np.where(event, y["upper"], y["lower"]))
        return cls(episodes, (lower_bound, upper_bound), y=y)

    @property
    def score_names(self) -> tuple[str, ...]:
        return ("log_likelihood",)

    @property
    def limits(self) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper limit of each response, infinite on a censored side."""
        episodes = self.episodes
        return episodes.stop, np.where(episodes.event, episodes.upper_times, np.inf)

    @cached_property
    def _finite_limits(self) -> np.ndarray:
        """The sorted distinct finite limits."""
        limits = np.unique(self.limits)
        return limits[np.isfinite(limits)]

    def apply_weights(self, weights: np.ndarray) -> Self:
        (lower, upper), (lower_bound, upper_bound) = self.limits, self.user_bounds
        if lower_bound is None:
            lower_bound = 0.0 if lower.min() >= 0 else -np.inf
        if upper_bound is None:
            upper_bound = np.inf
        is_exact = lower == upper
        is_outside = (upper < lower_bound) | (lower > upper_bound)
        is_outside |= (lower == upper_bound) & ~is_exact
        if is_outside.any():
            index = np.argmax(is_outside)
            raise ValueError(
                f"y has the interval ({lower[index]:g}, {upper[index]:g}], outside "
                f"lower_bound={lower_bound:g} or upper_bound={upper_bound:g}."
            )
        lower_mass = np.count_nonzero(upper == lower_bound) > 1
        upper_mass = np.count_nonzero(lower == upper_bound) > 1
        support = Support(
            float(lower_bound), float(upper_bound), bool(lower_mass), bool(upper_mass)
        )
        return replace(self, support=support)

    @cached_property
    def interval_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The limits, with tied exact values widened to their rounding intervals."""
        lower, upper = (limit.copy() for limit in self.limits)
        is_exact = lower == upper
        exact_values = lower[is_exact]
        # The other limits are included as neighbours, which bound the rounding width.
        values = np.r_[exact_values, np.setdiff1d(self._finite_limits, exact_values)]
        exact_lower, exact_upper = self.support.compute_latent_intervals(values)
        lower[is_exact] = exact_lower[: len(exact_values)]
        upper[is_exact] = exact_upper[: len(exact_values)]
        # The latent variable beyond a bound is that bound's point mass.
        if self.support.lower_mass:
            lower[lower <= self.support.lower] = -np.inf
        if self.support.upper_mass:
            upper[upper >= self.support.upper] = np.inf
        return lower, upper

    @cached_property
    def _limit_scale(self) -> float:
        """The standard deviation of the finite limits, winsorised against outliers."""
        limits = np.concatenate(self.limits)
        limits = limits[np.isfinite(limits)]
        return float(
            limits.clip(*np.quantile(limits, _WINSORISING_QUANTILES)).std() or limits.std()
        )

    @cached_property
    def latent_values(self) -> np.ndarray:
        """Each interval's midpoint, where an unbounded interval has the width `_limit_scale`."""
        lower, upper = self.limits
        finite_lower = np.where(np.isfinite(lower), lower, upper - self._limit_scale)
        finite_upper = np.where(np.isfinite(upper), upper, lower + self._limit_scale)
        return np.asarray((finite_lower + finite_upper) / 2)

    def _compute_grid_origin(self) -> float:
        return float(self.candidate_knots[0] - self._limit_scale)

    def choose_cell_count(self, event_count: int) -> int:
        """Follow the cube-root convergence rate of estimators for interval-censored data."""
        return int(min(2 * event_count ** (1 / 3), _MAX_CELL_COUNT))

    def check_sample_size(self) -> None:
        super().check_sample_size()
        if len(self._finite_limits) < 2:
            raise ValueError(
                f"Every finite limit of y is {self._finite_limits[0]:g}, which does not identify "
                "the scale of the response. Fit the binary indicator instead."
            )

    def format_summary(self) -> str:
        lower, upper = self.limits
        exact_count = np.count_nonzero(lower == upper)
        left_count, right_count = np.isinf(lower).sum(), np.isinf(upper).sum()
        return (
            f"{len(lower):,} rows: {exact_count:,} exact, {left_count:,} left-censored, "
            f"{len(lower) - exact_count - left_count - right_count:,} within an interval, "
            f"{right_count:,} right-censored"
        )
