"""The view of a lesson, and the pieces from which each lesson describes its page.

A lesson is a frozen dataclass of settings, a `LessonState`. Everything on its page follows from
those settings, which is what lets a handout hold every page that a reader could reach.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np

from pdlime_widgets.charts.description import Axis, Chart, Mark
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.options import check_choice, is_listlike
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.ui import blocks, controls
from pdlime_widgets.ui.blocks import Block, Pane, Screen, Sentence, Sheet, Toolbar
from pdlime_widgets.ui.controls import Control
from pdlime_widgets.ui.notices import notice_details, notices_without_advice
from pdlime_widgets.ui.parsing import as_pair, as_point, choose
from pdlime_widgets.ui.view import Actions, Changes, View
from pdlime_widgets.ui.weights.pane import weights_block


@dataclass(frozen=True, eq=False)
class Panel:
    """One of the charts or tables that stand side by side on a lesson's page."""

    title: str
    content: Chart | Sheet | Explanation
    caption: str = ""
    # The two traits that are set by dragging a point on its chart.
    drags: tuple[str, str] | None = None
    # Its short title, if the panels after the first take turns.
    tab: str = ""


@dataclass(frozen=True)
class Slider:
    """A slider for the trait ``name``."""

    name: str
    label: str
    stops: Sequence[float]
    pattern: str = "{:g}"  # Formats a value for the screen.
    between: bool = False  # Whether the trait may also lie between two stops.
    # Fewer stops for a handout, which has to hold a page for every combination of stops.
    few: Sequence[float] = ()
    # The position of the panel that comes to the front when the slider is moved.
    shows: int | None = None

    def for_handout(self, saved: "LessonState") -> Self:
        """Return the slider with its few stops, the nearest moved to the saved value."""
        if not self.few:
            return self
        stops, value = list(self.few), getattr(saved, self.name)
        stops[replace(self, stops=stops).nearest(value)] = value
        return replace(self, stops=stops)

    def nearest(self, value: float) -> int:
        """Return the position of the stop that is nearest to a value."""
        return int(np.abs(np.subtract(self.stops, value)).argmin())

    def visited(self, before: Any, value: float) -> tuple[float, ...]:
        """Return the stops that were visited before, checked, together with a new one, in order."""
        if not is_listlike(before):
            raise InputError(f"The stops visited must be a list, not {before!r}.")
        return tuple(sorted({*map(self.check, before), value}))

    def check(self, value: Any) -> float:
        """Return the trait's new value, or raise if the slider cannot stand there."""
        low, high = self.stops[0], self.stops[-1]
        number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else np.nan
        if low <= number <= high:
            stop = self.stops[self.nearest(number)]
            if self.between or np.isclose(stop, number):
                return number if self.between else stop
        allowed = f"a number from {low:g} to {high:g}"
        if not self.between:
            allowed = f"one of {', '.join(f'{stop:g}' for stop in self.stops)}"
        raise InputError(f"{self.name} must be {allowed}, not {value!r}.")


@dataclass(frozen=True, eq=False, kw_only=True)
class Page:
    """What a lesson shows in one state.

    ``prompt`` says what to try, ``outcome`` what happened, and ``source`` what the data is.
    """

    prompt: str
    controls: Sequence[Control] = ()
    dials: Sequence[Slider]
    outcome: str
    panels: Sequence[Panel]
    notices: Sequence[Notice] = ()
    source: str


def plot(x: tuple[str, float, float], y: tuple[str, float, float], *marks: Mark) -> Chart:
    """Return a chart with numeric axes, each given as its title and its two ends."""
    return Chart(Axis.numbers(*x), Axis.numbers(*y), marks)


def steps(low: float, high: float, step: float) -> tuple[float, ...]:
    """Return evenly spaced stops, free of rounding error. Whole numbers stay whole."""
    return tuple(round(low + i * step, 9) for i in range(round((high - low) / step) + 1))


@dataclass(frozen=True)
class LessonState:
    """The base of every lesson. A subclass's fields are the lesson's traits and settings."""

    title: ClassVar[str]
    # The title of the tab for each value of the trait `scene`, if the lesson has parts.
    scenes: ClassVar[Mapping[str, str]] = {}
    settings: ClassVar[tuple[str, ...]] = ()  # The fields that are settings and not traits.
    # For each control's action, a function from the state and the value sent to changes.
    actions: ClassVar[Mapping[str, Callable[[Any, Any], Changes]]] = {}
    # The steps that a handout offers, each as changes to the lesson's first state.
    tour: ClassVar[Mapping[str, Changes]]

    @cached_property
    def page(self) -> Page:
        return self.describe()

    def describe(self) -> Page:
        """Compute the page for this state."""
        raise NotImplementedError

    @property
    def dials(self) -> tuple[Slider, ...]:
        """The sliders of all the scenes."""
        raise NotImplementedError

    def slider_position(self, slider: Slider) -> int:
        """Return the number by which the page refers to a slider."""
        return [other.name for other in self.dials].index(slider.name)

    def for_handout(self, saved: Self) -> Self:
        """Return the state that a handout shows for this one, without any record of past moves."""
        return self

    def changed(self, changes: Changes) -> Self:
        """Return the state after the changes, or raise if one of them is not allowed."""
        if "scene" in changes:
            check_choice("scene", changes["scene"], list(self.scenes))
        checks = {slider.name: slider.check for slider in self.dials}
        return replace(self, **{k: checks[k](v) if k in checks else v for k, v in changes.items()})


class LessonView(View[Any]):
    """``results`` names the properties of the state that are read-only traits."""

    layout = "lesson"

    def __init__(self, state: LessonState, results: Sequence[str]) -> None:
        names = [field.name for field in fields(state)]
        self.traits = tuple(name for name in names if name not in state.settings)
        self.defaults = {name: getattr(state, name) for name in state.settings}
        self._value_names = (*names, *results)
        super().__init__(state, False)

    def next_state(self, changes: Changes) -> LessonState:
        state = self.state.changed(changes)
        return self.state if state == self.state else state  # The old one has its page cached.

    def draw(self, state: LessonState) -> Screen:
        return lesson_screen(state, state.page.dials)

    def values(self) -> dict[str, Any]:
        return {name: getattr(self.state, name) for name in self._value_names}

    def code_values(self) -> dict[str, Any]:
        # Each assignment adds to the stops visited, so the settings must always be written out.
        values = self.values()
        return super().code_values() | {"settings": {name: values[name] for name in self.defaults}}

    def actions(self) -> Actions:
        state = self.state

        def move_slider(sent: Any) -> Changes:
            position, stop = as_pair(sent)
            slider = choose(state.dials, position)
            return {slider.name: choose(slider.stops, stop)}

        def drag_point(sent: Any) -> Changes:
            """The point stays within the range of the two sliders that also move it."""
            panel = choose([panel for panel in state.page.panels if panel.drags], 0)
            ranges = {slider.name: (slider.stops[0], slider.stops[-1]) for slider in state.dials}
            axes = panel.content.x, panel.content.y
            return {
                name: round(float(np.clip(axis.value(fraction), *ranges[name])), 2)
                for name, axis, fraction in zip(panel.drags, axes, as_point(sent), strict=True)
            }

        return {
            **{name: partial(action, state) for name, action in state.actions.items()},
            "scene": lambda sent: {"scene": choose(list(state.scenes), sent)},
            "dial": move_slider,
            "drag": drag_point,
        }


def scene_tabs(state: Any) -> Control | None:
    """Return the tabs of a lesson that has several parts."""
    if not state.scenes:
        return None
    return controls.tabs("scene", "Part of the lesson", state.scenes, state.scene)


def lesson_screen(state: LessonState, sliders: Sequence[Slider]) -> Screen:
    """Draw a lesson's page with these sliders, which in a handout have fewer stops."""
    page = state.page
    panel_tabs = [panel.tab for panel in page.panels if panel.tab] or None
    return {
        "head": [Toolbar.of(scene_tabs(state), title=state.title)],
        "main": [
            Sentence(page.prompt, "prompt"),
            blocks.LessonSliders([_slider_control(state, slider) for slider in sliders]),
            Toolbar.of(*page.controls) if page.controls else None,
            Sentence(page.outcome, "outcome"),
            blocks.Columns(list(map(_draw_panel, page.panels)), panel_tabs, titles_charts=True),
            notices_without_advice(page.notices),
            blocks.Details([page.source, *notice_details(page.notices)], beside=True),
        ],
    }


def _slider_control(state: LessonState, slider: Slider) -> blocks.LessonSlider:
    value = getattr(state, slider.name)
    return blocks.LessonSlider(
        "range",
        "dial",
        slider.label,
        slider.nearest(value),
        key=state.slider_position(slider),
        max=len(slider.stops) - 1,
        hint=slider.pattern.format(value),
        options=[slider.pattern.format(stop) for stop in slider.stops],
        shows=slider.shows,
    )


def _draw_panel(panel: Panel) -> Pane:
    content = panel.content
    block: Block
    if isinstance(content, Sheet):
        block = replace(content, title=panel.title)
    elif isinstance(content, Explanation):
        block = weights_block(content)
    else:
        block = blocks.Plot(
            replace(content, summary=panel.title), drag="drag" if panel.drags else None
        )
    caption = Sentence(panel.caption, "muted") if panel.caption else None
    return [Sentence(panel.title, "subtitle"), block, caption]
