"""SP-LIME: the submodular pick of Ribeiro, Singh and Guestrin (2016)."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import scipy.sparse as sp


def weight_matrix(explanations: Sequence[Mapping[Hashable, float]]) -> sp.csr_array:
    """W: a row for each instance, a column for each feature that any of them uses."""
    columns: dict[Hashable, int] = {}
    cells = [
        (weight, i, columns.setdefault(feature, len(columns)))
        for i, weights in enumerate(explanations)
        for feature, weight in weights.items()
    ]
    values, i, j = np.array(cells).reshape(-1, 3).T
    # Rounding error in a weight of zero must not count as covering its feature.
    values[np.abs(values) <= 1e-12 * np.abs(values).max(initial=0)] = 0
    shape = (len(explanations), max(len(columns), 1))
    return sp.csr_array((values, (i.astype(int), j.astype(int))), shape=shape)


def submodular_pick(weights: sp.csr_array, n: int) -> tuple[list[int], float]:
    """Greedily maximise the importance √Σ|W| of the features covered.

    Return the rows picked and the share of importance covered. Among rows that add the same,
    as all do once everything is covered, the one least like those picked goes first.
    """
    importance = np.sqrt(abs(weights).sum(axis=0))
    uses, squares = (weights != 0).astype(float), weights.power(2).sum(axis=1)
    uncovered, nearest = importance.copy(), np.full(weights.shape[0], np.inf)
    picked: list[int] = []
    for _ in range(min(n, weights.shape[0])):
        gains = uses @ uncovered
        gains[picked] = -np.inf
        tied = np.flatnonzero(gains >= gains.max() * (1 - 1e-12))
        best = int(tied[nearest[tied].argmax()])
        picked.append(best)
        row = weights[[best]].toarray().ravel()
        uncovered[row != 0] = 0
        nearest = np.minimum(nearest, squares - 2 * (weights @ row) + squares[best])
    return picked, float(1 - uncovered.sum() / importance.sum()) if importance.any() else 1.0
