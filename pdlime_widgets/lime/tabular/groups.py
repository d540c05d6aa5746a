"""Which columns are kept or replaced together."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import is_listlike
from pdlime_widgets.core.subject import Subject
from pdlime_widgets.core.table import Table


@dataclass(frozen=True)
class Group:
    """One part of a row: a single column, or several that move as one."""

    feature: Any
    name: str
    columns: tuple[int, ...]


def read_groups(subject: Subject, groups: Any) -> list[Group]:
    """Return every part of a row, in the order of their first columns."""
    table = subject.table
    if isinstance(groups, str) and groups == "auto":
        found = [_group(table, None, columns) for columns in _related_columns(subject)]
    elif isinstance(groups, Mapping):
        found = [_group(table, name, table.positions(listed)) for name, listed in groups.items()]
    elif groups is None or (is_listlike(groups) and all(map(is_listlike, groups := list(groups)))):
        found = [_group(table, None, table.positions(list(listed))) for listed in groups or []]
    else:
        raise InputError(
            "groups must be 'auto', a list of lists of features, or a dict of name → features."
        )
    uses = np.bincount([j for group in found for j in group.columns], minlength=table.n_columns)
    if uses.max() > 1:
        raise InputError(f"{table.names[uses.argmax()]} is in two groups. Keep it in one.")
    found += [_group(table, None, [j]) for j in np.flatnonzero(uses == 0).tolist()]
    if len({group.feature for group in found}) < len(found):
        raise InputError("A group has the name of a column outside it. Rename the group.")
    return sorted(found, key=lambda group: min(group.columns))


def _group(table: Table, name: Any, columns: list[int]) -> Group:
    if not columns:
        raise InputError("A group is empty. List at least one feature in each.")
    if name is not None:
        return Group(name, str(name), tuple(columns))
    features = tuple(table.features[j] for j in columns)
    shown = " + ".join(table.names[j] for j in columns)
    return Group(features if len(columns) > 1 else features[0], shown, tuple(columns))


def _related_columns(subject: Subject) -> list[list[int]]:
    d = subject.table.n_columns
    links = sp.lil_array((d, d), dtype=bool)
    for j in range(d):
        links[j, subject.relations.partners(j)] = True
    _, labels = connected_components(links, directed=False)
    return [np.flatnonzero(labels == k).tolist() for k in np.flatnonzero(np.bincount(labels) > 1)]
