"""Formats numbers, values and lists for people to read."""

import datetime
import math
import re
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

MISSING = "(missing)"
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Replace the characters that no SVG or UTF-8 file can hold with their escape sequences."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def is_missing(value: Any) -> bool:
    return (missing := pd.isna(value)) is True or missing is np.True_


def format_number(value: float, digits: int = 4) -> str:
    """Round to significant digits, but keep every digit before the point: 12345.6 is 12,346."""
    size = abs(value)
    if not math.isfinite(value) or size >= 1e15 or 0 < size < 1e-4:
        return f"{value:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(size))) if size else 0
    # Four digits get no thousands separator, because they are often a year.
    text = f"{value + 0.0:{',' if size >= 10_000 else ''}.{decimals}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def format_value(value: Any, digits: int = 6) -> str:
    """Format a cell of any type. Numbers get ``digits`` significant digits."""
    if isinstance(value, str):
        return printable(str(value)) if value.strip() else repr(value)
    if isinstance(value, float) and not math.isnan(value):
        return format_number(float(value), digits)
    if is_missing(value):
        return MISSING
    if isinstance(value, bool | np.bool_):
        return str(bool(value))
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return str(pd.Timedelta(value)).removesuffix(" 00:00:00")
    if isinstance(value, datetime.date | np.datetime64):
        return str(pd.Timestamp(value).tz_localize(None)).removesuffix(" 00:00:00")
    if isinstance(value, Integral):
        return f"{int(value):,}" if abs(int(value)) >= 10_000 else str(value)
    if isinstance(value, Real):
        return format_number(float(value), digits)
    return printable(str(value))


def format_distinct(values: Iterable[Any], digits: int = 4) -> list[str]:
    """Format values with the fewest digits, from ``digits`` up, that tell them apart."""
    values = list(values)
    n_distinct = len(set(values))
    for n_digits in range(digits, 18):
        labels = [format_value(value, n_digits) for value in values]
        if len(set(labels)) >= n_distinct:
            break
    return labels


def format_prediction(value: float, scale: float = 1.0, *, signed: bool = False) -> str:
    """Format a prediction or a weight to about a thousandth of ``scale``.

    ``scale`` is the size of a typical prediction. Numbers that are formatted with the same scale
    get the same decimals, and so line up in a column.
    """
    scale = scale if math.isfinite(scale) and scale > 0 else 1.0
    decimals = max(0, 3 - math.ceil(math.log10(scale)))
    sign = "+" if signed else ""
    if decimals > 7 or scale > 1e12:
        return f"{value:{sign}.3g}"
    rounded = round(value, decimals)
    return f"{rounded:{sign},.{decimals}f}" if rounded else f"{0:.{decimals}f}"


def probability_scale(largest: float) -> float:
    """Return the ``scale`` for `format_prediction`: 1, unless every probability is tiny."""
    return 1.0 if largest >= 0.01 or not largest else max(10 * largest, 1e-3)


def format_share(share: float) -> str:
    """Format a share as a whole percentage, without ever rounding it to 0% or 100%."""
    if 0 < share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"


def join_words(words: Iterable[str], conjunction: str = "and") -> str:
    *first, last = words
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def count_of(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if round(count) == 1 else 's'}"


def list_a_few(names: Sequence[str], most: int = 3) -> str:
    """Join the first names, and count the rest: "a, b, c and 4 more"."""
    more = [f"{len(names) - most:,} more"] if len(names) > most else []
    return join_words([*names[:most], *more])


def format_label(label: Any) -> str:
    """Format an identifier, such as a row's label. It is never rounded, and has no separators."""
    if isinstance(label, tuple):
        return ", ".join(map(format_label, label))
    if isinstance(label, Real) and not isinstance(label, bool) and not is_missing(label):
        return str(label).removesuffix(".0")
    return format_value(label)
