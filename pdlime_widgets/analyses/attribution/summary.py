"""Gathers the weights of many rows, from either method, into one `Summary`."""

import sys
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.analyses.attribution.table import RowWeights, TableMethod
from pdlime_widgets.core.limits import SUMMARY, slices
from pdlime_widgets.core.progress import Progress, Steps
from pdlime_widgets.core.units import Quantity
from pdlime_widgets.core.workers import Workers
from pdlime_widgets.data.column import object_array
from pdlime_widgets.data.instances import LabelledRows, read_rows
from pdlime_widgets.data.table import Feature, Table
from pdlime_widgets.models.model_data import ModelData
from pdlime_widgets.results.summary import Decided, Details, Summary

_ROWS_PER_STEP = 32
_CHECKED_FEATURES = 100
"""Only this many of the most important features are checked for notices."""

_Weighed = tuple[RowWeights, Details]


def summarize(
    method: TableMethod, instances: Any, target: Any, n_jobs: int | None, progress: Progress
) -> Summary:
    """Return every feature's weight for the rows that ``instances`` names, by default all of X."""
    selected = _read_instances(method, instances, target)
    n_rows = selected.rows.n_rows
    spans = slices(n_rows, max(method.instances_at_once, min(16, n_rows // 32)))
    method.prepare(progress)
    with Workers((method, selected.rows), n_jobs) as workers:
        by_span = workers.run(partial(_weigh, target), spans, label="Weights", progress=progress)
        return _build_summary(method, selected, [row for rows in by_span for row in rows], target)


def summary_steps(method: TableMethod, instances: Any, target: Any) -> Steps[Summary]:
    """Do what `summarize` does, in short steps between which a widget can answer the user."""
    selected, by_row = _read_instances(method, instances, target), []
    n_rows = selected.rows.n_rows
    for span in slices(n_rows, _ROWS_PER_STEP if method.instances_at_once > _ROWS_PER_STEP else 1):
        by_row += _weigh(target, (method, selected.rows), span)
        yield len(by_row) / n_rows
    return _build_summary(method, selected, by_row, target)


def _read_instances(method: TableMethod, instances: Any, target: Any) -> LabelledRows:
    """Return the rows to summarize, after every check that can be made before the work."""
    masker = method.masker
    method.check_can_weigh_all_parts()
    masker.model.outputs.position(target)
    return read_rows(masker.table, instances, limit=SUMMARY, each=len(masker.features))


def _weigh(target: Any, shared: tuple[TableMethod, Table], span: slice) -> list[_Weighed]:
    method, rows = shared
    outputs = method.masker.model.outputs
    # With two classes and no target, `Summary.reasons` explains whichever class a row is given.
    both_classes = target is None and outputs.classifies and len(outputs) == 2
    rows = rows.take(range(span.start, span.stop))
    by_row = method.weigh_rows(rows, target, both_classes=both_classes)
    quantities = {k: outputs.quantity(k) for k in {row.output for row in by_row}}
    positions = {feature.key: j for j, feature in enumerate(method.masker.features)}
    # LIME's whole explanations would take many times the memory of their weights.
    return [
        (row._replace(explanation=None), _details(row, quantities[row.output], positions))
        for row in by_row
    ]


def _details(row: RowWeights, quantity: str, positions: dict[Any, int]) -> Details:
    if (lime := row.explanation) is None:
        return Details(quantity, row.n_samples)
    parts = zip(lime.features, lime.names, lime.values, lime.labels, strict=True)
    wording = {
        positions[key]: (sys.intern(label), sys.intern(value))
        for key, name, value, label in parts
        if label != f"{name} = {value}"
    }
    return Details(
        quantity, row.n_samples, (lime.score, lime.local_prediction, lime.scale), wording
    )


def _build_summary(
    method: TableMethod, selected: LabelledRows, weighed: list[_Weighed], target: Any
) -> Summary:
    by_row = [row for row, _ in weighed]
    masker, rows, first = method.masker, selected.rows, by_row[0]
    outputs, features = masker.model.outputs, masker.features
    matrix = np.array([row.weights for row in by_row])
    importance = np.abs(matrix).mean(axis=0)
    ranked = np.argsort(-importance, kind="stable")[:_CHECKED_FEATURES]
    on_features = masker.notices_on(ranked, importance[ranked])
    if outputs.follows(target):
        words = f"{outputs.measure} of the predicted class"
        common_target, quantity = None, Quantity(words, is_share=outputs.bounded)
    else:
        common_target, quantity = outputs.target(first.output), outputs.quantity(first.output)
    return Summary(
        features=tuple(feature.key for feature in features),
        names=tuple(feature.name for feature in features),
        index=selected.index,
        matrix=matrix,
        errors=np.array([row.stderr for row in by_row]),
        cells=pd.DataFrame({at: _values(rows, feature) for at, feature in enumerate(features)}),
        categories=np.array([_is_unordered(masker.table, feature) for feature in features]),
        intercepts=np.array([row.intercept for row in by_row]),
        predictions=np.array([row.prediction[row.output] for row in by_row]),
        target=common_target,
        targets=tuple(outputs.target(row.output) for row in by_row),
        quantity=quantity,
        kernel=method.kernel,
        decided=None if first.first_class is None else _for_decisions(masker.data, rows, by_row),
        details=tuple(details for _, details in weighed),
        method=first.method,
        notices=(*method.notices, *masker.data.mismatches.notices_on_rows(rows), *on_features),
    )


def _for_decisions(data: ModelData, rows: Table, by_row: list[RowWeights]) -> Decided:
    """Return each row's weights for whichever of two classes the model assigns to it."""
    decisions = data.decide(rows, None, np.array([row.prediction for row in by_row]))
    weights_and_errors = np.array(
        [
            [row.weights, row.stderr] if decision == row.output else row.first_class
            for row, decision in zip(by_row, decisions, strict=True)
        ]
    )
    weights_and_errors.flags.writeable = False
    targets = tuple(map(data.model.outputs.target, decisions.tolist()))
    return Decided(targets, weights_and_errors[:, 0], weights_and_errors[:, 1])


def _values(rows: Table, feature: Feature) -> pd.Series:
    """Return the feature's value in each row. The value of a group of columns is a tuple."""
    columns = [rows.container.series(j).reset_index(drop=True) for j in feature.columns]
    return columns[0] if len(columns) == 1 else pd.Series(object_array(zip(*columns, strict=True)))


def _is_unordered(table: Table, feature: Feature) -> bool:
    """Whether the feature's values have no order, so that a beeswarm cannot color by them."""
    if table.is_sparse or len(feature.columns) > 1:
        return len(feature.columns) > 1
    column = table.column_of(feature)
    ordered = getattr(column, "ordered", False) or column.series.dtype.kind == "b"
    return column.kind == "category" and not ordered
