"""Finds the features that set a selection of rows apart from the other rows."""

from typing import Any, Literal, NamedTuple

import numpy as np

from pdlime_widgets.core.formatting import format_share, format_value
from pdlime_widgets.data.column import CategoryColumn, Column
from pdlime_widgets.data.table import Feature, Table, sample_rows

_CELLS = 2_000_000
_SAMPLED_ROWS = (100, 2_000)
_MAX_CONTRASTS = 4
_MIN_SIZE = 0.3
"""The smallest standardized difference worth naming. It must also be three standard errors."""


class Contrast(NamedTuple):
    """How the selected rows differ from the others in one feature, by a standardized ``size``.

    ``selected`` and ``others`` are the two groups' means, or their shares of rows that have the
    ``level``, a missing value or a given one. It takes ``digits`` to tell the two means apart.
    """

    feature: Feature
    size: float
    kind: Literal["mean", "level", "missing", "given"]
    selected: Any
    others: Any
    level: Any = None
    digits: int = 3

    @property
    def words(self) -> str:
        """Words to follow the feature's name, such as "averages 52, against 38"."""
        if self.kind == "mean":
            selected, others = (format_value(m, self.digits) for m in (self.selected, self.others))
            return f"averages {selected}, against {others}"
        names = {"level": format_value(self.level), "missing": "missing", "given": "known"}
        selected, others = format_share(self.selected), format_share(self.others)
        return f"is {names[self.kind]} for {selected} of them, against {others}"


def contrasts(table: Table, selection: np.ndarray, seed: int) -> list[Contrast]:
    """Return the few features in which the selected rows differ most from the others."""
    n_rows = int(np.clip(_CELLS // table.n_columns, *_SAMPLED_ROWS))
    others = np.flatnonzero(~np.isin(np.arange(table.n_rows), selection))
    inside, outside = sample_rows(selection, n_rows, seed), sample_rows(others, n_rows, seed)
    if not len(inside) or not len(outside):
        return []
    sample = table.take(np.concatenate([inside, outside]))
    is_selected = np.arange(sample.n_rows) < len(inside)
    min_size = max(_MIN_SIZE, 3 * np.sqrt(1 / len(inside) + 1 / len(outside)))
    candidates = (_contrast(f, sample.column_of(f), is_selected) for f in table.features)
    notable = [contrast for contrast in candidates if contrast.size >= min_size]
    return sorted(notable, key=lambda contrast: -contrast.size)[:_MAX_CONTRASTS]


def _contrast(feature: Feature, column: Column, is_selected: np.ndarray) -> Contrast:
    """Return the largest difference in one feature."""
    if isinstance(column, CategoryColumn):
        code, size, shares = _most_overrepresented(column.encoded.astype(int), is_selected)
        return Contrast(feature, size, "level", *shares, level=column.levels[code])
    code, size, shares = _most_overrepresented(np.isnan(column.encoded).astype(int), is_selected)
    of_missing = Contrast(feature, size, "missing" if code else "given", *shares)
    of_means = _difference_of_means(feature, column, is_selected)
    return of_means if of_means and of_means.size > of_missing.size else of_missing


def _most_overrepresented(
    codes: np.ndarray, is_selected: np.ndarray
) -> tuple[int, float, tuple[float, float]]:
    """Return the code that the selection most favors, by how much, and its share in each group."""
    selected, others = (
        np.bincount(codes[group], minlength=codes.max() + 1) / group.sum()
        for group in (is_selected, ~is_selected)
    )
    overall = np.bincount(codes) / len(codes)
    # The floor on the variance keeps a rare level's few rows from standing out by chance.
    sizes = (selected - others) / np.sqrt(np.maximum(overall * (1 - overall), 0.09))
    code = int(sizes.argmax())
    return code, float(sizes[code]), (selected[code], others[code])


def _difference_of_means(
    feature: Feature, column: Column, is_selected: np.ndarray
) -> Contrast | None:
    values, known = column.encoded, np.isfinite(column.encoded)
    selected, others = values[is_selected & known], values[~is_selected & known]
    if not len(selected) or not len(others) or not np.ptp(values[known]):
        return None
    means = np.array([selected.mean(), others.mean()])
    decoded = means if column.kind == "number" else column.decode(column.snap(means))
    gap = abs(means[0] - means[1])
    # Show about two digits of the gap, as in a year of 2011.2 against 2011.6.
    digits = int(np.clip(2 + np.log10(np.abs(means).max() / gap), 3, 8)) if gap else 3
    size = float(gap / values[known].std())
    return Contrast(feature, size, "mean", decoded[0], decoded[1], digits=digits)
