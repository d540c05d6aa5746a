"""Curves and surfaces for the report, with a reading at every grid point."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pdlime_widgets.core.formatting import format_prediction
from pdlime_widgets.core.ticks import Ticks
from pdlime_widgets.dependence.point import PointEstimate
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.surface import Surface
from pdlime_widgets.views import blocks
from pdlime_widgets.views.curve import (
    axis_block,
    describe_reading,
    frame_of,
    meaning,
    sketch,
    thousandths,
    y_extent,
)
from pdlime_widgets.views.surface import cell_colours, surface_frame, surface_legend


def curve_chart(
    curve: Curve, readings: Sequence[PointEstimate], lines: Sequence[np.ndarray], start: int
) -> tuple[dict[str, Any], list[list[int]]]:
    """Return the chart, and the chosen instances' lines on it.

    The other rows appear only as a band, so that the file gives none of them away.
    """
    support = curve.axis
    low, high = np.array([(reading.low, reading.high) for reading in readings]).T
    own = [line[support.order] for line in lines]
    frame = frame_of(curve, y_extent([low, high, curve.average, *own], curve.scale))
    key = [
        ("average", "average"),
        ("band", "eight rows in ten"),
        ("own", "selected row") if lines else None,
        ("histogram", "real rows"),
        ("thin", "few rows") if support.thin.any() else None,
    ]
    summary = curve.summary
    if curve.missing is not None:
        summary += f" With it missing, it is {format_prediction(curve.missing, curve.scale)}."
    x_ticks = [tick for tick in frame.x_ticks if tick[0] != frame.missing_x]
    picture = {
        "kind": "curve",
        "label": summary,
        "sketch": sketch(curve, frame),
        "low": thousandths(low, frame.y_range, down=True),
        "high": thousandths(high, frame.y_range, down=True),
        "thin": thousandths(support.thin_spans, frame.x_range),
        "xTicks": _placed(x_ticks, frame.x_range),
        "yTicks": _placed(frame.y_ticks, frame.y_range, down=True),
        "margins": frame.margins,
    }
    chart = {
        "name": support.name,
        "above": [blocks.sentence(summary), blocks.legend(curve.quantity, key)],
        "picture": picture,
        "below": [axis_block(support, frame.margins)],
        "notices": blocks.notices(curve.notices),
        "axes": [{"name": support.name, "labels": support.labels}],
        "start": [start],
        "meaning": meaning(curve),
        "readings": [describe_reading(reading, curve) for reading in readings],
    }
    return chart, [thousandths(line, frame.y_range, down=True) for line in own]


def surface_chart(surface: Surface, start: Sequence[int]) -> dict[str, Any]:
    (across, up), frame = surface.axes, surface_frame(surface)
    picture = {
        "kind": "surface",
        "label": surface.summary,
        "colours": cell_colours(surface, frame),
        "empty": np.argwhere(surface.empty).tolist(),
        "xTicks": _placed(frame.x_ticks, (-0.5, len(across.x) - 0.5)),
        "yTicks": _placed(frame.y_ticks, (-0.5, len(up.x) - 0.5), down=True),
        "margins": frame.margins,
        "height": frame.height,
    }
    cells = zip(surface.drawn.ravel(), surface.empty.ravel(), strict=True)
    return {
        "name": f"{across.name} × {up.name}",
        "above": [blocks.sentence(surface.summary), surface_legend(surface, frame)],
        "picture": picture,
        "below": [axis_block(across, frame.margins)],
        "notices": blocks.notices(surface.notices),
        "axes": [{"name": support.name, "labels": support.labels} for support in (across, up)],
        "start": list(start),
        "meaning": meaning(surface),
        "readings": [
            (format_prediction(mean, surface.scale), [], ["No real row lies near."] * int(empty))
            for mean, empty in cells
        ],
    }


def _placed(ticks: Ticks, extent: tuple[float, float], *, down: bool = False) -> list[Any]:
    return [(thousandths(at, extent, down=down), text) for at, text in ticks]
