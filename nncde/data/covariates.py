"""Encoders that convert one covariate to one or more standardized numeric columns."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from nncde.data.columns import format_values, normalize_label, parse_floats
from nncde.data.range_check import RangeCheck
from nncde.persistence.schema import stored

_MAX_ABS_Z_SCORE = 1e6  # clips z-scores, so that their squares are finite in float32
_MAX_LEVELS_DESCRIBED = 5
_UNKNOWN_LEVEL = -1
ROWS_PER_BLOCK = 2**16  # a block of a narrow table fits in the CPU cache


class UnusualValuesWarning(UserWarning):
    """New data contain values outside the range or the categories of the training data."""


def _warn_unusual_values(message: str) -> None:
    warnings.warn(message, UnusualValuesWarning, stacklevel=3)


def _drop_missing(values: np.ndarray) -> np.ndarray:
    is_missing = np.isnan(values)
    return values[~is_missing] if is_missing.any() else values


def _compute_scaling(observed: np.ndarray) -> tuple[float, float]:
    """Return the centre and the scale that standardize `observed`."""
    if not len(observed) or observed.min() == observed.max():
        # A column that is constant in training is encoded as 0 for any new value.
        return 0.0, 0.0
    centre = observed.mean(dtype=float)
    # Blocks keep the double-precision deviations in the CPU cache.
    blocks = np.array_split(observed, len(observed) // ROWS_PER_BLOCK + 1)
    square_sum = sum(np.square(block - centre).sum() for block in blocks)
    return centre, 1 / np.sqrt(square_sum / len(observed))


@dataclass(frozen=True)
class Covariate(ABC):
    """Encoder of one input column: each output is ``(value - centre) * scale``."""

    name: str
    flags_missing: bool  # whether the last output column is a missing-value indicator
    centre: np.ndarray
    scale: np.ndarray

    @abstractmethod
    def _iterate_unscaled(self, column: pd.Series) -> Iterator[np.ndarray]:
        """Yield the unscaled columns one at a time, with NaN where the cell is missing."""

    @abstractmethod
    def describe(self) -> str: ...

    def _iterate_with_indicator(self, column: pd.Series) -> Iterator[np.ndarray]:
        """Yield the unscaled columns, followed by the missing-value indicator if there is one."""
        is_missing = np.ones(len(column), bool)
        for values in self._iterate_unscaled(column):
            is_missing = np.isnan(values)
            yield values
        if self.flags_missing:
            yield is_missing.astype(float)

    def _fit_scaling(self, column: pd.Series) -> Self:
        """Return a copy with `centre`, `scale` and `flags_missing` fitted to `column`."""
        encoder = replace(self, flags_missing=bool(pd.isna(column.to_numpy()).any()))
        return encoder._standardize_columns(encoder._iterate_with_indicator(column))

    def _standardize_columns(self, columns: Iterable[np.ndarray]) -> Self:
        """Return a copy with the `centre` and `scale` of the unscaled `columns`."""
        scalings = [_compute_scaling(_drop_missing(values)) for values in columns]
        return replace(
            self,
            centre=np.array([centre for centre, _ in scalings]),
            scale=np.array([scale for _, scale in scalings]),
        )

    def encode_into(self, column: pd.Series, out: np.ndarray) -> None:
        """Write the encoded `column` to `out`. Missing cells become 0, the training mean."""
        for index, values in enumerate(self._iterate_with_indicator(column)):
            scaled = values - self.centre[index]
            scaled *= self.scale[index]
            scaled[np.isnan(scaled)] = 0
            out[:, index] = scaled.clip(-_MAX_ABS_Z_SCORE, _MAX_ABS_Z_SCORE)

    def warn_if_unusual(self, column: pd.Series) -> None:
        is_single_missing_row = self.flags_missing and len(column) == 1
        if self.scale[:1].any() and not is_single_missing_row and pd.isna(column.to_numpy()).all():
            _warn_unusual_values(
                f"Column {self.name!r} is empty in all {len(column):,} row(s). In training it had "
                f"{self.describe()}."
            )


@stored("number")
@dataclass(frozen=True)
class Number(Covariate):
    """Encoder of a numeric column. `range` is its training minimum and maximum."""

    range: tuple[float, float] | None
    range_check: RangeCheck | None = None  # if None, only values far outside `range` are reported

    @classmethod
    def fit(cls, column: pd.Series) -> Self:
        # Single precision is kept, because it halves the time of sorting. The copy is contiguous.
        dtype = np.float32 if column.dtype == np.float32 else float
        values = parse_floats(column.copy(), is_feature=True, dtype=dtype)
        observed = _drop_missing(values)
        value_range = (float(observed.min()), float(observed.max())) if len(observed) else None
        range_check = RangeCheck.from_sample(observed) if len(observed) else None
        flags_missing = len(observed) < len(values)
        encoder = cls(
            normalize_label(column.name),
            flags_missing,
            np.zeros(0),
            np.ones(0),
            value_range,
            range_check,
        )
        indicators = [np.isnan(values).astype(float)] if flags_missing else []
        return encoder._standardize_columns([observed, *indicators])

    def _iterate_unscaled(self, column: pd.Series) -> Iterator[np.ndarray]:
        yield parse_floats(column, is_feature=True)

    def describe(self) -> str:
        return "numbers from {:g} to {:g}".format(*self.range) if self.range else "numbers"

    def warn_if_unusual(self, column: pd.Series) -> None:
        super().warn_if_unusual(column)
        if not (self.range and self.scale[0]):
            return
        values = parse_floats(column, is_feature=True)
        low, high = self.range
        is_unusual = (values < low - (high - low)) | (values > high + (high - low))
        if low >= 0:
            is_unusual |= values <= -1  # detects a missing-value code such as -99 in any range
        if is_unusual.any():
            _warn_unusual_values(
                f"Column {self.name!r} has {is_unusual.sum():,} value(s) far outside its training "
                f"range of {low:g} to {high:g}, such as {values[is_unusual][0]:g}."
            )
        elif self.range_check and self.range_check.is_exceeded(values, low, high):
            outside = values[(values < low) | (values > high)]
            farthest = outside[np.abs(outside - outside.clip(low, high)).argmax()]
            _warn_unusual_values(
                f"Column {self.name!r} has {len(outside):,} value(s) outside its training range of "
                f"{low:g} to {high:g}, such as {farthest:g}. Their predictions are extrapolations."
            )


def _factorize_labels(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Return each cell's code (-1 if missing), and the normalized label of each code."""
    try:
        codes, unique_values = pd.factorize(column)
    except TypeError:
        raise ValueError(f"Column {column.name!r} has a cell with multiple values.") from None
    return codes, [normalize_label(value) for value in unique_values]


def list_levels(column: pd.Series) -> tuple[str, ...]:
    return tuple(sorted(set(_factorize_labels(column)[1])))


@stored("category")
@dataclass(frozen=True)
class Category(Covariate):
    """One-hot encoder. A column with two levels has an indicator for the second only."""

    levels: tuple[str, ...]

    @classmethod
    def fit(cls, column: pd.Series) -> Category:
        encoder = Category(
            normalize_label(column.name), False, np.zeros(0), np.ones(0), list_levels(column)
        )
        return encoder._fit_scaling(column)

    def _find_level_indices(self, labels: list[str]) -> list[int]:
        index_by_level = {normalize_label(level): index for index, level in enumerate(self.levels)}
        return [index_by_level.get(level_label, _UNKNOWN_LEVEL) for level_label in labels]

    def _compute_level_codes(self, column: pd.Series) -> np.ndarray:
        """Return each cell's index in `levels`, or -1 if it is missing or unknown."""
        codes, labels = _factorize_labels(column)
        return np.array([*self._find_level_indices(labels), _UNKNOWN_LEVEL])[codes]

    @property
    def indicator_levels(self) -> range:
        """The indices of the levels that have an indicator column."""
        return range(1, 2) if len(self.levels) == 2 else range(len(self.levels))

    def _iterate_unscaled(self, column: pd.Series) -> Iterator[np.ndarray]:
        codes = self._compute_level_codes(column)
        for level_index in self.indicator_levels:
            yield np.where(codes == _UNKNOWN_LEVEL, np.nan, codes == level_index)

    def describe(self) -> str:
        return f"categories {format_values(self.levels, _MAX_LEVELS_DESCRIBED)}"

    def warn_if_unusual(self, column: pd.Series) -> None:
        super().warn_if_unusual(column)
        labels = _factorize_labels(column)[1]
        known_levels = set(map(normalize_label, self.levels))
        unknown_levels = [level for level in labels if level not in known_levels]
        if unknown_levels:
            _warn_unusual_values(
                f"Column {self.name!r} has values not seen in training, treated as missing: "
                f"{format_values(unknown_levels)}."
            )
