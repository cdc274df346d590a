"""Hashes of files and of settings."""

import hashlib
import json
from pathlib import Path
from typing import Any

_KEY_LENGTH = 20  # hexadecimal digits


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def compute_key(*values: Any) -> str:
    """Hash JSON-serializable `values`. The order of a mapping's keys has no effect."""
    text = json.dumps(values, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:_KEY_LENGTH]
