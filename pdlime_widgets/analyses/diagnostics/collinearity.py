"""Finds collinear features: pairs so alike that neither one's curve can be read alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.diagnostics.splitter import bin_rows
from pdlime_widgets.analyses.diagnostics.statistics import rank_correlation
from pdlime_widgets.core.progress import Steps
from pdlime_widgets.data.column import Column
from pdlime_widgets.data.table import Feature

_MIN_ASSOCIATION = 0.95
_COMPARED_FEATURES = 3
"""Each feature is compared with this many of the features that are most related to it."""


class CollinearPair(NamedTuple):
    """Two collinear features. ``has_others`` says that there are more such pairs.

    ``association`` is Spearman's correlation or, if either feature is a category, Goodman and
    Kruskal's λ in the weaker of its two directions.
    """

    features: tuple[Feature, Feature]
    association: float
    is_correlation: bool
    has_others: bool = False


def find_collinear(context: PDContext, features: Sequence[Feature]) -> Steps[list[CollinearPair]]:
    """Return the first collinear pair in the order of these features, or an empty list."""
    sample = context.data.relations.sample
    pairs: dict[tuple[Feature, Feature], CollinearPair] = {}
    for k, a in enumerate(features):
        for b in context.data.partners(a)[:_COMPARED_FEATURES]:
            if (b, a) not in pairs:
                columns = sample.column_of(a), sample.column_of(b)
                are_numbers = all(column.kind != "category" for column in columns)
                measure = _spearman if are_numbers else _goodman_kruskal_lambda
                pairs[a, b] = CollinearPair((a, b), measure(*columns), are_numbers)
        yield k / len(features)
    collinear = [pair for pair in pairs.values() if abs(pair.association) >= _MIN_ASSOCIATION]
    return [pair._replace(has_others=len(collinear) > 1) for pair in collinear[:1]]


def _spearman(a: Column, b: Column) -> float:
    """Return the rank correlation, or 0 if half of the rows or more lack one of the values."""
    known = ~np.isnan(a.encoded + b.encoded)
    return rank_correlation(a.encoded[known], b.encoded[known]) if known.mean() > 0.5 else 0.0


def _goodman_kruskal_lambda(a: Column, b: Column) -> float:
    """Return the share of wrong guesses at one column that knowing the other one prevents."""

    def errors_prevented(counts: np.ndarray) -> float:
        right_by_default = counts.sum(axis=0).max()
        gained = counts.max(axis=1).sum() - right_by_default
        return float(gained / max(counts.sum() - right_by_default, 1))

    counts = pd.crosstab(*(bin_rows(c, np.arange(len(c.encoded))) for c in (a, b))).to_numpy()
    return min(errors_prevented(counts), errors_prevented(counts.T))
