"""The outputs of the quick, paper and wide profiles."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from workflow.engine.config.files import ROOT, Config
from workflow.engine.reporting.latex import render_latex
from workflow.engine.reporting.leaderboards import build_leaderboards
from workflow.engine.reporting.learning_curves import build_learning_curve_table
from workflow.engine.reporting.ranking.page import build_ranked_dataset_table
from workflow.engine.reporting.ranking.ranking import Ranking
from workflow.engine.reporting.ranking.tables import build_rank_table, build_score_table
from workflow.engine.reporting.study import Study
from workflow.engine.reporting.table import Table
from workflow.engine.storage.results import Results
from workflow.suite.conformance.study import CONFORMANCE_PAGE
from workflow.suite.paper import doc_tables as paper_doc_tables
from workflow.suite.paper import figures as paper_figures
from workflow.suite.paper import report as paper_report
from workflow.suite.paper import tables as paper_tables
from workflow.suite.paper.oracle import compute_oracle_rows
from workflow.suite.wide import doc_tables as wide_doc_tables
from workflow.suite.wide.rankings import compute_rankings
from workflow.suite.wide.report import render_burk_section
from workflow.suite.wide.scoringbench_report import render_scoringbench_section

_BLOCKS_BY_PROFILE = {
    "paper": paper_doc_tables.BLOCKS,
    "wide": wide_doc_tables.BLOCKS,
}
_PAPER_TABLES = "table3", "table4", "table5"
_LEADERBOARDS = "leaderboard", "curve_error"


class ReproductionStudy(Study):
    """Adds the paper's tables, figures and verdicts, and ranks beside published scores."""

    def derive_metric_rows(self, metrics: pd.DataFrame) -> pd.DataFrame:
        return compute_oracle_rows(metrics)

    def compute_rankings(self, results: Results) -> list[Ranking]:
        return compute_rankings(results)

    def build_tables(self, results: Results) -> dict[str, Table]:
        tables = paper_tables.build_tables(results) | build_leaderboards(results)
        rankings = compute_rankings(results)
        for ranking in rankings:
            tables[f"ranks_{ranking.name}"] = build_rank_table(ranking)
            tables[f"scores_{ranking.name}"] = build_score_table(ranking)
        if rankings:
            tables["datasets"] = build_ranked_dataset_table(rankings)
        tables["learning_curves"] = build_learning_curve_table(results)
        return tables | self.build_named_tables(results)

    def get_table_entries(self, results: Results) -> Config:
        return results.config.get("tables", {})

    def render_latex(self, results: Results, name: str, table: Table) -> str:
        if name in self.get_table_entries(results):
            return super().render_latex(results, name, table)
        return render_latex(table)

    def render_paper_files(self, results: Results, tables: Collection[Table]) -> dict[str, str]:
        return super().render_paper_files(results, tables) if "tables" in results.config else {}

    def draw_figures(self, results: Results) -> dict[str, Figure]:
        return paper_figures.draw_figures(results) | super().draw_figures(results)

    def select_main_tables(self, results: Results, tables: dict[str, Table]) -> list[Table]:
        """Select the first kind that exists: named tables, the paper's, ranks, or leaderboards."""
        rank_names = [name for name in tables if name.startswith("ranks_")]
        for names in self.get_table_entries(results), _PAPER_TABLES, rank_names, _LEADERBOARDS:
            if selected := [tables[name] for name in names if name in tables]:
                return selected
        return []

    def render_report(self, results: Results, tables: dict[str, Table]) -> str:
        if report := paper_report.render_report(results):
            return report
        parts = [
            super().render_report(results, tables),
            render_burk_section(results),
            render_scoringbench_section(results),
        ]
        return "\n".join(filter(None, parts))

    def list_documents(self, config: Config) -> list[Path]:
        if "reference" in config:
            return super().list_documents(config)
        pages = [page for page in (ROOT / "docs").glob("*.md") if page != CONFORMANCE_PAGE]
        return [ROOT / "README.md", *sorted(pages)]

    def get_blocks(
        self, results: Results, tables: dict[str, Table]
    ) -> dict[str, Callable[[], str] | None]:
        blocks = super().get_blocks(results, tables)
        if results.presentation:  # a user's own reference
            return blocks
        for profile, renderers in _BLOCKS_BY_PROFILE.items():
            for name, render in renderers.items():
                belongs_to_profile = profile == results.config["profile"]
                blocks[name] = partial(render, results) if belongs_to_profile else None
        return blocks
