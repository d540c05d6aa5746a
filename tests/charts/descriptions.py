"""Random charts of every kind of mark, and what each mark stands for, worked out plainly."""

import numpy as np
from hypothesis import strategies as st

from pdlime_widgets.charts.description import (
    COLORS,
    Area,
    Axis,
    Bars,
    Cells,
    Chart,
    Dots,
    Image,
    Line,
)

KINDS = ["line", "lines", "area", "bars", "dots", "sized dots", "cells", "image"]


def _mark(kind, n, rng):
    """Return a mark of ``n`` points, and where that allows of it, some NaN."""

    def numbers(*shape, gaps=0.0):
        return np.where(rng.random(shape) < gaps, np.nan, rng.uniform(-5, 5, shape))

    tones, flag = list(COLORS), bool(rng.integers(2))
    style = {"tone": str(rng.choice(tones)), "opacity": float(rng.choice([0.25, 0.5, 1]))}
    style["label"] = str(rng.choice(["", kind]))
    if kind in ("line", "lines"):
        x, y = (numbers(n), numbers(n, gaps=0.2)) if kind == "line" else (numbers(3), numbers(n, 3))
        return Line(x, y, width=int(rng.integers(1, 5)), dashed=flag, **style)
    if kind == "area":
        loops = numbers(2, n, 3)
        return Area(*loops, **style)
    if kind == "bars":
        own = rng.choice(tones[:3], n).tolist() if flag else None
        return Bars(0, numbers(n), numbers(n), numbers(n), tones=own, **style)
    if kind == "dots":
        area = int(rng.integers(9, 99))
        return Dots(numbers(n, gaps=0.2), numbers(n), area=area, hollow=flag, **style)
    if kind == "sized dots":
        return Dots(numbers(n), numbers(n, gaps=0.2), area=rng.uniform(9, 99, n), **style)
    shape = (max(n, 1), int(rng.integers(1, 4)))
    if kind == "image":
        return Image(rng.integers(0, 256, (*shape, 3), dtype=np.uint8), muted=flag)
    x, y = (np.sort(numbers(size + 1)) for size in shape)
    ramp = ("#000000", "#ff0000" if flag else "#0000ff")
    extent = (-5.0 - n, 5.0 + n)
    return Cells(x, y, numbers(*shape), extent=extent, ends=("low", "high"), ramp=ramp, **style)


@st.composite
def charts(draw, kind):
    """A chart with this kind of mark among others."""
    rng = np.random.default_rng(draw(st.integers(0, 999)))

    def axis(title):
        ends = [rng.uniform(-9, -5), rng.uniform(5, 9)][:: draw(st.sampled_from([1, -1]))]
        return Axis(title, *ends, [(-1, "$a$"), (2, "b")])

    kinds = draw(st.permutations([kind, *draw(st.lists(st.sampled_from(KINDS), max_size=2))]))
    marks = [_mark(one, draw(st.sampled_from([4, 2, 1, 0])), rng) for one in kinds]
    return Chart(axis("across"), axis("up"), marks, cursor=draw(st.sampled_from([None, (1, -2)])))


def strokes(x, y):
    """Return the runs of points that a pen would draw: it lifts at NaN, and after each row."""
    runs = []
    for row in zip(*np.broadcast_arrays(*np.atleast_2d(x, y)), strict=True):
        runs.append([])
        for point in np.array(row, dtype=float).T.tolist():
            if np.isnan(point).any():
                runs.append([])
            else:
                runs[-1].append(point)
    return [run for run in runs if run]


def rectangles(bars):
    """Return each bar's x0, y0, x1 and y1, and its tone."""
    sides = np.column_stack(np.broadcast_arrays(bars.x0, bars.y0, bars.x1, bars.y1)).tolist()
    return list(zip(sides, bars.tones or [bars.tone] * len(sides), strict=True))


def placed(dots):
    """Return the x, y and area of the dots that have a place."""
    every = np.column_stack(np.broadcast_arrays(dots.x, dots.y, dots.area))
    return every[~np.isnan(every).any(axis=1)].T


def assert_same_strokes(found, expected, atol=0.0):
    assert list(map(len, found)) == list(map(len, expected))
    for run, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(run, other, atol=atol)
