"""What each view's report holds: its own panes, prepared for every choice a reader can make."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pdlime_widgets.charts.dependence import OwnLine, own_marks
from pdlime_widgets.charts.page import mark_json
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.features import Feature
from pdlime_widgets.core.formatting import count_of, format_value
from pdlime_widgets.core.instance_set import InstanceSet
from pdlime_widgets.core.limits import REPORT_BYTES, REPORT_INSTANCES
from pdlime_widgets.core.positions import read_chosen
from pdlime_widgets.core.progress import Progress, track
from pdlime_widgets.core.table import Table
from pdlime_widgets.dependence.overview import importance, leading_features
from pdlime_widgets.lime.instance_sets import Texts
from pdlime_widgets.report.page import Report
from pdlime_widgets.ui import blocks, dependence, weights
from pdlime_widgets.ui.blocks import Screen
from pdlime_widgets.ui.cells import holdings, least_bytes
from pdlime_widgets.ui.dependence import PDView
from pdlime_widgets.ui.dependence_state import PDState
from pdlime_widgets.ui.explorer import whatif
from pdlime_widgets.ui.explorer.overview import thumbnails
from pdlime_widgets.ui.explorer.state import own_lines
from pdlime_widgets.ui.explorer.view import ExplorerView
from pdlime_widgets.ui.head import head_pane
from pdlime_widgets.ui.lesson import LessonView, lesson_screen
from pdlime_widgets.ui.lime import ListView
from pdlime_widgets.ui.lime_state import LimeState
from pdlime_widgets.ui.listing import Listing
from pdlime_widgets.ui.view import View

_MOST_FEATURES = 40


def report_of(view: View[Any], chosen: Any) -> Report:
    """``chosen`` is the user's ``instances``."""
    if isinstance(view, LessonView):
        return _lesson(view, chosen)
    assert isinstance(view, PDView | ListView | ExplorerView)
    instances = view.instances
    positions = chosen
    if chosen is not None:
        chosen = read_chosen("instances", chosen, len(instances), instances.given, REPORT_INSTANCES)
        positions = REPORT_BYTES.collect(chosen, lambda at: least_bytes(instances, at))
    instances.refits.refresh()
    view.change({}, recheck=False)
    about = f"Data: {count_of(len(instances), instances.noun)}. Seed: {instances.seed}."
    head = head_pane(instances, None, live=False)
    name = instances.model.name
    report = Report(name, view.layout, {"head": head}, [f"Model: {name}. {about}"])
    if isinstance(view, PDView):
        return _dependence(report, view, positions or [])
    return (_explorer if isinstance(view, ExplorerView) else _list)(report, view, positions)


def _dependence(report: Report, view: PDView, positions: list[int]) -> Report:
    report.title += ": partial dependence"
    output = view.instances.model.outputs.position(view.state.target)
    predictions = _add_table(report, view.instances, positions, output, "foot")
    report.instances = [{"panes": {}} for _ in positions]
    _add_curves(report, view.state, positions, predictions, view.progress)
    return report


def _list(report: Report, view: Any, positions: list[int] | None) -> Report:
    report.title += ": predictions explained"
    instances, left_out = view.instances, 0
    if positions is not None and isinstance(instances, Texts):
        # A text without words must not stop the export of the others.
        asked, positions = positions, list(filter(instances.has_words, positions))
        left_out = len(asked) - len(positions)
    draw = partial(view.explanation_panes, live=False)
    _add_explanations(report, view.state.lime, positions, draw, view.list_pane)
    if left_out:
        report.holds.append(f"Left out, with no words to explain: {count_of(left_out, 'text')}.")
    return report


def _explorer(report: Report, view: Any, positions: list[int] | None) -> Report:
    report.title += ": what the model predicts, and why"
    state, items, predictions = view.state, [], []
    opening: list[tuple[dict[str, Any], Feature]] = []

    def draw(lime: LimeState) -> Screen:
        items.append(lime.item)
        predictions.append(lime.result.prediction)
        rows, is_edited = weights.weight_rows(lime.result), lime is state.lime and state.edits
        opening.extend(zip(rows, lime.weighted_features(), strict=False))
        edits = ", ".join(f"{f.name} = {format_value(value)}" for f, value in state.edits.items())
        modes = [whatif.edit_mode(state, live=False) if is_edited else None]
        side = [
            blocks.controls(title=whatif.heading(state) if is_edited else f"Why {lime.title}?"),
            blocks.sentence(lime.result.summary),
            blocks.sentence(f"This row is edited: {edits}.") if is_edited else None,
            blocks.modes([*modes, weights.group_mode(lime, live=False)]),
            weights.weights_block(lime.result, rows),
            blocks.notices(n for n in lime.result.notices if n.code != "weak_model"),
        ]
        return {"side": side}

    _add_explanations(report, state.lime, positions, draw, "foot")
    charts = _add_curves(report, state.pd, items, predictions, view.progress)
    for row, feature in opening:
        row["opens"] = charts.get(state.table.feature_at(feature.columns[0]))
    return report


def _lesson(view: LessonView, chosen: Any) -> Report:
    if chosen is not None:
        raise InputError("A lesson has no instances to choose. Call save_html with a path only.")
    state = view.state
    tour = {name: type(state)().changed(changes) for name, changes in state.tour.items()}
    states, steps = {"As saved": state, **tour}, []
    for k, one in enumerate(states.values()):
        tabs = blocks.control("tabs", "instance", "Step", k, options=list(states))
        head = [blocks.controls(tabs, note="Choose each step in turn, and see what changes.")]
        steps.append({"panes": {**lesson_screen(one, live=False), "head": head}})
    made = ["Every number comes from its engines, calling the model, with fixed seeds."]
    holds = ["All data in this file is synthetic."]
    return Report(state.title, view.layout, {}, made, holds, instances=steps)


def _add_explanations(
    report: Report,
    current: LimeState,
    positions: list[int] | None,
    draw: Callable[[LimeState], Screen],
    table_pane: str,
) -> None:
    """By default the report holds the current instance. That keeps its edits if it is chosen."""
    chosen: list[Any] = [current.position] if positions is None else positions
    explainer = current.explainer
    # One at a time: a neighborhood can be large, and the report needs only its panes.
    states = (
        current if at == current.position else current.changed({"instance": at}, False)
        for at in track(chosen, len(chosen), "Report", explainer.progress)
    )
    report.instances = [{"panes": draw(state)} for state in states]
    report.instance = chosen.index(current.position) if current.position in chosen else 0
    if chosen == [None]:
        report.holds.append(f"This file holds one {current.instances.noun} of your own.")
    rows = [at for at in chosen if at is not None]
    _add_table(report, current.instances, rows, current.output, table_pane)
    result = current.result
    how = f"{result.n_samples:,} samples" if result.n_samples else "exact weights"
    report.made.append(
        f"LIME with {explainer.description}, kernel width {format_value(current.kernel_width)}, "
        f"K = {current.n_features or 'all'}, {explainer.selection} selection, "
        f"ridge {explainer.ridge:g}, {how}; method: {result.method}."
    )


def _add_table(
    report: Report, instances: InstanceSet, positions: list[int], output: int | None, pane: str
) -> list[float]:
    """List the included instances, and return their predictions."""
    noun = instances.noun
    if not positions:
        report.holds.append(f"It holds no single {noun} of the data.")
        return []
    listing = Listing(instances).changed({}, output, None)
    rows = listing.rows_of(np.array(positions))
    classifies = instances.model.outputs.classifies
    table = listing.block() | {
        "headers": [{**header, "fixed": True} for header in listing.headers],
        "rows": [
            row | {"position": k, "mistake": row["mistake"] and classifies}
            for k, row in enumerate(rows)
        ],
        "total": len(rows),
    }
    report.panes[pane] = [blocks.controls(title=count_of(len(rows), noun)), table]
    labels = "" if instances.truth is None else " and true labels"
    report.holds.append(
        f"This file holds {count_of(len(rows), noun)} of the data, {holdings(instances)}, "
        f"their predictions{labels}, and no other single {noun}."
    )
    return listing.outcomes.values(positions).tolist()


def _add_curves(
    report: Report,
    state: PDState,
    rows: Sequence[int | Table],
    predictions: Sequence[float],
    progress: Progress,
) -> dict[Feature, int]:
    """Add each feature's pane, and the rows' own lines on it. Return where each feature is."""
    context, curves, entries = replace(state.context, target=state.target), {}, {}
    features = leading_features(context, state.feature, _MOST_FEATURES, progress)
    for feature in track(features, len(features), "Report", progress):
        one = state.changed({"feature": feature.key, "second_feature": None}, False)
        curves[feature] = replace(one.curve, ice=None), importance(one.curve)
        entries[feature] = _entry(one, own_lines(one, rows, predictions, "selected row"))
    order = {f: k for k, f in enumerate(sorted(features, key=lambda f: -curves[f][1]))}
    shown = [entries[feature] for feature in order]
    shown += [_entry(state, [])] if state.surface else []
    names = [feature.name for feature in order]
    names += [" × ".join(feature.name for feature in state.features)] * bool(state.surface)
    for k, entry in enumerate(shown):
        entry["blocks"][0] = blocks.controls(blocks.select("feature", "Feature", names, k))
    for k, instance in enumerate(report.instances):
        instance["marks"] = [entry["marks"][k] if entry["marks"] else [] for entry in shown]
    report.features = [{"blocks": entry["blocks"], "own": entry["own"]} for entry in shown]
    report.feature = len(order) if state.surface else order[state.feature]
    block, note = thumbnails(curves, order, None)
    report.panes["list"] = [block, blocks.sentence(note, "muted")]

    d = state.table.n_columns
    some = f" for the top {len(order)} of {d:,} features" * (len(order) < d)
    report.made.append(
        f"Partial dependence over {len(state.context.rows):,} rows{some}; "
        f"method: {state.curve.method}."
    )
    report.holds.append(
        "The curves show each feature's grid values (for a category, the names of its levels) "
        "and how many rows lie near each."
    )
    return order


def _entry(state: PDState, lines: Sequence[OwnLine]) -> dict[str, Any]:
    """Return a pane with the first line on its chart, and how each line's marks differ from it."""
    marks: dict[str, Any] = {"own": lines[0], "room": [own.line for own in lines]} if lines else {}
    pane = dependence.pane(state, live=False, **marks)
    chart = next(block["chart"] for block in pane if block and "chart" in block)
    drawn = [[mark_json(chart, m) for m in own_marks(state.curve, o, state.centred)] for o in lines]
    differ = [
        [{k: v for k, v in mark.items() if v != first[k]} for mark, first in pairs]
        for pairs in (zip(own, drawn[0], strict=True) for own in drawn)
    ]
    at = next((k for k, m in enumerate(chart.marks) if lines and m.label == lines[0].label), 0)
    return {"blocks": [None, *pane], "own": at, "marks": differ}
