"""Compare the default with its peers on data that no reported result uses.

    python -m benchmarks.tuning DIRECTORY [survival] [regression] [networks]

DIRECTORY has ``survival/*.parquet``, with the outcome in `time` and `event`, and
``regression/*.parquet``, with the outcome in `response`. ``networks`` compares the default for a
response with its networks alone, and fits no peer.
"""

import sys
import time
import warnings
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import gmean

from nncde import metrics, survival_outcome
from nncde.data.arrays import parse_outcome
from nncde.data.splits import list_held_out_rows
from nncde.distribution import Distribution
from nncde.learners.base import Learner
from nncde.learners.folds import Folds
from nncde.learners.linear import MarginalLearner
from nncde.learners.neural.mixture_learners import MixtureLearner
from nncde.recipes import default_regression
from workflow.engine.config.loading import load_config
from workflow.engine.config.selection import get_fit_settings
from workflow.engine.data.dataset import Dataset
from workflow.engine.fitting.protocol import fit_method

FOLD_COUNT = 3
MAX_ROWS = 6000
WIDE_COLUMN_COUNT = 30
NETWORKS_ONLY = "networks only"
METHODS = {
    "survival": ["nncde", "kaplan_meier", "cox_elastic_net", "boosted_hazard", "rsf"],
    "regression": ["nncde", "qrf", "boosted_location_scale"],
    "networks": ["nncde", NETWORKS_ONLY],
}
# The data set whose configured method settings are used for each task.
_SETTINGS_DATASET = {"survival": "metabric", "regression": "qsar"}


def _read_dataset(path: Path) -> Dataset:
    table = pd.read_parquet(path)
    table = table.sample(min(len(table), MAX_ROWS), random_state=0)
    if "response" in table:
        y = table.pop("response").to_numpy(float)
    else:
        y = survival_outcome(table.pop("time"), table.pop("event"))
    # Text columns with mostly distinct values are accepted only with this dtype.
    X = table.astype(dict.fromkeys(table.select_dtypes(exclude=["number", "bool"]), "category"))
    return Dataset(X, y, list_held_out_rows(parse_outcome(y), FOLD_COUNT, 0))


def _compute_loss(distribution: Distribution, y: np.ndarray) -> float:
    """The CRPS, or the mean Brier score up to the 90th percentile of the times."""
    if not distribution.domain.is_time:
        return metrics.crps(distribution, y)
    times = np.linspace(y["time"].min(), np.quantile(y["time"], 0.9), 50)
    return float(metrics.brier_score(distribution, y, times).mean())


def _restrict_to_networks() -> AbstractContextManager[object]:
    """Patch the default for a response to fit only the mixture networks and the marginal model."""
    select_learners = default_regression.select_regression_learners

    def select_networks(folds: Folds) -> list[Learner]:
        network_types = MixtureLearner, MarginalLearner
        return [learner for learner in select_learners(folds) if type(learner) in network_types]

    return patch.multiple(
        default_regression,
        TREES=(),
        has_enough_dissimilar_rows=lambda folds: False,  # disables the Gaussian process
        select_regression_learners=select_networks,
    )


def _evaluate_method(path: Path, method: str) -> dict[str, object]:
    data, config = _read_dataset(path), load_config({"profile": "paper"})
    name, restriction = (
        ("nncde", _restrict_to_networks()) if method == NETWORKS_ONLY else (method, nullcontext())
    )
    settings = get_fit_settings(config, _SETTINGS_DATASET[path.parent.name], name)
    start, losses = time.process_time(), []
    with warnings.catch_warnings(action="ignore"), restriction:
        for fold in range(FOLD_COUNT):
            fitted = fit_method(settings, {fold: data.get_training_sample(fold)})[fold]
            losses.append(
                _compute_loss(
                    fitted.predict(data.get_test_sample(fold)), data.get_test_sample(fold).y
                )
            )
    seconds = (time.process_time() - start) / FOLD_COUNT
    key = {"data": path.stem, "columns": data.X.shape[1], "method": method}
    return key | {"loss": np.mean(losses), "seconds": seconds}


def _print_skill(losses: pd.DataFrame) -> None:
    skill = 100 * (1 - losses.div(losses.pop("kaplan_meier"), axis=0))
    wide = skill.index.get_level_values("columns") >= WIDE_COLUMN_COUNT
    summary = {"wide": skill[wide].mean(), "narrow": skill[~wide].mean(), "lowest": skill.min()}
    print("Skill: 100 (1 - IBS / Kaplan-Meier's)", skill.round(1), sep="\n")
    print(pd.DataFrame(summary).round(1))


def _print_ratios(losses: pd.DataFrame) -> None:
    others = losses.drop(columns="nncde")
    ratios = losses["nncde"] / others.min(axis=1)
    print(f"The default's CRPS over the best of {list(others)}", ratios.round(3), sep="\n")
    summary = {"geometric mean": gmean(ratios), "median": ratios.median(), "highest": ratios.max()}
    print(pd.Series(summary).round(3))


def main(directory: str, *tasks: str) -> None:
    for task in tasks or METHODS:
        task_directory = Path(directory, "survival" if task == "survival" else "regression")
        paths = sorted(task_directory.glob("*.parquet"))
        if not paths:
            raise SystemExit(f"There are no Parquet files in {task_directory}.")
        jobs = (
            delayed(_evaluate_method)(path, method) for path in paths for method in METHODS[task]
        )
        rows = pd.DataFrame(Parallel(n_jobs=-1)(jobs))
        print_summary = _print_skill if task == "survival" else _print_ratios
        print_summary(rows.pivot_table("loss", ["data", "columns"], "method"))
        print("Mean seconds a fit", rows.groupby("method")["seconds"].mean().round(1), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
