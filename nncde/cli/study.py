"""The commands that create, run and check a study in the working directory."""

import os
import sys
from enum import StrEnum
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Annotated

import typer

_PACKAGE_DIRECTORY = Path(__file__).parents[1]

app = typer.Typer()


class Profile(StrEnum):
    quick = "quick"
    paper = "paper"
    wide = "wide"
    conformance = "conformance"
    study = "study"


ProfileOption = Annotated[
    Profile | None,
    typer.Option(help="quick (the default) takes minutes; paper and wide, an hour or so."),
]
ConfigOption = Annotated[
    Path | None, typer.Option(help="YAML with your own methods, data sets or settings.")
]
CoresOption = Annotated[int | None, typer.Option(min=1, help="Default: all.")]


def _import_commands() -> ModuleType:
    """Import the study engine, which is not on the path since its package is named `workflow`."""
    if not all(find_spec(name) for name in ("snakemake", "pycox", "sksurv")):
        raise ValueError("Studies need the extra 'suite': pip install '.[suite]' in a clone.")
    # A wheel has the workflow inside the package; a checkout has it beside the package.
    root = _PACKAGE_DIRECTORY / "_suite"
    if not root.is_dir():
        root = _PACKAGE_DIRECTORY.parent
    # Users' adapters are in the working directory. Child processes need the same order.
    sys.path[:0] = [str(root), os.getcwd()]
    search_path = filter(None, [str(root), os.getenv("PYTHONPATH")])
    os.environ["PYTHONPATH"] = os.pathsep.join(search_path)
    return import_module("workflow.engine.commands")


@app.command("init")
def initialize_study(
    directory: Annotated[Path, typer.Argument(help="Created if it does not exist.")],
) -> None:
    """Write a runnable study: study.yaml, an adapter, a README and a GitHub workflow."""
    raise typer.Exit(_import_commands().initialize_study(directory))


@app.command("reproduce", context_settings={"allow_extra_args": True})
def reproduce_study(
    context: typer.Context,
    profile: ProfileOption = None,
    config: ConfigOption = None,
    cores: CoresOption = None,
) -> None:
    """Run a study, by default the paper's, into results/runs/. Options after -- go to Snakemake."""
    raise typer.Exit(_import_commands().reproduce_study(config, profile, cores, context.args))


@app.command("promote")
def promote_study(
    profile: ProfileOption = None,
    config: ConfigOption = None,
    cores: CoresOption = None,
    keep_tolerances: Annotated[
        bool, typer.Option("--keep-tolerances", help="Do not measure the tolerances again.")
    ] = False,
    merge: Annotated[
        bool,
        typer.Option("--merge", help="Keep the tolerances, and the results that the run lacks."),
    ] = False,
) -> None:
    """Make the finished run the reference, with tolerances from the spread over seeds."""
    if merge:
        raise typer.Exit(_import_commands().merge_study(config, profile))
    raise typer.Exit(_import_commands().promote_study(config, profile, cores, keep_tolerances))


@app.command("check")
def check_study(
    profile: ProfileOption = None, config: ConfigOption = None, cores: CoresOption = None
) -> None:
    """Rerun a study. The exit status is 1 if a mean is outside its tolerance of the reference."""
    raise typer.Exit(_import_commands().check_study(config, profile, cores))


@app.command("tables")
def write_study_tables(
    profile: ProfileOption = None,
    config: ConfigOption = None,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing; the status is 1 if a file differs.")
    ] = False,
) -> None:
    """Write the tables, figures and documents from the reference, with no training."""
    raise typer.Exit(_import_commands().write_study_tables(config, profile, check))
