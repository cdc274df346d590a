"""The full likelihood, for all outcome types and all networks."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

# Above this, a float32 sum of hazards could overflow. Converged fits stay far below it.
MAX_LOG_HAZARD = 60.0
_EPSILON = 1e-12  # keeps the logarithm of an empty interval finite


def compute_negative_log_likelihood(
    log_hazard: Tensor, cumulative_hazard: Tensor, event: Tensor
) -> Tensor:
    r"""Equations 2 and 5, negated: :math:`\sum_i \Lambda_i - \delta_i h_i`, for each network.

    The first axis runs over the networks of a stack. Sample weights are part of `cumulative_hazard`
    and `event`.
    """
    return torch.addcmul(cumulative_hazard, event, log_hazard, value=-1).flatten(1).sum(1)


class _Integral(NamedTuple):
    """The hazard integrated over each sample's censoring interval."""

    by_cell: Tensor
    total: Tensor


class CellLikelihood:
    """The loss of `compute_cell_loss` at one log-hazard, with its analytic derivatives.

    They share the exponential and the integrals, which are most of the cost.
    """

    def __init__(
        self,
        log_hazard: Tensor,
        exposure: Tensor,
        event: Tensor,
        weight: Tensor | None = None,
        window: Tensor | None = None,
        cause_window: Tensor | None = None,
    ) -> None:
        self.log_hazard = log_hazard.clamp(max=MAX_LOG_HAZARD)
        self.hazard = self.log_hazard.exp()
        self.expected_events, self.event, self.weight = self.hazard * exposure, event, weight
        self.interval, self.cause_interval = map(self._integrate_hazard, (window, cause_window))

    def _integrate_hazard(self, window: Tensor | None) -> _Integral | None:
        if window is None:
            return None
        by_cell = self.hazard * window
        return _Integral(by_cell, by_cell.sum(-1, keepdim=True).add_(_EPSILON))

    def compute_loss(self) -> Tensor:
        """Sum the loss over all axes but the first."""
        loss = compute_negative_log_likelihood(self.log_hazard, self.expected_events, self.event)
        if self.weight is None or self.interval is None:
            return loss
        # The log-probability of an event in the interval, given survival to its start.
        log_probability = torch.log(-torch.expm1(-self.interval.total))
        if self.cause_interval is not None:
            log_probability += torch.log(self.cause_interval.total / self.interval.total)
        return loss - (self.weight * log_probability).flatten(1).sum(1)

    def compute_gradient(self) -> Tensor:
        """Return the loss's derivative by each log-hazard: expected minus observed events."""
        gradient = self.expected_events - self.event
        if self.weight is None or self.interval is None:
            return gradient
        slope = self.weight / torch.expm1(self.interval.total)
        if self.cause_interval is not None:
            slope -= self.weight / self.interval.total
            cause_slope = self.weight / self.cause_interval.total
            gradient.addcmul_(self.cause_interval.by_cell, cause_slope, value=-1)
        return gradient.addcmul_(self.interval.by_cell, slope, value=-1)

    def compute_information(self) -> Tensor:
        """Return, by cell, the loss's second derivative for a shift of a subject's log-hazard."""
        if self.weight is None or self.interval is None:
            return self.expected_events
        odds = 1 / torch.expm1(self.interval.total)
        curvature = (odds * (self.interval.total * (1 + odds) - 1)).clamp(min=0)
        return torch.addcmul(self.expected_events, self.interval.by_cell, self.weight * curvature)


class _CellLoss(torch.autograd.Function):
    """The cell loss as one autograd node, which takes a quarter of the passes over the data."""

    @staticmethod
    def forward(ctx: Any, log_hazard: Tensor, *terms: Tensor) -> Tensor:
        ctx.likelihood = CellLikelihood(log_hazard, *terms)
        return ctx.likelihood.compute_loss()

    @staticmethod
    def backward(ctx: Any, loss_gradient: Tensor) -> tuple[Tensor | None, ...]:
        gradient = ctx.likelihood.compute_gradient()
        gradient.mul_(loss_gradient.view(-1, *[1] * (gradient.ndim - 1)))
        return gradient, *(None for _ in ctx.needs_input_grad[1:])


def compute_cell_loss(
    log_hazard: Tensor,
    exposure: Tensor,
    event: Tensor,
    weight: Tensor | None = None,
    window: Tensor | None = None,
    cause_window: Tensor | None = None,
) -> Tensor:
    r"""Equations 3 and 6: :math:`\sum_{ij} e^{h_{ij}} (t_j - t_{j-1}) - \delta_{ij} h_{ij}`.

    `exposure` is the time at risk that each evaluated cell represents. An interval-censored event
    has a `weight` instead of an entry in `event`, and `window` is the interval's length in each
    cell. `cause_window` equals `window` for the observed cause, and 0 for other causes.
    """
    return _CellLoss.apply(log_hazard, exposure, event, weight, window, cause_window)
