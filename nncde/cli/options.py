"""Options shared by several commands. This module must not import NumPy, pandas or torch."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer


class DecimalMark(StrEnum):
    point = "."
    comma = ","


class DateOrder(StrEnum):
    dmy = "dmy"
    mdy = "mdy"


class WeightType(StrEnum):
    auto = "auto"
    frequency = "frequency"
    sampling = "sampling"


def declare_column(help_text: str) -> Any:
    return typer.Option(help=help_text, metavar="COLUMN")


def declare_columns(help_text: str) -> Any:
    return typer.Option(help=help_text, metavar="A,B")


def declare_flag(name: str, help_text: str) -> Any:
    return typer.Option(name, help=help_text)


DataArgument = Annotated[
    Path, typer.Argument(help="A CSV, Excel, Parquet, Stata, SPSS or SAS file.")
]
ModelArgument = Annotated[Path, typer.Argument(help="A file written by 'nncde fit'.")]
DeviceOption = Annotated[str, typer.Option(help="The torch device.")]
SeedOption = Annotated[int, typer.Option(min=0, help="The random seed.")]
ReportPathsOption = Annotated[
    list[Path] | None,
    typer.Option("--output", "-o", help="A report (.html) or a table (.csv, .xlsx). Repeatable."),
]
OptionalText = str | None
OptionalTextList = list[str] | None


@dataclass
class Options:
    def to_dict(self) -> dict[str, Any]:
        """Return the options that are not None, with enum members converted to strings."""
        return {
            name: value.value if isinstance(value, StrEnum) else value
            for name, value in vars(self).items()
            if value is not None
        }


@dataclass
class PathOptions(Options):
    id: Annotated[OptionalText, declare_column("The subject identifier.")] = None
    start: Annotated[
        OptionalText, declare_column("The start time of a row's follow-up interval.")
    ] = None
    stop: Annotated[OptionalText, declare_column("The stop time of the interval.")] = None
    visit: Annotated[
        OptionalText, declare_column("The visit time, with --id, --time and --event.")
    ] = None
    start_date: Annotated[OptionalText, declare_column("The date on which follow-up starts.")] = (
        None
    )
    end_date: Annotated[
        OptionalText, declare_column("The date of the event; blank if still active.")
    ] = None
    as_of: Annotated[
        OptionalText,
        typer.Option(metavar="YYYY-MM-DD", help="The date at which active rows are censored."),
    ] = None
    date_order: Annotated[
        DateOrder | None, typer.Option(help="Day or month first, if the dates are ambiguous.")
    ] = None


@dataclass
class OutcomeOptions(PathOptions):
    time: Annotated[OptionalText, declare_column("Time to the event or to censoring.")] = None
    event: Annotated[OptionalText, declare_column("Whether the row ends in the event.")] = None
    event_value: Annotated[
        OptionalTextList,
        typer.Option(help="The value that denotes an event. Default: 1, true or yes. Repeatable."),
    ] = None
    cause: Annotated[
        OptionalText, declare_column("Which of several competing events ended the row.")
    ] = None
    censored: Annotated[
        OptionalTextList,
        typer.Option(help="The cause that denotes censoring. Default: 0. Repeatable."),
    ] = None
    lower: Annotated[
        OptionalText, declare_column("The lower limit of an interval-censored time or response.")
    ] = None
    upper: Annotated[OptionalText, declare_column("The upper limit; blank if right-censored.")] = (
        None
    )
    target: Annotated[OptionalText, declare_column("An uncensored response.")] = None
    exposure: Annotated[
        OptionalText, declare_column("The duration or size over which a --target count accrued.")
    ] = None


@dataclass
class TrainingOptions(OutcomeOptions):
    group: Annotated[
        OptionalText, declare_column("Rows with the same value are assigned to the same fold.")
    ] = None
    weight: Annotated[OptionalText, declare_column("Sampling weights, or counts.")] = None
    censored_response: Annotated[
        bool,
        declare_flag(
            "--censored-response",
            "--lower and --upper limit a response, not a time. A negative limit implies this.",
        ),
    ] = False


DropMissingOption = Annotated[
    bool, declare_flag("--drop-missing-outcomes", "Drop the rows without an outcome.")
]


@dataclass
class FeatureOptions(Options):
    features: Annotated[
        OptionalTextList, declare_columns("The feature columns. Default: all other columns.")
    ] = None
    exclude: Annotated[
        OptionalTextList, declare_columns("Exclude these columns from the features.")
    ] = None
    categorical: Annotated[
        OptionalTextList, declare_columns("Treat these columns as categorical.")
    ] = None
    drop_missing_outcomes: DropMissingOption = False


@dataclass
class ModelOptions:
    paper: Annotated[bool, declare_flag("--paper", "Use the method as published.")] = False
    linear: Annotated[bool, declare_flag("--linear", "Use a linear model, with hazard ratios.")] = (
        False
    )
    forecast: Annotated[
        bool,
        declare_flag(
            "--forecast", "Forecast from each subject's history of time-varying covariates."
        ),
    ] = False
    lower_bound: Annotated[
        float | None, typer.Option(help="The target's lower bound. Default: inferred.")
    ] = None
    upper_bound: Annotated[
        float | None, typer.Option(help="The target's upper bound; inf for none.")
    ] = None
    weight_type: Annotated[
        WeightType, typer.Option(help="Whether --weight holds counts or sampling weights.")
    ] = WeightType.auto
    seed: SeedOption = 0
    device: DeviceOption = "cpu"

    def check(self, outcome_options: TrainingOptions) -> None:
        if self.paper and self.linear:
            raise ValueError("--paper and --linear are mutually exclusive.")
        if self.forecast and not (
            outcome_options.id and (outcome_options.start or outcome_options.visit)
        ):
            raise ValueError("--forecast requires --id, with --visit or with --start and --stop.")
        is_response = outcome_options.target or outcome_options.censored_response
        if not is_response and (self.lower_bound, self.upper_bound) != (None, None):
            raise ValueError(
                "--lower-bound and --upper-bound require --target or --censored-response."
            )
        if self.weight_type != WeightType.auto and not outcome_options.weight:
            raise ValueError("--weight-type requires --weight.")


@dataclass
class FileOptions(Options):
    decimal: Annotated[
        DecimalMark | None, typer.Option(help="The decimal mark, if the file is ambiguous.")
    ] = None
    missing: Annotated[
        OptionalTextList, typer.Option(metavar="TOKEN", help="A missing-value marker. Repeatable.")
    ] = None
    sheet: Annotated[
        OptionalText, typer.Option(metavar="NAME", help="The sheet of a workbook.")
    ] = None
    encoding: Annotated[
        OptionalText,
        typer.Option(metavar="NAME", help="The encoding of a text, SAS or SPSS file."),
    ] = None


@dataclass
class PredictOptions:
    times: Annotated[
        OptionalText,
        typer.Option(metavar="T,T", help="Predict the survival or CDF at these values."),
    ] = None
    quantiles: Annotated[
        OptionalText, typer.Option(metavar="P,P", help="Predict these quantiles, such as 0.05,0.5.")
    ] = None
    given: Annotated[OptionalText, declare_column("Condition on survival to this time.")] = None
    exposure: Annotated[
        OptionalText,
        typer.Option(
            metavar="COLUMN|NUMBER", help="The exposure; 1 for the rate. Default: as in training."
        ),
    ] = None
    within: Annotated[
        OptionalText,
        typer.Option(
            metavar="T,T", help="Predict the risk within these durations after --given or --as-of."
        ),
    ] = None
    band: Annotated[
        float | None,
        typer.Option(
            metavar="LEVEL", help="Add confidence limits to each probability, such as 0.9."
        ),
    ] = None
    rank: Annotated[bool, declare_flag("--rank", "Sort by descending risk or mean.")] = False
    extrapolate: Annotated[
        bool, declare_flag("--extrapolate", "Extrapolate the last hazard beyond follow-up.")
    ] = False
    keep: Annotated[
        OptionalTextList, declare_columns("Copy these columns to the output, with the ids.")
    ] = None


@dataclass
class ExplainOptions:
    at: Annotated[
        float | None, typer.Option(metavar="TIME", help="Explain the risk by this time.")
    ] = None
    quantile: Annotated[float | None, typer.Option(help="Explain this quantile of a response.")] = (
        None
    )
    risk_of: Annotated[
        OptionalText,
        typer.Option(metavar="CAUSE", help="The cause to explain. Default: the most frequent."),
    ] = None
    line: Annotated[
        list[int] | None,
        typer.Option(help="Report Shapley values for this input line. Repeatable."),
    ] = None


def expand_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Decorate `command` so that Typer treats the fields of its dataclass parameters as options."""
    signature = inspect.signature(command)
    groups: dict[str, Any] = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in signature.parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters.extend(inspect.signature(groups[name]).parameters.values())
        else:
            parameters.append(parameter)
    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]

    @wraps(command)
    def run_command(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        command(**values)

    run_command.__dict__["__signature__"] = signature.replace(parameters=parameters)
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run_command
