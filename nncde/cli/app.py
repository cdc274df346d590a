"""The commands and their options."""

import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

import nncde
from nncde.cli import study
from nncde.cli.options import (
    DataArgument,
    DeviceOption,
    DropMissingOption,
    ExplainOptions,
    FeatureOptions,
    FileOptions,
    ModelArgument,
    ModelOptions,
    OutcomeOptions,
    PathOptions,
    PredictOptions,
    ReportPathsOption,
    TrainingOptions,
    expand_option_groups,
)
from nncde.cli.startup import skip_collection_at_exit, tune_garbage_collector

app = typer.Typer(
    help="Estimate conditional distributions with a neural log-hazard.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(is_requested: bool) -> None:
    if is_requested:
        typer.echo(nncde.__version__)
        raise typer.Exit


@app.callback()
def handle_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command("fit")
@expand_option_groups
def handle_fit(
    data: DataArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    outcome_options: TrainingOptions,
    feature_options: FeatureOptions,
    file_options: FileOptions,
    model_options: ModelOptions,
) -> None:
    """Fit a model to a table and save it.

    Specify the outcome with --time and --event (or --cause); with --start, --stop and --event; with
    --start-date and --end-date; with --lower and --upper; or with --target. A table without other
    columns gives the marginal distribution.
    """
    from nncde.cli.fit import run_fit

    run_fit(data, output, outcome_options, feature_options, file_options, model_options)


@app.command("predict")
@expand_option_groups
def handle_predict(
    model: ModelArgument,
    predict_options: PredictOptions,
    path_options: PathOptions,
    file_options: FileOptions,
    data: Annotated[
        Path | None, typer.Argument(help="A table. Optional for a model without covariates.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A CSV, Excel or Parquet file. Default: stdout."),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Save a plot of the first curves to this file.")
    ] = None,
    device: DeviceOption = "cpu",
) -> None:
    """Predict for each row or, from start/stop rows, for each subject's covariate path."""
    from nncde.cli.predict import run_predict

    run_predict(model, data, predict_options, path_options, file_options, output, plot, device)


@app.command("evaluate")
@expand_option_groups
def handle_evaluate(
    model: ModelArgument,
    data: DataArgument,
    outcome_options: OutcomeOptions,
    file_options: FileOptions,
    drop_missing_outcomes: DropMissingOption = False,
    landmark: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="TIME WINDOW", help="Also score predictions made at this time."),
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Save a calibration plot to this file.")] = None,
) -> None:
    """Score a model on test data. The outcome columns default to those used in training."""
    from nncde.cli.evaluate import run_evaluate

    run_evaluate(model, data, outcome_options, file_options, drop_missing_outcomes, landmark, plot)


@app.command("validate")
@expand_option_groups
def handle_validate(
    data: DataArgument,
    outcome_options: TrainingOptions,
    feature_options: FeatureOptions,
    file_options: FileOptions,
    model_options: ModelOptions,
    times: Annotated[
        list[str] | None,
        typer.Option(
            "--at", metavar="T,T", help="Times for the AUC, the Brier score and calibration."
        ),
    ] = None,
    landmark: Annotated[
        float | None, typer.Option(help="With time-varying covariates, the time of prediction.")
    ] = None,
    test: Annotated[Path | None, typer.Option(help="Score this external sample instead.")] = None,
    output: ReportPathsOption = None,
) -> None:
    """Cross-validate a model, and compare it with a linear model and one without covariates.

    Specify the outcome as for 'nncde fit'.
    """
    from nncde.cli.validate import run_validate

    run_validate(
        data,
        outcome_options,
        feature_options,
        file_options,
        model_options,
        times or [],
        landmark,
        test,
        output or [],
    )


@app.command("explain")
@expand_option_groups
def handle_explain(
    model: ModelArgument,
    data: DataArgument,
    explain_options: ExplainOptions,
    outcome_options: OutcomeOptions,
    file_options: FileOptions,
    drop_missing_outcomes: DropMissingOption = False,
    output: ReportPathsOption = None,
) -> None:
    """Report a model's feature importance, partial dependence and per-row Shapley values."""
    from nncde.cli.explain import run_explain

    run_explain(
        model,
        data,
        explain_options,
        outcome_options,
        file_options,
        drop_missing_outcomes,
        output or [],
    )


app.add_typer(study.app)


def main() -> None:
    """Run the command line. Print each error and warning as one line, without a traceback."""
    tune_garbage_collector()
    skip_collection_at_exit()
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: typer.echo(f"Warning: {message}", err=True)
        try:
            app()
        except (ValueError, OSError) as error:
            message = str(error)
            if isinstance(error, OSError) and error.filename:
                message = f"{error.filename}: {error.strerror}."
            typer.echo("Error: " + " ".join(message.splitlines()), err=True)
            sys.exit(1)
