"""Finds the data that does not suit its model, and tells the user where it is.

A model predicts without complaint for an empty column, an unseen level or a value far outside X.
`Mismatches` turns those into notices. When a model does fail on a cell, its error seldom says which
one, so `refused_cell_error` searches for it.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol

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
from pdlime_widgets.data.containers import OWN, Fill
from pdlime_widgets.data.containers.base import as_numbers
from pdlime_widgets.data.privacy import FEWEST_SHARED_ROWS
from pdlime_widgets.data.table import Table, evenly_spaced, sample_rows
from pdlime_widgets.fastpath.trees.forest import Unreadable
from pdlime_widgets.models.known_levels import CategoryEncoder, find_encoders

_MAX_NAMED = 3
"""The most columns or levels that are named at once."""

_CHECKED_ROWS = 20_000
_CELLS_AT_ONCE = 500_000
_PROBED_LEVELS, _PROBED_ROWS = 12, 32
_INVENTED_LEVEL = "an invented level"

_COMMON_SHARE = 0.05
"""Unseen levels in fewer rows than this are usual in test data, so only their column is flagged."""

_FAR = 0.5
"""A value is far outside X if it lies beyond X's range by more than this share of the range."""

# Limits on the search for a cell that the model refuses.
_SEARCHED_FIRST_ROWS, _SEARCHED_LEVELS, _SEARCHED_COLUMNS = 4, 200, 2_000


class Mismatch(NamedTuple):
    """A way in which X does not suit the model. ``share`` is the share of rows that it affects."""

    kind: Literal["empty column", "unseen level"]
    columns: tuple[int, ...]
    share: float
    notice: Notice


class _UnseenLevels(NamedTuple):
    """The levels of one column that the model was not fitted on."""

    counts: dict[Any, int]  # The number of rows that have each, the commonest first
    known: list[Any]  # The levels that the model was fitted on

    def known_spelling(self, levels: Iterable[Any]) -> Any:
        """Return a known level that differs from one of these only in type, case or outer spaces.

        Returns None if there is no such level.
        """
        spellings = {_simplified(level): level for level in self.known if not is_missing(level)}
        return next((spellings[key] for key in map(_simplified, levels) if key in spellings), None)


class _Limits(NamedTuple):
    """For each number or date column, the encoded values beyond which a value is far outside X."""

    columns: list[int]
    is_number: np.ndarray
    low: np.ndarray
    high: np.ndarray


class _Refits(Protocol):
    """The part of a `RefitCheck` that is needed here. Importing that would make a circle."""

    version: int


class Mismatches:
    """Checks X, and rows from outside it, against what a model was fitted on.

    ``predict`` returns the model's outputs for a table like X.
    """

    def __init__(
        self, estimator: Any, table: Table, refits: _Refits, predict: Callable[[Table], np.ndarray]
    ) -> None:
        self._estimator, self._table = estimator, table
        self._refits, self._predict = refits, predict
        self._cache_key: tuple[int, ...] | None = None
        self._cached_unseen: dict[int, tuple[Mismatch, bool]] = {}

    def of_x(self) -> list[Mismatch]:
        """Return the mismatches that affect every result, the worst first."""
        serious = [mismatch for mismatch, is_serious in self._unseen_in_x().values() if is_serious]
        serious.sort(key=lambda mismatch: -mismatch.share)
        return [*self._empty_columns, *serious[:_MAX_NAMED]]

    def notices_on(self, columns: Iterable[int]) -> list[Notice]:
        """Return the further notices, beyond `of_x`, for a result that varies these columns."""
        unseen, general = self._unseen_in_x(), self.of_x()
        relevant = [unseen[j][0] for j in dict.fromkeys(columns) if j in unseen] if unseen else []
        return [mismatch.notice for mismatch in relevant if mismatch not in general][:_MAX_NAMED]

    def notices_on_rows(self, rows: Table) -> list[Notice]:
        """Return notices on new levels and far values in these rows. Rows of X have none."""
        table = self._table
        if rows is table or rows.rows_in(table) is not None or table.is_sparse:
            return []
        return [*self._new_levels(rows)[:_MAX_NAMED], *self._far_values(rows)[:_MAX_NAMED]]

    @cached_property
    def _first_row(self) -> np.ndarray:
        """X's first row. It rules out most columns cheaply, which matters on a wide table."""
        table = self._table
        return np.empty(0, object) if table.is_sparse else table.take([0]).container.objects()[0]

    @cached_property
    def _empty_columns(self) -> list[Mismatch]:
        """One mismatch for all the columns that hold no value, or an empty list."""
        table, candidates = self._table, np.flatnonzero(pd.isna(self._first_row)).tolist()
        columns = [j for j in candidates if table.container.series(j).isna().all()]
        if not columns:
            return []
        verb, pronoun = ("are", "them") if len(columns) > 1 else ("is", "it")
        finding = (
            f"{_listed([table.names[j] for j in columns])} {verb} missing in every row, so "
            f"these results cannot show what the model does with {pronoun}"
        )
        notice = with_advice("empty_column", finding, "check how X was loaded or joined")
        return [Mismatch("empty column", tuple(columns), 1.0, notice)]

    def _unseen_in_x(self) -> dict[int, tuple[Mismatch, bool]]:
        """Map each column with unseen levels to its mismatch, and to whether that is serious."""
        encoders = find_encoders(self._estimator)
        # Refitting an encoder makes a new list of levels.
        key = (self._refits.version, *(id(encoder.levels) for encoder in encoders))
        if key != self._cache_key:
            self._cached_unseen, self._cache_key = self._check_x(encoders), key
        return self._cached_unseen

    def _check_x(self, encoders: Sequence[CategoryEncoder]) -> dict[int, tuple[Mismatch, bool]]:
        table, cells = self._table, enumerate(self._first_row)
        text_columns = [j for j, cell in cells if isinstance(cell, str) or is_missing(cell)]
        if table.is_sparse or not (encoders or text_columns):
            return {}
        rows = table
        if table.n_rows > _CHECKED_ROWS:
            rows = table.take(sample_rows(table.n_rows, _CHECKED_ROWS, 0))
        by_column = self._compare_with_encoders(encoders, rows)
        for j in text_columns:
            if j not in by_column and not table.one_hot(j):
                by_column[j] = self._probe_padded_levels(j, rows)
        return {
            j: self._unseen_mismatch(j, unseen, rows.n_rows)
            for j, unseen in by_column.items()
            if unseen.counts
        }

    def _compare_with_encoders(
        self, encoders: Sequence[CategoryEncoder], rows: Table
    ) -> dict[int, _UnseenLevels]:
        """Return the unseen levels of each column that reaches an encoder, even if it has none."""
        inputs = self._table.inputs
        by_column: dict[int, _UnseenLevels] = {}
        # scikit-learn calls an array's columns x0, x1, and so on.
        names = list(map(str, inputs.container.names or (f"x{j}" for j in range(inputs.n_columns))))
        for encoder in encoders:
            # Some steps do not name their columns, and then nothing can be claimed.
            with suppress(Unreadable):
                for j, values, known in encoder.inputs(rows.batch(), names):
                    counts = values[~values.isin(known)].astype(object).value_counts().to_dict()
                    # Of several fold models, one may have seen a level that another has not.
                    if earlier := by_column.get(source := int(self._table.sources[j])):
                        counts = {v: n for v, n in counts.items() if v in earlier.counts}
                    by_column[source] = _UnseenLevels(counts, known)
        by_column.pop(-1, None)  # Inputs that are held constant belong to no column.
        return by_column

    def _probe_padded_levels(self, j: int, rows: Table) -> _UnseenLevels:
        """Find levels with stray spaces by calling a model whose encoder cannot be read.

        Such a level is unseen if the model treats it like an invented level, and treats it
        differently once the spaces are stripped.
        """
        counts = rows.container.series(j).value_counts()
        padded = [v for v in counts.index[:_PROBED_LEVELS] if isinstance(v, str) and v != v.strip()]
        if not padded:
            return _UnseenLevels({}, [])
        levels = object_array([_INVENTED_LEVEL, *padded, *(level.strip() for level in padded)])
        sample = evenly_spaced(np.arange(rows.n_rows), _PROBED_ROWS)
        fill = Fill(levels, np.repeat(np.arange(len(levels)), len(sample)))
        try:
            predictions = self._predict(rows.take(np.tile(sample, len(levels)), {j: fill}))
        except InputError:  # A model that refuses unseen levels would have refused X.
            return _UnseenLevels({}, [])
        invented, *others = predictions.reshape(len(levels), -1)
        like_invented = np.array([np.allclose(other, invented, 1e-9, 0) for other in others])
        with_spaces, stripped = like_invented.reshape(2, -1)
        unseen = [padded[k] for k in np.flatnonzero(with_spaces & ~stripped)]
        return _UnseenLevels({v: int(counts[v]) for v in unseen}, [v.strip() for v in unseen])

    def _unseen_mismatch(self, j: int, unseen: _UnseenLevels, n_rows: int) -> tuple[Mismatch, bool]:
        share = sum(unseen.counts.values()) / n_rows
        # A notice goes into exported pages, which for privacy name no rare level.
        named = [level for level, count in unseen.counts.items() if count >= FEWEST_SHARED_ROWS]
        which = f" ({_listed(list(map(_quoted, named)), len(unseen.counts))})" if named else ""
        finding = (
            f"In {format_share(share)} of the rows, {self._table.names[j]} has a level that the "
            f"model never saw{which}, so it predicts those rows without that information"
        )
        notice = _unseen_notice(finding, unseen, named)
        is_serious = share >= _COMMON_SHARE or unseen.known_spelling(unseen.counts) is not None
        return Mismatch("unseen level", (j,), share, notice), is_serious

    def _new_levels(self, rows: Table) -> list[Notice]:
        """Return a notice for each column in which the rows have a level that X lacks."""
        not_in_x = {}
        for j in self._category_columns:
            if isinstance(column := self._table.column(j), CategoryColumn):
                levels = [plain(level) for level in rows.container.series(j).dropna().unique()]
                if new := np.isnan(column.encode(levels)).nonzero()[0].tolist():
                    not_in_x[j] = _UnseenLevels({levels[k]: 1 for k in new}, column.levels)
        if not not_in_x:
            return []
        by_encoder, notices = self._compare_with_encoders(find_encoders(self._estimator), rows), []
        for j in not_in_x:
            # An encoder knows better than X, which may lack a level that training had.
            if (unseen := by_encoder.get(j, not_in_x[j])).counts:
                levels = list(unseen.counts)
                which = f"{self._table.names[j]} = {_listed(list(map(_quoted, levels)))}"
                finding = (
                    f"The model never saw {which}, so it cannot use that value"
                    if j in by_encoder
                    else f"No row of X has {which}, so the model may never have seen it"
                )
                notices.append(_unseen_notice(finding, unseen, levels))
        return notices

    @cached_property
    def _category_columns(self) -> list[int]:
        table = self._table
        empty = {j for mismatch in self._empty_columns for j in mismatch.columns}
        columns = (j for j in range(table.n_columns) if j not in empty)
        return [j for j in columns if table.column(j).kind == "category"]

    @cached_property
    def _limits(self) -> _Limits:
        ranges, is_number = {}, []
        for j in range(self._table.n_columns):
            column = self._table.column(j)
            if column.kind != "category" and len(finite := column.known_values()):
                ranges[j] = finite.min(), finite.max()
                is_number.append(column.kind == "number")
        low, high = np.reshape(list(ranges.values()), (-1, 2)).T
        margin = _FAR * (high - low)
        return _Limits(list(ranges), np.array(is_number, dtype=bool), low - margin, high + margin)

    def _far_values(self, rows: Table) -> list[Notice]:
        """Return a notice for each column in which the rows have a value far outside X."""
        columns, _, low, high = self._limits
        far: dict[int, list[Any]] = {}
        for part in slices(rows.n_rows, max(1, _CELLS_AT_ONCE // rows.n_columns)):
            chunk = rows if rows.n_rows == 1 else rows.take(range(part.start, part.stop))
            cells = chunk.container.objects()[:, columns]
            encoded = self._encode(cells)
            for i, k in zip(*np.nonzero((encoded < low) | (encoded > high)), strict=True):
                far.setdefault(columns[k], []).append(cells[i, k])
        notices = (range_notice(self._table.column(j), far[j][0], len(far[j])) for j in far)
        return [notice for notice in notices if notice is not None]

    def _encode(self, cells: np.ndarray) -> np.ndarray:
        """Encode cells of the columns in `_limits`. For speed, numbers are converted at once."""
        encoded = np.empty(cells.shape)
        columns, is_number, _, _ = self._limits
        encoded[:, is_number] = as_numbers(cells[:, is_number])
        for k in np.flatnonzero(~is_number):
            column = self._table.column(columns[k])
            encoded[:, k] = column.encode(map(column.check, cells[:, k]))
        return encoded


def range_notice(column: Column, value: Any, n_rows: int = 1) -> Notice | None:
    """Return a notice if a value lies outside the column's range. ``n_rows`` rows are like it."""
    finite = np.flatnonzero(np.isfinite(column.encoded))
    if column.kind == "category" or not len(finite):
        return None
    extreme_rows = finite[[column.encoded[finite].argmin(), column.encoded[finite].argmax()]]
    value = column.check(plain(value), strict=False)
    (low, high), encoded = column.encoded[extreme_rows], column.encode([value])[0]
    if not (encoded < low or encoded > high):
        return None
    lowest, highest = map(format_value, column.take(extreme_rows))
    message = (
        f"No real row has {column.name} = {format_value(value)}: it runs from {lowest} to "
        f"{highest}, so treat the model's prediction as a guess."
    )
    if n_rows > 1:
        message += f" In all, {count_of(n_rows, 'row')} here lie far outside that range."
    return Notice("out_of_range", message)


def _unseen_notice(finding: str, unseen: _UnseenLevels, named: Sequence[Any]) -> Notice:
    """Add advice to a finding, with the known spelling of a named level if there is one."""
    spelling = unseen.known_spelling(named[:_MAX_NAMED])
    example = "" if spelling is None else f", such as {_quoted(spelling)}"
    advice = f"check that the levels are written as they were in training{example}"
    return with_advice("unseen_level", finding, advice)


def _simplified(level: Any) -> str:
    return format_value(plain(level)).strip().casefold()


def _quoted(level: Any) -> str:
    """Format a level. Text is quoted, which shows a stray space, and tells “1” from the number."""
    return f"“{format_value(level)}”" if isinstance(level, str) else format_value(plain(level))


def _listed(names: Sequence[str], total: int | None = None) -> str:
    """Join the first few names, and say how many more there are of ``total``."""
    n_others = (len(names) if total is None else total) - len(names[:_MAX_NAMED])
    return join_words([*names[:_MAX_NAMED], *[f"{n_others:,} more"] * (n_others > 0)])


def refused_cell_error(predict: Callable[..., np.ndarray], table: Table) -> InputError | None:
    """Return an error that names a cell on which the model fails, or None if none is found.

    We bisect the rows with unusual values to find one that fails. Then we copy that row's cells
    into a row that works, and bisect the columns.
    """

    def failure(rows: Table) -> Exception | None:
        try:
            predict(rows.batch(), rows.n_rows, rows.offset)
        except Exception as error:
            return error
        return None

    first_rows = (table.take([row]) for row in range(min(_SEARCHED_FIRST_ROWS, table.n_rows)))
    good_row = next((row for row in first_rows if not failure(row)), None)
    if good_row is None or table.n_columns > _SEARCHED_COLUMNS:
        return None
    row = _bisect(_unusual_rows(table), lambda rows: failure(table.take(rows)))
    if row is None:
        return None

    def failure_with(columns: np.ndarray) -> Exception | None:
        donors = np.where(np.isin(np.arange(table.n_columns), columns), row, OWN)
        return failure(good_row.like(table.mix(good_row, donors[None])))

    if (j := _bisect(np.arange(table.n_columns), failure_with)) is None:
        return None
    error, value = failure_with(np.array([j])), table.column(j).value(row)
    label = table.container.row_labels(np.array([row]))[0]
    where = f"row {row}" if label == row else f"row {format_value(label)} (position {row})"
    what = "missing" if value is None else f"{value!r:.60}"
    return InputError(
        f"The model cannot predict {where} of X, where {table.names[j]} is {what} "
        f"({type(error).__name__}: {str(error).splitlines()[0] if str(error) else ''}). "
        "Fill or correct such values, or leave out those rows."
    )


def _unusual_rows(table: Table) -> np.ndarray:
    """Return rows that cover each column's missing values, extremes and rare levels."""
    rows = []
    for column in map(table.column, range(table.n_columns)):
        if column.kind == "category":
            _, first_rows, counts = np.unique(column.encoded, return_index=True, return_counts=True)
            rarest = first_rows[np.argsort(counts, kind="stable")[:_SEARCHED_LEVELS]]
            # Stray text sorts after digits, and a missing value sorts last of all.
            rows += [*rarest, first_rows[0], *first_rows[-5:]]
        else:
            values = np.nan_to_num(column.encoded)
            rows += [np.isnan(column.encoded).argmax(), values.argmin(), values.argmax()]
    return np.unique(rows)


def _bisect(items: np.ndarray, fails: Callable[[np.ndarray], object]) -> int | None:
    """Return the first of the items that fails by itself, or None."""
    while len(items) > 1:
        first, second = np.array_split(items, 2)
        items = first if fails(first) else second
    return int(items[0]) if fails(items) else None
