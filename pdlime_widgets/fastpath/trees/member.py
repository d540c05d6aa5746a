"""A tree ensemble as a member: its encoder, and which walk answers what."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from pdlime_widgets.core.limits import slices
from pdlime_widgets.data.table import Table
from pdlime_widgets.fastpath.descriptions import TreeModel
from pdlime_widgets.fastpath.encoder import Encoder, ErrorContext, lineage, scaled
from pdlime_widgets.fastpath.member import Bins, Encoded, Member
from pdlime_widgets.fastpath.passes import Pass
from pdlime_widgets.fastpath.pipeline import OTHER, transformed
from pdlime_widgets.fastpath.trees import walks
from pdlime_widgets.fastpath.trees.forest import Forest
from pdlime_widgets.fastpath.trees.marginals import Marginals
from pdlime_widgets.fastpath.trees.sizes import BLOCK, POINTS, aligned_zeros
from pdlime_widgets.fastpath.trees.threads import spread
from pdlime_widgets.fastpath.trees.walks import FIXED, SHARED, Compiler, Points, instead_of

_SCORED_ROWS = 4_096
_THREADED_CELLS = 2_000_000
"""Rows × trees, from which threads repay their start."""


class NodeEncoder(Encoder):
    """Gives the numbers that the nodes test."""

    def __init__(
        self, steps: Sequence[Any], trees: TreeModel, table: Table, errors: ErrorContext
    ) -> None:
        self._inner_steps, self._dialect = trees.steps, trees.dialect
        inputs = lineage([*steps, *trees.steps], table, trees.n_columns)
        inputs["kind"][parents := np.array(trees.derived, dtype=int)] = OTHER
        columns, self._used = np.concatenate([inputs, inputs[parents]]), trees.forest.used
        self._codes = np.flatnonzero(trees.forest.categorical)
        self._lineage = columns[self._used]
        self._lineage["kind"][self._codes] = OTHER
        width = len(self._used if table.inputs.is_sparse and not steps else columns)
        super().__init__(steps, table, errors, self._lineage["source"], width)

    def read(self, data: Any) -> np.ndarray:
        numbers = self._dialect.numbers(transformed(self._inner_steps, data), self._used)
        numbers[self._codes] = self._dialect.whole(numbers[self._codes])
        return numbers

    def keep(self, numbers: np.ndarray, data: Any) -> None:
        super().keep(numbers, data)
        narrow = isinstance(data, np.ndarray) and data.dtype not in (float, object)
        if narrow or (sp.issparse(data) and self._dialect.absent != 0):
            self._lineage["kind"] = OTHER

    def _apply(self, j: int, x: np.ndarray) -> np.ndarray | None:
        numbers = scaled(self._lineage[encoded := self.columns_of(j)], x)
        return None if numbers is None else self._dialect.rounded(numbers, self._used[encoded])


class Trees(Member):
    """Sums of leaves."""

    def __init__(
        self,
        steps: Sequence[Any],
        trees: TreeModel,
        table: Table,
        errors: ErrorContext,
        compiler: Compiler,
    ) -> None:
        self._trees: Any = trees.forest
        self.base, self.tolerance = trees.forest.base, trees.tolerance
        if trees.offset_replaces_base and table.offset is not None:
            self.base[:] = 0
        self.encoder = NodeEncoder(steps, trees, table, errors)
        self._table, self._compiler = table, compiler
        self._marginals: Marginals | None = None

    @property
    def forest(self) -> Forest:
        """If the member is ``separable``, the nodes test the columns that ``encoder`` gives."""
        return self._trees

    def scores(self, numbers: np.ndarray, *, briefly: bool = False) -> np.ndarray:
        forest, n = self.forest, numbers.shape[1]
        compiler = Compiler(eager=False) if briefly else self._compiler
        if briefly and n <= BLOCK and (kernels := compiler.kernels("dependence")):
            layout = np.zeros((0, POINTS)), *Pass().layout(self.encoder.sources)
            return self._walk(kernels, layout, range(self.n_scores), numbers)[:, 0]
        kernels = compiler.kernels("following")
        predict = walks.predict if kernels is None else kernels.predict

        def walk(part: slice) -> list[np.ndarray]:
            return [predict(forest, k, numbers[:, part]) for k in range(self.n_scores)]

        if kernels is None:
            with instead_of("following"):
                return np.hstack(list(map(walk, slices(n, BLOCK))))
        threaded = n * len(forest.starts) > _THREADED_CELLS
        return np.hstack(list((spread if threaded else map)(walk, slices(n, _SCORED_ROWS))))

    def sweep(
        self, one: Pass, points: Sequence[Sequence[Encoded]], scores: Sequence[int]
    ) -> Callable[[np.ndarray], np.ndarray]:
        grids = np.zeros((len(self.encoder.sources), POINTS))
        for j, values in (pair for axes in points for axis in axes for pair in axis.items()):
            grids[self.encoder.columns_of(j), : values.shape[1]] = values
        layout = grids, *one.layout(self.encoder.sources)

        def walk(block: np.ndarray) -> np.ndarray:
            if kernels := self._compiler.kernels("dependence"):
                return self._walk(kernels, layout, scores, block)
            raw = np.zeros((len(scores), one.n_cells, block.shape[1]))
            rows = np.ascontiguousarray(block)
            for slot, cells, axes in zip(one.slots, one.cells, points, strict=True):
                indices = np.indices(slot.shape).reshape(2, -1)
                for part in slices(indices.shape[1], POINTS):
                    pairs = zip(axes, indices[:, part], strict=True)
                    shared = {j: v[:, at] for axis, at in pairs for j, v in axis.items()}
                    walked = self._points(rows, shared, {}, part.stop - part.start)
                    raw[:, cells][:, part] = self._follow(rows, walked, scores, True)
            return raw

        return walk

    def follow(
        self, block: np.ndarray, shared: Encoded, own: Encoded, scores: Sequence[int]
    ) -> np.ndarray:
        rows, size = np.ascontiguousarray(block), next(iter(shared.values())).shape[1]
        return self._follow(rows, self._points(rows, shared, own, size), scores, False)

    def effects(
        self, instance: Table, keep: np.ndarray, bins: Bins | None
    ) -> tuple[np.ndarray, np.ndarray]:
        row_bins, own_bins = bins or (None, None)
        marginals, encoder = self._marginals, self.encoder
        if marginals is None or marginals.row_bins is not row_bins:
            chunks = encoder.chunks(self._table, drawn=True)
            owners = self._table.derived.owners(self._table.n_columns)[encoder.sources]
            marginals = Marginals(self.forest, owners, chunks, self._table.weights, row_bins)
            self._marginals = marginals
        return marginals.effects(encoder.whole(instance)[:, 0], keep, own_bins, self._compiler)

    def _walk(
        self, kernels: Any, layout: tuple[Any, ...], scores: Sequence[int], block: np.ndarray
    ) -> np.ndarray:
        slots, n = layout[2], block.shape[1]
        padded = aligned_zeros(len(block), BLOCK)
        padded[:, :n] = block
        raw = aligned_zeros(len(scores), 1 + slots[:, 1] @ slots[:, 2], BLOCK)
        for k, sums in zip(scores, raw, strict=True):
            sums[0] = self.base[k]
            kernels.sweep(self.forest, k, padded, n, layout, sums)
        return raw[:, :, :n]

    def _follow(
        self, rows: np.ndarray, points: Points, scores: Sequence[int], for_sweep: bool
    ) -> np.ndarray:
        """``for_sweep`` says that this stands in for a sweep that is not compiled yet."""
        if not for_sweep and (kernels := self._compiler.kernels("following")):
            return np.stack([kernels.follow(self.forest, k, rows, points).T for k in scores])
        with instead_of("dependence" if for_sweep else "following"):
            return np.stack([walks.follow(self.forest, k, rows, points).T for k in scores])

    def _points(self, rows: np.ndarray, shared: Encoded, own: Encoded, size: int) -> Points:
        """Lay out the values for a walk."""
        columns_of = self.encoder.columns_of
        places, grids = np.full(len(rows), FIXED), np.zeros((len(rows), POINTS))
        for j, values in shared.items():
            places[columns_of(j)], grids[columns_of(j), :size] = SHARED, values
        moved = {c: v for j in own for c, v in zip(columns_of(j).tolist(), own[j], strict=True)}
        each = aligned_zeros(len(moved), rows.shape[1], POINTS)
        for place, (c, values) in enumerate(moved.items()):
            places[c], each[place, :, :size] = place, values
        return Points(places, grids, each, size)
