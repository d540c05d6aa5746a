"""Which instances a search finds, and the keys by which they sort."""

import numpy as np
import pandas as pd

from pdlime_widgets.core.column import Column
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.views.instances import Outcomes
from pdlime_widgets.views.search import compare
from pdlime_widgets.widgets.lime.source import Source


def find(source: Source, outcomes: Outcomes, query: str) -> tuple[np.ndarray, str]:
    """Return which instances match, and what is wrong with the query if it is a bad comparison."""
    said = [header.title for header in outcomes.headers]
    # "probability of “yes”" is awkward to type, so its first word will do.
    names = [*source.names, *said, *(title.split()[0] for title in said)]

    def column(j: int) -> Column:
        own = len(source.names)
        return source.column(j) if j < own else outcomes.column((j - own) % len(said))

    problem = ""
    try:
        if (met := compare(query, names, column)) is not None:
            return met, ""
    except InputError as error:
        problem = str(error)  # It may yet be plain text, such as the level "<=50K".
    return _holding(source, outcomes, query), problem


def _holding(source: Source, outcomes: Outcomes, query: str) -> np.ndarray:
    folded, labels = query.casefold(), _labels(source)
    if labels.dtype.kind in "iu":
        found = labels == (int(query) if query.isdecimal() and len(query) < 18 else np.nan)
    else:
        found = np.array([folded in str(label).casefold() for label in labels])
    if outcomes.outputs.classifies:
        named = [k for k, name in enumerate(outcomes.outputs.names) if name.casefold() == folded]
        found |= np.isin(outcomes.columns()[:-1], named).any(axis=0)
    return found | source.search(query)


def sort_keys(source: Source, outcomes: Outcomes, column: int) -> np.ndarray:
    """``column`` counts the label, then the outcomes, then the source's own."""
    said = outcomes.columns()
    if column > len(said):
        return source.column(column - 1 - len(said)).axis
    if column:
        return said[column - 1]
    labels = _labels(source)
    return pd.factorize(labels.map(str) if labels.dtype == object else labels, sort=True)[0]


def _labels(source: Source) -> pd.Index:
    return pd.Index(source.labels(np.arange(len(source))), tupleize_cols=False)
