"""Data that does not suit its model: an empty column, an unseen level, a value far outside X.

A model answers for all of these without complaint, so its results look as sound as any others.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import (
    count_of,
    format_share,
    format_value,
    is_missing,
    join_words,
)
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.core.options import plain
from pdlime_widgets.data.column import CategoryColumn, Column, object_array
from pdlime_widgets.data.containers import Fill
from pdlime_widgets.data.containers.base import as_numbers
from pdlime_widgets.data.privacy import FEWEST_SHARED_ROWS
from pdlime_widgets.data.table import Table, evenly_spaced, sample_rows
from pdlime_widgets.fastpath.trees.forest import Unreadable
from pdlime_widgets.models.known_levels import Encoder, find_encoders
from pdlime_widgets.models.refit import RefitCheck

_NAMED = 3
"""The most columns or levels that are named at once."""

_CHECKED_ROWS = 20_000
_CELLS_AT_ONCE = 500_000
_TRIED_LEVELS = 12
_TRIED_ROWS = 32
_INVENTED_LEVEL = "an invented level"

_COMMON_SHARE = 0.05
"""Held-out rows often have a rare level that training lacked. That is said on its column only."""

_FAR = 0.5
"""A value is far outside X if it lies beyond X's range by more than this share of the range."""


class Mismatch(NamedTuple):
    """Something about X that a reader should know of, whichever result they look at.

    ``share`` is that of the rows which it concerns.
    """

    kind: Literal["empty column", "unseen level"]
    columns: tuple[int, ...]
    share: float
    notice: Notice


class _Unseen(NamedTuple):
    """The rows at each of a column's levels that the model was not fitted on, commonest first."""

    rows: dict[Any, int]
    known: list[Any]

    def spelling(self, level: Any) -> Any:
        """Return the known level that differs only in its type, case or outer spaces, if any."""
        return self._spellings().get(_simplified(level))

    def _spellings(self) -> dict[str, Any]:
        return {_simplified(level): level for level in self.known if not is_missing(level)}

    def is_misspelled(self) -> bool:
        return not self._spellings().keys().isdisjoint(map(_simplified, self.rows))


class _Limits(NamedTuple):
    """The columns that have a range, and the places beyond which a value is far outside it."""

    columns: list[int]
    is_number: np.ndarray
    low: np.ndarray
    high: np.ndarray


class Mismatches:
    """Checks X, and rows from outside it, against what a model was fitted on."""

    def __init__(
        self,
        estimator: Any,
        table: Table,
        refits: RefitCheck,
        predict: Callable[[Table], np.ndarray],
    ) -> None:
        self._estimator, self._table = estimator, table
        self._refits, self._predict = refits, predict
        self._encoders: list[Encoder] = []
        self._fit: tuple[int, ...] | None = None
        self._unseen_in_x: dict[int, tuple[Mismatch, bool]] = {}

    def of_x(self) -> list[Mismatch]:
        """Return those that bear on every result, the worst first."""
        common = [mismatch for mismatch, is_common in self._unseen().values() if is_common]
        return [*self._empty, *sorted(common, key=lambda mismatch: -mismatch.share)[:_NAMED]]

    def notices_on(self, columns: Iterable[int]) -> list[Notice]:
        """Return what bears on a result that varies these columns, beyond `of_x`."""
        unseen, everywhere = self._unseen(), self.of_x()
        own = [unseen[j][0] for j in dict.fromkeys(columns) if j in unseen] if unseen else []
        return [mismatch.notice for mismatch in own if mismatch not in everywhere][:_NAMED]

    def notices_on_rows(self, rows: Table) -> list[Notice]:
        """Return what bears on results for these rows, if they are new or edited."""
        table = self._table
        if rows is table or rows.rows_in(table) is not None or table.is_sparse:
            return []
        return [*self._new_levels(rows)[:_NAMED], *self._far_values(rows)[:_NAMED]]

    @cached_property
    def _first_row(self) -> np.ndarray:
        """It rules out most columns at a glance, which matters on a wide table."""
        table = self._table
        return np.empty(0, object) if table.is_sparse else table.take([0]).container.objects()[0]

    @cached_property
    def _empty(self) -> list[Mismatch]:
        table, missing = self._table, np.flatnonzero(pd.isna(self._first_row)).tolist()
        columns = [j for j in missing if table.container.series(j).isna().all()]
        if not columns:
            return []
        several = len(columns) > 1
        finding = (
            f"{_listed([table.names[j] for j in columns])} {'are' if several else 'is'} missing in "
            f"every row of X, so these results cannot show what the model does with "
            f"{'them' if several else 'it'}"
        )
        notice = with_advice("empty_column", finding, "check how X was loaded or joined")
        return [Mismatch("empty column", tuple(columns), 1.0, notice)]

    def _unseen(self) -> dict[int, tuple[Mismatch, bool]]:
        """Return each column's unseen levels, and whether they bear on every result."""
        encoders = find_encoders(self._estimator)
        # Fitting again makes new lists of levels.
        fit = (self._refits.version, *(id(encoder.levels) for encoder in encoders))
        if fit != self._fit:
            self._encoders, self._unseen_in_x, self._fit = encoders, self._check_x(encoders), fit
        return self._unseen_in_x

    def _check_x(self, encoders: Sequence[Encoder]) -> dict[int, tuple[Mismatch, bool]]:
        table, cells = self._table, enumerate(self._first_row)
        texts = [j for j, cell in cells if isinstance(cell, str) or is_missing(cell)]
        if table.is_sparse or not (encoders or texts):
            return {}
        rows = table
        if table.n_rows > _CHECKED_ROWS:
            rows = table.take(sample_rows(table.n_rows, _CHECKED_ROWS, 0))
        found = self._compare_levels(encoders, rows)
        for j in texts:
            if j not in found and not table.one_hot(j):
                found[j] = self._try_padded_levels(j, rows)
        return {
            j: self._unseen_mismatch(j, one, rows.n_rows) for j, one in found.items() if one.rows
        }

    def _try_padded_levels(self, j: int, rows: Table) -> _Unseen:
        """Ask a model whose encoder cannot be read about the levels that have spaces around them.

        It never saw one if it answers as for an invented level, but otherwise without the spaces.
        """
        counts = rows.container.series(j).value_counts()
        padded = [v for v in counts.index[:_TRIED_LEVELS] if isinstance(v, str) and v != v.strip()]
        if not padded:
            return _Unseen({}, [])
        levels = object_array([_INVENTED_LEVEL, *padded, *(level.strip() for level in padded)])
        some = evenly_spaced(np.arange(rows.n_rows), _TRIED_ROWS)
        fill = Fill(levels, np.repeat(np.arange(len(levels)), len(some)))
        try:
            answers = self._predict(rows.take(np.tile(some, len(levels)), {j: fill}))
        except InputError:  # A model that refuses unseen levels would have refused X.
            return _Unseen({}, [])
        invented, *others = answers.reshape(len(levels), -1)
        is_unknown = np.array([np.allclose(one, invented, 1e-9, 0) for one in others]).reshape(
            2, -1
        )
        unseen = [padded[k] for k in np.flatnonzero(is_unknown[0] & ~is_unknown[1])]
        return _Unseen({v: int(counts[v]) for v in unseen}, [level.strip() for level in unseen])

    def _unseen_mismatch(self, j: int, unseen: _Unseen, n_rows: int) -> tuple[Mismatch, bool]:
        share = sum(unseen.rows.values()) / n_rows
        # A notice goes into exported pages, which name no rare level.
        named = [level for level, rows in unseen.rows.items() if rows >= FEWEST_SHARED_ROWS]
        which = f" ({_listed(list(map(_quoted, named)), len(unseen.rows))})" if named else ""
        finding = (
            f"In {format_share(share)} of the rows, {self._table.names[j]} has a level that the "
            f"model never saw{which}, so it predicts those rows without that information"
        )
        notice = _unseen_notice(finding, unseen, named)
        is_common = share >= _COMMON_SHARE or unseen.is_misspelled()
        return Mismatch("unseen level", (j,), share, notice), is_common

    def _compare_levels(self, encoders: Sequence[Encoder], rows: Table) -> dict[int, _Unseen]:
        """Return an entry for each column that reaches an encoder."""
        inputs, found = self._table.inputs, {}
        # scikit-learn's own names for an array's columns.
        names = list(map(str, inputs.container.names or (f"x{j}" for j in range(inputs.n_columns))))
        for encoder in encoders:
            # Some steps do not say what their columns are, and then nothing can be claimed.
            with suppress(Unreadable):
                for j, values, known in encoder.inputs(rows.batch(), names):
                    counts = values[~values.isin(known)].astype(object).value_counts()
                    found[int(self._table.sources[j])] = _Unseen(counts.to_dict(), known)
        found.pop(-1, None)
        return found

    def _new_levels(self, rows: Table) -> list[Notice]:
        new = {}
        for j in self._categories:
            if isinstance(column := self._table.column(j), CategoryColumn):
                levels = [plain(level) for level in rows.container.series(j).dropna().unique()]
                if absent := np.isnan(column.to_axis(levels)).nonzero()[0].tolist():
                    new[j] = _Unseen(dict.fromkeys((levels[k] for k in absent), 1), column.levels)
        if not new:
            return []
        self._unseen()
        encoded, notices = self._compare_levels(self._encoders, rows), []
        for j, in_x in new.items():
            # An encoder knows better than X, which may lack a level that training had.
            if (unseen := encoded.get(j, in_x)).rows:
                levels = list(unseen.rows)
                which = f"{self._table.names[j]} = {_listed(list(map(_quoted, levels)))}"
                finding = (
                    f"The model never saw {which}, so it cannot use that value"
                    if j in encoded
                    else f"No row of X has {which}, so the model may never have seen it"
                )
                notices.append(_unseen_notice(finding, unseen, levels))
        return notices

    @cached_property
    def _categories(self) -> list[int]:
        table = self._table
        empty = {j for mismatch in self._empty for j in mismatch.columns}
        columns = (j for j in range(table.n_columns) if j not in empty)
        return [j for j in columns if table.column(j).kind == "category"]

    @cached_property
    def _limits(self) -> _Limits:
        ends, is_number = {}, []
        for j in range(self._table.n_columns):
            column = self._table.column(j)
            if column.kind != "category" and len(finite := column.axis[np.isfinite(column.axis)]):
                ends[j] = finite.min(), finite.max()
                is_number.append(column.kind == "number")
        low, high = np.reshape(list(ends.values()), (-1, 2)).T
        margin = _FAR * (high - low)
        return _Limits(list(ends), np.array(is_number, dtype=bool), low - margin, high + margin)

    def _far_values(self, rows: Table) -> list[Notice]:
        columns, _, low, high = self._limits
        far: dict[int, list[Any]] = {}
        for part in slices(rows.n_rows, max(1, _CELLS_AT_ONCE // rows.n_columns)):
            some = rows if rows.n_rows == 1 else rows.take(range(part.start, part.stop))
            cells = some.container.objects()[:, columns]
            places = self._places(cells)
            for i, k in zip(*np.nonzero((places < low) | (places > high)), strict=True):
                far.setdefault(columns[k], []).append(cells[i, k])
        notices = (range_notice(self._table.column(j), own[0], len(own)) for j, own in far.items())
        return [notice for notice in notices if notice is not None]

    def _places(self, cells: np.ndarray) -> np.ndarray:
        """Convert all the numbers at once, which is far quicker on a wide table."""
        places = np.empty(cells.shape)
        columns, is_number, _, _ = self._limits
        places[:, is_number] = as_numbers(cells[:, is_number])
        for k in np.flatnonzero(~is_number):
            column = self._table.column(columns[k])
            places[:, k] = column.to_axis(map(column.check, cells[:, k]))
        return places


def range_notice(column: Column, value: Any, n_rows: int = 1) -> Notice | None:
    """Say so if a value lies beyond all of the column's. ``n_rows`` rows have such a value."""
    finite = np.flatnonzero(np.isfinite(column.axis))
    if column.kind == "category" or not len(finite):
        return None
    ends = finite[[column.axis[finite].argmin(), column.axis[finite].argmax()]]
    value = column.check(plain(value), strict=False)
    (low, high), place = column.axis[ends], column.to_axis([value])[0]
    if not (place < low or place > high):
        return None
    least, most = map(format_value, column.take(ends))
    message = (
        f"No real row has {column.name} = {format_value(value)}: it runs from {least} to {most}, "
        "so treat the model's prediction as a guess."
    )
    if n_rows > 1:
        message += f" In all, {count_of(n_rows, 'row')} here lie far outside that range."
    return Notice("out_of_range", message)


def _unseen_notice(finding: str, unseen: _Unseen, named: Sequence[Any]) -> Notice:
    spellings = (unseen.spelling(level) for level in named[:_NAMED])
    meant = next((known for known in spellings if known is not None), None)
    advice = "check that the levels are written as they were in training"
    return with_advice(
        "unseen_level", finding, advice + (f", such as {_quoted(meant)}" * (meant is not None))
    )


def _simplified(level: Any) -> str:
    return format_value(plain(level)).strip().casefold()


def _quoted(level: Any) -> str:
    """Quotes show a stray space, and tell the text “1” from the number."""
    return f"“{format_value(level)}”" if isinstance(level, str) else format_value(plain(level))


def _listed(names: Sequence[str], count: int | None = None) -> str:
    """Name the first few of ``count`` things."""
    others = (len(names) if count is None else count) - len(names[:_NAMED])
    return join_words([*names[:_NAMED], *[f"{others:,} more"] * (others > 0)])
