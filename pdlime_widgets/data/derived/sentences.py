"""The notices and sentences that tell the user about derived columns."""

from collections.abc import Sequence

from pdlime_widgets.core.formatting import join_words
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.data.derivations import DerivedColumns
from pdlime_widgets.data.table import Table

_MOST_CLAUSES = 12


def _computed_from(table: Table, derived: DerivedColumns, column: int) -> str:
    sources = join_words(table.names[j] for j in derived.roots[column])
    return f"{table.names[column]} is computed from {sources}"


def not_followed(
    table: Table, derived: DerivedColumns, varied: Sequence[Sequence[int]]
) -> list[Notice]:
    """Return a notice if an analysis separates one of these derived columns from its sources.

    ``varied`` lists the sets of columns that the analysis changes together.
    """
    for columns in map(set, varied if derived else ()):
        for j, roots in derived.roots.items():
            tied = {j, *roots}
            if columns & tied and not columns >= tied:
                finding = (
                    f"{_computed_from(table, derived, j)}, so changing one of them alone makes "
                    "rows that cannot exist, and the result can mislead"
                )
                return [with_advice("derived", finding, "pass derived='auto'")]
    return []


def moved_alone(table: Table, varied: Sequence[Sequence[int]]) -> list[Notice]:
    """Return a notice for each derived column that is varied while its sources cannot follow."""
    return [
        Notice(
            "derived",
            f"{_computed_from(table, table.derived, j)}, but moves alone here, which makes rows "
            f"that cannot exist. Look at {table.names[table.derived.roots[j][0]]} instead.",
        )
        for columns in varied
        for j in columns
        if j in table.derived and table.one_to_one_source(j) is None
    ]


def who_follows(table: Table) -> str:
    """Return a sentence such as "age_sq follows age; dti follows debt and income"."""
    followers: dict[tuple[int, ...], list[str]] = {}
    for j, roots in table.derived.roots.items():
        followers.setdefault(roots, []).append(table.names[j])
    clauses = [
        f"{join_words(names)} follow{'s' * (len(names) == 1)} "
        f"{join_words(table.names[j] for j in roots)}"
        for roots, names in list(followers.items())[:_MOST_CLAUSES]
    ]
    unnamed = sum(map(len, list(followers.values())[_MOST_CLAUSES:]))
    return "; ".join(clauses + [f"and {unnamed:,} more"] * bool(unnamed)) + "."
