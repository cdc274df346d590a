import numpy as np
import pandas as pd
import pytest

from nncde import intervals, survival_outcome, visits_to_intervals
from nncde.data.arrays import parse_path_episodes
from tests import samples


@pytest.mark.parametrize(
    "event", [[1, 0], [1.0, 0.0], [True, False], ["YES", " no"], ["True", "FALSE"]]
)
def test_standard_event_codes_are_parsed(event):
    assert survival_outcome([1, 2], event)["event"].tolist() == [True, False]


@pytest.mark.parametrize("event", [[1, 2, 2], [0, 1, 2], ["dead", "alive", "2"]])
def test_other_event_codes_require_event_value(event):
    with pytest.raises(ValueError, match=r"'2'.*--event-value"):
        survival_outcome([1, 2, 3], event)
    assert survival_outcome([1, 2, 3], event, 2)["event"].tolist() == [
        str(value) == "2" for value in event
    ]


@pytest.mark.parametrize(
    ("start", "stop", "event", "message"),
    [
        ([0, 5], [5, 5], [0, 1], "does not end after it starts"),
        ([0, 4], [5, 8], [0, 1], "overlaps"),
        ([0, 5], [5, 8], [1, 0], "after the subject's event"),
    ],
)
def test_invalid_row_error_names_the_subject(start, stop, event, message):
    with pytest.raises(ValueError, match=f"Subject b: .*{message}"):
        intervals(["a", "b", "b"], [0, *start], [1, *stop], [1, *event])


def test_recurrent_events(examples):
    cgd = pd.read_csv(examples / "cgd.csv")
    with pytest.raises(ValueError, match=r"Subject 1: .*recurrent"):
        intervals(cgd.id, cgd.tstart, cgd.tstop, cgd.status)


def test_a_path_may_not_have_a_gap():
    model = samples.make_estimator("survival", "default", max_epochs=1).fit(
        *samples.simulate_treatment_switch(50)
    )
    with pytest.raises(ValueError, match="Subject 7: the path has a gap from 1 to 2"):
        model.predict_distribution([[0], [1]], intervals=intervals([7, 7], [0, 2], [1, 3]))
    late = model.predict_distribution([[1]], intervals=intervals([7], [2], [3]))
    expected = model.predict_distribution([[1]]).given_survival_to(2).survival([1, 2, 3])
    np.testing.assert_allclose(late.survival([1, 2, 3]), expected)


def test_values_are_forward_filled():
    visits = pd.DataFrame(
        {"id": 1, "day": [20, 0, 10, 40], "end": 30, "dead": 1, "lab": [np.nan, np.nan, 5, 9]}
    )
    X, y = visits_to_intervals(visits, id="id", visit="day", time="end", event="dead")
    np.testing.assert_array_equal(X["lab"], [np.nan, 5, 5])
    assert y.tolist() == [(1, 0, 10, False), (1, 10, 20, False), (1, 20, 30, True)]
    with pytest.raises(ValueError, match=r"Subject 1: .*differs"):
        visits_to_intervals(
            visits.assign(dead=[0, 0, 0, 1]), id="id", visit="day", time="end", event="dead"
        )


def test_events_and_person_time_are_conserved(examples):
    visits = pd.read_csv(examples / "pbcseq.csv")
    _, y = visits_to_intervals(
        visits, id="id", visit="day", time="futime", event="status", event_value=2
    )
    assert y["event"].sum() == 140
    assert (y["stop"] - y["start"]).sum() == visits.groupby("id").futime.first().sum()


def test_an_event_value_that_no_row_holds_is_an_error():
    with pytest.raises(ValueError, match="'Died'. Its values are 'Dead', 'Free', 'Relapse'"):
        survival_outcome([1, 2, 3], ["Free", "Dead", "Relapse"], ["Relapse", "Died"])


def test_rows_within_rounding_error_are_adjacent():
    y = intervals([1, 1, 1], [0, 0.3, 0.8], [0.1 + 0.2, 0.1 + 0.7, 1], [0, 0, 1])
    path = parse_path_episodes(y)
    np.testing.assert_array_equal(path.start[1:], path.stop[:-1])
