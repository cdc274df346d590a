"""``nncde fit``."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from nncde.cli.options import FeatureOptions, FileOptions, ModelOptions, TrainingOptions
from nncde.cli.outputs import check_outputs
from nncde.io.cells import Notation
from nncde.io.description import describe_training_data
from nncde.io.roles import Roles
from nncde.io.training import FileData, Selection, read_training_data

_WEIGHT_DESCRIPTIONS = {
    "frequency": "The weights are counts of subjects. Otherwise, use --weight-type sampling.",
    "sampling": "The weights are sampling weights. If they count subjects, use --weight-type "
    "frequency.",
}


def read_and_describe(
    path: Path,
    outcome_options: TrainingOptions,
    feature_options: FeatureOptions,
    file_options: FileOptions,
) -> FileData:
    """Read the training data, and print how each column was interpreted."""
    data = read_training_data(
        path,
        Roles(**outcome_options.to_dict()),
        Selection(**feature_options.to_dict()),
        Notation(**file_options.to_dict()),
    )
    print(describe_training_data(data))
    return data


def create_estimator(data: FileData, model_options: ModelOptions) -> Any:
    """Create the unfitted estimator that the options specify for `data`."""
    from nncde import estimators  # a slow import, deferred until the input is validated

    parameters: dict[str, Any] = {
        "random_state": model_options.seed,
        "device": model_options.device,
        "weight_type": model_options.weight_type.value,
    }
    estimator_class: Any = (
        estimators.NNCDEForecaster if model_options.forecast else estimators.NNCDESurvival
    )
    if not data.roles.is_time:
        estimator_class = estimators.NNCDERegressor
        parameters |= {
            "lower_bound": model_options.lower_bound,
            "upper_bound": model_options.upper_bound,
        }
    if not data.has_covariates:
        return estimator_class(recipe="marginal", **parameters)
    if model_options.paper:
        return estimator_class.paper(**parameters)
    return estimator_class(recipe="linear" if model_options.linear else "default", **parameters)


def fit_model(model: Any, data: FileData, file_options: FileOptions) -> None:
    """Fit `model`, and store the parsing options in its metadata."""
    exposure_argument = {} if data.exposure is None else {"exposure": data.exposure}
    model.fit(data.X, data.y, data.weight, data.groups, **exposure_argument)
    # The other commands use the metadata to parse their input in the same way.
    model.metadata_ = {
        "roles": asdict(data.roles),
        "identifiers": data.identifiers,
        "statuses": data.roles.list_statuses(data.table),
        "missing": file_options.missing or [],
    }


def _describe_fit(model: Any) -> list[str]:
    if not model.ensemble_.domain.is_time:
        return [f"The response is modelled as {model.support_.describe()}"]
    if hasattr(model, "hazard_ratios_"):
        table = model.hazard_ratios_
        lines = [table.to_string(index=False, float_format="{:.4g}".format, na_rep="")]
        if table["hazard_ratio"].isna().any():
            lines.append("A blank ratio indicates a collinear column or a level without events.")
        return lines
    return []


def run_fit(
    path: Path,
    output_path: Path,
    outcome_options: TrainingOptions,
    feature_options: FeatureOptions,
    file_options: FileOptions,
    model_options: ModelOptions,
) -> None:
    check_outputs([output_path], [path])
    model_options.check(outcome_options)
    data = read_and_describe(path, outcome_options, feature_options, file_options)
    model = create_estimator(data, model_options).set_params(verbose=sys.stderr.isatty())
    fit_model(model, data, file_options)
    model.save(output_path)
    if model.weight_type_:
        print(_WEIGHT_DESCRIPTIONS[model.weight_type_])
    print(*_describe_fit(model), f"Saved {output_path}", sep="\n")
