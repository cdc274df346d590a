"""Detection of bounds and point masses from the frequencies of a response's distinct values."""

import numpy as np

# A value has a point mass if it is _POINT_MASS_RATIO times as frequent as its _NEIGHBOUR_COUNT
# adjacent values on each side. Interior values are many, so they also need significance.
_POINT_MASS_RATIO = 3
_NEIGHBOUR_COUNT = 3
_MIN_BOUND_COUNT = 5
_MIN_INTERIOR_Z_SCORE = 3.5  # of the difference from a neighbour's count
_MIN_INTERIOR_FRACTION = 0.05
# The extreme of 50 rounded normal values reaches this count in about 3 samples of 10,000.
_MIN_EXPECTED_NEXT_COUNT = 12
_MAX_INTERIOR_MASS_COUNT = 5  # each costs one fit of a classifier


def is_bounded(counts: np.ndarray, is_coarse: bool) -> bool:
    """Return whether the extreme value is too frequent to be the end of a tail.

    `counts` holds the frequency of each distinct value, starting at the extreme. `is_coarse` says
    whether all values are expected to tie.
    """
    if len(counts) < 2 or counts[0] < _MIN_BOUND_COUNT:
        return False
    if counts[0] >= _POINT_MASS_RATIO * counts[1 : 1 + _NEIGHBOUR_COUNT].max():
        return True
    # Extrapolate the tail geometrically. If the next value outwards would have been frequent, its
    # absence indicates a bound.
    expected_next_count = counts[0] ** 2 / max(counts[0], counts[1])
    return bool(is_coarse and expected_next_count >= _MIN_EXPECTED_NEXT_COUNT)


def find_interior_mass_indices(counts: np.ndarray, is_integer: bool) -> list[int]:
    """Return the indices of the values, other than the extremes, that have a point mass."""
    min_count = _MIN_INTERIOR_FRACTION * counts.sum()
    indices = []
    for index in np.flatnonzero(counts[1:-1] >= min_count) + 1:
        below, above = counts[:index][-_NEIGHBOUR_COUNT:], counts[index + 1 :][:_NEIGHBOUR_COUNT]
        second_largest, largest = np.sort(np.r_[below, above])[-2:]
        # Among continuous values, the most frequent neighbour may be another point mass.
        count, reference = counts[index], largest if is_integer else second_largest
        z_score = (count - reference) / np.sqrt(count + reference)
        if count >= _POINT_MASS_RATIO * reference and z_score >= _MIN_INTERIOR_Z_SCORE:
            indices.append(int(index))
    most_frequent = sorted(indices, key=lambda index: -counts[index])[:_MAX_INTERIOR_MASS_COUNT]
    return sorted(most_frequent)
