"""What every view shares: one immutable state, changed whole or not at all."""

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
from pdlime_widgets.ui.parsing import refuse

S = TypeVar("S")
T = TypeVar("T")

Changes = Mapping[str, Any]
"""New values of traits and settings, by name. Each part of a state takes those that are its own."""

Actions = Mapping[str, Callable[[Any], Changes]]
"""For each control: from the unchecked value that the page sent, the changes to make."""

AUTOMATIC: Any = object()
"""The default of a setting that follows from the rest of the state."""

_SLICE_SECONDS = 0.03


class View(ABC, Generic[S]):
    layout: ClassVar[str]  # The grid that its panes lie on.
    traits: tuple[str, ...]  # Those that can be set, in an order that restores any state.
    defaults: Mapping[str, Any]  # The settings: choices that have no trait of their own.
    instances: Any = None

    def __init__(self, state: S, progress: Progress) -> None:
        self.progress = progress
        self._remembered: dict[str, tuple[Sequence[Any], Any]] = {}
        self.screen = self.draw(state)
        self.state = state

    @abstractmethod
    def advance(self, changes: Changes) -> S:
        """Return the state after the changes, with its results, or raise."""

    @abstractmethod
    def draw(self, state: S) -> Screen: ...

    @abstractmethod
    def values(self) -> dict[str, Any]:
        """Return the value of each trait and setting."""

    @abstractmethod
    def actions(self) -> Actions: ...

    def jobs(self) -> Sequence[Job]:
        """Return the slow extras, the most wanted first."""
        return ()

    def ahead(self) -> Sequence[Job]:
        """Return the job, if any, whose value maps listed rows to their side panes."""
        return ()

    def change(self, changes: Changes, *, recheck: bool = True) -> None:
        """With ``recheck``, first look whether the model has been refitted."""
        if "settings" in changes:
            changes = self.every_setting(changes["settings"])
        if recheck and self.instances is not None:
            self.instances.refits.refresh()
        state = self.advance(changes)
        self.screen = self.draw(state)
        self.state = state

    def fork(self, changes: Changes) -> Self:
        """Return a view of what the changes would lead to. This one stays as it is."""
        other = copy.copy(self)
        vars(other).update(_remembered=dict(self._remembered), progress=False)
        other.change(changes, recheck=False)
        return other

    def redrawn(self, state: S, names: Collection[str]) -> Screen:
        """Return some panes of another state, drawn afresh. This view stays as it is."""
        other = copy.copy(self)
        kept = {name: one for name, one in self._remembered.items() if name not in names}
        vars(other).update(_remembered=kept)
        return {name: pane for name, pane in other.draw(state).items() if name in names}

    def act(self, name: object, sent: object) -> None:
        actions = self.actions()
        if not isinstance(name, str) or name not in actions:
            raise refuse(name)
        self.change(actions[name](sent))

    @property
    def has_work(self) -> bool:
        return any(job.is_waiting for job in self.jobs())

    def work(self) -> None:
        """Do one short slice of the slow extras. A job that fails says so in its own pane."""
        deadline = time.monotonic() + _SLICE_SECONDS
        job = next((job for job in self.jobs() if job.is_waiting), None)
        seen = job and job.seen
        try:
            while job and job.is_waiting:
                with suppress(Exception):
                    job.step()
                if time.monotonic() > deadline:
                    break
        except KeyboardInterrupt:
            for other in self.jobs():
                other.pause(True)
        # A cell may have refitted the model between two slices, and nothing mixed may be shown.
        self.change({}, recheck=job is not None and not job.stopped and job.seen != seen)

    def complete(self) -> None:
        """Work out now whatever the screen's charts are waiting for."""
        return

    @property
    def settings(self) -> dict[str, Any]:
        values = self.values()
        return {k: values[k] for k, usual in self.defaults.items() if not same(values[k], usual)}

    def to_code(self, name: str) -> str:
        return assignments(name, self.code_values())

    def code_values(self) -> dict[str, Any]:
        """Return what to assign, in order, to put another view of the same data in this state."""
        values = self.values()
        return {trait: values[trait] for trait in self.traits} | {"settings": self.settings}

    def remember(self, name: str, inputs: Sequence[Any], build: Callable[[], T]) -> T:
        """Return what was last built under this name, unless one of its inputs has changed."""
        old = self._remembered.get(name)
        if old is None or not same(old[0], inputs):
            self._remembered[name] = inputs, build()
        return self._remembered[name][1]

    def every_setting(self, given: Any) -> Changes:
        if not isinstance(given, Mapping):
            raise InputError(f"settings must be a dict, such as to_code() writes, not {given!r}.")
        for name in given:
            if name not in self.defaults:
                choices = suggest(name, self.defaults) if self.defaults else "This widget has none."
                raise InputError(f"There is no setting {name!r}. {choices}")
        return {k: v for k, v in {**self.defaults, **given}.items() if v is not AUTOMATIC}


def same(old: Any, new: Any) -> bool:
    if old is new or type(old) is not type(new):
        return old is new
    if isinstance(old, tuple):
        return len(old) == len(new) and all(map(same, old, new))
    try:
        # Arrays, frames and pd.NA have no single truth, and are the same only as one object.
        return (old == new) is True
    except (ValueError, TypeError):
        return False
