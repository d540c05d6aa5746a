"""CatBoost's models, from the file that they save."""

import json
from collections.abc import Iterable
from numbers import Integral
from pathlib import Path
from struct import unpack_from
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.data.containers import wrap
from pdlime_widgets.fastpath import link_functions as links
from pdlime_widgets.fastpath.descriptions import Dialect, TreeModel, as_float32
from pdlime_widgets.fastpath.pipeline import stock_name
from pdlime_widgets.fastpath.trees.counters import Counter, indicator
from pdlime_widgets.fastpath.trees.forest import Forest, Unreadable, check_size
from pdlime_widgets.fastpath.trees.oblivious import Oblivious
from pdlime_widgets.models.libraries.base import Reader, unreadable_on_error
from pdlime_widgets.models.libraries.catboost.calling import describe
from pdlime_widgets.models.libraries.catboost.flatbuffer import FlatTable

_BORDERS, _BUCKETS, _COUNTS = 0, 1, (4, 5)
"""Kinds of counter. The others hold a sum and a count."""

_BUCKET = np.dtype([("key", "<u8"), ("place", "<u4")])
_MISSING_IS_ABOVE = 2

_Combination = tuple[tuple[int, ...], tuple[tuple[int, float], ...], tuple[tuple[int, int], ...]]
"""Categories; numbers, each with a border; and categories, each with one level's hash."""


class _CatBoost(Dialect):
    """A category becomes its level's hash. The ``derived`` columns are looked up from those."""

    def __init__(
        self,
        estimator: Any,
        categories: list[int],
        missing_above: list[int],
        derived: list[Counter],
    ) -> None:
        self._estimator, self._names = estimator, estimator.feature_names_
        self._categories, self._missing_above, self._derived = categories, missing_above, derived
        self._hashes: dict[str, int] = {}

    def numbers(self, data: Any, used: np.ndarray) -> np.ndarray:
        names, width = list(map(str, getattr(data, "columns", ()))), data.shape[1]
        if names != self._names and sorted(names) == sorted(self._names):
            raise Unreadable("the model was fitted on another order of columns")
        own = used[used < width]
        numbers, is_category = np.empty((len(used), data.shape[0])), np.isin(own, self._categories)
        plain = np.flatnonzero(~is_category)
        numbers[plain] = super().numbers(data, own[plain])
        for at in np.flatnonzero(np.isin(own, self._missing_above)).tolist():
            numbers[at, np.isnan(numbers[at])] = np.inf
        if is_category.any():
            numbers[np.flatnonzero(is_category)] = self._hashed(data, own[is_category].tolist())
        for at in range(len(own), len(used)):
            counter = self._derived[used[at] - width]
            parents = list(numbers[own.searchsorted(counter.parents)])
            numbers[at] = counter.look_up(counter.parts(parents))
        return numbers

    def convert(self, numbers: np.ndarray, data: Any) -> np.ndarray:
        return as_float32(numbers)

    def _hashed(self, data: Any, columns: list[int]) -> list[np.ndarray]:
        container = wrap(data)
        found = [pd.factorize(container.series(j), use_na_sentinel=False) for j in columns]
        levels = [list(distinct) for _, distinct in found]
        if not all(isinstance(one, str | Integral | np.bool_) for some in levels for one in some):
            self._estimator.predict(data)  # What the model refuses, it refuses in its own words.
            raise Unreadable("a category holds something other than text or whole numbers")
        texts = [
            [one if isinstance(one, str) else str(int(one)) for one in some] for some in levels
        ]
        if new := {text for some in texts for text in some} - self._hashes.keys():
            self._hashes |= _hashes(new)
        pairs = zip(texts, found, strict=True)
        return [np.array([self._hashes[t] for t in some])[codes] for some, (codes, _) in pairs]


def _hashes(texts: Iterable[str]) -> dict[str, int]:
    """CatBoost tells its hashes only in the JSON of a model, for the rows that it is saved with."""
    import catboost

    cells = [[text, i % 2] for i, text in enumerate(["", "", *texts])]
    pool = catboost.Pool(cells, [odd for _, odd in cells], cat_features=[0], thread_count=1)
    settings = {"iterations": 1, "depth": 1, "thread_count": 1, "allow_writing_files": False}
    stump = catboost.CatBoost({**settings, "logging_level": "Silent"}).fit(pool)
    listed = json.loads(_saved(stump, format="json", pool=pool))["features_info"]
    return {
        one["value"]: (one["hash"] + 2**31) % 2**32 - 2**31 for one in listed["cat_features_hash"]
    }


def _saved(model: Any, **options: Any) -> bytes:
    with unreadable_on_error("it could not be saved"), TemporaryDirectory() as folder:
        model.save_model(str(path := Path(folder, "model")), **options)
        return path.read_bytes()


def _state(estimator: Any) -> object:
    leaves, guid = estimator.get_leaf_values(), estimator.get_metadata().get("model_guid")
    return guid, leaves.tobytes(), estimator.get_scale_and_bias(), estimator.feature_names_


def _link(estimator: Any) -> links.Function:
    booster = describe(estimator)
    if not booster.link:
        raise Unreadable("the link of CatBoost's loss RMSEWithUncertainty is not known")
    return links.identity if booster.response is None else links.inverse_of(booster.link)


class _Columns:
    """Numbers what the trees test: the model's columns, then counters of one, then of several.

    Attributes
    ----------
    column, border : ndarray
        For each test that the file lists, in its order.
    """

    def __init__(self, trees: FlatTable, tables: dict[Any, FlatTable]) -> None:
        floats, one_hot, counted = (trees.tables(field) for field in (5, 6, 7))
        self._numbers, self._categories = (
            {one.number(index, default=-1): one.number(index + 1, default=-1) for one in features}
            for index, features in ((1, floats), (0, trees.tables(4)))
        )
        self.categories = list(self._categories.values())
        self.width = len(self._numbers) + len(self.categories)
        self.missing_above = [
            one.number(2)
            for one in floats
            if one.number(0, "?") and one.number(5, "b") == _MISSING_IS_ABOVE
        ]
        tests = [(one.number(2, default=-1), one.array(3, "<f4")) for one in floats]
        self.derived: list[Counter] = []
        self._indicators: dict[tuple[int, int], int] = {}
        for one in one_hot:
            for level in one.array(1, "<i4").tolist():
                self._indicators[one.number(0), level] = self.width + len(self.derived)
                tests.append((self.width + len(self.derived), np.array([0.5])))
                self.derived.append(indicator(self._categories[one.number(0)], level))
        counters = [self._counter(one.table(0), tables) for one in counted]
        order = sorted(range(len(counters)), key=lambda at: len(counters[at].parents) > 1)
        places = self.width + len(self.derived) + np.argsort(order)
        tests += [(place, one.array(1, "<f4")) for place, one in zip(places, counted, strict=True)]
        self.derived += [counter for counter in counters if len(counter.parents) == 1]
        self.combined = [counter for counter in counters if len(counter.parents) > 1]
        if not tests:
            raise Unreadable("its trees have no splits")
        self.column = np.repeat([c for c, _ in tests], [len(borders) for _, borders in tests])
        self.border = np.concatenate([borders for _, borders in tests])

    def _counter(self, settings: FlatTable, tables: dict[Any, FlatTable]) -> Counter:
        (categories, numbers, levels), kind, _ = key = _key(settings.table(0))
        if key not in tables:
            raise Unreadable("it lacks the table of one of its counters")
        parents = [self._categories[j] for j in categories]
        parents += [self._numbers[j] for j, _ in numbers] + [
            self._indicators[one] for one in levels
        ]
        borders = [border for _, border in numbers] + [0.5] * len(levels)
        buckets = np.frombuffer(tables[key].array(1, "u1"), _BUCKET)
        buckets = buckets[buckets["key"] != 2**64 - 1]
        buckets = buckets[np.argsort(buckets["key"])]
        hits, total = _counts(tables[key], kind, settings.number(1))
        prior, weight, shift, scale = (
            np.float32(settings.number(field, "f", field % 2)) for field in range(2, 6)
        )
        values = ((hits + prior) / (total + weight) + shift) * scale
        chosen = np.append(buckets["place"].astype(int), -1)
        return Counter(parents, borders, buckets["key"].copy(), values[chosen].astype(float))


def _key(base: FlatTable) -> tuple[_Combination, int, int]:
    """Return what identifies a table of counts: its features, its kind, and its target's cuts."""
    features = base.table(0)
    categories, numbers, levels = (
        tuple(features.array(field, dtype).tolist())
        for field, dtype in enumerate(("<i4", "<i4,<f4", "<i4,<i4"))
    )
    return (categories, numbers, levels), base.number(1, "b"), base.number(2)


def _counts(table: FlatTable, kind: int, cut: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each combination's numerator and denominator, and last those of an unseen one."""
    cells = np.frombuffer(table.array(2, "u1"), "<i4")
    if kind in _COUNTS:
        return np.append(cells, 0).astype(np.float32), np.array(table.number(3), dtype=np.float32)
    if kind in (_BORDERS, _BUCKETS):
        classes = cells.reshape(-1, table.number(4))
        hits = classes[:, cut] if kind == _BUCKETS else classes[:, cut + 1 :].sum(axis=1)
        total = classes.sum(axis=1)
    else:
        hits, total = cells[::2].view("<f4"), cells[1::2]
    return np.append(hits, 0).astype(np.float32), np.append(total, 0).astype(np.float32)


def _tables(data: bytes) -> dict[Any, FlatTable]:
    """Return the tables of counts. Each part of the file has its size before it."""
    at, found = 8 + unpack_from("<I", data, 4)[0], {}
    for _ in range(unpack_from("<I", data, at)[0] if at < len(data) else 0):
        table = FlatTable(data, at + 8)
        found[_key(table.table(0))] = table
        at += 4 + unpack_from("<I", data, at + 4)[0]
    return found


def _read(estimator: Any, raw: bool) -> TreeModel:
    if estimator.get_text_feature_indices() or estimator.get_embedding_feature_indices():
        raise Unreadable("it has text or embedding features")
    data = _saved(estimator)
    trees = FlatTable(data, 8).table(1)
    columns, n_scores = _Columns(trees, _tables(data)), trees.number(0)
    sizes, tests = trees.array(2, "<i4"), trees.array(1, "<i4")
    check_size(len(sizes), n_scores)
    scale, bias = estimator.get_scale_and_bias()
    values, base = scale * trees.array(8, "<f8").reshape(-1, n_scores).T, np.zeros(n_scores) + bias

    n_own = columns.width + len(columns.derived)
    parents = [c for counter in (*columns.derived, *columns.combined) for c in counter.parents]
    used = np.union1d(columns.column[columns.column < n_own], np.array(parents, dtype=int))
    position = np.append(
        used.searchsorted(range(n_own)), len(used) + np.arange(len(columns.combined))
    )
    column, border = columns.column[tests], columns.border[tests]
    forest: Forest | Oblivious
    if not len(steps := trees.array(10, "<u2,<u2")):
        combined = [c._replace(parents=position[c.parents].tolist()) for c in columns.combined]
        forest = Oblivious(sizes, position[column], border, values, base, used, combined)
    elif columns.combined:
        raise Unreadable("its trees are not symmetric, and count combinations of features")
    else:
        leaves = values[:, trees.array(11, "<u4").astype(np.int32) // n_scores]
        forest = _asymmetric(sizes, steps, column, border, leaves, base, used)
    return TreeModel(
        forest,
        links.identity if raw else _link(estimator),
        _CatBoost(estimator, columns.categories, columns.missing_above, columns.derived),
        columns.width,
        derived=[counter.parents[0] for counter in columns.derived],
    )


def _asymmetric(
    sizes: np.ndarray,
    steps: np.ndarray,
    column: np.ndarray,
    border: np.ndarray,
    values: np.ndarray,
    base: np.ndarray,
    used: np.ndarray,
) -> Forest:
    """A node's steps lead to its children. A step of 0 ends at its own value: a new leaf."""
    ahead = np.array([steps["f0"], steps["f1"]], dtype=int)
    is_split, tree = ahead.any(axis=0), np.repeat(np.arange(len(sizes)), sizes)
    copies = 1 + (is_split & ~ahead.all(axis=0))
    source, place = np.repeat(np.arange(len(tree)), copies), np.cumsum(copies) - copies
    sizes = np.bincount(tree, copies).astype(int)
    children = np.full((2, len(source)), -1)
    found = np.where(ahead, place[np.arange(len(tree)) + ahead], place + 1)
    children[:, place[is_split]] = (found - (np.cumsum(sizes) - sizes)[tree])[:, is_split]
    return Forest(
        sizes=sizes,
        column=column[source],
        left=children[0],
        right=children[1],
        threshold=border[source],
        missing_left=np.ones(len(source), dtype=bool),
        values=values[:, source],
        base=base,
        also_used=used.tolist(),
    )


def find_reader(model: Any) -> Reader | None:
    classes = ("CatBoost", "CatBoostClassifier", "CatBoostRanker", "CatBoostRegressor")
    return Reader(_read, _state) if stock_name(model, "catboost") in classes else None
