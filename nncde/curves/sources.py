"""Lazy providers of a distribution's curves, which compute one block of rows at a time."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nncde.curves.averaging import average_step_curves
from nncde.curves.base import Curves
from nncde.curves.piecewise import StepCurves
from nncde.persistence.schema import stored

WeightedMembers = tuple[
    Sequence[Curves], np.ndarray
]  # each ensemble member's curves, and the weights


class CurveSource(ABC):
    @property
    @abstractmethod
    def floats_per_row(self) -> int:
        """The approximate number of floats in one row's curve."""

    @abstractmethod
    def compute_curves(self, rows: np.ndarray) -> Curves:
        """Return the curves at the indices `rows`."""

    def compute_members(self, rows: np.ndarray) -> WeightedMembers | None:
        """Return the ensemble members' curves and weights, or None if there is no ensemble."""
        return None


@stored("step_table")
@dataclass(frozen=True)
class StepTable(CurveSource):
    steps: StepCurves

    @property
    def floats_per_row(self) -> int:
        return self.steps.cumulative_hazards.shape[1]

    def compute_curves(self, rows: np.ndarray) -> Curves:
        return self.steps.take_rows(rows)


@stored("shifted_sample")
@dataclass(frozen=True)
class LocationScaleSample(CurveSource):
    """The empirical distribution of ``shift[i] + scale[i] * sample``, for a sorted `sample`."""

    shift: np.ndarray
    scale: np.ndarray
    sample: np.ndarray

    @property
    def floats_per_row(self) -> int:
        return len(self.sample)

    def compute_curves(self, rows: np.ndarray) -> Curves:
        return StepCurves.from_sorted_samples(
            self.shift[rows, None] + self.scale[rows, None] * self.sample
        )


@stored("proportional_hazards")
@dataclass(frozen=True)
class ProportionalHazards(CurveSource):
    """A baseline step curve whose cumulative hazard is multiplied by each row's `risk`."""

    baseline: StepCurves
    risk: np.ndarray

    @property
    def floats_per_row(self) -> int:
        return self.baseline.cumulative_hazards.shape[1]

    def compute_curves(self, rows: np.ndarray) -> Curves:
        return StepCurves(
            self.baseline.knots, self.risk[rows, None] * self.baseline.cumulative_hazards
        )


@stored("step_average")
@dataclass(frozen=True)
class StepAverage(CurveSource):
    """The average of several sources of step curves. `rows` has one index array per source."""

    sources: Sequence[CurveSource]
    rows: Sequence[np.ndarray]

    @property
    def floats_per_row(self) -> int:
        return sum(source.floats_per_row for source in self.sources)

    def compute_curves(self, rows: np.ndarray) -> Curves:
        members = []
        for source, source_rows in zip(self.sources, self.rows, strict=True):
            member = source.compute_curves(source_rows[rows])
            if not isinstance(member, StepCurves):
                raise ValueError(
                    "Only step curves can be averaged. Convert a model's distribution d "
                    "with Distribution.from_survival(times, d.survival(times))."
                )
            members.append(member)
        return average_step_curves(members)


@stored("cached", origin="source")
@dataclass(frozen=True)
class CachedSource(CurveSource):
    """The `rows` of `source`, computed on first access and then cached."""

    source: CurveSource
    rows: np.ndarray

    @cached_property
    def _cached_curves(self) -> Curves:
        return self.source.compute_curves(self.rows)

    @property
    def floats_per_row(self) -> int:
        return self.source.floats_per_row

    def compute_curves(self, rows: np.ndarray) -> Curves:
        return self._cached_curves.take_rows(rows)

    def compute_members(self, rows: np.ndarray) -> WeightedMembers | None:
        return self.source.compute_members(self.rows[rows])


@dataclass(frozen=True)
class InMemorySource(CurveSource):
    """Curves that have already been computed."""

    all_curves: Curves
    row_float_count: int

    @property
    def floats_per_row(self) -> int:
        return self.row_float_count

    def compute_curves(self, rows: np.ndarray) -> Curves:
        return self.all_curves.take_rows(rows)
