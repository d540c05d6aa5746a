"""Weights as tints, over an image's segments or a text's words."""

from collections import defaultdict
from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np

from pdlime_widgets.charts.description import Area, Axis, Chart, Image, Line, Mark, Tone
from pdlime_widgets.charts.weights import weight_tones

if TYPE_CHECKING:
    from pdlime_widgets.results.explanation import Explanation
    from pdlime_widgets.results.image import ImageExplanation

_OUTLINED_SIDE = 320
_SIDES = (
    # The neighbour that makes a side a boundary, the corner where that side starts, and its step.
    ((-1, 0), (0, 0), (1, 0)),
    ((0, 1), (1, 0), (0, 1)),
    ((1, 0), (1, 1), (-1, 0)),
    ((0, -1), (0, 1), (0, -1)),
)

Point = tuple[int, int]


def tints(explanation: "Explanation") -> dict[int, tuple[Tone, float]]:
    """Return the colour and opacity for the rank of each weight that can be told from zero."""
    sizes, tones = np.abs(explanation.weights), weight_tones(explanation)
    return {
        rank: (tones[rank], round(0.14 + 0.44 * float(sizes[rank] / sizes[0]), 2))
        for rank in np.flatnonzero(explanation.clear).tolist()
    }


def image_chart(
    explanation: "ImageExplanation",
    *,
    picture: np.ndarray | None = None,
    hidden: Collection[int] = (),
) -> Chart:
    """Return the image, or ``picture`` with some segments ``hidden``, under its weights.

    The axes count the pixels of ``explanation.segments``.
    """
    paths, tinted = segment_outlines(explanation.segments), tints(explanation)
    fills: list[Mark] = []
    edges: list[Mark] = []
    for rank, (tone, opacity) in tinted.items():
        segment = explanation.features[rank]
        if segment in paths and segment not in hidden:
            fills.append(Area(*paths[segment], tone=tone, opacity=opacity))
            # A pale edge keeps a strong tint apart from a picture of the same colour.
            fills += [Line(*paths[segment], tone="white", width=4.5)] * (opacity > 0.2)
            edges.append(Line(*paths[segment], tone=tone, width=0.5 + 3.5 * opacity))
    edges += [Line(*paths[s], tone="white", dashed=True) for s in hidden if s in paths]
    height, width = explanation.segments.shape
    return Chart(
        Axis("", -0.5, width - 0.5, []),
        Axis("", height - 0.5, -0.5, []),
        [Image(explanation.picture if picture is None else picture, muted=True), *fills, *edges],
        title=explanation.quantity,
        summary=explanation.summary,
        square=True,
    )


def segment_outlines(segments: np.ndarray) -> dict[int, np.ndarray]:
    """Return each segment's x and y. A large image is traced at a screen's resolution."""
    stride = -(-max(segments.shape) // _OUTLINED_SIDE)
    found, size = outlines(segments[::stride, ::stride]), np.array(segments.shape[::-1])[:, None]
    return {segment: np.minimum(xy * stride, size) - 0.5 for segment, xy in found.items()}


def outlines(ids: np.ndarray) -> dict[int, np.ndarray]:
    """Return each id's corners, shape (2, n): closed clockwise loops, with NaN between them."""
    height, width = ids.shape
    padded = np.pad(ids, 1, constant_values=ids.min() - 1)
    steps: dict[int, dict[Point, list[Point]]] = defaultdict(lambda: defaultdict(list))
    for (down, right), (dx, dy), step in _SIDES:
        ys, xs = np.nonzero(ids != padded[1 + down :, 1 + right :][:height, :width])
        for segment, x, y in zip(ids[ys, xs].tolist(), xs.tolist(), ys.tolist(), strict=True):
            steps[segment][x + dx, y + dy].append(step)
    return {segment: _loops(leaving) for segment, leaving in steps.items()}


def _loops(leaving: dict[Point, list[Point]]) -> np.ndarray:
    """Follow the steps that leave each corner, one closed loop after another."""
    corners: list[tuple[float, float]] = []
    for x, y in list(leaving):
        heading = None
        while leaving[x, y]:
            step = leaving[x, y].pop()
            corners += [(x, y)] * (step != heading)
            x, y, heading = x + step[0], y + step[1], step
        if heading:
            corners += [(x, y), (np.nan, np.nan)]
    return np.array(corners[:-1]).T
