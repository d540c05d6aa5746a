"""A curve's axes, key and readout, for the live chart and the report alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pdlime_widgets.core.formatting import (
    MISSING,
    count_of,
    format_prediction,
    format_share,
)
from pdlime_widgets.core.ticks import Ticks, number_ticks
from pdlime_widgets.dependence.point import PointEstimate
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.grid_axis import GridAxis
from pdlime_widgets.results.surface import Surface
from pdlime_widgets.views.blocks import Block

HISTOGRAM_SHARE = 0.14
"""The part of a chart's height, at the bottom, that the histogram takes."""

RIGHT_MARGIN = 20
_CHARACTER_PIXELS = 7.2
_FEW_ROWS = 5
_MANY_UNLIKE = 0.25


def left_margin(ticks: Ticks) -> int:
    widths = (
        sum(1.8 if not c.isascii() else 1.4 if c in "mwMW" else 1 for c in text)
        for _, text in ticks
    )
    return max(40, round(14 + _CHARACTER_PIXELS * max(widths, default=0)))


@dataclass(frozen=True)
class Frame:
    """The ranges and ticks of a curve's chart."""

    x_range: tuple[float, float]
    y_range: tuple[float, float]
    x_ticks: Ticks
    y_ticks: Ticks
    missing_x: float | None
    """Where the prediction for a gap is drawn, beside the curve."""

    @property
    def margins(self) -> tuple[int, int]:
        return left_margin(self.y_ticks), RIGHT_MARGIN


def y_extent(values: Sequence[np.ndarray], scale: float) -> tuple[float, float]:
    """Return a range holding the values, never so narrow that rounding error looks like shape."""
    low, high = min(v.min() for v in values), max(v.max() for v in values)
    spare = max(0.0, 0.01 * (scale or 1.0) - (high - low)) / 2
    below = min(spare, low) if low >= 0 else spare  # Nothing here is negative, so nor is the axis.
    return float(low - below), float(high + 2 * spare - below)


def frame_of(curve: Curve, extent: tuple[float, float]) -> Frame:
    support, (low, high) = curve.axis, extent
    left, right = float(support.edges[0]), float(support.edges[-1])
    x_ticks = [] if support.kind == "category" else support.ticks()
    missing_x = None
    if curve.missing is not None:
        missing_x, right = right + 0.11 * (right - left), right + 0.17 * (right - left)
        x_ticks.append((missing_x, MISSING))
    pad = 0.04 * (high - low)
    below = (high - low + 2 * pad) * HISTOGRAM_SHARE / (1 - HISTOGRAM_SHARE)
    y_ticks = number_ticks(low - pad, high + pad, 6)
    return Frame((left, right), (low - pad - below, high + pad), x_ticks, y_ticks, missing_x)


def axis_block(support: GridAxis, margins: tuple[int, int]) -> Block:
    levels = support.labels if support.kind == "category" else []
    longest = max(map(len, levels), default=0)
    return {
        "kind": "axis",
        "title": support.title,
        "levels": levels,
        "upright": len(levels) > 6 and len(levels) * (longest + 1) > 60,
        "margins": margins,
    }


def meaning(result: Curve | Surface) -> str:
    return f"average {result.quantity} if every row had"


def describe_reading(
    reading: PointEstimate, result: Curve | Surface
) -> tuple[str, list[str], list[str]]:
    """Return the reading's number, the facts around it, and those that are cause for doubt."""
    value, low, high = (
        format_prediction(v, result.scale) for v in (reading.mean, reading.low, reading.high)
    )
    facts = [f"Eight rows in ten get {low} to {high}." if low != high else f"Most rows get {low}."]
    doubts: list[str] = []
    lie = "lies" if round(reading.near) == 1 else "lie"
    near = (
        f"{count_of(reading.near, 'real row')} {lie} near."
        if reading.near
        else "No real row lies near."
    )
    (doubts if reading.near < _FEW_ROWS else facts).append(near)
    if reading.unlike is not None:
        unlike = f"{format_share(reading.unlike)} of the made-up rows are unlike any real row."
        (doubts if reading.unlike > _MANY_UNLIKE else facts).append(unlike[0].upper() + unlike[1:])
    return value, facts, doubts


def readout_block(
    reading: PointEstimate, result: Curve | Surface, where: list[tuple[str, str]]
) -> Block:
    """``where`` holds each fixed feature's name and value."""
    value, facts, doubts = describe_reading(reading, result)
    at = " and ".join(f"{name} = {shown}" for name, shown in where)
    return {
        "kind": "readout",
        "value": value,
        "meaning": f"{meaning(result)} {at}",
        "facts": facts,
        "doubts": doubts,
        "sliders": where,
    }


def thousandths(values: Any, extent: tuple[float, float], *, down: bool = False) -> Any:
    """Return values as a sketch's coordinates, which run from 0 to 1000, and downwards for y."""
    shares = (np.asarray(values, dtype=float) - extent[0]) / (extent[1] - extent[0])
    return np.rint(1000 * (1 - shares if down else shares)).astype(int).tolist()


def sketch(curve: Curve, frame: Frame, histogram: float = HISTOGRAM_SHARE) -> dict[str, Any]:
    support = curve.axis
    return {
        "x": thousandths(support.x, frame.x_range),
        "y": thousandths(curve.average[support.order], frame.y_range, down=True),
        "edges": thousandths(support.edges, frame.x_range),
        "heights": thousandths(support.heights * histogram, (0, 1)),
        "dots": support.kind == "category" or len(support.x) == 1,
    }
