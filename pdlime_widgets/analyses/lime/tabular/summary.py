"""The weights of many rows, gathered into one result."""

from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from pdlime_widgets.core.limits import SUMMARY, WEIGHTS, slices
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.parallel import Workers
from pdlime_widgets.core.progress import Steps
from pdlime_widgets.data.column import object_array
from pdlime_widgets.data.features import Feature
from pdlime_widgets.data.rows import LabelledRows, read_rows
from pdlime_widgets.data.table import Table
from pdlime_widgets.models.outputs import Outputs
from pdlime_widgets.results.base import Method
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.results.summary import Decided, Summary

if TYPE_CHECKING:
    from pdlime_widgets.analyses.lime.tabular.explainer import TabularExplainer


class _Weighed(NamedTuple):
    weights: np.ndarray
    stderr: np.ndarray
    intercept: float
    prediction: float
    output: int
    method: Method
    predictions: np.ndarray  # For every class.
    other: np.ndarray | None  # The other class's weights and standard errors, if they are needed.


def _needs_both_classes(outputs: Outputs, target: Any) -> bool:
    """With two classes and no target, an instance's reasons may be those for either class."""
    return target is None and outputs.classifies and len(outputs) == 2


def summarize(explainer: "TabularExplainer", instances: Any, target: Any) -> Summary:
    chosen = _read(explainer, instances, target)
    n = chosen.rows.n_rows
    tasks = slices(n, max(explainer.at_once, min(16, n // 32)))
    with Workers((explainer.reporting(False), chosen.rows), explainer.n_jobs) as workers:
        work, label = partial(_weigh, target), "Weights"
        answers = workers.run(work, tasks, label=label, progress=explainer.progress)
        return _gathered(explainer, chosen, [one for some in answers for one in some], target)


def summary_steps(explainer: "TabularExplainer", instances: Any, target: Any) -> Steps[Summary]:
    """`summarize`, in steps that are short enough for a screen."""
    chosen, weighed = _read(explainer, instances, target), []
    for part in slices(chosen.rows.n_rows, 32 if explainer.at_once > 32 else 1):
        weighed += _weigh(target, (explainer, chosen.rows), part)
        yield len(weighed) / chosen.rows.n_rows
    return _gathered(explainer, chosen, weighed, target)


def _read(explainer: "TabularExplainer", instances: Any, target: Any) -> LabelledRows:
    if explainer.kernel != "shapley":
        WEIGHTS.remedied("Pass groups, or kernel='shapley'.").check(len(explainer.features))
    explainer.model.outputs.position(target)
    return read_rows(explainer.data.table, instances, limit=SUMMARY, each=len(explainer.features))


def _weigh(target: Any, shared: tuple["TabularExplainer", Table], part: slice) -> list[_Weighed]:
    explainer, rows = shared[0], shared[1].take(range(part.start, part.stop))
    outputs, found = explainer.model.outputs, []
    both = _needs_both_classes(outputs, target)
    if explainer.kernel == "shapley":
        values = explainer.shapley.values(rows, False)
        ks = [outputs.position(target)] * len(values)
        if outputs.follows(target):
            predictions = np.array([one.prediction for one in values])
            ks = explainer.data.decide(rows, None, predictions).tolist()
        return [
            _Weighed(
                v.weights[:, k],
                v.stderr[:, k],
                v.baseline[k],
                v.prediction[k],
                k,
                v.method,
                v.prediction,
                np.array([v.weights[:, 0], v.stderr[:, 0]]) if both else None,
            )
            for v, k in zip(values, ks, strict=True)
        ]
    places = {feature.key: at for at, feature in enumerate(explainer.features)}

    def in_order(explanation: Explanation) -> np.ndarray:
        numbers = np.zeros((2, len(places)))
        numbers[:, [places[key] for key in explanation.features]] = (
            explanation.weights,
            explanation.stderr,
        )
        return numbers

    for row in range(rows.n_rows):
        around = explainer.neighborhood(rows.take([row]), explainer.kernel_width, None, False)
        one = explainer.fit(around, None, target)
        numbers, other = in_order(one), None
        if (
            both and outputs.bounded
        ):  # Two probabilities add up to 1, so their weights are opposite.
            other = numbers * [[-1], [1]]
        elif both:
            other = in_order(explainer.fit(around, None, outputs.labels[0]))
        rest = one.intercept, one.prediction, explainer.output(around, target), one.method
        found.append(_Weighed(numbers[0], numbers[1], *rest, around.prediction, other))
    return found


def _gathered(
    explainer: "TabularExplainer", chosen: LabelledRows, weighed: list[_Weighed], target: Any
) -> Summary:
    outputs, features, table = explainer.model.outputs, explainer.features, explainer.data.table
    weights, stderr, intercepts, predictions, ks, methods, *_ = zip(*weighed, strict=True)
    follows, matrix = outputs.follows(target), np.array(weights)
    sizes = np.abs(matrix).mean(axis=0)
    ranked = np.argsort(-sizes, kind="stable")[:100]
    notices: tuple[Notice, ...] = explainer.sampler.notices_on(ranked, sizes[ranked])
    return Summary(
        features=tuple(feature.key for feature in features),
        names=tuple(feature.name for feature in features),
        index=chosen.index,
        matrix=matrix,
        errors=np.array(stderr),
        cells=pd.DataFrame({at: _values(chosen.rows, one) for at, one in enumerate(features)}),
        categories=np.array([_lacks_order(table, one) for one in features]),
        intercepts=np.array(intercepts),
        predictions=np.array(predictions),
        target=None if follows else outputs.target(ks[0]),
        targets=tuple(map(outputs.target, ks)),
        quantity=f"{outputs.measure} of the predicted class"
        if follows
        else outputs.quantity(ks[0]),
        kernel=explainer.kernel,
        decided=_decided(explainer, chosen.rows, weighed)
        if _needs_both_classes(outputs, target)
        else None,
        method=methods[0],
        notices=(*explainer.data.mismatches.notices_on_rows(chosen.rows), *notices),
    )


def _decided(explainer: "TabularExplainer", rows: Table, weighed: list[_Weighed]) -> Decided:
    decisions = explainer.data.decide(rows, None, np.array([one.predictions for one in weighed]))
    pairs = zip(weighed, decisions, strict=True)
    numbers = np.array(
        [[one.weights, one.stderr] if k == one.output else one.other for one, k in pairs]
    )
    numbers.flags.writeable = False
    targets = tuple(map(explainer.model.outputs.target, decisions.tolist()))
    return Decided(targets, numbers[:, 0], numbers[:, 1])


def _values(rows: Table, feature: Feature) -> pd.Series:
    columns = [rows.container.series(j).reset_index(drop=True) for j in feature.columns]
    return columns[0] if len(columns) == 1 else pd.Series(object_array(zip(*columns, strict=True)))


def _lacks_order(table: Table, feature: Feature) -> bool:
    if table.is_sparse or len(feature.columns) > 1:
        return len(feature.columns) > 1
    column = table.column_of(feature)
    ordered = getattr(column, "ordered", False) or column.series.dtype.kind == "b"
    return column.kind == "category" and not ordered
