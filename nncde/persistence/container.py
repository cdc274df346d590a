"""The file format: safetensors for the arrays, with all other content as JSON in the header."""

import hashlib
import json
from os import PathLike
from pathlib import Path
from typing import Any

import safetensors
import safetensors.numpy

from nncde.persistence import format1
from nncde.persistence.files import write_atomically
from nncde.persistence.schema import Arrays, pack_value, unpack_tree

FORMAT_VERSION = 2


def _compute_checksum(text: str, arrays: Arrays) -> str:
    digest = hashlib.sha256(text.encode())
    for key in sorted(arrays):
        digest.update(f"{key}{arrays[key].dtype}{arrays[key].shape}".encode())
        digest.update(arrays[key].tobytes())
    return digest.hexdigest()


def write_content(content: dict[str, Any], path: str | PathLike[str]) -> None:
    """Serialize `content` to `path`, replacing an existing file atomically."""
    arrays: Arrays = {}
    text = json.dumps(pack_value(content, arrays))
    header = {
        "nncde_format": str(FORMAT_VERSION),
        "model": text,
        "sha256": _compute_checksum(text, arrays),
    }
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(safetensors.numpy.save(arrays, header))


def read_content(path: str | PathLike[str]) -> dict[str, Any]:
    """Read a file of this format or an earlier one. No code from the file is executed."""
    Path(path).open("rb").close()  # Unlike safetensors, this names the file in its OSError.
    damaged_error = ValueError(f"{path} is not an NNCDE model file, or it is damaged.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header, keys = file.metadata() or {}, file.keys()
            arrays = {key: file.get_tensor(key) for key in keys}
        version = int(header["nncde_format"])
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise damaged_error from error
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this NNCDE reads up to {FORMAT_VERSION}. "
            "Upgrade NNCDE to open it."
        )
    if header.get("sha256") != _compute_checksum(header.get("model", ""), arrays):
        raise damaged_error
    tree = json.loads(header["model"])
    if version == 1:
        tree = format1.upgrade_tree(tree, arrays)
    return unpack_tree(tree, arrays)
