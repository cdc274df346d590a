"""One self-contained HTML page. The template escapes everything but the figures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

import nncde
from nncde.data.columns import normalize_label
from nncde.io.writing import check_table_path, write_table
from nncde.persistence.files import write_atomically

_HTML_SUFFIXES = ".html", ".htm"
_LISTED_DEPENDENCIES = "torch", "numpy", "scikit-learn"
_MAX_LISTED_COLUMNS = 100


@dataclass(frozen=True)
class Section:
    title: str
    note: str
    figures: Sequence[str] = ()  # SVG elements
    table: pd.DataFrame | None = None


@dataclass(frozen=True)
class Page:
    title: str
    summary: Sequence[str]
    sections: Sequence[Section]
    metadata: dict[str, str]


def format_number(value: float) -> str:
    """Format `value` with three significant digits and no exponent."""
    return np.format_float_positional(value, 3, fractional=False, trim="-")


def format_estimate(value: float, lower: float, upper: float) -> str:
    """Format a value and its limits, if any, to the second digit of the interval's width."""
    if not np.isfinite(value):
        return ""
    if not np.isfinite([lower, upper]).all() or np.isclose(upper, lower, rtol=1e-9, atol=0):
        return format_number(value)
    digits = max(1 - int(np.floor(np.log10(upper - lower))), 0)
    return f"{value:z,.{digits}f} ({lower:z,.{digits}f} to {upper:z,.{digits}f})"


def collect_metadata(model: Any, X: pd.DataFrame) -> dict[str, str]:
    """Describe the columns, the model's parameters, the package versions and the date."""
    columns = ", ".join(normalize_label(name) for name in X.columns[:_MAX_LISTED_COLUMNS])
    if X.shape[1] > _MAX_LISTED_COLUMNS:
        columns += f" and {X.shape[1] - _MAX_LISTED_COLUMNS:,} more"
    dependencies = ", ".join(f"{name} {version(name)}" for name in _LISTED_DEPENDENCIES)
    return {
        "Columns": columns,
        "Model": " ".join(repr(model).split()),
        "Versions": f"NNCDE {nncde.__version__}, {dependencies}",
        "Date": date.today().isoformat(),
    }


def render_html(page: Page) -> str:
    templates = jinja2.Environment(loader=jinja2.PackageLoader("nncde", "reports"), autoescape=True)
    return templates.get_template("page.html.jinja").render(page=page)


def check_report_path(path: Path) -> None:
    if path.suffix.casefold() not in _HTML_SUFFIXES:
        check_table_path(path, extra_suffix=".html")


def save_report(path: Path, table: pd.DataFrame, build_page: Callable[[], Page]) -> None:
    """Write the page if `path` has an HTML suffix, otherwise `table`."""
    check_report_path(path)
    if path.suffix.casefold() not in _HTML_SUFFIXES:
        write_table(table, path)
        return
    html = render_html(build_page())
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(html, encoding="utf-8")
