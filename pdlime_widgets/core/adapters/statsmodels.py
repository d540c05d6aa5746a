"""The results of fitting a statsmodels model, to a formula or to arrays."""

import re
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.adapters.base import Adapter
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.outputs import Measure

_DISCRETE_LINKS = {
    "Logit": "logit",
    "Probit": "probit",
    "MNLogit": "multinomial logit",
    "Poisson": "log",
    "NegativeBinomial": "log",
    "NegativeBinomialP": "log",
    "GeneralizedPoisson": "log",
}
_POWERS = {"Poisson": 1.0, "NegativeBinomial": 1.0, "Gamma": 2.0, "InverseGaussian": 3.0}


def results(fitted: Any, raw: bool) -> Adapter:
    if not hasattr(fitted, "params"):
        raise InputError(f"The {type(fitted).__name__} is not fitted. Pass model.fit() instead.")
    model, name = fitted.model, type(fitted.model).__name__
    formula = getattr(model, "formula", None)
    known = partial(
        Adapter,
        numbered=True,
        columns=None if formula else _columns(model),
        categories=re.findall(r"\bC\(\s*(\w+)\s*[,)]", str(formula)),
    )
    if name == "PHReg":
        risk = partial(fitted.predict, pred_type="lhr" if raw else "hr")
        quantity: Measure = "linear predictor" if raw else "prediction"
        return known(lambda batch: risk(exog=batch).predicted_values, quantity, "survival model")
    if name == "OrderedModel":
        if raw:
            return known(
                partial(fitted.predict, which="linpred"), "linear predictor", "ordinal model"
            )
        return known(fitted.predict, "probability", classes=_whole(np.asarray(model.labels)))
    if np.ptp(getattr(model, "exog_infl", 0)):
        raise InputError(
            f"The {name} takes a second table, exog_infl. Pass a function that makes it from the "
            "rows, such as: lambda X: results.predict(X, exog_infl=X[columns])"
        )
    family = getattr(model, "family", None)
    if family is None and name not in _DISCRETE_LINKS:
        is_linear = name in ("OLS", "WLS", "GLS", "RLM", "MixedLM", "QuantReg")
        quantiles = (fitted.q,) if name == "QuantReg" else ()
        measure: Measure | None = "prediction" if is_linear else None
        outcome = _transformed_outcome(model) if formula else ""
        return known(
            fitted.predict, measure, otherwise="prediction", quantiles=quantiles, outcome=outcome
        )

    link = _DISCRETE_LINKS.get(name) or type(model.family.link).__name__.lower()
    law = name if family is None else type(family).__name__
    classes = _classes(model) if law in ("Binomial", "Logit", "Probit", "MNLogit") else None
    call = partial(fitted.predict, which="linear") if raw else fitted.predict
    power = _POWERS.get(law, 1.0 if family is None and link == "log" else None)
    return known(
        call,
        "linear predictor" if raw else "prediction" if classes is None else "probability",
        classes=classes,
        link=link.replace("identity", ""),
        shifted=None if name == "MNLogit" else lambda batch, offset: call(batch, offset=offset),
        power=model.family.var_power if law == "Tweedie" else power,
    )


def _columns(model: Any) -> list[Any] | None:
    """`exog_names` also lists dispersions, thresholds and other parameters."""
    columns = getattr(model.data.orig_exog, "columns", None)
    return None if columns is None else list(columns)


def _transformed_outcome(model: Any) -> str:
    """Return a formula's left side, if that is a call. ``Q()`` only quotes a name."""
    left = str(model.endog_names)
    return left if "(" in left and not left.startswith("Q(") else ""


def _whole(labels: np.ndarray) -> np.ndarray:
    return labels.astype(int) if labels.dtype.kind == "f" and not (labels % 1).any() else labels


def _classes(model: Any) -> Any:
    """Return the labels in the order of the probabilities, or None for a model of shares."""
    given, multinomial = model.data.orig_endog, type(model).__name__ == "MNLogit"
    if np.ndim(given) == 2 and given.shape[1] > 1:
        # A formula writes labels as "y[no]" and "y[yes]", and then a binomial models the first.
        columns = list(getattr(given, "columns", ()))
        found = [re.fullmatch(r".*?\[(.*)\]", str(name)) for name in columns]
        labels = [{"False": False, "True": True}.get(m[1], m[1]) for m in found if m]
        if multinomial:
            return labels or columns or None
        return labels[::-1] or None
    if multinomial:
        # As in the model, a pandas category keeps its own order, and all else is sorted.
        given = given if isinstance(given, pd.Series | pd.DataFrame) else np.ravel(given)
        return _whole(np.asarray(pd.Categorical(pd.DataFrame(given).iloc[:, 0]).categories))
    return (0, 1) if np.isin(np.unique(given), (0, 1)).all() else None
