"""Scores for predicted distributions. Each takes the predictions first, then the outcomes."""

from nncde.metrics.antolini import c_index
from nncde.metrics.brier import (
    binomial_log_likelihood,
    brier_score,
    ibll,
    ibll_event95,
    ibs,
    ibs_event95,
    incidence_ibs,
    isbs,
)
from nncde.metrics.builtin import register_builtin_metrics
from nncde.metrics.calibration import (
    compute_calibration_histogram,
    d_calibration,
    incidence_calibration,
)
from nncde.metrics.estimates import UndefinedScoreWarning
from nncde.metrics.evaluation import evaluate, regression_scores, scores, survival_scores
from nncde.metrics.landmark import landmark_scores, log_likelihood
from nncde.metrics.nonparametric import estimate_kaplan_meier
from nncde.metrics.ranking import auc, harrell_c, incidence_c_index, uno_c
from nncde.metrics.registry import Metric, register_metric
from nncde.metrics.regression import (
    compute_cdf_error,
    coverage,
    crps,
    median_squared_error,
    mse,
    nll,
    pit,
    r2,
    rmse,
)

register_builtin_metrics()

__all__ = [
    "Metric",
    "UndefinedScoreWarning",
    "auc",
    "binomial_log_likelihood",
    "brier_score",
    "c_index",
    "compute_calibration_histogram",
    "compute_cdf_error",
    "coverage",
    "crps",
    "d_calibration",
    "estimate_kaplan_meier",
    "evaluate",
    "harrell_c",
    "ibll",
    "ibll_event95",
    "ibs",
    "ibs_event95",
    "incidence_c_index",
    "incidence_calibration",
    "incidence_ibs",
    "isbs",
    "landmark_scores",
    "log_likelihood",
    "median_squared_error",
    "mse",
    "nll",
    "pit",
    "r2",
    "register_metric",
    "regression_scores",
    "rmse",
    "scores",
    "survival_scores",
    "uno_c",
]
