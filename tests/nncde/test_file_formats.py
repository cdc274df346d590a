"""Workbooks, SPSS, Stata and SAS files, encodings, and category labels."""

import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter

from nncde.data.encoding import Encoder
from nncde.data.text import is_category
from nncde.io.cells import Notation
from nncde.io.new_data import parse_new_data
from nncde.io.reading import read_table
from nncde.io.roles import Roles
from nncde.io.training import Selection, read_training_data

TABLE = pd.DataFrame({"time": [1.5, 2, 3.25], "event": [1.0, 0, 1], "x": [1.0, 2, 3]})
EXPECTED_Y = [(True, 1.5), (False, 2), (True, 3.25)]


def read_file(path, **notation):
    roles = Roles(time="time", event="event")
    return read_training_data(path, roles, Selection(), Notation(**notation))


@pytest.mark.parametrize(
    ("name", "write_file"), [("a.sav", pyreadstat.write_sav), ("a.dta", pyreadstat.write_dta)]
)
def test_values_may_share_a_label(tmp_path, name, write_file):
    labels = {"x": {1: "control", 2: "treated", 3: "treated"}}
    write_file(TABLE, tmp_path / name, variable_value_labels=labels)
    data = read_file(tmp_path / name)
    assert data.y.tolist() == EXPECTED_Y
    assert data.X["x"].tolist() == ["control", "treated", "treated"]


def test_padded_text_in_a_typed_file_is_stripped(tmp_path):
    pyreadstat.write_sav(TABLE.assign(x=[" 1.5", " NA", "10"]), tmp_path / "a.sav")
    np.testing.assert_array_equal(read_file(tmp_path / "a.sav").X["x"], [1.5, np.nan, 10])


def test_spss_user_missing_value_is_missing(tmp_path):
    pyreadstat.write_sav(
        TABLE,
        tmp_path / "a.sav",
        variable_value_labels={"x": {3: "refused"}},
        missing_ranges={"x": [3]},
    )
    np.testing.assert_array_equal(read_file(tmp_path / "a.sav").X["x"], [1, 2, np.nan])


@pytest.mark.parametrize(
    ("name", "write_file", "date_format"),
    [("a.sav", pyreadstat.write_sav, "EDATE10"), ("a.dta", pyreadstat.write_dta, "%tdnn/dd/CCYY")],
)
def test_typed_dates_give_durations(tmp_path, name, write_file, date_format):
    table = pd.DataFrame({"a": ["2026-01-02", "2026-12-01"], "b": ["2026-01-30", None]})
    table = table.apply(lambda column: pd.to_datetime(column).dt.date)
    write_file(table, tmp_path / name, variable_format=dict.fromkeys(table, date_format))
    roles = Roles(start_date="a", end_date="b", as_of="2026-12-31")
    data = read_training_data(tmp_path / name, roles, Selection(), Notation())
    assert data.y.tolist() == [(True, 28), (False, 30)]


def test_sas_file_in_another_encoding_requires_the_option(tmp_path):
    path = tmp_path / "a.xpt"
    pyreadstat.write_xport(TABLE.assign(x=["Z_rich", "Bern", "Bern"]), path)
    path.write_bytes(path.read_bytes().replace(b"Z_rich", "Zürich".encode("cp1252")))
    with pytest.raises(ValueError, match=r"not in utf-8.*--encoding windows-1252"):
        read_file(path)
    assert read_file(path, encoding="windows-1252").X["x"].iloc[0] == "Zürich"


def test_utf16_without_a_byte_order_mark_requires_the_option(tmp_path):
    TABLE.to_csv(tmp_path / "a.txt", index=False, encoding="utf-16-le")
    with pytest.raises(ValueError, match="UTF-16 without a byte-order mark"):
        read_file(tmp_path / "a.txt")
    assert read_file(tmp_path / "a.txt", encoding="utf-16-le").y.tolist() == EXPECTED_Y


@pytest.fixture
def workbook(tmp_path):
    """An open workbook with a merged title in row 1, and `TABLE` without x in rows 2 to 5."""
    book = xlsxwriter.Workbook(tmp_path / "a.xlsx")
    sheet = book.add_worksheet()
    sheet.merge_range("A1:C1", "Trial")
    sheet.write_row("A2", list(TABLE))
    sheet.write_column("A3", TABLE["time"])
    sheet.write_column("B3", TABLE["event"])
    return book


def test_merged_cells_have_the_merged_value(tmp_path, workbook):
    workbook.worksheets()[0].merge_range("C3:D4", "North")
    workbook.close()
    assert read_file(tmp_path / "a.xlsx").X.fillna("").to_dict("list") == {
        "x": ["North", "North", ""]
    }


def test_error_cell_is_rejected_as_in_a_csv_file(tmp_path, workbook):
    sheet = workbook.worksheets()[0]
    sheet.write_formula("C3", "=NA()", value="#N/A")
    sheet.write_formula("C4", "=1/0", value="#DIV/0!")
    sheet.write("C5", 7)
    workbook.close()
    with pytest.raises(ValueError, match="'x' has '#DIV/0!' in row 4"):
        Encoder.fit(read_file(tmp_path / "a.xlsx").X)


def test_numeric_cells_are_unaffected_by_decimal_commas_in_text_cells(tmp_path):
    TABLE.assign(time=1.137, x="0,5").to_excel(tmp_path / "a.xlsx", index=False)
    with pytest.raises(ValueError, match="--decimal"):
        read_file(tmp_path / "a.xlsx")
    data = read_file(tmp_path / "a.xlsx", decimal=",")
    assert (data.y["time"][0], data.X["x"].iloc[0]) == (1.137, 0.5)


def write_ods(path, attribute):
    """Write a sheet of two rows. `attribute` is added to the cell that holds x."""
    cell = '<table:table-cell office:value-type="string" {}><text:p>{}</text:p></table:table-cell>'
    header = "".join(cell.format("", name) for name in TABLE)
    row = cell.format("", 2) + cell.format("", 1) + cell.format(attribute, "North")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml",
            f'<table:table table:name="a"><table:table-row>{header}</table:table-row>'
            f"<table:table-row>{row}</table:table-row></table:table>",
        )


def test_ods_file_is_rejected_only_with_merged_rows(tmp_path):
    write_ods(tmp_path / "a.ods", 'table:number-rows-spanned="1"')
    assert read_file(tmp_path / "a.ods").y.tolist() == [(True, 2)]
    write_ods(tmp_path / "a.ods", 'table:number-rows-spanned="2"')
    with pytest.raises(ValueError, match="merged across rows"):
        read_file(tmp_path / "a.ods")


@pytest.mark.parametrize(
    "levels",
    [
        ["< 1 year", "1 year", *(f"{count} years" for count in range(2, 10)), "10+ years"],
        [f"{prefix}xx" for prefix in range(100, 900)],
        [f"{grade}{letter}" for grade in range(1, 9) for letter in "ABC"],
    ],
)
def test_bins_and_codes_with_digits_are_categories(levels):
    assert is_category(pd.Series(levels * 3))


@pytest.mark.parametrize("units", [["kg"], [" kg", " lb"]])
def test_quantities_are_rejected_with_the_categorical_option(units):
    levels = [f"{value}{unit}" for value in range(60, 90) for unit in units]
    with pytest.raises(ValueError, match=r"quantities written as text.*--categorical"):
        is_category(pd.Series(levels * 3))


def write_labels(path, labels):
    pd.DataFrame({"time": 1, "event": 1, "x": labels}).to_csv(path, index=False)


def test_spellings_of_a_word_are_merged(tmp_path):
    write_labels(tmp_path / "a.csv", ["Yes", "YES", "yes.", "Yes", "No", "no", "No"])
    with pytest.warns(UserWarning, match="They are merged"):
        X = read_file(tmp_path / "a.csv").X
    assert X["x"].tolist() == ["Yes"] * 4 + ["No"] * 3
    table = read_table(tmp_path / "a.csv", ["x"], Notation())
    new_X = parse_new_data(Encoder.fit(X), table, Roles(), Notation())
    assert new_X["x"].tolist() == X["x"].tolist()


def test_genotypes_stay_distinct(tmp_path):
    write_labels(tmp_path / "a.csv", ["AA", "Aa", "aa", "unknown"])
    with pytest.warns(UserWarning, match="treated as distinct"):
        assert read_file(tmp_path / "a.csv").X["x"].nunique() == 4
