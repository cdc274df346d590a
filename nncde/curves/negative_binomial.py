"""The negative binomial distribution in closed form, for counts of any magnitude."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.stats import nbinom

from nncde.curves.base import Curves

_MAX_COUNT = 2.0**53  # replaces infinity; larger integers are not representable
_MIN_OVERDISPERSION = 1e-4  # approximates the Poisson distribution with a finite size parameter
_INVERSION_RTOL = 1e-12  # a step within this relative tolerance of the target attains it
_TINY = np.finfo(float).tiny


@dataclass(frozen=True)
class NegativeBinomial(Curves):
    """Counts with the variance ``mean * (1 + overdispersion)``. Both are columns."""

    mean: np.ndarray
    overdispersion: np.ndarray

    is_latent = False

    def take_rows(self, rows: Any) -> Self:
        return type(self)(self.mean[rows], self.overdispersion[rows])

    @property
    def _parameters(self) -> tuple[np.ndarray, np.ndarray]:
        """SciPy's size and success probability."""
        overdispersion = np.maximum(self.overdispersion, _MIN_OVERDISPERSION)
        return self.mean / overdispersion, 1 / (1 + overdispersion)

    def compute_log_likelihood(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(nbinom.logpmf(values, *self._parameters))

    def compute_cumulative_hazard(self, times: np.ndarray) -> np.ndarray:
        counts = np.floor(times)
        # The odds are accurate in both tails.
        with np.errstate(divide="ignore", over="ignore"):
            odds = nbinom.cdf(counts, *self._parameters) / nbinom.sf(counts, *self._parameters)
        return np.log1p(odds)

    def compute_left_limit(self, times: np.ndarray) -> np.ndarray:
        return self.compute_cumulative_hazard(np.ceil(times) - 1)

    def compute_point_mass(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(nbinom.pmf(values.clip(-1, _MAX_COUNT), *self._parameters))

    def compute_density(self, times: np.ndarray) -> np.ndarray:
        """Return the probability of the nearest integer."""
        return self.compute_point_mass(np.round(times))

    def compute_scaled_density(self, times: np.ndarray, hazard_offset: np.ndarray) -> np.ndarray:
        return self.compute_density(times) / np.maximum(np.exp(-hazard_offset), _TINY)

    def compute_hazard(self, times: np.ndarray) -> np.ndarray:
        """Return the discrete hazard at the nearest integer."""
        return self.compute_scaled_density(times, self.compute_left_limit(np.round(times)))

    def snap_to_atoms(self, times: np.ndarray, tolerance: np.ndarray) -> np.ndarray:
        counts = np.round(times)
        is_near = (times - tolerance <= counts) & (counts <= times + tolerance)
        return np.where(is_near, counts, times)

    def invert_cumulative_hazard(self, cumulative_hazard: np.ndarray) -> np.ndarray:
        survival = np.exp(-cumulative_hazard * (1 - _INVERSION_RTOL))
        return np.maximum(nbinom.isf(survival, *self._parameters), 0)

    def get_lower_bound(self) -> np.ndarray:
        return np.full((1, 1), -1.0)

    def _compute_expected_excess(self, threshold: np.ndarray) -> np.ndarray:
        """Return E[max(Y - threshold, 0)], using the size-biased distribution."""
        (size, probability), threshold = self._parameters, np.minimum(threshold, _MAX_COUNT)
        tail_moment = self.mean * nbinom.sf(np.floor(threshold) - 1, size + 1, probability)
        return np.asarray(
            tail_moment - threshold * nbinom.sf(np.floor(threshold), size, probability)
        )

    def compute_restricted_mean(self, stop: np.ndarray) -> np.ndarray:
        return self.mean - self._compute_expected_excess(stop)

    def integrate_survival(self, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        integral = self._compute_expected_excess(start) - self._compute_expected_excess(stop)
        return integral / np.maximum(np.exp(-self.compute_cumulative_hazard(start)), _TINY)
