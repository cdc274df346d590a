"""Writing of tables, and escaping of text for spreadsheets, LaTeX and Markdown."""

import gzip
import re
from pathlib import Path
from typing import IO, Any

import pandas as pd

from nncde.persistence.files import write_atomically

_FORMULA_PATTERN = r"^(?=[=@\t\r]|[-+](?!\d+(?:[.,]\d+)?$))"
_SEPARATOR_BY_SUFFIX = {"": ",", ".csv": ",", ".txt": ",", ".out": ",", ".dat": ",", ".tsv": "\t"}
_PARQUET_SUFFIXES = ".parquet", ".pq"
_LATEX_ESCAPES = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "\n": " ",
    "±": r"$\pm$",
    "²": r"$^2$",
    "−": "$-$",
    **{character: "\\" + character for character in "&%$#_{}"},
}


def escape_latex(text: str) -> str:
    return text.translate(str.maketrans(_LATEX_ESCAPES))


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", " ".join(text.splitlines()))


def _escape_formula(cell: Any) -> Any:
    return re.sub(_FORMULA_PATTERN, "'", cell) if isinstance(cell, str) else cell


def _escape_column(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "biufmM":
        return column
    return column.astype(object).map(_escape_formula)


def write_csv(table: pd.DataFrame, file: IO[str], separator: str = ",") -> None:
    """Write CSV. Text that a spreadsheet would evaluate as a formula gets a leading apostrophe."""
    escaped = table.apply(_escape_column).rename(columns=_escape_formula)
    escaped.to_csv(file, sep=separator, index=False, lineterminator="\n")


def _get_separator(path: Path) -> str | None:
    return _SEPARATOR_BY_SUFFIX.get(Path(path.name.casefold().removesuffix(".gz")).suffix)


def check_table_path(path: Path, extra_suffix: str | None = None) -> None:
    """Raise ValueError if `path` has no table suffix. The optional suffix joins the message."""
    if _get_separator(path) or path.suffix.casefold() in (".xlsx", *_PARQUET_SUFFIXES):
        return
    suffixes = ".csv, .tsv, .csv.gz, .xlsx or .parquet"
    if extra_suffix:
        suffixes = f"{extra_suffix}, {suffixes}"
    raise ValueError(f"Cannot write {path}. The file name must end in {suffixes}.")


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write `table` atomically, in the format that the suffix of `path` specifies."""
    check_table_path(path)
    suffix = path.suffix.casefold()
    with write_atomically(path) as temporary_path:
        if separator := _get_separator(path):
            opener: Any = gzip.open if suffix == ".gz" else open
            with opener(temporary_path, "wt", encoding="utf-8", newline="") as file:
                write_csv(table, file, separator)
        elif suffix in _PARQUET_SUFFIXES:
            table.to_parquet(temporary_path, index=False)
        else:
            _write_workbook(table, temporary_path)


def _write_workbook(table: pd.DataFrame, path: Path) -> None:
    with pd.ExcelWriter(path, engine="xlsxwriter") as writer:
        # By default, xlsxwriter converts text such as =1+1 or {=A1} to a formula, and URLs to
        # links.
        sheet = writer.book.add_worksheet("Sheet1")
        sheet.add_write_handler(str, _write_text_cell)
        table.to_excel(writer, sheet_name="Sheet1", index=False)


def _write_text_cell(sheet: Any, row: int, column: int, text: str, *style: Any) -> int:
    return sheet.write_string(row, column, text, *style) if text else 0
