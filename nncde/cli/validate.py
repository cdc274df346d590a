"""``nncde validate``."""

import sys
from pathlib import Path

from nncde.cli import fit
from nncde.cli.fitted import read_test_data
from nncde.cli.options import (
    FeatureOptions,
    FileOptions,
    ModelOptions,
    OutcomeOptions,
    TrainingOptions,
)
from nncde.cli.outputs import check_report_outputs, finish_report
from nncde.cli.request import parse_numbers
from nncde.reports.validation import validate


def run_validate(
    data_path: Path,
    outcome_options: TrainingOptions,
    feature_options: FeatureOptions,
    file_options: FileOptions,
    model_options: ModelOptions,
    time_arguments: list[str],
    landmark: float | None,
    test_path: Path | None,
    output_paths: list[Path],
) -> None:
    """Validate a model on a file, print the summary, and write the reports."""
    check_report_outputs(output_paths, [data_path, test_path] if test_path else [data_path])
    model_options.check(outcome_options)
    times = parse_numbers("at", ",".join(time_arguments)) or None
    data = fit.read_and_describe(data_path, outcome_options, feature_options, file_options)
    model = fit.create_estimator(data, model_options).set_params(verbose=sys.stderr.isatty())
    metadata, test = {"File": data_path.name}, None
    if test_path:
        fit.fit_model(model, data, file_options)
        test_data = read_test_data(
            model,
            test_path,
            OutcomeOptions(),
            file_options,
            feature_options.drop_missing_outcomes,
            use_groups_and_weights=True,
        )
        test = test_data.X, test_data.y, test_data.weight, test_data.groups, test_data.exposure
        metadata["Test file"] = test_path.name
    report = validate(
        model,
        data.X,
        data.y,
        times,
        test,
        data.groups,
        data.weight,
        landmark,
        model_options.seed,
        data.exposure,
    )
    report.facts = metadata | {"Outcome": data.roles.describe()} | report.facts
    print()
    finish_report(report.summary, report.save, output_paths)
