"""Saves reports: `save_report` for a list of parts, and `save_view` for one widget."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.limits import REPORT_CELLS
from pdlime_widgets.report import own_parts
from pdlime_widgets.report.contents import widget_section
from pdlime_widgets.report.frames import frame_section
from pdlime_widgets.report.handout import handout_section
from pdlime_widgets.report.page import Section, check_destination, page_html, write_atomically
from pdlime_widgets.report.results import result_section, summary_section
from pdlime_widgets.results.base import Result
from pdlime_widgets.ui.lesson import LessonView
from pdlime_widgets.ui.model_view import ModelView
from pdlime_widgets.ui.view import View

_KINDS = "widgets, results, Matplotlib figures, DataFrames, Stylers, Markdown and strings"


def save_report(
    path: str | os.PathLike[str], parts: Iterable[Any], *, title: str | None = None
) -> Path:
    """Write one offline HTML page from widgets, results, figures, tables and text.

    Parameters
    ----------
    path : str or path
        Its suffix is ``.html``, ``.htm`` or none. The file is written whole or not at all.
    parts : list
        In the page's order. A widget appears as from its ``save_html``, a result as its sentence
        and picture, a DataFrame or Series in full, and a string as plain text. A Matplotlib
        figure, or the whole figure of an Axes, appears as a picture. A pandas Styler and IPython's
        ``Markdown`` keep their looks, and lose any scripts, links and remote images.
    title : str, optional
        The page's heading.

    Returns
    -------
    pathlib.Path
        The file written.

    Examples
    --------
    >>> import tempfile, numpy as np, pdlime_widgets as pw
    >>> X = np.random.default_rng(0).normal(size=(50, 2))
    >>> curve = pw.PartialDependence(lambda X: X[:, 0], X).curve(0)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     pw.save_report(f"{folder}/r.html", ["x0 matters.", curve, curve.to_frame()]).name
    'r.html'
    """
    destination = check_destination(path)
    _check_text("title", title)
    if isinstance(parts, str | dict | pd.DataFrame | pd.Series) or not isinstance(parts, Iterable):
        raise InputError(f"parts must be a list of {_KINDS}. For one part, pass [part].")
    # Every part is checked before any slow one is made.
    makers = [_section_maker(k, part) for k, part in enumerate(parts)]
    if not makers:
        raise InputError(f"parts is empty. Pass a list of {_KINDS}.")
    sections = [make() for make in makers]
    write_atomically(
        destination, page_html(title or "Report", [*summary_section(sections), *sections])
    )
    return destination


def save_view(path: Any, view: View[Any], instances: Any, title: Any, notes: Any) -> Path:
    """Save one widget's report. The arguments are those of the widget's ``save_html``."""
    destination = check_destination(path)
    _check_text("title", title)
    _check_text("notes", notes)
    section = _view_section(view, instances, level=2)
    title, section.title = title or section.title, ""
    sections = [own_parts.text_section(notes), section] if notes else [section]
    write_atomically(destination, page_html(title, sections))
    return destination


def _check_text(name: str, text: Any) -> None:
    if text is not None and not isinstance(text, str):
        raise InputError(f"{name} must be a string, not {type(text).__name__}.")


def _section_maker(k: int, part: Any) -> Callable[[], Section]:
    """Check the kth part, and return a function that makes its section."""
    if isinstance(part, str):
        return partial(own_parts.text_section, part)
    if isinstance(part, Result):
        return partial(result_section, part)
    if isinstance(part, pd.DataFrame | pd.Series):
        REPORT_CELLS.check(part.size)
        return partial(frame_section, part.to_frame() if part.ndim == 1 else part)
    # A widget is known by its view, since this package may not import the widgets.
    link: Any = getattr(part, "link", None)
    if isinstance(view := getattr(link, "view", None), View):
        return partial(link.run, partial(_view_section, view, None, level=3))
    # A Styler cannot be imported without Jinja, and IPython is not imported outside the widgets.
    if isinstance(getattr(part, "data", None), pd.DataFrame) and hasattr(part, "template_html"):
        REPORT_CELLS.check(part.data.size)
        return partial(own_parts.styler_section, part)
    if hasattr(type(part), "_repr_markdown_"):
        return partial(own_parts.markdown_section, part)
    from matplotlib.axes import Axes  # Matplotlib is slow to import.
    from matplotlib.figure import FigureBase

    if isinstance(part, Axes | FigureBase):
        figure: Any = part.figure
        return partial(own_parts.figure_section, figure.figure)  # A subfigure's is the whole one.
    raise InputError(f"parts[{k}] is of type {type(part).__name__}. A report takes {_KINDS}.")


def _view_section(view: View[Any], instances: Any, level: int) -> Section:
    if isinstance(view, ModelView):
        return widget_section(view, instances, level)
    assert isinstance(view, LessonView)
    if instances is not None:
        raise InputError("A lesson has no instances to choose. Leave out instances.")
    return handout_section(view)
