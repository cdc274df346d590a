"""The profiles in config/profiles.yaml, and their reference directories."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from workflow.engine.config.files import ROOT, Config, read_builtin_config


@dataclass(frozen=True)
class Profile:
    layers: Sequence[str]  # files in config/; each overrides those before it
    study_class: str  # dotted path of the `Study` that builds the tables, figures and report
    simulation_class: str  # dotted path of the `Problem` that takes a scenario's name
    catalogue: Sequence[str] = ()  # files whose data sets and methods are used only if named
    calibration_experiments: Sequence[str] | None = None  # in the calibration figure; None is all
    caption_note: str = ""


@cache
def load_profiles() -> dict[str, Profile]:
    return {name: Profile(**entry) for name, entry in read_builtin_config("profiles").items()}


def get_profile(config: Config) -> Profile:
    return load_profiles()[config["profile"]]


def get_builtin_reference_directory(profile: str) -> Path:
    return ROOT / "results" / "reference" / profile


def get_reference_directory(config: Config) -> Path:
    """Return the directory that `promote` writes, and that `check` and `tables` read."""
    if "reference" in config:
        return Path(config["reference"])
    return get_builtin_reference_directory(config["profile"])
