"""A chart as JSON for a page. See ``Chart`` in ``js/src/charts/svg.js``."""

import base64
import io
from typing import Any

import numpy as np
import PIL.Image

from pdlime_widgets.charts.description import Area, Axis, Bars, Cells, Chart, Dots, Line, Mark
from pdlime_widgets.charts.description import Image as ImageMark

UNITS = 10_000
"""Places are whole numbers from 0 to this, from the left and from the top."""

SMALL_SIDE = 64
"""Up to this size an image is sent without loss, and its pixels are drawn as squares."""


def across(chart: Chart, x: Any) -> Any:
    return _whole(chart.x.share(x))


def down(chart: Chart, y: Any) -> Any:
    return _whole(1 - chart.y.share(y))


def _whole(shares: np.ndarray) -> Any:
    unknown = ~np.isfinite(shares)
    places = np.rint(UNITS * np.where(unknown, 0, shares)).astype(int)
    if unknown.any():
        places = np.where(unknown, np.array(None), places)
    return places.tolist()


def chart_json(chart: Chart) -> dict[str, Any]:
    """All but the marks is drawn as HTML around any renderer, so long names wrap."""

    def axis_json(axis: Axis, places: list[int]) -> dict[str, Any]:
        ticks = sorted(zip(places, (text for _, text in axis.ticks), strict=True))
        return {"title": axis.title, "ticks": ticks, "levels": axis.levels}

    cells = next((mark for mark in chart.marks if isinstance(mark, Cells)), None)
    return {
        "x": axis_json(chart.x, across(chart, [at for at, _ in chart.x.ticks])),
        "y": axis_json(chart.y, down(chart, [at for at, _ in chart.y.ticks])),
        "summary": chart.summary or chart.title,
        "keys": chart.keys,
        "ramp": cells and {"label": cells.label, "ends": cells.ends, "colours": cells.ramp},
        "cursor": chart.cursor and [across(chart, chart.cursor[0]), down(chart, chart.cursor[1])],
        "ratio": chart.square
        and abs((chart.x.end - chart.x.start) / (chart.y.end - chart.y.start)),
        "marks": [mark_json(chart, mark) for mark in chart.marks],
    }


def mark_json(chart: Chart, mark: Mark) -> dict[str, Any]:
    def placed(kind: str, x: Any, y: Any, **more: Any) -> dict[str, Any]:
        style = {"kind": kind, "tone": mark.tone, "opacity": round(mark.opacity, 2)}
        return {**style, "x": across(chart, x), "y": down(chart, y), **more}

    match mark:
        case Line():
            return placed("line", *mark.points, width=mark.width, dashed=mark.dashed)
        case Area():
            return placed("area", *mark.points)
        case Bars():
            x0, y0, x1, y1 = mark.corners
            return placed("bars", [x0, x1], [y0, y1], tones=mark.tones)
        case Dots():
            x, y, area = mark.drawn
            radii = np.sqrt(area / np.pi).round(1).tolist()
            return placed("dots", x, y, radii=radii, hollow=mark.hollow)
        case Cells():
            return placed("cells", mark.x, mark.y, colours=_colours(mark))
        case ImageMark():
            small = max(mark.rgb.shape[:2]) <= SMALL_SIDE
            return placed("image", [], [], source=data_uri(mark.rgb), muted=mark.muted, small=small)
    raise TypeError(f"{mark!r} is not a mark.")


def _colours(cells: Cells) -> list[list[str]]:
    stops = np.linspace(*cells.extent, len(cells.ramp))
    channels = np.array([list(bytes.fromhex(colour[1:])) for colour in cells.ramp]).T
    mixed = np.stack([np.interp(cells.values, stops, channel) for channel in channels], axis=-1)
    rounded = np.rint(mixed).astype(np.uint8)
    return [[f"#{cell.tobytes().hex()}" for cell in column] for column in rounded]


def encoded(rgb: np.ndarray) -> tuple[str, bytes]:
    """Return the picture's file format and its bytes."""
    kind, buffer = "png" if max(rgb.shape[:2]) <= SMALL_SIDE else "jpeg", io.BytesIO()
    PIL.Image.fromarray(rgb).save(buffer, kind, quality=90)
    return kind, buffer.getvalue()


def data_uri(rgb: np.ndarray) -> str:
    kind, content = encoded(rgb)
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
