"""A view of another container, in which each one-hot set appears as one categorical column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from pdlime_widgets.data.containers.base import Container, Fill

DROPPED = "(other)"
"""The value of a level that has no column, as after ``drop_first=True``. X lacks its real name."""


class DroppedLevel(str):
    """Equals `DROPPED` in code, but reads as what is known of it, such as "not north or west".

    Pickled results name this class, so it cannot be moved or renamed.
    """

    description: str

    def __new__(cls, description: str) -> Self:
        level = super().__new__(cls, DROPPED)
        level.description = description
        return level

    def __str__(self) -> str:
        return self.description


@dataclass(frozen=True)
class OneHot:
    """A set of dummy columns, one for each of ``levels``. A row of zeros has level ``dropped``."""

    name: Any
    columns: tuple[int, ...]
    levels: tuple[str, ...]
    dropped: DroppedLevel | None


class OneHotContainer(Container):
    """Shows each one-hot set as one column, and hides the exposure, which is 1 in every batch.

    ``native``, ``names`` and the batches still have all the columns of X.

    Attributes
    ----------
    parts : list
        For each visible column, its position in X or its `OneHot` set.
    sources : ndarray of int
        For each column of X, the visible column that it belongs to; −1 for the exposure.
    """

    def __init__(self, inner: Container, sets: Sequence[OneHot], exposure: int | None) -> None:
        super().__init__(inner.native, inner.names)
        self.inner, self._sets, self._exposure = inner, sets, exposure
        set_of_column = {j: one for one in sets for j in one.columns}
        owners = [set_of_column.get(j, j) for j in range(inner.n_columns)]
        self.parts: list[Any] = [part for part in dict.fromkeys(owners) if part != exposure]
        positions = {part: k for k, part in enumerate(self.parts)}
        self.sources = np.array([positions.get(owner, -1) for owner in owners])
        self.n_columns = len(self.parts)

    @property
    def row_bytes(self) -> float:
        return self.inner.row_bytes

    def row_labels(self, rows: np.ndarray) -> list[Any]:
        return self.inner.row_labels(rows)

    def like(self, batch: Any) -> Container:
        return OneHotContainer(self.inner.like(batch), self._sets, self._exposure)

    def series(self, j: int) -> pd.Series:
        part = self.parts[j]
        if not isinstance(part, OneHot):
            return self.inner.series(part)
        dropped = [] if part.dropped is None else [part.dropped]
        codes = np.full(self.n_rows, len(dropped) - 1)
        for code, column in enumerate(part.columns, len(dropped)):
            codes[self.inner.series(column).to_numpy(float) == 1] = code
        levels = pd.Index([*dropped, *part.levels], dtype=object)
        return pd.Series(pd.Categorical.from_codes(codes, levels))

    def build(self, rows: np.ndarray, fills: Mapping[int, Fill]) -> Any:
        inner_fills = self._exposure_of_one(len(rows))
        for j, fill in fills.items():
            if not isinstance(part := self.parts[j], OneHot):
                inner_fills[part] = fill
                continue
            for column, level in zip(part.columns, part.levels, strict=True):
                inner_fills[column] = Fill(np.asarray(fill.values == level), fill.order)
        return self.inner.build(rows, inner_fills)

    def mix(self, instance: Self, donors: np.ndarray) -> Any:
        mixed = self.inner.mix(instance.inner, donors[:, self.sources])
        if self._exposure is None:
            return mixed
        n_rows = len(donors)
        return self.inner.like(mixed).build(np.arange(n_rows), self._exposure_of_one(n_rows))

    def _exposure_of_one(self, n: int) -> dict[int, Fill]:
        one = Fill(np.ones(1, dtype=int), np.zeros(n, dtype=np.intp))
        return {} if self._exposure is None else {self._exposure: one}
