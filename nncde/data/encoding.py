"""Encoding of a table as a standardized float matrix, fitted on the training rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from nncde.data.columns import format_values, normalize_label
from nncde.data.covariates import ROWS_PER_BLOCK, Category, Covariate, Number, list_levels
from nncde.data.outcome import Outcome
from nncde.data.splits import limit_fold_count, list_held_out_rows
from nncde.data.target_encoding import TargetEncodedCategory
from nncde.data.text import is_category
from nncde.persistence.schema import stored

MAX_ONE_HOT_LEVELS = 300  # a category with more levels is target-encoded
_TARGET_ENCODING_FOLD_COUNT = 5


def convert_to_frame(X: Any) -> pd.DataFrame:
    """Convert a two-dimensional input to a non-empty DataFrame with unique column names."""
    if isinstance(X, pd.DataFrame):
        frame = X
    elif hasattr(X, "to_pandas"):
        frame = X.to_pandas()
    else:
        frame = pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False), copy=False)
    if 0 in frame.shape:
        raise ValueError(f"X has {frame.shape[0]} rows and {frame.shape[1]} columns.")
    names = pd.Index(map(normalize_label, frame.columns))
    if names.has_duplicates:
        raise ValueError(f"Column {names[names.duplicated()][0]!r} appears more than once.")
    return frame


def _has_column_names(frame: pd.DataFrame) -> bool:
    return list(frame.columns) != list(range(frame.shape[1]))


def _fill_weights(weight: np.ndarray | None, row_count: int) -> np.ndarray:
    return np.broadcast_to(1.0, row_count) if weight is None else weight


def _fit_column_encoder(
    column: pd.Series, outcome: Outcome | None, weight: np.ndarray
) -> Covariate:
    if not is_category(column):
        return Number.fit(column)
    if outcome is not None and len(list_levels(column)) > MAX_ONE_HOT_LEVELS:
        return TargetEncodedCategory.from_residuals(column, outcome.residuals, weight)
    return Category.fit(column)


@stored("encoder", by_name="has_feature_names")
@dataclass(frozen=True)
class Encoder:
    """Standardizes numbers, encodes categories, and imputes and flags missing cells."""

    columns: tuple[Covariate, ...]
    has_feature_names: bool  # whether the training input had column names

    @classmethod
    def fit(cls, X: Any, outcome: Outcome | None = None, weight: np.ndarray | None = None) -> Self:
        frame = convert_to_frame(X)
        weight = _fill_weights(weight, len(frame))
        column_encoders = tuple(
            _fit_column_encoder(column, outcome, weight) for _, column in frame.items()
        )
        return cls(column_encoders, _has_column_names(frame))

    @classmethod
    def fit_transform(
        cls,
        X: Any,
        outcome: Outcome,
        groups: np.ndarray | None = None,
        weight: np.ndarray | None = None,
    ) -> tuple[Self, np.ndarray]:
        """Fit and encode the training rows.

        Target encodings are cross-fitted, so that no row's encoding depends on its own outcome.
        Only they use `weight`.
        """
        frame = convert_to_frame(X)
        weight = _fill_weights(weight, len(frame))
        encoder = cls.fit(frame, outcome, weight)
        x = encoder.transform(frame, warn=False)
        for column_encoder, column, column_slice in encoder._match_columns(frame, "the model"):
            if not isinstance(column_encoder, TargetEncodedCategory):
                continue
            fold_count = limit_fold_count(_TARGET_ENCODING_FOLD_COUNT, groups)
            for held_out in list_held_out_rows(outcome, fold_count, seed=0, groups=groups):
                training_rows = np.delete(np.arange(len(frame)), held_out)
                encoded = x[held_out, column_slice]
                fold_encoder = column_encoder.refit_scores(
                    column.iloc[training_rows],
                    outcome.residuals[training_rows],
                    weight[training_rows],
                )
                fold_encoder.encode_into(column.iloc[held_out], encoded)
                x[held_out, column_slice] = encoded
        return encoder, x

    @property
    def has_target_encoding(self) -> bool:
        return any(isinstance(column, TargetEncodedCategory) for column in self.columns)

    def encode_patterns(self, X: Any) -> np.ndarray:
        """Encode `X` such that rows are equal exactly if their covariates are equal."""
        patterns = self.transform(X, warn=False)
        for column_encoder, column, column_slice in self._match_columns(X, "the model"):
            if isinstance(column_encoder, TargetEncodedCategory):
                patterns[:, column_slice.start] = column_encoder.encode_levels(column)
        return patterns

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def column_slices(self) -> list[slice]:
        """For each covariate, its slice of the encoded columns."""
        widths = [len(column_encoder.centre) for column_encoder in self.columns]
        stops = np.cumsum(widths)
        return [slice(stop - width, stop) for width, stop in zip(widths, stops, strict=True)]

    def select_columns(self, X: Any, model_name: str = "the model") -> pd.DataFrame:
        """Return the training columns of `X` in training order, matched by name if possible."""
        frame = convert_to_frame(X)
        index_by_name = {normalize_label(name): index for index, name in enumerate(frame.columns)}
        missing_names = [name for name in self.names if normalize_label(name) not in index_by_name]
        if _has_column_names(frame) and not missing_names:
            return frame.iloc[:, [index_by_name[normalize_label(name)] for name in self.names]]
        if _has_column_names(frame) and self.has_feature_names:
            raise ValueError(f"The data lack the column(s) {format_values(missing_names)}.")
        if frame.shape[1] != len(self.columns):
            raise ValueError(
                f"X has {frame.shape[1]} features, but {model_name} is expecting "
                f"{len(self.columns)} features as input."
            )
        return frame

    def _match_columns(
        self, X: Any, model_name: str
    ) -> Iterator[tuple[Covariate, pd.Series, slice]]:
        columns = (column for _, column in self.select_columns(X, model_name).items())
        return zip(self.columns, columns, self.column_slices, strict=True)

    def transform(self, X: Any, model_name: str = "the model", warn: bool = True) -> np.ndarray:
        """Encode `X` as float32. Columns that were not in the training data are ignored."""
        frame = convert_to_frame(X)
        encoded = np.empty((len(frame), self.column_slices[-1].stop), np.float32)
        columns = list(self._match_columns(frame, model_name))
        # Each column is written with a stride, which is slow unless the rows stay in the cache.
        for start in range(0, len(frame), ROWS_PER_BLOCK):
            rows = slice(start, start + ROWS_PER_BLOCK)
            for column_encoder, column, column_slice in columns:
                block = column.iloc[rows] if len(frame) > ROWS_PER_BLOCK else column
                column_encoder.encode_into(block, encoded[rows, column_slice])
        if warn:
            for column_encoder, column, _ in columns:
                column_encoder.warn_if_unusual(column)
        return encoded
