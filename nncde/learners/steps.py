"""Forward selection of steps in one covariate, by a supremum score test over its cut points."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from nncde.learners.period_matrix import PeriodMatrix
from nncde.learners.screening import (
    RegressionFit,
    compute_critical_value,
    compute_score_statistics,
    find_redundant_columns,
)

_MAX_STEP_COUNT = 4
# A linear and a quadratic term fit any effect of a covariate with fewer distinct values.
_MIN_VALUE_COUNT = 4
_MIN_INFORMATION_FRACTION = 0.02  # on each side of a cut point
# Adjacent cut points are correlated, so a covariate counts as at most this many tests.
_MAX_TESTS_PER_COVARIATE = 100
# Of the polynomial in the covariate's rank, which is the smooth alternative to a step.
_SMOOTH_DEGREE = 4
_MIN_RELATIVE_VARIANCE = 1e-9  # a direction with less is collinear with the others
_UNIFORM_WIDTH_PER_SD = 12**0.5


class Step(NamedTuple):
    """A rise from 0 to 1 over the interval in which the cut point is likely, minus `mean`."""

    column: int  # of x
    lower: float
    upper: float
    mean: float

    def evaluate(self, x: np.ndarray) -> np.ndarray:
        return np.interp(x[:, self.column], [self.lower, self.upper], [0, 1]) - self.mean


class StepSelection(NamedTuple):
    steps: list[Step]
    design: np.ndarray  # with a column for each step, and 0 in the columns that they replace
    fit: RegressionFit  # of `design`


class _Candidate(NamedTuple):
    step: Step
    chi_square: float


class _DistinctValues(NamedTuple):
    """The sorted distinct values of one column of x."""

    column: int
    values: np.ndarray
    row_indices: np.ndarray  # for each value, a row that has it
    value_indices: np.ndarray  # for each row


def _find_distinct_values(x: np.ndarray, column: int) -> _DistinctValues:
    # `return_index` would select a stable sort, which is several times slower.
    values, value_indices = np.unique(x[:, column], return_inverse=True)
    row_indices = np.empty(len(values), int)
    row_indices[value_indices] = np.arange(len(x))
    return _DistinctValues(column, values, row_indices, value_indices)


def _orthonormalise(columns: np.ndarray, information: np.ndarray) -> np.ndarray:
    """Return a basis of the span of `columns` that is orthonormal with weights `information`."""
    variances, directions = np.linalg.eigh((columns.T * information) @ columns)
    is_retained = variances > _MIN_RELATIVE_VARIANCE * variances[-1]
    return columns @ (directions[:, is_retained] / np.sqrt(variances[is_retained]))


def _locate_step(
    column: int, values: np.ndarray, chi_squares: np.ndarray, fractions_below: np.ndarray
) -> Step:
    """Return the step whose interval has the posterior mean and variance of the cut point.

    `chi_squares` and `fractions_below` have one entry per gap between the sorted `values`.
    """
    posterior = softmax(chi_squares / 2)
    midpoints, gaps = (values[:-1] + values[1:]) / 2, np.diff(values)
    centre = posterior @ midpoints
    variance = posterior @ ((midpoints - centre) ** 2 + (gaps / _UNIFORM_WIDTH_PER_SD) ** 2)
    half_width = _UNIFORM_WIDTH_PER_SD * np.sqrt(variance) / 2
    return Step(column, centre - half_width, centre + half_width, 1 - posterior @ fractions_below)


def _find_candidate(
    distinct: _DistinctValues, column_terms: np.ndarray, derivatives: list[np.ndarray], min_z: float
) -> _Candidate | None:
    """Return the best step in one column, adjusted only for the design's `column_terms` in it.

    `derivatives` has the scores and the information of each row. Return None if the step's |z| is
    below `min_z`, or if a smooth curve fits at least as well.
    """
    column, values, row_indices, value_indices = distinct
    scores, information = (np.bincount(value_indices, row_values) for row_values in derivatives)
    basis = _orthonormalise(np.c_[np.ones(len(values)), column_terms[row_indices]], information)
    scores -= information * (basis @ (scores @ basis))
    information_below = np.cumsum(information)
    fractions_below = information_below / information_below[-1]
    variances = information_below - np.square(np.cumsum(basis.T * information, axis=1)).sum(0)
    is_eligible = np.minimum(fractions_below, 1 - fractions_below) > _MIN_INFORMATION_FRACTION
    is_eligible &= variances > _MIN_RELATIVE_VARIANCE * information_below[-1]
    chi_squares = np.full(len(values), -np.inf)
    chi_squares[is_eligible] = np.cumsum(scores)[is_eligible] ** 2 / variances[is_eligible]
    if not chi_squares.max() > min_z**2:
        return None
    degree = min(_SMOOTH_DEGREE, len(values) - 2)
    polynomials = np.polynomial.legendre.legvander(2 * fractions_below - 1, degree)
    smooth_basis = _orthonormalise(np.c_[basis / np.abs(basis).max(0), polynomials], information)
    if np.square(scores @ smooth_basis).sum() >= chi_squares.max():
        return None
    step = _locate_step(column, values.astype(float), chi_squares[:-1], fractions_below[:-1])
    return _Candidate(step, chi_squares.max())


def select_steps(
    design: np.ndarray,
    design_columns: np.ndarray,
    x: np.ndarray,
    fit_model: Callable[[np.ndarray], RegressionFit],
    clusters: np.ndarray,
) -> StepSelection:
    """Add the most significant step to `design`, until none is significant.

    `design_columns` has the column of `x` that each column of `design` is a function of, or -1 for
    an intercept. The other arguments are those of `select_products`.
    """
    columns, term_counts = np.unique(design_columns[design_columns >= 0], return_counts=True)
    # A binary covariate has no quadratic term.
    covariates = [_find_distinct_values(x, column) for column in columns[term_counts > 1].tolist()]
    covariates = [distinct for distinct in covariates if len(distinct.values) >= _MIN_VALUE_COUNT]
    critical_value = compute_critical_value(
        sum(min(len(distinct.values) - 1, _MAX_TESTS_PER_COVARIATE) for distinct in covariates)
    )
    steps: list[Step] = []
    fit, original_count = fit_model(design), design.shape[1]
    while len(steps) < _MAX_STEP_COUNT:
        # A step applies to all periods.
        derivatives = [
            values.reshape(len(x), -1).sum(1) for values in (fit.scores, fit.information)
        ]
        candidates = [
            _find_candidate(
                distinct, design[:, design_columns == distinct.column], derivatives, critical_value
            )
            for distinct in covariates
        ]
        if not any(candidates):
            break
        step = max(filter(None, candidates), key=lambda candidate: candidate.chi_square).step
        step_values = step.evaluate(x)[:, None]
        step_matrix = PeriodMatrix(step_values, np.ones((fit.scores.size // len(x), 1)))
        if not compute_score_statistics(step_matrix, design, fit, clusters)[0] > critical_value:
            break
        steps.append(step)
        design, design_columns = np.c_[design, step_values], np.r_[design_columns, step.column]
        fit = fit_model(design)
    if steps:
        # A covariate's smooth terms are correlated with its step, and inflate its variance.
        is_replaceable = np.isin(design_columns, [step.column for step in steps])
        is_replaceable[original_count:] = False
        design = np.where(find_redundant_columns(design, fit, is_replaceable), 0, design)
        fit = fit_model(design)
    return StepSelection(steps, design, fit)
