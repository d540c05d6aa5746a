"""What every widget shares: one immutable state, changed whole or not at all."""

import contextlib
import copy
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Generic, Protocol, TypeVar

import ipywidgets
import traitlets
from IPython import get_ipython
from IPython.display import display

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.report.page import Report, check_destination, write_atomically
from pdlime_widgets.views import blocks
from pdlime_widgets.widgets.background import Background
from pdlime_widgets.widgets.closing import family
from pdlime_widgets.widgets.foreground import PATIENCE_SECONDS, Foreground
from pdlime_widgets.widgets.panel import Actions, Panel, StatusPanel
from pdlime_widgets.widgets.snapshot import Snapshot

S = TypeVar("S")


class Field(traitlets.TraitType):
    """A trait that is a window on the widget's state, so that no two traits can disagree."""

    def get(self, obj: Any, cls: Any = None) -> Any:
        value = getattr(obj._state, str(self.name))
        return copy.copy(value) if isinstance(value, list | dict) else value

    def set(self, obj: Any, value: Any) -> None:
        # traitlets sets every changed trait again on leaving hold_trait_notifications.
        if not self.read_only and not obj._is_replay(self.name, value):
            obj._change(**{str(self.name): value})


class Screen(Protocol):
    """A widget's panes. They hold no state that a trait shows."""

    @property
    def children(self) -> Sequence[ipywidgets.Widget]: ...

    def show(self, state: Any) -> None:
        """Draw whatever differs from the last state shown."""


def box(*children: ipywidgets.Widget, classes: str = "pdlime-pane") -> ipywidgets.VBox:
    return ipywidgets.VBox(children, _dom_classes=classes.split())


class LiveWidget(ipywidgets.VBox, Generic[S]):
    """Subclasses work out their first state before calling ``__init__``, then call `_open`."""

    _state: S
    _screen: Any = None

    def __init__(self, state: S) -> None:
        self._state = state
        super().__init__(_dom_classes=["pdlime"])
        # With subshells, the browser's messages are handled beside running cells.
        self._lock = threading.RLock()
        self._background = Background(self._lock, self._show_error)
        self._snapshot = Snapshot(self._picture)
        self._foreground = Foreground()
        self._status = StatusPanel(self._snapshot.name, self._foreground.stop)
        self._spares: list[ipywidgets.Widget] = []
        """Children that are not always on the screen."""
        self._started = self._cell = 0.0
        self._in_browser = False
        self._held: dict[str, Any] = {}

    def _open(self, build: Callable[[], Screen]) -> None:
        self._screen = SimpleNamespace()
        try:
            with self._lock:
                self._background.give_way()
                self._screen = build()
                self.children = [self._status, *self._screen.children]
                self._screen.show(self._state)
        except BaseException:
            self.close()
            raise

    def save_html(self, path: str | os.PathLike[str], *, instances: Any = None) -> Path:
        """Write one interactive HTML file that needs no kernel and no network, and return its path.

        ``instances`` is the positions to include, or a mask: by default the selected one, if any.
        The page says what row data it holds.
        """
        destination = check_destination(path)
        self._check_open()
        write_atomically(destination, self._report(self._state, instances).html())
        return destination

    def close(self) -> None:
        """Free this widget and all its children, and let go of the model and the data."""
        if self._screen is not None:
            self._foreground.stop()
            self._background.stop()
            self._snapshot.close()
            with self._lock:
                members = family([self, self._status, self._spares])
                kept: Any = SimpleNamespace(**self._fields())
                super().close()
                for member in members[1:]:
                    member.close()
                self._state, self._screen, self._spares, self.children = kept, None, [], []
        super().close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: run the notebook to use it live>"

    def _ipython_display_(self) -> None:
        self._check_open()
        display(self._repr_mimebundle_(), raw=True)
        self._snapshot.display()

    def _advance(self, state: S, changes: Mapping[str, Any]) -> S:
        """Return the state after the changes, with its results, or raise."""
        raise NotImplementedError

    def _picture(self) -> str:
        """Return the state as HTML with no script, for the saved notebook."""
        raise NotImplementedError

    def _report(self, state: S, instances: Any) -> Report:
        raise NotImplementedError

    def _change(self, **changes: Any) -> None:
        self._check_open()
        with self._lock, self._showing_errors():
            before, state = self._fields(), self._advance(self._state, changes)
            self._screen.show(state)
            self._state, after = state, self._fields(state)
            self._cell = _cell_number()
            self._snapshot.touch()
        self._held = after if self._cross_validation_lock else {}
        for name, new in after.items():
            if not _same(before[name], new):
                change = {"name": name, "old": before[name], "new": new}
                self.notify_change(traitlets.Bunch(**change, owner=self, type="change"))

    def _is_replay(self, name: str, value: Any) -> bool:
        held = self._cross_validation_lock and name in self._held
        return held and _same(self._held[name], value)

    @property
    def _model_may_have_changed(self) -> bool:
        """Only code can refit a model, so a drag of a slider need not check for that."""
        return not self._in_browser or self._cell != _cell_number()

    def _panel(self, actions: Actions | None = None) -> Panel:
        return Panel(self._foreground.run, self._guard, actions)

    def _guard(self, handler: Callable[[], object]) -> None:
        """Run a handler of the browser's, where an exception would go unseen."""
        with self._lock:
            if self._screen is not None:
                outer, self._in_browser = self._in_browser, True
                with contextlib.suppress(Exception, KeyboardInterrupt), self._showing_errors():
                    handler()
                self._in_browser = outer

    @contextlib.contextmanager
    def _showing_errors(self) -> Iterator[None]:
        self._started = time.monotonic()
        self._background.give_way()
        try:
            yield
        except (Exception, KeyboardInterrupt) as error:
            with contextlib.suppress(Exception):
                self._screen.show(self._state)
            self._show_error(error)
            raise
        else:
            self._status.show([])
        finally:
            self._background.give_way()

    def _show_error(self, error: BaseException) -> None:
        if isinstance(error, KeyboardInterrupt):
            text = "Interrupted. Nothing has changed."
        else:
            text = (
                str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            )
        self._status.show([blocks.error(text[:1000])])

    @property
    def _progress(self) -> Progress:
        """Shows slow foreground work in the widget."""

        def report(done: int, total: int) -> None:
            self._foreground.check()
            self._background.give_way()
            if time.monotonic() - self._started > PATIENCE_SECONDS:
                stop = (
                    blocks.control("button", "stop", "Stop") if self._foreground.can_stop else None
                )
                self._status.show([blocks.progress("Working…", done / total) | {"stop": stop}])

        return report

    def _fields(self, state: S | None = None) -> dict[str, Any]:
        names = (name for name, trait in self.traits().items() if isinstance(trait, Field))
        return {name: getattr(state or self._state, name) for name in names}

    def _check_open(self) -> None:
        if self._screen is None:
            raise InputError(f"This {type(self).__name__} is closed. Make a new one.")


def _cell_number() -> int:
    return getattr(get_ipython(), "execution_count", 0)


def _same(old: Any, new: Any) -> bool:
    try:
        return old is new or (type(old) is type(new) and bool(old == new))
    except ValueError:  # Arrays and frames have no single truth.
        return False
