"""Ending a child process together with its descendants."""

import signal
import subprocess
from contextlib import suppress

import psutil


def kill_process_tree(process: subprocess.Popen, interrupt_timeout: float = 0) -> None:
    """Kill the descendants of `process`, and then `process` itself.

    With `interrupt_timeout`, `process` first receives SIGINT, and that many seconds to exit.
    """
    if process.poll() is not None:
        return
    descendants = psutil.Process(process.pid).children(recursive=True)
    if interrupt_timeout:
        process.send_signal(signal.SIGINT)
    for descendant in descendants:
        with suppress(psutil.NoSuchProcess):
            descendant.kill()
    with suppress(subprocess.TimeoutExpired):
        process.wait(interrupt_timeout)
    process.kill()
    process.wait()
