"""Stacking: the ensemble weights that best fit the out-of-fold predictions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import log_softmax
from torch import Tensor

from nncde.curves.base import Curves
from nncde.curves.bounded import restrict_to_support
from nncde.data.censored_response import CensoredResponse
from nncde.hazard.likelihood import compute_cell_loss
from nncde.learners.base import Fit
from nncde.learners.folds import Folds
from nncde.learners.hazard import predict_validation_points

# Dirichlet pseudo-counts, which shrink towards equal weights. For curves, a learner's pseudo-count
# decays exponentially with its log-likelihood gap per subject to the best learner.
_LOG_HAZARD_PRIOR = 2.0
_CURVE_PRIOR = 20.0
_PRIOR_DECAY_SCALE = 0.05
_MIN_LOG_RATIO = -10  # limits the effect of one outlier on that gap
_CRPS_LOSS_WEIGHT = 4.0
_CRPS_LEVELS = (np.arange(12) + 0.5) / 12
_MAX_CRPS_SUBJECTS = 2000  # per fold
_MAX_COARSE_VALUE_COUNT = 10
# Approximately the 95th percentile of the log-likelihood gain of fitted weights under the null.
_MIN_STACKING_GAIN = 3.0
_MIN_EVENTS_FOR_SELECTION = 500  # with fewer events, selection is too noisy
_MAX_LOGIT = 8
_MAX_ABS_BOUND, _EPSILON = 1e150, 1e-300  # substitutes for infinity and 0 that keep results finite
_MIN_WEIGHT = 0.005  # a learner with a smaller weight is dropped, for prediction speed

Loss = Callable[[Tensor], Tensor]
# Maps the ensemble weights to a loss and its gradient.
Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]


@torch.enable_grad()
def _differentiate_loss(loss: Loss, weights: np.ndarray) -> tuple[float, np.ndarray]:
    tensor = torch.tensor(weights, requires_grad=True)
    value = loss(tensor)
    return value.item(), torch.autograd.grad(value, tensor)[0].numpy()


def optimize_ensemble_weights(loss: Loss, prior: Tensor) -> np.ndarray:
    """Minimise `loss` over the simplex, under a Dirichlet prior with pseudo-counts `prior`."""
    return _minimize_objective(partial(_differentiate_loss, loss), prior.numpy())


def _minimize_objective(objective: Objective, prior: np.ndarray) -> np.ndarray:
    """As `optimize_ensemble_weights`, for a loss that comes with its gradient."""

    @np.errstate(invalid="ignore")  # a NaN result is replaced below
    def compute_objective(logits: np.ndarray) -> tuple[float, np.ndarray]:
        log_weights = logits - np.logaddexp.reduce(logits)
        weights = np.exp(log_weights)
        loss, gradient = objective(weights)
        log_gradient = weights * gradient - prior
        return float(loss - prior @ log_weights), log_gradient - weights * log_gradient.sum()

    bounds = [(-_MAX_LOGIT, _MAX_LOGIT)] * len(prior)
    options = {"gtol": 0.01, "ftol": 0}
    result = minimize(
        compute_objective, np.zeros(len(prior)), jac=True, bounds=bounds, options=options
    )
    # If the optimiser fails, a point near the best vertex of the simplex has a lower loss.
    vertices = _MAX_LOGIT * np.eye(len(prior))
    candidates = [result.x, *vertices]
    values = np.nan_to_num([compute_objective(logits)[0] for logits in candidates], nan=np.inf)
    return np.exp(log_softmax(candidates[int(np.argmin(values))]))


def compute_equal_weights(fits: Sequence[Fit], folds: Folds) -> np.ndarray:
    return np.full(len(fits), 1 / len(fits))


def find_converged_indices(fits: Sequence[Fit]) -> np.ndarray:
    """Return the indices of the fits that did not diverge."""
    return np.flatnonzero(np.isfinite([fit.loss for fit in fits]))


def scatter_weights(weights: np.ndarray, indices: np.ndarray, size: int) -> np.ndarray:
    """Normalise `weights`, and scatter them to `indices` in a zero vector of length `size`."""
    scattered = np.zeros(size)
    scattered[indices] = weights / weights.sum()
    return scattered


def _build_pseudo_counts(fits: Sequence[Fit], count: float) -> np.ndarray:
    """Return the Dirichlet pseudo-counts. A model without covariates gets 0."""
    return np.array([count if fit.models.uses_covariates else 0.0 for fit in fits])


def _select_single_learner(
    weights: np.ndarray, loss: Callable[[np.ndarray], float], fits: Sequence[Fit], event_count: int
) -> np.ndarray:
    """Select the best learner alone if it is simple and `weights` is not significantly better.

    Otherwise return `weights` with the negligible ones set to 0.
    """
    vertices = np.eye(len(weights))
    single_losses = [loss(vertex) for vertex in vertices]
    best = int(np.argmin(single_losses))
    is_eligible = fits[best].is_simple and event_count >= _MIN_EVENTS_FOR_SELECTION
    if is_eligible and single_losses[best] < loss(weights) + _MIN_STACKING_GAIN:
        return vertices[best]
    return np.where(weights > _MIN_WEIGHT, weights, 0)


def optimize_log_linear_weights(loss: Loss, fits: Sequence[Fit], event_count: int) -> np.ndarray:
    """Optimise the weights of an average of log-hazards or log-rates."""
    prior = torch.from_numpy(_build_pseudo_counts(fits, _LOG_HAZARD_PRIOR))
    return _select_single_learner(
        optimize_ensemble_weights(loss, prior),
        lambda weights: loss(torch.tensor(weights)).item(),
        fits,
        event_count,
    )


def _optimize_cause_weights(
    fits: Sequence[Fit], ratios: Tensor, terms: list[Tensor], cause_mask: Tensor, event_count: int
) -> np.ndarray:
    """Optimise the weights of one cause, whose columns `cause_mask` selects."""
    exposure, event, *interval_terms = terms
    if not interval_terms:
        # Only this cause's points with exposure or an event contribute to the loss.
        contributes = cause_mask & ((exposure > 0) | (event > 0))
        ratios, terms = ratios[:, contributes], [term[contributes] for term in terms]
    elif not cause_mask.all():
        ratios = torch.where(cause_mask, ratios, ratios.mean(0))

    def compute_loss(weights: Tensor) -> Tensor:
        return compute_cell_loss(torch.tensordot(weights, ratios, 1)[None], *terms)[0]

    return optimize_log_linear_weights(compute_loss, fits, event_count)


def compute_log_hazard_weights(fits: Sequence[Fit], folds: Folds) -> np.ndarray:
    """Compute the weights for `LogHazardPooling`, with one column per cause if several."""
    indices, episodes = find_converged_indices(fits), folds.data.outcome.episodes
    converged, columns = [fits[index] for index in indices], []
    ratios, terms = predict_validation_points(
        [fit.models.get_hazard_models() for fit in converged], folds
    )
    cause_of_column = torch.arange(folds.cause_count).repeat_interleave(
        ratios.shape[2] // folds.cause_count
    )
    event_counts = np.bincount(episodes.cause_codes[episodes.event], minlength=folds.cause_count)
    for cause, count in enumerate(event_counts.tolist()):
        weights = _optimize_cause_weights(converged, ratios, terms, cause_of_column == cause, count)
        columns.append(scatter_weights(weights, indices, len(fits)))
    return columns[0] if len(columns) == 1 else np.column_stack(columns)


def _compute_likelihood(fold_curves: Sequence[Curves], folds: Folds) -> np.ndarray:
    """Return the out-of-fold likelihood of each response."""
    response, likelihoods = folds.response, []
    for fold, curves in enumerate(fold_curves):
        mask = folds.get_validation_mask(fold)
        lower, upper = (bound[mask, None] for bound in response.interval_bounds)
        likelihood = curves.compute_density(response.latent_values[mask, None])
        if (lower < upper).any():
            lower_hazard, upper_hazard = (
                curves.compute_cumulative_hazard(np.clip(bound, -_MAX_ABS_BOUND, _MAX_ABS_BOUND))
                for bound in (lower, upper)
            )
            likelihood = np.where(
                lower < upper,
                np.exp(-lower_hazard) * -np.expm1(lower_hazard - upper_hazard),
                likelihood,
            )
        likelihoods.append(likelihood[:, 0] + _EPSILON)
    return np.concatenate(likelihoods)


def _compute_quantile_errors(fold_curves: Sequence[Curves], folds: Folds) -> np.ndarray:
    """Return the out-of-fold quantiles at `_CRPS_LEVELS` minus the response, times the weight."""
    support, errors = folds.response.support, []
    for fold, curves in enumerate(fold_curves):
        subjects = np.flatnonzero(folds.get_validation_mask(fold))
        sample = slice(None, None, len(subjects) // _MAX_CRPS_SUBJECTS + 1)
        subjects = subjects[sample]
        restricted = restrict_to_support(curves.take_rows(sample), support)
        quantiles = restricted.invert_cumulative_hazard(-np.log1p(-_CRPS_LEVELS)[None])
        values = folds.clipped_outcomes[subjects, None].clip(support.lower, support.upper)
        errors.append((quantiles - values) * folds.data.weight[folds.episodes.row[subjects], None])
    return np.concatenate(errors)


def _can_score_quantiles(folds: Folds) -> bool:
    """Censoring hides the observed value, and few distinct values do not identify the quantiles."""
    response = folds.response
    is_coarse = len(np.unique(response.latent_values)) <= _MAX_COARSE_VALUE_COUNT
    return not (is_coarse or isinstance(response, CensoredResponse))


@dataclass(frozen=True)
class DensityScores:
    """The losses of an ensemble's out-of-fold curves, as functions of its weights."""

    likelihoods: np.ndarray  # (learners, subjects)
    quantile_errors: np.ndarray  # (learners, sampled subjects, levels)
    sample_weight: np.ndarray

    def compute_log_loss(self, weights: np.ndarray) -> float:
        return float(-np.log(weights @ self.likelihoods) @ self.sample_weight)

    def differentiate_log_loss(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        gradient = -(self.likelihoods / (weights @ self.likelihoods)) @ self.sample_weight
        return self.compute_log_loss(weights), gradient

    def differentiate_combined_loss(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """Add the log of the averaged quantiles' CRPS to the log loss.

        The log score barely penalises weight on a diffuse learner. The CRPS does, and on the log
        scale it is comparable to a Laplace log-likelihood.
        """
        errors = self.quantile_errors.reshape(len(weights), -1)
        pooled_error = (weights @ errors).reshape(-1, len(_CRPS_LEVELS))
        slopes = np.where(pooled_error > 0, 1 - _CRPS_LEVELS, -_CRPS_LEVELS)
        pinball_gradient = errors @ slopes.ravel() / slopes.size
        # The pinball loss is homogeneous of degree 1 in the weights.
        pinball_loss = pinball_gradient @ weights + _EPSILON
        factor = _CRPS_LOSS_WEIGHT * self.sample_weight.sum()
        loss, gradient = self.differentiate_log_loss(weights)
        return (
            loss + factor * np.log(pinball_loss),
            gradient + factor * (pinball_gradient / pinball_loss),
        )

    def compute_log_score_gaps(self) -> np.ndarray:
        """Return how far each learner's robust log score per subject is below the best one."""
        with np.errstate(divide="ignore"):
            log_ratios = np.log(self.likelihoods / self.likelihoods.max(0))
        scores = np.average(log_ratios.clip(_MIN_LOG_RATIO), axis=1, weights=self.sample_weight)
        return scores.max() - scores


def compute_density_weights(fits: Sequence[Fit], folds: Folds) -> np.ndarray:
    """Compute the weights for `CurvePooling` of a response, by log score and CRPS."""
    indices = find_converged_indices(fits)
    predictions = [fits[index].models.predict_out_of_fold(folds) for index in indices]
    likelihoods = np.array([_compute_likelihood(curves, folds) for curves in predictions])
    errors = np.array([_compute_quantile_errors(curves, folds) for curves in predictions])
    is_finite = np.isfinite(likelihoods).all(1) & np.isfinite(errors).all((1, 2))
    indices = indices[is_finite]
    converged = [fits[index] for index in indices]
    rows = np.concatenate([episodes.row for episodes in folds.validation_episodes])
    scores = DensityScores(likelihoods[is_finite], errors[is_finite], folds.data.weight[rows])
    prior = _build_pseudo_counts(converged, _CURVE_PRIOR)
    prior *= np.exp(-scores.compute_log_score_gaps() / _PRIOR_DECAY_SCALE)
    if _can_score_quantiles(folds):
        weights = _minimize_objective(scores.differentiate_combined_loss, prior)
    else:
        weights = _minimize_objective(scores.differentiate_log_loss, prior)
    selected = _select_single_learner(
        weights, scores.compute_log_loss, converged, folds.event_count
    )
    has_tails = [not fit.models.has_grid for fit in converged]
    if any(has_tails) and not selected[has_tails].any():
        # A grid has a finite range, so one learner without a grid is retained for the tails.
        selected[np.argmax(np.where(has_tails, weights, 0))] = _MIN_WEIGHT
    return scatter_weights(selected, indices, len(fits))
