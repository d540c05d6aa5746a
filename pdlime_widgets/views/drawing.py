"""The lines of the live curve chart."""

from dataclasses import dataclass

import numpy as np

from pdlime_widgets.core.formatting import count_of
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.views.blocks import Block, legend
from pdlime_widgets.views.curve import Frame, frame_of, y_extent

_MOST_ROOM = 3


@dataclass(frozen=True, eq=False)
class Highlight:
    """What a linked view adds to a curve. Lines follow the curve's own grid.

    Attributes
    ----------
    own_point : (place on the column's axis, prediction), or None
    group : Curve or None
        The selected rows' own curve, with ICE.
    """

    own: np.ndarray | None = None
    own_point: tuple[float, float] | None = None
    own_name: str = ""
    group: Curve | None = None


@dataclass(frozen=True, eq=False)
class Drawing:
    """A live curve's lines, in drawing order and centred if asked. ``shift`` is the average's."""

    frame: Frame
    shift: float
    average: np.ndarray
    missing: float | None
    rows: np.ndarray
    ale: np.ndarray | None
    own: np.ndarray | None
    own_point: tuple[float, float] | None
    group: np.ndarray | None
    group_rows: np.ndarray | None


def arranged(curve: Curve, lines: np.ndarray, centred: bool) -> np.ndarray:
    """Return lines in drawing order, starting from zero if ``centred``."""
    lines = lines[..., curve.axis.order]
    return lines - lines[..., :1] if centred else lines


def drawing_of(curve: Curve, centred: bool, ale: Curve | None, extra: Highlight) -> Drawing:
    support, first = curve.axis, curve.axis.order[0]
    shift = float(curve.average[first]) * centred

    def some_rows(source: Curve, most: int) -> np.ndarray:
        rows = source._drawn_rows()
        return arranged(curve, np.asarray(source.ice)[rows[:: -(-len(rows) // most)]], centred)

    average = arranged(curve, curve.average, centred)
    rows = some_rows(curve, 100 if len(average) <= 8 or support.kind != "category" else 30)
    own = None if extra.own is None else arranged(curve, extra.own, centred)
    point = None
    if (
        extra.own is not None
        and extra.own_point
        and np.isfinite(x := support.locate(extra.own_point[0]))
    ):
        point = x, extra.own_point[1] - float(extra.own[first]) * centred
    group = group_rows = None
    if extra.group is not None:
        group, group_rows = (
            arranged(curve, extra.group.average, centred),
            some_rows(extra.group, 50),
        )
    effect = None
    if ale is not None:
        # ALE has no level of its own, so it is drawn about the curve's.
        level = np.average(average, weights=support.counts + 1e-12)
        heights = np.interp(support.places, ale.axis.places, ale.average[ale.axis.order])
        effect = heights + (-heights[0] if centred else level)
    missing = None if curve.missing is None else curve.missing - shift
    drawn = [v for v in (average, rows, own, group_rows, effect, missing) if v is not None]
    extent = y_extent(list(map(np.asarray, drawn)), curve.scale)
    # With room for every row, selecting another does not rescale the chart. But a few extreme
    # rows, as of a rare class, must not flatten it.
    roomy = y_extent(
        [np.array(extent), arranged(curve, np.asarray(curve.ice), centred)], curve.scale
    )
    extent = roomy if np.ptp(roomy) < _MOST_ROOM * np.ptp(extent) else extent
    frame = frame_of(curve, extent)
    return Drawing(frame, shift, average, missing, rows, effect, own, point, group, group_rows)


def curve_legend(curve: Curve, drawing: Drawing, centred: bool, extra: Highlight) -> Block:
    key = [
        ("average", "average"),
        ("rows", count_of(len(drawing.rows), "row")),
        ("own", extra.own_name) if extra.own is not None else None,
        ("group", "selection") if extra.group else None,
        ("ale", "ALE") if drawing.ale is not None else None,
        ("histogram", "real rows"),
        ("thin", "few rows") if curve.axis.thin.any() else None,
    ]
    return legend(f"change in {curve.quantity}" if centred else curve.quantity, key)


def lines_through(
    curve: Curve, centred: bool, x: tuple[float, float], y: tuple[float, float]
) -> np.ndarray:
    """Return which ICE lines pass through a box on the chart."""
    grid, lines = curve.axis.x, arranged(curve, np.asarray(curve.ice), centred)
    if x[1] < grid[0] - 0.5 * (len(grid) == 1) or x[0] > grid[-1] + 0.5 * (len(grid) == 1):
        return np.zeros(len(lines), dtype=bool)
    at = np.interp([*x, *grid[(grid > x[0]) & (grid < x[1])]], grid, np.arange(len(grid)))
    below, share = np.floor(at).astype(int), at % 1
    heights = lines[:, below] * (1 - share) + lines[:, np.ceil(at).astype(int)] * share
    return (heights.max(axis=1) >= y[0]) & (heights.min(axis=1) <= y[1])
