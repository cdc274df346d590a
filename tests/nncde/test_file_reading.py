"""Each file variant gives the same data as the clean file, or an error that names the cause."""

import gzip
import io
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nncde.data.encoding import Encoder
from nncde.io import reading
from nncde.io.cells import Notation
from nncde.io.new_data import parse_new_data
from nncde.io.reading import read_table
from nncde.io.roles import Roles
from nncde.io.training import Selection, read_training_data
from nncde.io.writing import escape_latex, escape_markdown, write_csv

CLEAN_CSV = "time,event,dose,arm\n1.5,1,0.25,a b\n2,0,,None\n3.25,1,10,a b\n"
ROLES = Roles(time="time", event="event")


def read_file(path, decimal=None, missing=(), sheet=None, **selection):
    return read_training_data(
        path, ROLES, Selection(**selection), Notation(decimal, missing, sheet)
    )


def read_encoded(tmp_path, text, **options):
    path = tmp_path / "data.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    data = read_file(path, **options)
    return data.y.tolist(), Encoder.fit(data.X).transform(data.X).tolist()


def build_csv(cells, name="x"):
    """Return CSV text with one row per element of `cells`, which form the column `name`."""
    rows = [f"{index % 7 + 1},{index % 2},{index % 3},{cell}" for index, cell in enumerate(cells)]
    return "\n".join([f"time,event,stage,{name}", *rows]) + "\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN_CSV.replace(",", ";"),
        CLEAN_CSV.replace(",", "\t"),
        CLEAN_CSV.replace(",", ";").replace(".", ","),
        CLEAN_CSV.replace("1.5", '"1,5"').replace("0.25", '"0,25"').replace("3.25", '"3,25"'),
        "\ufeff" + CLEAN_CSV.replace("\n", "\r\n"),
        "\n" + CLEAN_CSV.replace("\n", "\n\n,,,\n"),
        "Trial; arms a, b, c, d, e\n\n" + CLEAN_CSV,
        "Trial,,,\n" + CLEAN_CSV,
        CLEAN_CSV.replace("time,event", " Time , EVENT"),
        CLEAN_CSV.replace(",", " , "),
        CLEAN_CSV.replace("\n", ",\n"),
        CLEAN_CSV.replace(",,", ",NA,"),
        CLEAN_CSV.replace("a b", "a\xa0b", 1),
        CLEAN_CSV.replace("a b", "a  b", 1),
        CLEAN_CSV.replace("a b", '"a\nb"', 1),
        CLEAN_CSV.replace(",,", ",.,"),
        CLEAN_CSV.replace("a b", "é", 1)
        .replace("a b", unicodedata.normalize("NFD", "é"))
        .replace("None", "A"),
    ],
)
def test_csv_variants_equal_the_clean_file(tmp_path, text):
    assert read_encoded(tmp_path, text) == read_encoded(tmp_path, CLEAN_CSV)
    assert read_encoded(tmp_path, text)[0] == [(True, 1.5), (False, 2), (True, 3.25)]


def write_workbook(table, path):
    with pd.ExcelWriter(path) as workbook:
        pd.DataFrame({"Notes": ["See the next sheet"]}).to_excel(workbook, sheet_name="Notes")
        table.to_excel(workbook, sheet_name="Data", index=False, startrow=2, startcol=1)


def make_csv_writer(**options):
    return lambda table, path: table.to_csv(path, index=False, **options)


WRITERS = {
    "plain.csv": make_csv_writer(),
    "excel.csv": make_csv_writer(encoding="cp1252", lineterminator="\r\n"),
    "european.csv": make_csv_writer(encoding="cp1252", sep=";", decimal=","),
    "unicode.txt": make_csv_writer(encoding="utf-16", sep="\t"),
    "spaces.txt": make_csv_writer(sep=" ", na_rep="NA"),
    "packed.csv.gz": make_csv_writer(),
    "book.xlsx": write_workbook,
    "stata.dta": lambda table, path: table.to_stata(path, write_index=False, version=118),
    "table.parquet": lambda table, path: table.to_parquet(path),
}


@pytest.mark.parametrize("name", WRITERS)
@given(seed=st.integers(0, 10**6))
def test_random_table_round_trips_in_every_format(tmp_path_factory, name, seed):
    rng = np.random.default_rng(seed)
    row_count = rng.integers(12, 60)
    levels = rng.choice(
        ["Zürich", "São Paulo", "a, b", 'the "x"', "None", "l'été; 5 €", "œuf"], 3, False
    )
    table = pd.DataFrame(
        {
            "time": rng.integers(1, 5000, row_count) + 0.25,
            "event": rng.integers(0, 2, row_count),
            "dose": (rng.normal(size=row_count) * 10.0 ** rng.integers(-6, 6)).round(
                rng.integers(0, 9)
            ),
            "city": rng.choice(levels, row_count),
        }
    )
    table.loc[rng.random(row_count) < 0.2, "dose"] = np.nan
    path = tmp_path_factory.mktemp("format") / name
    WRITERS[name](table, path)
    data = read_file(path, features=["dose,city"])
    assert data.y.tolist() == list(zip(table["event"] == 1, table["time"], strict=True))
    np.testing.assert_allclose(data.X["dose"], table["dose"], rtol=1e-14)
    assert data.X["city"].tolist() == table["city"].tolist()


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("row_count", [3, 20_000])
def test_encoding_is_detected_from_the_last_row(tmp_path, encoding, row_count):
    (tmp_path / "data.csv").write_text(build_csv(["a"] * row_count + ["µé"]), encoding)
    assert read_file(tmp_path / "data.csv").X["x"].iloc[-1] == "µé"


def test_sas_file_is_read():
    data = read_file(Path(__file__).parents[1] / "data/trial.sas7bdat")
    assert data.y.tolist() == [(True, 1.5), (False, 2), (True, 3.25)]
    np.testing.assert_array_equal(data.X["dose"], [0.25, np.nan, 10])
    assert data.X["arm"].tolist() == ["a b", "None", "a b"]


def test_ambiguous_workbook_requires_a_sheet(tmp_path):
    table = pd.read_csv(io.StringIO(CLEAN_CSV))
    with pd.ExcelWriter(tmp_path / "book.xlsx") as workbook:
        table.to_excel(workbook, sheet_name="old", index=False)
        table[:2].to_excel(workbook, sheet_name="new", index=False)
    with pytest.raises(ValueError, match=r"'old', 'new'.*--sheet"):
        read_file(tmp_path / "book.xlsx")
    assert len(read_file(tmp_path / "book.xlsx", sheet="new").y) == 2


@pytest.mark.parametrize("name", ["packed.csv.gz", "book.xlsx"])
def test_file_above_the_unpacked_size_limit_is_rejected(tmp_path, monkeypatch, name):
    WRITERS[name](pd.read_csv(io.StringIO(build_csv(range(1000)))), tmp_path / name)
    monkeypatch.setattr(reading, "MAX_UNPACKED_BYTES", 5000)
    with pytest.raises(ValueError, match="unpacks to over"):
        read_file(tmp_path / name)


@pytest.mark.parametrize("name", [*list(WRITERS)[-4:], "a.sas7bdat"])
def test_corrupt_file_error_names_the_path(tmp_path, name):
    (tmp_path / name).write_bytes(gzip.compress(CLEAN_CSV.encode())[:30])
    with pytest.raises(ValueError, match=f"Cannot read .*{name}"):
        read_file(tmp_path / name)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (CLEAN_CSV.replace("10", "1O"), "'dose' has '1O' in row 4"),
        (CLEAN_CSV.replace("10", "10%"), "'dose' has '10%' in row 4"),
        (CLEAN_CSV.replace("10", "1,5"), "line 4 .* 5 cell"),
        (CLEAN_CSV + "Total\n", "line 5 .* 1 cell"),
        (CLEAN_CSV + "6.75,2,10.25,Total\n", "Line 5 is a total"),
        (build_csv([5, 6, 7, 8] * 3) + "43,6,12,78\n", "Line 14 is a total"),
        (CLEAN_CSV.replace("arm", "dose"), "more than one column named 'dose'"),
        ('time,event,dose\n"1,234",1,2\n', "decimal mark or a thousands separator"),
        (
            "time;event;dose\n999;1;2\n1.137;1;2\n",
            "'1.137' in row 3.* decimal mark or a thousands separator",
        ),
        ("time\tevent\tdose\n999\t1\t2\n1.137\t1\t2\n", "decimal mark or a thousands separator"),
        ("time,event,visit\n1,1,2020-01-31\n", "a date"),
        (build_csv(["ok", '"tall', "ok", "ok"]), "line 3 has a quotation mark"),
        (build_csv(["ok", '"', "ok", '"', "ok"]), "line 3 has a quotation mark"),
        (build_csv(["ok", '"tall', *["ok"] * 20_000]), "line 3 has a quotation mark"),
        (
            build_csv(["[Not Available]"] * 40 + [*range(20)]),
            r"--missing '\[Not Available\]'[^-]*$",
        ),
        (build_csv(["?"] * 40 + [*range(20)]), r"--missing '\?'"),
        (
            build_csv([f"{day:02}Jan2020" for day in range(1, 30)]),
            "'01Jan2020' in row 2.* a date",
        ),
        (
            build_csv([f"{60 + index % 30} kg" for index in range(200)]),
            "quantities written as text",
        ),
        (
            build_csv([f"{60 + index / 10} kg" for index in range(200)]),
            "quantities written as text",
        ),
        (build_csv(["<0.5"] * 40 + [*range(20)]), "'<0.5' in row 2.* plain number[^-]*$"),
        (
            build_csv([f"note {index // 2 if index < 8 else index}" for index in range(40)]),
            "seen once",
        ),
        ("time,event,dose\n", "no rows"),
        ("", "no header"),
    ],
)
def test_invalid_or_ambiguous_files_are_rejected(tmp_path, text, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        read_encoded(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "decimal", "expected_time"),
    [
        ('time,event,dose\n"1,234",1,2\n', ",", 1.234),
        ('time,event,dose\n"1,234",1,2\n', ".", 1234),
        ("time;event;dose\n1.137;1;999\n", ",", 1137),
        ("time;event;dose\n1.137;1;0,5\n", None, 1137),
        ("time;event;dose\n1.137;1;0.5\n", None, 1.137),
        ("time,event,dose\n1.137,1,999\n", None, 1.137),
        ("time,event,dose\n1,1,−2.5\n2,1,3\n", None, 1),
        ("time;event;dose\n1 234,5;1;2\n", None, 1234.5),
    ],
)
def test_decimal_marks_and_thousands_separators_are_parsed(tmp_path, text, decimal, expected_time):
    assert read_encoded(tmp_path, text, decimal=decimal)[0][0] == (True, expected_time)


def test_custom_marker_is_parsed_as_missing(tmp_path):
    with_marker = read_encoded(tmp_path, build_csv(["-"] * 9 + [1, 2]), missing=["-"])
    assert with_marker == read_encoded(tmp_path, build_csv([""] * 9 + [1, 2]))


@pytest.mark.parametrize(
    ("name", "cells", "is_excluded"),
    [
        ("usubjid", [f"01-{index:04}" for index in range(20)], True),
        ("code", [f"01-{index:04}" for index in range(20)], True),
        ("record", [f"{index * 7919:08}" for index in range(20)], True),
        ("pid", [index * 7919 for index in range(20)], True),
        ("paid", [index * 7919 for index in range(20)], False),
    ],
)
def test_identifiers_are_excluded_from_features(tmp_path, name, cells, is_excluded):
    (tmp_path / "data.csv").write_text(build_csv(cells, name))
    assert (name not in read_file(tmp_path / "data.csv").X) == is_excluded


def test_column_name_may_contain_a_comma(tmp_path):
    (tmp_path / "data.csv").write_text(build_csv([1, 2], '"weight, kg"'))
    data = read_file(tmp_path / "data.csv", features=["weight, kg,stage"])
    assert list(data.X) == ["weight, kg", "stage"]


def test_new_data_is_matched_to_training_names_and_levels(tmp_path):
    training_frame = pd.DataFrame(
        {"arm": ["Néw", "old"], "site": pd.Categorical([1, 2]), "ill": [True, False]}
    )
    encoder = Encoder.fit(training_frame)
    (tmp_path / "new.csv").write_text("SITE;Arm;ill\n1.0;NE\u0301W;TRUE\n2;Old;False\n", "utf-8")
    X = parse_new_data(
        encoder, read_table(tmp_path / "new.csv", encoder.names, Notation()), Roles(), Notation()
    )
    assert encoder.transform(X).tolist() == encoder.transform(training_frame).tolist()


def test_text_is_escaped_in_csv_latex_and_markdown():
    file = io.StringIO()
    write_csv(pd.DataFrame({"=h": ["@a", "-b", "-1.5", "c"], "n": -1}), file)
    assert file.getvalue() == "'=h,n\n'@a,-1\n'-b,-1\n-1.5,-1\nc,-1\n"
    assert escape_latex(r"\input{a}_&") == r"\textbackslash{}input\{a\}\_\&"
    assert escape_markdown("<b>|[x]\ny") == r"\<b\>\|\[x\] y"
