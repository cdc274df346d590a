"""The built wheel, installed away from the checkout."""

import os
import shlex
import shutil
import socket
import sys
import sysconfig
import zipfile

import pytest

from tests.workflow.small_run import read_example, read_metrics, run_command, write_example
from workflow.engine.config.files import ROOT

pytestmark = pytest.mark.wheel


@pytest.fixture(scope="module")
def refusing_proxy():
    """Proxy variables under which any download fails: the socket is bound, but does not listen."""
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        yield {"http_proxy": url, "https_proxy": url, "no_proxy": ""}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    directory = tmp_path_factory.mktemp("dist")
    run_command([sys.executable, "-m", "build", "--outdir", directory], ROOT)  # through the sdist
    (path,) = directory.glob("*.whl")
    return path


@pytest.fixture(scope="module")
def run_installed(wheel, refusing_proxy, tmp_path_factory):
    """A function that runs a command with the wheel installed, no variable set and no cache."""
    prefix = tmp_path_factory.mktemp("environment")
    run_command([sys.executable, "-m", "venv", prefix], prefix)
    run_command([prefix / "bin/pip", "install", "--no-deps", wheel], prefix)
    # A directory in a .pth file provides the dependencies, but not the editable install.
    (site_packages,) = prefix.glob("lib/*/site-packages")
    (site_packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PYTHONPATH", "NNCDE_", "GITHUB_"))
    }
    environment |= refusing_proxy | {"XDG_CACHE_HOME": str(prefix / "cache")}
    environment["PATH"] = os.pathsep.join([str(prefix / "bin"), environment["PATH"]])

    def run(command, directory, expected_status=0):
        arguments = shlex.split(command, comments=True)
        return run_command(arguments, directory, expected_status, env=environment, errors="replace")

    assert str(site_packages) in run("python -c 'import nncde; print(nncde.__file__)'", prefix)
    return run


def test_the_wheel_has_one_package_and_light_dependencies(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        metadata = archive.read(next(name for name in names if name.endswith("METADATA"))).decode()
    assert {name.split("/")[0] for name in names if "dist-info" not in name} == {"nncde"}
    assert {"nncde/py.typed", "nncde/_suite/results/reference/quick/metrics.csv"} <= set(names)
    requirements = [
        line for line in metadata.splitlines() if "Requires-Dist" in line and "extra" not in line
    ]
    assert not any(name in line for line in requirements for name in ("surv", "snakemake", "pycox"))


def test_the_wheel_fits_predicts_and_reproduces(run_installed, tmp_path):
    write_example(tmp_path)
    outcome = "--time time --event status --event-value 2"
    run_installed(f"nncde fit trial.csv {outcome} -o m.nncde", tmp_path)
    assert "survival_1\n0." in run_installed("nncde predict m.nncde trial.csv --times 1", tmp_path)
    assert "Table 4." in run_installed("nncde reproduce --config my.yaml", tmp_path)
    assert set(read_metrics(tmp_path)["method"]) == {"exponential", "kaplan_meier"}


def test_the_documented_study_goes_from_init_to_a_passing_check(run_installed, tmp_path):
    directory, commands = tmp_path, []
    for command in read_example("console", page="study").splitlines():
        if command.startswith("cd "):
            directory /= command.removeprefix("cd ")
        elif command.startswith("nncde") or shutil.which(command.split()[0]):
            run_installed(command, directory)
            commands.append(command.split()[1])
    assert {"init", "reproduce", "promote", "tables", "check"} <= set(commands)
    assert (directory / "paper.pdf").exists() or not shutil.which("pdflatex")

    adapter = directory / "mine.py"
    adapter.write_text(adapter.read_text().replace("np.exp(-np", "1 - 0.7 + 0.7 * np.exp(-np"))
    output = run_installed("nncde check --config study.yaml", directory, expected_status=1)
    assert "FAILED: whas500 mine ibs moved" in output
    assert "cox_linear" not in output
    readme = directory / "README.md"
    readme.write_text(readme.read_text().replace("0.7", "0.8", 1))
    run_installed("nncde tables --config study.yaml --check", directory, expected_status=1)
