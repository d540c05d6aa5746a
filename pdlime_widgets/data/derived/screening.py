"""Narrows all the pairs and sets of columns down to the few that are worth a fit.

It looks at a sample of rows, for all columns at once, so that 1,000 columns take no longer than a
blink. What it passes is only a candidate. Every matrix here has shape (columns, sampled rows).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

FEWEST_UNUSUAL_ROWS = 8
"""A column needs this many rows away from its commonest value to show what decides it."""

_ANCHORS = 16
_TOP_RANK = 60
_FAR = 15
_NEAR = 3
"""Distances between two values of a column, where its lowest and highest are `_TOP_RANK` apart."""

_TRIPLES = 40
_SOURCES_KEPT = 6
_SMOOTH = 0.005
"""A smooth function lies this near the line between its neighbors, in standard deviations."""

_MOST_TERMS = 6
_USEFUL_TERM = 0.75
"""The best of k missing terms should explain 1 / k of what is left, or this share of that."""


class Pair(NamedTuple):
    """``source`` may decide ``target``, smoothly or, if ``is_stepped``, in a few steps."""

    source: int
    target: int
    is_stepped: bool


def likely_pairs(places: np.ndarray, targets: np.ndarray) -> list[Pair]:
    """Return the pairs in which rows that are neighbors in the source are alike in the target."""
    n = places.shape[1]
    order = places.argsort(axis=1)
    ordered = np.take_along_axis(places, order, axis=1)
    with np.errstate(invalid="ignore"):
        gaps = np.nan_to_num(np.diff(ordered), nan=np.inf)
    gaps[np.isnan(ordered[:, :-1]) | (ordered[:, 1:] == ordered[:, :-1])] = 0

    # Each value's rank among its column's distinct values.
    ordered_ranks = np.zeros(places.shape, dtype=np.float32)
    np.cumsum(gaps > 0, axis=1, out=ordered_ranks[:, 1:])
    ordered_ranks *= _TOP_RANK / np.maximum(ordered_ranks[:, -1:], 1)
    ranks = np.empty_like(ordered_ranks)
    np.put_along_axis(ranks, order, ordered_ranks, axis=1)

    # For each row, the row that is nearest to it in each column.
    inner = np.where(gaps[:, 1:] <= gaps[:, :-1], order[:, 2:], order[:, :-2])
    neighbors = np.empty_like(order)
    np.put_along_axis(neighbors, order, np.hstack([order[:, 1:2], inner, order[:, -2:-1]]), axis=1)

    # Any two rows agree on a value that most rows have, so only the other rows are evidence.
    is_unusual = ranks != ordered_ranks[:, [n // 2]]
    targets = targets[is_unusual[targets].sum(axis=1) >= FEWEST_UNUSUAL_ROWS]
    sources, chosen = _nearest_sources(ranks, neighbors, is_unusual, targets)

    changes = np.diff(ranks[chosen[:, None], order[sources]]) != 0
    is_stepped = (changes.sum(axis=1) <= n / 3) & ~(changes & (gaps == 0)[sources]).any(axis=1)
    # A smooth function's points lie on the line between their neighbors, up to its rounding.
    triples = np.linspace(0, n - 3, _TRIPLES).astype(int)[:, None] + np.arange(3)
    x, y = ordered[:, triples][sources], places[chosen[:, None, None], order[:, triples][sources]]
    with np.errstate(all="ignore"):
        share = np.nan_to_num((x[..., 1] - x[..., 0]) / (x[..., 2] - x[..., 0]))
        misses = np.abs(y[..., 1] - y[..., 0] - share * (y[..., 2] - y[..., 0]))
        spread = np.nan_to_num(places - ordered[:, [n // 4]], posinf=0, neginf=0).std(axis=1)
    allowed = np.where(gaps > 0, gaps, np.inf).min(axis=1) + spread * (_SMOOTH + 50 / n**2)
    is_smooth = (misses > allowed[chosen, None]).mean(axis=1) < 0.2
    return [
        Pair(int(sources[at]), int(chosen[at]), bool(is_stepped[at]))
        for at in np.flatnonzero(is_stepped | is_smooth)
    ]


def _nearest_sources(
    ranks: np.ndarray, neighbors: np.ndarray, is_unusual: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Compare a few of each target's rows with their neighbors in every column.

    Returns the few columns in which those are nearest, and the target for each.
    """
    own, is_unusual = ranks[targets].astype(np.int8), is_unusual[targets]
    is_anchor = is_unusual & (is_unusual.cumsum(axis=1) <= _ANCHORS)
    # Bytes hold these sums, and are several times quicker here than larger numbers.
    totals = np.zeros((len(targets), len(ranks)), dtype=np.uint8)
    for row in np.flatnonzero(is_anchor.any(axis=0)):
        asking = np.flatnonzero(is_anchor[:, row])
        distances = np.abs(own[asking] - own[asking, row, None]).clip(max=_FAR).astype(np.uint8)
        totals[asking] += distances.take(neighbors[:, row], axis=1)
    totals[np.arange(len(targets)), targets] = 255
    # In a short table, even neighbors are some way apart.
    near = (_NEAR + 2 * _TOP_RANK / ranks.shape[1]) * is_anchor.sum(axis=1)
    with_any = np.flatnonzero(totals.min(axis=1, initial=255) <= near)
    nearest = totals[with_any].argsort(axis=1, kind="stable")[:, :_SOURCES_KEPT]
    at, rank = np.nonzero(totals[with_any[:, None], nearest] <= near[with_any, None])
    return nearest[at, rank], targets[with_any[at]]


def likely_sets(values: np.ndarray, rounding: np.ndarray) -> Iterator[dict[int, float]]:
    """Yield sets of three or more columns with weights under which their sum is all but constant.

    Each column is regressed on the others, adding the most useful one at a time. ``rounding`` is
    the variance that each column's own rounding would leave unexplained.
    """
    known = np.isfinite(values)
    counts = np.maximum(known.sum(axis=1, keepdims=True), 1)
    centered = np.where(known, values, 0)
    centered = np.where(known, centered - centered.sum(axis=1, keepdims=True) / counts, 0)
    lengths = np.sqrt(np.square(centered).sum(axis=1))
    usable = np.flatnonzero((lengths > 1e-9 * np.abs(centered).max(axis=1)) & (lengths < np.inf))
    if len(usable) < 3:
        return
    units = centered[usable] / lengths[usable, None]
    noise = (rounding * counts[:, 0])[usable] / lengths[usable] ** 2
    for members in _forward_selection(units.astype(np.float32), known[usable].mean(axis=1)):
        # Missing values were filled in for the selection. This fit leaves their rows out.
        complete = known[usable][members].all(axis=1, keepdims=True)
        n_complete = complete.sum(axis=2, keepdims=True)
        some = units[members] * complete
        some = (some - some.sum(axis=2, keepdims=True) / np.maximum(n_complete, 1)) * complete
        products = some @ some.mT
        ridge = 1e-12 * np.eye(members.shape[1] - 1)
        slopes = np.linalg.solve(products[:, 1:, 1:] + ridge, products[:, 1:, :1])[:, :, 0]
        unexplained = products[:, 0, 0] - (slopes * products[:, 0, 1:]).sum(axis=1)
        weights = np.hstack([-np.ones((len(members), 1)), slopes])
        allowed = np.minimum(3 * (weights**2 * noise[members]).sum(axis=1), 0.02) + 1e-6
        is_close = (unexplained < allowed * products[:, 0, 0]) & (n_complete[:, 0, 0] >= 20)
        for at in np.flatnonzero(is_close).tolist():
            needed = np.abs(weights[at]) > np.sqrt(max(unexplained[at], 1e-9)) / 2
            if needed.sum() >= 3:
                columns = usable[members[at][needed]]
                in_own_units = weights[at][needed] / lengths[columns]
                yield dict(zip(columns.tolist(), in_own_units.tolist(), strict=True))


def _forward_selection(units: np.ndarray, known_shares: np.ndarray) -> Iterator[np.ndarray]:
    """Yield matrices whose rows each hold a column, and then others that explain nearly all of it.

    ``units`` are centered and of length 1. All columns take their next term at the same time.
    """
    correlations = units @ units.T
    members = np.arange(len(units))[:, None]
    # Row i describes all columns once those chosen for column i are partialled out of them.
    covariances, variances = correlations, np.ones((len(units), 1), dtype=np.float32)
    loadings: list[np.ndarray] = []
    unexplained = np.ones(len(units))
    for n_terms in range(1, min(_MOST_TERMS, len(units) - 1) + 1):
        rows = np.arange(len(members))
        gains = np.square(covariances) / np.maximum(variances, 1e-5)
        gains[rows[:, None], members] = -1
        best = gains.argmax(axis=1)
        left = unexplained - gains[rows, best]
        is_useful = left < (1 - _USEFUL_TERM / (_MOST_TERMS + 1 - n_terms)) * unexplained
        goes_on = is_useful & (unexplained > 1e-5)
        # Rows with a filled-in value cannot be explained, so each missing value is allowed for.
        is_done = ~goes_on & (unexplained < 0.02 + 2 * (1 - known_shares[members]).sum(axis=1))
        if n_terms > 2 and is_done.any():
            yield members[is_done]
        best, unexplained = best[goes_on], left[goes_on]
        members = np.column_stack([members[goes_on], best])
        covariances, variances = covariances[goes_on], variances[goes_on]
        loadings = [loading[goes_on] for loading in loadings]
        if not len(members):
            return
        rows = np.arange(len(members))
        loading = correlations[best]
        for earlier in loadings:
            loading -= earlier * earlier[rows, best, None]
        length = np.sqrt(
            np.maximum(np.broadcast_to(variances, loading.shape)[rows, best, None], 1e-5)
        )
        loading /= length
        covariances -= loading * (covariances[rows, best, None] / length)
        variances = variances - np.square(loading)
        loadings.append(loading)
    if members.shape[1] >= 3:
        yield members
