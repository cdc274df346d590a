"""The content keys of fits and scores."""

import platform
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from workflow.engine.config.settings import FitSettings, ScoreSettings
from workflow.engine.fitting.adapter import SCIKIT_SURVIVAL_WRAPPER
from workflow.engine.storage.hashing import compute_key, hash_file
from workflow.engine.storage.sources import (
    Dependencies,
    SourceIndex,
    get_module_name,
    list_dotted_modules,
)
from workflow.engine.storage.store import FitKeys

_FITTING_MODULES = "workflow.engine.fitting.protocol", "workflow.engine.data.dataset"
_SCORING_MODULE = "workflow.engine.scoring.scores"
_METRICS_MODULE = "nncde.metrics"


@dataclass(frozen=True)
class DataKeys:
    """What a fit depends on in a data set."""

    content: str  # the hash of the rows, or the scenario's name
    splits: list[str] | None = None  # the hash of each split's rows; None for a simulation
    code: str = ""  # the key of a simulation's code


def _list_strings(value: Any) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _list_strings(item)]
    return [value] if isinstance(value, str) else []


def _list_parameter_strings(settings: FitSettings) -> list[str]:
    return _list_strings([settings.params, settings.grid, settings.space, settings.search_params])


def find_method_code(index: SourceIndex, settings: FitSettings) -> Dependencies:
    """Find the code of a method, of the protocol, and of any class that a parameter names."""
    paths = [settings.estimator, *filter(None, [settings.preprocessing])]
    modules = [*_FITTING_MODULES, *map(get_module_name, paths)]
    modules += list_dotted_modules(_list_parameter_strings(settings))
    if "sksurv" in index.find_dependencies(*modules).packages:
        modules.append(get_module_name(SCIKIT_SURVIVAL_WRAPPER))
    return index.find_dependencies(*modules)


def find_scoring_code(index: SourceIndex, settings: ScoreSettings) -> Dependencies:
    modules = map(get_module_name, settings.list_function_paths())
    return index.find_dependencies(_SCORING_MODULE, *modules)


def compute_function_key(index: SourceIndex, dotted_path: str) -> str:
    """Hash the user's own source files behind a metric function."""
    return compute_key(index.find_dependencies(get_module_name(dotted_path)).user_hashes)


def compute_score_key(index: SourceIndex, settings: ScoreSettings) -> str:
    return compute_key(asdict(settings), find_scoring_code(index, settings).compute_key())


def compute_fit_keys(
    index: SourceIndex, settings: FitSettings, data: DataKeys, split_count: int
) -> list[FitKeys]:
    code = find_method_code(index, settings)
    code_key = compute_key(code.compute_key(), data.code, platform.python_version())
    metrics_key = index.find_dependencies(_METRICS_MODULE).compute_key()
    # A parameter may name a file, such as pretrained weights.
    paths = [Path(text) for text in _list_parameter_strings(settings)]
    file_hashes = [hash_file(path) for path in paths if path.is_file()]
    shared_key = compute_key(asdict(settings), data.content, file_hashes, code.user_hashes)
    fits = []
    for split in range(split_count):
        resume_key = compute_key(shared_key, split, data.splits and data.splits[split])
        key = compute_key(resume_key, code_key)
        fits.append(FitKeys(split, key, compute_key(key, metrics_key), resume_key))
    return fits
