"""Chooses ticks whose labels fit along an axis. All lengths are in points."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.ticker import Formatter, Locator

from pdlime_widgets.charts.description import Axis
from pdlime_widgets.charts.matplotlib.text import LINE_HEIGHT, Ruler
from pdlime_widgets.charts.ticks import Notation, Ticks, write_numbers
from pdlime_widgets.core.formatting import MISSING
from pdlime_widgets.core.units import MINUS

SMALLEST_FONT = 6.0


class RoundNumbers(Locator):
    """Puts as many ticks at round numbers as there is room for, whatever the limits become."""

    def __init__(self, described: Axis, ruler: Ruler) -> None:
        self._described, self._ruler = described, ruler

    def __call__(self) -> list[float]:
        axis: Any = self.axis
        start, end = axis.get_view_interval()
        is_x, box, ruler = axis.axis_name == "x", axis.axes.bbox, self._ruler
        per_unit = (box.width if is_x else box.height) * 72 / axis.figure.dpi / abs(end - start)
        choices = [self._described.spanning(start, end, most).ticks for most in (7, 5, 4, 3)]
        choices = [ticks for ticks in choices if len(ticks) > 1] or choices
        for ticks in [*choices, choices[-1][::2], choices[-1][:1]]:
            needed = max((ruler.width(text) for _, text in ticks), default=0) if is_x else 0
            gap = np.diff([at for at, _ in ticks]).min(initial=np.inf) * per_unit
            if gap >= (needed + 0.7 * ruler.size if is_x else 1.7 * ruler.size):
                break
        return [at for at, _ in ticks]


class InNotation(Formatter):
    """Writes ticks as percentages, points or plain numbers. The data keep their own units."""

    def __init__(self, notation: Notation) -> None:
        self._notation: Notation = notation
        self._minus = MINUS if matplotlib.rcParams["axes.unicode_minus"] else "-"

    def format_ticks(self, values: list[float]) -> list[str]:
        texts = write_numbers(list(map(float, values)), self._notation)
        return [text.replace(MINUS, self._minus) for text in texts]

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]


class Fitted(NamedTuple):
    """Ticks whose labels do not overlap, if they have this font size and rotation."""

    ticks: Ticks
    size: float
    rotation: int = 0


def _sizes(ruler: Ruler) -> list[Ruler]:
    """Return the font at its own size, and then at the smaller sizes that are worth trying."""
    least = min(ruler.size, SMALLEST_FONT)
    return [ruler.resized(max(share * ruler.size, least)) for share in (1, 0.9, 0.8, 0.7)]


def _gap(axis: Axis, ticks: Ticks, length: float) -> float:
    return length * np.abs(np.diff(axis.share([at for at, _ in ticks]))).min(initial=1)


def _shortened(ticks: Ticks, ruler: Ruler, gap: float, width: float) -> Fitted:
    """Fit stacked labels by any means: the smallest font, shortening, and leaving some out."""
    ruler = ruler.resized(min(ruler.size, max(gap / LINE_HEIGHT, SMALLEST_FONT)))
    lines = gap / ruler.height("") + 1e-6
    shown = ticks[:: math.ceil(1 / lines)]
    return Fitted([(at, ruler.fitted(t, width, max(int(lines), 1))) for at, t in shown], ruler.size)


def least_gap(texts: Sequence[str], ruler: Ruler) -> float:
    """Return how far apart labels must be if they stand one above another."""
    return max((ruler.height(a) + ruler.height(b)) / 2 for a, b in pairwise(["", *texts, ""]))


def stacked(axis: Axis, ruler: Ruler, length: float, width: float) -> Fitted:
    """Fit labels one above another, on an axis of this length, with ``width`` beside it."""
    gap, sizes = _gap(axis, axis.ticks, length), _sizes(ruler)
    # A slightly smaller font reads better than names that are broken over lines.
    attempts = [*((one, 1) for one in sizes[:3]), *((one, 4) for one in sizes[2:])]
    for smaller, most_lines in attempts:
        ticks = [(at, smaller.wrapped(text, width)) for at, text in axis.ticks]
        texts = [text for _, text in ticks]
        if (
            all(text.count("\n") < most_lines for text in texts)
            and least_gap(texts, smaller) <= gap
        ):
            return Fitted(ticks, smaller.size)
    return _shortened(axis.ticks, sizes[-1], gap, width)


def in_a_row(axis: Axis, ruler: Ruler, length: float, height: float) -> Fitted:
    """Fit labels side by side, on an axis of this length, with ``height`` below it."""
    if not axis.levels:
        return Fitted(_thinned(axis, ruler, length), ruler.size)
    gap = _gap(axis, axis.ticks, length)
    for smaller in _sizes(ruler):
        room = gap - 0.4 * smaller.size
        ticks = [(at, smaller.wrapped(text, room, break_words=False)) for at, text in axis.ticks]
        if all(smaller.width(text) <= room and text.count("\n") < 3 for _, text in ticks):
            return Fitted(ticks, smaller.size)
    return stacked(axis, ruler, length, height)._replace(rotation=90)


def _thinned(axis: Axis, ruler: Ruler, length: float) -> Ticks:
    """Return every tick, or every second or third. That of a missing value always stays."""

    def are_apart(ticks: Sequence[tuple[float, str]]) -> bool:
        return all(
            _gap(axis, [a, b], length) >= (ruler.width(a[1]) + ruler.width(b[1]) + ruler.size) / 2
            for a, b in pairwise(ticks)
        )

    missing = [tick for tick in axis.ticks if tick[1] == MISSING]
    others = [tick for tick in axis.ticks if all(are_apart([tick, one]) for one in missing)]
    strides = (others[::stride] for stride in range(1, len(others) + 1))
    return [*next(filter(are_apart, strides), []), *missing]
