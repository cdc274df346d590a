"""The scores of the true distribution on the test points of Table 3."""

import numpy as np
import pandas as pd

from workflow.engine.storage.results import COLUMNS
from workflow.suite.simulations.catalogue import Replications


def _compute_scores(scenario: str, split: int) -> dict[str, float]:
    test = Replications(scenario).get_test_sample(split)
    squared_errors = (test.y - test.truth.compute_mean()) ** 2
    distance_from_median = np.abs(test.truth.compute_cdf(test.y[:, None]) - 0.5)
    return {
        "mse": float(squared_errors.mean()),
        "median_se": float(np.median(squared_errors)),
        "coverage_90": float(np.mean(distance_from_median <= 0.9 / 2)),
        "coverage_95": float(np.mean(distance_from_median <= 0.95 / 2)),
    }


def compute_oracle_rows(metrics: pd.DataFrame) -> pd.DataFrame:
    """Return the oracle's metric rows for each Table 3 replication in `metrics`."""
    fit_columns = ["experiment", "dataset", "split", "seed", "train_fraction"]
    fits = metrics.loc[metrics["experiment"] == "table3", fit_columns].drop_duplicates()
    rows = [
        fit | {"method": "oracle", "metric": metric, "value": value, "copied": False}
        for fit in fits.to_dict("records")
        for metric, value in _compute_scores(fit["dataset"], fit["split"]).items()
    ]
    return pd.DataFrame(rows, columns=COLUMNS["metrics"])
