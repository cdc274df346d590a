"""Reading of a table in any supported format. The row index is the line number."""

import gzip
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from nncde.data.columns import format_values
from nncde.io.cells import Notation
from nncde.io.delimited import SEPARATORS, Row, check_is_text, detect_encoding, iterate_text_rows
from nncde.io.names import normalize_name
from nncde.io.typed_files import TYPED_SUFFIXES, read_typed_file
from nncde.io.workbooks import WORKBOOK_SUFFIXES, read_sheets

MAX_UNPACKED_BYTES = 10**9
_MAX_HEADER_SEARCH_ROWS = 50
_ROWS_PER_BLOCK = 20_000  # limits how many rows are in memory as Python strings
_MAX_QUOTED_CELLS = 3  # of a malformed row, in an error message
_MAX_QUOTED_CELL_LENGTH = 30


class Table(NamedTuple):
    cells: pd.DataFrame
    separator: str | None = ","  # determines whether "1.137" is ambiguous; None for a workbook


class _Header(NamedTuple):
    """A candidate header row."""

    names: list[str]
    line_number: int = 0
    match_count: int = 0  # of the expected names
    has_preferred_separator: bool = False

    @property
    def sort_key(self) -> tuple[int, bool, int, int, list[str]]:
        """The best header has most expected names, then most non-empty cells, then comes first."""
        name_count = len(self.names) - self.names.count("")
        return (
            self.match_count,
            self.has_preferred_separator,
            name_count,
            -self.line_number,
            self.names,
        )


def _find_header(
    rows: Iterable[Row], expected_keys: set[str], has_preferred_separator: bool = True
) -> _Header:
    """Return the best header candidate among the first rows."""
    candidates = [_Header([])]
    with suppress(ValueError):  # A wrong separator can leave a quotation mark unclosed.
        for line_number, cells in islice(rows, _MAX_HEADER_SEARCH_ROWS):
            names = [cell.strip() for cell in cells]
            if any(names):
                match_count = len(expected_keys & set(map(normalize_name, names)))
                candidates.append(_Header(names, line_number, match_count, has_preferred_separator))
    return max(candidates, key=lambda header: header.sort_key)


def _read_body(rows: Iterable[Row], header: _Header) -> pd.DataFrame:
    """Read the rows below `header`. Empty lines are skipped; rows of empty cells are preserved."""
    if not header.names:
        raise ValueError("it has no header")
    column_count = max(index for index, name in enumerate(header.names) if name) + 1
    line_numbers, blocks, block = [], [], []
    for line_number, cells in rows:
        if line_number <= header.line_number:
            continue
        if len(cells) != column_count:
            is_blank = not "".join(cells).strip()
            if is_blank and len(cells) < column_count and column_count > 1:
                continue
            has_extra_values = bool("".join(cells[column_count:]).strip())
            if not is_blank and (len(cells) < column_count or has_extra_values):
                excerpts = [cell[:_MAX_QUOTED_CELL_LENGTH] for cell in cells]
                raise ValueError(
                    f"line {line_number} has {len(cells)} cell(s), but the header (line "
                    f"{header.line_number}) has {column_count}: "
                    f"{format_values(excerpts, _MAX_QUOTED_CELLS)}"
                )
            cells = cells[:column_count] or [""]
        line_numbers.append(line_number)
        block.append(cells)
        if len(block) == _ROWS_PER_BLOCK:
            blocks.append(pd.DataFrame(block, dtype="string[pyarrow]"))
            block = []
    blocks.append(pd.DataFrame(block, columns=range(column_count), dtype="string[pyarrow]"))
    table = pd.concat(blocks).set_axis(line_numbers)
    for index in table:
        table[index] = table[index].str.strip()
    used_indices = [
        index for index in range(column_count) if header.names[index] or (table[index] != "").any()
    ]
    return table[used_indices].set_axis(
        [header.names[index] or f"column {index + 1}" for index in used_indices], axis=1
    )


def _check_unpacked_size(byte_count: int) -> None:
    if byte_count > MAX_UNPACKED_BYTES:
        raise ValueError(
            f"it unpacks to over {MAX_UNPACKED_BYTES / 1e9:g} GB. Save it as plain CSV or Parquet"
        )


def _read_bytes(path: Path) -> bytes:
    if path.suffix.casefold() != ".gz":
        return path.read_bytes()
    with gzip.open(path) as file:
        _check_unpacked_size(file.seek(MAX_UNPACKED_BYTES + 1))
        file.seek(0)
        return file.read()


def _read_text(path: Path, expected_keys: set[str], encoding: str | None) -> Table:
    data = _read_bytes(path)
    encoding = encoding or detect_encoding(data)
    check_is_text(data, encoding)
    read_rows = partial(iterate_text_rows, data, encoding)
    # A space is the separator only if it matches more expected names, since titles have spaces.
    headers = {
        candidate: _find_header(read_rows(candidate), expected_keys, candidate != " ")
        for candidate in SEPARATORS
    }
    separator = max(headers, key=lambda candidate: headers[candidate].sort_key)
    return Table(_read_body(read_rows(separator), headers[separator]), separator)


def _read_workbook(path: Path, expected_keys: set[str], notation: Notation) -> Table:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _check_unpacked_size(sum(member.file_size for member in archive.infolist()))
    sheets = read_sheets(path, notation.sheet, notation.decimal or ".")
    headers = {
        name: _find_header(content.iterate_rows(), expected_keys)
        for name, content in sheets.items()
    }
    max_match_count = max(header.match_count for header in headers.values())
    matching_sheets = [
        name for name, header in headers.items() if header.match_count == max_match_count
    ]
    if max_match_count and len(matching_sheets) > 1:
        raise ValueError(
            f"the sheets {format_values(matching_sheets)} all have these columns. Pass --sheet"
        )
    content, header = sheets[matching_sheets[0]], headers[matching_sheets[0]]
    content.fill_merged_cells(header.line_number, header.names)
    return Table(_read_body(content.iterate_rows(), header), None)


def _read_by_suffix(path: Path, expected_keys: set[str], notation: Notation) -> Table:
    suffix = path.suffix.casefold()
    if suffix in WORKBOOK_SUFFIXES:
        return _read_workbook(path, expected_keys, notation)
    if suffix in TYPED_SUFFIXES:
        return Table(read_typed_file(path, notation.encoding))
    return _read_text(path, expected_keys, notation.encoding)


def find_blank_rows(cells: pd.DataFrame) -> pd.Series:
    """Return a mask of the rows in which every cell is empty or missing."""
    is_blank = pd.Series(True, cells.index)
    for _, column in cells.items():
        is_blank &= column.isna() | (column == "").fillna(False)
        if not is_blank.any():
            break
    return is_blank


def read_table(path: Path, expected_names: Collection[str], notation: Notation) -> Table:
    """Read a table, without its leading and trailing blank rows.

    `expected_names` identify the header row. Cells of text files and workbooks remain strings.
    """
    path.stat()  # Raises FileNotFoundError, with the path, outside the handler below.
    try:
        cells, separator = _read_by_suffix(path, set(map(normalize_name, expected_names)), notation)
    except UnicodeDecodeError as error:
        raise ValueError(
            f"Cannot read {path}: its text is not in {error.encoding}. Specify its encoding, such "
            "as --encoding windows-1252."
        ) from None
    except Exception as error:  # Each reader library has its own exception types.
        raise ValueError(f"Cannot read {path}: {str(error).rstrip('.')}.") from None
    if duplicate_names := [name for name, count in Counter(cells.columns).items() if count > 1]:
        raise ValueError(f"{path} has more than one column named {format_values(duplicate_names)}.")
    non_blank_lines = cells.index[~find_blank_rows(cells)]
    if non_blank_lines.empty:
        raise ValueError(f"{path} has no rows of data.")
    return Table(cells.loc[non_blank_lines[0] : non_blank_lines[-1]], separator)
