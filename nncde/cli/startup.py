"""Settings for the processes of the command line and the workflow."""

import atexit
import gc

_GC_THRESHOLD = 100_000


def tune_garbage_collector() -> None:
    """Avoid repeated scans of the objects of torch and SciPy while they are imported."""
    gc.set_threshold(_GC_THRESHOLD)


def skip_collection_at_exit() -> None:
    """Save most of a second. In a process that has run pycox, Triton would then report leaks."""
    atexit.register(gc.freeze)
