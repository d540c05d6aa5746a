"""FLAML. Its AutoML has a classifier's methods whatever its task, so only its best model tells."""

from typing import Any

from pdlime_widgets.models.libraries.base import Library


def _is_fitted(model: Any) -> bool | None:
    return model.model is not None if type(model).__name__ == "AutoML" else None


LIBRARY = Library(
    "flaml", is_fitted=_is_fitted, best_model=lambda model: getattr(model, "model", None)
)
