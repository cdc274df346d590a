"""Writing the tables, figures and report of a directory of results."""

import io
import shutil
from pathlib import Path

import pandas as pd

from nncde.io.writing import write_csv
from workflow.engine.reporting.figures import save_figure
from workflow.engine.reporting.ranking.page import render_page
from workflow.engine.reporting.study import load_study
from workflow.engine.reporting.summary import add_copy_note, describe_copies
from workflow.engine.reporting.table import Table
from workflow.engine.reporting.text import render_markdown, render_plain_text
from workflow.engine.storage.results import Results

PAGE_FILE = "ranks.html"
_CSV_DECIMALS = 7


def build_tables(results: Results) -> dict[str, Table]:
    """Build the study's tables that have rows."""
    tables = load_study(results.config).build_tables(results)
    return {name: add_copy_note(table, results) for name, table in tables.items() if table.groups}


def _render_csv(table: Table) -> str:
    buffer = io.StringIO()
    write_csv(pd.DataFrame(table.numbers).round(_CSV_DECIMALS), buffer)
    return buffer.getvalue()


def render_text_files(results: Results, tables: dict[str, Table]) -> dict[str, str]:
    """Return the content of every generated text file, by its path in `results.directory`."""
    study, files = load_study(results.config), {}
    for name, table in tables.items():
        files[f"tables/{name}.md"] = render_markdown(table)
        files[f"tables/{name}.tex"] = study.render_latex(results, name, table)
        files[f"tables/{name}.csv"] = _render_csv(table)
    for name, text in study.render_paper_files(results, tables.values()).items():
        files[f"tables/{name}"] = text
    files["report.md"] = study.render_report(results, tables)
    if rankings := study.compute_rankings(results):
        files[PAGE_FILE] = render_page(rankings)
    return files


def _recreate_directory(directory: Path) -> None:
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()


def write_outputs(results: Results) -> dict[str, Table]:
    """Replace the tables, figures and report in `results.directory`, and return the tables."""
    tables = build_tables(results)
    files = render_text_files(results, tables)
    figures = load_study(results.config).draw_figures(results)
    for name in "tables", "figures":
        _recreate_directory(results.directory / name)
    (results.directory / PAGE_FILE).unlink(missing_ok=True)
    for name, text in files.items():
        (results.directory / name).write_text(text, encoding="utf-8", newline="\n")
    for name, figure in figures.items():
        if any(ax.lines for ax in figure.axes):
            save_figure(figure, results.directory / "figures" / name)
    return tables


def format_terminal_summary(
    results: Results, tables: dict[str, Table], missing_datasets: dict[str, str]
) -> str:
    main_tables = load_study(results.config).select_main_tables(results, tables)
    lines = [*map(render_plain_text, main_tables)]
    lines.append(f"Tables, figures and report.md are in {results.directory}")
    lines += describe_copies(results)
    lines += [f"Not run: {name}. {reason}" for name, reason in missing_datasets.items()]
    template = "{method} {outcome} on {dataset}. {reason} Its log is {log}"
    lines += dict.fromkeys(template.format(**failure) for failure in results.failures)
    return "\n".join(lines)
