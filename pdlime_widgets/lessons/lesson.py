"""What the four lessons share: a state that describes its own page."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import check_choice
from pdlime_widgets.lessons import stills
from pdlime_widgets.lessons.page import Dial, Page
from pdlime_widgets.lessons.screen import LessonScreen
from pdlime_widgets.report.page import Report
from pdlime_widgets.views import blocks
from pdlime_widgets.views.parsing import choose
from pdlime_widgets.widgets.base import LiveWidget


@dataclass(frozen=True)
class State:
    """A lesson's settings. Everything that it shows follows from them."""

    @cached_property
    def page(self) -> Page:
        return self.describe()

    def describe(self) -> Page:
        raise NotImplementedError

    @property
    def dials(self) -> tuple[Dial, ...]:
        """Every scene's sliders."""
        raise NotImplementedError

    def changed(self, changes: Mapping[str, Any]) -> Self:
        checks = {dial.name: dial.check for dial in self.dials}
        checked = {k: checks[k](v) if k in checks else v for k, v in changes.items()}
        return replace(self, **checked)


Actions = Mapping[str, Callable[[Any, Any], Mapping[str, Any]]]
"""For each control: from the state and what the browser sent, the changes to make."""


class Lesson(LiveWidget[Any]):
    _title: ClassVar[str]
    _scenes: ClassVar[Mapping[str, str]] = {}
    """The values of the trait ``scene``, and their tabs."""
    _actions: ClassVar[Actions] = {}
    _tour: ClassVar[Mapping[str, Mapping[str, Any]]]
    """The steps of the saved page, as changes to the first state."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.add_class("pdlime-lesson")
        handlers = {name: self._handler(act) for name, act in self._actions.items()}
        handlers["scene"] = lambda sent: self._change(scene=choose(list(self._scenes), sent))
        self._open(lambda: LessonScreen(self, handlers, self._heading))

    def _handler(self, act: Callable[[Any, Any], Mapping[str, Any]]) -> Callable[[Any], None]:
        return lambda sent: self._change(**act(self._state, sent))

    def _heading(self, state: Any) -> blocks.Block:
        tabs = None
        if self._scenes:
            chosen, options = list(self._scenes).index(state.scene), list(self._scenes.values())
            tabs = blocks.control("tabs", "scene", "Part of the lesson", chosen, options=options)
        return blocks.controls(tabs, title=self._title)

    def _advance(self, state: State, changes: Mapping[str, Any]) -> State:
        if "scene" in changes:
            check_choice("scene", changes["scene"], list(self._scenes))
        changed = state.changed(changes)
        # A drag reports its x and y apart, and the second must not repeat the work.
        return state if changed == state else changed

    def _picture(self) -> str:
        return stills.picture(self._title, self._state)

    def _report(self, state: State, instances: Any) -> Report:
        if instances is not None:
            raise InputError(
                "A lesson has no instances to choose. Call save_html with a path only."
            )
        tour = {name: type(state)().changed(changes) for name, changes in self._tour.items()}
        return stills.report(self._title, {"As saved": state, **tour})
