"""The base class of the estimators."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral, Real
from os import PathLike
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from nncde.data.arrays import parse_outcome
from nncde.data.encoding import Encoder
from nncde.data.episodes import Episodes
from nncde.data.exposure import parse_exposure
from nncde.data.fingerprint import Fingerprint
from nncde.data.outcome import Outcome
from nncde.data.training import TrainingData
from nncde.data.weights import WEIGHT_TYPES
from nncde.distribution import Distribution
from nncde.learners.base import History, RuntimeOptions
from nncde.learners.folds import Settings
from nncde.learners.neural.half_learner import BATCH_SIZE, LEARNING_RATE, NODES
from nncde.learners.neural.optimizer import check_device
from nncde.persistence import container
from nncde.recipes.baseline import build_baseline_recipe
from nncde.recipes.default import build_default_recipe
from nncde.recipes.paper import build_paper_recipe
from nncde.recipes.recipe import FitResult, Recipe, fit_recipes

_PARAMETER_CHOICES = {
    "recipe": ("default", "paper", "linear", "marginal"),
    "integration": ("sampled", "exact"),
    "weight_type": WEIGHT_TYPES,
}


class _FitPlan(NamedTuple):
    """The validated inputs of one fit, and the recipe to run on them."""

    outcome: Outcome
    data: TrainingData
    recipe: Recipe


class Estimator(BaseEstimator):
    """Parameter validation, fitting and serialization. `NNCDESurvival` lists the parameters."""

    stored_kind: ClassVar[str]  # the estimator's name in a model file
    extras_: dict[str, Any]  # fitted state other than the ensemble, which `save` stores
    computes_hazard_ratios = True  # the refits of a report disable it: it is most of a linear fit

    def __init__(
        self,
        *,
        recipe: str = "default",
        nodes: int | None = None,
        learning_rate: float | None = None,
        batch_size: int | None = None,
        max_epochs: int | None = None,
        integration: str = "sampled",
        weight_type: str = "auto",
        device: str = "cpu",
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.recipe = recipe
        self.nodes = nodes
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.integration = integration
        self.weight_type = weight_type
        self.device = device
        self.verbose = verbose
        self.random_state = random_state

    @classmethod
    def paper(cls, **parameters: Any) -> Self:
        """Create the paper's estimator: 64 nodes, learning rate 0.001, batches of 100 subjects.

        Parameters
        ----------
        **parameters : dict
            Constructor parameters, which override the paper's settings.

        Returns
        -------
        estimator
            An unfitted estimator with ``recipe="paper"``.
        """
        published_settings: dict[str, Any] = {
            "nodes": NODES,
            "learning_rate": LEARNING_RATE,
            "batch_size": BATCH_SIZE,
        }
        return cls(recipe="paper", **published_settings | parameters)

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_features)
            The covariates. Text columns and missing values are allowed.
        y : array-like of shape (n_rows,)
            The outcome. The class docstring describes its form.
        sample_weight : array-like of shape (n_rows,), optional
            Non-negative frequencies or sampling weights, as `weight_type` specifies.
        groups : array-like of shape (n_rows,), optional
            A cluster label per row, such as its patient or site. No group is split between folds.

        Returns
        -------
        self
            The fitted estimator.
        """
        with _enable_autograd():
            plan = self._prepare_fit(X, y, sample_weight, groups)
            (fitted,) = fit_recipes([plan.recipe], RuntimeOptions(self.device, self.verbose))
            if not np.isfinite(fitted.validation_loss):
                raise ValueError("Training diverged. Try a lower learning_rate.")
            self._finish_fit(plan.data, fitted)
        self.extras_["fingerprint"] = Fingerprint.from_data(self.encoder_, X, plan.outcome)
        return self

    @property
    def weight_type_(self) -> str | None:
        """The resolved `weight_type`: "frequency", "sampling", or None without weights."""
        return self.extras_.get("weight_type")

    def was_fitted_on(self, X: Any, y: Any) -> bool:
        """Check whether the given rows are training data.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_features)
            The covariates.
        y : array-like of shape (n_rows,)
            The outcome, in the form that `fit` takes.

        Returns
        -------
        bool
            True if they are the training rows, or nearly all of them occur among those.
        """
        check_is_fitted(self)
        fingerprint: Fingerprint | None = self.extras_.get("fingerprint")
        if fingerprint is None:
            return False
        outcome = parse_outcome(y, self.ensemble_.domain.is_time)
        return fingerprint.contains(Fingerprint.from_data(self.encoder_, X, outcome))

    @staticmethod
    def fit_many(jobs: Sequence[tuple[Estimator, Any, Any]]) -> None:
        """Fit several estimators in place, training networks of equal shape as one stack.

        An estimator that diverges gets an infinite `validation_loss_` and raises no error.

        Parameters
        ----------
        jobs : sequence of (estimator, X, y)
            The estimators and their training data. All use the first one's `device`.
        """
        models = [model for model, _, _ in jobs]
        with _enable_autograd():
            plans = [model._prepare_fit(X, y) for model, X, y in jobs]
            results = fit_recipes([plan.recipe for plan in plans], RuntimeOptions(models[0].device))
            for model, plan, fitted in zip(models, plans, results, strict=True):
                model._finish_fit(plan.data, fitted)

    def _convert_outcome(self, y: Any) -> Outcome:
        """Validate `y`, and convert it to the estimator's kind of outcome."""
        raise NotImplementedError

    def _check_parameters(self) -> None:
        for name, choices in _PARAMETER_CHOICES.items():
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {choices}, got {getattr(self, name)!r}.")
        for name in "nodes", "batch_size", "max_epochs":
            if getattr(self, name) is not None:
                check_scalar(getattr(self, name), name, Integral, min_val=1)
        if self.learning_rate is not None:
            rate = self.learning_rate
            check_scalar(rate, "learning_rate", Real, min_val=0, include_boundaries="neither")
        if self.integration == "exact" and self.recipe != "paper":
            raise ValueError(f"integration='exact' requires recipe='paper', got {self.recipe!r}.")
        check_device(self.device)

    def _prepare_fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> _FitPlan:
        """Discard any earlier fit, validate the inputs and build the recipe, without fitting."""
        self._check_parameters()
        self.__dict__.pop("ensemble_", None)
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        self.extras_ = {}
        seed, outcome = _derive_seed(self.random_state), self._convert_outcome(y)
        data = self._prepare_training_data(X, y, outcome, sample_weight, groups, seed)
        if data.encoder.has_target_encoding and self.recipe != "paper":
            # Aggregation refits the encoder, which the fitted model and its hazard ratios use.
            data = data.aggregate_duplicates()
        settings = Settings(self.nodes, self.learning_rate, self.batch_size, self.max_epochs)
        return _FitPlan(outcome, data, self._build_recipe(data, seed, settings))

    def _plan_recipe(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Recipe:
        """Return the recipe that `fit` would run, for inspection in tests and benchmarks."""
        return self._prepare_fit(X, y, sample_weight, groups).recipe

    def _prepare_training_data(
        self,
        X: Any,
        y: Any,
        outcome: Outcome,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None,
        seed: int,
    ) -> TrainingData:
        """Encode the inputs. `outcome` is the converted `y`, which lacks the subjects' ids."""
        return TrainingData.prepare(X, outcome, sample_weight, groups, self.weight_type)

    def _finish_fit(self, data: TrainingData, fitted: FitResult) -> None:
        """Set the fitted attributes after the recipe has run on `data`."""
        self.extras_["weight_type"] = data.weight_type
        self._set_fitted_state(data.encoder, fitted)

    def _build_recipe(self, data: TrainingData, seed: int, settings: Settings) -> Recipe:
        if self.recipe == "paper":
            lower_bound = getattr(self, "lower_bound", None)
            return build_paper_recipe(
                data, seed, settings, self.integration == "exact", lower_bound
            )
        if self.recipe == "default":
            return build_default_recipe(data, seed, settings)
        return build_baseline_recipe(data, seed, settings, linear=self.recipe == "linear")

    def _set_input_schema(self, encoder: Encoder) -> None:
        """Record the columns of the user's X in scikit-learn's fitted attributes."""
        self.encoder_, self.n_features_in_ = encoder, len(encoder.columns)
        self.__dict__.pop("feature_names_in_", None)
        if encoder.has_feature_names:
            self.feature_names_in_ = np.array(encoder.names, object)

    def _set_fitted_state(self, encoder: Encoder, fitted: FitResult) -> None:
        # The forecaster's features include derived columns, which its `encoder_` lacks.
        self._feature_encoder = encoder
        self._set_input_schema(encoder)
        self.ensemble_, self.history_, self.validation_loss_ = fitted
        self.metadata_: dict[str, Any] = {}

    def _predict_distribution(
        self, X: Any, path: Episodes | None = None, exposure: ArrayLike | None = None
    ) -> Distribution:
        check_is_fitted(self)
        check_device(self.device)
        x = self.encoder_.transform(X, type(self).__name__)
        if path is not None and len(path) != len(x):
            raise ValueError(f"X has {len(x)} rows, but the intervals have {len(path)}.")
        row_exposure = None if exposure is None else parse_exposure(exposure, len(x))
        return self.ensemble_.predict_distribution(x, path, self.device, row_exposure)

    def encode_rows(self, X: Any, y: Any = None) -> tuple[np.ndarray, Any]:
        """Encode rows as the features and targets of the learners.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_features)
            The covariates.
        y : array-like of shape (n_rows,), optional
            The outcome, in the form that `fit` takes.

        Returns
        -------
        x : ndarray of shape (n_rows, n_encoded_features)
            The encoded features.
        y : array-like or None
            The unchanged `y`.
        """
        return self.encoder_.transform(X, type(self).__name__), y

    def get_encoded_column_indices(self) -> dict[str, np.ndarray]:
        """Map each input column to its encoded features.

        Returns
        -------
        dict of str to ndarray
            For each column name, its column indices in the result of `encode_rows`.
        """
        slices = zip(self._feature_encoder.names, self._feature_encoder.column_slices, strict=True)
        return {name: np.arange(columns.start, columns.stop) for name, columns in slices}

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to a file, which `nncde.load` reads.

        Parameters
        ----------
        path : str or path-like
            The output file. An existing file is replaced atomically.
        """
        check_is_fitted(self)
        parameters = self.get_params()
        # Runtime settings are omitted, so that the file opens on a machine without a GPU.
        del parameters["device"], parameters["verbose"]
        if not isinstance(self.random_state, Integral):
            parameters["random_state"] = None
        content = {
            "estimator": self.stored_kind,
            "parameters": parameters,
            "encoder": self._feature_encoder,
            "extras": self.extras_,
            "ensemble": self.ensemble_,
            "history": [(losses.name, losses, losses.share) for losses in self.history_],
            "validation_loss": self.validation_loss_,
            "metadata": self.metadata_,
        }
        container.write_content(content, path)

    @classmethod
    def _from_stored_content(cls, content: dict[str, Any]) -> Self:
        model = cls(**content["parameters"])
        history = [History(*entry) for entry in content["history"]]
        fitted = FitResult(content["ensemble"], history, content["validation_loss"])
        model.extras_ = content["extras"]
        model._set_fitted_state(content["encoder"], fitted)
        model.metadata_ = content["metadata"]
        return model

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "ensemble_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        return tags


@contextmanager
def _enable_autograd() -> Iterator[None]:
    """Suspend a caller's `torch.inference_mode` or `torch.no_grad`: training needs gradients."""
    with torch.inference_mode(False), torch.enable_grad():
        yield


def _derive_seed(random_state: Any) -> int:
    """Convert `random_state` to an integer seed without using NumPy's global generator."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(np.random.default_rng(random_state).integers(2**32))
