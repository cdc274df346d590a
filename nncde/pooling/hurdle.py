"""An ensemble for a response with interior point masses, each of which has a classifier."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nncde.curves.base import Curves
from nncde.curves.hurdle import HurdleCurves
from nncde.curves.sources import WeightedMembers
from nncde.learners.base import Query
from nncde.persistence.schema import stored
from nncde.pooling.ensemble import Ensemble, Prediction

# A classifier's probabilities stay this far from 0 and 1, so that no outcome is impossible.
_MIN_PROBABILITY = 1e-6


@stored("hurdle_ensemble")
@dataclass(frozen=True)
class HurdleEnsemble(Ensemble):
    """`models` predict the response, given that it is not at an interior point mass."""

    # Each predicts the indicator of a point mass, given that the response is at no earlier one.
    classifiers: tuple[Ensemble, ...] = field(kw_only=True)

    def create_prediction(self, query: Query) -> Prediction:
        return HurdlePrediction(self, query)


def _select_fold(ensemble: Ensemble, fold: int) -> Ensemble:
    """Return the ensemble of one fold's models. `fold` is taken modulo their number."""
    models = tuple(models.select_fold(fold % len(models)) for models in ensemble.models)
    return replace(ensemble, models=models)


@stored("hurdle_prediction")
@dataclass(frozen=True)
class HurdlePrediction(Prediction):
    ensemble: HurdleEnsemble

    def _predict_masses(self, classifiers: Sequence[Ensemble], rows: np.ndarray) -> np.ndarray:
        """Return the probability of each point mass, as (rows, masses)."""
        remainder, masses = np.ones((len(rows), 1)), []
        for classifier in classifiers:
            curves = Prediction(classifier, self.query).compute_curves(rows)
            probability = curves.compute_point_mass(np.ones((1, 1)))
            masses.append(remainder * probability.clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY))
            remainder = remainder - masses[-1]
        return np.hstack(masses)

    def _add_masses(self, base: Curves, masses: np.ndarray) -> Curves:
        support = self.ensemble.domain.support
        return HurdleCurves(base, np.array(support.interior_masses), masses, support.is_integer)

    def compute_curves(self, rows: np.ndarray) -> Curves:
        masses = self._predict_masses(self.ensemble.classifiers, rows)
        return self._add_masses(super().compute_curves(rows), masses)

    def compute_members(self, rows: np.ndarray) -> WeightedMembers:
        """Pair the members with the classifiers' folds, so that a band has both variances."""
        members, weights = super().compute_members(rows)
        classifiers, fold_count = self.ensemble.classifiers, len(self.ensemble.models[0])
        fold_masses = [
            self._predict_masses([_select_fold(ensemble, fold) for ensemble in classifiers], rows)
            for fold in range(fold_count)
        ]
        curves = [
            self._add_masses(member, fold_masses[index % fold_count])
            for index, member in enumerate(members)
        ]
        return curves, weights
