"""Paired tests within a data set, and tests across data sets after Demšar (2006).

A table of `losses` has one row for each data set and one column for each method.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

SIGNIFICANCE_LEVEL = 0.05


class PairedDifference(NamedTuple):
    mean: float
    half_width: float  # of the 95% confidence interval
    p_value: float


def compute_paired_difference(
    baseline: pd.Series, values: pd.Series, test_train_ratio: float
) -> PairedDifference:
    """Test `values` - `baseline` over the splits.

    Training folds overlap, so the variance has Nadeau and Bengio's (2003) correction.
    `test_train_ratio` is 0 for independent replications.
    """
    differences = (values - baseline).dropna()
    count, mean = len(differences), differences.mean()
    if count < 2 or not differences.std():
        return PairedDifference(mean, np.nan, np.nan)
    standard_error = differences.std() * np.sqrt(1 / count + test_train_ratio)
    half_width = standard_error * stats.t.ppf(1 - SIGNIFICANCE_LEVEL / 2, count - 1)
    return PairedDifference(mean, half_width, 2 * stats.t.sf(abs(mean) / standard_error, count - 1))


def adjust_p_values(p_values: pd.Series) -> pd.Series:
    """Apply Holm's correction. NaN marks a comparison that could not be tested, and stays NaN."""
    ascending = p_values.dropna().sort_values()
    adjusted = (ascending * np.arange(len(ascending), 0, -1)).cummax().clip(upper=1)
    return adjusted.reindex(p_values.index)


def compute_mean_ranks(losses: pd.DataFrame) -> pd.Series:
    """Return the mean ranks, best first. Tied methods get the average of their ranks."""
    return losses.rank(axis=1).mean().sort_values(kind="stable")


def compute_friedman_p(losses: pd.DataFrame) -> float:
    """Test that all methods have equal mean ranks. NaN for fewer than three methods."""
    if losses.shape[1] < 3 or len(losses) < 2 or (losses.nunique(axis=1) == 1).all():
        return np.nan
    return float(stats.friedmanchisquare(*losses.to_numpy().T).pvalue)


def compute_critical_difference(losses: pd.DataFrame) -> float:
    """Return the smallest difference of mean ranks that is significant by Nemenyi's test."""
    dataset_count, method_count = losses.shape
    critical_value = stats.studentized_range.ppf(1 - SIGNIFICANCE_LEVEL, method_count, np.inf)
    return float(critical_value * np.sqrt(method_count * (method_count + 1) / (12 * dataset_count)))


def _compute_signed_rank_p(differences: pd.Series) -> float:
    if len(differences) < 2 or not differences.any():
        return 1.0
    return float(stats.wilcoxon(differences).pvalue)


def compare_to_reference(losses: pd.DataFrame, reference: str) -> pd.DataFrame:
    """Count each other method's wins, ties and losses, and apply Wilcoxon's signed-rank test."""
    differences = losses.drop(columns=reference).sub(losses[reference], axis=0)
    # Data sets have different units, so each is scaled by its standard deviation over methods.
    standardized = differences.div(losses.std(axis=1).replace(0, 1), axis=0)
    return pd.DataFrame(
        {
            "wins": (differences < 0).sum(),
            "ties": (differences == 0).sum(),
            "losses": (differences > 0).sum(),
            "p": adjust_p_values(standardized.apply(_compute_signed_rank_p)),
        }
    )
