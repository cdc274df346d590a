"""Rankings within each experiment, beside any published scores."""

from collections import defaultdict

from workflow.engine.config.selection import get_experiment, is_simulated
from workflow.engine.reporting.ranking.ranking import Ranking
from workflow.engine.scoring.metrics import list_comparison_metrics
from workflow.engine.storage.results import Results
from workflow.suite.wide.published import PUBLICATIONS

MIN_DATASET_COUNT = 5


def compute_rankings(results: Results) -> list[Ranking]:
    """Rank by each metric of each experiment with at least `MIN_DATASET_COUNT` real data sets."""
    groups = defaultdict(list)
    for dataset in results.list_available_datasets():
        if not is_simulated(results.config, dataset):
            for metric in list_comparison_metrics(results.config, dataset):
                groups[get_experiment(results.config, dataset), metric].append(dataset)
    rankings = [
        Ranking(results, metric, datasets, experiment, PUBLICATIONS.get(experiment))
        for (experiment, metric), datasets in groups.items()
        if len(datasets) >= MIN_DATASET_COUNT
    ]
    return [ranking for ranking in rankings if ranking.losses.shape[1] > 1]
