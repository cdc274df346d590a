"""The fits of all runs in an output directory, each under the key of what it depends on."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nncde.persistence.files import write_atomically

PREDICTION_FILE = "prediction.nncde"
PANEL_FILE = "panels.nncde"
FIT_FILE = "fit.json"  # written last, so it marks a complete fit


@dataclass(frozen=True)
class FitKeys:
    """The keys of one split's fit."""

    split: int
    # Of the data, split, settings, seed, source files and package versions.
    key: str
    # Of the same and the metrics' code. It replaces `key` if a metric selected the candidate.
    inner_split_key: str
    # Of the data, split, settings, seed and the user's own source files.
    resume_key: str


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def write_json(value: Any, path: Path, indent: int | None = None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(json.dumps(value, indent=indent) + "\n", encoding="utf-8")


@dataclass(frozen=True)
class Store:
    output_directory: Path

    def get_directory(self, key: str) -> Path:
        return self.output_directory / "store" / key

    def find_fit(self, keys: FitKeys) -> Path | None:
        """Return the directory of a complete fit with these `keys`, or None."""
        for directory in map(self.get_directory, (keys.key, keys.inner_split_key)):
            if (directory / FIT_FILE).exists() and (directory / PREDICTION_FILE).exists():
                return directory
        return None

    def find_scores(self, keys: FitKeys, score_key: str) -> Path | None:
        directory = self.find_fit(keys)
        if directory and get_scores_path(directory, score_key).exists():
            return get_scores_path(directory, score_key)
        return None


def get_scores_path(fit_directory: Path, score_key: str) -> Path:
    return fit_directory / f"scores-{score_key}.json"
