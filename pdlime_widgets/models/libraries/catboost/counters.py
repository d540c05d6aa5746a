"""CatBoost's counters: statistics of the target, looked up by a hash of one or more features."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_MULTIPLIER = np.uint64(0x4906BA494954CB65)


class Counter(NamedTuple):
    """A column that is looked up from others. It is a `fastpath.trees.oblivious.CombinedColumn`."""

    parents: list[int]  # The first hold hashes of levels, and the last `len(borders)` hold numbers.
    borders: list[float]  # For each number, all that counts is whether it is above its border.
    keys: np.ndarray  # The uint64 hashes of the combinations that were seen in training, sorted
    values: np.ndarray  # The value for each key, and then one for any unseen combination

    def parts(self, parents: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Reduce the values of each parent to its part of the key."""
        n = len(parents) - len(self.borders)
        above = (x > border for x, border in zip(parents[n:], self.borders, strict=True))
        return [part.astype(np.int64).view(np.uint64) for part in (*parents[:n], *above)]

    def look_up(self, parts: Sequence[np.ndarray]) -> np.ndarray:
        """Return the column's values for `parts` that broadcast together."""
        position = self.keys.searchsorted(key := _hash(parts))
        is_seen = self.keys.take(position, mode="clip") == key
        return self.values.take(np.where(is_seen, position, -1))


def indicator(parent: int, level: int) -> Counter:
    """Return a column that is 1 where the parent holds this level's hash, and 0 elsewhere."""
    key = _hash([np.array([level], dtype=np.int64).view(np.uint64)])
    return Counter([parent], [], key, np.array([1.0, 0.0]))


def _hash(parts: Sequence[np.ndarray]) -> np.ndarray:
    key: np.ndarray = np.zeros(1, dtype=np.uint64)
    for part in parts:
        key = _MULTIPLIER * (key + _MULTIPLIER * part)
    return key
