"""Loading of a model, and reading of a file with the parsing options of its training file."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from nncde.cli.options import FileOptions, OutcomeOptions
from nncde.distribution import Distribution
from nncde.estimators import load
from nncde.io.cells import Notation
from nncde.io.missing_outcomes import require_outcomes
from nncde.io.names import normalize_name
from nncde.io.new_data import parse_new_data
from nncde.io.outcomes import build_outcome
from nncde.io.reading import find_blank_rows, read_table
from nncde.io.roles import Roles, parse_number_or_text
from nncde.io.totals import check_no_total_rows
from nncde.io.training import FileData


def load_model(path: Path) -> Any:
    model = load(path)
    if isinstance(model, Distribution):
        raise ValueError(f"{path} contains predictions, not a model.")
    return model


def get_training_roles(model: Any) -> Roles:
    """Return the roles that were used in training, without the weight and the group."""
    return replace(Roles(**model.metadata_.get("roles", {})), weight=None, group=None)


def resolve_notation(model: Any, file_options: FileOptions) -> Notation:
    """Return the parsing options, with the missing-value markers of training added."""
    missing = [*model.metadata_.get("missing", ()), *(file_options.missing or ())]
    return Notation(file_options.decimal, missing, file_options.sheet, file_options.encoding)


def _drop_absent_status_values(
    roles: Roles, statuses: list[str], training_statuses: list[str]
) -> Roles:
    """Remove the event and censoring values that do not occur in `statuses`.

    If every status occurred in training, an absent value is not a misspelling and must not raise an
    error.
    """
    status_keys = set(map(normalize_name, statuses))
    if not status_keys <= set(map(normalize_name, training_statuses)):
        return roles

    def filter_present(values: Sequence[str]) -> list[str]:
        return [
            value for value in values if normalize_name(parse_number_or_text(value)) in status_keys
        ]

    return replace(
        roles,
        event_value=filter_present(roles.event_value) or roles.event_value,
        censored=filter_present(["0"] if roles.censored is None else roles.censored),
    )


def read_test_data(
    model: Any,
    path: Path,
    outcome_options: OutcomeOptions,
    file_options: FileOptions,
    drop_missing: bool,
    use_groups_and_weights: bool = False,
) -> FileData:
    """Read X and y for `model`.

    The outcome columns default to those used in training. The group and weight columns do too, if
    requested and present in the file.
    """
    roles = get_training_roles(model).apply_overrides(outcome_options.to_dict())
    feature_names = model.encoder_.names
    roles.check()
    domain = model.ensemble_.domain
    if roles.lower:
        roles = replace(roles, censored_response=not domain.is_time)
    if roles.is_time != domain.is_time:
        if domain.is_time:
            raise ValueError("This is a survival model, so --target cannot be used.")
        raise ValueError("This is a regression model, so --target is required.")
    if bool(roles.exposure) != domain.has_exposure:
        if domain.has_exposure:
            raise ValueError("This model was fitted with an exposure, so --exposure is required.")
        raise ValueError("This model was fitted without an exposure, so --exposure cannot be used.")
    if bool(roles.cause) != bool(domain.causes):
        if domain.causes:
            raise ValueError("This model has competing causes, so --cause is required.")
        raise ValueError("This model has no competing causes, so --cause cannot be used.")
    notation = resolve_notation(model, file_options)
    table = read_table(path, [*feature_names, *roles.column_by_role.values()], notation)
    table = table._replace(cells=table.cells[~find_blank_rows(table.cells)])
    if use_groups_and_weights:
        training_roles = model.metadata_.get("roles", {})
        column_keys = set(map(normalize_name, table.cells))
        for role in "group", "weight":
            column = training_roles.get(role)
            if column and normalize_name(column) in column_keys:
                roles = replace(roles, **{role: column})
    parsed = parse_new_data(model.encoder_, table, roles, notation)
    check_no_total_rows(table.cells, parsed)
    complete_rows = require_outcomes(parsed, roles, drop_missing)
    if dropped_count := len(parsed) - len(complete_rows):
        warnings.warn(f"Dropped {dropped_count:,} row(s) without an outcome.", stacklevel=1)
    training_statuses = model.metadata_.get("statuses", [])
    roles = _drop_absent_status_values(roles, roles.list_statuses(complete_rows), training_statuses)
    rows, y = build_outcome(roles, complete_rows, feature_names)
    return FileData(rows[feature_names], y, roles, rows)
