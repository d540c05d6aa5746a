"""A bqplot figure with our margins, ticks and colours."""

from collections.abc import Sequence
from typing import Any

import bqplot
import ipywidgets
import numpy as np

from pdlime_widgets.core.ticks import Ticks

# bqplot sets colours as styles, so they can follow the theme.
ACCENT = "var(--pdlime-accent)"
INK = "var(--pdlime-ink)"
SOFT = "var(--pdlime-soft)"
GROUP = "var(--pdlime-group)"
CAUTION = "var(--pdlime-caution)"
DANGER = "var(--pdlime-danger)"

_TOP, _TICKED_BOTTOM, _BARE_BOTTOM = 8, 24, 4


def _as_javascript(number: float) -> str:
    """Return a number as JavaScript prints it, which is how bqplot looks up a tick's label."""
    if number == 0 or 1e-6 <= abs(number) < 1e21:
        return np.format_float_positional(number + 0.0, trim="-")
    return np.format_float_scientific(number, trim="-", exp_digits=1)


def joined(x: np.ndarray, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return many lines as one, broken by NaN: it draws twice as fast."""
    gaps = np.full((len(lines), 1), np.nan)
    xs = np.hstack([np.broadcast_to(x, lines.shape), gaps])
    return xs.ravel()[:-1], np.hstack([lines, gaps]).ravel()[:-1]


def update(widget: ipywidgets.Widget, **traits: Any) -> None:
    """Set traits in one message."""
    with widget.hold_sync():
        for name, value in traits.items():
            setattr(widget, name, value)


class Chart:
    """Two linear scales with hand-placed ticks. Subclasses add the marks."""

    def __init__(self, *, grid: bool = True) -> None:
        self.x, self.y = (bqplot.LinearScale(min=0, max=1, allow_padding=False) for _ in "xy")
        self.scales = {"x": self.x, "y": self.y}
        self._axes = [
            bqplot.Axis(scale=self.x, grid_lines="none"),
            bqplot.Axis(scale=self.y, side="left", grid_lines="solid" if grid else "none"),
        ]
        self.figure = bqplot.Figure(
            axes=self._axes,
            padding_y=0,
            display_toolbar=False,
            layout=ipywidgets.Layout(width="auto", min_width="200px"),
        )

    def line(self, colour: str, width: float, opacity: float = 1.0, **traits: Any) -> bqplot.Lines:
        style = {"colors": [colour], "stroke_width": width, "opacities": [opacity]}
        return bqplot.Lines(scales=self.scales, x=[], y=[], **style, **traits)

    def dots(self, colour: str, size: int, opacity: float = 1.0, **traits: Any) -> bqplot.Scatter:
        style = {"colors": [colour], "default_size": size, "opacities": [opacity]}
        return bqplot.Scatter(scales=self.scales, x=[], y=[], **style, **traits)

    def frame(
        self,
        ranges: Sequence[tuple[float, float]],
        ticks: Sequence[Ticks],
        margins: tuple[int, int],
        height: int,
    ) -> None:
        """Set the ranges and ticks of x and y, the side margins, and the plot's own height."""
        for axis, marked in zip(self._axes, ticks, strict=True):
            # Labels go first: a redraw that bqplot has begun finishes with the labels it had.
            axis.tick_labels = {_as_javascript(at): text for at, text in marked}
        for axis, (low, high), marked in zip(self._axes, ranges, ticks, strict=True):
            update(axis.scale, min=float(low), max=float(high))
            values = np.array([at for at, _ in marked], dtype=float)
            update(axis, tick_values=values, visible=bool(marked))
        bottom = _TICKED_BOTTOM if ticks[0] else _BARE_BOTTOM
        self.figure.fig_margin = {
            "top": _TOP,
            "bottom": bottom,
            "left": margins[0],
            "right": margins[1],
        }
        self.figure.layout.height = f"{height + _TOP + bottom}px"


def clicked_index(event: Any, key: str = "index") -> Any:
    """Return a field of bqplot's click message, unchecked."""
    data = event.get("data") if isinstance(event, dict) else None
    return data.get(key) if isinstance(data, dict) else None
