"""Reads the coefficients and the link of scikit-learn's and statsmodels' linear models."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier

from pdlime_widgets.fastpath import link_functions as links
from pdlime_widgets.fastpath.encoder import dense
from pdlime_widgets.fastpath.trees.forest import Unreadable
from pdlime_widgets.models.readers.base import Reader, stock_name

_OTHERS = ("LinearDiscriminantAnalysis", "LinearSVC", "LinearSVR")
_LOGISTIC = ("LogisticRegression", "LogisticRegressionCV", "LinearDiscriminantAnalysis")
_STATSMODELS_LINKS: dict[str, links.Function] = {
    **dict.fromkeys(("OLS", "WLS", "GLS", "RLM", "QuantReg", "Identity"), links.identity),
    **dict.fromkeys(("Poisson", "NegativeBinomial", "NegativeBinomialP", "Log"), links.exp),
    "Logit": links.logistic,
    "Probit": links.probit,
}
"""By the name of the model, or of a GLM's link."""


class LinearModel(NamedTuple):
    """``coefficients`` has shape (scores, columns). ``predict`` refuses what the model refuses."""

    coefficients: np.ndarray
    intercepts: np.ndarray
    function: links.Function
    predict: Callable[[Any], Any]


def find_linear_reader(estimator: Any) -> Reader[LinearModel] | None:
    if name := stock_name(estimator):
        is_linear = type(estimator).__module__.startswith("sklearn.linear_model.")
        if (is_linear or name in _OTHERS) and hasattr(estimator, "coef_"):
            return Reader(_read, _state)
    if (stock_name(estimator, "statsmodels") or "").endswith("ResultsWrapper"):
        return Reader(_read_results, _results_state)
    return None


def _read(estimator: Any, raw: bool) -> LinearModel:
    coefficients = np.array(dense(estimator.coef_), ndmin=2)
    intercepts = np.ravel(getattr(estimator, "intercept_", 0.0))
    function = links.identity if raw else _link(estimator, len(coefficients))
    return LinearModel(coefficients, intercepts, function, estimator.predict)


def _link(estimator: Any, n_scores: int) -> links.Function:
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


def _state(estimator: Any) -> object:
    numbers = dense(estimator.coef_), getattr(estimator, "intercept_", 0.0)
    settings = (getattr(estimator, name, None) for name in ("link", "power", "loss", "classes_"))
    return [np.asarray(part).tobytes() for part in numbers], repr(list(settings))


def _read_results(results: Any, raw: bool) -> LinearModel:
    model = results.model
    if getattr(model, "formula", None) is not None:
        raise Unreadable("a formula's terms may each depend on several features")
    name = stock_name(model, "statsmodels")
    link = stock_name(model.family.link, "statsmodels") if name == "GLM" else name
    if link not in _STATSMODELS_LINKS:
        raise Unreadable(f"the link of this {type(model).__name__} is not known")
    # A dispersion, where there is one, follows the coefficients.
    n_columns = len(results.params) - getattr(model, "k_extra", 0)
    coefficients = np.array(results.params, ndmin=2)[:, :n_columns]
    function = links.identity if raw else _STATSMODELS_LINKS[link]
    return LinearModel(coefficients, np.zeros(1), function, results.predict)


def _results_state(results: Any) -> object:
    return np.asarray(results.params).tobytes()
