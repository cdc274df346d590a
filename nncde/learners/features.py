"""The default feature encoding: bounded, and robust to skew and outliers."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from nncde.persistence.schema import stored

_MAX_SAMPLE_SIZE = 50_000
# A z-score is unchanged within the linear range, and exceeds it by at most `_MAX_EXCESS`.
_LINEAR_RANGE, _MAX_EXCESS = 3, 2
_MAX_BASIS_COUNT = 900  # over all covariates; more cost time without improving accuracy
_MIN_BINS = 3
_MAX_CACHED_FLOATS = 2**24
_WINSOR_QUANTILES = 0.01, 0.99
_NOISE_POOL_SIZE = 1024


def winsorise(values: np.ndarray) -> np.ndarray:
    """Clip `values` to their 1st and 99th percentiles."""
    return values.clip(*np.quantile(values, _WINSOR_QUANTILES))


@stored("features", low="lower_knot", ramp_mean="basis_mean", height="basis_scale")
@dataclass(frozen=True)
class Features:
    """A softly clipped z-score of each covariate, and a piecewise-linear encoding of it.

    Each basis function rises from 0 to 1 between adjacent quantiles. This lets the first layer
    represent nonlinear effects, which are common in real tables.
    """

    centre: np.ndarray
    scale: np.ndarray
    column: np.ndarray  # the covariate of each basis function
    lower_knot: np.ndarray
    slope: np.ndarray
    basis_mean: np.ndarray
    basis_scale: float
    projection: np.ndarray | None = None  # applied to x first
    clipped: bool = True

    @classmethod
    def fit(
        cls,
        x: np.ndarray,
        bins: int,
        basis_scale: float,
        rng: np.random.Generator,
        projection: np.ndarray | None = None,
    ) -> Self:
        if len(x) > _MAX_SAMPLE_SIZE:
            x = x[rng.choice(len(x), _MAX_SAMPLE_SIZE, replace=False)]
        if projection is not None:
            x = (x @ projection).astype(np.float32)
        centre, spread, basis_parameters = [], [], []
        binary_flags = [len(np.unique(values)) <= 2 for values in x.T]
        bins = min(bins, max(_MAX_BASIS_COUNT // max(binary_flags.count(False), 1), _MIN_BINS))
        for index, (values, is_binary) in enumerate(
            zip(x.T.astype(float), binary_flags, strict=True)
        ):
            # Without winsorising, one outlier would scale all other values to nearly 0.
            winsorised = winsorise(values)
            if is_binary or np.ptp(winsorised) == 0:
                winsorised = values
            centre.append(winsorised.mean())
            # Binary columns are scaled by range, so that a rare indicator is not amplified.
            spread.append(np.ptp(winsorised) / 2 if is_binary else winsorised.std())
            edges = np.unique(
                np.quantile(winsorised, np.linspace(0, 1, bins + 1), method="nearest")
            )
            if len(edges) > 2:
                basis_parameters += [
                    (index, lower, 1 / (upper - lower)) for lower, upper in pairwise(edges)
                ]
        column, lower_knot, slope = np.array(basis_parameters, np.float32).reshape(-1, 3).T
        scale = np.divide(1, spread, out=np.zeros(len(spread)), where=np.array(spread) > 0)
        mean = np.clip((x[:, column.astype(int)] - lower_knot) * slope, 0, 1).mean(0)
        return cls(
            np.array(centre, np.float32),
            scale.astype(np.float32),
            column.astype(int),
            lower_knot,
            slope,
            mean,
            basis_scale,
            projection,
        )

    def __len__(self) -> int:
        return len(self.centre) + len(self.column)

    @property
    def group_indices(self) -> tuple[int, ...]:
        """The covariate index of each feature."""
        return (*range(len(self.centre)), *self.column.tolist())

    def __call__(self, x: np.ndarray) -> np.ndarray:
        if self.projection is not None:
            x = (x @ self.projection).astype(np.float32)
        z_scores = (x - self.centre) * self.scale
        if self.clipped:
            linear_part = z_scores.clip(-_LINEAR_RANGE, _LINEAR_RANGE)
            z_scores = linear_part + _MAX_EXCESS * np.tanh(
                (z_scores - linear_part) / (2 * _MAX_EXCESS)
            )
        basis = (
            np.clip((x[..., self.column] - self.lower_knot) * self.slope, 0, 1) - self.basis_mean
        )
        return np.concatenate([z_scores, basis * self.basis_scale], axis=-1, dtype=np.float32)


class FeatureRows:
    """Features by row index: cached if small enough, otherwise computed for each batch."""

    def __init__(self, x: np.ndarray, features: Features) -> None:
        self.x, self.features = x, features
        self.cached = features(x) if len(x) * len(features) <= _MAX_CACHED_FLOATS else None

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        if self.cached is None:
            return self.features(self.x.take(rows, axis=0))
        return self.cached.take(rows, axis=0)


class NoisyFeatureRows:
    """Features with added Gaussian noise, as a regulariser."""

    def __init__(self, rows: FeatureRows, noise: float, rng: np.random.Generator) -> None:
        self.rows, self.rng = rows, rng
        # Sampling new noise at each step would cost as much as the step itself.
        self.noise_pool = noise * rng.standard_normal(
            (_NOISE_POOL_SIZE, len(rows.features)), np.float32
        )

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        values = self.rows[rows]
        noise_indices = self.rng.integers(len(self.noise_pool), size=rows.shape[:1])
        values += self.noise_pool[noise_indices].reshape(len(rows), *[1] * (rows.ndim - 1), -1)
        return values
