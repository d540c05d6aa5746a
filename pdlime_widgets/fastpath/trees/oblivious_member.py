"""Connects symmetric trees to the fast path. Exact LIME and Shapley values use the general form."""

from collections.abc import Callable, Sequence

import numpy as np

from pdlime_widgets.core.limits import slices
from pdlime_widgets.fastpath.member import Encoded
from pdlime_widgets.fastpath.passes import Pass
from pdlime_widgets.fastpath.trees.compiler import Compiler
from pdlime_widgets.fastpath.trees.forest import Forest
from pdlime_widgets.fastpath.trees.member import Trees, split_into_lines
from pdlime_widgets.fastpath.trees.oblivious import Changes, Line, Oblivious
from pdlime_widgets.fastpath.trees.sizes import BLOCK


class ObliviousTrees(Trees):
    """An ensemble of symmetric trees. One walk gives its predictions and all its ICE lines."""

    block = 2 * BLOCK
    _trees: Oblivious

    @property
    def forest(self) -> Forest:
        return self._trees.forest

    @property
    def separable(self) -> bool:
        return not self._trees.combined

    def scores(self, numbers: np.ndarray, *, skip_compiling: bool = False) -> np.ndarray:
        compiler = Compiler(eager=False) if skip_compiling else self._compiler
        blocks = (numbers[:, part] for part in slices(numbers.shape[1], 4 * self.block))
        return np.hstack([self._walk(b, [], range(self.n_scores), compiler)[:, 0] for b in blocks])

    def sweep(
        self, one: Pass, points: Sequence[Sequence[Encoded]], scores: Sequence[int]
    ) -> Callable[[np.ndarray], np.ndarray]:
        lines = [
            Line(cell, n_points, self._by_encoded_column(values))
            for cell, n_points, values in split_into_lines(one, points)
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
