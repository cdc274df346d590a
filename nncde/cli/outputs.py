"""Validation of output paths, which precedes any computation, and saving of reports."""

import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path

from nncde.reports.page import check_report_path

_LINE_WIDTH = 100


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
    """Raise ValueError if an output is a directory, has no parent directory, or is used twice."""
    used_paths = list(filter(None, inputs))
    for path in filter(None, outputs):
        if path.is_dir():
            raise ValueError(f"{path} is a directory. Specify a file name.")
        if not path.resolve().parent.is_dir():
            raise ValueError(f"The directory {path.parent} does not exist.")
        if any(path.resolve() == used_path.resolve() for used_path in used_paths):
            raise ValueError(f"{path} would be overwritten, but it is an input or another output.")
        used_paths.append(path)


def check_report_outputs(outputs: list[Path], inputs: list[Path]) -> None:
    check_outputs(outputs, inputs)
    for path in outputs:
        check_report_path(path)


def finish_report(summary: list[str], save: Callable[[Path], None], outputs: list[Path]) -> None:
    """Print the summary, and save the report to each path in `outputs`."""
    for sentence in summary:
        print(textwrap.fill(sentence, _LINE_WIDTH, subsequent_indent="  "))
    for path in outputs:
        save(path)
        print(f"Saved {path}")
    if not outputs:
        print("Add -o report.html for the figures and the full tables.")
