"""Weights as tints, over an image's segments or a text's words."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from pdlime_widgets.plots.canvas import LOWERS, RAISES, as_typed, wrapped

_DRAWN_SIDE = 400


def tint_of(share: float) -> tuple[float, float, float, float]:
    """Return the RGBA for a weight, given as a signed share of the largest."""
    return to_rgba(RAISES if share > 0 else LOWERS, 0.12 + 0.45 * abs(share))


def css_tint(share: float) -> str:
    *colour, alpha = tint_of(share)
    return f"background-color:rgba({','.join(str(round(255 * c)) for c in colour)},{alpha:.2f})"


def draw_overlay(
    ax: Axes, *, picture: np.ndarray, segments: np.ndarray, weights: Mapping[int, float], title: str
) -> Axes:
    """Tint and outline the weighted segments. The axes count the pixels of ``segments``."""
    height, width = segments.shape
    extent = (-0.5, width - 0.5, height - 0.5, -0.5)
    # A small image is enlarged first, so that an outline is thinner than its pixels.
    zoom = _DRAWN_SIDE / max(height, width)
    rows, columns = ((np.arange(math.ceil(n * zoom)) / zoom).astype(int) for n in (height, width))
    ids = segments[np.ix_(rows.clip(max=height - 1), columns.clip(max=width - 1))]
    tint = np.zeros((*ids.shape, 4))
    largest = max(map(abs, weights.values()), default=1.0)
    for segment, weight in weights.items():
        colour, inside = tint_of(weight / largest), ids == segment
        tint[inside] = colour
        tint[inside & ~_eroded(_eroded(inside))] = to_rgba(colour, 1)
    # Muted, so that an orange or blue picture is not taken for a tint.
    muted = (0.3 * picture + 0.7 * picture.mean(axis=2, keepdims=True)).astype(np.uint8)
    ax.imshow(muted, extent=extent, interpolation="nearest")
    ax.imshow(tint, extent=extent)
    ax.set_title(wrapped([title], 28)[0], fontsize=10, **as_typed())
    ax.set_axis_off()
    return ax


def _eroded(mask: np.ndarray) -> np.ndarray:
    padded = np.pad(mask, 1)
    return mask & padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]


def panels(ax: Axes, count: int, per_row: int) -> list[Axes]:
    """Divide the axes into a grid, leaving room above each panel for a title."""
    columns, rows = min(count, per_row), math.ceil(count / per_row)
    ax.set_axis_off()
    return [
        ax.inset_axes((column / columns, 1 - (row + 1) / rows, 0.95 / columns, 0.8 / rows))
        for row, column in (divmod(at, columns) for at in range(count))
    ]
