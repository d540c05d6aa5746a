"""Carries changes from traits and from the page to a view, and its screen back."""

import threading
import time
from collections.abc import Callable
from itertools import accumulate
from typing import Any

import ipywidgets
import traitlets

from pdlime_widgets.charts.description import Chart
from pdlime_widgets.charts.page import chart_json
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.ui.blocks import Pane, every_block, to_json
from pdlime_widgets.ui.jobs import in_words
from pdlime_widgets.ui.view import View, same
from pdlime_widgets.widgets.figures import Figure
from pdlime_widgets.widgets.hosts import in_jupyter, in_marimo, uses_bqplot
from pdlime_widgets.widgets.readers import Readers
from pdlime_widgets.widgets.snapshot import Snapshot

_PROGRESS_SECONDS = 0.3
_AHEAD_BYTES = 500_000
_DRAWN_BY_BQPLOT = ("chart", "dependence")
"""Bars in a table's rows, and thumbnails, would each need a figure; the SVG renderer draws them."""


class PageConnection:
    def __init__(
        self, view: View[Any], fields: list[str], widget: ipywidgets.Widget, renderer: str
    ) -> None:
        # Figures are slow to make and to show, so a page first draws the charts by itself.
        self._uses_bqplot = uses_bqplot(renderer)
        self._figures_wait = self._uses_bqplot and renderer == "auto" and in_jupyter()
        self._view: View[Any] | None = view
        self._fields, self._widget = fields, widget
        self.setting_names = list(view.defaults)
        self.values = self._read()  # Each Field's.
        self._panes: dict[str, tuple[Any, str]] = {}
        self._figures: dict[tuple[str, int], Figure] = {}
        self._due: dict[Figure, Chart] = {}
        self._snapshot: Snapshot | None = None
        self._said: dict[str, Any] = {"done": None, "error": None, "code": None, "share": None}
        self._readers = Readers() if in_marimo() else None
        # Our page uses the main shell, but another host may call from a thread of its own.
        self._lock = threading.RLock()

    @property
    def view(self) -> View[Any]:
        if self._view is None:
            raise InputError(f"This {type(self._widget).__name__} is closed. Make a new one.")
        return self._view

    @property
    def snapshot(self) -> Snapshot:
        view = self.view
        self._snapshot = self._snapshot or Snapshot(self._widget.model_id, lambda: view.screen)
        return self._snapshot

    @property
    def figures(self) -> list[ipywidgets.Widget]:
        """Panes name these. As a trait, one whose script failed would freeze ipywidgets 7."""
        return [figure.widget for figure in self._figures.values()]

    def assign(self, name: str, value: Any) -> None:
        view = self.view
        self._said["code"] = None

        def change() -> None:
            view.change({name: value})
            if self._readers and self._has_changed():
                self._readers.note_assignment()

        self.run(change)

    def run(self, work: Callable[[], Any]) -> Any:
        """Do what code asks for. A mistake in that code is raised there, and is not shown here."""
        with self._lock:
            self._said["error"] = None
            try:
                return work()
            except InputError:
                raise
            except (Exception, KeyboardInterrupt) as error:
                self._said["error"] = in_words(error)
                raise
            finally:
                self._publish()

    def receive(self, widget: ipywidgets.Widget, message: Any, buffers: Any) -> None:
        """Answer the page, where an exception would go unseen."""
        message = message if isinstance(message, dict) else {}
        with self._lock:
            if (view := self._view) is None:
                return
            usual, view.progress = view.progress, self._reporter()
            try:
                try:
                    self._answer(view, message.get("name"), message.get("value"))
                finally:
                    view.progress = usual
                    self._said |= {"done": str(message.get("id")), "share": None}
                self._publish()
            except (Exception, KeyboardInterrupt) as error:
                self._said["error"] = in_words(error)
                self._publish()

    def sent(self) -> dict[str, Any]:
        """Return the traits that the page draws from."""
        view = self.view
        for name, pane in view.screen.items():
            if name not in self._panes or self._panes[name][0] is not pane:
                self._panes[name] = pane, self._drawn(name, pane)
        ahead = next((job.value for job in view.ahead()), None)
        if "ahead" not in self._panes or self._panes["ahead"][0] is not ahead:
            self._panes["ahead"] = ahead, _as_many_as_fit(ahead or {})
        wants = "figures" if self._figures_wait else "extras" if view.has_work else None
        wants = wants or ("picture" if self._snapshot and self._snapshot.is_stale else None)
        wants = "readers" if self._readers and self._readers.are_due else wants
        return {
            **{f"_{name}": text for name, (_, text) in self._panes.items()},
            "_status": self._status(wants),
        }

    def close(self) -> None:
        with self._lock:
            if self._snapshot is not None:
                self._snapshot.close()
            for figure in self._figures.values():
                figure.close()
            self._view, self._snapshot, self._figures, self._panes = None, None, {}, {}

    def _answer(self, view: View[Any], name: Any, value: Any) -> None:
        if name == "idle" and self._readers and self._readers.are_due:
            self._readers.advance(self._widget.get_state("_seen")["_seen"])
        elif name == "idle" and self._figures_wait:
            self._figures_wait, self._panes = False, {}
        elif name == "idle":
            is_due = value == "picture" and self.snapshot.is_behind_user
            (view.work if view.has_work and not is_due else self.snapshot.step)()
        else:
            self._said |= {"error": None, "code": view.to_code("view") if name == "code" else None}
            if name != "code":
                view.act(name, value)
                if self._readers and self._has_changed():
                    self._readers.note_action()

    def _has_changed(self) -> bool:
        """Return whether any trait differs from what was last published."""
        return not same(tuple(self.values.values()), tuple(self._read().values()))

    def _status(self, wants: str | None) -> dict[str, Any]:
        """See ``Status`` in ``js/src/kernel.js``."""
        changes = self._readers.changes if self._readers else 0
        return {**self._said, "wants": wants, "changes": changes}

    def _reporter(self) -> Callable[[float, float], None]:
        told = time.monotonic()

        def report(done: float, total: float) -> None:
            nonlocal told
            if time.monotonic() - told > _PROGRESS_SECONDS:
                told, self._said["share"] = time.monotonic(), done / total
                self._widget.set_trait("_status", self._status(None))

        return report

    def _drawn(self, name: str, pane: Pane) -> str:
        figures: dict[Chart, str] = {}
        kinds = _DRAWN_BY_BQPLOT if self._uses_bqplot and not self._figures_wait else ()
        live = (block for block in every_block(pane) if block["kind"] in kinds)
        for k, block in enumerate(live):
            if (figure := self._figures.get((name, k))) is None:
                figure = self._figures[name, k] = Figure()
                figure.show(block["chart"])
            else:
                self._due[figure] = block["chart"]
            figures[block["chart"]] = figure.widget.model_id

        def described(chart: Chart) -> dict[str, Any]:
            return chart_json(chart) | ({"figure": figures[chart]} if chart in figures else {})

        return to_json(pane, described)

    def _read(self) -> dict[str, Any]:
        values = self.view.values() | {"settings": self.view.settings}
        return {name: values[name] for name in self._fields}

    def _publish(self) -> None:
        """Send the screen, and then tell observers, who find every trait up to date."""
        if self._view is None:
            return
        widget, before, self.values = self._widget, self.values, self._read()
        with widget.hold_sync():
            for name, value in self.sent().items():
                setattr(widget, name, value)
        # Sent first, the figures would keep the page busy while the numbers wait behind them.
        while self._due:
            Figure.show(*self._due.popitem())
        for name, new in self.values.items():
            if not same(before[name], new):
                change = {"name": name, "old": before[name], "new": new, "type": "change"}
                widget.notify_change(traitlets.Bunch(**change, owner=widget))


def _as_many_as_fit(panes: dict[int, Pane]) -> str:
    texts = [f'"{position}":{to_json(pane)}' for position, pane in panes.items()]
    fitting = sum(size <= _AHEAD_BYTES for size in accumulate(map(len, texts)))
    return f"{{{','.join(texts[:fitting])}}}"
