"""The metrics that a configuration requests, and their titles and directions."""

from collections.abc import Iterator
from dataclasses import dataclass

from nncde.metrics.registry import METRICS, Direction, convert_to_loss, get_metric
from workflow.engine.config.files import Config
from workflow.engine.config.selection import (
    get_configured_metrics,
    get_task,
    is_in_calibration_figure,
    is_listed,
    is_simulated,
    list_selected_datasets,
)
from workflow.engine.config.settings import ScoreSettings
from workflow.engine.config.validation import ConfigError, check_names

# With `metric_overrides`, the registry's value is recorded under the name with this suffix.
BUILTIN_SUFFIX = "_builtin"
DEFAULT_TRUTH_METRIC = "cdf_error"
# The default metrics that tables show, where the configuration names none.
_COMPARISON_METRICS = {
    "survival": ["c_index", "ibs", "ibll"],
    "regression": ["mse", "crps"],
    "competing": ["incidence_ibs", "incidence_c_index"],
    "interval": ["log_likelihood"],
}


@dataclass(frozen=True)
class MetricDescription:
    name: str
    title: str
    direction: Direction = "lower"

    def convert_to_loss(self, value: float) -> float:
        return convert_to_loss(value, self.direction)


# These need the true distribution, so they exist only in simulations.
TRUTH_METRICS = {
    "cdf_error": MetricDescription("cdf_error", "Curve error"),
    "band_coverage": MetricDescription("band_coverage", "90% band's coverage", 0.9),
    "band_width": MetricDescription("band_width", "90% band's width"),
}


def get_metric_name(metric: str | Config) -> str:
    return metric if isinstance(metric, str) else metric["name"]


def describe_metric(metric: str | Config) -> MetricDescription:
    """Describe a registered metric's name, or a user's entry."""
    if not isinstance(metric, str):
        title = metric.get("title") or metric["name"]
        return MetricDescription(metric["name"], title, metric["better"])
    if metric in TRUTH_METRICS:
        return TRUTH_METRICS[metric]
    return MetricDescription(metric, get_metric(metric).title, get_metric(metric).direction)


def list_comparison_metrics(config: Config, dataset: str) -> list[MetricDescription]:
    """List the metrics by which tables compare the methods on `dataset`."""
    metrics = get_configured_metrics(config, dataset)
    if metrics:
        return [describe_metric(metric) for metric in metrics]
    if is_simulated(config, dataset):
        return [TRUTH_METRICS[DEFAULT_TRUTH_METRIC]]
    return [describe_metric(name) for name in _COMPARISON_METRICS[get_task(config, dataset)]]


def _list_dataset_metrics(config: Config, dataset: str) -> list[str | Config]:
    extra_metrics = config["datasets"].get(dataset, {}).get("extra_metrics", [])
    return [*get_configured_metrics(config, dataset), *extra_metrics]


def _is_defined(config: Config, dataset: str, name: str) -> bool:
    if name in TRUTH_METRICS:
        return is_simulated(config, dataset)
    return name in METRICS and get_task(config, dataset) in METRICS[name].tasks


def list_table_metrics(config: Config, table: Config, dataset: str) -> list[MetricDescription]:
    """List the metrics that the named `table` shows for `dataset`."""
    if "datasets" in table and not is_listed(config, dataset, table["datasets"]):
        return []
    if "metrics" not in table:
        return list_comparison_metrics(config, dataset)
    entries = {get_metric_name(metric): metric for metric in _list_dataset_metrics(config, dataset)}
    return [
        describe_metric(entries.get(name, name))
        for name in table["metrics"]
        if name in entries or _is_defined(config, dataset, name)
    ]


def list_reported_metrics(config: Config, dataset: str) -> list[MetricDescription]:
    """List the comparison metrics, followed by any others that named tables show."""
    metrics = list_comparison_metrics(config, dataset)
    for table in config.get("tables", {}).values():
        metrics += list_table_metrics(config, table, dataset)
    return list(dict.fromkeys(metrics))


def get_score_settings(config: Config, dataset: str, method: str) -> ScoreSettings:
    extra_metrics = list(config["datasets"].get(dataset, {}).get("extra_metrics", []))
    listed_names = set(map(get_metric_name, _list_dataset_metrics(config, dataset)))
    listed_names |= {metric.name for metric in list_comparison_metrics(config, dataset)}
    for metric in list_reported_metrics(config, dataset):
        if metric.name not in listed_names:
            extra_metrics.append(metric.name)
    return ScoreSettings(
        metrics=get_configured_metrics(config, dataset),
        extra_metrics=extra_metrics,
        metric_overrides=config["methods"][method].get("metric_overrides", {}),
        records_curves=is_in_calibration_figure(config, dataset),
    )


def list_metric_entries(config: Config) -> Iterator[tuple[str, str | None, list[str | Config]]]:
    """Yield each list of metrics in `config`, with its key and its task (None for simulations)."""
    for task, metrics in config.get("metrics", {}).items():
        yield f"metrics.{task}", task, metrics
    for name, entry in config["datasets"].items():
        for key in "metrics", "extra_metrics":
            yield f"datasets.{name}.{key}", entry["task"], entry.get(key, [])
    for name, entry in config["simulations"].items():
        yield f"simulations.{name}.metrics", None, entry.get("metrics", [])


def check_metrics(config: Config) -> None:
    """Raise a `ConfigError` for a metric that is unknown, or undefined for its task."""
    known_names = {*METRICS, *TRUTH_METRICS}
    for key, task, metrics in list_metric_entries(config):
        names = [metric for metric in metrics if isinstance(metric, str)]
        check_names(key, names, {*METRICS, *TRUTH_METRICS})
        for name in names:
            if task and (name in TRUTH_METRICS or task not in METRICS[name].tasks):
                raise ConfigError(key, f"{name!r} is not defined for the task {task!r}.")
        known_names.update(map(get_metric_name, metrics))
    for table_name, table in config.get("tables", {}).items():
        key = f"tables.{table_name}.metrics"
        check_names(key, table.get("metrics", ()), known_names)
        datasets = [
            name
            for name in list_selected_datasets(config)
            if is_listed(config, name, table.get("datasets", [name]))
        ]
        shown_names = {
            metric.name for name in datasets for metric in list_table_metrics(config, table, name)
        }
        for name in table.get("metrics", ()):
            if datasets and name not in shown_names:
                raise ConfigError(key, f"{name!r} is not defined for any of {datasets}.")
