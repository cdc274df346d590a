"""Estimation of the kernel's hyperparameters, by Adam on the marginal likelihood of batches."""

from typing import NamedTuple

import numpy as np

from nncde.learners.kernel.basis import Basis
from nncde.learners.kernel.covariance import Kernel, LossGradient, compute_distances

_LEARNING_RATE, _BETAS, _EPSILON = 0.25, (0.8, 0.9), 1e-8
# Small batches run in rounds until the loss stalls. Larger ones follow, with a decreasing rate.
_ROUND_LENGTH, _ROUND_RANGE, _MIN_ROUND_IMPROVEMENT = 10, (2, 12), 0.15  # loss per row
_INITIAL_BATCH_SIZE, _FINAL_STEP_COUNT = 128, 24
_FINAL_BATCH_RANGE, _FINAL_BATCH_FRACTION = (168, 448), 0.3
_NEIGHBOUR_COUNT, _MIN_BATCH_COUNT_FOR_NEIGHBOURS = 56, 2.5

# Initial values, for a standardised response. The tuples have one entry for each `Term`.
_EMBEDDING_WEIGHTS, _LINEAR_SCALES = (0.5, 0.2, 0.05), (0.3, 0.15, 0.03)
_SMOOTH_VARIANCE, _ROUGH_VARIANCE, _NOISE_VARIANCE = 0.6, 0.05, 0.135
# Scales of the priors on the log-deviations from those values. An input's prior is a Student t.
_GLOBAL_PRIOR_SD, _INPUT_PRIOR_SCALE, _INPUT_PRIOR_DEGREES = 5.0, 1.5, 3
_TERM_PRIOR_SD, _FUNCTION_PRIOR_SDS = 3.0, (0.7, 0.7, 3.0)

_MIXING_RATE = 0.3  # relative to the learning rate, for one input
_MIXING_THRESHOLD = 0.3  # of the soft thresholding after each step, relative to the learning rate
# A row gets extra noise variance, such that its leave-one-out z-score is at most this.
_MAX_Z_SCORE = 3.3


class Parameters(NamedTuple):
    """Deviations from the initial kernel, on the log scale except for `mixing`."""

    variances: np.ndarray  # Matérn 5/2, Matérn 1/2, noise
    embedding: np.ndarray
    embedding_by_input: np.ndarray
    embedding_by_function: np.ndarray
    linear_by_term: np.ndarray
    linear_by_input: np.ndarray
    mixing: np.ndarray


class KernelEstimate(NamedTuple):
    kernel: Kernel
    noise_variance: float  # of a row with weight 1
    outlier_variances: np.ndarray  # each row's extra noise variance


def _differentiate_input_prior(values: np.ndarray) -> np.ndarray:
    degrees = _INPUT_PRIOR_DEGREES
    return (degrees + 1) * values / (degrees * _INPUT_PRIOR_SCALE**2 + values**2)


class _Optimizer:
    """The state of Adam, and of the outlier variances that are updated along with it."""

    def __init__(
        self, basis: Basis, x: np.ndarray, y: np.ndarray, weight: np.ndarray, has_mixing: bool
    ) -> None:
        self.basis, self.basis_values, self.y, self.weight = basis, basis(x), y, weight
        input_count, function_count = basis.input_count, len(basis.terms)
        self.has_mixing = has_mixing
        mixing_size = input_count**2 if self.has_mixing else 0
        sizes = [3, 1, input_count, function_count, len(_LINEAR_SCALES), input_count, mixing_size]
        self.values, self.first_moment, self.second_moment = np.zeros((3, sum(sizes)))
        self.parameters = Parameters(*np.split(self.values, np.cumsum(sizes)[:-1]))
        self.step_count = 0
        self.outlier_variances = np.zeros(len(y))
        self.input_scale = input_count**-0.5
        self.initial_weights = self.input_scale * np.take(_EMBEDDING_WEIGHTS, basis.terms)
        # An input without a piecewise-linear encoding has all its weight in the linear term.
        self.initial_weights[np.flatnonzero(np.bincount(basis.input_indices) == 1)] *= 2
        self.initial_scales = self.input_scale * np.take(_LINEAR_SCALES, basis.terms)
        self.function_prior_variances = np.take(_FUNCTION_PRIOR_SDS, basis.terms) ** 2

    def build_estimate(self) -> KernelEstimate:
        parameters, basis = self.parameters, self.basis
        log_weights = (
            parameters.embedding
            + parameters.embedding_by_input[basis.input_indices]
            + parameters.embedding_by_function
        )
        log_scales = (
            parameters.linear_by_term[basis.terms] + parameters.linear_by_input[basis.input_indices]
        )
        mixing = None
        if self.has_mixing:
            deviation = parameters.mixing.reshape(basis.input_count, -1)
            mixing = np.eye(basis.input_count) + _MIXING_RATE * self.input_scale * deviation
        smooth, rough, noise = np.exp(parameters.variances).tolist()
        kernel = Kernel(
            basis,
            self.initial_weights * np.exp(log_weights),
            mixing,
            self.initial_scales * np.exp(log_scales),
            _SMOOTH_VARIANCE * smooth,
            _ROUGH_VARIANCE * rough,
        )
        return KernelEstimate(kernel, _NOISE_VARIANCE * noise, self.outlier_variances)

    def _compute_likelihood_gradient(self, gradient: LossGradient, noise: np.ndarray) -> np.ndarray:
        weights, scales = gradient.log_embedding_weights, gradient.log_linear_scales
        variances = gradient.log_smooth_variance, gradient.log_rough_variance
        return np.concatenate(
            Parameters(
                variances=np.array([*variances, gradient.noise_variances @ noise]),
                embedding=weights.sum(keepdims=True),
                embedding_by_input=np.bincount(self.basis.input_indices, weights),
                embedding_by_function=weights,
                linear_by_term=np.bincount(self.basis.terms, scales, len(_LINEAR_SCALES)),
                linear_by_input=np.bincount(self.basis.input_indices, scales),
                mixing=gradient.mixing.ravel() if self.has_mixing else np.zeros(0),
            )
        )

    def _compute_prior_gradient(self) -> np.ndarray:
        parameters = self.parameters
        return np.concatenate(
            Parameters(
                variances=parameters.variances / _GLOBAL_PRIOR_SD**2,
                embedding=parameters.embedding / _GLOBAL_PRIOR_SD**2,
                embedding_by_input=_differentiate_input_prior(parameters.embedding_by_input),
                embedding_by_function=(
                    parameters.embedding_by_function / self.function_prior_variances
                ),
                linear_by_term=parameters.linear_by_term / _TERM_PRIOR_SD**2,
                linear_by_input=_differentiate_input_prior(parameters.linear_by_input),
                mixing=np.zeros_like(parameters.mixing),
            )
        )

    def _update_parameters(self, gradient: np.ndarray, learning_rate: float) -> None:
        beta1, beta2 = _BETAS
        self.step_count += 1
        self.first_moment += (1 - beta1) * (gradient - self.first_moment)
        self.second_moment += (1 - beta2) * (gradient**2 - self.second_moment)
        scale = np.sqrt(self.second_moment / (1 - beta2**self.step_count)) + _EPSILON
        self.values -= learning_rate / (1 - beta1**self.step_count) * self.first_moment / scale
        # An entry whose gradient has no consistent sign stays at 0.
        mixing, threshold = self.parameters.mixing, _MIXING_THRESHOLD * learning_rate
        mixing -= mixing.clip(-threshold, threshold)

    def take_step(self, rows: np.ndarray, learning_rate: float) -> float:
        """Update the state from the batch `rows`, and return the loss per row."""
        kernel, noise_variance, _ = self.build_estimate()
        noise, extra_noise = noise_variance / self.weight[rows], self.outlier_variances[rows]
        gradient = kernel.differentiate_loss(
            self.basis_values[rows], self.y[rows], noise + extra_noise
        )
        prior_gradient = self._compute_prior_gradient() * (len(rows) / len(self.y))
        self._update_parameters(
            self._compute_likelihood_gradient(gradient, noise) + prior_gradient, learning_rate
        )
        # A weight above 1 does not make a row's residual smaller, so it must not lower the limit.
        inlier_variances = gradient.residual_variances - extra_noise
        inlier_variances += np.maximum(noise_variance - noise, 0)
        required_variances = (gradient.residuals / _MAX_Z_SCORE) ** 2
        self.outlier_variances[rows] = np.maximum(required_variances - inlier_variances, 0)
        return gradient.loss / len(rows)

    def draw_batch(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return rng.choice(len(self.y), min(size, len(self.y)), replace=False)

    def draw_local_batch(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """Draw neighbourhoods of rows, in which the distances are those of the whole data."""
        if len(self.y) <= _MIN_BATCH_COUNT_FOR_NEIGHBOURS * size:
            return self.draw_batch(size, rng)
        points = self.build_estimate().kernel.embed_rows(self.basis_values)
        centres = points[self.draw_batch(size // _NEIGHBOUR_COUNT, rng)]
        order = np.argpartition(compute_distances(centres, points), _NEIGHBOUR_COUNT, axis=1)
        return np.unique(order[:, :_NEIGHBOUR_COUNT])


def estimate_kernel(
    basis: Basis,
    x: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    has_mixing: bool,
    rng: np.random.Generator,
) -> KernelEstimate:
    """Estimate the hyperparameters for a standardised `y`. The cost of a step is bounded."""
    optimizer, previous_loss = _Optimizer(basis, x, y, weight, has_mixing), np.inf
    min_round_count, max_round_count = _ROUND_RANGE
    for round_count in range(1, max_round_count + 1):
        batches = [optimizer.draw_batch(_INITIAL_BATCH_SIZE, rng) for _ in range(_ROUND_LENGTH)]
        loss = float(np.mean([optimizer.take_step(rows, _LEARNING_RATE) for rows in batches]))
        if round_count >= min_round_count and loss > previous_loss - _MIN_ROUND_IMPROVEMENT:
            break
        previous_loss = loss
    batch_size = int(np.clip(_FINAL_BATCH_FRACTION * len(y), *_FINAL_BATCH_RANGE))
    for rate in np.linspace(_LEARNING_RATE, 0, _FINAL_STEP_COUNT, endpoint=False):
        optimizer.take_step(optimizer.draw_local_batch(batch_size, rng), rate)
    return optimizer.build_estimate()
