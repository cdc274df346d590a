"""Atomic file writes."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def write_atomically(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, and rename it to `path` if the block exits without an error."""
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)  # A pipe or a device is written to, never replaced.
        return
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"The directory {Path(path).parent} does not exist.")
    with TemporaryDirectory(dir=target.parent, prefix=".nncde-") as directory:
        temporary_path = Path(directory, target.name)
        yield temporary_path
        if target.exists():
            shutil.copymode(target, temporary_path)
        temporary_path.replace(target)
