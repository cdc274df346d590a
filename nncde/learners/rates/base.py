"""The fitted models that predict a rate, and their training data."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import kl_div

from nncde.curves.base import Curves
from nncde.data.exposure import ExposureResponse
from nncde.learners.base import FoldModels, Query
from nncde.learners.folds import Folds
from nncde.learners.rates.dispersion import Dispersion, fit_dispersion

MAX_ABS_LOG_RATIO = 20.0  # limits a rate, relative to the overall rate, on extrapolation


class RateData(NamedTuple):
    """One entry per subject. The loss is the Poisson deviance, multiplied by `weight`."""

    y: np.ndarray
    exposure: np.ndarray
    weight: np.ndarray
    overall_rate: float

    @classmethod
    def from_folds(cls, folds: Folds) -> Self:
        outcome = folds.data.outcome
        assert isinstance(outcome, ExposureResponse)
        y, exposure, weight = (
            outcome.values,
            outcome.exposure,
            folds.data.weight[folds.episodes.row],
        )
        return cls(y, exposure, weight, float(weight @ y / (weight @ exposure)))

    @property
    def baseline_means(self) -> np.ndarray:
        """The means at the overall rate."""
        return self.overall_rate * self.exposure

    def compute_losses(self, log_ratios: np.ndarray) -> np.ndarray:
        """Return half of each subject's weighted deviance, at log rate ratios `log_ratios`."""
        return self.weight * kl_div(self.y, self.baseline_means * np.exp(log_ratios))


@dataclass(frozen=True)
class RateModels(FoldModels):
    overall_rate: float
    dispersion: Dispersion

    @abstractmethod
    def predict_unclipped_log_ratios(self, x: np.ndarray, device: str) -> np.ndarray:
        """Return the log of each rate divided by `overall_rate`, as (folds, rows)."""

    def predict_log_ratios(self, query: Query) -> np.ndarray:
        """Return the log rate ratios (folds, subjects), within `MAX_ABS_LOG_RATIO`."""
        log_ratios = self.predict_unclipped_log_ratios(query.x[query.subjects], query.device)
        return log_ratios.clip(-MAX_ABS_LOG_RATIO, MAX_ABS_LOG_RATIO)

    def predict_members(self, query: Query) -> Sequence[Curves]:
        rates = self.overall_rate * np.exp(self.predict_log_ratios(query))
        return [self.dispersion.build_curves(rate, query.get_exposure()) for rate in rates]

    def predict_out_of_fold_log_ratios(self, folds: Folds) -> np.ndarray:
        """Return each subject's log rate ratio, from the model that was not trained on it."""
        log_ratios = np.empty(len(folds.subject_fold))
        for fold in range(folds.count):
            mask = folds.subject_fold == fold
            query = Query(folds.data.x, folds.episodes.row[mask])
            log_ratios[mask] = self.select_fold(fold).predict_log_ratios(query)[0]
        return log_ratios

    def fit_dispersion(self, folds: Folds) -> Self:
        """Return a copy with the dispersion of its out-of-fold predictions."""
        data, mask = RateData.from_folds(folds), folds.is_validated
        rate = self.overall_rate * np.exp(self.predict_out_of_fold_log_ratios(folds))
        dispersion = fit_dispersion(
            data.y[mask], rate[mask], data.exposure[mask], data.weight[mask]
        )
        return replace(self, dispersion=dispersion)
