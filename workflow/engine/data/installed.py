"""The loader of the small data sets that are installed with scikit-survival."""

from pathlib import Path

from nncde.data.arrays import survival_outcome
from workflow.engine.config.files import Config
from workflow.engine.data.dataset import Dataset


def load_scikit_survival(entry: Config, paths: list[Path]) -> Dataset:
    """Load the data set of the function ``sksurv.datasets.load_<files>``."""
    from sksurv import datasets

    X, y = getattr(datasets, f"load_{entry['files']}")()
    event_field, time_field = y.dtype.names
    return Dataset(X, survival_outcome(y[time_field], y[event_field]))
