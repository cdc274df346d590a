"""A fitted ensemble: its learners' models, their weights, and the pooling rule."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nncde.curves.base import Curves
from nncde.curves.bounded import restrict_to_support
from nncde.curves.selection import select_rows
from nncde.curves.sources import CurveSource, WeightedMembers
from nncde.data.episodes import Episodes
from nncde.data.outcome import Domain
from nncde.distribution import Distribution
from nncde.learners.base import FoldModels, Query
from nncde.persistence.schema import stored
from nncde.pooling.extrapolation.base import Extrapolation, OutsideRows
from nncde.pooling.extrapolation.hazard import HazardExtrapolation
from nncde.pooling.extrapolation.ranges import TrainingRanges
from nncde.pooling.extrapolation.rate import RateExtrapolation
from nncde.pooling.extrapolation.response import ResponseExtrapolation
from nncde.pooling.rules import Pooling


def average_over_causes(weights: np.ndarray) -> np.ndarray:
    """Return each learner's weight, averaged over the causes."""
    return weights.reshape(len(weights), -1).mean(1)


@stored("ensemble", shares="weights")
@dataclass(frozen=True)
class Ensemble:
    models: tuple[FoldModels, ...]
    weights: np.ndarray  # (learners,), or (learners, causes)
    pooling: Pooling
    domain: Domain
    ranges: TrainingRanges | None = None  # if None, the learners themselves extrapolate

    def predict_distribution(
        self, x: np.ndarray, path: Episodes | None, device: str, exposure: np.ndarray | None = None
    ) -> Distribution:
        """Predict for each row of `x`, or for each subject of `path` if it is given."""
        subjects = np.arange(len(x) if path is None else path.subject_count)
        query = Query(x, subjects, path, device, exposure)
        return Distribution(self.create_prediction(query), subjects, self.domain).cache_curves()

    def create_prediction(self, query: Query) -> Prediction:
        return Prediction(self, query)


@stored("prediction")
@dataclass(frozen=True)
class Prediction(CurveSource):
    """An ensemble and a query, from which curves are computed on demand."""

    ensemble: Ensemble
    query: Query

    @cached_property
    def _max_path_length(self) -> int:
        path = self.query.path
        return 0 if path is None else int((path.last_indices - path.first_indices).max()) + 1

    @property
    def floats_per_row(self) -> int:
        return sum(
            len(fold_models) * (fold_models.floats_per_row + self._max_path_length)
            for fold_models in self.ensemble.models
        )

    def _estimate_extrapolation(self, outside: OutsideRows) -> Extrapolation:
        models, weights, domain = self.ensemble.models, self.ensemble.weights, self.ensemble.domain
        if domain.is_time:
            return HazardExtrapolation.estimate(models, weights, outside)
        if domain.has_exposure:
            return RateExtrapolation.estimate(models, weights, outside)
        pooling = self.ensemble.pooling
        return ResponseExtrapolation.estimate(models, weights, pooling, domain.support, outside)

    def _prepare_query(self, rows: np.ndarray) -> tuple[Query, Extrapolation | None]:
        """Return the learners' query for `rows`, and the adjustment of their curves, if any."""
        ranges = self.ensemble.ranges
        if ranges is None:
            return replace(self.query, subjects=rows), None
        query = _select_subjects(self.query, rows)
        is_outside = ranges.find_outside_rows(query.x)
        if not is_outside.any():
            return query, None
        outside = OutsideRows(query, is_outside, ranges.measure_exceedance(query.x[is_outside]))
        return replace(query, x=ranges.clip_rows(query.x)), self._estimate_extrapolation(outside)

    def compute_curves(self, rows: np.ndarray) -> Curves:
        ensemble = self.ensemble
        query, extrapolation = self._prepare_query(rows)
        pooled = ensemble.pooling.combine(ensemble.models, ensemble.weights, query)
        if extrapolation is not None:
            pooled = extrapolation.adjust_curves(pooled)
        return restrict_to_support(pooled, ensemble.domain.support)

    def compute_members(self, rows: np.ndarray) -> WeightedMembers:
        ensemble = self.ensemble
        query, extrapolation = self._prepare_query(rows)
        fold_counts = [len(fold_models) for fold_models in ensemble.models]
        members: Sequence[Curves] = [
            member
            for fold_models in ensemble.models
            for member in fold_models.predict_members(query)
        ]
        weights = np.repeat(average_over_causes(ensemble.weights) / fold_counts, fold_counts)
        if extrapolation is not None:
            members, weights = extrapolation.adjust_members(members, weights)
        return [restrict_to_support(member, ensemble.domain.support) for member in members], weights


def _select_subjects(query: Query, rows: np.ndarray) -> Query:
    """Keep the covariates, and any paths, of the subjects `rows` only."""
    path, subjects = query.path, np.arange(len(rows))
    if path is None:
        exposure = None if query.exposure is None else query.exposure[rows]
        return replace(query, x=query.x[rows], subjects=subjects, exposure=exposure)
    episode_counts = path.last_indices[rows] - path.first_indices[rows] + 1
    new_first_indices = np.cumsum(episode_counts) - episode_counts
    new_indices = np.arange(episode_counts.sum())
    old_indices = new_indices + np.repeat(
        path.first_indices[rows] - new_first_indices, episode_counts
    )
    selected_path = replace(
        path.take(old_indices), subject=np.repeat(subjects, episode_counts), row=new_indices
    )
    x = query.x[path.row[old_indices]]
    return replace(query, x=x, subjects=subjects, path=selected_path)


@select_rows.register
def _select_prediction_rows(source: Prediction, rows: np.ndarray) -> CurveSource:
    return replace(source, query=_select_subjects(source.query, rows))
