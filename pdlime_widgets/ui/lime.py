"""The view of `LimeWidget`, and its base: a table of instances beside one instance's weights."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Self

from pdlime_widgets.core.options import plain
from pdlime_widgets.engines.explainer import Explainer
from pdlime_widgets.models.instance_set import InstanceSet, Rows
from pdlime_widgets.ui import instance_table
from pdlime_widgets.ui.blocks import Modes, Pane, Screen, Toolbar
from pdlime_widgets.ui.header import header, header_actions
from pdlime_widgets.ui.instance_table import InstanceTable
from pdlime_widgets.ui.jobs import Job, PartialResults
from pdlime_widgets.ui.model_view import DERIVED_SETTING, Explained, ModelView, TabularView
from pdlime_widgets.ui.notices import notices_with_advice
from pdlime_widgets.ui.view import Actions, Cache, Changes, flag_actions
from pdlime_widgets.ui.weights import pane as weights
from pdlime_widgets.ui.weights.state import LimeState


class LimeViewState(NamedTuple):
    lime: LimeState
    instance_table: InstanceTable


class LimeView(ModelView[LimeViewState]):
    """What the views of rows, texts and images share. ``table_pane`` is where the table goes."""

    subject = "predictions explained"
    traits = ("instance", "target", "n_features", "kernel", "kernel_width")
    table_pane: ClassVar[str]

    def __init__(self, instances: InstanceSet, explainer: Explainer, **traits: Any) -> None:
        self.instances = instances
        lime = LimeState.first(instances, explainer, **traits)
        table = self.new_instance_table().changed({}, lime.output, lime.position)
        super().__init__(LimeViewState(lime, table), explainer.progress)

    @abstractmethod
    def explanation_panes(self, state: LimeState) -> Screen:
        """Return the panes that show the selected instance."""

    @property
    def explained(self) -> Sequence[Explained]:
        return [Explained("", self.state.lime, self.state.lime)]

    @property
    def is_edited(self) -> bool:
        return bool(self.state.lime.removed) or self.state.lime.position is None

    def next_state(self, changes: Changes) -> LimeViewState:
        lime = self.state.lime.changed(changes, self.progress)
        table = self.state.instance_table.changed(changes, lime.output, lime.position)
        return LimeViewState(lime, table)

    def draw(self, state: LimeViewState) -> Screen:
        lime, table = state
        toolbar = Toolbar.of(*table.filter_controls(), note=table.count)
        return {
            "head": self.header_pane(header(self.instances, lime.target, offers_predicted=True)),
            **self.cache.get("explanation", (lime,), lambda: self.explanation_panes(lime)),
            self.table_pane: [toolbar, table.block(), *table.progress()],
        }

    def values(self) -> dict[str, Any]:
        lime, table = self.state
        names = (*self.traits, "result", "grouped", "removed")
        return {name: getattr(lime, name) for name in names} | table.values()

    def actions(self) -> Actions:
        return {
            **header_actions(self.instances, offers_predicted=True),
            **self.state.instance_table.actions(),
            **weights.ACTIONS,
        }

    def jobs(self) -> Sequence[Job]:
        return [self.state.instance_table.job, *self.ahead()]


class TableView(TabularView[LimeViewState], LimeView):
    layout, table_pane, instance_panes = "table", "main", ("side",)
    defaults = {"grouped": False} | instance_table.SETTINGS | DERIVED_SETTING

    def without_derived(self) -> Self:
        explainer = self.state.lime.given_explainer.without_derived()
        return type(self)(Rows(explainer.data), explainer, instance=0)

    def explanation_panes(self, state: LimeState) -> Screen:
        side = [
            *weights.heading(state, weights.question(state), can_group=True),
            weights.row_weights_block(state, None, state.title),
            Modes(weights.group_modes(state)),
            weights.details(state, beside=True),
            notices_with_advice(weights.shown_notices(state), weights.group_buttons(state)),
        ]
        return {"side": side}

    def values(self) -> dict[str, Any]:
        return super().values() | {"derived": self.follows_derived}

    def actions(self) -> Actions:
        return {**super().actions(), **flag_actions("grouped", "derived")}

    def ahead(self) -> Sequence[Job]:
        lime, table = self.state

        def draw_side(position: int) -> Pane:
            return self.explanation_panes(lime.changed({"instance": position}, False))["side"]

        return jobs_ahead_of_click(self.cache, lime, table, draw_side)

    def code_values(self) -> dict[str, Any]:
        values, lime = super().code_values(), self.state.lime
        if lime.position is None:
            row = lime.item
            row_values = (plain(row.container.cell(0, j)) for j in range(row.n_columns))
            values["instance"] = dict(zip(row.keys, row_values, strict=True))
        return values


def jobs_ahead_of_click(
    cache: Cache,
    lime: LimeState,
    table: InstanceTable,
    draw_side: Callable[[int], Pane],
    *other_inputs: Any,
) -> list[Job]:
    """Return the job that draws the side pane of each row on the table's page, if that is quick.

    The page then shows a clicked row's weights at once. ``other_inputs`` are whatever else
    ``draw_side`` depends on.
    """

    def start(_: Any) -> PartialResults[dict[int, Pane] | None]:
        rows, panes = [row.position for row in table.rows], {}
        # The row below the selected one is the likeliest to be wanted next.
        likeliest = (rows.index(table.selected) if table.selected in rows else 0) + 1
        order = sorted(range(len(rows)), key=lambda k: abs(k - likeliest))
        for position in lime.prepare([rows[k] for k in order]):
            panes[position] = draw_side(position)
            yield 0.0, None
        yield 1.0, panes

    if not lime.is_quick:
        return []
    inputs = (id(lime.ready), lime.active_explainer, lime.target, lime.n_features, table.rows)
    return [cache.get("ahead", (*inputs, *other_inputs), lambda: Job("", start, None))]
