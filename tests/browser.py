"""Rendering of an HTML file in headless Chromium."""

import os
import shutil
import subprocess
from tempfile import TemporaryDirectory

import pytest

CHROMIUM_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage"
)
TIMEOUT_SECONDS = 120


def render_page(page_path):
    """Return the DOM of the HTML file `page_path` after its scripts have run."""
    executable = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    if executable is None:
        pytest.skip("Chromium is not installed")
    flags = CHROMIUM_FLAGS.split()
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")  # required to run as root
    with TemporaryDirectory(ignore_cleanup_errors=True) as profile_directory:
        command = [
            executable,
            *flags,
            f"--user-data-dir={profile_directory}",
            "--dump-dom",
            page_path.as_uri(),
        ]
        result = subprocess.run(command, capture_output=True, check=True, timeout=TIMEOUT_SECONDS)
    return result.stdout.decode()
