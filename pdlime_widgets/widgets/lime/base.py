"""What the table, text and image widgets share: a list of instances, and one's weights."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from pdlime_widgets.lime.explainer import Explainer as Lime
from pdlime_widgets.report.page import Report
from pdlime_widgets.views import blocks
from pdlime_widgets.views.blocks import Block, Control
from pdlime_widgets.views.weights import weights_block
from pdlime_widgets.widgets.base import Field, LiveWidget
from pdlime_widgets.widgets.lime.export import add_explanations, explained, new_report
from pdlime_widgets.widgets.lime.listing import Listing
from pdlime_widgets.widgets.lime.pane import WeightsPane, heading, tuning_controls
from pdlime_widgets.widgets.lime.source import Source
from pdlime_widgets.widgets.lime.state import LimeState
from pdlime_widgets.widgets.panel import Actions
from pdlime_widgets.widgets.targets import chosen_target, target_control


def explanation_picture(state: LimeState) -> str:
    return f"<p><b>{escape(heading(state))}</b></p>{state.result._repr_html_()}"


class BaseLimeWidget(LiveWidget[LimeState]):
    """Subclasses bring a `Source`, and may override `_body`, `_actions` and `_remedies`."""

    instance = Field(help="The position of the instance to explain.")
    target = Field(help="The class or output; None follows the predicted class of three or more.")
    n_features = Field(help="K, the most weights; None keeps all.")
    kernel_width = Field(help="σ of the kernel; setting None restores the first.")
    result = Field(read_only=True, help="The Explanation on the screen.")

    def __init__(self, engine: Lime, source: Source, instance: Any, n_features: Any) -> None:
        super().__init__(LimeState.first(engine, source, instance, n_features))
        self._open(lambda: _Screen(self))

    def _advance(self, state: LimeState, changes: Mapping[str, Any]) -> LimeState:
        asks = "instance" in changes or state.source.noun == "row"
        if self._model_may_have_changed and asks:
            known = state.source.refits.version
            if state.source.refresh() != known and "instance" not in changes:
                changes = {**changes, "item": state.item}
        return state.changed(changes, self._progress)

    def _body(self, state: LimeState, *, live: bool) -> Sequence[Block]:
        """Return the explanation's blocks. A report is not ``live``, and keeps no survey."""
        return [weights_block(state.result)]

    def _actions(self) -> Actions:
        """Return handlers for what `_body`, `_options` and `_remedies` send."""
        return {}

    def _options(self, state: LimeState) -> Sequence[Control]:
        """Return more controls to fold away."""
        return []

    def _remedies(self, state: LimeState) -> Mapping[str, Sequence[Control]]:
        """Return buttons for notices, by their code."""
        return {}

    def _picture(self) -> str:
        return explanation_picture(self._state)

    def _report(self, state: LimeState, instances: Any) -> Report:
        report = new_report(state.source, f"{state.source.model.name}: predictions explained")
        states = explained(state, instances)
        add_explanations(report, state, states, lambda one: self._body(one, live=False))
        return report


class _Screen:
    def __init__(self, host: BaseLimeWidget) -> None:
        self._host, source = host, host._state.source
        self._listing = Listing(host, source)

        def choose(sent: Any) -> None:
            host._change(target=chosen_target(source.model.outputs, sent, may_follow=True))

        self._weights = WeightsPane(host, self._draw, {"target": choose, **host._actions()})
        self._weights.panel.add_class("pdlime-section")
        self.children = [self._listing.panel, self._weights.panel]

    def show(self, state: LimeState) -> None:
        self._weights.show(state)
        self._listing.show(state)

    def _draw(self, state: LimeState) -> list[Block | None]:
        host, source = self._host, state.source
        target = target_control(source.model.outputs, state.target, may_follow=True)
        return [
            blocks.controls(
                target, *tuning_controls(state), title=heading(state), more=host._options(state)
            ),
            blocks.sentence(state.result.summary),
            *host._body(state, live=True),
            blocks.notices(state.result.notices, host._remedies(state)),
            blocks.model_score(source.score) if source.score else None,
        ]
