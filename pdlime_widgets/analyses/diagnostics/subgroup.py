"""What sets some rows apart from the others."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pdlime_widgets.core.formatting import format_share, format_value
from pdlime_widgets.data.column import CategoryColumn, Column
from pdlime_widgets.data.features import Feature
from pdlime_widgets.data.table import Table, sample_rows

_CELLS = 2_000_000
_FEWEST_ROWS = 100
_NOTABLE = 0.3
"""A standardised difference worth naming, if it is also beyond chance."""


class Contrast(NamedTuple):
    feature: Feature
    size: float
    words: str


def contrasts(table: Table, selected: np.ndarray, seed: int, most: int = 4) -> list[Contrast]:
    """Return the features where the selected rows differ most, by standardised mean difference."""
    budget = min(2_000, max(_FEWEST_ROWS, _CELLS // table.n_columns))
    others = np.flatnonzero(~np.isin(np.arange(table.n_rows), selected))
    inside, outside = sample_rows(selected, budget, seed), sample_rows(others, budget, seed)
    if not len(inside) or not len(outside):
        return []
    both = table.take(np.concatenate([inside, outside]))
    chosen = np.arange(both.n_rows) < len(inside)
    floor = max(_NOTABLE, 3 * np.sqrt(1 / len(inside) + 1 / len(outside)))
    found = [Contrast(f, *_contrast(both.column_of(f), chosen)) for f in table.features]
    return sorted((c for c in found if c.size >= floor), key=lambda c: -c.size)[:most]


def _contrast(column: Column, chosen: np.ndarray) -> tuple[float, str]:
    if isinstance(column, CategoryColumn):
        return _of_levels(column.axis.astype(int), chosen, lambda k: format_value(column.levels[k]))
    missing = np.isnan(column.axis)
    return max(
        _of_means(column, chosen),
        _of_levels(missing.astype(int), chosen, lambda k: "missing" if k else "given"),
    )


def _of_levels(
    levels: np.ndarray, chosen: np.ndarray, name: Callable[[int], str]
) -> tuple[float, str]:
    here, there = (
        np.bincount(levels[part], minlength=levels.max() + 1) / part.sum()
        for part in (chosen, ~chosen)
    )
    overall = np.bincount(levels) / len(levels)
    # The floor on the variance keeps a rare level's few rows from standing out by luck.
    sizes = (here - there) / np.sqrt(np.maximum(overall * (1 - overall), 0.09))
    level = int(sizes.argmax())
    shares = f"{format_share(here[level])}, against {format_share(there[level])}"
    return float(sizes[level]), f"is {name(level)} in {shares}"


def _of_means(column: Column, chosen: np.ndarray) -> tuple[float, str]:
    known = np.isfinite(column.axis)
    here, there = column.axis[chosen & known], column.axis[~chosen & known]
    if not len(here) or not len(there) or not np.ptp(column.axis[known]):
        return 0.0, ""
    means = np.array([here.mean(), there.mean()])
    shown = means if column.kind == "number" else column.from_axis(column.snap(means))
    gap = abs(means[0] - means[1])
    # Enough digits for two of the gap's: a year of 2011.2 against 2011.6.
    digits = int(np.clip(2 + np.log10(np.abs(means).max() / gap), 3, 8)) if gap else 3
    inside, outside = (format_value(mean, digits) for mean in shown)
    return float(gap / column.axis[known].std()), f"averages {inside}, against {outside}"
