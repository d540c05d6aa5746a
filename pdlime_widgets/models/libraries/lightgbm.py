"""LightGBM: what its objectives mean, and how it is called.

All is read from the model's text. Its `params` may be empty, and may hold any of many aliases.
"""

import re
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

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
from pdlime_widgets.models.libraries.base import Booster, Library, Reader
from pdlime_widgets.models.outputs import Task

_OBJECTIVES: dict[str, tuple[Task | None, str]] = {
    **dict.fromkeys(("regression", "regression_l1", "huber"), ("regressor", "identity")),
    **dict.fromkeys(("fair", "quantile", "mape"), ("regressor", "identity")),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), ("regressor", "log")),
    **dict.fromkeys(("binary", "multiclassova"), ("classifier", "logit")),
    **dict.fromkeys(("lambdarank", "rank_xendcg"), ("ranker", "identity")),
    "multiclass": ("classifier", "softmax"),
    "cross_entropy": ("regressor", "logit"),
    "cross_entropy_lambda": ("regressor", "softplus"),
    "custom": (None, "identity"),
}


class Objective(NamedTuple):
    """``link`` is "" if it is not known. The margin is multiplied by ``slope`` before it."""

    name: str
    task: Task | None
    link: str
    slope: float


def _read_objective(line: str | None) -> Objective:
    """Read the objective's line of a model's text, which a custom objective leaves out."""
    name, *options = (line or "custom").split()
    settings = dict(option.partition(":")[::2] for option in options)
    task, link = _OBJECTIVES.get(name, (None, ""))
    link = "square root" if "sqrt" in settings else link
    return Objective(name, task, link, float(settings.get("sigmoid", 1)))


def _describe(model: Any) -> Booster:
    """Read a Booster or one of the scikit-learn classes."""
    inner = _booster(model)
    text = inner.model_to_string(num_iteration=1)
    head = text.partition("\nTree=")[0]
    header = dict(line.partition("=")[::2] for line in head.split("\n"))
    settings = dict(re.findall(r"^\[(\w+): (.*)\]$", text, re.MULTILINE))
    objective = _read_objective(header.get("objective"))
    n_scores = int(header["num_tree_per_iteration"])

    def margin(batch: Any, offset: Any = None) -> Any:
        scores = model.predict(batch, raw_score=True)
        return scores if offset is None else scores + offset

    def response(batch: Any, offset: Any = None) -> Any:
        if offset is None:
            return model.predict(batch)
        # A random forest's raw score is the sum of its trees, but it predicts from their mean.
        n_trees = inner.best_iteration if inner.best_iteration > 0 else inner.current_iteration()
        scores = margin(batch) / (n_trees if "average_output" in header else 1)
        return links.inverse_of(objective.link, objective.slope)(scores + offset)

    powers = {"poisson": 1, "gamma": 2, "tweedie": settings.get("tweedie_variance_power", 1.5)}
    has_quantile = objective.name == "quantile" and "alpha" in settings
    return Booster(
        task="classifier" if n_scores > 1 else objective.task,
        link=objective.link,
        n_scores=n_scores,
        margin=margin,
        response=None if objective.name == "custom" else response,
        is_native=model is inner or (n_scores > 1 and not hasattr(model, "predict_proba")),
        columns=inner.feature_name(),
        # A number is described by its range, "[low:high]", and a category by its codes.
        categories=[
            j
            for j, values in enumerate(header["feature_infos"].split())
            if values != "none" and not values.startswith("[")
        ],
        classes=range(max(2, n_scores)),
        power=float(powers[objective.name]) if objective.name in powers else None,
        quantiles=(float(settings["alpha"]),) if has_quantile else (),
    )


Fields = dict[str, list[str]]

_ZERO = float(np.float32(1e-35))
"""LightGBM reads anything this small as zero."""

# A node's decision_type: two flags, then what counts as missing there.
_IS_CATEGORY, _DEFAULT_LEFT = 1, 2
_NOTHING_MISSING, _ZERO_MISSING = 0, 1


class _LightGBM(Dialect):
    whole = np.trunc

    def __init__(self, levels: list[list[Any]] | None, zero_missing: np.ndarray) -> None:
        self._levels = levels
        self._zero_missing = zero_missing

    def numbers(self, data: Any, used: np.ndarray) -> np.ndarray:
        return self._without_zeros(super().numbers(data, used), used)

    def rounded(self, numbers: np.ndarray, used: np.ndarray) -> np.ndarray:
        return self._without_zeros(super().rounded(numbers, used), used)

    def _without_zeros(self, numbers: np.ndarray, used: np.ndarray) -> np.ndarray:
        for at in (
            np.flatnonzero(np.isin(used, self._zero_missing)) if len(self._zero_missing) else ()
        ):
            numbers[at, numbers[at] == 0] = np.nan
        return numbers

    def convert(self, numbers: np.ndarray, data: Any) -> np.ndarray:
        if isinstance(data, np.ndarray) and data.dtype.kind in "iu":
            numbers = as_float32(numbers)
        numbers[np.abs(numbers) <= _ZERO] = 0
        return numbers

    def codes(self, frame: Any) -> dict[int, np.ndarray]:
        if not isinstance(frame, pd.DataFrame):
            return {}
        columns = category_columns(frame)
        levels = [None] * len(columns) if self._levels is None else self._levels
        pairs = zip(columns, levels, strict=True)
        return {j: recode(frame.iloc[:, j].array, known) for j, known in pairs}


def _booster(estimator: Any) -> Any:
    return getattr(estimator, "booster_", estimator)


def _stops_early(estimator: Any) -> bool:
    return bool(getattr(estimator, "pred_early_stop", False))


def _state(estimator: Any) -> object:
    # A Booster can change in place. Writing it out takes longer than most answers do, so sums
    # over all its splits, and over each tree's least and greatest leaf, stand for its content.
    booster = _booster(estimator)
    gains = booster.feature_importance("gain", iteration=-1).tolist()
    content = booster.num_trees(), gains, booster.lower_bound(), booster.upper_bound()
    return booster, booster.best_iteration, content, _stops_early(estimator)


def _read_trees(estimator: Any, raw: bool) -> TreeModel:
    if _stops_early(estimator):
        raise Unreadable("pred_early_stop skips trees for some rows")
    booster = _booster(estimator)
    # Like predict, this stops at the best iteration.
    text = booster.model_to_string().partition("\nend of trees")[0]
    head, _, trees = text.partition("\nTree=")
    header, body = {name: lines[0] for name, lines in _fields(head).items()}, _fields(trees)
    if "1" in body["is_linear"]:
        raise Unreadable("its leaves hold linear models (linear_tree)")
    n_scores = int(header["num_tree_per_iteration"])
    # LightGBM's random forest averages its predictions, but sums its raw scores.
    forest, zero_missing = _forest(body, n_scores, average="average_output" in header and not raw)
    return TreeModel(
        forest,
        links.identity if raw else _link(header.get("objective")),
        _LightGBM(booster.pandas_categorical, zero_missing),
        int(header["max_feature_idx"]) + 1,
    )


def _link(line: str | None) -> links.Function:
    objective = _read_objective(line)
    if not objective.link:
        raise Unreadable(f"the link of LightGBM's objective {objective.name} is not known")
    return links.inverse_of(objective.link, objective.slope)


def _fields(text: str) -> Fields:
    """Return what follows each name in lines of ``name=value``."""
    fields = defaultdict(list)
    for line in text.split("\n"):
        name, _, value = line.partition("=")
        fields[name].append(value)
    return fields


def _numbers(body: Fields, field: str, dtype: type = int) -> np.ndarray:
    """Return a field of every tree, end to end."""
    text = " ".join(body[field]).strip()
    return np.fromstring(text, dtype=dtype, sep=" ") if text else np.zeros(0, dtype=dtype)


def _forest(body: Fields, n_scores: int, *, average: bool) -> tuple[Forest, np.ndarray]:
    """Return the trees, and the columns in which zero counts as missing."""
    n_splits = _numbers(body, "num_leaves") - 1
    sizes = 2 * n_splits + 1
    check_size(sizes.sum(), 1)
    # Each tree's splits come first, then its leaves.
    is_split = np.arange(sizes.sum()) < np.repeat(np.cumsum(sizes) - n_splits - 1, sizes)

    def spread(of_splits: np.ndarray) -> np.ndarray:
        of_nodes = np.full(len(is_split), -1, dtype=of_splits.dtype)
        of_nodes[is_split] = of_splits
        return of_nodes

    def children(field: str) -> np.ndarray:
        child = _numbers(body, field)
        return spread(np.where(child < 0, np.repeat(n_splits, n_splits) + ~child, child))

    column, decision = _numbers(body, "split_feature"), _numbers(body, "decision_type")
    # Floats are slow to read, and the thresholds repeat.
    which, distinct = pd.factorize(np.array(" ".join(body["threshold"]).split(), dtype=object))
    threshold = distinct.astype(float)[which]
    is_category, missing = decision & _IS_CATEGORY > 0, decision >> 2 & 3
    missing_left = np.where(
        missing == _NOTHING_MISSING, threshold >= 0, decision & _DEFAULT_LEFT > 0
    )
    drops_zero = (missing == _ZERO_MISSING) & ~is_category
    if np.isin(column[~drops_zero], column[drops_zero]).any():
        raise Unreadable("only some splits of a column take zero as missing")
    values = np.zeros(len(is_split))
    values[~is_split] = _numbers(body, "leaf_value", float)
    tree = np.repeat(np.arange(len(sizes)), n_splits)
    sets = _category_sets(body, tree[is_category], threshold[is_category].astype(int))
    forest = Forest(
        sizes=sizes,
        column=spread(column),
        left=children("left_child"),
        right=children("right_child"),
        threshold=spread(threshold),
        missing_left=spread((missing_left & ~is_category).astype(int)),
        values=values[None] / (len(sizes) // n_scores if average else 1),
        base=np.zeros(n_scores),
        score=np.arange(len(sizes)) % n_scores,
        sets=dict(zip(np.flatnonzero(is_split)[is_category].tolist(), sets, strict=True)),
    )
    return forest, np.unique(column[drops_zero])


def _category_sets(body: Fields, trees: np.ndarray, positions: np.ndarray) -> list[np.ndarray]:
    """Return the bits of the category splits that have these positions in these trees."""
    # Only trees with such splits have these lines.
    bounds = [np.array(line.split(), dtype=int) for line in body["cat_boundaries"]]
    words = [np.array(line.split(), dtype="<u4") for line in body["cat_threshold"]]
    lines = np.unique(trees, return_inverse=True)[1]
    pairs = zip(lines, positions, strict=True)
    return [words[line][bounds[line][i] : bounds[line][i + 1]] for line, i in pairs]


def _find_reader(model: Any) -> Reader | None:
    classes = ("Booster", "LGBMClassifier", "LGBMRanker", "LGBMRegressor")
    return Reader(_read_trees, _state) if stock_name(model, "lightgbm") in classes else None


def _category_levels(model: Any) -> list[list[Any]] | None:
    return getattr(_booster(model), "pandas_categorical", None)


def _importances(model: Any) -> np.ndarray | None:
    is_booster = type(model).__name__ == "Booster"
    return model.feature_importance("gain").astype(float) if is_booster else None


LIBRARY = Library(
    "lightgbm",
    title="LightGBM",
    describe_booster=_describe,
    find_reader=_find_reader,
    category_levels=_category_levels,
    importances=_importances,
    stored_name=lambda name: name.replace(" ", "_"),
    ignores_column_names=True,
    largest_output_decides=True,
)
