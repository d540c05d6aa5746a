"""Lays out the comparison's panes and links them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

from pdlime_widgets.analyses.comparison.compared_models import ComparedModels
from pdlime_widgets.analyses.comparison.differences import findings_of
from pdlime_widgets.analyses.diagnostics.findings import Finding
from pdlime_widgets.analyses.lime.tabular.explainer import TabularExplainer
from pdlime_widgets.core.options import check_position
from pdlime_widgets.data.derived.columns import DerivedColumns
from pdlime_widgets.data.query import parse_value
from pdlime_widgets.models.instance_set import Rows
from pdlime_widgets.ui import blocks, dependence, derived, listing, weights
from pdlime_widgets.ui.blocks import Pane, Screen
from pdlime_widgets.ui.comparison import panes, rows
from pdlime_widgets.ui.comparison.state import OVERVIEWS, SETTINGS, ComparisonState
from pdlime_widgets.ui.derived import TabularView
from pdlime_widgets.ui.explorer.findings import listed_findings
from pdlime_widgets.ui.head import head_actions
from pdlime_widgets.ui.jobs import Job, of_steps, progress_blocks
from pdlime_widgets.ui.lime_state import LimeState
from pdlime_widgets.ui.parsing import as_flag, as_pair, as_text, choose, refuse
from pdlime_widgets.ui.view import Actions, Changes

_ALL_WEIGHTS = 30
"""With up to this many features, every model shows a weight for each."""


class ComparisonView(TabularView[ComparisonState]):
    layout = "explorer"
    traits = ("target", "feature", "value", "instance", "kernel", "edits", "selection")

    def __init__(
        self, rivals: ComparedModels, explainers: Sequence[TabularExplainer], **traits: Any
    ) -> None:
        self.instances, progress = rows.ComparedRows(rivals), rivals.first.progress
        tuning = {"n_features": None if len(rivals.features) <= _ALL_WEIGHTS else 10}
        self.defaults = (
            tuning
            | {"kernel_width": None}
            | listing.SETTINGS
            | rows.SETTINGS
            | SETTINGS
            | derived.SETTINGS
        )
        traits = tuning | {name: value for name, value in traits.items() if value is not None}
        rivals.refresh()
        output = rivals.outputs.position(rivals.first.target)
        table = rows.Disagreements(self.instances).changed(rows.SETTINGS, output, None)
        first = traits.pop("instance", int(table.listed[0]) if len(table.listed) else 0)
        row = {
            "instance": check_position(first, len(self.instances)),
            "n_features": traits["n_features"],
        }
        limes = tuple(
            LimeState.first(Rows(one.data), one, target=model.for_output(output).target, **row)
            for model, one in zip(rivals.models, explainers, strict=True)
        )
        state = ComparisonState(rivals, table, limes, limes, output)
        super().__init__(state.changed(traits, progress), progress)

    def without_derived(self) -> Self:
        rivals, explainers = (
            self.state.rivals,
            [one.given.without_derived() for one in self.state.limes],
        )
        models = [
            replace(model, context=replace(model.context, data=one.data, fast_path=one.fast_path))
            for model, one in zip(rivals.models, explainers, strict=True)
        ]
        table = rivals.table.with_derived(DerivedColumns())
        return type(self)(ComparedModels(table, models), explainers, feature=self.state.feature.key)

    def advance(self, changes: Changes) -> ComparisonState:
        return self.state.changed(changes, self.progress)

    def search(self, state: ComparisonState) -> Job[list[Finding] | None]:
        """Return the job that looks for findings."""
        steps = partial(findings_of, state.rivals, state.output, state.differences)
        job = partial(of_steps, "Looking for findings", steps)
        return self.remember("findings", (state.output, state.version), job)

    def draw(self, state: ComparisonState) -> Screen:
        table, job = state.listing, self.search(state)
        looking = (state.differences, state.feature, state.overview, state.find, job.done)
        curves = (state.curves, state.at_value, state.group, state.observed)
        listed = (table.rows, table.search, table.mistakes, table.sort, table.selected)
        drawn = {
            "list": (looking, lambda: _overview(state, job.value)),
            "main": (curves, lambda: panes.curves(state)),
            "side": ((state.limes, state.feature, state.edits), lambda: panes.row(state)),
            "foot": ((*listed, state.selection, table.job.seen), lambda: _table(state)),
        }
        return {
            "head": self.with_derived_switch(panes.head(state)),
            **{name: self.remember(name, *how) for name, how in drawn.items()},
            "progress": progress_blocks("finding", [job]),
        }

    def values(self) -> dict[str, Any]:
        state, lime = self.state, self.state.lime
        results = (one.result for one in state.limes)
        return {
            **state.listing.values(),
            **self.derived_values,
            **{name: getattr(state, name) for name in (*SETTINGS, "target", "value", "selection")},
            "feature": state.feature.key,
            "instance": lime.instance,
            "kernel": lime.kernel,
            "edits": {feature.key: value for feature, value in state.edits.items()},
            "n_features": lime.n_features,
            "kernel_width": None
            if lime.kernel_width == lime.given.kernel_width
            else lime.kernel_width,
            "prediction": lime.result.prediction,
            "explanation": lime.result,
            "explanations": dict(zip(state.curves.curves, results, strict=True)),
            "curve": next(iter(state.curves.curves.values())),
            "curves": state.curves,
            "differences": state.differences,
        }

    def actions(self) -> Actions:
        state, job = self.state, self.search(self.state)
        column = state.table.column_of(state.feature)

        def point(sent: Any) -> Changes:
            if not isinstance(sent, list) or len(sent) != 1:
                raise refuse(sent)
            return {"value": choose(panes.stops(state), sent[0])}

        def level(sent: Any) -> Changes:
            axis = next(iter(state.curves.curves.values())).axis
            return {"value": choose(dependence.levels(column, axis, state.value), as_pair(sent)[1])}

        def edit(sent: Any) -> Changes:
            edits = {**state.edits, state.feature: parse_value(column, as_text(sent))}
            if edits[state.feature] == column.value(state.lime.instance):
                del edits[state.feature]
            return {"edits": {feature.key: value for feature, value in edits.items()}}

        def select(_: Any) -> Changes:
            table = state.listing
            table.job.finish(self.progress)
            return {
                "selection": table.changed({}, state.output, table.selected, table.subset).listed
            }

        def evidence(sent: Any) -> Changes:
            found = choose(job.value or [], sent)
            rows = (
                {} if found.positions is None else {"selection": found.positions, "mistakes": False}
            )
            observed = found.kind in ("leak", "weak spot")
            return {"feature": found.features[0].key, "observed": observed, **rows}

        def stop(sent: Any) -> Changes:
            job.pause(as_flag(sent))
            return {}

        return {
            **head_actions(self.instances),
            **state.listing.actions(),
            **weights.TUNING,
            **derived.ACTIONS,
            "feature": lambda sent: {"feature": choose(state.table.keys, sent)},
            "point": point,
            "level": level,
            "value": lambda sent: {"value": parse_value(column, as_text(as_pair(sent)[1]))},
            "observed": lambda sent: {"observed": as_flag(sent)},
            "type": edit,
            "reset": lambda _: {"edits": {}},
            "select": select,
            "clear": lambda _: {"selection": []},
            "overview": lambda sent: {"overview": choose(list(OVERVIEWS), sent)},
            "find": lambda sent: {"find": as_text(sent)},
            "evidence": evidence,
            "finding": stop,
        }

    def jobs(self) -> Sequence[Job]:
        return [self.state.listing.job, self.search(self.state)]

    def findings(self) -> list[Finding]:
        """Finish the search now, if the page has not."""
        self.change({})
        found = self.search(self.state).finish()
        self.change({}, recheck=False)
        return found or []

    def complete(self) -> None:
        if self.state.overview == "findings":
            self.findings()


def _overview(state: ComparisonState, found: list[Finding] | None) -> Pane:
    titles = OVERVIEWS | ({"findings": f"Findings ({len(found)})"} if found else {})
    tabs = blocks.tabs("overview", "Overview", titles, state.overview)
    body, note = panes.differences(state)
    if state.overview == "findings":
        body, note = listed_findings(found, state.rivals.first.data, state.find)
    top = blocks.controls(tabs, blocks.search("find", "Find a feature", state.find))
    return [top, body, blocks.sentence(note, "muted") if note else None]


def _table(state: ComparisonState) -> Pane:
    table, chosen = state.listing, len(state.selection)
    narrowed = (table.search or table.mistakes) and len(table.listed) not in (0, chosen)
    select = blocks.button("select", "Draw their curves") if narrowed else None
    clear = blocks.button("clear", f"{chosen:,} selected ✕", hint="Selection: remove")
    top = blocks.controls(*table.filters(), select, clear if chosen else None, note=table.count)
    return [blocks.columns([top, table.block(), *progress_blocks("predicting", [table.job])])]
