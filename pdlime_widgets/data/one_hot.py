"""Finds the one-hot sets in X: the 0/1 dummy columns that together encode one category."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import count_of, join_words
from pdlime_widgets.data.containers.one_hot import DroppedLevel, OneHot
from pdlime_widgets.data.privacy import FEWEST_SHARED_ROWS
from pdlime_widgets.data.table import Table

_SEPARATOR = re.compile(r"(?<=[^_])_+(?=.)|=|\[T\.|\[|\.(?=[^\W\d])")
"""What stands between a category and its level in a name: shop_north, shop=north, shop[T.north]."""

_FLAG_WORDS = frozenset({"is", "has", "had", "was", "can", "no", "any", "flag", "missing"})
"""Prefixes that unrelated 0/1 columns often share, as is_new and is_open do."""

_MIN_EXPECTED_CLASHES = 5
"""Columns that are never 1 together are a set if independent ones would be, in this many rows."""

_NAMED_LEVELS = 3
_QUICK_CHECK_ROWS = 50
_MAX_SPARSE_COLUMNS = 1_000
"""A wider sparse matrix is not searched. Its columns are usually words, and are slow to read."""


def read_one_hot(table: Table, one_hot: Any) -> list[OneHot]:
    if one_hot is None:
        return []
    if isinstance(one_hot, str) and one_hot == "auto":
        return find_one_hot(table)
    if not isinstance(one_hot, Mapping):
        raise InputError(
            "one_hot must be 'auto', None, or a dict of name → columns, such as "
            "{'shop': ['shop_north', 'shop_west']}."
        )
    sets = [_declared_set(table, name, table.positions(listed)) for name, listed in one_hot.items()]
    uses = np.bincount([j for one_set in sets for j in one_set.columns], minlength=table.n_columns)
    if uses.max() > 1:
        raise InputError(f"{table.names[uses.argmax()]} is in two one-hot sets. Keep it in one.")
    others = [key for key, used in zip(table.keys, uses, strict=True) if not used]
    if taken := [one_set.name for one_set in sets if one_set.name in others]:
        raise InputError(f"X has a column called {taken[0]!r} too. Rename the one-hot set.")
    return sets


def find_one_hot(table: Table) -> list[OneHot]:
    """Find the sets of 0/1 columns whose names share a prefix, and of which no row has two 1s."""
    if table.is_sparse and table.n_columns > _MAX_SPARSE_COLUMNS:
        return []
    names = [
        key if isinstance(key, str) else name
        for key, name in zip(table.keys, table.names, strict=True)
    ]
    exclusive_sets = []
    for columns in _by_prefix(names, range(table.n_columns), 0):
        flags = {j: ones for j in columns if (ones := _ones(table, j)) is not None}
        exclusive_sets += _exclusive_sets(names, flags, 0)
    sets, taken = [], set(names)
    for flags in exclusive_sets:
        prefix = _shared_prefix([names[j] for j in flags])
        name = prefix if prefix not in taken else f"{names[min(flags)]}, …"
        taken.add(name)
        sets.append(_one_hot(name, prefix, names, flags))
    return sets


def _ones(table: Table, j: int) -> np.ndarray | None:
    """Return which rows of column j are 1, or None if it holds anything but 0 and 1."""
    series = table.container.series(j)
    if series.dtype.kind not in "biufO":
        return None
    first_cells = series.array[:_QUICK_CHECK_ROWS]
    if any(
        isinstance(cell, str) or (isinstance(cell, Real) and cell not in (0, 1))
        for cell in first_cells
    ):
        return None
    if not series.isin((0, 1, False, True)).all():
        return None
    return series.to_numpy(float) == 1


def _by_prefix(names: Sequence[str], columns: Any, depth: int) -> list[list[int]]:
    """Group the columns whose names are the same up to separator number ``depth``, from 0."""
    groups = defaultdict(list)
    for j in columns:
        if len(cuts := list(_SEPARATOR.finditer(names[j]))) > depth:
            groups[names[j][: cuts[depth].start()]].append(j)
    return [group for group in groups.values() if len(group) > 1]


def _exclusive_sets(
    names: Sequence[str], flags: dict[int, np.ndarray], depth: int
) -> list[dict[int, np.ndarray]]:
    """Return the one-hot sets among 0/1 columns that share a prefix.

    ``flags`` maps each column to the rows in which it is 1, and each set is returned in that form.
    """
    if len(flags) < 2:
        return []
    if (ones := sum(flags.values(), np.int32(0))).max() == 1:
        adjacent = max(flags) - min(flags) == len(flags) - 1
        prefix = _shared_prefix([names[j] for j in flags])
        looks_like_dummies = adjacent and prefix.casefold() not in _FLAG_WORDS
        return [flags] if looks_like_dummies or ones.all() or _is_convincing(flags) else []
    # shop_type_… and shop_size_… are two sets, and shop_open belongs to neither.
    groups = ({j: flags[j] for j in group} for group in _by_prefix(names, flags, depth + 1))
    exclusive_sets = [
        one_set for group in groups for one_set in _exclusive_sets(names, group, depth + 1)
    ]
    # The other columns may still be a set, once the one that clashes most with them is left out.
    rest = {
        j: column
        for j, column in flags.items()
        if not any(j in one_set for one_set in exclusive_sets)
    }
    if len(rest) > 2 and (clashes := sum(rest.values(), np.int32(0)) > 1).any():
        del rest[max(rest, key=lambda j: rest[j][clashes].sum())]
    exclusive = len(rest) > 1 and np.max(sum(rest.values(), np.int32(0))) == 1
    return [*exclusive_sets, rest] if exclusive and _is_convincing(rest) else exclusive_sets


def _is_convincing(flags: dict[int, np.ndarray]) -> bool:
    """Return whether columns have so many 1s that it is no accident if they never coincide."""
    counts, n = np.array([ones.sum() for ones in flags.values()], float), len(flags[min(flags)])
    return bool((counts.sum() ** 2 - counts @ counts) / 2 / n >= _MIN_EXPECTED_CLASHES)


def _shared_prefix(names: Sequence[str]) -> str:
    """Return the start that all the names share, up to its last separator."""
    first, last = min(names), max(names)
    shared = first[: next((k for k, c in enumerate(first) if c != last[k]), len(first))]
    return shared[: [*_SEPARATOR.finditer(f"{shared}x")][-1].start()]


def _declared_set(table: Table, name: Any, columns: list[int]) -> OneHot:
    if not columns:
        raise InputError(f"The one-hot set {name!r} is empty. List its columns.")
    flags = {}
    for j in columns:
        if (ones := _ones(table, j)) is None:
            raise InputError(
                f"{table.names[j]} holds values other than 0 and 1, so it is no one-hot column. "
                f"Take it out of {name!r}; to keep any columns together in LIME, use groups."
            )
        flags[j] = ones
    if (counts := sum(flags.values(), np.int32(0))).max() > 1:
        row = int(counts.argmax())
        a, b = [table.names[j] for j in columns if flags[j][row]][:2]
        raise InputError(
            f"The row at position {row} has both {a} and {b}, so they are not levels of one "
            f"feature. Take one out of {name!r}."
        )
    return _one_hot(name, str(name), table.names, flags)


def _one_hot(name: Any, prefix: str, names: Sequence[str], flags: dict[int, np.ndarray]) -> OneHot:
    """Describe a set. Its levels are the columns' names without the prefix."""

    def level(column: str) -> str:
        cut = _SEPARATOR.match(column, len(prefix)) if column.startswith(prefix) else None
        return column[cut.end() :].removesuffix("]" * ("[" in cut[0])) if cut else column

    levels = [level(names[j]) for j in flags]
    levels = levels if len(set(levels)) == len(levels) else [names[j] for j in flags]
    counts = [int(ones.sum()) for ones in flags.values()]
    is_complete = sum(counts) == len(flags[min(flags)])
    dropped = None if is_complete else _dropped_level(levels, counts)
    return OneHot(name, tuple(flags), tuple(levels), dropped)


def _dropped_level(levels: Sequence[str], counts: Sequence[int]) -> DroppedLevel:
    """Describe the level that has no column by what it is not. Rare levels are never named."""
    common = [level for level, n in zip(levels, counts, strict=True) if n >= FEWEST_SHARED_ROWS]
    if not common:
        return DroppedLevel("none of the named levels")
    named = common if len(common) == len(levels) <= _NAMED_LEVELS else common[: _NAMED_LEVELS - 1]
    if unnamed := len(levels) - len(named):
        named = [*named, count_of(unnamed, "other")]
    return DroppedLevel(f"not {join_words(named, 'or')}")
