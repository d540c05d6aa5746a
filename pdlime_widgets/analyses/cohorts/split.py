"""Reads ``by``: which cohort each row of X belongs to."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.analyses.dependence.groups import ENOUGH_ROWS, grouping_by, read_by
from pdlime_widgets.core.errors import InputError, suggest
from pdlime_widgets.core.formatting import MISSING, count_of, format_value, is_missing
from pdlime_widgets.core.options import is_listlike, plain
from pdlime_widgets.data.privacy import FEWEST_SHARED_ROWS
from pdlime_widgets.data.table import Feature, Table

ALL_ROWS = "all rows"


@dataclass(frozen=True, eq=False)
class Split:
    """The rows of X in cohorts. A row's entry in ``codes`` is the position of its cohort.

    ``labels`` are the cohorts' keys in a result, and ``titles`` their names in a sentence.
    ``weights`` are the rows' weights, or None if they all count equally.
    """

    labels: tuple[Any, ...]
    titles: tuple[str, ...]
    codes: np.ndarray
    weights: np.ndarray | None

    @classmethod
    def read(cls, table: Table, by: Any, argument: str = "by") -> "Split":
        """Return the cohorts of a feature, or of one label for each row. None gives one cohort."""
        if by is None:
            return cls((ALL_ROWS,), (ALL_ROWS,), np.zeros(table.n_rows, np.intp), table.weights)
        source = read_by(table, by, argument)
        if isinstance(source, pd.Series) and (unlabeled := source.isna().to_numpy()).any():
            raise InputError(
                f"{argument} has a missing label for {count_of(unlabeled.sum(), 'row')}, first at "
                f"position {unlabeled.argmax()}. Label those too, as with fillna('unknown'), or "
                "leave them out of X."
            )
        grouping = grouping_by(table, source)
        used, codes = np.unique(grouping.codes, return_inverse=True)
        labels = [plain(grouping.labels[k]) for k in used]
        titles = tuple(grouping.titles[k] for k in used)
        if grouping.is_binned and isinstance(source, Feature):
            missing = f"{source.name} = {MISSING}"
            labels = [MISSING if label == missing else label for label in labels]
        if len(used) < 2:
            finding = f"There is only one cohort to compare, as every row has {titles[0]}."
            advice = "Split by something that takes at least two values."
            raise InputError(f"{finding} {advice}", finding=finding)
        return cls(tuple(map(_key, labels)), titles, codes, table.weights)

    @classmethod
    def of_selection(cls, table: Table, rows: Sequence[int]) -> "Split":
        """Return two cohorts: the selected rows, and all the others."""
        codes = np.ones(table.n_rows, dtype=np.intp)
        codes[list(rows)] = 0
        titles = "the selected rows", "the other rows"
        return cls(("selected", "others"), titles, codes, table.weights)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def index(self) -> pd.Index:
        return pd.Index(list(self.labels), name="cohort", tupleize_cols=False)

    @cached_property
    def rows(self) -> np.ndarray:
        """The number of rows in each cohort."""
        return np.bincount(self.codes, minlength=len(self))

    @cached_property
    def small(self) -> np.ndarray:
        """Which cohorts have too few rows to be trusted. Unequal weights count as fewer rows."""
        if self.weights is None:
            return self.rows < ENOUGH_ROWS
        sums, squares = (np.bincount(self.codes, self.weights**p, len(self)) for p in (1, 2))
        return np.asarray(sums**2 <= (ENOUGH_ROWS - 1e-9) * squares)

    def with_rare_cohorts(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Note on a table of the cohorts which of them a report must leave out, if any."""
        if (is_rare := self.rows < FEWEST_SHARED_ROWS).any():
            frame.attrs["rare_cohorts"] = list(map(str, self.index[is_rare]))
        return frame

    def position(self, label: Any) -> int:
        """Return the position of the cohort that a user names by its label or its title."""
        if not is_listlike(label) or isinstance(label, tuple):
            # As in pandas, a date or a period can be named by its text.
            dates = [format_value(k) if isinstance(k, date | pd.Period) else k for k in self.labels]
            for keys in (self.labels, self.titles, dates):
                if (key := _key(plain(label))) in keys:
                    return keys.index(key)
        raise InputError(f"No row is in a cohort {label!r:.80}. {suggest(label, self.labels)}")

    def members(self, k: int) -> np.ndarray:
        """Return the positions of cohort k's rows that have some weight, or raise if none has."""
        is_member = self.codes == k
        if self.weights is not None:
            is_member &= self.weights > 0
        if not is_member.any():
            finding = f"The cohort {self.titles[k]} is empty, as all its rows have a weight of 0."
            raise InputError(f"{finding} Choose another.", finding=finding)
        return np.flatnonzero(is_member)


def _key(label: Any) -> Any:
    return MISSING if is_missing(label) else label
