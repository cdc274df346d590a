"""`validate`: out-of-sample scores of a model, a linear model and a model without covariates."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from nncde.data.columns import convert_to_floats
from nncde.data.outcome import Outcome
from nncde.metrics.evaluation import select_metrics
from nncde.metrics.registry import list_validation_metrics
from nncde.reports.censoring import (
    assign_censoring,
    describe_censoring_model,
    describe_follow_up,
    fit_censoring_model,
)
from nncde.reports.held_out import Fold, predict_cross_validated, predict_external
from nncde.reports.leaks import find_leaks
from nncde.reports.page import Page, collect_metadata, save_report
from nncde.reports.sample import Sample, get_final_estimator
from nncde.reports.scores import build_score_table, compare_models
from nncde.reports.summary import build_score_section, format_summary
from nncde.reports.times import choose_default_landmark, resolve_times


@dataclass(repr=False)
class Validation:
    """The result of `validate`. Printing it shows `summary`.

    Attributes
    ----------
    scores : DataFrame
        The columns are ``model``, ``metric``, ``value``, ``lower`` and ``upper``, with 95% limits.
        A metric such as ``ibs_minus_linear`` is a difference from a comparator.
    leaks : dict of str to str
        The evidence for each column that is a suspected leak.
    facts : dict of str to str
        The data and settings that the page lists. Entries can be added.
    at : list of float
        The evaluation times.
    landmark : float or None
        The time of prediction, for time-varying covariates.
    """

    scores: pd.DataFrame
    leaks: dict[str, str]
    facts: dict[str, str]
    at: list[float]
    landmark: float | None
    _outcome: Outcome
    _folds: list[Fold]
    _title_by_name: dict[str, str]

    @cached_property
    def summary(self) -> list[str]:
        """The conclusions, as a list of sentences."""
        follow_up_notes = describe_follow_up(self._folds, self.at)
        return format_summary(
            self.scores, self._outcome, self.at, self.landmark, self.leaks, follow_up_notes
        )

    def __repr__(self) -> str:
        return "\n".join(self.summary)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the report to a file.

        Parameters
        ----------
        path : str or path-like
            The suffix ``.html`` writes a self-contained page, and a table suffix such as ``.csv``
            or ``.xlsx`` writes `scores`.
        """
        save_report(Path(path), self.scores, self._build_page)

    def _build_page(self) -> Page:
        from nncde.reports import validation_figures  # matplotlib is slow to import

        sections = [
            build_score_section(self.scores, self._title_by_name),
            *validation_figures.build_sections(self._folds, self.at),
        ]
        return Page("Is the model any good?", self.summary, sections, self.facts)


def validate(
    model: Any,
    X: Any,
    y: Any,
    at: Any = None,
    test: tuple[Any, ...] | None = None,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    landmark: Any = None,
    random_state: int | None = 0,
    exposure: ArrayLike | None = None,
) -> Validation:
    """Score a model out of sample, against a linear model and a model without covariates.

    Parameters
    ----------
    model : estimator
        An NNCDE estimator, or a pipeline that ends in one. It is not modified. If it is
        `verbose`, progress is shown.
    X : array-like or DataFrame of shape (n, p)
        The covariates. Without `test`, they are cross-validated in five folds, by subject.
    y : array-like of shape (n,)
        The outcome, as for `fit`.
    at : float or list of float, optional
        The times for the AUC, the Brier score and calibration. By default, the median event time.
    test : tuple, optional
        ``(X, y)`` of an external sample to score instead, optionally followed by its weights, its
        groups and its exposure.
    groups : array-like of shape (n,), optional
        Each row's group. No group is split between folds.
    sample_weight : array-like of shape (n,), optional
        The row weights, as for `fit`. The model's `weight_type` says whether the confidence limits
        treat them as frequencies or as sampling weights.
    landmark : float, optional
        For time-varying covariates, the time at which the scored predictions are made.
    random_state : int or None, default 0
        The seed of the folds.
    exposure : array-like of shape (n,), optional
        Each count's exposure, as for `NNCDERegressor.fit`.

    Returns
    -------
    Validation
        The scores with confidence limits, the suspected leaks and a summary.

    Examples
    --------
    >>> import numpy as np
    >>> from nncde import NNCDERegressor
    >>> X, y = np.random.default_rng(0).normal(size=(2, 100))
    >>> report = validate(NNCDERegressor(random_state=0), X[:, None], y)
    >>> report.summary[0].partition(":")[0]
    'The model is not clearly better than one without covariates'
    """
    estimator = get_final_estimator(model)
    training = Sample.from_arrays(estimator, X, y, sample_weight, groups, exposure)
    metadata = {"Data": training.format_summary()}
    if test is None:
        sample = training.prepare_for_splitting()
        folds = predict_cross_validated(model, sample, random_state, estimator.verbose)
        metadata["Scored by"] = f"cross-validation in {len(folds)} folds, by subject"
    else:
        sample = Sample.from_arrays(estimator, *test)
        if (sample.exposure is None) != (training.exposure is None):
            raise ValueError(
                "exposure must be given for both samples or for neither. Pass "
                "test=(X, y, sample_weight, groups, exposure), with None for unused entries."
            )
        metadata["Scored on"] = f"an external sample of {sample.format_summary()}"
        if sample.weight_type == "frequency":
            sample = sample.prepare_for_splitting()  # quantiles of the times then count subjects
        folds = predict_external(model, training, sample)
    metadata |= collect_metadata(model, training.X)

    outcome, unit_count = sample.outcome, int(sample.units.max()) + 1
    metrics = select_metrics(outcome, list_validation_metrics)
    comparisons = []
    if not outcome.episodes.is_one_per_subject:
        # Metrics of start/stop rows use the whole follow-up, and the others start at the landmark.
        comparisons = compare_models(folds, metrics, [], unit_count)
        landmark = (
            choose_default_landmark(outcome)
            if landmark is None
            else float(convert_to_floats(landmark))
        )
        folds = [fold.select_at_landmark(landmark) for fold in folds]
        landmark_metrics = select_metrics(folds[0].data.outcome, list_validation_metrics)
        metrics = [metric for metric in landmark_metrics if metric not in metrics]
    elif landmark is not None:
        raise ValueError("landmark requires subjects with several start/stop rows.")

    times, leaks = [], find_leaks(training.X, training.outcome)
    if any(metric.is_time_specific for metric in metrics):
        times = resolve_times(at, folds, landmark or 0)
        # A leak is not known at entry, so censoring weights must not depend on it.
        censoring = fit_censoring_model(folds, list(leaks), random_state)
        metadata["Censoring weights"] = describe_censoring_model(censoring)
        if censoring is not None:
            folds = assign_censoring(folds, censoring)
    elif at is not None:
        raise ValueError(
            f"at requires exact or right-censored times, but y has the task {outcome.task!r}."
        )
    comparisons += compare_models(folds, metrics, times, unit_count)
    title_by_name = {comparison.name: comparison.title for comparison in comparisons}
    return Validation(
        build_score_table(comparisons),
        leaks,
        metadata,
        times,
        landmark,
        outcome,
        folds,
        title_by_name,
    )
