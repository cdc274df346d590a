"""A count whose mean is proportional to a known exposure."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from nncde.data.columns import convert_to_days, convert_to_series, parse_finite_floats
from nncde.data.episodes import Episodes
from nncde.data.outcome import Domain
from nncde.data.response import RealOutcome, Response
from nncde.data.support import Support

_COUNT_SUPPORT = Support(lower=0.0, lower_mass=True, is_integer=True)


def parse_exposure(exposure: ArrayLike, row_count: int) -> np.ndarray:
    """Return one positive exposure per row. Timedeltas are converted to days."""
    if np.shape(exposure) not in ((), (row_count,)):
        raise ValueError(
            f"exposure must be a number or have shape ({row_count},), got {np.shape(exposure)}."
        )
    column = convert_to_series(exposure if np.ndim(exposure) else np.ravel(exposure), "exposure")
    values = parse_finite_floats(convert_to_days(column))
    if (values <= 0).any():
        index = int(np.argmax(values <= 0))
        raise ValueError(
            f"exposure must be positive, but column {column.name!r} has {values[index]:g} in row "
            f"{column.index[index]}."
        )
    return np.broadcast_to(values, row_count).copy()


@dataclass(frozen=True)
class ExposureResponse(Response):
    """One episode per row, with its exposure. A row has an event if its count is positive."""

    is_supported_by_paper = False

    @classmethod
    def from_totals(cls, response: RealOutcome, exposure: ArrayLike) -> Self:
        """Validate the totals in `response`, and the `exposure` over which each accumulated."""
        if not isinstance(response, Response):
            raise ValueError("exposure is not supported for a censored response.")
        values = response.values
        is_invalid = (values < 0) | (values != np.round(values))
        if is_invalid.any():
            raise ValueError(
                "With exposure, y must contain counts (non-negative integers), got "
                f"{values[np.argmax(is_invalid)]:g}. For an amount, use the exposure as a feature."
            )
        episodes = replace(
            response.episodes, event=values > 0, exposure=parse_exposure(exposure, len(values))
        )
        return cls(episodes, support=_COUNT_SUPPORT, y=values)

    @property
    def exposure(self) -> np.ndarray:
        assert self.episodes.exposure is not None
        return self.episodes.exposure

    @property
    def domain(self) -> Domain:
        return replace(super().domain, has_exposure=True)

    def apply_weights(self, weights: np.ndarray) -> Self:
        return self

    def build_likelihood_episodes(self) -> Episodes:
        return self.episodes

    @cached_property
    def residuals(self) -> np.ndarray:
        """The relative excess over the expected count, shrunk where that count is small."""
        expected = self.exposure * self.values.sum() / self.exposure.sum()
        residuals = np.zeros(self.episodes.row.max() + 1)
        if expected.any():
            residuals[self.episodes.row] = (self.values - expected) / (expected + expected.mean())
        return residuals

    def format_summary(self) -> str:
        return f"{super().format_summary()}, and a total exposure of {self.exposure.sum():,.7g}"
