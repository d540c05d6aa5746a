"""Predicts variants of one instance: copies of it in which a few columns are changed."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from pdlime_widgets.analyses.counterfactuals.goal import has_labels, label_cutoff
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.options import plain
from pdlime_widgets.core.workers import off_cluster
from pdlime_widgets.data.containers import Fill
from pdlime_widgets.data.table import Table
from pdlime_widgets.data.tensors import as_array
from pdlime_widgets.fastpath.counterfactuals import predict_changed
from pdlime_widgets.fastpath.ensemble import Ensemble
from pdlime_widgets.models.model_data import ModelData

Edits = dict[int, tuple[np.ndarray, np.ndarray]]
"""For each column, the variants in which it changes, and its encoded values in those."""

_NO_EDIT = np.zeros(0, dtype=np.intp), np.zeros(0)


class Variants:
    """Gives the model's outputs and decisions for variants of one instance.

    It can take two shortcuts, which ``call_model=True`` turns off: the ``ensemble`` gives outputs
    without a call to the model, and ``infer_decisions`` reads decisions off those outputs.
    ``target`` is the label that a multi-label classifier's decision is about.
    """

    def __init__(
        self,
        data: ModelData,
        instance: Table,
        ensemble: Ensemble | None,
        *,
        infer_decisions: bool,
        target: Any,
    ) -> None:
        self._data, self._instance, self._target = data, instance, target
        self.ensemble, self._infer_decisions = ensemble, infer_decisions
        self._cells = None if instance.inputs.is_sparse else instance.container.objects()
        self._originals: dict[int, float] = {}

    def value(self, j: int) -> Any:
        """Return the instance's value in column j."""
        cell = self._instance.container.cell(0, j) if self._cells is None else self._cells[0, j]
        return self._data.table.column(j).check(cell, strict=False)

    def original(self, j: int) -> float:
        """Return the instance's encoded value in column j."""
        if j not in self._originals:
            self._originals[j] = float(self._data.table.column(j).encode([self.value(j)])[0])
        return self._originals[j]

    def with_derived(self, edits: Edits, n: int) -> Edits:
        """Return the edits of n variants, with the changes that they cause in derived columns."""
        table = self._data.table
        if not (derived := table.derived.followers(edits)):
            return edits
        roots = {j: [root for root in table.derived.roots[j] if root in edits] for j in derived}
        sources = self._to_fills({root: edits[root] for each in roots.values() for root in each}, n)
        parts = [
            self._instance.derived_fills(np.zeros(part.stop - part.start), _slice(sources, part))
            for part in slices(n, self._data.batch_rows)
        ]
        edits = dict(edits)
        for j in derived:
            encode, original = table.column(j).encode, self.original(j)
            values = np.concatenate([encode(part[j].values)[part[j].order] for part in parts])
            rows = np.unique(np.concatenate([edits[root][0] for root in roots[j]]))
            rows = rows[~np.isclose(values[rows], original, rtol=0, atol=0, equal_nan=True)]
            if len(rows):
                edits[j] = rows, values[rows]
        return edits

    def predict(self, edits: Edits, n: int, *, call_model: bool = False) -> np.ndarray:
        """Return the outputs for n variants, with shape (n, outputs)."""
        if self.ensemble is not None and not call_model:
            table, changed = self._data.table, {}
            for j, (rows, values) in edits.items():
                distinct, order = np.unique(values, return_inverse=True)
                changed[j] = rows, Fill(table.column(j).decode(distinct), order)
            return predict_changed(self.ensemble, self._instance, changed, n)
        predict, batches = self._data.model.predict, self._batches(edits, n)
        outputs = [predict(build(), at.stop - at.start, offset) for at, build, offset in batches]
        return np.vstack(outputs)

    def decide(
        self, edits: Edits, predictions: np.ndarray, *, call_model: bool = False
    ) -> np.ndarray | None:
        """Return the position of the class decided for each variant, or None for a regressor."""
        model, infers = self._data.model, self._infer_decisions and not call_model
        if has_labels(model.outputs):
            return self._gives_label(edits, predictions, infers=infers)
        if not model.outputs.classifies:
            return None
        if infers:
            # The fast path's rounding errors must not break a forest's tied vote.
            return (predictions if self.ensemble is None else predictions.round(10)).argmax(axis=1)
        batches = self._batches(edits, len(predictions))
        decisions = [model.decide(predictions[at], build, offset) for at, build, offset in batches]
        return np.concatenate(decisions)

    def decision_label(self, decision: int) -> Any:
        """Return a decision as the model's own ``predict`` would give it."""
        adapter, outputs = self._data.model.adapter, self._data.model.outputs
        if not has_labels(outputs):
            return outputs.labels[decision]
        k = outputs.position(self._target)
        return plain(adapter.classes[k][decision] if adapter.has_several_targets else decision)

    def _gives_label(self, edits: Edits, predictions: np.ndarray, *, infers: bool) -> np.ndarray:
        """Return 1 for the variants that a multi-label classifier gives the target, and else 0."""
        adapter, outputs = self._data.model.adapter, self._data.model.outputs
        k, n = outputs.position(self._target), len(predictions)
        # A network's `predict` gives probabilities, but an estimator with classes gives labels.
        predict = getattr(self._data.model.estimator, "predict", None)
        if infers or predict is None or adapter.classes is None:
            # Rounding errors must not break a forest's tied vote.
            return (predictions[:, k].round(10) > label_cutoff(outputs)).astype(int)
        with off_cluster():
            batches = (build() for _, build, _ in self._batches(edits, n))
            labels = np.vstack([as_array(predict(batch)) for batch in batches])
        return (labels[:, k] == self.decision_label(1)).astype(int)

    def _batches(self, edits: Edits, n: int) -> Iterator[tuple[slice, Callable[[], Any], Any]]:
        """Yield each batch's slice of the n variants, a function that builds it, and its offset."""
        # An unchanged derived column is written too, or else the table would compute it again.
        unchanged = dict.fromkeys(self._data.table.derived.followers(edits), _NO_EDIT)
        fills, instance = self._to_fills(unchanged | edits, n), self._instance
        for at in slices(n, self._data.batch_rows):
            copies = np.zeros(at.stop - at.start, dtype=np.intp)
            yield at, partial(instance.batch, copies, _slice(fills, at)), instance.offsets(copies)

    def _to_fills(self, edits: Edits, n: int) -> dict[int, Fill]:
        """Return what to write into n copies of the instance to make the variants."""
        fills = {}
        for j, (rows, values) in edits.items():
            column, order = self._data.table.column(j), np.zeros(n, dtype=np.intp)
            distinct, inverse = np.unique(values, return_inverse=True)
            order[rows] = inverse + 1
            fills[j] = Fill(column.array([self.value(j), *column.decode(distinct)]), order)
        return fills


def _slice(fills: Mapping[int, Fill], part: slice) -> dict[int, Fill]:
    return {j: Fill(values, np.asarray(order)[part]) for j, (values, order) in fills.items()}
