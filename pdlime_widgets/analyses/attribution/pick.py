"""SP-LIME: picks a few explanations that together cover the important features.

This is the submodular pick of Ribeiro, Singh and Guestrin (2016). With W the matrix of weights, one
row for each explanation, feature j has the importance √Σᵢ|Wᵢⱼ|. A feature is covered once a picked
explanation gives it a weight, and rows are picked greedily to cover the most importance.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
import scipy.sparse as sp

from pdlime_widgets.core.notices import Notice
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.results.image import ImageExplanation, ImagePick
from pdlime_widgets.results.pick import Pick
from pdlime_widgets.results.text import TextExplanation


def pick_explanations(
    n: int,
    explanations: Sequence[Explanation],
    positions: Sequence[int],
    notices: tuple[Notice, ...] = (),
) -> Pick:
    """Pick n of the explanations. ``positions`` says where their instances are in the data."""
    picked, coverage = submodular_pick(_weight_matrix(explanations), n)
    result_class: type[Pick] = ImagePick if isinstance(explanations[0], ImageExplanation) else Pick
    return result_class(
        positions=np.asarray(positions, dtype=int)[picked],
        explanations=tuple(explanations[i] for i in picked),
        coverage=coverage,
        method=explanations[0].method,
        notices=notices,
    )


def submodular_pick(weights: sp.csr_array, n: int) -> tuple[list[int], float]:
    """Return the rows of W that are picked, and the share of the importance that they cover.

    Once everything is covered, all rows tie. A tie goes to the row farthest from those picked.
    """
    importance = np.sqrt(abs(weights).sum(axis=0))
    has_weight, squared_norms = (weights != 0).astype(float), weights.power(2).sum(axis=1)
    uncovered, distance_to_picked = importance.copy(), np.full(weights.shape[0], np.inf)
    picked: list[int] = []
    for _ in range(min(n, weights.shape[0])):
        gains = has_weight @ uncovered
        gains[picked] = -np.inf
        tied = np.flatnonzero(gains >= gains.max() * (1 - 1e-12))
        best = int(tied[distance_to_picked[tied].argmax()])
        picked.append(best)
        row = weights[[best]].toarray().ravel()
        uncovered[row != 0] = 0
        distances = squared_norms - 2 * (weights @ row) + squared_norms[best]
        distance_to_picked = np.minimum(distance_to_picked, distances)
    return picked, float(1 - uncovered.sum() / importance.sum()) if importance.any() else 1.0


def _weight_matrix(explanations: Sequence[Explanation]) -> sp.csr_array:
    """Return W, with a column for each feature that any of the explanations uses."""
    columns: dict[Hashable, int] = {}
    cells = [
        (weight, i, columns.setdefault(feature, len(columns)))
        for i, explanation in enumerate(explanations)
        for feature, weight in _comparable_weights(explanation).items()
    ]
    values, i, j = np.array(cells).reshape(-1, 3).T
    # Rounding error in a weight of zero must not count as covering its feature.
    values[np.abs(values) <= 1e-12 * np.abs(values).max(initial=0)] = 0
    shape = (len(explanations), max(len(columns), 1))
    return sp.csr_array((values, (i.astype(int), j.astype(int))), shape=shape)


def _comparable_weights(explanation: Explanation) -> dict[Hashable, float]:
    """Return the weights under keys that mean the same for every instance."""
    keys: Sequence[Hashable] = explanation.features
    if isinstance(explanation, ImageExplanation):
        # A segment's id means nothing in another image, but its color and location do.
        keys = [(explanation.target, appearance) for appearance in explanation.values]
    elif not isinstance(explanation, TextExplanation):
        return dict(zip(keys, explanation.weights.tolist(), strict=True))
    # Several segments, or several occurrences of a word, can share a key.
    totals: dict[Hashable, float] = defaultdict(float)
    for key, weight in zip(keys, explanation.weights, strict=True):
        totals[key] += abs(weight)
    return totals
