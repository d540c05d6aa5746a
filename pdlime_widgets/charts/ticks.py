"""Chooses the round numbers and dates to mark on an axis."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from pdlime_widgets.core.formatting import format_distinct
from pdlime_widgets.core.units import MINUS, Units

_DATE_STEPS = (
    *((f"{n}s", n, "%H:%M:%S") for n in (1, 5, 15)),
    *((f"{n}min", 60 * n, "%H:%M") for n in (1, 5, 15)),
    *((f"{n}h", 3600 * n, "%H:%M") for n in (1, 3, 12)),
    *((f"{n}D", 86_400 * n, "%Y-%m-%d") for n in (1, 2, 7, 14)),
    *((f"{n}MS", 2_630_000 * n, "%b %Y") for n in (1, 2, 3, 6)),
    *((f"{n}YS", 31_557_600 * n, "%Y") for n in (1, 2, 5, 10, 25, 100, 1000)),
)
"""The spacings of date ticks: a pandas frequency, its length in seconds, and a label format."""

Ticks = list[tuple[float, str]]
"""Each tick's position on the axis, and its label."""


Notation = Literal["plain", "percent", "points"]
"""How numbers are written: as they are, as percentages, or as changes in percentage points."""


def write_numbers(values: Sequence[float], notation: Notation) -> list[str]:
    """Return the labels of ticks at these round numbers."""
    if notation != "plain":
        return Units(percent=True).ticks(values, changes=notation == "points")
    texts = format_distinct(values, 6)
    # A year has no thousands separator, but 5000 looks wrong beside 10,000.
    if any("," in text for text in texts):
        return Units(percent=False).ticks(values)
    return [text.replace("-", MINUS, text.startswith("-")) for text in texts]


def number_ticks(
    low: float, high: float, most: int = 7, *, least_step: float = 0.0, notation: Notation = "plain"
) -> Ticks:
    """Return about ``most`` ticks at most, spaced by 1, 2 or 5 times a power of ten."""
    values = np.array([low])
    if high > low:
        rough = (high - low) / most
        power = 10.0 ** math.floor(math.log10(rough))
        step = max(least_step, next(m * power for m in (1, 2, 5, 10) if m * power >= rough * 0.999))
        values = np.arange(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1) * step
    return list(zip(values.tolist(), write_numbers(values.tolist(), notation), strict=True))


def date_ticks(low: float, high: float, most: int = 6) -> Ticks:
    """Return ticks on calendar boundaries. All times are in seconds since 1970."""
    frequency, seconds, pattern = next(
        (step for step in _DATE_STEPS if step[1] * most >= high - low), _DATE_STEPS[-1]
    )
    start, end = (pd.Timestamp(np.datetime64(round(time), "s")) for time in (low, high))
    # Months are counted from January, so that quarters and halves fall where people expect.
    first = (
        start.replace(month=1, day=1).normalize()
        if "MS" in frequency
        else start.ceil(frequency if seconds < 86_400 else "D")
    )
    times = pd.date_range(first, end, freq=frequency, unit="s")
    # On an axis of times of day, the tick at midnight shows the date.
    return [
        (time.timestamp(), time.strftime("%b %d" if _starts_day(time, pattern) else pattern))
        for time in times
        if time >= start
    ]


def _starts_day(time: pd.Timestamp, pattern: str) -> bool:
    return pattern.startswith("%H") and time == time.normalize()
