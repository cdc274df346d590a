"""Confidence limits of a linear hazard model's coefficients, for groups and sampling weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtr, stdtrit

from nncde.data.training import TrainingData
from nncde.hazard.newton import LinearLikelihood
from nncde.hazard.quadrature import Cells

# Up to this many groups, the sandwich estimator is too small, and the jackknife replaces it.
_MAX_JACKKNIFE_GROUPS = 50
_UPPER_QUANTILE = 0.975


@dataclass(frozen=True)
class StandardError:
    """A standard error, with the degrees of freedom of its t distribution."""

    value: float
    degrees_of_freedom: float = np.inf

    @classmethod
    def from_influence(cls, influence: np.ndarray) -> Self:
        """Use Satterthwaite's degrees of freedom, which are few if a few units dominate."""
        squares, unit_count = influence**2, len(influence)
        with np.errstate(divide="ignore", invalid="ignore"):
            degrees_of_freedom = 2 * unit_count * squares.mean() ** 2 / squares.var()
        return cls(np.sqrt(squares.sum()), np.fmin(degrees_of_freedom, unit_count - 1))

    @property
    def half_width(self) -> float:
        """The half-width of the 95% interval."""
        return stdtrit(self.degrees_of_freedom, _UPPER_QUANTILE) * self.value

    def compute_p_value(self, estimate: float) -> float:
        return 2 * stdtr(self.degrees_of_freedom, -abs(estimate) / self.value)


def _compute_sandwich_influence(
    likelihood: LinearLikelihood,
    coefficients: np.ndarray,
    covariance: np.ndarray,
    units: np.ndarray,
) -> np.ndarray:
    """Return each unit's influence (causes, units, slopes). `units` has one code per row of x."""
    codes = np.unique(units[likelihood.cells.rows.ravel()], return_inverse=True)[1]
    scores = likelihood.compute_group_scores(coefficients, codes)
    unit_count, slope_count = scores.shape[1], likelihood.design_matrix.shape[1]
    return scores @ covariance[..., :slope_count] * np.sqrt(unit_count / (unit_count - 1))


def _compute_jackknife_influence(
    likelihood: LinearLikelihood,
    coefficients: np.ndarray,
    information: np.ndarray,
    groups: np.ndarray,
) -> np.ndarray:
    """Approximate the fit without each group by one Newton step (Mancl and DeRouen, 2001)."""
    cells, steps = likelihood.cells, []
    sample_groups = groups[cells.rows[:, 0]]
    for group in np.unique(sample_groups):
        mask = sample_groups == group
        group_cells = Cells(cells.rows[mask], cells.cell, tuple(term[mask] for term in cells.terms))
        expansion = LinearLikelihood(
            likelihood.design_matrix[mask], group_cells, likelihood.basis, likelihood.cause_count
        ).expand(coefficients)
        step = np.linalg.solve(information - expansion.information, expansion.gradient[..., None])
        steps.append(step[:, : likelihood.design_matrix.shape[1], 0])
    return np.stack(steps, axis=1) * np.sqrt((len(steps) - 1) / len(steps))


@dataclass(frozen=True)
class SlopeUncertainty:
    """The variance estimators that apply to a fit. A contrast gets the widest of their limits."""

    covariance: np.ndarray | None  # (causes, slopes, slopes); None if it does not apply
    influences: Sequence[np.ndarray]  # each (causes, units, slopes)

    @classmethod
    def from_fit(
        cls,
        data: TrainingData,
        likelihood: LinearLikelihood,
        coefficients: np.ndarray,
        information: np.ndarray,
    ) -> Self:
        """Select the estimators. `information` includes the penalty."""
        covariance, slope_count = np.linalg.inv(information), data.x.shape[1]
        influences = []
        if data.groups is not None:
            has_few_groups = len(np.unique(data.groups)) <= _MAX_JACKKNIFE_GROUPS
            has_shared_cells = len(likelihood.cells.cell) == 1
            if has_few_groups and has_shared_cells:
                influence = _compute_jackknife_influence(
                    likelihood, coefficients, information, data.groups
                )
            else:
                influence = _compute_sandwich_influence(
                    likelihood, coefficients, covariance, data.groups
                )
            if not has_few_groups:
                return cls(None, [influence])
            # Few groups can agree by chance, so the limits for independent subjects are a minimum.
            influences.append(influence)
        if data.weight_type != "sampling":
            return cls(covariance[:, :slope_count, :slope_count], influences)
        episodes = data.outcome.episodes
        subjects = np.zeros(len(data.x), int)
        subjects[episodes.row] = episodes.subject
        influences.append(
            _compute_sandwich_influence(likelihood, coefficients, covariance, subjects)
        )
        return cls(None, influences)

    def compute_standard_error(self, cause_index: int, contrast: np.ndarray) -> StandardError:
        errors = [
            StandardError.from_influence(influence[cause_index] @ contrast)
            for influence in self.influences
        ]
        if self.covariance is not None:
            errors.append(
                StandardError(np.sqrt(contrast @ self.covariance[cause_index] @ contrast))
            )
        return max(errors, key=lambda error: error.half_width)
