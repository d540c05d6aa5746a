"""The tabs that rank features by their curves: Curves, Pairs, and Differences between models."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from pdlime_widgets.analyses.comparison.compared_models import MOST_MODELS
from pdlime_widgets.analyses.comparison.differences import disagreements
from pdlime_widgets.analyses.dependence.interactions import rank_interactions
from pdlime_widgets.analyses.dependence.overview import importance, quick_curves, quick_rows
from pdlime_widgets.charts.classes import classes_thumbnail
from pdlime_widgets.charts.dependence import thumbnail_chart, y_extent
from pdlime_widgets.core.formatting import count_of, format_value, join_words
from pdlime_widgets.core.progress import Steps
from pdlime_widgets.core.units import Units
from pdlime_widgets.data.table import Feature
from pdlime_widgets.results import sentences
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet
from pdlime_widgets.ui.blocks import Block, Entry, Sentence, Thumbnails
from pdlime_widgets.ui.curves.compared import ComparedCurves
from pdlime_widgets.ui.curves.state import PDState
from pdlime_widgets.ui.explorer.component import Component
from pdlime_widgets.ui.explorer.tabs.base import NO_MATCH, PAGE_SIZE, Tab, TabContent, ranking
from pdlime_widgets.ui.explorer.tabs.curve import CurveTab
from pdlime_widgets.ui.jobs import Job, PartialResults
from pdlime_widgets.ui.parsing import as_pair, choose
from pdlime_widgets.ui.topics import Topic
from pdlime_widgets.ui.view import Actions, Changes

FeatureCurves = Mapping[Feature, tuple[Curve | CurveSet, float]]
"""Each feature's curve, or the curves of all its classes, together with its importance."""


def curves_job(tab: Component) -> Job[FeatureCurves]:
    """Return the job that computes every feature's curve on a sample. Several tabs share it."""
    state, label = tab.state.pd, "Drawing curves"
    move_with = _lasting_move_with(state)

    def start(curves: FeatureCurves) -> PartialResults[FeatureCurves]:
        for batch in quick_curves(state.overview_context, move_with):
            if batch:
                curves = {**curves, **{f: (c, importance(c)) for f, c in batch.items()}}
            yield len(curves) / len(state.table.features), curves

    inputs = (state.overview_target, state.version, move_with)
    return tab.cache.get(label, inputs, lambda: Job[FeatureCurves](label, start, {}))


def by_importance(curves: FeatureCurves) -> dict[Feature, str]:
    """Return each feature's name, the most important first."""
    return {feature: feature.name for feature in sorted(curves, key=lambda f: -curves[f][1])}


def _lasting_move_with(state: PDState) -> Any:
    """Return ``move_with``, unless it was switched on for the open feature alone."""
    return None if state.move_here else state.move_with


class ThumbnailScale:
    """The y-axis that all the thumbnails share, so that their heights can be compared."""

    def __init__(self, curves: FeatureCurves) -> None:
        self._curves = curves
        lines = [curve for result, _ in curves.values() for curve in _each_curve(result)]
        self._scale = max(curve.scale for curve in lines)
        self._extent = y_extent([curve.average for curve in lines], self._scale)

    @property
    def note(self) -> str:
        first, _ = next(iter(self._curves.values()))
        quantity = first.class_quantity if isinstance(first, CurveSet) else first.quantity
        return f"Average {quantity}, most important first, on one scale from {self.range}."

    @property
    def range(self) -> str:
        bottom, top = self._extent
        first = _each_curve(next(iter(self._curves.values()))[0])[0]
        units = Units.of(first.quantity, max(self._scale, top - bottom))
        return " to ".join(units.distinct([bottom, top]))

    def thumbnails(self, features: list[Feature], selected: Feature | None) -> Thumbnails:
        return Thumbnails([self._entry(feature, feature == selected) for feature in features])

    def _entry(self, feature: Feature, is_selected: bool) -> Entry:
        result, size = self._curves[feature]
        if isinstance(result, CurveSet):
            chart = classes_thumbnail(result, self._extent)
        else:
            chart = thumbnail_chart(result, self._extent)
        hint = f"importance: {sentences.units_of(result).amount(size)}"
        return Entry(feature.name, feature.position, selected=is_selected, chart=chart, hint=hint)


def _each_curve(result: Curve | CurveSet) -> list[Curve]:
    return list(result.curves.values()) if isinstance(result, CurveSet) else [result]


class CurvesTab(Tab):
    """A thumbnail of every feature's curve, the most important first."""

    name, title, is_usual = "curves", "Features", True

    def jobs(self) -> list[Job]:
        return [curves_job(self)]

    def inputs(self) -> tuple[Any, ...]:
        state = self.state.pd
        return state.curve, state.classes, state.features

    def draw(self) -> TabContent:
        state, job = self.state.pd, curves_job(self)
        redacted = ((f, self.redact(result), size) for f, (result, size) in job.value.items())
        curves = {f: (result, size) for f, result, size in redacted if result is not None}
        # A list that filled in one by one would keep changing its order under the mouse.
        if not curves or (job.is_waiting and not self.state.find):
            return TabContent(Thumbnails([], is_complete=False))
        names = by_importance(curves)
        if state.feature in curves:  # It keeps its place, but is drawn as in the main pane.
            curves[state.feature] = state.thumbnail_result, state.importance
        scale, move_with = ThumbnailScale(curves), _lasting_move_with(state)

        def thumbnails(features: list[Feature]) -> Block:
            block = scale.thumbnails(features, None if state.surface else state.feature)
            is_complete = job.done and not self.state.find and not self.state.overview_page
            return replace(block, is_complete=is_complete)

        rows = count_of(len(quick_rows(state.context, move_with)), "row")
        moving = "" if move_with is None else ", moving together"
        content = self.paged(
            names, thumbnails, f"Most important first. Shared scale: {scale.range}."
        )
        whole_note = f"{scale.note} From {rows}{moving}."
        return replace(content, static_note=whole_note) if content.body else content


class PairsTab(Tab):
    """The pairs of features that interact most. A click opens their surface."""

    name, title = "pairs", "Pairs"

    def jobs(self) -> list[Job]:
        state = self.state.pd

        def steps() -> Steps[pd.DataFrame]:
            return rank_interactions(state.overview_context.in_steps())

        return [self.job("Ranking pairs", [state.overview_target], steps)]

    def inputs(self) -> tuple[Any, ...]:
        return self.state.curves.features

    def actions(self) -> Actions:
        def open_pair(sent: Any) -> Changes:
            first, second = (choose(self.state.table.keys, j) for j in as_pair(sent))
            return {"feature": first, "second_feature": second, "below": CurveTab.name}

        return {"pair": open_pair}

    def draw(self) -> TabContent:
        frame, table = self.jobs()[0].value, self.state.table
        if frame is None:
            return TabContent()
        note, frame = frame.attrs["note"], frame[frame.strength > 0]
        if frame.empty:
            return TabContent(note=f"No two features interact. {note}")
        pairs = [
            (table.feature(a), table.feature(b)) for a, b in zip(frame.a, frame.b, strict=True)
        ]
        names = {k: f"{a.name} × {b.name}" for k, (a, b) in enumerate(pairs)}
        measures = {
            "Effect that only the pair has": frame.strength.to_numpy(),
            "Share of their effect (H²)": frame.h2.to_numpy(),
        }
        writers = sentences.units_of(self.state.pd.curve).amount, Units(percent=True).value
        units: dict[str, Any] = dict(zip(measures, writers, strict=True))

        def bars(shown: list[int]) -> Block:
            entries = [(k, names[k], [feature.position for feature in pairs[k]]) for k in shown]
            open_pair = [feature.position for feature in self.state.curves.features]
            return ranking("pair", entries, measures, open_pair, units)

        return self.paged(names, bars, note)


class DifferencesTab(Tab):
    """The features along which the models' curves differ most in shape."""

    name, title, n_models = "differences", "Differences", range(2, MOST_MODELS + 1)

    def inputs(self) -> tuple[Any, ...]:
        return self._curves.differences, self._curves.feature

    def draw(self) -> TabContent:
        curves, query = self._curves, self.state.find.casefold()
        frame, outputs = curves.differences, curves.compared.outputs
        features = enumerate(map(curves.table.feature, frame.feature))
        entries = [(k, f.name, f.position) for k, f in features if query in f.name.casefold()]
        if not entries:
            return TabContent(note=NO_MATCH)
        measures = {"Gap in the curves' shapes": frame.difference.to_numpy()}
        units = dict.fromkeys(measures, sentences.units_of(curves.curves).amount)
        of_output = f" of the {outputs.quantity(curves.output)}" if len(outputs) > 1 else ""
        note = f"Where the curves{of_output} differ most in shape. {frame.attrs['note']}"
        if len(entries) > PAGE_SIZE:
            note += f" The first {PAGE_SIZE} of {len(entries):,} features."
        bars = ranking("feature", entries[:PAGE_SIZE], measures, curves.feature.position, units)
        return TabContent(bars, note)

    def report_topics(self) -> list[Topic]:
        curves, content = self._curves, self.draw()
        frame, summary = curves.differences, _describe_disagreements(curves)
        differing = frame.feature[frame.difference > 0][:3]
        if names := [curves.table.feature(key).name for key in differing]:
            summary += f" They differ most in how they use {join_words(names)}."
        blocks = [Sentence(summary), content.body]
        return [Topic("Where do the models differ?", blocks, summary=summary, method=content.note)]

    @property
    def _curves(self) -> ComparedCurves:
        assert isinstance(self.state.curves, ComparedCurves)
        return self.state.curves


def _describe_disagreements(curves: ComparedCurves) -> str:
    gaps = disagreements(curves.compared, curves.output).gap
    rows = f"{len(gaps):,} of {count_of(curves.table.n_rows, 'row')}"
    if not len(gaps) or curves.compared.outputs.classifies:
        return f"The models disagree on {rows}."
    least, most = format_value(gaps.min(), 3), format_value(gaps.max(), 3)
    return f"The models disagree most on {rows}, by {least} to {most}."
