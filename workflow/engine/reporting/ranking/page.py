"""The rankings as one self-contained HTML page, with sortable and filterable tables."""

from pathlib import Path

import jinja2
import matplotlib

from nncde.reports.svg import render_svg
from workflow.engine.reporting.overviews import build_dataset_table
from workflow.engine.reporting.ranking.figures import list_drawings
from workflow.engine.reporting.ranking.ranking import Ranking
from workflow.engine.reporting.ranking.tables import build_rank_table, build_score_table
from workflow.engine.reporting.summary import add_copy_note
from workflow.engine.reporting.table import Table


def _render_figures(ranking: Ranking) -> list[str]:
    # With a fixed salt, the same results give the same bytes.
    with matplotlib.rc_context({"svg.hashsalt": ranking.name}):
        return [render_svg(draw, ranking, size=size) for _, draw, size in list_drawings(ranking)]


def build_ranked_dataset_table(rankings: list[Ranking]) -> Table:
    datasets = list(dict.fromkeys(name for ranking in rankings for name in ranking.datasets))
    return build_dataset_table(rankings[0].results, datasets, bool(rankings[0].experiment))


def render_page(rankings: list[Ranking]) -> str:
    results, sections = rankings[0].results, []
    for ranking in rankings:
        tables = [build_rank_table(ranking), build_score_table(ranking)]
        tables = [add_copy_note(table, results) for table in tables]
        sections.append((ranking.heading, _render_figures(ranking), tables))
    sections.append(("Data", [], [build_ranked_dataset_table(rankings)]))
    source = Path(__file__).with_name("page.html.jinja").read_text(encoding="utf-8")
    return jinja2.Template(source, autoescape=True).render(
        sections=sections, run=results.provenance
    )
