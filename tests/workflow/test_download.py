import hashlib
import time
from email.utils import formatdate

import pytest

from tests.workflow.loopback import CUT_SIZE, serve_files
from workflow.engine.data.download import RemoteFile, UnavailableError, fetch_datasets

FILES = {"/a/data.csv": b"1;2;3\n" * 1000, "/b/data.csv": b"4;5;6\n" * 1000}


@pytest.fixture
def range_headers():
    return []


@pytest.fixture
def delays(monkeypatch):
    """The arguments of `time.sleep`, which returns at once."""
    seconds = []
    monkeypatch.setattr("time.sleep", seconds.append)
    return seconds


@pytest.fixture
def remote(tmp_path, monkeypatch, range_headers, delays):
    """A function that returns a file on loopback, whose first responses have the given faults."""
    monkeypatch.delenv("NNCDE_DATA_DIR", raising=False)
    monkeypatch.delenv("NNCDE_EXAMPLES_DIR", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
    faults = []

    def create_file(*responses, path="/a/data.csv"):
        faults.extend(responses)
        checksum = hashlib.sha256(FILES[path]).hexdigest()
        return RemoteFile.from_entry({"url": address + path, "sha256": checksum})

    with serve_files(FILES, faults, range_headers) as address:
        yield create_file


def test_a_download_is_retried_and_then_kept(remote):
    file = remote("down", "cut", None, "down", "down", "down")
    assert file.fetch().read_bytes() == file.fetch().read_bytes() == FILES["/a/data.csv"]


@pytest.mark.parametrize(
    ("fault", "reason"), [("empty", "failed"), ("down", "503"), ("proxy", "wrong SHA-256")]
)
def test_a_failed_download_leaves_no_data_and_says_what_to_do(remote, tmp_path, fault, reason):
    file = remote(*[fault] * 20)
    message = fetch_datasets({"fish": [file]}, required=False)["fish"]
    assert reason in message
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and path.stat().st_size]
    with pytest.raises(UnavailableError, match="needs every data set"):
        fetch_datasets({"fish": [file]}, required=True)
    expected_path = tmp_path / message.partition(f"Get {file.url} and save it as ")[2]
    expected_path.write_bytes(FILES["/a/data.csv"])
    assert file.find_local_copy() == expected_path


@pytest.mark.parametrize("status", [403, 429, 503])
def test_a_rate_limited_download_waits_for_retry_after(remote, delays, caplog, status):
    file = remote((status, "37"), (status, formatdate(time.time() + 600, usegmt=True)))
    assert file.fetch().read_bytes() == FILES["/a/data.csv"]
    assert delays == [37, pytest.approx(600, abs=60)]
    assert "37 seconds" in caplog.text


def test_the_delay_doubles_without_retry_after(remote, delays):
    assert remote(*["down"] * 4).fetch().read_bytes() == FILES["/a/data.csv"]
    assert delays == [2, 4, 8]


def test_an_interrupted_response_continues_at_its_last_byte(remote, range_headers):
    assert remote("cut", "cut").fetch().read_bytes() == FILES["/a/data.csv"]
    assert range_headers == [None, f"bytes={CUT_SIZE}-", f"bytes={2 * CUT_SIZE}-"]


@pytest.mark.parametrize("fault", [None, "no range"])
def test_a_later_run_requests_only_the_missing_files_and_bytes(remote, range_headers, fault):
    files = {"b": [remote(None, path="/b/data.csv")], "a": [remote("cut", "empty", fault)]}
    assert fetch_datasets(files, required=False).keys() == {"a"}
    assert files["a"][0].find_local_copy() is None
    range_headers.clear()
    assert fetch_datasets(files, required=True) == {}
    assert range_headers == [f"bytes={CUT_SIZE}-"]
    assert files["a"][0].find_local_copy().read_bytes() == FILES["/a/data.csv"]


def test_a_download_that_stopped_after_its_last_byte_is_accepted(remote):
    path = remote().fetch()
    path.rename(f"{path}.part")
    assert remote().fetch().read_bytes() == FILES["/a/data.csv"]


def test_two_urls_may_end_in_the_same_name(remote):
    paths = [remote(path=path).fetch() for path in FILES]
    assert [path.read_bytes() for path in paths] == list(FILES.values())


def test_a_local_copy_is_used_only_if_it_is_the_right_file(remote, tmp_path, monkeypatch):
    monkeypatch.setenv("NNCDE_DATA_DIR", str(tmp_path))
    (tmp_path / "data.csv").write_bytes(FILES["/b/data.csv"])
    assert remote(path="/b/data.csv").fetch() == tmp_path / "data.csv"
    with pytest.raises(UnavailableError, match="local copy has the wrong SHA-256"):
        remote("proxy").fetch()
    assert remote().fetch().read_bytes() == FILES["/a/data.csv"]
