"""Gives compared models the same derived columns, though each may take only some columns of X."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from pdlime_widgets.data.containers import Container, Fill
from pdlime_widgets.data.derivations import Derivation, DerivedColumns
from pdlime_widgets.data.table import Table


def other_sources_of(whole: Table, inputs: Iterable[int]) -> list[int]:
    """Return the other columns of X from which any of ``inputs`` is derived, even indirectly."""
    inputs = list(inputs)
    needed = set(whole.sources[inputs].tolist())
    for derivation in reversed(whole.derived.derivations):
        if derivation.column in needed:
            needed.update(derivation.sources)
    sources = np.flatnonzero(np.isin(whole.sources, list(needed - {-1}))).tolist()
    return [j for j in sources if j not in inputs]


@dataclass(frozen=True, eq=False)
class SharedDerivedColumns:
    """The derived columns of the ``whole`` table, as an option for one of the compared models.

    They are found or declared once, so that all the models agree on them. ``inputs`` are the
    positions in X of the columns that this model's table has.
    """

    whole: Table
    inputs: list[int]

    def for_table(self, table: Table) -> DerivedColumns:
        """Return the derived columns that the model's table has, renumbered for that table."""
        position_in_model = dict(
            zip(self.whole.sources[self.inputs].tolist(), table.sources.tolist(), strict=True)
        )
        derivations = []
        for derivation in self.whole.derived.derivations:
            if derivation.column in position_in_model:
                j = position_in_model[derivation.column]
                sources = {i: position_in_model[i] for i in derivation.sources}
                row = self.whole.take([0]).container
                compute = partial(_compute_in_whole_table, derivation, row, sources)
                in_table = {i: table.column(i) for i in (j, *sources.values())}
                derivations.append(Derivation(j, tuple(sources.values()), compute, in_table))
        return DerivedColumns(derivations)


def _compute_in_whole_table(
    derivation: Derivation, row: Container, sources: dict[int, int], rows: Container
) -> Fill:
    """Compute a derived column for one model's ``rows``, with a function that expects all of X.

    The sources are written into copies of one ``row`` of the whole table. ``sources`` maps their
    positions there to those in the model's table.
    """
    fills = {j: Fill(rows.series(in_model).to_numpy()) for j, in_model in sources.items()}
    return derivation.compute(row.like(row.build(np.zeros(rows.n_rows, dtype=np.intp), fills)))
