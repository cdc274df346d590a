"""The Makefile's commands that concern only this project's data and references."""

import pandas as pd
import typer

from workflow.engine.checks.regression import compare_means, report_comparison
from workflow.engine.checks.tolerances import read_tolerances, write_tolerances
from workflow.engine.commands import report_problems
from workflow.engine.config.files import ROOT
from workflow.engine.config.loading import load_config
from workflow.engine.config.profiles import get_builtin_reference_directory
from workflow.engine.data.download import fetch_datasets, list_remote_files
from workflow.engine.storage.results import Results
from workflow.suite.examples import list_example_files
from workflow.suite.readme import find_typed_numbers
from workflow.suite.retrain import retrain_sample
from workflow.suite.wide.agreement import find_disagreements

_WIDE_SEEDS = range(1, 6)
# The paper profile has the same data as the quick profile, so it uses those tolerances.
_TOLERANCE_PROFILES = {"paper": "quick", "wide": "wide"}

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


def _open_reference(profile: str) -> Results:
    return Results(get_builtin_reference_directory(profile))


@app.command("data")
def download_test_data() -> None:
    """Download the data sets and example files that the tests read."""
    entries = load_config({})["datasets"]
    entries["burk_veteran"] = load_config({"profile": "wide"})["datasets"]["burk_veteran"]
    files = {name: list_remote_files(entry) for name, entry in entries.items()}
    missing = fetch_datasets(files | {"examples": list_example_files()}, required=False)
    raise typer.Exit(report_problems(list(missing.values())))


@app.command("verify")
def verify_references() -> None:
    """Check the README's numbers and Burk et al.'s scores, and refit a sample of the references."""
    problems = find_typed_numbers((ROOT / "README.md").read_text(encoding="utf-8"))
    problems += find_disagreements(_open_reference("wide"))
    for profile, tolerance_profile in _TOLERANCE_PROFILES.items():
        tolerances = read_tolerances(get_builtin_reference_directory(tolerance_profile))
        comparison = compare_means(*retrain_sample(_open_reference(profile)), tolerances)
        problems += report_comparison(comparison)
    raise typer.Exit(report_problems(problems))


@app.command("tolerances")
def measure_wide_tolerances() -> None:
    """Measure the spread over seeds of the wide reference's sample."""
    reference = _open_reference("wide")
    samples = [retrain_sample(reference, seed)[0] for seed in _WIDE_SEEDS]
    write_tolerances(pd.concat(samples), reference.directory)


app()
