"""One column of X: its kind, the values that it can take, and those values as numbers.

The analyses need to sort, bin and interpolate columns of any type. So every column *encodes* its
values as floats: a number is itself, a date or a duration is its seconds, and a category is the
position of its level. `Column.decode` turns encoded values back into those that the model takes.
"""

import datetime
import math
from collections.abc import Iterable
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from pdlime_widgets.core.errors import InputError, suggest
from pdlime_widgets.core.formatting import is_missing
from pdlime_widgets.core.options import plain
from pdlime_widgets.data.containers.pandas_frame import as_categorical, is_dictionary

Kind = Literal["number", "date", "duration", "category"]

_DAY = 86_400.0
_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal"}
_DATES = {"datetime64", "datetime", "date"}
_DURATIONS = {"timedelta64", "timedelta"}
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_FEW_LEVELS = 12
_FEW_DISTINCT = 1_000
"""A column with more encoded values than this plots well, even if a few of its values share one."""


def object_array(values: Iterable[Any]) -> np.ndarray:
    """Return a one-dimensional array of objects, even if they are tuples or lists."""
    return np.fromiter(values, dtype=object)


class Column:
    """A column of X. Each subclass says how values of its kind are checked and encoded.

    Attributes
    ----------
    name : str
        The name that is shown to people.
    series : pandas.Series
        The values as they are in X.
    encoded : ndarray of float, shape (rows,)
        Each row's encoded value. NaN marks a missing value, except in a category, where missing is
        the last level.
    step : float
        The spacing that synthetic values must keep, such as 1 for counts; 0 if any will do.
    """

    kind: Kind
    encoded: np.ndarray
    step: float

    def __init__(self, name: str, series: pd.Series) -> None:
        self.name = name
        self.series = series

    def is_known(self, encoded: np.ndarray | float) -> np.ndarray:
        """Return which encoded values are neither missing nor infinite."""
        return np.isfinite(encoded)

    def known_values(self) -> np.ndarray:
        """Return the encoded values of the rows that have a finite one, or a level."""
        return self.encoded[self.is_known(self.encoded)]

    def value(self, row: int) -> Any:
        """Return one row's value as a plain Python object, or None if it is missing."""
        cell = self.series.iloc[row]
        return None if is_missing(cell) else plain(cell)

    def check(self, value: Any, *, strict: bool = True) -> Any:
        """Convert a user's value to this column's type (None if missing), or raise `InputError`.

        ``strict`` also refuses infinity and levels that X lacks. It is off for the values of a real
        row, which may hold those.
        """
        raise NotImplementedError

    def encode(self, values: Iterable[Any]) -> np.ndarray:
        """Return checked values as floats."""
        raise NotImplementedError

    def decode(self, encoded: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def array(self, values: Iterable[Any]) -> np.ndarray:
        """Return checked values as an array of a dtype that suits them."""
        return object_array(values)

    def take(self, rows: Iterable[int]) -> np.ndarray:
        """Return the values of some rows, as `array` would."""
        return self.array([self.value(row) for row in rows])

    def snap(self, encoded: np.ndarray) -> np.ndarray:
        """Round encoded values to the nearest that this column could hold."""
        return np.round(encoded / self.step) * self.step if self.step else encoded


class NumberColumn(Column):
    """Numbers. ``integer`` says that X stores them as integers, which the model must get too."""

    kind = "number"

    def __init__(self, name: str, series: pd.Series, *, integer: bool) -> None:
        super().__init__(name, series)
        # Passing na_value makes pandas search for missing values, which a NumPy dtype can skip.
        native = isinstance(series.dtype, np.dtype) and series.dtype.kind != "O"
        self.encoded = series.to_numpy(float) if native else series.to_numpy(float, na_value=np.nan)
        self._integer = integer
        # Counts with missing values arrive as floats, and are still counts.
        self.step = float(integer or not (self.encoded > np.floor(self.encoded)).any())

    def check(self, value: Any, *, strict: bool = True) -> Any:
        if is_missing(value):
            return None
        if not isinstance(value, Real | Decimal) or (strict and math.isinf(value)):
            raise InputError(f"{self.name} holds numbers, so {value!r} won't do. Pass a number.")
        number: Any = value
        return int(number) if self._integer and number % 1 == 0 else float(value)

    def encode(self, values: Iterable[Any]) -> np.ndarray:
        if isinstance(values, np.ndarray) and values.dtype != object:
            return values.astype(float)
        return np.array([np.nan if value is None else value for value in values], dtype=float)

    def decode(self, encoded: np.ndarray) -> np.ndarray:
        whole = self._integer and ((encoded == np.rint(encoded)) & (np.abs(encoded) < 2**63)).all()
        return encoded.astype(np.int64) if whole else encoded

    def array(self, values: Iterable[Any]) -> np.ndarray:
        values = list(values)
        all_integers = all(isinstance(value, int) for value in values)
        return np.array(values) if all_integers else self.encode(values)


class TimeColumn(Column):
    """Dates or durations, encoded as seconds. Dates with a time zone use their local time."""

    def __init__(self, name: str, series: pd.Series, kind: Literal["date", "duration"]) -> None:
        super().__init__(name, series)
        self.kind = kind
        self._index = pd.DatetimeIndex if kind == "date" else pd.TimedeltaIndex
        times = self._index(series)
        self._zone = getattr(times, "tz", None)
        self.encoded = self._seconds(times)
        present = times.dropna() if self._zone is None else times.dropna().tz_localize(None)
        common_divisor = np.gcd.reduce(present.asi8, initial=0).item() * _NANOSECONDS[present.unit]
        steps = (_DAY, 3600.0, 60.0, 1.0, 1e-3, 1e-6, 1e-9)
        # The step is the largest unit of time of which every value is a multiple.
        self.step = next(step for step in steps if not common_divisor % round(step * 1e9))

    def _seconds(self, times: Any) -> np.ndarray:
        if self.kind == "date":
            times = times.tz_localize(None).as_unit("us") - pd.Timestamp(0).as_unit("us")
        return np.asarray(times.total_seconds(), dtype=float)

    def value(self, row: int) -> Any:
        return self.check(self.series.iloc[row])

    def check(self, value: Any, *, strict: bool = True) -> Any:
        if is_missing(value):
            return None
        example = "'2024-05-17'" if self.kind == "date" else "'3 days'"
        problem = f"{self.name} holds {self.kind}s, so {value!r} won't do. Pass one like {example}."
        types = (datetime.date, np.datetime64, datetime.timedelta, np.timedelta64, str)
        if not isinstance(value, types):
            raise InputError(problem)
        try:
            time = pd.Timestamp(plain(value)) if self.kind == "date" else pd.Timedelta(plain(value))
            if time is pd.NaT or getattr(time, "year", 1) < 1:
                raise ValueError(value)
            if self.kind == "duration" or (time.tz is None and self._zone is None):
                return time
            if self._zone is None:
                problem = f"{self.name} has no time zone, but {value!r} has one. Leave it out."
                raise ValueError(value)
            return time.tz_convert(self._zone) if time.tz else self._localize(time)
        except (TypeError, ValueError) as error:
            raise InputError(problem) from error

    def _localize(self, times: Any) -> Any:
        return times.tz_localize(self._zone, ambiguous=False, nonexistent="shift_forward")

    def encode(self, values: Iterable[Any]) -> np.ndarray:
        return self._seconds(self._index(list(values)))

    def decode(self, encoded: np.ndarray) -> np.ndarray:
        if self.kind == "duration" and self.step < 1e-6:
            return np.rint(encoded * 1e9).astype("timedelta64[ns]")
        times = np.rint(encoded * 1e6).astype("timedelta64[us]")
        if self.kind == "duration":
            return times
        dates = np.datetime64(0, "us") + times
        return object_array(self._localize(pd.DatetimeIndex(dates))) if self._zone else dates

    def array(self, values: Iterable[Any]) -> np.ndarray:
        return object_array(values) if self._zone else self._index(list(values)).to_numpy()


class PeriodColumn(Column):
    """Months, quarters and other periods, each encoded as the second at which it starts."""

    kind = "date"

    def __init__(self, name: str, series: pd.Series) -> None:
        super().__init__(name, series)
        periods = pd.PeriodIndex(series)
        self._frequency = periods.freq
        self.encoded = self.encode(periods)
        first = self.decode(np.array([np.nanmin(self.encoded)]))[0]
        self.step = float(np.diff(self.encode([first, first + 1]))[0])

    def check(self, value: Any, *, strict: bool = True) -> Any:
        if is_missing(value):
            return None
        try:
            return pd.Period(plain(value), self._frequency)
        except (TypeError, ValueError) as error:
            example = f"'{self.series.dropna().iloc[0]}'"
            problem = f"{self.name} holds periods, so {value!r} won't do. Pass one like {example}."
            raise InputError(problem) from error

    def encode(self, values: Iterable[Any]) -> np.ndarray:
        periods = values if isinstance(values, pd.PeriodIndex) else list(values)
        starts = pd.PeriodIndex(periods, freq=self._frequency).start_time.as_unit("us")
        return np.asarray((starts - pd.Timestamp(0).as_unit("us")).total_seconds(), dtype=float)

    def decode(self, encoded: np.ndarray) -> np.ndarray:
        times = np.datetime64(0, "us") + np.rint(encoded * 1e6).astype("timedelta64[us]")
        return object_array(pd.DatetimeIndex(times).to_period(self._frequency))

    def snap(self, encoded: np.ndarray) -> np.ndarray:
        distinct, index = np.unique(encoded, return_inverse=True)
        return self.encode(self.decode(distinct + self.step / 2))[index]


class CategoryColumn(Column):
    """Levels, in their declared order or else sorted. A missing value is the last level, None.

    Parameters
    ----------
    chosen : bool
        The column is a category on purpose, and not merely because it holds text.
    numeric : bool
        It holds numbers that only the model treats as levels. The model may know levels that X
        lacks, so any number is accepted.
    """

    kind = "category"
    step = 1.0

    def __init__(
        self, name: str, series: pd.Series, *, chosen: bool = False, numeric: bool = False
    ) -> None:
        super().__init__(name, series)
        self._chosen, self._numeric = chosen, numeric
        self.ordered = bool(getattr(series.dtype, "ordered", False))
        if isinstance(series.dtype, pd.CategoricalDtype):
            codes, levels = series.cat.codes.to_numpy(), series.cat.categories
        else:
            codes, levels = _factorize(name, series)
        self.levels = [plain(level) for level in levels.tolist()]
        self.encoded = codes.astype(float)
        if (codes < 0).any():
            self.encoded[codes < 0] = len(self.levels)
            self.levels.append(None)
        self._rank = {level: rank for rank, level in enumerate(self.levels)}

    def is_known(self, encoded: np.ndarray | float) -> np.ndarray:
        return np.less(encoded, len(self.levels) - (None in self._rank))

    @cached_property
    def numbers_as_text(self) -> bool:
        """Whether this looks like numbers that were read as text by mistake."""
        dtype = self.series.dtype
        has_own_type = isinstance(dtype, pd.CategoricalDtype) or dtype.kind != "O"
        if self._chosen or has_own_type or len(self.levels) <= _FEW_LEVELS:
            return False
        texts = pd.Series(list(map(str, self.levels[:: len(self.levels) // 500 + 1])))
        return bool(texts.str.fullmatch(r"\s*[-+−$€£]?[\d.,]*\d([eE][-+]?\d+)?%?\s*").mean() >= 0.9)

    def check(self, value: Any, *, strict: bool = True) -> Any:
        if is_missing(value):
            return None
        try:
            return self.levels[self._rank[plain(value)]]
        except (KeyError, TypeError):
            strict &= not (self._numeric and isinstance(value, Real))
            if strict or not self._could_be_a_level(value):
                raise InputError(
                    f"{self.name} has no level {value!r}. {suggest(value, self.levels)}"
                ) from None
            return plain(value)

    def _could_be_a_level(self, value: Any) -> bool:
        """Return whether a new value has the type of the levels: 5 is no level among intervals."""
        if not pd.api.types.is_scalar(value):
            return False
        levels = [level for level in self.levels if level is not None]
        if not levels or not isinstance(self.series.dtype, pd.CategoricalDtype):
            return True
        if _is_number(value):
            return any(map(_is_number, levels))
        return isinstance(plain(value), tuple({type(level) for level in levels}))

    def encode(self, values: Iterable[Any]) -> np.ndarray:
        return np.array([self._rank.get(value, np.nan) for value in values], dtype=float)

    def decode(self, encoded: np.ndarray) -> np.ndarray:
        return object_array(self.levels)[encoded.astype(np.intp)]


def _factorize(name: str, series: pd.Series) -> tuple[np.ndarray, Any]:
    """Return each row's code, −1 if it is missing, and the sorted levels."""
    try:
        codes, levels = pd.factorize(series)
    except (TypeError, NotImplementedError) as error:
        raise InputError(
            f"{name} holds lists or other containers. Give each part a column of its own."
        ) from error
    try:
        order = np.asarray(levels.argsort())
    except TypeError:  # Mixed types have no order of their own.
        order = np.argsort([str(level) for level in levels], kind="stable")
    # The appended -1 keeps a missing value's code.
    return np.append(np.argsort(order), -1)[codes], levels.take(order)


def read_column(
    name: str, series: pd.Series, *, categorical: bool, model_category: bool = False
) -> Column:
    """Return the kind of column that suits the values.

    ``categorical`` and ``model_category`` say that the user, or the model, takes it as a category.
    """
    series = as_categorical(series) if is_dictionary(series.dtype) else series
    inferred = pd.api.types.infer_dtype(series, skipna=True)
    is_empty = is_missing(series.array[0]) and series.isna().all()
    if inferred.startswith("mixed") and all(map(_is_number, series.dropna())):
        inferred = "floating"  # Such as decimals among floats.
    if categorical or model_category or is_empty:
        return CategoryColumn(
            name, series, chosen=True, numeric=inferred in _NUMBERS and not categorical
        )
    column: Column
    if inferred in _NUMBERS:
        column = NumberColumn(name, series, integer=inferred == "integer")
        if not np.isfinite(column.encoded).any():
            return CategoryColumn(name, series, chosen=True)
        may_lose_digits = inferred == "integer" and np.nanmax(np.abs(column.encoded)) > 2**53
    elif inferred in _DATES or inferred in _DURATIONS:
        column = TimeColumn(name, series, "date" if inferred in _DATES else "duration")
        may_lose_digits = column.step < 1e-6
    else:
        is_period = isinstance(series.dtype, pd.PeriodDtype)
        return PeriodColumn(name, series) if is_period else CategoryColumn(name, series)
    # Huge integers or nanoseconds may become the same float. As levels, they stay apart.
    n_encoded = len(pd.unique(column.encoded)) if may_lose_digits else np.inf
    loses_values = n_encoded < _FEW_DISTINCT and n_encoded < series.nunique(dropna=False)
    return CategoryColumn(name, series, chosen=True) if loses_values else column


def _is_number(cell: Any) -> bool:
    return isinstance(cell, Real | Decimal) and not isinstance(cell, bool)
