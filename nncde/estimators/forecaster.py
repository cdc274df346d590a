"""The estimator that forecasts from a subject's history."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from nncde.data.arrays import parse_start_stop_episodes, parse_survival_outcome
from nncde.data.duplicates import aggregate_subjects
from nncde.data.encoding import Encoder, convert_to_frame
from nncde.data.episodes import Episodes
from nncde.data.landmarks import (
    build_history_features,
    build_residual_outcome,
    find_time_varying_columns,
    format_derived_names,
)
from nncde.data.outcome import Outcome
from nncde.data.training import TrainingData, encode_groups, validate_weights
from nncde.data.weights import resolve_weight_type
from nncde.distribution import Distribution
from nncde.estimators.base import Estimator
from nncde.recipes.recipe import FitResult

MAX_LANDMARKS = 100_000  # larger training sets are subsampled at random


class NNCDEForecaster(Estimator):
    """The distribution of an event time, given a subject's history so far.

    Unlike `NNCDESurvival` along a path, it does not assume that the covariates stay constant in
    the future. Each row's start is a landmark. The model predicts the residual time from the
    current covariates, the landmark time, and the covariates' changes and trends.

    `y` comes from `nncde.intervals`, with events or with causes. The attributes are those of
    `NNCDESurvival`.

    Parameters
    ----------
    recipe : {"default", "paper", "linear", "marginal"}, default="default"
        The recommended ensemble, the published method (see `paper`), an unpenalized linear model,
        or the model without covariates.
    nodes : int, optional
        The number of units in each hidden layer. By default, the recipe's.
    learning_rate : float, optional
        Adam's step size. By default, the recipe's.
    batch_size : int, optional
        The number of subjects per gradient step. By default, the recipe's.
    max_epochs : int, optional
        The maximum number of training epochs. By default, the recipe's.
    integration : {"sampled", "exact"}, default="sampled"
        Whether the paper's recipe samples the cells of the expanded table or evaluates them all.
    weight_type : {"auto", "frequency", "sampling"}, default="auto"
        Whether `sample_weight` counts subjects, or each row is one subject and the scale of the
        weights is irrelevant. "auto" selects "frequency" only for integers in an aggregated table.
    device : str, default="cpu"
        The torch device for training and prediction.
    verbose : bool, default=False
        Whether to show a progress bar.
    random_state : int, numpy.random.Generator or None, default=None
        The seed of the splits, the initial weights and the batches.

    Examples
    --------
    >>> from nncde import intervals
    >>> lifetimes = np.random.default_rng(0).integers(5, 15, 300)  # failure at a wear of 1
    >>> unit = np.repeat(np.arange(300), lifetimes)
    >>> step = np.concatenate([np.arange(lifetime) for lifetime in lifetimes])
    >>> y = intervals(unit, step, step + 1, step + 1 == lifetimes[unit])
    >>> model = NNCDEForecaster(random_state=0).fit((step / lifetimes[unit])[:, None], y)
    >>> history = intervals([0, 0, 0], [0, 1, 2], [1, 2, 3])
    >>> np.ceil(model.predict_distribution([[0.0], [0.1], [0.2]], history).median())
    array([10.])
    """

    stored_kind = "forecaster"

    def _convert_outcome(self, y: Any) -> Outcome:
        field_names = getattr(getattr(y, "dtype", None), "names", None) or ()
        if not {"id", "start", "stop"}.issubset(field_names):
            raise ValueError(
                f"{type(self).__name__} requires start/stop rows. Build y with "
                "nncde.intervals(id, start, stop, event)."
            )
        return parse_survival_outcome(y)

    def _prepare_training_data(
        self,
        X: Any,
        y: Any,
        outcome: Outcome,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None,
        seed: int,
    ) -> TrainingData:
        episodes = outcome.episodes
        frame = _check_covariates(X, episodes)
        weights, labels = (
            validate_weights(sample_weight, len(frame)),
            encode_groups(groups, len(frame)),
        )
        weight_type = resolve_weight_type(self.weight_type, frame, outcome, weights, labels)
        if self.recipe != "paper":
            # Before the landmarks are built, since each subject's landmarks then form a group.
            patterns = Encoder.fit(frame, outcome).encode_patterns(frame)
            episodes, weights, _ = aggregate_subjects(
                patterns, episodes, weights, labels, weight_type
            )
        landmarks = np.sort(np.random.default_rng(seed).permutation(len(episodes))[:MAX_LANDMARKS])
        rows, time_varying_columns = (
            episodes.row[landmarks],
            find_time_varying_columns(frame, episodes),
        )
        # These keys are part of the file format.
        self.extras_ = {
            "changing": time_varying_columns,
            "columns": frame.shape[1],
            "by_name": Encoder.fit(frame[:1]).has_feature_names,
            "horizon": float(episodes.stop.max()),
        }
        if self.recipe != "paper":
            self.extras_["earliest_entry"] = outcome.domain.earliest_entry
        data = TrainingData.prepare(
            build_history_features(frame, episodes, time_varying_columns, landmarks),
            parse_survival_outcome(build_residual_outcome(y, episodes, landmarks)),
            weights[rows],
            episodes.subject[landmarks] if labels is None else labels[rows],
            "sampling",
        )
        return replace(data, weight_type=weight_type)

    def _set_fitted_state(self, encoder: Encoder, fitted: FitResult) -> None:
        super()._set_fitted_state(encoder, fitted)
        input_columns = encoder.columns[: self.extras_["columns"]]
        self._set_input_schema(Encoder(input_columns, self.extras_["by_name"]))

    @property
    def horizon_(self) -> float:
        """The last follow-up time in the training data."""
        return self.extras_["horizon"]

    def _encode_landmarks(self, X: Any, episodes: Episodes, landmarks: np.ndarray) -> np.ndarray:
        """Encode the history features at the episode indices `landmarks`."""
        check_is_fitted(self)
        frame = _check_covariates(X, episodes)
        frame = self.encoder_.select_columns(frame, type(self).__name__)
        frame = frame.set_axis(self.encoder_.names, axis=1)
        self.encoder_.transform(frame.iloc[episodes.row[landmarks]])  # warns of unusual values
        features = build_history_features(frame, episodes, self.extras_["changing"], landmarks)
        return self._feature_encoder.transform(features, warn=False)

    def _forecast_landmarks(
        self, X: Any, episodes: Episodes, landmarks: np.ndarray
    ) -> Distribution:
        x = self._encode_landmarks(X, episodes, landmarks)
        residual_time = self.ensemble_.predict_distribution(x, None, self.device)
        event_time = residual_time.shift_by(episodes.start[landmarks])
        entry = self.extras_.get("earliest_entry", -np.inf)
        domain = replace(event_time.domain, horizon=self.horizon_, earliest_entry=entry)
        return replace(event_time, domain=domain)

    def encode_rows(self, X: Any, y: Any = None) -> tuple[np.ndarray, Any]:
        """Encode each row as a landmark.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_features)
            The covariates.
        y : ndarray of shape (n_rows,)
            The start/stop rows, from `nncde.intervals`.

        Returns
        -------
        x : ndarray of shape (n_rows, n_encoded_features)
            The encoded history features.
        y : ndarray of shape (n_rows,)
            The residual time from each row's start, with its event indicator.
        """
        episodes = parse_start_stop_episodes(y)
        landmarks = np.argsort(episodes.row)
        x = self._encode_landmarks(X, episodes, landmarks)
        return x, build_residual_outcome(y, episodes, landmarks)

    def get_encoded_column_indices(self) -> dict[str, np.ndarray]:
        """Map each input column to its encoded features, including its change and trend.

        Returns
        -------
        dict of str to ndarray
            For each column name, its column indices in the result of `encode_rows`.
        """
        indices_by_name = super().get_encoded_column_indices()
        for column_index in self.extras_["changing"]:
            name = self.encoder_.names[column_index]
            derived_indices = [
                indices_by_name.pop(derived) for derived in format_derived_names(name)
            ]
            indices_by_name[name] = np.concatenate([indices_by_name[name], *derived_indices])
        return indices_by_name

    def predict_distribution(self, X: Any, intervals: np.ndarray) -> Distribution:
        """Forecast each subject's event time from the end of its history.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_features)
            The covariates.
        intervals : ndarray of shape (n_rows,)
            The subject, start and stop of each row, from `nncde.intervals`.

        Returns
        -------
        Distribution
            One distribution per subject, in order of first appearance, on the time scale of
            `intervals`.
        """
        episodes = parse_start_stop_episodes(intervals)
        distribution = self._forecast_landmarks(X, episodes, episodes.last_indices)
        return distribution.given_survival_to(episodes.stop[episodes.last_indices])

    def forecast_rows(self, X: Any, intervals: np.ndarray) -> Distribution:
        """Forecast from the start of every row, given that row and the subject's earlier rows.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_features)
            The covariates.
        intervals : ndarray of shape (n_rows,)
            The subject, start and stop of each row, from `nncde.intervals`.

        Returns
        -------
        Distribution
            One distribution per row.
        """
        episodes = parse_start_stop_episodes(intervals)
        return self._forecast_landmarks(X, episodes, np.argsort(episodes.row))

    def score(self, X: Any, y: np.ndarray) -> float:
        """Score the forecasts, updated at each row, against observed outcomes.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_features)
            The covariates.
        y : array-like of shape (n_rows,)
            The outcome, in the form that `fit` takes.

        Returns
        -------
        float
            The log-likelihood per subject.
        """
        from nncde import metrics  # deferred, so that fits do not depend on the metrics' source

        return metrics.log_likelihood(self, X, y)


def _check_covariates(X: Any, episodes: Episodes) -> pd.DataFrame:
    """Convert `X` to a DataFrame, which must have one row per episode."""
    frame = convert_to_frame(X)
    if len(frame) != len(episodes):
        raise ValueError(f"X has {len(frame)} rows, but the intervals have {len(episodes)}.")
    return frame
