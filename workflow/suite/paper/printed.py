"""The paper's printed values, and its rule for stars."""

from dataclasses import dataclass
from functools import cache

from workflow.engine.config.files import ROOT, read_yaml
from workflow.engine.scoring.metrics import describe_metric
from workflow.engine.storage.results import Results
from workflow.suite.paper.scope import COX_NETWORKS

CellKey = tuple[str, str, str]  # data set, method, metric


@dataclass(frozen=True)
class PrintedValue:
    text: str

    @property
    def digits(self) -> str:
        return self.text.rstrip("*")

    @property
    def value(self) -> float:
        return float(self.digits)

    @property
    def star_count(self) -> int:
        return self.text.count("*")

    @property
    def rounding_error(self) -> float:
        """Half a unit in the last printed digit."""
        decimal_count = len(self.digits.partition(".")[2])
        return 0.5 * 10.0**-decimal_count


@cache
def load_printed_values() -> dict[CellKey, PrintedValue]:
    return {
        (dataset, method, metric): PrintedValue(text)
        for dataset, methods in read_yaml(ROOT / "config/printed.yaml").items()
        for method, metrics in methods.items()
        for metric, text in metrics.items()
    }


def count_stars(results: Results, dataset: str, method: str, metric: str) -> int | None:
    """Count the Cox networks with a worse mean score than `method`; None unless all three ran."""
    scores, *baselines = (
        results.get_values(dataset, name, metric) for name in (method, *COX_NETWORKS)
    )
    if scores.empty or any(baseline.empty for baseline in baselines):
        return None
    to_loss = describe_metric(metric).convert_to_loss
    return len([other for other in baselines if to_loss(scores.mean()) < to_loss(other.mean())])
