"""Facts about the machine and the checkout that produced a result."""

import os
import platform
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

from workflow.engine.config.files import ROOT


@cache
def get_commit() -> str:
    """Return the checkout's commit. An installed package has none."""
    if not ((ROOT / ".git").exists() and shutil.which("git")):
        return "unknown"
    command = ["git", "-C", str(ROOT), "describe", "--always", "--dirty", "--abbrev=12"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip() or "unknown"


def describe_hardware() -> str:
    path = Path("/proc/cpuinfo")
    match = re.search(r"model name\s*: (.*)", path.read_text()) if path.exists() else None
    processor = match[1] if match else platform.processor()
    return f"{processor}, {os.cpu_count()} cores, {platform.system()} {platform.machine()}"
