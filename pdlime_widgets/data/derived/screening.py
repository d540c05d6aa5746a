"""Narrows all the pairs and sets of columns down to the few that are worth an exact fit.

It works on a sample of rows, for all columns at once, so that even 1,000 columns are quick. What
passes is only a candidate. The matrices of values here have shape (columns, sampled rows).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

_MIN_UNUSUAL_ROWS = 8
"""A column needs this many rows away from its commonest value to show what determines it."""

_ANCHORS = 16
"""How many rows of each target are compared with their neighbors."""

_TOP_RANK = 60
_FAR = 15
_NEAR = 3
"""Ranks are scaled from 0 to `_TOP_RANK`. `_FAR` and `_NEAR` are distances on that scale."""

_TRIPLES = 40
_SOURCES_KEPT = 6
_SMOOTH = 0.005
"""A smooth function lies this near the line between its neighbors, in standard deviations."""

_MAX_TERMS = 6
_USEFUL_TERM = 0.75
"""The best of k missing terms should explain 1 / k of what is left. This share of that will do."""


class Pair(NamedTuple):
    """A candidate: ``target`` may be a function of ``source``, smooth or else ``is_stepped``."""

    source: int
    target: int
    is_stepped: bool


def likely_pairs(encoded: np.ndarray, targets: np.ndarray) -> list[Pair]:
    """Return the pairs in which rows that are close in the source are close in the target too."""
    n = encoded.shape[1]
    order = encoded.argsort(axis=1)
    ordered = np.take_along_axis(encoded, order, axis=1)
    with np.errstate(invalid="ignore"):
        gaps = np.nan_to_num(np.diff(ordered), nan=np.inf)
    gaps[np.isnan(ordered[:, :-1]) | (ordered[:, 1:] == ordered[:, :-1])] = 0

    # Each value's rank among its column's distinct values.
    ordered_ranks = np.zeros(encoded.shape, dtype=np.float32)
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
    targets = targets[is_unusual[targets].sum(axis=1) >= _MIN_UNUSUAL_ROWS]
    sources, paired_targets = _nearest_sources(ranks, neighbors, is_unusual, targets)

    # In the source's order, a step function changes rarely, and never where the source is tied.
    changes = np.diff(ranks[paired_targets[:, None], order[sources]]) != 0
    is_stepped = (changes.sum(axis=1) <= n / 3) & ~(changes & (gaps == 0)[sources]).any(axis=1)
    # A smooth function's points lie on the line between their neighbors, up to its rounding.
    triples = np.linspace(0, n - 3, _TRIPLES).astype(int)[:, None] + np.arange(3)
    x = ordered[:, triples][sources]
    y = encoded[paired_targets[:, None, None], order[:, triples][sources]]
    with np.errstate(all="ignore"):
        share = np.nan_to_num((x[..., 1] - x[..., 0]) / (x[..., 2] - x[..., 0]))
        errors = np.abs(y[..., 1] - y[..., 0] - share * (y[..., 2] - y[..., 0]))
        spread = np.nan_to_num(encoded - ordered[:, [n // 4]], posinf=0, neginf=0).std(axis=1)
    allowed = np.where(gaps > 0, gaps, np.inf).min(axis=1) + spread * (_SMOOTH + 50 / n**2)
    is_smooth = (errors > allowed[paired_targets, None]).mean(axis=1) < 0.2
    return [
        Pair(int(sources[at]), int(paired_targets[at]), bool(is_stepped[at]))
        for at in np.flatnonzero(is_stepped | is_smooth)
    ]


def _nearest_sources(
    ranks: np.ndarray, neighbors: np.ndarray, is_unusual: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Find each target's likeliest sources, and return the pairs as (sources, targets).

    A few rows of the target, its anchors, are compared with their nearest neighbors in every other
    column. If that column determines the target, those neighbors have nearly the same target.
    """
    target_ranks, is_unusual = ranks[targets].astype(np.int8), is_unusual[targets]
    is_anchor = is_unusual & (is_unusual.cumsum(axis=1) <= _ANCHORS)
    # Bytes hold these sums, and are several times quicker here than larger numbers.
    totals = np.zeros((len(targets), len(ranks)), dtype=np.uint8)
    for row in np.flatnonzero(is_anchor.any(axis=0)):
        anchored_here = np.flatnonzero(is_anchor[:, row])
        differences = target_ranks[anchored_here] - target_ranks[anchored_here, row, None]
        distances = np.abs(differences).clip(max=_FAR).astype(np.uint8)
        totals[anchored_here] += distances.take(neighbors[:, row], axis=1)
    totals[np.arange(len(targets)), targets] = 255
    # In a short table, even neighbors are some way apart.
    near = (_NEAR + 2 * _TOP_RANK / ranks.shape[1]) * is_anchor.sum(axis=1)
    has_source = np.flatnonzero(totals.min(axis=1, initial=255) <= near)
    nearest = totals[has_source].argsort(axis=1, kind="stable")[:, :_SOURCES_KEPT]
    at, rank = np.nonzero(totals[has_source[:, None], nearest] <= near[has_source, None])
    return nearest[at, rank], targets[has_source[at]]


def likely_sets(values: np.ndarray, rounding: np.ndarray) -> Iterator[dict[int, float]]:
    """Yield sets of three or more columns, with weights that make their sum nearly constant.

    Each column is regressed on the others by forward selection. ``rounding`` is the variance that
    each column's own rounding would leave unexplained.
    """
    is_present = np.isfinite(values)
    counts = np.maximum(is_present.sum(axis=1, keepdims=True), 1)
    centered = np.where(is_present, values, 0)
    centered = np.where(is_present, centered - centered.sum(axis=1, keepdims=True) / counts, 0)
    lengths = np.sqrt(np.square(centered).sum(axis=1))
    usable = np.flatnonzero((lengths > 1e-9 * np.abs(centered).max(axis=1)) & (lengths < np.inf))
    if len(usable) < 3:
        return
    units = centered[usable] / lengths[usable, None]
    noise = (rounding * counts[:, 0])[usable] / lengths[usable] ** 2
    for members in _forward_selection(units.astype(np.float32), is_present[usable].mean(axis=1)):
        # Missing values were filled in for the selection. This fit leaves their rows out.
        complete = is_present[usable][members].all(axis=1, keepdims=True)
        n_complete = complete.sum(axis=2, keepdims=True)
        selected = units[members] * complete
        means = selected.sum(axis=2, keepdims=True) / np.maximum(n_complete, 1)
        selected = (selected - means) * complete
        products = selected @ selected.mT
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


def _forward_selection(units: np.ndarray, present_shares: np.ndarray) -> Iterator[np.ndarray]:
    """Regress every column on the others, adding the most useful term at each step.

    ``units`` are the columns, centered and scaled to length 1. All the regressions take their next
    term at the same time. Each row of a yielded matrix lists a column, and then the others that
    explain nearly all of it.
    """
    correlations = units @ units.T
    members = np.arange(len(units))[:, None]
    # Row i describes all columns once those chosen for column i are partialled out of them.
    covariances, variances = correlations, np.ones((len(units), 1), dtype=np.float32)
    loadings: list[np.ndarray] = []
    unexplained = np.ones(len(units))
    for n_terms in range(1, min(_MAX_TERMS, len(units) - 1) + 1):
        rows = np.arange(len(members))
        gains = np.square(covariances) / np.maximum(variances, 1e-5)
        gains[rows[:, None], members] = -1
        best = gains.argmax(axis=1)
        remaining = unexplained - gains[rows, best]
        is_useful = remaining < (1 - _USEFUL_TERM / (_MAX_TERMS + 1 - n_terms)) * unexplained
        continues = is_useful & (unexplained > 1e-5)
        # Rows with a filled-in value cannot be explained, so each missing value is allowed for.
        is_done = ~continues & (unexplained < 0.02 + 2 * (1 - present_shares[members]).sum(axis=1))
        if n_terms > 2 and is_done.any():
            yield members[is_done]
        best, unexplained = best[continues], remaining[continues]
        members = np.column_stack([members[continues], best])
        covariances, variances = covariances[continues], variances[continues]
        loadings = [loading[continues] for loading in loadings]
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
