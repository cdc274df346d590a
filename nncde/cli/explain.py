"""``nncde explain``."""

import sys
from functools import partial
from pathlib import Path

from nncde.cli.fitted import load_model, read_test_data
from nncde.cli.options import ExplainOptions, FileOptions, OutcomeOptions
from nncde.cli.outputs import check_report_outputs, finish_report
from nncde.io.roles import parse_number_or_text
from nncde.reports.explanation import explain
from nncde.reports.page import format_estimate

_MAX_PRINTED_FEATURES = 10


def run_explain(
    model_path: Path,
    data_path: Path,
    explain_options: ExplainOptions,
    outcome_options: OutcomeOptions,
    file_options: FileOptions,
    drop_missing_outcomes: bool,
    output_paths: list[Path],
) -> None:
    """Explain a model on a file, print the importance and the summary, and write the reports."""
    check_report_outputs(output_paths, [model_path, data_path])
    model = load_model(model_path).set_params(verbose=sys.stderr.isatty())
    data = read_test_data(
        model,
        data_path,
        outcome_options,
        file_options,
        drop_missing_outcomes,
        use_groups_and_weights=True,
    )
    cause = (
        None if explain_options.risk_of is None else parse_number_or_text(explain_options.risk_of)
    )
    report = explain(
        model,
        data.X,
        data.y,
        explain_options.at,
        explain_options.quantile,
        cause,
        data.groups,
        data.weight,
        exposure=data.exposure,
    )
    metadata = {"File": data_path.name, "Model file": model_path.name}
    report.facts = metadata | {"Outcome": data.roles.describe()} | report.facts
    print("Importance, with 95% intervals:")
    for feature, *values in report.importance[:_MAX_PRINTED_FEATURES].to_numpy():
        print(f"  {feature}: {format_estimate(*values)}")
    finish_report(report.summary, partial(report.save, rows=explain_options.line), output_paths)
