"""What a widget's report holds: its screen, and those that a reader's choices would lead to."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pdlime_widgets.analyses.comparison.compared_models import ComparedModel
from pdlime_widgets.analyses.comparison.differences import disagreements
from pdlime_widgets.analyses.dependence.overview import importance, leading_features
from pdlime_widgets.analyses.lime.instance_sets import Texts
from pdlime_widgets.charts.dependence import OwnLine, own_marks
from pdlime_widgets.charts.description import Dots
from pdlime_widgets.charts.page import mark_json
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import count_of, format_value, join_words
from pdlime_widgets.core.limits import REPORT_BYTES, REPORT_INSTANCES
from pdlime_widgets.core.progress import Progress, finish, track
from pdlime_widgets.data.features import Feature
from pdlime_widgets.data.positions import read_chosen
from pdlime_widgets.models.instance_set import InstanceSet
from pdlime_widgets.report import tables
from pdlime_widgets.report.page import Section
from pdlime_widgets.report.picture import Picture
from pdlime_widgets.report.privacy import Privacy, pd_of, without_rare_levels
from pdlime_widgets.report.provenance import origin
from pdlime_widgets.report.redaction import FEW_ROWS
from pdlime_widgets.report.static import linked, still, still_screen
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet
from pdlime_widgets.ui import blocks
from pdlime_widgets.ui.blocks import Block, Pane, Screen, every_block
from pdlime_widgets.ui.cells import holdings, least_bytes
from pdlime_widgets.ui.comparison.rows import ComparedRows, Disagreements
from pdlime_widgets.ui.comparison.view import ComparisonView
from pdlime_widgets.ui.explorer.findings import listed_findings
from pdlime_widgets.ui.explorer.overview import thumbnails
from pdlime_widgets.ui.explorer.state import own_lines
from pdlime_widgets.ui.explorer.view import ExplorerView
from pdlime_widgets.ui.lime_state import LimeState
from pdlime_widgets.ui.listing import Listing
from pdlime_widgets.ui.view import View

_MOST_FEATURES = 40
_CURVES_HOLD = (
    "The curves show each feature's grid values and how many rows lie near each. They name no "
    f"level that {FEW_ROWS} share, unless an included row has it."
)
_TITLES = {
    "dependence": "partial dependence",
    "explorer": "what the model predicts, and why",
}


class _Row(NamedTuple):
    """An included instance, with the panes that explain it."""

    item: Any
    label: str
    prediction: float
    panes: Screen
    scale: float | None = None  # How its explanation rounds its prediction.


def part_of(view: View[Any], asked: Any) -> Section:
    """``asked`` is the user's ``instances``."""
    instances, progress = view.instances, view.progress
    title = f"{instances.name}: {_subject(view)}"
    part = Section("", title)
    chosen = _chosen(view, asked, part)
    instances.refits.refresh()
    view.change({}, recheck=False)
    view.complete()
    part.made.append(origin(instances))
    positions = [at for at in chosen if at is not None]
    privacy = Privacy(view, positions)
    features = privacy.with_curves(_features(view, progress))
    view = privacy.opened(_opened_on(view, chosen), features)
    lime = _lime(view)
    first = chosen.index(lime.position) if lime and chosen else 0
    rows = list(_rows(view, chosen, privacy, progress))
    scales = [row.scale for row in rows[: len(positions)]] if lime else None
    table = _table(instances, positions, _output(view), scales)
    panes = _shared_panes(view, table, privacy)
    data: dict[str, Any] = {"layout": view.layout, "panes": panes, "features": [], "feature": 0}
    data["instances"] = [{"panes": row.panes, "label": row.label} for row in rows]
    data["instance"] = first

    opens: dict[tuple[str, Any], int] = {("instance", at): k for k, at in enumerate(chosen)}
    if isinstance(view, ComparisonView):
        panes["head"] = [_with_disagreements(block, view) for block in panes["head"]]
    if features and isinstance(view, ComparisonView):
        opens |= _add_comparisons(part, data, view, features, privacy, progress)
    elif features:
        opens |= _add_curves(part, data, view, features, rows, privacy, progress)
    if isinstance(view, ExplorerView | ComparisonView) and view.state.overview != "findings":
        panes["list"] = [*panes["list"], *_findings(view)]
    if isinstance(view, ComparisonView):
        each = zip(view.state.rivals.models, view.state.limes, strict=True)
        part.made += [f"For {model.title}, {_lime_settings(own)}" for model, own in each]
    elif lime and rows:
        part.made.append(_lime_settings(lime))
    part.holds = [*_holdings(instances, chosen, panes), *part.holds, *privacy.left_out]

    def target(action: str, sent: Any) -> int | None:
        return opens.get((action, tuple(sent) if isinstance(sent, list) else sent))

    part.data = linked(data, target)
    shown = {**panes, **(rows[first].panes if rows else {})}
    shown |= {"main": data["features"][data["feature"]]["blocks"]} if data["features"] else {}
    part.still = finish(Picture().of_still(shown))
    if table:
        headers = [header["title"] for header in table["headers"]]
        part.paper = f"<h2>{_heading(instances, table)}</h2>"
        part.paper += tables.for_paper(headers, [row["cells"] for row in table["rows"]])
    return part


def _subject(view: View[Any]) -> str:
    if isinstance(view, ComparisonView):
        return "where the models differ"
    return _TITLES.get(view.layout, "predictions explained")


def _lime(view: View[Any]) -> LimeState | None:
    return getattr(view.state, "lime", None)


def _pd(view: View[Any]) -> Any:
    return pd_of(view.state)


def _output(view: View[Any]) -> int | None:
    lime = _lime(view)
    return lime.output if lime else view.instances.model.outputs.position(_pd(view).target)


def _chosen(view: View[Any], asked: Any, part: Section) -> list[Any]:
    """Return the positions to include. None stands for an instance of the user's own."""
    instances, lime = view.instances, _lime(view)
    if asked is None:
        return [lime.position] if lime else []
    asked = read_chosen("instances", asked, len(instances), instances.given, REPORT_INSTANCES)
    chosen = asked = REPORT_BYTES.collect(asked, lambda at: least_bytes(instances, at))
    if isinstance(instances, Texts):  # One without words must not stop the export of the others.
        chosen = list(filter(instances.has_words, asked))
    if len(chosen) < len(asked):
        left_out = count_of(len(asked) - len(chosen), instances.noun)
        part.holds.append(f"Left out, with no words to explain: {left_out}.")
    if not chosen and not _pd(view):
        cause = "has only those with no words" if asked else "is empty"
        raise InputError(
            f"instances {cause}, so there is nothing to explain. Pass at least one "
            f"{instances.noun}'s position, or leave instances out for the selected one."
        )
    if chosen and lime and lime.position not in chosen and _is_edited(view.state):
        part.holds.append(f"It includes {lime.name}, which was being edited on the screen.")
        return [*chosen, lime.position]
    return chosen


def _is_edited(state: Any) -> bool:
    """Return whether the user has changed the selected instance, or has given one of their own."""
    return bool(getattr(state, "edits", None) or state.lime.removed or state.lime.position is None)


def _opened_on(view: View[Any], chosen: list[Any]) -> View[Any]:
    """The screen's own instance is shown only if it is among those chosen."""
    lime = _lime(view)
    if lime is None or lime.position in chosen:
        return view.fork({})
    return view.fork({"instance": chosen[0]} if chosen else {"below": "rows"})


def _rows(
    view: View[Any], chosen: list[Any], privacy: Privacy, progress: Progress
) -> Iterator[_Row]:
    instances, current = view.instances, _lime(view)
    if current is None:
        predictions = instances.predict(np.array(chosen))[:, _output(view)] if chosen else []
        found = zip(chosen, instances.shown_labels(chosen), predictions, strict=True)
        yield from (_Row(at, f"row {label}", value, {}) for at, label, value in found)
        return
    # One at a time: a neighborhood can be large, and the report needs only its panes.
    for at in track(chosen, len(chosen), "Report", progress):
        one = view if at == current.position else view.fork({"instance": at})
        lime, own = one.state.lime, getattr(one.state, "own", None)
        panes = still_screen(privacy.panes(one, _own_panes(view)))
        scale = getattr(one.state, "original", lime).result.scale
        yield _Row(lime.item, own.label if own else lime.name, lime.result.prediction, panes, scale)


def _own_panes(view: View[Any]) -> list[str]:
    """Return the panes that are about one instance."""
    return ["main", "side"] if view.layout == "media" else ["side"] * bool(_lime(view))


def _table(
    instances: InstanceSet, positions: list[int], output: int | None, scales: Any
) -> Block | None:
    if not positions:
        return None
    whole = Disagreements(instances) if isinstance(instances, ComparedRows) else Listing(instances)
    listing = whole.changed({}, output, None)
    classifies = instances.model.outputs.classifies
    return listing.block() | {
        "headers": [{**header, "fixed": True} for header in listing.headers],
        "rows": [
            row | {"position": k, "mistake": row["mistake"] and classifies}
            for k, row in enumerate(listing.rows_of(np.array(positions), scales))
        ],
        "total": len(positions),
    }


def _heading(instances: InstanceSet, table: Block) -> str:
    return f"{table['total']:,} of {count_of(len(instances), instances.noun)}"


def _shared_panes(view: View[Any], table: Block | None, privacy: Privacy) -> dict[str, Pane]:
    """Return the panes that no choice changes, with the included instances as their table."""
    listed = [blocks.controls(title=_heading(view.instances, table)), table] if table else []

    def relisted(pane: Pane) -> Pane:
        if any(block and block["kind"] == "instances" for block in pane):
            return listed
        return [
            blocks.columns(*filter(None, map(relisted, b["parts"]))) if b and "parts" in b else b
            for b in pane
        ]

    taken = [*_own_panes(view), *["main"] * bool(_pd(view) or isinstance(view, ComparisonView))]
    screen = still_screen(privacy.panes(view, view.screen.keys() - taken))
    panes = {name: relisted(pane) for name, pane in screen.items()}
    if not any(block is table for pane in panes.values() for block in every_block(pane)):
        panes["rows" if "foot" in panes else "foot"] = listed
    return {name: pane for name, pane in panes.items() if _has_content(pane)}


def _has_content(pane: Pane) -> bool:
    return any(block["kind"] != "columns" for block in every_block(pane))


def _add_curves(
    part: Section,
    data: dict[str, Any],
    view: View[Any],
    features: Sequence[Feature],
    rows: Sequence[_Row],
    privacy: Privacy,
    progress: Progress,
) -> dict[tuple[str, Any], int]:
    """Add each feature's pane, with the rows' own lines. Return what each click opens."""
    state, curves, entries = _pd(view), {}, {}
    for feature in track(features, len(features), "Report", progress):
        one = privacy.on_feature(view, feature)
        curve = _pd(one).overview_curve
        curves[feature] = privacy.redact(curve), importance(curve)
        entries[feature] = _entry(one, rows, data["instance"], privacy)
    order = {f: k for k, f in enumerate(sorted(features, key=lambda f: -curves[f][1]))}
    shown, names = [entries[feature] for feature in order], [feature.name for feature in order]
    opens: dict[tuple[str, Any], int] = {
        ("feature", j): k for feature, k in order.items() for j in feature.columns
    }
    if state.surface:
        opens["pair", tuple(feature.position for feature in state.features)] = len(shown)
        shown.append(_entry(view, [], 0, privacy))
        names.append(" × ".join(feature.name for feature in state.features))
    for k, (pane, own, _) in enumerate(shown):
        choice = {"feature": blocks.select("feature", "Feature", names, k)}
        data["features"].append({"blocks": still(pane, choice), "own": own})
    for k, instance in enumerate(data["instances"]):
        instance["marks"] = [marks[k] if marks else [] for _, _, marks in shown]
    data["feature"] = len(order) if state.surface else order[state.feature]
    if "list" not in data["panes"]:
        block, note = thumbnails(curves, {feature: feature.position for feature in order}, None)
        data["panes"]["list"] = [block, blocks.sentence(note, "muted")]

    d, drawn = len(state.table.features), [curve for curve, _ in curves.values()]
    some = f" for {len(order)} of {d:,} features" * (len(order) < d)
    part.made.append(
        f"Partial dependence over {len(state.context.rows):,} rows{some}; "
        f"method: {_methods(drawn)}."
    )
    part.holds.append(_CURVES_HOLD)
    return opens


def _methods(curves: Iterable[Curve | CurveSet]) -> str:
    return join_words(dict.fromkeys(curve.method for curve in curves))


def _add_comparisons(
    part: Section,
    data: dict[str, Any],
    view: ComparisonView,
    features: Sequence[Feature],
    privacy: Privacy,
    progress: Progress,
) -> dict[tuple[str, Any], int]:
    """Add the models' curves where they differ most. Return what each click opens."""
    state = view.state
    drawn: dict[ComparedModel, list[Curve]] = {model: [] for model in state.rivals.models}
    for k, feature in enumerate(track(features, len(features), "Report", progress)):
        one = privacy.on_feature(view, feature)
        choice = {"feature": blocks.select("feature", "Feature", (f.name for f in features), k)}
        pane = privacy.panes(one, ["main"])["main"]
        data["features"].append({"blocks": still(pane, choice), "own": 0})
        for model, curves in drawn.items():
            curves += [one.state.curves.curves[model.name]] * bool(model.own(feature))
    data["feature"] = features.index(state.feature)
    each = (f"{_methods(curves)} for {model.title}" for model, curves in drawn.items() if curves)
    part.made.append(
        f"Partial dependence over {len(state.rivals.first.rows):,} rows; method: {'; '.join(each)}."
    )
    part.holds.append(_CURVES_HOLD)
    return {("feature", feature.position): k for k, feature in enumerate(features)}


def _with_disagreements(head: Any, view: ComparisonView) -> Block:
    """The widget counts them above its table, which a report replaces with the chosen rows."""
    rivals, rows = view.state.rivals, count_of(len(view.instances), "row")
    gaps = disagreements(rivals, view.state.output).gap
    said = f"The models disagree on {len(gaps):,} of {rows}."
    if len(gaps) and not rivals.outputs.classifies:
        least, most = format_value(gaps.min(), 3), format_value(gaps.max(), 3)
        said = f"The models disagree most on {len(gaps):,} of {rows}, by {least} to {most}."
    return head | {"note": f"{head['note']}\n{said}"}


def _findings(view: ExplorerView | ComparisonView) -> Pane:
    """A reader has no tab for them, so they follow the list that was open."""
    found = view.findings()
    body, _ = listed_findings(found, view.instances.data)
    rules = [rule for finding in found for rule in finding.rules]
    return without_rare_levels([blocks.controls(title="Findings"), body], rules) if body else []


def _features(view: View[Any], progress: Progress) -> list[Feature]:
    """Return those to draw. The screen's own ranking of a wide table is used, if it has one."""
    if isinstance(view, ComparisonView):
        ranked = map(view.state.table.feature, view.state.differences.feature[:_MOST_FEATURES])
        return list(dict.fromkeys([*ranked, view.state.feature]))
    if (state := _pd(view)) is None:
        return []
    for block in every_block(view.screen.get("list", ())):
        if block["kind"] == "thumbnails" and block["complete"]:
            listed = (state.table.feature_at(item["opens"]) for item in block["items"])
            return list(dict.fromkeys([state.feature, *listed]))[:_MOST_FEATURES]
    context = state.overview_context
    features = leading_features(context, state.feature, _MOST_FEATURES, progress)
    # A derived column is no feature, but its curve can be opened by name.
    return list(dict.fromkeys([*features, state.feature]))


def _entry(
    view: View[Any], rows: Sequence[_Row], first: int, privacy: Privacy
) -> tuple[Pane, int, list[Any]]:
    """Return the main pane, where the first row's marks start, and how each row's differ."""
    pd = _pd(view)
    found = own_lines(pd, [row.item for row in rows], [row.prediction for row in rows], "")
    lines = [
        privacy.own_line(pd, replace(line, label=row.label))
        for line, row in zip(found, rows, strict=True)
    ]
    added = {"own": lines[first] if lines else None, "room": [own.line for own in lines]}
    pane = privacy.panes(view, ["main"], **added)["main"]
    chart: Any = next((b["chart"] for b in every_block(pane) if b["kind"] == "dependence"), None)
    labels = [mark.label for mark in chart.marks] if chart else []
    if not lines or lines[first].label not in labels:
        return pane, 0, []
    curve = privacy.redact(replace(pd.curve, ice=None))

    def drawn(own: OwnLine) -> list[dict[str, Any]]:
        return [mark_json(chart, mark) for mark in own_marks(curve, own, pd.centred)]

    usual = drawn(lines[first])
    differ = [
        [{k: v for k, v in mark.items() if v != base[k]} for mark, base in pairs]
        for pairs in (zip(drawn(own), usual, strict=True) for own in lines)
    ]
    return pane, labels.index(lines[first].label), differ


def _lime_settings(state: LimeState) -> str:
    explainer, result = state.active, state.result
    changes = explainer.description
    if state.instances.noun == "sequence":
        changes = changes.replace("words", "tokens", 1)
    how = f"{result.n_samples:,} samples" if result.n_samples else "exact weights"
    if state.kernel == "shapley":
        return f"Shapley weights with {changes}, {how}; method: {result.method}."
    return (
        f"LIME with {changes}, kernel width {format_value(state.kernel_width, 4)}, "
        f"{f'at most {state.n_features}' if state.n_features else 'all'} weights, "
        f"{explainer.selection.replace('_', ' ')} selection, ridge {explainer.ridge:g}, {how}; "
        f"method: {result.method}."
    )


def _holdings(instances: InstanceSet, chosen: list[Any], panes: Screen) -> list[str]:
    """Say what is given away, by looking at what the panes hold."""
    noun, others = instances.noun, []
    shown = [block for pane in panes.values() for block in every_block(pane)]
    marks = (mark for block in shown if block.get("chart") for mark in block["chart"].marks)
    if any(isinstance(mark, Dots) and np.size(mark.x) > 1 for mark in marks):
        others.append(f"A chart has dots for other {noun}s, from which their values can be read.")
    if named := sum(len(block["items"]) for block in shown if block.get("action") == "instance"):
        others.append(f"A list names {count_of(named, noun)}, with what it says of each.")
    if any(block["kind"] == "contrast" for block in shown):
        others.append(f"The selected {noun}s appear as their average, and as what sets them apart.")
    if chosen == [None]:
        return [f"It holds one {noun} from outside the data, and no {noun} of the data."]
    if not chosen:
        return [f"It holds no whole {noun} of the data.", *others]
    labels = "" if instances.truth is None else " and true labels"
    held = f"{count_of(len(set(chosen) - {None}), noun)} of the data, {holdings(instances)}"
    return [f"It holds {held}, their predictions{labels}, and no other whole {noun}.", *others]
