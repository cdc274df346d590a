"""ScoringBench's tables, with its folds and subsamples."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import arff
from sklearn.model_selection import KFold

from workflow.engine.config.files import Config
from workflow.engine.data.dataset import Dataset
from workflow.suite.wide.datasets import convert_text_to_categories, read_r_csv

_FOLD_COUNT, _FOLD_SEED = 5, 42
_MAX_TRAINING_ROW_COUNT, _MAX_TEST_ROW_COUNT = 2400, 600
_TRAINING_SEED, _TEST_SEED = 420294, 420295  # of the first fold; each later fold adds 1


def _read_arff(path: Path) -> pd.DataFrame:
    table = pd.DataFrame(arff.loadarff(path)[0]).rename(columns=lambda name: name.strip("'"))
    for name in table.select_dtypes(exclude="number"):
        table[name] = table[name].map(bytes.decode)
    return table


def _read_table(entry: Config, path: Path) -> pd.DataFrame:
    match entry.get("source"):
        case "pmlb":
            return pd.read_csv(path, sep="\t")
        case "arff":
            return _read_arff(path)
        case "rdatasets":
            return read_r_csv(path)
        case "uci":
            return pd.DataFrame(np.loadtxt(path)).add_prefix("x")
        case _:  # QSAR fish toxicity
            return pd.read_csv(path, sep=";", header=None).add_prefix("x")


def _subsample(indices: np.ndarray, max_count: int, seed: int) -> np.ndarray:
    if len(indices) <= max_count:
        return indices
    return np.random.default_rng(seed).choice(indices, max_count, replace=False)


def load_table(entry: Config, files: list[Path]) -> Dataset:
    table = _read_table(entry, files[0]).drop(columns=entry.get("exclude", []))
    y = table.pop(entry.get("target", table.columns[-1])).to_numpy(float)
    X = convert_text_to_categories(table.loc[:, table.nunique() > 1])
    folds = KFold(_FOLD_COUNT, shuffle=True, random_state=_FOLD_SEED).split(y)
    training_indices, test_indices = [], []
    for fold, (training, test) in enumerate(folds):
        training_indices.append(
            _subsample(training, _MAX_TRAINING_ROW_COUNT, _TRAINING_SEED + fold)
        )
        test_indices.append(_subsample(test, _MAX_TEST_ROW_COUNT, _TEST_SEED + fold))
    return Dataset(X, y, test_indices, training_indices=training_indices)


def load_with_log_target(entry: Config, files: list[Path]) -> Dataset:
    """Load a table whose response is log(1 + target)."""
    data = load_table(entry, files)
    return replace(data, y=np.log1p(data.y))
