"""The support of a response: its bounds, point masses and integrality."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nncde.data.heaping import compute_exact_fraction, find_heaping
from nncde.data.point_masses import find_interior_mass_indices, is_bounded
from nncde.persistence.schema import stored

_MAX_ABS_INTEGER = 1e12  # above it, an offset of 0.5 is lost to floating-point rounding
_MAX_LEVEL_COUNT = 21  # a rating from 0 to 10 in half steps
# The fraction of untied values estimates the probability of an unseen level (Good-Turing).
_MAX_UNSEEN_PROBABILITY = 0.005
_IMPUTATION_SEED = 0x4EA9


@stored("support", whole="is_integer")
@dataclass(frozen=True)
class Support:
    """The set of values that a response can take, available as ``support_`` after fitting.

    Parameters
    ----------
    lower, upper : float
        The inclusive bounds, infinite where the response is unbounded.
    lower_mass, upper_mass : bool
        Whether the bound itself has positive probability.
    is_integer : bool
        Whether the response takes only integer values.
    interior_masses : tuple of float
        The increasing values between the bounds that have a point mass.
    levels : tuple of float
        All possible values of a discrete response that is not an integer, such as a rating in
        half steps. Otherwise empty.
    heaps : tuple of float
        The consecutive multiples of `heap_width` to which some integers are rounded.
    heap_probabilities : tuple of float
        For each of `heaps`, the probability that a value which is nearest to it is rounded.
    heap_width : int
        The distance between `heaps`, or 0 if there are none.
    """

    lower: float = -np.inf
    upper: float = np.inf
    lower_mass: bool = False
    upper_mass: bool = False
    is_integer: bool = False
    interior_masses: tuple[float, ...] = ()
    levels: tuple[float, ...] = ()
    heaps: tuple[float, ...] = ()
    heap_probabilities: tuple[float, ...] = ()
    heap_width: int = 0

    @classmethod
    def from_responses(
        cls, y: np.ndarray, weight: np.ndarray, lower: float | None, upper: float | None
    ) -> Self:
        """Infer the support from training responses.

        Parameters
        ----------
        y : ndarray of shape (n_samples,)
            The responses.
        weight : ndarray of shape (n_samples,)
            The sample weights.
        lower, upper : float or None
            The bounds. None infers the bound from `y`.

        Returns
        -------
        Support
            The inferred support.
        """
        values, value_indices = np.unique(y + 0.0, return_inverse=True)  # converts -0.0 to 0.0
        counts = np.bincount(value_indices, weight)
        is_integer = bool(
            np.all(values == np.round(values)) and np.abs(values).max() < _MAX_ABS_INTEGER
        )
        is_coarse = is_integer or len(values) <= _MAX_LEVEL_COUNT
        if lower is None:
            lower = 0.0 if values[0] >= 0 else -np.inf
            if is_bounded(counts, is_coarse):
                lower = values[0]
        if upper is None:
            upper = 1.0 if values[0] >= 0 and values[-1] <= 1 else np.inf
            if is_bounded(counts[::-1], is_coarse):
                upper = values[-1]
        if not lower <= values[0] <= values[-1] <= upper:
            raise ValueError(
                f"y ranges from {values[0]:g} to {values[-1]:g}, outside lower_bound={lower:g} or "
                f"upper_bound={upper:g}."
            )
        if is_integer:
            lower, upper = np.ceil(lower), np.floor(upper)
            lower_mass, upper_mass = np.isfinite(lower), np.isfinite(upper)
        else:
            lower_mass = values[0] == lower and counts[0] > 1
            upper_mass = values[-1] == upper and counts[-1] > 1
        support = cls(float(lower), float(upper), bool(lower_mass), bool(upper_mass), is_integer)
        has_only_ties = np.count_nonzero(counts <= 1) <= _MAX_UNSEEN_PROBABILITY * counts.sum()
        if not is_integer and is_coarse and lower_mass and upper_mass and has_only_ties:
            return replace(support, levels=tuple(values.tolist()))
        return support._add_interior_masses(values, counts)

    def _add_interior_masses(self, values: np.ndarray, counts: np.ndarray) -> Self:
        """Add the heaps, and the point masses that heaping does not explain."""
        heaping = find_heaping(values, counts, self.lower, self.upper) if self.is_integer else None
        if heaping:
            counts = heaping.deflate_counts(values, counts)
        masses = values[find_interior_mass_indices(counts, self.is_integer)]
        support = replace(self, interior_masses=tuple(masses.tolist()))
        if not heaping:
            return support
        is_mass = np.isin(heaping.locations, masses)
        probabilities = np.where(is_mass, heaping.median_probability, heaping.probabilities)
        return replace(
            support,
            heaps=tuple(heaping.locations.tolist()),
            heap_probabilities=tuple(probabilities.tolist()),
            heap_width=heaping.width,
        )

    @property
    def has_point_masses(self) -> bool:
        """Whether any single value has positive probability."""
        return self.lower_mass or self.upper_mass or self.is_integer or bool(self.interior_masses)

    @property
    def jump_locations(self) -> tuple[float, ...]:
        """The values in `interior_masses` or `levels`, at which the CDF is discontinuous."""
        return self.interior_masses + self.levels

    @property
    def level_cutpoints(self) -> np.ndarray:
        """The latent values that separate consecutive `levels`."""
        levels = np.array(self.levels)
        return (levels[:-1] + levels[1:]) / 2

    def compute_latent_intervals(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Compute the interval of the latent continuous variable that each value represents.

        A tied value is treated as rounded, with a width equal to the distance to its nearest
        neighbour. A point mass at a bound represents the entire tail beyond that bound. At a
        heap, the expected fraction of the values is treated as rounded to `heap_width`.

        Parameters
        ----------
        y : ndarray of shape (n_samples,)
            The responses.

        Returns
        -------
        low, high : ndarray of shape (n_samples,)
            The interval limits, which are equal for an exact value.
        """
        values, value_indices, counts = np.unique(y, return_inverse=True, return_counts=True)
        if self.levels:
            edges = np.r_[-np.inf, self.level_cutpoints, np.inf]
            level_indices = np.searchsorted(self.level_cutpoints, y)
            return edges[level_indices], edges[level_indices + 1]
        gaps = np.diff(values)
        width = np.where(counts > 1, np.minimum(np.r_[np.inf, gaps], np.r_[gaps, np.inf]), 0)
        margin = 0.5 if self.is_integer else 0.0
        half_width = np.maximum(width / 2, margin)
        low = np.maximum(values - half_width, self.lower - margin)
        high = np.minimum(values + half_width, self.upper + margin)
        if self.lower_mass and values[0] == self.lower:
            low[0], high[0] = -np.inf, self.lower + margin
        if self.upper_mass and values[-1] == self.upper:
            low[-1], high[-1] = self.upper - margin, np.inf
        low, high = low[value_indices], high[value_indices]
        if not self.heaps:
            return low, high
        is_rounded = self._draw_rounding_mask(y)
        return (
            np.where(is_rounded, y - self.heap_width / 2, low),
            np.where(is_rounded, y + self.heap_width / 2, high),
        )

    def _draw_rounding_mask(self, y: np.ndarray) -> np.ndarray:
        """Impute which of `y` were rounded to a heap.

        If all values at a heap had wide intervals, the latent density there would tend to 0.
        """
        probabilities = np.interp(y, self.heaps, self.heap_probabilities)
        draws = np.random.default_rng(_IMPUTATION_SEED).random(len(y))
        is_exact = draws < compute_exact_fraction(probabilities, self.heap_width)
        return np.isin(y, self.heaps) & ~is_exact

    def describe(self) -> str:
        """Describe the support in one line.

        Returns
        -------
        str
            For example ``"continuous, at least 0 (a point mass)"``.
        """
        if self.levels:
            return f"one of {_format_numbers(self.levels)}"
        text = "integers" if self.is_integer else "continuous"
        for prefix, bound, has_mass in (
            ("at least", self.lower, self.lower_mass),
            ("at most", self.upper, self.upper_mass),
        ):
            if np.isfinite(bound):
                text += f", {prefix} {bound:g}"
                if has_mass and not self.is_integer:
                    text += " (a point mass)"
        if self.heaps:
            text += f", heaped at multiples of {self.heap_width}"
        if self.interior_masses:
            text += f", with a point mass at {_format_numbers(self.interior_masses)}"
        return text


def _format_numbers(values: tuple[float, ...]) -> str:
    return ", ".join(f"{value:g}" for value in values)
