"""Tolerances for a rerun, from the spread of each score over seeds."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from nncde.metrics.registry import METRICS
from workflow.engine.config.selection import FULL_FRACTION

TOLERANCE_FILE = "tolerances.csv"
GROUP_COLUMNS = ["dataset", "method", "metric", "train_fraction"]
MIN_SEED_COUNT = 3
# Hundreds of means are compared, each with a standard deviation estimated from few seeds.
STANDARD_DEVIATION_COUNT = 6
_MAX_FALSE_ALARM_RATE = 0.001  # for one mean, however few degrees of freedom it has
# The relative standard deviation that allows for another processor or library build.
_ARITHMETIC_DEVIATION = 2e-5
_ROUNDING_DEVIATION = 1e-9  # a smaller relative spread is no sign of randomness


def _is_bounded(metric: str) -> bool:
    return metric in METRICS and METRICS[metric].is_bounded


def measure_seed_spread(metrics: pd.DataFrame) -> pd.DataFrame:
    """Estimate the standard deviation over seeds of one split's score, as the column `sd`."""
    metrics = metrics[np.isfinite(metrics["value"])]
    splits = metrics.groupby([*GROUP_COLUMNS, "split"])["value"].agg(["var", "mean", "size"])
    splits["degrees"] = splits.pop("size") - 1
    aggregations = {"var": "mean", "mean": "mean", "degrees": "sum"}
    groups = splits.groupby(GROUP_COLUMNS).agg(aggregations).reset_index()
    scale = groups["mean"].abs().mask(groups["metric"].map(_is_bounded).astype(bool), 1)
    scale = scale.replace(0, 1)
    relative = (np.sqrt(groups["var"]) / scale).where(lambda value: value > _ROUNDING_DEVIATION)

    def compute_median(*columns: str) -> pd.Series:
        return relative.groupby([groups[column] for column in columns]).transform("median")

    # An estimate may be small by chance, so it is raised to the method's median over data sets.
    # If a random method has no spread by this metric at all, the other methods' median is used.
    floor = compute_median("method", "metric", "train_fraction").fillna(compute_median("metric"))
    is_random = relative.notna().groupby(groups["method"]).transform("any")
    t_quantile = stats.t.isf(_MAX_FALSE_ALARM_RATE / 2, groups["degrees"])
    inflation = np.fmax(1, t_quantile / STANDARD_DEVIATION_COUNT)
    deviation = (inflation * np.fmax(relative, floor)).where(is_random)
    # Averaging over seeds does not reduce a difference in arithmetic.
    arithmetic_deviation = _ARITHMETIC_DEVIATION * np.sqrt(metrics["seed"].nunique())
    groups["sd"] = scale * np.fmax(deviation, arithmetic_deviation)
    return groups[[*GROUP_COLUMNS, "sd"]]


def write_tolerances(metrics: pd.DataFrame, directory: Path) -> None:
    spread = measure_seed_spread(metrics)
    spread.to_csv(directory / TOLERANCE_FILE, index=False, float_format="%.3g", lineterminator="\n")


def read_tolerances(directory: Path) -> pd.DataFrame:
    dtypes = dict.fromkeys(["dataset", "method", "metric"], str)
    table = pd.read_csv(directory / TOLERANCE_FILE, dtype=dtypes, keep_default_na=False)
    if "train_fraction" not in table:  # release 0.2.0
        table["train_fraction"] = FULL_FRACTION
    return table.astype({"train_fraction": float})
