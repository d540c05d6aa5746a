"""The base of every view: one immutable state, the screen drawn from it, and the next state.

A change is computed and drawn before anything is replaced. If it fails, the view keeps its last
state and screen, so the two never disagree.
"""

import copy
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar, Generic, Self, TypeVar

from pdlime_widgets.core.errors import InputError, suggest
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.ui.blocks import Screen
from pdlime_widgets.ui.code import assignments
from pdlime_widgets.ui.jobs import Job
from pdlime_widgets.ui.parsing import as_flag, invalid_value

S = TypeVar("S")
T = TypeVar("T")

Changes = Mapping[str, Any]
"""New values of traits and settings, by name. Each part of a state reads the names it knows."""

Actions = Mapping[str, Callable[[Any], Changes]]
"""For each action's name, a function from the unchecked value that the page sent to changes."""

AUTOMATIC: Any = object()
"""The default of a setting whose value follows from the rest of the state."""

_WORK_SECONDS = 0.03


def flag_actions(*names: str) -> Actions:
    """Return actions that each switch the setting of the same name on or off."""

    def action(name: str) -> Callable[[Any], Changes]:
        return lambda sent: {name: as_flag(sent)}

    return {name: action(name) for name in names}


class Cache:
    """Keeps the latest pane or job under each name, for as long as its inputs stay the same."""

    def __init__(self, entries: Mapping[str, tuple[Sequence[Any], Any]] | None = None) -> None:
        self._entries = dict(entries or {})

    def get(self, name: str, inputs: Sequence[Any], build: Callable[[], T]) -> T:
        """Return what was last built under this name, or build it anew if an input has changed."""
        entry = self._entries.get(name)
        if entry is None or not same(entry[0], inputs):
            entry = self._entries[name] = inputs, build()
        return entry[1]

    def copy(self, without: Collection[str] = ()) -> "Cache":
        return Cache({name: entry for name, entry in self._entries.items() if name not in without})


class View(ABC, Generic[S]):
    """What one widget shows, and how it responds."""

    layout: ClassVar[str]  # The name of the CSS grid that its panes lie on.
    traits: tuple[str, ...]  # Those that can be set, in an order that restores any state.
    defaults: Mapping[str, Any]  # Of the settings: the choices on screen that have no trait.

    def __init__(self, state: S, progress: Progress) -> None:
        self.progress, self.cache = progress, Cache()
        self.screen = self.draw(state)
        self.state = state

    @abstractmethod
    def next_state(self, changes: Changes) -> S:
        """Return the state after the changes, with its results computed, or raise."""

    @abstractmethod
    def draw(self, state: S) -> Screen:
        """Return the panes that show a state."""

    @abstractmethod
    def values(self) -> dict[str, Any]:
        """Return the current value of each trait and setting."""

    @abstractmethod
    def actions(self) -> Actions:
        """Return the actions that the current screen can send."""

    def jobs(self) -> Sequence[Job]:
        """Return the background jobs, the most urgent first."""
        return ()

    def ahead(self) -> Sequence[Job]:
        """Return the job, if any, that draws the side pane of each listed row ahead of a click."""
        return ()

    def check_for_refit(self) -> None:
        """Find out whether the model has been refitted, so that the next state is computed anew."""
        return

    def complete(self) -> None:
        """Finish the jobs whose results belong on the current screen."""
        return

    def change(self, changes: Changes, *, check_refit: bool = True) -> None:
        """Move to the state that the changes lead to, and draw it."""
        changes = self.with_settings_unpacked(changes)
        if check_refit:
            self.check_for_refit()
        state = self.next_state(changes)
        self.screen = self.draw(state)
        self.state = state

    def act(self, name: object, sent: object) -> None:
        """Carry out an action that the page sent."""
        actions = self.actions()
        if not isinstance(name, str) or name not in actions:
            raise invalid_value(name)
        self.change(actions[name](sent))

    def fork(self, changes: Changes) -> Self:
        """Return a copy of the view after the changes. This view stays as it is."""
        fork = copy.copy(self)
        fork.cache, fork.progress = self.cache.copy(), False
        fork.change(changes, check_refit=False)
        return fork

    @property
    def has_work(self) -> bool:
        return any(job.is_waiting for job in self.jobs())

    def work(self) -> None:
        """Run the most urgent job for a moment. If it fails, its own pane shows the error."""
        deadline = time.monotonic() + _WORK_SECONDS
        job = next((job for job in self.jobs() if job.is_waiting), None)
        status = job and job.status
        try:
            while job and job.is_waiting:
                with suppress(Exception):
                    job.step()
                if time.monotonic() > deadline:
                    break
        except KeyboardInterrupt:
            for other in self.jobs():
                other.pause(True)
        # A cell may have refitted the model since the last step. New results are shown only after
        # a check for that, so that a pane never mixes two models.
        has_news = job is not None and not job.stopped and job.status != status
        self.change({}, check_refit=has_news)

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        values = self.values()
        return {k: values[k] for k, usual in self.defaults.items() if not same(values[k], usual)}

    def with_settings_unpacked(self, changes: Changes) -> Changes:
        """Turn a change of ``settings`` into one of every setting. Those left out are reset."""
        if "settings" not in changes:
            return changes
        given = changes["settings"]
        if not isinstance(given, Mapping):
            raise InputError(f"settings must be a dict, such as to_code() writes, not {given!r}.")
        for name in given:
            if name not in self.defaults:
                choices = suggest(name, self.defaults) if self.defaults else "This widget has none."
                raise InputError(f"There is no setting {name!r}. {choices}")
        return {k: v for k, v in {**self.defaults, **given}.items() if v is not AUTOMATIC}

    def to_code(self, name: str) -> str:
        """Return Python that puts the widget called ``name`` in this state."""
        return assignments(name, self.code_values())

    def code_values(self) -> dict[str, Any]:
        """Return what to assign, in order, to put another view of the same data in this state."""
        values = self.values()
        return {trait: values[trait] for trait in self.traits} | {"settings": self.settings}


def same(old: Any, new: Any) -> bool:
    """Return whether two values are equal and of one type. It never raises."""
    if old is new or type(old) is not type(new):
        return old is new
    if isinstance(old, tuple):
        return len(old) == len(new) and all(map(same, old, new))
    try:
        # Comparing arrays, frames or pd.NA gives no single bool, so they equal only themselves.
        return (old == new) is True
    except (ValueError, TypeError):
        return False
