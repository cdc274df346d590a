"""Follow-up times from dates and timedeltas."""

import io

import numpy as np
import pandas as pd
import pytest

from nncde import NNCDESurvival, survival_outcome
from nncde.io.dates import compute_follow_up
from tests import samples

pytestmark = pytest.mark.filterwarnings("default")


def compute_durations(starts, ends, as_of="2026-12-31", order=None):
    lines = range(2, 2 + len(starts))
    columns = pd.Series(starts, lines, name="from"), pd.Series(ends, lines, name="to", dtype=object)
    result = compute_follow_up(*columns, as_of, order)
    return list(zip(result.days, result.ended, strict=True))


@pytest.mark.parametrize(
    "date_format",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y", "%Y-%m-%d %H:%M", "%Y%m%d"],
)
def test_common_date_formats_give_equal_durations(date_format):
    first, second, end = pd.to_datetime(["2026-01-02", "2026-12-01", "2026-01-30"]).strftime(
        date_format
    )
    assert compute_durations([first, second], [end, None]) == [(28, True), (30, False)]


def test_dates_after_as_of_are_censored_or_dropped():
    assert compute_durations(["2026-12-01", "2027-01-02"], ["2027-01-03", None]) == [(30, False)]


@pytest.mark.parametrize(
    ("starts", "ends", "message"),
    [
        (["01/01/2026", "02/03/2026"], [None, None], "line 3.*day or the month first"),
        (["13/01/2026", "01/13/2026"], [None, None], "line 2, with the day first.*line 3"),
        (["2026-01-01", "2026-05-01"], [None, "2026-04-30"], "Line 3 ends on 30 Apr 2026, before"),
        (["2026-01-01", "2026-02-30"], [None, None], "line 3, which is not a date"),
    ],
)
def test_invalid_or_ambiguous_date_error_names_the_line(starts, ends, message):
    with pytest.raises(ValueError, match=message):
        compute_durations(starts, ends)


def test_date_order_resolves_ambiguous_dates():
    assert compute_durations(["02/03/2026"], ["04/03/2026"], order="dmy") == [(2, True)]
    assert compute_durations(["02/03/2026"], ["04/03/2026"], order="mdy") == [(59, True)]


def test_timedeltas_are_converted_to_days():
    X, y = samples.simulate_censored(100)
    timedelta_outcome = survival_outcome(pd.to_timedelta(y["time"], "D"), y["event"])
    np.testing.assert_allclose(timedelta_outcome["time"], y["time"])
    distribution = NNCDESurvival(recipe="linear").fit(X, timedelta_outcome).predict_distribution(X)
    np.testing.assert_array_equal(
        distribution.survival(pd.Timedelta(12, "h")), distribution.survival(0.5)
    )


def test_risk_of_active_rows_starts_at_the_as_of_date(cli):
    rng, as_of_date = np.random.default_rng(0), pd.Timestamp("2026-12-31")
    plan = rng.choice(["monthly", "yearly"], 4000)
    rate = np.where(plan == "monthly", 1 / 300, 1 / 1500)
    joined = as_of_date - pd.to_timedelta(rng.integers(1, 1000, 4000), "D")
    left = joined + pd.to_timedelta(np.ceil(rng.exponential(1 / rate)), "D")
    table = pd.DataFrame({"plan": plan, "joined": joined, "left": left.where(left <= as_of_date)})
    table.to_csv("data.csv", index_label="id")
    dates = "--start-date", "joined", "--end-date", "left", "--as-of", "2026-12-31"
    assert cli("fit", "data.csv", *dates, "-o", "m.nncde")[0] == 0
    _, stdout, stderr = cli(
        "predict", "m.nncde", "data.csv", "--within", 90, "--band", 0.9, "--rank"
    )
    risks = pd.read_csv(io.StringIO(stdout), index_col="id")
    assert set(risks.index) == set(table.index[table["left"].isna()])
    risk, lower, upper = (risks[name] for name in risks)
    assert risk.is_monotonic_decreasing
    assert ((lower <= risk) & (risk <= upper)).all()
    assert np.abs(risk + np.expm1(-90 * rate[risks.index])).mean() < 0.015
    assert f"within 90 days: {risk.sum():,.1f}" in stderr
