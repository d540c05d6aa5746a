"""Exact Shapley values, compiled. `trees.shapley` derives the formula, with its a and b.

On the way down a tree, each row carries a *mask* of the players whose tests it has failed. A
player's bit is its position among the players that the path has tested, so a mask fits in a word
however many players there are in all.

The formula needs only the masks that an instance and a background row have at a leaf, and many rows
have the same mask. So each tree is walked twice:

1. `tally` takes the background down. At each leaf it lists the distinct masks, with the total
   weight of the rows that have each.
2. `walk` takes the instances down. At each leaf it groups them by mask, applies the formula to each
   group and each listed mask that has no player in common with it, and adds the result to every
   instance of the group. Its time hardly depends on the number of background rows.

The background is either one set of rows, or `VECTOR` replicate samples. Replicates have separate
weights and separate results, which are added as one vector.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pdlime_widgets.fastpath.trees.kernels.compiling import (
    NODES,
    borrowed,
    helper,
    kernel,
    reads,
    writes,
)
from pdlime_widgets.fastpath.trees.kernels.words import in_set, is_worth_visiting, lowest_bit

MAX_PATH_PLAYERS = 64
"""The most players on one path. Each needs one bit of a word."""

VECTOR = 8
"""How many numbers one vector instruction adds."""

HASH_BITS = 15
"""A hash table of masks has 2 ** HASH_BITS cells, which must be more than there are rows."""

_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_BITS_OF_BYTE = (np.arange(256)[:, None] >> np.arange(VECTOR) & 1).astype(float).ravel()
"""The 8 bits of every byte, as floats. With it, one vector adds a gain to 8 players of a mask."""


def _count_ones(_context: Any, word: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), emit


def _add_scaled_vector(_context: Any, target: Any, i: Any, source: Any, j: Any, scale: Any) -> Any:
    """Do ``target[i : i + VECTOR] += scale * source[j : j + VECTOR]`` on flat arrays of floats.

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


_n_bits: Any = intrinsic(_count_ones)
_add_scaled: Any = intrinsic(_add_scaled_vector)
_index: Any = np.uint64


@helper
def _hash(mask: int) -> Any:
    """Return a mask's cell in a hash table."""
    return (np.uint64(mask) * _HASH_MULTIPLIER) >> np.uint64(64 - HASH_BITS)


@helper
def _bit_of_player(player: int, path_players: Any, n_players: int) -> int:
    """Return a player's position among the path's players, or ``n_players`` if it is new."""
    bit = 0
    while bit < n_players and path_players[bit] != player:
        bit += 1
    return bit


@helper
def _descend(
    nodes: Any, node: int, side: int, bit: int, values: Any, above: Any, below: Any
) -> None:
    """Take rows to one child of a split: side 0 is the left, and 1 the right.

    ``values`` are the rows' values in the split's column. Their masks are copied from ``above`` to
    ``below``, with ``bit`` set for the rows that would go the other way.
    """
    threshold, missing_left, set_start, sets = nodes[3:]
    if_left, if_right = side << bit, (1 - side) << bit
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
    row_masks: Any,
    rows: Any,
    shares: Any,
    n_replicates: int,
    sums: Any,
    seen: Any,
    masks: Any,
    weights: Any,
) -> int:
    """Do as `_list_masks`, several times quicker, when the path has only a few players.

    Each possible mask then has its own cells in ``sums`` and its own bit in ``seen``, so no hashing
    is needed. Both arrays are all 0 before and after.
    """
    for i in range(len(row_masks)):
        mask, row = row_masks[i], rows[i]
        sums[_index(mask * n_replicates + (row & (n_replicates - 1)))] += shares[_index(row)]
        seen[_index(mask >> 6)] |= 1 << (mask & 63)
    count = 0
    for w in range(len(seen)):
        word, seen[w] = seen[w], 0
        while word:
            mask = masks[_index(count)] = 64 * w + lowest_bit(word)
            for replicate in range(n_replicates):
                cell = _index(mask * n_replicates + replicate)
                weights[_index(count * n_replicates + replicate)], sums[cell] = sums[cell], 0.0
            count += 1
            word &= word - 1
    return count


@helper
def _list_masks(
    row_masks: Any,
    rows: Any,
    shares: Any,
    n_replicates: int,
    hash_table: Any,
    masks: Any,
    weights: Any,
) -> int:
    """Write the rows' distinct masks to ``masks`` and their weights to ``weights``; count them.

    ``hash_table`` maps a mask to its position in ``masks``, with linear probing. It is all −1
    before and after. ``n_replicates`` is a power of 2, so ``row & (n_replicates - 1)`` is a row's
    replicate.
    """
    count, last = 0, np.uint64(len(hash_table) - 1)
    for i in range(len(row_masks)):
        mask = row_masks[i]
        cell = _hash(mask)
        while hash_table[cell] >= 0 and masks[_index(hash_table[cell])] != mask:
            cell = (cell + np.uint64(1)) & last
        if hash_table[cell] < 0:
            hash_table[cell], masks[count] = count, mask
            for replicate in range(n_replicates):
                weights[count * n_replicates + replicate] = 0.0
            count += 1
        row = rows[i]
        weights[_index(hash_table[cell] * n_replicates + (row & (n_replicates - 1)))] += shares[
            _index(row)
        ]
    for position in range(count):
        cell = _hash(masks[position])
        while hash_table[cell] != position:
            cell = (cell + np.uint64(1)) & last
        hash_table[cell] = -1
    return count


@kernel(
    *NODES,
    reads(types.int32),  # roots
    reads(types.float64, 2),  # leaf_values
    reads(types.int64),  # players
    reads(types.float64, 2),  # background
    reads(types.float64),  # shares
    reads(types.float64, 2),  # instance
    writes(types.int64, 2),  # stack
    writes(types.int64, 2),  # row_masks
    writes(types.int32, 2),  # rows
    writes(types.int64, 2),  # path
    writes(types.float64),  # gathered
    writes(types.float64),  # sums
    writes(types.int64),  # seen
    writes(types.int32),  # hash_table
    writes(types.int32, 2),  # spans
    writes(types.int64),  # masks
    writes(types.float64),  # weights
)
def tally(arguments: Any) -> int:
    """List the background's distinct masks at each leaf, for as many trees as there is room for.

    Returns how many trees that is, or −1 if a path has too many players.

    Parameters
    ----------
    players : shape (used columns,)
        The player that each column belongs to.
    background : shape (used columns, rows)
    shares : shape (rows,)
        The rows' weights.
    instance : shape (used columns, 0 or 1)
        If this holds an instance, a row is dropped as soon as both have failed the same player.
    stack : shape (levels, 4)
        Scratch space, like the seven below. For each split on the current path: its node, the side
        to visit next (2 when both are done), and the numbers of players and of rows so far.
    row_masks, rows : shape (levels, rows)
        At each level, the masks of the rows that have not been dropped, and which rows those are.
    path : shape (2, levels)
        The player of each bit, and the instance's mask at each level.
    gathered : shape (rows,)
        The values of the remaining rows in one column.
    sums, seen, hash_table
        See `_list_short_masks` and `_list_masks`.
    spans, masks, weights
        The output, as `trees.shapley._Tally` describes it. The length of ``masks`` is the room.
    """
    arrays = borrowed(arguments)
    nodes = arrays[:7]
    roots, leaf_values, players, background, shares, instance = arrays[7:13]
    stack, row_masks, rows, path, gathered, sums, seen, hash_table = arrays[13:21]
    spans, masks, weights = arrays[21:]
    column, left, right = nodes[:3]
    path_players, instance_masks = path[0], path[1]
    n_replicates, drops_rows, n_listed = len(weights) // len(masks), instance.shape[1] > 0, 0
    for n_done, root in enumerate(roots):
        level = 0 if column[root] >= 0 else -1
        stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = root, 0, 0, len(shares)
        spans[root, 0] = spans[root, 1] = n_listed
        while level >= 0:
            node, side = stack[level, 0], stack[level, 1]
            n_players, n_rows = stack[level, 2], stack[level, 3]
            if side == 2:
                spans[node, 1] = n_listed
                level -= 1
                continue
            stack[level, 1] += 1
            child = right[node] if side else left[node]
            spans[child, 0] = spans[child, 1] = n_listed
            is_needed = False
            for k in range(len(leaf_values)):
                is_needed |= is_worth_visiting(column, leaf_values[k], child)
            if not is_needed:
                continue
            bit = _bit_of_player(players[column[node]], path_players, n_players)
            if bit == MAX_PATH_PLAYERS:
                return -1
            path_players[bit], n_players = players[column[node]], max(n_players, bit + 1)

            above, below, values = row_masks[level], row_masks[level + 1], background[column[node]]
            rows_below = rows[0]
            if drops_rows:
                rows_above, rows_below = rows[level], rows[level + 1]
                for i in range(n_rows):
                    gathered[i] = values[_index(rows_above[i])]
                _descend(nodes, node, side, bit, gathered[:n_rows], above, below)
                mask_above, mask_below = instance_masks[level:], instance_masks[level + 1 :]
                _descend(nodes, node, side, bit, instance[column[node]], mask_above, mask_below)
                # Keep only the rows that have failed none of the instance's failed players.
                instance_mask, remaining = mask_below[0], 0
                for i in range(n_rows):
                    mask = below[i]
                    below[_index(remaining)], rows_below[_index(remaining)] = mask, rows_above[i]
                    remaining += mask & instance_mask == 0
                n_rows = remaining
            else:
                _descend(nodes, node, side, bit, values, above, below)

            if n_rows and column[child] >= 0:
                level += 1
                stack[level, 0], stack[level, 1] = child, 0
                stack[level, 2], stack[level, 3] = n_players, n_rows
            elif n_listed + n_rows > len(masks):  # This tree does not fit.
                return n_done
            else:
                outputs = masks[n_listed:], weights[n_listed * n_replicates :]
                n_words = 1 << max(n_players - 6, 0)
                if n_words <= len(seen):
                    cells = sums, seen[:n_words]
                    n_listed += _list_short_masks(
                        below[:n_rows], rows_below, shares, n_replicates, *cells, *outputs
                    )
                else:
                    n_listed += _list_masks(
                        below[:n_rows], rows_below, shares, n_replicates, hash_table, *outputs
                    )
                spans[child, 1] = n_listed
    return len(roots)


@helper
def _group_instances(instance_masks: Any, hash_table: Any, distinct_masks: Any, groups: Any) -> int:
    """Group the instances by mask, and return the number of groups.

    Each group's mask goes to ``distinct_masks``, and each instance's group to ``groups``. A
    collision or an old entry in ``hash_table`` only gives one mask two groups, which is harmless.
    So the loop needs no branch, and the table is never cleared.
    """
    count = 0
    for i in range(len(instance_masks)):
        mask = instance_masks[i]
        cell = _hash(mask)
        distinct_masks[_index(count)] = mask
        group = min(hash_table[cell], count)
        group = group if distinct_masks[_index(group)] == mask else count
        hash_table[cell] = groups[i] = group
        count += group == count
    return count


@helper
def _index_by_player(masks: Any, n_players: int, failing: Any) -> None:
    """Transpose the masks: ``failing[w, bit]`` says which of masks 64w to 64w + 63 have the bit."""
    for w in range((len(masks) + 63) >> 6):
        chunk = masks[64 * w : 64 * w + 64]
        for bit in range(n_players):
            word = 0
            for p in range(len(chunk)):
                word |= (chunk[p] >> bit & 1) << p
            failing[w, bit] = word


@helper
def _list_compatible(mask: int, masks: Any, failing: Any, indexed: bool, compatible: Any) -> int:
    """List the positions of the ``masks`` that share no player with ``mask``, and count them.

    If ``indexed``, this uses ``failing`` from `_index_by_player` to rule out 64 masks at a time.
    """
    count = 0
    for w in range((len(masks) + 63) >> 6):
        chunk = masks[64 * w : 64 * w + 64]
        if indexed:
            matches, bits = -1 if len(chunk) == 64 else (1 << len(chunk)) - 1, mask
            while bits:
                matches &= ~failing[w, _index(lowest_bit(bits))]
                bits &= bits - 1
        else:
            matches = 0
            for p in range(len(chunk)):
                matches |= (chunk[p] & mask == 0) << p
        while matches:
            compatible[_index(count)] = 64 * w + lowest_bit(matches)
            count += 1
            matches &= matches - 1
    return count


@helper
def _leaf_effects(
    mask: int, compatible: Any, masks: Any, weights: Any, n_players: int, gains: Any, effect: Any
) -> None:
    """Apply the formula to one instance's ``mask`` and the ``compatible`` background masks.

    ``effect[bit]`` becomes the Shapley value of that bit's player, for a leaf of value 1.
    """
    b, loss = _n_bits(mask), 0.0
    for p in compatible:
        bits = masks[_index(p)]
        a = _n_bits(bits)
        gain = weights[_index(p)] * gains[_index(a), _index(b)]
        loss += weights[_index(p)] * gains[_index(b), _index(a)]
        for bit in range(0, n_players, VECTOR):
            _add_scaled(effect, bit, _BITS_OF_BYTE, (bits >> bit & 255) * VECTOR, gain)
    while mask:
        effect[_index(lowest_bit(mask))] = -loss
        mask &= mask - 1


@helper
def _leaf_effects_by_replicate(
    mask: int, compatible: Any, masks: Any, weights: Any, n_players: int, gains: Any, effect: Any
) -> None:
    """Do as `_leaf_effects`, with a vector of replicates in ``effect`` for each player.

    One more vector, after the players', is used to add up the loss.
    """
    b, loss = _n_bits(mask), n_players * VECTOR
    for p in compatible:
        bits = masks[_index(p)]
        a = _n_bits(bits)
        gain = gains[_index(a), _index(b)]
        _add_scaled(effect, loss, weights, p * VECTOR, gains[_index(b), _index(a)])
        while bits:
            _add_scaled(effect, lowest_bit(bits) * VECTOR, weights, p * VECTOR, gain)
            bits &= bits - 1
    while mask:
        _add_scaled(effect, lowest_bit(mask) * VECTOR, effect, loss, -1.0)
        mask &= mask - 1


@kernel(
    *NODES,
    reads(types.int32),  # roots
    reads(types.float64, 2),  # leaf_values
    reads(types.int64),  # players
    reads(types.float64, 2),  # instances
    reads(types.float64, 2),  # gains
    reads(types.int32, 2),  # spans
    reads(types.int64),  # all_masks
    reads(types.float64),  # all_weights
    writes(types.int64, 2),  # stack
    writes(types.int64, 2),  # instance_masks
    writes(types.int64, 2),  # lists
    writes(types.int32),  # hash_table
    writes(types.int64, 2),  # failing
    writes(types.float64),  # effects
    writes(types.float64, 3),  # totals
)
def walk(arguments: Any) -> None:
    """Add some trees' Shapley values for a block of instances to ``totals``.

    Parameters
    ----------
    players : shape (used columns,)
        The player that each column belongs to.
    instances : shape (used columns, instances)
    gains : shape (MAX_PATH_PLAYERS + 1, MAX_PATH_PLAYERS + 1)
        (a − 1)! b! / (a + b)! at [a, b], and 0 where a is 0.
    spans, all_masks, all_weights
        The output of `tally` for these trees.
    stack : shape (levels, 3)
        Scratch space, like the five below. For each split on the current path: its node, the side
        to visit next (2 when both are done), and the number of players so far.
    instance_masks : shape (levels, instances)
    lists : shape (4, enough)
        Each group's mask, each instance's group, the compatible masks, and the player of each bit.
    hash_table, failing
        See `_group_instances` and `_index_by_player`. The table must hold no negative number.
    effects
        The result of `_leaf_effects` for each group, end to end.
    totals : shape (scores, instances, players × replicates)
    """
    arrays = borrowed(arguments)
    nodes = arrays[:7]
    roots, leaf_values, players, instances, gains, spans, all_masks, all_weights = arrays[7:15]
    stack, instance_masks, lists, hash_table, failing, effects, totals = arrays[15:]
    column, left, right = nodes[:3]
    distinct_masks, groups, compatible, path_players = lists[0], lists[1], lists[2], lists[3]
    n_replicates = len(all_weights) // len(all_masks)
    for root in roots:
        level = 0 if column[root] >= 0 else -1
        stack[0, 0], stack[0, 1], stack[0, 2] = root, 0, 0
        while level >= 0:
            node, side, n_players = stack[level, 0], stack[level, 1], stack[level, 2]
            if side == 2:
                level -= 1
                continue
            stack[level, 1] += 1
            child = right[node] if side else left[node]
            start, stop = spans[child, 0], spans[child, 1]
            if start == stop:  # No leaf below has a value and a background row.
                continue
            bit = _bit_of_player(players[column[node]], path_players, n_players)
            path_players[bit], n_players = players[column[node]], max(n_players, bit + 1)
            below = instance_masks[level + 1]
            _descend(nodes, node, side, bit, instances[column[node]], instance_masks[level], below)
            if column[child] >= 0:
                level += 1
                stack[level, 0], stack[level, 1], stack[level, 2] = child, 0, n_players
                continue

            masks = all_masks[start:stop]
            weights = all_weights[start * n_replicates : stop * n_replicates]
            n_distinct = _group_instances(below, hash_table, distinct_masks, groups)
            # Building the index costs as much as scanning the masks once for each player.
            indexed = n_distinct > n_players
            if indexed:
                _index_by_player(masks, n_players, failing)
            n_vectors = (n_players + VECTOR - 1) // VECTOR if n_replicates == 1 else n_players + 1
            effect_size = VECTOR * n_vectors
            effects[: n_distinct * effect_size] = 0.0
            for g in range(n_distinct):
                mask, effect = distinct_masks[g], effects[g * effect_size :]
                n_compatible = _list_compatible(mask, masks, failing, indexed, compatible)
                inputs = mask, compatible[:n_compatible], masks, weights, n_players, gains, effect
                if n_replicates == 1:
                    _leaf_effects(*inputs)
                else:
                    _leaf_effects_by_replicate(*inputs)

            # Give each instance its group's effects, times the leaf's value.
            for k in range(len(leaf_values)):
                value = leaf_values[k, child]
                for i in range(len(below) if value else 0):
                    total, offset = totals[k, i], groups[i] * effect_size
                    if n_replicates == 1:
                        for bit in range(n_players):
                            player = _index(path_players[bit])
                            total[player] += value * effects[_index(offset + bit)]
                    else:
                        for bit in range(n_players):
                            first = path_players[bit] * VECTOR
                            _add_scaled(total, first, effects, offset + bit * VECTOR, value)
