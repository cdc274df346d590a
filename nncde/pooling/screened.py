"""Stacking weights in which a screened regression takes part only if it fits about best."""

from collections.abc import Sequence

import numpy as np

from nncde.learners.base import Fit
from nncde.learners.folds import Folds
from nncde.pooling.stacking import compute_density_weights

_MAX_LOG_LIKELIHOOD_GAP = 3.0  # to the best learner, summed over the validation subjects


def compute_screened_weights(fits: Sequence[Fit], folds: Folds) -> np.ndarray:
    """Apply `compute_density_weights`, with weight 0 for a misspecified screened regression.

    It would add little on average, and bias the tails and the extrapolation.
    """
    max_loss = min(fit.loss for fit in fits) + _MAX_LOG_LIKELIHOOD_GAP / folds.is_validated.sum()
    candidates = [
        fit._replace(loss=np.inf) if fit.is_screened and fit.loss > max_loss else fit
        for fit in fits
    ]
    return compute_density_weights(candidates, folds)
