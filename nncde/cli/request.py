"""The quantities requested from ``nncde predict``, and their output columns."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from nncde.data.columns import format_column_name
from nncde.data.outcome import Cause, Domain
from nncde.distribution import Distribution

_DEFAULT_RESPONSE_QUANTILES = 0.05, 0.5, 0.95
_DEFAULT_TIME_QUANTILES = (0.5,)
_DEFAULT_HORIZON_FRACTIONS = 0.25, 0.5, 0.75


def parse_numbers(option: str, text: str | None) -> list[float]:
    """Parse the comma-separated value of `option` as distinct finite numbers."""
    tokens = [token for token in (text or "").split(",") if token.strip()]
    values = pd.to_numeric(pd.Series(tokens, dtype=object), errors="coerce").astype(float)
    if not np.isfinite(values).all():
        raise ValueError(f"--{option} takes numbers separated by commas, got {text}.")
    return list(dict.fromkeys(values))


@dataclass(frozen=True)
class PredictionRequest:
    times: list[float]
    quantiles: list[float]
    within: list[float]
    band: float | None = None

    @property
    def size(self) -> int:
        return len(self.times) + len(self.quantiles) + len(self.within)

    def resolve_defaults(self, domain: Domain) -> Self:
        """Validate the request against `domain`, and use the defaults if it is empty."""
        if domain.is_time and min(self.times + self.within, default=0) < 0:
            raise ValueError("--times and --within must not be negative.")
        if self.band is not None and self.size and not (self.times or self.within):
            raise ValueError("--band requires --times or --within.")
        if self.size:
            return self
        if not domain.is_time:
            if self.band is not None:
                raise ValueError("--band requires --times.")
            return replace(self, quantiles=list(_DEFAULT_RESPONSE_QUANTILES))
        start = max(domain.earliest_entry, 0)
        durations = np.multiply(_DEFAULT_HORIZON_FRACTIONS, domain.horizon - start)
        times = [start + float(f"{duration:.2g}") for duration in durations]
        return replace(self, times=times, quantiles=list(_DEFAULT_TIME_QUANTILES))

    def _compute_probabilities(
        self,
        distribution: Distribution,
        name: str,
        option_values: list[float],
        times: np.ndarray,
        cause: Cause | None,
    ) -> dict[str, np.ndarray]:
        """Evaluate the curve `name` at `times`. Return a column for each of `option_values`."""
        if cause is not None:
            curves: dict[str | None, np.ndarray] = {None: distribution.incidence(times, cause)}
        elif name == "survival":
            curves = {None: distribution.survival(times)}
        else:
            curves = {None: distribution.cdf(times)}
        if self.band is not None:
            lower, upper = distribution.band(times, self.band, cause)
            if cause is None and name != "survival":
                lower, upper = 1 - upper, 1 - lower
            curves |= {"lower": lower, "upper": upper}
        return {
            format_column_name(name, cause, option_value, limit): values[:, index]
            for index, option_value in enumerate(option_values)
            for limit, values in curves.items()
        }

    def compute_columns(
        self, distribution: Distribution, origin: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Return the output columns. `within` is measured from each subject's time in `origin`."""
        columns = {} if distribution.domain.is_time else {"mean": distribution.mean()}
        if self.times:
            name = "survival" if distribution.domain.is_time else "cdf"
            times = np.array(self.times)
            columns |= self._compute_probabilities(distribution, name, self.times, times, None)
            for cause in distribution.causes:
                columns |= self._compute_probabilities(
                    distribution, "incidence", self.times, times, cause
                )
        if self.within:
            times = origin[:, None] + self.within
            for optional_cause in None, *distribution.causes:
                columns |= self._compute_probabilities(
                    distribution, "risk_within", self.within, times, optional_cause
                )
        if self.quantiles:
            values = distribution.quantile(self.quantiles).T
            columns |= {
                format_column_name("quantile", level): quantiles
                for level, quantiles in zip(self.quantiles, values, strict=True)
            }
        return columns


def rank_by_risk(values: pd.DataFrame) -> pd.Index:
    """Return the row order by descending risk: of the first `risk_within` column, or column 0."""
    sort_column = next(
        (name for name in values if name.startswith("risk_within")), values.columns[0]
    )
    ascending = sort_column.startswith(("survival", "quantile"))
    return values[sort_column].sort_values(ascending=ascending, kind="stable").index
