"""The table of instances: paged, sortable and searchable."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import count_of
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.options import check_count, check_flag, check_text, is_integer
from pdlime_widgets.models.instance_set import InstanceSet
from pdlime_widgets.models.outcomes import Outcomes, Predictions
from pdlime_widgets.ui import blocks
from pdlime_widgets.ui.blocks import Block, Control
from pdlime_widgets.ui.cells import headers_of, outcome_cells, own_cells
from pdlime_widgets.ui.jobs import Job, Work
from pdlime_widgets.ui.parsing import as_flag, as_text, choose
from pdlime_widgets.ui.view import AUTOMATIC, Actions, Changes

SETTINGS = {"search": "", "mistakes": False, "sort": None, "page": AUTOMATIC}
_ARRIVALS = 20  # Each time that predictions arrive, everything is filtered and sorted again.


@dataclass(frozen=True, eq=False)
class Listing:
    instances: InstanceSet
    search: str = ""
    mistakes: bool = False
    sort: tuple[int, bool] | None = None  # The table's column, and whether it descends.
    page: int = 0
    subset: Sequence[int] = ()  # The table is limited to these positions, if there are any.
    selected: int | None = None
    version: int | None = None
    predictions: Any = None
    job: Any = None  # Predicts the rest. Its value is how many have arrived.
    arrived: int = 0  # How many of them the filters and the order have used.
    outcomes: Any = None
    headers: Sequence[dict[str, Any]] = ()
    listed: Any = None  # The positions that pass the filters, in order.
    wrong: Any = None
    problem: str = ""  # What is wrong with the search, if it is a bad comparison.
    rows: Sequence[dict[str, Any]] = ()  # The page, ready to draw.

    @property
    def size(self) -> int:
        return 12 if self.instances.noun == "image" else 40

    def changed(
        self, changes: Changes, output: int | None, selected: int | None, subset: Sequence[int] = ()
    ) -> "Listing":
        instances, predictions, job = self.instances, self.predictions, self.job
        if self.version != instances.refits.version:
            predictions = self.no_predictions()
            job = _predicting(predictions, instances.batch)
        new = replace(
            self,
            search=check_text("search", changes.get("search", self.search)),
            mistakes=check_flag("mistakes", changes.get("mistakes", self.mistakes)),
            subset=subset,
            selected=selected,
            version=instances.refits.version,
            arrived=job.value,
            job=job,
            predictions=predictions,
        )
        if predictions is not self.predictions or output != self.outcomes.output:
            outcomes = self.outcomes_of(predictions, output)
            new = replace(new, outcomes=outcomes, headers=headers_of(outcomes))
        new = replace(new, sort=new.checked_sort(changes.get("sort", self.sort)))
        asked = (new.search, new.mistakes, new.sort) != (self.search, self.mistakes, self.sort)
        asked |= subset is not self.subset
        if asked or new.outcomes is not self.outcomes or new.arrived != self.arrived:
            new = new.relisted()
        page = new.page
        if "page" in changes:
            page = check_count("page", changes["page"], least=0)
        elif "sort" in changes and "search" not in changes:
            page = 0  # Whoever sorts wants the first rows.
        elif asked or "search" in changes:
            page = new.own_page(0)
        elif selected != self.selected:
            page = new.own_page(page)
        page = min(page, max(0, len(new.listed) - 1) // self.size)
        return new if (page, id(new.listed)) == (self.page, id(self.listed)) else new.turned(page)

    def no_predictions(self) -> Any:
        return Predictions(self.instances)

    def outcomes_of(self, predictions: Any, output: int | None) -> Outcomes:
        return Outcomes(self.instances, predictions.values, predictions.decisions, output)

    def values(self) -> dict[str, Any]:
        page = AUTOMATIC if self.page == self.own_page(0) else self.page
        return {"search": self.search, "mistakes": self.mistakes, "sort": self.sort, "page": page}

    def actions(self) -> Actions:
        def sort(sent: Any) -> Changes:
            column = choose(range(len(self.headers)), sent)
            return {"sort": (column, self.sort == (column, False))}

        def predicting(sent: Any) -> Changes:
            self.job.pause(as_flag(sent))
            return {}

        pages = range(-(-len(self.listed) // self.size))
        return {
            "instance": lambda sent: {"instance": choose(range(len(self.instances)), sent)},
            "listed": lambda sent: {
                "instance": int(choose(self.listed, sent)),
                "page": sent // self.size,
            },
            "search": lambda sent: {"search": as_text(sent)},
            "mistakes": lambda sent: {"mistakes": as_flag(sent)},
            "page": lambda sent: {"page": choose(pages, sent)},
            "sort": sort,
            "predicting": predicting,
        }

    @property
    def count(self) -> str:
        first, total = self.page * self.size, len(self.listed)
        of = f"{first + 1:,}–{first + len(self.rows):,} of " if total > len(self.rows) else ""
        return f"{of}{count_of(total, self.instances.noun)}"

    def filters(self) -> list[Control | None]:
        hint = "Search, or: feature > 10" if self.instances.names else "Search"
        label = f"{self.outcomes.mistakes_name.capitalize()} only"
        mistakes = blocks.control("checkbox", "mistakes", label, self.mistakes)
        return [
            blocks.search("search", "Search", self.search, hint),
            mistakes if self.outcomes.has_mistakes else None,
            *blocks.pager("page", self.page, self.size, len(self.listed)),
        ]

    def block(self) -> Block:
        headers = [dict(header) for header in self.headers]
        if self.sort is not None:
            headers[self.sort[0]]["sort"] = "descending" if self.sort[1] else "ascending"
        return {
            "kind": "instances",
            "noun": self.instances.noun,
            "headers": headers,
            "rows": self.rows,
            "selected": self.selected,
            "first": self.page * self.size,
            "total": len(self.listed),
            "empty": self.problem or "Nothing matches. Clear the search or the filter.",
        }

    def rows_of(self, positions: np.ndarray, scales: Any = None) -> list[dict[str, Any]]:
        if not len(positions):
            return []
        wrong = self.outcomes.mistakes() if self.predictions.fetch(positions) else self.wrong
        outcomes = outcome_cells(self.outcomes, positions, scales)
        found = outcomes, own_cells(self.instances, positions)
        parts = zip(positions.tolist(), self.instances.shown_labels(positions), *found, strict=True)
        return [
            {"position": at, "cells": [label, *outcome, *own], "mistake": bool(wrong[at])}
            for at, label, outcome, own in parts
        ]

    def checked_sort(self, sort: Any) -> tuple[int, bool] | None:
        if sort is None or sort is self.sort:
            return sort
        sortable = [k for k, header in enumerate(self.headers) if "fixed" not in header]
        is_pair = isinstance(sort, tuple | list) and len(sort) == 2
        if not is_pair or not is_integer(sort[0]) or sort[0] not in sortable:
            raise InputError(
                "sort must be None, or the position of a column that can be sorted and whether it "
                f"descends, such as (1, True), not {sort!r}.",
                finding="The table cannot be sorted by that column.",
            )
        return int(sort[0]), check_flag("sort's second item", sort[1])

    def own_page(self, otherwise: int) -> int:
        """Return the page that holds the selected instance, if one does."""
        found = np.flatnonzero(self.listed == self.selected)
        return int(found[0]) // self.size if len(found) else otherwise

    def turned(self, page: int) -> "Listing":
        return replace(
            self, page=page, rows=self.rows_of(self.listed[page * self.size :][: self.size])
        )

    def relisted(self) -> "Listing":
        n, wrong, problem = len(self.instances), self.outcomes.mistakes(), ""
        known = self.outcomes.has_mistakes
        kept = wrong.copy() if self.mistakes and known else np.ones(n, dtype=bool)
        if len(self.subset):
            kept &= np.isin(np.arange(n), self.subset)
        if self.search:
            found, problem = self.outcomes.find(self.search)
            kept &= found
        listed = np.flatnonzero(kept)
        if self.sort is not None:
            keys = self.outcomes.sort_keys(self.sort[0])[listed]
            listed = listed[np.argsort(-keys if self.sort[1] else keys, kind="stable")]
        return replace(self, listed=listed, wrong=wrong, problem=problem)


def _predicting(predictions: Predictions, batch: int) -> Job[int]:
    def work(told: int) -> Work[int]:
        n = len(predictions.values)
        for part in slices(n, batch):
            predictions.fetch(np.arange(part.start, part.stop))
            job.done = part.stop == n
            told = part.stop if job.done or part.stop - told >= n / _ARRIVALS else told
            yield part.stop / n, told

    job = Job("Predicting; sorting and filters use what is done", work, 0)
    job.step()
    return job
