"""The whole model: thumbnails, importances, pairs and typical rows, filled in between actions."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pdlime_widgets.analyses.dependence import classes
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.interactions import interaction_steps
from pdlime_widgets.analyses.dependence.overview import importance, quick_curves, quick_rows
from pdlime_widgets.analyses.diagnostics.own_importance import own_importance
from pdlime_widgets.analyses.lime.tabular.global_summary import GlobalSummary, summarize
from pdlime_widgets.charts.classes import classes_thumbnail
from pdlime_widgets.charts.dependence import thumbnail_chart, y_extent
from pdlime_widgets.charts.weights import ranking_chart
from pdlime_widgets.core.formatting import count_of, format_prediction, format_share
from pdlime_widgets.core.progress import Steps, stage
from pdlime_widgets.data.features import Feature
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet
from pdlime_widgets.ui import blocks
from pdlime_widgets.ui.blocks import Block, Pane
from pdlime_widgets.ui.explorer.findings import Audit, listed_findings
from pdlime_widgets.ui.explorer.state import OVERVIEWS, ExplorerState
from pdlime_widgets.ui.jobs import Job, Work, of_steps, progress_blocks
from pdlime_widgets.ui.parsing import as_flag, as_pair, as_text, choose
from pdlime_widgets.ui.view import Actions, Changes

_PAGE = 100

Curves = Mapping[Feature, tuple[Curve | CurveSet, float]]
"""Each feature's curve, or those of all its classes, and its importance."""


class Overview(NamedTuple):
    curves: Job[Curves]
    measures: Job[tuple[GlobalSummary, tuple[str, np.ndarray] | None] | None]
    pairs: Job[Any]
    audit: Audit

    @classmethod
    def of(cls, state: ExplorerState, remember: Callable[..., Any]) -> "Overview":
        """Return the jobs, each begun again only if what it depends on has changed."""
        pd, explainer = state.pd, state.lime.explainer
        context = pd.overview_context
        model = context.target, pd.version
        move_with = _standing_move(state)
        curves = partial(Job[Curves], "Drawing curves", partial(_curves, context, move_with), {})
        measures = partial(of_steps, "Explaining rows", partial(_measures, context, explainer))
        pairs = partial(of_steps, "Ranking pairs", partial(_rank_pairs, context))
        drawing = remember("curves", (*model, move_with), curves)
        return cls(
            drawing,
            remember("measures", (*model, explainer), measures),
            remember("pairs", model, pairs),
            Audit.of(state, remember, drawing),
        )

    @property
    def jobs(self) -> list[Job]:
        return [self.curves, self.audit.findings, self.measures, self.pairs]

    def needed(self, tab: str) -> list[Job]:
        """Return the jobs that a tab waits for."""
        jobs: dict[str, list[Job]] = {"curves": [self.curves], "pairs": [self.pairs]}
        jobs["findings"] = [self.audit.findings]
        return jobs.get(tab, [self.curves] * (tab == "importance") + [self.measures])


def _standing_move(state: ExplorerState) -> Any:
    return None if state.pd.move_here else state.pd.move_with


def _curves(context: PDContext, move_with: Any, found: Curves) -> Work[Curves]:
    for step in quick_curves(context, move_with):
        if step:
            found = {**found, **{f: (curve, importance(curve)) for f, curve in step.items()}}
        yield len(found) / len(context.table.features), found


def _measures(context: PDContext, explainer: Any) -> Steps[Any]:
    summary = yield from stage(summarize(explainer, context.target), 0, 0.8)
    outputs = context.data.model.outputs
    output = None if classes.covers_every_class(context) else outputs.position(context.target)
    return summary, (yield from stage(own_importance(context.data, output), 0.8, 1))


def _rank_pairs(context: PDContext) -> Steps[Any]:
    frames = yield from classes.for_each_class(context, interaction_steps)
    return classes.mean_interactions(context, frames)


def actions(state: ExplorerState, found: Overview) -> Actions:
    keys = state.table.keys

    def pair(sent: Any) -> Changes:
        a, b = (choose(keys, j) for j in as_pair(sent))
        return {"feature": a, "second_feature": b}

    def stop(sent: Any) -> Changes:
        for job in found.jobs:
            job.pause(as_flag(sent))
        return {}

    return {
        **found.audit.actions(),
        "pair": pair,
        "overview": lambda sent: {"overview": choose(list(OVERVIEWS), sent)},
        "find": lambda sent: {"find": as_text(sent)},
        "overview_page": lambda sent: {"overview_page": choose(range(10_000), sent)},
        "finding": stop,
    }


def pane(state: ExplorerState, found: Overview) -> Pane:
    findings = found.audit.findings.value
    titles = OVERVIEWS | ({"findings": f"Findings ({len(findings)})"} if findings else {})
    tabs = blocks.tabs("overview", "Overview", titles, state.overview)
    draw = {"curves": _thumbnails, "importance": _importances, "pairs": _pairs, "typical": _picks}
    draw["findings"] = _findings
    paged = _Paged(state)
    body, note = draw[state.overview](state, found, paged)
    if paged.entries and not paged.total:
        body, note = None, "Nothing matches. Clear the search."
    pager = blocks.pager("overview_page", paged.page, _PAGE, paged.total)
    return [
        blocks.controls(tabs, blocks.search("find", "Find a feature", state.find), *pager),
        body and body | {"subject": f"{state.overview} {state.find} {paged.page}"},
        blocks.sentence(note, "muted") if note else None,
    ]


def progress_pane(state: ExplorerState, found: Overview) -> Pane:
    """It is apart from the list, which is too long to send again at each step."""
    return progress_blocks("finding", [*found.needed(state.overview), *found.jobs])


class _Paged:
    """Keeps one page of the entries whose names match the search, and counts them."""

    def __init__(self, state: ExplorerState) -> None:
        self._query, self.page = state.find.casefold(), state.overview_page
        self.entries = self.total = 0

    def __call__(self, names: Mapping[Any, str]) -> list[Any]:
        kept = [entry for entry, name in names.items() if self._query in name.casefold()]
        self.entries, self.total = len(names), len(kept)
        self.page = min(self.page, max(len(kept) - 1, 0) // _PAGE)
        return kept[self.page * _PAGE :][:_PAGE]


def _ranked(curves: Curves) -> dict[Feature, str]:
    return {feature: feature.name for feature in sorted(curves, key=lambda f: -curves[f][1])}


def thumbnails(
    curves: Curves, opens: Mapping[Feature, int], selected: Feature | None
) -> tuple[Block, str]:
    """Return those of the curves that a click ``opens``, and a sentence on their shared axis."""
    every = [line for drawn, _ in curves.values() for line in _each_curve(drawn)]
    scale = max(curve.scale for curve in every)
    extent = y_extent([curve.average for curve in every], scale)
    items = [
        {
            "name": feature.name,
            "opens": sent,
            "selected": feature == selected,
            **_thumbnail(*curves[feature], extent),
        }
        for feature, sent in opens.items()
    ]
    low, high = (format_prediction(end, max(scale, extent[1] - extent[0])) for end in extent)
    first = next(iter(curves.values()))[0]
    quantity = first.class_quantity if isinstance(first, CurveSet) else first.quantity
    note = f"Average {quantity}, most important first, all from {low} to {high}."
    return {"kind": "thumbnails", "items": items}, note


def _each_curve(drawn: Curve | CurveSet) -> list[Curve]:
    return list(drawn.curves.values()) if isinstance(drawn, CurveSet) else [drawn]


def _thumbnail(drawn: Curve | CurveSet, size: float, extent: tuple[float, float]) -> dict[str, Any]:
    scale = max(curve.scale for curve in _each_curve(drawn))
    chart = (
        classes_thumbnail(drawn, extent)
        if isinstance(drawn, CurveSet)
        else thumbnail_chart(drawn, extent)
    )
    return {"hint": f"importance {format_prediction(size, scale)}", "chart": chart}


def _thumbnails(state: ExplorerState, found: Overview, paged: _Paged) -> tuple[Block | None, str]:
    pd, curves = state.pd, found.curves.value
    if not curves:
        return None, ""
    opens = {feature: feature.position for feature in paged(_ranked(curves))}
    if pd.feature in curves:  # It keeps its place, but is drawn as it is beside the list.
        curves = {**curves, pd.feature: (pd.overview_curve, importance(pd.overview_curve))}
    block, note = thumbnails(curves, opens, None if pd.surface else pd.feature)
    block["complete"] = found.curves.done and not state.find and not paged.page
    move_with = _standing_move(state)
    rows = count_of(len(quick_rows(pd.context, move_with)), "row")
    return block, f"{note} From {rows}{', moving together' * (move_with is not None)}."


def _findings(state: ExplorerState, found: Overview, paged: _Paged) -> tuple[Block | None, str]:
    return listed_findings(found.audit.findings.value, state.pd.context.data, state.find)


def _importances(state: ExplorerState, found: Overview, paged: _Paged) -> tuple[Block | None, str]:
    table, curves = state.table, found.curves.value
    features = map(table.feature_at, range(table.n_columns))
    note = classes.coverage_note(state.pd.overview_context)
    spreads = [curves[feature][1] if feature in curves else np.nan for feature in features]
    measures = {"Spread of its curve": np.array(spreads)}
    if found.measures.value is not None:
        summary, own = found.measures.value
        measures |= {"Mean |LIME weight|": summary.mean_weights, **dict([own] if own else [])}
        note += (
            f" LIME weights{' of groups' * state.lime.grouped} are averaged over "
            f"{count_of(summary.explained, 'row')}; "
            "one that cannot be told from zero counts as zero."
        )
    entries = [(f.position, f.name, f.position) for f in paged(_ranked(curves))]
    chosen = None if state.pd.surface else state.pd.feature.position
    return ranking("feature", entries, measures, chosen), note.strip()


def _pairs(state: ExplorerState, found: Overview, paged: _Paged) -> tuple[Block | None, str]:
    pairs, table = found.pairs.value, state.table
    if pairs is None:
        return None, ""
    strong = pairs[pairs.strength > 0]
    if not len(strong):
        return None, f"No two features interact. {pairs.attrs['note']}"
    both = [(table.feature(a), table.feature(b)) for a, b in zip(strong.a, strong.b, strict=True)]
    names = {i: f"{a.name} × {b.name}" for i, (a, b) in enumerate(both)}
    entries = [(i, names[i], [f.position for f in both[i]]) for i in paged(names)]
    measures = {
        "Strength: the effect that only the pair has": strong.strength.to_numpy(),
        "H²: its share of their joint effect": strong.h2.to_numpy(),
    }
    chosen = [feature.position for feature in state.pd.features]
    return ranking("pair", entries, measures, chosen), pairs.attrs["note"]


def _picks(state: ExplorerState, found: Overview, paged: _Paged) -> tuple[Block | None, str]:
    if found.measures.value is None:
        return None, ""
    summary = found.measures.value[0]
    pick, labels = summary.pick, state.lime.instances.shown_labels(summary.pick.positions)
    outputs = state.lime.instances.model.outputs
    quantity = pick.explanations[0].quantity
    if state.pd.all_classes:
        quantity = f"{outputs.measure} of the predicted class"
        decided = (outputs.names[outputs.position(one.target)] for one in pick.explanations)
        labels = [f"{label}, “{name}”" for label, name in zip(labels, decided, strict=True)]
    names = {
        i: f"row {labels[i]}: {', '.join(explanation.labels[:2])}"
        for i, explanation in enumerate(pick.explanations)
    }
    entries = [(i, names[i], int(pick.positions[i])) for i in paged(names)]
    said = {quantity: np.array([e.prediction for e in pick.explanations])}
    note = (
        f"Typical rows, with their largest weights. SP-LIME picked them from "
        f"{count_of(summary.explained, 'row')}; they cover {format_share(pick.coverage)} of the "
        "features' importance."
    )
    return ranking("instance", entries, said, state.original.instance), note


def ranking(
    action: str,
    entries: Sequence[tuple[int, str, Any]],
    measures: Mapping[str, np.ndarray],
    selected: Any,
) -> Block:
    """``entries`` hold a position in the measures, a name, and what a click sends."""
    at, names = [i for i, _, _ in entries], [name for _, name, _ in entries]
    tops = {title: float(np.nanmax(np.abs(v), initial=0)) or 1.0 for title, v in measures.items()}

    def numbers(i: int) -> list[str]:
        cells = ((values[i], 2 * tops[title]) for title, values in measures.items())
        return ["–" if np.isnan(v) else format_prediction(v, scale) for v, scale in cells]

    return {
        "kind": "ranking",
        "action": action,
        "charts": [ranking_chart(name, names, v[at], tops[name]) for name, v in measures.items()],
        "items": [
            {"name": name, "opens": opens, "selected": opens == selected, "numbers": numbers(i)}
            for i, name, opens in entries
        ],
    }
