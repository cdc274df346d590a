"""Pooling rules, which combine the predictions of several learners."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from nncde.curves.averaging import average_aligned_mixtures, average_step_curves
from nncde.curves.base import Curves
from nncde.curves.mixtures import CurveMixture, LogisticMixture
from nncde.curves.piecewise import CompletedStepCurves, StepCurves, build_piecewise_exponential
from nncde.data.support import Support
from nncde.learners.base import FoldModels, Query
from nncde.persistence.schema import stored


class Pooling(ABC):
    @abstractmethod
    def combine(
        self, models: Sequence[FoldModels], weights: np.ndarray, query: Query
    ) -> Curves: ...


@stored("log_hazard_pooling")
@dataclass(frozen=True)
class LogHazardPooling(Pooling):
    """A weighted average of log-hazards on a common grid."""

    def combine(self, models: Sequence[FoldModels], weights: np.ndarray, query: Query) -> Curves:
        mean_log_hazards = []
        for fold_models in models:
            knots, log_hazards = fold_models.get_hazard_models().predict_log_hazards(query)
            mean_log_hazards.append(log_hazards.mean(0))
        weights_by_cause = weights.reshape(len(models), -1)
        return build_piecewise_exponential(
            knots, np.einsum("mk,mnkl->nkl", weights_by_cause, mean_log_hazards)
        )


@stored("curve_pooling", wildness="outlier_variance_ratio")
@dataclass(frozen=True)
class CurvePooling(Pooling):
    """An average of survival curves, in which the logistic mixtures are aligned first."""

    support: Support = field(default_factory=Support)
    # Per row, a mixture is down-weighted if its second moment about the median of the members'
    # means exceeds this multiple of the median second moment.
    outlier_variance_ratio: float = 4.0

    def combine(self, models: Sequence[FoldModels], weights: np.ndarray, query: Query) -> Curves:
        components: list[Curves] = []
        mixtures: list[LogisticMixture] = []
        component_weights, mixture_weights = [], []
        for fold_models, weight in zip(models, weights, strict=True):
            if learner_mixtures := fold_models.predict_mixtures(query):
                mixtures += learner_mixtures
                mixture_weights += [weight / len(learner_mixtures)] * len(learner_mixtures)
            else:
                curves = fold_models.predict_components(query)
                components += curves
                component_weights += [weight / len(curves)] * len(curves)
        if mixtures:
            total_weight = sum(mixture_weights)
            relative_weights = np.array(mixture_weights) / total_weight
            components.append(
                average_aligned_mixtures(
                    mixtures, relative_weights, self.support, self.outlier_variance_ratio
                )
            )
            component_weights.append(total_weight)
        if len(components) == 1:
            return components[0]
        return CurveMixture(components, np.array(component_weights))


@stored("step_pooling")
@dataclass(frozen=True)
class StepPooling(Pooling):
    """The unweighted average of the step functions of equation 7."""

    first_steps: tuple[float, ...]  # each half's cumulative hazard at its first knot

    def combine(self, models: Sequence[FoldModels], weights: np.ndarray, query: Query) -> Curves:
        steps, tail_moments = [], []
        for half, first_step in zip(models, self.first_steps, strict=True):
            knots = half.get_hazard_models().knots[None]
            levels = half.predict_components(query)[0].compute_cumulative_hazard(knots) + first_step
            # The CDF of equation 7 ends below 1. Omitting the remaining mass would make the mean
            # depend on the origin, so it is assigned to the last knot.
            tail_moments.append(knots[:, -1:] * np.exp(-levels[:, -1:]))
            levels[:, -1] = np.inf
            steps.append(StepCurves(knots, np.c_[np.zeros(len(levels)), levels]))
        average = average_step_curves(steps)
        return CompletedStepCurves(
            average.knots, average.cumulative_hazards, np.mean(tail_moments, axis=0)
        )
