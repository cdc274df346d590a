"""The Box-Cox transform of the response, on whose scale the Gaussian process is fitted."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import boxcox, inv_boxcox

from nncde.learners.design import compute_robust_scale
from nncde.persistence.schema import stored

_EXPONENTS = 0.5, 0.0  # the alternatives to no transform
_MIN_GAIN = 0.02  # in log-likelihood per row, over no transform
_RELATIVE_OFFSET = 0.05  # times the mean; added to a response whose minimum is below that
_RIDGE_PENALTIES = np.geomspace(1e-3, 1e3, 13)[:, None]
_MAX_EXCESS = 1.0  # of a prediction over the largest transformed response, in standard deviations
_MIN_VARIANCE = 1e-12


@stored("response_transform")
@dataclass(frozen=True)
class ResponseTransform:
    """Maps y to (boxcox((y + offset) / unit, exponent) - centre) / scale."""

    offset: float
    unit: float
    exponent: float
    centre: float = 0.0
    scale: float = 1.0
    limits: tuple[float, float] = (-np.inf, np.inf)  # of the values that are inverted

    @classmethod
    def from_exponent(cls, y: np.ndarray, exponent: float) -> Self:
        if exponent == 1:
            return cls(-float(np.median(y)), compute_robust_scale(y), exponent)
        min_value = _RELATIVE_OFFSET * float(y.mean())
        transform = cls(min_value if y.min() < min_value else 0.0, float(y.mean()), exponent)
        values = transform(y)
        transform = replace(
            transform, centre=float(values.mean()), scale=compute_robust_scale(values)
        )
        values = transform(y)
        return replace(transform, limits=(float(values.min()), float(values.max()) + _MAX_EXCESS))

    def __call__(self, y: np.ndarray) -> np.ndarray:
        values = (y + self.offset) / self.unit
        if self.exponent == 1:
            return values
        return (boxcox(values, self.exponent) - self.centre) / self.scale

    def invert_values(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the response at `values`, and the log of its derivative with respect to them."""
        if self.exponent == 1:
            return self.unit * values - self.offset, np.full(len(values), np.log(self.unit))
        ratio = inv_boxcox(self.centre + self.scale * values.clip(*self.limits), self.exponent)
        log_slope = np.log(self.unit * self.scale) + (1 - self.exponent) * np.log(ratio)
        return self.unit * ratio - self.offset, log_slope


def select_transform(basis_values: np.ndarray, y: np.ndarray) -> ResponseTransform:
    """Select the exponent by the marginal likelihood of a ridge regression on `basis_values`.

    `basis_values` can be limited to the first rows of `y`.
    """
    identity = ResponseTransform.from_exponent(y, 1.0)
    if y.min() < 0 or np.ptp(y) == 0:
        return identity
    design = basis_values - basis_values.mean(0)
    variances, directions = np.linalg.eigh(design.T @ design)
    variances = variances.clip(0)
    log_determinants = np.log1p(variances / _RIDGE_PENALTIES).sum(1)

    def compute_loss(transform: ResponseTransform) -> float:
        values = transform(y[: len(design)])
        centred = values - values.mean()
        explained = ((centred @ design @ directions) ** 2 / (variances + _RIDGE_PENALTIES)).sum(1)
        noise = np.maximum((centred @ centred - explained) / len(design), _MIN_VARIANCE)
        loss = np.min(np.log(noise) + log_determinants / len(design)) / 2
        return float(loss + transform.invert_values(values)[1].mean())

    best = min(
        (ResponseTransform.from_exponent(y, value) for value in _EXPONENTS), key=compute_loss
    )
    return best if compute_loss(best) < compute_loss(identity) - _MIN_GAIN else identity
