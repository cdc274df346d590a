"""The mixture cure model, for a survival curve that reaches a plateau.

A logistic regression gives the probability that a subject is susceptible, and a proportional
hazards model the event time of those who are. The population's hazards are then not proportional.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit
from torch import Tensor
from torch.nn.functional import logsigmoid

from nncde.hazard.grids import Grid
from nncde.learners.base import Fit, Learner
from nncde.learners.design import get_feature_rows, sample_training_subjects
from nncde.learners.features import Features
from nncde.learners.folds import Folds
from nncde.learners.hazard import evaluate_hazard_models
from nncde.learners.parametric import ParametricHazards
from nncde.persistence.schema import stored

_MIN_EVENT_COUNT, _EVENTS_PER_COLUMN = 200, 20
# There is a plateau if the second half of the follow-up adds at most this fraction to the marginal
# cumulative hazard. The follow-up ends at a quantile of the exit times.
_MAX_LATE_HAZARD_FRACTION, _FOLLOW_UP_LEVEL = 0.15, 0.9
_PREDICTOR_PRIOR_VARIANCE = 3.0  # of the log-odds and of the log-hazard
_INTERCEPT_PENALTY = 0.02
# Shrinks the baseline of the susceptible towards a Weibull hazard, which identifies the plateau.
_ROUGHNESS_PENALTY = 20.0
_MIN_CELL_HAZARD = 1e-9  # cumulative; keeps the log-hazard on the plateau finite
_MAX_ABS_LOG_HAZARD = 30
_OPTIMIZER_OPTIONS = {"maxiter": 100, "ftol": 1e-7}


@stored("cure_hazards")
@dataclass(frozen=True)
class CureHazards(ParametricHazards):
    features: Features
    slopes: np.ndarray  # (folds, 2, features): of the susceptibility's log-odds and log-hazard
    log_odds: np.ndarray  # (folds,): of susceptibility, where all features are 0
    latent_hazards: np.ndarray  # (folds, knots): the cumulative hazard of such a susceptible

    def select_fold(self, fold: int) -> Self:
        return replace(
            super().select_fold(fold),
            slopes=self.slopes[[fold]],
            log_odds=self.log_odds[[fold]],
            latent_hazards=self.latent_hazards[[fold]],
        )

    def predict_log_ratios(self, x: np.ndarray, cell: np.ndarray | None, device: str) -> np.ndarray:
        cells = np.arange(len(self.knots) - 1)[None] if cell is None else cell[:, None]
        odds_terms, hazard_terms = np.split(self.features(x) @ self.slopes.swapaxes(1, 2), 2, 2)
        cured = expit(-odds_terms - self.log_odds[:, None, None])
        start_survival, stop_survival = (
            cured + (1 - cured) * np.exp(-np.exp(hazard_terms) * self.latent_hazards[:, knots])
            for knots in (cells, cells + 1)
        )
        cell_hazards = np.maximum(np.log(start_survival / stop_survival), _MIN_CELL_HAZARD)
        baseline_hazards = (self.baselines[:, 0] * np.diff(self.knots))[:, cells]
        return np.log(cell_hazards / baseline_hazards)[:, :, None]


class _CureLikelihood:
    """The parameters are two rows of slopes, the log-odds, and the baseline's coefficients."""

    def __init__(self, folds: Folds, fold: int) -> None:
        grid, episodes = (
            folds.grids[fold],
            folds.episodes.take(sample_training_subjects(folds, fold)),
        )
        self.x = torch.tensor(get_feature_rows(folds)[episodes.row]).double()
        self.weight = torch.tensor(folds.data.weight[episodes.row]).double()
        self.event = torch.tensor(episodes.event)
        self.is_interval = torch.tensor(episodes.is_interval_censored)
        times = np.array([episodes.start, episodes.stop, episodes.upper_times])
        cells = grid.find_cells(times)
        self.cells = torch.tensor(cells)
        self.widths = torch.tensor(np.diff(grid.knots))
        self.times_in_cell = torch.tensor(times - grid.knots[cells])
        self.time_unit = np.mean(episodes.upper_times[episodes.event]) - grid.knots[0]
        self.basis = torch.tensor(_build_baseline_basis(grid, self.time_unit))
        column_count = self.x.shape[1]
        self.penalty = torch.tensor(
            np.r_[
                np.full(2 * column_count, column_count / _PREDICTOR_PRIOR_VARIANCE),
                np.full(3, _INTERCEPT_PENALTY),
                _ROUGHNESS_PENALTY * np.arange(1, grid.inputs.shape[1]),
                np.full(len(grid.spike_cells), _INTERCEPT_PENALTY),
            ]
        )

    def split_parameters(self, parameters: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return the slopes, the log-odds, and the latent baseline hazard and its integral."""
        slopes, log_odds, baseline = parameters.split([2 * self.x.shape[1], 1, self.basis.shape[1]])
        log_rates = (self.basis @ baseline).clamp(-_MAX_ABS_LOG_HAZARD, _MAX_ABS_LOG_HAZARD)
        rates = log_rates.exp() / self.time_unit
        knot_hazards = torch.cat([rates.new_zeros(1), (rates * self.widths).cumsum(0)])
        return slopes.view(2, -1), log_odds, rates, knot_hazards

    def compute_loss(self, parameters: Tensor) -> Tensor:
        """Return the penalised negative log-likelihood per subject, up to a constant."""
        slopes, log_odds, rates, knot_hazards = self.split_parameters(parameters)
        odds_terms, log_ratios = slopes @ self.x.T
        ratios = log_ratios.clamp(-_MAX_ABS_LOG_HAZARD, _MAX_ABS_LOG_HAZARD).exp()
        hazards = ratios * (knot_hazards[self.cells] + rates[self.cells] * self.times_in_cell)
        # At entry and at exit, the log-probabilities of being susceptible and without an event.
        log_latent = logsigmoid(log_odds + odds_terms) - hazards[:2]
        log_survival = torch.logaddexp(logsigmoid(-log_odds - odds_terms), log_latent)
        interval_probability = -torch.expm1(hazards[1] - hazards[2] - _MIN_CELL_HAZARD)
        event_hazard = ratios * rates[self.cells[1]] * self.time_unit
        event_term = torch.where(self.is_interval, interval_probability, event_hazard).log()
        exit_term = torch.where(self.event, log_latent[1] + event_term, log_survival[1])
        loss = self.weight @ (log_survival[0] - exit_term) + self.penalty @ parameters.square() / 2
        return loss / len(self.weight)

    def fit(self) -> list[np.ndarray]:
        """Return the fitted values of `split_parameters`."""

        @torch.enable_grad()
        def compute_objective(values: np.ndarray) -> tuple[float, np.ndarray]:
            parameters = torch.tensor(values, requires_grad=True)
            loss = self.compute_loss(parameters)
            return loss.item(), torch.autograd.grad(loss, parameters)[0].numpy()

        initial = np.zeros(len(self.penalty))
        result = minimize(
            compute_objective, initial, method="L-BFGS-B", jac=True, options=_OPTIMIZER_OPTIONS
        )
        return [values.numpy() for values in self.split_parameters(torch.tensor(result.x))]


def _build_baseline_basis(grid: Grid, time_unit: float) -> np.ndarray:
    """Return the log-time of each cell, followed by the grid's smooth inputs and spikes."""
    midpoints = (grid.knots[:-1] + grid.knots[1:]) / 2 - grid.knots[0]
    return np.c_[np.log(midpoints / time_unit), grid.build_linear_basis()]


class CureLearner(Learner):
    name = "mixture cure"

    def fit(self, folds: Folds) -> Fit:
        fold_parameters = [_CureLikelihood(folds, fold).fit() for fold in range(folds.count)]
        slopes, log_odds, _, latent_hazards = map(np.array, zip(*fold_parameters, strict=True))
        features = get_feature_rows(folds).features
        models = CureHazards(
            folds.grids[0].knots, folds.baselines, features, slopes, log_odds[:, 0], latent_hazards
        )
        return evaluate_hazard_models(self.name, models, folds)


def can_fit_cure_model(folds: Folds) -> bool:
    """Return whether the marginal curve has a plateau, and the model applies to the outcome."""
    grid, episodes = folds.grids[0], folds.episodes
    min_event_count = max(_MIN_EVENT_COUNT, _EVENTS_PER_COLUMN * folds.data.x.shape[1])
    if folds.event_count < min_event_count or folds.cause_count > 1:
        return False
    if not episodes.is_one_per_subject:
        return False
    end = np.quantile(episodes.upper_times, _FOLLOW_UP_LEVEL)
    knot_hazards = np.r_[0, np.cumsum(folds.baselines.mean(0)[0] * np.diff(grid.knots))]
    early, total = np.interp([(grid.knots[0] + end) / 2, end], grid.knots, knot_hazards)
    return bool(total - early < _MAX_LATE_HAZARD_FRACTION * total)
