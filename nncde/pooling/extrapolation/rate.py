"""The extrapolation of a rate, for a response with an exposure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nncde.curves.base import Curves
from nncde.curves.compound import CompoundGamma
from nncde.curves.negative_binomial import NegativeBinomial
from nncde.learners.base import FoldModels
from nncde.learners.rates.base import MAX_ABS_LOG_RATIO, RateModels
from nncde.learners.rates.dispersion import Dispersion
from nncde.pooling.extrapolation.base import Extrapolation, OutsideRows


@dataclass(frozen=True)
class RateExtrapolation(Extrapolation):
    """Shifts the log-rate, and adds the shift's variance to the heterogeneity of the rates."""

    shift: np.ndarray  # (n, 1)
    sd: np.ndarray  # of `shift`
    clustering: float  # the part of the overdispersion that does not depend on the mean

    @classmethod
    def estimate(
        cls, models: Sequence[FoldModels], weights: np.ndarray, outside: OutsideRows
    ) -> Self:
        query = outside.build_anchor_query()
        log_ratios, clustering = np.zeros(()), 0.0
        for model, weight in zip(models, weights, strict=True):
            assert isinstance(model, RateModels)
            log_ratios = log_ratios + weight * model.predict_log_ratios(query)
            if isinstance(model.dispersion, Dispersion):
                clustering += weight * model.dispersion.clustering
        shift, sd = outside.estimate_log_trend(log_ratios[..., None])
        return cls(shift, sd, clustering)

    def adjust_curves(self, curves: Curves, error: float = 0.0) -> Curves:
        ratio = np.exp((self.shift + error * self.sd).clip(-MAX_ABS_LOG_RATIO, MAX_ABS_LOG_RATIO))
        if isinstance(curves, CompoundGamma):
            heterogeneity = curves.heterogeneity + self.sd**2
            return replace(curves, mean=curves.mean * ratio, heterogeneity=heterogeneity)
        assert isinstance(curves, NegativeBinomial)
        mean = curves.mean * ratio
        heterogeneity_term = np.maximum(curves.overdispersion - self.clustering, 0)
        increase = heterogeneity_term * (ratio - 1) + self.sd**2 * mean
        return NegativeBinomial(mean, curves.overdispersion + increase)
