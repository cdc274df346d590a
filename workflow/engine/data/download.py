"""Finding or downloading the raw data files."""

import os
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Self
from urllib.parse import urlsplit

import pooch
import requests

from workflow.engine.config.files import Config, read_builtin_config
from workflow.engine.data.transfer import ChecksumError, download_file

_DIRECTORY_VARIABLES = "NNCDE_DATA_DIR", "NNCDE_EXAMPLES_DIR"


class UnavailableError(OSError):
    """A file has no local copy, and cannot be downloaded."""


@dataclass(frozen=True)
class RemoteFile:
    url: str
    sha256: str
    name: str  # the relative path in a directory of local copies

    @classmethod
    def from_entry(cls, entry: Config) -> Self:
        return cls(entry["url"], entry["sha256"], PurePosixPath(urlsplit(entry["url"]).path).name)

    @property
    def base_name(self) -> str:
        return PurePosixPath(self.name).name

    @property
    def _cache_path(self) -> Path:
        # The checksum is part of the path, since two URLs may have the same base name.
        return pooch.os_cache("nncde") / self.sha256[:16] / self.base_name

    def _list_search_paths(self) -> list[Path]:
        directories = [os.environ[name] for name in _DIRECTORY_VARIABLES if os.environ.get(name)]
        names = self.name, self.base_name
        paths = [Path(directory, name) for directory in directories for name in names]
        return [*paths, self._cache_path]

    def find_local_copy(self) -> Path | None:
        """Search the directories of local copies, then the cache, for a file with this checksum."""
        for path in self._list_search_paths():
            if path.is_file() and pooch.file_hash(str(path)) == self.sha256:
                return path
        return None

    def fetch(self) -> Path:
        """Return the path of a copy with a verified checksum, downloading it if necessary."""
        if path := self.find_local_copy():
            return path
        try:
            download_file(self.url, self._cache_path, self.sha256)
            return self._cache_path
        except requests.HTTPError as error:
            reason = f"The server refused: {str(error).partition(' for url')[0]}."
        except requests.RequestException:
            reason = "The download failed."
        except ChecksumError:
            reason = "The download has the wrong SHA-256; a proxy may have sent a page instead."
        expected_path = self._list_search_paths()[0]
        if expected_path.is_file():
            reason += " The local copy has the wrong SHA-256."
        raise UnavailableError(f"{reason} Get {self.url} and save it as {expected_path}")


@cache
def load_sources() -> Config:
    return read_builtin_config("sources")


def list_source_files(source: str, pattern: str) -> list[RemoteFile]:
    """List the files of the pinned repository `source` whose paths match `pattern`."""
    repository = load_sources()[source]
    return [
        RemoteFile(f"{repository['url']}/{path}", sha256, f"{source}/{path}")
        for path, sha256 in repository["sha256"].items()
        if fnmatchcase(path, pattern)
    ]


def list_remote_files(entry: Config) -> list[RemoteFile]:
    if "source" in entry:
        return list_source_files(entry["source"], entry["files"])
    return [RemoteFile.from_entry(entry)] if "url" in entry else []


def fetch_datasets(files_by_dataset: dict[str, list[RemoteFile]], required: bool) -> dict[str, str]:
    """Fetch all files. Return, for each unavailable data set, the reason and how to get it."""
    missing = {}
    for name, files in files_by_dataset.items():
        try:
            for file in files:
                file.fetch()
        except UnavailableError as error:
            missing[name] = str(error)
    if missing and required:
        raise UnavailableError("\n".join(["This run needs every data set.", *missing.values()]))
    return missing
