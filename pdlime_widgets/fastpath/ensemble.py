"""A model as read: members and a link, answering what the engines would otherwise ask the model."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from math import isqrt
from typing import Any, Literal

import numpy as np

from pdlime_widgets.core.limits import slices
from pdlime_widgets.data.containers import Fill
from pdlime_widgets.data.containers.base import holding_dtype
from pdlime_widgets.data.table import Table
from pdlime_widgets.fastpath import link_functions as links
from pdlime_widgets.fastpath.linear import Linear
from pdlime_widgets.fastpath.links import EstimatorLink, Link
from pdlime_widgets.fastpath.member import Bins, Encoded, Member, not_finite
from pdlime_widgets.fastpath.passes import Pass, Slot, cut, n_points, pack
from pdlime_widgets.fastpath.trees.sizes import BLOCK, CELLS, POINTS
from pdlime_widgets.fastpath.trees.threads import spread

Values = Mapping[int, np.ndarray]
"""Columns of X, and the values that they take together, point by point."""

_Collect = Callable[[Pass, slice, np.ndarray], Any]
_BOUNDED = (links.share, links.logistic, links.softmax, links.identity)


class Ensemble:
    """The outputs are those of `Model.predict`, for tables with the columns of ``table``.

    Attributes
    ----------
    members : list of Trees and Linear
        Most models have one. A vote or a cross-validated calibration has several.
    link : Link
        From their scores, end to end, to the outputs.
    """

    def __init__(self, members: Sequence[Member], link: Link, table: Table) -> None:
        self.members, self.link, self._table = list(members), link, table
        self._block = min(member.block for member in members)
        self._at_once = min(member.encoder.at_once for member in members)

    @cached_property
    def method(self) -> Literal["trees", "linear"]:
        return "linear" if all(isinstance(member, Linear) for member in self.members) else "trees"

    @property
    def additive(self) -> bool:
        """Whether the outputs are sums of leaves and terms, over columns of one feature each."""
        separable = self.mixes_freely and all(member.separable for member in self.members)
        return self.link.slopes is not None and separable

    @property
    def has_exact_lime(self) -> bool:
        """Whether `lime` may have an answer."""
        linked = isinstance(self.link, EstimatorLink) and self.link.function in (
            links.exp,
            links.logistic,
        )
        linked = linked and self.method == "linear" and self.link.n_scores == 1
        return self.additive or (linked and self.mixes_freely)

    @property
    def parallel(self) -> bool:
        """Whether the outputs are sums of terms alone, so that all ICE lines have one shape."""
        return self.additive and self.method == "linear"

    @cached_property
    def columns(self) -> frozenset[int]:
        """The columns of X that some member reads. No other can change a prediction."""
        return frozenset(j for member in self.members for j in member.encoder.sources.tolist())

    @cached_property
    def mixes_freely(self) -> bool:
        """Whether each column that it reads depends on one feature, as a ratio does not."""
        return self.columns.isdisjoint(self._table.derived.of_several_sources)

    def ice(
        self, rows: Table, interventions: Sequence[Values], output: int | None
    ) -> list[np.ndarray]:
        """Return one output's lines for each intervention, each of shape (rows, points).

        With no ``output``, each point has a column for each of the outputs.
        """
        shape = (*self._output_axis(output), rows.n_rows)
        lines = [np.empty((n_points(values), *shape)) for values in interventions]

        def collect(one: Pass, block: slice, outputs: np.ndarray) -> None:
            for slot, cells in zip(one.slots, one.cells, strict=True):
                slot.target[..., block] = outputs[cells]

        together: list[Slot] = []
        for values, line in zip(interventions, lines, strict=True):
            slots = [Slot(part, {}, line[at]) for at, part in cut(values, self._cells(output))]
            if (widened := _widened(rows, values)) is rows:
                together += slots
            else:
                list(self._sweep(widened, slots, output, collect, widened=True))
        list(self._sweep(rows, together, output, collect, widened=False))
        return [line.reshape(-1, rows.n_rows).T for line in lines]

    def ice_moving(
        self, rows: Table, values: Values, moved: Mapping[int, Fill], output: int | None
    ) -> np.ndarray:
        """`ice` where other columns move too. Their fills run through each row's points in turn."""
        size, needed = n_points(values), self._needed(output)
        every = {**values, **{j: fill.values for j, fill in moved.items()}}
        widened = _widened(rows, every)
        encoded = [m.encoder.values(widened, every, widened=widened is not rows) for m, _ in needed]
        orders = {j: np.arange(len(f.values))[f.order].reshape(-1, size) for j, f in moved.items()}
        lines = np.empty((rows.n_rows, size, *self._output_axis(output)))

        def work(task: tuple[slice, tuple[slice, list[Any]]]) -> None:
            points, (block, numbers) = task
            raw = []
            for (member, scores), found, own_rows in zip(needed, encoded, numbers, strict=True):
                shared = {j: found[j][:, points] for j in values}
                own = {
                    j: found[j].take(order[block, points], axis=1) for j, order in orders.items()
                }
                raw.append(member.follow(own_rows, shared, own, scores))
            lines[block, points] = np.moveaxis(
                self._output(raw, rows.offsets(block), output), -1, 0
            )

        for blocks in self._blocks(widened, [member for member, _ in needed]):
            spread(work, [(points, block) for points in slices(size, POINTS) for block in blocks])
        return lines.reshape(rows.n_rows, -1)

    def surface(
        self,
        rows: Table,
        weights: np.ndarray,
        a: Values,
        b: Values,
        output: int,
    ) -> np.ndarray:
        """Return the rows' weighted sum of one output at each pair of values."""
        total = np.zeros((n_points(a), n_points(b)))
        side = isqrt(self._cells(output))
        tiles = [
            Slot(down, across, total[i, j])
            for i, down in cut(a, side)
            for j, across in cut(b, side)
        ]

        def collect(one: Pass, block: slice, outputs: np.ndarray) -> tuple[Slot, np.ndarray]:
            return one.slots[0], np.einsum("ij,j->i", outputs[one.cells[0]], weights[block])

        widened = _widened(rows, {**a, **b})
        for tile, sums in self._sweep(widened, tiles, output, collect, widened=widened is not rows):
            tile.target[...] += sums.reshape(tile.shape)
        return total

    def lime(
        self, instance: Table, keep: np.ndarray, bins: Bins | None
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """Return E[f], shape (outputs,), and E[f | zⱼ=1] − E[f | zⱼ=0], shape (columns, outputs).

        Columns are independent, and P(zⱼ=1) is ``keep[j]``. Without ``bins``, 1 is the instance's
        value and 0 a draw from X. With ``bins``, those of X's cells and of the instance, 1 is a
        draw from the instance's bin (its own value if that is -1), and 0 a draw from the others.
        A derived column counts with its source, and has no effect of its own. Returns None where
        these have no exact form.
        """
        first, link = self.members[0], self.link
        offset = 0.0 if instance.offset is None else instance.offset[0]
        if self.additive:
            found = [member.effects(instance, keep, bins) for member in self.members]
            mean, effects = map(np.concatenate, zip(*found, strict=True))
            return link.all(mean + offset), (link.slopes @ effects).T + 0.0
        if not isinstance(first, Linear) or not isinstance(link, EstimatorLink):
            return None
        if (linked := first.linked_effects(link.function, offset, instance, keep, bins)) is None:
            return None
        mean, effects = linked
        if link.mirror is not None:
            mean, effects = np.append(link.mirror - mean, mean), np.hstack([0.0 - effects, effects])
        return mean, effects

    def predict(self, rows: Table) -> np.ndarray:
        """Return the outputs for the rows of a table, shape (rows, outputs)."""
        raw = [
            np.hstack([member.scores(numbers) for _, numbers in member.encoder.chunks(rows)])
            for member in self.members
        ]
        return self.outputs(raw, rows.offset)

    def predict_mixed(self, instance: Table, donors: np.ndarray) -> np.ndarray:
        """Return the outputs for ``table.mix(instance, donors)``, shape (samples, outputs)."""
        table, raw = self._table, []
        donors = donors[:, table.derived.owners(table.n_columns)] if table.derived else donors
        parts = [donors[part] for part in slices(len(donors), self._at_once)]
        alike = not table.inputs.is_sparse and self.mixes_freely and _same_types(table, instance)
        for member in self.members:
            encoder = member.encoder
            if alike and table.n_rows <= encoder.at_once:
                own, drawn = encoder.whole(instance), encoder.whole(table)
                numbers = map(partial(encoder.gather, own, drawn), parts)
            else:
                numbers = map(encoder.encode, map(partial(table.mix, instance), parts))
            raw.append(np.hstack(list(map(member.scores, numbers))))
        return self.outputs(raw, instance.offset)

    def outputs(self, raw: Sequence[np.ndarray], offset: np.ndarray | None) -> np.ndarray:
        """Return shape (rows, outputs) from each member's scores."""
        return self._finite(self.link.all(_joined(raw, offset))).T

    def _output(
        self, raw: Sequence[np.ndarray], offset: np.ndarray | None, k: int | None
    ) -> np.ndarray:
        """Return shape (points, rows); or for every output, (points, outputs, rows)."""
        if k is None:
            return self._finite(self.link.all(_joined(raw, offset))).swapaxes(0, 1)
        return self._finite(self.link.one(_joined(raw, offset), k))

    def _output_axis(self, output: int | None) -> tuple[int, ...]:
        """Return the extra dimension that an answer for every output has."""
        return (len(self.link.all(np.zeros((self.link.n_scores, 1)))),) if output is None else ()

    def _needs(self, output: int | None) -> Sequence[int]:
        return range(self.link.n_scores) if output is None else self.link.needs(output)

    def _finite(self, outputs: np.ndarray) -> np.ndarray:
        if getattr(self.link, "function", None) not in _BOUNDED and not np.isfinite(outputs).all():
            raise not_finite()
        return outputs

    def _cells(self, output: int | None) -> int:
        return max(1, CELLS * BLOCK // self._block // len(self._needs(output)))

    def _needed(self, output: int | None) -> list[tuple[Member, list[int]]]:
        """Return the members, each with those of its scores that an output depends on."""
        needs, found, start = self._needs(output), [], 0
        for member in self.members:
            found.append((member, [k - start for k in needs if 0 <= k - start < member.n_scores]))
            start += member.n_scores
        return found

    def _blocks(
        self, rows: Table, members: Sequence[Member]
    ) -> Iterator[list[tuple[slice, list[Any]]]]:
        """Yield, a chunk at a time, blocks of rows: their place, and each member's numbers."""
        for chunk in slices(rows.n_rows, self._at_once):
            part = rows if rows.n_rows <= self._at_once else rows.take(range(rows.n_rows)[chunk])
            numbers = [member.encoder.whole(part, remember=part is rows) for member in members]
            yield [
                (slice(chunk.start + at.start, chunk.start + at.stop), [n[:, at] for n in numbers])
                for at in slices(part.n_rows, self._block)
            ]

    def _sweep(
        self,
        rows: Table,
        slots: Sequence[Slot],
        output: int | None,
        collect: _Collect,
        *,
        widened: bool,
    ) -> Iterator[Any]:
        """Yield, in order, what ``collect`` makes of each pass's outputs for each block of rows."""
        needed = self._needed(output)

        def work(task: tuple[Pass, Sequence[Any], slice, list[Any]]) -> Any:
            one, sweeps, block, numbers = task
            raw = [sweep(own) for sweep, own in zip(sweeps, numbers, strict=True)]
            return collect(one, block, self._output(raw, rows.offsets(block), output))

        passes = pack(slots, self._cells(output))
        for group in (passes[part] for part in slices(len(passes), self._at_once // POINTS)):
            sweeps = []
            for member, scores in needed:
                points = _encoded(group, partial(member.encoder.values, rows, widened=widened))
                sweeps.append(list(map(partial(member.sweep, scores=scores), group, points)))
            for blocks in self._blocks(rows, [member for member, _ in needed]):
                pairs = zip(group, zip(*sweeps, strict=True), strict=True)
                yield from spread(work, [(*pair, *block) for pair in pairs for block in blocks])


def _joined(raw: Sequence[np.ndarray], offset: np.ndarray | None) -> np.ndarray:
    scores = raw[0] if len(raw) == 1 else np.concatenate(raw)
    return scores if offset is None else scores + offset


def _encoded(
    passes: Sequence[Pass], encode: Callable[[Values], Encoded]
) -> list[list[list[Encoded]]]:
    """Return the points of each axis of each slot of each pass, from one call to ``encode``."""
    pieces = defaultdict(list)
    for axis in (axis for one in passes for slot in one.slots for axis in slot.axes):
        for j, values in axis.items():
            pieces[j].append(values)
    numbers = dict(encode({j: np.concatenate(values) for j, values in pieces.items()}))

    def take(j: int, count: int) -> np.ndarray:
        taken, numbers[j] = numbers[j][:, :count], numbers[j][:, count:]
        return taken

    return [
        [[{j: take(j, len(v)) for j, v in axis.items()} for axis in s.axes] for s in one.slots]
        for one in passes
    ]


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
    if other.rows_in(table) is not None:
        return True
    if table.container.names is None:
        return bool(first.dtype == second.dtype)
    return hasattr(first, "dtypes") and list(first.dtypes) == list(second.dtypes)
