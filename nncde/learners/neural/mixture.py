"""The default network for a response on the whole real line."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, softplus

from nncde.hazard.likelihood import compute_negative_log_likelihood
from nncde.learners.neural.network import Parameters
from nncde.learners.neural.trunk import TRUNK_FIELD_BY_ENTRY, Trunk, TrunkPass
from nncde.persistence.schema import stored

COMPONENT_COUNT = 5
SHAPE_PARAMETER_COUNT = 3 * COMPONENT_COUNT  # a logit, a location and a log-scale for each
_SHAPE_LR_MULTIPLIER = 2.0
_INITIAL_SCALE, _SOFTPLUS_BETA, _MIN_SCALE = 0.8, 4, 1e-6
_SOFTPLUS_THRESHOLD = 20  # above this multiple of 1 / beta, softplus is the identity
_LOG_SCALE_RANGE = -14, 12
OUTPUT_COUNT = 2 + SHAPE_PARAMETER_COUNT  # the overall location and scale, then the shape
# The last component starts with a low weight and a large scale, to absorb outliers.
_TAIL_LOGIT, _TAIL_LOG_SCALE = -2, 0.3
_MAX_INITIAL_LOCATION, _INITIAL_LOG_SCALE = 0.8, -1

_backpropagate_clamp = torch.ops.aten.hardtanh_backward.default
_backpropagate_softplus = torch.ops.aten.softplus_backward.default

# The log-weights, locations and log-scales of mixtures, each (M, components, 1 or N).
Components = tuple[Tensor, Tensor, Tensor]


def build_initial_shape(component_count: int) -> Tensor:
    """Return the initial logits, locations and log-scales of a mixture, concatenated."""
    central_count = component_count - 1
    logits = [0] * central_count + [_TAIL_LOGIT]
    locations = [*np.linspace(-_MAX_INITIAL_LOCATION, _MAX_INITIAL_LOCATION, central_count), 0]
    log_scales = [_INITIAL_LOG_SCALE] * central_count + [_TAIL_LOG_SCALE]
    return torch.tensor([*logits, *locations, *log_scales])


class MixtureLikelihood:
    """The likelihood of logistic mixtures, for each member of a stack.

    If `interval` has the upper bounds and the widths, `y` has the lower bounds.
    """

    def __init__(
        self, components: Components, weight: Tensor, y: Tensor, *interval: Tensor
    ) -> None:
        self.log_weight, centre, log_scale = components
        self.weight, self.scale = weight, log_scale.exp()
        self.z_score = (y.unsqueeze(1) - centre) / self.scale
        log_survival = logsigmoid(-self.z_score)
        self.interval: tuple[Tensor, ...] = ()
        if interval:
            upper, width = (column.unsqueeze(1) for column in interval)
            upper, width = self.interval = (upper - centre) / self.scale, width / self.scale
            # The logistic F(b) - F(a), as a product that loses no precision in either tail.
            log_likelihood = logsigmoid(upper) + log_survival + torch.log(-torch.expm1(-width))
        else:
            log_likelihood = torch.add(self.z_score, log_survival, alpha=2).sub_(log_scale)
        self.log_joint = log_likelihood.add_(self.log_weight)

    def compute_loss(self) -> Tensor:
        """Sum the negative log-likelihood over the rows."""
        # h = log f + H, and every row ends in an event, so H cancels and need not be computed.
        return compute_negative_log_likelihood(
            self.log_joint.logsumexp(1), self.weight.new_zeros(()), self.weight
        )

    def compute_gradients(self) -> Components:
        """Return the loss's gradients in the logits, the locations and the log-scales, by row."""
        weight = self.weight.unsqueeze(1)
        posterior = self.log_joint.softmax(1).mul_(weight)
        # Minus the derivatives of a component's log-likelihood in its z-scores and its log-scale.
        cdf = self.z_score.sigmoid()
        if self.interval:
            upper, width = self.interval
            upper_survival = torch.sigmoid(-upper)
            z_slope = cdf - upper_survival
            scale_slope = upper * upper_survival - self.z_score * cdf + width / width.expm1()
        else:
            z_slope = 2 * cdf - 1
            scale_slope = 1 - self.z_score * z_slope
        return (
            (self.log_weight.exp() * weight).sub_(posterior),
            z_slope.mul_(posterior).div_(self.scale).neg_(),
            scale_slope.mul_(posterior),
        )


class _Head(NamedTuple):
    """The mixtures, and the intermediate values that their gradient needs."""

    components: Components
    softplus_input: Tensor
    overall_scale: Tensor
    relative_centre: Tensor  # in units of the overall scale, from the overall location


@stored(
    "mixture_network",
    inputs="input_count",
    nodes="hidden_units",
    **TRUNK_FIELD_BY_ENTRY,
    freedom="shape_gain",
    reach="max_abs_location",
)
@dataclass(frozen=True)
class MixtureNetwork(Trunk):
    """A mixture of logistic distributions whose location, scale and shape depend on x.

    The cumulative hazard has a closed form, and both tails are unbounded. The shape is initially
    the same for all rows, and its dependence on x is scaled by `shape_gain`.
    """

    shape_gain: float
    max_abs_location: float = math.inf  # bounds the locations and scales on extrapolation

    def initialize_parameters(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        return super().initialize_parameters(rng) | {"shape": np.zeros((1, self.output_count - 2))}

    @cached_property
    def _initial_shape(self) -> Tensor:
        return build_initial_shape((self.output_count - 2) // 3)

    @cached_property
    def _location_range(self) -> tuple[float, float]:
        return -self.max_abs_location, self.max_abs_location

    @cached_property
    def _log_scale_range(self) -> tuple[float, float]:
        lower, upper = _LOG_SCALE_RANGE
        return lower, min(upper, math.log(self.max_abs_location / 2))

    def _apply_head(self, parameters: Parameters, outputs: Tensor) -> _Head:
        """Map the trunk's `outputs` (M, outputs, N) to mixtures."""
        location, raw_scale, row_shape = outputs.split_with_sizes([1, 1, self.output_count - 2], 1)
        shared_shape = torch.add(
            self._initial_shape.to(outputs), parameters["shape"], alpha=_SHAPE_LR_MULTIPLIER
        ).mT
        shape = torch.add(shared_shape, row_shape, alpha=self.shape_gain)
        logit, relative_centre, relative_log_scale = shape.chunk(3, dim=1)
        # Softplus is linear for large scales, where an exponential would diverge on extrapolation.
        softplus_input = raw_scale + _INITIAL_SCALE
        overall_scale = softplus(softplus_input, _SOFTPLUS_BETA, _SOFTPLUS_THRESHOLD) + _MIN_SCALE
        components = (
            logit.log_softmax(1),
            torch.addcmul(location, relative_centre, overall_scale).clamp_(*self._location_range),
            (relative_log_scale + overall_scale.log()).clamp_(*self._log_scale_range),
        )
        return _Head(components, softplus_input, overall_scale, relative_centre)

    def compute_components(self, parameters: Parameters, x: Tensor) -> Components:
        """Return the log-weights, locations and log-scales, each (M, components, N)."""
        outputs = self.compute_outputs(parameters, x).mT.contiguous()
        return self._apply_head(parameters, outputs).components

    def compute_loss(self, parameters: Parameters, *chunk: Tensor) -> Tensor:
        """`chunk` is x, followed by the data arguments of `MixtureLikelihood`."""
        x, *columns = chunk
        return MixtureLikelihood(self.compute_components(parameters, x), *columns).compute_loss()

    @torch.inference_mode()
    def compute_gradients(self, parameters: Parameters, *chunk: Tensor) -> list[Tensor]:
        x, *columns = chunk
        trunk_pass = TrunkPass(parameters, x)
        head = self._apply_head(parameters, trunk_pass.compute_outputs())
        likelihood = MixtureLikelihood(head.components, *columns)
        logit_gradient, centre_gradient, log_scale_gradient = likelihood.compute_gradients()
        _, centre, log_scale = head.components
        centre_gradient = _backpropagate_clamp(centre_gradient, centre, *self._location_range)
        log_scale_gradient = _backpropagate_clamp(
            log_scale_gradient, log_scale, *self._log_scale_range
        )
        scale_gradient = torch.addcdiv(
            centre_gradient * head.relative_centre, log_scale_gradient, head.overall_scale
        ).sum(1, keepdim=True)
        output_gradient = torch.cat(
            [
                centre_gradient.sum(1, keepdim=True),
                _backpropagate_softplus(
                    scale_gradient, head.softplus_input, _SOFTPLUS_BETA, _SOFTPLUS_THRESHOLD
                ),
                logit_gradient,
                centre_gradient * head.overall_scale,
                log_scale_gradient,
            ],
            dim=1,
        )
        row_shape_gradient = output_gradient[:, 2:]
        shape_gradient = row_shape_gradient.sum(2).mul_(_SHAPE_LR_MULTIPLIER).unsqueeze(1)
        row_shape_gradient.mul_(self.shape_gain)
        return [*trunk_pass.backpropagate(output_gradient), shape_gradient]
