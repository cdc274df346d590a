"""A conformance scenario: a parametric family, its true parameters, and a covariate design."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from workflow.suite.simulations.base import MAX_ABS_QUANTILE, invert_cdf

type Covariates = dict[str, np.ndarray]  # each of shape (rows, 1)
type Design = Callable[[int, np.random.Generator], dict[str, np.ndarray]]
type Effect = Callable[[dict[str, float], Covariates], np.ndarray]
type Cdf = Callable[[dict[str, float], Covariates, np.ndarray], np.ndarray]

_QUANTILE_DECIMALS = 6  # so that draws at a point mass are exactly equal


@dataclass(frozen=True)
class Scenario:
    """`family(parameters, covariates, points)` is the CDF of the time or of the response."""

    family: Cdf
    parameters: dict[str, float]
    design: Design
    test_design: Design | None = None  # if the test rows differ from the training rows
    follow_up: float | None = None  # None for a response
    discrete_time: bool = False  # whether censoring times are integers too

    def compute_cdf(
        self, X: pd.DataFrame, points: np.ndarray, parameters: dict[str, float] | None = None
    ) -> np.ndarray:
        """Evaluate the CDF of each row, by default with the true parameters."""
        covariates = {str(name): column.to_numpy(float)[:, None] for name, column in X.items()}
        return self.family(parameters or self.parameters, covariates, points)

    def compute_quantiles(
        self, X: pd.DataFrame, levels: np.ndarray, parameters: dict[str, float] | None = None
    ) -> np.ndarray:
        """Invert the CDF by bisection, at `levels` of shape (1 or rows, K)."""
        quantiles = invert_cdf(
            lambda points: self.compute_cdf(X, points, parameters),
            levels,
            len(X),
            lower_bound=-MAX_ABS_QUANTILE if self.follow_up is None else 0,
        )
        return quantiles.round(_QUANTILE_DECIMALS)
