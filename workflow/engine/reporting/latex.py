"""Tables and macros as LaTeX. The tables need booktabs and graphicx, and long ones longtable."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import batched

import numpy as np

from nncde.io.writing import escape_latex
from workflow.engine.reporting.table import Bold, Table

_MAX_ROW_COUNT = 40  # on one page
_MAX_COLUMN_COUNT = 9  # besides the labels; more would be scaled down past legibility
# Characters that fit, in \small type, into one column of a two-column page and into its width.
_COLUMN_CHARACTER_COUNT = 58
_PAGE_CHARACTER_COUNT = 135
_CELL_PADDING = 2  # in characters
# pdflatex has no definitions for these characters. The Greek letters are in Unicode order.
_GREEK_NAMES = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi"
_GREEK_NAMES += " rho varsigma sigma tau upsilon phi chi psi omega"
_SYMBOLS = {
    chr(code): name
    for code, name in enumerate(_GREEK_NAMES.split(), ord("\N{GREEK SMALL LETTER ALPHA}"))
    if name != "omicron"
}
_SYMBOLS |= {"Δ": "Delta", "Σ": "Sigma", "Ω": "Omega", "≤": "leq", "≥": "geq", "≈": "approx"}
_SYMBOLS |= {"∞": "infty", "\N{SCRIPT SMALL L}": "ell", "↑": "uparrow", "↓": "downarrow"}
_SYMBOL_COMMANDS = str.maketrans({sign: rf"$\{name}$" for sign, name in _SYMBOLS.items()})
_SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
_MACRO_PREAMBLE = r"""% \result[statistic]{key} prints a number. The default statistic is mean.
\makeatletter
\providecommand{\result}[2][mean]{\@ifundefined{result/#1/#2}%
  {\PackageError{results}{There is no #1 for #2}{See macros.tex.}}{\@nameuse{result/#1/#2}}}
\makeatother"""


def escape_text(text: str) -> str:
    return escape_latex(text).translate(_SYMBOL_COMMANDS)


def _format_cell(cell: str) -> str:
    text = escape_text(re.sub(r"(?<![\w.])-(?=\d+\.)", "−", cell))
    return rf"\textbf{{{text}}}" if isinstance(cell, Bold) else text


def _format_row(cells: Sequence[str]) -> str:
    return " & ".join(map(_format_cell, cells)) + r" \\"


def _format_header(table: Table) -> list[str]:
    cells, rules, first = [""] * table.label_count, "", table.label_count + 1
    for title, column_count in table.spans:
        cells.append(rf"\multicolumn{{{column_count}}}{{c}}{{{escape_text(title)}}}")
        rules += rf"\cmidrule(lr){{{first}-{first + column_count - 1}}}"
        first += column_count
    span_lines = [" & ".join(cells) + r" \\", rules] if table.spans else []
    return [r"\toprule", *span_lines, _format_row(table.header)]


def _format_body(table: Table) -> list[str]:
    lines = [line for group in table.groups for line in [r"\midrule", *map(_format_row, group)]]
    return [*lines, r"\bottomrule"]


def _format_alignment(table: Table) -> str:
    return "l" * table.label_count + "r" * (len(table.header) - table.label_count)


def _format_caption(table: Table) -> str:
    label = rf"\label{{{table.label}}}" if table.label else ""
    return rf"\caption{{{escape_text(table.caption)}}}{label}"


def _format_float(table: Table, environment: str, options: Sequence[str] = ()) -> str:
    lines = [rf"\begin{{{environment}}}", r"\centering", _format_caption(table), *options]
    lines += [_SHRINK_TO_FIT, rf"\begin{{tabular}}{{{_format_alignment(table)}}}"]
    lines += [*_format_header(table), *_format_body(table), r"\end{tabular}}"]
    if table.note:
        note = escape_text(table.note)
        lines.append(rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {note}}}")
    return "\n".join([*lines, rf"\end{{{environment}}}"]) + "\n"


def _format_longtable(table: Table) -> str:
    table = replace(table, caption=f"{table.caption} {table.note}".strip())
    lines = [r"{\scriptsize", rf"\begin{{longtable}}{{{_format_alignment(table)}}}"]
    lines += [_format_caption(table) + r" \\", *_format_header(table), r"\endhead"]
    return "\n".join([*lines, *_format_body(table), r"\end{longtable}}"]) + "\n"


def _split_columns(table: Table, part_count: int) -> list[Table]:
    columns = range(table.label_count, len(table.header))
    parts = []
    for part in np.array_split(columns, min(part_count, len(columns))):
        indices = [*range(table.label_count), *part]
        groups = [[[row[index] for index in indices] for row in group] for group in table.groups]
        parts.append(
            replace(table, header=[table.header[index] for index in indices], groups=groups)
        )
    return parts


def _split_rows(table: Table) -> list[Table]:
    """Split between groups, and within a group only if it exceeds a page."""
    parts = [replace(table, groups=[])]
    for group in table.groups:
        for rows in batched(group, _MAX_ROW_COUNT, strict=False):
            if len(parts[-1].rows) + len(rows) > _MAX_ROW_COUNT:
                parts.append(replace(table, groups=[]))
            parts[-1].groups.append(list(rows))
    return parts


def _number_parts(parts: list[Table]) -> list[Table]:
    if len(parts) == 1:
        return parts
    return [
        replace(
            part,
            caption=f"{part.caption} Part {number} of {len(parts)}.",
            label=part.label if number == 1 else "",
        )
        for number, part in enumerate(parts, 1)
    ]


def _measure_width(table: Table) -> int:
    columns = zip(table.header, *table.rows, strict=True)
    return sum(max(map(len, column)) + _CELL_PADDING for column in columns)


def render_latex(table: Table) -> str:
    """Render `table` for a one-column document, in which a longtable can span pages."""
    # LaTeX numbers the tables itself.
    parts = [replace(table, caption=re.sub(r"^Table \d\. ", "", table.caption))]
    if not table.spans:
        column_count = len(table.header) - table.label_count
        parts = _number_parts(_split_columns(parts[0], math.ceil(column_count / _MAX_COLUMN_COUNT)))
    if len(table.rows) > _MAX_ROW_COUNT:
        return "".join(map(_format_longtable, parts))
    return "".join(_format_float(part, "table") for part in parts)


def render_latex_floats(table: Table) -> str:
    """Render `table` as floats, which unlike a longtable also work in a two-column document."""
    parts = _split_columns(table, math.ceil(_measure_width(table) / _PAGE_CHARACTER_COUNT))
    parts = _number_parts([page for part in parts for page in _split_rows(part)])
    environment = "table*" if _measure_width(parts[0]) > _COLUMN_CHARACTER_COUNT else "table"
    options = [r"\smallskip\small\setlength{\tabcolsep}{4pt}"]
    text = "".join(_format_float(part, environment, options) for part in parts)
    # A significance mark gets no width, so that the digits of a column stay aligned.
    return re.sub(r"(?<=\d)\{\*\}(?=\}? (&|\\\\))", r"\\rlap{*}", text)


def render_macros(tables: Iterable[Table]) -> str:
    """Define one command for each number. A name with digits or underscores needs \\csname."""
    macros = {key: text for table in tables for key, text in table.macros.items()}
    lines = [
        rf"\expandafter\newcommand\csname result/{key}\endcsname{{{_format_cell(text)}}}"
        for key, text in macros.items()
    ]
    return "\n".join([_MACRO_PREAMBLE, *lines]) + "\n"
