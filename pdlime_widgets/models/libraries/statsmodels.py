"""The results of fitting a statsmodels model, to a formula or to arrays."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.fastpath import link_functions as links
from pdlime_widgets.fastpath.descriptions import LinearModel
from pdlime_widgets.fastpath.pipeline import stock_name
from pdlime_widgets.fastpath.trees.forest import Unreadable
from pdlime_widgets.models.libraries.base import Adapter, Library, Reader, Unknown
from pdlime_widgets.models.outputs import Measure

_DISCRETE_LINKS = {
    "Logit": "logit",
    "Probit": "probit",
    "MNLogit": "multinomial logit",
    "HurdleCountModel": "",
    "TruncatedLFGeneric": "",
    "CountModel": "log",
}
"""By a model's class or base class. The mean of a truncated count has no simple link."""

_LINEAR_MODELS = {"RegressionModel", "RLM", "MixedLM", "TLinearModel"}
_POWERS = {
    **dict.fromkeys(("Poisson", "NegativeBinomial"), 1.0),
    **dict.fromkeys(("CountModel", "HurdleCountModel", "TruncatedLFGeneric"), 1.0),
    "Gamma": 2.0,
    "InverseGaussian": 3.0,
}
_INVERSE_LINKS: dict[str, links.Function] = {
    **dict.fromkeys(("OLS", "WLS", "GLS", "RLM", "QuantReg", "Identity"), links.identity),
    **dict.fromkeys(("Poisson", "NegativeBinomial", "NegativeBinomialP", "Log"), links.exp),
    "Logit": links.logistic,
    "Probit": links.probit,
}
"""For the models that the fast path reads, by the name of the model or of a GLM's link."""

_LEVEL = re.compile(r"(?:[\w.]+\(.*?\)|[^\[]*)\[(.*)\]")
"""A formula names a level's column "y[yes]", or "C(y, levels=[1, 0])[1]"."""


def _adapt(fitted: Any, raw: bool) -> Adapter:
    if not hasattr(fitted, "params"):
        raise InputError(f"The {type(fitted).__name__} is not fitted. Pass model.fit() instead.")
    adapter, model = replace(_by_model_class(fitted, raw), numbered=True), fitted.model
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
    # The data were removed. Their names remain only if something had asked for them before.
    if not isinstance(fitted.params, pd.Series | pd.DataFrame):
        return adapter
    if names := model.exog_names:  # Dispersions and thresholds follow the columns.
        return replace(adapter, columns=names[: len(names) - getattr(model, "k_extra", 0)])
    shifted = adapter.shifted and partial(_on_arrays_only, adapter.shifted)
    return replace(adapter, call=partial(_on_arrays_only, adapter.call), shifted=shifted)


def _on_arrays_only(call: Callable[..., Any], batch: Any, *offset: Any) -> Any:
    if hasattr(batch, "columns"):
        raise InputError(
            "remove_data() has erased the names of the model's columns, and it takes them by "
            "position, so X's order cannot be checked. Put the columns in the order of the fit, "
            "and pass X.to_numpy() with feature_names=list(X.columns)."
        )
    return call(batch, *offset)


def _by_model_class(fitted: Any, raw: bool) -> Adapter:
    model = fitted.model
    kinds = [cls.__name__ for cls in type(model).__mro__]
    predict = partial(fitted.predict, which="linear") if raw else fitted.predict
    mean: Measure = "linear predictor" if raw else "prediction"
    if "PHReg" in kinds:

        def risk(batch: Any, offset: Any = None) -> Any:
            found = fitted.predict(exog=batch, offset=offset, pred_type="lhr" if raw else "hr")
            return found.predicted_values

        return Adapter(risk, mean, "survival model", shifted=risk)
    if "OrderedModel" in kinds:
        if raw:
            call = partial(fitted.predict, which="linpred")
            return Adapter(call, "linear predictor", "ordinal model", shifted=_shifted(call))
        grades = _whole(np.asarray(model.labels))
        return Adapter(predict, "probability", classes=grades, shifted=_shifted(predict))
    if "BetaModel" in kinds:
        link = type(model.link).__name__.lower()
        return Adapter(predict, mean, link=link)
    if np.ptp(getattr(model, "exog_infl", 0)):
        raise InputError(
            f"The {kinds[0]} takes a second table, exog_infl. Pass a function that makes it from "
            "the rows, such as: lambda X: results.predict(X, exog_infl=X[columns])"
        )

    if discrete := [kind for kind in kinds if kind in _DISCRETE_LINKS]:
        law, link = discrete[0], _DISCRETE_LINKS[discrete[0]]
    elif family := getattr(model, "family", None):
        law, link = type(family).__name__, type(family.link).__name__.lower()
    else:
        return Adapter(
            fitted.predict,
            None if _LINEAR_MODELS.isdisjoint(kinds) else "prediction",
            otherwise="prediction",
            quantiles=(fitted.q,) if "QuantReg" in kinds else (),
        )
    is_bayesian = kinds[0].endswith("BayesMixedGLM")
    if is_bayesian:
        predict = partial(fitted.predict, linear=raw)
    adapter = Adapter(
        predict,
        mean,
        link=link.replace("identity", ""),
        shifted=None if law == "MNLogit" or is_bayesian else _shifted(predict),
        power=model.family.var_power if law == "Tweedie" else _POWERS.get(law),
    )
    if law in ("Binomial", "Logit", "Probit", "MNLogit"):
        return _with_classes(adapter, model, law, raw)
    return adapter


def _shifted(predict: Callable[..., Any]) -> Callable[[Any, Any], Any]:
    return lambda batch, offset: predict(batch, offset=offset)


def _with_classes(adapter: Adapter, model: Any, law: str, raw: bool) -> Adapter:
    """Make a classifier of a binomial or multinomial model, unless it was fitted to shares."""
    classifier = replace(adapter, measure=adapter.measure if raw else "probability")
    if model.data.orig_endog is not None:
        classes = _classes(model, law == "MNLogit")
        if classes is None and law != "MNLogit":
            return adapter
        return replace(classifier, task="classifier", classes=classes)
    if law == "MNLogit":
        unknown = Unknown(
            "remove_data() has erased the labels of the model's classes. Pass class_names, in "
            "the order of its probabilities: sorted, unless y was a pandas category.",
            ("class_names",),
        )
        return replace(classifier, task="classifier", unknown=unknown)
    classifier = replace(classifier, classes=(0, 1), presumed=True)
    if law != "Binomial":
        return classifier
    unknown = Unknown(
        "remove_data() has erased whether the model was fitted to two classes or to shares. Pass "
        "class_names=[0, 1] for classes, or output='values' for shares.",
        ("class_names", "output"),
    )
    return replace(classifier, unknown=unknown)


def _transformed_outcome(model: Any) -> str:
    """Return a formula's left side, if that is a call. ``Q()`` only quotes a name."""
    left = model.endog_names
    return left if isinstance(left, str) and "(" in left and not left.startswith("Q(") else ""


def _whole(labels: np.ndarray) -> np.ndarray:
    return labels.astype(int) if labels.dtype.kind == "f" and not (labels % 1).any() else labels


def _classes(model: Any, multinomial: bool) -> Any:
    """Return the labels in the order of the probabilities, or None if y had none."""
    given = model.data.orig_endog
    if np.ndim(given) == 2 and given.shape[1] > 1:
        columns = list(getattr(given, "columns", ()))
        if not multinomial and not columns:  # A design matrix has names, but no columns.
            columns = model.endog_names
        levels = [_LEVEL.fullmatch(str(name)) for name in columns]
        if not (levels and all(levels) and np.isin(given, (0, 1)).all()):
            return (columns or None) if multinomial else None
        labels = [_label(level[1]) for level in levels if level]
        return labels if multinomial else labels[::-1]  # A binomial models its first column.
    if multinomial:
        # As in the model, a pandas category keeps its own order, and all else is sorted.
        given = given if isinstance(given, pd.Series | pd.DataFrame) else np.ravel(given)
        return _whole(np.asarray(pd.Categorical(pd.DataFrame(given).iloc[:, 0]).categories))
    return (0, 1) if np.isin(np.unique(given), (0, 1)).all() else None


def _label(text: str) -> Any:
    """Return the value that a formula wrote as this text. As text, 1 would be a position."""
    if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", text):
        return int(float(text)) if float(text).is_integer() else float(text)
    return {"False": False, "True": True}.get(text, text)


def _read_results(results: Any, raw: bool) -> LinearModel:
    model = results.model
    if getattr(model, "formula", None) is not None:
        raise Unreadable("a formula's terms may each depend on several features")
    name = stock_name(model, "statsmodels")
    link = stock_name(model.family.link, "statsmodels") if name == "GLM" else name
    if link not in _INVERSE_LINKS:
        raise Unreadable(f"the link of this {type(model).__name__} is not known")
    # A dispersion, where there is one, follows the coefficients.
    n_columns = len(results.params) - getattr(model, "k_extra", 0)
    coefficients = np.array(results.params, ndmin=2)[:, :n_columns]
    function = links.identity if raw else _INVERSE_LINKS[link]
    return LinearModel(coefficients, np.zeros(1), function, results.predict)


def _results_state(results: Any) -> object:
    return np.asarray(results.params).tobytes()


def _find_reader(results: Any) -> Reader | None:
    is_results = (stock_name(results, "statsmodels") or "").endswith("ResultsWrapper")
    return Reader(_read_results, _results_state) if is_results else None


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
