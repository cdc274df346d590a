"""Validated and encoded training data."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nncde.data.columns import check_no_missing, convert_to_series, parse_finite_floats
from nncde.data.duplicates import aggregate_subjects
from nncde.data.encoding import Encoder, convert_to_frame
from nncde.data.outcome import MIN_SUBJECT_COUNT, Outcome
from nncde.data.weights import resolve_weight_type

_MAX_WEIGHT_FRACTION = 0.5  # a subject with more of the total weight is an error


@dataclass(frozen=True)
class TrainingData:
    encoder: Encoder
    x: np.ndarray
    outcome: Outcome
    weight: np.ndarray  # one per row of x
    groups: np.ndarray | None  # one per row of x
    frame: pd.DataFrame  # the rows of x before encoding
    weight_type: str | None = None  # "frequency", "sampling", or None without weights
    is_aggregated: bool = False

    @classmethod
    def prepare(
        cls,
        X: Any,
        outcome: Outcome,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        weight_type: str = "auto",
    ) -> Self:
        """Validate the inputs, drop the rows with zero weight, and fit the encoder."""
        frame = convert_to_frame(X)
        if len(frame) != len(outcome.episodes):
            raise ValueError(f"X has {len(frame)} rows, but y has {len(outcome.episodes)}.")
        weight = validate_weights(sample_weight, len(frame))
        codes = encode_groups(groups, len(frame))
        if not weight.all():
            has_weight = weight > 0
            frame, outcome, weight = (
                frame[has_weight],
                outcome.select_rows(has_weight),
                weight[has_weight],
            )
            codes = None if codes is None else codes[has_weight]
        resolved_type = resolve_weight_type(weight_type, frame, outcome, weight, codes)
        encoder, x = Encoder.fit_transform(frame, outcome, codes)
        episodes = outcome.episodes.merge_adjacent(x, weight)
        # `aggregate_duplicates` replaces these counts where a row is not one observation.
        outcome = replace(outcome, episodes=episodes).apply_weights(np.ones(len(weight)))
        return cls(encoder, x, outcome, weight, codes, frame, resolved_type)

    @property
    def row_names(self) -> pd.Index:
        return self.frame.index

    def aggregate_duplicates(self) -> Self:
        """Return data whose subjects are independent: copies merged, and frequencies expanded.

        The support and the target encodings are refitted to these subjects.
        """
        if self.is_aggregated:
            return self
        has_target_encoding = self.encoder.has_target_encoding
        patterns = self.encoder.encode_patterns(self.frame) if has_target_encoding else self.x
        episodes, weight, effective_counts = aggregate_subjects(
            patterns, self.outcome.episodes, self.weight, self.groups, self.weight_type
        )
        outcome = replace(self.outcome, episodes=episodes)
        is_unchanged = episodes is self.outcome.episodes
        if not is_unchanged or (effective_counts != 1).any():
            outcome = outcome.apply_weights(effective_counts)
        data = replace(self, outcome=outcome, weight=weight, is_aggregated=True)
        data._check_no_dominant_subject()
        if has_target_encoding and not (is_unchanged and np.ptp(weight) == 0):
            # Cross-fitting gives the repeats of a row different encodings, so each needs a row.
            data = data._select_rows(episodes.row, np.arange(len(episodes)))
            encoder, x = Encoder.fit_transform(data.frame, data.outcome, data.groups, data.weight)
            return replace(data, encoder=encoder, x=x)
        if is_unchanged:
            return data
        return data._select_rows(*np.unique(episodes.row, return_inverse=True))

    def _select_rows(self, rows: np.ndarray, episode_rows: np.ndarray) -> Self:
        """Keep `rows` of the per-row fields. `episode_rows` is each episode's index in `rows`."""
        episodes = replace(self.outcome.episodes, row=episode_rows)
        return replace(
            self,
            x=self.x[rows],
            outcome=replace(self.outcome, episodes=episodes),
            weight=self.weight[rows],
            groups=None if self.groups is None else self.groups[rows],
            frame=self.frame.iloc[rows],
        )

    def _check_no_dominant_subject(self) -> None:
        episodes = self.outcome.episodes
        rows = episodes.row[episodes.last_indices]
        weights = self.weight[rows]
        if len(rows) >= MIN_SUBJECT_COUNT and weights.max() > _MAX_WEIGHT_FRACTION * weights.sum():
            raise ValueError(
                f"Row {self.row_names[rows[weights.argmax()]]}, with its duplicates, has the "
                f"weight {weights.max():g}, more than all other rows combined. Check the "
                "weights."
            )

    def normalize_weights(self) -> Self:
        """Rescale the weights so that their mean over subjects is 1."""
        episodes = self.outcome.episodes
        return replace(
            self, weight=self.weight / self.weight[episodes.row[episodes.last_indices]].mean()
        )


def encode_groups(groups: ArrayLike | None, row_count: int) -> np.ndarray | None:
    """Validate `groups`, and return an integer code per row."""
    if groups is None:
        return None
    if np.shape(groups) != (row_count,):
        raise ValueError(f"groups has shape {np.shape(groups)}, but X has {row_count} rows.")
    column = convert_to_series(groups, "groups")
    check_no_missing(column)
    return pd.factorize(column)[0]


def validate_weights(sample_weight: ArrayLike | None, row_count: int) -> np.ndarray:
    """Validate `sample_weight`, and return it as floats. None gives unit weights."""
    if sample_weight is None:
        return np.ones(row_count)
    values = np.asarray(sample_weight)
    if values.shape != (row_count,):
        raise ValueError(f"sample_weight has shape {values.shape}, but X has {row_count} rows.")
    weight = parse_finite_floats(convert_to_series(values, "sample_weight"))
    if (weight < 0).any() or not weight.any():
        raise ValueError("Sample weights must not be negative, and must not all be zero.")
    return weight
