"""Exact LIME: the chance of reaching each leaf when columns are drawn independently."""

from typing import Any

import numpy as np
from numba import types

from pdlime_widgets.trees.kernels.compiling import NODES, helper, in_set, kernel, reads, writes

_INTS, _FLOATS = reads(types.int64), reads(types.float64)
_NEGLIGIBLE = 1e-150


@helper
def _goes_left(
    x: float, limit: float, missing_left: bool, sets: Any, start: int, stop: int
) -> bool:
    if x != x:
        return missing_left
    return in_set(sets, start, stop, x) if stop > start else x <= limit


@kernel(reads(types.float64, 2), _FLOATS, _INTS, writes(types.int32, 2), writes(types.float64))
def locate(numbers: Any, tops: Any, starts: Any, levels: Any, counts: Any) -> None:
    """Find each number's level, the first whose top it does not exceed, and count the levels.

    Column c has the levels from ``starts[c]``. Its last is for NaN.
    """
    for c in range(len(numbers)):
        first, missing = starts[c], starts[c + 1] - 1
        previous, level, repeats = np.nan, missing, 0
        for i in range(numbers.shape[1]):
            x = numbers[c, i]
            # Sparse and one-hot columns mostly repeat themselves.
            if x != previous and (x == x or previous == previous):
                counts[level] += repeats
                previous, level, repeats = x, first if x == x else missing, 0
                span = missing - level
                while span > 1:
                    half = span >> 1
                    level += half * (tops[level + half - 1] < x)
                    span -= half
            levels[c, i] = level
            repeats += 1
        counts[level] += repeats


@kernel(*NODES, _INTS, writes(types.int32), writes(types.int32))
def find_earlier(
    column: Any,
    left: Any,
    right: Any,
    threshold: Any,
    missing_left: Any,
    set_start: Any,
    sets: Any,
    sources: Any,
    parent: Any,
    earlier: Any,
) -> None:
    """For each split, find the node that its path went to from the last split of that feature.

    ``parent`` and ``earlier`` start as -1.
    """
    for node in range(len(column)):
        if column[node] >= 0:
            parent[left[node]] = parent[right[node]] = node
            above = node
            while parent[above] >= 0:
                if sources[column[parent[above]]] == sources[column[node]]:
                    earlier[node] = above
                    break
                above = parent[above]


@kernel(
    *NODES,
    reads(types.int32),
    _INTS,
    _INTS,
    reads(types.int64, 2),
    _FLOATS,
    writes(types.int32, 2),
    writes(types.int32, 2),
)
def find_runs(
    column: Any,
    left: Any,
    right: Any,
    threshold: Any,
    missing_left: Any,
    set_start: Any,
    sets: Any,
    earlier: Any,
    first_stretch: Any,
    stretches: Any,
    segments: Any,
    values: Any,
    spans: Any,
    runs: Any,
) -> int:
    """List, for each node, the atoms of its parent's feature that pass that feature's tests so far.

    They are the ranges ``runs[spans[node, 0]:spans[node, 1]]``. Returns how many ranges there are,
    or -1 if ``runs`` is too short. The columns come as in `marginals.Columns`.
    """
    count = 0
    for node in range(len(column)):
        c = column[node]
        if c < 0:
            continue
        limit, nan_left, start, stop = (
            threshold[node],
            missing_left[node],
            set_start[node],
            set_start[node + 1],
        )
        for side in range(2):
            first = count
            at, end = (
                (spans[earlier[node], 0], spans[earlier[node], 1])
                if earlier[node] >= 0
                else (-1, 0)
            )
            for stretch in range(first_stretch[c], first_stretch[c + 1]):
                # Values rise along a stretch, so those that go left come first.
                begin, finish = stretches[stretch], stretches[stretch + 1]
                cut, high = begin, finish
                while cut < high:
                    middle = (cut + high) >> 1
                    if _goes_left(values[middle], limit, nan_left, sets, start, stop):
                        cut = middle + 1
                    else:
                        high = middle
                begin, finish = (cut, finish) if side else (begin, cut)
                while at < end and begin < finish:
                    low, high = segments[begin, 0], segments[finish - 1, 1]
                    allowed = high if at < 0 else runs[at, 1]
                    low = low if at < 0 else max(low, runs[at, 0])
                    if low < min(high, allowed):
                        if count == len(runs):
                            return -1
                        if count == first or runs[count - 1, 1] != low:
                            runs[count, 0] = low
                            count += 1
                        runs[count - 1, 1] = min(high, allowed)
                    if allowed >= high:
                        break
                    at += 1
            child = right[node] if side else left[node]
            spans[child, 0], spans[child, 1] = first, count
    return count


@kernel(
    *NODES,
    reads(types.int32),
    _INTS,
    reads(types.float64, 2),
    _INTS,
    reads(types.int32),
    reads(types.int32, 2),
    reads(types.int32, 2),
    reads(types.float64, 2),
    reads(types.float64, 2),
    _FLOATS,
    writes(types.float64, 2),
    writes(types.float64),
    writes(types.float64, 2),
)
def add_effects(
    column: Any,
    left: Any,
    right: Any,
    threshold: Any,
    missing_left: Any,
    set_start: Any,
    sets: Any,
    starts: Any,
    trees: Any,
    leaf_values: Any,
    sources: Any,
    earlier: Any,
    spans: Any,
    runs: Any,
    below: Any,
    draws: Any,
    own: Any,
    scratch: Any,
    mean: Any,
    effects: Any,
) -> None:
    """Add each tree's E[f] to ``mean``, and its E[f | zⱼ=1] − E[f | zⱼ=0] to ``effects``.

    If a path's tests of feature j pass with chance a when zⱼ=1 and b when zⱼ=0, they pass with
    chance q = P(zⱼ=1) a + P(zⱼ=0) b. A leaf's chance is the product of its q's, and its part in
    effect j is value × chance × (a − b) / q. That ratio changes only at splits of j, so each
    change is applied once, to the sum over the subtree below it.

    Parameters
    ----------
    below : shape (atoms + 1, 2)
        How many rows come before each atom, among those drawn from when z=0 and when z=1.
    draws : shape (features, 4)
        P(z=0) and P(z=1); then how many rows each draws from. With none, z=1 is the instance.
    scratch : shape (5, nodes of the largest tree)
    """
    chance, passing, own_passes, ratio, subtree = (
        scratch[0],
        scratch[1],
        scratch[2],
        scratch[3],
        scratch[4],
    )
    for tree in trees:
        root, size = starts[tree], starts[tree + 1] - starts[tree]
        for i in range(size):
            chance[i] = i == 0
        for i in range(size):
            node = root + i
            c = column[node]
            if c < 0 or chance[i] == 0:
                continue
            j, before = sources[c], earlier[node] - root
            others = chance[i] / passing[before] if before >= 0 else chance[i]
            so_far = own_passes[before] if before >= 0 else 1.0
            turn = _goes_left(
                own[c],
                threshold[node],
                missing_left[node],
                sets,
                set_start[node],
                set_start[node + 1],
            )
            for side in range(2):
                child = right[node] if side else left[node]
                replaced = kept = 0.0
                for run in range(spans[child, 0], spans[child, 1]):
                    replaced += below[runs[run, 1], 0] - below[runs[run, 0], 0]
                    kept += below[runs[run, 1], 1] - below[runs[run, 0], 1]
                child -= root
                own_passes[child] = so_far * (turn != side)
                a = kept / draws[j, 3] if draws[j, 3] else own_passes[child]
                b = replaced / draws[j, 2] if draws[j, 2] else a
                passing[child] = q = draws[j, 1] * a + draws[j, 0] * b
                alive = others * q > _NEGLIGIBLE
                chance[child] = others * q if alive else 0.0
                ratio[child] = (a - b) / q if alive else 0.0
        for k in range(len(leaf_values)):
            for i in range(size - 1, -1, -1):
                node = root + i
                if column[node] < 0 or chance[i] == 0:
                    subtree[i] = chance[i] * leaf_values[k, node]
                    continue
                first, second, before = left[node] - root, right[node] - root, earlier[node] - root
                was = ratio[before] if before >= 0 else 0.0
                subtree[i] = subtree[first] + subtree[second]
                change = (ratio[first] - was) * subtree[first] + (ratio[second] - was) * subtree[
                    second
                ]
                effects[k, sources[column[node]]] += change
            mean[k] += subtree[0]
