"""The curve or surface, with its sliders, readout and notices."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import ipywidgets
import numpy as np

from pdlime_widgets.core.formatting import format_value
from pdlime_widgets.views import blocks
from pdlime_widgets.views.blocks import Block, Control
from pdlime_widgets.views.curve import axis_block, readout_block
from pdlime_widgets.views.drawing import Drawing, Highlight, curve_legend, drawing_of
from pdlime_widgets.views.parsing import as_flag, as_pair, choose, parse_value
from pdlime_widgets.views.surface import cell_position, surface_frame, surface_legend
from pdlime_widgets.widgets.base import LiveWidget, box
from pdlime_widgets.widgets.charts.curve import CurveChart
from pdlime_widgets.widgets.charts.figure import update
from pdlime_widgets.widgets.charts.surface import SurfaceChart
from pdlime_widgets.widgets.dependence.state import PDState
from pdlime_widgets.widgets.panel import Actions

_PLAIN = Highlight()


class DependencePane:
    """
    Parameters
    ----------
    actions
        Handlers for the host's own controls and remedies.
    """

    def __init__(self, host: LiveWidget[Any], actions: Actions, title: str = "") -> None:
        self._host, self._title = host, title
        self._state: Any = None
        self._extra = _PLAIN
        self._drawing: Drawing | None = None
        self._steering = False
        actions = {**self._actions(host._change), **actions}
        self._head, self._readout = host._panel(actions), host._panel(actions)
        self._axis = host._panel()
        self.curve_chart = CurveChart(self._guarded(self._click_curve))
        self._surface_chart: SurfaceChart | None = None
        self._sliders = [
            ipywidgets.IntSlider(readout=False, _dom_classes=["pdlime-pd-slider"]) for _ in "ab"
        ]
        for k, slider in enumerate(self._sliders):
            slider.observe(partial(self._slid, k), "value")
        self._second_name = host._panel()
        self.box = box()
        host._spares += [self.curve_chart.figure, self._second_name, *self._sliders]

    def show(
        self,
        state: PDState,
        *,
        controls: Sequence[Control | None] = (),
        options: Sequence[Control] = (),
        remedies: Sequence[Control] = (),
        extra: Highlight = _PLAIN,
    ) -> None:
        old, self._state = self._state, state
        look = (state.result, state.centred, state.with_ale)
        redraw = old is None or look != (old.result, old.centred, old.with_ale)
        self._steering = True
        try:
            if state.surface is None and (redraw or extra is not self._extra):
                self._draw_curve(state, extra, redraw)
            elif redraw:
                self._draw_surface(state)
            self._extra = extra
            self._move_cursor(state)
        finally:
            self._steering = False
        self._head.show([self._controls(state, controls, options), *self._caption])
        self._readout.show(self._below(state, remedies))

    def _draw_curve(self, state: PDState, extra: Highlight, redraw: bool) -> None:
        ale = state.ale if state.with_ale else None
        old = self._drawing
        self._drawing = drawing = drawing_of(state.curve, state.centred, ale, extra)
        if redraw or old is None or old.frame != drawing.frame:
            self.curve_chart.show(state.curve, drawing)
            self._lay_out(state, self.curve_chart, drawing.frame.margins, drawing.frame.x_range)
        self.curve_chart.highlight(drawing)
        key = curve_legend(state.curve, drawing, state.centred, extra)
        self._caption = [blocks.sentence(state.curve.summary), key]

    def _draw_surface(self, state: PDState) -> None:
        surface = state.surface
        assert surface is not None
        if self._surface_chart is None:
            self._surface_chart = SurfaceChart(self._guarded(self._set_points))
            self._host._spares.append(self._surface_chart.figure)
        frame = surface_frame(surface)
        self._surface_chart.show(surface, frame)
        self._second_name.show([axis_block(state.supports[1], frame.margins) | {"levels": []}])
        self._lay_out(state, self._surface_chart, frame.margins, None)
        self._caption = [blocks.sentence(surface.summary), surface_legend(surface, frame)]

    def _lay_out(self, state: PDState, chart: Any, margins: tuple[int, int], x_range: Any) -> None:
        """Attach a figure only when it shows, and end each slider under its outer points."""
        self._axis.show([axis_block(state.supports[0], margins)])
        for slider, support in zip(self._sliders, state.supports, strict=False):
            n = len(support.x)
            insets = [0.5 / n] * 2
            if x_range is not None:
                spare = support.x[0] - x_range[0], x_range[1] - support.x[-1]
                insets = [gap / (x_range[1] - x_range[0]) for gap in spare]
            left, right = (
                f"calc({own}px + (100% - {sum(margins)}px) * {min(inset, 0.3):.4f})"
                for own, inset in zip(margins, insets, strict=True)
            )
            slider.layout.margin = f"0 {right} 0 {left}"
            # noUiSlider refuses a range of one value.
            update(slider, max=max(n - 1, 1), disabled=n == 1)
        second = [self._second_name, self._sliders[1]] if state.surface else []
        self.box.children = [
            self._head,
            chart.figure,
            self._axis,
            self._sliders[0],
            *second,
            self._readout,
        ]

    def _move_cursor(self, state: PDState) -> None:
        places = state.places
        for slider, support, place in zip(self._sliders, state.supports, places, strict=False):
            slider.value = support.nearest(place)
        at = [support.locate(place) for support, place in zip(state.supports, places, strict=True)]
        drawing: Any = self._drawing
        if state.surface is not None and self._surface_chart is not None:
            self._surface_chart.point_at(*map(cell_position, state.supports, at))
        else:
            x = drawing.frame.missing_x if state.value is None and np.isnan(at[0]) else at[0]
            self.curve_chart.point_at(np.nan if x is None else x, state.dependence - drawing.shift)

    def _controls(
        self, state: PDState, own: Sequence[Control | None], options: Sequence[Control]
    ) -> Block:
        names, (j, *second) = state.table.names, state.columns
        pair = blocks.select(
            "second", "Second feature", ["(none)", *names], second[0] + 1 if second else 0
        )
        flags = [
            ("centred", "Start all lines from zero", state.centred),
            ("move", "Move related features with it", state.move_with is not None),
            ("ale", "Show ALE", state.with_ale),
        ]
        checkboxes = [] if second else [blocks.control("checkbox", *flag) for flag in flags]
        folded = [*checkboxes, *options]
        return blocks.controls(
            blocks.select("feature", "Feature", names, j),
            *own,
            None if self._title else pair,
            title=self._title,
            more=[pair, *folded] if self._title else folded,
        )

    def _below(self, state: PDState, own_remedies: Sequence[Control]) -> list[Block]:
        where, fields = [], []
        rows = zip(state.supports, state.values, state.places, strict=True)
        for k, (support, value, place) in enumerate(rows):
            point = support.nearest(place)
            on_grid = support.places[point] == place
            shown = support.labels[point] if on_grid else format_value(value)
            where.append((support.name, shown))
            label = support.name if state.surface else "Value"
            if support.kind == "category":
                labels = support.labels if on_grid else [*support.labels, shown]
                fields.append(
                    blocks.select(
                        "level", label, labels, point if on_grid else len(support.x), key=k
                    )
                )
            else:
                fields.append(blocks.control("text", "value", label, shown, key=k))
        remedies = [] if state.surface else self._remedies(state)
        return [
            readout_block(state.reading, state.result, where) | {"fields": fields},
            blocks.notices(state.result.notices, {"correlated": [*remedies, *own_remedies]}),
        ]

    @staticmethod
    def _remedies(state: PDState) -> list[Control]:
        ale = "Hide ALE" if state.with_ale else "Show ALE"
        return [
            blocks.control("button", "move", "Move together", True),
            blocks.control("button", "ale", ale, not state.with_ale),
        ]

    def _actions(self, change: Callable[..., None]) -> Mapping[str, Callable[[Any], object]]:
        def features() -> list[Any]:
            return list(self._state.table.keys)

        def typed(sent: Any) -> None:
            k, text = as_pair(sent)
            column = self._state.table.column(choose(self._state.columns, k))
            change(**{("value", "second_value")[k]: parse_value(column, text)})

        return {
            "feature": lambda sent: change(feature=choose(features(), sent)),
            "second": lambda sent: change(second_feature=choose([None, *features()], sent)),
            "value": typed,
            "level": lambda sent: self._set_point(*as_pair(sent)),
            "centred": lambda sent: change(centred=as_flag(sent)),
            "ale": lambda sent: change(with_ale=as_flag(sent)),
            "move": lambda sent: change(move_with="auto" if as_flag(sent) else None),
        }

    def _guarded(self, handler: Callable[..., object]) -> Callable[..., object]:
        return lambda *sent: self._host._guard(partial(handler, *sent))

    def _slid(self, k: int, change: Any) -> None:
        with self._host._lock:
            if not self._steering:
                self._host._guard(partial(self._set_point, k, change["new"]))

    def _set_point(self, k: Any, point: Any) -> None:
        value = choose(choose(self._state.supports, k).values, point)
        self._host._change(**{("value", "second_value")[k]: value})

    def _set_points(self, across: Any, up: Any) -> None:
        a, b = self._state.supports
        self._host._change(value=choose(a.values, across), second_value=choose(b.values, up))

    def _click_curve(self, point: Any) -> None:
        curve = self._state.curve
        gap = [] if curve.missing is None else [None]
        self._host._change(value=choose([*curve.axis.values, *gap], point))
