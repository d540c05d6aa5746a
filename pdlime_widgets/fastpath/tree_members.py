"""Connects a tree ensemble to the fast path: it encodes the rows, and picks a walk for each job."""

from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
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
from pdlime_widgets.fastpath.trees.compiler import Compiler
from pdlime_widgets.fastpath.trees.forest import Forest
from pdlime_widgets.fastpath.trees.marginals import Marginals
from pdlime_widgets.fastpath.trees.oblivious import Changes, Line, Oblivious
from pdlime_widgets.fastpath.trees.sizes import BLOCK, POINTS, aligned_zeros
from pdlime_widgets.fastpath.trees.threads import map_in_threads
from pdlime_widgets.fastpath.trees.walks import FIXED, SHARED, Points

_ROWS_PER_THREAD_TASK = 4_096

_THREADS_PAY = 2_000_000
"""The size of work, in rows × trees, from which threads save more time than they take to start."""

_PATHS_PER_LINE = 2
"""A row's grid points take about this many paths through a tree, where a prediction takes one."""


class NodeEncoder(Encoder):
    """Turns rows of X into the numbers that the nodes test, rounded as the library rounds them."""

    def __init__(
        self, steps: Sequence[Any], trees: TreeModel, table: Table, errors: ErrorContext
    ) -> None:
        self._inner_steps, self._converter = trees.steps, trees.converter
        # A column's lineage is its source in X, and the formula that the steps apply to it. It is
        # marked OTHER wherever no formula holds, so that the steps themselves are run.
        inputs = lineage([*steps, *trees.steps], table, trees.n_columns)
        inputs["kind"][parents := np.array(trees.derived, dtype=int)] = OTHER
        columns, self._used = np.concatenate([inputs, inputs[parents]]), trees.forest.used
        self._codes = np.flatnonzero(trees.forest.categorical)
        self._lineage = columns[self._used]
        self._lineage["kind"][self._codes] = OTHER
        width = len(self._used if table.inputs.is_sparse and not steps else columns)
        super().__init__(steps, table, errors, self._lineage["source"], width)

    def encode_transformed(self, data: Any) -> np.ndarray:
        numbers = self._converter.numbers(transformed(self._inner_steps, data), self._used)
        numbers[self._codes] = self._converter.to_code(numbers[self._codes])
        return numbers

    def cache_x(self, numbers: np.ndarray, data: Any) -> None:
        super().cache_x(numbers, data)
        # The formulas work in dense float64, so they do not hold for other kinds of input.
        narrow = isinstance(data, np.ndarray) and data.dtype not in (float, object)
        if narrow or (sp.issparse(data) and self._converter.implicit_value != 0):
            self._lineage["kind"] = OTHER

    def _apply_formulas(self, j: int, x: np.ndarray) -> np.ndarray | None:
        numbers = scaled(self._lineage[encoded := self.columns_of(j)], x)
        return (
            None
            if numbers is None
            else self._converter.convert_finite(numbers, self._used[encoded])
        )


class Trees(Member):
    """A member whose scores are sums of leaves. `Member` says what each method returns."""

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
        """The trees. If the member is ``separable``, they test the columns of ``encoder``."""
        return self._trees

    def intervals(self, c: int, numbers: np.ndarray) -> np.ndarray:
        if not self.separable or self._trees.categorical[c]:
            return super().intervals(c, numbers)
        below = np.unique(self._thresholds(c)).searchsorted(numbers)
        return np.where(np.isnan(numbers), 0, below + 1)

    def _thresholds(self, c: int) -> np.ndarray:
        nodes = self.forest.nodes
        return nodes.threshold[nodes.column == c]

    def scores(self, numbers: np.ndarray, *, skip_compiling: bool = False) -> np.ndarray:
        forest, n_rows = self.forest, numbers.shape[1]
        compiler = Compiler(eager=False) if skip_compiling else self._compiler
        # For a few rows, a sweep with no grid will do, if that kernel happens to be loaded.
        if skip_compiling and n_rows <= BLOCK and (kernels := compiler.kernels("dependence")):
            layout = np.zeros((0, POINTS)), *Pass().layout(self.encoder.sources)
            return self._compiled_sweep(kernels, layout, range(self.n_scores), numbers)[:, 0]
        kernels = compiler.kernels("following", forest.walk_size(n_rows, self.n_scores))
        predict = (kernels or walks).predict

        def score_rows(rows: slice) -> list[np.ndarray]:
            return [predict(forest, k, numbers[:, rows]) for k in range(self.n_scores)]

        parts = slices(n_rows, BLOCK if kernels is None else _ROWS_PER_THREAD_TASK)
        use_threads = kernels is not None and n_rows * forest.n_trees > _THREADS_PAY
        return np.hstack(list((map_in_threads if use_threads else map)(score_rows, parts)))

    def sweep(
        self, one: Pass, points: Sequence[Sequence[Encoded]], scores: Sequence[int]
    ) -> Callable[[np.ndarray], np.ndarray]:
        grids = np.zeros((len(self.encoder.sources), POINTS))
        for j, values in (pair for axes in points for axis in axes for pair in axis.items()):
            grids[self.encoder.columns_of(j), : values.shape[1]] = values
        layout = grids, *one.layout(self.encoder.sources)
        # NumPy walks the trees again for every line of points.
        n_lines = sum(-(-(cells.stop - cells.start) // POINTS) for cells in one.cells)

        def sweep_block(block: np.ndarray) -> np.ndarray:
            size = n_lines * self._following_size(block, scores)
            if kernels := self._compiler.kernels("dependence", size):
                return self._compiled_sweep(kernels, layout, scores, block)
            raw = np.zeros((len(scores), one.n_cells, block.shape[1]))
            for cell, n_points, values in _split_into_lines(one, points):
                raw[:, cell : cell + n_points] = self._follow(walks, block, values, {}, scores)
            return raw

        return sweep_block

    def follow(
        self, block: np.ndarray, shared: Encoded, own: Encoded, scores: Sequence[int]
    ) -> np.ndarray:
        kernels = self._compiler.kernels("following", self._following_size(block, scores))
        return self._follow(kernels or walks, block, shared, own, scores)

    def effects(
        self, instance: Table, keep: np.ndarray, bins: Bins | None
    ) -> tuple[np.ndarray, np.ndarray]:
        row_bins, instance_bins = bins or (None, None)
        marginals, encoder = self._marginals, self.encoder
        if marginals is None or marginals.row_bins is not row_bins:
            chunks = encoder.chunks(self._table, drawn=True)
            # A derived column is kept or replaced together with its source.
            features = self._table.derived.owners(self._table.n_columns)[encoder.sources]
            marginals = Marginals(self.forest, features, chunks, self._table.weights, row_bins)
            self._marginals = marginals
        return marginals.effects(
            encoder.encode_table(instance)[:, 0], keep, instance_bins, self._compiler
        )

    def _following_size(self, block: np.ndarray, scores: Sequence[int]) -> int:
        """Return the work of `walks.follow` on a block, in the units of `Compiler.kernels`."""
        return _PATHS_PER_LINE * self.forest.walk_size(block.shape[1], len(scores))

    def _compiled_sweep(
        self, kernels: Any, layout: tuple[Any, ...], scores: Sequence[int], block: np.ndarray
    ) -> np.ndarray:
        """Run `kernels.dependence` on a block of rows, and return shape (scores, cells, rows)."""
        slots, n_rows = layout[2], block.shape[1]
        padded = aligned_zeros(len(block), BLOCK)
        padded[:, :n_rows] = block
        raw = aligned_zeros(len(scores), 1 + slots[:, 1] @ slots[:, 2], BLOCK)
        for k, sums in zip(scores, raw, strict=True):
            sums[0] = self.base[k]
            kernels.sweep(self.forest, k, padded, n_rows, layout, sums)
        return raw[:, :, :n_rows]

    def _follow(
        self,
        walker: ModuleType,
        block: np.ndarray,
        shared: Encoded,
        per_row: Encoded,
        scores: Sequence[int],
    ) -> np.ndarray:
        """Do as `follow`, with the ``walker`` given: either `walks` or `kernels.following`."""
        rows, n_points = np.ascontiguousarray(block), next(iter(shared.values())).shape[1]
        roles, shared_grids = np.full(len(rows), FIXED), np.zeros((len(rows), POINTS))
        for j, values in shared.items():
            columns = self.encoder.columns_of(j)
            roles[columns], shared_grids[columns, :n_points] = SHARED, values
        by_column = self._by_encoded_column(per_row)
        row_grids = aligned_zeros(len(by_column), rows.shape[1], POINTS)
        for i, (c, values) in enumerate(by_column.items()):
            roles[c], row_grids[i, :, :n_points] = i, values
        points = Points(roles, shared_grids, row_grids, n_points)
        return np.stack([walker.follow(self.forest, k, rows, points).T for k in scores])

    def _by_encoded_column(self, values: Encoded) -> dict[int, np.ndarray]:
        """Split the encoded values of each column of X into those of each encoded column."""
        return {
            c: column_values
            for j, encoded in values.items()
            for c, column_values in zip(self.encoder.columns_of(j).tolist(), encoded, strict=True)
        }


class ObliviousTrees(Trees):
    """Symmetric trees. One walk gives their scores and ICE lines; the rest uses `forest`."""

    block = 2 * BLOCK
    _trees: Oblivious

    @property
    def forest(self) -> Forest:
        return self._trees.forest

    @property
    def separable(self) -> bool:
        return not self._trees.combined

    def _thresholds(self, c: int) -> np.ndarray:
        return self._trees.border[self._trees.column == c]

    def scores(self, numbers: np.ndarray, *, skip_compiling: bool = False) -> np.ndarray:
        compiler = Compiler(eager=False) if skip_compiling else self._compiler
        blocks = (numbers[:, part] for part in slices(numbers.shape[1], 4 * self.block))
        return np.hstack([self._walk(b, [], range(self.n_scores), compiler)[:, 0] for b in blocks])

    def sweep(
        self, one: Pass, points: Sequence[Sequence[Encoded]], scores: Sequence[int]
    ) -> Callable[[np.ndarray], np.ndarray]:
        lines = [
            Line(cell, n_points, self._by_encoded_column(values))
            for cell, n_points, values in _split_into_lines(one, points)
        ]
        # Without combined columns, the changes are the same for all rows, and so are found once.
        changes = self._trees.changes(np.zeros((0, 0)), lines) if self.separable else None
        return lambda block: self._walk(block, lines, scores, self._compiler, changes)

    def follow(
        self, block: np.ndarray, shared: Encoded, own: Encoded, scores: Sequence[int]
    ) -> np.ndarray:
        n_points = next(iter(shared.values())).shape[1]
        line = Line(1, n_points, self._by_encoded_column({**shared, **own}))
        return self._walk(block, [line], scores, self._compiler)[:, 1:]

    def _walk(
        self,
        block: np.ndarray,
        lines: Sequence[Line],
        scores: Sequence[int],
        compiler: Compiler,
        changes: Changes | None = None,
    ) -> np.ndarray:
        """Return shape (scores, cells, rows). Cell 0 is for the unchanged rows."""
        trees, n_rows = self._trees, block.shape[1]
        rows = trees.with_combined(block)
        changes = changes or trees.changes(rows, lines)
        raw = np.zeros((len(scores), 1 + sum(line.size for line in lines), n_rows))
        raw[:, 0] = self.base[list(scores), None]
        begins_line = np.zeros(raw.shape[1], dtype=bool)
        begins_line[[line.cell for line in lines]] = True
        tests = trees.column, trees.border, trees.first_test, trees.first_leaf
        kernels = compiler.kernels("oblivious", trees.walk_size(n_rows, len(scores), changes))
        for k, sums in zip(scores, raw, strict=True):
            if kernels is None:
                trees.add_leaves(k, rows, changes, sums)
            else:
                scratch = np.empty(n_rows, dtype=np.int64), np.empty(1 << trees.depths.max())
                kernels.walk(*tests, trees.values[k], rows, *changes, begins_line, *scratch, sums)
        return raw


def _split_into_lines(
    one: Pass, points: Sequence[Sequence[Encoded]]
) -> Iterator[tuple[int, int, Encoded]]:
    """Flatten the grids of a pass into lines of at most `POINTS` points.

    This yields each line's first cell, its number of points, and the values at those points.
    """
    for slot, cells, axes in zip(one.slots, one.cells, points, strict=True):
        indices = np.indices(slot.shape).reshape(2, -1)
        for part in slices(indices.shape[1], POINTS):
            pairs = zip(axes, indices[:, part], strict=True)
            values = {j: grid[:, index] for axis, index in pairs for j, grid in axis.items()}
            yield cells.start + part.start, part.stop - part.start, values
