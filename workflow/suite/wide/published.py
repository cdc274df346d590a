"""Scores that others have published for the wide benchmark's data sets."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from workflow.engine.config.files import Config


@dataclass(frozen=True)
class Publication:
    experiment: str
    decimals: int  # as printed
    note: str

    def load_scores(self, metric: str) -> pd.DataFrame:
        """Return the mean scores, with one row per data set and one column per learner."""
        table = pd.read_csv(Path(__file__).with_name(f"{self.experiment}_published.csv"))
        scores = table[table.pop("metric") == metric].set_index("dataset")
        return scores.dropna(axis=1, how="all").add_prefix(f"{self.experiment}_", axis=0)


BURK = Publication(
    "burk",
    6,
    "Quoted learners are from Burk et al. (arXiv 2406.04098), on the same folds; most were tuned "
    "for this measure, and a fold on which one failed or timed out was scored as Kaplan-Meier. "
    "Rows of support, metabric, gbsg, flchain and lung informed NNCDE's defaults. In wa_churn, a "
    "column leaks the outcome to every learner.",
)
UCI = Publication(
    "uci",
    2,
    "Quoted methods are from Table 1 of Matsubara's Wasserstein Gradient Boosting, perhaps on "
    "other 90/10 splits; ranks use its two decimals. Energy and yacht informed NNCDE's defaults. "
    "Wine has 6 distinct responses and naval 51, so their NLL compares poorly.",
)
SCORINGBENCH = Publication(
    "scoringbench",
    9,  # the 7 significant digits of the smallest score
    "Quoted methods are from ScoringBench's release of 4 May 2026 (ScoringBenchOutput, commit "
    "1cc77f6), on the same folds. Its 98 tables include 40 that can be had from pinned files, and "
    "those lean to old, numeric and simulated data. Targets were matched exactly, and covariates "
    "by count only. The quoted CRPS is of a histogram. Quoted seconds are on other hardware, and "
    "omit a foundation model's prediction. Later foundation models are stronger, but publish no "
    "scores that can be had. Energy and QSAR informed NNCDE's defaults, and prototypes of changes "
    "to them were tried once on all 40 tables.",
)
PUBLICATIONS = {publication.experiment: publication for publication in (BURK, UCI, SCORINGBENCH)}


def has_burk_preprocessing(config: Config) -> bool:
    """Return whether `config` preprocesses all of Burk et al.'s data sets, as they did."""
    entries = config["datasets"].values()
    return all("preprocessing" in entry for entry in entries if entry.get("source") == "burk")


def load_burk_failures(metric: str) -> pd.DataFrame:
    """Return `folds` and `failed_folds` of each data set and learner with a failure by `metric`."""
    table = pd.read_csv(Path(__file__).with_name("burk_failures.csv"))
    table["dataset"] = f"{BURK.experiment}_" + table["dataset"]
    return table[table["metric"] == metric]
