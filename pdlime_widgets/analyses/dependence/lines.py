"""Every row's ICE line behind a curve, a block of rows at a time, so that memory stays bounded."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pdlime_widgets.analyses.dependence import partial_dependence
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.grids import POINTS
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.options import is_integer, is_listlike
from pdlime_widgets.data.features import Feature
from pdlime_widgets.results.curve import Curve

_BLOCK_CELLS = 2_000_000


def curve_for_lines(
    context: PDContext,
    feature: Feature,
    grid: Any = None,
    movers: Sequence[Feature] = (),
    *,
    ice: bool = False,
) -> Curve:
    """Return the curve, with its lines if they fit in one block or ``ice`` asks for them."""
    grid = list(grid) if is_listlike(grid) and not hasattr(grid, "__len__") else grid
    points = len(grid) if is_listlike(grid) else grid if is_integer(grid) else POINTS
    fits = len(context.rows) * points <= _BLOCK_CELLS
    return partial_dependence.curve(context, feature, grid=grid, ice=ice or fits, movers=movers)


def line_blocks(
    context: PDContext, feature: Feature, curve: Curve, movers: Sequence[Feature] = ()
) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield a part of the context's rows, and their lines along the curve's grid."""
    if curve.ice is not None:
        yield slice(None), curve.ice
    else:
        yield from lines_at(context, feature, curve.grid, movers)


def lines_at(
    context: PDContext, feature: Feature, points: np.ndarray, movers: Sequence[Feature] = ()
) -> Iterator[tuple[slice, np.ndarray]]:
    intervention = context.intervention({feature: points}, movers)
    with replace(context, progress=False).running(moving=bool(movers)) as runner:
        for part in slices(len(context.rows), max(1, _BLOCK_CELLS // len(points))):
            lines = runner.over(np.arange(part.start, part.stop)).run([intervention], ice=True)
            yield part, np.asarray(lines[0].ice)
