"""Writes a chart as JSON for the browser. ``js/src/charts/svg.js`` describes the format."""

import base64
import io
from typing import Any

import numpy as np
import PIL.Image

from pdlime_widgets.charts.description import Area, Axis, Bars, Cells, Chart, Dots, Line, Mark
from pdlime_widgets.charts.description import Image as ImageMark

UNITS = 10_000
"""Page coordinates are integers from 0 to this, measured from the left and from the top."""

SMALL_SIDE = 64
"""Up to this size an image is sent without loss, and its pixels are drawn as squares."""


def across(chart: Chart, x: Any) -> Any:
    """Convert x values to page coordinates. NaN becomes None."""
    return _page_coordinates(chart.x.share(x))


def down(chart: Chart, y: Any) -> Any:
    """Convert y values to page coordinates. NaN becomes None."""
    return _page_coordinates(1 - chart.y.share(y))


def _page_coordinates(shares: np.ndarray) -> Any:
    unknown = ~np.isfinite(shares)
    coordinates = np.rint(UNITS * np.where(unknown, 0, shares)).astype(int)
    if unknown.any():
        coordinates = np.where(unknown, np.array(None), coordinates)
    return coordinates.tolist()


def chart_json(chart: Chart) -> dict[str, Any]:
    """Return the chart as JSON data. The page draws the axes and the legend as HTML."""

    def axis_json(axis: Axis, coordinates: list[int]) -> dict[str, Any]:
        ticks = sorted(zip(coordinates, (text for _, text in axis.ticks), strict=True))
        return {"title": axis.title, "ticks": ticks, "levels": axis.levels}

    cells = next((mark for mark in chart.marks if isinstance(mark, Cells)), None)
    return {
        "x": axis_json(chart.x, across(chart, [tick for tick, _ in chart.x.ticks])),
        "y": axis_json(chart.y, down(chart, [tick for tick, _ in chart.y.ticks])),
        "summary": chart.summary or chart.title,
        "keys": chart.keys,
        "ramp": cells and {"label": cells.label, "ends": cells.ends, "colours": cells.ramp},
        "cursor": chart.cursor and [across(chart, chart.cursor[0]), down(chart, chart.cursor[1])],
        "ratio": chart.square
        and abs((chart.x.end - chart.x.start) / (chart.y.end - chart.y.start)),
        "marks": [mark_json(chart, mark) for mark in chart.marks],
    }


def mark_json(chart: Chart, mark: Mark) -> dict[str, Any]:

    def serialize(kind: str, x: Any, y: Any, **more: Any) -> dict[str, Any]:
        style = {"kind": kind, "tone": mark.tone, "opacity": round(mark.opacity, 2)}
        return {**style, "x": across(chart, x), "y": down(chart, y), **more}

    match mark:
        case Line():
            return serialize("line", *mark.points, width=mark.width, dashed=mark.dashed)
        case Area():
            return serialize("area", *mark.points)
        case Bars():
            x0, y0, x1, y1 = mark.corners
            return serialize("bars", [x0, x1], [y0, y1], tones=mark.tones)
        case Dots():
            x, y, area = mark.drawn
            radii = np.sqrt(area / np.pi).round(1).tolist()
            return serialize("dots", x, y, radii=radii, hollow=mark.hollow)
        case Cells():
            return serialize("cells", mark.x, mark.y, colours=_cell_colors(mark))
        case ImageMark():
            small = max(mark.rgb.shape[:2]) <= SMALL_SIDE
            return serialize(
                "image", [], [], source=data_uri(mark.rgb), muted=mark.muted, small=small
            )
    raise TypeError(f"{mark!r} is not a mark.")


def _cell_colors(cells: Cells) -> list[list[str]]:
    stops = np.linspace(*cells.extent, len(cells.ramp))
    channels = np.array([list(bytes.fromhex(color[1:])) for color in cells.ramp]).T
    mixed = np.stack([np.interp(cells.values, stops, channel) for channel in channels], axis=-1)
    rounded = np.rint(mixed).astype(np.uint8)
    return [[f"#{cell.tobytes().hex()}" for cell in column] for column in rounded]


def image_file(rgb: np.ndarray) -> tuple[str, bytes]:
    """Compress a picture, and return the name of the file format and the file's bytes."""
    kind, buffer = "png" if max(rgb.shape[:2]) <= SMALL_SIDE else "jpeg", io.BytesIO()
    PIL.Image.fromarray(rgb).save(buffer, kind, quality=90)
    return kind, buffer.getvalue()


def data_uri(rgb: np.ndarray) -> str:
    kind, content = image_file(rgb)
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
