"""From a data set's configuration entry to its rows and splits."""

import pkgutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from nncde.data.arrays import parse_outcome
from nncde.data.splits import list_held_out_rows
from workflow.engine.config.files import Config
from workflow.engine.config.selection import DEFAULT_FOLD_COUNT
from workflow.engine.data.dataset import Dataset, read_splits
from workflow.engine.data.download import list_remote_files

_DEFAULT_LOADER = "workflow.engine.data.user_table.load_user_table"


def load_dataset(entry: Config) -> Dataset:
    """Call the entry's loader, and assign folds unless the data have their own splits."""
    if "path" in entry:
        paths = [Path(entry["path"])]
    else:
        paths = [file.fetch() for file in list_remote_files(entry)]
    data: Dataset = pkgutil.resolve_name(entry.get("loader", _DEFAULT_LOADER))(entry, paths)
    if "splits" in entry:
        test_indices = read_splits(entry["splits"], len(data.y))
        return replace(data, test_indices=test_indices, training_indices=None)
    if data.test_indices is not None and not entry.keys() & {"folds", "repeats"}:
        return data
    outcome, fold_count = parse_outcome(data.y), entry.get("folds", DEFAULT_FOLD_COUNT)
    test_indices = []
    for repeat in range(entry.get("repeats", 1)):
        test_indices += list_held_out_rows(outcome, fold_count, repeat, data.groups)
    return replace(data, test_indices=test_indices, training_indices=None)


def describe_dataset(data: Dataset) -> dict[str, Any]:
    """Return the counts that provenance.json records for `data`."""
    test_sizes = [len(indices) for indices in data.test_indices or ()]
    training_sizes = [len(data.get_training_indices(split)) for split in range(len(test_sizes))]
    return {
        "rows": len(data.y),
        "covariates": data.X.shape[1],
        "events": int(parse_outcome(data.y).episodes.event.sum()),
        "splits": len(test_sizes),
        "test_share": round(sum(test_sizes) / sum(test_sizes + training_sizes), 4),
    }
