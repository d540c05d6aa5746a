"""MLflow's pyfunc models. Their `predict` gives a classifier's labels, so we look inside."""

from typing import Any

import numpy as np

from pdlime_widgets.fastpath.pipeline import NamedColumns
from pdlime_widgets.models.libraries.base import Adapter, Ambiguity, Library, packages

_FLAVORS = {"catboost", "keras", "lightgbm", "sklearn", "statsmodels", "xgboost"}
"""The libraries whose models take the same inputs as the pyfunc model around them."""


def _is_pyfunc(model: Any) -> bool:
    return type(model).__name__ == "PyFuncModel"


def _contents(model: Any) -> tuple[list[NamedColumns], Any] | None:
    """Return what a pyfunc model wraps, or None if that is not a model of a library we know."""
    if not _is_pyfunc(model):
        return None
    try:
        inner = model.get_raw_model()
    except (AttributeError, NotImplementedError):  # An early MLflow, or a custom PythonModel
        return None
    if _FLAVORS.isdisjoint(packages(type(inner))):
        return None
    schema = model.metadata.get_input_schema()
    has_columns = schema is not None and schema.has_input_names() and not schema.is_tensor_spec()
    steps = [NamedColumns(tuple(schema.input_names()))] if has_columns else []
    return steps, inner


def _adapt(model: Any, raw: bool) -> Adapter | None:
    """Adapt a pyfunc model that we cannot look inside, so that only `predict` is known."""
    if not _is_pyfunc(model):
        return None
    ambiguity = Ambiguity(
        "The MLflow model returns whole numbers, and does not say whether they are class labels. "
        "Pass output='values' if they are quantities. If they are labels, pass the classifier "
        "itself, or a function that returns its probabilities.",
        is_settled_by=_cannot_be_labels,
    )
    return Adapter(model.predict, ambiguity=ambiguity)


def _cannot_be_labels(numbers: np.ndarray) -> bool:
    return numbers.shape[1] > 1 or bool((numbers % 1).any())


LIBRARY = Library("mlflow", adapt=_adapt, contents=_contents)
