"""Lays out the Explorer's panes and links them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

from pdlime_widgets.analyses.counterfactuals.finder import Finder
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.diagnostics.findings import Finding
from pdlime_widgets.analyses.lime.tabular.explainer import TabularExplainer
from pdlime_widgets.charts.dependence import lines_through
from pdlime_widgets.core.options import check_position
from pdlime_widgets.models.instance_set import Rows
from pdlime_widgets.ui import (
    blocks,
    checks,
    dependence,
    dependence_state,
    derived,
    listing,
    weights,
)
from pdlime_widgets.ui.blocks import Pane, Screen
from pdlime_widgets.ui.checks_state import TRAITS
from pdlime_widgets.ui.dependence_state import PDState
from pdlime_widgets.ui.derived import TabularView
from pdlime_widgets.ui.explorer import counterfactuals, overview, rows
from pdlime_widgets.ui.explorer.beeswarm import Beeswarm
from pdlime_widgets.ui.explorer.overview import Overview
from pdlime_widgets.ui.explorer.state import SETTINGS, ExplorerState
from pdlime_widgets.ui.explorer.whatif import WhatIf
from pdlime_widgets.ui.head import head_actions, head_pane
from pdlime_widgets.ui.jobs import Job
from pdlime_widgets.ui.lime import preparing
from pdlime_widgets.ui.lime_state import LimeState
from pdlime_widgets.ui.listing import Listing
from pdlime_widgets.ui.parsing import as_box, choose
from pdlime_widgets.ui.view import AUTOMATIC, Actions, Changes

_DEFAULTS = {
    "second_feature": None,
    "second_value": AUTOMATIC,
    "move_with": None,
    **dependence_state.SETTINGS,
    "n_features": 10,
    "kernel_width": None,
    "grouped": False,
    **listing.SETTINGS,
    **SETTINGS,
    **derived.SETTINGS,
    **counterfactuals.SETTINGS,
}


class ExplorerView(TabularView[ExplorerState]):
    layout = "explorer"
    traits = ("target", "feature", "value", "instance", "kernel", "edits", "selection", *TRAITS)
    defaults = _DEFAULTS

    def __init__(self, context: PDContext, explainer: TabularExplainer, **traits: Any) -> None:
        self.instances, self._whatif = Rows(context.data), WhatIf(context)
        outputs = context.data.model.outputs
        at = check_position(traits.pop("instance"), len(self.instances))
        row = {"instance": at, "n_features": traits.pop("n_features")}
        target = outputs.target(outputs.position(context.target))
        lime = LimeState.first(self.instances, explainer, target=target, **row)
        curve = {name: traits.pop(name) for name in ("feature", "value", "move_with")}
        if curve["feature"] is None:
            curve["feature"] = context.table.keys[lime.weighted_features()[0].columns[0]]
        pd = PDState.first(context, **curve)
        finder = Finder(explainer.data, explainer.fast_path, move_with="auto", target=target)
        state = ExplorerState(
            pd, lime, lime, Listing(self.instances), counterfactuals.CounterfactualState(finder)
        )
        super().__init__(state.changed(traits, context.progress), context.progress)

    def without_derived(self) -> Self:
        pd, lime = self.state.pd, self.state.original
        explainer = lime.given.without_derived()
        context = replace(pd.context, data=explainer.data, fast_path=explainer.fast_path)
        row = {"instance": lime.instance, "n_features": lime.n_features}
        return type(self)(
            context, explainer, feature=pd.feature.key, value=None, move_with=None, **row
        )

    def advance(self, changes: Changes) -> ExplorerState:
        if "feature" in changes:  # Choosing a feature opens its curve, also from a pair.
            changes = {"second_feature": None, **changes}
        return self.state.changed(changes, self.progress)

    def draw(self, state: ExplorerState) -> Screen:
        pd, table, found = state.pd, state.listing, Overview.of(state, self.remember)
        waited = (job.seen for job in found.needed(state.overview))
        looking = (state.overview, state.find, state.overview_page, *waited)
        counted = found.audit.findings.done
        marked = (pd.curve, pd.features, state.overview == "typical" and state.original.instance)
        listed = (table.rows, table.search, table.mistakes, table.sort, table.selected)
        swarm = Beeswarm.of(state, self.remember)
        lower = (state.below, state.selection, pd.curve, table.job.seen, swarm and swarm.job.seen)
        spots = state.below == "spots" and found.audit.weak.seen
        panes = {
            "list": ((*looking, counted, pd.classes, *marked), lambda: overview.pane(state, found)),
            "main": ((pd, state.own, state.group, state.lime.grouped), lambda: _curve_pane(state)),
            "side": ((state.lime, state.find_field, state.flips), lambda: self._whatif.pane(state)),
            "foot": ((*listed, *lower, spots), lambda: rows.pane(state, swarm, found.audit)),
        }
        head = head_pane(self.instances, pd.target, all_classes=pd.all_classes)
        drawn = {name: self.remember(name, *how) for name, how in panes.items()}
        return {
            "head": self.with_derived_switch(head),
            **drawn,
            "progress": overview.progress_pane(state, found),
        }

    def values(self) -> dict[str, Any]:
        state, lime = self.state, self.state.lime
        usual_width = lime.kernel_width == lime.given.kernel_width
        return {
            **state.pd.as_traits(),
            **({} if state.pd.surface else {"second_value": AUTOMATIC}),
            **state.listing.values(),
            **self.derived_values,
            **{name: getattr(state, name) for name in SETTINGS},
            **state.flips.values(),
            "instance": lime.instance,
            "kernel": lime.kernel,
            "edits": {feature.key: value for feature, value in state.edits.items()},
            "selection": state.selection,
            "n_features": lime.n_features,
            "kernel_width": None if usual_width else lime.kernel_width,
            "grouped": lime.grouped,
            "prediction": lime.result.prediction,
            "curve": state.pd.curve,
            "explanation": lime.result,
        }

    def code_values(self) -> dict[str, Any]:
        return super().code_values() | ({"target": None} if self.state.pd.is_untargeted else {})

    def actions(self) -> Actions:
        state, pd = self.state, self.state.pd

        def select_lines(sent: Any) -> Changes:
            shown = blocks.every_block(self.screen["main"])
            chart = next(block["chart"] for block in shown if block["kind"] == "dependence")
            crossing = lines_through(pd.curve, pd.centred, *as_box(sent, chart))
            return {"selection": pd.context.rows[crossing]}

        return {
            **head_actions(self.instances, all_classes=pd.all_classes),
            **dependence.actions(pd),
            **checks.links(pd),
            **overview.actions(state, self.extras),
            **self._whatif.actions(state),
            **rows.actions(state, self.progress),
            **(swarm.actions() if (swarm := self._swarm) else {}),
            **weights.TUNING,
            **derived.ACTIONS,
            **weights.GROUPING,
            "open": lambda sent: {"feature": choose(state.table.keys, sent)},
            "select_lines": select_lines,
        }

    @property
    def extras(self) -> Overview:
        return Overview.of(self.state, self.remember)

    def findings(self) -> list[Finding]:
        """Finish the search now, if the page has not."""
        self.change({})
        found = self.extras.audit.findings.finish()
        self.change({}, recheck=False)
        return found or []

    @property
    def _swarm(self) -> Beeswarm | None:
        return Beeswarm.of(self.state, self.remember)

    def _awaited(self) -> list[Job]:
        """Return the jobs whose results the screen has a place for now."""
        swarm, found, state = self._swarm, self.extras, self.state
        lower: list[Job] = [swarm.job] if swarm else [found.audit.weak] * (state.below == "spots")
        return [*lower, *found.needed(state.overview)]

    def jobs(self) -> Sequence[Job]:
        state, found = self.state, self.extras
        return [*self._awaited(), state.listing.job, *self.ahead(), *found.jobs]

    def ahead(self) -> Sequence[Job]:
        state = self.state
        if state.flips.counterfactuals:  # Each row would need a search of its own.
            return []

        def side(at: int) -> Pane:
            return self._whatif.pane(state.explained({"instance": at, "edits": {}}, False))

        return preparing(self, state.original, state.listing, side, state.find_field)

    def complete(self) -> None:
        for job in self._awaited():
            job.finish()
        self.change({}, recheck=False)


def _curve_pane(state: ExplorerState) -> Pane:
    pd = state.pd
    choice = blocks.select("feature", "Feature", state.table.names, pd.feature.position)
    more = [dependence.pair_control(pd), *dependence.option_controls(pd)]
    remedies = weights.group_buttons(state.lime, "Group in LIME")
    marks: dict[str, Any] = {"own": state.own, "group": state.group}
    curve = dependence.pane(pd, box="select_lines", remedies=remedies, **marks)
    return [blocks.controls(choice, *checks.controls(pd), more=more), *curve]
