"""MLflow's pyfunc models. Their `predict` gives a classifier's labels, so we look inside."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pdlime_widgets.models.libraries.base import Adapter, Unknown, packages

_KNOWN_LIBRARIES = {"catboost", "keras", "lightgbm", "sklearn", "statsmodels", "xgboost"}


@dataclass(frozen=True)
class SignatureColumns:
    """The step by which MLflow picks the columns of a model's signature, in its order."""

    names: tuple[Any, ...]

    def transform(self, data: Any) -> Any:
        return data[list(self.names)] if hasattr(data, "columns") else data


class Contents(NamedTuple):
    """The model that was saved, and the steps that MLflow puts before it."""

    steps: list[SignatureColumns]
    model: Any


def is_pyfunc(model: Any) -> bool:
    return type(model).__name__ == "PyFuncModel" and "mlflow" in packages(model)


def contents(model: Any) -> Contents | None:
    """Return what a pyfunc model wraps, or None if that is not a model of a library we know."""
    if not is_pyfunc(model):
        return None
    try:
        inner = model.get_raw_model()
    except (AttributeError, NotImplementedError):  # An early MLflow, or a custom PythonModel
        return None
    if _KNOWN_LIBRARIES.isdisjoint(packages(inner)):
        return None
    schema = model.metadata.get_input_schema()
    has_columns = schema is not None and schema.has_input_names() and not schema.is_tensor_spec()
    return Contents([SignatureColumns(tuple(schema.input_names()))] if has_columns else [], inner)


def opaque(model: Any) -> Adapter:
    """Read a pyfunc model of which only `predict` is known."""
    unknown = Unknown(
        "The MLflow model returns whole numbers, and does not say whether they are class labels. "
        "Pass output='values' if they are quantities. If they are labels, pass the classifier "
        "itself, or a function that returns its probabilities.",
        is_shown_by=_cannot_be_labels,
    )
    return Adapter(model.predict, unknown=unknown)


def _cannot_be_labels(numbers: np.ndarray) -> bool:
    return numbers.shape[1] > 1 or bool((numbers % 1).any())
