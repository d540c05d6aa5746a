"""What a chart is: two axes, and marks in their units, drawn in order."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from pdlime_widgets.core.ticks import Ticks, number_ticks

Tone = Literal[
    "accent", "ink", "soft", "faint", "white", "group", "caution", "danger", "raises", "lowers",
    "first", "second", "third", "fourth", "fifth", "sixth",
]  # fmt: skip
"""A colour by its role. On a page it follows the theme."""

COLOURS: dict[Tone, str] = {
    "accent": "#6a4fc2",
    "ink": "#1c1e21",
    "soft": "#6b7078",
    "faint": "#c4c7cc",
    "white": "#ffffff",
    "group": "#12a087",
    "caution": "#d19a12",
    "danger": "#c22b45",
    # Safe for colour-blind readers. Orange raises the prediction and blue lowers it, everywhere.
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
"""For groups and models, in order."""

VIRIDIS = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")


def joined(x: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return one line for each row of x and y as a single line, broken by NaN."""
    x, y = np.broadcast_arrays(np.atleast_2d(x), np.atleast_2d(y))
    breaks = np.full((len(x), 1), np.nan)
    return np.hstack([x, breaks]).ravel()[:-1], np.hstack([y, breaks]).ravel()[:-1]


def _spread(*values: Any) -> list[np.ndarray]:
    return list(np.broadcast_arrays(*(np.atleast_1d(value) for value in values)))


@dataclass(frozen=True, eq=False, kw_only=True)
class Mark:
    """``label`` is its entry in the key, if it has one. Sizes are in pixels.

    A mark that would give single rows away has a ``stand_in``, which an exported file draws.
    """

    tone: Tone = "accent"
    label: str = ""
    opacity: float = 1.0
    stand_in: "Callable[[], Mark] | None" = None


@dataclass(frozen=True, eq=False)
class Line(Mark):
    """One line, or one for each row of ``y``. NaN breaks a line."""

    x: Any
    y: Any
    _: KW_ONLY
    width: float = 2
    dashed: bool = False

    @property
    def points(self) -> tuple[np.ndarray, np.ndarray]:
        return joined(self.x, self.y)


def rules(x0: Any, y0: Any, x1: Any, y1: Any, **style: Any) -> Line:
    """Return separate straight lines, each from (x0, y0) to (x1, y1)."""
    x0, y0, x1, y1 = _spread(x0, y0, x1, y1)
    return Line(np.column_stack([x0, x1]), np.column_stack([y0, y1]), **style)


@dataclass(frozen=True, eq=False)
class Area(Mark):
    """The inside of an outline. NaN starts another loop; one that runs backwards is a hole."""

    x: Any
    y: Any

    @property
    def points(self) -> tuple[np.ndarray, np.ndarray]:
        return joined(self.x, self.y)


def band(x: Any, low: Any, high: Any, **style: Any) -> Area:
    return Area(np.concatenate([x, x[::-1]]), np.concatenate([low, high[::-1]]), **style)


@dataclass(frozen=True, eq=False)
class Bars(Mark):
    """Rectangles from (x0, y0) to (x1, y1). ``tones`` gives each a colour of its own.

    The heights of ``pinned`` bars mean nothing on the y-axis, so they keep their place in the
    frame if that axis is widened.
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
        return _spread(self.x0, self.y0, self.x1, self.y1)

    def areas(self) -> list[Area]:
        """Return the same rectangles as one outline for each colour."""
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
    """``area`` is each dot's, or one for all. A dot at NaN is not drawn."""

    x: Any
    y: Any
    _: KW_ONLY
    area: Any = 40
    hollow: bool = False

    @property
    def drawn(self) -> list[np.ndarray]:
        """The x, y and area of the dots that have a place."""
        x, y, area = (np.asarray(v, dtype=float) for v in _spread(self.x, self.y, self.area))
        return [values[np.isfinite(x) & np.isfinite(y)] for values in (x, y, area)]


@dataclass(frozen=True, eq=False)
class Cells(Mark):
    """``values[i, j]`` lies between the edges ``x[i : i + 2]`` and ``y[j : j + 2]``.

    The colours of ``ramp`` are spread evenly over ``extent``, and ``ends`` words its two ends.
    """

    x: np.ndarray
    y: np.ndarray
    values: np.ndarray
    _: KW_ONLY
    extent: tuple[float, float]
    ends: tuple[str, str]
    ramp: Sequence[str] = VIRIDIS


@dataclass(frozen=True, eq=False)
class Image(Mark):
    """RGB bytes that fill the chart. A ``muted`` picture cannot be taken for a mark's colour."""

    rgb: np.ndarray
    _: KW_ONLY
    muted: bool = False

    @property
    def shown(self) -> np.ndarray:
        if not self.muted:
            return self.rgb
        return (0.3 * self.rgb + 0.7 * self.rgb.mean(axis=2, keepdims=True)).astype(np.uint8)


@dataclass(frozen=True)
class Axis:
    """``start`` is at the left or the bottom. With ``levels``, the ticks name equal slots.

    ``units`` says what a place on it is: a number, a time in seconds, or a slot that only this
    axis's own ticks explain.
    """

    title: str
    start: float
    end: float
    ticks: Ticks
    levels: bool = False
    units: Literal["number", "date", "slots"] = "number"

    @classmethod
    def numbers(cls, title: str, start: float, end: float) -> "Axis":
        return cls(title, start, end, number_ticks(start, end, 6))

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
        return self.start + share * (self.end - self.start)


class Key(NamedTuple):
    shape: Literal["line", "dashed", "dot", "ring", "area"]
    tone: Tone
    label: str


@dataclass(frozen=True, eq=False)
class Chart:
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    _: KW_ONLY
    title: str = ""  # Names a chart that stands among others.
    summary: str = ""  # What it shows, in a sentence, for those who cannot see it.
    cursor: tuple[float, float] | None = None  # A page moves it without drawing the marks again.
    more_keys: Sequence[Key] = ()  # Entries of the key that no single mark's label gives.
    square: bool = False  # Whether a unit is as long across as up.

    @property
    def keys(self) -> list[Key]:
        """The key, from the topmost mark down."""
        labelled = [mark for mark in self.marks[::-1] if mark.label and not isinstance(mark, Cells)]
        return [*map(_key, labelled), *self.more_keys]


def _key(mark: Mark) -> Key:
    if isinstance(mark, Line):
        return Key("dashed" if mark.dashed else "line", mark.tone, mark.label)
    if isinstance(mark, Dots):
        return Key("ring" if mark.hollow else "dot", mark.tone, mark.label)
    return Key("area", mark.tone, mark.label)
