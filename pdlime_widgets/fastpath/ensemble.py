"""A whole model on the fast path. It computes what the analyses would otherwise ask the model."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import chain
from math import isqrt
from typing import Any, Literal

import numpy as np
import pandas as pd

from pdlime_widgets.core.limits import slices
from pdlime_widgets.data.containers import Fill
from pdlime_widgets.data.containers.base import holding_dtype
from pdlime_widgets.data.table import Table
from pdlime_widgets.fastpath import links
from pdlime_widgets.fastpath.linear import Linear
from pdlime_widgets.fastpath.links import EstimatorLink, Link
from pdlime_widgets.fastpath.member import Bins, Encoded, Member, not_finite_error
from pdlime_widgets.fastpath.passes import Grid, Pass, Slot, n_points, pack, split_grid
from pdlime_widgets.fastpath.trees.sizes import BLOCK, CELLS, POINTS
from pdlime_widgets.fastpath.trees.threads import map_in_threads

_Block = tuple[slice, list[Any]]
"""Some rows' position in their table, and their encoded values for each member."""

_NEVER_OVERFLOW = (links.mean_vote, links.logistic, links.softmax, links.identity)


class Ensemble:
    """One or more members, and the link from their raw scores to the model's outputs.

    Its outputs equal the model's, for any rows with the columns of ``table``. Most models have one
    member. A vote has several, and the link takes their scores one member after another.
    """

    folds: Sequence["Ensemble"] = ()  # The whole models that a `MeanEnsemble` averages

    def __init__(self, members: Sequence[Member], link: Link, table: Table) -> None:
        self.members, self.link, self._table = list(members), link, table
        self._block_rows = min(member.block for member in members)
        self._chunk_rows = min(member.encoder.max_rows for member in members)

    @cached_property
    def method(self) -> Literal["trees", "linear"]:
        """The value of the ``method`` option that this ensemble serves."""
        return "linear" if all(isinstance(member, Linear) for member in self.members) else "trees"

    @cached_property
    def columns(self) -> frozenset[int]:
        """The columns of X that some member reads. No other column can change a prediction."""
        return frozenset(j for member in self.members for j in member.encoder.sources.tolist())

    @cached_property
    def mixes_freely(self) -> bool:
        """Whether no column that it reads is derived from several features, as a ratio is."""
        return self.columns.isdisjoint(self._table.derived.of_several_sources)

    @property
    def additive(self) -> bool:
        """Whether each output is a sum of leaves and terms, and each split tests one feature."""
        separable = self.mixes_freely and all(member.separable for member in self.members)
        return self.link.slopes is not None and separable

    @property
    def parallel(self) -> bool:
        """Whether all ICE lines are parallel, because each output is a sum of linear terms."""
        return self.additive and self.method == "linear"

    @property
    def has_exact_lime(self) -> bool:
        """Whether `lime` can work for this kind of model. It may still return None."""
        link = self.link
        is_glm = (
            self.method == "linear"
            and isinstance(link, EstimatorLink)
            and link.function in (links.exp, links.logistic)
            and link.n_scores == 1
        )
        return self.additive or (is_glm and self.mixes_freely)

    def ice(self, rows: Table, grids: Sequence[Grid], output: int | None) -> list[np.ndarray]:
        """Return the rows' ICE lines along each grid, in arrays of shape (rows, points).

        If ``output`` is None, each point has a column for each of the model's outputs.
        """
        shape = (*self._output_axis(output), rows.n_rows)
        lines = [np.empty((n_points(grid), *shape)) for grid in grids]

        def store(i: int, points: slice, block: slice, outputs: np.ndarray) -> None:
            lines[i][points, ..., block] = outputs

        list(self.reduce_ice(rows, grids, output, store))
        return [target.reshape(-1, rows.n_rows).T for target in lines]

    def reduce_ice(
        self,
        rows: Table,
        grids: Sequence[Grid],
        output: int | None,
        reduce: Callable[[int, slice, slice, np.ndarray], Any],
    ) -> Iterator[tuple[int, slice, slice, Any]]:
        """Compute the rows' ICE lines in small pieces, and yield what ``reduce`` makes of each.

        It is given a grid's position, a slice of its points, a slice of the rows, and the outputs
        there: (points, rows), or (points, outputs, rows). It may be called on another thread. The
        first three arguments are yielded with its result, always in the same order.
        """

        def collect(one_pass: Pass, block: slice, outputs: np.ndarray) -> list[Any]:
            targets = (slot.target for slot in one_pass.slots)
            return [
                (i, points, block, reduce(i, points, block, outputs[cells]))
                for (i, points), cells in zip(targets, one_pass.cells, strict=True)
            ]

        same_dtypes: list[Slot] = []
        # X has read its columns already, which is slow for a frame.
        typed = rows if rows.rows_in(self._table) is None else self._table
        for i, grid in enumerate(grids):
            pieces = split_grid(grid, self._max_cells(output))
            slots = [Slot(piece, {}, (i, points)) for points, piece in pieces]
            if not _needs_wider_dtypes(typed, grid):
                same_dtypes += slots
            else:
                widened = _widen_dtypes(rows, grid)
                yield from chain(*self._sweep(widened, slots, output, collect, widened=True))
        for results in self._sweep(rows, same_dtypes, output, collect, widened=False):
            yield from results

    def cache_x(self) -> None:
        """Encode all of X if that fits in memory, so that a Pipeline's steps run only once."""
        table = self._table
        if not table.inputs.is_sparse and table.n_rows * len(self.members) <= self._chunk_rows:
            for member in self.members:
                member.encoder.encode_x()

    def equivalent_points(self, rows: Table, grids: Sequence[Grid]) -> list[np.ndarray]:
        """Number each grid's points from 0, so that those which no split tells apart are equal.

        The grids must vary different columns, and hold only values from X.
        """
        codes = [np.zeros(n_points(grid), dtype=np.intp) for grid in grids]
        values = {j: points for grid in grids for j, points in grid.items()}
        for member in self.members:
            encoded = member.encoder.encode_values(rows, values, widened=False)
            for i, grid in enumerate(grids):
                for j in grid:
                    for c, numbers in zip(member.encoder.columns_of(j), encoded[j], strict=True):
                        intervals = member.intervals(c, numbers)
                        codes[i] = pd.factorize(codes[i] * (intervals.max() + 1) + intervals)[0]
        return codes

    def ice_moving(
        self, rows: Table, grid: Grid, moved: Mapping[int, Fill], output: int | None
    ) -> np.ndarray:
        """Return ICE lines along one grid, while the ``moved`` columns change with it.

        Each fill has a value for every point of the first row, then of the second, and so on.
        """
        size, needed = n_points(grid), self._needed_scores(output)
        values = {**grid, **{j: fill.values for j, fill in moved.items()}}
        widened = _widen_dtypes(rows, values)
        encoded_by_member = [
            member.encoder.encode_values(widened, values, widened=widened is not rows)
            for member in self.members
        ]
        orders = {j: np.arange(len(f.values))[f.order].reshape(-1, size) for j, f in moved.items()}
        lines = np.empty((rows.n_rows, size, *self._output_axis(output)))

        def compute(task: tuple[slice, _Block]) -> None:
            points, (block, encoded_rows) = task
            scores = []
            for i, (member, encoded) in enumerate(
                zip(self.members, encoded_by_member, strict=True)
            ):
                shared = {j: encoded[j][:, points] for j in grid}
                by_row = {j: encoded[j].take(orders[j][block, points], axis=1) for j in moved}
                scores.append(member.follow(encoded_rows[i], shared, by_row, needed[i]))
            outputs = self._grid_outputs(scores, rows.offsets(block), output)
            lines[block, points] = np.moveaxis(outputs, -1, 0)

        for blocks in self._blocks(widened):
            map_in_threads(
                compute, [(part, block) for part in slices(size, POINTS) for block in blocks]
            )
        return lines.reshape(rows.n_rows, -1)

    def surface(
        self, rows: Table, weights: np.ndarray, a: Grid, b: Grid, output: int
    ) -> np.ndarray:
        """Return one output's weighted sum over the rows, at each pair of points of a and b."""
        total = np.zeros((n_points(a), n_points(b)))
        side = isqrt(self._max_cells(output))
        tiles = [
            Slot(down, across, total[i, j])
            for i, down in split_grid(a, side)
            for j, across in split_grid(b, side)
        ]

        def sum_rows(one_pass: Pass, block: slice, outputs: np.ndarray) -> tuple[Slot, np.ndarray]:
            # All tiles vary the same columns, so each pass holds just one.
            sums = np.einsum("ij,j->i", outputs[one_pass.cells[0]], weights[block])
            return one_pass.slots[0], sums

        widened = _widen_dtypes(rows, {**a, **b})
        results = self._sweep(widened, tiles, output, sum_rows, widened=widened is not rows)
        for tile, sums in results:
            tile.target[...] += sums.reshape(tile.shape)
        return total

    def lime(
        self, instance: Table, keep: np.ndarray, bins: Bins | None
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the expectations that LIME estimates by sampling, or None if they have no formula.

        In a LIME sample, each column j is independently kept (zⱼ = 1) with probability ``keep[j]``,
        or else replaced. Without ``bins``, a kept column has the instance's value, and a replaced
        one is drawn from X. With ``bins``, a kept column is drawn from the instance's bin (or has
        the instance's value, if that bin is -1), and a replaced one from the other bins. A derived
        column counts with its source, and has no effect of its own.

        The result is E[f] for each output, and E[f | zⱼ = 1] − E[f | zⱼ = 0] with shape (columns of
        X, outputs).
        """
        first, link = self.members[0], self.link
        offset = 0.0 if instance.offset is None else instance.offset[0]
        if self.additive:
            by_member = [member.effects(instance, keep, bins) for member in self.members]
            mean, effects = map(np.concatenate, zip(*by_member, strict=True))
            # Adding 0.0 turns -0.0 into 0.0.
            return link.all_outputs(mean + offset), (link.slopes @ effects).T + 0.0
        if not isinstance(first, Linear) or not isinstance(link, EstimatorLink):
            return None
        result = first.effects_after_link(link.function, offset, instance, keep, bins)
        if result is None or link.binary_total is None:
            return result
        mean, effects = result
        return np.append(link.binary_total - mean, mean), np.hstack([0.0 - effects, effects])

    def predict(self, rows: Table) -> np.ndarray:
        """Return the outputs for the rows of a table, with shape (rows, outputs)."""
        return self.outputs(self.raw_scores(rows), rows.offset)

    def raw_scores(self, rows: Table) -> list[np.ndarray]:
        """Return each member's scores before any offset, with shape (scores, rows)."""
        return [
            np.hstack([member.scores(numbers) for _, numbers in member.encoder.chunks(rows)])
            for member in self.members
        ]

    def predict_mixed(self, instance: Table, donors: np.ndarray) -> np.ndarray:
        """Return the outputs for the synthetic rows ``X.mix(instance, donors)``."""
        table, scores = self._table, []
        donors = donors[:, table.derived.owners(table.n_columns)] if table.derived else donors
        chunks = [donors[part] for part in slices(len(donors), self._chunk_rows)]
        can_mix_encoded = (
            not table.inputs.is_sparse and self.mixes_freely and _same_dtypes(table, instance)
        )
        for member in self.members:
            encoder = member.encoder
            if can_mix_encoded and table.n_rows <= encoder.max_rows:
                mix = partial(
                    encoder.mix, encoder.encode_table(instance), encoder.encode_table(table)
                )
                encoded = map(mix, chunks)
            else:
                encoded = map(encoder.encode, map(partial(table.mix, instance), chunks))
            scores.append(np.hstack(list(map(member.scores, encoded))))
        return self.outputs(scores, instance.offset)

    def outputs(self, scores: Sequence[np.ndarray], offset: np.ndarray | None) -> np.ndarray:
        """Turn each member's raw scores into outputs, of shape (rows, outputs)."""
        return self._checked(self.link.all_outputs(_join_scores(scores, offset))).T

    def _grid_outputs(
        self, scores: Sequence[np.ndarray], offset: np.ndarray | None, output: int | None
    ) -> np.ndarray:
        """Return one output, of shape (points, rows); or all, of shape (points, outputs, rows)."""
        joined = _join_scores(scores, offset)
        if output is None:
            return self._checked(self.link.all_outputs(joined)).swapaxes(0, 1)
        return self._checked(self.link.one_output(joined, output))

    def _checked(self, outputs: np.ndarray) -> np.ndarray:
        """Return the outputs, or raise if any is not finite."""
        may_overflow = getattr(self.link, "function", None) not in _NEVER_OVERFLOW
        if may_overflow and not np.isfinite(outputs).all():
            raise not_finite_error()
        return outputs

    def _output_axis(self, output: int | None) -> tuple[int, ...]:
        """Return the extra dimension that a result has if it holds every output."""
        if output is not None:
            return ()
        return (len(self.link.all_outputs(np.zeros((self.link.n_scores, 1)))),)

    def _needed_scores(self, output: int | None) -> list[list[int]]:
        """Return, for each member, which of its scores the output depends on."""
        needed = range(self.link.n_scores) if output is None else self.link.needed_scores(output)
        by_member, start = [], 0
        for member in self.members:
            by_member.append([k - start for k in needed if 0 <= k - start < member.n_scores])
            start += member.n_scores
        return by_member

    def _max_cells(self, output: int | None) -> int:
        """Return how many grid points one pass may hold within the memory budget."""
        n_scores = self.link.n_scores if output is None else len(self.link.needed_scores(output))
        return max(1, CELLS * BLOCK // self._block_rows // n_scores)

    def _blocks(self, rows: Table) -> Iterator[list[_Block]]:
        """Encode the rows a chunk at a time, and yield each chunk as a list of smaller blocks."""
        fits = rows.n_rows <= self._chunk_rows
        for chunk in slices(rows.n_rows, self._chunk_rows):
            table = rows if fits else rows.take(range(rows.n_rows)[chunk])
            encoded = [member.encoder.encode_table(table, remember=fits) for member in self.members]
            yield [
                (
                    slice(chunk.start + block.start, chunk.start + block.stop),
                    [numbers[:, block] for numbers in encoded],
                )
                for block in slices(table.n_rows, self._block_rows)
            ]

    def _sweep(
        self,
        rows: Table,
        slots: Sequence[Slot],
        output: int | None,
        collect: Callable[[Pass, slice, np.ndarray], Any],
        *,
        widened: bool,
    ) -> Iterator[Any]:
        """Predict every row at every point of the slots.

        ``collect`` is called, perhaps on another thread, with each pass, each block of rows and
        their outputs. Its results are yielded in order.
        """

        def compute(task: tuple[Pass, Sequence[Any], slice, list[Any]]) -> Any:
            one_pass, sweeps, block, encoded_rows = task
            scores = [sweep(numbers) for sweep, numbers in zip(sweeps, encoded_rows, strict=True)]
            return collect(one_pass, block, self._grid_outputs(scores, rows.offsets(block), output))

        passes, needed = pack(slots, self._max_cells(output)), self._needed_scores(output)
        for group in (passes[part] for part in slices(len(passes), self._chunk_rows // POINTS)):
            by_member = []
            for member, scores in zip(self.members, needed, strict=True):
                encode = partial(member.encoder.encode_values, rows, widened=widened)
                pairs = zip(group, _encode_grids(group, encode), strict=True)
                by_member.append([member.sweep(*pair, scores) for pair in pairs])
            by_pass = list(zip(group, zip(*by_member, strict=True), strict=True))
            for blocks in self._blocks(rows):
                yield from map_in_threads(
                    compute, [(*pair, *block) for pair in by_pass for block in blocks]
                )


def _join_scores(by_member: Sequence[np.ndarray], offset: np.ndarray | None) -> np.ndarray:
    scores = by_member[0] if len(by_member) == 1 else np.concatenate(by_member)
    return scores if offset is None else scores + offset


def _encode_grids(
    passes: Sequence[Pass], encode: Callable[[Grid], Encoded]
) -> list[list[list[Encoded]]]:
    """Encode both axes of every slot of every pass, with a single call to ``encode``."""
    pieces = defaultdict(list)
    for axis in (axis for one_pass in passes for slot in one_pass.slots for axis in slot.axes):
        for j, values in axis.items():
            pieces[j].append(values)
    remaining = dict(encode({j: np.concatenate(values) for j, values in pieces.items()}))

    def take(axis: Grid) -> Encoded:
        """Remove the axis's values from the front of those that remain."""
        taken = {}
        for j, values in axis.items():
            taken[j], remaining[j] = remaining[j][:, : len(values)], remaining[j][:, len(values) :]
        return taken

    return [[list(map(take, slot.axes)) for slot in one_pass.slots] for one_pass in passes]


def _widen_dtypes(rows: Table, grid: Grid) -> Table:
    """Return the rows in the dtypes that the model would get them in, along with this grid.

    A fraction turns an array of integers, or a narrow column of them, into float64. The model
    may then round all the other columns differently.
    """
    if not _needs_wider_dtypes(rows, grid):
        return rows
    first_point = np.zeros(rows.n_rows, dtype=np.intp)
    return rows.take(None, {j: Fill(column, first_point) for j, column in grid.items()})


def _needs_wider_dtypes(rows: Table, grid: Grid) -> bool:
    container = rows.container
    for j, values in grid.items():
        if rows.one_hot(j):
            continue
        dtype = container.native.dtype if container.names is None else container.series(j).dtype
        dtype = getattr(dtype, "numpy_dtype", dtype)
        is_narrow = dtype.kind in "iub" and (container.names is None or dtype.itemsize < 4)
        if is_narrow and isinstance(dtype, np.dtype) and holding_dtype(dtype, values) != dtype:
            return True
    return False


def _same_dtypes(table: Table, other: Table) -> bool:
    if other.rows_in(table) is not None:
        return True
    first, second = table.container.native, other.container.native
    if table.container.names is None:
        return bool(first.dtype == second.dtype)
    return hasattr(first, "dtypes") and list(first.dtypes) == list(second.dtypes)
