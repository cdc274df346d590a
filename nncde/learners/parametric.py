"""The hazard models that can be selected alone, and whose folds then give the whole band."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from nncde.curves.base import Curves
from nncde.curves.piecewise import build_piecewise_exponential
from nncde.learners.base import Query
from nncde.learners.hazard import HazardModels

# The jackknife variance of five folds has 4 degrees of freedom, so a normal 90% interval covers
# only 82%. This is the standard deviation of Student's t with 4 degrees of freedom.
SINGLE_LEARNER_DISPERSION = np.sqrt(2)


@dataclass(frozen=True)
class ParametricHazards(HazardModels):
    # Multiplies each member's deviation from the mean log-hazard, which is the prediction.
    member_dispersion: float = field(default=1.0, kw_only=True)

    def predict_members(self, query: Query) -> Sequence[Curves]:
        knots, log_hazards = self.predict_log_hazards(query)
        shifts = (self.member_dispersion - 1) * (log_hazards - log_hazards.mean(0))
        return [build_piecewise_exponential(knots, member) for member in log_hazards + shifts]
