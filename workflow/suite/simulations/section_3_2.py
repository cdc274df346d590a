"""Section 3.2: an uncensored response with a three-component mixture error."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from workflow.suite.simulations.base import Truth, Uncensored


def draw_truncated_poisson(n: int, rng: np.random.Generator) -> np.ndarray:
    """Draw from Poisson(2) conditional on being below 5, as the authors' code does."""
    weights = np.array([1, 2, 2, 4 / 3, 2 / 3])
    return rng.choice(5, n, p=weights / weights.sum())


@dataclass(frozen=True)
class _Mixture(Truth):
    """y = signal + scale * e, with e from N(-2, 1), N(0, 1) or x6² / 2, and x6 normal."""

    signal: np.ndarray
    scale: np.ndarray
    x6_mean: np.ndarray
    x6_sd: float

    def select_rows(self, rows: slice) -> Truth:
        return _Mixture(self.signal[rows], self.scale[rows], self.x6_mean[rows], self.x6_sd)

    def compute_cdf(self, y: np.ndarray) -> np.ndarray:
        error = (y - self.signal[:, None]) / self.scale[:, None]
        max_abs_x6, x6_mean = np.sqrt(2 * np.maximum(error, 0)), self.x6_mean[:, None]
        square_cdf = ndtr((max_abs_x6 - x6_mean) / self.x6_sd) - ndtr(
            (-max_abs_x6 - x6_mean) / self.x6_sd
        )
        return 0.1 * ndtr(error + 2) + 0.7 * ndtr(error) + 0.2 * square_cdf

    def compute_mean(self) -> np.ndarray:
        return self.signal + self.scale * (-0.2 + 0.1 * (self.x6_mean**2 + self.x6_sd**2))

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        n = len(self.signal)
        components = (
            rng.normal(-2, 1, n),
            rng.normal(0, 1, n),
            rng.normal(self.x6_mean, self.x6_sd) ** 2 / 2,
        )
        return self.signal + self.scale * np.choose(rng.choice(3, n, p=[0.1, 0.7, 0.2]), components)


def build_truth(setup: int, c: float, x: np.ndarray) -> Truth:
    """In Setup 1 the error is independent of `x`; in Setup 2 its scale and skew depend on x1."""
    x1, x2, x3, x4, x5 = x.T
    signal = x1**2 + x2 * x3 + x3 * x4 + x5
    if setup == 1:
        return _Mixture(signal, np.full(len(x), c), np.ones(len(x)), 1.0)
    return _Mixture(signal, c * x1**2, 1 + 0.5 * x1, 0.75**0.5)


class Section32(Uncensored):
    def draw_covariates(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return np.c_[
            ndtri(rng.uniform(ndtr(-3), ndtr(3), n)),
            rng.random(n),
            rng.beta(0.5, 0.5, n),
            rng.random(n) < 0.5,
            draw_truncated_poisson(n, rng),
        ]
