"""Outcomes in files: blank cells, dates, and tables without covariates."""

import io

import numpy as np
import pandas as pd
import pytest

from nncde.io.cells import Notation
from nncde.io.roles import Roles
from nncde.io.training import Selection, read_training_data

pytestmark = pytest.mark.filterwarnings("default")
DATE_ROLES = {"start_date": "a", "end_date": "b", "as_of": "2026-12-31"}
STATUSES = np.tile(["alive", "dead"], 100)


@pytest.fixture
def read_outcome(tmp_path):
    def write_and_read(columns, drop_missing=False, **roles):
        pd.DataFrame(columns).assign(x=1).to_csv(tmp_path / "data.csv", index=False)
        selection = Selection(drop_missing_outcomes=drop_missing)
        return read_training_data(tmp_path / "data.csv", Roles(**roles), selection, Notation()).y

    return write_and_read


@pytest.fixture
def run_command(cli):
    def run_and_check(command):
        exit_code, stdout, stderr = cli(*command.split())
        assert exit_code == 0, stderr
        return stdout, stderr

    return run_and_check


@pytest.mark.parametrize("drop_missing", [False, True])
@pytest.mark.parametrize(
    "roles",
    [
        {"time": "t", "event": "s", "event_value": ["dead"]},
        {"time": "t", "cause": "s", "censored": ["alive"]},
        {"start": "entry", "stop": "t", "event": "s", "event_value": ["dead"]},
    ],
)
@pytest.mark.parametrize(
    ("name", "blank_rows", "expected_message"),
    [
        ("t", slice(0, None, 2), "exactly the 100 censored rows"),
        ("t", slice(1, None, 2), "exactly the 100 rows with an event"),
        ("t", slice(0, 80, 2), "40% of the censored rows and 0%"),
        ("s", slice(0, None, 2), "no other row is censored"),
    ],
)
def test_informative_blanks_are_never_dropped(
    read_outcome, drop_missing, roles, name, blank_rows, expected_message
):
    columns = {"entry": 0, "t": np.full(200, 5, object), "s": STATUSES.astype(object)}
    columns[name][blank_rows] = None
    with pytest.raises(ValueError, match=expected_message) as error:
        read_outcome(columns, drop_missing, **roles)
    assert "--drop-missing-outcomes" not in str(error.value)


def test_blanks_unrelated_to_the_status_are_dropped(read_outcome):
    columns = {"t": [None] * 61 + [5] * 139, "s": STATUSES}
    assert len(read_outcome(columns, True, time="t", event="s", event_value=["dead"])) == 139


@pytest.mark.parametrize("date_format", ["%d/%m/%y", "%m/%d/%y %H:%M", "%d-%b-%y", "%d%b%y"])
def test_two_digit_years_get_the_right_century(read_outcome, date_format):
    starts = pd.to_datetime(["1972-02-29", "1935-03-24", "1999-12-31", "2020-05-13"])
    ends = pd.to_datetime(["1994-04-28", "1940-01-20", "2000-02-29", "2035-05-13"])
    columns = {"a": starts.strftime(date_format), "b": ends.strftime(date_format)}
    y = read_outcome(columns, **DATE_ROLES)
    expected_days = (ends.where(ends < "2027", pd.Timestamp("2026-12-31")) - starts).days
    assert y["time"].tolist() == expected_days.tolist()
    assert y["event"].tolist() == [True, True, True, False]


def test_two_digit_end_before_its_start_is_rejected(read_outcome):
    with pytest.raises(ValueError, match="ends on 13 May 2019, before its start"):
        read_outcome({"a": ["13/05/20"], "b": ["13/05/19"]}, **DATE_ROLES)


@pytest.mark.parametrize(
    "end",
    [
        "2026-12-31T17:00-08:00",
        "2026-12-31 00:00:00+01:00",
        "2026-12-31T23:59:59.999Z",
        "20261231T170000-0800",
        "Thu, 31 Dec 2026 23:30:00 -0500",
        "Thu Dec 31 23:30:00 PST 2026",
        "12/31/2026 11:30 PM",
        "31DEC2026:23:30:00",
    ],
)
def test_timestamp_keeps_the_day_as_written(read_outcome, end):
    y = read_outcome({"a": ["2026-12-01T00:00+01:00"], "b": [end]}, **DATE_ROLES)
    assert y.tolist() == [(True, 30)]


def test_day_and_month_are_never_swapped(read_outcome):
    y = read_outcome({"a": ["10:00 01/12/2026"], "b": ["31/12/2026"]}, **DATE_ROLES)
    assert y.tolist() == [(True, 30)]
    with pytest.raises(ValueError, match="'2026-13-01' in line 2, which is not a date"):
        read_outcome({"a": ["2026-13-01"], "b": ["2026-12-31"]}, **DATE_ROLES)


def test_open_ended_date_is_not_an_event(read_outcome):
    columns = {"a": ["2026-12-01"], "b": ["9999-12-31"]}
    assert read_outcome(columns, **DATE_ROLES).tolist() == [(False, 30)]
    with pytest.raises(ValueError, match=r"distant future.*--as-of"):
        read_outcome(columns, start_date="a", end_date="b")


def test_event_without_an_end_date_is_rejected(read_outcome):
    columns = {"a": "2026-12-01", "b": ["2026-12-03", None, None], "s": [1, 0, 1]}
    with pytest.raises(ValueError, match="Line 4 has the event '1' in 's', but no date"):
        read_outcome(columns, event="s", **DATE_ROLES)


def test_censored_cause_may_occur_only_in_active_rows(read_outcome):
    columns = {"a": "2026-12-01", "b": ["2026-12-03", None, None], "s": ["price", "active", None]}
    y = read_outcome(columns, cause="s", censored=["active"], **DATE_ROLES)
    assert y[["event", "time"]].tolist() == [(True, 2), (False, 30), (False, 30)]


@pytest.mark.parametrize("status_options", ["--event closed", "--cause closed --censored 0"])
def test_rows_censored_on_the_as_of_date_are_active(run_command, status_options):
    rng, as_of_date = np.random.default_rng(0), pd.Timestamp("2026-06-30")
    opened = as_of_date - pd.to_timedelta(rng.integers(1, 1000, 1500), "D")
    closed = opened + pd.to_timedelta(np.ceil(rng.exponential(600, 1500)), "D")
    is_closed = closed <= as_of_date
    table = pd.DataFrame(
        {"a": opened, "b": closed.where(is_closed, as_of_date), "closed": is_closed.astype(int)}
    )
    table.loc[1500] = pd.Timestamp("2026-01-01"), as_of_date, 1
    table.loc[1501] = pd.Timestamp("2026-01-01"), pd.Timestamp("2026-02-01"), 0
    table.to_csv("data.csv", index_label="id")
    run_command(
        f"fit data.csv --start-date a --end-date b --as-of 2026-06-30 {status_options} -o m"
    )
    stdout, stderr = run_command("predict m data.csv --within 90")
    risks = pd.read_csv(io.StringIO(stdout))
    assert risks["id"].tolist() == np.flatnonzero(~is_closed).tolist()
    assert risks["risk_within_90"].mean() == pytest.approx(-np.expm1(-90 / 600), abs=0.02)
    assert "1 row(s) are censored before 2026-06-30" in stderr


def test_life_table_without_covariates_gives_the_kaplan_meier_curve(run_command):
    hours = np.arange(1, 13) * 100
    table = pd.DataFrame({"hours": hours.repeat(2), "failed": [1, 0] * 12, "units": [30, 170] * 12})
    table.to_csv("data.csv", index=False)
    stdout, _ = run_command("fit data.csv --time hours --event failed --weight units -o m")
    assert "Features: none" in stdout
    expected = np.prod(1 - 30 / (2400 - 200 * np.arange(6)))
    for data_argument, row_count in ("", 1), ("data.csv", 24):
        stdout, _ = run_command(f"predict m {data_argument} --times 600")
        survival = pd.read_csv(io.StringIO(stdout))["survival_600"]
        assert survival.tolist() == pytest.approx([expected] * row_count, abs=0.005)
