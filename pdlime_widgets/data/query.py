"""Parses what a user types: a value of a column, or a query such as ``age > 40 and job = none``."""

import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pdlime_widgets.core.errors import InputError, suggest
from pdlime_widgets.core.formatting import MISSING, format_value
from pdlime_widgets.data.column import CategoryColumn, Column

_THOUSANDS = re.compile(r"[+-]?\d{1,3}(,\d{3})+(\.\d*)?")
_MISSING_WORDS = (MISSING, "missing")
_BLANKS = ("", "nan", "nat")
_COMPARISON = re.compile(r"(.+?)\s*(<=|>=|!=|==|=|<|>)\s*(.+)")
_QUOTED = re.compile(r"""(["'`])(.*)\1""")
_OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
}


def parse_number(name: str, typed: str) -> int | float:
    text = typed.strip().replace("−", "-")
    text = text.replace(",", "") if _THOUSANDS.fullmatch(text) else text
    try:
        number = int(text) if re.fullmatch(r"[+-]?\d{1,18}", text) else float(text)
    except ValueError:
        number = np.nan
    if np.isnan(number):
        raise InputError(f"{name} takes a number, so {typed!r:.60} won't do. Type one like 2.5.")
    return number


def parse_value(column: Column, typed: str) -> Any:
    """Parse a value of a column. Empty text or "nan" means missing, if any of its values is."""
    text = typed.strip()
    if isinstance(column, CategoryColumn):
        by_label = {format_value(level).strip(): level for level in column.levels}
        if text not in by_label and text.casefold() in _MISSING_WORDS and None in column.levels:
            return None
        return column.check(by_label.get(text, text))
    is_blank = text.casefold() in _BLANKS and np.isnan(column.encoded).any()
    if is_blank or text.casefold() in _MISSING_WORDS:
        return None
    value = column.check(parse_number(column.name, text) if column.kind == "number" else text)
    if value is None:
        raise InputError(f"{column.name} has no missing values, so {typed!r:.60} won't do.")
    return value


def compare(query: str, names: Sequence[str], column: Callable[[int], Column]) -> np.ndarray | None:
    """Return which rows meet all the comparisons in a query, or None if it is plain text.

    ``column`` returns the column at a position in ``names``. An unknown column or level raises
    `InputError`.
    """
    clauses: list[str] = []
    for piece in query.split(" and "):
        # A name or a level may hold an "and" of its own.
        if clauses and not (_COMPARISON.fullmatch(clauses[-1]) and _COMPARISON.fullmatch(piece)):
            clauses[-1] += f" and {piece}"
        else:
            clauses.append(piece)
    masks = []
    for clause in clauses:
        if not (parts := _COMPARISON.fullmatch(clause.strip())):
            return None
        if (name := _unquoted(parts[1])) not in names:
            raise InputError(f"There is no column {name!r:.60}. {suggest(name, names)}")
        masks.append(_compare_column(column(names.index(name)), parts[2], _unquoted(parts[3])))
    return np.logical_and.reduce(masks)


def _unquoted(text: str) -> str:
    quoted = _QUOTED.fullmatch(text)
    return quoted[2] if quoted else text


def _compare_column(column: Column, symbol: str, text: str) -> np.ndarray:
    target = column.encode([parse_value(column, text)])[0]
    if np.isnan(target):
        return _OPERATORS[symbol](np.isnan(column.encoded), True)
    return _OPERATORS[symbol](column.encoded, target)


def holds(column: Column, query: str) -> np.ndarray:
    """Search a column: return which rows have this value, or a level that contains this text."""
    if isinstance(column, CategoryColumn):
        hits = np.array([query.casefold() in format_value(v).casefold() for v in column.levels])
        return hits[column.encoded.astype(int)]
    try:
        target = column.encode([parse_value(column, query)])[0]
    except InputError:
        return np.zeros(len(column.encoded), dtype=bool)
    # Tables show six digits, so a fraction matches if those digits do.
    return np.isclose(column.encoded, target, 5e-6 * (not column.step), 0, equal_nan=True)
