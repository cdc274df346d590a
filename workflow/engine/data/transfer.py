"""An HTTP download that waits for a rate-limiting host, and resumes after an interruption."""

import logging
from http import HTTPStatus
from pathlib import Path

import filelock
import pooch
import requests
from requests.adapters import HTTPAdapter
from urllib3 import BaseHTTPResponse, Retry

_TIMEOUT = 30  # seconds without a byte
_CHUNK_SIZE = 1024
_LOGGER = logging.getLogger(__name__)


class ChecksumError(ValueError):
    """A downloaded file does not have the expected SHA-256."""


class _RateLimitRetry(Retry):
    # GitHub also rate-limits with the status 403.
    RETRY_AFTER_STATUS_CODES = Retry.RETRY_AFTER_STATUS_CODES | {HTTPStatus.FORBIDDEN}

    def sleep_for_retry(self, response: BaseHTTPResponse) -> bool:
        if seconds := self.get_retry_after(response):
            _LOGGER.warning("The host is rate-limiting downloads. Waiting %.0f seconds.", seconds)
        return super().sleep_for_retry(response)


# Without Retry-After, the delays are 0, 2, 4, ... seconds. An offline machine fails after two.
_RETRY = _RateLimitRetry(
    total=6,
    connect=2,
    read=2,
    other=2,
    backoff_factor=1,
    status_forcelist=[
        HTTPStatus.TOO_MANY_REQUESTS,
        HTTPStatus.INTERNAL_SERVER_ERROR,
        HTTPStatus.BAD_GATEWAY,
        HTTPStatus.SERVICE_UNAVAILABLE,
        HTTPStatus.GATEWAY_TIMEOUT,
    ],
    raise_on_status=False,
)


def _write_remaining_bytes(session: requests.Session, url: str, path: Path, offset: int) -> None:
    # With compression, a range would not refer to the bytes of the file.
    headers = {"Accept-Encoding": "identity"}
    if offset:
        headers["Range"] = f"bytes={offset}-"
    with session.get(url, headers=headers, stream=True, timeout=_TIMEOUT) as response:
        if response.status_code == HTTPStatus.RANGE_NOT_SATISFIABLE:
            return  # no bytes remain
        response.raise_for_status()
        mode = "ab" if response.status_code == HTTPStatus.PARTIAL_CONTENT else "wb"
        with path.open(mode) as file:
            file.writelines(response.iter_content(_CHUNK_SIZE))


def _complete_file(url: str, path: Path) -> None:
    """Request the bytes that `path` lacks, for as long as each response adds some."""
    path.touch()
    with requests.Session() as session:
        for prefix in "http://", "https://":
            session.mount(prefix, HTTPAdapter(max_retries=_RETRY))
        while True:
            offset = path.stat().st_size
            try:
                return _write_remaining_bytes(session, url, path, offset)
            except requests.RequestException:
                if path.stat().st_size <= offset:
                    raise


def download_file(url: str, path: Path, sha256: str) -> None:
    """Download `url` to `path`. Until it is complete and verified, it is in `<path>.part`."""
    _LOGGER.warning("Downloading %s", url)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial_path = Path(f"{path}.part")
    # Concurrent runs share the cache.
    with filelock.FileLock(path.parent / "lock"):
        _complete_file(url, partial_path)
        if pooch.file_hash(str(partial_path)) != sha256:
            partial_path.unlink()
            raise ChecksumError(f"{url} does not have the SHA-256 {sha256}.")
        partial_path.replace(path)
