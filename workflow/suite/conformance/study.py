"""The output of the conformance profile: each method's error over the informed model's."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from workflow.engine.config.files import ROOT, Config
from workflow.engine.config.selection import get_task
from workflow.engine.reporting.ranking.ranking import Ranking
from workflow.engine.reporting.study import Study
from workflow.engine.reporting.table import Table
from workflow.engine.reporting.text import render_markdown
from workflow.engine.storage.results import Results

CONFORMANCE_PAGE = ROOT / "docs/conformance.md"
TABLE_NAME = "conformance"
INFORMED_METHOD = "informed"
MAX_RMSE_RATIO, MIN_COVERAGE = 2.0, 0.8
_COVERAGE_METRICS = {"survival": "band_coverage", "regression": "coverage_90"}


def _compute_rmse(results: Results, scenario: str, method: str) -> float:
    return float(np.sqrt(results.get_values(scenario, method, "cdf_error").mean()))


def build_conformance_table(results: Results) -> Table:
    header = ["Scenario", "Method", "RMSE", "Informed RMSE", "Ratio", "Coverage", "Misses"]
    table = Table(
        "The RMSE of the predicted CDF against the true one, and its ratio to the informed "
        "model's. Coverage is of the 90% confidence band for a censored time, and of the 90% "
        f"prediction interval for a response. The targets are a ratio of at most "
        f"{MAX_RMSE_RATIO:g} and a coverage of at least {MIN_COVERAGE:g}.",
        header,
        label_count=2,
    )
    rows = []
    for scenario in results.list_datasets():
        informed_rmse = _compute_rmse(results, scenario, INFORMED_METHOD)
        coverage_metric = _COVERAGE_METRICS[get_task(results.config, scenario)]
        for method in results.list_methods([scenario]):
            if method == INFORMED_METHOD:
                continue
            rmse = _compute_rmse(results, scenario, method)
            ratio = rmse / informed_rmse
            coverage = results.get_values(scenario, method, coverage_metric).mean()
            is_missed = {"RMSE": ratio > MAX_RMSE_RATIO, "coverage": coverage < MIN_COVERAGE}
            misses = ", ".join(name for name in is_missed if is_missed[name])
            scores = f"{rmse:.4f}", f"{informed_rmse:.4f}", f"{ratio:.2f}", f"{coverage:.2f}"
            rows.append([scenario, results.get_title(method), *scores, misses])
            table.numbers.append(
                {"dataset": scenario, "method": method, "rmse": rmse}
                | {"informed_rmse": informed_rmse, "ratio": ratio, "coverage": coverage}
            )
    if rows:
        table.groups.append(rows)
    return table


class ConformanceStudy(Study):
    def get_table_entries(self, results: Results) -> Config:
        return {TABLE_NAME: {}}

    def build_tables(self, results: Results) -> dict[str, Table]:
        return {TABLE_NAME: build_conformance_table(results)}

    def compute_rankings(self, results: Results) -> list[Ranking]:
        return []

    def render_paper_files(self, results: Results, tables: Collection[Table]) -> dict[str, str]:
        return {}

    def draw_figures(self, results: Results) -> dict[str, Figure]:
        return {}

    def list_documents(self, config: Config) -> list[Path]:
        return [CONFORMANCE_PAGE]

    def get_blocks(
        self, results: Results, tables: dict[str, Table]
    ) -> dict[str, Callable[[], str] | None]:
        return {TABLE_NAME: partial(render_markdown, tables[TABLE_NAME])}
