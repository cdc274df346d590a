"""The baseline methods, one per module. docs/extending.md specifies their interface."""

import os

import pooch

# Importing pycox otherwise creates a directory inside site-packages, which may be read-only.
os.environ.setdefault("PYCOX_DATA_DIR", str(pooch.os_cache("nncde") / "pycox"))
