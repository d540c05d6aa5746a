"""The table of instances: paged, sortable and searchable."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pdlime_widgets.core.formatting import count_of, format_value
from pdlime_widgets.core.options import is_integer
from pdlime_widgets.views import blocks
from pdlime_widgets.views.blocks import Control
from pdlime_widgets.views.instances import Cell, Header, Outcomes, instances_block
from pdlime_widgets.views.parsing import as_flag, as_text, choose
from pdlime_widgets.widgets.base import LiveWidget
from pdlime_widgets.widgets.lime.finding import find, sort_keys
from pdlime_widgets.widgets.lime.predictions import Predictions
from pdlime_widgets.widgets.lime.source import Source
from pdlime_widgets.widgets.lime.state import LimeState
from pdlime_widgets.widgets.panel import Actions

_PAGE = 8
_PREDICTING = "Predicting; sorting and filters use what is done"


def table_headers(source: Source, outcomes: Outcomes) -> list[Header]:
    return [Header(source.noun), *outcomes.headers, *source.headers]


def table_cells(source: Source, outcomes: Outcomes, positions: np.ndarray) -> list[list[Cell]]:
    if not len(positions):
        return []
    labels = [str(v) if is_integer(v) else format_value(v) for v in source.labels(positions)]
    parts = zip(labels, outcomes.cells(positions), source.cells(positions), strict=True)
    return [[label, *said, *own] for label, said, own in parts]


class Listing:
    """The search, order and page belong to the screen alone, so they live here."""

    def __init__(
        self, host: LiveWidget[Any], source: Source, actions: Actions | None = None
    ) -> None:
        self._host, self._source = host, source
        self._query, self._only_mistakes, self._page = "", False, 0
        self._sort: tuple[int, bool] | None = None
        self._subset: Sequence[int] = ()
        self._state: LimeState | None = None
        self._selectable = bool(actions)
        self.predictions: Predictions
        self.outcomes: Outcomes
        self.listed = self._mistakes = np.arange(0)
        self.panel = host._panel(
            {
                "instance": lambda sent: host._change(instance=choose(range(len(source)), sent)),
                "search": lambda sent: self._list(query=as_text(sent).strip()),
                "mistakes": lambda sent: self._list(only_mistakes=as_flag(sent)),
                "sort": self._sort_by,
                "page": self._turn,
                **(actions or {}),
            }
        )

    def show(self, state: LimeState, subset: Sequence[int] = ()) -> None:
        """``subset`` limits the table to some positions, unless it is empty."""
        old = self._state
        unchanged = old is not None and old.survey is state.survey and old.target == state.target
        if unchanged and subset is self._subset:
            return
        stale = old is None or self._is_stale(state)
        if stale:
            self.predictions = Predictions(self._source, self._host._background, self._arrived)
        relist = stale or subset is not self._subset or self.outcomes.output != state.output
        outputs, truth = self._source.model.outputs, self._source.truth
        self.outcomes = Outcomes(outputs, self.predictions.values, truth, state.output)
        self._page = self._page if subset is self._subset else 0
        self._subset = subset
        if relist:
            self._refresh()
        if state.position is not None and (old is None or old.position != state.position):
            found = np.flatnonzero(self.listed == state.position)
            self._page = int(found[0]) // _PAGE if len(found) else self._page
        self._state = state
        self._draw()

    def _is_stale(self, state: LimeState) -> bool:
        if state.position is None or state.detail is not None:
            return False
        return self.predictions.contradicts(state.position, state.survey.prediction)

    def _arrived(self) -> None:
        self._refresh()
        self._draw()

    def _list(self, **choices: Any) -> None:
        vars(self).update({f"_{name}": value for name, value in choices.items()}, _page=0)
        self._refresh()
        self._draw()

    def _sort_by(self, sent: Any) -> None:
        headers = table_headers(self._source, self.outcomes)
        column = choose(range(len(headers)), sent)
        if not headers[column].fixed:
            self._list(sort=(column, self._sort == (column, False)))

    def _turn(self, sent: Any) -> None:
        self._page = choose(range(-(-len(self.listed) // _PAGE)), sent)
        self._draw()

    def _refresh(self) -> None:
        n = len(self._source)
        self._mistakes = self.outcomes.mistakes()
        kept = self._mistakes.copy() if self._only_mistakes else np.ones(n, dtype=bool)
        if len(self._subset):
            kept &= np.isin(np.arange(n), self._subset)
        self._problem = ""
        if self._query:
            found, self._problem = find(self._source, self.outcomes, self._query)
            kept &= found
        self.listed = np.flatnonzero(kept)
        if self._sort is not None:
            column, descending = self._sort
            keys = sort_keys(self._source, self.outcomes, column)[self.listed]
            self.listed = self.listed[np.argsort(-keys if descending else keys, kind="stable")]
        self._page = min(self._page, max(0, len(self.listed) - 1) // _PAGE)

    def _draw(self) -> None:
        source, outcomes, state = self._source, self.outcomes, self._state
        page = self.listed[self._page * _PAGE :][:_PAGE]
        if self.predictions.fetch(page):
            self._mistakes = outcomes.mistakes()
        cells = table_cells(source, outcomes, page)
        rows = list(zip(page.tolist(), cells, self._mistakes[page].tolist(), strict=True))
        first, total = self._page * _PAGE, len(self.listed)
        note = (
            f"{first + 1:,}–{first + len(page):,} of {count_of(total, source.noun)}"
            if total
            else ""
        )
        share = self.predictions.done / len(source)
        self.panel.show(
            [
                blocks.controls(*self._filters(), title=f"{source.noun.capitalize()}s"),
                instances_block(
                    source.noun,
                    table_headers(source, outcomes),
                    rows,
                    selected=state.position if state else None,
                    sort=self._sort,
                    problem=self._problem,
                ),
                blocks.controls(
                    *blocks.pager("page", self._page, _PAGE, total), *self._selectors(), note=note
                ),
                None if share == 1 else blocks.progress(_PREDICTING, share),
            ]
        )

    def _filters(self) -> list[Control | None]:
        hint = "Search, or: feature > 10" if self._source.names else "Search"
        mistakes = "Mistakes only" if self.outcomes.outputs.classifies else "Largest errors only"
        return [
            blocks.control("search", "search", "Search", self._query, hint=hint),
            None
            if self._source.truth is None
            else blocks.control("checkbox", "mistakes", mistakes, self._only_mistakes),
        ]

    def _selectors(self) -> list[Control]:
        narrowed = (self._query or self._only_mistakes) and len(self.listed)
        found = [blocks.control("button", "select", "Select these")] if narrowed else []
        found += [blocks.control("button", "clear", "Clear selection")] * bool(len(self._subset))
        return found if self._selectable else []
