"""XGBoost's Booster and its scikit-learn classes."""

import json
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from pdlime_widgets.data.containers import wrap
from pdlime_widgets.fastpath import link_functions as links
from pdlime_widgets.fastpath.descriptions import (
    Dialect,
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
    "Booster",
    "XGBClassifier",
    "XGBRanker",
    "XGBRegressor",
    "XGBRFClassifier",
    "XGBRFRegressor",
)


class _XGBoost(Dialect):
    absent = np.nan

    def __init__(self, missing: float, levels: list[dict[str, Any]]) -> None:
        self._missing = np.float32(missing)
        self._levels = {j: known for j, known in enumerate(levels) if len(known["values"])}

    def convert(self, numbers: np.ndarray, data: Any) -> np.ndarray:
        numbers = as_float32(numbers)
        if not np.isnan(self._missing):
            numbers[numbers == self._missing] = np.nan
        return numbers

    def codes(self, frame: Any) -> dict[int, np.ndarray]:
        if isinstance(frame, pd.DataFrame):
            columns = {j: frame.iloc[:, j].array for j in category_columns(frame)}
        else:
            columns = {j: pd.Categorical(wrap(frame).series(j)) for j in self._levels}
        if columns and self._missing >= 0:
            raise Unreadable("`missing` could be taken for a category's code")
        return {j: recode(cells, self._known(j, cells.categories)) for j, cells in columns.items()}

    def _known(self, j: int, given: pd.Index) -> list[Any] | None:
        """Return the levels that a column had in training, if the model recorded them."""
        if j not in self._levels:
            return None
        stored = self._levels[j]
        if "offsets" not in stored:
            known = np.asarray(stored["values"]).tolist()
        else:
            text = np.asarray(stored["values"]).astype(np.uint8).tobytes()
            spans = list(pairwise(stored["offsets"]))
            # From pandas, XGBoost measures names in characters but cuts them in bytes.
            same_lengths = [len(name) for name in given] == [end - at for at, end in spans]
            distinct = len({text[at:end] for at, end in spans}) == len(spans)
            if same_lengths and distinct and "".join(given).encode().startswith(text):
                return None
            known = [text[at:end].decode(errors="replace") for at, end in spans]
        if not given.isin(known).all():
            raise Unreadable("a column has levels that the model does not list")
        return known


def _missing(estimator: Any) -> float:
    missing = getattr(estimator, "missing", None)
    return np.nan if missing is None else float(missing)


def _state(estimator: Any) -> object:
    # A Booster can be trained on, or loaded over, in place; so its content is compared.
    return booster_of(estimator).save_raw("ubj"), repr(_missing(estimator))


def _read(estimator: Any, raw: bool) -> TreeModel:
    booster = booster_of(estimator)
    learner = ubjson.loads(bytes(booster.save_raw("ubj")))["learner"]
    if (kind := learner["gradient_booster"]["name"]) != "gbtree":
        raise Unreadable(f"XGBoost's {kind} booster is not a plain sum of trees")
    model, shape = learner["gradient_booster"]["model"], learner["learner_model_param"]
    if len(model.get("weight_drop", ())):
        raise Unreadable("XGBoost's dart booster is not a plain sum of trees")
    n_scores = max(int(shape["num_class"]), int(shape["num_target"]))
    objective = learner["objective"]["name"]
    if objective not in LINKS or (objective == "reg:quantileerror" and n_scores > 1):
        raise Unreadable(f"the link of XGBoost's objective {objective} is not known")

    n_trees = len(model["trees"])
    # Only the scikit-learn classes stop at the best iteration of their own accord.
    if booster is not estimator and "best_iteration" in learner["attributes"]:
        n_trees = model["iteration_indptr"][int(learner["attributes"]["best_iteration"]) + 1]
    inverse = links.inverse_of(LINKS[objective])
    base = _base_margin(shape["base_score"], inverse) + np.zeros(n_scores)
    return TreeModel(
        _forest(model["trees"][:n_trees], np.asarray(model["tree_info"][:n_trees]), base),
        links.identity if raw else inverse,
        _XGBoost(_missing(estimator), model.get("cats", {}).get("enc", [])),
        int(shape["num_feature"]),
        tolerance=2e-5,  # It adds up in float32.
        offset_replaces_base=True,  # A base_margin takes the place of the base_score.
    )


def _base_margin(base_score: str, function: links.Function) -> np.ndarray:
    score = as_float32(np.array(json.loads(base_score), dtype=float, ndmin=1))
    if function is links.logistic:
        return logit(score)
    return np.log(score) if function is links.exp else score


def _forest(trees: list[dict[str, Any]], score: np.ndarray, base: np.ndarray) -> Forest:
    def joined(field: str) -> np.ndarray:
        return np.frombuffer(b"".join([tree[field] for tree in trees]), trees[0][field].dtype)

    sizes = np.array([len(tree["left_children"]) for tree in trees])
    widths = {max(1, int(tree["tree_param"]["size_leaf_vector"])) for tree in trees}
    check_size(sizes.sum(), max(widths, default=1))
    if len(widths) > 1:
        raise Unreadable("some trees have one output and some several")
    condition = joined("split_conditions").astype(float)
    vector_leaves = widths != {1}
    # XGBoost sends the listed categories right, so at those nodes the children change places.
    swap, left, right = joined("split_type") == 1, joined("left_children"), joined("right_children")
    swap &= left >= 0
    sets = _category_sets(trees, np.cumsum(sizes) - sizes)
    return Forest(
        sizes=sizes,
        column=joined("split_indices"),
        left=np.where(swap, right, left),
        right=np.where(swap, left, right),
        threshold=np.nextafter(condition, -np.inf),  # Its test is x < condition.
        missing_left=joined("default_left").astype(bool) ^ swap,
        values=np.hstack([_leaf_vectors(t) for t in trees]) if vector_leaves else condition[None],
        base=base,
        score=None if vector_leaves else score,
        sets={node: bits for node, bits in sets.items() if swap[node]},
    )


def _leaf_vectors(tree: dict[str, Any]) -> np.ndarray:
    width = int(tree["tree_param"]["size_leaf_vector"])
    if "leaf_weights" not in tree:  # Before XGBoost 3.2
        return tree["base_weights"].reshape(-1, width).T
    # A leaf's right child is its position among the leaves.
    leaf = np.where(tree["left_children"] < 0, tree["right_children"], 0)
    return tree["leaf_weights"].reshape(-1, width)[leaf].T


def _category_sets(trees: list[dict[str, Any]], roots: np.ndarray) -> dict[int, np.ndarray]:
    sets = {}
    for tree, root in zip(trees, roots.tolist(), strict=True):
        for i in range(len(tree["categories_nodes"])):
            at = tree["categories_segments"][i]
            listed = np.bincount(tree["categories"][at : at + tree["categories_sizes"][i]]) > 0
            sets[root + int(tree["categories_nodes"][i])] = np.packbits(listed, bitorder="little")
    return sets


def find_reader(model: Any) -> Reader | None:
    return Reader(_read, _state) if stock_name(model, "xgboost") in _CLASSES else None
