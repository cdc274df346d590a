"""Unpenalised hazard ratios fitted to all training data, with confidence intervals."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from nncde.data.covariates import Category
from nncde.data.encoding import Encoder
from nncde.data.target_encoding import TargetEncodedCategory
from nncde.data.training import TrainingData
from nncde.hazard.grids import Grid, compute_quantile_knots
from nncde.hazard.marginal import estimate_marginal_hazard
from nncde.hazard.newton import LinearLikelihood
from nncde.hazard.quadrature import AllCells, Quadrature, SampledCells
from nncde.learners.robust_limits import SlopeUncertainty

MAX_COLUMNS = 1000
# With an unconstrained baseline on many cells, the estimates approximate those of Cox's partial
# likelihood.
_MAX_TABLE_FLOATS, _CELL_RANGE = 10**7, (10, 200)
_MAX_EXACT_EPISODES, _POINTS_PER_PATH = 300_000, 32
_PENALTY = 1e-4  # keeps the coefficients of collinear columns and event-free cells finite
# A ratio is unidentified if the penalty contributes more than this fraction of its precision.
_MAX_PRIOR_FRACTION = 0.01
_NEWTON_TOLERANCE = 1e-3


def _generate_contrasts(encoder: Encoder) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each hazard ratio's name and its contrast vector over the encoded columns."""
    for column, column_slice in zip(encoder.columns, encoder.column_slices, strict=True):
        unit_contrasts = np.zeros((len(column.scale), encoder.column_slices[-1].stop))
        unit_contrasts[:, column_slice] = np.diag(column.scale)
        if not isinstance(column, Category):
            yield column.name, unit_contrasts[0]
        elif not isinstance(column, TargetEncodedCategory):
            contrast_by_level = dict(zip(column.indicator_levels, unit_contrasts, strict=False))
            for index, level in enumerate(column.levels[1:], 1):
                contrast = contrast_by_level[index] - contrast_by_level.get(0, 0)
                yield f"{column.name}: {level} vs {column.levels[0]}", contrast
        if column.flags_missing:
            yield f"{column.name}: missing", unit_contrasts[-1]


def _build_quadrature(data: TrainingData, cause_count: int) -> Quadrature:
    outcome, episodes = data.outcome, data.outcome.build_likelihood_episodes()
    cell_count = int(np.clip(_MAX_TABLE_FLOATS / len(episodes) / cause_count, *_CELL_RANGE))
    if outcome.task == "interval":
        cell_count = min(cell_count, outcome.choose_cell_count(int(episodes.event.sum())))
    knots = compute_quantile_knots(episodes, outcome.candidate_knots, cell_count)
    baseline = estimate_marginal_hazard(knots, episodes, data.weight, cause_count)
    grid = Grid(knots, np.eye(len(knots) - 1), baseline)
    if episodes.is_one_per_subject or len(episodes) <= _MAX_EXACT_EPISODES:
        return AllCells(replace(episodes, subject=np.arange(len(episodes))), data.weight, grid)
    quadrature = SampledCells(episodes, data.weight, grid)
    quadrature.fixed_point_count = _POINTS_PER_PATH
    return quadrature


def estimate_hazard_ratios(data: TrainingData) -> pd.DataFrame:
    """Estimate hazard ratios with 95% confidence limits.

    A ratio refers to one unit of a numeric feature, or to a level against the first level. With
    groups or sampling weights, the limits are robust ones. An unidentified ratio, as
    for collinear columns or a level without events, is NaN.
    """
    if data.weight_type == "sampling":
        data = data.normalize_weights()  # the penalty is then independent of the weights' scale
    causes, column_count = data.outcome.domain.causes or (None,), data.x.shape[1]
    quadrature = _build_quadrature(data, len(causes))
    cells = next(quadrature.draw(np.arange(quadrature.size), None))
    rows = cells.rows.ravel()
    likelihood = LinearLikelihood(
        data.x[rows].astype(float), cells, quadrature.grid.inputs, len(causes)
    )
    penalty = np.full(column_count + len(quadrature.grid.inputs), _PENALTY)
    coefficients = likelihood.minimise(penalty, _NEWTON_TOLERANCE)
    information = likelihood.expand(coefficients).information + np.diag(penalty)
    prior_fraction = _PENALTY * np.linalg.inv(information)[:, :column_count, :column_count]
    uncertainty = SlopeUncertainty.from_fit(data, likelihood, coefficients, information)
    table = []
    for index, cause in enumerate(causes):
        for name, contrast in _generate_contrasts(data.encoder):
            if not contrast.any():
                continue
            log_ratio = contrast @ coefficients[index, :column_count]
            if contrast @ prior_fraction[index] @ contrast > _MAX_PRIOR_FRACTION * (
                contrast @ contrast
            ):
                log_ratio = np.nan
            error = uncertainty.compute_standard_error(index, contrast)
            with np.errstate(over="ignore"):
                ratio_and_limits = np.exp(log_ratio + np.array([0, -1, 1]) * error.half_width)
            table.append((cause, name, *ratio_and_limits, error.compute_p_value(log_ratio)))
    frame = pd.DataFrame(table, columns=["cause", "feature", "hazard_ratio", "lower", "upper", "p"])
    return frame if data.outcome.domain.causes else frame.drop(columns="cause")
