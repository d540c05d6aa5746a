"""Chooses the K parts that get a weight in LIME's surrogate.

Each way of choosing needs only two arrays: ``gram``, the covariances among the parts, and
``cross``, their covariances with the output. So the cost does not grow with the number of samples.
"""

import warnings

import numpy as np
from scipy.linalg import pinvh
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lars_path_gram

from pdlime_widgets.core.options import check_choice

_SYNONYMS = {
    "forward_selection": "forward",
    "highest_weights": "largest",
    "largest_weight": "largest",
}
"""Other names that are accepted, chiefly those of the ``lime`` package."""


def check_selection(selection: object) -> str:
    """Return the ``selection`` option under its usual name, or raise `InputError`."""
    name = _SYNONYMS.get(selection, selection) if isinstance(selection, str) else selection
    return check_choice("selection", name, tuple(_SELECTIONS))


def select(gram: np.ndarray, cross: np.ndarray, k: int, selection: str) -> np.ndarray:
    """Return the positions of k parts. For independent parts, ``gram`` is just their variances."""
    if k >= len(cross):
        return np.arange(len(cross))
    search, power = _SELECTIONS[selection]
    variances = gram if gram.ndim == 1 else gram.diagonal()
    strength_alone = np.abs(cross) / np.where(variances > 0, variances, np.inf) ** power
    ranking = np.argsort(-strength_alone, kind="stable")
    if gram.ndim == 1 or not strength_alone.any():
        return ranking[:k]
    chosen = search(gram, cross, k)
    # A search stops early once the fit is perfect. Further parts then show their weight of zero.
    return np.concatenate([chosen, ranking[~np.isin(ranking, chosen)]])[:k].astype(int)


def lasso_path(gram: np.ndarray, cross: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the penalties at the path's knots, and the weights there, shape (parts, knots)."""
    # LARS has absolute tolerances, so the problem is scaled to 1 and the answer scaled back.
    gram_scale, cross_scale = gram.diagonal().max(), np.abs(cross).max()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        penalties, _, path = lars_path_gram(
            cross / cross_scale, gram / gram_scale, n_samples=1, method="lasso", max_iter=steps
        )
    return penalties * cross_scale, path * cross_scale / gram_scale


def _first_on_lasso_path(gram: np.ndarray, cross: np.ndarray, k: int) -> np.ndarray:
    """Return the parts that are in use just before the lasso path first uses more than k."""
    for steps in (k + 1, 8 * k + 16):  # A part can leave the path again, which costs extra steps.
        in_use = lasso_path(gram, cross, steps)[1] != 0
        too_many = np.flatnonzero(in_use.sum(axis=0) > k)
        if len(too_many):
            return np.flatnonzero(in_use[:, too_many[0] - 1])
    return np.flatnonzero(in_use[:, -1])


def _forward_selection(gram: np.ndarray, cross: np.ndarray, k: int) -> np.ndarray:
    """Add, one at a time, the part that raises R² most.

    Each chosen part is projected out of the others, as in a pivoted Cholesky factorization.
    """
    variance_left, negligible = gram.diagonal().copy(), 1e-10 * gram.diagonal()
    cross, factor, chosen = cross.copy(), np.zeros((k, len(cross))), []
    for step in range(k):
        gains = cross**2 / np.where(variance_left > negligible, variance_left, np.inf)
        best = int(gains.argmax())
        if not gains[best]:
            break
        chosen.append(best)
        factor[step] = (gram[best] - factor[:, best] @ factor) / np.sqrt(variance_left[best])
        cross -= factor[step] * cross[best] / np.sqrt(variance_left[best])
        variance_left -= factor[step] ** 2
    return np.array(chosen, dtype=int)


def _largest_weights(gram: np.ndarray, cross: np.ndarray, k: int) -> np.ndarray:
    """Return the parts with the largest weights in a fit of all the parts."""
    return np.argsort(-np.abs(invert(gram) @ cross), kind="stable")[:k]


_SELECTIONS = {
    "lasso_path": (_first_on_lasso_path, 0.0),
    "forward": (_forward_selection, 0.5),
    "largest": (_largest_weights, 1.0),
}
"""Each search, with a power p. On independent parts it just ranks by |covariance| / varianceᵖ."""


def invert(gram: np.ndarray) -> np.ndarray:
    """Return the pseudo-inverse, with exact zeros for any part that never varies."""
    varying = np.flatnonzero(gram.diagonal() > 0)
    inverse = np.zeros_like(gram)
    if len(varying):
        block = np.ix_(varying, varying)
        stds = np.sqrt(gram.diagonal()[varying])
        scale = np.outer(stds, stds)
        inverse[block] = pinvh(gram[block] / scale, rtol=1e-12, check_finite=False) / scale
    return inverse
