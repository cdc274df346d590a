"""``nncde evaluate``."""

import sys
import warnings
from pathlib import Path

import pandas as pd

from nncde.cli.fitted import load_model, read_test_data
from nncde.cli.options import FileOptions, OutcomeOptions
from nncde.cli.outputs import check_outputs
from nncde.data.arrays import parse_outcome
from nncde.data.columns import format_column_name
from nncde.data.outcome import SURVIVAL_TASKS, list_event_types
from nncde.io.writing import write_csv
from nncde.metrics.evaluation import evaluate, select_metrics
from nncde.metrics.landmark import landmark_scores, predict_rows


def run_evaluate(
    model_path: Path,
    data_path: Path,
    outcome_options: OutcomeOptions,
    file_options: FileOptions,
    drop_missing_outcomes: bool,
    landmark_and_window: tuple[float, float] | None,
    plot_path: Path | None,
) -> None:
    """Print a model's scores on a test file as CSV."""
    check_outputs([plot_path], [model_path, data_path])
    model = load_model(model_path)
    data = read_test_data(model, data_path, outcome_options, file_options, drop_missing_outcomes)
    if model.was_fitted_on(data.X, data.y):
        warnings.warn(
            "The model was fitted on these rows, so the scores are optimistically biased. Use "
            "'nncde validate' for out-of-sample scores.",
            stacklevel=1,
        )
    distribution = predict_rows(model, data.X, data.y, data.exposure)
    outcome = parse_outcome(data.y, distribution.domain.is_time)
    names = [metric.name for metric in select_metrics(outcome)]
    if outcome.task not in SURVIVAL_TASKS:
        if landmark_and_window:
            raise ValueError("--landmark applies to survival models only.")
    elif "log_likelihood" not in names:
        names.append("log_likelihood")
    scores = evaluate(distribution, outcome, names=names, by_cause=True)
    if landmark_and_window:
        for cause in list_event_types(distribution.causes):
            cause_scores = landmark_scores(model, data.X, data.y, *landmark_and_window, cause)
            for name, value in cause_scores.items():
                scores[format_column_name("landmark", name, cause)] = value
    if plot_path:
        from nncde import plots  # matplotlib is slow to import

        plots.save_plot(plots.calibration(distribution, data.y), plot_path)
    values = [f"{value:.6g}" for value in scores.values()]
    write_csv(pd.DataFrame({"metric": list(scores), "value": values}), sys.stdout)
