"""Result files that release 0.1.0 wrote."""

import shutil

import pandas as pd

from workflow.engine.config.files import ROOT
from workflow.engine.reporting.outputs import write_outputs
from workflow.engine.storage.results import Results


def test_format_1_gives_its_tables_and_figures_again(tmp_path):
    directory = shutil.copytree(ROOT / "tests/data/v1-results", tmp_path / "run")
    write_outputs(Results(directory))
    expected = pd.read_csv(directory / "table4-then.csv")
    table = pd.read_csv(directory / "tables/table4.csv")
    pd.testing.assert_frame_equal(table[expected.columns], expected)
    figure_names = {path.stem for path in directory.glob("figures/*")}
    assert {f"figure{number}" for number in range(2, 7)} <= figure_names
