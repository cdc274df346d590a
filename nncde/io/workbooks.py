"""Reading of a workbook's sheets as rows of text cells."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

from python_calamine import CellError, load_workbook

from nncde.data.columns import format_values, normalize_label
from nncde.io.delimited import Row

WORKBOOK_SUFFIXES = ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"
_ODS_MERGED_ROWS_PATTERN = rb'number-rows-spanned="(?!1")'

_CellIndex = tuple[int, int]  # row and column, from 0


def _format_cell(cell: Any, decimal_mark: str) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, float):
        return normalize_label(cell).replace(".", decimal_mark)
    if type(cell) is date:
        return str(datetime.combine(cell, time()))
    return str(cell)


@dataclass(frozen=True)
class Sheet:
    rows: list[list[Any]]
    merged_ranges: list[tuple[_CellIndex, _CellIndex]]  # inclusive corners
    decimal_mark: str

    def iterate_rows(self) -> Iterator[Row]:
        for line_number, cells in enumerate(self.rows, 1):
            yield line_number, [_format_cell(cell, self.decimal_mark) for cell in cells]

    def fill_merged_cells(self, header_line_number: int, names: list[str]) -> None:
        """Copy the value of each merged range below the header to its cells in named columns."""
        named_indices = [index for index, name in enumerate(names) if name]
        for (top, left), (bottom, right) in self.merged_ranges:
            if top < header_line_number:
                continue
            indices = [index for index in named_indices if left <= index <= right]
            for cells in self.rows[top : bottom + 1]:
                for index in indices:
                    cells[index] = self.rows[top][left]


def _check_no_merged_rows(ods_path: Path) -> None:
    """Raise ValueError for merged rows, which calamine reads as empty cells in an ODS file."""
    with zipfile.ZipFile(ods_path) as archive:
        if re.search(_ODS_MERGED_ROWS_PATTERN, archive.read("content.xml")):
            raise ValueError("it has cells that are merged across rows. Save it as .xlsx")


def read_sheets(path: Path, sheet_name: str | None, decimal_mark: str) -> dict[str, Sheet]:
    """Read the sheet `sheet_name`, or all sheets. An error value, such as #DIV/0!, becomes text."""
    is_ods = path.suffix.casefold() == ".ods"
    if is_ods:
        _check_no_merged_rows(path)
    sheets = {}
    with load_workbook(path) as workbook:
        if sheet_name and sheet_name not in workbook.sheet_names:
            raise ValueError(
                f"it has no sheet {sheet_name!r}, only {format_values(workbook.sheet_names)}"
            )
        for name in [sheet_name] if sheet_name else workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=not is_ods)
            rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            sheets[name] = Sheet(rows, [] if is_ods else sheet.merged_cell_ranges, decimal_mark)
    return sheets
