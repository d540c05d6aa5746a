"""Works out a widget's section of a report.

Each of the widget's topics is one pane. It also holds the panes that a reader's clicks would lead
to: the curve of each leading feature, and the weights of each instance that the user has included.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pdlime_widgets.analyses.attribution.instance_sets import Images, Texts, as_line
from pdlime_widgets.analyses.attribution.pixels import as_shown, read_image
from pdlime_widgets.charts import html
from pdlime_widgets.charts.dependence import InstanceLine, instance_marks
from pdlime_widgets.charts.page import data_uri, mark_json
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import count_of
from pdlime_widgets.core.limits import REPORT_BYTES, REPORT_INSTANCES
from pdlime_widgets.core.progress import Progress, finish, track
from pdlime_widgets.data.positions import read_chosen
from pdlime_widgets.data.table import Feature
from pdlime_widgets.models.instance_set import InstanceSet
from pdlime_widgets.report import provenance, summary, tables
from pdlime_widgets.report.layout import as_section
from pdlime_widgets.report.page import Section
from pdlime_widgets.report.picture import Picture
from pdlime_widgets.report.privacy import Privacy
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.results.sentences import reasons_sentence
from pdlime_widgets.ui import blocks, controls
from pdlime_widgets.ui.blocks import Instances, Pane, Screen, Sentence
from pdlime_widgets.ui.controls import Control
from pdlime_widgets.ui.curves.state import CurveState
from pdlime_widgets.ui.explorer.tabs.features import FeatureCurves, ThumbnailScale, by_importance
from pdlime_widgets.ui.instance_table import ComparedRows
from pdlime_widgets.ui.model_view import ModelView
from pdlime_widgets.ui.topics import Topic

_MOST_FEATURES = 40
_CURVE_METHOD = (
    "The average is taken after giving every row the same value, and keeping its other values."
)

_Positions = Sequence[Any]
"""The positions of the included instances. None stands for one from outside the data."""


class _IncludedInstance(NamedTuple):
    """An instance in the report, with the static panes that explain it.

    ``scale`` sets how its prediction is rounded, so that the table agrees with those panes.
    """

    item: Any
    label: str
    prediction: float
    panes: Screen
    scale: float = 1.0


class _CurvePage(NamedTuple):
    """The main pane for one feature, drawn with the line of the instance that is open at first.

    The page swaps in another instance's line. For that, ``own_start`` is where the line's marks
    start among those of the chart, and ``own_changes`` holds how each instance's marks differ.
    """

    name: str
    pane: Pane
    own_start: int = 0
    own_changes: Sequence[Any] = ()


@dataclass
class _Curves:
    """A report's curves, in the order of its menu.

    ``links`` maps an action and its value to the page that they open. ``results`` has each single
    feature's redacted result, and its importance.
    """

    pages: list[_CurvePage]
    first: int
    links: dict[tuple[str, Any], int]
    results: FeatureCurves
    unredacted: Mapping[Feature, Any]
    method: str


def widget_section(view: ModelView[Any], instances_argument: Any, level: int) -> Section:
    """Return the section for a view, given the ``instances`` that the user passed, or None.

    Its headings are of this ``level``. Its data has the form of ``Report`` in ``js/src/report.js``.
    """
    instances, progress = view.instances, view.progress
    included, remarks = _included_positions(view, instances_argument)
    view.change({})
    view.complete()
    how_made = [provenance.origin(instances)]
    positions = [position for position in included if position is not None]
    privacy, importances = Privacy(instances, positions), view.importances()
    leading = _leading_features(view, importances)
    features = privacy.without_identifiers(leading)
    view = privacy.safe_copy(_opened_on_included(view, included), features)
    explaining, other_topics = privacy.topics(view)
    view = view.with_usual_tabs()

    first = included.index(view.explained[0].edited.position) if view.explained and included else 0
    rows = list(_included_instances(view, included, privacy, progress, level))
    table = _table(view, positions, rows)
    curves = None
    if features:
        curves = _curves(view, features, importances, rows, first, privacy, level)
        how_made.append(curves.method)
        remarks.append(provenance.WHAT_CURVES_REVEAL)
    if rows:
        how_made += [provenance.weights_method(title, lime) for title, _, lime in view.explained]

    # The topics, in the document's order. None holds the place of a pane that a click changes.
    topics: dict[str, Topic | None] = {}
    if curves and not isinstance(instances, ComparedRows):
        topics["drivers"] = _drivers(view, curves, importances, leading)
    topics |= {f"first {k}": topic for k, topic in enumerate(explaining) if topic.summary}
    if curves:
        topics["main"] = None
    if curves and len(features) > 1 and not isinstance(instances, ComparedRows):
        topics["list"] = _thumbnails(curves)
    topics |= {f"more {k}": topic for k, topic in enumerate(explaining) if not topic.summary}
    if len(rows) > 1 or (rows and not view.explained):  # The reader chooses from this table.
        topics["rows"] = Topic(f"The {instances.noun}s in this report", [table])
    if rows:
        topics |= dict.fromkeys(rows[first].panes)
        topics.setdefault("rows", Topic("", [table]))
    topics |= {f"topic {k}": topic for k, topic in enumerate(other_topics)}
    topics["head"] = summary.subject_topic(instances, privacy.panes(view, ["head"])["head"])

    panes = {name: as_section(topic, level) for name, topic in topics.items() if topic}
    opening = {**panes, **(rows[first].panes if rows else {})}
    if curves:
        opening["main"] = curves.pages[curves.first].pane
    if rows:  # Where no script runs, the table for paper takes the place of this one.
        opening["rows"] = ()
    pictures = finish(Picture().steps_for_static([opening[name] for name in topics]))
    # The dots in a view's charts are averages, and so reveal no row.
    of_rows = {name: pane for name, pane in panes.items() if topics[name] not in other_topics}
    return Section(
        static_html=html.document(*pictures),
        title=f"{instances.name}: {view.subject}",
        summary=_summary(view, curves, topics, other_topics, opening),
        data=_page_data(list(topics), panes, curves, rows, included, first),
        paper_html=_paper_table(instances, table, level) if table else "",
        how_made=how_made,
        reveals=[
            *provenance.data_revealed(instances, included, of_rows),
            *remarks,
            *privacy.left_out,
        ],
    )


def _summary(
    view: ModelView[Any],
    curves: _Curves | None,
    topics: Mapping[str, Topic | None],
    other_topics: Sequence[Topic],
    opening: Screen,
) -> list[tuple[str, str]]:
    """Return the report's opening questions, each with its answer."""
    lines = [topic for topic in topics.values() if topic and topic not in other_topics]
    if view.curves is None:
        lines.append(summary.instance_topic(view.explained[0].edited))
    elif curves and isinstance(view.instances, ComparedRows):
        features = view.curves.table.features
        if curves.unredacted.keys() >= set(features):  # Otherwise the top one may be missing.
            lines.append(
                summary.compared_drivers_topic({f: curves.unredacted[f] for f in features})
            )
    lines += [summary.score_topic(view.instances), *other_topics]
    if not other_topics:
        lines.append(summary.notices_topic(opening.get("main", ()), opening.get("side", ())))
    answers: dict[str, list[str]] = {}
    for topic in lines:
        if topic.summary:
            answers.setdefault(topic.question or topic.heading, []).append(topic.summary)
    return [(question, " ".join(sentences)) for question, sentences in answers.items()]


def _page_data(
    order: Sequence[str],
    panes: Screen,
    curves: _Curves | None,
    rows: Sequence[_IncludedInstance],
    included: _Positions,
    first: int,
) -> dict[str, Any]:
    """Return what the page's script draws from, with each click linked to what the report holds."""
    pages = curves.pages if curves else []
    links = {("instance", position): k for k, position in enumerate(included)}
    links |= curves.links if curves else {}

    def target(action: str, sent: Any) -> int | None:
        return links.get((action, tuple(sent) if isinstance(sent, list) else sent))

    def linked(screen: Screen) -> Screen:
        return {name: blocks.linked_pane(pane, target) for name, pane in screen.items()}

    instances: list[dict[str, Any]] = [{"panes": linked(r.panes), "label": r.label} for r in rows]
    if any(page.own_changes for page in pages):
        for k, instance in enumerate(instances):
            instance["marks"] = [page.own_changes[k] if page.own_changes else [] for page in pages]
    return {
        "order": order,
        "panes": linked(panes),
        "features": [
            {"blocks": blocks.linked_pane(p.pane, target), "own": p.own_start} for p in pages
        ],
        "feature": curves.first if curves else 0,
        "instances": instances,
        "instance": first,
    }


# The instances


def _included_positions(view: ModelView[Any], argument: Any) -> tuple[_Positions, list[str]]:
    """Return the instances to include, and sentences on how they differ from those asked for."""
    instances, remarks = view.instances, []
    selected = view.explained[0].edited if view.explained else None
    if argument is None:
        return [selected.position] if selected else [], []
    asked = read_chosen("instances", argument, len(instances), instances.given, REPORT_INSTANCES)
    included = asked = REPORT_BYTES.collect(asked, lambda at: _least_bytes(instances, at))
    if isinstance(instances, Texts):  # A text with no words must not stop the export of the others.
        included = list(filter(instances.has_words, asked))
    if len(included) < len(asked):
        left_out = count_of(len(asked) - len(included), instances.noun)
        remarks.append(f"Left out, with no words to explain: {left_out}.")
    if not included and view.curves is None:
        cause = "has only those with no words" if asked else "is empty"
        raise InputError(
            f"instances {cause}, so there is nothing to explain. Pass at least one "
            f"{instances.noun}'s position, or leave instances out for the selected one."
        )
    if included and selected and selected.position not in included and view.is_edited:
        remarks.append(f"It includes {selected.name}, which was being edited on the screen.")
        return [*included, selected.position], remarks
    return included, remarks


def _least_bytes(instances: InstanceSet, position: int) -> int:
    """Return the least room that an instance takes in a report, without calling the model."""
    if isinstance(instances, Images):
        image = read_image(instances.item(position))
        return len(data_uri(as_shown(image, image)))
    return len(as_line(instances.item(position))) if isinstance(instances, Texts) else 0


def _opened_on_included(view: ModelView[Any], included: _Positions) -> ModelView[Any]:
    """Return a copy of the view, moved to the first included instance if its own is not one."""
    must_move = view.explained and included and view.explained[0].edited.position not in included
    return view.fork({"instance": included[0]} if must_move else {})


def _output(view: ModelView[Any]) -> int | None:
    """Return the model's column that the view shows, or None for each predicted class."""
    if view.curves:
        return view.instances.model.outputs.position(view.curves.target)
    return view.explained[0].edited.output


def _included_instances(
    view: ModelView[Any], included: _Positions, privacy: Privacy, progress: Progress, level: int
) -> Iterator[_IncludedInstance]:
    if not view.explained:  # The instances are only drawn as lines on the curves.
        predictions: Any = (
            view.instances.predict(np.array(included))[:, _output(view)] if included else []
        )
        labels = view.instances.shown_labels(included)
        for position, label, prediction in zip(included, labels, predictions, strict=True):
            yield _IncludedInstance(position, f"row {label}", prediction, {})
        return
    # Only the panes of each instance are kept, as the samples behind them can be large.
    selected = view.explained[0].edited.position
    for position in track(included, len(included), "Report", progress):
        moved = view if position == selected else view.fork({"instance": position})
        _, original, lime = moved.explained[0]
        drawn, (_, _, safe) = privacy.panes(moved, view.instance_panes), privacy.explained(moved)[0]
        topics = {name: Topic("", _with_reasons(drawn[name], safe.result)) for name in drawn}
        lead = view.instance_panes[0]
        topics[lead] = _with_title_as_heading(topics[lead].blocks)
        panes = {name: as_section(topics[name], level) for name in view.instance_panes}
        has_edited_line = lime is not original and len(moved.explained) == 1
        label = f"edited {lime.name}" if has_edited_line else lime.name
        prediction, scale = lime.result.prediction, original.result.scale
        yield _IncludedInstance(lime.item, label, prediction, panes, scale)


def _with_title_as_heading(pane: Pane) -> Topic:
    toolbar, *rest = pane
    assert isinstance(toolbar, blocks.Toolbar)
    return Topic(toolbar.title, [replace(toolbar, title=""), *rest])


def _with_reasons(pane: Pane, explanation: Explanation) -> Pane:
    """Return an instance's pane with its largest weights in words, and the method left unnamed.

    The footnote names the method. Rows that only hold a field to edit are left out.
    """
    pane = blocks.transformed(
        pane, Control, lambda c: replace(c, in_reports="hidden") if c.name == "kernel" else c
    )
    reasons = reasons_sentence(explanation)
    is_said = any(isinstance(block, Sentence) and reasons in block.text for block in pane)
    shown: list[blocks.Block | None] = []
    for block in pane:
        if isinstance(block, blocks.Weights):
            rows = [row for row in block.rows if row.rank is not None or row.was or row.member]
            shown += [None if is_said else Sentence(reasons), replace(block, rows=rows)]
        else:
            shown.append(block)
    return shown


def _table(
    view: ModelView[Any], positions: Sequence[int], rows: Sequence[_IncludedInstance]
) -> Instances | None:
    """Return a table of only the included instances, which cannot be sorted."""
    if not positions:
        return None
    table = view.new_instance_table().changed({}, _output(view), None)
    scales = [row.scale for row in rows[: len(positions)]] if view.explained else None
    # "Among the largest errors" would be a fact about rows that the report does not hold.
    classifies = view.instances.model.outputs.classifies
    return replace(
        table.block(),
        headers=[replace(header, fixed=True) for header in table.headers],
        rows=[
            replace(row, position=k, mistake=row.mistake and classifies)
            for k, row in enumerate(table.rows_at(np.array(positions), scales))
        ],
        total=len(positions),
    )


def _paper_table(instances: InstanceSet, table: Instances, level: int) -> str:
    headers, rows = [header.title for header in table.headers], [row.cells for row in table.rows]
    count = f"{table.total:,} of {count_of(len(instances), instances.noun)}"
    return f"<h{level}>In this report: {count}</h{level}>{tables.for_paper(headers, rows)}"


# The curves


def _leading_features(view: ModelView[Any], importances: Mapping[Feature, float]) -> list[Feature]:
    """Return the features that get a curve: the most important ones, and the open one."""
    if view.curves is None:
        return []
    if not importances:
        return view.curves.leading_features(_MOST_FEATURES, view.progress)
    ranked = sorted(importances, key=lambda feature: -importances[feature])
    return list(dict.fromkeys([view.curves.feature, *ranked]))[:_MOST_FEATURES]


def _curves(
    view: ModelView[Any],
    features: Sequence[Feature],
    importances: Mapping[Feature, float],
    rows: Sequence[_IncludedInstance],
    first_row: int,
    privacy: Privacy,
    level: int,
) -> _Curves:
    """Return a page for each feature, the most important first, and one for a pair that is open."""
    opened, results, unredacted, by_feature = _curve_state(view), {}, {}, {}
    for feature in track(features, len(features), "Report", view.progress):
        moved = privacy.opened_on(view, feature)
        state = _curve_state(moved)
        importance = importances.get(feature, state.importance)
        unredacted[feature] = state.thumbnail_result
        results[feature] = privacy.redact(unredacted[feature]), importance
        by_feature[feature] = _curve_page(moved, rows, first_row, privacy)
    order = list(by_importance(results))
    pages, first = [by_feature[feature] for feature in order], order.index(opened.feature)
    links: dict[tuple[str, Any], int] = {
        ("feature", j): k for k, feature in enumerate(order) for j in feature.columns
    }
    if len(opened.features) > 1:
        first = links["pair", tuple(feature.position for feature in opened.features)] = len(pages)
        pages.append(_curve_page(view, [], 0, privacy))

    names = [page.name for page in pages]
    for k, page in enumerate(pages):
        heading = f"How does {page.name} change the prediction?"
        topic = Topic(heading, _with_menu(_said_once(page.pane), names, k), method=_CURVE_METHOD)
        pages[k] = page._replace(pane=as_section(topic, level))
    method = opened.describe_method({feature: result for feature, (result, _) in results.items()})
    return _Curves(pages, first, links, results, unredacted, method)


def _drivers(
    view: ModelView[Any],
    curves: _Curves,
    importances: Mapping[Feature, float],
    leading: Sequence[Feature],
) -> Topic:
    """Return the features that matter most. An identifier has no curve, but it can be one."""

    def importance(feature: Feature) -> float:
        if feature in curves.results:
            return curves.results[feature][1]
        return _curve_state(view.fork({"feature": feature.key, "second_feature": None})).importance

    derived = _curve_state(view).table.derived
    importances = importances or {f: importance(f) for f in leading if f.position not in derived}
    return summary.drivers_topic(importances, {f: c for f, (c, _) in curves.results.items()})


def _thumbnails(curves: _Curves) -> Topic:
    scale = ThumbnailScale(curves.results)
    thumbnails = scale.thumbnails(list(by_importance(curves.results)), None)
    return Topic("How do the features compare?", [Sentence(scale.note), thumbnails])


def _curve_state(view: ModelView[Any]) -> CurveState:
    assert view.curves is not None
    return view.curves


def _said_once(pane: Pane) -> Pane:
    """Return the pane without the detail that repeats its readout, which a report shows whole."""
    facts = [b.reading[1] for b in pane if isinstance(b, blocks.Dependence) and b.reading[1]]

    def without_facts(details: blocks.Details) -> blocks.Details:
        return blocks.Details([line for line in details.lines if not any(f in line for f in facts)])

    return blocks.transformed(pane, blocks.Details, without_facts)


def _with_menu(pane: Pane, names: Sequence[str], chosen: int) -> Pane:
    """Return the pane with a feature menu that still works and lists the report's pages."""
    menu = controls.select("feature", "Feature", names, chosen, in_reports="working")
    return blocks.transformed(pane, Control, lambda c: menu if c.name == menu.name else c)


def _curve_page(
    view: ModelView[Any], rows: Sequence[_IncludedInstance], first_row: int, privacy: Privacy
) -> _CurvePage:
    state = _curve_state(view)
    name = " × ".join(feature.name for feature in state.features)
    items, predictions = [row.item for row in rows], [row.prediction for row in rows]
    lines = state.own_lines(items, predictions, [row.label for row in rows])
    lines = [privacy.own_line(state, line) for line in lines]
    # The y-axis makes room for every included line, so that it stays put when one is swapped in.
    marks = {"own": lines[first_row] if lines else None, "room": [own.line for own in lines]}
    pane = privacy.panes(view, ["main"], marks)["main"]
    chart: Any = next((block.chart for block in pane if isinstance(block, blocks.Dependence)), None)
    labels = [mark.label for mark in chart.marks] if chart else []
    if not lines or lines[first_row].label not in labels:
        return _CurvePage(name, pane)
    curve = privacy.redact(replace(state.curve, ice=None))

    def marks_of(own: InstanceLine) -> list[dict[str, Any]]:
        return [mark_json(chart, mark) for mark in instance_marks(curve, own, state.centred)]

    drawn = marks_of(lines[first_row])
    changes = [
        [
            {key: value for key, value in mark.items() if value != drawn_mark[key]}
            for mark, drawn_mark in zip(marks_of(own), drawn, strict=True)
        ]
        for own in lines
    ]
    return _CurvePage(name, pane, labels.index(lines[first_row].label), changes)
