"""What a study reports. A profile names `Study`, or a subclass that replaces some of its parts."""

import pkgutil
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from workflow.engine.config.files import Config
from workflow.engine.config.profiles import get_profile
from workflow.engine.config.selection import is_simulated
from workflow.engine.reporting import learning_curves
from workflow.engine.reporting.bibliography import render_bibliography
from workflow.engine.reporting.comparisons import build_comparison_table, build_summary_table
from workflow.engine.reporting.figures import draw_calibration
from workflow.engine.reporting.latex import render_latex_floats, render_macros
from workflow.engine.reporting.leaderboards import build_leaderboards
from workflow.engine.reporting.overviews import build_dataset_table, build_time_table
from workflow.engine.reporting.ranking.figures import draw_ranking_figures
from workflow.engine.reporting.ranking.ranking import Ranking
from workflow.engine.reporting.ranking.tables import build_rank_table
from workflow.engine.reporting.summary import render_run_summary
from workflow.engine.reporting.table import Table
from workflow.engine.reporting.text import render_markdown
from workflow.engine.storage.results import Results

_DEFAULT_TABLES: Config = {"main": {}}


class Study:
    """The outputs of a user's own study."""

    def derive_metric_rows(self, metrics: pd.DataFrame) -> pd.DataFrame:
        """Return further rows for metrics.csv that need no fit."""
        return metrics.head(0)

    def compute_rankings(self, results: Results) -> list[Ranking]:
        """Rank the methods by each metric, across all data sets that have it."""
        groups = learning_curves.group_datasets_by_metric(results)
        rankings = [Ranking(results, metric, datasets) for metric, datasets in groups.items()]
        return [ranking for ranking in rankings if ranking.losses.shape[1] > 1]

    def get_table_entries(self, results: Results) -> Config:
        return results.config.get("tables", _DEFAULT_TABLES)

    def build_named_tables(self, results: Results) -> dict[str, Table]:
        entries = self.get_table_entries(results)
        return {
            name: build_comparison_table(results, name, entry) for name, entry in entries.items()
        }

    def build_tables(self, results: Results) -> dict[str, Table]:
        """Return the tables by file name. Those without rows are not written."""
        tables = build_leaderboards(results)
        for ranking in self.compute_rankings(results):
            tables[f"ranks_{ranking.name}"] = build_rank_table(ranking)
        datasets = results.list_available_datasets()
        real_datasets = [name for name in datasets if not is_simulated(results.config, name)]
        tables["datasets"] = build_dataset_table(results, real_datasets, shows_experiment=False)
        tables["times"] = build_time_table(results)
        tables["learning_curves"] = learning_curves.build_learning_curve_table(results)
        tables = {name: replace(table, label=f"tab:{name}") for name, table in tables.items()}
        return tables | self.build_named_tables(results)

    def render_latex(self, results: Results, name: str, table: Table) -> str:
        return render_latex_floats(table)

    def render_paper_files(self, results: Results, tables: Collection[Table]) -> dict[str, str]:
        """Return the other files in tables/, by name."""
        return {
            "macros.tex": render_macros([*tables, build_summary_table(results)]),
            "references.bib": render_bibliography(results),
        }

    def draw_figures(self, results: Results) -> dict[str, Figure]:
        """Return the figures by file name. Those without lines are not written."""
        figures = {"calibration": draw_calibration(results)}
        figures |= draw_ranking_figures(self.compute_rankings(results))
        return figures | learning_curves.draw_learning_curves(results)

    def select_main_tables(self, results: Results, tables: dict[str, Table]) -> list[Table]:
        """Select, from the `tables` that have rows, those that the terminal shows."""
        return [tables[name] for name in self.get_table_entries(results) if name in tables]

    def render_report(self, results: Results, tables: dict[str, Table]) -> str:
        names = [*self.get_table_entries(results)]
        names += [f"ranks_{ranking.name}" for ranking in self.compute_rankings(results)]
        texts = [render_markdown(tables[name]) for name in names if name in tables]
        return "\n".join(["# Results\n", render_run_summary(results), *texts])

    def list_documents(self, config: Config) -> list[Path]:
        """List the Markdown files whose generated blocks follow the reference."""
        return [Path(path) for path in config.get("documents", ())]

    def get_blocks(
        self, results: Results, tables: dict[str, Table]
    ) -> dict[str, Callable[[], str] | None]:
        """Return the renderer of each generated block; None for one that another profile writes."""
        return {name: partial(render_markdown, table) for name, table in tables.items()}


def load_study(config: Config) -> Study:
    return pkgutil.resolve_name(get_profile(config).study_class)()
