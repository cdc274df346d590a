"""``nncde predict``."""

import sys
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nncde.cli.fitted import get_training_roles, load_model, resolve_notation
from nncde.cli.options import FileOptions, PathOptions, PredictOptions
from nncde.cli.outputs import check_outputs
from nncde.cli.request import PredictionRequest, parse_numbers, rank_by_risk
from nncde.data.arrays import parse_start_stop_episodes
from nncde.data.columns import format_column_name, parse_nonnegative_times
from nncde.distribution import BeyondFollowUpWarning, Distribution, check_output_size
from nncde.estimators import NNCDEForecaster
from nncde.io.dates import compute_follow_up
from nncde.io.identifiers import is_identifier
from nncde.io.names import find_column, find_columns, normalize_name
from nncde.io.new_data import parse_new_data
from nncde.io.outcomes import build_outcome
from nncde.io.reading import find_blank_rows, read_table
from nncde.io.roles import Roles
from nncde.io.writing import check_table_path, write_csv, write_table

_PATH_ROLES = "id", "start", "stop", "visit", "start_date", "end_date"


def run_predict(
    model_path: Path,
    data_path: Path,
    predict_options: PredictOptions,
    path_options: PathOptions,
    file_options: FileOptions,
    output_path: Path | None,
    plot_path: Path | None,
    device: str,
) -> None:
    check_outputs([output_path, plot_path], [model_path, data_path])
    if output_path:
        check_table_path(output_path)
    request = PredictionRequest(
        parse_numbers("times", predict_options.times),
        parse_numbers("quantiles", predict_options.quantiles),
        parse_numbers("within", predict_options.within),
        predict_options.band,
    )
    model = load_model(model_path).set_params(device=device)
    domain = model.ensemble_.domain
    request = request.resolve_defaults(domain)
    table = read_table(data_path, model.encoder_.names, file_options.sheet)
    roles = _resolve_roles(
        Roles(**path_options.to_dict(), given=predict_options.given),
        get_training_roles(model),
        table.cells,
    )
    uses_survival_options = roles.given or roles.has_paths or roles.date_columns or request.within
    if uses_survival_options and not domain.is_time:
        raise ValueError("--given, --within, --start, --visit and dates require a survival model.")
    if roles.date_columns or (roles.id and roles.has_paths):
        table = table._replace(cells=table.cells[~find_blank_rows(table.cells)])
    check_output_size(len(table.cells), request.size * (1 + len(domain.causes)))
    id_columns = _find_id_columns(table.cells, model, roles)
    requested_columns = find_columns(table.cells, predict_options.keep or ())
    copied_columns = list(dict.fromkeys(id_columns + requested_columns))

    parsed = parse_new_data(model.encoder_, table, roles, resolve_notation(model, file_options))
    distribution, rows, origin = _predict_distribution(model, parsed, roles)
    horizon = distribution.horizon
    # With dates, the oldest active row is at the horizon, so its risk requires extrapolation.
    if predict_options.extrapolate or roles.date_columns:
        distribution = distribution.extrapolated()
    values = _compute_values(distribution, origin, request)
    copied_cells = table.cells.loc[rows, copied_columns].reset_index(drop=True)
    copied_cells = copied_cells.rename(columns={name: f"{name} (input)" for name in values})
    if plot_path:
        from nncde.plots import save_plot

        curve_labels = copied_cells.get(id_columns[0]) if id_columns else None
        save_plot(distribution.plot(labels=curve_labels), plot_path)
    result = pd.concat([copied_cells, values], axis=1)
    if predict_options.rank:
        result = result.loc[rank_by_risk(values)]
    if output_path:
        write_table(result, output_path)
    else:
        write_csv(result, sys.stdout)
    if roles.date_columns:
        # Without an output file, stdout contains the CSV table.
        totals = _format_totals(values, origin, request, roles, horizon)
        print(totals, file=sys.stdout if output_path else sys.stderr)


def _format_totals(
    values: pd.DataFrame,
    origin: np.ndarray,
    request: PredictionRequest,
    roles: Roles,
    horizon: float,
) -> str:
    lines = [f"{len(values):,} rows were active on {roles.as_of}"]
    for duration in request.within:
        expected_count = values[format_column_name("risk_within", duration)].sum()
        lines.append(f"Expected to end within {duration:g} days: {expected_count:,.1f}")
    is_beyond_horizon = origin + max(request.within, default=0) > horizon
    if is_beyond_horizon.any() or max(request.times, default=0) > horizon or request.quantiles:
        lines.append(f"The last hazard is extrapolated beyond {horizon:g} days of follow-up")
    return "\n".join(lines)


def _resolve_roles(specified: Roles, training_roles: Roles, cells: pd.DataFrame) -> Roles:
    """Combine the specified roles with the path roles of training whose columns are in `cells`."""
    column_keys = set(map(normalize_name, cells))
    default_columns = {
        role: name
        for role, name in training_roles.column_by_role.items()
        if role in _PATH_ROLES and normalize_name(name) in column_keys
    }
    roles = replace(Roles(), **default_columns | specified.column_by_role)
    if roles.date_columns or specified.as_of:
        as_of = specified.as_of or training_roles.as_of
        date_order = specified.date_order or training_roles.date_order
        if not (roles.start_date and as_of):
            raise ValueError("Prediction from dates requires both --start-date and --as-of.")
        return replace(roles, as_of=as_of, date_order=date_order)
    if roles.start and not (roles.stop or training_roles.id or specified.id):
        # Delayed entry only: a new subject has an entry time, but no exit time.
        return replace(roles, start=None, given=roles.given or roles.start)
    needs_id = roles.visit or (roles.start and training_roles.start and training_roles.id)
    if bool(roles.start) != bool(roles.stop) or (needs_id and not roles.id):
        raise ValueError(
            "Specify a covariate path with --id, --start and --stop, or --id and --visit."
        )
    return roles


def _predict_distribution(
    model: Any, table: pd.DataFrame, roles: Roles
) -> tuple[Distribution, pd.Index, np.ndarray]:
    """Return the distributions, the input line of each, and the time at which each starts."""
    feature_names = model.encoder_.names
    is_forecaster = isinstance(model, NNCDEForecaster)
    if roles.has_paths:
        table, y = build_outcome(roles, table, feature_names)
        distribution = model.predict_distribution(table[feature_names], intervals=y)
        episodes = parse_start_stop_episodes(y)
        # The columns copied to the output come from the subject's last row.
        table = table.iloc[episodes.row[episodes.last_indices]]
        origin = (
            episodes.stop[episodes.last_indices]
            if is_forecaster
            else episodes.start[episodes.first_indices]
        )
    elif is_forecaster:
        raise ValueError("A forecaster requires --id with --visit, or --start and --stop.")
    elif roles.date_columns:
        column_by_role = roles.select_columns(table)
        dates = column_by_role["start_date"], column_by_role.get("end_date")
        days, ended = compute_follow_up(*dates, roles.as_of, roles.date_order)
        if len(days) < len(table):
            warnings.warn(
                f"{len(table) - len(days):,} row(s) start after {roles.as_of}, and are dropped. "
                "If the file is more recent, specify its date with --as-of.",
                stacklevel=1,
            )
        if ended.all():
            raise ValueError(f"No row was active on {roles.as_of}.")
        table, origin = table.loc[days.index[~ended]], days[~ended].to_numpy()
        distribution = model.predict_distribution(table[feature_names]).given_survival_to(origin)
    else:
        distribution = model.predict_distribution(table[feature_names])
        origin = np.zeros(len(table))
    if roles.given:
        origin = np.maximum(parse_nonnegative_times(table[find_column(table, roles.given)]), origin)
        distribution = distribution.given_survival_to(origin)
    return distribution, table.index, origin


def _compute_values(
    distribution: Distribution, origin: np.ndarray, request: PredictionRequest
) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore", category=BeyondFollowUpWarning):
        parts = [
            pd.DataFrame(request.compute_columns(block, origin[indices]))
            for indices, block in distribution.iterate_blocks()
        ]
    values = pd.concat(parts, ignore_index=True)
    if incomplete_count := values.isna().any(axis=1).sum():
        entry = distribution.domain.earliest_entry
        early_reason = f"before the earliest delayed entry ({entry:g}) or " if entry > 0 else ""
        warnings.warn(
            f"{incomplete_count:,} of {len(distribution):,} rows have empty cells: those values "
            f"are {early_reason}beyond the last follow-up ({distribution.horizon:g}). Use "
            "--extrapolate to extend the last hazard.",
            stacklevel=1,
        )
    return values


def _find_id_columns(cells: pd.DataFrame, model: Any, roles: Roles) -> list[str]:
    """Return the identifier columns of `cells`, which are copied to the output."""
    specified = [find_column(cells, roles.id)] if roles.id else []
    if specified and roles.has_paths:
        return specified
    feature_keys = set(map(normalize_name, model.encoder_.names))
    group = model.metadata_.get("roles", {}).get("group")
    identifier_keys = set(map(normalize_name, [*model.metadata_.get("identifiers", ()), group]))
    non_features = [name for name in cells if normalize_name(name) not in feature_keys]
    return specified + [
        name
        for name in non_features
        if normalize_name(name) in identifier_keys or is_identifier(cells[name])
    ]
