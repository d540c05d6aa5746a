"""What a lesson shows, as plain data. `screen` draws it live, and `stills` without a kernel."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.ticks import Ticks, number_ticks
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.views.blocks import Block, Control

Tone = Literal["accent", "ink", "soft", "group", "caution", "danger", "raises", "lowers"]
"""A colour, named as in the style sheets."""


@dataclass(frozen=True, eq=False)
class Layer:
    """One mark of a plot. NaN breaks a line.

    Attributes
    ----------
    label : str
        Its entry in the key, if it has one.
    size : float
        A line's width, or a dot's area, in pixels.
    weights : ndarray, optional
        Each dot's share of that area.
    """

    kind: Literal["line", "dashed", "dots", "area"]
    tone: Tone
    x: Any
    y: Any
    label: str = ""
    _: KW_ONLY
    size: float = 2
    opacity: float = 1.0
    weights: np.ndarray | None = None


@dataclass(frozen=True)
class Axis:
    """With ``names``, the axis marks 0, 1, 2… with them."""

    title: str
    low: float
    high: float
    names: Sequence[str] = ()

    @property
    def ticks(self) -> Ticks:
        return list(enumerate(self.names)) or number_ticks(self.low, self.high)


@dataclass(frozen=True, eq=False)
class Plot:
    """With ``draggable``, the last layer is one dot, whose x and y are those two traits."""

    x: Axis
    y: Axis
    layers: Sequence[Layer]
    height: int = 260
    draggable: tuple[str, str] | None = None


@dataclass(frozen=True, eq=False)
class Sheet:
    """A small table. Column ``marked`` has been overwritten, and ``was`` holds what it had."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    foot: tuple[str, str] | None = None
    marked: int | None = None
    was: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Pane:
    """Its title names it, so a plot under one title must always have the same kinds of layer."""

    title: str
    content: Plot | Sheet | Explanation
    caption: str = ""


@dataclass(frozen=True)
class Dial:
    """A slider for the trait ``name``. With ``between``, the trait may lie between its stops."""

    name: str
    label: str
    stops: Sequence[float]
    pattern: str = "{:g}"
    between: bool = False

    def nearest(self, value: float) -> int:
        return int(np.abs(np.subtract(self.stops, value)).argmin())

    def check(self, value: Any) -> float:
        low, high = self.stops[0], self.stops[-1]
        number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else np.nan
        if low <= number <= high:
            stop = self.stops[self.nearest(number)]
            if self.between or np.isclose(stop, number):
                return number if self.between else stop
        allowed = f"a number from {low:g} to {high:g}"
        if not self.between:
            allowed = f"one of {', '.join(f'{stop:g}' for stop in self.stops)}"
        raise InputError(f"{self.name} must be {allowed}, not {value!r}.")


@dataclass(frozen=True, eq=False, kw_only=True)
class Page:
    """``prompt`` says what to try, and ``outcome`` what has just happened."""

    prompt: str
    controls: Sequence[Control] = ()
    dials: Sequence[Dial]
    outcome: str
    panes: Sequence[Pane]
    notices: Sequence[Notice] = ()
    source: str
    """What the data and the model are."""


def steps(low: float, high: float, step: float) -> tuple[float, ...]:
    """Return evenly spaced stops, free of rounding error. Whole numbers stay whole."""
    return tuple(round(low + i * step, 9) for i in range(round((high - low) / step) + 1))


def sheet_block(title: str, sheet: Sheet) -> Block:
    return {"kind": "sheet", "title": title, **vars(sheet)}


def outcome_block(page: Page) -> Block:
    return {"kind": "outcome", "text": page.outcome}
