"""The weights, with their controls and notices."""

from collections.abc import Callable, Sequence
from typing import Any

from pdlime_widgets.core.formatting import format_value
from pdlime_widgets.views import blocks
from pdlime_widgets.views.blocks import Block, Control
from pdlime_widgets.views.parsing import as_text, parse_number
from pdlime_widgets.widgets.base import LiveWidget
from pdlime_widgets.widgets.lime.state import LimeState
from pdlime_widgets.widgets.panel import Actions


def heading(state: LimeState) -> str:
    return f"Why {state.title}?"


def tuning_controls(state: LimeState) -> list[Control]:
    most = "all" if state.n_features is None else str(state.n_features)
    return [
        blocks.control("text", "n_features", "Weights (K)", most),
        blocks.control(
            "text", "kernel_width", "Kernel width (σ)", format_value(state.kernel_width, 4)
        ),
    ]


def tuning_actions(change: Callable[..., None]) -> Actions:
    """An empty field asks for all the weights, or the default width."""

    def typed(name: str, sent: Any) -> Any:
        return None if as_text(sent).strip() in ("", "all") else parse_number(name, sent)

    return {
        "n_features": lambda sent: change(n_features=typed("K", sent)),
        "kernel_width": lambda sent: change(kernel_width=typed("The kernel width", sent)),
    }


class WeightsPane:
    """``draw`` turns a state into blocks. It runs only when the state has changed."""

    def __init__(
        self,
        host: LiveWidget[Any],
        draw: Callable[[LimeState], Sequence[Block | None]],
        actions: Actions,
    ) -> None:
        self.panel = host._panel({**tuning_actions(host._change), **actions})
        self._draw = draw
        self._shown: tuple[Any, ...] = (None, None)

    def show(self, state: LimeState) -> None:
        if self._shown[0] is not state.result or self._shown[1] is not state.detail:
            self.panel.show(self._draw(state))
            self._shown = state.result, state.detail
