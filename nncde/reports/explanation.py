"""`explain`: permutation importance, partial dependence and Shapley values of a fitted model."""

from collections.abc import Sequence
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from nncde.curves.bands import compute_jackknife_half_width
from nncde.data.columns import format_values, normalize_label, parse_floats
from nncde.data.covariates import Category
from nncde.data.outcome import Cause
from nncde.estimators.base import Estimator
from nncde.reports.effect_band import LocalRegression
from nncde.reports.importance import compute_permutation_importance, get_loss_title
from nncde.reports.page import Page, collect_metadata, format_number, save_report
from nncde.reports.prediction_target import (
    PredictionTarget,
    build_response_target,
    build_risk_target,
    predict_encoded,
)
from nncde.reports.sample import Sample
from nncde.reports.shapley import (
    BACKGROUND_ROW_COUNT,
    estimate_shapley_values,
    select_representative_rows,
)

_MAX_LEVEL_COUNT = 15
_LEVEL_QUANTILE_RANGE = 0.02, 0.98
_EFFECT_ROW_COUNT = 100
_BAND_ROW_COUNT = 10
_BAND_LEVEL = 0.9
_MAX_SHAPLEY_FEATURES = 30
_MAX_SUMMARY_FEATURES = 5
_OTHER_COLUMNS_NAME = "(other columns)"
_CAVEAT = (
    "This describes the model, not causes in the world. In a small study the model shrinks "
    "effects towards 0, and correlated columns share their importance."
)


class Explanation:
    """The result of `explain`. Printing it shows `summary`.

    Attributes
    ----------
    importance : DataFrame
        The columns are ``feature``, ``value``, ``lower`` and ``upper``: the increase in held-out
        loss when a column is shuffled, with 95% limits.
    quantity : object
        The predicted scalar that `effect` and `reasons` explain. Its string form describes it.
    predictions : ndarray of shape (n,)
        That quantity for each row.
    average : float
        The weighted mean of `predictions`.
    facts : dict of str to str
        The data and settings that the page lists. Entries can be added.
    """

    def __init__(
        self, model: Estimator, sample: Sample, quantity: PredictionTarget, importance: pd.DataFrame
    ) -> None:
        self.quantity, self.importance = quantity, importance
        self._model, self._sample = model, sample
        self._X = model.encoder_.select_columns(sample.X).set_axis(model.encoder_.names, axis=1)
        self._encoded_X, self._encoded_outcome = sample.encode(model)
        self.predictions = self._predict(self._encoded_X)
        self.average = float(np.average(self.predictions, weights=sample.weights))
        self.facts = {"Data": sample.format_summary()} | collect_metadata(model, self._X)

    def _predict(self, x: np.ndarray) -> np.ndarray:
        return self.quantity(predict_encoded(self._model, x))

    def _select_background(self, row_count: int) -> np.ndarray:
        return self._encoded_X[
            select_representative_rows(self.predictions, self._sample.weights, row_count)
        ]

    def _choose_levels(self, feature_index: int) -> pd.Series:
        column = self._X.iloc[:, feature_index].dropna()
        if isinstance(self._model.encoder_.columns[feature_index], Category):
            counts = column.astype(object).map(normalize_label).value_counts()
            return pd.Series(sorted(counts.index[:_MAX_LEVEL_COUNT]), dtype=object)
        values = parse_floats(column, is_feature=True)
        if len(np.unique(values)) > _MAX_LEVEL_COUNT:
            quantile_levels = np.linspace(*_LEVEL_QUANTILE_RANGE, _MAX_LEVEL_COUNT)
            values = np.quantile(values, quantile_levels, method="nearest")
        return pd.Series(np.unique(values))

    def _build_level_inputs(
        self, feature_index: int, levels: pd.Series, row_count: int
    ) -> np.ndarray:
        """Repeat `row_count` background rows for each level, with the feature set to that level."""
        encoder = self._model.encoder_
        column_slice = encoder.column_slices[feature_index]
        encoded_levels = np.empty((len(levels), column_slice.stop - column_slice.start), np.float32)
        encoder.columns[feature_index].encode_into(levels, encoded_levels)
        x = np.tile(self._select_background(row_count), (len(levels), 1))
        x[:, column_slice] = np.repeat(encoded_levels, row_count, axis=0)
        return x

    def _compute_fold_half_widths(self, feature_index: int, levels: pd.Series) -> np.ndarray:
        """Return the jackknife half-width at each level, from the ensembles of the single folds."""
        x = self._build_level_inputs(feature_index, levels, _BAND_ROW_COUNT)
        members, weights = predict_encoded(self._model, x).compute_members()
        values = np.array(
            [self.quantity(member).reshape(len(levels), -1).mean(1) for member in members]
        )
        folds = np.concatenate([np.arange(len(models)) for models in self._model.ensemble_.models])
        # Outside the training range, the members are repeated with perturbed trends.
        folds = np.resize(folds, len(members))
        fold_values = [
            np.average(values[folds == fold], axis=0, weights=weights[folds == fold])
            for fold in np.unique(folds)
        ]
        half_widths = compute_jackknife_half_width(
            np.array(fold_values), np.bincount(folds, weights), _BAND_LEVEL
        )
        # The residuals' limits already allow for the error that an inflated spread covers.
        dispersion = max(models.member_dispersion for models in self._model.ensemble_.models)
        return half_widths / dispersion

    @cached_property
    def _residual_regression(self) -> LocalRegression:
        distribution = predict_encoded(self._model, self._encoded_X, self._sample.exposure)
        residuals = self.quantity.compute_residuals(distribution, self._encoded_outcome)
        return LocalRegression(residuals, self._sample.weights)

    def _compute_shift_limits(self, feature_index: int, levels: pd.Series) -> np.ndarray:
        """Return the limits (2, levels) of the shift that the residuals indicate at each level."""
        column, regression = self._X.iloc[:, feature_index], self._residual_regression
        if isinstance(self._model.encoder_.columns[feature_index], Category):
            values = column.astype(object).map(normalize_label, na_action="ignore").to_numpy()
            is_discrete = True
        else:
            values = parse_floats(column, is_feature=True)
            is_discrete = column.nunique() <= _MAX_LEVEL_COUNT
        limits = np.empty((2, len(levels)))
        for index, level in enumerate(levels):
            if is_discrete:
                shift = regression.estimate_at_level(pd.Series(values).isin([level]).to_numpy())
            else:
                shift = regression.estimate_near_level(values, level)
            shift = shift.sum_by_unit(self._sample.units, frequencies=self._sample.frequencies)
            limits[:, index] = shift.compute_limits(_BAND_LEVEL)
        return limits

    def effect(self, feature: Any) -> pd.DataFrame:
        """Compute the partial dependence: the mean prediction if all rows had the same level.

        Parameters
        ----------
        feature : str or int
            The name of a column of X.

        Returns
        -------
        DataFrame
            The columns are ``level``, ``value``, ``lower`` and ``upper``, with a pointwise 90%
            confidence band for the true effect.
        """
        names = self._model.encoder_.names
        if normalize_label(feature) not in names:
            raise ValueError(f"feature must be one of {format_values(names)}, got {feature!r}.")
        feature_index = names.index(normalize_label(feature))
        levels = self._choose_levels(feature_index)
        predictions = self._predict(
            self._build_level_inputs(feature_index, levels, _EFFECT_ROW_COUNT)
        )
        predictions = predictions.reshape(len(levels), -1)
        values = predictions.mean(1)
        derivatives = self.quantity.compute_shift_derivative(predictions).mean(1)
        lower_shifts, upper_shifts = self._compute_shift_limits(feature_index, levels) * derivatives
        corrected_values = values + (lower_shifts + upper_shifts) / 2
        # The residuals omit the variance that is due to correlated features; the folds include it.
        half_widths = np.maximum(
            (upper_shifts - lower_shifts) / 2, self._compute_fold_half_widths(feature_index, levels)
        )
        lower = np.minimum(corrected_values - half_widths, values).clip(*self.quantity.bounds)
        upper = np.maximum(corrected_values + half_widths, values).clip(*self.quantity.bounds)
        return pd.DataFrame({"level": levels, "value": values, "lower": lower, "upper": upper})

    def _compute_shapley_values(self, x: np.ndarray) -> pd.DataFrame:
        columns = self._model.get_encoded_column_indices()
        if len(columns) > _MAX_SHAPLEY_FEATURES:
            ranked_names = list(self.importance["feature"])
            other_columns = [columns[name] for name in ranked_names[_MAX_SHAPLEY_FEATURES:]]
            columns = {name: columns[name] for name in ranked_names[:_MAX_SHAPLEY_FEATURES]}
            columns[_OTHER_COLUMNS_NAME] = np.concatenate(other_columns)
        background = self._select_background(BACKGROUND_ROW_COUNT)
        values = [
            estimate_shapley_values(
                self._predict, row, background, list(columns.values()), self.average
            )
            for row in x
        ]
        return pd.DataFrame(values, columns=list(columns))

    def reasons(self, X: Any, intervals: np.ndarray | None = None) -> pd.DataFrame:
        """Estimate Shapley values, which sum to a row's prediction minus `average`.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n, p)
            The rows to explain.
        intervals : structured array of shape (n,), optional
            The rows' start/stop intervals. A forecaster requires them.

        Returns
        -------
        DataFrame
            One row per row of `X` and one column per feature. Features after the 30 most
            important form one column.
        """
        table = self._compute_shapley_values(self._model.encode_rows(X, intervals)[0])
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table

    @cached_property
    def summary(self) -> list[str]:
        """The conclusions, as a list of sentences."""
        significant_names = list(self.importance["feature"][self.importance["lower"] > 0])
        if not significant_names:
            return ["No column clearly improves the predictions.", _CAVEAT]
        lines = [
            "The most important features are "
            f"{format_values(significant_names, _MAX_SUMMARY_FEATURES)}."
        ]
        top_name = significant_names[0]
        if top_name in self._X:
            extremes = []
            for level, value, *_ in self.effect(top_name).sort_values("value").to_numpy()[[0, -1]]:
                level_text = repr(level) if isinstance(level, str) else format_number(level)
                extremes.append(f"{format_number(value)} at {level_text}")
            lines.append(
                f"The predicted {self.quantity} is {format_number(self.average)} on average. With "
                f"{top_name!r} it runs from {extremes[0]} to {extremes[1]}."
            )
        return [*lines, _CAVEAT]

    def __repr__(self) -> str:
        return "\n".join(self.summary)

    def save(self, path: str | PathLike[str], rows: Sequence[Any] | None = None) -> None:
        """Write the report to a file.

        Parameters
        ----------
        path : str or path-like
            The suffix ``.html`` writes a self-contained page, and a table suffix such as ``.csv``
            or ``.xlsx`` writes `importance`.
        rows : list, optional
            The index labels of the rows of X whose Shapley values the page shows. By default, the
            rows with the highest, the median and the lowest prediction.
        """
        save_report(Path(path), self.importance, partial(self._build_page, rows))

    def _find_row_indices(self, row_labels: Sequence[Any] | None) -> np.ndarray:
        if row_labels is None:
            return np.argsort(self.predictions)[[-1, len(self.predictions) // 2, 0]]
        if missing_labels := [row for row in row_labels if row not in self._X.index]:
            raise ValueError(f"The data have no row {format_values(missing_labels)}.")
        return np.flatnonzero(self._X.index.isin(row_labels))

    def _build_page(self, row_labels: Sequence[Any] | None) -> Page:
        from nncde.reports import explanation_figures as figures  # matplotlib is slow to import

        indices = self._find_row_indices(row_labels)
        names = [name for name in self.importance["feature"] if name in self._X]
        effects = {
            name: self.effect(name)
            for name in names[: figures.MAX_FEATURE_COUNT]
            if self._X[name].notna().any()
        }
        shapley_values = self._compute_shapley_values(self._encoded_X[indices])
        sections = [
            figures.build_importance_section(self.importance, get_loss_title(self._sample.outcome)),
            figures.build_effect_section(effects, str(self.quantity)),
            figures.build_shapley_section(
                shapley_values, self._X.iloc[indices], self.average, str(self.quantity)
            ),
        ]
        return Page("Why does the model predict this?", self.summary, sections, self.facts)


def _build_target(
    model: Estimator, sample: Sample, time: Any, quantile: float | None, cause: Cause | None
) -> PredictionTarget:
    domain = model.ensemble_.domain
    if sample.outcome.domain.is_time != domain.is_time:
        expected_task = "survival" if domain.is_time else "regression"
        raise ValueError(
            f"{type(model).__name__} expects a {expected_task} outcome, but y has the task "
            f"{sample.outcome.task!r}."
        )
    if domain.has_exposure != (sample.exposure is not None):
        raise ValueError("exposure is required if and only if the model was fitted with one.")
    if domain.is_time:
        if quantile is not None:
            raise ValueError("quantile applies to regression models only. Pass the time as at.")
        return build_risk_target(model, model.encode_rows(sample.X, sample.y)[1], time, cause)
    if time is not None or cause is not None:
        raise ValueError("at and cause apply to survival models only. Pass quantile instead.")
    return build_response_target(domain, quantile)


def explain(
    model: Estimator,
    X: Any,
    y: Any,
    at: Any = None,
    quantile: float | None = None,
    cause: Cause | None = None,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    random_state: int | None = 0,
    exposure: ArrayLike | None = None,
) -> Explanation:
    """Find the columns that a fitted model depends on, and their effects on its predictions.

    Parameters
    ----------
    model : estimator
        A fitted NNCDE estimator. It is not modified. If it is `verbose`, progress is shown.
    X : array-like or DataFrame of shape (n, p)
        The covariates. If these are the training rows, the importance is cross-validated.
    y : array-like of shape (n,)
        The outcome, as for `fit`.
    at : float, optional
        For a survival model, the time of the risk. By default, the median event time.
    quantile : float, optional
        For a response, the level of the quantile. By default the median is explained or, if the
        response has point masses, the mean.
    cause : int, float or str, optional
        For competing risks, the cause of the risk. By default, the most frequent.
    groups : array-like of shape (n,), optional
        Each row's group. No group is split between folds.
    sample_weight : array-like of shape (n,), optional
        The row weights, as for `fit`.
    random_state : int or None, default 0
        The seed of the folds and the permutations.
    exposure : array-like of shape (n,), optional
        Each count's exposure, if the model was fitted with one. The rate is then explained.

    Returns
    -------
    Explanation
        The importance, with methods for partial dependence and Shapley values.

    Examples
    --------
    >>> from nncde import NNCDERegressor
    >>> noise, dose, other = np.random.default_rng(0).normal(size=(3, 200))
    >>> X = pd.DataFrame({"other": other, "dose": dose})
    >>> model = NNCDERegressor(random_state=0).fit(X, dose + noise)
    >>> explain(model, X, dose + noise).importance["feature"].tolist()
    ['dose', 'other']
    """
    if not isinstance(model, Estimator):
        raise TypeError(
            f"model must be an NNCDE estimator, got {type(model).__name__}. For a Pipeline, pass "
            "model[-1] and model[:-1].transform(X)."
        )
    check_is_fitted(model)
    sample = Sample.from_arrays(model, X, y, sample_weight, groups, exposure)
    target = _build_target(model, sample, at, quantile, cause)
    importance = compute_permutation_importance(model, sample, random_state)
    return Explanation(model, sample, target, importance)
