"""Writes a chart as JSON for the browser. ``js/src/charts/svg.js`` describes the format."""

import base64
import io
from typing import Any

import numpy as np
import PIL.Image

from pdlime_widgets.charts.description import (
    Area,
    Axis,
    Bars,
    Cells,
    Chart,
    Dots,
    Line,
    Mark,
    ShadedDots,
    legend_entry,
)
from pdlime_widgets.charts.description import Image as ImageMark

UNITS = 10_000
"""Page coordinates are integers from 0 to this, measured from the left and from the top."""

SMALL_SIDE = 64
"""Up to this size an image is sent without loss, and its pixels are drawn as squares."""

_MOST_NAMED_LINES, _LONGEST_LINE_NAME = 4, 20
_LETTER_WIDTH, _NAME_HEIGHT = 0.016, 0.06
"""The shares of a small chart's width and height that a letter and a line of text take."""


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

    shaded, named_lines = chart.shaded, _lines_named_at_end(chart)
    named_keys = [legend_entry(line) for line, _, _ in named_lines]
    labels = [
        *((label.x, label.y, label.text, label.side, label.tone) for label in chart.labels),
        *((line.x[-1], y, line.label, side, line.tone) for line, y, side in named_lines),
    ]
    return {
        "x": axis_json(chart.x, across(chart, [tick for tick, _ in chart.x.ticks])),
        "y": axis_json(chart.y, down(chart, [tick for tick, _ in chart.y.ticks])),
        "summary": chart.summary or chart.title,
        "keys": [key for key in chart.keys if key not in named_keys],
        "labels": [[across(chart, x), down(chart, y), *rest] for x, y, *rest in labels],
        "ramp": shaded and {"label": shaded.label, "ends": shaded.ends, "colours": shaded.ramp},
        "cursor": chart.cursor and [across(chart, chart.cursor[0]), down(chart, chart.cursor[1])],
        "ratio": chart.square
        and abs((chart.x.end - chart.x.start) / (chart.y.end - chart.y.start)),
        "marks": [mark_json(chart, mark) for mark in chart.marks],
    }


def _lines_named_at_end(chart: Chart) -> list[tuple[Line, float, str]]:
    """Return the lines to name where they end, each with its name's y, and "above" or "below".

    There are none unless every name is clear of the other lines and names, since a reader should
    have to look in only one place.
    """
    lines = [m for m in chart.marks if isinstance(m, Line) and m.named_at_end and m.label]
    if not 2 <= len(lines) <= _MOST_NAMED_LINES or any(
        np.ndim(line.y) != 1 or len(line.label) > _LONGEST_LINE_NAME for line in lines
    ):
        return []
    named, taken = [], list[np.ndarray]()
    for line in sorted(lines, key=lambda line: -line.y[-1]):
        under_name = chart.x.share(line.x[-1]) - np.linspace(0, _LETTER_WIDTH * len(line.label), 9)
        heights = {
            one: np.interp(under_name, chart.x.share(one.x), chart.y.share(one.y)) for one in lines
        }
        own = heights.pop(line)
        for side, edge, way in (("above", own.max(), 1), ("below", own.min(), -1)):
            # The name must also be nearer to its own line than to the next one.
            low, high = sorted([edge - way * 0.01, edge + way * 1.5 * _NAME_HEIGHT])
            others = [*heights.values(), *taken]
            if high < 1.1 and all(one.max() < low or one.min() > high for one in others):
                named.append((line, chart.y.value(edge), side))
                taken.append(np.array([edge, edge + way * _NAME_HEIGHT]))
                break
    return named if len(named) == len(lines) else []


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
            colours = mark.colors(mark.values).tolist() if isinstance(mark, ShadedDots) else None
            return serialize("dots", x, y, radii=radii, hollow=mark.hollow, colours=colours)
        case Cells():
            return serialize("cells", mark.x, mark.y, colours=mark.colors(mark.values).tolist())
        case ImageMark():
            small = max(mark.rgb.shape[:2]) <= SMALL_SIDE
            return serialize(
                "image", [], [], source=data_uri(mark.rgb), muted=mark.muted, small=small
            )
    raise TypeError(f"{mark!r} is not a mark.")


def image_file(rgb: np.ndarray) -> tuple[str, bytes]:
    """Compress a picture, and return the name of the file format and the file's bytes."""
    kind, buffer = "png" if max(rgb.shape[:2]) <= SMALL_SIDE else "jpeg", io.BytesIO()
    PIL.Image.fromarray(rgb).save(buffer, kind, quality=90)
    return kind, buffer.getvalue()


def data_uri(rgb: np.ndarray) -> str:
    kind, content = image_file(rgb)
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
