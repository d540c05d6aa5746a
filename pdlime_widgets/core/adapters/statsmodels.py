"""The results of fitting a statsmodels model, to a formula or to arrays."""

import re
from functools import partial
from typing import Any

import numpy as np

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
        columns=None if formula else model.exog_names,
        categories=re.findall(r"\bC\(\s*(\w+)\s*[,)]", str(formula)),
    )
    if name == "PHReg":
        risk = partial(fitted.predict, pred_type="lhr" if raw else "hr")
        quantity: Measure = "linear predictor" if raw else "prediction"
        return known(lambda batch: risk(exog=batch).predicted_values, quantity, "survival model")
    family = getattr(model, "family", None)
    if family is None and name not in _DISCRETE_LINKS:
        is_linear = name in ("OLS", "WLS", "GLS", "RLM", "MixedLM", "QuantReg")
        quantiles = (fitted.q,) if name == "QuantReg" else ()
        measure: Measure | None = "prediction" if is_linear else None
        return known(fitted.predict, measure, otherwise="prediction", quantiles=quantiles)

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


def _classes(model: Any) -> Any:
    """Return the labels in the order of the probabilities, or None for a model of shares."""
    given, multinomial = model.data.orig_endog, type(model).__name__ == "MNLogit"
    if np.ndim(given) == 2 and given.shape[1] > 1:
        # A formula writes labels as "y[no]" and "y[yes]", and then a binomial models the first.
        found = [re.fullmatch(r".*?\[(.*)\]", str(name)) for name in getattr(given, "columns", ())]
        labels = [{"False": False, "True": True}.get(m[1], m[1]) for m in found if m]
        return (labels if multinomial else labels[::-1]) or None
    own = np.unique(given)
    if multinomial:
        return own.astype(int) if own.dtype.kind == "f" and not (own % 1).any() else own
    return (0, 1) if np.isin(own, (0, 1)).all() else None
