"""Proportional hazards on a grid, fitted by Newton's method with a ridge penalty."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse

from nncde.hazard.likelihood import CellLikelihood
from nncde.hazard.quadrature import Cells

_MAX_STEPS, _MAX_HALVINGS = 40, 20


class Expansion(NamedTuple):
    """The second-order expansion of the loss: a gradient and information matrix by cause."""

    coefficients: np.ndarray
    loss: float
    gradient: np.ndarray
    information: np.ndarray


class NewtonLikelihood(ABC):
    """The loss of a log-hazard that is linear in coefficients of shape (causes, columns)."""

    def __init__(self, terms: Sequence[np.ndarray], cause_count: int) -> None:
        self.terms = [torch.from_numpy(term).double() for term in terms]
        self.cause_count = cause_count
        self.event_count = sum(term.sum() for term in terms[1:3])
        self._expansion: Expansion | None = None

    @abstractmethod
    def _compute_log_ratios(self, coefficients: np.ndarray) -> torch.Tensor:
        """Return the log hazard ratios (1, B, causes * Q)."""

    @abstractmethod
    def _compute_gradient(self, first_derivatives: np.ndarray) -> np.ndarray:
        """Convert one cause's derivatives by log-hazard (B, Q) to its coefficients' gradient."""

    @abstractmethod
    def _compute_information(self, second_derivatives: np.ndarray) -> np.ndarray:
        """Convert one cause's second derivatives (B, Q) to its information matrix."""

    def _evaluate_cells(self, coefficients: np.ndarray) -> CellLikelihood:
        return CellLikelihood(self._compute_log_ratios(coefficients), *self.terms)

    def _split_derivatives(self, likelihood: CellLikelihood) -> list[np.ndarray]:
        return [
            values[0].unflatten(1, (self.cause_count, -1)).transpose(0, 1).numpy()
            for values in (likelihood.compute_gradient(), likelihood.compute_information())
        ]

    def compute_loss(self, coefficients: np.ndarray) -> float:
        return self._evaluate_cells(coefficients).compute_loss().item()

    def compute_point_derivatives(self, coefficients: np.ndarray) -> list[np.ndarray]:
        """Return the loss's first and second derivatives by log-hazard, each (causes, B, Q)."""
        return self._split_derivatives(self._evaluate_cells(coefficients))

    def expand(self, coefficients: np.ndarray) -> Expansion:
        likelihood = self._evaluate_cells(coefficients)
        first_derivatives, second_derivatives = self._split_derivatives(likelihood)
        return Expansion(
            coefficients,
            likelihood.compute_loss().item(),
            np.array(list(map(self._compute_gradient, first_derivatives))),
            np.array(list(map(self._compute_information, second_derivatives))),
        )

    def minimise(self, penalty: np.ndarray, tolerance: float = 0.1) -> np.ndarray:
        """Minimise the loss plus half of ``penalty @ coefficients**2``.

        The iteration is warm-started from the previous call. It stops when a step changes the log-
        hazards by less than `tolerance`, which leaves an error of about its square. A small change
        of `penalty` then needs no pass over the data.
        """
        if self._expansion is None:
            self._expansion = self.expand(np.zeros((self.cause_count, len(penalty))))
        for _ in range(_MAX_STEPS):
            coefficients, loss, gradient, information = self._expansion
            penalised_gradient = (gradient + penalty * coefficients)[..., None]
            step = np.linalg.solve(information + np.diag(penalty), penalised_gradient)
            if np.sum(step * (information @ step)) < tolerance**2 * self.event_count:
                return coefficients - step[..., 0]
            for _ in range(_MAX_HALVINGS):
                candidate = self.expand(coefficients - step[..., 0])
                if (
                    candidate.loss
                    + np.sum(penalty * (candidate.coefficients**2 - coefficients**2)) / 2
                    < loss
                ):
                    break
                step /= 2
            else:
                break
            self._expansion = candidate
        return self._expansion.coefficients


class LinearLikelihood(NewtonLikelihood):
    """The loss of ``h = design_matrix @ slopes + basis @ baseline`` for each cause.

    Coefficients have shape (causes, P + T): P slopes, then T baseline coefficients.
    """

    def __init__(
        self, design_matrix: np.ndarray, cells: Cells, basis: np.ndarray, cause_count: int
    ) -> None:
        """`design_matrix` has a row for each of ``cells.rows.ravel()``."""
        super().__init__(cells.terms, cause_count)
        # Column-major order vectorises the weighting of the rows.
        self.design_matrix = np.asfortranarray(design_matrix)
        self.cells, self.basis = cells, basis.astype(float)

    def _compute_log_ratios(self, coefficients: np.ndarray) -> torch.Tensor:
        slopes, baseline = np.split(coefficients, [self.design_matrix.shape[1]], axis=1)
        covariate_term = (
            (self.design_matrix @ slopes.T).reshape(*self.cells.rows.shape, -1).swapaxes(1, 2)
        )
        baseline_term = (self.basis @ baseline.T).take(self.cells.cell, axis=0).swapaxes(1, 2)
        return (torch.from_numpy(covariate_term) + torch.from_numpy(baseline_term)).flatten(1)[None]

    def _sum_points(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Sum values (B, Q) by design row, and by cell."""
        if len(self.cells.cell) == 1:
            # BLAS sums short rows several times faster than NumPy.
            return values @ np.ones(values.shape[1]), np.ones(len(values)) @ values
        return values.ravel(), np.bincount(self.cells.cell.ravel(), values.ravel(), len(self.basis))

    def _tabulate_points(self, values: np.ndarray) -> np.ndarray | sparse.csr_array:
        """Arrange values (B, Q) as a matrix (design rows, cells)."""
        if len(self.cells.cell) == 1:
            return values
        return sparse.csr_array(
            (values.ravel(), self.cells.cell.ravel(), np.arange(values.size + 1)),
            (values.size, len(self.basis)),
        )

    def _compute_gradient(self, first_derivatives: np.ndarray) -> np.ndarray:
        by_row, by_cell = self._sum_points(first_derivatives)
        return np.concatenate([by_row @ self.design_matrix, by_cell @ self.basis])

    def _compute_information(self, second_derivatives: np.ndarray) -> np.ndarray:
        by_row, by_cell = self._sum_points(second_derivatives)
        # The product of a matrix with its own transpose takes half the operations.
        weighted = self.design_matrix * np.sqrt(by_row)[:, None]
        table = self._tabulate_points(second_derivatives)
        cross_block = self.basis.T @ (table.T @ self.design_matrix)
        return np.block(
            [
                [weighted.T @ weighted, cross_block.T],
                [cross_block, (self.basis.T * by_cell) @ self.basis],
            ]
        )

    def compute_group_scores(self, coefficients: np.ndarray, group: np.ndarray) -> np.ndarray:
        """Return each group's contribution to the gradient, as (causes, groups, P + T)."""
        scores = np.zeros((self.cause_count, group.max() + 1, coefficients.shape[1]))
        derivatives, _ = self.compute_point_derivatives(coefficients)
        for cause_scores, derivative in zip(scores, derivatives, strict=True):
            by_row, _ = self._sum_points(derivative)
            moments = self._tabulate_points(derivative) @ self.basis
            np.add.at(cause_scores, group, np.c_[by_row[:, None] * self.design_matrix, moments])
        return scores
