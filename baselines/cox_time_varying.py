"""The Cox model for start/stop rows: Newton's method on Breslow's partial likelihood.

scikit-survival has none, and lifelines', which the tests compare with, is too slow for 200
replications of six million rows.
"""

from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from sklearn.base import BaseEstimator

from nncde.data.arrays import parse_path_episodes
from nncde.data.episodes import Episodes, count_times_until
from nncde.distribution import Distribution

_MAX_LOG_RISK = 300  # a step that exceeds it gets an infinite loss, and is rejected
_CACHED_POINT_COUNT = 2  # the current point and the proposed one


class _Expansion(NamedTuple):
    loss: float
    gradient: np.ndarray
    hessian: np.ndarray
    total_risk: np.ndarray  # of each event time's risk set


class _PartialLikelihood:
    """The penalised loss. Rows that are in the same risk sets are summed first, as a group."""

    def __init__(self, X: np.ndarray, y: np.ndarray, ridge: float) -> None:
        event_rows = np.flatnonzero(y["event"])
        self.times, self.event_counts = np.unique(y["stop"][event_rows], return_counts=True)
        self.centre, self.ridge = X[event_rows].mean(0, dtype=float), ridge
        entry_index, exit_index = count_times_until(self.times, y["start"], y["stop"])
        # An interval that contains no event time is in no risk set.
        rows = np.flatnonzero(exit_index > entry_index)
        # NumPy sorts integers of up to 16 bits in linear time.
        index_type = np.min_scalar_type(len(self.times))
        limits = np.array([entry_index[rows], exit_index[rows]], index_type)
        order = np.lexsort(limits)
        limits = limits.take(order, axis=1)
        self.x = np.empty((X.shape[1], len(rows)))  # transposed, to vectorise over the rows
        np.subtract(X.take(rows[order], axis=0).T, self.centre[:, None], out=self.x)
        self.weighted_x = np.empty_like(self.x)
        self.group_starts = np.flatnonzero(np.r_[True, np.diff(limits).any(0)])
        self.group_sizes = np.diff(self.group_starts, append=len(rows))
        self.entry_index, self.exit_index = limits[:, self.group_starts]

    def _sum_over_risk_sets(self, values: np.ndarray) -> np.ndarray:
        """Sum `values`, which has one element per row, over each event time's risk set."""
        group_sums, size = np.add.reduceat(values, self.group_starts), len(self.times) + 1
        changes = np.bincount(self.exit_index, group_sums, size)
        changes -= np.bincount(self.entry_index, group_sums, size)
        # Summing from the last time, where the sums are small, limits cancellation error.
        return np.cumsum(changes[:0:-1])[::-1]

    def expand(self, beta: np.ndarray) -> _Expansion:
        """Return the loss and its derivatives. Centring x on the events cancels their terms."""
        log_risk, counts = beta @ self.x, self.event_counts
        is_overflow = log_risk.max() > _MAX_LOG_RISK
        risk = np.exp(log_risk.clip(-_MAX_LOG_RISK, _MAX_LOG_RISK, out=log_risk), out=log_risk)
        weighted, total = (
            np.multiply(self.x, risk, out=self.weighted_x),
            self._sum_over_risk_sets(risk),
        )
        mean = np.array([self._sum_over_risk_sets(column) for column in weighted]) / total
        cumulative = np.r_[0, np.cumsum(counts / total)]
        group_hazards = cumulative[self.exit_index] - cumulative[self.entry_index]
        weighted *= np.repeat(group_hazards, self.group_sizes)
        hessian = weighted @ self.x.T - (mean * counts) @ mean.T + self.ridge * np.eye(len(beta))
        loss = np.inf if is_overflow else counts @ np.log(total) + self.ridge * beta @ beta / 2
        return _Expansion(loss, mean @ counts + self.ridge * beta, hessian, total)


class CoxTimeVarying(BaseEstimator):
    """`ridge` is the precision of a normal prior on each coefficient."""

    def __init__(self, ridge: float = 0.0) -> None:
        self.ridge = ridge

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        likelihood = _PartialLikelihood(X, y, self.ridge)

        # SciPy requests the loss, the gradient and the Hessian of each point in separate calls.
        @lru_cache(_CACHED_POINT_COUNT)
        def expand(*beta: float) -> _Expansion:
            return likelihood.expand(np.array(beta))

        result = minimize(
            lambda beta: expand(*beta).loss,
            np.zeros(X.shape[1]),
            method="trust-exact",
            jac=lambda beta: expand(*beta).gradient,
            hess=lambda beta: expand(*beta).hessian,
            options={"gtol": 1e-6 * likelihood.event_counts.sum(), "initial_trust_radius": 10},
        )
        if not result.success:
            raise ValueError(f"The Cox model did not converge: {result.message}")
        self.times_, self.centre_ = likelihood.times, likelihood.centre
        self.horizon_, self.coef_ = float(y["stop"].max()), result.x
        self.hazards_ = likelihood.event_counts / expand(*result.x).total_risk
        return self

    def predict_distribution(
        self, X: np.ndarray, intervals: np.ndarray | None = None
    ) -> Distribution:
        if intervals is None:
            path = Episodes.from_single_episodes(
                np.zeros(len(X)), np.ones(len(X)), np.zeros(len(X), bool)
            )
        else:
            path = parse_path_episodes(intervals)
        risk = np.exp((np.asarray(X)[path.row] - self.centre_) @ self.coef_)
        hazards = []
        for first, last in zip(path.first_indices, path.last_indices, strict=True):
            interval_indices = np.searchsorted(path.start[first : last + 1], self.times_)
            hazards.append(np.r_[0, risk[first : last + 1]][interval_indices] * self.hazards_)
        survival = np.exp(-np.cumsum(hazards, axis=1))
        return Distribution.from_survival(self.times_, survival, self.horizon_)
