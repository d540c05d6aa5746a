"""A lesson: settings from which a page of charts and sentences follows."""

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
from pdlime_widgets.ui import blocks
from pdlime_widgets.ui.blocks import Block, Control, Screen
from pdlime_widgets.ui.parsing import as_pair, as_point, choose
from pdlime_widgets.ui.view import Actions, Changes, View
from pdlime_widgets.ui.weights import weights_block


@dataclass(frozen=True, eq=False)
class Sheet:
    """A small table. Column ``marked`` has been overwritten, and ``was`` holds what it had."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    foot: tuple[str, str] | None = None
    marked: int | None = None
    was: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Panel:
    """``drags`` names the two traits that a point dragged on its chart sets.

    Of more than two panels, those after the first take turns in a narrow window, by their ``tab``.
    """

    title: str
    content: Chart | Sheet | Explanation
    caption: str = ""
    drags: tuple[str, str] | None = None
    tab: str = ""


@dataclass(frozen=True)
class Slider:
    """A slider for the trait ``name``. With ``between``, the trait may lie between its stops.

    A handout holds every setting of a page's sliders, so where those are too many it has ``few``.
    Moving it brings the panel at position ``shows`` to the front.
    """

    name: str
    label: str
    stops: Sequence[float]
    pattern: str = "{:g}"
    between: bool = False
    few: Sequence[float] = ()
    shows: int | None = None

    def for_handout(self, saved: "LessonState") -> "Slider":
        """The saved value takes the place of the nearest of the few."""
        if not self.few:
            return self
        stops, value = list(self.few), getattr(saved, self.name)
        stops[replace(self, stops=stops).nearest(value)] = value
        return replace(self, stops=stops)

    def nearest(self, value: float) -> int:
        return int(np.abs(np.subtract(self.stops, value)).argmin())

    def visited(self, before: Any, value: float) -> tuple[float, ...]:
        """Return the stops visited so far, checked and in order."""
        if not is_listlike(before):
            raise InputError(f"The stops visited must be a list, not {before!r}.")
        return tuple(sorted({*map(self.check, before), value}))

    def check(self, value: Any) -> float:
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
    """``prompt`` says what to try, ``outcome`` what happened, and ``source`` what the data is."""

    prompt: str
    controls: Sequence[Control] = ()
    dials: Sequence[Slider]
    outcome: str
    panels: Sequence[Panel]
    notices: Sequence[Notice] = ()
    source: str


def plot(x: tuple[str, float, float], y: tuple[str, float, float], *marks: Mark) -> Chart:
    """Each axis is a title and its two ends."""
    return Chart(Axis.numbers(*x), Axis.numbers(*y), marks)


def steps(low: float, high: float, step: float) -> tuple[float, ...]:
    """Return evenly spaced stops, free of rounding error. Whole numbers stay whole."""
    return tuple(round(low + i * step, 9) for i in range(round((high - low) / step) + 1))


@dataclass(frozen=True)
class LessonState:
    """Everything that a lesson shows follows from its fields."""

    title: ClassVar[str]
    scenes: ClassVar[Mapping[str, str]] = {}  # The values of the trait scene, and their tabs.
    settings: ClassVar[tuple[str, ...]] = ()  # The fields that are no traits.
    # For each control: from the state and what the page sent, the changes to make.
    actions: ClassVar[Mapping[str, Callable[[Any, Any], Changes]]] = {}
    tour: ClassVar[Mapping[str, Changes]]  # A handout's steps, as changes to the first state.

    @cached_property
    def page(self) -> Page:
        return self.describe()

    def describe(self) -> Page:
        raise NotImplementedError

    @property
    def dials(self) -> tuple[Slider, ...]:
        """Every scene's sliders."""
        raise NotImplementedError

    def dial_key(self, dial: Slider) -> int:
        return [one.name for one in self.dials].index(dial.name)

    def for_handout(self, saved: Self) -> Self:
        """Return the page that a handout has for this state: it remembers no reader's path."""
        return self

    def changed(self, changes: Changes) -> Self:
        if "scene" in changes:
            check_choice("scene", changes["scene"], list(self.scenes))
        checks = {dial.name: dial.check for dial in self.dials}
        return replace(self, **{k: checks[k](v) if k in checks else v for k, v in changes.items()})


class LessonView(View[Any]):
    layout = "lesson"

    def __init__(self, state: LessonState, results: Sequence[str]) -> None:
        """``results`` names the state's properties that are read-only traits."""
        names = [field.name for field in fields(state)]
        self.traits = tuple(name for name in names if name not in state.settings)
        self.defaults = {name: getattr(state, name) for name in state.settings}
        self._names = (*names, *results)
        super().__init__(state, False)

    def advance(self, changes: Changes) -> LessonState:
        state = self.state.changed(changes)
        return self.state if state == self.state else state

    def draw(self, state: LessonState) -> Screen:
        return lesson_screen(state, state.page.dials)

    def values(self) -> dict[str, Any]:
        return {name: getattr(self.state, name) for name in self._names}

    def code_values(self) -> dict[str, Any]:
        # What has been visited grows with each assignment, so it is always written out.
        values = self.values()
        return super().code_values() | {"settings": {name: values[name] for name in self.defaults}}

    def actions(self) -> Actions:
        state = self.state

        def turn(sent: Any) -> Changes:
            k, stop = as_pair(sent)
            dial = choose(state.dials, k)
            return {dial.name: choose(dial.stops, stop)}

        def drag(sent: Any) -> Changes:
            """The point stops at the ends of the sliders that also move it."""
            panel = choose([panel for panel in state.page.panels if panel.drags], 0)
            stops = {dial.name: dial.stops for dial in state.dials}
            axes = panel.content.x, panel.content.y
            return {
                name: round(float(np.clip(axis.value(at), stops[name][0], stops[name][-1])), 2)
                for name, axis, at in zip(panel.drags, axes, as_point(sent), strict=True)
            }

        own = {name: partial(act, state) for name, act in state.actions.items()}
        scene = {"scene": lambda sent: {"scene": choose(list(state.scenes), sent)}}
        return {**own, **scene, "dial": turn, "drag": drag}


def lesson_screen(state: Any, dials: Sequence[Slider]) -> Screen:
    page, tabs = state.page, None
    turns = [panel.tab for panel in page.panels if panel.tab]
    if state.scenes:
        tabs = blocks.tabs("scene", "Part of the lesson", state.scenes, state.scene)
    return {
        "head": [blocks.controls(tabs, title=state.title)],
        "main": [
            blocks.sentence(page.prompt, "prompt"),
            blocks.controls(*page.controls) if page.controls else None,
            {"kind": "dials", "items": [_dial(state, dial) for dial in dials]},
            blocks.sentence(page.outcome, "outcome"),
            blocks.columns(*map(_panel, page.panels)) | ({"tabs": turns} if turns else {}),
            blocks.notices(page.notices),
            blocks.sentence(page.source, "muted"),
        ],
    }


def _dial(state: LessonState, dial: Slider) -> Control:
    value, word = getattr(state, dial.name), dial.pattern.format
    fields = {"key": state.dial_key(dial), "max": len(dial.stops) - 1, "hint": word(value)}
    fields |= {"options": list(map(word, dial.stops)), "shows": dial.shows}
    return blocks.control("range", "dial", dial.label, dial.nearest(value), **fields)


def _panel(panel: Panel) -> list[Block | None]:
    content = panel.content
    if isinstance(content, Sheet):
        block = {"kind": "sheet", "title": panel.title, **vars(content)}
    elif isinstance(content, Explanation):
        block = weights_block(content)
    else:
        mouse = {"drag": "drag"} if panel.drags else {}
        block = blocks.chart(replace(content, summary=panel.title), **mouse)
    caption = blocks.sentence(panel.caption, "muted") if panel.caption else None
    return [blocks.sentence(panel.title, "subtitle"), block, caption]
