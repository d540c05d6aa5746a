"""Every feature's curve, roughly and in steps, for thumbnails and screening."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.table import sample_rows
from pdlime_widgets.dependence import answers
from pdlime_widgets.dependence.study import Study
from pdlime_widgets.results.curve import Curve

_CELLS = 400_000
"""Rows × features: with wider tables each curve averages fewer rows."""

_FEWEST_ROWS = 50
_MOST_ROWS_THROUGH_MODEL = 500
_STEPS = 10
_WIDE = 100


def quick_rows(study: Study) -> np.ndarray:
    """Return as many of the study's rows as all features can afford."""
    most = max(_FEWEST_ROWS, _CELLS // study.table.n_columns)
    if study.route.ensemble() is None:
        most = min(most // 4, _MOST_ROWS_THROUGH_MODEL)
    return sample_rows(study.rows, max(most, _FEWEST_ROWS), study.subject.seed)


def quick_curves(study: Study) -> Iterator[dict[int, Curve]]:
    """Yield the curves of a few columns at a time. They carry no notices of their own."""
    study, d = replace(study, rows=quick_rows(study)), study.table.n_columns
    size, points = min(-(-d // _STEPS), _WIDE), None if d <= _WIDE else 20
    for part in slices(d, size):
        grids = dict.fromkeys(range(part.start, part.stop), points)
        yield dict(zip(grids, answers.curves(study, grids, quiet=True), strict=True))
