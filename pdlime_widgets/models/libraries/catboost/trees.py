"""Reads CatBoost's trees from the binary file that a model saves.

CatBoost does not split on a category directly. It hashes the level, and then tests either whether
the hash equals a given one, or a *counter*: a statistic of the target that was stored in training
for that level, or for a combination of several features. We treat both as extra numeric columns.
"""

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
from pdlime_widgets.fastpath import links
from pdlime_widgets.fastpath.descriptions import InputConverter, TreeModel, as_float32
from pdlime_widgets.fastpath.pipeline import stock_name
from pdlime_widgets.fastpath.trees.forest import Forest, Unreadable, check_size
from pdlime_widgets.fastpath.trees.oblivious import Oblivious
from pdlime_widgets.models.libraries.base import Reader, unreadable_on_error
from pdlime_widgets.models.libraries.catboost.calling import describe
from pdlime_widgets.models.libraries.catboost.counters import Counter, indicator
from pdlime_widgets.models.libraries.catboost.flatbuffer import FlatTable

# The fields of the file's table of trees.
_N_SCORES, _SPLITS, _TREE_SIZES = 0, 1, 2
_CATEGORY_FEATURES, _FLOAT_FEATURES, _ONE_HOT_FEATURES, _COUNTER_FEATURES = 4, 5, 6, 7
_LEAF_VALUES, _CHILD_STEPS, _LEAF_OF_NODE = 8, 10, 11

_BORDERS, _BUCKETS, _FREQUENCIES = 0, 1, (4, 5)
"""Kinds of counter. The remaining kinds store a sum and a count."""

_HASH_ENTRY = np.dtype([("key", "<u8"), ("position", "<u4")])
_EMPTY_KEY = 2**64 - 1
_MISSING_IS_HIGHEST = 2

_Combination = tuple[tuple[int, ...], tuple[tuple[int, float], ...], tuple[tuple[int, int], ...]]
"""A counter's inputs: categories, numbers with a border each, and categories with a level each."""


def find_reader(model: Any) -> Reader | None:
    classes = ("CatBoost", "CatBoostClassifier", "CatBoostRanker", "CatBoostRegressor")
    return Reader(_read_trees, _fingerprint) if stock_name(model, "catboost") in classes else None


def _fingerprint(model: Any) -> object:
    leaves, guid = model.get_leaf_values(), model.get_metadata().get("model_guid")
    return guid, leaves.tobytes(), model.get_scale_and_bias(), model.feature_names_


def _read_trees(model: Any, raw: bool) -> TreeModel:
    if model.get_text_feature_indices() or model.get_embedding_feature_indices():
        raise Unreadable("it has text or embedding features")
    data = _saved_bytes(model)
    trees = FlatTable(data, 8).table(1)
    columns, n_scores = _Columns(trees, _counter_tables(data)), trees.number(_N_SCORES)
    sizes, splits = trees.array(_TREE_SIZES, "<i4"), trees.array(_SPLITS, "<i4")
    check_size(len(sizes), n_scores)
    scale, bias = model.get_scale_and_bias()
    values = scale * trees.array(_LEAF_VALUES, "<f8").reshape(-1, n_scores).T
    base = np.zeros(n_scores) + bias

    # The converter supplies every column except the counters of combinations.
    n_converted = columns.n_inputs + len(columns.derived)
    parents = [c for counter in (*columns.derived, *columns.combined) for c in counter.parents]
    used = np.union1d(columns.column[columns.column < n_converted], np.array(parents, dtype=int))
    position = np.append(
        used.searchsorted(range(n_converted)), len(used) + np.arange(len(columns.combined))
    )
    column, border = columns.column[splits], columns.border[splits]
    forest: Forest | Oblivious
    if not len(child_steps := trees.array(_CHILD_STEPS, "<u2,<u2")):
        combined = [c._replace(parents=position[c.parents].tolist()) for c in columns.combined]
        forest = Oblivious(sizes, position[column], border, values, base, used, combined)
    elif columns.combined:
        raise Unreadable("its trees are not symmetric, and count combinations of features")
    else:
        node_values = values[:, trees.array(_LEAF_OF_NODE, "<u4").astype(np.int32) // n_scores]
        forest = _asymmetric_forest(sizes, child_steps, column, border, node_values, base, used)
    return TreeModel(
        forest,
        links.identity if raw else _inverse_link(model),
        _Converter(model, columns),
        columns.n_inputs,
        derived=[counter.parents[0] for counter in columns.derived],
    )


def _saved_bytes(model: Any, **options: Any) -> bytes:
    with unreadable_on_error("it could not be saved"), TemporaryDirectory() as folder:
        model.save_model(str(path := Path(folder, "model")), **options)
        return path.read_bytes()


def _inverse_link(model: Any) -> links.InverseLink:
    booster = describe(model)
    if not booster.link:
        raise Unreadable("the link of CatBoost's loss RMSEWithUncertainty is not known")
    return links.identity if booster.response is None else links.inverse_of(booster.link)


def _asymmetric_forest(
    sizes: np.ndarray,
    child_steps: np.ndarray,
    column: np.ndarray,
    border: np.ndarray,
    values: np.ndarray,
    base: np.ndarray,
    used: np.ndarray,
) -> Forest:
    """Convert trees that were grown depthwise or by loss.

    Each node has two steps, which say how many nodes further on its children lie. A step of 0
    means that the node's own value applies on that side. Such a split gets a copy of itself as a
    new leaf, directly after it.
    """
    steps = np.array([child_steps["f0"], child_steps["f1"]], dtype=int)
    is_split, tree = steps.any(axis=0), np.repeat(np.arange(len(sizes)), sizes)
    copies = 1 + (is_split & ~steps.all(axis=0))
    old_node, new_node = np.repeat(np.arange(len(tree)), copies), np.cumsum(copies) - copies
    sizes = np.bincount(tree, copies).astype(int)
    roots = np.cumsum(sizes) - sizes
    targets = np.where(steps, new_node[np.arange(len(tree)) + steps], new_node + 1)
    children = np.full((2, len(old_node)), -1)
    children[:, new_node[is_split]] = (targets - roots[tree])[:, is_split]
    return Forest(
        sizes=sizes,
        column=column[old_node],
        left=children[0],
        right=children[1],
        threshold=border[old_node],
        missing_left=np.ones(len(old_node), dtype=bool),
        values=values[:, old_node],
        base=base,
        also_used=used.tolist(),
    )


class _Columns:
    """The columns that the trees test: the model's inputs, then ``derived``, then ``combined``.

    Attributes
    ----------
    categories, missing_is_highest : list of int
        The inputs that are categories, and those in which NaN counts as above every border.
    derived : list of Counter
        The one-hot indicators and the counters that depend on a single input.
    combined : list of Counter
        The counters that depend on several inputs.
    column, border : ndarray
        The column and the threshold of each split that the file lists, in the file's order.
    """

    def __init__(self, trees: FlatTable, tables: dict[Any, FlatTable]) -> None:
        floats, counted = trees.tables(_FLOAT_FEATURES), trees.tables(_COUNTER_FEATURES)
        # A feature has an index among those of its own kind, and a position among all inputs.
        self._float_inputs = {f.number(1, default=-1): f.number(2, default=-1) for f in floats}
        self._category_inputs = {
            f.number(0, default=-1): f.number(1, default=-1)
            for f in trees.tables(_CATEGORY_FEATURES)
        }
        self.categories = list(self._category_inputs.values())
        self.n_inputs = len(self._float_inputs) + len(self.categories)
        self.missing_is_highest = [
            f.number(2)
            for f in floats
            if f.number(0, "?") and f.number(5, "b") == _MISSING_IS_HIGHEST
        ]
        borders_by_column = [(f.number(2, default=-1), f.array(3, "<f4")) for f in floats]

        self.derived: list[Counter] = []
        self._indicator_columns: dict[tuple[int, int], int] = {}
        for feature in trees.tables(_ONE_HOT_FEATURES):
            category = feature.number(0)
            for level in feature.array(1, "<i4").tolist():
                column = self.n_inputs + len(self.derived)
                self._indicator_columns[category, level] = column
                borders_by_column.append((column, np.array([0.5])))
                self.derived.append(indicator(self._category_inputs[category], level))

        counters = [self._read_counter(feature.table(0), tables) for feature in counted]
        order = sorted(range(len(counters)), key=lambda i: len(counters[i].parents) > 1)
        columns = self.n_inputs + len(self.derived) + np.argsort(order)
        borders_by_column += zip(columns, (f.array(1, "<f4") for f in counted), strict=True)
        self.derived += [counter for counter in counters if len(counter.parents) == 1]
        self.combined = [counter for counter in counters if len(counter.parents) > 1]
        if not borders_by_column:
            raise Unreadable("its trees have no splits")
        tested, borders = zip(*borders_by_column, strict=True)
        self.column = np.repeat(tested, list(map(len, borders)))
        self.border = np.concatenate(borders)

    def _read_counter(self, settings: FlatTable, tables: dict[Any, FlatTable]) -> Counter:
        (categories, floats, levels), kind, _ = key = _table_key(settings.table(0))
        if key not in tables:
            raise Unreadable("it lacks the table of one of its counters")
        parents = [
            *(self._category_inputs[j] for j in categories),
            *(self._float_inputs[j] for j, _ in floats),
            *(self._indicator_columns[level] for level in levels),
        ]
        borders = [border for _, border in floats] + [0.5] * len(levels)
        entries = np.frombuffer(tables[key].array(1, "u1"), _HASH_ENTRY)
        entries = entries[entries["key"] != _EMPTY_KEY]
        entries = entries[np.argsort(entries["key"])]
        hits, total = _counts(tables[key], kind, settings.number(1))
        prior_hits, prior_total, shift, scale = (
            np.float32(settings.number(field, "f", default))
            for field, default in ((2, 0), (3, 1), (4, 0), (5, 1))
        )
        values = ((hits + prior_hits) / (total + prior_total) + shift) * scale
        positions = np.append(entries["position"].astype(int), -1)  # The last is for unseen keys.
        return Counter(parents, borders, entries["key"].copy(), values[positions].astype(float))


def _counter_tables(data: bytes) -> dict[Any, FlatTable]:
    """Return the tables of counts, which follow the trees. Each part begins with its size."""
    address, tables = 8 + unpack_from("<I", data, 4)[0], {}
    for _ in range(unpack_from("<I", data, address)[0] if address < len(data) else 0):
        table = FlatTable(data, address + 8)
        tables[_table_key(table.table(0))] = table
        address += 4 + unpack_from("<I", data, address + 4)[0]
    return tables


def _table_key(base: FlatTable) -> tuple[_Combination, int, int]:
    """Return what identifies a table of counts: its inputs, its kind, and its binning of y."""
    features = base.table(0)
    categories, floats, levels = (
        tuple(features.array(field, dtype).tolist())
        for field, dtype in enumerate(("<i4", "<i4,<f4", "<i4,<i4"))
    )
    return (categories, floats, levels), base.number(1, "b"), base.number(2)


def _counts(table: FlatTable, kind: int, target_bin: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a counter's numerator and denominator for each key, and lastly for an unseen key."""
    cells = np.frombuffer(table.array(2, "u1"), "<i4")
    if kind in _FREQUENCIES:
        return np.append(cells, 0).astype(np.float32), np.array(table.number(3), dtype=np.float32)
    if kind in (_BORDERS, _BUCKETS):
        bins = cells.reshape(-1, table.number(4))
        hits = bins[:, target_bin] if kind == _BUCKETS else bins[:, target_bin + 1 :].sum(axis=1)
        total = bins.sum(axis=1)
    else:
        hits, total = cells[::2].view("<f4"), cells[1::2]
    return np.append(hits, 0).astype(np.float32), np.append(total, 0).astype(np.float32)


class _Converter(InputConverter):
    """Converts input as CatBoost does: it hashes the categories, and adds the derived columns."""

    def __init__(self, model: Any, columns: _Columns) -> None:
        self._model, self._names, self._columns = model, model.feature_names_, columns
        self._hashes: dict[str, int] = {}

    def numbers(self, data: Any, used: np.ndarray) -> np.ndarray:
        names, n_inputs = list(map(str, getattr(data, "columns", ()))), data.shape[1]
        if names != self._names and sorted(names) == sorted(self._names):
            raise Unreadable("the model was fitted on another order of columns")
        inputs = used[used < n_inputs]
        numbers = np.empty((len(used), data.shape[0]))
        is_category = np.isin(inputs, self._columns.categories)
        numbers[np.flatnonzero(~is_category)] = super().numbers(data, inputs[~is_category])
        for i in np.flatnonzero(np.isin(inputs, self._columns.missing_is_highest)).tolist():
            numbers[i, np.isnan(numbers[i])] = np.inf
        if is_category.any():
            numbers[np.flatnonzero(is_category)] = self._hash(data, inputs[is_category].tolist())
        for i in range(len(inputs), len(used)):
            counter = self._columns.derived[used[i] - n_inputs]
            parents = list(numbers[inputs.searchsorted(counter.parents)])
            numbers[i] = counter.look_up(counter.parts(parents))
        return numbers

    def convert(self, numbers: np.ndarray, data: Any) -> np.ndarray:
        return as_float32(numbers)

    def _hash(self, data: Any, columns: list[int]) -> list[np.ndarray]:
        """Return the hash of every cell in these category columns."""
        container, coded = wrap(data), []
        for j in columns:
            codes, levels = pd.factorize(container.series(j), use_na_sentinel=False)
            if not all(isinstance(level, str | Integral | np.bool_) for level in levels):
                self._model.predict(data)  # If the model refuses them, its own error says more.
                raise Unreadable("a category holds something other than text or whole numbers")
            coded.append((codes, [v if isinstance(v, str) else str(int(v)) for v in levels]))
        if new := {text for _, texts in coded for text in texts} - self._hashes.keys():
            self._hashes |= _catboost_hashes(new)
        return [np.array([self._hashes[text] for text in texts])[codes] for codes, texts in coded]


def _catboost_hashes(texts: Iterable[str]) -> dict[str, int]:
    """Return CatBoost's hash of each text.

    It has no public hash function. But a model that is saved as JSON lists the hashes of the rows
    that it is saved with, so we fit and save a tiny one.
    """
    import catboost

    rows = [[text, i % 2] for i, text in enumerate(["", "", *texts])]
    pool = catboost.Pool(rows, [label for _, label in rows], cat_features=[0], thread_count=1)
    settings = {"iterations": 1, "depth": 1, "thread_count": 1, "allow_writing_files": False}
    stump = catboost.CatBoost({**settings, "logging_level": "Silent"}).fit(pool)
    features = json.loads(_saved_bytes(stump, format="json", pool=pool))["features_info"]
    return {
        entry["value"]: (entry["hash"] + 2**31) % 2**32 - 2**31  # As a signed integer
        for entry in features["cat_features_hash"]
    }
