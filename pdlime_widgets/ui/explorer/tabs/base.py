"""What a tab of the Explorer has to provide, and helpers for tabs that list entries."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np

from pdlime_widgets.charts.weights import ranking_chart
from pdlime_widgets.core.formatting import format_prediction
from pdlime_widgets.ui import controls
from pdlime_widgets.ui.blocks import Block, Entry, Pane, Ranking, Sentence, Toolbar
from pdlime_widgets.ui.controls import Control
from pdlime_widgets.ui.explorer.component import Component
from pdlime_widgets.ui.topics import Topic

T = TypeVar("T")

PAGE_SIZE = 100
NO_MATCH = "Nothing matches. Clear the search."


@dataclass(frozen=True)
class TabContent:
    """What an open tab shows."""

    body: Block | None = None  # It is None while there is nothing to show yet.
    note: str = ""  # A line on what the body shows.
    static_note: str | None = None  # If the note says what to click, the note without that.
    controls: Sequence[Control | None] = ()  # They stand beside its title.
    more: Sequence[Control] = ()  # These go in the pane's menu.
    page: int = 0  # Which page of a long list the body is.


class Tab(Component, ABC):
    """An analysis that takes the place of the feature list or of the curve when it is asked for."""

    # Whether it takes the place of the feature list ("overview") or of the curve ("below").
    place: ClassVar[Literal["overview", "below"]] = "overview"
    # Whether it shows the open feature. If not, a click on a feature brings the curve back.
    follows_feature: ClassVar[bool] = False
    is_usual: ClassVar[bool] = False  # Whether it is the list of curves, or the curve itself.
    left_out_note: ClassVar[str] = ""  # What a report's footer says if `fits_report` is false.

    @abstractmethod
    def draw(self) -> TabContent:
        """Return what the tab shows now. Its jobs may be unfinished."""

    def pane(self, tabs: Control | None) -> Pane:
        """Return the main pane of a tab that takes the curve's place, with the menu of ``tabs``."""
        content = self.draw()
        return [
            Toolbar.of(*content.controls, tabs, title=self.shown_title, more=content.more),
            Sentence(content.note, static_text=content.static_note),
            content.body,
        ]

    def fits_report(self, included: Collection[int], has_curves: bool) -> bool:
        """Return whether a report that holds only the ``included`` rows may show this tab."""
        return True

    def report_topics(self) -> list[Topic]:
        """Return what the tab shows, if it is open. A report draws the usual tabs itself."""
        if self.is_usual or getattr(self.state, self.place) != self.name:
            return []
        self.finish_jobs()
        content = self.draw()
        note = Sentence(content.note, static_text=content.static_note) if content.note else None
        return [Topic(self.title, [note, Toolbar.of(*content.controls), content.body])]

    def paged(
        self, names: Mapping[T, str], draw: Callable[[list[T]], Block], note: str
    ) -> TabContent:
        """Return one page of the entries whose names match the search, as ``draw`` shows it."""
        query = self.state.find.casefold()
        matches = [entry for entry, name in names.items() if query in name.casefold()]
        if names and not matches:
            return TabContent(note=NO_MATCH)
        page = min(self.state.overview_page, max(len(matches) - 1, 0) // PAGE_SIZE)
        pager = controls.pager("overview_page", page, PAGE_SIZE, len(matches))
        body = draw(matches[page * PAGE_SIZE :][:PAGE_SIZE])
        return TabContent(body, note, controls=pager, page=page)


def ranking(
    action: str,
    entries: Sequence[tuple[int, str, Any]],
    measures: Mapping[str, np.ndarray],
    selected: Any,
    units: Mapping[str, Callable[[float], str]] | None = None,
) -> Ranking:
    """Return a list with a bar for each measure.

    Each entry is its position in the measures' arrays, its name, and the value that a click on it
    sends with ``action``. The entry whose value equals ``selected`` is highlighted. ``units`` holds
    the function that writes a measure's numbers, if they are not plain ones.
    """
    positions, names = [k for k, _, _ in entries], [name for _, name, _ in entries]
    largest = {t: float(np.nanmax(np.abs(v), initial=0)) or 1.0 for t, v in measures.items()}

    writers = {t: partial(format_prediction, scale=2 * largest[t]) for t in measures}
    write: dict[str, Callable[[float], str]] = {**writers, **(units or {})}

    def numbers(k: int) -> list[str]:
        return ["–" if np.isnan(v[k]) else write[title](v[k]) for title, v in measures.items()]

    items = [
        Entry(name, value, selected=value == selected, numbers=numbers(k))
        for k, name, value in entries
    ]
    charts = [ranking_chart(t, names, v[positions], largest[t]) for t, v in measures.items()]
    return Ranking(items, charts, action=action)
