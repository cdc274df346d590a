"""Detection of the training rows from a sketch of their hashes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nncde.data.columns import parse_floats
from nncde.data.covariates import Number
from nncde.data.encoding import Encoder
from nncde.data.outcome import Outcome
from nncde.data.subjects import hash_rows
from nncde.persistence.schema import stored

_MAX_HASHED_COLUMNS = 16
_SKETCH_SIZE = 128
_MIN_COMPARED_HASHES = 5
_MIN_MATCH_FRACTION = 0.9
_MIN_DISTINCT_FRACTION = 0.9
_HASH_MULTIPLIER = 3  # makes the combined hash depend on the order of the columns


@stored("fingerprint", smallest="smallest_hashes", total="hash_sum")
@dataclass(frozen=True)
class Fingerprint:
    """A bottom-k sketch of the row hashes. A row is sampled by its hash, in any data set."""

    smallest_hashes: np.ndarray
    hash_sum: int
    mostly_distinct: bool

    @classmethod
    def from_data(cls, encoder: Encoder, X: Any, outcome: Outcome) -> Self:
        frame, episodes = encoder.select_columns(X), outcome.episodes
        numeric_indices = [
            index
            for index, column_encoder in enumerate(encoder.columns)
            if isinstance(column_encoder, Number)
        ]
        hashes = hash_rows(episodes.stop[np.argsort(episodes.row), None].astype(np.float32))
        for index in numeric_indices[:_MAX_HASHED_COLUMNS]:
            values = np.nan_to_num(parse_floats(frame.iloc[:, index], is_feature=True)).astype(
                np.float32
            )
            hashes = _HASH_MULTIPLIER * hashes + hash_rows(values[:, None])
        hashes = hashes.view(np.int64)
        # `np.unique` puts integers in a hash table, which is 50 times slower for millions of rows.
        hashes.sort()
        unique_hashes = hashes[np.r_[True, hashes[1:] != hashes[:-1]]]
        mostly_distinct = len(unique_hashes) > _MIN_DISTINCT_FRACTION * len(hashes)
        return cls(unique_hashes[:_SKETCH_SIZE].copy(), int(hashes.sum()), mostly_distinct)

    def contains(self, other: Fingerprint) -> bool:
        """Return whether the rows of `other` equal these rows, or nearly all occur among them."""
        compared_hashes = other.smallest_hashes[other.smallest_hashes <= self.smallest_hashes[-1]]
        if not self.mostly_distinct or len(compared_hashes) < _MIN_COMPARED_HASHES:
            return self.hash_sum == other.hash_sum
        return bool(np.isin(compared_hashes, self.smallest_hashes).mean() >= _MIN_MATCH_FRACTION)
