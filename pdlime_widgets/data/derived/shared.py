"""The derived columns of a table that several models share, each taking some of its columns."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pdlime_widgets.data.containers import Container, Fill
from pdlime_widgets.data.derivations import Derivation, DerivedColumns
from pdlime_widgets.data.table import Table


def inputs_behind(whole: Table, inputs: Iterable[int]) -> list[int]:
    """Return the other columns of X from which some of these are derived, however indirectly."""
    inputs = list(inputs)
    needed = set(whole.sources[inputs].tolist())
    for derivation in reversed(whole.derived.derivations):
        if derivation.column in needed:
            needed.update(derivation.sources)
    behind = np.flatnonzero(np.isin(whole.sources, list(needed - {-1}))).tolist()
    return [j for j in behind if j not in inputs]


@dataclass(frozen=True, eq=False)
class OfOneModel:
    """They are found or declared once, on the ``whole`` table, so that all models agree on them.

    ``inputs`` are the positions in X of the columns that this model's table has.
    """

    whole: Table
    inputs: list[int]

    def for_table(self, table: Table) -> DerivedColumns:
        own = dict(
            zip(self.whole.sources[self.inputs].tolist(), table.sources.tolist(), strict=True)
        )
        derivations = []
        for derivation in self.whole.derived.derivations:
            if derivation.column in own:
                j, sources = own[derivation.column], {i: own[i] for i in derivation.sources}
                compute = _InWholeTable(derivation, self.whole.take([0]).container, sources)
                in_x = {i: table.column(i) for i in (j, *sources.values())}
                derivations.append(Derivation(j, tuple(sources.values()), compute, in_x))
        return DerivedColumns(derivations)


@dataclass(frozen=True, eq=False)
class _InWholeTable:
    """Writes the sources into copies of a row of the whole table, which the function expects."""

    derivation: Derivation
    row: Container
    sources: dict[int, int]

    def __call__(self, rows: Container) -> Fill:
        fills = {j: Fill(rows.series(own).to_numpy()) for j, own in self.sources.items()}
        batch = self.row.build(np.zeros(rows.n_rows, dtype=np.intp), fills)
        return self.derivation.compute(self.row.like(batch))
