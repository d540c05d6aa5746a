"""The whole model at a glance: thumbnails, and rankings."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pdlime_widgets.core.formatting import format_prediction
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.views.blocks import Block
from pdlime_widgets.views.curve import Frame, sketch, y_extent

_HISTOGRAM_SHARE = 0.3


def shared_extent(curves: Sequence[Curve]) -> tuple[float, float]:
    return y_extent([curve.average for curve in curves], max(curve.scale for curve in curves))


def describe_extent(curve: Curve, extent: tuple[float, float]) -> str:
    scale = max(curve.scale, extent[1] - extent[0])
    low, high = (format_prediction(end, scale) for end in extent)
    return f"Average {curve.quantity}, most important first, all on one axis from {low} to {high}."


def thumbnails_block(
    curves: Mapping[int, tuple[Curve, float]], extent: tuple[float, float], selected: int | None
) -> Block:
    """``curves`` maps what a click sends to a curve and its importance, in the order to show."""
    low, high = extent
    y_range = (low - (high - low) * _HISTOGRAM_SHARE, high)
    items = []
    for opens, (curve, importance) in curves.items():
        edges = curve.axis.edges
        frame = Frame((edges[0], edges[-1]), y_range, [], [], None)
        items.append(
            {
                "name": curve.axis.name,
                "opens": opens,
                "selected": opens == selected,
                "importance": format_prediction(importance, curve.scale),
                "sketch": sketch(curve, frame, _HISTOGRAM_SHARE * 0.7),
            }
        )
    return {"kind": "thumbnails", "items": items}


def ranking_block(
    action: str,
    title: str,
    rows: Sequence[tuple[int, str, Any]],
    columns: Mapping[str, np.ndarray],
    selected: Any,
) -> Block:
    """``rows`` hold a position in the columns, a name, and what a click sends."""
    tops = [float(np.nanmax(np.abs(values), initial=0)) or 1.0 for values in columns.values()]

    def cells(i: int) -> list[tuple[float, str]]:
        return [
            (0.0, "–")
            if np.isnan(v[i])
            else (round(abs(v[i]) / top, 3), format_prediction(v[i], top * 2))
            for v, top in zip(columns.values(), tops, strict=True)
        ]

    return {
        "kind": "ranking",
        "action": action,
        "headers": [title, *columns],
        "rows": [
            {"name": name, "opens": opens, "selected": opens == selected, "cells": cells(i)}
            for i, name, opens in rows
        ],
    }
