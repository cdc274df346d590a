"""Tables as plain text and as Markdown."""

import textwrap
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from tabulate import tabulate

from nncde.io.writing import escape_markdown
from workflow.engine.reporting.table import Bold, Table

TERMINAL_WIDTH = 120
_HEADER_WIDTH = 9  # longer headers are wrapped in the terminal


def _format_panel(table: Table, columns: Sequence[int]) -> str:
    """Format the label columns and `columns` as plain text."""
    indices, header = [*range(table.label_count), *columns], []
    for index in indices:
        lines = textwrap.wrap(table.header[index], _HEADER_WIDTH, break_long_words=False)
        header.append("\n".join([table.span_titles[index], *lines] if table.spans else lines))
    rows = [[row[index] for index in indices] for row in table.rows]
    return tabulate(rows, header, disable_numparse=True)


def _fits_terminal(table: Table, columns: Sequence[int]) -> bool:
    return max(map(len, _format_panel(table, columns).splitlines())) <= TERMINAL_WIDTH


def render_plain_text(table: Table) -> str:
    """Render `table` for the terminal. Columns that do not fit continue in another panel."""
    panels: list[list[int]] = [[]]
    indices = range(table.label_count, len(table.header))
    for _, group in groupby(indices, table.span_titles.__getitem__):
        span = list(group)
        for columns in [span] if _fits_terminal(table, span) else [[index] for index in span]:
            if panels[-1] and not _fits_terminal(table, panels[-1] + columns):
                panels.append([])
            panels[-1] += columns
    parts = [textwrap.fill(table.caption, TERMINAL_WIDTH)]
    parts += [_format_panel(table, columns) for columns in panels]
    parts.append(textwrap.fill(table.note, TERMINAL_WIDTH))
    return "\n\n".join(filter(None, parts)) + "\n"


def _format_markdown_cell(cell: Any) -> str:
    text = escape_markdown(str(cell))
    return f"**{text}**" if isinstance(cell, Bold) else text


def format_markdown_table(rows: Sequence[Sequence[Any]], header: Sequence[str]) -> str:
    cells = [list(map(_format_markdown_cell, row)) for row in rows]
    return tabulate(cells, list(map(escape_markdown, header)), "github", disable_numparse=True)


def _format_paragraph(text: str) -> str:
    """Escape `text`, including a first character that would start a heading or a list."""
    text = escape_markdown(text).strip()
    number, period, rest = text.partition(". ")
    if period and number.isdigit():
        return rf"{number}\. {rest}"
    return "\\" + text if text.startswith(("#", "-", "+", "=")) else text


def render_markdown(table: Table) -> str:
    pairs = zip(table.span_titles, table.header, strict=True)
    body = format_markdown_table(table.rows, [f"{span} {name}".strip() for span, name in pairs])
    parts = _format_paragraph(table.caption), body, _format_paragraph(table.note)
    return "\n\n".join(filter(None, parts)) + "\n"
