"""LightGBM: what its objectives mean, how to call it, and how to read its trees.

Everything is read from the text that a model saves. Its `params` are no guide: they may be empty,
and each setting has many aliases.
"""

import re
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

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
"""Each objective's task and link."""

_ZERO = float(np.float32(1e-35))
"""LightGBM reads anything this small as zero."""

# A split's decision_type holds two flags. Its next two bits say what counts as missing there.
_IS_CATEGORY, _DEFAULT_LEFT = 1, 2
_NOTHING_MISSING, _ZERO_MISSING = 0, 1

_Fields = dict[str, list[str]]


class _Objective(NamedTuple):
    """An objective. Its ``link`` is "" if unknown, and ``slope`` scales the margin in a sigmoid."""

    name: str
    task: Task | None
    link: str
    slope: float


def _parse_objective(line: str | None) -> _Objective:
    """Parse the objective's line in a model's text. A custom objective has no such line."""
    name, *options = (line or "custom").split()
    settings = dict(option.partition(":")[::2] for option in options)
    task, link = _OBJECTIVES.get(name, (None, ""))
    link = "square root" if "sqrt" in settings else link
    return _Objective(name, task, link, float(settings.get("sigmoid", 1)))


def _parse_fields(text: str) -> _Fields:
    """Return every value of each name, from lines of the form ``name=value``."""
    fields = defaultdict(list)
    for line in text.split("\n"):
        name, _, value = line.partition("=")
        fields[name].append(value)
    return fields


def _parse_header(text: str) -> dict[str, str]:
    """Return the fields that come before the first tree."""
    fields = _parse_fields(text.partition("\nTree=")[0])
    return {name: values[0] for name, values in fields.items()}


def _booster_of(model: Any) -> Any:
    return getattr(model, "booster_", model)


def _describe(model: Any) -> Booster:
    """Describe a Booster, or one of LightGBM's scikit-learn classes."""
    booster = _booster_of(model)
    text = booster.model_to_string(num_iteration=1)
    header = _parse_header(text)
    settings = dict(re.findall(r"^\[(\w+): (.*)\]$", text, re.MULTILINE))
    objective = _parse_objective(header.get("objective"))
    n_scores = int(header["num_tree_per_iteration"])

    def margin(batch: Any, offset: Any = None) -> Any:
        scores = model.predict(batch, raw_score=True)
        return scores if offset is None else scores + offset

    def response(batch: Any, offset: Any = None) -> Any:
        if offset is None:
            return model.predict(batch)
        # A random forest's raw score is the sum of its trees, but it predicts from their mean.
        best = booster.best_iteration
        n_trees = best if best > 0 else booster.current_iteration()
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
        is_native=model is booster or (n_scores > 1 and not hasattr(model, "predict_proba")),
        columns=booster.feature_name(),
        # A numeric column is described by its range, "[low:high]", and a category by its codes.
        categories=[
            j
            for j, values in enumerate(header["feature_infos"].split())
            if values != "none" and not values.startswith("[")
        ],
        classes=range(max(2, n_scores)),
        tweedie_power=float(powers[objective.name]) if objective.name in powers else None,
        quantiles=(float(settings["alpha"]),) if has_quantile else (),
    )


class _Converter(InputConverter):
    """Converts input as LightGBM does.

    ``levels`` holds the training levels of each pandas category, and ``zero_is_missing`` lists the
    columns in which a zero counts as missing.
    """

    to_code = np.trunc

    def __init__(self, levels: list[list[Any]] | None, zero_is_missing: np.ndarray) -> None:
        self._levels, self._zero_is_missing = levels, zero_is_missing

    def numbers(self, data: Any, used: np.ndarray) -> np.ndarray:
        return self._zeros_to_nan(super().numbers(data, used), used)

    def convert_finite(self, numbers: np.ndarray, used: np.ndarray) -> np.ndarray:
        return self._zeros_to_nan(super().convert_finite(numbers, used), used)

    def _zeros_to_nan(self, numbers: np.ndarray, used: np.ndarray) -> np.ndarray:
        if len(self._zero_is_missing):
            for i in np.flatnonzero(np.isin(used, self._zero_is_missing)):
                numbers[i, numbers[i] == 0] = np.nan
        return numbers

    def convert(self, numbers: np.ndarray, data: Any) -> np.ndarray:
        if isinstance(data, np.ndarray) and data.dtype.kind in "iu":
            numbers = as_float32(numbers)
        numbers[np.abs(numbers) <= _ZERO] = 0
        return numbers

    def category_codes(self, frame: Any) -> dict[int, np.ndarray]:
        if not isinstance(frame, pd.DataFrame):
            return {}
        columns = category_columns(frame)
        levels = [None] * len(columns) if self._levels is None else self._levels
        pairs = zip(columns, levels, strict=True)
        return {j: recode(frame.iloc[:, j].array, known_levels) for j, known_levels in pairs}


def _stops_early(model: Any) -> bool:
    return bool(getattr(model, "pred_early_stop", False))


def _fingerprint(model: Any) -> object:
    # A Booster can change in place. Writing it out would take longer than most results do, so we
    # compare sums over all its splits, and over each tree's lowest and highest leaf.
    booster = _booster_of(model)
    gains = booster.feature_importance("gain", iteration=-1).tolist()
    content = booster.num_trees(), gains, booster.lower_bound(), booster.upper_bound()
    return booster, booster.best_iteration, content, _stops_early(model)


def _read_trees(model: Any, raw: bool) -> TreeModel:
    if _stops_early(model):
        raise Unreadable("pred_early_stop skips trees for some rows")
    booster = _booster_of(model)
    # Like predict, this stops at the best iteration.
    text = booster.model_to_string().partition("\nend of trees")[0]
    header, trees = _parse_header(text), _parse_fields(text.partition("\nTree=")[2])
    if "1" in trees["is_linear"]:
        raise Unreadable("its leaves hold linear models (linear_tree)")
    n_scores = int(header["num_tree_per_iteration"])
    # LightGBM's random forest averages its predictions, but sums its raw scores.
    average = "average_output" in header and not raw
    forest, zero_is_missing = _build_forest(trees, n_scores, average=average)
    objective = _parse_objective(header.get("objective"))
    if not raw and not objective.link:
        raise Unreadable(f"the link of LightGBM's objective {objective.name} is not known")
    return TreeModel(
        forest,
        links.identity if raw else links.inverse_of(objective.link, objective.slope),
        _Converter(booster.pandas_categorical, zero_is_missing),
        int(header["max_feature_idx"]) + 1,
    )


def _joined(trees: _Fields, field: str, dtype: type = int) -> np.ndarray:
    """Return the numbers of one field, for one tree after another."""
    text = " ".join(trees[field]).strip()
    return np.fromstring(text, dtype=dtype, sep=" ") if text else np.zeros(0, dtype=dtype)


def _build_forest(trees: _Fields, n_scores: int, *, average: bool) -> tuple[Forest, np.ndarray]:
    """Return the trees, and the columns in which zero counts as missing."""
    n_splits = _joined(trees, "num_leaves") - 1
    sizes = 2 * n_splits + 1
    check_size(sizes.sum(), 1)
    # LightGBM numbers splits and leaves separately. We put each tree's leaves after its splits.
    is_split = np.arange(sizes.sum()) < np.repeat(np.cumsum(sizes) - n_splits - 1, sizes)

    def for_all_nodes(of_splits: np.ndarray) -> np.ndarray:
        of_nodes = np.full(len(is_split), -1, dtype=of_splits.dtype)
        of_nodes[is_split] = of_splits
        return of_nodes

    def children(field: str) -> np.ndarray:
        child = _joined(trees, field)  # Leaf i is written as ~i.
        return for_all_nodes(np.where(child < 0, np.repeat(n_splits, n_splits) + ~child, child))

    column, decision = _joined(trees, "split_feature"), _joined(trees, "decision_type")
    # Floats are slow to parse, and the thresholds repeat.
    codes, distinct = pd.factorize(np.array(" ".join(trees["threshold"]).split(), dtype=object))
    threshold = distinct.astype(float)[codes]
    is_category, missing_type = decision & _IS_CATEGORY > 0, decision >> 2 & 3
    # A split that saw no missing values in training takes NaN as 0.
    missing_left = np.where(
        missing_type == _NOTHING_MISSING, threshold >= 0, decision & _DEFAULT_LEFT > 0
    )
    zero_is_missing = (missing_type == _ZERO_MISSING) & ~is_category
    if np.isin(column[~zero_is_missing], column[zero_is_missing]).any():
        raise Unreadable("only some splits of a column take zero as missing")
    values = np.zeros(len(is_split))
    values[~is_split] = _joined(trees, "leaf_value", float)
    tree_of_split = np.repeat(np.arange(len(sizes)), n_splits)
    # A category split's threshold is the position of its set within its tree.
    sets = _category_sets(trees, tree_of_split[is_category], threshold[is_category].astype(int))
    forest = Forest(
        sizes=sizes,
        column=for_all_nodes(column),
        left=children("left_child"),
        right=children("right_child"),
        threshold=for_all_nodes(threshold),
        missing_left=for_all_nodes((missing_left & ~is_category).astype(int)),
        values=values[None] / (len(sizes) // n_scores if average else 1),
        base=np.zeros(n_scores),
        score=np.arange(len(sizes)) % n_scores,
        sets=dict(zip(np.flatnonzero(is_split)[is_category].tolist(), sets, strict=True)),
    )
    return forest, np.unique(column[zero_is_missing])


def _category_sets(trees: _Fields, tree: np.ndarray, position: np.ndarray) -> list[np.ndarray]:
    """Return the bitset of each category split, given its tree and its set's position there."""
    # Only the trees that have category splits have these lines.
    bounds = [np.array(line.split(), dtype=int) for line in trees["cat_boundaries"]]
    words = [np.array(line.split(), dtype="<u4") for line in trees["cat_threshold"]]
    pairs = zip(np.unique(tree, return_inverse=True)[1], position, strict=True)
    return [words[line][bounds[line][i] : bounds[line][i + 1]] for line, i in pairs]


def _find_reader(model: Any) -> Reader | None:
    classes = ("Booster", "LGBMClassifier", "LGBMRanker", "LGBMRegressor")
    return Reader(_read_trees, _fingerprint) if stock_name(model, "lightgbm") in classes else None


def _folds(model: Any) -> list[Any] | None:
    return model.boosters if type(model).__name__ == "CVBooster" else None


def _category_levels(model: Any) -> list[list[Any]] | None:
    return getattr(_booster_of(model), "pandas_categorical", None)


def _importances(model: Any) -> np.ndarray | None:
    is_booster = type(model).__name__ == "Booster"
    return model.feature_importance("gain").astype(float) if is_booster else None


LIBRARY = Library(
    "lightgbm",
    title="LightGBM",
    describe_booster=_describe,
    find_reader=_find_reader,
    folds=_folds,
    category_levels=_category_levels,
    importances=_importances,
    stored_name=lambda name: name.replace(" ", "_"),
    ignores_column_names=True,
    largest_output_decides=True,
)
