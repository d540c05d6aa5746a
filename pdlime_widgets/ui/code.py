"""A state as Python that a user can paste into a notebook."""

import datetime
import decimal
import keyword
import math
import pickle
import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import plain

_WIDTH = 60


def assignments(name: str, values: Mapping[str, Any]) -> str:
    parts = name.split(".") if isinstance(name, str) else [""]
    if not all(part.isidentifier() and not keyword.iskeyword(part) for part in parts):
        raise InputError(f"name must be a variable's name, such as 'explorer', not {name!r}.")
    imports: set[str] = set()
    lines = [f"{name}.{trait} = {_literal(value, imports)}" for trait, value in values.items()]
    head = [f"import {module}" for module in sorted(imports)] + [""] * bool(imports)
    return "\n".join([*head, *lines]) + "\n"


def _literal(value: Any, imports: set[str]) -> str:
    """Return an expression for an equal value, and note the modules that it needs."""

    def inner(part: Any) -> str:
        return _literal(part, imports)

    def using(module: str, expression: str) -> str:
        imports.add(module)
        return expression

    value = plain(value)
    kind = type(value)
    if kind is float and not math.isfinite(value):
        return f"float({str(value)!r})"
    if value is None or kind in (bool, int, float, str, bytes):
        return repr(value)
    if kind is list and len(value) > 12 and all(type(item) is int for item in value):
        return f"[\n{textwrap.indent(textwrap.fill(repr(value)[1:-1], _WIDTH), '    ')}\n]"
    if kind is list and len(value) > 12:  # A line may end between items, but not inside a string.
        items = list(map(inner, value))
        step = max(1, _WIDTH // (max(map(len, items)) + 2))
        lines = (f"    {', '.join(items[at : at + step])},\n" for at in range(0, len(items), step))
        return f"[\n{''.join(lines)}]"
    if kind is list:
        return f"[{', '.join(map(inner, value))}]"
    if kind is tuple:
        return f"({', '.join(map(inner, value))}{',' * (len(value) == 1)})"
    if kind is dict:
        return f"{{{', '.join(f'{inner(k)}: {inner(v)}' for k, v in value.items())}}}"
    if kind in (pd.Timestamp, pd.Timedelta):
        return using("pandas as pd", f"pd.{kind.__name__}({str(value)!r})")
    if kind is pd.Series:
        return inner({value.name: value.astype(object).where(value.notna(), None).tolist()})
    if kind is pd.Period:
        return using("pandas as pd", f"pd.{value!r}")
    if kind is pd.Interval:
        ends = f"{inner(value.left)}, {inner(value.right)}"
        return using("pandas as pd", f"pd.Interval({ends}, closed={value.closed!r})")
    if value is pd.NA or value is pd.NaT:
        return using("pandas as pd", "pd.NA" if value is pd.NA else "pd.NaT")
    if kind is np.ndarray and value.dtype.kind in "biuf":
        cells = repr(value.tolist()).replace("nan", "np.nan").replace("inf", "np.inf")
        return using("numpy as np", f"np.array({cells}, dtype={value.dtype.name!r})")
    if kind is decimal.Decimal:
        return using("decimal", f"decimal.{value!r}")
    if kind in (datetime.date, datetime.timedelta):
        return using("datetime", repr(value))
    return using("pickle", f"pickle.loads({pickle.dumps(value)!r})")
