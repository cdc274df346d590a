"""The times that metrics use unless the caller passes one."""

import numpy as np

from nncde.metrics.evaluation_data import EvaluationData

# Beyond this quantile of the exit times, censoring weights have a high variance.
TRUNCATION_QUANTILE = 0.9


def get_evaluation_time(data: EvaluationData) -> float:
    """Return ``data.time``, or by default the median event time."""
    if data.time is not None:
        return data.time
    rows = data.survival.rows
    if not rows.event.any():
        raise ValueError("y has no events, so there is no default time. Pass the time to score.")
    return float(np.median(rows.stop[rows.event]))


def get_integration_limit(data: EvaluationData) -> float:
    """Return the 90th percentile of the exit times, or ``data.max_time`` if that is earlier."""
    exit_times = data.survival.rows.stop
    limit = float(np.quantile(exit_times, TRUNCATION_QUANTILE))
    return limit if data.max_time is None else min(limit, data.max_time)


def get_truncation_time(data: EvaluationData) -> float:
    """Return ``data.time``, or by default the float after `get_integration_limit`."""
    if data.time is not None:
        return data.time
    return float(np.nextafter(get_integration_limit(data), np.inf))
