"""scikit-learn: how to read its trees, forests, gradient boosting and linear models.

How to call its estimators is in `estimators`, since many other libraries have the same methods.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import logit
from sklearn.base import is_classifier
from sklearn.utils import get_tags

from pdlime_widgets.fastpath import links
from pdlime_widgets.fastpath.descriptions import InputConverter, LinearModel, TreeModel, as_float32
from pdlime_widgets.fastpath.encoder import dense
from pdlime_widgets.fastpath.pipeline import stock_name
from pdlime_widgets.fastpath.trees.forest import Forest, Unreadable, check_size
from pdlime_widgets.models.libraries.base import Library, Reader

_TREES = (
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreeClassifier",
    "ExtraTreeRegressor",
)
_FORESTS = (
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
)
_OTHER_LINEAR = ("LinearDiscriminantAnalysis", "LinearSVC", "LinearSVR")
"""The linear models that lie outside sklearn.linear_model."""

_LOGISTIC = ("LogisticRegression", "LogisticRegressionCV", "LinearDiscriminantAnalysis")
LINKS: dict[str | None, links.InverseLink] = {
    "IdentityLink": links.identity,
    "LogLink": links.exp,
    "LogitLink": links.logistic,
    "HalfLogitLink": partial(links.logistic, slope=2.0),
    "MultinomialLogit": links.softmax,
}
"""The inverse of each of scikit-learn's link classes."""

_LINK_OF_LOSS = {
    **dict.fromkeys(("squared_error", "absolute_error", "huber", "quantile"), "IdentityLink"),
    **dict.fromkeys(("poisson", "gamma"), "LogLink"),
    "log_loss": "LogitLink",
    "exponential": "HalfLogitLink",
}


class _Float32Converter(InputConverter):
    """Rounds input to float32, as all scikit-learn's trees do except in histogram boosting."""

    def __init__(self, estimator: Any) -> None:
        self._estimator = estimator

    def convert(self, numbers: np.ndarray, data: Any) -> np.ndarray:
        numbers = as_float32(numbers)
        if not np.isfinite(numbers).all() and (
            np.isinf(numbers).any()
            or sp.issparse(data)
            or not get_tags(self._estimator).input_tags.allow_nan
        ):
            self._estimator.predict(data)  # The model refuses such input, with its own error.
        return numbers


def _tree_estimators(estimator: Any) -> Sequence[Any]:
    """Return an ensemble's estimators in one flat list. A single tree is its own only one."""
    members = getattr(estimator, "estimators_", [estimator])
    return members.ravel().tolist() if isinstance(members, np.ndarray) else members


def _tree_structures(estimator: Any) -> list[Any]:
    """Return the ``tree_`` of each estimator in an ensemble."""
    members = _tree_estimators(estimator)
    if any(stock_name(member) not in _TREES for member in members):
        raise Unreadable("the ensemble has members that are not plain trees")
    trees = [member.tree_ for member in members]
    check_size(sum(tree.node_count for tree in trees), trees[0].value[0].size)
    return trees


def _build_forest(
    trees: list[Any], values: np.ndarray, base: np.ndarray, score: np.ndarray | None = None
) -> Forest:
    def joined(field: str) -> np.ndarray:
        return np.concatenate([getattr(tree, field) for tree in trees])

    return Forest(
        sizes=np.array([tree.node_count for tree in trees]),
        column=joined("feature"),
        left=joined("children_left"),
        right=joined("children_right"),
        threshold=joined("threshold"),
        missing_left=joined("missing_go_to_left"),
        values=values,
        base=base,
        score=score,
    )


def _read_forest(estimator: Any, raw: bool) -> TreeModel:
    """Read a single tree, or a forest, which predicts the mean of its trees."""
    trees, classifies = _tree_structures(estimator), is_classifier(estimator)
    # A tree's values have shape (nodes, targets, classes).
    scores: Any = np.s_[:, :, 0]
    if classifies:
        is_binary = np.all(np.equal(estimator.n_classes_, 2))
        scores = np.s_[:, :, 1] if is_binary else np.s_[:, 0, :]
    values = np.concatenate([tree.value[scores].T for tree in trees], axis=1)
    values /= len(trees)
    forest = _build_forest(trees, values, np.zeros(len(values)))
    inverse_link = links.mean_vote if classifies else links.identity
    return TreeModel(forest, inverse_link, _Float32Converter(estimator), estimator.n_features_in_)


def _read_boosting(estimator: Any, raw: bool) -> TreeModel:
    init = estimator.init_
    is_dummy = stock_name(init) in ("DummyClassifier", "DummyRegressor")
    is_constant = is_dummy and init.strategy not in ("stratified", "uniform")
    if not is_constant and init != "zero":
        raise Unreadable("the boosting starts from another model (init)")
    trees, base = _tree_structures(estimator), _initial_scores(estimator)
    values = np.concatenate([tree.value[:, 0, 0] for tree in trees])[None] * estimator.learning_rate
    forest = _build_forest(trees, values, base, np.arange(len(trees)) % base.size)
    inverse_link = _boosting_link(estimator, raw or not is_classifier(estimator))
    return TreeModel(forest, inverse_link, _Float32Converter(estimator), estimator.n_features_in_)


def _initial_scores(estimator: Any) -> np.ndarray:
    """Return the constant raw scores from which gradient boosting starts."""
    init, row = estimator.init_, np.zeros((1, estimator.n_features_in_))
    if init == "zero":
        return np.zeros(estimator.n_trees_per_iteration_)
    if not is_classifier(estimator):
        return init.predict(row).astype(float)
    eps = np.finfo(float).eps
    probabilities = init.predict_proba(row).clip(eps, 1 - eps)
    if estimator.n_trees_per_iteration_ > 1:
        return np.log(probabilities / np.exp(np.log(probabilities).mean()))
    return logit(probabilities[:, 1]) * (0.5 if estimator.loss == "exponential" else 1.0)


def histogram_parts(estimator: Any) -> tuple[list[Any], np.ndarray, Any]:
    """Return histogram boosting's trees, its initial scores, and its category encoder or None.

    scikit-learn has no public name and no export for any of these, so they are taken from the
    state that it pickles. If a new version changes that, the model is called instead.
    """
    state = estimator.__getstate__()
    if not state.keys() >= {"_predictors", "_baseline_prediction", "_preprocessor"}:
        raise Unreadable("this version of scikit-learn stores its trees in an unknown way")
    trees = [tree for iteration in state["_predictors"] for tree in iteration]
    return trees, state["_baseline_prediction"], state["_preprocessor"]


def _read_histogram(estimator: Any, raw: bool) -> TreeModel:
    trees, base, encoder = histogram_parts(estimator)
    sizes = np.array([len(tree.nodes) for tree in trees])
    check_size(sizes.sum(), 1)
    # Joining the records as bytes saves NumPy from matching their fields, tree by tree.
    nodes = np.frombuffer(b"".join(tree.nodes.tobytes() for tree in trees), trees[0].nodes.dtype)
    is_leaf = nodes["is_leaf"].astype(bool)
    tree_of = np.repeat(np.arange(len(trees)), sizes)
    sets = {
        node: trees[tree_of[node]].raw_left_cat_bitsets[nodes["bitset_idx"][node]].astype("<u4")
        for node in np.flatnonzero(nodes["is_categorical"].astype(bool) & ~is_leaf).tolist()
    }
    forest = Forest(
        sizes=sizes,
        column=nodes["feature_idx"],
        left=np.where(is_leaf, -1, nodes["left"].astype(np.int32)),
        right=nodes["right"],
        threshold=nodes["num_threshold"],
        missing_left=nodes["missing_go_to_left"],
        values=nodes["value"][None],
        base=base,
        score=np.arange(len(trees)) % estimator.n_trees_per_iteration_,
        sets=sets,
    )
    # The model's own encoder turns levels into codes, and unknown levels into NaN.
    steps = () if encoder is None else (encoder,)
    inverse_link = _boosting_link(estimator, raw)
    return TreeModel(forest, inverse_link, InputConverter(), estimator.n_features_in_, steps=steps)


def _boosting_link(estimator: Any, raw: bool) -> links.InverseLink:
    if raw:
        return links.identity
    loss = estimator.loss
    if not isinstance(loss, str):
        name = stock_name(loss) and stock_name(loss.link)
    elif estimator.n_trees_per_iteration_ > 1:
        name = "MultinomialLogit"
    else:
        name = _LINK_OF_LOSS.get(loss)
    if name not in LINKS:
        raise Unreadable("the model has a loss of its own")
    return LINKS[name]


def _trees_fingerprint(estimator: Any) -> object:
    # Fitting makes new Tree objects, and these compare by identity.
    trees = [getattr(member, "tree_", None) for member in _tree_estimators(estimator)]
    return trees, getattr(estimator, "learning_rate", None), getattr(estimator, "init_", None)


def _histogram_fingerprint(estimator: Any) -> object:
    trees, base, encoder = histogram_parts(estimator)
    return trees, base.tolist(), encoder


def _read_linear(estimator: Any, raw: bool) -> LinearModel:
    coefficients = np.array(dense(estimator.coef_), ndmin=2)
    intercepts = np.ravel(getattr(estimator, "intercept_", 0.0))
    inverse_link = links.identity if raw else _linear_link(estimator, len(coefficients))
    return LinearModel(coefficients, intercepts, inverse_link, estimator.predict)


def _linear_link(estimator: Any, n_scores: int) -> links.InverseLink:
    name = type(estimator).__name__
    if name == "TweedieRegressor":
        is_log = estimator.link == "log" or (estimator.link == "auto" and estimator.power > 0)
        return links.exp if is_log else links.identity
    if not is_classifier(estimator):
        return links.exp if name in ("PoissonRegressor", "GammaRegressor") else links.identity
    if name not in _LOGISTIC and getattr(estimator, "loss", None) != "log_loss":
        raise Unreadable(f"the link of this {name} is not known")
    if n_scores == 1:
        return links.logistic
    is_one_vs_rest = (
        name not in _LOGISTIC
        or getattr(estimator, "multi_class", "") == "ovr"
        or estimator.solver == "liblinear"
    )
    return links.one_vs_rest if is_one_vs_rest else links.softmax


def _linear_fingerprint(estimator: Any) -> object:
    numbers = dense(estimator.coef_), getattr(estimator, "intercept_", 0.0)
    settings = (getattr(estimator, name, None) for name in ("link", "power", "loss", "classes_"))
    return [np.asarray(part).tobytes() for part in numbers], repr(list(settings))


FOREST_READER = Reader(_read_forest, _trees_fingerprint)


def _find_reader(estimator: Any) -> Reader | None:
    name = stock_name(estimator)
    if name in _TREES or name in _FORESTS:
        return FOREST_READER
    if name in ("GradientBoostingClassifier", "GradientBoostingRegressor"):
        return Reader(_read_boosting, _trees_fingerprint)
    if name in ("HistGradientBoostingClassifier", "HistGradientBoostingRegressor"):
        return Reader(_read_histogram, _histogram_fingerprint)
    is_linear = type(estimator).__module__.startswith("sklearn.linear_model.")
    if name and (is_linear or name in _OTHER_LINEAR) and hasattr(estimator, "coef_"):
        return Reader(_read_linear, _linear_fingerprint)
    return None


LIBRARY = Library("sklearn", find_reader=_find_reader)
