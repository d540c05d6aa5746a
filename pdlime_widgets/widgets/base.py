"""The base class of every widget, and the kind of trait through which it exposes its view."""

import os
import uuid
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anywidget
import traitlets
from IPython.display import display

from pdlime_widgets.core.errors import suggest
from pdlime_widgets.report.document import save_view
from pdlime_widgets.report.page import bundle
from pdlime_widgets.report.picture import figure_of
from pdlime_widgets.ui.lesson import LessonState, LessonView
from pdlime_widgets.ui.view import View, same
from pdlime_widgets.widgets.connection import PageConnection
from pdlime_widgets.widgets.hosts import in_marimo
from pdlime_widgets.widgets.snapshot import display_snapshot_in_boxes

if TYPE_CHECKING:
    import matplotlib.figure


def _copied(value: Any) -> Any:
    """Copy lists and dicts, so that changing a value that was read cannot change the widget."""
    if isinstance(value, dict):
        return {key: _copied(part) for key, part in value.items()}
    return list(value) if isinstance(value, list) else value


class Field(traitlets.TraitType):
    """A trait that stores nothing itself, but reads and changes the state of the widget's view.

    All the fields of a widget come from that one state, so they cannot disagree.
    """

    def get(self, obj: Any, cls: Any = None) -> Any:
        return _copied(obj.link.values[self.name])

    def set(self, obj: Any, value: Any) -> None:
        obj.link.assign(self.name, value)


class LiveWidget(anywidget.AnyWidget):
    """Shows a view in the notebook. A subclass builds the view and declares its `Field` traits.

    When an assignment to a trait returns, every result is up to date. A bad value raises an
    InputError and changes nothing.
    """

    _esm = bundle("widget.js")
    _css = bundle("widget.css")

    # Each pane is JSON text in a trait of its own, so that only those that change are sent.
    _head, _list, _main, _side, _foot, _body, _progress, _ahead = (
        traitlets.Unicode().tag(sync=True) for _ in range(8)
    )
    _grid = traitlets.Unicode().tag(sync=True)
    _comm_id = traitlets.Unicode().tag(sync=True)
    _status = traitlets.Dict().tag(sync=True)
    # Only marimo uses this: see `MarimoReruns`.
    _seen = traitlets.Int(None, allow_none=True).tag(sync=True)

    settings = Field(help="The screen's choices that have no trait of their own.")

    link: Any = None
    """The widget's `PageConnection`. It is not part of the public interface."""

    def __init__(self, view: View[Any], renderer: str = "auto") -> None:
        fields = [name for name, trait in self.traits().items() if isinstance(trait, Field)]
        self.link = link = PageConnection(view, fields, self, renderer)
        comm_id = uuid.uuid4().hex
        fixed = {"_grid": view.layout, "_comm_id": comm_id, "_seen": 0 if in_marimo() else None}
        try:
            super().__init__(**link.page_traits(), **fixed, model_id=comm_id)
        except BaseException:
            self.close()
            raise
        self.on_msg(link.receive)
        display_snapshot_in_boxes(self)

    def to_code(self, name: str = "view") -> str:
        """Return Python code that puts another widget of the same model and data in this state.

        Parameters
        ----------
        name : str
            The name of the variable that holds the widget in that code.

        Returns
        -------
        str
            Assignments to its traits, after any imports that they need.

        Examples
        --------
        >>> import numpy as np, pdlime_widgets as pw
        >>> X = np.random.default_rng(0).normal(size=(50, 2))
        >>> a, b = (pw.PDWidget(lambda X: X[:, 1], X) for _ in range(2))
        >>> a.feature, a.value = 1, 0.5
        >>> exec(a.to_code(), {"view": b})
        >>> b.dependence
        0.5
        """
        return self.link.view.to_code(name)

    def plot(self) -> "matplotlib.figure.Figure":
        """Draw the screen's charts with Matplotlib.

        Returns
        -------
        matplotlib.figure.Figure
            A new figure, with axes for each chart.

        Examples
        --------
        >>> import numpy as np, pdlime_widgets as pw
        >>> X = np.random.default_rng(0).normal(size=(50, 2))
        >>> pw.PDWidget(lambda X: X[:, 0], X).plot().axes[0].get_xlabel()
        'x0'
        """
        self.link.run(self.link.view.complete)
        return figure_of(self.link.view.screen)

    def save_html(
        self,
        path: str | os.PathLike[str],
        *,
        instances: Any = None,
        title: str | None = None,
        notes: str | None = None,
    ) -> Path:
        """Write a report as one interactive HTML file that needs no kernel and no network.

        Parameters
        ----------
        path : str or path
            Where to write. The suffix must be ``.html``, ``.htm`` or absent. If writing fails, no
            partial file is left.
        instances : list of positions, or mask, optional
            The instances whose values and explanations the file includes. The default is the
            selected one, if there is one. If it has what-if edits, it is included whenever the
            list is not empty. The page's footer says what the file contains.
        title : str, optional
            The page's heading. By default it names the model.
        notes : str, optional
            Your own words, shown as plain text under the heading.

        Returns
        -------
        pathlib.Path
            The file written.

        Examples
        --------
        >>> import tempfile, numpy as np, pdlime_widgets as pw
        >>> X = np.random.default_rng(0).normal(size=(50, 2))
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     pw.explore(lambda X: X[:, 0], X).save_html(f"{folder}/r.html", instances=[0]).name
        'r.html'
        """
        view = self.link.view
        return self.link.run(lambda: save_view(path, view, instances, title, notes))

    def close(self) -> None:
        """Close this widget and its figures, and release the model and the data.

        Its traits can still be read.

        Examples
        --------
        >>> import numpy as np, pdlime_widgets as pw
        >>> widget = pw.PDWidget(lambda X: X[:, 0], np.eye(3))
        >>> widget.close()
        >>> widget.feature
        0
        """
        was_open = self.comm is not None
        super().close()
        if self.link is not None:
            self.link.close()
        if was_open:
            self.layout.close()

    def get_state(self, key: Any = None, drop_defaults: bool = False) -> dict[str, Any]:
        # After the widget has opened, marimo asks for the whole state only to fill the `value` of
        # its wrapper, where the user expects the public traits.
        if key is None and self.comm is not None and self._seen is not None:
            return _copied(self.link.values)
        return super().get_state(key, drop_defaults)

    def set_trait(self, name: str, value: Any) -> None:
        # On leaving hold_trait_notifications, traitlets sets every changed trait again, which must
        # not redo the work.
        if name not in self.link.values:
            super().set_trait(name, value)
        elif not same(self.link.values[name], value):
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        # Without a warning, a misspelt trait would become an attribute and silently do nothing.
        if not name.startswith("_") and not hasattr(type(self), name):
            setting = f"Set it with settings = {{{name!r}: …}}."
            is_setting = name in self.link.setting_names
            advice = setting if is_setting else suggest(name, self.link.values)
            message = f"{type(self).__name__} has no trait {name!r}, so nothing changes. {advice}"
            warnings.warn(message, stacklevel=2)
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"

    def _ipython_display_(self) -> None:
        snapshot = self.link.snapshot
        data, metadata = self._repr_mimebundle_() or ({}, {})
        # Where the widget cannot be shown, the snapshot stands in for it, so no text is needed.
        display({**data, "text/plain": ""}, metadata=metadata, raw=True)
        snapshot.display()


class Lesson(LiveWidget):
    """The base class of the lessons, whose read-only traits are attributes of their state."""

    def __init__(self, state: LessonState, renderer: str = "auto") -> None:
        results = [name for name, trait in self.traits().items() if trait.read_only]
        view = LessonView(state, [name for name in results if hasattr(state, name)])
        super().__init__(view, renderer)
