"""Draws a lesson's page live: our panels, ipywidgets' sliders and bqplot's figures."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets
import numpy as np

from pdlime_widgets.lessons.chart import PlotChart, margins
from pdlime_widgets.lessons.page import Dial, Pane, Plot, outcome_block
from pdlime_widgets.lessons.stills import content_block, pane_title
from pdlime_widgets.views import blocks
from pdlime_widgets.views.blocks import Block
from pdlime_widgets.views.parsing import choose, refuse
from pdlime_widgets.widgets.base import LiveWidget, box
from pdlime_widgets.widgets.charts.figure import update
from pdlime_widgets.widgets.panel import Actions

Submit = Callable[[Callable[[], dict[str, Any]]], None]
"""Takes a function that checks what the browser sent, and returns the changes to make."""


class LessonScreen:
    """Sliders and panes are built when first shown, as a hidden figure cannot size itself."""

    def __init__(
        self, host: LiveWidget[Any], actions: Actions, heading: Callable[[Any], Block]
    ) -> None:
        self._host, self._heading = host, heading
        self._steering = False
        self._sliders: dict[str, _Slider] = {}
        self._panes: dict[str, _LivePane] = {}
        self._head, self._outcome, self._foot = host._panel(actions), host._panel(), host._panel()
        self._dials, self._grid = box(classes="pdlime-dials"), box(classes="pdlime-columns")
        self.children = [self._head, self._dials, self._outcome, self._grid, self._foot]

    def show(self, state: Any) -> None:
        page = state.page
        self._steering = True
        try:
            self._dials.children = [self._slider(d, getattr(state, d.name)) for d in page.dials]
            self._grid.children = [self._pane(pane) for pane in page.panes]
        finally:
            self._steering = False
        controls = blocks.controls(*page.controls) if page.controls else None
        self._head.show([self._heading(state), blocks.sentence(page.prompt), controls])
        self._outcome.show([outcome_block(page)])
        self._foot.show([blocks.notices(page.notices), blocks.sentence(page.source, muted=True)])

    def _slider(self, dial: Dial, value: float) -> ipywidgets.Widget:
        if dial.name not in self._sliders:
            self._sliders[dial.name] = _Slider(self._host, self._from_browser)
        return self._sliders[dial.name].show(dial, value)

    def _pane(self, pane: Pane) -> ipywidgets.Widget:
        if pane.title not in self._panes:
            self._panes[pane.title] = _LivePane(self._host, pane, self._from_browser)
        return self._panes[pane.title].show(pane)

    def _from_browser(self, changes: Callable[[], dict[str, Any]]) -> None:
        """Make a mouse's or a key's changes, unless it is `show` that moved the control."""
        with self._host._lock:
            if not self._steering:
                self._host._guard(lambda: self._host._change(**changes()))


class _Slider:
    def __init__(self, host: LiveWidget[Any], submit: Submit) -> None:
        self._label = host._panel()
        self._slider = ipywidgets.IntSlider(readout=False, _dom_classes=["pdlime-pd-slider"])
        self._slider.observe(lambda change: submit(partial(self._changes, change["new"])), "value")
        self._box = box(self._label, self._slider)
        host._spares.append(self._box)

    def show(self, dial: Dial, value: float) -> ipywidgets.Widget:
        self._dial, shown = dial, dial.pattern.format(value)
        update(self._slider, max=len(dial.stops) - 1, value=dial.nearest(value))
        self._label.show([{"kind": "dial", "sliders": [(dial.label, shown)]}])
        return self._box

    def _changes(self, stop: Any) -> dict[str, Any]:
        return {self._dial.name: choose(self._dial.stops, stop)}


class _LivePane:
    def __init__(self, host: LiveWidget[Any], pane: Pane, submit: Submit) -> None:
        self._host, self._pane = host, pane
        self._above, self._below = host._panel(), host._panel()
        figures = []
        if isinstance(pane.content, Plot):
            self._chart = PlotChart(pane.content, lambda *at: submit(partial(self._dragged, *at)))
            figures = [self._chart.figure]
        self._box = box(self._above, *figures, self._below)
        host._spares.append(self._box)

    def show(self, pane: Pane) -> ipywidgets.Widget:
        self._pane, content = pane, pane.content
        caption = blocks.sentence(pane.caption, muted=True) if pane.caption else None
        if isinstance(content, Plot):
            key = [(f"{a.kind} pdlime-tone-{a.tone}", a.label) for a in content.layers if a.label]
            axis = {"title": content.x.title, "levels": [], "margins": margins(content)}
            self._chart.show(content)
            self._above.show([pane_title(pane), blocks.legend(content.y.title, key)])
            self._below.show([{"kind": "axis", **axis}, caption])
        else:
            self._above.show([pane_title(pane)])
            self._below.show([content_block(pane), caption])
        return self._box

    def _dragged(self, x: Any, y: Any) -> dict[str, Any]:
        """The dot stops at the ends of the sliders that also move it."""
        if np.shape(x) != (1,) or np.shape(y) != (1,):
            raise refuse((x, y))
        plot: Any = self._pane.content
        stops = {dial.name: dial.stops for dial in self._host._state.dials}
        return {
            name: round(float(np.clip(at[0], stops[name][0], stops[name][-1])), 2)
            for name, at in zip(plot.draggable, (x, y), strict=True)
        }
