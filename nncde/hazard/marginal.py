"""The marginal hazard by cell. As a baseline, it removes the effect of time's unit and skew."""

from typing import NamedTuple

import numpy as np

from nncde.data.episodes import Episodes

_PRIOR_EVENT_COUNT = 10
_NEIGHBOUR_WEIGHT = 0.25  # multiplied once for each cell of distance
_CAUSE_NEIGHBOUR_WEIGHT = 0.7  # cause proportions vary more slowly than the hazard
_MAX_EM_STEPS, _EM_TOLERANCE = 50, 1e-3
_MIN_NEIGHBOUR_WEIGHT = 1e-9
_CAUSE_PSEUDO_COUNT = _SPIKE_PSEUDO_COUNT = 0.5
# Floors of an interval's probability: relative to survival at its start, and absolute.
_MIN_RELATIVE_PROBABILITY, _MIN_PROBABILITY = 1e-12, 1e-300


class _CellTotals(NamedTuple):
    events: np.ndarray  # (causes, cells)
    exposure: np.ndarray  # (cells,)


def _sum_overlaps(
    edges: np.ndarray, ends: np.ndarray, cell: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """Sum the weighted overlaps of intervals with each cell. `ends` and `cell` are (2, n)."""

    def sum_lengths_until(times: np.ndarray, time_cell: np.ndarray) -> np.ndarray:
        weight_beyond = np.bincount(time_cell, weight, len(edges))[:0:-1].cumsum()[::-1]
        partial_lengths = weight * (times - edges[time_cell])
        partial_sums = np.bincount(time_cell, partial_lengths, len(weight_beyond))
        return weight_beyond * np.diff(edges) + partial_sums

    return np.maximum(sum_lengths_until(ends[1], cell[1]) - sum_lengths_until(ends[0], cell[0]), 0)


def sum_observed(
    knots: np.ndarray, episodes: Episodes, weight: np.ndarray, cause_count: int
) -> _CellTotals:
    """Sum the observed time at risk and the exactly observed events in each cell."""
    ends, cell_count = np.array([episodes.start, episodes.stop]), len(knots) - 1
    cell, weight = np.searchsorted(knots[1:-1], ends), weight[episodes.row]
    exact_weight = np.where(episodes.event & ~episodes.is_interval_censored, weight, 0)
    events = np.bincount(
        episodes.cause_codes * cell_count + cell[1], exact_weight, cause_count * cell_count
    )
    return _CellTotals(
        events.reshape(cause_count, cell_count), _sum_overlaps(knots, ends, cell, weight)
    )


def _estimate_by_em(
    knots: np.ndarray,
    observed: _CellTotals,
    interval_episodes: Episodes,
    weight: np.ndarray,
    spike_cells: tuple[int, ...] = (),
) -> np.ndarray:
    """Estimate the hazard by EM, distributing interval-censored events over their intervals."""
    if not len(interval_episodes):
        return _estimate_hazard(knots, observed, spike_cells)
    ends, weight = (
        np.array([interval_episodes.stop, interval_episodes.upper_times]),
        weight[interval_episodes.row],
    )
    cell = np.searchsorted(knots[1:-1], ends)
    cause_masks = [interval_episodes.cause_codes == cause for cause in range(len(observed.events))]
    rates = np.full(observed.events.shape, 1 / np.ptp(knots) / len(cause_masks))
    for _ in range(_MAX_EM_STEPS):
        all_cause_rates = rates.sum(0)
        cumulative_hazard = np.r_[0, np.cumsum(all_cause_rates * np.diff(knots))]
        survival = np.exp(-cumulative_hazard[cell] - all_cause_rates[cell] * (ends - knots[cell]))
        min_probability = _MIN_RELATIVE_PROBABILITY * survival[0] + _MIN_PROBABILITY
        scaled_weight = weight / np.maximum(survival[0] - survival[1], min_probability)
        negative_survival = -np.exp(-cumulative_hazard)
        events = np.array(
            [
                _sum_overlaps(
                    negative_survival, -survival[:, mask], cell[:, mask], scaled_weight[mask]
                )
                for mask in cause_masks
            ]
        )
        exposure = events.sum(0) / all_cause_rates - _sum_overlaps(
            knots, ends, cell, scaled_weight * survival[1]
        )
        previous_rates = rates
        totals = _CellTotals(observed.events + events, observed.exposure + exposure.clip(0))
        rates = _estimate_hazard(knots, totals, spike_cells)
        if np.allclose(rates, previous_rates, rtol=_EM_TOLERANCE, atol=0):
            break
    return rates


def _estimate_hazard(
    knots: np.ndarray, totals: _CellTotals, spike_cells: tuple[int, ...]
) -> np.ndarray:
    """Return smoothed hazards, except in `spike_cells`, which are estimated separately."""
    if not spike_cells:
        return _smooth_hazard(totals)
    cells, cause_count = list(spike_cells), len(totals.events)
    pseudo_events = _SPIKE_PSEUDO_COUNT / cause_count
    spike_rates = (totals.events[:, cells] + pseudo_events) / (
        totals.exposure[cells] + _SPIKE_PSEUDO_COUNT * np.diff(knots)[cells]
    )
    # The pseudo-events keep the other cells' hazards positive if all events are in spikes.
    background_events = totals.events.copy()
    background_events[:, cells] = pseudo_events / len(cells)
    rates = _smooth_hazard(_CellTotals(background_events, totals.exposure))
    rates[:, cells] = spike_rates
    return rates


def _smooth_hazard(totals: _CellTotals) -> np.ndarray:
    """Return hazards in which cells with few events borrow strength from their neighbours."""
    events, cell = totals.events.sum(0), np.arange(len(totals.exposure))
    distance = np.abs(cell[:, None] - cell)
    kernel = _NEIGHBOUR_WEIGHT**distance + _MIN_NEIGHBOUR_WEIGHT
    shrinkage = 1 / (1 + (kernel @ events) / _PRIOR_EVENT_COUNT)
    kernel = np.where(distance == 0, 1, kernel * shrinkage[:, None])
    return (
        (kernel @ events)
        / (kernel @ totals.exposure)
        * _estimate_cause_proportions(totals.events, distance)
    )


def _estimate_cause_proportions(events: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """Shrink each cell's cause proportions to its neighbours', and those to the overall ones."""
    proportions = (events.sum(1, keepdims=True) + _CAUSE_PSEUDO_COUNT) / (
        events.sum() + _CAUSE_PSEUDO_COUNT * len(events)
    )
    prior = _PRIOR_EVENT_COUNT * len(events)
    for counts in events @ _CAUSE_NEIGHBOUR_WEIGHT**distance, events:
        proportions = (counts + prior * proportions) / (counts.sum(0) + prior)
    return proportions


def estimate_marginal_hazard(
    knots: np.ndarray, episodes: Episodes, weight: np.ndarray, cause_count: int
) -> np.ndarray:
    """Estimate the hazard (causes, cells) from all subjects."""
    interval_episodes = episodes.select_episodes(episodes.is_interval_censored)
    return _estimate_by_em(
        knots, sum_observed(knots, episodes, weight, cause_count), interval_episodes, weight
    )


def estimate_fold_marginal_hazards(
    knots: np.ndarray,
    episodes: Episodes,
    weight: np.ndarray,
    fold: np.ndarray,
    cause_count: int,
    spike_cells: tuple[int, ...] = (),
) -> list[np.ndarray]:
    """Estimate, for each fold, the marginal hazard of the subjects in the other folds."""
    folds = range(int(fold.max()) + 1)
    fold_totals = [
        sum_observed(knots, episodes.select_subjects(fold == index), weight, cause_count)
        for index in folds
    ]
    hazards = []
    for index in folds:
        training_totals = fold_totals[:index] + fold_totals[index + 1 :]
        observed = _CellTotals(
            *(np.sum(counts, axis=0) for counts in zip(*training_totals, strict=True))
        )
        interval_episodes = episodes.select_episodes(
            episodes.is_interval_censored & (fold[episodes.subject] != index)
        )
        hazards.append(_estimate_by_em(knots, observed, interval_episodes, weight, spike_cells))
    return hazards
