"""Reads the option ``groups``: the columns that an explanation treats as one feature."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import is_listlike
from pdlime_widgets.data.relations import Relations
from pdlime_widgets.data.table import Feature, Table


def read_groups(table: Table, groups: Any, relations: Callable[[], Relations]) -> list[Feature]:
    """Return a feature for each group and for each column outside them, in the order of X.

    ``relations`` is called only for ``groups="auto"``, since measuring them takes time.
    """
    if isinstance(groups, str) and groups == "auto":
        features = [
            _group(table, None, columns) for columns in _related_columns(table, relations())
        ]
    elif isinstance(groups, Mapping):
        features = [_group(table, name, table.positions(listed)) for name, listed in groups.items()]
    elif groups is None or (is_listlike(groups) and all(map(is_listlike, groups := list(groups)))):
        features = [_group(table, None, table.positions(list(listed))) for listed in groups or []]
    else:
        raise InputError(
            "groups must be 'auto', a list of lists of features, or a dict of name → features."
        )
    uses = np.bincount([j for group in features for j in group.columns], minlength=table.n_columns)
    if uses.max() > 1:
        raise InputError(f"{table.names[uses.argmax()]} is in two groups. Keep it in one.")
    features += (feature for feature in table.features if not uses[feature.position])
    if len({group.key for group in features}) < len(features):
        raise InputError("A group has the name of a column outside it. Rename the group.")
    return sorted(features, key=lambda group: min(group.columns))


def _group(table: Table, name: Any, columns: list[int]) -> Feature:
    if not columns:
        raise InputError("A group is empty. List at least one feature in each.")
    # A derived column has no weight of its own, so listing it stands for listing its sources.
    columns = table.derived.roots_of(columns)
    if name is not None:
        return Feature(name, str(name), tuple(columns))
    keys = tuple(table.keys[j] for j in columns)
    shown = " + ".join(table.names[j] for j in columns)
    return Feature(keys if len(columns) > 1 else keys[0], shown, tuple(columns))


def _related_columns(table: Table, relations: Relations) -> list[list[int]]:
    """Return the sets of columns that chains of strong relations connect."""
    n_columns = table.n_columns
    links = sp.lil_array((n_columns, n_columns), dtype=bool)
    for j in (feature.position for feature in table.features):
        links[j, relations.partners(j)] = True
    _, labels = connected_components(links, directed=False)
    return [np.flatnonzero(labels == k).tolist() for k in np.flatnonzero(np.bincount(labels) > 1)]
