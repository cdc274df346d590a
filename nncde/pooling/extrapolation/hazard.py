"""The extrapolation of a hazard."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nncde.curves.base import Curves
from nncde.curves.piecewise import CompetingPiecewiseExponential, PiecewiseExponential
from nncde.data.episodes import Episodes
from nncde.hazard.likelihood import MAX_LOG_HAZARD
from nncde.learners.base import FoldModels
from nncde.pooling.extrapolation.base import Extrapolation, OutsideRows


@dataclass(frozen=True)
class HazardExtrapolation(Extrapolation):
    """Shifts each cause's log-hazard by the same amount at all times of an episode."""

    shift: np.ndarray  # (episodes, causes)
    sd: np.ndarray  # of `shift`
    path: Episodes | None  # of the query's subjects; None if each has one row

    @classmethod
    def estimate(
        cls, models: Sequence[FoldModels], weights: np.ndarray, outside: OutsideRows
    ) -> Self:
        query = outside.build_anchor_query()
        pooled = np.zeros(())
        for model, cause_weights in zip(models, weights, strict=True):
            _, log_hazards = model.get_hazard_models().predict_log_hazards(query)
            # Cells end at event quantiles, so their mean weights the times by their events.
            pooled = pooled + cause_weights * log_hazards.mean(-1)
        shift, sd = outside.estimate_log_trend(pooled)
        return cls(shift, sd, outside.query.path)

    def _find_episode_indices(self, knots: np.ndarray) -> np.ndarray:
        """Return the index of the episode that applies after each knot, as (n, 1 or L)."""
        path = self.path
        if path is None:
            return np.arange(len(self.shift))[:, None]
        subjects = zip(path.first_indices, path.last_indices, knots, strict=True)
        return np.array(
            [
                first + path.start[first + 1 : last + 1].searchsorted(subject_knots, "right")
                for first, last, subject_knots in subjects
            ]
        )

    def adjust_curves(self, curves: Curves, error: float = 0.0) -> Curves:
        assert isinstance(curves, PiecewiseExponential)
        shift = (self.shift + error * self.sd).clip(-MAX_LOG_HAZARD, MAX_LOG_HAZARD)
        ratios = np.exp(shift)[self._find_episode_indices(curves.knots)].swapaxes(1, 2)
        if not isinstance(curves, CompetingPiecewiseExponential):
            return replace(curves, rates=curves.rates * ratios[:, 0])
        # This form of the weighted mean is exactly 1 if all ratios are.
        scaled_fractions = curves.cause_fractions * ratios
        mean_ratio = scaled_fractions.sum(1) / curves.cause_fractions.sum(1)
        return replace(
            curves,
            rates=curves.rates * mean_ratio,
            cause_fractions=scaled_fractions / mean_ratio[:, None],
        )
