"""A progress bar for training."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, TimeElapsedColumn
from rich.progress import Progress as Bar

from nncde.learners.neural.loop import Progress


@contextmanager
def open_progress_bar(training_count: int, verbose: bool) -> Iterator[Progress | None]:
    """Yield a callback that draws a progress bar on standard error, or None unless `verbose`."""
    if not verbose:
        yield None
        return
    columns = "Training", BarColumn(), TimeElapsedColumn(), "{task.description}"
    with Bar(*columns, console=Console(stderr=True)) as bar:
        task = bar.add_task("", total=training_count)
        yield lambda finished_count, epoch, loss: bar.update(
            task, completed=finished_count, description=f"epoch {epoch}, validation loss {loss:.4f}"
        )
