"""An image as a data URI, and its segments as outlines."""

import base64
import io
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

import numpy as np
from PIL import Image

from pdlime_widgets.results.image import ImageExplanation
from pdlime_widgets.views.ablation import marks
from pdlime_widgets.views.blocks import Block
from pdlime_widgets.views.instances import Cell

THUMBNAIL_SIDE = 96

_OUTLINED_SIDE = 320
_SMALL_SIDE = 64
"""Up to this size an image is sent without loss, and its pixels are drawn as squares."""

_SIDES = (
    # The neighbour that makes a side a boundary, the corner where that side starts, and its step.
    ((-1, 0), (0, 0), (1, 0)),
    ((0, 1), (1, 0), (0, 1)),
    ((1, 0), (1, 1), (-1, 0)),
    ((0, -1), (0, 1), (0, -1)),
)

Point = tuple[int, int]


def _data_uri(picture: Image.Image, *, lossless: bool) -> str:
    kind, buffer = "png" if lossless else "jpeg", io.BytesIO()
    picture.save(buffer, kind, quality=90)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"


def picture_uri(rgb: np.ndarray) -> str:
    return _data_uri(Image.fromarray(rgb), lossless=max(rgb.shape[:2]) <= _SMALL_SIDE)


def thumbnail(rgb: np.ndarray) -> Cell:
    picture = Image.fromarray(rgb)
    ratio, small = THUMBNAIL_SIDE / max(picture.size), max(picture.size) <= _SMALL_SIDE
    width, height = (max(1, round(side * ratio)) for side in picture.size)
    method = Image.Resampling.NEAREST if small else Image.Resampling.LANCZOS
    return {"image": _data_uri(picture.resize((width, height), method), lossless=small)}


def outlines(ids: np.ndarray) -> dict[int, str]:
    """Return an SVG path for each id, which runs clockwise along the edges of its pixels."""
    height, width = ids.shape
    padded = np.pad(ids, 1, constant_values=ids.min() - 1)
    steps: dict[int, dict[Point, list[Point]]] = defaultdict(lambda: defaultdict(list))
    for (down, right), (dx, dy), step in _SIDES:
        ys, xs = np.nonzero(ids != padded[1 + down :, 1 + right :][:height, :width])
        for segment, x, y in zip(ids[ys, xs].tolist(), xs.tolist(), ys.tolist(), strict=True):
            steps[segment][x + dx, y + dy].append(step)
    return {segment: _path(leaving) for segment, leaving in steps.items()}


def _path(leaving: dict[Point, list[Point]]) -> str:
    """Follow the steps that leave each corner, one closed loop after another."""
    commands = []
    for x, y in list(leaving):
        start, loop = f"M{x} {y}", []
        while leaving[x, y]:
            loop.append(leaving[x, y].pop())
            x, y = x + loop[-1][0], y + loop[-1][1]
        runs = ((dx, dy, len(list(run))) for (dx, dy), run in groupby(loop))
        if loop:
            commands += [start, *(f"h{dx * n}" if dx else f"v{dy * n}" for dx, dy, n in runs), "z"]
    return "".join(commands)


def image_block(
    explanation: ImageExplanation,
    labels: Sequence[str] | None = None,
    picture: np.ndarray | None = None,
) -> Block:
    """``labels`` names every segment in order of id, in a live widget, where each takes a click.

    ``picture`` is shown in place of the instance.
    """
    shown = explanation.picture if picture is None else picture
    stride = -(-max(explanation.segments.shape) // _OUTLINED_SIDE)
    ids = explanation.segments[::stride, ::stride]
    paths, small = outlines(ids), max(shown.shape[:2]) <= _SMALL_SIDE
    parts = {segment: at for at, segment in enumerate(np.unique(explanation.segments).tolist())}
    ranks = {segment: rank for rank, segment in enumerate(explanation.features)}
    return {
        "kind": "image",
        "source": picture_uri(shown),
        "small": small,
        "size": ids.shape[::-1],
        "segments": [
            {
                "part": part,
                "rank": ranks.get(segment),
                "label": labels[part] if labels else "",
                "path": paths[segment],
            }
            for segment, part in parts.items()
            if segment in paths and (labels or segment in ranks)
        ],
        "marks": marks(explanation),
        "parts": [parts[segment] for segment in explanation.features],
    }
