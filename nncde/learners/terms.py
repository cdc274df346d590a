"""The terms of the screened models: covariates, their squares and products, and steps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nncde.learners.features import Features
from nncde.learners.screening import compute_critical_values
from nncde.learners.steps import Step

_MAX_ABS_FACTOR = 3  # bounds the products, which would otherwise grow quadratically
_MIN_MAIN_EFFECT_Z = 2.5

type Product = tuple[int, int]  # two column indices into the result of `compute_factors`
type Term = Product | Step
INTERCEPT = 0, 0


def compute_factors(features: Features, x: np.ndarray) -> np.ndarray:
    """Return a column of ones, each covariate's clipped z-score, and any basis functions."""
    z_scores = (x - features.centre) * features.scale
    factors = [np.ones(len(x), z_scores.dtype), z_scores.clip(-_MAX_ABS_FACTOR, _MAX_ABS_FACTOR)]
    if len(features.column):
        factors.append(features(x)[:, x.shape[1] :])
    return np.column_stack(factors)


def multiply_factors(factors: np.ndarray, pairs: np.ndarray | Sequence[Product]) -> np.ndarray:
    """Return the product of each of `pairs` of columns of `factors`."""
    left, right = np.transpose(pairs)
    return factors[:, left] * factors[:, right]


def encode_terms(features: Features, terms: Sequence[Term]) -> tuple[Features, np.ndarray]:
    """Return `features` with the steps as basis functions, and `terms` as pairs of its factors."""
    steps = [term for term in terms if isinstance(term, Step)]
    first_step_index = 1 + len(features.centre)
    pairs = [
        (0, first_step_index + steps.index(term)) if isinstance(term, Step) else term
        for term in terms
    ]
    column, lower, upper, mean = np.reshape(steps, (-1, len(Step._fields))).T
    step_features = replace(
        features,
        column=column.astype(int),
        lower_knot=lower,
        slope=1 / (upper - lower),
        basis_mean=mean,
    )
    return step_features, np.array(pairs)


def list_main_effects(
    factors: np.ndarray, z_statistics: np.ndarray, max_count: int
) -> list[Product]:
    """List the linear terms of the `factors` with the largest `z_statistics`, then their squares.

    The squares prevent a product of correlated covariates from standing in for a curved effect.
    """
    ranking = np.argsort(-z_statistics, kind="stable").tolist()
    columns = sorted([column for column in ranking if np.ptp(factors[:, column]) > 0][:max_count])
    squares = [(column, column) for column in columns if len(np.unique(factors[:, column])) > 2]
    return [(0, column) for column in columns] + squares


def find_design_columns(terms: Sequence[Product], intercept_count: int) -> np.ndarray:
    """Return the column of x of each main effect in `terms`, followed by -1 for each intercept."""
    return np.array([factor - 1 for _, factor in [*terms, *[INTERCEPT] * intercept_count]])


def build_critical_values(
    terms: Sequence[Product], z_statistics: np.ndarray, period_set_count: int = 0
) -> np.ndarray:
    """Return the thresholds for the factors `terms`, followed by indicators of sets of spikes."""
    left, right = np.transpose(terms)
    is_linear = np.pad(left == 0, (0, period_set_count))
    has_effect = np.pad(z_statistics[right] > _MIN_MAIN_EFFECT_Z, (0, period_set_count))
    is_term = np.arange(len(is_linear)) < len(terms)
    is_product = np.triu(np.outer(is_linear, is_linear), 1)
    # Interacting covariates usually have main effects (heredity). Those pairs are few, so testing
    # them as a separate family gains power.
    is_hereditary = is_product & np.outer(has_effect, has_effect)
    families = is_product, is_hereditary, np.outer(is_term, ~is_term)
    return np.min([compute_critical_values(family) for family in families], axis=0)
