"""Negative binomial regression for count responses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import gammaln
from sklearn.linear_model import PoissonRegressor

from nncde.curves.base import Curves
from nncde.curves.piecewise import PiecewiseExponential
from nncde.learners.base import Fit, FoldModels, History, Learner, Query
from nncde.learners.design import get_feature_rows, sample_training_subjects
from nncde.learners.features import Features
from nncde.learners.folds import Folds
from nncde.persistence.schema import stored

MAX_COUNT = 150
_LOG_SIZE_RANGE = -4, 12  # at the upper bound the distribution is effectively Poisson
_MIN_OVERDISPERSION_GAIN = 2.0  # log-likelihood gain over the Poisson model
_MIN_LOG_MEAN = -30
_MIN_HAZARD = 1e-300
_TOTAL_PSEUDO_COUNT = 1e-3  # keeps the intercept finite if all counts are 0
# The probability table ends at this linear function of the largest observed count.
_TABLE_SIZE_FACTOR, _TABLE_SIZE_MARGIN = 3, 10


def _compute_log_pmf(count: np.ndarray, mean: np.ndarray, size: float) -> np.ndarray:
    log_binomial_coefficient = gammaln(count + size) - gammaln(size) - gammaln(count + 1)
    return (
        log_binomial_coefficient
        + count * np.log(mean / (mean + size))
        - size * np.log1p(mean / size)
    )


@stored("count_regressions", largest="max_count")
@dataclass(frozen=True)
class CountRegressions(FoldModels):
    features: Features
    slopes: np.ndarray  # (folds, features)
    intercepts: np.ndarray
    size: float  # the variance is mean + mean² / size
    max_count: int  # the end of the probability table; the hazard is constant beyond

    def __len__(self) -> int:
        return len(self.slopes)

    def select_fold(self, fold: int) -> Self:
        return replace(self, slopes=self.slopes[[fold]], intercepts=self.intercepts[[fold]])

    @property
    def floats_per_row(self) -> int:
        return self.max_count

    def predict_means(self, x: np.ndarray) -> np.ndarray:
        """Return the means (folds, rows), capped at half of `max_count`."""
        log_means = self.slopes @ self.features(x).T + self.intercepts[:, None]
        return np.exp(log_means.clip(_MIN_LOG_MEAN, np.log(self.max_count / 2)))

    def _build_curves(self, mean: np.ndarray) -> Curves:
        counts = np.arange(self.max_count + 2.0)
        log_pmf = _compute_log_pmf(counts, mean[:, None], self.size)
        log_tail_probability = np.logaddexp.accumulate(log_pmf[:, ::-1], axis=1)[:, ::-1]
        return PiecewiseExponential(
            counts[None, :-1] - 0.5, np.maximum(-np.diff(log_tail_probability), _MIN_HAZARD)
        )

    def predict_members(self, query: Query) -> Sequence[Curves]:
        return [self._build_curves(mean) for mean in self.predict_means(query.x[query.subjects])]

    def predict_components(self, query: Query) -> Sequence[Curves]:
        return [self._build_curves(self.predict_means(query.x[query.subjects]).mean(0))]


class CountLearner(Learner):
    name = "negative binomial regression"

    def fit(self, folds: Folds) -> Fit:
        feature_table, rows = get_feature_rows(folds), folds.episodes.row
        y, weight = folds.data.outcome.episodes.stop, folds.data.weight[rows]
        regressions = []
        for fold in range(folds.count):
            subjects = sample_training_subjects(folds, fold)
            # A standard normal prior keeps the slopes of collinear and separating columns finite.
            regression = PoissonRegressor(alpha=1 / len(subjects), solver="newton-cholesky")
            counts = y[subjects] + _TOTAL_PSEUDO_COUNT / len(subjects)
            regression.fit(feature_table[rows[subjects]].astype(float), counts, weight[subjects])
            regressions.append(regression)
        models = CountRegressions(
            feature_table.features,
            slopes=np.array([regression.coef_ for regression in regressions]),
            intercepts=np.array([regression.intercept_ for regression in regressions]),
            size=1.0,
            max_count=_TABLE_SIZE_FACTOR * int(y.max()) + _TABLE_SIZE_MARGIN,
        )
        validation = np.flatnonzero(folds.is_validated)
        fold_means = models.predict_means(folds.data.x[rows[validation]])
        mean = fold_means[folds.subject_fold[validation], np.arange(len(validation))]

        def compute_loss(log_size: float) -> float:
            return -weight[validation] @ _compute_log_pmf(y[validation], mean, np.exp(log_size))

        log_size = minimize_scalar(compute_loss, bounds=_LOG_SIZE_RANGE).x
        poisson_log_size = _LOG_SIZE_RANGE[1]
        if compute_loss(poisson_log_size) < compute_loss(log_size) + _MIN_OVERDISPERSION_GAIN:
            log_size = poisson_log_size
        loss = compute_loss(log_size) / len(validation)
        models = replace(models, size=float(np.exp(log_size)))
        return Fit(models, History(self.name, [loss]), loss, is_simple=True)
