"""Linear regression with logistic errors, for exact, rounded and censored values alike.

The estimator is 95% efficient if the errors are normal, and an outlier has a bounded score.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import exprel

# In standardised units: the substitute for an infinite limit, and the width of an exact value.
_MAX_ABS_LIMIT, _MIN_INTERVAL_WIDTH = 1e4, 1e-9
_PENALTY = 1e-4  # only keeps the parameters finite for collinear columns and noise-free data
_MAX_ITERATIONS, _MAX_HALVINGS = 30, 30
_TOLERANCE = 0.01  # of the squared Newton decrement, which is twice the log-likelihood gain


class LogisticFit(NamedTuple):
    coefficients: np.ndarray
    scores: np.ndarray  # as in `RegressionFit`
    information: np.ndarray
    scale: float


class _Iterate(NamedTuple):
    parameters: np.ndarray
    loss: float
    cdf: np.ndarray  # (2, rows): at the lower and the upper limits


class LogisticLikelihood:
    """The log-likelihood of standardised values between the limits `lower` and `upper`.

    The parameters are the coefficients divided by the scale, followed by the inverse scale. The
    log-likelihood is concave in them.
    """

    def __init__(self, lower: np.ndarray, upper: np.ndarray, weight: np.ndarray) -> None:
        self.limits, self.weight = np.clip([lower, upper], -_MAX_ABS_LIMIT, _MAX_ABS_LIMIT), weight
        self.width = np.maximum(self.limits[1] - self.limits[0], _MIN_INTERVAL_WIDTH)
        self._last_fit: tuple[np.ndarray, LogisticFit] | None = None

    def _evaluate_parameters(self, design: np.ndarray, parameters: np.ndarray) -> _Iterate:
        limits = parameters[-1] * self.limits - design @ parameters[:-1]
        # The odds of the nearer tail give both the distribution function and its logarithms.
        odds = np.exp(-np.abs(limits))
        cdf = np.where(limits > 0, 1, odds) / (1 + odds)
        if parameters[-1] <= 0:
            return _Iterate(parameters, np.inf, cdf)
        lower, upper = limits
        factor = -np.expm1(-parameters[-1] * self.width) / (1 + odds).prod(0)
        log_likelihood = np.log(factor) + np.minimum(upper, 0) - np.maximum(lower, 0)
        loss = _PENALTY * parameters @ parameters / 2 - self.weight @ log_likelihood
        return _Iterate(parameters, float(loss), cdf)

    def _compute_derivatives(self, cdf: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the loss's first and second derivatives by each standardised limit."""
        return self.weight * np.array([cdf[0], cdf[1] - 1]), self.weight * cdf * (1 - cdf)

    def _compute_newton_step(
        self, design: np.ndarray, iterate: _Iterate
    ) -> tuple[np.ndarray, float]:
        """Return the step, and the squared Newton decrement."""
        parameters = iterate.parameters
        first, second = self._compute_derivatives(iterate.cdf)
        width_score = 1 / parameters[-1] / exprel(parameters[-1] * self.width)
        gradient = _PENALTY * parameters
        gradient[:-1] -= first.sum(0) @ design
        gradient[-1] += np.vdot(first, self.limits) - self.weight @ width_score
        cross_terms = second * self.limits
        hessian = _PENALTY * np.eye(len(parameters))
        hessian[:-1, :-1] += (design.T * second.sum(0)) @ design
        hessian[-1, :-1] = hessian[:-1, -1] = -cross_terms.sum(0) @ design
        hessian[-1, -1] += np.vdot(cross_terms, self.limits)
        hessian[-1, -1] += self.weight @ (width_score * (width_score + self.width))
        step = -np.linalg.solve(hessian, gradient)
        return step, float(-gradient @ step)

    def _maximize_likelihood(self, design: np.ndarray) -> LogisticFit:
        iterate = self._evaluate_parameters(design, np.r_[np.zeros(design.shape[1]), 1])
        for _ in range(_MAX_ITERATIONS):
            step, decrement = self._compute_newton_step(design, iterate)
            for _ in range(_MAX_HALVINGS):
                candidate = self._evaluate_parameters(design, iterate.parameters + step)
                if candidate.loss < iterate.loss:
                    iterate = candidate
                    break
                step /= 2
            if decrement < _TOLERANCE:
                break
        first, second = self._compute_derivatives(iterate.cdf)
        scale = 1 / iterate.parameters[-1]
        return LogisticFit(
            scale * iterate.parameters[:-1], first.sum(0) / scale, second.sum(0) / scale**2, scale
        )

    def fit(self, design: np.ndarray) -> LogisticFit:
        """Maximise the likelihood by Newton's method with step halving.

        The last fit is cached, because a screening stage often leaves the design unchanged.
        """
        if self._last_fit is None or not np.array_equal(self._last_fit[0], design):
            self._last_fit = design.copy(), self._maximize_likelihood(design)
        return self._last_fit[1]
