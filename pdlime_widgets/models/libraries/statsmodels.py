"""statsmodels: how to call the results of a fit, and how to read their coefficients."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.fastpath import links
from pdlime_widgets.fastpath.descriptions import LinearModel
from pdlime_widgets.fastpath.pipeline import stock_name
from pdlime_widgets.fastpath.trees.forest import Unreadable
from pdlime_widgets.models.libraries.base import Adapter, Ambiguity, Library, Reader
from pdlime_widgets.models.outputs import Measure

_DISCRETE_LINKS = {
    "Logit": "logit",
    "Probit": "probit",
    "MNLogit": "multinomial logit",
    "HurdleCountModel": "",
    "TruncatedLFGeneric": "",
    "CountModel": "log",
}
"""The link of a model's class or base class. The mean of a truncated count has no simple link."""

_LINEAR_MODELS = {"RegressionModel", "RLM", "MixedLM", "TLinearModel"}
_TWEEDIE_POWERS = {
    **dict.fromkeys(("Poisson", "NegativeBinomial"), 1.0),
    **dict.fromkeys(("CountModel", "HurdleCountModel", "TruncatedLFGeneric"), 1.0),
    "Gamma": 2.0,
    "InverseGaussian": 3.0,
}
_INVERSE_LINKS: dict[str, links.InverseLink] = {
    **dict.fromkeys(("OLS", "WLS", "GLS", "RLM", "QuantReg", "Identity"), links.identity),
    **dict.fromkeys(("Poisson", "NegativeBinomial", "NegativeBinomialP", "Log"), links.exp),
    "Logit": links.logistic,
    "Probit": links.probit,
}
"""The models that the fast path reads. A GLM goes by the name of its link."""

_LEVEL = re.compile(r"(?:[\w.]+\(.*?\)|[^\[]*)\[(.*)\]")
"""Finds the level in a name that a formula made, such as "y[yes]" or "C(y, levels=[1, 0])[1]"."""


def _adapt(results: Any, raw: bool) -> Adapter:
    if not hasattr(results, "params"):
        raise InputError(f"The {type(results).__name__} is not fitted. Pass model.fit() instead.")
    adapter, model = replace(_adapt_by_model_class(results, raw), numbered=True), results.model
    if formula := getattr(model, "formula", None):
        is_mean = adapter.measure in (None, "prediction") and adapter.task is None
        return replace(
            adapter,
            categories=re.findall(r"\bC\(\s*(\w+)\s*[,)]", str(formula)),
            formula=str(formula),
            outcome=_transformed_outcome(model) if is_mean else "",
        )
    if model.data.orig_exog is not None:
        columns = getattr(model.data.orig_exog, "columns", None)
        return replace(adapter, columns=None if columns is None else list(columns))
    # remove_data() was called. The columns' names remain only if they had been cached before.
    if not isinstance(results.params, pd.Series | pd.DataFrame):
        return adapter
    if names := model.exog_names:  # Any dispersions and thresholds are named last.
        return replace(adapter, columns=names[: len(names) - getattr(model, "k_extra", 0)])
    with_offset = adapter.call_with_offset and partial(_on_arrays_only, adapter.call_with_offset)
    call = partial(_on_arrays_only, adapter.call)
    return replace(adapter, call=call, call_with_offset=with_offset)


def _on_arrays_only(call: Callable[..., Any], batch: Any, *offset: Any) -> Any:
    """Call the model, but refuse a frame, since the order of its columns cannot be checked."""
    if hasattr(batch, "columns"):
        raise InputError(
            "remove_data() has erased the names of the model's columns, and it takes them by "
            "position, so X's order cannot be checked. Put the columns in the order of the fit, "
            "and pass X.to_numpy() with feature_names=list(X.columns)."
        )
    return call(batch, *offset)


def _adapt_by_model_class(results: Any, raw: bool) -> Adapter:
    """Return the call, measure and link that suit the class of the fitted model."""
    model = results.model
    class_names = [cls.__name__ for cls in type(model).__mro__]
    predict = partial(results.predict, which="linear") if raw else results.predict
    measure: Measure = "linear predictor" if raw else "prediction"
    if "PHReg" in class_names:

        def risk(batch: Any, offset: Any = None) -> Any:
            kind = "lhr" if raw else "hr"
            return results.predict(exog=batch, offset=offset, pred_type=kind).predicted_values

        return Adapter(risk, measure, "survival model", call_with_offset=risk)
    if "OrderedModel" in class_names:
        call = partial(results.predict, which="linpred") if raw else predict
        if raw:
            return Adapter(call, measure, "ordinal model", call_with_offset=_with_offset(call))
        grades = _as_integers(np.asarray(model.labels))
        return Adapter(call, "probability", classes=grades, call_with_offset=_with_offset(call))
    if "BetaModel" in class_names:
        link = type(model.link).__name__.lower()
        return Adapter(predict, measure, link=link)
    if np.ptp(getattr(model, "exog_infl", 0)):
        raise InputError(
            f"The {class_names[0]} takes a second table, exog_infl. Pass a function that makes "
            "it from the rows, such as: lambda X: results.predict(X, exog_infl=X[columns])"
        )

    if discrete := [name for name in class_names if name in _DISCRETE_LINKS]:
        distribution, link = discrete[0], _DISCRETE_LINKS[discrete[0]]
    elif family := getattr(model, "family", None):
        distribution, link = type(family).__name__, type(family.link).__name__.lower()
    else:
        return Adapter(
            results.predict,
            None if _LINEAR_MODELS.isdisjoint(class_names) else "prediction",
            default_measure="prediction",
            quantiles=(results.q,) if "QuantReg" in class_names else (),
        )
    is_bayesian = class_names[0].endswith("BayesMixedGLM")
    if is_bayesian:
        predict = partial(results.predict, linear=raw)
    power = _TWEEDIE_POWERS.get(distribution)
    if distribution == "Tweedie":
        power = model.family.var_power
    adapter = Adapter(predict, measure, link=link.replace("identity", ""), tweedie_power=power)
    if distribution != "MNLogit" and not is_bayesian:
        adapter = replace(adapter, call_with_offset=_with_offset(predict))
    if distribution in ("Binomial", "Logit", "Probit", "MNLogit"):
        return _with_classes(adapter, model, distribution, raw)
    return adapter


def _with_offset(predict: Callable[..., Any]) -> Callable[[Any, Any], Any]:
    return lambda batch, offset: predict(batch, offset=offset)


def _with_classes(adapter: Adapter, model: Any, distribution: str, raw: bool) -> Adapter:
    """Make a classifier of a binomial or multinomial model, unless it was fitted to shares."""
    classifier = replace(adapter, measure=adapter.measure if raw else "probability")
    if model.data.orig_endog is not None:
        classes = _classes(model, distribution == "MNLogit")
        if classes is None and distribution != "MNLogit":
            return adapter
        return replace(classifier, task="classifier", classes=classes)
    if distribution == "MNLogit":
        ambiguity = Ambiguity(
            "remove_data() has erased the labels of the model's classes. Pass class_names, in "
            "the order of its probabilities: sorted, unless y was a pandas category.",
            ("class_names",),
        )
        return replace(classifier, task="classifier", ambiguity=ambiguity)
    classifier = replace(classifier, classes=(0, 1), is_guess=True)
    if distribution != "Binomial":
        return classifier
    ambiguity = Ambiguity(
        "remove_data() has erased whether the model was fitted to two classes or to shares. Pass "
        "class_names=[0, 1] for classes, or output='values' for shares.",
        ("class_names", "output"),
    )
    return replace(classifier, ambiguity=ambiguity)


def _transformed_outcome(model: Any) -> str:
    """Return a formula's left side if it transforms y, as ``np.log(y)`` does, and else ""."""
    left = model.endog_names  # Q() only quotes a name.
    return left if isinstance(left, str) and "(" in left and not left.startswith("Q(") else ""


def _as_integers(labels: np.ndarray) -> np.ndarray:
    """Return the labels as integers if they are all whole floats, and otherwise unchanged."""
    return labels.astype(int) if labels.dtype.kind == "f" and not (labels % 1).any() else labels


def _classes(model: Any, multinomial: bool) -> Any:
    """Return the class labels in the order of the probabilities, or None if y held no classes."""
    y = model.data.orig_endog
    if np.ndim(y) == 2 and y.shape[1] > 1:
        columns = list(getattr(y, "columns", ()))
        if not multinomial and not columns:  # A design matrix has names, but no columns.
            columns = model.endog_names
        levels = [_LEVEL.fullmatch(str(name)) for name in columns]
        if not (levels and all(levels) and np.isin(y, (0, 1)).all()):
            return (columns or None) if multinomial else None
        labels = [_label(level[1]) for level in levels if level]
        return labels if multinomial else labels[::-1]  # A binomial predicts its first column.
    if multinomial:
        # As in the model, a pandas category keeps its own order, and all else is sorted.
        y = y if isinstance(y, pd.Series | pd.DataFrame) else np.ravel(y)
        return _as_integers(np.asarray(pd.Categorical(pd.DataFrame(y).iloc[:, 0]).categories))
    return (0, 1) if np.isin(np.unique(y), (0, 1)).all() else None


def _label(text: str) -> Any:
    """Return the number, boolean or string that a formula has written as this text."""
    if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", text):
        return int(float(text)) if float(text).is_integer() else float(text)
    return {"False": False, "True": True}.get(text, text)


def _read_coefficients(results: Any, raw: bool) -> LinearModel:
    model = results.model
    if getattr(model, "formula", None) is not None:
        raise Unreadable("a formula's terms may each depend on several features")
    name = stock_name(model, "statsmodels")
    link = stock_name(model.family.link, "statsmodels") if name == "GLM" else name
    if link not in _INVERSE_LINKS:
        raise Unreadable(f"the link of this {type(model).__name__} is not known")
    # Any dispersion parameter comes after the coefficients.
    n_columns = len(results.params) - getattr(model, "k_extra", 0)
    coefficients = np.array(results.params, ndmin=2)[:, :n_columns]
    inverse_link = links.identity if raw else _INVERSE_LINKS[link]
    return LinearModel(coefficients, np.zeros(1), inverse_link, results.predict)


def _fingerprint(results: Any) -> object:
    return np.asarray(results.params).tobytes()


def _find_reader(results: Any) -> Reader | None:
    is_results = (stock_name(results, "statsmodels") or "").endswith("ResultsWrapper")
    return Reader(_read_coefficients, _fingerprint) if is_results else None


def _name(results: Any) -> str | None:
    is_results = type(results).__name__.endswith("ResultsWrapper")
    return type(results.model).__name__ if is_results else None


LIBRARY = Library(
    "statsmodels",
    title="statsmodels",
    adapt=_adapt,
    find_reader=_find_reader,
    name=_name,
    ignores_column_names=True,
)
