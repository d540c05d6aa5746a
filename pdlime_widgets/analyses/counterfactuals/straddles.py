"""Where a grid steps right over a narrow goal, the goal lies between two of its points."""

from typing import NamedTuple

import numpy as np

REACHED = -2
"""In an array of sides: the row is inside the goal."""


class Straddle(NamedTuple):
    """Row ``row`` misses the goal on different sides with its change ``at`` at the two ``ends``."""

    row: int
    at: int
    ends: tuple[float, float]
    sides: tuple[int, int]

    def narrowed(self, places: np.ndarray, sides: np.ndarray, own: float) -> "Straddle":
        """Return the part nearest to ``own`` that still straddles, given points in between."""
        places = np.concatenate([self.ends[:1], places, self.ends[1:]])
        sides = np.concatenate([self.sides[:1], sides, self.sides[1:]])
        crossings = np.flatnonzero(np.diff(sides))
        k = crossings[np.abs(places[crossings] + places[crossings + 1] - 2 * own).argmin()]
        return self._replace(ends=(places[k], places[k + 1]), sides=(sides[k], sides[k + 1]))


def find_straddles(
    features: np.ndarray,
    places: np.ndarray,
    sides: np.ndarray,
    own: np.ndarray,
    own_side: int,
) -> list[Straddle]:
    """Return the pairs of neighbors, along any one feature, on different sides of the goal.

    ``features`` and ``places`` have a row for each scored row. ``own`` has the instance's place
    for each feature, or NaN where nothing lies between two values, as in a category.
    """
    straddles = []
    for at in range(features.shape[1]):
        rows = np.flatnonzero(np.isfinite(own[features[:, at]]))
        if not len(rows):
            continue
        keys = np.column_stack([features[rows], np.delete(places[rows], at, axis=1)])
        _, firsts, lines = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        lines, starts = lines.ravel(), own[features[rows[firsts], at]]
        # A line also holds the feature's own place, which is taken to be on the instance's side.
        # Beside another change that is a guess, and is made only where the line ends short of it.
        below, above = (
            np.bincount(lines, is_past(places[rows, at], starts[lines]))
            for is_past in (np.less, np.greater)
        )
        added = np.flatnonzero((below * above == 0) | (features.shape[1] == 1))
        along = np.concatenate([places[rows, at], starts[added]])
        side = np.concatenate([sides[rows], np.full(len(added), own_side)])
        lines = np.concatenate([lines, added])
        order = np.lexsort((along, lines))
        a, b = order[:-1], order[1:]
        misses = (side[a] != REACHED) & (side[b] != REACHED)
        crosses = (lines[a] == lines[b]) & (side[a] != side[b]) & misses
        straddles += [
            # Of the two, the one that comes first in the arrays is a row that was really scored.
            Straddle(int(rows[min(i, k)]), at, (along[i], along[k]), (side[i], side[k]))
            for i, k in zip(a[crosses].tolist(), b[crosses].tolist(), strict=True)
        ]
    return straddles
