"""A summary of how the columns of a training file were interpreted."""

from collections import Counter

import numpy as np

from nncde.data.arrays import parse_outcome
from nncde.data.columns import normalize_label
from nncde.data.encoding import Encoder
from nncde.data.outcome import Outcome
from nncde.io.names import find_column, normalize_name
from nncde.io.training import FileData

_MAX_PRINTED_COLUMNS = 60


def _describe_statuses(data: FileData, outcome: Outcome) -> list[str]:
    if not data.roles.status_column:
        return []
    # A subject's status is the value in its last row.
    episodes = outcome.episodes
    column = data.table[find_column(data.table, data.roles.status_column)]
    statuses = column.iloc[episodes.row[episodes.last_indices]].astype(object)
    values = statuses.where(statuses.notna(), "").map(normalize_label)
    counts = Counter(zip(values, episodes.event[episodes.last_indices], strict=True))
    event_description = "a cause" if data.roles.cause else "the event"
    lines = []
    for (value, is_event), count in sorted(counts.items()):
        interpretation = event_description if is_event else "censored"
        lines.append(f"  {column.name} = {value!r}: {count:,}, treated as {interpretation}")
    censored_values = {normalize_name(value) for value, is_event in counts if not is_event}
    if data.roles.event and len(censored_values) > 1:
        lines.append(
            "  Several values are censored. If one of them is a competing event, censoring it "
            "overestimates the cumulative incidence: use --cause and --censored."
        )
    return lines


def _describe_features(data: FileData, outcome: Outcome) -> list[str]:
    if not data.has_covariates:
        return ["Features: none, so the model is the marginal distribution"]
    encoder = Encoder.fit(data.X, outcome)
    lines = []
    for column_encoder, missing_count in zip(encoder.columns, data.X.isna().sum(), strict=True):
        missing_note = f"; {missing_count:,} missing, imputed and flagged" if missing_count else ""
        lines.append(f"  {column_encoder.name}: {column_encoder.describe()}{missing_note}")
    if len(lines) > _MAX_PRINTED_COLUMNS:
        lines[_MAX_PRINTED_COLUMNS:] = [f"  and {len(lines) - _MAX_PRINTED_COLUMNS:,} more"]
    return [f"Features: {', '.join(encoder.names[:_MAX_PRINTED_COLUMNS])}", *lines]


def describe_training_data(data: FileData) -> str:
    """Summarize the outcome, each status value, the dropped rows and each feature's encoding."""
    outcome = parse_outcome(data.y, data.roles.is_time)
    lines = [outcome.format_summary(), *_describe_statuses(data, outcome)]
    if data.roles.censored_response:
        lines.append(f"{data.roles.lower} and {data.roles.upper} limit a response, not a time")
    if data.exposure is not None:
        lines.append(f"The exposures in {data.roles.exposure} sum to {data.exposure.sum():,.6g}")
    if data.weight is not None:
        lines.append(f"The weights in {data.roles.weight} sum to {np.sum(data.weight):,.6g}")
    if data.missing_outcome_count:
        lines.append(f"Dropped {data.missing_outcome_count:,} row(s) without an outcome")
    if data.roles.start_date:
        lines.append(f"Times are days since {data.roles.start_date}")
    if data.late_row_count:
        limit = "the as-of date" if data.roles.start_date else "the end of follow-up"
        lines.append(f"Dropped {data.late_row_count:,} row(s) that start after {limit}")
    if data.groups is not None:
        count = len(np.unique(data.groups))
        lines.append(f"Rows with the same {data.roles.group} stay in one fold: {count:,} groups")
    lines += _describe_features(data, outcome)
    if data.identifiers:
        lines.append(f"Excluded identifier columns: {', '.join(data.identifiers)}")
    return "\n".join(lines)
