"""Extends the dependence analyses to all classes, for a model of three or more with no target."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.partial_dependence import curve_steps
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.progress import Steps, finish
from pdlime_widgets.data.table import Feature, sample_rows
from pdlime_widgets.models.outputs import Outputs
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet

_COMPARED_ROWS = 500


def covers_every_class(context: PDContext) -> bool:
    """Return whether the model has three or more classes, and the user chose no target."""
    return context.data.model.outputs.follows(context.target)


def must_name_output(outputs: Outputs) -> bool:
    """Return whether a statement has to say which output it is about.

    It need not with two classes, since an effect on one is the same effect on the other.
    """
    return len(outputs) > (2 if outputs.classifies else 1)


def class_contexts(context: PDContext) -> list[PDContext]:
    """Return a context for each class that this one covers: all of them, or only its target."""
    if not covers_every_class(context):
        return [context]
    return [replace(context, target=label) for label in context.data.model.outputs.labels]


def nearest_classes(context: PDContext) -> list[Any]:
    """Return, for each class, the label of the class that the model most confuses it with.

    The log-odds between these two are finite for the most rows, and the choice does not depend on
    the order of the classes.
    """
    data = context.data
    predicted = data.predict(data.table, sample_rows(context.rows, _COMPARED_ROWS, data.seed))
    # If the model is certain of every row, the small term lets the largest class win.
    overlap = np.einsum("ij,ik->jk", predicted + 1e-9, predicted)
    np.fill_diagonal(overlap, -np.inf)
    return [data.model.outputs.labels[k] for k in overlap.argmax(axis=1)]


def coverage_note(context: PDContext) -> str:
    """Return a sentence that says which class a table's numbers describe, or "" if it is plain."""
    outputs = context.data.model.outputs
    if covers_every_class(context):
        return f"Each number is the mean over all {len(outputs)} classes."
    quantity = outputs.quantity(context.output)
    return f"The numbers describe the {quantity}." if must_name_output(outputs) else ""


def class_curves(
    context: PDContext,
    feature: Feature,
    *,
    grid: Any = None,
    ice: bool = False,
    movers: Sequence[Feature] = (),
    quiet: bool = False,
) -> CurveSet:
    """Return the partial dependence of every class on one feature."""
    outputs = context.data.model.outputs
    if not outputs.classifies:
        raise InputError(
            f"The model is a {outputs.task}, so it has no rival classes to draw together. Use "
            "curve, and choose among several outputs with target."
        )
    steps = class_curve_steps(context, {feature: grid}, ice=ice, movers=movers, quiet=quiet)
    return finish(steps)[0]


def class_curve_steps(
    context: PDContext,
    grids: Mapping[Feature, Any],
    *,
    ice: bool = False,
    movers: Sequence[Feature] = (),
    quiet: bool = False,
) -> Steps[list[CurveSet]]:
    """Compute every class's curve for each feature. The options are those of `curve_steps`."""
    steps = curve_steps(context, grids, ice=ice, movers=movers, quiet=quiet, every_output=True)
    curves = yield from steps
    parts = slices(len(curves), len(context.data.model.outputs))
    return [_class_set(context, curves[part]) for part in parts]


def _class_set(context: PDContext, curves: Sequence[Curve]) -> CurveSet:
    outputs = context.data.model.outputs
    names = zip(outputs.labels, outputs.names, strict=True)
    return CurveSet(
        feature=curves[0].feature,
        curves=dict(zip(outputs.labels, curves, strict=True)),
        positions=dict.fromkeys(outputs.labels, context.rows.view()),
        explained=np.nan,
        small=(),
        titles={label: f"“{name}”" for label, name in names},
        overall=None,
        class_quantity=f"{outputs.measure} of each class",
        method=curves[0].method,
        notices=curves[context.output].notices,
    )
