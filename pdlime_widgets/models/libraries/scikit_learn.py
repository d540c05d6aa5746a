"""scikit-learn's trees, forests and two kinds of gradient boosting."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import logit
from sklearn.base import is_classifier
from sklearn.utils import get_tags

from pdlime_widgets.fastpath import link_functions as links
from pdlime_widgets.fastpath.descriptions import Dialect, LinearModel, TreeModel, as_float32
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
_LOGISTIC = ("LogisticRegression", "LogisticRegressionCV", "LinearDiscriminantAnalysis")
LINKS: dict[str | None, links.Function] = {
    "IdentityLink": links.identity,
    "LogLink": links.exp,
    "LogitLink": links.logistic,
    "HalfLogitLink": partial(links.logistic, slope=2.0),
    "MultinomialLogit": links.softmax,
}
_LINK_OF_LOSS = {
    **dict.fromkeys(("squared_error", "absolute_error", "huber", "quantile"), "IdentityLink"),
    **dict.fromkeys(("poisson", "gamma"), "LogLink"),
    "log_loss": "LogitLink",
    "exponential": "HalfLogitLink",
}


class _Float32(Dialect):
    """All but histogram boosting round to float32, and refuse some values."""

    def __init__(self, estimator: Any) -> None:
        self._estimator = estimator

    def convert(self, numbers: np.ndarray, data: Any) -> np.ndarray:
        numbers = as_float32(numbers)
        if not np.isfinite(numbers).all() and (
            np.isinf(numbers).any()
            or sp.issparse(data)
            or not get_tags(self._estimator).input_tags.allow_nan
        ):
            self._estimator.predict(data)  # What the model refuses, it refuses in its own words.
        return numbers


def _members(estimator: Any) -> Sequence[Any]:
    members = getattr(estimator, "estimators_", [estimator])
    return members.ravel().tolist() if isinstance(members, np.ndarray) else members


def _structures(estimator: Any) -> list[Any]:
    members = _members(estimator)
    if any(stock_name(member) not in _TREES for member in members):
        raise Unreadable("the ensemble has members that are not plain trees")
    trees = [member.tree_ for member in members]
    check_size(sum(tree.node_count for tree in trees), trees[0].value[0].size)
    return trees


def _forest(trees: list[Any], **leaves: Any) -> Forest:
    def joined(field: str) -> np.ndarray:
        return np.concatenate([getattr(tree, field) for tree in trees])

    return Forest(
        sizes=np.array([tree.node_count for tree in trees]),
        column=joined("feature"),
        left=joined("children_left"),
        right=joined("children_right"),
        threshold=joined("threshold"),
        missing_left=joined("missing_go_to_left"),
        **leaves,
    )


def _read_average(estimator: Any, raw: bool) -> TreeModel:
    trees = _structures(estimator)
    votes = is_classifier(estimator)
    if not votes:
        part = np.s_[:, :, 0]
    elif np.all(np.equal(estimator.n_classes_, 2)):
        part = np.s_[:, :, 1]
    else:
        part = np.s_[:, 0, :]  # type: ignore[assignment]
    values = np.concatenate([tree.value[part].T for tree in trees], axis=1)
    values /= len(trees)
    forest = _forest(trees, values=values, base=np.zeros(len(values)))
    function = links.share if votes else links.identity
    return TreeModel(forest, function, _Float32(estimator), estimator.n_features_in_)


def _read_boosting(estimator: Any, raw: bool) -> TreeModel:
    start = estimator.init_
    constant = stock_name(start) in ("DummyClassifier", "DummyRegressor") and (
        start.strategy not in ("stratified", "uniform")
    )
    if not constant and start != "zero":
        raise Unreadable("the boosting starts from another model (init)")
    trees = _structures(estimator)
    base = _starting_scores(estimator)
    forest = _forest(
        trees,
        values=np.concatenate([tree.value[:, 0, 0] for tree in trees])[None]
        * estimator.learning_rate,
        base=base,
        score=np.arange(len(trees)) % base.size,
    )
    function = _link(estimator, raw or not is_classifier(estimator))
    return TreeModel(forest, function, _Float32(estimator), estimator.n_features_in_)


def _starting_scores(estimator: Any) -> np.ndarray:
    """Return the raw scores of gradient boosting's constant first guess."""
    start, row = estimator.init_, np.zeros((1, estimator.n_features_in_))
    if start == "zero":
        return np.zeros(estimator.n_trees_per_iteration_)
    if not is_classifier(estimator):
        return start.predict(row).astype(float)
    eps = np.finfo(float).eps
    chances = start.predict_proba(row).clip(eps, 1 - eps)
    if estimator.n_trees_per_iteration_ > 1:
        return np.log(chances / np.exp(np.log(chances).mean()))
    return logit(chances[:, 1]) * (0.5 if estimator.loss == "exponential" else 1.0)


def histogram_parts(estimator: Any) -> tuple[list[Any], np.ndarray, Any]:
    """Return histogram boosting's trees, its starting scores, and its category encoder or None.

    scikit-learn has no public name and no dump for any of these, so they are taken from the state
    that it pickles. If that changes, reading fails and the engines call the model instead.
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
    # Joining records as bytes spares NumPy from matching their fields, tree by tree.
    nodes = np.frombuffer(b"".join(tree.nodes.tobytes() for tree in trees), trees[0].nodes.dtype)
    is_leaf = nodes["is_leaf"].astype(bool)
    owner = np.repeat(np.arange(len(trees)), sizes)
    sets = {
        node: trees[owner[node]].raw_left_cat_bitsets[nodes["bitset_idx"][node]].astype("<u4")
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
    # Its own encoder turns levels into codes, and those that it does not know into NaN.
    steps = () if encoder is None else (encoder,)
    return TreeModel(
        forest, _link(estimator, raw), Dialect(), estimator.n_features_in_, steps=steps
    )


def _link(estimator: Any, raw: bool) -> links.Function:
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


def _tree_state(estimator: Any) -> object:
    # Fitting makes new Tree objects, and these compare by identity.
    trees = [getattr(member, "tree_", None) for member in _members(estimator)]
    return trees, getattr(estimator, "learning_rate", None), getattr(estimator, "init_", None)


def _histogram_state(estimator: Any) -> object:
    trees, base, encoder = histogram_parts(estimator)
    return trees, base.tolist(), encoder


def _read_linear(estimator: Any, raw: bool) -> LinearModel:
    coefficients = np.array(dense(estimator.coef_), ndmin=2)
    intercepts = np.ravel(getattr(estimator, "intercept_", 0.0))
    function = links.identity if raw else _linear_link(estimator, len(coefficients))
    return LinearModel(coefficients, intercepts, function, estimator.predict)


def _linear_link(estimator: Any, n_scores: int) -> links.Function:
    name = type(estimator).__name__
    if name == "TweedieRegressor":
        logs = estimator.link == "log" or (estimator.link == "auto" and estimator.power > 0)
        return links.exp if logs else links.identity
    if not is_classifier(estimator):
        return links.exp if name in ("PoissonRegressor", "GammaRegressor") else links.identity
    if name not in _LOGISTIC and getattr(estimator, "loss", None) != "log_loss":
        raise Unreadable(f"the link of this {name} is not known")
    if n_scores == 1:
        return links.logistic
    apart = getattr(estimator, "multi_class", "") == "ovr" or name not in _LOGISTIC
    return links.one_against_rest if apart or estimator.solver == "liblinear" else links.softmax


def _linear_state(estimator: Any) -> object:
    numbers = dense(estimator.coef_), getattr(estimator, "intercept_", 0.0)
    settings = (getattr(estimator, name, None) for name in ("link", "power", "loss", "classes_"))
    return [np.asarray(part).tobytes() for part in numbers], repr(list(settings))


FOREST_READER = Reader(_read_average, _tree_state)


def _find_reader(estimator: Any) -> Reader | None:
    name = stock_name(estimator)
    if name in _TREES or name in _FORESTS:
        return FOREST_READER
    if name in ("GradientBoostingClassifier", "GradientBoostingRegressor"):
        return Reader(_read_boosting, _tree_state)
    if name in ("HistGradientBoostingClassifier", "HistGradientBoostingRegressor"):
        return Reader(_read_histogram, _histogram_state)
    is_linear = type(estimator).__module__.startswith("sklearn.linear_model.")
    if name and (is_linear or name in _OTHER_LINEAR) and hasattr(estimator, "coef_"):
        return Reader(_read_linear, _linear_state)
    return None


LIBRARY = Library("sklearn", find_reader=_find_reader)
