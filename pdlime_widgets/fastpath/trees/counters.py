"""CatBoost's counters: statistics of the target, looked up by a hash of one or more features."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_MULTIPLIER = np.uint64(0x4906BA494954CB65)


class Counter(NamedTuple):
    """A column that is looked up from others.

    Attributes
    ----------
    parents : list of int
        Those columns. The first hold levels' hashes, and the rest count as above a border or not.
    borders : list of float
        One for each of the rest.
    keys : ndarray of uint64
        The combinations that were seen in training, in order.
    values : ndarray
        One for each, then one for any other.
    """

    parents: list[int]
    borders: list[float]
    keys: np.ndarray
    values: np.ndarray

    def parts(self, parents: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Return all that matters of the parents' values."""
        n = len(parents) - len(self.borders)
        above = (x > border for x, border in zip(parents[n:], self.borders, strict=True))
        return [part.astype(np.int64).view(np.uint64) for part in (*parents[:n], *above)]

    def look_up(self, parts: Sequence[np.ndarray]) -> np.ndarray:
        """Return the column's values for `parts` that broadcast together."""
        place = self.keys.searchsorted(key := _combined(parts))
        return self.values.take(np.where(self.keys.take(place, mode="clip") == key, place, -1))


def indicator(parent: int, level: int) -> Counter:
    """Return the column that is 1 where another holds this hash, and else 0."""
    key = _combined([np.array([level], dtype=np.int64).view(np.uint64)])
    return Counter([parent], [], key, np.array([1.0, 0.0]))


def _combined(parts: Sequence[np.ndarray]) -> np.ndarray:
    key: np.ndarray = np.zeros(1, dtype=np.uint64)
    for part in parts:
        key = _MULTIPLIER * (key + _MULTIPLIER * part)
    return key
