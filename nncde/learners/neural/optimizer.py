"""Adam for a stack of networks of equal shape, with one row of state per network."""

import math
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from nncde.learners.neural.network import Network

_EPSILON = 1e-7
# Keeps the moments of a dead unit from decaying to subnormal floats, which are many times slower
# on some processors.
_GRADIENT_OFFSET = 1e-15
# The moving average starts with a short memory, so that it forgets the random initial weights.
_EMA_WARMUP_STEPS = 4


def check_device(device: str) -> None:
    """Raise ValueError if `device` is unavailable or lacks double precision."""
    if str(device).startswith("mps"):
        raise ValueError("The device 'mps' lacks the double precision that NNCDE needs. Use 'cpu'.")
    try:
        torch.zeros(1, device=device)
    except (AssertionError, RuntimeError, ImportError) as error:
        raise ValueError(f"The device {device!r} is not available to torch.") from error


class StackedAdam:
    """Adam over a matrix of weights.

    `torch.optim` cannot give each row its own learning rate and step count, nor drop rows.
    """

    def __init__(
        self,
        network: Network,
        betas: tuple[float, float],
        max_gradient_norm: float | None,
        ema_decay: float,
        device: str,
    ) -> None:
        self.network, self.betas = network, betas
        self.max_gradient_norm, self.ema_decay = max_gradient_norm, ema_decay
        size = sum(math.prod(shape) for shape in network.shapes.values())
        # Weights, their moving average, and the gradient's first and second moments.
        self.state = torch.zeros(4, 0, size, dtype=torch.float32, device=device)
        self.learning_rate, self.step_counts = np.zeros(0), np.zeros(0)

    def add_member(self, rng: np.random.Generator, learning_rate: float) -> None:
        """Add a freshly initialised member."""
        flat = np.concatenate(
            [array.ravel() for array in self.network.initialize_parameters(rng).values()]
        )
        row = self.state.new_tensor(
            np.stack([flat, flat, np.zeros_like(flat), np.zeros_like(flat)])
        )
        self._set_state(torch.cat([self.state, row[:, None]], dim=1))
        self.learning_rate = np.r_[self.learning_rate, learning_rate]
        self.step_counts = np.r_[self.step_counts, 0]

    def retain_members(self, mask: list[bool]) -> None:
        """Remove the members for which `mask` is False."""
        if not all(mask):
            self._set_state(self.state[:, mask])
            self.learning_rate, self.step_counts = self.learning_rate[mask], self.step_counts[mask]

    def _set_state(self, state: Tensor) -> None:
        self.state = state
        self._state_rows = state.unbind()
        self._views = self.network.unpack_weights(state[0])

    def step(self, chunks: Iterable[list[Tensor]], batch_size: int) -> None:
        """Take one step on the gradient of the mean loss over the chunks of a batch."""
        gradient = None
        for chunk in chunks:
            parts = self.network.compute_gradients(self._views, *chunk)
            flat = torch.cat([part.flatten(1) for part in parts], dim=1)
            gradient = flat if gradient is None else gradient.add_(flat)
        assert gradient is not None
        self._update_weights(gradient, batch_size)

    def _compute_step_factors(self) -> tuple[Tensor, ...]:
        """Return the columns of step sizes, moving-average weights and learning rates."""
        beta1, beta2 = self.betas
        step_size = (
            self.learning_rate
            * np.sqrt(1 - beta2**self.step_counts)
            / (1 - beta1**self.step_counts)
        )
        ema_weight = np.maximum(
            1 - self.ema_decay, _EMA_WARMUP_STEPS / (self.step_counts + (_EMA_WARMUP_STEPS - 1))
        )
        factors = np.array([step_size, ema_weight, self.learning_rate], np.float32)
        return torch.from_numpy(factors[..., None]).to(self.state.device).unbind()

    @torch.inference_mode()
    def _update_weights(self, gradient: Tensor, batch_size: int) -> None:
        """Apply Adam to `gradient`, which is a sum over `batch_size` samples."""
        weights, average, first_moment, second_moment = self._state_rows
        if self.max_gradient_norm:
            norm = torch.linalg.vector_norm(gradient.nan_to_num_(0, 0, 0), dim=1, keepdim=True)
            # One division both averages over the batch and clips the norm.
            gradient.div_(norm.div_(self.max_gradient_norm).clamp_(min=batch_size))
        else:
            gradient.div_(batch_size)
        self.step_counts += 1
        beta1, beta2 = self.betas
        step_size, ema_weight, learning_rate = self._compute_step_factors()
        first_moment.lerp_(gradient.add_(_GRADIENT_OFFSET), 1 - beta1)
        second_moment.mul_(beta2).addcmul_(gradient, gradient, value=1 - beta2)
        scale = torch.sqrt(second_moment, out=gradient).add_(_EPSILON)
        weights.addcmul_(torch.div(first_moment, scale, out=scale), step_size, value=-1)
        self.network.apply_regularisation(self._views, learning_rate)
        if self.ema_decay:
            average.lerp_(weights, ema_weight)

    def _get_current_weights(self, member: int) -> Tensor:
        return self.state[1 if self.ema_decay else 0, member]

    def compute_loss(self, member: int, chunks: Iterable[list[Tensor]]) -> float:
        """Sum one member's loss over chunks."""
        parameters = self.network.unpack_weights(self._get_current_weights(member)[None])
        return sum(self.network.compute_loss(parameters, *chunk).item() for chunk in chunks)

    def copy_weights(self, member: int) -> np.ndarray:
        """Copy one member's weights."""
        return self._get_current_weights(member).cpu().numpy().copy()
