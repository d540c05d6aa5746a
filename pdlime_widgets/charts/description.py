"""A chart as plain data: two axes, and a list of marks that are drawn in order.

Coordinates are in the units of the axes. Line widths and dot areas are in pixels.
"""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from pdlime_widgets.charts.ticks import Notation, Ticks, number_ticks
from pdlime_widgets.core.units import Units

Tone = Literal[
    "accent", "ink", "soft", "faint", "white", "group", "caution", "danger", "raises", "lowers",
    "first", "second", "third", "fourth", "fifth", "sixth",
]  # fmt: skip
"""A color, named for its role. On a web page, the actual color follows the theme."""

COLORS: dict[Tone, str] = {
    "accent": "#6a4fc2",
    "ink": "#1c1e21",
    "soft": "#6b7078",
    "faint": "#c4c7cc",
    "white": "#ffffff",
    "group": "#12a087",
    "caution": "#d19a12",
    "danger": "#c22b45",
    # Safe for color-blind readers. Orange raises the prediction and blue lowers it, everywhere.
    "raises": "#e0741c",
    "lowers": "#3b8bcb",
    "first": "#1f9fc4",
    "second": "#d9552b",
    "third": "#a39a16",
    "fourth": "#d060b0",
    "fifth": "#3f66d4",
    "sixth": "#96705a",
}
SERIES: tuple[Tone, ...] = ("first", "second", "third", "fourth", "fifth", "sixth")
"""The colors of groups, models or classes, in the order in which they are used."""

_BAND_WIDTH = 8

VIRIDIS = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")
SIGNED = (COLORS["lowers"], COLORS["white"], COLORS["raises"])
LOW_TO_HIGH = ("#3a4fd0", "#c2509c", "#f7a832")
"""The colors of dots. They grow lighter throughout, and show on both white and black."""


def _join_lines(x: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """Join the lines in the rows of x and y into a single line, with NaN between them."""
    x, y = np.broadcast_arrays(np.atleast_2d(x), np.atleast_2d(y))
    breaks = np.full((len(x), 1), np.nan)
    return np.hstack([x, breaks]).ravel()[:-1], np.hstack([y, breaks]).ravel()[:-1]


def _broadcast(*values: Any) -> list[np.ndarray]:
    return list(np.broadcast_arrays(*(np.atleast_1d(value) for value in values)))


@dataclass(frozen=True, eq=False, kw_only=True)
class Mark:
    """Something that is drawn on a chart. If it has a ``label``, the legend lists it.

    A mark that would reveal single rows has a ``stand_in``, which makes the mark for a report.
    """

    tone: Tone = "accent"
    label: str = ""
    opacity: float = 1.0
    stand_in: "Callable[[], Mark] | None" = None


@dataclass(frozen=True, eq=False)
class Line(Mark):
    """One line, or a line for each row of ``y``. NaN leaves a gap.

    With ``named_at_end``, a page writes the label where the line ends, if there is room.
    """

    x: Any
    y: Any
    _: KW_ONLY
    width: float = 2
    dashed: bool = False
    named_at_end: bool = False

    @property
    def points(self) -> tuple[np.ndarray, np.ndarray]:
        return _join_lines(self.x, self.y)


def rules(x0: Any, y0: Any, x1: Any, y1: Any, **style: Any) -> Line:
    """Return separate straight lines, each from (x0, y0) to (x1, y1)."""
    x0, y0, x1, y1 = _broadcast(x0, y0, x1, y1)
    return Line(np.column_stack([x0, x1]), np.column_stack([y0, y1]), **style)


@dataclass(frozen=True, eq=False)
class Area(Mark):
    """A filled outline. NaN starts another loop, and a loop that runs the other way is a hole."""

    x: Any
    y: Any

    @property
    def points(self) -> tuple[np.ndarray, np.ndarray]:
        return _join_lines(self.x, self.y)


def band(x: Any, low: Any, high: Any, **style: Any) -> Area:
    """Return the area between a lower and an upper line."""
    return Area(np.concatenate([x, x[::-1]]), np.concatenate([low, high[::-1]]), **style)


@dataclass(frozen=True, eq=False)
class Bars(Mark):
    """Rectangles from (x0, y0) to (x1, y1). ``tones`` gives each its own color.

    ``pinned`` bars keep their place in the frame when the y-axis is extended. That suits bars whose
    height is not a y value, such as the histogram under a curve.
    """

    x0: Any
    y0: Any
    x1: Any
    y1: Any
    _: KW_ONLY
    tones: Sequence[Tone] | None = None
    pinned: bool = False

    @property
    def corners(self) -> list[np.ndarray]:
        """x0, y0, x1 and y1, each as an array with an entry for each bar."""
        return _broadcast(self.x0, self.y0, self.x1, self.y1)

    def areas(self) -> list[Area]:
        """Return the same rectangles as one outline for each color."""
        x0, y0, x1, y1 = self.corners
        x, y = np.column_stack([x0, x0, x1, x1]), np.column_stack([y0, y1, y1, y0])
        if self.tones is None:
            return [Area(x, y, tone=self.tone, opacity=self.opacity)]
        tones = np.array(self.tones)
        return [
            Area(x[tones == tone], y[tones == tone], tone=tone, opacity=self.opacity)
            for tone in dict.fromkeys(self.tones)
        ]


@dataclass(frozen=True, eq=False)
class Dots(Mark):
    """Round markers. ``area`` is one size for all, or a size for each. A dot at NaN is skipped."""

    x: Any
    y: Any
    _: KW_ONLY
    area: Any = 40
    hollow: bool = False

    @property
    def drawn(self) -> list[np.ndarray]:
        """The x, y and area of the dots whose coordinates are finite."""
        x, y, area = (np.asarray(v, dtype=float) for v in _broadcast(self.x, self.y, self.area))
        return [values[np.isfinite(x) & np.isfinite(y)] for values in (x, y, area)]


@dataclass(frozen=True, eq=False, kw_only=True)
class Shaded(Mark):
    """A mark whose colors stand for numbers. Its ``label`` is the title of the color bar.

    The colors of ``ramp`` are spread evenly over the range of values in ``extent``. ``ends``
    holds the labels for the two ends of the bar, which has no others unless it has a ``notation``.
    """

    extent: tuple[float, float]
    ends: tuple[str, str]
    ramp: Sequence[str] = VIRIDIS
    notation: Notation | None = "plain"

    def colors(self, values: np.ndarray) -> np.ndarray:
        """Return the color of each value, as ``#rrggbb``."""
        stops = np.linspace(*self.extent, len(self.ramp))
        channels = np.array([list(bytes.fromhex(color[1:])) for color in self.ramp]).T
        red, green, blue = (np.rint(np.interp(values, stops, c)).astype(int) for c in channels)
        return np.char.mod("#%06x", red << 16 | green << 8 | blue)


@dataclass(frozen=True, eq=False)
class ShadedDots(Dots, Shaded):
    """Dots that are colored by their ``values``. Coordinates and values must all be finite."""

    values: np.ndarray


@dataclass(frozen=True, eq=False)
class Cells(Shaded):
    """A heat map. ``values[i, j]`` fills the cell between ``x[i : i + 2]`` and ``y[j : j + 2]``."""

    x: np.ndarray
    y: np.ndarray
    values: np.ndarray


@dataclass(frozen=True, eq=False)
class Image(Mark):
    """An RGB picture that fills the chart. If ``muted`` it is gray, so that any tint shows."""

    rgb: np.ndarray
    _: KW_ONLY
    muted: bool = False

    @property
    def shown(self) -> np.ndarray:
        if not self.muted:
            return self.rgb
        return self.rgb.mean(axis=2, keepdims=True).repeat(3, axis=2).astype(np.uint8)


@dataclass(frozen=True)
class Axis:
    """One axis of a chart, from ``start`` at the left or the bottom to ``end``.

    With ``levels``, it is divided into equal slots, each named by a tick. ``units`` says what a
    coordinate is: a number, a time in seconds, or a slot that only this axis's ticks explain.

    With a ``notation``, a renderer may choose other round numbers as ticks, ``least_step`` or more
    apart. The first ``blank`` share of the axis gets none, because a histogram stands there.
    """

    title: str
    start: float
    end: float
    ticks: Ticks
    levels: bool = False
    units: Literal["number", "date", "slots"] = "number"
    _: KW_ONLY
    notation: Notation | None = None
    least_step: float = 0.0
    blank: float = 0.0

    @classmethod
    def numbers(cls, title: str, start: float, end: float, notation: Notation = "plain") -> "Axis":
        return cls(title, start, end, [], notation=notation).spanning(start, end)

    @classmethod
    def predictions(cls, quantity: str, start: float, end: float, title: str = "") -> "Axis":
        """Return an axis of a model's outputs, on which a probability is a percentage."""
        notation: Notation = "percent" if Units.of(quantity).percent else "plain"
        return cls.numbers(title or quantity, start, end, notation)

    @classmethod
    def changes(cls, quantity: str, start: float, end: float, title: str) -> "Axis":
        """Return an axis of changes in a model's outputs. Those of a probability are in points."""
        if Units.of(quantity).percent:
            return cls.numbers(f"{title} (points)", start, end, "points")
        return cls.numbers(title, start, end)

    def spanning(self, start: float, end: float, most_ticks: int = 6) -> "Axis":
        """Return this axis of numbers with other ends, and with ticks that suit them."""
        low, high = sorted([start + self.blank * (end - start), end])
        notation = self.notation or "plain"
        if notation == "percent" and low < 1 and high > 0:  # The padding may pass 0% or 100%.
            margin = 0.3 * (high - low)
            low, high = 0 if -margin < low < 0 else low, 1 if 1 < high < 1 + margin else high
        ticks = number_ticks(low, high, most_ticks, least_step=self.least_step, notation=notation)
        return replace(self, start=start, end=end, ticks=ticks)

    def with_room_for(self, labels: Sequence["Label"], widths: Sequence[float]) -> "Axis":
        """Return this x-axis, extended to hold labels whose widths are shares of its length."""
        x, shares = np.array([label.x for label in labels]), np.minimum(widths, 0.35)
        shares = shares * [label.side in ("left", "right") for label in labels]
        left = shares * [label.side == "left" for label in labels]
        start, end = self.start, self.end
        for _ in range(12):  # A longer axis makes each label cover more of it.
            span = end - start
            start = (x - left * span).min(initial=start)
            end = (x + (shares - left) * span).max(initial=end)
        return self.spanning(float(start), float(end))

    @classmethod
    def names(cls, title: str, names: Sequence[str], *, downwards: bool = False) -> "Axis":
        """Return an axis with the names at 0, 1, 2 and so on."""
        start, end = -0.5, max(len(names), 1) - 0.5
        start, end = (end, start) if downwards else (start, end)
        return cls(title, start, end, list(enumerate(names)), levels=True, units="slots")

    def share(self, values: Any) -> np.ndarray:
        """Return how far along the axis the values lie, from 0 to 1."""
        return (np.asarray(values, dtype=float) - self.start) / (self.end - self.start)

    def value(self, share: float) -> float:
        """Return the coordinate that lies this far along the axis. It inverts `share`."""
        return self.start + share * (self.end - self.start)


class Key(NamedTuple):
    """An entry of the legend."""

    shape: Literal["line", "dashed", "dot", "ring", "area", "tint"]
    tone: Tone
    label: str


class Label(NamedTuple):
    """A few words or a number, written on one ``side`` of a point. Reports omit a private one.

    A label "across" its point leans away from the chart's nearer edge, so that it stays inside.
    """

    x: float
    y: float
    text: str
    side: Literal["left", "center", "right", "across"] = "right"
    tone: Tone = "ink"
    private: bool = False


@dataclass(frozen=True, eq=False)
class Chart:
    """Everything that a renderer needs to draw one chart."""

    x: Axis
    y: Axis
    marks: Sequence[Mark]
    _: KW_ONLY
    title: str = ""  # The name of a chart that stands among others.
    summary: str = ""  # A sentence that says what it shows, for screen readers.
    cursor: tuple[float, float] | None = None  # The slider's point, which a page moves by itself.
    more_keys: Sequence[Key] = ()  # Legend entries besides those from the marks' labels.
    square: bool = False  # Whether one unit has the same length on both axes.
    labels: Sequence[Label] = ()

    @property
    def shaded(self) -> Shaded | None:
        """The mark that needs a color bar, if there is one."""
        return next((mark for mark in self.marks if isinstance(mark, Shaded)), None)

    @property
    def listed_marks(self) -> list[Mark]:
        """The marks that the legend lists, starting with the topmost."""
        return [mark for mark in self.marks[::-1] if mark.label and not isinstance(mark, Shaded)]

    @property
    def keys(self) -> list[Key]:
        """The entries of the legend, starting with the topmost mark's."""
        return [*map(legend_entry, self.listed_marks), *self.more_keys]


def legend_entry(mark: Mark) -> Key:
    """Return a mark's key, which is as pale as the mark if that is a translucent area or band."""
    if isinstance(mark, Line) and mark.width < _BAND_WIDTH:
        return Key("dashed" if mark.dashed else "line", mark.tone, mark.label)
    if isinstance(mark, Dots):
        return Key("ring" if mark.hollow else "dot", mark.tone, mark.label)
    return Key("area" if mark.opacity > 0.6 else "tint", mark.tone, mark.label)
