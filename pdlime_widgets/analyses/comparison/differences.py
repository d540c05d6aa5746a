"""Measures where several models differ: along each feature, and row by row.

Along a feature, every model's partial dependence is computed on the same grid and the same rows.
Two curves differ by the standard deviation of their difference, so a constant gap does not count.
Row by row, classifiers disagree where they decide on different classes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.analyses.comparison.compared_models import ComparedModel, ComparedModels
from pdlime_widgets.analyses.dependence import partial_dependence
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.grids import Distribution, make_grid
from pdlime_widgets.analyses.dependence.ice import RunningMoments
from pdlime_widgets.analyses.dependence.notices import hidden_levels
from pdlime_widgets.analyses.dependence.overview import importance
from pdlime_widgets.analyses.diagnostics.findings import Finding, find
from pdlime_widgets.core.formatting import probability_scale
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.options import is_listlike
from pdlime_widgets.core.progress import Steps, stage
from pdlime_widgets.data.table import Feature
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet
from pdlime_widgets.results.grid_axis import GridAxis

_DISAGREEING_SHARE = 0.1
"""Models of numbers make no decisions, so this share of the rows counts as their disagreements."""


def curve_sets(
    compared: ComparedModels,
    output: int,
    asked: Mapping[Feature, Any],
    *,
    quiet: bool = False,
    **changes: Any,
) -> list[CurveSet]:
    """Return one CurveSet for each feature, which holds every model's curve on one grid.

    Parameters
    ----------
    output : int
        The position of the class or output among those of the first model.
    asked : dict of feature → grid
        Each grid is a list of values, a number of points, or None for the default.
    quiet : bool
        Whether to skip the work of making each curve's notices.
    **changes
        Fields to replace in every model's `PDContext`, such as ``rows``.
    """
    table, grids, axes, grid_notices = compared.table, {}, {}, {}
    for feature, grid in asked.items():
        distribution = Distribution(table.column_of(feature), table.weights)
        grids[feature] = values = make_grid(distribution, grid)
        axes[feature] = distribution.grid_axis(values)
        grid_notices[feature] = [] if is_listlike(grid) else hidden_levels(distribution, values)
    curves_by_model = [
        _curves_of(model, replace(model.for_output(output), **changes), grids, axes, quiet)
        for model in compared.models
    ]
    names, rows = (
        [model.name for model in compared.models],
        changes.get("rows", compared.first.rows),
    )

    def curve_set(feature: Feature) -> CurveSet:
        curves = [by_feature[feature] for by_feature in curves_by_model]
        notices = named_notices(compared.models, [curve.notices for curve in curves])
        return CurveSet(
            feature=feature.key,
            curves=dict(zip(names, curves, strict=True)),
            positions={name: rows.view() for name in names},
            explained=np.nan,
            small=(),
            titles={model.name: model.title for model in compared.models},
            overall=None,
            method=curves[0].method if len({curve.method for curve in curves}) == 1 else "model",
            notices=(*grid_notices[feature], *notices),
        )

    return list(map(curve_set, asked))


def named_notices(
    models: Sequence[ComparedModel], notices: Sequence[Sequence[Notice]]
) -> list[Notice]:
    """Merge the models' notices. One that not every model has starts with its model's name."""
    merged = []
    for model, model_notices in zip(models, notices, strict=True):
        for notice in model_notices:
            prefix = "" if all(notice in others for others in notices) else f"{model.title}: "
            message, finding = prefix + notice.message, prefix + notice.finding
            merged.append(Notice(notice.code, message, finding, notice.minor))
    return list(dict.fromkeys(merged))


def _curves_of(
    model: ComparedModel,
    context: PDContext,
    grids: Mapping[Feature, np.ndarray],
    axes: Mapping[Feature, GridAxis],
    quiet: bool,
) -> dict[Feature, Curve]:
    """Return one model's curves, described in terms of the whole table's features and axes."""
    inputs = {feature: own for feature in grids if (own := model.model_feature(feature))}
    model_grids = {own: grids[feature] for feature, own in inputs.items()}
    computed = partial_dependence.curves(context, model_grids, quiet=quiet) if inputs else []
    curves = {
        feature: replace(
            curve,
            feature=feature.key,
            grid=grids[feature],
            axis=axes[feature],
            missing=curve.missing if axes[feature].missing else None,
        )
        for feature, curve in zip(inputs, computed, strict=True)
    }
    unused = {feature: grid for feature, grid in grids.items() if feature not in inputs}
    return curves | _flat_curves(context, unused, axes) if unused else curves


def _flat_curves(
    context: PDContext, grids: Mapping[Feature, np.ndarray], axes: Mapping[Feature, GridAxis]
) -> dict[Feature, Curve]:
    """Return the curves of features that a model does not take: its mean prediction everywhere."""
    data, outputs = context.data, context.data.model.outputs
    k = outputs.position(context.target)
    predicted = data.predict(data.table, context.rows)[:, [k]]
    moments = RunningMoments.of(predicted, context.row_weights)
    (mean,), (stderr,) = moments.mean, moments.standard_error(context.unit())
    return {
        feature: Curve(
            feature=feature.key,
            grid=grid,
            average=np.full(len(grid), mean),
            stderr=np.full(len(grid), stderr),
            ice=None,
            missing=float(mean) if axes[feature].missing else None,
            target=outputs.target(k),
            axis=axes[feature],
            quantity=outputs.quantity(k),
            scale=probability_scale(mean) if outputs.bounded else float(np.abs(predicted).mean()),
            method="model",
            notices=(*data.notices, *context.sampling),
        )
        for feature, grid in grids.items()
    }


def difference(curve_set: CurveSet) -> float:
    """Return how much the two least alike of the models' curves differ in shape."""

    def between(a: Curve, b: Curve) -> float:
        # A curve's importance is its standard deviation over the real rows.
        missing = None if a.missing is None or b.missing is None else a.missing - b.missing
        return importance(replace(a, average=a.average - b.average, missing=missing))

    return max(between(a, b) for a, b in combinations(curve_set.curves.values(), 2))


def ranked(sets: Sequence[CurveSet]) -> pd.DataFrame:
    """Return the features by `difference`, largest first, with their importance in each model."""
    frame = pd.DataFrame(
        {"feature": [one.feature for one in sets], "difference": list(map(difference, sets))}
    )
    for name, title in sets[0].titles.items():
        frame[f"importance: {title}"] = [importance(one.curves[name]) for one in sets]
    return frame.sort_values("difference", ascending=False, kind="stable", ignore_index=True)


def findings_of(
    compared: ComparedModels, output: int, ranking: pd.DataFrame
) -> Steps[list[Finding]]:
    """Search each model for findings, given the table that `ranked` returned.

    A finding about a model starts with its name. One about the data alone is listed only once.
    """
    findings: dict[str, Finding] = {}
    for k, model in enumerate(compared.models):
        context = model.for_output(output)
        start, end = k / len(compared.models), (k + 1) / len(compared.models)
        features = map(compared.table.feature, ranking.feature)
        pairs = zip(features, ranking[f"importance: {model.title}"], strict=True)
        effects = {own: size for feature, size in pairs if (own := model.model_feature(feature))}
        for finding in (yield from stage(find(context, effects), start, end)):
            is_about_model = finding.kind in ("split", "weak spot", "unhelpful")
            prefix = f"{model.title}: " if is_about_model else ""
            sentence = prefix + finding.sentence
            about = tuple(model.table_feature(feature.position) for feature in finding.features)
            # Each model may report another pair of collinear features, and one is enough.
            key = finding.kind if finding.kind == "twins" else sentence
            named = replace(finding, title=prefix + finding.title, sentence=sentence)
            findings.setdefault(key, replace(named, features=about))
    return list(findings.values())


def disagree(gaps: np.ndarray, decisions: np.ndarray | None) -> np.ndarray:
    """Return a mask of the rows on which the models disagree.

    With ``decisions``, of shape (rows, models), those are the rows that get different classes.
    Otherwise they are the tenth with the largest ``gaps`` between the models' predictions.
    """
    if decisions is not None:
        return np.ptp(decisions, axis=1) > 0
    known = gaps[~np.isnan(gaps)]
    cutoff = np.quantile(known, 1 - _DISAGREEING_SHARE) if len(known) else 0
    return (gaps >= cutoff) & (gaps > 0)


def disagreements(compared: ComparedModels, output: int) -> pd.DataFrame:
    """Return the table that `Comparison.disagreements` describes."""
    predictions, decisions = compared.predict(np.arange(compared.table.n_rows))
    outputs, predictions = compared.outputs, predictions[:, :, output]
    gaps = np.ptp(predictions, axis=1)
    rows = np.flatnonzero(disagree(gaps, decisions if outputs.classifies else None))
    rows = rows[np.argsort(-gaps[rows], kind="stable")]
    labels = pd.Index(compared.table.container.row_labels(rows), tupleize_cols=False)
    frame = pd.DataFrame({"position": rows, "gap": gaps[rows]}, index=labels)
    for k, model in enumerate(compared.models):
        frame[f"prediction: {model.title}"] = predictions[rows, k]
        if outputs.classifies:
            frame[f"decision: {model.title}"] = [outputs.labels[c] for c in decisions[rows, k]]
    return frame
