"""The progress bar of a report."""

from collections.abc import Iterable

from rich.console import Console
from rich.progress import track


def track_progress[Step](
    steps: Iterable[Step], total: int, title: str, verbose: bool
) -> Iterable[Step]:
    if not verbose:
        return steps
    return track(steps, title, total, console=Console(stderr=True), transient=True)
