"""The views of a list of instances beside one's weights; and that of a table's rows."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Self

from pdlime_widgets.analyses.lime.explainer import Explainer
from pdlime_widgets.core.options import plain
from pdlime_widgets.models.instance_set import InstanceSet, Rows
from pdlime_widgets.ui import blocks, derived, listing, weights
from pdlime_widgets.ui.blocks import Pane, Screen
from pdlime_widgets.ui.derived import TabularView
from pdlime_widgets.ui.head import head_actions, head_pane
from pdlime_widgets.ui.jobs import Job, Work, progress_blocks
from pdlime_widgets.ui.lime_state import LimeState
from pdlime_widgets.ui.listing import Listing
from pdlime_widgets.ui.view import Actions, Changes, View


class ListState(NamedTuple):
    lime: LimeState
    listing: Listing


class ListView(View[ListState]):
    traits = ("instance", "target", "n_features", "kernel", "kernel_width")
    list_pane: ClassVar[str]

    def __init__(self, instances: InstanceSet, explainer: Explainer, **traits: Any) -> None:
        self.instances = instances
        lime = LimeState.first(instances, explainer, **traits)
        table = Listing(instances).changed({}, lime.output, lime.position)
        super().__init__(ListState(lime, table), explainer.progress)

    @abstractmethod
    def explanation_panes(self, state: LimeState, *, live: bool) -> Screen: ...

    def advance(self, changes: Changes) -> ListState:
        lime = self.state.lime.changed(changes, self.progress)
        return ListState(lime, self.state.listing.changed(changes, lime.output, lime.position))

    def draw(self, state: ListState) -> Screen:
        lime, table = state
        top, job = blocks.controls(*table.filters(), title=table.count), table.job
        return {
            "head": head_pane(self.instances, lime.target, may_follow=True),
            **self.remember("why", (lime,), lambda: self.explanation_panes(lime, live=True)),
            self.list_pane: [top, table.block(), *progress_blocks("predicting", [job])],
        }

    def values(self) -> dict[str, Any]:
        lime, table = self.state
        names = (*self.traits, "result", "grouped", "removed")
        return {name: getattr(lime, name) for name in names} | table.values()

    def actions(self) -> Actions:
        head = head_actions(self.instances, may_follow=True)
        return {**head, **self.state.listing.actions(), **weights.TUNING}

    def jobs(self) -> Sequence[Job]:
        return [self.state.listing.job]


class TableView(TabularView[ListState], ListView):
    layout, list_pane = "table", "main"
    defaults = {"grouped": False} | listing.SETTINGS | derived.SETTINGS

    def without_derived(self) -> Self:
        explainer = self.state.lime.given.without_derived()
        return type(self)(Rows(explainer.data), explainer, instance=0)

    def draw(self, state: ListState) -> Screen:
        screen = super().draw(state)
        return {**screen, "head": self.with_derived_switch(screen["head"])}

    def values(self) -> dict[str, Any]:
        return super().values() | self.derived_values

    def explanation_panes(self, state: LimeState, *, live: bool) -> Screen:
        more = [*weights.tuning_controls(state), weights.group_checkbox(state)] if live else []
        side: Pane = [
            *weights.heading(state, weights.question(state), more),
            weights.row_weights_block(state, None, state.title),
            blocks.modes([weights.group_mode(state, live=live)]),
            blocks.notices(
                weights.notices_of(state), weights.group_buttons(state) if live else None
            ),
        ]
        return {"side": side}

    def actions(self) -> Actions:
        return {**super().actions(), **weights.GROUPING, **derived.ACTIONS}

    def jobs(self) -> Sequence[Job]:
        return [*super().jobs(), *self.ahead()]

    def ahead(self) -> Sequence[Job]:
        lime, table = self.state

        def side(at: int) -> Pane:
            return self.explanation_panes(lime.changed({"instance": at}, False), live=True)["side"]

        return preparing(self, lime, table, side)

    def code_values(self) -> dict[str, Any]:
        values, lime = super().code_values(), self.state.lime
        if lime.position is None:
            row = lime.item
            cells = (plain(row.container.cell(0, j)) for j in range(row.n_columns))
            values["instance"] = dict(zip(row.keys, cells, strict=True))
        return values


def preparing(
    view: View[Any], lime: LimeState, table: Listing, side: Callable[[int], Pane], *more: Any
) -> list[Job]:
    """Explain the page's rows ahead of a click, if that is cheap. ``side`` depends on ``more``."""

    def work(_: Any) -> Work[dict[int, Pane] | None]:
        rows, panes = [row["position"] for row in table.rows], {}
        at = rows.index(table.selected) if table.selected in rows else 0
        nearest = sorted(range(len(rows)), key=lambda i: abs(i - at - 1))
        for position in lime.prepare([rows[i] for i in nearest]):
            panes[position] = side(position)
            yield 0.0, None
        yield 1.0, panes

    inputs = (id(lime.ready), lime.active, lime.target, lime.n_features, table.rows, *more)
    return [view.remember("ahead", inputs, lambda: Job("", work, None))] if lime.is_quick else []
