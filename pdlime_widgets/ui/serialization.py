"""Turns blocks and controls into the JSON that the page draws from.

A dataclass becomes an object with its fields, and with its ``kind`` if it has one. A field whose
default is None is left out while it is None.
"""

import json
from collections.abc import Callable
from dataclasses import fields
from functools import cache, partial
from typing import Any

from pdlime_widgets.charts.description import Chart
from pdlime_widgets.charts.page import chart_json

PYTHON_ONLY = {"sent": "never"}
"""The metadata of a field that the page does not need."""

SENT_AS_NULL = {"sent": "always"}
"""The metadata of a field that the page expects even while it is None."""


def to_json(data: Any, describe_chart: Callable[[Chart], Any] = chart_json) -> str:
    """Return compact JSON for plain data that may hold dataclasses and charts."""
    default = partial(_as_plain_data, describe_chart)
    return json.dumps(data, default=default, allow_nan=False, separators=(",", ":"))


def _as_plain_data(describe_chart: Callable[[Chart], Any], value: Any) -> Any:
    if isinstance(value, Chart):
        return describe_chart(value)
    cls: Any = type(value)
    data = {"kind": cls.kind} if hasattr(cls, "kind") else {}
    for name, is_optional in _sent_fields(cls):
        if (content := getattr(value, name)) is not None or not is_optional:
            data[name] = content
    return data


@cache
def _sent_fields(dataclass: Any) -> list[tuple[str, bool]]:
    """Return the name of each field that the page gets, and whether a None is left out."""
    return [
        (field.name, field.default is None and field.metadata != SENT_AS_NULL)
        for field in fields(dataclass)
        if field.metadata != PYTHON_ONLY
    ]
