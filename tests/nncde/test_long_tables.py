"""The shortcuts for tables with many rows, against the direct computations."""

import numpy as np
import pandas as pd
import pytest

from nncde import intervals
from nncde.data.arrays import parse_start_stop_episodes
from nncde.data.covariates import ROWS_PER_BLOCK
from nncde.data.encoding import Encoder
from nncde.data.episodes import count_times_until
from nncde.data.subjects import Subjects


def test_counts_of_times_allow_for_gaps_and_new_subjects():
    start, stop = np.array([0.0, 1, 3, 0, 2]), np.array([1.0, 2, 4, 2, 5])
    times = np.array([0.0, 1, 2.5, 4])
    expected = times.searchsorted([start, stop], "right")
    np.testing.assert_array_equal(count_times_until(times, start, stop), expected)


def test_subjects_with_equal_last_rows_are_duplicates_only_if_all_rows_are_equal():
    y = intervals(np.repeat([5, 3, 9, 4], 3), [0, 1, 2] * 4, [1, 2, 3] * 4)
    x = np.array([[0, 1, 2], [0, 7, 2], [0, 1, 2], [0, 1, 8]], np.float32).reshape(-1, 1)
    subjects = Subjects.from_episodes(x, parse_start_stop_episodes(y), np.ones(len(y)), None)
    assert subjects.codes.tolist() == [0, 1, 0, 2]


def test_separate_runs_of_one_id_are_one_subject():
    episodes = parse_start_stop_episodes(intervals([8, 8, 2, 8], [0, 1, 0, 2], [1, 2, 1, 3]))
    assert (episodes.subject.tolist(), episodes.row.tolist()) == ([0, 0, 0, 1], [0, 1, 3, 2])


def test_rows_merge_only_if_every_column_is_equal():
    times = np.arange(21.0)
    episodes = parse_start_stop_episodes(intervals(np.zeros(20), times[:-1], times[1:]))
    x = np.c_[np.arange(20), np.zeros(20)]
    x[4], x[11] = x[3], [10, 1]
    merged = episodes.merge_adjacent(x)
    assert merged.row.tolist() == [row for row in range(20) if row != 4]
    assert (merged.start[3], merged.stop[3]) == (3, 5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_table_of_several_blocks_is_standardized_as_a_whole(dtype):
    values = np.linspace(1e4, 1e4 + 3, 2 * ROWS_PER_BLOCK + 5).astype(dtype)
    values[-2] = np.nan
    frame = pd.DataFrame({"dose": values})
    encoder = Encoder.fit(frame)
    columns = np.c_[values.astype(float), np.isnan(values)]
    expected = np.nan_to_num((columns - np.nanmean(columns, 0)) / np.nanstd(columns, 0))
    np.testing.assert_allclose(encoder.transform(frame), expected, rtol=1e-6, atol=1e-6)
    frame.iloc[-1] = np.inf
    for encode in Encoder.fit, encoder.transform:
        with pytest.raises(ValueError, match=f"'inf' in row {len(frame) - 1}"):
            encode(frame)
