"""Reads the trees of an XGBoost Booster, or of one of its scikit-learn classes."""

import json
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from pdlime_widgets.data.containers import wrap
from pdlime_widgets.fastpath import links
from pdlime_widgets.fastpath.descriptions import (
    InputConverter,
    TreeModel,
    as_float32,
    category_columns,
    recode,
)
from pdlime_widgets.fastpath.pipeline import stock_name
from pdlime_widgets.fastpath.trees.forest import Forest, Unreadable, check_size
from pdlime_widgets.models.libraries.base import Reader
from pdlime_widgets.models.libraries.xgboost import ubjson
from pdlime_widgets.models.libraries.xgboost.calling import LINKS, booster_of

_CLASSES = (
    *("Booster", "XGBClassifier", "XGBRanker", "XGBRegressor"),
    *("XGBRFClassifier", "XGBRFRegressor"),
)


class _Converter(InputConverter):
    """Converts input as XGBoost does.

    ``missing`` is the number that stands for a missing value. ``levels`` holds the model's record
    of each column's training levels, which is empty for a numeric column.
    """

    implicit_value = np.nan

    def __init__(self, missing: float, levels: list[dict[str, Any]]) -> None:
        self._missing = np.float32(missing)
        self._levels = {j: record for j, record in enumerate(levels) if len(record["values"])}

    def convert(self, numbers: np.ndarray, data: Any) -> np.ndarray:
        numbers = as_float32(numbers)
        if not np.isnan(self._missing):
            numbers[numbers == self._missing] = np.nan
        return numbers

    def category_codes(self, frame: Any) -> dict[int, np.ndarray]:
        if isinstance(frame, pd.DataFrame):
            columns = {j: frame.iloc[:, j].array for j in category_columns(frame)}
        else:
            columns = {j: pd.Categorical(wrap(frame).series(j)) for j in self._levels}
        if columns and self._missing >= 0:
            raise Unreadable("`missing` could be taken for a category's code")
        return {
            j: recode(cells, self._known_levels(j, cells.categories))
            for j, cells in columns.items()
        }

    def _known_levels(self, j: int, levels: pd.Index) -> list[Any] | None:
        """Return column j's training levels, or None if its present ``levels`` give the codes."""
        if j not in self._levels:
            return None
        record = self._levels[j]
        if "offsets" not in record:
            known = np.asarray(record["values"]).tolist()
        else:  # The levels are strings, which are stored as one run of bytes.
            text = np.asarray(record["values"]).astype(np.uint8).tobytes()
            spans = list(pairwise(record["offsets"]))
            # XGBoost measures pandas' strings in characters, but cuts them in bytes, which garbles
            # any that are not ASCII. So we first check whether these levels would give this record.
            same_lengths = [len(level) for level in levels] == [end - start for start, end in spans]
            are_distinct = len({text[start:end] for start, end in spans}) == len(spans)
            if same_lengths and are_distinct and "".join(levels).encode().startswith(text):
                return None
            known = [text[start:end].decode(errors="replace") for start, end in spans]
        if not levels.isin(known).all():
            raise Unreadable("a column has levels that the model does not list")
        return known


def find_reader(model: Any) -> Reader | None:
    return Reader(_read_trees, _fingerprint) if stock_name(model, "xgboost") in _CLASSES else None


def _missing_value(model: Any) -> float:
    missing = getattr(model, "missing", None)
    return np.nan if missing is None else float(missing)


def _fingerprint(model: Any) -> object:
    # A Booster can be trained further or reloaded in place, so we compare its content.
    return booster_of(model).save_raw("ubj"), repr(_missing_value(model))


def _read_trees(model: Any, raw: bool) -> TreeModel:
    booster = booster_of(model)
    learner = ubjson.loads(bytes(booster.save_raw("ubj")))["learner"]
    if (kind := learner["gradient_booster"]["name"]) != "gbtree":
        raise Unreadable(f"XGBoost's {kind} booster is not a plain sum of trees")
    gbtree, settings = learner["gradient_booster"]["model"], learner["learner_model_param"]
    if len(gbtree.get("weight_drop", ())):
        raise Unreadable("XGBoost's dart booster is not a plain sum of trees")
    n_scores = max(int(settings["num_class"]), int(settings["num_target"]))
    objective = learner["objective"]["name"]
    if objective not in LINKS or (objective == "reg:quantileerror" and n_scores > 1):
        raise Unreadable(f"the link of XGBoost's objective {objective} is not known")

    n_trees = len(gbtree["trees"])
    # The scikit-learn classes stop at the best iteration. A Booster uses all its trees.
    if booster is not model and "best_iteration" in learner["attributes"]:
        n_rounds = int(learner["attributes"]["best_iteration"]) + 1
        if n_rounds >= len(gbtree["iteration_indptr"]):
            raise Unreadable("its best iteration lies beyond its last tree")
        n_trees = gbtree["iteration_indptr"][n_rounds]
    base = _base_margin(settings["base_score"], LINKS[objective]) + np.zeros(n_scores)
    return TreeModel(
        _build_forest(gbtree["trees"][:n_trees], np.asarray(gbtree["tree_info"][:n_trees]), base),
        links.identity if raw else links.inverse_of(LINKS[objective]),
        _Converter(_missing_value(model), gbtree.get("cats", {}).get("enc", [])),
        int(settings["num_feature"]),
        tolerance=2e-5,  # XGBoost sums in float32.
        offset_replaces_base=True,  # A base_margin takes the place of the base_score.
    )


def _base_margin(base_score: str, link: str) -> np.ndarray:
    """Return the base score as a margin. XGBoost stores it on the scale of the predictions."""
    score = as_float32(np.array(json.loads(base_score), dtype=float, ndmin=1))
    if link == "logit":
        return logit(score)
    return np.log(score) if link == "log" else score


def _build_forest(trees: list[dict[str, Any]], score: np.ndarray, base: np.ndarray) -> Forest:
    def joined(field: str) -> np.ndarray:
        return np.frombuffer(b"".join([tree[field] for tree in trees]), trees[0][field].dtype)

    sizes = np.array([len(tree["left_children"]) for tree in trees])
    leaf_sizes = {max(1, int(tree["tree_param"]["size_leaf_vector"])) for tree in trees}
    check_size(sizes.sum(), max(leaf_sizes, default=1))
    if len(leaf_sizes) > 1:
        raise Unreadable("some trees have one output and some several")
    condition = joined("split_conditions").astype(float)  # At a leaf, this holds its value.
    has_vectors = leaf_sizes != {1}
    left, right = joined("left_children"), joined("right_children")
    # XGBoost sends the listed categories right, and we send them left. So the children swap.
    swap = (joined("split_type") == 1) & (left >= 0)
    sets = _category_sets(trees, np.cumsum(sizes) - sizes)
    return Forest(
        sizes=sizes,
        column=joined("split_indices"),
        left=np.where(swap, right, left),
        right=np.where(swap, left, right),
        threshold=np.nextafter(condition, -np.inf),  # XGBoost tests with <, and we with ≤.
        missing_left=joined("default_left").astype(bool) ^ swap,
        values=np.hstack(list(map(_leaf_vectors, trees))) if has_vectors else condition[None],
        base=base,
        score=None if has_vectors else score,
        sets={node: bits for node, bits in sets.items() if swap[node]},
    )


def _leaf_vectors(tree: dict[str, Any]) -> np.ndarray:
    """Return the values of a tree that has several outputs, with shape (outputs, nodes)."""
    width = int(tree["tree_param"]["size_leaf_vector"])
    if "leaf_weights" not in tree:  # Before XGBoost 3.2
        return tree["base_weights"].reshape(-1, width).T
    # In place of a right child, a leaf holds its position among the leaves.
    leaf = np.where(tree["left_children"] < 0, tree["right_children"], 0)
    return tree["leaf_weights"].reshape(-1, width)[leaf].T


def _category_sets(trees: list[dict[str, Any]], roots: np.ndarray) -> dict[int, np.ndarray]:
    """Return the listed categories of each category split as a bitset, by the split's node."""
    sets = {}
    for tree, root in zip(trees, roots.tolist(), strict=True):
        for i in range(len(tree["categories_nodes"])):
            start = tree["categories_segments"][i]
            codes = tree["categories"][start : start + tree["categories_sizes"][i]]
            node = root + int(tree["categories_nodes"][i])
            sets[node] = np.packbits(np.bincount(codes) > 0, bitorder="little")
    return sets
