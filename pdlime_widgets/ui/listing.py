"""The table of instances: paged, sortable and searchable."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.column import Column
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import count_of
from pdlime_widgets.core.options import check_count, is_integer
from pdlime_widgets.ui import blocks
from pdlime_widgets.ui.blocks import Block, Control
from pdlime_widgets.ui.instances import Header, InstanceSet
from pdlime_widgets.ui.outcomes import Outcomes, Predictions
from pdlime_widgets.ui.parsing import as_flag, as_text, check_flag, check_text, choose
from pdlime_widgets.ui.search import compare
from pdlime_widgets.ui.view import AUTOMATIC, Actions, Changes

SETTINGS = {"search": "", "mistakes": False, "sort": None, "page": AUTOMATIC}


@dataclass(frozen=True, eq=False)
class Listing:
    """
    Attributes
    ----------
    sort : (the table's column, whether descending), or None
    subset : list of int
        The table is limited to these positions, unless there are none.
    arrived : int
        How many predictions the filters and the order have used.
    listed : ndarray of int
        The positions that pass the filters, in order.
    problem : str
        What is wrong with the search, if it is a bad comparison.
    rows : list
        The page, ready to draw.
    """

    instances: InstanceSet
    search: str = ""
    mistakes: bool = False
    sort: tuple[int, bool] | None = None
    page: int = 0
    subset: Sequence[int] = ()
    selected: int | None = None
    version: int | None = None
    arrived: int = 0
    predictions: Any = None
    outcomes: Any = None
    listed: Any = None
    wrong: Any = None
    problem: str = ""
    rows: Sequence[dict[str, Any]] = ()

    def changed(
        self, changes: Changes, output: int | None, selected: int | None, subset: Sequence[int] = ()
    ) -> "Listing":
        instances, predictions = self.instances, self.predictions
        if self.version != instances.refits.version:
            predictions = Predictions(instances)
            predictions.job.step()
        new = replace(
            self,
            search=check_text("search", changes.get("search", self.search)),
            mistakes=check_flag("mistakes", changes.get("mistakes", self.mistakes)),
            subset=subset,
            selected=selected,
            version=instances.refits.version,
            arrived=predictions.job.value,
            predictions=predictions,
        )
        if predictions is not self.predictions or output != self.outcomes.output:
            outcomes = Outcomes(
                instances.model.outputs, predictions.values, instances.truth, output
            )
            new = replace(new, outcomes=outcomes)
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
        page = min(page, max(0, len(new.listed) - 1) // instances.page)
        return new if (page, id(new.listed)) == (self.page, id(self.listed)) else new.turned(page)

    def values(self) -> dict[str, Any]:
        page = AUTOMATIC if self.page == self.own_page(0) else self.page
        return {"search": self.search, "mistakes": self.mistakes, "sort": self.sort, "page": page}

    def actions(self) -> Actions:
        def sort(sent: Any) -> Changes:
            column = choose(range(len(self.headers)), sent)
            return {"sort": (column, self.sort == (column, False))}

        def predicting(sent: Any) -> Changes:
            self.predictions.job.pause(as_flag(sent))
            return {}

        pages = range(-(-len(self.listed) // self.instances.page))
        return {
            "instance": lambda sent: {"instance": choose(range(len(self.instances)), sent)},
            "listed": lambda sent: {
                "instance": int(choose(self.listed, sent)),
                "page": sent // self.instances.page,
            },
            "search": lambda sent: {"search": as_text(sent)},
            "mistakes": lambda sent: {"mistakes": as_flag(sent)},
            "page": lambda sent: {"page": choose(pages, sent)},
            "sort": sort,
            "predicting": predicting,
        }

    @property
    def headers(self) -> list[Header]:
        return [Header(self.instances.noun), *self.outcomes.headers, *self.instances.headers]

    @property
    def count(self) -> str:
        first, total = self.page * self.instances.page, len(self.listed)
        of = f"{first + 1:,}–{first + len(self.rows):,} of " if total > len(self.rows) else ""
        return f"{of}{count_of(total, self.instances.noun)}"

    def filters(self) -> list[Control | None]:
        hint = "Search, or: feature > 10" if self.instances.names else "Search"
        label = f"{self.outcomes.mistakes_name.capitalize()} only"
        mistakes = blocks.control("checkbox", "mistakes", label, self.mistakes)
        return [
            blocks.search("search", "Search", self.search, hint),
            None if self.instances.truth is None else mistakes,
            *blocks.pager("page", self.page, self.instances.page, len(self.listed)),
        ]

    def block(self) -> Block:
        headers = [header._asdict() for header in self.headers]
        if self.sort is not None:
            headers[self.sort[0]]["sort"] = "descending" if self.sort[1] else "ascending"
        return {
            "kind": "instances",
            "noun": self.instances.noun,
            "headers": headers,
            "rows": self.rows,
            "selected": self.selected,
            "first": self.page * self.instances.page,
            "total": len(self.listed),
            "empty": self.problem or "Nothing matches. Clear the search or the filter.",
        }

    def rows_of(self, positions: np.ndarray) -> list[dict[str, Any]]:
        if not len(positions):
            return []
        wrong = self.outcomes.mistakes() if self.predictions.fetch(positions) else self.wrong
        labels, said = self.instances.shown_labels(positions), self.outcomes.cells(positions)
        parts = zip(positions.tolist(), labels, said, self.instances.cells(positions), strict=True)
        return [
            {"position": at, "cells": [label, *outcome, *own], "mistake": bool(wrong[at])}
            for at, label, outcome, own in parts
        ]

    def checked_sort(self, sort: Any) -> tuple[int, bool] | None:
        if sort is None or sort is self.sort:
            return sort
        sortable = [k for k, header in enumerate(self.headers) if not header.fixed]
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
        return int(found[0]) // self.instances.page if len(found) else otherwise

    def turned(self, page: int) -> "Listing":
        size = self.instances.page
        return replace(self, page=page, rows=self.rows_of(self.listed[page * size :][:size]))

    def relisted(self) -> "Listing":
        n, wrong, problem = len(self.instances), self.outcomes.mistakes(), ""
        known = self.instances.truth is not None
        kept = wrong.copy() if self.mistakes and known else np.ones(n, dtype=bool)
        if len(self.subset):
            kept &= np.isin(np.arange(n), self.subset)
        if self.search:
            found, problem = self._found()
            kept &= found
        listed = np.flatnonzero(kept)
        if self.sort is not None:
            keys = self._sort_keys(self.sort[0])[listed]
            listed = listed[np.argsort(-keys if self.sort[1] else keys, kind="stable")]
        return replace(self, listed=listed, wrong=wrong, problem=problem)

    def _found(self) -> tuple[np.ndarray, str]:
        instances, outcomes, query = self.instances, self.outcomes, self.search
        said = [header.title for header in outcomes.headers]
        # "probability of “yes”" is awkward to type, so its first word will do.
        names = [*instances.names, *said, *(title.split()[0] for title in said)]

        def column(j: int) -> Column:
            own = len(instances.names)
            return instances.column(j) if j < own else outcomes.column((j - own) % len(said))

        problem = ""
        try:
            if (met := compare(query, names, column)) is not None:
                return met, ""
        except InputError as error:
            problem = str(error)  # It may yet be plain text, such as the level "<=50K".
        folded, labels = query.casefold(), self._labels()
        if labels.dtype.kind in "iu":
            found = labels == (int(query) if query.isdecimal() and len(query) < 18 else np.nan)
        else:
            found = np.array([folded in str(label).casefold() for label in labels])
        if outcomes.outputs.classifies:
            named = [
                k for k, name in enumerate(outcomes.outputs.names) if name.casefold() == folded
            ]
            found |= np.isin(outcomes.columns()[:-1], named).any(axis=0)
        return found | instances.search(query), problem

    def _sort_keys(self, column: int) -> np.ndarray:
        """``column`` counts the label, then the outcomes, then the instances' own."""
        said = self.outcomes.columns()
        if column > len(said):
            return self.instances.column(column - 1 - len(said)).axis
        if column:
            return said[column - 1]
        labels = self._labels()
        return pd.factorize(labels.map(str) if labels.dtype == object else labels, sort=True)[0]

    def _labels(self) -> pd.Index:
        return pd.Index(self.instances.labels(np.arange(len(self.instances))), tupleize_cols=False)
