"""A table: text cells for the terminal, Markdown and LaTeX, and unrounded numbers for CSV."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from workflow.engine.storage.results import Results

_MIN_PRINTED_P = 0.001


class Bold(str):
    """A cell that Markdown and LaTeX set in bold."""

    __slots__ = ()


@dataclass
class Table:
    caption: str
    header: list[str]
    label_count: int  # the leading columns that identify a row
    groups: list[list[list[str]]] = field(default_factory=list)  # rows; rules separate the groups
    numbers: list[dict[str, Any]] = field(default_factory=list)  # the rows of the CSV file
    spans: Sequence[tuple[str, int]] = ()  # a title and a column count, over the other columns
    note: str = ""  # below the table
    label: str = ""  # for LaTeX's \ref
    macros: dict[str, str] = field(default_factory=dict)  # each number's text, by its macro key

    @property
    def rows(self) -> list[list[str]]:
        return [row for group in self.groups for row in group]

    @property
    def span_titles(self) -> list[str]:
        """The title over each column; empty if it has none."""
        titles = [""] * self.label_count
        titles += [title for title, column_count in self.spans for _ in range(column_count)]
        return titles + [""] * (len(self.header) - len(titles))

    def add_mean(
        self, results: Results, key: tuple[str, str, str], digits: int, mark: str = ""
    ) -> str:
        """Add a mean over splits to `numbers`, and return it as text with its standard error."""
        dataset, method, metric = key
        values = results.get_values(*key)
        mean, standard_error = values.mean(skipna=False), values.sem(skipna=False)
        self.numbers.append(
            {"dataset": dataset, "method": method, "metric": metric}
            | {"value": mean, "se": standard_error, "splits": len(values)}
        )
        if values.empty:
            return describe_absence(results, dataset, method)
        text = f"{mean:.{digits}f}{mark}"
        return text if math.isnan(standard_error) else f"{text} ± {standard_error:.{digits}f}"


def describe_absence(results: Results, dataset: str, method: str, fraction: float = 1.0) -> str:
    failure = results.get_failure(dataset, method, fraction)
    return failure["outcome"] if failure else "not run"


def format_p_value(p: float) -> str:
    return f"<{_MIN_PRINTED_P}" if p < _MIN_PRINTED_P else f"{p:.3f}"


def format_count_range(counts: Sequence[int]) -> str:
    """Return '100', or '10-100' if the nonzero `counts` differ."""
    nonzero_counts = [count for count in counts if count] or [0]
    low, high = min(nonzero_counts), max(nonzero_counts)
    return str(low) if low == high else f"{low}-{high}"
