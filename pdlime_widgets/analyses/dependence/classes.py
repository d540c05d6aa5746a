"""Results for every class at once, for a model of three or more classes with no target."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import fsum
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.partial_dependence import curve_steps
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.progress import Steps, finish, stage
from pdlime_widgets.data.features import Feature
from pdlime_widgets.data.table import sample_rows
from pdlime_widgets.models.outputs import Outputs
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet

T = TypeVar("T")

_COMPARED_ROWS = 500


def covers_every_class(context: PDContext) -> bool:
    """Return whether the model has three or more classes, and none of them is the target."""
    return context.data.model.outputs.follows(context.target)


def needs_naming(outputs: Outputs) -> bool:
    """Return whether a finding about one of the outputs may be untrue of another."""
    return len(outputs) > (2 if outputs.classifies else 1)


def class_contexts(context: PDContext) -> list[PDContext]:
    """Return a context for each class that this one covers: all of them, or only its target."""
    if not covers_every_class(context):
        return [context]
    return [replace(context, target=label) for label in context.data.model.outputs.labels]


def for_each_class(context: PDContext, work: Callable[[PDContext], Steps[T]]) -> Steps[list[T]]:
    """Do the work for each class that the context covers."""
    contexts, results = class_contexts(context), []
    for k, one_class in enumerate(contexts):
        result = yield from stage(work(one_class), k / len(contexts), (k + 1) / len(contexts))
        results.append(result)
    return results


def nearest_classes(context: PDContext) -> list[Any]:
    """Return, for each class, the label of the one that most often shares a row's probability.

    The odds against that class are known for the most rows, whatever the order of the classes.
    """
    data = context.data
    predicted = data.predict(data.table, sample_rows(context.rows, _COMPARED_ROWS, data.seed))
    # The small term settles it by the classes' sizes where no row's probability is shared.
    shared = np.einsum("ij,ik->jk", predicted + 1e-9, predicted)
    np.fill_diagonal(shared, -np.inf)
    return [data.model.outputs.labels[k] for k in shared.argmax(axis=1)]


def coverage_note(context: PDContext) -> str:
    """Return a sentence that says which class a table's numbers describe, if that matters.

    An effect is as large on one of two classes as on the other.
    """
    outputs = context.data.model.outputs
    if covers_every_class(context):
        return f"Each number is the mean over all {len(outputs)} classes."
    quantity = outputs.quantity(outputs.position(context.target))
    return f"The numbers describe the {quantity}." if needs_naming(outputs) else ""


def class_curve_steps(
    context: PDContext,
    grids: Mapping[Feature, Any],
    *,
    ice: bool = False,
    movers: Sequence[Feature] = (),
    quiet: bool = False,
) -> Steps[list[CurveSet]]:
    """Return every class's curve for each feature, whatever the context's target is."""
    steps = curve_steps(context, grids, ice=ice, movers=movers, quiet=quiet, every_output=True)
    curves = yield from steps
    parts = slices(len(curves), len(context.data.model.outputs))
    return [_class_set(context, curves[part]) for part in parts]


def class_curves(
    context: PDContext,
    feature: Feature,
    *,
    grid: Any = None,
    ice: bool = False,
    movers: Sequence[Feature] = (),
    quiet: bool = False,
) -> CurveSet:
    outputs = context.data.model.outputs
    if not outputs.classifies:
        raise InputError(
            f"The model is a {outputs.task}, so it has no rival classes to draw together. Use "
            "curve, and choose among several outputs with target."
        )
    steps = class_curve_steps(context, {feature: grid}, ice=ice, movers=movers, quiet=quiet)
    return finish(steps)[0]


def _class_set(context: PDContext, curves: Sequence[Curve]) -> CurveSet:
    outputs = context.data.model.outputs
    named = zip(outputs.labels, outputs.names, strict=True)
    return CurveSet(
        feature=curves[0].feature,
        curves=dict(zip(outputs.labels, curves, strict=True)),
        positions=dict.fromkeys(outputs.labels, context.rows.view()),
        explained=np.nan,
        small=(),
        titles={label: f"“{name}”" for label, name in named},
        overall=None,
        class_quantity=f"{outputs.measure} of each class",
        method=curves[0].method,
        notices=curves[outputs.position(context.target)].notices,
    )


def mean_interactions(context: PDContext, frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Return the mean of the rankings of pairs for the classes that the context covers.

    A pair that the screening of a wide table drops for one class counts as zero for that class.
    """
    frame, note = frames[0], frames[0].attrs["note"]
    if len(frames) > 1:
        measured: dict[tuple[Any, Any], list[list[float]]] = {}
        for a, b, *numbers in (row for one in frames for row in one.itertuples(index=False)):
            measured.setdefault((a, b), []).append(numbers)
        rows = [
            (*pair, *(fsum(column) / len(frames) for column in zip(*numbers, strict=True)))
            for pair, numbers in measured.items()
        ]
        frame = pd.DataFrame(rows, columns=frame.columns)
        frame = frame.sort_values("strength", ascending=False, kind="stable", ignore_index=True)
    frame.attrs["note"] = f"{note} {coverage_note(context)}".strip()
    return frame
