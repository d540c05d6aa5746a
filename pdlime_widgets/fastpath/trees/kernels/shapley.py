"""Exact Shapley values against background rows, in two walks of each tree.

On the way down, each row carries a bit mask of the path's players whose tests it has failed. A mix
of an instance and a background row can reach a leaf only if no player fails in both. If the
background row fails a players and the instance b, each of the a gains the leaf's value times
(a − 1)! b! / (a + b)!, and each of the b loses it times (b − 1)! a! / (a + b)!.

Many rows have the same mask at a leaf. `tally` walks the background, and lists each leaf's distinct
masks with the share of the rows that have them. `walk` then takes the instances down and reads
those lists, so its time hardly depends on the number of background rows.

A background is one set of rows, or `VECTOR` replicate samples whose values are kept apart.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pdlime_widgets.fastpath.trees.kernels.compiling import (
    NODES,
    adds,
    borrowed,
    helper,
    in_set,
    kernel,
    reads,
    writes,
)

SLOTS = 64
"""The most players on one path: the bits of a word."""

VECTOR = 8
"""How many numbers are added at once."""

HASH_BITS = 15
"""A hash table of masks has 2 to this power of cells, which must be more than there are rows."""

_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_BITS_OF_BYTE = (np.arange(256)[:, None] >> np.arange(VECTOR) & 1).astype(float).ravel()


def _count_trailing_zeros(_context: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, True))

    return types.int64(types.int64), emit


def _count_ones(_context: Any, word: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), emit


def _add_scaled_vector(_context: Any, target: Any, i: Any, source: Any, j: Any, scale: Any) -> Any:
    """``target[i : i + VECTOR] += scale * source[j : j + VECTOR]``, for flat arrays of floats.

    numba would unroll so short a loop, and then add the numbers one at a time.
    """

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.DoubleType(), VECTOR)

        def pointer(kind: Any, array: Any, index: Any) -> Any:
            data = context.make_array(kind)(context, builder, array).data
            return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())

        sums, terms = pointer(target, *arguments[:2]), pointer(source, *arguments[2:4])
        scales = vector(ir.Undefined)
        for lane in range(VECTOR):
            scales = builder.insert_element(scales, arguments[4], ir.IntType(32)(lane))
        scaled = builder.fmul(scales, builder.load(terms, align=8))
        builder.store(builder.fadd(builder.load(sums, align=8), scaled), sums, align=8)
        return context.get_dummy_value()

    return types.void(target, types.int64, source, types.int64, types.float64), emit


lowest_bit: Any = intrinsic(_count_trailing_zeros)
_ones: Any = intrinsic(_count_ones)
_add_scaled: Any = intrinsic(_add_scaled_vector)
_at: Any = np.uint64
"""An unsigned index spares numba's check for a negative one."""


@helper
def _cell(mask: int) -> Any:
    return (np.uint64(mask) * _SPREAD) >> np.uint64(64 - HASH_BITS)


@helper
def _slot_of(player: int, on_path: Any, n_slots: int) -> int:
    """Return a player's bit in the masks: its place among the path's players, or the next one."""
    slot = 0
    while slot < n_slots and on_path[slot] != player:
        slot += 1
    return slot


@helper
def _descend(
    nodes: Any, node: int, side: int, slot: int, values: Any, above: Any, below: Any
) -> None:
    """Copy the masks, and set the slot's bit for the values that do not go to this side."""
    threshold, missing_left, set_start, sets = nodes[3:]
    if_left, if_right = side << slot, (1 - side) << slot
    limit, start, stop = threshold[node], set_start[node], set_start[node + 1]
    if stop > start:
        for i in range(len(values)):
            x = values[i]
            goes_left = missing_left[node] if x != x else in_set(sets, start, stop, x)
            below[i] = above[i] | (if_left if goes_left else if_right)
    elif missing_left[node]:
        for i in range(len(values)):
            below[i] = above[i] | (if_right if values[i] > limit else if_left)
    else:
        for i in range(len(values)):
            below[i] = above[i] | (if_left if values[i] <= limit else if_right)


@helper
def _list_short_masks(
    masks: Any, rows: Any, shares: Any, width: int, sums: Any, seen: Any, patterns: Any, masses: Any
) -> int:
    """`_list_masks`, several times quicker, where every possible mask has cells in ``sums``.

    ``seen`` has a bit for each. Both are all 0 before and after.
    """
    for i in range(len(masks)):
        mask, row = masks[i], rows[i]
        sums[_at(mask * width + (row & (width - 1)))] += shares[_at(row)]
        seen[_at(mask >> 6)] |= 1 << (mask & 63)
    count = 0
    for w in range(len(seen)):
        word, seen[w] = seen[w], 0
        while word:
            mask = patterns[_at(count)] = 64 * w + lowest_bit(word)
            for replicate in range(width):
                cell = _at(mask * width + replicate)
                masses[_at(count * width + replicate)], sums[cell] = sums[cell], 0.0
            count += 1
            word &= word - 1
    return count


@helper
def _list_masks(
    masks: Any, rows: Any, shares: Any, width: int, table: Any, patterns: Any, masses: Any
) -> int:
    """List the distinct masks, each with its rows' shares by replicate, and return their number.

    ``table`` is a hash table of places in the list. It is all −1 before and after.
    """
    count, last = 0, np.uint64(len(table) - 1)
    for i in range(len(masks)):
        mask = masks[i]
        cell = _cell(mask)
        while table[cell] >= 0 and patterns[_at(table[cell])] != mask:
            cell = (cell + np.uint64(1)) & last
        if table[cell] < 0:
            table[cell], patterns[count] = count, mask
            for replicate in range(width):
                masses[count * width + replicate] = 0.0
            count += 1
        row = rows[i]
        masses[_at(table[cell] * width + (row & (width - 1)))] += shares[_at(row)]
    for place in range(count):
        cell = _cell(patterns[place])
        while table[cell] != place:
            cell = (cell + np.uint64(1)) & last
        table[cell] = -1
    return count


@kernel(
    *NODES,
    reads(types.int32),
    reads(types.float64, 2),
    reads(types.int64),
    reads(types.float64, 2),
    reads(types.float64),
    reads(types.float64, 2),
    writes(types.int64, 2),
    writes(types.int64, 2),
    writes(types.int32, 2),
    writes(types.int64, 2),
    writes(types.float64),
    writes(types.float64),
    writes(types.int64),
    writes(types.int32),
    writes(types.int32, 2),
    writes(types.int64),
    writes(types.float64),
)
def tally(arguments: Any) -> int:
    """List the background's masks at each leaf, for as many trees as there is room for.

    Returns how many trees that is, or −1 if a path has too many players.

    Parameters
    ----------
    players : shape (used columns,)
    background : shape (used columns, rows)
    shares : shape (rows,)
        Row i belongs to replicate i modulo the number of replicates.
    only : shape (used columns, 0 or 1)
        If it holds an instance, rows are dropped as soon as no mix with it can reach the node.
    stack, masks, rows, path, gathered, sums, seen, table
        Scratch space, as `trees.shapley` makes it.
    spans : shape (nodes, 2)
        Filled with where the masks of the leaves under each node start and stop in ``patterns``.
    patterns, masses : shapes (room,) and (room × replicates,)
        Filled with the distinct masks, and their rows' shares.
    """
    given = borrowed(arguments)
    nodes = given[:7]
    roots, leaf_values, players, background, shares, only = given[7:13]
    stack, masks, rows, path, gathered, sums, seen, table, spans, patterns, masses = given[13:]
    column, left, right = nodes[:3]
    on_path, own_masks = path[0], path[1]
    width, prunes, used = len(masses) // len(patterns), only.shape[1] > 0, 0
    for done, root in enumerate(roots):
        # A frame is a split, the side to take next, and the numbers of players and of rows.
        level = 0 if column[root] >= 0 else -1
        stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = root, 0, 0, len(shares)
        spans[root, 0] = spans[root, 1] = used
        while level >= 0:
            node, side = stack[level, 0], stack[level, 1]
            n_slots, n = stack[level, 2], stack[level, 3]
            if side == 2:
                spans[node, 1] = used
                level -= 1
                continue
            stack[level, 1] += 1
            child = right[node] if side else left[node]
            spans[child, 0] = spans[child, 1] = used
            counts = False
            for k in range(len(leaf_values)):
                counts |= adds(column, leaf_values[k], child)
            if not counts:
                continue
            slot = _slot_of(players[column[node]], on_path, n_slots)
            if slot == SLOTS:
                return -1
            on_path[slot], n_slots = players[column[node]], max(n_slots, slot + 1)

            above, below, values = masks[level], masks[level + 1], background[column[node]]
            present = rows[0]
            if prunes:
                before, present = rows[level], rows[level + 1]
                for i in range(n):
                    gathered[i] = values[_at(before[i])]
                _descend(nodes, node, side, slot, gathered[:n], above, below)
                own = only[column[node]]
                _descend(nodes, node, side, slot, own, own_masks[level:], own_masks[level + 1 :])
                own_mask, remaining = own_masks[level + 1], 0
                for i in range(n):
                    mask = below[i]
                    below[_at(remaining)], present[_at(remaining)] = mask, before[i]
                    remaining += mask & own_mask == 0
                n = remaining
            else:
                _descend(nodes, node, side, slot, values, above, below)

            if n and column[child] >= 0:
                level += 1
                stack[level, 0], stack[level, 1] = child, 0
                stack[level, 2], stack[level, 3] = n_slots, n
            elif used + n > len(patterns):
                return done
            else:
                lists = patterns[used:], masses[used * width :]
                words = 1 << max(n_slots - 6, 0)
                if words <= len(seen):
                    cells = sums, seen[:words]
                    used += _list_short_masks(below[:n], present, shares, width, *cells, *lists)
                else:
                    used += _list_masks(below[:n], present, shares, width, table, *lists)
                spans[child, 1] = used
    return len(roots)


@helper
def _distinct(masks: Any, seen: Any, patterns: Any, groups: Any) -> int:
    """List the masks' patterns, and give each mask its place in the list.

    A clash in ``seen`` only lists a pattern twice, so the loop needs no branch and no reset.
    """
    count = 0
    for i in range(len(masks)):
        mask = masks[i]
        cell = _cell(mask)
        patterns[_at(count)] = mask
        group = min(seen[cell], count)
        group = group if patterns[_at(group)] == mask else count
        seen[cell] = groups[i] = group
        count += group == count
    return count


@helper
def _find_failing(patterns: Any, n_slots: int, failing: Any) -> None:
    """Write, for each slot, a bit for every pattern that fails it."""
    for w in range((len(patterns) + 63) >> 6):
        some = patterns[64 * w : 64 * w + 64]
        for slot in range(n_slots):
            word = 0
            for p in range(len(some)):
                word |= (some[p] >> slot & 1) << p
            failing[w, slot] = word


@helper
def _list_compatible(mask: int, patterns: Any, failing: Any, indexed: bool, places: Any) -> int:
    """List the places of the patterns that fail none of a mask's players."""
    count = 0
    for w in range((len(patterns) + 63) >> 6):
        some = patterns[64 * w : 64 * w + 64]
        if indexed:
            alive, bits = -1 if len(some) == 64 else (1 << len(some)) - 1, mask
            while bits:
                alive &= ~failing[w, _at(lowest_bit(bits))]
                bits &= bits - 1
        else:
            alive = 0
            for p in range(len(some)):
                alive |= (some[p] & mask == 0) << p
        while alive:
            places[_at(count)] = 64 * w + lowest_bit(alive)
            count += 1
            alive &= alive - 1
    return count


@helper
def _share_out(
    mask: int, places: Any, patterns: Any, masses: Any, n_slots: int, gains: Any, effect: Any
) -> None:
    """Add to ``effect``, by slot, an instance's Shapley values for a leaf of value 1."""
    b, loss = _ones(mask), 0.0
    for p in places:
        bits = patterns[_at(p)]
        a = _ones(bits)
        gain = masses[_at(p)] * gains[_at(a), _at(b)]
        loss += masses[_at(p)] * gains[_at(b), _at(a)]
        for slot in range(0, n_slots, VECTOR):
            _add_scaled(effect, slot, _BITS_OF_BYTE, (bits >> slot & 255) * VECTOR, gain)
    while mask:
        effect[_at(lowest_bit(mask))] = -loss
        mask &= mask - 1


@helper
def _share_out_by_replicate(
    mask: int, places: Any, patterns: Any, masses: Any, n_slots: int, gains: Any, effect: Any
) -> None:
    """`_share_out` with a vector of replicates for each slot. The one after those is the loss."""
    b, loss = _ones(mask), n_slots * VECTOR
    for p in places:
        bits = patterns[_at(p)]
        a = _ones(bits)
        gain = gains[_at(a), _at(b)]
        _add_scaled(effect, loss, masses, p * VECTOR, gains[_at(b), _at(a)])
        while bits:
            _add_scaled(effect, lowest_bit(bits) * VECTOR, masses, p * VECTOR, gain)
            bits &= bits - 1
    while mask:
        _add_scaled(effect, lowest_bit(mask) * VECTOR, effect, loss, -1.0)
        mask &= mask - 1


@kernel(
    *NODES,
    reads(types.int32),
    reads(types.float64, 2),
    reads(types.int64),
    reads(types.float64, 2),
    reads(types.float64, 2),
    reads(types.int32, 2),
    reads(types.int64),
    reads(types.float64),
    writes(types.int64, 2),
    writes(types.int64, 2),
    writes(types.int64, 2),
    writes(types.int32),
    writes(types.int64, 2),
    writes(types.float64),
    writes(types.float64, 3),
)
def walk(arguments: Any) -> None:
    """Add the trees' Shapley values to ``totals``.

    Parameters
    ----------
    players : shape (used columns,)
    instances : shape (used columns, instances)
    gains : shape (SLOTS + 1, SLOTS + 1)
        (a − 1)! b! / (a + b)!, and 0 where a is 0.
    spans, patterns, masses
        As `tally` has filled them for these trees.
    stack, masks, lists, seen, failing, effects
        Scratch space, as `trees.shapley` makes it. ``seen`` must not hold a negative number.
    totals : shape (scores, instances, players × replicates)
    """
    given = borrowed(arguments)
    nodes = given[:7]
    roots, leaf_values, players, instances, gains, spans, all_patterns, all_masses = given[7:15]
    stack, masks, lists, seen, failing, effects, totals = given[15:]
    column, left, right = nodes[:3]
    own, groups, places, on_path = lists[0], lists[1], lists[2], lists[3]
    width = len(all_masses) // len(all_patterns)
    for root in roots:
        # A frame is a split, the side to take next, and the number of players above it.
        level = 0 if column[root] >= 0 else -1
        stack[0, 0], stack[0, 1], stack[0, 2] = root, 0, 0
        while level >= 0:
            node, side, n_slots = stack[level, 0], stack[level, 1], stack[level, 2]
            if side == 2:
                level -= 1
                continue
            stack[level, 1] += 1
            child = right[node] if side else left[node]
            start, stop = spans[child, 0], spans[child, 1]
            if start == stop:
                continue
            slot = _slot_of(players[column[node]], on_path, n_slots)
            on_path[slot], n_slots = players[column[node]], max(n_slots, slot + 1)
            below = masks[level + 1]
            _descend(nodes, node, side, slot, instances[column[node]], masks[level], below)
            if column[child] >= 0:
                level += 1
                stack[level, 0], stack[level, 1], stack[level, 2] = child, 0, n_slots
                continue

            patterns, masses = all_patterns[start:stop], all_masses[start * width : stop * width]
            n_own = _distinct(below, seen, own, groups)
            # An index of the patterns costs as much as a search of them for each slot.
            indexed = n_own > n_slots
            if indexed:
                _find_failing(patterns, n_slots, failing)
            size = VECTOR * ((n_slots + VECTOR - 1) // VECTOR if width == 1 else n_slots + 1)
            effects[: n_own * size] = 0.0
            for g in range(n_own):
                compatible = places[: _list_compatible(own[g], patterns, failing, indexed, places)]
                inputs = own[g], compatible, patterns, masses, n_slots, gains, effects[g * size :]
                if width == 1:
                    _share_out(*inputs)
                else:
                    _share_out_by_replicate(*inputs)

            for k in range(len(leaf_values)):
                value = leaf_values[k, child]
                for i in range(len(below) if value else 0):
                    total, at = totals[k, i], groups[i] * size
                    if width == 1:
                        for slot in range(n_slots):
                            total[_at(on_path[slot])] += value * effects[_at(at + slot)]
                    else:
                        for slot in range(n_slots):
                            player = on_path[slot] * VECTOR
                            _add_scaled(total, player, effects, at + slot * VECTOR, value)
