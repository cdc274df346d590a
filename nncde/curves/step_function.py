"""The curve object that scikit-survival's scorers expect, without depending on that package."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class StepFunction:
    """A right-continuous step function on ``[x[0], x[-1]]``.

    Parameters
    ----------
    x : ndarray of shape (T,)
        The increasing knots.
    y : ndarray of shape (T,)
        The value from each knot to the next.
    """

    x: np.ndarray
    y: np.ndarray

    @property
    def domain(self) -> tuple[float, float]:
        """The first and last knot."""
        return float(self.x[0]), float(self.x[-1])

    def __call__(self, times: ArrayLike) -> np.ndarray:
        """Evaluate the function.

        Parameters
        ----------
        times : array-like
            Values within `domain`.

        Returns
        -------
        ndarray
            The function's values, in the shape of `times`.
        """
        times = np.asarray(times, float)
        if not np.all((times >= self.x[0]) & (times <= self.x[-1])):
            raise ValueError(f"times must lie within the follow-up period {self.domain}.")
        return self.y[np.searchsorted(self.x, times, side="right") - 1]
