"""Each method's mean score on each of several data sets, with any published scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd

from workflow.engine.reporting.statistics import compute_mean_ranks
from workflow.engine.scoring.metrics import MetricDescription
from workflow.engine.storage.results import Results

QUOTED_SUFFIX = " (quoted)"
_MIN_SECONDS = 0.001  # the precision of costs.csv


class PublishedScores(Protocol):
    @property
    def decimals(self) -> int: ...

    @property
    def note(self) -> str: ...

    def load_scores(self, metric: str) -> pd.DataFrame: ...


@dataclass(frozen=True)
class Ranking:
    results: Results
    metric: MetricDescription
    datasets: list[str]
    experiment: str | None = None  # None if the data sets of all experiments are ranked together
    publication: PublishedScores | None = None

    @property
    def name(self) -> str:
        return f"{self.experiment}_{self.metric.name}" if self.experiment else self.metric.name

    @property
    def heading(self) -> str:
        count = len(self.datasets)
        if self.experiment:
            return f"{self.metric.title} on the {count} data sets of {self.experiment}"
        return f"{self.metric.title} on {count} data set{'s' if count > 1 else ''}"

    def get_title(self, name: str) -> str:
        return self.results.get_title(name)

    def get_marked_title(self, method: str) -> str:
        return self.results.get_marked_title(method, self.datasets)

    @cached_property
    def run_scores(self) -> pd.DataFrame:
        """The scores of this run. NaN marks a failure or an undefined score."""
        means = {
            method: [
                self.results.get_values(dataset, method, self.metric.name).mean(skipna=False)
                for dataset in self.datasets
            ]
            for method in self.results.list_methods(self.datasets)
        }
        return pd.DataFrame(means, self.datasets)

    @cached_property
    def quoted_scores(self) -> pd.DataFrame:
        if self.publication is None:
            return pd.DataFrame(index=self.datasets)
        scores = self.publication.load_scores(self.metric.name)
        return scores.reindex(self.datasets).add_suffix(QUOTED_SUFFIX)

    @cached_property
    def scores(self) -> pd.DataFrame:
        return self.run_scores.join(self.quoted_scores)

    @cached_property
    def losses(self) -> pd.DataFrame:
        """The losses of the methods that have a score on every data set."""
        complete_scores = self.scores.dropna(axis=1)
        if self.publication and not self.quoted_scores.empty:
            complete_scores = complete_scores.round(self.publication.decimals)
        return complete_scores.map(self.metric.convert_to_loss)

    @cached_property
    def ranks(self) -> pd.Series:
        return compute_mean_ranks(self.losses)

    def compute_rank_among_quoted(self, method: str) -> float:
        """Return the mean rank of `method` among only itself and the published learners."""
        return float(compute_mean_ranks(self.losses.filter([method, *self.quoted_scores]))[method])

    @cached_property
    def seconds(self) -> pd.Series:
        """Each method's time to fit one split, as a geometric mean over the data sets."""
        seconds = self.results.fit_seconds
        seconds = seconds[seconds.index.isin(self.datasets, level="dataset")]
        return seconds.clip(lower=_MIN_SECONDS).map(np.log).groupby("method").mean().map(np.exp)
