"""Permutation importance: the increase in held-out loss when one column is shuffled."""

import warnings
from collections.abc import Iterator
from functools import singledispatch

import numpy as np
import pandas as pd

from nncde.data.censored_response import CensoredResponse
from nncde.data.covariates import UnusualValuesWarning
from nncde.data.outcome import Outcome
from nncde.data.response import Response
from nncde.data.survival import Survival
from nncde.distribution import Distribution
from nncde.estimators.base import Estimator
from nncde.metrics.estimates import estimate_mean
from nncde.metrics.likelihood import compute_censored_log_likelihoods, compute_row_log_likelihoods
from nncde.metrics.regression import compute_row_crps
from nncde.reports.prediction_target import predict_encoded
from nncde.reports.progress import track_progress
from nncde.reports.sample import Sample, fit_clone

_ROWS_PER_COLUMN = 2000  # a smaller sample is shuffled repeatedly to approach this count
_MAX_TOTAL_ROWS = 200_000
_MAX_REPEAT_COUNT = 10


@singledispatch
def _compute_row_losses(outcome: Outcome, distribution: Distribution) -> np.ndarray:
    raise NotImplementedError(f"No row loss is implemented for the task {outcome.task!r}.")


@_compute_row_losses.register
def _compute_response_losses(outcome: Response, distribution: Distribution) -> np.ndarray:
    return compute_row_crps(distribution, outcome.values)


@_compute_row_losses.register
def _compute_survival_losses(outcome: Survival, distribution: Distribution) -> np.ndarray:
    return -compute_row_log_likelihoods(distribution, outcome)


@_compute_row_losses.register
def _compute_censored_response_losses(
    outcome: CensoredResponse, distribution: Distribution
) -> np.ndarray:
    return -compute_censored_log_likelihoods(distribution, outcome)


def get_loss_title(outcome: Outcome) -> str:
    return "CRPS" if isinstance(outcome, Response) else "log loss per row"


def _iterate_held_out_samples(
    model: Estimator, sample: Sample, seed: int | None
) -> Iterator[tuple[Estimator, Sample]]:
    """Pair rows with a model not fitted on them, so that overfitted noise gets no importance."""
    if not model.was_fitted_on(sample.X, sample.y):
        yield model, sample
        return
    sample, row_count = sample.prepare_for_splitting(), 0
    for training, test_indices in sample.split(seed):
        yield fit_clone(model, training), sample.take(test_indices)
        row_count += len(test_indices)
        if row_count >= _ROWS_PER_COLUMN:
            return


def _iterate_loss_increases(
    model: Estimator, x: np.ndarray, outcome: Outcome, repeat_count: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """For each input column, yield each row's increase in loss when it is shuffled."""
    exposure = outcome.rows.exposure
    baseline_losses = _compute_row_losses(outcome, predict_encoded(model, x, exposure))
    repeated_exposure = None if exposure is None else np.tile(exposure, repeat_count)
    for column_indices in model.get_encoded_column_indices().values():
        shuffled = np.tile(x, (repeat_count, 1))
        source_rows = np.concatenate([rng.permutation(len(x)) for _ in range(repeat_count)])
        shuffled[:, column_indices] = x[:, column_indices][source_rows]
        distribution = predict_encoded(model, shuffled, repeated_exposure)
        losses = [
            _compute_row_losses(outcome, distribution[offset : offset + len(x)])
            for offset in range(0, len(distribution), len(x))
        ]
        yield np.mean(losses, axis=0) - baseline_losses


def compute_permutation_importance(
    model: Estimator, sample: Sample, seed: int | None
) -> pd.DataFrame:
    """Build `Explanation.importance`, sorted by descending value."""
    rng, names = np.random.default_rng(seed), list(model.get_encoded_column_indices())
    row_budget = min(_ROWS_PER_COLUMN, _MAX_TOTAL_ROWS / len(names))
    repeat_count = int(np.clip(row_budget // len(sample.y), 1, _MAX_REPEAT_COUNT))
    fold_increases, fold_weights, fold_frequencies, fold_units, unit_offset = [], [], [], [], 0
    with warnings.catch_warnings(action="ignore", category=UnusualValuesWarning):
        for fold_model, test in _iterate_held_out_samples(model, sample, seed):
            x, outcome = test.encode(fold_model)
            indices = np.sort(rng.permutation(len(x))[:_ROWS_PER_COLUMN])
            steps = _iterate_loss_increases(
                fold_model, x[indices], outcome.select_rows(indices), repeat_count, rng
            )
            fold_increases.append(
                list(track_progress(steps, len(names), "Shuffling columns", model.verbose))
            )
            fold_weights.append(test.weights[indices])
            fold_frequencies.append(test.frequencies[indices])
            fold_units.append(unit_offset + test.units[indices])
            unit_offset += len(x)
    weights, units = np.concatenate(fold_weights), np.concatenate(fold_units)
    frequencies, rows = np.concatenate(fold_frequencies), []
    for name, increases in zip(names, np.concatenate(fold_increases, axis=1), strict=True):
        estimate = estimate_mean(increases, weights).sum_by_unit(units, frequencies=frequencies)
        rows.append((name, estimate.value, *estimate.limits))
    table = pd.DataFrame(rows, columns=["feature", "value", "lower", "upper"])
    return table.sort_values("value", ascending=False, kind="stable", ignore_index=True)
