"""Ω: which K parts get a weight. Every method works from the Gram matrix alone."""

import warnings

import numpy as np
from scipy.linalg import pinvh
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lars_path_gram

SELECTIONS = ("lasso_path", "forward", "largest")

SYNONYMS = {
    "forward_selection": "forward",
    "highest_weights": "largest",
    "largest_weight": "largest",
}
"""Chiefly the names that the `lime` package uses."""


def select(gram: np.ndarray, cross: np.ndarray, k: int, method: str) -> np.ndarray:
    """Return k parts. ``gram`` is a vector of variances if the parts are independent."""
    variances = gram if gram.ndim == 1 else gram.diagonal()
    if k >= len(cross):
        return np.arange(len(cross))
    # With independent parts, each method is a ranking by covariance over a power of variance.
    power = {"lasso_path": 0.0, "forward": 0.5, "largest": 1.0}[method]
    alone = np.abs(cross) / np.where(variances > 0, variances, np.inf) ** power
    ranking = np.argsort(-alone, kind="stable")
    if gram.ndim == 1 or not alone.any():
        return ranking[:k]
    find = {"lasso_path": k_lasso, "forward": forward, "largest": largest}[method]
    chosen = find(gram, cross, k)
    # A method stops short once the fit is perfect. The rest then show their weight of zero.
    return np.concatenate([chosen, ranking[~np.isin(ranking, chosen)]])[:k].astype(int)


def lasso_path(gram: np.ndarray, cross: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the penalties at the path's knots, and the weights there, shape (parts, knots)."""
    # LARS has absolute tolerances, so it is run at unit scale.
    size, reach = gram.diagonal().max(), np.abs(cross).max()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        penalties, _, path = lars_path_gram(
            cross / reach, gram / size, n_samples=1, method="lasso", max_iter=steps
        )
    return penalties * reach, path * reach / size


def k_lasso(gram: np.ndarray, cross: np.ndarray, k: int) -> np.ndarray:
    """The parts in use just before the lasso path first takes more than k."""
    for steps in (k + 1, 8 * k + 16):
        active = lasso_path(gram, cross, steps)[1] != 0
        full = np.flatnonzero(active.sum(axis=0) > k)
        if len(full):
            return np.flatnonzero(active[:, full[0] - 1])
    return np.flatnonzero(active[:, -1])


def forward(gram: np.ndarray, cross: np.ndarray, k: int) -> np.ndarray:
    """Add, one at a time, the part that most raises R²."""
    left, floor = gram.diagonal().copy(), 1e-10 * gram.diagonal()
    cross, basis, chosen = cross.copy(), np.zeros((k, len(cross))), []
    for step in range(k):
        gains = cross**2 / np.where(left > floor, left, np.inf)
        best = int(gains.argmax())
        if not gains[best]:
            break
        chosen.append(best)
        basis[step] = (gram[best] - basis[:, best] @ basis) / np.sqrt(left[best])
        cross -= basis[step] * cross[best] / np.sqrt(left[best])
        left -= basis[step] ** 2
    return np.array(chosen, dtype=int)


def largest(gram: np.ndarray, cross: np.ndarray, k: int) -> np.ndarray:
    """The largest weights of the fit with every part."""
    return np.argsort(-np.abs(invert(gram) @ cross), kind="stable")[:k]


def invert(gram: np.ndarray) -> np.ndarray:
    """The pseudo-inverse, with exact zeros for a part that never varies."""
    varies = np.flatnonzero(gram.diagonal() > 0)
    inverse = np.zeros_like(gram)
    if len(varies):
        block = np.ix_(varies, varies)
        root = np.sqrt(gram.diagonal()[varies])
        scale = np.outer(root, root)
        inverse[block] = pinvh(gram[block] / scale, rtol=1e-12, check_finite=False) / scale
    return inverse
