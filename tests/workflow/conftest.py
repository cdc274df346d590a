import pytest

from tests.workflow.in_process import unload_local_modules, write_study


@pytest.fixture
def study(tmp_path, monkeypatch):
    """The overrides of a study of trivial methods, whose files are in the working directory."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    yield write_study()
    unload_local_modules()
