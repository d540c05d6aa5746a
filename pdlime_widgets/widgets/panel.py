"""The one custom widget: it draws a list of blocks, and reports what the user did."""

import contextlib
import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import anywidget
import traitlets

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.report import assets
from pdlime_widgets.views.blocks import Block
from pdlime_widgets.views.parsing import refuse

Actions = Mapping[str, Callable[[Any], object]]
"""Handlers by action name. Each gets an unchecked value from the browser."""

Guard = Callable[[Callable[[], object]], object]
"""Runs a handler, and shows any error."""


class Panel(anywidget.AnyWidget):
    _esm = f"{assets.script('widget.js')}\nexport default main;"

    blocks: Any = traitlets.Any(()).tag(sync=True)

    def __init__(
        self, run: Guard, guard: Guard, actions: Actions | None = None, **traits: Any
    ) -> None:
        """``run`` chooses the thread on which ``guard`` runs each action."""
        super().__init__(**traits)
        self._run, self._guard, self._actions = run, guard, dict(actions or {})
        self.on_msg(Panel._receive)

    def show(self, blocks: Iterable[Block | None]) -> None:
        """Draw these blocks, skipping any None. Nothing is sent if nothing has changed."""
        self.blocks = [block for block in blocks if block]

    def _receive(self, message: Any, buffers: Any) -> None:
        def act() -> None:
            name = message.get("name") if isinstance(message, dict) else None
            if not isinstance(name, str) or name not in self._actions:
                raise refuse(message)
            self._actions[name](message.get("value"))

        def act_and_redraw() -> None:
            self._guard(act)
            # The action may have been refused, or have changed nothing: controls must go back.
            self.send("redraw")

        self._run(act_and_redraw)


class StatusPanel(Panel):
    """Each widget's first panel. It also carries the styles, and hides the saved picture."""

    _css = assets.styles()

    snapshot = traitlets.Unicode().tag(sync=True)

    def __init__(self, snapshot: str, stop: Callable[[], None]) -> None:
        # Stopping must not wait for the lock that the work to be stopped holds.
        super().__init__(operator.call, _quietly, {"stop": lambda sent: stop()}, snapshot=snapshot)


def _quietly(handler: Callable[[], object]) -> None:
    with contextlib.suppress(InputError):
        handler()
