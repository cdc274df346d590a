import csv
import io
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nncde import load
from tests import samples

pytestmark = pytest.mark.filterwarnings("default")
FIT_ARGUMENTS = "fit", "data.csv", "--time", "months", "--event", "died", "-o", "m.nncde"


@pytest.fixture
def patients(cli):
    X, y = samples.simulate_censored(80)
    table = pd.DataFrame(
        {
            "row": np.arange(80) + 1,
            "patient_id": [f"{i:04}" for i in range(79)] + ["=1+1"],
            "dose": X[:, 0].round(2),
            "arm": np.where(X[:, 1] > 0, "new", "old"),
            "months": y["time"].round(2) + 0.5,
            "died": np.where(y["event"], "Yes", "No"),
        }
    )
    table.to_csv("data.csv", index=False)
    return table


def test_fit_reports_categories_that_differ_only_in_case(cli, patients):
    patients.loc[0, "arm"] = "NEW"
    patients.to_csv("data.csv", index=False)
    assert "differ only in letter case: 'NEW', 'new'" in cli(*FIT_ARGUMENTS)[2]


def test_identifiers_are_excluded_from_features_and_copied_to_the_output(cli, patients):
    exit_code, stdout, _ = cli(*FIT_ARGUMENTS)
    event_count = (patients.died == "Yes").sum()
    assert exit_code == 0
    assert f"{event_count} events, {80 - event_count} censored" in stdout
    assert "Features: dose, arm\n" in stdout
    assert "Excluded identifier columns: row, patient_id" in stdout
    rows = list(csv.reader(io.StringIO(cli("predict", "m.nncde", "data.csv", "--times", "1")[1])))
    assert rows[0] == ["row", "patient_id", "survival_1"]
    assert [rows[1][1], rows[-1][1]] == ["0000", "'=1+1"]
    expected = load("m.nncde").predict_distribution(patients).survival(1)[:, 0]
    np.testing.assert_allclose([float(row[2]) for row in rows[1:]], expected)


def test_predict_conditions_on_the_given_time(cli, patients):
    cli(*FIT_ARGUMENTS)
    options = "--given", "months", "--within", "0.5", "-o", "out.csv", "--plot", "out.png"
    _, _, stderr = cli("predict", "m.nncde", "data.csv", *options)
    distribution = load("m.nncde").predict_distribution(patients)
    given_times = patients[["months"]].to_numpy()
    risk = pd.read_csv("out.csv")["risk_within_0.5"]
    in_horizon = given_times[:, 0] + 0.5 <= distribution.horizon
    expected = 1 - distribution[in_horizon].survival(given_times[in_horizon] + 0.5) / distribution[
        in_horizon
    ].survival(given_times[in_horizon])
    np.testing.assert_allclose(risk[in_horizon], expected[:, 0])
    assert f"{(~in_horizon).sum()} of 80 rows have empty cells" in stderr
    assert risk[~in_horizon].isna().all()
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


def test_evaluate_defaults_to_the_training_columns(cli, patients):
    cli("fit", "data.csv", "--target", "months", "--exclude", "died", "-o", "m.nncde")
    stdout = cli("evaluate", "m.nncde", "data.csv", "--plot", "pit.pdf")[1]
    mse = np.mean((load("m.nncde").predict(patients) - patients.months) ** 2)
    assert pd.read_csv(io.StringIO(stdout), index_col=0).value["mse"] == pytest.approx(
        mse, rel=1e-4
    )


def test_start_stop_predictions_match_the_python_api(cli):
    X, y = samples.simulate_treatment_switch(80)
    pd.DataFrame(y).assign(drug=X[:, 0]).to_csv("data.csv", index=False)
    cli(
        "fit",
        "data.csv",
        *shlex.split("--id id --start start --stop stop --event event -o m.nncde"),
    )
    table = pd.read_csv(io.StringIO(cli("predict", "m.nncde", "data.csv", "--times", "3")[1]))
    expected = load("m.nncde").predict_distribution(X, intervals=y).survival(3)[:, 0]
    assert table["id"].tolist() == list(range(80))
    np.testing.assert_allclose(table["survival_3"], expected, rtol=1e-6)
    assert "landmark_brier,0." in cli("evaluate", "m.nncde", "data.csv", "--landmark", 1, 2)[1]


def parse_stdout_table(result):
    assert result[0] == 0, result[2]
    return pd.read_csv(io.StringIO(result[1]))


def test_fit_describes_each_status_and_column(cli, patients):
    patients["died"] = ["moved", "alive", "dead", "dead"] * 20
    patients.loc[:2, "months"] = np.nan
    patients.to_csv("data.csv", index=False)
    assert "--drop-missing-outcomes" in cli(*FIT_ARGUMENTS, "--event-value", "dead")[2]
    stdout = cli(*FIT_ARGUMENTS, "--event-value", "dead", "--drop-missing-outcomes")[1]
    for line in (
        "Dropped 3 row(s)",
        "'dead': 39, treated as the event",
        "'moved': 19, treated as censored",
        "overestimates the cumulative incidence",
        "arm: categories 'new', 'old'",
    ):
        assert line in stdout


def test_evaluate_accepts_a_file_without_one_event_value(cli, patients):
    patients["died"] = ["relapse", "alive", "dead", "dead"] * 20
    patients.to_csv("data.csv", index=False)
    cli(*FIT_ARGUMENTS, "--event-value", "dead", "--event-value", "relapse")
    patients.query("died != 'relapse'").to_csv("test.csv", index=False)
    assert cli("evaluate", "m.nncde", "test.csv")[0] == 0
    patients.replace("relapse", "relapsed").to_csv("test.csv", index=False)
    assert "holds the event value 'relapse'" in cli("evaluate", "m.nncde", "test.csv")[2]


def test_repeated_identifier_becomes_a_group_unless_passed_as_id(cli, patients):
    pd.concat([patients, patients]).drop(columns="row").to_csv("data.csv", index=False)
    assert "same patient_id stay in one fold: 80 groups" in cli(*FIT_ARGUMENTS)[1]
    stderr = cli(*FIT_ARGUMENTS, "--id", "patient_id")[2]
    assert all(option in stderr for option in ("--visit", "--start", "--group patient_id"))


def test_visit_predictions_match_the_python_api(cli):
    X, y = samples.simulate_treatment_switch(80)
    final_outcomes = pd.DataFrame(y).groupby("id")[["stop", "event"]].transform("last")
    visits = final_outcomes.assign(id=y["id"], day=y["start"], drug=X[:, 0])
    visits.to_csv("data.csv", index=False)
    cli("fit", "data.csv", *shlex.split("--id id --visit day --time stop --event event -o m"))
    visits[["id", "day", "drug"]].to_csv("new.csv", index=False)
    actual = parse_stdout_table(cli("predict", "m", "new.csv", "--times", 3))["survival_3"]
    model = samples.make_estimator("survival", "default").fit(X, y)
    expected = model.predict_distribution(X, intervals=y).survival(3)[:, 0]
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_delayed_entry_requires_no_id_and_within_starts_at_entry(cli):
    rng = np.random.default_rng(0)
    entry, smoker = rng.uniform(100, 110, 2000), rng.integers(0, 2, 2000)
    exit_time = entry + rng.exponential(np.where(smoker, 5, 10))
    table = pd.DataFrame({"smoker": smoker, "enter": entry, "exit": exit_time, "died": 1})
    table.to_csv("data.csv", index=False)
    cli("fit", "data.csv", "--start", "enter", "--stop", "exit", "--event", "died", "-o", "m")
    assert "c_index,0.5" in cli("evaluate", "m", "data.csv")[1]
    for text in "smoker,enter,exit\n0,105,106\n1,108,109\n", "smoker,enter\n0,105\n1,108\n":
        Path("new.csv").write_text(text)
        risk = parse_stdout_table(cli("predict", "m", "new.csv", "--within", 5))["risk_within_5"]
        np.testing.assert_allclose(risk, 1 - np.exp([-0.5, -1]), atol=0.05)


def test_predict_preserves_interior_blank_rows(cli, patients):
    cli(*FIT_ARGUMENTS)
    Path("new.csv").write_text("dose,arm\n,\n0.5,new\n,\n\n0.1,old\n,\n")
    assert len(parse_stdout_table(cli("predict", "m.nncde", "new.csv"))) == 3


def test_missing_marker_is_stored_in_the_model(cli, patients):
    patients.assign(dose=patients["dose"].where(patients.index > 50, -99)).to_csv("data.csv")
    assert "51 missing" in cli(*FIT_ARGUMENTS, "--missing", "-99")[1]
    Path("new.csv").write_text("dose,arm\n-99.0,new\nNA,new\n0.9,new\n")
    with_marker, with_na, with_value = parse_stdout_table(
        cli("predict", "m.nncde", "new.csv")
    ).iloc[:, 0]
    assert with_marker == with_na != with_value


@pytest.mark.parametrize(
    ("name", "read_output"),
    [
        ("out.xlsx", lambda path: pd.read_excel(path, engine="openpyxl")),
        ("out.pq", pd.read_parquet),
        ("out.csv.gz", lambda path: pd.read_csv(path).replace("'=1+1", "=1+1")),
        ("out.tsv", lambda path: pd.read_csv(path, sep="\t").replace("'=1+1", "=1+1")),
    ],
)
def test_output_format_follows_the_suffix(cli, patients, name, read_output):
    cli(*FIT_ARGUMENTS)
    cli("predict", "m.nncde", "data.csv", "--times", 1, "-o", name)
    expected = load("m.nncde").predict_distribution(patients).survival(1)[:, 0]
    np.testing.assert_allclose(read_output(name)["survival_1"], expected)
    assert read_output(name)["patient_id"].tolist() == patients["patient_id"].tolist()


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("fit none.csv --target y -o m", "none.csv: No such file"),
        ("fit data.csv --time months -o m", "--time and --event"),
        ("fit data.csv --target weeks -o m", "no column 'weeks'"),
        ("fit data.csv --time months --event arm -o m", "'new', 'old'."),
        ("fit data.csv --time months --event died --event-value dead -o m", "are 'No', 'Yes'"),
        ("fit data.csv --target months -o data.csv", "would be overwritten"),
        ("fit data.csv --target months -o none/m", "does not exist"),
        ("fit data.csv --target months -o m --device gpu", "device"),
        ("fit data.csv --target months -o m --device mps", "double precision"),
        ("predict m data.csv -o out.json", "Cannot write out.json"),
        ("predict data.csv data.csv", "not an NNCDE model"),
        ("predict m data.csv --times soon", "--times takes numbers"),
    ],
)
def test_errors_are_printed_as_one_line(cli, patients, arguments, expected_message):
    exit_code, _, stderr = cli(*arguments.split())
    assert (exit_code, stderr.count("\n")) == (1, 1)
    assert expected_message in stderr


def test_app_does_not_import_numerical_libraries():
    code = "import sys, nncde.cli.app; print({'torch', 'pandas', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
