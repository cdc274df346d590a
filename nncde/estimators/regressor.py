"""The estimator for a real response."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from nncde.data.arrays import parse_response
from nncde.data.exposure import ExposureResponse
from nncde.data.outcome import Outcome
from nncde.data.response import Response
from nncde.data.support import Support
from nncde.distribution import Distribution
from nncde.estimators.base import Estimator


class NNCDERegressor(RegressorMixin, Estimator):
    """The distribution of a real response, given covariates.

    The attributes are those of `NNCDESurvival`, with `support_` in place of `horizon_`.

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
    lower_bound, upper_bound : float, optional
        The bounds of the response. None infers one from the data, and an infinite value means
        no bound. The paper's recipe uses only an explicit `lower_bound` (its Remark 1).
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
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(0, 5, (1000, 1))
    >>> model = NNCDERegressor(random_state=0).fit(X, rng.normal(2 * X[:, 0], 1))
    >>> model.predict_distribution([[3]]).quantile([0.16, 0.5, 0.84]).round()
    array([[5., 6., 7.]])
    """

    stored_kind = "regressor"

    def __init__(
        self,
        *,
        recipe: str = "default",
        nodes: int | None = None,
        learning_rate: float | None = None,
        batch_size: int | None = None,
        max_epochs: int | None = None,
        integration: str = "sampled",
        lower_bound: float | None = None,
        upper_bound: float | None = None,
        weight_type: str = "auto",
        device: str = "cpu",
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            recipe=recipe,
            nodes=nodes,
            learning_rate=learning_rate,
            batch_size=batch_size,
            max_epochs=max_epochs,
            integration=integration,
            weight_type=weight_type,
            device=device,
            verbose=verbose,
            random_state=random_state,
        )
        self.lower_bound = lower_bound
        self.upper_bound = upper_bound

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_features)
            The covariates. Text columns and missing values are allowed.
        y : array-like of shape (n_rows,)
            The response, or a censored response from `nncde.interval_censored`.
        sample_weight : array-like of shape (n_rows,), optional
            Frequency or sampling weights, as `weight_type` specifies.
        groups : array-like of shape (n_rows,), optional
            A cluster label per row, such as its patient or site. No group is split between folds.
        exposure : float or array-like of shape (n_rows,), optional
            The positive duration or size over which each count in `y` accumulated. The predicted
            mean is proportional to it. Timedeltas are converted to days.

        Returns
        -------
        self
            The fitted estimator.
        """
        if exposure is not None:
            self._check_exposure_parameters()
            y = ExposureResponse.from_totals(parse_response(y), exposure)
        return super().fit(X, y, sample_weight, groups)

    def _check_exposure_parameters(self) -> None:
        if self.recipe == "paper":
            raise ValueError("recipe='paper' does not support exposure.")
        if self.lower_bound not in (None, 0) or self.upper_bound not in (None, np.inf):
            raise ValueError(
                "With exposure, the response is bounded only by 0, but got "
                f"lower_bound={self.lower_bound} and upper_bound={self.upper_bound}."
            )

    def _convert_outcome(self, y: Any) -> Outcome:
        if self.upper_bound is not None and self.recipe == "paper":
            raise ValueError(f"The paper's method has no upper_bound, got {self.upper_bound}.")
        return parse_response(y, self.lower_bound, self.upper_bound)

    @property
    def support_(self) -> Support:
        """The bounds, point masses and rounding that the fit assumed."""
        return self.ensemble_.domain.support

    @property
    def has_exposure_(self) -> bool:
        """Whether the model was fitted with an exposure, which predictions then require."""
        return self.ensemble_.domain.has_exposure

    def predict_distribution(self, X: Any, exposure: ArrayLike | None = None) -> Distribution:
        """Predict the conditional distribution of the response.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_features)
            The covariates.
        exposure : float or array-like of shape (n_rows,), optional
            The exposure to predict for, which is required if and only if `fit` had one. An
            exposure of 1 gives the rate.

        Returns
        -------
        Distribution
            One distribution per row.
        """
        check_is_fitted(self)
        if self.has_exposure_ and exposure is None:
            raise ValueError(
                "The model was fitted with exposure, so a prediction requires it. Pass each row's "
                "exposure, or exposure=1 for the rate."
            )
        if exposure is not None and not self.has_exposure_:
            raise ValueError("exposure was passed, but the model was fitted without one.")
        return self._predict_distribution(X, exposure=exposure)

    def predict(self, X: Any, exposure: ArrayLike | None = None) -> np.ndarray:
        """Predict the conditional mean of the response.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_features)
            The covariates.
        exposure : float or array-like of shape (n_rows,), optional
            The exposure to predict for, which is required if and only if `fit` had one. An
            exposure of 1 gives the rate.

        Returns
        -------
        ndarray of shape (n_rows,)
            The means.
        """
        return self.predict_distribution(X, exposure).mean()

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> float:
        """Score the predictions against observed responses.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_features)
            The covariates.
        y : array-like of shape (n_rows,)
            The response, in the form that `fit` takes.
        sample_weight : array-like of shape (n_rows,), optional
            The weight of each row in the score.
        exposure : float or array-like of shape (n_rows,), optional
            The exposure of each row, which is required if and only if `fit` had one.

        Returns
        -------
        float
            R² or, for a censored response, the mean log-likelihood. Higher is better.
        """
        # Deferred, so that fits do not depend on the metrics' source.
        from nncde.metrics.evaluation import evaluate

        distribution, outcome = self.predict_distribution(X, exposure), parse_response(y)
        if isinstance(outcome, Response):
            return float(r2_score(outcome.values, distribution.mean(), sample_weight=sample_weight))
        scores = evaluate(distribution, outcome, sample_weight, names=["log_likelihood"])
        return scores["log_likelihood"]
