"""Loaders for the paper's five data sets."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from nncde.data.arrays import survival_outcome
from workflow.engine.config.files import Config
from workflow.engine.data.dataset import Dataset

FOLD_COUNT = 5
_QSAR_COLUMNS = ["CIC0", "SM1_Dz", "GATS1i", "NdsCH", "NdssC", "MLOGP", "LC50"]


def _split_into_folds(X: pd.DataFrame, y: np.ndarray) -> Dataset:
    """Split the rows into unstratified random folds, as the paper does."""
    return Dataset(X, y, np.array_split(np.random.default_rng(0).permutation(len(y)), FOLD_COUNT))


def load_deepsurv(entry: Config, files: list[Path]) -> Dataset:
    with h5py.File(files[0]) as file:
        x, time, event = (np.concatenate([file["train"][key], file["test"][key]]) for key in "xte")
    return _split_into_folds(pd.DataFrame(x).add_prefix("x"), survival_outcome(time, event))


def load_flchain(entry: Config, files: list[Path]) -> Dataset:
    from sksurv import datasets

    X, y = datasets.load_flchain()
    # `chapter` is the cause of death, so it leaks the outcome.
    X, is_complete = X.drop(columns="chapter"), X["creatinine"].notna().to_numpy()
    # As in the authors' code, `flc.grp` is the only multi-level category.
    X["sample.yr"] = X["sample.yr"].astype(int)
    return _split_into_folds(
        X[is_complete], survival_outcome(y["futime"][is_complete], y["death"][is_complete])
    )


def load_qsar(entry: Config, files: list[Path]) -> Dataset:
    table = pd.read_csv(files[0], sep=";", names=_QSAR_COLUMNS)
    return _split_into_folds(table.drop(columns="LC50"), table["LC50"].to_numpy())
