"""Landmark data from start/stop rows: the history at each start, and the residual time."""

import numpy as np
import pandas as pd

from nncde.data.arrays import build_right_censored_y
from nncde.data.columns import normalize_label, parse_floats
from nncde.data.episodes import Episodes
from nncde.data.text import is_category

LANDMARK_COLUMN = "(landmark)"
_SIGNIFICANT_DIGITS = (
    12  # residual times are rounded to this precision, so that equal durations stay tied
)


def find_time_varying_columns(frame: pd.DataFrame, episodes: Episodes) -> tuple[int, ...]:
    """Return the indices of the numeric columns that vary within at least one subject."""
    has_predecessor = episodes.has_predecessor()[1:]
    varying_indices = []
    for index, (_, column) in enumerate(frame.items()):
        if not is_category(column):
            differences = np.diff(parse_floats(column, is_feature=True)[episodes.row])[
                has_predecessor
            ]
            if np.nan_to_num(differences).any():
                varying_indices.append(index)
    return tuple(varying_indices)


def format_derived_names(name: str) -> tuple[str, str]:
    """Return the names of the change and trend features of the column `name`."""
    return f"{name} (change)", f"{name} (trend)"


def build_history_features(
    frame: pd.DataFrame,
    episodes: Episodes,
    varying_indices: tuple[int, ...],
    landmark_indices: np.ndarray,
) -> pd.DataFrame:
    """Build the features of each episode in `landmark_indices`, without using later rows.

    They are the current values, the landmark time and, for each column in `varying_indices`, its
    change since the previous row and its slope since the first row.
    """
    first_indices = episodes.first_indices[episodes.subject[landmark_indices]]
    previous_indices = np.maximum(landmark_indices - 1, first_indices)
    landmark_times = episodes.start[landmark_indices]
    elapsed = np.where(
        landmark_indices > first_indices, landmark_times - episodes.start[first_indices], np.inf
    )
    derived_columns = {LANDMARK_COLUMN: landmark_times}
    for index in varying_indices:
        values = parse_floats(frame.iloc[:, index], is_feature=True)[episodes.row]
        change_name, trend_name = format_derived_names(normalize_label(frame.columns[index]))
        derived_columns[change_name] = np.nan_to_num(
            values[landmark_indices] - values[previous_indices]
        )
        derived_columns[trend_name] = (
            np.nan_to_num(values[landmark_indices] - values[first_indices]) / elapsed
        )
    current = frame.iloc[episodes.row[landmark_indices]].reset_index(drop=True)
    return pd.concat([current, pd.DataFrame(derived_columns)], axis=1)


def build_residual_outcome(
    y: np.ndarray, episodes: Episodes, landmark_indices: np.ndarray
) -> np.ndarray:
    """Return the outcome measured from the start of each episode in `landmark_indices`.

    A gap in follow-up censors it.
    """
    exit_indices = episodes.find_contiguous_end_indices()[landmark_indices]
    resolution = 10.0 ** (np.ceil(np.log10(episodes.stop.max())) - _SIGNIFICANT_DIGITS)
    durations = episodes.stop[exit_indices] - episodes.start[landmark_indices]
    residual_times = np.maximum(np.round(durations / resolution), 1) * resolution
    return build_right_censored_y(
        y[episodes.row[exit_indices]], residual_times, episodes.event[exit_indices]
    )
