"""A batch of predicted distributions."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nncde.curves.bands import compute_jackknife_band
from nncde.curves.base import Curves
from nncde.curves.conditional import ConditionalCurves
from nncde.curves.piecewise import CompetingStepCurves, StepCurves
from nncde.curves.selection import select_rows
from nncde.curves.shifted import ShiftedSource
from nncde.curves.sources import (
    CachedSource,
    CurveSource,
    InMemorySource,
    LocationScaleSample,
    ProportionalHazards,
    StepAverage,
    StepTable,
    WeightedMembers,
)
from nncde.data.columns import convert_to_floats, normalize_label
from nncde.data.outcome import Cause, Domain
from nncde.persistence import container
from nncde.persistence.schema import stored

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_OUTPUT_VALUES = 500_000_000
_BLOCK_FLOATS = 2**19
_MAX_CACHED_FLOATS = 2**24
# Estimated working memory per evaluated time: a table needs one float, a mixture one per component.
_FLOATS_PER_TIME = 16
_MAX_MASS_BEYOND_HORIZON = 0.01  # above it, the mean is NaN
_FLOAT32_TOLERANCE = 1e-6

type _CurveFunction = Callable[[Curves, np.ndarray], np.ndarray]


class BeyondFollowUpWarning(UserWarning):
    """A result is NaN because it refers to times outside the follow-up of the training data."""


@stored("distribution", source="_source", rows="_rows", given="_thresholds")
@dataclass(frozen=True, eq=False, repr=False)
class Distribution:
    """One distribution per subject, which can be indexed and sliced like an array.

    Estimators' `predict_distribution` and the ``from_*`` constructors create instances.

    Survival data do not identify the distribution after the last follow-up, `horizon`. Results
    beyond it are NaN, with a warning, unless `extrapolated` is called first. If every training
    subject had delayed entry, curves are conditional on survival to the earliest entry, and results
    before it are NaN too.

    Examples
    --------
    >>> d = Distribution.from_survival([1, 2, 3], [[0.8, 0.5, 0.0], [0.4, 0.2, 0.0]])
    >>> d.survival([1, 2.5])
    array([[0.8, 0.5],
           [0.4, 0.2]])
    >>> d.median()
    array([2., 1.])
    >>> d[0].given_survival_to(1).cdf(2)
    array([[0.375]])
    """

    _source: CurveSource
    _rows: np.ndarray  # each subject's row in `_source`
    domain: Domain
    _thresholds: np.ndarray | None = None  # if set, each row is conditional on T > its threshold

    @classmethod
    def from_survival(cls, times: ArrayLike, survival: ArrayLike, horizon: float = np.inf) -> Self:
        """Create step distributions from survival probabilities.

        Parameters
        ----------
        times : array-like of shape (T,) or (n, T)
            The non-decreasing times of the steps.
        survival : array-like of shape (n, T)
            The survival probability from each time on. It is 1 before the first time.
        horizon : float, default=inf
            The last follow-up time.

        Returns
        -------
        Distribution
            One distribution per row.
        """
        knots, values = np.array(times, float, ndmin=2), np.atleast_2d(np.asarray(survival))
        if knots.shape[1] != values.shape[1] or len(knots) not in (1, len(values)):
            raise ValueError(
                f"times has shape {knots.shape}, which does not match survival's {values.shape}."
            )
        if not (np.isfinite(knots).all() and (knots[:, 1:] >= knots[:, :-1]).all()):
            raise ValueError("times must be finite and non-decreasing.")
        if not (values.min() >= -_FLOAT32_TOLERANCE and values.max() <= 1 + _FLOAT32_TOLERANCE):
            raise ValueError(
                f"survival must lie within [0, 1] and contain no NaN, got values from "
                f"{values.min():g} to {values.max():g}."
            )
        if (values[:, 1:] > values[:, :-1] + _FLOAT32_TOLERANCE).any():
            raise ValueError("survival must be non-increasing in time.")
        steps = StepCurves.from_survival(knots, np.minimum.accumulate(values.clip(0, 1), axis=1))
        return cls(StepTable(steps), np.arange(len(values)), Domain(float(horizon)))

    @classmethod
    def from_samples(cls, samples: ArrayLike) -> Self:
        """Create empirical distributions from samples.

        Parameters
        ----------
        samples : array-like of shape (n, K)
            K draws per row, or the quantiles at the levels (k + 0.5) / K.

        Returns
        -------
        Distribution
            One distribution per row.
        """
        steps = StepCurves.from_sorted_samples(np.sort(_check_finite(samples, "samples"), axis=1))
        return cls(StepTable(steps), np.arange(len(steps.knots)), Domain(is_time=False))

    @classmethod
    def from_incidence(
        cls, times: ArrayLike, incidence: Mapping[Cause, ArrayLike], horizon: float = np.inf
    ) -> Self:
        """Create step distributions with competing causes from cumulative incidences.

        Parameters
        ----------
        times : array-like of shape (T,)
            The non-decreasing times of the steps.
        incidence : mapping of cause to array-like of shape (n, T)
            Each cause's cumulative incidence at `times`.
        horizon : float, default=inf
            The last follow-up time.

        Returns
        -------
        Distribution
            One distribution per row.
        """
        incidences = np.stack([np.atleast_2d(values) for values in incidence.values()], axis=1)
        all_cause = cls.from_survival(times, 1 - incidences.sum(1))
        steps = StepCurves.from_survival(np.array(times, float), all_cause.survival(times))
        padded_incidences = np.pad(incidences, [(0, 0), (0, 0), (1, 0)])
        curves = CompetingStepCurves(steps.knots, steps.cumulative_hazards, padded_incidences)
        domain = Domain(float(horizon), causes=tuple(incidence))
        return cls(StepTable(curves), all_cause._rows, domain)

    @classmethod
    def from_proportional_hazards(
        cls,
        times: ArrayLike,
        cumulative_hazard: ArrayLike,
        risk: ArrayLike,
        horizon: float = np.inf,
    ) -> Self:
        """Create step distributions from a baseline cumulative hazard and relative risks.

        Parameters
        ----------
        times : array-like of shape (T,)
            The non-decreasing times of the steps.
        cumulative_hazard : array-like of shape (T,)
            The baseline cumulative hazard at `times`.
        risk : array-like of shape (n,)
            The factor by which each row multiplies the baseline.
        horizon : float, default=inf
            The last follow-up time.

        Returns
        -------
        Distribution
            One distribution per row.
        """
        knots = _check_finite(times, "times")
        baseline_values = np.r_[0, _check_finite(cumulative_hazard, "cumulative_hazard")]
        baseline = StepCurves(knots[None], baseline_values[None])
        source = ProportionalHazards(baseline, _check_finite(risk, "risk"))
        return cls(source, np.arange(len(source.risk)), Domain(float(horizon)))

    @classmethod
    def from_residuals(
        cls, location: ArrayLike, residuals: ArrayLike, scale: ArrayLike = 1
    ) -> Self:
        """Create the empirical distributions of ``location[i] + scale[i] * residuals``.

        Parameters
        ----------
        location : array-like of shape (n,)
            The point predictions.
        residuals : array-like of shape (K,)
            The residual sample, shared by all rows.
        scale : float or array-like of shape (n,), default=1
            The factor applied to the residuals.

        Returns
        -------
        Distribution
            One distribution per row.
        """
        locations = _check_finite(location, "location")
        scales = _check_finite(scale, "scale") * np.ones(len(locations))
        sample = np.sort(_check_finite(residuals, "residuals"))
        source = LocationScaleSample(locations, scales, sample)
        return cls(source, np.arange(len(locations)), Domain(is_time=False))

    @classmethod
    def average(cls, distributions: Sequence[Self]) -> Self:
        """Average the survival functions of several step distributions.

        Parameters
        ----------
        distributions : sequence of Distribution
            Predictions for the same subjects, from `from_survival`, `from_samples` or another
            constructor of step curves.

        Returns
        -------
        Distribution
            The equally weighted mixture, with the largest of the horizons.
        """
        lengths = [len(member) for member in distributions]
        if len(set(lengths)) != 1:
            raise ValueError(f"distributions must have equal lengths, got {lengths}.")
        if any(member._thresholds is not None for member in distributions):
            raise ValueError("Call average before given_survival_to, not after it.")
        source = StepAverage(
            [member._source for member in distributions], [member._rows for member in distributions]
        )
        source.compute_curves(np.arange(1))  # raises early if a member is not a step curve
        horizon = max(member.horizon for member in distributions)
        domain = replace(distributions[0].domain, horizon=horizon)
        return cls(source, np.arange(lengths[0]), domain).cache_curves()

    @property
    def horizon(self) -> float:
        """The last follow-up time; infinite for an uncensored response."""
        return self.domain.horizon

    @property
    def causes(self) -> tuple[Cause, ...]:
        """The competing causes; empty for other outcomes."""
        return self.domain.causes

    @property
    def has_band(self) -> bool:
        """Whether `band` is available, which requires an ensemble's predictions."""
        return self._source.compute_members(self._rows[:1]) is not None

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Self:
        thresholds = None if self._thresholds is None else np.atleast_1d(self._thresholds[index])
        return replace(self, _rows=np.atleast_1d(self._rows[index]), _thresholds=thresholds)

    def __repr__(self) -> str:
        return f"<Distribution of {len(self)} subjects, horizon {self.horizon:g}>"

    def save(self, path: str | PathLike[str]) -> None:
        """Write the predictions to a file, which `nncde.load` reads.

        A model's predictions are stored as the model and the encoded covariates of these subjects.
        Subjects that were removed by indexing are not stored.

        Parameters
        ----------
        path : str or path-like
            The output file. An existing file is replaced atomically.
        """
        unique_rows, inverse = np.unique(self._rows, return_inverse=True)
        subset = replace(self, _source=select_rows(self._source, unique_rows), _rows=inverse)
        container.write_content({"distribution": subset}, path)

    def cache_curves(self) -> Self:
        """Cache the curves on their first evaluation, to speed up later calls.

        Returns
        -------
        Distribution
            The same distributions. They are not cached if that would take over 128 MiB.
        """
        if len(self) * self._source.floats_per_row > _MAX_CACHED_FLOATS:
            return self
        source = CachedSource(self._source, self._rows)
        return replace(self, _source=source, _rows=np.arange(len(self)))

    def _iterate_slices(self, column_count: int) -> Iterator[slice]:
        block_size = max(_BLOCK_FLOATS // max(self._source.floats_per_row, column_count), 1)
        for first_row in range(0, len(self), block_size):
            yield slice(first_row, first_row + block_size)

    def iterate_blocks(self, column_count: int = 1) -> Iterator[tuple[slice, Self]]:
        """Iterate over blocks of rows whose memory use is bounded.

        Parameters
        ----------
        column_count : int, default=1
            The number of values per row that the caller will compute.

        Returns
        -------
        iterator of (slice, Distribution)
            The rows of each block, and their cached distributions.
        """
        for rows in self._iterate_slices(column_count):
            yield rows, self[rows].cache_curves()

    def _apply_condition(self, curves: Curves, rows: slice) -> Curves:
        if self._thresholds is None:
            return curves
        return ConditionalCurves(curves, self._thresholds[rows, None])

    def _map_blocks(self, function: _CurveFunction, values: ArrayLike) -> np.ndarray:
        """Evaluate ``function(curves, values)`` one block of rows at a time."""
        values = np.atleast_2d(convert_to_floats(values))
        if values.ndim > 2 or len(values) not in (1, len(self)) or np.isnan(values).any():
            raise ValueError(
                f"Expected numbers without NaN, of shape (T,) or ({len(self)}, T). Got shape "
                f"{values.shape} with {np.isnan(values).sum()} NaN."
            )
        result = _allocate_output(len(self), values.shape[1])
        floats_per_time = min(self._source.floats_per_row, _FLOATS_PER_TIME)
        for rows in self._iterate_slices(values.shape[1] * floats_per_time):
            curves = self._apply_condition(self._source.compute_curves(self._rows[rows]), rows)
            result[rows] = function(curves, values if len(values) == 1 else values[rows])
        return result

    def _mask_beyond_horizon(
        self, result: np.ndarray, is_beyond: np.ndarray, quantity_name: str
    ) -> np.ndarray:
        """Set `result` to NaN, and warn, where `is_beyond` or a threshold exceeds the horizon."""
        if self._thresholds is not None:
            is_beyond = is_beyond | (self._thresholds > self.horizon)[:, None]
        if is_beyond.any():
            result[np.broadcast_to(is_beyond, result.shape)] = np.nan
            warnings.warn(
                f"{quantity_name} past the last follow-up ({self.horizon:g}) are NaN. Use "
                "restricted_mean() or earlier times, or call extrapolated() to extend the last "
                "hazard rate.",
                BeyondFollowUpWarning,
                stacklevel=3,
            )
        return result

    def _mask_before_entry(self, result: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Set `result` to NaN, and warn, at `times` before the earliest entry in training.

        Survival to time 0, and to a row's threshold, is certain and remains defined.
        """
        entry = self.domain.earliest_entry
        survived_times = 0 if self._thresholds is None else self._thresholds.clip(0)[:, None]
        if np.isfinite(entry) and (is_early := (survived_times < times) & (times < entry)).any():
            result[np.broadcast_to(is_early, result.shape)] = np.nan
            warnings.warn(
                f"Values before the earliest delayed entry ({entry:g}) are NaN, because no "
                "training subject was observed then. Use later times, or call "
                f"given_survival_to({entry:g}).",
                BeyondFollowUpWarning,
                stacklevel=3,
            )
        return result

    def _evaluate_curves(self, function: _CurveFunction, times: ArrayLike) -> np.ndarray:
        grid = np.atleast_2d(convert_to_floats(times))
        values = self._mask_before_entry(self._map_blocks(function, grid), grid)
        return self._mask_beyond_horizon(values, grid > self.horizon, "Values")

    def cumulative_hazard(self, times: ArrayLike) -> np.ndarray:
        """Evaluate the cumulative hazard function.

        Parameters
        ----------
        times : float or array-like of shape (T,) or (n, T)
            The evaluation times, shared by all subjects or separate for each.

        Returns
        -------
        ndarray of shape (n, T)
            -log S(t).
        """
        return self._evaluate_curves(
            lambda curves, grid: curves.compute_cumulative_hazard(grid), times
        )

    def survival(self, times: ArrayLike) -> np.ndarray:
        """Evaluate the survival function.

        Parameters
        ----------
        times : float or array-like of shape (T,) or (n, T)
            The evaluation times, shared by all subjects or separate for each.

        Returns
        -------
        ndarray of shape (n, T)
            P(T > t).
        """
        return self._evaluate_curves(
            lambda curves, grid: np.exp(-curves.compute_cumulative_hazard(grid)), times
        )

    def cdf(self, times: ArrayLike) -> np.ndarray:
        """Evaluate the cumulative distribution function.

        Parameters
        ----------
        times : float or array-like of shape (T,) or (n, T)
            The evaluation times, shared by all subjects or separate for each.

        Returns
        -------
        ndarray of shape (n, T)
            P(T <= t).
        """
        return self._evaluate_curves(
            lambda curves, grid: -np.expm1(-curves.compute_cumulative_hazard(grid)), times
        )

    def hazard(self, times: ArrayLike) -> np.ndarray:
        """Evaluate the hazard function.

        Parameters
        ----------
        times : float or array-like of shape (T,) or (n, T)
            The evaluation times, shared by all subjects or separate for each.

        Returns
        -------
        ndarray of shape (n, T)
            The event rate at t, conditional on survival to t.
        """
        return self._evaluate_curves(lambda curves, grid: curves.compute_hazard(grid), times)

    def pdf(self, times: ArrayLike) -> np.ndarray:
        """Evaluate the probability density function.

        Parameters
        ----------
        times : float or array-like of shape (T,) or (n, T)
            The evaluation times, shared by all subjects or separate for each.

        Returns
        -------
        ndarray of shape (n, T)
            The density, excluding point masses. For a step or integer distribution, the density of
            its histogram.
        """
        return self._evaluate_curves(lambda curves, grid: curves.compute_density(grid), times)

    def pmf(self, values: ArrayLike) -> np.ndarray:
        """Evaluate the probability mass function.

        Parameters
        ----------
        values : float or array-like of shape (T,) or (n, T)
            The outcome values, shared by all subjects or separate for each.

        Returns
        -------
        ndarray of shape (n, T)
            P(T = value), which is 0 where the distribution is continuous.
        """
        return self._evaluate_curves(lambda curves, grid: curves.compute_point_mass(grid), values)

    def _get_cause_index(self, cause: Cause) -> int:
        labels = [normalize_label(known_cause) for known_cause in self.causes]
        if normalize_label(cause) not in labels:
            raise ValueError(f"There is no cause {cause!r}. The causes are {list(self.causes)}.")
        return labels.index(normalize_label(cause))

    def incidence(self, times: ArrayLike, cause: Cause) -> np.ndarray:
        """Evaluate the cumulative incidence function of one cause.

        Parameters
        ----------
        times : float or array-like of shape (T,) or (n, T)
            The evaluation times, shared by all subjects or separate for each.
        cause : str or int
            An element of `causes`.

        Returns
        -------
        ndarray of shape (n, T)
            P(T <= t, cause). The incidences of all causes sum to `cdf`.
        """
        cause_index = self._get_cause_index(cause)
        return self._evaluate_curves(
            lambda curves, grid: curves.compute_incidence(grid, cause_index), times
        )

    def quantile(self, level: ArrayLike) -> np.ndarray:
        """Evaluate the quantile function.

        Parameters
        ----------
        level : float or array-like of shape (K,) or (n, K)
            Probabilities strictly between 0 and 1.

        Returns
        -------
        ndarray of shape (n,) or (n, K)
            The smallest t with cdf(t) >= level. The shape is (n,) for a scalar `level`.
        """
        levels = np.asarray(level, float)
        if not np.all((levels > 0) & (levels < 1)):
            raise ValueError(f"Quantile levels must lie strictly between 0 and 1, got {levels}.")
        quantiles = self._map_blocks(
            lambda curves, target: curves.invert_cumulative_hazard(target), -np.log1p(-levels)
        )
        quantiles = self._mask_beyond_horizon(quantiles, quantiles > self.horizon, "Quantiles")
        return quantiles[:, 0] if levels.ndim == 0 else quantiles

    def median(self) -> np.ndarray:
        """Compute the median.

        Returns
        -------
        ndarray of shape (n,)
            The 0.5 quantile.
        """
        return self.quantile(0.5)

    def interval(self, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """Compute the equal-tailed prediction interval for the outcome.

        Parameters
        ----------
        level : float, default=0.9
            The coverage probability.

        Returns
        -------
        lower, upper : ndarray of shape (n,)
            The limits of the interval.
        """
        _check_level(level)
        lower, upper = self.quantile([(1 - level) / 2, (1 + level) / 2]).T
        return lower, upper

    def restricted_mean(self, horizon: ArrayLike) -> np.ndarray:
        """Compute the restricted mean.

        Parameters
        ----------
        horizon : float or array-like of shape (n,)
            The upper limit, shared by all subjects or separate for each.

        Returns
        -------
        ndarray of shape (n,)
            E[min(T, horizon)].
        """
        limit = convert_to_floats(horizon).reshape(-1, 1)
        means = self._map_blocks(lambda curves, stop: curves.compute_restricted_mean(stop), limit)
        means = self._mask_before_entry(means, limit)
        return self._mask_beyond_horizon(means, limit > self.horizon, "Means")[:, 0]

    @cached_property
    def _unmasked_means(self) -> np.ndarray:
        """Several metrics need the mean, which is an integral over each curve."""
        return self._map_blocks(lambda curves, stop: curves.compute_restricted_mean(stop), np.inf)

    def mean(self) -> np.ndarray:
        """Compute the mean.

        Returns
        -------
        ndarray of shape (n,)
            E[T], or NaN where over 1% of the probability lies past the last follow-up.
        """
        means = self._unmasked_means.copy()
        if np.isfinite(self.horizon):
            is_beyond = self.survival(self.horizon) > _MAX_MASS_BEYOND_HORIZON
            means = self._mask_beyond_horizon(means, is_beyond, "Means")
        return means[:, 0]

    def compute_paper_mean(self) -> np.ndarray:
        """Compute the mean by the sum in section 3.2 of the paper.

        The CDF of equation 7 ends below 1. `mean` assigns the remaining mass to the largest
        response, whereas this sum omits it, and so is not shift-equivariant. For any other
        method than ``NNCDERegressor.paper()`` the two are equal.

        Returns
        -------
        ndarray of shape (n,)
            The sum of t (F(t) - F(previous t)) over the training responses t.
        """
        tail_moments = self._map_blocks(lambda curves, _: curves.get_tail_moments(), np.inf)
        return self.mean() - tail_moments[:, 0]

    def sample(self, size: int = 1, random_state: Any = None) -> np.ndarray:
        """Draw random outcomes.

        Parameters
        ----------
        size : int, default=1
            The number of draws per subject.
        random_state : int, numpy.random.Generator or None, default=None
            The seed or generator.

        Returns
        -------
        ndarray of shape (n, size)
            Independent draws.
        """
        levels = _allocate_output(len(self), size)
        np.random.default_rng(random_state).random(out=levels)
        return self.quantile(np.maximum(levels, np.finfo(float).tiny, out=levels))

    def given_survival_to(self, time: ArrayLike) -> Self:
        """Condition on T > time, keeping the time origin.

        Parameters
        ----------
        time : float or array-like of shape (n,)
            The time survived, shared by all subjects or separate for each.

        Returns
        -------
        Distribution
            The distributions with the survival function S(t) / S(time) for t >= time.
        """
        thresholds = convert_to_floats(time).copy()
        if thresholds.shape not in ((), (1,), (len(self),)) or not np.isfinite(thresholds).all():
            raise ValueError(
                f"time must be one finite value, or one for each of the {len(self)} subjects, "
                f"got {thresholds}."
            )
        thresholds = np.broadcast_to(thresholds, len(self))
        if self._thresholds is not None:
            thresholds = np.maximum(thresholds, self._thresholds)
        return replace(self, _thresholds=thresholds)

    def shift_by(self, origin: ArrayLike) -> Self:
        """Shift the distributions along the time axis.

        Parameters
        ----------
        origin : float or array-like of shape (n,)
            The offset, shared by all subjects or separate for each.

        Returns
        -------
        Distribution
            The distributions of ``origin + T``.
        """
        origins = np.broadcast_to(_check_finite(origin, "origin"), len(self))
        return replace(
            self,
            _source=ShiftedSource(self._source, self._rows, origins),
            _rows=np.arange(len(self)),
            _thresholds=None if self._thresholds is None else self._thresholds + origins,
            domain=replace(
                self.domain,
                horizon=self.horizon + float(origins.min()),
                earliest_entry=self.domain.earliest_entry + float(origins.min()),
            ),
        )

    def extrapolated(self) -> Self:
        """Assume that the hazard rate stays constant after the last follow-up.

        For a model's predictions, that rate is each subject's average over a final period with
        about 60 events.

        Returns
        -------
        Distribution
            The same distributions, with an infinite `horizon`.
        """
        return replace(self, domain=replace(self.domain, horizon=np.inf))

    def band(
        self, times: ArrayLike, level: float = 0.9, cause: Cause | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Compute a pointwise confidence band for the true survival curve, from the ensemble.

        Parameters
        ----------
        times : float or array-like of shape (T,) or (n, T)
            The evaluation times, shared by all subjects or separate for each.
        level : float, default=0.9
            The confidence level.
        cause : str or int, optional
            If given, the band is for the cumulative incidence of this cause.

        Returns
        -------
        lower, upper : ndarray of shape (n, T)
            The confidence limits. Without `cause`, ``1 - upper`` and ``1 - lower`` are those of the
            CDF.
        """
        _check_level(level)

        def compute_band_statistic(curves: Curves, grid: np.ndarray) -> np.ndarray:
            """Return the cumulative hazard or, for a cause, the subdistribution's."""
            if cause is None:
                return curves.compute_cumulative_hazard(grid)
            incidence = curves.compute_incidence(grid, self._get_cause_index(cause))
            return -np.log1p(-incidence.clip(0, 1 - np.finfo(float).eps))

        estimate = self._evaluate_curves(compute_band_statistic, times)
        grid = np.broadcast_to(np.atleast_2d(convert_to_floats(times)), estimate.shape)
        limits = np.empty((2, *estimate.shape))
        for rows in self._iterate_slices(estimate.shape[1] * _FLOATS_PER_TIME):
            members, weights = self._compute_member_curves(rows)
            values = np.array([compute_band_statistic(member, grid[rows]) for member in members])
            limits[:, rows] = compute_jackknife_band(estimate[rows], values, weights, level)
        upper, lower = np.exp(-limits)
        return (lower, upper) if cause is None else (1 - upper, 1 - lower)

    def compute_members(self) -> tuple[list[Self], np.ndarray]:
        """Compute the predictions of each member of the ensemble.

        Returns
        -------
        members : list of Distribution
            One per learner and fold.
        weights : ndarray
            The members' weights in the ensemble.
        """
        member_curves, weights = self._compute_member_curves(slice(None))
        floats_per_row = self._source.floats_per_row // len(member_curves)
        sources = [InMemorySource(curves, floats_per_row) for curves in member_curves]
        rows = np.arange(len(self))
        return [replace(self, _source=source, _rows=rows) for source in sources], weights

    def _compute_member_curves(self, rows: slice) -> WeightedMembers:
        weighted_members = self._source.compute_members(self._rows[rows])
        if weighted_members is None:
            raise ValueError("Only an ensemble's predictions have members and a band.")
        member_curves, weights = weighted_members
        return [self._apply_condition(curves, rows) for curves in member_curves], weights

    def plot(self, ax: Axes | None = None, **options: Any) -> Axes:
        """Plot survival curves, a response's CDFs, or the first subject's stacked incidences.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default, those of a new figure.
        **options : dict
            `times`, `labels` and, without causes, `level`. See `nncde.plots.survival_curves`.

        Returns
        -------
        matplotlib.axes.Axes
            The axes.
        """
        from nncde.curves import drawing  # matplotlib is slow to import

        if self.causes:
            return drawing.plot_incidences(self, ax=ax, **options)
        if self.domain.is_time:
            return drawing.survival_curves(self, ax=ax, **options)
        return drawing.cdfs(self, ax=ax, **options)


def _check_finite(values: ArrayLike, parameter_name: str) -> np.ndarray:
    """Return a float copy of `values`, which must be finite."""
    array = np.array(values, float)
    if not np.isfinite(array).all():
        raise ValueError(f"{parameter_name} must be finite, got {array[~np.isfinite(array)][0]}.")
    return array


def _check_level(level: float) -> None:
    if not 0 < level < 1:
        raise ValueError(f"level must lie strictly between 0 and 1, got {level}.")


def check_output_size(row_count: int, column_count: int) -> None:
    """Raise ValueError if a result of this shape would exceed `MAX_OUTPUT_VALUES` (4 GB)."""
    if row_count * column_count > MAX_OUTPUT_VALUES:
        raise ValueError(
            f"{row_count:,} rows by {column_count:,} values is more than the limit of "
            f"{MAX_OUTPUT_VALUES:,} in one result. Request fewer values, or slice the rows."
        )


def _allocate_output(row_count: int, column_count: int) -> np.ndarray:
    check_output_size(row_count, column_count)
    return np.empty((row_count, column_count))
