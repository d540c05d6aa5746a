"""Instances beside what the model predicts for them and what is true."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pdlime_widgets.core.column import CategoryColumn, Column, NumberColumn
from pdlime_widgets.core.formatting import format_prediction, format_value
from pdlime_widgets.core.outputs import Outputs

Cell = str | dict[str, str]
"""Text, or ``{"image": data URI}``."""

_LARGEST_ERRORS = 0.1


class Header(NamedTuple):
    title: str
    numeric: bool = False
    fixed: bool = False
    """Whether the table cannot be sorted by it."""


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Predictions of shape (n, outputs), NaN where not yet made, and the truth if known.

    ``output`` is the column to show; None shows each instance's predicted class.
    """

    outputs: Outputs
    predictions: np.ndarray
    truth: np.ndarray | None
    output: int | None

    @property
    def headers(self) -> list[Header]:
        outputs, known = self.outputs, self.truth is not None
        if not outputs.classifies:
            titles = ["predicted", "true", "error"] if known else ["predicted"]
            return [Header(title, numeric=True) for title in titles]
        value = outputs.measure if self.output is None else outputs.quantity(self.output)
        return [Header("predicted"), *[Header("true")] * known, Header(value, numeric=True)]

    def values(self, rows: Any = slice(None)) -> np.ndarray:
        chosen = self.predictions[rows]
        return chosen.max(axis=1) if self.output is None else chosen[:, self.output]

    def true(self, rows: Any = slice(None)) -> np.ndarray:
        assert self.truth is not None
        return self.truth[rows] if self.outputs.classifies else self.truth[rows, self.output]

    def columns(self, rows: Any = slice(None)) -> list[np.ndarray]:
        """Return the numbers under `headers`, a class as its position."""
        values = self.values(rows)
        true = [] if self.truth is None else [self.true(rows)]
        if not self.outputs.classifies:
            return [values, *true, *(values - known for known in true)]
        classes = np.where(np.isnan(values), np.nan, self.predictions[rows].argmax(axis=1))
        return [classes, *true, values]

    def column(self, k: int) -> Column:
        """Return what stands under the kth header, to compare with."""
        header, numbers = self.headers[k], self.columns()[k]
        if header.numeric:
            return NumberColumn(header.title, pd.Series(numbers), integer=False)
        names = np.array([*self.outputs.names, None], dtype=object)
        classes = names[np.nan_to_num(numbers, nan=-1).astype(int)]
        known = pd.CategoricalDtype(pd.unique(names[:-1]))
        return CategoryColumn(header.title, pd.Series(classes, dtype=known))

    def mistakes(self) -> np.ndarray:
        """Return which are misclassified or, for numbers, in the worst tenth."""
        if self.truth is None:
            return np.zeros(len(self.predictions), dtype=bool)
        predicted, true, last = self.columns()
        if self.outputs.classifies:
            return np.abs(predicted - true) > 0
        errors = np.abs(last)
        known = errors[~np.isnan(errors)]
        return errors > (np.quantile(known, 1 - _LARGEST_ERRORS) if len(known) else 0)

    def cells(self, rows: Sequence[int] | np.ndarray) -> list[list[str]]:
        columns = self.columns(np.asarray(rows, dtype=int))
        sizes = np.abs(np.nan_to_num(columns[-1] if self.outputs.classifies else columns[0]))
        scale = 1.0 if self.outputs.bounded else float(sizes.max(initial=0))

        def text(number: float, header: Header) -> str:
            if np.isnan(number):
                return format_value(None)
            if header.numeric:
                return format_prediction(number, scale, signed=header.title == "error")
            return self.outputs.names[int(number)]

        return [list(map(text, row, self.headers)) for row in zip(*columns, strict=True)]


def instances_block(
    noun: str,
    headers: Sequence[Header],
    rows: Sequence[tuple[int, list[Cell], bool]],
    *,
    selected: Any = None,
    sort: tuple[int, bool] | None = None,
    problem: str = "",
) -> dict[str, Any]:
    """``rows``: (position, cells, whether a mistake). ``sort``: (column, whether descending)."""
    titled = [header._asdict() for header in headers]
    if sort is not None:
        titled[sort[0]]["sort"] = "descending" if sort[1] else "ascending"
    return {
        "kind": "instances",
        "noun": noun,
        "headers": titled,
        "rows": [
            {
                "position": position,
                "cells": cells,
                "mistake": wrong,
                "selected": position == selected,
            }
            for position, cells, wrong in rows
        ],
        "empty": problem or "Nothing matches. Clear the search or the filter.",
    }
