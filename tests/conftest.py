import os

# Tests run in parallel, so each uses one thread. Set this before importing NumPy or torch.
for variable in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS":
    os.environ[variable] = "1"
os.environ["MPLBACKEND"] = "agg"

import pytest
from hypothesis import settings

from workflow.engine.config.loading import load_config
from workflow.engine.data.download import RemoteFile
from workflow.suite.examples import list_example_files

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--require-data", action="store_true", help="Fail if a data file is missing.")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "local_copy" in item.fixturenames:
            item.add_marker("data")


@pytest.fixture(scope="session")
def local_copy(pytestconfig):
    """A function that returns the path of a downloaded file. Tests never download."""

    def find_local_copy(file):
        if path := file.find_local_copy():
            return path.resolve()
        abort_test = pytest.fail if pytestconfig.getoption("require_data") else pytest.skip
        abort_test(f"`make data` downloads {file.name}")

    return find_local_copy


@pytest.fixture(scope="session")
def examples(local_copy, tmp_path_factory):
    """A directory with the example files."""
    directory = tmp_path_factory.mktemp("examples")
    for file in list_example_files():
        (directory / file.base_name).symlink_to(local_copy(file))
    return directory


@pytest.fixture(scope="session")
def paper_data(local_copy):
    """The path of each of the paper's data sets, by name."""
    entries = load_config({})["datasets"]
    return {
        name: local_copy(RemoteFile.from_entry(entry))
        for name, entry in entries.items()
        if "url" in entry
    }


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """A function that runs a command in an empty directory: (exit code, stdout, stderr)."""
    from nncde.cli.app import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("nncde.cli.app.skip_collection_at_exit", lambda: None)

    def run_cli(*arguments):
        monkeypatch.setattr("sys.argv", ["nncde", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit_info:
            main()
        return exit_info.value.code, *capsys.readouterr()

    return run_cli
