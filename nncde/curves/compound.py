"""The sum of a random number of positive amounts, such as the total of a policy's claims."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.stats import gamma

from nncde.curves.base import Curves

_MIN_HETEROGENEITY = 1e-9  # approximates a Poisson number of events
_MIN_SQUARED_CV = 1e-8
_MAX_AMOUNT = 1e150  # replaces infinity
_TINY = np.finfo(float).tiny


@dataclass(frozen=True)
class CompoundGamma(Curves):
    """A point mass at 0, and a gamma distribution with the moments of a positive sum.

    For gamma amounts this is exact in the limits of few and of many events. Each array is a column.
    """

    mean: np.ndarray
    severity: np.ndarray  # the mean amount of one event
    heterogeneity: np.ndarray  # the squared coefficient of variation of the event rate
    severity_squared_cv: float

    is_latent = False

    def take_rows(self, rows: Any) -> Self:
        return replace(
            self,
            mean=self.mean[rows],
            severity=self.severity[rows],
            heterogeneity=self.heterogeneity[rows],
        )

    @cached_property
    def _parameters(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The log-probability of 0, and the shape and scale of a positive sum."""
        event_count = self.mean / self.severity
        heterogeneity = np.maximum(self.heterogeneity, _MIN_HETEROGENEITY)
        log_zero_probability = -np.log1p(heterogeneity * event_count) / heterogeneity
        positive_probability = -np.expm1(log_zero_probability)
        squared_cv = (1 + self.severity_squared_cv) / event_count + heterogeneity
        shape = 1 / np.maximum(positive_probability * (squared_cv + 1) - 1, _MIN_SQUARED_CV)
        return log_zero_probability, shape, self.mean / positive_probability / shape

    @property
    def _positive_probability(self) -> np.ndarray:
        return -np.expm1(self._parameters[0])

    def compute_log_likelihood(self, values: np.ndarray) -> np.ndarray:
        log_zero_probability, shape, scale = self._parameters
        log_density = np.log(self._positive_probability) + gamma.logpdf(values, shape, scale=scale)
        return np.where(values == 0, log_zero_probability, log_density)

    def compute_cumulative_hazard(self, times: np.ndarray) -> np.ndarray:
        _, shape, scale = self._parameters
        with np.errstate(divide="ignore"):
            log_survival = np.log(self._positive_probability * gamma.sf(times, shape, scale=scale))
        return np.where(times < 0, 0, -log_survival)

    def compute_left_limit(self, times: np.ndarray) -> np.ndarray:
        return np.where(times == 0, 0, self.compute_cumulative_hazard(times))

    def compute_density(self, times: np.ndarray) -> np.ndarray:
        _, shape, scale = self._parameters
        density = gamma.pdf(np.minimum(times, _MAX_AMOUNT), shape, scale=scale)
        return np.where(times > 0, self._positive_probability * density, 0)

    def compute_hazard(self, times: np.ndarray) -> np.ndarray:
        survival = np.exp(-self.compute_cumulative_hazard(times))
        return self.compute_density(times) / np.maximum(survival, _TINY)

    def invert_cumulative_hazard(self, cumulative_hazard: np.ndarray) -> np.ndarray:
        _, shape, scale = self._parameters
        positive_survival = np.minimum(np.exp(-cumulative_hazard) / self._positive_probability, 1)
        return np.asarray(gamma.isf(positive_survival, shape, scale=scale))

    def get_lower_bound(self) -> np.ndarray:
        return np.full((1, 1), -_TINY)

    def compute_restricted_mean(self, stop: np.ndarray) -> np.ndarray:
        (_, shape, scale), stop = self._parameters, np.minimum(stop, _MAX_AMOUNT)
        survival = np.exp(-self.compute_cumulative_hazard(stop))
        return np.asarray(self.mean * gamma.cdf(stop, shape + 1, scale=scale) + stop * survival)

    def integrate_survival(self, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        integral = self.compute_restricted_mean(stop) - self.compute_restricted_mean(start)
        return integral / np.maximum(np.exp(-self.compute_cumulative_hazard(start)), _TINY)
