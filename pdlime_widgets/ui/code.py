"""Writes a widget's state as Python code, which a user can paste into a notebook."""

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

_LINE_WIDTH = 60
_LONGEST_ON_ONE_LINE = 12


def assignments(name: str, values: Mapping[str, Any]) -> str:
    """Return a line such as ``name.trait = value`` for each value, after any imports."""
    parts = name.split(".") if isinstance(name, str) else [""]
    if not all(part.isidentifier() and not keyword.iskeyword(part) for part in parts):
        raise InputError(f"name must be a variable's name, such as 'explorer', not {name!r}.")
    imports: set[str] = set()
    lines = [f"{name}.{trait} = {_literal(value, imports)}" for trait, value in values.items()]
    import_lines = [f"import {module}" for module in sorted(imports)] + [""] * bool(imports)
    return "\n".join([*import_lines, *lines]) + "\n"


def _literal(value: Any, imports: set[str]) -> str:
    """Return an expression that evaluates to the value, and add what it needs to ``imports``."""

    def literal(item: Any) -> str:
        return _literal(item, imports)

    def with_import(module: str, expression: str) -> str:
        imports.add(module)
        return expression

    value = plain(value)
    kind = type(value)
    is_long_list = kind is list and len(value) > _LONGEST_ON_ONE_LINE
    if kind is float and not math.isfinite(value):
        return f"float({str(value)!r})"
    if value is None or kind in (bool, int, float, str, bytes):
        return repr(value)
    if is_long_list and all(type(item) is int for item in value):
        return f"[\n{textwrap.indent(textwrap.fill(repr(value)[1:-1], _LINE_WIDTH), '    ')}\n]"
    if is_long_list:  # A line may end between items, but not inside a string.
        items = list(map(literal, value))
        step = max(1, _LINE_WIDTH // (max(map(len, items)) + 2))
        lines = (f"    {', '.join(items[at : at + step])},\n" for at in range(0, len(items), step))
        return f"[\n{''.join(lines)}]"
    if kind is list:
        return f"[{', '.join(map(literal, value))}]"
    if kind is tuple:
        return f"({', '.join(map(literal, value))}{',' * (len(value) == 1)})"
    if kind is dict:
        return f"{{{', '.join(f'{literal(k)}: {literal(v)}' for k, v in value.items())}}}"
    if kind in (pd.Timestamp, pd.Timedelta):
        return with_import("pandas as pd", f"pd.{kind.__name__}({str(value)!r})")
    if kind is pd.Series:
        return literal({value.name: value.astype(object).where(value.notna(), None).tolist()})
    if kind is pd.Period:
        return with_import("pandas as pd", f"pd.{value!r}")
    if kind is pd.Interval:
        ends = f"{literal(value.left)}, {literal(value.right)}"
        return with_import("pandas as pd", f"pd.Interval({ends}, closed={value.closed!r})")
    if value is pd.NA or value is pd.NaT:
        return with_import("pandas as pd", "pd.NA" if value is pd.NA else "pd.NaT")
    if kind is np.ndarray and value.dtype.kind in "biuf":
        cells = repr(value.tolist()).replace("nan", "np.nan").replace("inf", "np.inf")
        return with_import("numpy as np", f"np.array({cells}, dtype={value.dtype.name!r})")
    if kind is decimal.Decimal:
        return with_import("decimal", f"decimal.{value!r}")
    if kind in (datetime.date, datetime.timedelta):
        return with_import("datetime", repr(value))
    return with_import("pickle", f"pickle.loads({pickle.dumps(value)!r})")
