"""The estimator for censored times."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import RegressorTags, Tags

from nncde.curves.step_function import StepFunction
from nncde.data.arrays import parse_path_episodes, parse_survival_outcome
from nncde.data.episodes import Episodes
from nncde.data.outcome import Outcome
from nncde.data.training import TrainingData
from nncde.distribution import Distribution
from nncde.estimators.base import Estimator
from nncde.learners.hazard_ratios import MAX_COLUMNS, estimate_hazard_ratios
from nncde.recipes.recipe import FitResult

_UNIFORM_GRID_SIZE = 500


class NNCDESurvival(Estimator):
    """The distribution of a censored time, given fixed or time-varying covariates.

    `y` comes from `nncde.survival_outcome` (scikit-survival's form), `nncde.intervals`,
    `nncde.competing_risks` or `nncde.interval_censored`.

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

    Attributes
    ----------
    history_ : list of lists
        Each learner's validation loss by epoch. Each list has the learner's `name`, and as `share`
        its weight in the ensemble.
    validation_loss_ : float
        The best learner's loss or, for the paper's recipe, the mean over the two halves. It is
        comparable between settings of one recipe on the same data and seed.
    weight_type_ : {"frequency", "sampling"} or None
        The resolved `weight_type`, or None for a fit without weights.
    metadata_ : dict
        User-defined numbers, strings and lists, which `save` stores with the model.

    Examples
    --------
    >>> from nncde import survival_outcome
    >>> rng = np.random.default_rng(0)
    >>> X = rng.integers(0, 2, (2000, 1))
    >>> y = survival_outcome(rng.exponential(1 + X[:, 0]), np.ones(2000))
    >>> model = NNCDESurvival(random_state=0).fit(X, y)
    >>> model.predict_distribution([[0], [1]]).survival(1).round(1)  # exp(-1), exp(-1/2)
    array([[0.4],
           [0.6]])
    """

    stored_kind = "survival"

    def _convert_outcome(self, y: Any) -> Outcome:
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
        data = super()._prepare_training_data(X, y, outcome, sample_weight, groups, seed)
        # Not saved with the model, since ids may be private.
        self._training_ids = () if data.outcome.episodes.is_one_per_subject else pd.unique(y["id"])
        return data

    def _finish_fit(self, data: TrainingData, fitted: FitResult) -> None:
        if self.recipe == "linear" and data.x.shape[1] <= MAX_COLUMNS:
            self.extras_["hazard_ratios"] = estimate_hazard_ratios(data).to_dict("list")
        super()._finish_fit(data, fitted)

    @property
    def hazard_ratios_(self) -> pd.DataFrame:
        """With ``recipe="linear"``: each feature's hazard ratio, 95% limits and p-value."""
        if "hazard_ratios" not in self.extras_:
            raise AttributeError(
                f"hazard_ratios_ requires recipe='linear' and at most {MAX_COLUMNS} columns."
            )
        return pd.DataFrame(self.extras_["hazard_ratios"])

    @property
    def horizon_(self) -> float:
        """The last follow-up time in the training data."""
        return self.ensemble_.domain.horizon

    def predict_distribution(self, X: Any, intervals: np.ndarray | None = None) -> Distribution:
        """Predict the distribution of the event time.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_features)
            The covariates.
        intervals : ndarray of shape (n_rows,), optional
            Covariate paths from `nncde.intervals`. A path's distribution is conditional on survival
            to its start, and its last covariates apply after its end.

        Returns
        -------
        Distribution
            One distribution per row or, with `intervals`, per subject in order of first appearance.
        """
        path = None if intervals is None else parse_path_episodes(intervals)
        distribution = self._predict_distribution(X, path)
        if path is None or np.isinf(distribution.domain.earliest_entry):
            return distribution
        # Survival to a path's start is then defined even before the earliest entry in training.
        return distribution.given_survival_to(path.start[path.first_indices])

    def predict(self, X: Any) -> np.ndarray:
        """Predict a risk score.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_features)
            The covariates.

        Returns
        -------
        ndarray of shape (n_rows,)
            The restricted mean time lost before `horizon_`. Higher values mean earlier events.
        """
        distribution = self._predict_distribution(X)
        return distribution.horizon - distribution.restricted_mean(distribution.horizon)

    def score(self, X: Any, y: np.ndarray, sample_weight: None = None) -> float:
        """Score the predictions against observed outcomes.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_features)
            The covariates.
        y : array-like of shape (n_rows,)
            The outcome, in the form that `fit` takes.
        sample_weight : None
            Accepted for scikit-learn's pipelines. Use `nncde.validate` for weighted scores.

        Returns
        -------
        float
            The time-dependent C-index or, for start/stop rows and interval-censored times, the log-
            likelihood per subject. Higher is better.
        """
        # Deferred, so that fits do not depend on the metrics' source.
        from nncde.metrics.evaluation import evaluate, select_metrics

        if sample_weight is not None:
            raise ValueError("score does not support sample_weight. Use nncde.validate.")
        outcome = parse_survival_outcome(y)
        self._warn_if_subjects_split(y, outcome.episodes)
        metric_name = select_metrics(outcome)[0].name
        return evaluate(self._predict_distribution(X), outcome, names=[metric_name])[metric_name]

    def _warn_if_subjects_split(self, y: np.ndarray, episodes: Episodes) -> None:
        """Warn if a training subject has an interval after time 0 with no adjacent predecessor."""
        training_ids = getattr(self, "_training_ids", ())
        if not len(training_ids) or "id" not in (y.dtype.names or ()):
            return
        has_predecessor = episodes.has_predecessor() & (episodes.start == np.roll(episodes.stop, 1))
        late_entry_ids = y["id"][episodes.row[~has_predecessor & (episodes.start > 0)]]
        if pd.Index(late_entry_ids).isin(training_ids).any():
            warnings.warn(
                "Some of these subjects were in the training data, so the score is optimistic. "
                "Split by subject, with nncde.SubjectKFold.",
                stacklevel=3,
            )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # `partial_dependence` requires a regressor, and `predict` does return one number per row.
        tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags(poor_score=True)
        return tags

    @property
    def unique_times_(self) -> np.ndarray:
        """The knots of the step functions that are returned in scikit-survival's form."""
        knots = [models.get_hazard_models().knots for models in self.ensemble_.models]
        start = max(self.ensemble_.domain.earliest_entry, 0)
        uniform_times = np.linspace(start, self.horizon_, _UNIFORM_GRID_SIZE)
        return np.unique(np.concatenate([*knots, uniform_times]).clip(start))

    def predict_survival_function(self, X: Any, return_array: bool = False) -> np.ndarray:
        """Predict survival functions in scikit-survival's form.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_features)
            The covariates.
        return_array : bool, default=False
            Whether to return the values at `unique_times_` instead of step functions.

        Returns
        -------
        ndarray
            One callable step function per row or, with `return_array`, an array of shape (n_rows,
            len(unique_times_)).
        """
        values = self._predict_distribution(X).survival(self.unique_times_)
        return self._format_curves(values, return_array)

    def predict_cumulative_hazard_function(self, X: Any, return_array: bool = False) -> np.ndarray:
        """Predict cumulative hazard functions in scikit-survival's form.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_features)
            The covariates.
        return_array : bool, default=False
            Whether to return the values at `unique_times_` instead of step functions.

        Returns
        -------
        ndarray
            One callable step function per row or, with `return_array`, an array of shape (n_rows,
            len(unique_times_)).
        """
        values = self._predict_distribution(X).cumulative_hazard(self.unique_times_)
        return self._format_curves(values, return_array)

    def _format_curves(self, values: np.ndarray, return_array: bool) -> np.ndarray:
        if return_array:
            return values
        times = self.unique_times_
        return np.array([StepFunction(times, row) for row in values], object)
