"""Mini-batches of the training or validation subjects of a fold."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator
from typing import Protocol

import numpy as np

from nncde.hazard.quadrature import BLOCK_SIZE, Quadrature

Chunk = tuple[np.ndarray, ...]


class Inputs(Protocol):
    """Rows of network inputs, looked up by index."""

    def __getitem__(self, rows: np.ndarray, /) -> np.ndarray: ...


class Batches(ABC):
    size: int
    layout: Hashable  # equal for batches of equal shapes, whose networks can be stacked
    point_count = 1  # network evaluations for each subject
    one_sample_per_subject = True

    @abstractmethod
    def draw(self, subjects: np.ndarray, rng: np.random.Generator | None) -> Iterator[Chunk]:
        """Yield the arrays of `subjects`. If `rng` is None, they are deterministic."""

    def iterate_batches(
        self, order: np.ndarray, batch_size: int, rng: np.random.Generator | None
    ) -> Iterator[Iterable[Chunk]]:
        """Yield the chunks of each batch of `batch_size` subjects, in the given `order`."""
        if not self.one_sample_per_subject:
            for start in range(0, len(order), batch_size):
                yield self.draw(order[start : start + batch_size], rng)
            return
        block_size = max(BLOCK_SIZE // batch_size, 1) * batch_size
        for start in range(0, len(order), block_size):
            subjects = order[start : start + block_size]
            (arrays,) = self.draw(subjects, rng)
            for offset in range(0, len(subjects), batch_size):
                rows = slice(offset, offset + batch_size)
                # An array of length 1 is broadcast over the batch.
                yield [tuple(array if len(array) == 1 else array[rows] for array in arrays)]


class RowBatches(Batches):
    """Batches without quadrature: the given `rows` of `x`, and `columns` of that length."""

    def __init__(self, x: Inputs, rows: np.ndarray, *columns: np.ndarray) -> None:
        self.x, self.rows, self.size, self.layout = x, rows, len(rows), len(columns)
        self.columns = [column.astype(np.float32) for column in columns]

    def draw(self, subjects: np.ndarray, rng: np.random.Generator | None) -> Iterator[Chunk]:
        yield self.x[self.rows[subjects]], *(column[subjects] for column in self.columns)


class CellBatches(Batches):
    """For networks on a grid: x (B, 1 or Q, P), time (1 or B, Q, T), and the likelihood's terms."""

    def __init__(self, x: Inputs, quadrature: Quadrature) -> None:
        self.x = x
        self.quadrature = quadrature
        self.size, self.layout = quadrature.size, quadrature.layout
        self.point_count = quadrature.point_count
        self.one_sample_per_subject = quadrature.one_sample_per_subject

    def draw(self, subjects: np.ndarray, rng: np.random.Generator | None) -> Iterator[Chunk]:
        for rows, cell, terms in self.quadrature.draw(subjects, rng):
            yield self.x[rows], self.quadrature.grid.inputs.take(cell, axis=0), *terms
