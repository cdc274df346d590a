"""A real data set with its splits, and its files in an output directory."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from workflow.engine.data.problem import Problem, Sample

_OUTCOME_PREFIX = "outcome:"
_GROUP_COLUMN = "group:"


def get_table_path(output_directory: Path, name: str) -> Path:
    return output_directory / "data" / f"{name}.parquet"


def _get_splits_path(output_directory: Path, name: str) -> Path:
    return output_directory / "data" / f"{name}.splits.csv"


def _get_training_splits_path(output_directory: Path, name: str) -> Path:
    return output_directory / "data" / f"{name}.training.csv"


def _write_splits(path: Path, indices_by_split: list[np.ndarray]) -> None:
    splits = [
        pd.DataFrame({"split": split, "row": indices + 1})
        for split, indices in enumerate(indices_by_split)
    ]
    pd.concat(splits).to_csv(path, index=False)


def read_splits(path: str | Path, row_count: int) -> list[np.ndarray]:
    """Read row indices from a file with the columns ``split`` and ``row`` (counted from 1)."""
    table = pd.read_csv(path, encoding="utf-8-sig")
    if not table["row"].isin(range(1, row_count + 1)).all():
        raise ValueError(f"Each row in {path} must be an integer from 1 to {row_count}.")
    return [rows["row"].to_numpy(int) - 1 for _, rows in table.groupby("split", sort=False)]


@dataclass(frozen=True)
class Dataset(Problem):
    X: pd.DataFrame
    y: np.ndarray
    test_indices: list[np.ndarray] | None = None  # for each split
    groups: np.ndarray | None = None
    training_indices: list[np.ndarray] | None = None  # by default, all but a split's test rows

    def get_test_indices(self, split: int) -> np.ndarray:
        assert self.test_indices is not None
        return self.test_indices[split]

    def get_training_indices(self, split: int) -> np.ndarray:
        if self.training_indices is not None:
            return self.training_indices[split]
        return np.setdiff1d(np.arange(len(self.y)), self.get_test_indices(split))

    def _get_sample(self, indices: np.ndarray) -> Sample:
        groups = None if self.groups is None else self.groups[indices]
        return Sample(self.X.iloc[indices], self.y[indices], groups)

    def get_training_sample(self, split: int) -> Sample:
        return self._get_sample(self.get_training_indices(split))

    def get_test_sample(self, split: int) -> Sample:
        return self._get_sample(self.get_test_indices(split))

    def _build_table(self) -> pd.DataFrame:
        outcome = pd.DataFrame(self.y if self.y.dtype.names else {"value": self.y})
        columns = [self.X.reset_index(drop=True), outcome.add_prefix(_OUTCOME_PREFIX)]
        table = pd.concat(columns, axis=1)
        if self.groups is not None:
            table[_GROUP_COLUMN] = pd.factorize(self.groups)[0]
        return table

    def compute_content_hash(self) -> str:
        """Hash the columns. Unlike a Parquet file's bytes, this is independent of versions."""
        digest = hashlib.sha256()
        for name, column in self._build_table().items():
            is_category = isinstance(column.dtype, pd.CategoricalDtype)
            levels = column.cat.categories.tolist() if is_category else None
            digest.update(repr((name, column.dtype.kind, levels, column.tolist())).encode())
        return digest.hexdigest()

    def write(self, output_directory: Path, name: str) -> None:
        """Write the table as Parquet, which preserves categories, and the splits as CSV."""
        get_table_path(output_directory, name).parent.mkdir(parents=True, exist_ok=True)
        self._build_table().to_parquet(get_table_path(output_directory, name))
        _write_splits(_get_splits_path(output_directory, name), self.test_indices or [])
        training_path = _get_training_splits_path(output_directory, name)
        if self.training_indices is None:
            training_path.unlink(missing_ok=True)
        else:
            _write_splits(training_path, self.training_indices)

    @classmethod
    def read(cls, output_directory: Path, name: str) -> Self:
        table = pd.read_parquet(get_table_path(output_directory, name))
        groups = table.pop(_GROUP_COLUMN).to_numpy() if _GROUP_COLUMN in table else None
        outcome = table.filter(regex=f"^{_OUTCOME_PREFIX}")
        X = table.drop(columns=outcome.columns)
        outcome = outcome.rename(columns=lambda column: column.removeprefix(_OUTCOME_PREFIX))
        y = outcome["value"].to_numpy() if "value" in outcome else outcome.to_records(index=False)
        test_indices = read_splits(_get_splits_path(output_directory, name), len(X))
        training_path = _get_training_splits_path(output_directory, name)
        training_indices = read_splits(training_path, len(X)) if training_path.exists() else None
        return cls(X, np.asarray(y), test_indices, groups, training_indices)
