"""The censoring model of a validation: proportional hazards if the covariates predict censoring."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from nncde.data.arrays import parse_survival_outcome, survival_outcome
from nncde.data.columns import normalize_label
from nncde.data.text import is_category
from nncde.data.training import TrainingData
from nncde.learners.design import FeatureConfig
from nncde.learners.folds import Folds, Settings
from nncde.learners.linear import LinearHazardLearner, MarginalLearner
from nncde.metrics.conditional_censoring import MIN_FOLLOW_UP_PROBABILITY, ConditionalCensoring
from nncde.reports.held_out import Fold, pool_outcomes
from nncde.reports.sample import FOLD_COUNT

# Linear in each covariate and in its piecewise-linear encoding, with a ridge penalty that is lower
# for the features that are associated with censoring.
_LEARNER = LinearHazardLearner(
    "censoring", FeatureConfig(bins=4, clipped=False), adaptive_penalty_exponent=2
)
# The out-of-fold log-likelihood by which the model must exceed the one without covariates.
_MIN_LOG_LIKELIHOOD_GAIN = 2.0
_MIN_CENSORED_COUNT = 20  # before the last follow-up; fewer cannot identify a covariate's effect
_ENTRY_COLUMN = "(entry time)"


def _pool_covariates(
    folds: Sequence[Fold], entry_times: np.ndarray, excluded_names: Sequence[str]
) -> pd.DataFrame:
    frame = pd.concat([fold.covariates for fold in folds], ignore_index=True)
    # The dtype prevents the error for mostly unique text, which a small test sample can raise.
    columns = {
        normalize_label(name): column.astype("category") if is_category(column) else column
        for name, column in frame.items()
        if normalize_label(name) not in excluded_names
    }
    return pd.DataFrame(columns | {_ENTRY_COLUMN: entry_times})


def fit_censoring_model(
    folds: Sequence[Fold], excluded_names: Sequence[str], seed: int | None
) -> ConditionalCensoring | None:
    """Cross-fit G(t | x) on the test rows. Return None if the covariates do not predict it."""
    rows = pool_outcomes(folds).rows
    weights = np.concatenate([fold.data.weights for fold in folds])
    units = np.concatenate([fold.units for fold in folds])
    durations = rows.stop - rows.start
    # Censoring at the last follow-up affects no weight. The tolerance covers `stop - start`.
    is_censored = ~rows.event & ~np.isclose(durations, durations.max(), rtol=1e-9, atol=0)
    if np.count_nonzero(is_censored) < _MIN_CENSORED_COUNT:
        return None
    has_groups = len(np.unique(units)) < len(units)
    can_split_groups = len(np.unique(units[is_censored])) >= FOLD_COUNT
    data = TrainingData.prepare(
        _pool_covariates(folds, rows.start, excluded_names),
        parse_survival_outcome(survival_outcome(durations, is_censored)),
        weights,
        units if has_groups and can_split_groups else None,
    )
    inner_folds = Folds(
        data, FOLD_COUNT, int(np.random.default_rng(seed).integers(2**32)), Settings()
    )
    fit = _LEARNER.fit(inner_folds)
    mean_gain = MarginalLearner().fit(inner_folds).loss - fit.loss
    if not mean_gain * np.count_nonzero(inner_folds.is_validated) > _MIN_LOG_LIKELIHOOD_GAIN:
        return None
    # The hazards are proportional, so any one cell gives the log-risks up to a constant.
    first_cell = np.zeros(len(rows), int)
    log_ratios = fit.models.get_hazard_models().predict_log_ratios(data.x, first_cell, "cpu")
    return ConditionalCensoring.from_log_risks(
        rows, weights, log_ratios[:, :, 0, 0], inner_folds.subject_fold
    )


def assign_censoring(folds: Sequence[Fold], censoring: ConditionalCensoring) -> list[Fold]:
    """Give each fold its rows of `censoring`, which has the rows of all folds in order."""
    offsets = np.cumsum([0, *(len(fold.units) for fold in folds)])
    return [
        replace(fold, data=replace(fold.data, censoring=censoring.take_rows(slice(start, stop))))
        for fold, start, stop in zip(folds, offsets[:-1], offsets[1:], strict=True)
    ]


def describe_censoring_model(censoring: ConditionalCensoring | None) -> str:
    if censoring is None:
        return "Kaplan-Meier, since the covariates do not predict censoring"
    return (
        "a proportional hazards model, fitted out of fold, since the covariates predict censoring"
    )


def describe_follow_up(folds: Sequence[Fold], times: Sequence[float]) -> list[str]:
    """Return a sentence for each time at which the censoring model excludes subjects."""
    sentences = []
    for time in times:
        scored_weight = total_weight = 0.0
        for fold in folds:
            if fold.data.censoring is None:
                return []
            durations = time - fold.data.outcome.rows.start
            probabilities = fold.data.censoring.evaluate_left_limit(durations[:, None])[:, 0]
            total_weight += fold.data.weights[durations >= 0].sum()
            scored_weight += fold.data.weights[(durations >= 0) & (probabilities > 0)].sum()
        if scored_weight == 0:
            sentences.append(
                f"There are no scores at time {time:g}: given the covariates, every subject's "
                f"probability of follow-up to then is below {MIN_FOLLOW_UP_PROBABILITY:.0%}."
            )
        elif scored_weight < total_weight:
            sentences.append(
                f"The scores at time {time:g} are for the {scored_weight / total_weight:.1%} of "
                "subjects who can be followed that long. Given their covariates, the others' "
                f"probability of such follow-up is below {MIN_FOLLOW_UP_PROBABILITY:.0%}."
            )
    return sentences
