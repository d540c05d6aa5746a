"""The connection between a widget's traits, its view, and the page in the browser.

A change arrives either as an assignment to a trait (`PageConnection.assign`) or as a message from
the page (`PageConnection.receive`). The view works out its new state, the panes that changed are
sent to the page, and then the observers of the traits that changed are called.

Background work needs no thread. The status that the kernel sends says what work is left, and
whenever the user pauses, the page asks for one short slice of it with an ``idle`` message.
"""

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
from pdlime_widgets.ui.blocks import Dependence, Pane, Plot, every_block
from pdlime_widgets.ui.jobs import describe_error
from pdlime_widgets.ui.serialization import to_json
from pdlime_widgets.ui.view import View, same
from pdlime_widgets.widgets.figures import Figure
from pdlime_widgets.widgets.hosts import MarimoReruns, in_jupyter, in_marimo, uses_bqplot
from pdlime_widgets.widgets.snapshot import Snapshot

_PROGRESS_SECONDS = 0.3
"""The shortest time between two progress messages to the page."""

_PREFETCH_BYTES = 500_000
"""The most JSON that is sent for rows that the user has not clicked yet."""

_DRAWN_BY_BQPLOT = (Plot, Dependence)
"""The kinds of block that get a bqplot figure. Small repeated charts would need too many."""


class PageConnection:
    """Passes changes from the traits and the page to a view, and sends its screen to the page.

    Attributes
    ----------
    values : dict
        The current value of each `Field` of the widget. They outlive `close`.
    setting_names : list of str
        The keys that the widget's ``settings`` trait accepts.
    """

    def __init__(
        self, view: View[Any], fields: list[str], widget: ipywidgets.Widget, renderer: str
    ) -> None:
        self._view: View[Any] | None = view
        self._fields, self._widget = fields, widget
        self.setting_names = list(view.defaults)
        self.values = self._field_values()

        self._uses_bqplot = uses_bqplot(renderer)
        # bqplot figures are slow to create and to show, so the page starts with its own SVG.
        self._figures_deferred = self._uses_bqplot and renderer == "auto" and in_jupyter()
        self._figures: dict[tuple[str, int], Figure] = {}
        self._charts_to_show: dict[Figure, Chart] = {}

        # Each pane as it was last drawn, with its JSON, so that an unchanged one is not redone.
        self._pane_cache: dict[str, tuple[Any, str]] = {}
        self._reply: dict[str, Any] = {"done": None, "error": None, "code": None, "share": None}
        self._snapshot: Snapshot | None = None
        self._reruns = MarimoReruns() if in_marimo() else None
        # Jupyter delivers the page's messages on the main thread, but other hosts may not.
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
        """The bqplot figures, which the panes refer to by their model ids.

        They are not a trait of the widget, because under ipywidgets 7 a figure whose script
        failed to load would then freeze the whole widget.
        """
        return [figure.widget for figure in self._figures.values()]

    def assign(self, name: str, value: Any) -> None:
        """Apply an assignment to one of the widget's traits."""
        view = self.view
        self._reply["code"] = None

        def change() -> None:
            view.change({name: value})
            if self._reruns and self._has_unpublished_change():
                self._reruns.record_assignment()

        self.run(change)

    def run(self, work: Callable[[], Any]) -> Any:
        """Do work that the user's code asked for, and bring the page up to date afterwards.

        Every exception is raised to that code. All but an InputError, which is a mistake in the
        code itself, are also shown on the screen.
        """
        with self._lock:
            self._reply["error"] = None
            try:
                return work()
            except InputError:
                raise
            except (Exception, KeyboardInterrupt) as error:
                self._reply["error"] = describe_error(error)
                raise
            finally:
                self._publish()

    def receive(self, widget: ipywidgets.Widget, message: Any, buffers: Any) -> None:
        """Handle a message from the page. An error is shown there, as no cell could show it."""
        message = message if isinstance(message, dict) else {}
        with self._lock:
            if (view := self._view) is None:
                return
            usual_progress, view.progress = view.progress, self._progress_callback()
            try:
                try:
                    if message.get("name") == "idle":
                        self._work_while_idle(view, message.get("value"))
                    else:
                        self._act(view, message.get("name"), message.get("value"))
                finally:
                    view.progress = usual_progress
                    self._reply |= {"done": str(message.get("id")), "share": None}
                self._publish()
            except (Exception, KeyboardInterrupt) as error:
                self._reply["error"] = describe_error(error)
                self._publish()

    def page_traits(self) -> dict[str, Any]:
        """Return the values of the synchronised traits that the page draws from."""
        view, cache = self.view, self._pane_cache
        for name, pane in view.screen.items():
            if name not in cache or cache[name][0] is not pane:
                cache[name] = pane, self._pane_json(name, pane)
        prefetched = next((job.value for job in view.ahead()), None)
        if "ahead" not in cache or cache["ahead"][0] is not prefetched:
            cache["ahead"] = prefetched, _prefetched_json(prefetched or {})
        panes = {f"_{name}": text for name, (_, text) in cache.items()}
        return panes | {"_status": self._status(self._pending_work(view))}

    def close(self) -> None:
        with self._lock:
            if self._snapshot is not None:
                self._snapshot.close()
            for figure in self._figures.values():
                figure.close()
            self._view, self._snapshot, self._figures, self._pane_cache = None, None, {}, {}

    def _act(self, view: View[Any], action: Any, value: Any) -> None:
        """Carry out something that the user did on the page."""
        self._reply |= {"error": None, "code": view.to_code("view") if action == "code" else None}
        if action != "code":
            view.act(action, value)
            if self._reruns and self._has_unpublished_change():
                self._reruns.record_user_action()

    def _pending_work(self, view: View[Any]) -> str | None:
        """Name the most urgent work for which the page should send an ``idle`` message."""
        if self._reruns and self._reruns.is_pending:
            return "readers"
        if self._figures_deferred:
            return "figures"
        if view.has_work:
            return "extras"
        return "picture" if self._snapshot and self._snapshot.is_stale else None

    def _work_while_idle(self, view: View[Any], request: Any) -> None:
        """Do one slice of the pending work. After a long pause, the page requests the picture."""
        if self._reruns and self._reruns.is_pending:
            self._reruns.advance(self._widget.get_state("_seen")["_seen"])
        elif self._figures_deferred:
            self._figures_deferred, self._pane_cache = False, {}
        elif (request == "picture" and self.snapshot.misses_user_change) or not view.has_work:
            self.snapshot.step()
        else:
            view.work()

    def _status(self, pending_work: str | None) -> dict[str, Any]:
        """Return the ``_status`` trait, which ``Status`` in ``js/src/kernel.js`` describes."""
        changes = self._reruns.changes if self._reruns else 0
        return {**self._reply, "wants": pending_work, "changes": changes}

    def _progress_callback(self) -> Callable[[float, float], None]:
        """Return a ``progress`` function that reports to the page."""
        last_sent = time.monotonic()

        def report(done: float, total: float) -> None:
            nonlocal last_sent
            if time.monotonic() - last_sent > _PROGRESS_SECONDS:
                last_sent, self._reply["share"] = time.monotonic(), done / total
                self._widget.set_trait("_status", self._status(None))

        return report

    def _pane_json(self, name: str, pane: Pane) -> str:
        """Return a pane as JSON, in which each chart that bqplot draws names its figure."""
        figure_ids: dict[Chart, str] = {}
        kinds = _DRAWN_BY_BQPLOT if self._uses_bqplot and not self._figures_deferred else ()
        charts = (block.chart for block in every_block(pane) if isinstance(block, kinds))
        for k, chart in enumerate(charts):
            if (figure := self._figures.get((name, k))) is None:
                figure = self._figures[name, k] = Figure()
                figure.show(chart)
            else:
                self._charts_to_show[figure] = chart
            figure_ids[chart] = figure.widget.model_id

        def with_figure_id(chart: Chart) -> dict[str, Any]:
            figure = {"figure": figure_ids[chart]} if chart in figure_ids else {}
            return chart_json(chart) | figure

        return to_json(pane, with_figure_id)

    def _field_values(self) -> dict[str, Any]:
        values = self.view.values() | {"settings": self.view.settings}
        return {name: values[name] for name in self._fields}

    def _has_unpublished_change(self) -> bool:
        return not same(tuple(self.values.values()), tuple(self._field_values().values()))

    def _publish(self) -> None:
        """Send the screen to the page, and then call the observers of the traits that changed.

        By the time that an observer runs, every trait has its new value.
        """
        if self._view is None:
            return
        widget, previous, self.values = self._widget, self.values, self._field_values()
        with widget.hold_sync():
            for name, value in self.page_traits().items():
                setattr(widget, name, value)
        # Figures go last: the page is slow to draw them, and the numbers should not wait for that.
        while self._charts_to_show:
            figure, chart = self._charts_to_show.popitem()
            figure.show(chart)
        for name, new in self.values.items():
            if not same(previous[name], new):
                change = {"name": name, "old": previous[name], "new": new, "type": "change"}
                widget.notify_change(traitlets.Bunch(**change, owner=widget))


def _prefetched_json(panes: dict[int, Pane]) -> str:
    """Return a JSON object of row position → side pane, for as many of the rows as fit."""
    entries = [f'"{position}":{to_json(pane)}' for position, pane in panes.items()]
    n_fitting = sum(size <= _PREFETCH_BYTES for size in accumulate(map(len, entries)))
    return "{" + ",".join(entries[:n_fitting]) + "}"
