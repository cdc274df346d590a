"""A continuous latent distribution, of which a part is rounded to equally spaced heaps."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from nncde.curves.base import Curves

_TINY = np.finfo(float).tiny


@dataclass(frozen=True)
class HeapedCurves(Curves):
    """Moves a fraction of the mass within half of `width` of each location to that location."""

    latent: Curves
    locations: np.ndarray  # (K,), `width` apart
    probabilities: np.ndarray  # (K,), below 1
    width: float

    def take_rows(self, rows: Any) -> Self:
        return replace(self, latent=self.latent.take_rows(rows))

    def _find_heaps(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each time's nearest location, and its probability of being rounded."""
        positions = np.nan_to_num(np.round((times - self.locations[0]) / self.width), nan=-1)
        indices = positions.clip(0, len(self.locations) - 1).astype(int)
        probabilities = np.where(indices == positions, self.probabilities[indices], 0)
        return self.locations[indices], probabilities

    def _mix_cumulative_hazards(
        self, times: np.ndarray, edges: np.ndarray, probabilities: np.ndarray
    ) -> np.ndarray:
        """Mix the latent survival at `times` and, with `probabilities`, at `edges`."""
        exact, rounded = map(self.latent.compute_cumulative_hazard, (times, edges))
        with np.errstate(divide="ignore"):
            log_rounded = np.log(probabilities) - rounded
        return np.maximum(-np.logaddexp(np.log1p(-probabilities) - exact, log_rounded), 0)

    def compute_cumulative_hazard(self, times: np.ndarray) -> np.ndarray:
        locations, probabilities = self._find_heaps(times)
        edges = locations + np.where(times >= locations, self.width, -self.width) / 2
        return self._mix_cumulative_hazards(times, edges, probabilities)

    def compute_left_limit(self, times: np.ndarray) -> np.ndarray:
        return self.compute_cumulative_hazard(np.nextafter(times, -np.inf))

    def compute_hazard(self, times: np.ndarray) -> np.ndarray:
        _, probabilities = self._find_heaps(times)
        hazard_offset = self.compute_cumulative_hazard(times)
        return (1 - probabilities) * self.latent.compute_scaled_density(times, hazard_offset)

    def invert_cumulative_hazard(self, cumulative_hazard: np.ndarray) -> np.ndarray:
        # Rounding keeps mass in its window, so the latent quantile identifies the window.
        latent_times = self.latent.invert_cumulative_hazard(cumulative_hazard)
        locations, probabilities = self._find_heaps(latent_times)
        start_survival, heap_survival, stop_survival = (
            np.exp(-self.latent.compute_cumulative_hazard(locations + offset))
            for offset in (-self.width / 2, 0, self.width / 2)
        )
        # The latent survival at the quantile, if that is below or above the heap.
        below, above = (
            (np.exp(-cumulative_hazard) - probabilities * edge_survival) / (1 - probabilities)
            for edge_survival in (start_survival, stop_survival)
        )
        survival = heap_survival.clip(below, above)
        times = self.latent.invert_cumulative_hazard(-np.log(survival.clip(_TINY, 1)))
        times = np.where(survival == heap_survival, locations, times)
        return np.where(probabilities > 0, times, latent_times)

    def get_lower_bound(self) -> np.ndarray:
        return self.latent.get_lower_bound() - self.width / 2

    def integrate_survival(self, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        hazard_offset = self.compute_cumulative_hazard(start)

        def compute_survival(times: np.ndarray) -> np.ndarray:
            return np.exp(hazard_offset - self.latent.compute_cumulative_hazard(times))

        integral = compute_survival(start) * self.latent.integrate_survival(start, stop)
        for location, probability in zip(self.locations, self.probabilities, strict=True):
            edges = location + self.width * np.array([[-0.5, 0, 0.5]])
            limits = np.clip(edges, start, stop)
            # The survival of a rounded value is constant on each half of the window.
            is_reached = start < edges[:, 1:]
            levels = compute_survival(np.where(is_reached, edges[:, ::2], start))
            rounded = (levels * np.diff(limits)).sum(1, keepdims=True)
            first, last = limits[:, :1], limits[:, -1:]
            exact = compute_survival(first) * self.latent.integrate_survival(first, last)
            integral = integral + probability * (rounded - exact)
        return integral
