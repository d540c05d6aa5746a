"""A surface's axes and colours. Its cells are drawn evenly, at 0, 1, 2 and so on."""

from dataclasses import dataclass

import numpy as np

from pdlime_widgets.core.formatting import format_prediction
from pdlime_widgets.core.ticks import Ticks
from pdlime_widgets.results.grid_axis import GridAxis
from pdlime_widgets.results.surface import Surface
from pdlime_widgets.views.blocks import Block, legend
from pdlime_widgets.views.curve import RIGHT_MARGIN, left_margin, y_extent

RAMP = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")
"""Viridis, as ``.pdlime-ramp`` in the style sheet."""

_LONGEST_TICK = 24
_LEVEL_PIXELS = 13


def cell_position(support: GridAxis, x: float) -> float:
    """Return where a point of the curve's axis lies among the cells."""
    return float(np.interp(x, support.x, np.arange(len(support.x))))


@dataclass(frozen=True)
class SurfaceFrame:
    x_ticks: Ticks
    y_ticks: Ticks
    extent: tuple[float, float]
    height: int

    @property
    def margins(self) -> tuple[int, int]:
        return left_margin(self.y_ticks), RIGHT_MARGIN


def surface_frame(surface: Surface) -> SurfaceFrame:
    across, up = surface.axes
    x_ticks = [] if across.kind == "category" else _ticks(across)
    y_ticks = [(at, _shortened(text, k)) for k, (at, text) in enumerate(_ticks(up))]
    extent = y_extent([surface.average], surface.scale)
    return SurfaceFrame(x_ticks, y_ticks, extent, max(270, _LEVEL_PIXELS * len(y_ticks)))


def surface_legend(surface: Surface, frame: SurfaceFrame) -> Block:
    low, high = (format_prediction(end, surface.scale) for end in frame.extent)
    empty = ("empty", "no real rows nearby") if surface.empty.any() else None
    up = surface.axes[1]
    pairs = zip(frame.y_ticks, _ticks(up), strict=True)
    in_full = [("", f"{short} is {text}") for (_, short), (_, text) in pairs if short != text]
    return legend(up.title, [empty, *in_full], ramp=[f"{surface.quantity}: {low}", high])


def cell_colours(surface: Surface, frame: SurfaceFrame) -> list[list[str]]:
    stops = np.linspace(*frame.extent, len(RAMP))
    channels = np.array([list(bytes.fromhex(colour[1:])) for colour in RAMP]).T
    mixed = np.stack([np.interp(surface.drawn, stops, channel) for channel in channels], axis=-1)
    return [[f"#{cell.tobytes().hex()}" for cell in column] for column in mixed.astype(np.uint8)]


def _ticks(support: GridAxis) -> Ticks:
    return [(cell_position(support, at), text) for at, text in support.ticks()]


def _shortened(text: str, k: int) -> str:
    """Return a tick's label, numbered if it is cut, so that the key can give it in full."""
    return text if len(text) <= _LONGEST_TICK else f"{text[: _LONGEST_TICK - 8]}… [{k + 1}]"
