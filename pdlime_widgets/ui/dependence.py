"""The view of `PDWidget`: one model's curve or surface on its own."""

from typing import Any, Self

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.data.derivations import DerivedColumns
from pdlime_widgets.models.instance_set import Rows
from pdlime_widgets.ui.blocks import Screen
from pdlime_widgets.ui.curves import pane
from pdlime_widgets.ui.curves.checks import CHECK_TRAITS
from pdlime_widgets.ui.curves.state import CURVE_SETTINGS, FEATURE_TRAITS, VALUE_TRAITS, PDState
from pdlime_widgets.ui.header import header, header_actions
from pdlime_widgets.ui.model_view import DERIVED_SETTING, TabularView
from pdlime_widgets.ui.view import Actions, Changes, flag_actions


class PDView(TabularView[PDState]):
    """By default it opens on the first numeric feature."""

    layout, subject = "dependence", "partial dependence"
    traits = ("target", *FEATURE_TRAITS, *VALUE_TRAITS, "move_with", *CHECK_TRAITS)
    defaults = CURVE_SETTINGS | DERIVED_SETTING

    def __init__(self, context: PDContext, *, feature: Any, **traits: Any) -> None:
        table, self.instances = context.table, Rows(context.data)
        self.check_for_refit()
        if feature is None:
            numeric = (f for f in table.features if table.column_of(f).kind == "number")
            feature = next(numeric, table.features[0]).key
        super().__init__(PDState.first(context, feature=feature, **traits), context.progress)

    @property
    def curves(self) -> PDState:
        return self.state

    def without_derived(self) -> Self:
        context = self.state.context.with_derived(DerivedColumns())
        return type(self)(context, feature=self.state.feature.key)

    def next_state(self, changes: Changes) -> PDState:
        return self.state.changed(changes, self.progress)

    def draw(self, state: PDState) -> Screen:
        top = header(self.instances, state.target, all_classes=state.all_classes)
        main = [pane.toolbar(state), *pane.curve_blocks(state)]
        return {"head": self.header_pane(top, state.feature), "main": main}

    def values(self) -> dict[str, Any]:
        state = self.state
        results = {"dependence": state.estimate.mean, "result": state.result}
        return {**state.as_traits(), "derived": self.follows_derived, **results}

    def actions(self) -> Actions:
        return {
            **header_actions(self.instances, all_classes=self.state.all_classes),
            **flag_actions("derived"),
            **pane.actions(self.state),
        }
