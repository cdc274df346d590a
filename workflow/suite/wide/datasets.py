"""Loaders for the data sets of the wide benchmark."""

from pathlib import Path

import numpy as np
import pandas as pd

from nncde.data.arrays import competing_risks, survival_outcome
from workflow.engine.config.files import Config
from workflow.engine.data.dataset import Dataset


def convert_text_to_categories(X: pd.DataFrame) -> pd.DataFrame:
    return X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))


def read_r_csv(path: Path) -> pd.DataFrame:
    """Read a CSV file written by R. "None" is a category level, not a missing value."""
    return pd.read_csv(path, keep_default_na=False, na_values=["", "NA"])


def load_burk(entry: Config, files: list[Path]) -> Dataset:
    table, folds = map(read_r_csv, files)
    y = survival_outcome(table.pop("time"), table.pop("status"))
    for name in entry.get("categorical", ()):
        # Parquet preserves the category dtype only if the levels are strings.
        table[name] = table[name].astype("category").cat.rename_categories(str)
    test_rows = folds[folds["set"] == "test"].groupby("iteration")["row_id"]
    return Dataset(
        convert_text_to_categories(table), y, [rows.to_numpy() - 1 for _, rows in test_rows]
    )


def load_uci(entry: Config, files: list[Path]) -> Dataset:
    paths_by_stem = {path.stem: path for path in files}
    values = np.loadtxt(paths_by_stem["data"])

    def read_indices(name: str) -> np.ndarray:
        return np.loadtxt(paths_by_stem[f"index_{name}"], ndmin=1).astype(int)

    X = pd.DataFrame(values[:, read_indices("features")]).add_prefix("x")
    test_indices = [read_indices(f"test_{split}") for split in range(entry["own_splits"])]
    return Dataset(X, values[:, read_indices("target")[0]], test_indices)


def _read_rdatasets_table(entry: Config, files: list[Path]) -> pd.DataFrame:
    return read_r_csv(files[0]).drop(columns=["rownames", *entry.get("exclude", ())])


def load_response(entry: Config, files: list[Path]) -> Dataset:
    table = _read_rdatasets_table(entry, files)
    y = table.pop(entry["target"]).to_numpy(float)
    return Dataset(convert_text_to_categories(table), y)


def load_competing(entry: Config, files: list[Path]) -> Dataset:
    table = _read_rdatasets_table(entry, files)
    y = competing_risks(table.pop(entry["time"]), table.pop(entry["cause"]), entry["censored"])
    return Dataset(convert_text_to_categories(table), y)


def load_mgus2(entry: Config, files: list[Path]) -> Dataset:
    """Load mgus2, with progression and death without progression as the two causes."""
    table = _read_rdatasets_table(entry, files)
    progressed, died = table.pop("pstat") == 1, table.pop("death") == 1
    time = table.pop("ptime").where(progressed, table.pop("futime"))
    cause = np.select([progressed, died], ["progression", "death"], "censored")
    return Dataset(convert_text_to_categories(table), competing_risks(time, cause, "censored"))
