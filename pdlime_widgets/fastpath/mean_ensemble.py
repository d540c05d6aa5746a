"""The mean of several whole models on the fast path, computed one model at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from pdlime_widgets.core.limits import slices
from pdlime_widgets.data.containers import Fill
from pdlime_widgets.data.table import Table
from pdlime_widgets.fastpath.ensemble import Ensemble
from pdlime_widgets.fastpath.links import MeanLink
from pdlime_widgets.fastpath.member import Bins
from pdlime_widgets.fastpath.passes import Grid, n_points
from pdlime_widgets.fastpath.trees.sizes import BLOCK, NUMBERS


class MeanEnsemble(Ensemble):
    """The mean of its ``folds``.

    One pass for all of them would have to hold every score at once, and so would have room for
    fewer points as the folds grow in number. Taking them in turn keeps the time linear.
    """

    def __init__(self, folds: Sequence[Ensemble], table: Table) -> None:
        members = [member for fold in folds for member in fold.members]
        super().__init__(members, MeanLink([fold.link for fold in folds]), table)
        self.folds = tuple(folds)

    @property
    def has_exact_lime(self) -> bool:
        return all(fold.has_exact_lime for fold in self.folds)

    def ice(self, rows: Table, grids: Sequence[Grid], output: int | None) -> list[np.ndarray]:
        return mean_of(fold.ice(rows, grids, output) for fold in self.folds)

    def reduce_ice(
        self,
        rows: Table,
        grids: Sequence[Grid],
        output: int | None,
        reduce: Callable[[int, slice, slice, np.ndarray], Any],
    ) -> Iterator[tuple[int, slice, slice, Any]]:
        output_axis = self._output_axis(output)
        row_cells = sum(map(n_points, grids)) * int(np.prod(output_axis))
        for block in slices(rows.n_rows, max(NUMBERS // row_cells, BLOCK)):
            chunk = rows.subset(np.arange(block.start, block.stop))
            for i, lines in enumerate(self.ice(chunk, grids, output)):
                outputs, points = lines.T.reshape(-1, *output_axis, chunk.n_rows), slice(None)
                yield i, points, block, reduce(i, points, block, outputs)

    def ice_moving(
        self, rows: Table, grid: Grid, moved: Mapping[int, Fill], output: int | None
    ) -> np.ndarray:
        return mean_of([fold.ice_moving(rows, grid, moved, output)] for fold in self.folds)[0]

    def surface(
        self, rows: Table, weights: np.ndarray, a: Grid, b: Grid, output: int
    ) -> np.ndarray:
        return mean_of([fold.surface(rows, weights, a, b, output)] for fold in self.folds)[0]

    def lime(
        self, instance: Table, keep: np.ndarray, bins: Bins | None
    ) -> tuple[np.ndarray, np.ndarray] | None:
        results = [fold.lime(instance, keep, bins) for fold in self.folds]
        if len(exact := [result for result in results if result]) < len(results):
            return None
        mean, effects = mean_of(exact)
        return mean, effects


def mean_of(results: Iterable[Sequence[np.ndarray]]) -> list[np.ndarray]:
    """Average several lists of arrays, holding only two at once. The first one is overwritten."""
    remaining = iter(results)
    totals, count = list(next(remaining)), 1
    for arrays in remaining:
        count += 1
        for total, array in zip(totals, arrays, strict=True):
            total += array
    return [np.divide(total, count, out=total) for total in totals]
