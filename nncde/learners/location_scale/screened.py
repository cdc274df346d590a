"""Linear regression of a response, with the squares, steps and products that pass score tests."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from nncde.learners.base import Fit, Learner
from nncde.learners.design import (
    compute_robust_scale,
    compute_z_statistics,
    get_feature_rows,
    sample_training_subjects,
)
from nncde.learners.folds import Folds
from nncde.learners.location_scale.base import predict_out_of_fold_rows, select_location_scale
from nncde.learners.location_scale.least_squares import fit_residual_mixture
from nncde.learners.location_scale.logistic_errors import LogisticLikelihood
from nncde.learners.location_scale.ridge import RidgeModel
from nncde.learners.screening import RegressionFit, find_redundant_columns, select_products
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
from nncde.persistence.schema import stored

_MIN_SUBJECT_COUNT = 200
_MIN_VALUE_COUNT = 3  # a binary response does not identify the scale
_MAX_COVARIATE_COUNT, _SUBJECTS_PER_COVARIATE = 20, 20
# With a smaller standard deviation of the logarithm, the two scales are nearly proportional.
_MIN_LOG_SD = 0.2
_LOGISTIC_SD = np.pi / np.sqrt(3)


@stored("screened_regression")
@dataclass(frozen=True)
class ScreenedRegression(RidgeModel):
    """`slopes` are those of products of two factors."""

    pairs: np.ndarray  # (terms, 2): column indices into the result of `compute_factors`
    # If so, the exponential of the linear predictor is the location, and multiplies `scale`.
    is_multiplicative: bool

    def predict(self, x: np.ndarray, fold: int) -> np.ndarray:
        products = multiply_factors(compute_factors(self.features, x), self.pairs)
        predictor = products @ self.slopes[fold] + self.intercepts[fold]
        if self.is_multiplicative:
            return np.c_[np.exp(predictor), predictor + np.log(self.scale)]
        return np.c_[predictor, np.full(len(x), np.log(self.scale))]


def _screen_fold(folds: Folds, fold: int, limits: np.ndarray) -> tuple[dict[Term, float], float]:
    """Return the coefficients by term and the errors' scale, for the standardised `limits`."""
    data, subjects = folds.data, sample_training_subjects(folds, fold)
    rows = folds.episodes.row[subjects]
    factors = compute_factors(get_feature_rows(folds).features, data.x[rows]).astype(float)
    z_statistics = np.abs(compute_z_statistics(factors, folds.response.residuals[rows]))
    max_count = min(_MAX_COVARIATE_COUNT, len(rows) // _SUBJECTS_PER_COVARIATE)
    main_terms = list_main_effects(factors, z_statistics, max_count)
    lower, upper = limits[:, subjects]
    likelihood = LogisticLikelihood(lower, upper, data.weight[rows])
    terms: list[Term] = [*main_terms, INTERCEPT]
    design = multiply_factors(factors, [*main_terms, INTERCEPT])

    def fit_model(matrix: np.ndarray) -> RegressionFit:
        return RegressionFit(*likelihood.fit(matrix)[:-1])

    if main_terms:
        main_effects = design[:, :-1]
        units = rows if data.groups is None else data.groups[rows]
        clusters = np.unique(units, return_inverse=True)[1]
        steps, design, null_fit = select_steps(
            design, find_design_columns(main_terms, 1), data.x[rows], fit_model, clusters
        )
        critical_values = build_critical_values(main_terms, z_statistics)
        pairs = select_products(
            design, main_effects, critical_values, fit_model, clusters, null_fit
        ).pairs
        products = [(main_terms[left][1], main_terms[right][1]) for left, right in pairs]
        terms += [*steps, *products]
        if products:
            design = np.c_[design, multiply_factors(factors, products)]
        is_square = np.zeros(len(terms), bool)
        is_square[: len(main_terms)] = [left == right for left, right in main_terms]
        fit = fit_model(design) if products else null_fit
        design = np.where(find_redundant_columns(design, fit, is_square), 0, design)
    final_fit = likelihood.fit(design)
    return dict(zip(terms, final_fit.coefficients, strict=True)), final_fit.scale


def _fit_regression(folds: Folds, is_multiplicative: bool) -> ScreenedRegression:
    y, limits = folds.clipped_outcomes, np.array(folds.response.interval_bounds)
    if is_multiplicative:
        with np.errstate(divide="ignore"):
            y, limits = np.log(y), np.log(limits.clip(min=0))
    centre, scale = np.median(y), compute_robust_scale(y)
    limits = (limits - centre) / scale
    slopes_by_term: dict[Term, np.ndarray] = defaultdict(lambda: np.zeros(folds.count))
    error_scales = []
    for fold in range(folds.count):
        coefficients, error_scale = _screen_fold(folds, fold, limits)
        error_scales.append(error_scale)
        for term, coefficient in coefficients.items():
            slopes_by_term[term][fold] = scale * coefficient
    features, pairs = encode_terms(get_feature_rows(folds).features, list(slopes_by_term))
    regression = ScreenedRegression(
        features,
        slopes=np.column_stack(list(slopes_by_term.values())),
        intercepts=np.full(folds.count, centre),
        scale=float(scale * _LOGISTIC_SD * np.mean(error_scales)),
        pairs=pairs,
        is_multiplicative=is_multiplicative,
    )
    if not is_multiplicative:
        return regression
    location, _ = select_location_scale(predict_out_of_fold_rows(regression, folds), folds)
    return replace(regression, scale=compute_robust_scale(folds.clipped_outcomes / location))


@dataclass(frozen=True)
class ScreenedLinearLearner(Learner):
    name: str
    is_multiplicative: bool = False  # whether it regresses the logarithm of the response

    def fit(self, folds: Folds) -> Fit:
        regression = _fit_regression(folds, self.is_multiplicative)
        return fit_residual_mixture(self.name, regression, folds)._replace(is_screened=True)


def select_screened_learners(folds: Folds) -> list[Learner]:
    """Return the screened learners that apply to the response, if the data suffice for tests."""
    values = folds.clipped_outcomes
    if len(values) < _MIN_SUBJECT_COUNT or len(np.unique(values)) < _MIN_VALUE_COUNT:
        return []
    learners: list[Learner] = [ScreenedLinearLearner("screened linear")]
    if values.min() > 0 and np.log(values).std() > _MIN_LOG_SD:
        learners.append(ScreenedLinearLearner("screened log-linear", is_multiplicative=True))
    return learners
