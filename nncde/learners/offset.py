"""A fixed term of the log-hazard: products, steps, and the covariates' effects on spikes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nncde.hazard.quadrature import Cells
from nncde.learners.features import Features
from nncde.learners.terms import compute_factors, multiply_factors
from nncde.persistence.schema import stored


@stored("interaction_offset")
@dataclass(frozen=True)
class InteractionOffset:
    """A linear model in products of two factors, with separate coefficients for each period.

    Each spike is a period, and period 0 is all other cells.
    """

    features: Features  # its basis functions are the steps
    pairs: np.ndarray  # (terms, 2): column indices into the result of `compute_factors`
    coefficients: np.ndarray  # (folds, terms, causes, periods)
    cell_periods: np.ndarray  # (cells,)

    def select_fold(self, fold: int) -> Self:
        return replace(self, coefficients=self.coefficients[[fold]])

    def _predict_periods(self, x: np.ndarray) -> np.ndarray:
        """Return the offsets (folds, rows, causes, periods)."""
        products = multiply_factors(compute_factors(self.features, x), self.pairs)
        fold_count, term_count, cause_count, period_count = self.coefficients.shape
        offsets = products @ self.coefficients.reshape(fold_count, term_count, -1)
        return offsets.reshape(fold_count, len(x), cause_count, period_count)

    def predict_log_ratios(self, x: np.ndarray, cell: np.ndarray | None) -> np.ndarray:
        """Return the offsets in the shape of `HazardModels.predict_log_ratios`."""
        offsets = self._predict_periods(x)
        if cell is None:
            return offsets[..., self.cell_periods]
        return np.take_along_axis(offsets, self.cell_periods[cell][None, :, None, None], axis=3)

    def predict_hazard_ratios_at(self, x: np.ndarray, cells: Cells, fold: int) -> np.ndarray:
        """Return exp(offset) of `fold` at the quadrature points `cells`, as (B, causes * Q)."""
        offsets = self.select_fold(fold)._predict_periods(x.take(cells.rows.ravel(), axis=0))[0]
        ratios, periods = np.exp(offsets, dtype=np.float32), self.cell_periods[cells.cell]
        if len(periods) == 1 and cells.rows.shape[1] == 1:
            return ratios.take(periods[0], axis=2).reshape(len(cells.rows), -1)
        ratios = ratios.reshape(*cells.rows.shape, *ratios.shape[1:])
        point_ratios = np.take_along_axis(ratios, periods[..., None, None], axis=3)[..., 0]
        return point_ratios.swapaxes(1, 2).reshape(len(cells.rows), -1)

    def apply_to_cells(self, x: np.ndarray, cells: Cells, fold: int) -> Cells:
        """Include the offset of `fold` in the baseline hazard of `cells`."""
        return cells.scale_hazard(self.predict_hazard_ratios_at(x, cells, fold))
