"""Screening of each fold's training subjects for interactions and steps in the log-hazard.

Regularised learners shrink a single interaction to a fraction of its size. The interactions that
pass a score test are therefore estimated here, and become an offset of every learner. The offset is
the difference between the models with and without them, so the learners still fit the main effects.
A step, which the learners would smooth, is in the offset at its full size.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from nncde.hazard.grids import Grid
from nncde.hazard.newton import LinearLikelihood, NewtonLikelihood
from nncde.hazard.quadrature import Cells
from nncde.learners.design import (
    MAX_SUBJECTS,
    POINTS_PER_PATH,
    compute_z_statistics,
    get_feature_rows,
    sample_training_cells,
)
from nncde.learners.folds import Folds
from nncde.learners.offset import InteractionOffset
from nncde.learners.period_matrix import PeriodMatrix
from nncde.learners.screening import RegressionFit, select_products
from nncde.learners.steps import select_steps
from nncde.learners.terms import (
    INTERCEPT,
    Term,
    build_critical_values,
    compute_factors,
    encode_terms,
    find_design_columns,
    list_main_effects,
    multiply_factors,
)

# Of a cause in a fold. With fewer, false positives cost more accuracy than true ones gain.
_MIN_EVENT_COUNT = 100
_MAX_COVARIATE_COUNT, _EVENTS_PER_COVARIATE = 40, 10
_MAX_DESIGN_ROWS = 100_000
# Inverse prior variances. They keep coefficients finite, and shrink little.
_MAIN_EFFECT_PENALTY, _PRODUCT_PENALTY, _BASELINE_PENALTY = 2.0, 0.5, 0.02
_ROUGHNESS_PENALTY = 1.0
_NEWTON_TOLERANCE = 0.03


def _select_cause(cells: Cells, cause: int, cause_count: int) -> Cells:
    """Return the terms of one cause. Another cause's event censors at its interval's midpoint."""
    if cause_count == 1:
        return cells

    def select_columns(term: np.ndarray) -> np.ndarray:
        return term.reshape(len(term), cause_count, -1)[:, cause]

    exposure, event = map(select_columns, cells.terms[:2])
    if len(cells.terms) == 2:
        return cells._replace(terms=(exposure, event))
    weight = cells.terms[2]
    window, cause_window = map(select_columns, cells.terms[3:])
    cause_weight = np.where(cause_window.any(1, keepdims=True), weight, 0)
    exposure = exposure + (weight - cause_weight) * window / 2
    return cells._replace(terms=(exposure, event, cause_weight, cause_window))


def _merge_cells_into_periods(cells: Cells, cell_periods: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the terms of one cause, summed by period if all subjects have the same cells."""
    if len(cells.cell) > 1:
        return cells.terms
    indicators = np.eye(cell_periods.max() + 1, dtype=np.float32)[cell_periods[cells.cell[0]]]
    terms = [term @ indicators for term in cells.terms[:2]]
    if len(cells.terms) > 2:
        terms += [cells.terms[2], cells.terms[3] @ indicators]
    return tuple(terms)


def _append_period_sets(
    values: np.ndarray, period_sets: np.ndarray, cells: Cells, cell_periods: np.ndarray
) -> PeriodMatrix:
    """Append an indicator of each of `period_sets` to `values`, which has the rows of `cells`."""
    if len(cells.cell) > 1:
        # Each point has its own row, which is in one period.
        indicators = period_sets.T[cell_periods[cells.cell.ravel()]]
        return PeriodMatrix.from_values(np.c_[values, indicators])
    return PeriodMatrix.from_values(
        np.c_[values, np.ones((len(values), len(period_sets)))],
        np.c_[np.ones((period_sets.shape[1], values.shape[1])), period_sets.T],
    )


def _adjust_baseline(cells: Cells, main_effects: np.ndarray, grid: Grid) -> Cells:
    """Rescale `cells` from the marginal hazard to a smooth proportional hazards baseline."""
    basis, smooth_count = grid.build_linear_basis(), grid.inputs.shape[1]
    penalty = np.full(basis.shape[1], _BASELINE_PENALTY)
    penalty[:smooth_count] += _ROUGHNESS_PENALTY * np.arange(smooth_count) ** 2
    column_count = main_effects.shape[1]
    coefficients = LinearLikelihood(main_effects, cells, basis, 1).minimise(
        np.r_[np.full(column_count, _MAIN_EFFECT_PENALTY), penalty]
    )
    # The constant is left to the intercepts.
    log_ratios = grid.inputs[:, 1:] @ coefficients[0, column_count + 1 :][: smooth_count - 1]
    return cells.scale_hazard(np.exp(log_ratios, dtype=np.float32)[cells.cell])


class _PeriodLikelihood(NewtonLikelihood):
    """The loss of one cause whose log-hazard is linear in `design`, with a row for each point."""

    def __init__(self, design: PeriodMatrix, terms: Sequence[np.ndarray]) -> None:
        super().__init__(terms, cause_count=1)
        self.design = design

    def _compute_log_ratios(self, coefficients: np.ndarray) -> torch.Tensor:
        log_ratios = self.design.combine_columns(coefficients[0])
        return torch.from_numpy(log_ratios.reshape(1, *self.terms[0].shape))

    def _compute_gradient(self, first_derivatives: np.ndarray) -> np.ndarray:
        return self.design.sum_rows(first_derivatives)

    def _compute_information(self, second_derivatives: np.ndarray) -> np.ndarray:
        return self.design.compute_gram_matrix(second_derivatives)


def _fit_periods(
    design: np.ndarray,
    periods: np.ndarray,
    terms: Sequence[np.ndarray],
    null_penalty: np.ndarray,
) -> RegressionFit:
    """Fit a log-hazard linear in `design`. Columns that `periods` lacks apply to all periods."""
    periods = np.pad(periods, [(0, 0), (0, design.shape[1] - periods.shape[1])], constant_values=1)
    likelihood = _PeriodLikelihood(PeriodMatrix.from_values(design, periods), terms)
    product_penalty = np.full(design.shape[1] - len(null_penalty), _PRODUCT_PENALTY)
    coefficients = likelihood.minimise(np.r_[null_penalty, product_penalty], _NEWTON_TOLERANCE)
    gradient, information = (
        values.reshape(len(design), -1)
        for values in likelihood.compute_point_derivatives(coefficients)
    )
    return RegressionFit(coefficients[0], -gradient, information, periods)


def _screen_cause(folds: Folds, fold: int, cause: int, cells: Cells) -> dict[Term, np.ndarray]:
    """Return the offset's coefficients by term and period, or nothing if there is no offset."""
    grid, data = folds.grids[fold], folds.data
    cells = _select_cause(cells, cause, folds.cause_count)
    event_count = sum(int(np.count_nonzero(term)) for term in cells.terms[1:3])
    if event_count < _MIN_EVENT_COUNT:
        return {}
    rows = cells.rows.ravel()
    x = data.x.take(rows, axis=0)
    factors = compute_factors(get_feature_rows(folds).features, x)
    max_count = min(_MAX_COVARIATE_COUNT, event_count // _EVENTS_PER_COVARIATE)
    unique_rows, indices = np.unique(rows, return_index=True)
    residuals = data.outcome.residuals_by_cause[cause][unique_rows]
    z_statistics = np.abs(compute_z_statistics(factors[indices], residuals))
    terms = list_main_effects(factors[indices], z_statistics, max_count)
    if not terms:
        return {}
    main_effects = multiply_factors(factors, terms).astype(float)

    period_terms = _merge_cells_into_periods(
        _adjust_baseline(cells, main_effects, grid), grid.cell_periods
    )
    period_count = len(grid.spike_cells) + 1
    # Each spike, and all together, since recurring spikes tend to share their effects.
    period_sets = np.eye(period_count)[1:]
    if len(period_sets) > 1:
        period_sets = np.r_[period_sets, period_sets.sum(0, keepdims=True)]
    null_design = _append_period_sets(main_effects, np.eye(period_count), cells, grid.cell_periods)
    candidates = _append_period_sets(main_effects, period_sets, cells, grid.cell_periods)
    units = np.arange(len(cells.rows)) if data.groups is None else data.groups[cells.rows[:, -1]]
    penalty = np.repeat([_MAIN_EFFECT_PENALTY, _BASELINE_PENALTY], [len(terms), period_count])
    fit_model = partial(_fit_periods, terms=period_terms, null_penalty=penalty)
    clusters = np.repeat(np.unique(units, return_inverse=True)[1], cells.rows.shape[1])
    steps, design, null_fit = select_steps(
        null_design.values,
        find_design_columns(terms, period_count),
        x,
        partial(fit_model, periods=null_design.periods),
        clusters,
    )
    selection = select_products(
        design,
        candidates.values,
        build_critical_values(terms, z_statistics, len(period_sets)),
        fit_model,
        clusters,
        null_fit,
        candidates.periods,
    )
    if not (steps or selection.pairs or grid.spike_cells):
        return {}

    null_slopes, null_intercepts = np.split(selection.null_coefficients, [len(terms)])
    slopes, intercepts, step_sizes, product_slopes = np.split(
        selection.coefficients, [len(terms), len(penalty), design.shape[1]]
    )
    coefficients: dict[Term, np.ndarray] = defaultdict(lambda: np.zeros(period_count))
    # The learners' baselines are smooth, so the offset holds the whole intercept of a spike.
    coefficients[INTERCEPT] += intercepts - null_intercepts[0]
    for term, change in zip(terms, slopes - null_slopes, strict=True):
        coefficients[term] += change
    for step, size in zip(steps, step_sizes, strict=True):
        coefficients[step] += size
    for (first, second), slope in zip(selection.pairs, product_slopes, strict=True):
        if second < len(terms):
            coefficients[terms[first][1], terms[second][1]] += slope
        else:
            coefficients[terms[first]] += slope * period_sets[second - len(terms)]
    return coefficients


def _screen_folds(folds: Folds) -> InteractionOffset | None:
    grid = folds.grids[0]
    coefficients_by_term: dict[Term, np.ndarray] = defaultdict(
        lambda: np.zeros((folds.count, folds.cause_count, len(grid.spike_cells) + 1))
    )
    point_count = len(grid.spike_cells) + 1
    if not folds.episodes.is_one_per_subject:
        point_count += POINTS_PER_PATH
    for fold in range(folds.count):
        cells = sample_training_cells(
            folds, fold, min(_MAX_DESIGN_ROWS // point_count, MAX_SUBJECTS)
        )
        for cause in range(folds.cause_count):
            for term, coefficients in _screen_cause(folds, fold, cause, cells).items():
                coefficients_by_term[term][fold, cause] = coefficients
    if not coefficients_by_term:
        return None
    return InteractionOffset(
        *encode_terms(get_feature_rows(folds).features, list(coefficients_by_term)),
        np.stack(list(coefficients_by_term.values()), axis=1),
        grid.cell_periods,
    )


def get_interaction_offset(folds: Folds) -> InteractionOffset | None:
    """Return the offset of the hazard learners, or None without interactions, steps or spikes."""
    return folds.get_or_compute("interaction offset", lambda: _screen_folds(folds))


def get_offset_training_cells(folds: Folds, fold: int) -> Cells:
    """Return the result of `sample_training_cells`, with the offset in its baseline hazard."""

    def build_cells() -> Cells:
        cells, offset = sample_training_cells(folds, fold), get_interaction_offset(folds)
        return cells if offset is None else offset.apply_to_cells(folds.data.x, cells, fold)

    return folds.get_or_compute(("offset training cells", fold), build_cells)
