"""What users type, and what the browser sends, as checked values."""

import re
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from pdlime_widgets.charts.description import Chart
from pdlime_widgets.core.column import CategoryColumn, Column
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import MISSING, format_value
from pdlime_widgets.core.options import is_integer

T = TypeVar("T")

_THOUSANDS = re.compile(r"[+-]?\d{1,3}(,\d{3})+(\.\d*)?")
_LONGEST_TEXT = 1_000_000
_MISSING_WORDS = (MISSING, "missing")


def refuse(sent: object) -> InputError:
    return InputError(f"The page sent {sent!r:.60}, which is not one of its choices. Try again.")


def choose(options: Sequence[T] | np.ndarray, index: object) -> T:
    if not is_integer(index) or not 0 <= index < len(options):
        raise refuse(index)
    return options[index]


def as_text(sent: object) -> str:
    if not isinstance(sent, str) or len(sent) > _LONGEST_TEXT:
        raise refuse(sent)
    return sent


def check_flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def check_text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"{name} must be a string, not {value!r}.")
    return value.strip()


def as_flag(sent: object) -> bool:
    if not isinstance(sent, bool):
        raise refuse(sent)
    return sent


def as_pair(sent: object) -> tuple[Any, Any]:
    if not isinstance(sent, list) or len(sent) != 2:
        raise refuse(sent)
    return sent[0], sent[1]


def as_point(sent: object) -> tuple[float, float]:
    """Return two finite numbers, such as a place on a chart."""
    pair = as_pair(sent)
    if not all(isinstance(number, int | float) and abs(number) < 1e9 for number in pair):
        raise refuse(sent)
    return float(pair[0]), float(pair[1])


def as_box(sent: object, chart: Chart) -> tuple[list[float], list[float]]:
    """Return the ranges of x and y between two corners, which are sent as shares of the chart."""
    xs, ys = zip(*map(as_point, as_pair(sent)), strict=True)
    return sorted(map(chart.x.value, xs)), sorted(map(chart.y.value, ys))


def parse_number(name: str, sent: object) -> int | float:
    text = as_text(sent).strip().replace("−", "-")
    text = text.replace(",", "") if _THOUSANDS.fullmatch(text) else text
    try:
        return int(text) if re.fullmatch(r"[+-]?\d{1,18}", text) else float(text)
    except ValueError:
        raise InputError(
            f"{name} takes a number, so {sent!r:.60} won't do. Type one like 2.5."
        ) from None


def parse_value(column: Column, sent: object) -> Any:
    """Return typed text as a value of the column. Nothing at all means missing, if any row is."""
    text = as_text(sent).strip()
    if isinstance(column, CategoryColumn):
        shown = {format_value(level).strip(): level for level in column.levels}
        if text not in shown and text.casefold() in _MISSING_WORDS and None in column.levels:
            return None
        return column.check(shown.get(text, text))
    if text.casefold() in _MISSING_WORDS or (not text and np.isnan(column.axis).any()):
        return None
    return column.check(parse_number(column.name, text) if column.kind == "number" else text)
