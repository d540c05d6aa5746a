"""Closes a widget's whole family: ``close()`` alone frees one model of about a hundred."""

from collections.abc import Iterable
from typing import Any

from ipywidgets import Widget


def family(roots: Iterable[Any]) -> list[Widget]:
    """Return the widgets reachable through synced traits, parents first."""
    found: dict[int, Widget] = {}
    waiting = list(roots)
    for value in waiting:
        if isinstance(value, Widget) and id(value) not in found:
            found[id(value)] = value
            linked = (key for key in value.keys if value.trait_metadata(key, "to_json"))
            waiting.extend(getattr(value, key) for key in linked)
        elif isinstance(value, dict | list | tuple):
            waiting.extend(value.values() if isinstance(value, dict) else value)
    return list(found.values())
