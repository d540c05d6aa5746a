"""Another container's columns as the features that they stand for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from pdlime_widgets.data.containers.base import Container, Fill

DROPPED = "(other)"
"""The level that has no column of its own, whose name X does not tell."""


@dataclass(frozen=True)
class OneHot:
    """Columns of X with a 1 for each of ``levels``. ``dropped``: some rows have none of them."""

    name: Any
    columns: tuple[int, ...]
    levels: tuple[str, ...]
    dropped: bool


class OneHotContainer(Container):
    """Each one-hot set is one column, and a ``held`` column is 1 in every batch, and hidden.

    ``native`` and ``names`` are still those of X, as are the batches.

    Attributes
    ----------
    parts : list
        For each column, its position in X or its set.
    sources : ndarray of int
        For each column of X, the column that it belongs to; −1 if it is held.
    """

    def __init__(self, inner: Container, sets: Sequence[OneHot], held: int | None) -> None:
        super().__init__(inner.native, inner.names)
        self.inner, self._sets, self._held = inner, sets, held
        of_column = {j: one for one in sets for j in one.columns}
        owners = [of_column.get(j, j) for j in range(inner.n_columns)]
        self.parts: list[Any] = [part for part in dict.fromkeys(owners) if part != held]
        places = {part: k for k, part in enumerate(self.parts)}
        self.sources = np.array([places.get(owner, -1) for owner in owners])
        self.n_columns = len(self.parts)

    @property
    def row_bytes(self) -> float:
        return self.inner.row_bytes

    def row_labels(self, rows: np.ndarray) -> list[Any]:
        return self.inner.row_labels(rows)

    def like(self, batch: Any) -> Container:
        return OneHotContainer(self.inner.like(batch), self._sets, self._held)

    def series(self, j: int) -> pd.Series:
        part = self.parts[j]
        if not isinstance(part, OneHot):
            return self.inner.series(part)
        codes = np.full(self.n_rows, part.dropped - 1)
        for code, column in enumerate(part.columns, part.dropped):
            codes[self.inner.series(column).to_numpy(float) == 1] = code
        levels = pd.Index([DROPPED] * part.dropped + list(part.levels), dtype=object)
        return pd.Series(pd.Categorical.from_codes(codes, levels))

    def build(self, rows: np.ndarray, fills: Mapping[int, Fill]) -> Any:
        inner_fills = self._holding(len(rows))
        for j, fill in fills.items():
            if not isinstance(part := self.parts[j], OneHot):
                inner_fills[part] = fill
                continue
            for column, level in zip(part.columns, part.levels, strict=True):
                inner_fills[column] = Fill(np.asarray(fill.values == level), fill.order)
        return self.inner.build(rows, inner_fills)

    def mix(self, instance: Self, donors: np.ndarray) -> Any:
        mixed = self.inner.mix(instance.inner, donors[:, self.sources])
        if self._held is None:
            return mixed
        return self.inner.like(mixed).build(np.arange(len(donors)), self._holding(len(donors)))

    def _holding(self, n: int) -> dict[int, Fill]:
        one = Fill(np.ones(1, dtype=int), np.zeros(n, dtype=np.intp))
        return {} if self._held is None else {self._held: one}
