"""A model's trees, answering what the engines would otherwise ask the model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from math import isqrt
from typing import Any

import numpy as np

from pdlime_widgets.core.containers import Fill
from pdlime_widgets.core.containers.base import holding_dtype
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.table import Table
from pdlime_widgets.trees.encoder import Encoder
from pdlime_widgets.trees.forest import Forest
from pdlime_widgets.trees.links import Link
from pdlime_widgets.trees.marginals import Marginals
from pdlime_widgets.trees.passes import Pass, Slot, cut, fills, n_points, pack
from pdlime_widgets.trees.sizes import BLOCK, CELLS, POINTS
from pdlime_widgets.trees.threads import spread

Values = Mapping[int, np.ndarray]
"""Columns of X, and the values that they take together, point by point."""

_Layout = tuple[np.ndarray, np.ndarray, np.ndarray]
_Collect = Callable[[Pass, slice, np.ndarray], Any]


class Ensemble:
    """The outputs are those of `Model.predict`, for tables with the columns of ``table``."""

    def __init__(self, forest: Forest, link: Link, encoder: Encoder, table: Table) -> None:
        self._forest = forest
        self._link = link
        self._encoder = encoder
        self._table = table
        self._marginals: Marginals | None = None

    @property
    def additive(self) -> bool:
        """Whether the outputs are sums of leaves, as exact LIME needs."""
        return self._link.additive

    @cached_property
    def columns(self) -> frozenset[int]:
        """The columns of X that some node tests. No other can change a prediction."""
        return frozenset(self._encoder.sources.tolist())

    def ice(self, rows: Table, interventions: Sequence[Values], output: int) -> list[np.ndarray]:
        """Return one output's lines for each intervention, each of shape (rows, points)."""
        lines = [np.empty((rows.n_rows, n_points(values))) for values in interventions]

        def collect(one: Pass, block: slice, outputs: np.ndarray) -> None:
            for slot, cells in zip(one.slots, one.cells, strict=True):
                slot.target[block] = outputs[cells].T

        together: list[Slot] = []
        for values, line in zip(interventions, lines, strict=True):
            slots = [Slot(part, {}, line[:, at]) for at, part in cut(values, self._cells(output))]
            if (widened := _widened(rows, values)) is rows:
                together += slots
            else:
                list(self._sweep(widened, slots, output, collect))
        list(self._sweep(rows, together, output, collect))
        return lines

    def surface(
        self,
        rows: Table,
        weights: np.ndarray,
        a: int,
        grid_a: np.ndarray,
        b: int,
        grid_b: np.ndarray,
        output: int,
    ) -> np.ndarray:
        """Return the rows' weighted sum of one output at each pair of values."""
        total = np.zeros((len(grid_a), len(grid_b)))
        side = isqrt(self._cells(output))
        tiles = [
            Slot(down, across, total[i, j])
            for i, down in cut({a: grid_a}, side)
            for j, across in cut({b: grid_b}, side)
        ]

        def collect(one: Pass, block: slice, outputs: np.ndarray) -> tuple[Slot, np.ndarray]:
            return one.slots[0], np.einsum("ij,j->i", outputs[one.cells[0]], weights[block])

        rows = _widened(rows, {a: grid_a, b: grid_b})
        for tile, sums in self._sweep(rows, tiles, output, collect):
            tile.target[...] += sums.reshape(tile.shape)
        return total

    def lime(
        self, instance: Table, keep: np.ndarray, bins: tuple[np.ndarray, np.ndarray] | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return E[f], shape (outputs,), and E[f | zⱼ=1] − E[f | zⱼ=0], shape (columns, outputs).

        Columns are independent, and P(zⱼ=1) is ``keep[j]``. Without ``bins``, 1 is the instance's
        value and 0 a draw from X. With ``bins``, those of X's cells and of the instance, 1 is a
        draw from the instance's bin (its own value if that is -1), and 0 a draw from the others.
        """
        row_bins, own_bins = bins or (None, None)
        marginals = self._marginals
        if marginals is None or marginals.row_bins is not row_bins:
            marginals = Marginals(self._forest, self._encoder, self._table, row_bins)
            self._marginals = marginals
        mean, weights = marginals.effects(self._encoder.whole(instance)[:, 0], keep, own_bins)
        return self._link.all(_shifted(mean, instance.offset)), self._link.differences(weights).T

    def predict_mixed(self, instance: Table, donors: np.ndarray) -> np.ndarray:
        """Return the outputs for ``table.mix(instance, donors)``, shape (samples, outputs)."""
        table, encoder = self._table, self._encoder
        parts = [donors[part] for part in slices(len(donors), encoder.at_once)]
        large = table.inputs.is_sparse or table.n_rows > encoder.at_once
        if large or not _same_types(table, instance):
            numbers = (encoder.encode(table.mix(instance, part)) for part in parts)
        else:
            own, drawn = encoder.whole(instance), encoder.whole(table)
            numbers = (encoder.gather(own, drawn, part) for part in parts)
        return np.vstack([self.predict(part, instance.offset) for part in numbers])

    def predict(self, numbers: np.ndarray, offset: np.ndarray | None = None) -> np.ndarray:
        """Return the outputs for encoded rows, shape (rows, outputs)."""
        no_points = np.empty((len(numbers), POINTS))
        scores = range(self._forest.n_scores)
        walk = partial(self._walk, no_points, *Pass().layout(self._encoder.sources), scores)
        blocks = [numbers[:, part] for part in slices(numbers.shape[1], BLOCK)]
        # Starting threads takes about as long as one block.
        walked = spread(walk, blocks) if len(blocks) > 2 else map(walk, blocks)
        return self._link.all(_shifted(np.hstack([raw[:, 0] for raw in walked]), offset)).T

    def _cells(self, output: int) -> int:
        return max(1, CELLS // len(self._link.needs(output, self._forest.n_scores)))

    def _sweep(
        self, rows: Table, slots: Sequence[Slot], output: int, collect: _Collect
    ) -> Iterator[Any]:
        """Yield, in order, what ``collect`` makes of each pass's outputs for each block of rows."""
        encoder, scores = self._encoder, self._link.needs(output, self._forest.n_scores)

        def work(task: tuple[Pass, _Layout, int, np.ndarray]) -> Any:
            one, layout, at, block = task
            part = slice(at, at + block.shape[1])
            raw = _shifted(self._walk(*layout, scores, block), rows.offsets(part))
            return collect(one, part, self._link.one(raw, output))

        passes, at_once = pack(slots, self._cells(output)), encoder.at_once // POINTS
        for group in (passes[part] for part in slices(len(passes), at_once)):
            grids = encoder.encode(rows.batch(np.zeros(len(group) * POINTS), fills(group)))
            layouts = [
                (np.ascontiguousarray(points), *one.layout(encoder.sources))
                for one, points in zip(group, np.hsplit(grids, len(group)), strict=True)
            ]
            for first, numbers in encoder.chunks(rows):
                tasks = [
                    (one, layout, first + part.start, numbers[:, part])
                    for one, layout in zip(group, layouts, strict=True)
                    for part in slices(numbers.shape[1], BLOCK)
                ]
                yield from spread(work, tasks)

    def _walk(
        self, points: Any, places: Any, slots: Any, scores: range, block: np.ndarray
    ) -> np.ndarray:
        """Return raw scores of shape (scores, cells, rows) for one block of encoded rows."""
        from pdlime_widgets.trees.kernels.dependence import make_stack, walk

        forest, n = self._forest, block.shape[1]
        padded = np.zeros((len(block), BLOCK))
        padded[:, :n] = block
        raw = np.zeros((len(scores), 1 + slots[:, 1] @ slots[:, 2], BLOCK))
        stack = make_stack(forest.depth, len(slots))
        for k, sums in zip(scores, raw, strict=True):
            trees, values = forest.part(k)
            sums[0] = forest.base[k]
            roots = forest.starts[trees]
            walk(
                *forest.nodes, roots, values, padded, n, points, places, slots, stack, sums.ravel()
            )
        return raw[:, :, :n]


def _shifted(raw: np.ndarray, offset: np.ndarray | None) -> np.ndarray:
    return raw if offset is None else raw + offset


def _widened(rows: Table, values: Values) -> Table:
    """Return the rows in the types that the model would get them in, along with these values.

    A fraction turns an array of integers, or a narrow column of them, into float64. The model
    may then round all the other columns differently.
    """
    container = rows.container
    for j, column in values.items():
        if rows.one_hot(j):
            continue
        dtype = container.native.dtype if container.names is None else container.series(j).dtype
        dtype = getattr(dtype, "numpy_dtype", dtype)
        narrow = dtype.kind in "iub" and (container.names is None or dtype.itemsize < 4)
        if narrow and isinstance(dtype, np.dtype) and holding_dtype(dtype, column) != dtype:
            first = np.zeros(rows.n_rows, dtype=np.intp)
            return rows.take(None, {j: Fill(column, first) for j, column in values.items()})
    return rows


def _same_types(table: Table, other: Table) -> bool:
    first, second = table.container.native, other.container.native
    if table.container.names is None:
        return bool(first.dtype == second.dtype)
    return hasattr(first, "dtypes") and list(first.dtypes) == list(second.dtypes)
