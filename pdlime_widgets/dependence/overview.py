"""Every feature's curve, roughly and in steps, for thumbnails and screening."""

from collections.abc import Iterator

from pdlime_widgets.core.table import sample_rows
from pdlime_widgets.dependence.engine import PartialDependence
from pdlime_widgets.results.curve import Curve

_CELLS = 400_000
"""Rows × features: with wider tables each curve averages fewer rows."""

_FEWEST_ROWS = 50
_MOST_ROWS_THROUGH_MODEL = 500
_STEPS = 10
_WIDE = 100


def quick_rows(engine: PartialDependence) -> PartialDependence:
    """Return the engine on as many of its rows as all features can afford."""
    most = max(_FEWEST_ROWS, _CELLS // engine._table.n_columns)
    if engine._route.ensemble() is None:
        most = min(most // 4, _MOST_ROWS_THROUGH_MODEL)
    rows = sample_rows(engine._rows, max(most, _FEWEST_ROWS), engine._subject.seed)
    return engine._variant(rows=rows)


def quick_curves(engine: PartialDependence) -> Iterator[dict[int, Curve]]:
    """Yield the curves of a few columns at a time. They carry no notices."""
    engine, d = quick_rows(engine), engine._table.n_columns
    size, points = min(-(-d // _STEPS), _WIDE), None if d <= _WIDE else 20
    for start in range(0, d, size):
        columns = range(start, min(d, start + size))
        found = engine._curves(dict.fromkeys(columns, points), False, [], quiet=True)
        yield dict(zip(columns, found, strict=True))
