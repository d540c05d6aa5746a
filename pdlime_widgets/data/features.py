"""A feature is one or more columns of X that are fixed, kept or replaced together."""

from dataclasses import dataclass
from typing import Any

from pdlime_widgets.core.errors import InputError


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


def read_groups(data: Any, groups: Any) -> list[Feature]:  # TEMPORARY
    read = __import__("pdlime_widgets.data.groups", fromlist=["_"]).read_groups  # TEMPORARY
    return read(data.table, groups, lambda: data.relations)  # TEMPORARY
