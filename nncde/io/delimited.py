"""Parsing of delimited text into rows of cells with their line numbers."""

import csv
import io
from collections.abc import Iterator

import charset_normalizer

SEPARATORS = ",;\t| "
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# charset_normalizer rejects text whose noise score exceeds this. 10 disables that check.
_MAX_NOISE_SCORE = 10

Row = tuple[int, list[str]]


def detect_encoding(data: bytes) -> str:
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=_MAX_NOISE_SCORE
    )
    if not matches:
        raise ValueError(
            "it is not text in UTF-8, UTF-16 or Windows-1252. If it is text, specify --encoding"
        )
    # The library's ranking can prefer Windows-1252 for a short file that is valid UTF-8.
    encoding = min((match.encoding for match in matches), key=_ENCODINGS.index)
    return "utf-8-sig" if encoding == "utf_8" else encoding


def check_is_text(data: bytes, encoding: str) -> None:
    """Raise ValueError if `data` does not decode, or decodes to NUL characters."""
    if "\0" in data.decode(encoding):
        raise ValueError(
            "it contains NUL bytes, so it is a binary file, or UTF-16 without a byte-order mark. "
            "For the latter, specify --encoding utf-16-le"
        )


def _has_unclosed_quote(cells: list[str], separator: str) -> bool:
    """Return whether a multi-line cell has exactly the separators of the rows that it spans."""
    for cell in cells:
        continuation_lines = [line for line in cell.splitlines()[1:] if line]
        if continuation_lines and cell.count(separator) == len(continuation_lines) * (
            len(cells) - 1
        ):
            return True
    return False


def iterate_text_rows(data: bytes, encoding: str, separator: str) -> Iterator[Row]:
    """Yield each row's line number and cells.

    Unlike pandas, the csv module distinguishes a short row from a row with empty cells.
    """
    text = io.TextIOWrapper(io.BytesIO(data), encoding)
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    line_number = 1
    try:
        for cells in reader:
            if reader.line_num > line_number and _has_unclosed_quote(cells, separator):
                raise csv.Error
            yield line_number, cells
            line_number = reader.line_num + 1
    except csv.Error:
        raise ValueError(
            f'line {line_number} has a quotation mark (") that is not closed in its cell. '
            "Remove it, or close it"
        ) from None
