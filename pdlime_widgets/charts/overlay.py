"""Shows weights as tints over the segments of an image or the words of a text."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np
from scipy.ndimage import distance_transform_edt

from pdlime_widgets.charts.description import Area, Axis, Chart, Image, Label, Line, Mark, Tone
from pdlime_widgets.charts.weights import weight_tones
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.results.image import ImageExplanation

_MAX_TRACED_SIDE, _MAX_NUMBERED_SIDE = 320, 128
_MOST_NUMBERS = 50
_SIDES = (
    # For the top, right, bottom and left side of a pixel: the (row, column) offset of the neighbor
    # beyond it, the (x, y) corner where the side starts, and its (x, y) direction, clockwise.
    ((-1, 0), (0, 0), (1, 0)),
    ((0, 1), (1, 0), (0, 1)),
    ((1, 0), (1, 1), (-1, 0)),
    ((0, -1), (0, 1), (0, -1)),
)

Point = tuple[int, int]


def tints(explanation: Explanation) -> dict[int, tuple[Tone, float]]:
    """Return a color and an opacity for each significant weight, by the weight's rank."""
    sizes, tones = np.abs(explanation.weights), weight_tones(explanation)
    return {
        rank: (tones[rank], round(0.14 + 0.44 * float(sizes[rank] / sizes[0]), 2))
        for rank in np.flatnonzero(explanation.clear).tolist()
    }


def image_chart(
    explanation: ImageExplanation,
    *,
    picture: np.ndarray | None = None,
    hidden: Collection[int] = (),
) -> Chart:
    """Return the image in gray, with its weighted segments tinted and numbered.

    ``picture`` replaces the image, to show it with the segments in ``hidden`` covered. Those get a
    dashed outline and no tint. The axes count the pixels of ``explanation.segments``.
    """
    paths, tinted = segment_outlines(explanation.segments), tints(explanation)
    fills: list[Mark] = []
    edges: list[Mark] = []
    for rank, (tone, opacity) in tinted.items():
        segment = explanation.features[rank]
        if segment in paths and segment not in hidden:
            fills.append(Area(*paths[segment], tone=tone, opacity=opacity))
            # A pale edge keeps a strong tint apart from a picture of the same color.
            if opacity > 0.2:
                fills.append(Line(*paths[segment], tone="white", width=4.5))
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
        labels=_numbers(explanation.segments, [*explanation.features[:_MOST_NUMBERS], *hidden]),
    )


def _numbers(segments: np.ndarray, numbered: Collection[int]) -> list[Label]:
    """Write each of these segments' number at its innermost point. Its center may lie outside."""
    stride = -(-max(segments.shape) // _MAX_NUMBERED_SIDE)
    coarse, labels = segments[::stride, ::stride], []
    for segment in dict.fromkeys(numbered):
        depth = distance_transform_edt(np.pad(coarse == segment, 1))[1:-1, 1:-1]
        if depth.any():
            deepest = np.argwhere(depth == depth.max())
            middle = deepest.mean(axis=0)
            if not depth[tuple(np.rint(middle).astype(int))]:  # A ring's middle is its hole.
                middle = deepest[0]
            y, x = stride * middle
            labels.append(Label(float(x), float(y), str(segment), "center"))
    return labels


def segment_outlines(segments: np.ndarray) -> dict[int, np.ndarray]:
    """Return the x and y of each segment's outline. A large image is traced at lower resolution."""
    stride = -(-max(segments.shape) // _MAX_TRACED_SIDE)
    traced, size = outlines(segments[::stride, ::stride]), np.array(segments.shape[::-1])[:, None]
    return {segment: np.minimum(xy * stride, size) - 0.5 for segment, xy in traced.items()}


def outlines(ids: np.ndarray) -> dict[int, np.ndarray]:
    """Trace the outline of each region of equal ids, along the edges of its pixels.

    An outline has shape (2, n): the x and y of the corners of closed loops, with NaN between loops.
    """
    height, width = ids.shape
    padded = np.pad(ids, 1, constant_values=ids.min() - 1)
    steps: dict[int, dict[Point, list[Point]]] = defaultdict(lambda: defaultdict(list))
    for (down, right), (dx, dy), step in _SIDES:
        ys, xs = np.nonzero(ids != padded[1 + down :, 1 + right :][:height, :width])
        for segment, x, y in zip(ids[ys, xs].tolist(), xs.tolist(), ys.tolist(), strict=True):
            steps[segment][x + dx, y + dy].append(step)
    return {segment: _follow_loops(steps_from) for segment, steps_from in steps.items()}


def _follow_loops(steps_from: dict[Point, list[Point]]) -> np.ndarray:
    """Chain unit steps into closed loops, and return the corners where the direction changes."""
    corners: list[tuple[float, float]] = []
    for x, y in list(steps_from):
        heading = None
        while steps_from[x, y]:
            step = steps_from[x, y].pop()
            if step != heading:
                corners.append((x, y))
            x, y, heading = x + step[0], y + step[1], step
        if heading:
            corners += [(x, y), (np.nan, np.nan)]
    return np.array(corners[:-1]).T
