"""Upgrades the results in old pickles to the current format.

Format 1 (commit 2fa187d)
    The fields that only charts needed began with an underscore, and three had other names.
    `GridAxis` was ``results.support.Support``, a name that the module `support` still provides.
Format 2 (commit 520f5f4)
    It needs no upgrade, because every field that has been added since has a default.

A pickle does not record its format, so each step must leave a newer state as it is.
``tests/compat`` opens pickles of every format.
"""

from typing import Any


def upgrade_result(state: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of an unpickled result under their current names."""
    format_1 = {"_support": "axis", "_supports": "axes"}
    return {format_1.get(name, name.removeprefix("_")): value for name, value in state.items()}


def upgrade_grid_axis(state: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of an unpickled `GridAxis` under their current names."""
    format_1 = {"gaps": "missing"}
    return {format_1.get(name, name): value for name, value in state.items()}
