"""CatBoost's oblivious trees as a member."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pdlime_widgets.core.limits import slices
from pdlime_widgets.fastpath.member import Encoded
from pdlime_widgets.fastpath.passes import Pass
from pdlime_widgets.fastpath.trees.forest import Forest
from pdlime_widgets.fastpath.trees.member import Trees
from pdlime_widgets.fastpath.trees.oblivious import Changes, Line, Oblivious
from pdlime_widgets.fastpath.trees.sizes import BLOCK, POINTS
from pdlime_widgets.fastpath.trees.walks import Compiler, instead_of


class ObliviousTrees(Trees):
    block = 2 * BLOCK
    _trees: Oblivious

    @property
    def forest(self) -> Forest:
        return self._trees.forest

    @property
    def separable(self) -> bool:
        return not self._trees.counters

    def scores(self, numbers: np.ndarray, *, briefly: bool = False) -> np.ndarray:
        compiler, every = Compiler(eager=False) if briefly else self._compiler, range(self.n_scores)
        blocks = (numbers[:, part] for part in slices(numbers.shape[1], 4 * self.block))
        return np.hstack([self._lines(block, [], every, compiler)[:, 0] for block in blocks])

    def sweep(
        self, one: Pass, points: Sequence[Sequence[Encoded]], scores: Sequence[int]
    ) -> Callable[[np.ndarray], np.ndarray]:
        lines = []
        for slot, cells, axes in zip(one.slots, one.cells, points, strict=True):
            indices = np.indices(slot.shape).reshape(2, -1)
            for part in slices(indices.shape[1], POINTS):
                pairs = zip(axes, indices[:, part], strict=True)
                values = self._by_column(
                    {j: v[:, at] for axis, at in pairs for j, v in axis.items()}
                )
                lines.append(Line(cells.start + part.start, part.stop - part.start, values))
        # Without counters, the lines do the same to every row.
        shared = self._trees.changes(np.zeros((0, 0)), lines) if self.separable else None
        return lambda block: self._lines(block, lines, scores, self._compiler, shared)

    def follow(
        self, block: np.ndarray, shared: Encoded, own: Encoded, scores: Sequence[int]
    ) -> np.ndarray:
        line = Line(1, next(iter(shared.values())).shape[1], self._by_column({**shared, **own}))
        return self._lines(block, [line], scores, self._compiler)[:, 1:]

    def _by_column(self, values: Encoded) -> dict[int, np.ndarray]:
        pairs = (
            zip(self.encoder.columns_of(j).tolist(), v, strict=True) for j, v in values.items()
        )
        return {c: column for pair in pairs for c, column in pair}

    def _lines(
        self,
        block: np.ndarray,
        lines: Sequence[Line],
        scores: Sequence[int],
        compiler: Compiler,
        changes: Changes | None = None,
    ) -> np.ndarray:
        """Return shape (scores, cells, rows), the first cell being for the rows as they are."""
        trees, n = self._trees, block.shape[1]
        rows = trees.completed(block)
        changes = changes or trees.changes(rows, lines)
        raw = np.zeros((len(scores), 1 + sum(line.size for line in lines), n))
        raw[:, 0] = self.base[list(scores), None]
        begins_line = np.zeros(raw.shape[1], dtype=bool)
        begins_line[[line.cell for line in lines]] = True
        tests = trees.column, trees.border, trees.first_test, trees.first_leaf
        kernels: Any = compiler.kernels("oblivious")
        for k, sums in zip(scores, raw, strict=True):
            if kernels is not None:
                scratch = np.empty(n, dtype=np.int64), np.empty(1 << trees.depths.max())
                kernels.walk(*tests, trees.values[k], rows, *changes, begins_line, *scratch, sums)
            else:
                with instead_of("oblivious"):
                    trees.add(k, rows, changes, sums)
        return raw
