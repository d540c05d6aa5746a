"""Changed copies of one instance, and what the model says of them."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from pdlime_widgets.analyses.counterfactuals.goal import has_labels, label_cutoff
from pdlime_widgets.core.cluster import off_cluster
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.options import plain
from pdlime_widgets.core.tensors import as_array
from pdlime_widgets.data.containers import Fill
from pdlime_widgets.data.table import Table
from pdlime_widgets.fastpath.ensemble import Ensemble
from pdlime_widgets.fastpath.variants import predict_changed
from pdlime_widgets.models.model_data import ModelData

Moves = dict[int, tuple[np.ndarray, np.ndarray]]
"""For each column, the rows in which it changes, and its places there."""

_NO_MOVE = np.zeros(0, dtype=np.intp), np.zeros(0)


class Variants:
    """Scores changed copies of one instance.

    With an ``ensemble``, that stands in for the model. ``by_outputs`` says that the model decides
    by its outputs alone, so that it need not be asked again. ``target`` matters only to a
    multi-label classifier, whose decision is whether it gives that label.
    """

    def __init__(
        self,
        data: ModelData,
        instance: Table,
        ensemble: Ensemble | None,
        *,
        by_outputs: bool,
        target: Any,
    ) -> None:
        self._data, self._instance, self._target = data, instance, target
        self.ensemble, self.by_outputs = ensemble, by_outputs
        self._cells = None if instance.inputs.is_sparse else instance.container.objects()
        self._places: dict[int, float] = {}

    def value(self, j: int) -> Any:
        cell = self._instance.container.cell(0, j) if self._cells is None else self._cells[0, j]
        return self._data.table.column(j).check(cell, strict=False)

    def own(self, j: int) -> float:
        if j not in self._places:
            self._places[j] = float(self._data.table.column(j).to_axis([self.value(j)])[0])
        return self._places[j]

    def values(self, j: int, places: np.ndarray) -> list[Any]:
        column = self._data.table.column(j)
        return [column.check(plain(value), strict=False) for value in column.from_axis(places)]

    def with_derived(self, moves: Moves, n: int) -> Moves:
        """Add the derived columns, in the rows in which a change to their sources moves them."""
        table = self._data.table
        if not (stale := table.derived.followers(moves)):
            return moves
        roots = {j: [root for root in table.derived.roots[j] if root in moves] for j in stale}
        sources = self._written({root: moves[root] for some in roots.values() for root in some}, n)
        parts = [
            self._instance.derived_fills(np.zeros(part.stop - part.start), _part_of(sources, part))
            for part in slices(n, self._data.batch_rows)
        ]
        moves = dict(moves)
        for j in stale:
            to_axis, own = table.column(j).to_axis, self.own(j)
            places = np.concatenate([to_axis(part[j].values)[part[j].order] for part in parts])
            rows = np.unique(np.concatenate([moves[root][0] for root in roots[j]]))
            rows = rows[~np.isclose(places[rows], own, rtol=0, atol=0, equal_nan=True)]
            if len(rows):
                moves[j] = rows, places[rows]
        return moves

    def predict(self, moves: Moves, n: int, *, ask: bool = False) -> np.ndarray:
        """``ask`` calls the model itself."""
        if self.ensemble is not None and not ask:
            table, changed = self._data.table, {}
            for j, (rows, places) in moves.items():
                distinct, order = np.unique(places, return_inverse=True)
                changed[j] = rows, Fill(table.column(j).from_axis(distinct), order)
            return predict_changed(self.ensemble, self._instance, changed, n)
        fills, predict = self._fills(moves, n), self._data.model.predict
        return np.vstack(
            [
                predict(self._batch(fills, part), part.stop - part.start, self._offsets(part))
                for part in slices(n, self._data.batch_rows)
            ]
        )

    def decide(self, moves: Moves, predictions: np.ndarray, *, ask: bool = False) -> Any:
        model = self._data.model
        if has_labels(model.outputs):
            return self._gives_label(moves, predictions, ask=ask or not self.by_outputs)
        if not model.outputs.classifies:
            return None
        if self.by_outputs and not ask:
            # Rounding must not break a forest's tied vote.
            return (predictions if self.ensemble is None else predictions.round(10)).argmax(axis=1)
        fills = self._fills(moves, len(predictions))
        return np.concatenate(
            [
                model.decide(predictions[at], partial(self._batch, fills, at), self._offsets(at))
                for at in slices(len(predictions), self._data.batch_rows)
            ]
        )

    def decision_name(self, decision: int) -> Any:
        """Return what the model itself calls a decision."""
        adapter, outputs = self._data.model.adapter, self._data.model.outputs
        if not has_labels(outputs):
            return outputs.labels[decision]
        k = outputs.position(self._target)
        return plain(adapter.classes[k][decision] if adapter.has_several_targets else decision)

    def _gives_label(self, moves: Moves, predictions: np.ndarray, *, ask: bool) -> np.ndarray:
        adapter, outputs = self._data.model.adapter, self._data.model.outputs
        k, n = outputs.position(self._target), len(predictions)
        # A network's `predict` gives probabilities, but an estimator with classes gives labels.
        predict = getattr(self._data.model.estimator, "predict", None)
        if not ask or predict is None or adapter.classes is None:
            # Rounding must not break a forest's tied vote.
            return (predictions[:, k].round(10) > label_cutoff(outputs)).astype(int)
        fills = self._fills(moves, n)
        batches = (self._batch(fills, part) for part in slices(n, self._data.batch_rows))
        with off_cluster():
            labels = np.vstack([as_array(predict(batch)) for batch in batches])
        return (labels[:, k] == self.decision_name(1)).astype(int)

    def _fills(self, moves: Moves, n: int) -> dict[int, Fill]:
        """A derived column that does not move is written too, or the table would compute it."""
        staying = dict.fromkeys(self._data.table.derived.followers(moves), _NO_MOVE)
        return self._written(staying | moves, n)

    def _written(self, moves: Moves, n: int) -> dict[int, Fill]:
        fills = {}
        for j, (rows, places) in moves.items():
            column, order = self._data.table.column(j), np.zeros(n, dtype=np.intp)
            distinct, inverse = np.unique(places, return_inverse=True)
            order[rows] = inverse + 1
            fills[j] = Fill(column.array([self.value(j), *column.from_axis(distinct)]), order)
        return fills

    def _batch(self, fills: Mapping[int, Fill], part: slice) -> Any:
        return self._instance.batch(np.zeros(part.stop - part.start), _part_of(fills, part))

    def _offsets(self, part: slice) -> np.ndarray | None:
        return self._instance.offsets(np.zeros(part.stop - part.start, dtype=np.intp))


def _part_of(fills: Mapping[int, Fill], part: slice) -> dict[int, Fill]:
    return {j: Fill(values, np.asarray(order)[part]) for j, (values, order) in fills.items()}
