"""What the user is told about derived columns."""

from collections.abc import Sequence

from pdlime_widgets.core.formatting import join_words
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.data.derivations import DerivedColumns
from pdlime_widgets.data.table import Table

_MOST_CLAUSES = 12


def computed_from(table: Table, derived: DerivedColumns, column: int) -> str:
    sources = join_words(table.names[j] for j in derived.roots[column])
    return f"{table.names[column]} is computed from {sources}"


def not_followed(
    table: Table, derived: DerivedColumns, varied: Sequence[Sequence[int]]
) -> list[Notice]:
    """Say so if one of these sets of columns is changed apart from a column that it is tied to."""
    for columns in map(set, varied if derived else ()):
        for j, roots in derived.roots.items():
            tied = {j, *roots}
            if columns & tied and not columns >= tied:
                finding = (
                    f"{computed_from(table, derived, j)}, so changing one of them alone makes "
                    "rows that cannot exist, and the result can mislead"
                )
                return [with_advice("derived", finding, "pass derived='auto'")]
    return []


def moved_alone(table: Table, varied: Sequence[Sequence[int]]) -> list[Notice]:
    """Say so if a derived column was asked for by name, and its sources cannot follow it."""
    return [
        Notice(
            "derived",
            f"{computed_from(table, table.derived, j)}, but moves alone here, which makes rows "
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
