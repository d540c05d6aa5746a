"""A feature is one or more columns of X that are fixed, kept or replaced together."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import is_listlike

if TYPE_CHECKING:
    from pdlime_widgets.data.table import Table
    from pdlime_widgets.models.model_data import ModelData


@dataclass(frozen=True)
class Feature:
    """
    Attributes
    ----------
    key
        What users and results call it: a column's name or position, or a group's name.
    name : str
        What people read.
    columns : tuple of int
        Its positions in X.
    """

    key: Any
    name: str
    columns: tuple[int, ...]

    @property
    def position(self) -> int:
        """Its place in X, for work that needs a feature of one column."""
        if len(self.columns) > 1:
            raise InputError(f"{self.name} is a group of columns. Choose one of them.")
        return self.columns[0]


def read_groups(data: "ModelData", groups: Any) -> list[Feature]:
    """Return the user's groups and each column outside them, by their first columns."""
    table = data.table
    if isinstance(groups, str) and groups == "auto":
        found = [_group(table, None, columns) for columns in _related_columns(data)]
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
    found += (feature for feature in table.features if not uses[feature.position])
    if len({group.key for group in found}) < len(found):
        raise InputError("A group has the name of a column outside it. Rename the group.")
    return sorted(found, key=lambda group: min(group.columns))


def _group(table: "Table", name: Any, columns: list[int]) -> Feature:
    if not columns:
        raise InputError("A group is empty. List at least one feature in each.")
    # A derived column has no weight of its own, so listing it stands for listing its sources.
    columns = list(dict.fromkeys(i for j in columns for i in table.derived.roots.get(j, (j,))))
    if name is not None:
        return Feature(name, str(name), tuple(columns))
    keys = tuple(table.keys[j] for j in columns)
    shown = " + ".join(table.names[j] for j in columns)
    return Feature(keys if len(columns) > 1 else keys[0], shown, tuple(columns))


def _related_columns(data: "ModelData") -> list[list[int]]:
    d = data.table.n_columns
    links = sp.lil_array((d, d), dtype=bool)
    for j in (feature.position for feature in data.table.features):
        links[j, data.relations.partners(j)] = True
    _, labels = connected_components(links, directed=False)
    return [np.flatnonzero(labels == k).tolist() for k in np.flatnonzero(np.bincount(labels) > 1)]
