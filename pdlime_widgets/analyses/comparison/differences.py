"""Where several models differ: along each feature, and row by row."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.analyses.comparison.compared_models import ComparedModel, ComparedModels
from pdlime_widgets.analyses.dependence import notices as diagnostics
from pdlime_widgets.analyses.dependence import partial_dependence
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.distribution import Distribution
from pdlime_widgets.analyses.dependence.grids import make_grid
from pdlime_widgets.analyses.dependence.ice import RunningMoments
from pdlime_widgets.analyses.dependence.overview import importance
from pdlime_widgets.analyses.diagnostics.findings import Finding, find
from pdlime_widgets.analyses.diagnostics.weak_spots import WeakSpots
from pdlime_widgets.core.formatting import probability_scale
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.options import is_listlike
from pdlime_widgets.core.progress import Steps, stage
from pdlime_widgets.data.features import Feature
from pdlime_widgets.results.base import Method
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet
from pdlime_widgets.results.grid_axis import GridAxis

_LARGEST_GAPS = 0.1


def curve_sets(
    rivals: ComparedModels,
    output: int,
    asked: Mapping[Feature, Any],
    *,
    quiet: bool = False,
    **changes: Any,
) -> list[CurveSet]:
    """``asked`` maps features to what `make_grid` takes. ``changes`` are made to each context."""
    table, grids, axes, hidden = rivals.table, {}, {}, {}
    for feature, grid in asked.items():
        spread = Distribution(table.column_of(feature), table.weights)
        grids[feature] = values = make_grid(spread, grid)
        axes[feature] = spread.grid_axis(values)
        hidden[feature] = [] if is_listlike(grid) else diagnostics.hidden_levels(spread, values)
    found = {
        model: _curves(model, replace(model.for_output(output), **changes), grids, axes, quiet)
        for model in rivals.models
    }
    rows = changes.get("rows", rivals.first.rows)
    return [
        CurveSet(
            feature=feature.key,
            curves={model.name: curves[feature] for model, curves in found.items()},
            positions={model.name: rows.view() for model in found},
            explained=np.nan,
            small=(),
            titles={model.name: model.title for model in found},
            overall=None,
            method=_shared_method([c[feature] for c in found.values()]),
            notices=(
                *hidden[feature],
                *named_notices(rivals.models, [c[feature].notices for c in found.values()]),
            ),
        )
        for feature in asked
    ]


def _shared_method(curves: Sequence[Curve]) -> Method:
    """Return the method of all the curves, or "model" if they differ. Each keeps its own."""
    return curves[0].method if len({curve.method for curve in curves}) == 1 else "model"


def named_notices(
    models: Sequence[ComparedModel], notices: Sequence[Sequence[Notice]]
) -> list[Notice]:
    """Return each notice once, after its model's name unless all the models have it."""
    found = []
    for model, own in zip(models, notices, strict=True):
        for one in own:
            lead = f"{model.title}: " * (not all(one in other for other in notices))
            found.append(Notice(one.code, lead + one.message, lead + one.finding))
    return list(dict.fromkeys(found))


def _curves(
    model: ComparedModel,
    context: PDContext,
    grids: Mapping[Feature, np.ndarray],
    axes: Mapping[Feature, GridAxis],
    quiet: bool,
) -> dict[Feature, Curve]:
    taken = {feature: own for feature in grids if (own := model.own(feature))}
    asked = {own: grids[feature] for feature, own in taken.items()}
    curves = partial_dependence.curves(context, asked, quiet=quiet) if asked else []
    found = {
        f: replace(
            c,
            feature=f.key,
            grid=grids[f],
            axis=axes[f],
            missing=c.missing if axes[f].missing else None,
        )
        for f, c in zip(taken, curves, strict=True)
    }
    if len(found) == len(grids):
        return found
    data, outputs = context.data, context.data.model.outputs
    k = outputs.position(context.target)
    predicted = data.predict(data.table, context.rows)[:, [k]]
    weight, (mean,), (squares,) = RunningMoments.of(predicted, context.row_weights)
    stderr = np.sqrt(squares / weight / max(weight / context.unit() - 1, 1))
    for feature in grids.keys() - found.keys():  # What a model never sees cannot move it.
        found[feature] = Curve(
            feature=feature.key,
            grid=grids[feature],
            average=np.full(len(grids[feature]), mean),
            stderr=np.full(len(grids[feature]), stderr),
            ice=None,
            missing=float(mean) if axes[feature].missing else None,
            target=outputs.target(k),
            axis=axes[feature],
            quantity=outputs.quantity(k),
            scale=probability_scale(mean) if outputs.bounded else float(np.abs(predicted).mean()),
            method="model",
            notices=(*data.notices, *context.sampling),
        )
    return found


def difference(split: CurveSet) -> float:
    """The most that two models' curves differ in shape: the importance of their difference."""

    def apart(a: Curve, b: Curve) -> float:
        missing = None if a.missing is None or b.missing is None else a.missing - b.missing
        return importance(replace(a, average=a.average - b.average, missing=missing))

    return max(apart(*pair) for pair in combinations(split.curves.values(), 2))


def ranked(splits: Sequence[CurveSet]) -> pd.DataFrame:
    frame = pd.DataFrame(
        {"feature": [s.feature for s in splits], "difference": list(map(difference, splits))}
    )
    for name, title in splits[0].titles.items():
        frame[f"importance: {title}"] = [importance(split.curves[name]) for split in splits]
    return frame.sort_values("difference", ascending=False, kind="stable", ignore_index=True)


def findings_of(rivals: ComparedModels, output: int, ranking: pd.DataFrame) -> Steps[list[Finding]]:
    """Return each model's findings under its name; those about the data alone, just once."""
    found: dict[str, Finding] = {}
    for k, model in enumerate(rivals.models):
        context, ends = model.for_output(output), (np.arange(3) / 2 + k) / len(rivals.models)
        keys = ranking.feature[np.argsort(-ranking[f"importance: {model.title}"], kind="stable")]
        features = [own for key in keys if (own := model.own(rivals.table.feature(key)))]
        weak = yield from stage(WeakSpots.if_possible(context), *ends[:2])
        for one in (yield from stage(find(context, features, weak), *ends[1:])):
            shared = tuple(model.shared(feature.position) for feature in one.features)
            sentence = f"{model.title}: " * (one.kind in ("split", "weak spot")) + one.sentence
            name = one.kind if one.kind == "twins" else sentence
            found.setdefault(name, replace(one, sentence=sentence, features=shared))
    return list(found.values())


def disagree(gaps: np.ndarray, decided: np.ndarray | None) -> np.ndarray:
    """Return which rows get different classes; or, for numbers, are the tenth furthest apart."""
    if decided is not None:
        return np.ptp(decided, axis=1) > 0
    known = gaps[~np.isnan(gaps)]
    least = np.quantile(known, 1 - _LARGEST_GAPS) if len(known) else 0
    return (gaps >= least) & (gaps > 0)


def disagreements(rivals: ComparedModels, output: int) -> pd.DataFrame:
    values, decided = rivals.predict(np.arange(rivals.table.n_rows))
    outputs, values = rivals.outputs, values[:, :, output]
    gaps = np.ptp(values, axis=1)
    rows = np.flatnonzero(disagree(gaps, decided if outputs.classifies else None))
    rows = rows[np.argsort(-gaps[rows], kind="stable")]
    labels = pd.Index(rivals.table.container.row_labels(rows), tupleize_cols=False)
    frame = pd.DataFrame({"position": rows, "gap": gaps[rows]}, index=labels)
    for k, model in enumerate(rivals.models):
        frame[f"prediction: {model.title}"] = values[rows, k]
        if outputs.classifies:
            frame[f"decision: {model.title}"] = [outputs.labels[c] for c in decided[rows, k]]
    return frame
