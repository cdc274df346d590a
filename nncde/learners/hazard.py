"""Fitted models that predict a log-hazard on the cells of a grid."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from nncde.curves.base import Curves
from nncde.curves.piecewise import build_piecewise_exponential
from nncde.hazard.likelihood import MAX_LOG_HAZARD, compute_cell_loss
from nncde.hazard.quadrature import Cells
from nncde.hazard.tail import Tail
from nncde.learners.base import Fit, FoldModels, History, Query
from nncde.learners.folds import Folds
from nncde.learners.offset import InteractionOffset

# Represents a hazard of 0. Unlike minus infinity, it is safe in averages and divisions.
_LOG_ZERO_HAZARD = -600


@dataclass(frozen=True)
class HazardModels(FoldModels):
    has_grid = True

    knots: np.ndarray
    baselines: np.ndarray  # (folds, causes, cells): the hazard at a log-ratio of 0
    interactions: InteractionOffset | None = field(default=None, kw_only=True)
    tail: Tail | None = field(default=None, kw_only=True)  # if None, the last cell extends

    @abstractmethod
    def predict_log_ratios(self, x: np.ndarray, cell: np.ndarray | None, device: str) -> np.ndarray:
        """Return log hazard ratios (folds, rows, causes, cells), without `interactions`.

        If `cell` has one cell index per row, the last axis contains that cell only.
        """

    def __len__(self) -> int:
        return len(self.baselines)

    def get_hazard_models(self) -> Self:
        return self

    def select_fold(self, fold: int) -> Self:
        interactions = self.interactions and self.interactions.select_fold(fold)
        return replace(self, baselines=self.baselines[[fold]], interactions=interactions)

    @property
    def floats_per_row(self) -> int:
        return self.baselines[0].size

    def _predict_total_log_ratios(
        self, x: np.ndarray, cell: np.ndarray | None, device: str
    ) -> np.ndarray:
        ratios = self.predict_log_ratios(x, cell, device)
        if self.interactions is None:
            return ratios
        return ratios + self.interactions.predict_log_ratios(x, cell)

    def predict_log_ratios_at(self, x: np.ndarray, cells: Cells) -> np.ndarray:
        """Return log hazard ratios (folds, B, causes * Q) at the quadrature points `cells`."""
        sample_count = len(cells.rows)
        if cells.rows.shape[1] == 1:
            all_cell_ratios = self._predict_total_log_ratios(x[cells.rows[:, 0]], None, "cpu")
            if len(cells.cell) == 1:
                ratios = all_cell_ratios.take(cells.cell[0], axis=3)
            else:
                ratios = np.take_along_axis(all_cell_ratios, cells.cell[None, :, None], axis=3)
        else:
            ratios = self._predict_total_log_ratios(
                x[cells.rows.ravel()], cells.cell.ravel(), "cpu"
            )
            ratios = ratios.reshape(len(self), *cells.cell.shape, -1).swapaxes(2, 3)
        return ratios.reshape(len(self), sample_count, -1).clip(-MAX_LOG_HAZARD, MAX_LOG_HAZARD)

    def _predict_cell_log_hazards(
        self, x: np.ndarray, cell: np.ndarray | None, device: str
    ) -> np.ndarray:
        ratios = self._predict_total_log_ratios(x, cell, device).clip(
            -MAX_LOG_HAZARD, MAX_LOG_HAZARD
        )
        baselines = np.log(self.baselines)
        if cell is None:
            return ratios + baselines[:, None]
        return ratios + baselines[:, :, cell].swapaxes(1, 2)[..., None]

    def _predict_segment_log_hazards(
        self, x: np.ndarray, segment: np.ndarray | None, device: str
    ) -> np.ndarray:
        """Extend `_predict_cell_log_hazards` to the tail, which is the segment after all cells."""
        if self.tail is None:
            return self._predict_cell_log_hazards(x, segment, device)
        if segment is None:
            log_hazards = self._predict_cell_log_hazards(x, None, device)
            return np.concatenate([log_hazards, self.tail.average_cells(log_hazards)], axis=3)
        is_tail = segment == self.baselines.shape[2]
        log_hazards = self._predict_cell_log_hazards(x, np.where(is_tail, 0, segment), device)
        log_hazards[:, is_tail] = self.tail.average_cells(
            self._predict_cell_log_hazards(x[is_tail], None, device)
        )
        return log_hazards

    def predict_log_hazards(self, query: Query) -> tuple[np.ndarray, np.ndarray]:
        """Return the knots (1 or n, L), and the log-hazards after them (folds, n, causes, L)."""
        path, subjects = query.path, query.subjects
        segment_starts = self.knots[:-1]
        if self.tail is not None:
            segment_starts = np.r_[segment_starts, self.tail.start]
        if path is None:
            return segment_starts[None], self._predict_segment_log_hazards(
                query.x[subjects], None, query.device
            )
        # The hazard changes at the start of each cell and each episode. Shorter paths are padded
        # with their last episode.
        first, last = path.first_indices[subjects, None], path.last_indices[subjects, None]
        starts = path.start[np.minimum(first + np.arange((last - first).max() + 1), last)]
        # A path that starts at 0 includes the cell for events at time 0, if there is one.
        starts = np.where(starts == 0, min(self.knots[0], 0), starts)
        knots = np.c_[starts, np.maximum(segment_starts, starts[:, :1])]
        order = np.argsort(knots, axis=1, kind="stable")
        knots = np.take_along_axis(knots, order, axis=1)
        is_episode_start = order < starts.shape[1]
        episode = np.minimum(first + np.cumsum(is_episode_start, axis=1) - 1, last)
        segment = np.searchsorted(segment_starts[1:], knots.ravel(), side="right")
        log_hazards = self._predict_segment_log_hazards(
            query.x[path.row[episode.ravel()]], segment, query.device
        )
        log_hazards = log_hazards.reshape(len(self), *knots.shape, -1).swapaxes(2, 3)
        return knots, np.where(knots[:, None] < self.knots[0], _LOG_ZERO_HAZARD, log_hazards)

    def predict_members(self, query: Query) -> Sequence[Curves]:
        knots, log_hazards = self.predict_log_hazards(query)
        return [
            build_piecewise_exponential(knots, fold_log_hazards) for fold_log_hazards in log_hazards
        ]

    def predict_components(self, query: Query) -> Sequence[Curves]:
        knots, log_hazards = self.predict_log_hazards(query)
        return [build_piecewise_exponential(knots, log_hazards.mean(0))]


def predict_validation_points(
    models: Sequence[HazardModels], folds: Folds
) -> tuple[Tensor, list[Tensor]]:
    """Return each learner's out-of-fold log-ratios, and the matching likelihood terms."""
    ratios = []
    for fold, cells in enumerate(folds.validation_cells):
        ratios.append(
            [
                model.select_fold(fold).predict_log_ratios_at(folds.data.x, cells)[0]
                for model in models
            ]
        )
    terms = zip(*(cells.terms for cells in folds.validation_cells), strict=True)
    concatenated_terms = [torch.from_numpy(np.concatenate(term)).double() for term in terms]
    return torch.from_numpy(np.concatenate(ratios, axis=1)).double(), concatenated_terms


def evaluate_hazard_models(name: str, models: HazardModels, folds: Folds) -> Fit:
    """Compute the validation loss of `models` that were fitted without epochs."""
    ratios, terms = predict_validation_points([models], folds)
    loss = compute_cell_loss(ratios, *terms).item() / ratios.shape[1] + folds.baseline_loss
    return Fit(models, History(name, [loss]), loss, is_simple=True)
