"""Ridge-penalised quasi-Poisson regression of a rate, and the rate without covariates."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import PoissonRegressor

from nncde.learners.base import Fit, History, Learner
from nncde.learners.design import (
    DEFAULT_FEATURE_CONFIG,
    Design,
    FeatureConfig,
    get_feature_rows,
    sample_training_subjects,
)
from nncde.learners.features import Features
from nncde.learners.folds import Folds
from nncde.learners.rates.base import MAX_ABS_LOG_RATIO, RateData, RateModels
from nncde.learners.rates.dispersion import Dispersion
from nncde.persistence.schema import stored

_PRIOR_VARIANCES = 0.03, 0.15, 0.75, 4.0, 20.0  # of the log-rate, summed over the features
_PILOT_PRIOR_VARIANCES = (1.0,)
_PSEUDO_COUNT = 1e-3  # in total; keeps the intercept finite if all counts of a fold are 0


@stored("constant_rates")
@dataclass(frozen=True)
class ConstantRates(RateModels):
    intercepts: np.ndarray  # (folds,)

    uses_covariates = False

    def __len__(self) -> int:
        return len(self.intercepts)

    def select_fold(self, fold: int) -> Self:
        return replace(self, intercepts=self.intercepts[[fold]])

    @property
    def floats_per_row(self) -> int:
        return 1

    def predict_unclipped_log_ratios(self, x: np.ndarray, device: str) -> np.ndarray:
        return np.repeat(self.intercepts[:, None], len(x), axis=1)


@stored("log_linear_rates")
@dataclass(frozen=True)
class LogLinearRates(ConstantRates):
    features: Features
    slopes: np.ndarray  # (folds, features)

    uses_covariates = True

    def select_fold(self, fold: int) -> Self:
        return replace(super().select_fold(fold), slopes=self.slopes[[fold]])

    def predict_unclipped_log_ratios(self, x: np.ndarray, device: str) -> np.ndarray:
        return self.slopes @ self.features(x).T + self.intercepts[:, None]


def _fit_log_linear_rates(
    folds: Folds, data: RateData, feature_config: FeatureConfig, prior_variances: tuple[float, ...]
) -> LogLinearRates:
    """Fit each of `prior_variances`, and average the coefficients by validation likelihood."""
    feature_table, rows = get_feature_rows(folds, feature_config), folds.episodes.row
    slopes = np.empty((len(prior_variances), folds.count, len(feature_table.features)))
    intercepts = np.empty(slopes.shape[:2])
    log_ratios = np.zeros((len(prior_variances), len(rows)))
    for fold in range(folds.count):
        design = Design.from_fold(folds, fold, feature_table, adaptive_penalty_exponent=0)
        subjects = sample_training_subjects(folds, fold)
        matrix = design(feature_table[rows[subjects]])
        weight = (data.weight * data.baseline_means)[subjects]
        ratios = (data.y / data.baseline_means)[subjects] + _PSEUDO_COUNT / weight.sum()
        regression = PoissonRegressor(solver="newton-cholesky", warm_start=True)
        for index, variance in enumerate(prior_variances):
            regression.set_params(alpha=slopes.shape[2] / variance / weight.sum())
            regression.fit(matrix, ratios, weight)
            slopes[index, fold] = design.compute_slopes(regression.coef_)
            intercepts[index, fold] = regression.intercept_
        validation = folds.get_validation_mask(fold)
        linear_predictor = slopes[:, fold] @ feature_table[rows[validation]].T
        log_ratios[:, validation] = linear_predictor + intercepts[:, [fold]]
    losses = data.compute_losses(log_ratios.clip(-MAX_ABS_LOG_RATIO, MAX_ABS_LOG_RATIO))
    posterior = softmax(-losses.sum(1))
    return LogLinearRates(
        data.overall_rate,
        Dispersion(),
        posterior @ intercepts,
        feature_table.features,
        np.tensordot(posterior, slopes, 1),
    )


def get_working_data(folds: Folds) -> RateData:
    """Return the data with quasi-likelihood weights, from a pilot log-linear regression.

    Unweighted, the deviance of overdispersed counts is dominated by the largest exposures, and
    overstates the evidence for one model over another.
    """

    def weight_by_dispersion() -> RateData:
        data = RateData.from_folds(folds)
        pilot_data = data._replace(weight=data.weight / data.unit)
        pilot = _fit_log_linear_rates(
            folds, pilot_data, DEFAULT_FEATURE_CONFIG, _PILOT_PRIOR_VARIANCES
        )
        rate = data.overall_rate * np.exp(pilot.predict_out_of_fold_log_ratios(folds))
        dispersion = pilot.fit_dispersion(folds).dispersion
        variance_ratios = dispersion.compute_variance_ratio(rate, data.exposure)
        return data._replace(weight=data.weight / variance_ratios)

    return folds.get_or_compute("working rate data", weight_by_dispersion)


def _evaluate_rate_models(name: str, models: RateModels, folds: Folds) -> Fit:
    """Fit the dispersion of `models`, and compute their validation loss."""
    losses = get_working_data(folds).compute_losses(models.predict_out_of_fold_log_ratios(folds))
    loss = float(losses[folds.is_validated].mean())
    return Fit(models.fit_dispersion(folds), History(name, [loss]), loss, is_simple=True)


class ConstantRateLearner(Learner):
    name = "marginal"

    def fit(self, folds: Folds) -> Fit:
        data = RateData.from_folds(folds)
        weights = np.array(
            [np.where(folds.get_training_mask(fold), data.weight, 0) for fold in range(folds.count)]
        )
        ratios = (weights @ data.y + _PSEUDO_COUNT * data.unit) / (weights @ data.baseline_means)
        models = ConstantRates(data.overall_rate, Dispersion(), np.log(ratios))
        return _evaluate_rate_models(self.name, models, folds)


@dataclass(frozen=True)
class LogLinearRateLearner(Learner):
    name: str
    feature_config: FeatureConfig = DEFAULT_FEATURE_CONFIG
    prior_variances: tuple[float, ...] = _PRIOR_VARIANCES

    def fit(self, folds: Folds) -> Fit:
        data = get_working_data(folds)
        models = _fit_log_linear_rates(folds, data, self.feature_config, self.prior_variances)
        return _evaluate_rate_models(self.name, models, folds)
